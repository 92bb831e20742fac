"""What is ranked. A task aggregates one metric over some parts of a submission."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Annotated

from msgspec import Meta

from speechboard.core.files.documents import Document, Keys
from speechboard.core.problems import Findings, Problem, some

COVERAGE = "coverage"
_LONGEST_HEADING = 10
_LONGEST_KEY = 36
# An unranked task's column stands among these in standings.csv.
_STANDINGS_COLUMNS = (
    *("task", "rank", "team", "score", "role", "low", "high", "best_rank", "worst_rank", "language", "prize", "review"),
    *("difference_to_next", "p_next", "difference_to_baseline", "p_baseline", "id", "note"),
)


class Aggregate(StrEnum):
    """How a task's parts become one score. A new one needs its words below, and its arithmetic in aggregates.py."""

    MEAN = "mean"
    POOLED = "pooled"
    BEST = "best"
    WORST = "worst"


# For a competition's pages.
AGGREGATE_IN_WORDS = {
    Aggregate.MEAN: "The unweighted mean {quantity} of {parts}",
    Aggregate.POOLED: "The {quantity} over all {items} of {parts} together",
    Aggregate.BEST: "Your best {quantity} among {parts}",
    Aggregate.WORST: "Your worst {quantity} among {parts}",
}


class Gain(StrEnum):
    """How a rate is set against the baseline's."""

    ABSOLUTE = "absolute"
    RELATIVE = "relative"


@dataclass(frozen=True)
class Metric:
    """Something that a kind of challenge counts for each item."""

    key: str
    title: str
    higher_is_better: bool
    decimals: int = 4


@dataclass(frozen=True)
class Column:
    """A key of scores.json, as the leaderboard shows it."""

    key: str
    title: str
    higher_is_better: bool
    decimals: int = 4
    heading: str = ""  # on the hosted board, where a long title pushes other columns off the screen


@dataclass(frozen=True)
class Part:
    """One table of a submission: its texts for one subset of the reference, such as a language."""

    subset: str
    folder: str = ""  # none where a submission has one part only
    title: str = ""  # the subset's name in words

    @property
    def name(self) -> str:
        """The folder and the subset, as in `general/aln`."""
        return f"{self.folder}/{self.subset}" if self.folder else self.subset

    @property
    def language(self) -> str:
        """The language's code, or nothing where a submission has one part only."""
        return self.subset if self.folder else ""


def subset_of(part_name: str) -> str:
    """Return the subset that a part's name ends with."""
    return part_name.rpartition("/")[2]


@dataclass(frozen=True)
class Task:
    """A column of the leaderboard and, if it is ranked, a ranking of the standings."""

    key: str
    column: Column
    metric: Metric
    parts: tuple[Part, ...]  # in the order that breaks ties
    ranked: bool
    prize: str
    folders: tuple[str, ...] = ()
    aggregate: Aggregate = Aggregate.MEAN
    gain: Gain | None = None
    model_mb: int | None = None
    reviewed: int = 0  # how many of the best go on to a judged review


TaskKey = Annotated[str, Meta(min_length=1, max_length=40, description="A short key, such as `overall`")]
TASK_LIST = Meta(min_length=1, description="Each task by its key, in the leaderboard's order")
_COLUMN = Meta(
    pattern=r"^\w[\w .+-]*$",
    max_length=_LONGEST_KEY,
    description="Its key in scores.json, of at most 36 letters, digits and underscores",
)


class TaskKeys(Keys, frozen=True, kw_only=True):
    """A task, as a challenge file of any kind gives it. A kind's subclass adds keys, and applies them in `task`."""

    title: Annotated[str, Meta(min_length=1, max_length=100, description="The task's title")] = ""
    column: Annotated[str, _COLUMN] = ""
    heading: Annotated[str, Meta(min_length=1, max_length=36, description="A short title for the leaderboard")] = ""
    metric: str = ""  # one of the kind's, and by default its first
    ranked: Annotated[bool, Meta(description="False for a column that is only shown")] = True
    prize: Annotated[str, Meta(description='The prize in words, such as "USD 5,000"')] = ""

    def task(self, key: str, metrics: Sequence[Metric], parts: Sequence[Part]) -> Task:
        """Return the task that these keys describe, given all metrics and parts of the edition."""
        by_key = {metric.key: metric for metric in metrics}
        metric = by_key[self.metric] if self.metric else metrics[0]
        title = self.title or key
        default_heading = title if len(title) <= _LONGEST_HEADING else key[:_LONGEST_KEY]
        heading = self.heading or default_heading
        column = Column(self.column or key, title, metric.higher_is_better, metric.decimals, heading)
        return Task(key, column, metric, tuple(parts), self.ranked, self.prize)


def _own_mistakes(document: Document, task: Task, metrics: Sequence[Metric]) -> Iterator[Problem]:
    path, column = ("tasks", task.key), task.column.key
    if any(metric.key == column and metric != task.metric for metric in metrics):
        cause = f"would put {task.metric.title} in a column named `{column}`"
        yield document.problem(path, cause, f"give it `metric: {column}`, or another `column`", code="column-clash")
    subsets = [part.subset for part in task.parts]
    repeated = sorted({subset for subset in subsets if subsets.count(subset) > 1})
    if repeated and task.aggregate is not Aggregate.BEST:
        cause = f"share {some(repeated)}, which `aggregate: {task.aggregate}` would count twice"
        yield document.problem((*path, "folders"), cause, "keep one folder, or use `best`", code="counted-twice")
    if len(column) > _LONGEST_KEY:
        cause = f"is longer than the {_LONGEST_KEY} characters that the platform takes for a column"
        yield document.problem(path, cause, "shorten it, or give a `column`", code="name-too-long")
    if task.prize and not task.ranked:
        cause, fix = "can't be won, because the task is not ranked", "remove the prize, or rank the task"
        yield document.problem((*path, "prize"), cause, fix, code="unranked-task")


def _clashes(document: Document, task: Task, earlier: Sequence[Task]) -> Iterator[Problem]:
    path, column = ("tasks", task.key), task.column.key
    owners = {COVERAGE: "the coverage"}
    if not task.ranked:
        owners |= dict.fromkeys(_STANDINGS_COLUMNS, "the standings")
    for other in earlier:
        owners.setdefault(other.column.key, f"the task `{other.key}`")
        if other.column.title == task.column.title:
            cause = f"is that of `{other.key}` too"
            yield document.problem((*path, "title"), cause, "change one", code="duplicate-name")
    if column in owners:
        cause = f"has the column `{column}`, which belongs to {owners[column]}"
        yield document.problem(path, cause, "give it a `column` of its own", code="column-clash")


def read_tasks(
    stated: Mapping[str, TaskKeys], document: Document, metrics: Sequence[Metric], parts: Sequence[Part]
) -> tuple[Task, ...]:
    """Return the file's tasks in the leaderboard's order, or refuse it with all their mistakes."""
    findings = Findings()
    tasks: list[Task] = []
    for key, keys in stated.items():
        task = keys.task(key, metrics, parts)
        for problem in (*_own_mistakes(document, task, metrics), *_clashes(document, task, tasks)):
            findings.add(problem)
        tasks.append(task)
    if not tasks[0].ranked:
        path, cause = ("tasks", tasks[0].key, "ranked"), "is false for the first task, which sorts the leaderboard"
        findings.add(document.problem(path, cause, "list a ranked task first", code="unranked-task"))
    findings.refuse_if_any()
    return tuple(tasks)

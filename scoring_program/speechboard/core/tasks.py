"""What is ranked. A task aggregates one metric over some parts of a submission."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum

from speechboard.core.files.documents import Document
from speechboard.core.problems import Findings, Refused, nearest, some

COVERAGE = "coverage"
_LONGEST_HEADING = 10
_LONGEST_KEY = 36
# An unranked task's column stands among these in standings.csv.
_STANDINGS_COLUMNS = (
    *("task", "rank", "team", "score", "role", "low", "high", "best_rank", "worst_rank", "language", "prize", "review"),
    *("difference_to_next", "p_next", "difference_to_baseline", "p_baseline", "id", "note"),
)


class Aggregate(StrEnum):
    """How a task's parts become one score."""

    MEAN = "mean"
    POOLED = "pooled"
    BEST = "best"
    WORST = "worst"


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
    folders: tuple[str, ...]
    parts: tuple[Part, ...]  # in the order that breaks ties
    aggregate: Aggregate
    gain: Gain | None
    model_mb: int | None
    ranked: bool
    prize: str
    reviewed: int  # how many of the best go on to a judged review


def _task_parts(document: Document, key: str, parts: Sequence[Part]) -> tuple[Part, ...]:
    values = document.value["tasks"][key]
    if "folders" not in values:
        return tuple(parts)
    path = ("tasks", key, "folders")
    # A folder whose only task misspells it has no parts, so the file's own list comes first.
    known = list(document.value.get("folders") or dict.fromkeys(part.folder for part in parts))
    for folder in values["folders"]:
        if folder not in known:
            guess = nearest(folder, known, cutoff=0.6)
            fix = f"did you mean `{guess}`?" if guess else f"use one of {some(known)}"
            raise Refused(document.problem(path, f"names the unknown folder `{folder}`", fix, code="unknown-folder"))
    return tuple(part for part in parts if part.folder in values["folders"])


def _task(document: Document, key: str, metrics: Mapping[str, Metric], parts: Sequence[Part]) -> Task:
    values = document.value["tasks"][key]
    metric = metrics[values["metric"]] if "metric" in values else next(iter(metrics.values()))
    gain = Gain(values["gain"]) if "gain" in values else None
    title = values.get("title", key)
    column = Column(
        key=values.get("column", key),
        title=title,
        higher_is_better=gain is not None or metric.higher_is_better,
        decimals=metric.decimals,
        heading=values.get("heading", title if len(title) <= _LONGEST_HEADING else key[:_LONGEST_KEY]),
    )
    own_parts = _task_parts(document, key, parts)
    return Task(
        key=key,
        column=column,
        metric=metric,
        folders=tuple(dict.fromkeys(values.get("folders", ()))),
        parts=own_parts,
        aggregate=Aggregate(values.get("aggregate", Aggregate.MEAN)),
        gain=gain,
        model_mb=values.get("model_mb"),
        ranked=values.get("ranked", True),
        prize=values.get("prize", ""),
        reviewed=values.get("review", 0),
    )


def _check(document: Document, task: Task, metrics: Sequence[Metric]) -> None:
    if any(metric.key == task.column.key and metric != task.metric for metric in metrics):
        cause = f"would put {task.metric.title} in a column named `{task.column.key}`"
        fix = f"give it `metric: {task.column.key}`, or another `column`"
        raise Refused(document.problem(("tasks", task.key), cause, fix, code="column-clash"))
    subsets = [part.subset for part in task.parts]
    repeated = sorted({subset for subset in subsets if subsets.count(subset) > 1})
    if repeated and task.aggregate is not Aggregate.BEST:
        cause = f"share {some(repeated)}, which `aggregate: {task.aggregate}` would count twice"
        raise Refused(
            document.problem(
                ("tasks", task.key, "folders"), cause, "keep one folder, or use `best`", code="counted-twice"
            )
        )
    if len(task.column.key) > _LONGEST_KEY:
        cause = f"is longer than the {_LONGEST_KEY} characters that the platform takes for a column"
        raise Refused(
            document.problem(("tasks", task.key), cause, "shorten it, or give a `column`", code="name-too-long")
        )
    if not task.ranked and task.column.key in _STANDINGS_COLUMNS:
        cause = f"has the column `{task.column.key}`, which belongs to the standings"
        raise Refused(
            document.problem(("tasks", task.key), cause, "give it a `column` of its own", code="column-clash")
        )
    if task.prize and not task.ranked:
        cause = "can't be won, because the task is not ranked"
        raise Refused(
            document.problem(
                ("tasks", task.key, "prize"), cause, "remove the prize, or rank the task", code="unranked-task"
            )
        )


def read_tasks(document: Document, metrics: Sequence[Metric], parts: Sequence[Part]) -> tuple[Task, ...]:
    """Return the file's tasks in the leaderboard's order. A task with no `metric` gets the first."""
    findings = Findings()
    tasks: list[Task] = []
    owners = {COVERAGE: "the coverage"}
    for key in document.value["tasks"]:
        with findings.gathering():
            task = _task(document, key, {metric.key: metric for metric in metrics}, parts)
            _check(document, task, metrics)
            if task.column.key in owners:
                cause = f"has the column `{task.column.key}`, which belongs to {owners[task.column.key]}"
                raise Refused(
                    document.problem(("tasks", key), cause, "give it a `column` of its own", code="column-clash")
                )
            if twin := next((other for other in tasks if other.column.title == task.column.title), None):
                raise Refused(
                    document.problem(
                        ("tasks", key, "title"), f"is that of `{twin.key}` too", "change one", code="duplicate-name"
                    )
                )
            owners[task.column.key] = f"the task `{key}`"
            tasks.append(task)
    findings.refuse_if_any()
    if not tasks[0].ranked:
        cause = "is false for the first task, by which the leaderboard is sorted"
        raise Refused(
            document.problem(("tasks", tasks[0].key, "ranked"), cause, "list a ranked task first", code="unranked-task")
        )
    return tuple(tasks)

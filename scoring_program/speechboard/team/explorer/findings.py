"""What `explore` found of each system, as the Python API gives it and as items.csv lists it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from speechboard.core.aggregates import task_outcome
from speechboard.core.challenge import Challenge
from speechboard.core.counts import PartScore, gain_over
from speechboard.core.evaluator import Evaluation, Evaluator
from speechboard.core.packed_texts import in_order_of
from speechboard.core.pages.display import Block, Displayed
from speechboard.core.pages.grid import Grid, number
from speechboard.core.pages.html import data_frame
from speechboard.core.pipeline import score_submission
from speechboard.core.problems import counted, some
from speechboard.core.result import Result
from speechboard.core.tasks import Aggregate, Column, Gain, Metric, Part, Task
from speechboard.core.texts import Reference, Submission
from speechboard.team.explorer.audio import Recordings
from speechboard.team.explorer.losses import Loss, Touch, losses
from speechboard.team.explorer.views import Explorer, ItemView

if TYPE_CHECKING:
    import pandas as pd


PAGE, TABLE = "explore.html", "items.csv"
_UNSENT = "not_sent"  # the only kind of error in a table that a system didn't send


@dataclass(frozen=True)
class LanguageGain:
    """One part's rate beside the baseline's."""

    part: Part
    metric: Metric
    rate: float
    baseline: float | None
    gain: float | None  # none where the challenge has no gain task, or the reference no baseline
    tasks: tuple[Task, ...]  # the ranked ones that it counts for
    decides: tuple[Task, ...]  # those of them that take their score from it alone


@dataclass(frozen=True)
class LanguageLoss:
    """What one cause costs one part, by that part's own metric."""

    loss: Loss
    clips: int
    points: float


@dataclass(frozen=True)
class ExploredSystem:
    """One submission, scored and taken apart."""

    name: str
    result: Result
    losses: Sequence[Loss]  # largest first
    languages: Sequence[LanguageGain]  # largest gain first, or else worst rate first

    def has_sent(self, part: Part) -> bool:
        """Tell whether the submission has a table for a part. One that it lacks is scored as blank."""
        return part.name in self.result.evaluation.submission.parts

    def languages_by_tasks(self) -> dict[tuple[Task, ...], list[LanguageGain]]:
        """Group the languages by the tasks that they count for. Those of the leaderboard's first task come first."""
        keys = list(self.result.evaluation.outcomes)
        groups: dict[tuple[Task, ...], list[LanguageGain]] = {}
        for language in sorted(self.languages, key=lambda each: [key not in _keys(each.tasks) for key in keys]):
            groups.setdefault(language.tasks, []).append(language)
        return groups

    def losses_in(self, language: LanguageGain) -> list[LanguageLoss]:
        """Return what each cause costs one language, largest first."""
        found = []
        for loss in self.losses:
            if points := loss.part_points.get(language.part):
                clips = len(loss.touched[language.part])
                found.append(LanguageLoss(loss, clips, points[language.metric.key]))
        return sorted(found, key=lambda each: -each.points)


def _keys(tasks: Sequence[Task]) -> list[str]:
    return [task.key for task in tasks]


def gain_kind(tasks: Sequence[Task]) -> Gain | None:
    """Return how the languages' gains are stated: as in the first gain task."""
    return next((task.gain for task in tasks if task.gain), None)


def _counts_for(task: Task, score: PartScore, evaluation: Evaluation) -> bool:
    """Tell whether a part can move a ranked task's score. A task for the best gain passes over a weak attempt."""
    outcome = evaluation.outcomes.get(task.key)
    if not task.ranked or score.part not in task.parts or outcome is None or outcome.unranked_because:
        return False
    if task.gain and task.aggregate is Aggregate.BEST:
        return not task_outcome(task, [score], evaluation.baselines[task.metric.key]).unranked_because
    return True


def _language_gain(score: PartScore, tasks: Sequence[Task], evaluation: Evaluation) -> LanguageGain:
    own_tasks = [task for task in tasks if score.part in task.parts]
    metric = next((task for task in own_tasks if task.gain), own_tasks[0]).metric
    rate, kind = score.rates[metric.key], gain_kind(tasks)
    baseline = evaluation.baselines.get(metric.key, {}).get(score.part.subset)
    gain = None
    if baseline and (kind is Gain.ABSOLUTE or (kind is Gain.RELATIVE and baseline.value)):
        gain = gain_over(baseline, rate, kind, metric).value
    counted_in = tuple(task for task in own_tasks if _counts_for(task, score, evaluation))
    decides = tuple(task for task in counted_in if evaluation.outcomes[task.key].chosen == score.part)
    return LanguageGain(score.part, metric, rate.value, baseline.value if baseline else None, gain, counted_in, decides)


def _language_order(language: LanguageGain) -> tuple[bool, float]:
    if language.gain is not None:
        return False, -language.gain
    return True, language.rate if language.metric.higher_is_better else -language.rate


def examine(challenge: Challenge, evaluator: Evaluator, name: str, submission: Submission) -> ExploredSystem:
    """Score one submission, and find where its points go."""
    result = score_submission(challenge, evaluator, submission, detailed=True)
    evaluation = result.evaluation
    languages = [_language_gain(score, challenge.tasks, evaluation) for score in evaluation.parts if score.attempted]
    lost = losses(challenge, evaluator, evaluation)
    return ExploredSystem(name, result, lost, sorted(languages, key=_language_order))


class Prediction(NamedTuple):
    """One system's text for one item."""

    text: str
    view: ItemView
    causes: Mapping[str, Touch]  # those that touch it, by key


class Item(NamedTuple):
    """One clip or note in one part, with each system's prediction."""

    part: Part
    name: str
    reference: str
    predictions: Sequence[Prediction]


def _predictions(system: ExploredSystem, part: Part, explorer: Explorer) -> Iterator[Prediction]:
    evaluation = system.result.evaluation
    score = next(score for score in evaluation.parts if score.part == part)
    views = explorer.views(score, evaluation)
    if not system.has_sent(part):
        views = [view._replace(faults=[_UNSENT], mistakes=()) for view in views]
    references = evaluation.reference.subsets[part.subset]
    causes: dict[str, dict[str, Touch]] = {name: {} for name in references}
    for loss in system.losses:
        for name, touch in loss.touched.get(part, {}).items():
            causes[name][loss.key] = touch
    texts = in_order_of(references, evaluation.submission.parts.get(part.name, {}))
    return map(Prediction, texts, views, causes.values())


@dataclass(frozen=True, repr=False)
class Exploration(Displayed):
    """Every item of one or more systems. It quotes the references."""

    systems: Sequence[ExploredSystem]
    folder: Path  # of the two files
    challenge: Challenge
    reference: Reference
    explorer: Explorer
    parts: Sequence[Part]  # those that some system submitted
    recordings: Recordings | None  # None if no audio was asked for
    partial_notice: str = ""  # says so if only some of the reference was scored

    @property
    def page(self) -> Path:
        """The path of explore.html."""
        return self.folder / PAGE

    @property
    def table(self) -> Path:
        """The path of items.csv."""
        return self.folder / TABLE

    @property
    def size(self) -> int:
        """How many items the page lists."""
        return sum(len(self.reference.subsets[part.subset]) for part in self.parts)

    @cached_property
    def faults(self) -> dict[str, str]:
        """The title of each kind of error, by its key."""
        faults = dict(self.explorer.faults)
        for system in self.systems:
            if not all(map(system.has_sent, self.parts)):
                faults[_UNSENT] = "Table not sent"
        return faults

    def items_of(self, part: Part) -> Iterator[Item]:
        """Describe the items of one part. They are not kept, since all parts' would take most of a run's memory."""
        rows = self.reference.subsets[part.subset].items()
        columns = [_predictions(system, part, self.explorer) for system in self.systems]
        for (name, reference), *predictions in zip(rows, *columns, strict=True):
            yield Item(part, name, reference, predictions)

    @property
    def header(self) -> list[str]:
        """The columns of items.csv."""
        figures = [measure.key for measure in self.explorer.measures]
        findings = [*self.explorer.lists, "error_kinds", "causes"]
        header = ["system", "folder", "language", "id", *figures, *findings, "reference", "prediction"]
        return [*header, "notice"] if self.notice else header

    def table_rows(self, items: Iterable[Item]) -> Iterator[list[object]]:
        """Return the rows of items.csv for some items, one for each item and system."""
        notice = [self.notice] if self.notice else []
        for item in items:
            place = [item.part.folder, item.part.language, item.name]
            for system, prediction in zip(self.systems, item.predictions, strict=True):
                view = prediction.view
                lists = [view.lists[key] for key in self.explorer.lists]
                findings = map("; ".join, [*lists, view.faults, prediction.causes])
                yield [system.name, *place, *view.figures, *findings, item.reference, prediction.text, *notice]

    @cached_property
    def items(self) -> "pd.DataFrame":
        """The rows of items.csv, with the texts as they were written and the figures unrounded."""
        rows: list[list[object]] = []
        for part in self.parts:
            rows += self.table_rows(self.items_of(part))
        return data_frame(self.header, rows)

    @property
    def notice(self) -> str:
        """Why the scores are not the challenge's official ones, if they aren't."""
        return f"{self.systems[0].result.report.notice} {self.partial_notice}".strip()

    @cached_property
    def warnings(self) -> tuple[str, ...]:
        """What was left out, or cost points. A warning that not all systems get names its system."""
        warnings = []
        for system in self.systems:
            for warning in system.result.warnings:
                if warning == self.partial_notice:
                    continue
                is_common = all(warning in other.result.warnings for other in self.systems)
                warnings.append(warning if is_common else f"{system.name}: {warning}")
        if self.recordings is not None:
            listed: list[tuple[str, str]] = []
            for subset in dict.fromkeys(part.subset for part in self.parts):
                listed += [(subset, name) for name in self.reference.subsets[subset]]
            if missing := [name for subset, name in listed if (subset, name) not in self.recordings]:
                amount = f"{len(missing):,} of {counted(len(listed), self.challenge.item_noun)}"
                warnings.append(f"The audio folder has no file for {amount}: {some(missing)}.")
        return (*dict.fromkeys(warnings), *self.explorer.warnings)

    def _shown_score(self, system: ExploredSystem, column: Column) -> str:
        """A task that wasn't entered has only a stand-in for a score, so the reason takes its place."""
        shown = number(system.result.scores[column.key], column.decimals)
        for task in self.challenge.tasks:
            if task.column == column and (reason := system.result.evaluation.outcomes[task.key].unranked_because):
                return reason
        return shown

    def score_grid(self) -> Grid:
        """Return each score of each system."""
        rows = []
        for column in self._columns():
            scores = [self._shown_score(system, column) for system in self.systems]
            rows.append([column.title, *scores])
        names = [system.name for system in self.systems]
        return Grid("Scores", ["Score", *names], rows, range(1, len(names) + 1))

    def _columns(self) -> list[Column]:
        return [column for column in self.challenge.columns if column.key in self.systems[0].result.scores]

    def _loss_columns(self, system: ExploredSystem) -> list[Column]:
        """Return the scores that some cause changes."""
        columns = []
        for column in self._columns():
            if any(loss.points.get(column.key) for loss in system.losses):
                columns.append(column)
        return columns

    @property
    def causes(self) -> dict[str, str]:
        """The title of each cause that some system shows, by its key."""
        titles: dict[str, str] = {}
        for system in self.systems:
            titles |= {loss.key: loss.title for loss in system.losses if loss.touched}
        return titles

    def loss_grid(self, system: ExploredSystem) -> Grid:
        """Return what each score of a system would gain without each cause."""
        columns = self._loss_columns(system)
        rows = []
        for loss in system.losses:
            points = [number(loss.points.get(column.key), column.decimals, "+") for column in columns]
            rows.append([loss.title, f"{loss.count:,}", *points])
        header = ["Cause", f"{self.challenge.item_noun.capitalize()}s", *(column.title for column in columns)]
        return Grid(f"Where the points go: {system.name}", header, rows, range(1, len(header)))

    def grids(self) -> list[Grid]:
        """Return the tables that the command prints."""
        return [self.score_grid(), *(self.loss_grid(system) for system in self.systems if system.losses)]

    def __repr__(self) -> str:
        items = counted(self.size, self.challenge.item_noun)
        return f"Exploration({items} of {counted(len(self.systems), 'system')} in {str(self.page)!r})"

    def blocks(self) -> list[Block]:
        return [*self.grids(), self.notice, *self.warnings, f"The page is {self.page}"]

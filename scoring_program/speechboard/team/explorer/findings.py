"""What `explore` found of each system, as the Python API gives it and as items.csv lists it."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from speechboard.core.challenge import Challenge
from speechboard.core.counts import PartScore, gain_over
from speechboard.core.evaluator import Evaluation, Evaluator
from speechboard.core.pages.display import Block, Displayed
from speechboard.core.pages.grid import Grid, csv_bytes, number
from speechboard.core.pages.html import data_frame
from speechboard.core.parallel import parallel_map
from speechboard.core.pipeline import score_submission
from speechboard.core.problems import counted, some
from speechboard.core.progress import Progress
from speechboard.core.result import Result
from speechboard.core.tasks import Column, Gain, Metric, Part, Task
from speechboard.core.texts import Reference, Submission
from speechboard.team.explorer.audio import Recordings
from speechboard.team.explorer.losses import Loss, losses
from speechboard.team.explorer.views import Explorer, ItemView, Mistake

if TYPE_CHECKING:
    import pandas as pd


_COMMONEST = 12  # of each kind of mistake, in each part

PAGE, TABLE = "explore.html", "items.csv"
_DECIMALS = 6  # of the figures in both files
_LINE_BREAKS = re.compile(r"\r\n|[\r\n\t]")


@dataclass(frozen=True)
class LanguageGain:
    """One part's rate beside the baseline's."""

    part: Part
    metric: Metric
    rate: float
    baseline: float | None
    gain: float | None  # none where the challenge has no gain task, or the reference no baseline


@dataclass(frozen=True)
class LanguageLoss:
    """What one cause costs one part, by that part's own metric."""

    loss: Loss
    clips: int
    points: float


@dataclass(frozen=True)
class Confusion:
    """A mistake that is among the commonest of its part."""

    mistake: Mistake
    count: int
    items: Sequence[int]  # positions in the part


@dataclass(frozen=True)
class ExploredSystem:
    """One submission, scored and taken apart."""

    name: str
    result: Result
    losses: Sequence[Loss]  # largest first
    languages: Sequence[LanguageGain]  # largest gain first, or else worst rate first
    views: Mapping[Part, Sequence[ItemView]] = field(repr=False)
    confusions: Mapping[Part, Sequence[Confusion]] = field(repr=False)

    def losses_in(self, language: LanguageGain) -> list[LanguageLoss]:
        """Return what each cause costs one language, largest first."""
        found, name = [], language.part.name
        for loss in self.losses:
            if points := loss.part_points.get(language.part):
                clips = sum(part == name for part, _ in loss.items)
                found.append(LanguageLoss(loss, clips, points[language.metric.key]))
        return sorted(found, key=lambda each: -each.points)


def gain_kind(tasks: Sequence[Task]) -> Gain | None:
    """Return how the languages' gains are stated: as in the first gain task."""
    return next((task.gain for task in tasks if task.gain), None)


def _language_gain(score: PartScore, tasks: Sequence[Task], evaluation: Evaluation) -> LanguageGain:
    own_tasks = [task for task in tasks if score.part in task.parts]
    metric = next((task for task in own_tasks if task.gain), own_tasks[0]).metric
    rate, kind = score.rates[metric.key], gain_kind(tasks)
    baseline = evaluation.baselines.get(metric.key, {}).get(score.part.subset)
    if baseline is None:
        return LanguageGain(score.part, metric, rate.value, None, None)
    gain = None
    if kind is Gain.ABSOLUTE or (kind is Gain.RELATIVE and baseline.value):
        gain = gain_over(baseline, rate, kind, metric).value
    return LanguageGain(score.part, metric, rate.value, baseline.value, gain)


def _language_order(language: LanguageGain) -> tuple[bool, float]:
    if language.gain is not None:
        return False, -language.gain
    return True, language.rate if language.metric.higher_is_better else -language.rate


def _confusions(views: Sequence[ItemView]) -> list[Confusion]:
    counts = Counter(chain.from_iterable(view.mistakes for view in views))
    listed: Counter[str] = Counter()
    confusions = []
    items: dict[Mistake, list[int]] = {}
    for mistake, count in counts.most_common():
        if listed[mistake.fault] < _COMMONEST:
            listed[mistake.fault] += 1
            items[mistake] = []
            confusions.append(Confusion(mistake, count, items[mistake]))
    for position, view in enumerate(views):
        for mistake in items.keys() & view.mistakes:
            items[mistake].append(position)
    return confusions


@dataclass(frozen=True)
class Examiner:
    """Takes submissions apart, against one reference."""

    challenge: Challenge
    evaluator: Evaluator
    explorer: Explorer
    parts: Sequence[Part]  # those that the page lists

    def examine(self, name: str, submission: Submission, progress: Progress) -> ExploredSystem:
        """Score one submission, and describe its items."""
        result = score_submission(self.challenge, self.evaluator, submission, detailed=True)
        evaluation = result.evaluation
        views, confusions, languages = {}, {}, []
        scores = [score for score in evaluation.parts if score.part in self.parts]

        def describe(index: int) -> tuple[list[ItemView], list[Confusion]]:
            described = self.explorer.views(scores[index], evaluation)
            # The single mistakes would take most of a run's memory.
            return [replace(view, mistakes=()) for view in described], _confusions(described)

        answers = parallel_map(describe, range(len(scores)), self.evaluator.workers_for(submissions=1))
        with progress(name, sum(score.items for score in scores)) as advance:
            for score, answer in zip(scores, answers, strict=True):
                views[score.part], confusions[score.part] = answer
                if score.attempted:
                    languages.append(_language_gain(score, self.challenge.tasks, evaluation))
                advance(score.items)
        lost = losses(self.challenge, self.evaluator, evaluation)
        return ExploredSystem(name, result, lost, sorted(languages, key=_language_order), views, confusions)


@dataclass(frozen=True)
class Prediction:
    """One system's text for one item."""

    text: str
    view: ItemView
    causes: Sequence[str]  # the keys of the losses that touch it


@dataclass(frozen=True)
class Item:
    """One clip or note in one part, with each system's prediction."""

    part: Part
    name: str
    reference: str
    predictions: Sequence[Prediction]


def _predictions(system: ExploredSystem, part: Part, reference: Reference) -> Iterator[Prediction]:
    part_name = part.name
    texts = system.result.evaluation.submission.parts.get(part_name, {})
    losses = [loss for loss in system.losses if part in loss.part_points]
    for name, view in zip(reference.subsets[part.subset], system.views[part], strict=True):
        causes = [loss.key for loss in losses if (part_name, name) in loss.items]
        yield Prediction(texts.get(name, ""), view, causes)


def rounded(figure: float | None) -> float | None:
    """Round a figure as both files give it. A whole number loses its decimal point."""
    if figure is None:
        return None
    near = round(figure, _DECIMALS)
    return int(near) if near == int(near) else near


def _csv_cell(cell: object) -> object:
    if isinstance(cell, str):
        return _LINE_BREAKS.sub(" ", cell)
    return rounded(cell) if isinstance(cell, float) else cell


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

    @property
    def page(self) -> Path:
        """The path of explore.html."""
        return self.folder / PAGE

    @property
    def table(self) -> Path:
        """The path of items.csv."""
        return self.folder / TABLE

    @cached_property
    def listed(self) -> list[Item]:
        """The items that the page lists, part by part."""
        items = []
        for part in self.parts:
            rows = self.reference.subsets[part.subset].items()
            columns = [_predictions(system, part, self.reference) for system in self.systems]
            for (name, reference), *predictions in zip(rows, *columns, strict=True):
                items.append(Item(part, name, reference, predictions))
        return items

    @property
    def header(self) -> list[str]:
        """The columns of items.csv."""
        figures = [measure.key for measure in self.explorer.measures]
        findings = [*self.explorer.lists, "error_kinds", "causes"]
        header = ["system", "folder", "language", "id", *figures, *findings, "reference", "prediction"]
        return [*header, "notice"] if self.notice else header

    def _rows(self) -> Iterator[list[object]]:
        notice = [self.notice] if self.notice else []
        for item in self.listed:
            place = [item.part.folder, item.part.language, item.name]
            for system, prediction in zip(self.systems, item.predictions, strict=True):
                view = prediction.view
                lists = [view.lists[key] for key in self.explorer.lists]
                findings = map("; ".join, [*lists, view.faults, prediction.causes])
                yield [system.name, *place, *view.figures, *findings, item.reference, prediction.text, *notice]

    @cached_property
    def items(self) -> "pd.DataFrame":
        """The rows of items.csv, with the texts as they were written and the figures unrounded."""
        return data_frame(self.header, self._rows())

    def table_bytes(self) -> bytes:
        """Return items.csv, which has a line for each item and system."""
        return csv_bytes(self.header, (list(map(_csv_cell, row)) for row in self._rows()))

    @property
    def notice(self) -> str:
        """Why the scores are not the challenge's official ones, if they aren't."""
        return self.systems[0].result.report.notice

    @cached_property
    def warnings(self) -> tuple[str, ...]:
        """What was left out, or cost points. A warning that not all systems get names its system."""
        warnings = []
        for system in self.systems:
            for warning in system.result.warnings:
                is_common = all(warning in other.result.warnings for other in self.systems)
                warnings.append(warning if is_common else f"{system.name}: {warning}")
        if self.recordings is not None:
            listed = dict.fromkeys((item.part.subset, item.name) for item in self.listed)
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
            titles |= {loss.key: loss.title for loss in system.losses}
        return titles

    def loss_grid(self, system: ExploredSystem) -> Grid:
        """Return what each score of a system would gain without each cause."""
        columns = self._loss_columns(system)
        rows = []
        for loss in system.losses:
            points = [number(loss.points.get(column.key), column.decimals, "+") for column in columns]
            rows.append([loss.title, f"{len(loss.items):,}", *points])
        header = ["Cause", f"{self.challenge.item_noun.capitalize()}s", *(column.title for column in columns)]
        return Grid(f"Where the points go: {system.name}", header, rows, range(1, len(header)))

    def grids(self) -> list[Grid]:
        """Return the tables that the command prints."""
        return [self.score_grid(), *(self.loss_grid(system) for system in self.systems if system.losses)]

    def __repr__(self) -> str:
        items = counted(len(self.listed), self.challenge.item_noun)
        return f"Exploration({items} of {counted(len(self.systems), 'system')} in {str(self.page)!r})"

    def blocks(self) -> list[Block]:
        return [*self.grids(), self.notice, *self.warnings, f"The page is {self.page}"]

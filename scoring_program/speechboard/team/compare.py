"""`compare`: each system against the first, task by task, language by language, and item by item."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from speechboard.core.counts import Options, PartScore
from speechboard.core.evaluator import Evaluation
from speechboard.core.files.output import Output
from speechboard.core.files.text import without_surrogates
from speechboard.core.groups import GROUPS_FILE, Grouper, Groups, chosen_columns, groups_table
from speechboard.core.metrics.cleaning_keys import GivenCleaning
from speechboard.core.metrics.estimates import Estimate, any_of_p_value
from speechboard.core.metrics.statistics import (
    TIE_DECIMALS,
    Interval,
    Samples,
    corrected_p_values,
)
from speechboard.core.pages.display import Block, Displayed
from speechboard.core.pages.grid import Grid, csv_bytes, latex_table, markdown_table, markdown_text, number, span
from speechboard.core.paths import PathName
from speechboard.core.pipeline import open_evaluator
from speechboard.core.problems import Problem, SetupError, shorten
from speechboard.core.progress import Progress, silent
from speechboard.core.tasks import Column, Metric, Part, Task
from speechboard.kinds.registry import ChallengeName, challenge_path, open_for_scores
from speechboard.team.score import GivenTexts, given_paths, reference_at_home
from speechboard.team.systems import named_systems, read_systems

if TYPE_CHECKING:
    import pandas as pd


NAMES = ("compare.csv", "changes.csv", "compare.md", "compare.tex")
_COLUMNS = (
    *("level", "measure", "folder", "language", "system", "score", "best"),
    *("against", "difference", "low", "high", "p", "p_corrected", "verdict"),
)
_CHANGE_COLUMNS = (
    *("system", "folder", "language", "id", "metric", "before", "after", "improvement"),
    *("reference", "text_before", "text_after"),
)
_SIGNIFICANCE = 0.05
_CHANGES_SHOWN = 5  # in each direction

_Row = tuple[object, ...]


@dataclass(frozen=True)
class Standing:
    """One system in one task or language. A difference is its score minus the first system's."""

    system: str
    score: float | None  # none if it didn't enter
    is_best: bool = False
    difference: float | None = None
    interval: Interval | None = None
    p_value: float | None = None
    corrected_p_value: float | None = None  # for languages


@dataclass(frozen=True)
class Line:
    """Every system in one task, or in one language of one folder."""

    column: Column
    standings: tuple[Standing, ...]
    part: Part | None = None  # none for a task


@dataclass(frozen=True)
class ItemChange:
    """An item on which a system scores otherwise than the first."""

    system: str
    part: Part
    item: str
    metric: Metric
    before: float  # the item's errors, or a note's score
    after: float
    reference: str
    text_before: str
    text_after: str

    @property
    def improvement(self) -> float:
        """How much better the system did; negative if it did worse."""
        return self.after - self.before if self.metric.higher_is_better else self.before - self.after


@dataclass(frozen=True)
class _Score:
    estimate: Estimate
    items: Samples  # each item's count, over all the parts that the score rests on


def _p_value(own: _Score, first: _Score) -> float:
    return max(own.estimate.minus(first.estimate).p_value or 0, _least_p_value(own, first))


def _least_p_value(own: _Score, first: _Score) -> float:
    """The bootstrap is overconfident when few items differ, and no exact test could then do better than this."""
    differing = int(np.count_nonzero((own.items - first.items).round(TIE_DECIMALS)))
    return min(1.0, 2 * 0.5**differing)


def _standings(scores: Mapping[str, _Score | None], higher_is_better: bool | None) -> tuple[Standing, ...]:
    """With `higher_is_better` None, nobody is called best."""
    values = [round(score.estimate.value, TIE_DECIMALS) for score in scores.values() if score]
    best = max(values) if higher_is_better else min(values)
    first = next(iter(scores.values()))
    standings = []
    for system, score in scores.items():
        if score is None:
            standings.append(Standing(system, None))
            continue
        is_best = higher_is_better is not None and round(score.estimate.value, TIE_DECIMALS) == best
        standing = Standing(system, score.estimate.value, is_best)
        if first and score is not first:
            gap = score.estimate.minus(first.estimate)
            standing = replace(standing, difference=gap.value, interval=gap.interval, p_value=_p_value(score, first))
        standings.append(standing)
    return tuple(standings)


def task_lines(tasks: Sequence[Task], evaluations: Mapping[str, Evaluation]) -> list[Line]:
    """Compare the systems in each task that any of them entered. Only a ranked task has a best system."""
    lines = []
    for task in tasks:
        scores: dict[str, _Score | None] = dict.fromkeys(evaluations)
        for system, evaluation in evaluations.items():
            outcome = evaluation.outcomes[task.key]
            if outcome.samples is not None and not outcome.unranked_because:
                counts = [
                    score.counts.by_metric[task.metric.key] for score in evaluation.parts if score.part in task.parts
                ]
                scores[system] = _Score(outcome, np.concatenate([each.values for each in counts]))
        if any(scores.values()):
            lines.append(Line(task.column, _standings(scores, task.column.higher_is_better if task.ranked else None)))
    return lines


def _part_scores(evaluations: Mapping[str, Evaluation]) -> Iterator[tuple[Part, dict[str, PartScore]]]:
    for scores in zip(*(evaluation.parts for evaluation in evaluations.values()), strict=True):
        yield scores[0].part, dict(zip(evaluations, scores, strict=True))


def _metrics_of(part: Part, tasks: Sequence[Task]) -> list[Metric]:
    """The metrics by which a part is ranked, or else the first that counts it at all."""
    own_tasks = [task for task in tasks if part in task.parts]
    ranked = [task.metric for task in own_tasks if task.ranked]
    return list(dict.fromkeys(ranked)) or [task.metric for task in own_tasks[:1]]


def _among_languages(gaps: Sequence[Estimate]) -> list[float]:
    """Return each language's p-value, allowing for the number of languages."""
    if any(gap.is_by_speaker for gap in gaps):
        return [any_of_p_value(gap.p_value or 0, len(gaps)) for gap in gaps]
    return corrected_p_values([gap.value for gap in gaps], [gap.samples for gap in gaps if gap.samples is not None])


def _corrected(lines: list[Line], scores: Sequence[Mapping[str, _Score | None]]) -> list[Line]:
    """Correct each system's p-values for the number of languages in which it meets the first."""
    standings = [list(line.standings) for line in lines]
    for place, system in enumerate(scores[0]):
        tested, gaps, floors = [], [], []
        for index, by_system in enumerate(scores):
            first, own = next(iter(by_system.values())), by_system[system]
            if first and own and own is not first:
                tested.append(index)
                gaps.append(own.estimate.minus(first.estimate))
                floors.append(_least_p_value(own, first))
        for index, p_value, floor in zip(tested, _among_languages(gaps), floors, strict=True):
            corrected = max(p_value, min(1.0, floor * len(tested)))
            standings[index][place] = replace(standings[index][place], corrected_p_value=corrected)
    return [replace(line, standings=tuple(own)) for line, own in zip(lines, standings, strict=True)]


def language_lines(tasks: Sequence[Task], evaluations: Mapping[str, Evaluation]) -> list[Line]:
    """Compare the systems in each language of each folder that any of them entered. Notes have no such lines."""
    lines, all_scores = [], []
    for part, part_scores in _part_scores(evaluations):
        if not part.folder or not any(score.attempted for score in part_scores.values()):
            continue
        for metric in _metrics_of(part, tasks):
            scores: dict[str, _Score | None] = dict.fromkeys(evaluations)
            for system, score in part_scores.items():
                rate = score.rates[metric.key]
                if score.attempted and rate.samples is not None:
                    scores[system] = _Score(rate, score.counts.by_metric[metric.key].values)
            column = Column(metric.key, metric.title, metric.higher_is_better, metric.decimals)
            lines.append(Line(column, _standings(scores, metric.higher_is_better), part))
            all_scores.append(scores)
    return _corrected(lines, all_scores) if lines else []


def changes(tasks: Sequence[Task], evaluations: Mapping[str, Evaluation]) -> list[ItemChange]:
    """Return every item that a system scores otherwise than the first, where both entered. The largest come first."""
    first, *others = evaluations
    found = []
    for part, scores in _part_scores(evaluations):
        metrics = _metrics_of(part, tasks)
        if not metrics or not scores[first].attempted:
            continue
        metric = metrics[0]
        references = list(evaluations[first].reference.subsets[part.subset].items())
        before = scores[first].counts.by_metric[metric.key].values
        texts_before = evaluations[first].submission.parts[part.name]
        for system in others:
            if not scores[system].attempted:
                continue
            after = scores[system].counts.by_metric[metric.key].values
            texts_after = evaluations[system].submission.parts[part.name]
            for index in np.flatnonzero((after - before).round(TIE_DECIMALS)):
                item, reference = references[index]
                figures = float(before[index]), float(after[index])
                texts = reference, texts_before.get(item, ""), texts_after.get(item, "")
                found.append(ItemChange(system, part, item, metric, *figures, *texts))
    return sorted(found, key=lambda change: -abs(change.improvement))


def _verdict(line: Line, standing: Standing) -> str:
    if standing.score is None:
        return "not entered"
    p_value = standing.p_value if line.part is None else standing.corrected_p_value
    if standing.difference is None or p_value is None:
        return ""
    if p_value >= _SIGNIFICANCE:
        return "no clear difference"
    is_higher = standing.difference > 0
    if not any(each.is_best for each in line.standings):
        return "higher" if is_higher else "lower"
    return "better" if is_higher == line.column.higher_is_better else "worse"


def _best(line: Line) -> str:
    best = [standing.system for standing in line.standings if standing.is_best]
    return "tie" if len(best) == len(line.standings) else ", ".join(best)


@dataclass(frozen=True)
class Comparison(Displayed):
    """Several systems on one reference, each set against the first."""

    title: str
    systems: tuple[str, ...]
    tasks: tuple[Line, ...]
    languages: tuple[Line, ...]
    changes: tuple[ItemChange, ...]  # they quote the references
    item_noun: str
    signature: str
    notice: str
    interval_method: str
    warnings: tuple[str, ...]
    by_group: Groups | None = None

    def _with_notice(self, header: Sequence[str], rows: Iterable[_Row]) -> tuple[Sequence[str], Iterable[_Row]]:
        """Where the scores are not official, say so in every row, since rows get copied out of their files."""
        if not self.notice:
            return header, rows
        return (*header, "notice"), [(*row, self.notice) for row in rows]

    def _rows(self) -> Iterator[_Row]:
        for line in (*self.tasks, *self.languages):
            place = ("task", line.column.key, "", "")
            if line.part:
                place = ("language", line.column.key, line.part.folder, line.part.subset)
            for each in line.standings:
                against = "" if each.difference is None else self.systems[0]
                gap = (against, each.difference, *(each.interval or (None, None)), each.p_value, each.corrected_p_value)
                yield *place, each.system, each.score, "yes" if each.is_best else "", *gap, _verdict(line, each)

    def _change_rows(self) -> Iterator[_Row]:
        for each in self.changes:
            place = (each.system, each.part.folder, each.part.language, each.item)
            figures = (each.metric.key, each.before, each.after, each.improvement)
            yield *place, *figures, each.reference, each.text_before, each.text_after

    @property
    def table(self) -> "pd.DataFrame":
        """The rows of compare.csv, as a pandas table."""
        from speechboard.core.pages.html import data_frame

        return data_frame(*self._with_notice(_COLUMNS, self._rows()))

    @property
    def items(self) -> "pd.DataFrame":
        """The rows of changes.csv, as a pandas table."""
        from speechboard.core.pages.html import data_frame

        return data_frame(*self._with_notice(_CHANGE_COLUMNS, self._change_rows()))

    @property
    def groups(self) -> "pd.DataFrame":
        """The rows of groups.csv, for the columns that `by` named."""
        return groups_table(self.by_group)

    def files(self) -> dict[str, bytes]:
        """Return what `compare --output` writes, by file name."""
        figures = csv_bytes(*self._with_notice(_COLUMNS, self._rows()))
        changes = csv_bytes(*self._with_notice(_CHANGE_COLUMNS, self._change_rows()))
        contents = (figures, changes, self._markdown().encode(), self._latex().encode())
        return dict(zip(NAMES, contents, strict=True)) | (self.by_group.file() if self.by_group else {})

    def _markdown(self) -> str:
        blocks = []
        for grid in self._score_grids():
            blocks += [f"## {markdown_text(grid.title)}", markdown_table(grid)]
        remarks = filter(None, (self.interval_method, self.notice, self.signature))
        return without_surrogates("\n\n".join([*blocks, *map(markdown_text, remarks)]) + "\n")

    def _latex(self) -> str:
        remarks = f"{self.interval_method} {self.notice}".strip()
        tables = [latex_table(grid, f"{grid.title}. {remarks}") for grid in self._score_grids()]
        return without_surrogates("\n\n".join(tables) + "\n")

    def _score_grids(self, places: Iterable[int] | None = None) -> list[Grid]:
        """Return the tables of tasks and languages for some systems after the first. They quote no text."""
        by_folder: dict[str, list[Line]] = {}
        for line in self.languages:
            by_folder.setdefault(line.part.folder if line.part else "", []).append(line)
        grids = []
        for place in places or range(1, len(self.systems)):
            pair = f"{self.systems[place]} against {self.systems[0]}"
            if self.tasks:
                grids.append(self._grid(pair, list(self.tasks), place))
            grids += [self._grid(f"{pair}, in {folder}", lines, place) for folder, lines in by_folder.items()]
        return grids

    def _grid(self, title: str, lines: list[Line], place: int) -> Grid:
        has_parts = lines[0].part is not None
        rows = []
        for line in lines:
            first, own, decimals = line.standings[0], line.standings[place], line.column.decimals
            name = f"{line.part.subset} {line.column.title}" if line.part else line.column.title
            scores = number(first.score, decimals), number(own.score, decimals)
            gap = number(own.difference, decimals, "+"), span(own.interval, decimals)
            p_value = own.corrected_p_value if has_parts else own.p_value
            rows.append((name, *scores, *gap, number(p_value, 3), _verdict(line, own), _best(line)))
        header = (
            *("Language" if has_parts else "Task", self.systems[0], self.systems[place], "Difference"),
            *("95% interval", "p, corrected" if has_parts else "p", "Verdict", "Best"),
        )
        return Grid(title, header, rows, numeric=range(1, 6))

    def _changes_grid(self, system: str) -> Grid:
        own = [change for change in self.changes if change.system == system]
        better = [change for change in own if change.improvement > 0]
        worse = [change for change in own if change.improvement < 0]
        has_folders = any(change.part.folder for change in own)
        rows = []
        for change in (*better[:_CHANGES_SHOWN], *worse[:_CHANGES_SHOWN]):
            place = (change.item, change.part.folder) if has_folders else (change.item,)
            decimals = change.metric.decimals if change.metric.higher_is_better else 0  # errors are whole
            figures = number(change.before, decimals), number(change.after, decimals)
            rows.append((*place, *figures, shorten(change.text_after)))
        title = f"The {self.item_noun}s that changed most, of {len(better):,} better and {len(worse):,} worse"
        measure = own[0].metric.title if own and own[0].metric.higher_is_better else "Errors"
        names = [self.item_noun.capitalize()]
        if has_folders:
            names.append("Folder")
        header = (*names, f"{measure} before", "After", "New text")
        return Grid(title, header, rows, numeric=(len(names), len(names) + 1))

    def grids(self) -> list[Grid]:
        """Return the tables to show: for each system after the first, its tasks, languages and changes."""
        grids = []
        for place, system in enumerate(self.systems[1:], start=1):
            grids += self._score_grids([place])
            grids.append(self._changes_grid(system))
        return [grid for grid in grids if grid.rows]

    def __repr__(self) -> str:
        return f"Comparison({', '.join(map(repr, self.systems))})"

    def blocks(self) -> list[Block]:
        groups = self.by_group.grids() if self.by_group else []
        return [*self.grids(), *groups, self.interval_method, self.notice, *self.warnings, self.signature]


def compare(
    challenge: ChallengeName,
    submissions: Sequence[GivenTexts] | Mapping[str, GivenTexts],
    *,
    reference: GivenTexts,
    output: PathName | None = None,
    force: bool = False,
    languages: str | Iterable[str] | None = None,
    normalise: GivenCleaning | None = None,
    ner_model: PathName | None = None,
    format: str | None = None,
    resample: str = "speakers",
    by: str | Iterable[str] | None = None,
    workers: int = 1,
    progress: Progress = silent,
) -> Comparison:
    """Set each submission against the first, in each task and language. `output` gets compare.csv and changes.csv.

    `submissions` is a list of anything that `Scorer.score` takes, or a dict of the same by the system's name.
    `by` names further columns of the reference, and adds each system's results by group, and groups.csv.
    `force` replaces files in the way that speechboard didn't write.
    """
    systems = named_systems(submissions)
    if len(systems) < 2:
        raise SetupError(
            Problem("submissions", "a comparison needs two or more", "add one, or use `score`", code="too-few-systems")
        )
    inputs = given_paths(reference, *systems.values())
    results = None if output is None else Output(Path(output), [*inputs, challenge_path(challenge)], force)
    if results:
        results.check((*NAMES, GROUPS_FILE) if by else NAMES)

    opened = open_for_scores(challenge, normalise=normalise, ner_model=ner_model, format=format)
    references = reference_at_home(opened, reference, languages, workers).resampled_by(resample)
    columns = chosen_columns(references, by)
    with results.cleared_if_refused((*NAMES, GROUPS_FILE)) if results else nullcontext():
        read = read_systems(opened, systems, references, workers)
    evaluator = open_evaluator(opened, references, Options(progress, workers, is_reused=True))
    evaluations = {name: evaluator.evaluate(submission) for name, submission in read.items()}
    warnings = list(references.warnings)
    for name, submission in read.items():
        warnings += [f"{name}: {warning}" for warning in submission.warnings]
    tasks = evaluator.scored_tasks
    by_group = None
    if columns:
        grouper = Grouper(evaluator, columns, opened.item_noun)
        by_group = grouper.gather(grouper.score(evaluation, name) for name, evaluation in evaluations.items())
    comparison = Comparison(
        title=opened.settings.title,
        systems=tuple(systems),
        tasks=tuple(task_lines(tasks, evaluations)),
        languages=tuple(language_lines(opened.tasks, evaluations)),
        changes=tuple(changes(opened.tasks, evaluations)),
        item_noun=opened.item_noun,
        signature=str(evaluator.signature),
        notice=evaluator.counter.notice,
        interval_method=evaluator.interval_method,
        warnings=tuple(warnings),
        by_group=by_group,
    )
    if results:
        results.write(comparison.files(), stale=[GROUPS_FILE])
    return comparison

"""Results by group: the items of a reference, split by one of its further columns and pooled over languages."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise
from math import inf, isfinite
from typing import TYPE_CHECKING

import numpy as np

from speechboard.core.counts import Counts, PartScore, rate_of
from speechboard.core.evaluator import Evaluation, Evaluator
from speechboard.core.files.tables import heading
from speechboard.core.metrics.estimates import Speakers
from speechboard.core.metrics.statistics import Interval, Resampler
from speechboard.core.pages.grid import Grid, csv_bytes, number, span
from speechboard.core.paths import texts
from speechboard.core.problems import Problem, SetupError, shorten
from speechboard.core.tasks import Metric
from speechboard.core.texts import CORPUS_SPEAKER, SPEAKER, Reference

if TYPE_CHECKING:
    import pandas as pd

GROUPS_FILE = "groups.csv"
FEWEST_PUBLISHED = 3  # speakers in a group
NOT_STATED = "(not stated)"

_RANGES = 4
_NAME_COLUMNS = (SPEAKER, "prompt_id")  # their numbers are names, and no amounts
_HEADER = ("column", "group", "speakers", "items", "score", "low", "high")
_MARK = "*"
_LEFT_OUT = f"A group is left out if it, or a subtraction, would give the score of under {FEWEST_PUBLISHED} speakers."

Members = dict[str, list[int]]  # the positions of a group's items, by subset
_Items = frozenset[tuple[str, int]]  # each item's subset and position


def _amounts(values: Iterable[str]) -> dict[str, float]:
    """Return the number of each value that is one."""
    amounts = {}
    for value in set(values):
        with suppress(ValueError):
            amounts[value] = float(value)
    return {value: amount for value, amount in amounts.items() if isfinite(amount)}


def _ranges(values: Sequence[str], amounts: Mapping[str, float]) -> dict[str, str]:
    """Put numbers into ranges with about as many items each, and return each number's range, in rising order."""
    rising = sorted(values, key=amounts.__getitem__)
    above_lowest = [value for value in rising if amounts[value] > amounts[rising[0]]]
    starts = {}
    for step in range(1, _RANGES):
        start = max(rising[step * len(rising) // _RANGES], above_lowest[0], key=amounts.__getitem__)
        starts[amounts[start]] = start
    bounds = list(starts.values())
    labels = [f"under {bounds[0]}"]
    labels += [f"{low} to under {high}" for low, high in pairwise(bounds)]
    labels.append(f"{bounds[-1]} or more")
    return {value: labels[bisect_right(list(starts), amounts[value])] for value in rising}


def _labels(column: str, values: Sequence[str]) -> dict[str, str]:
    """Return the group of each value, in the order in which groups are listed."""
    if column == SPEAKER:
        return {value: value for value in values}
    amounts = {} if column in _NAME_COLUMNS else _amounts(values)
    numbers = [value for value in values if value in amounts]
    if len(set(amounts.values())) > _RANGES and 2 * len(numbers) > len(values):
        return _ranges(numbers, amounts)
    spellings: dict[str, str] = {}
    for value, _ in Counter(values).most_common():
        spellings.setdefault(value.casefold(), value)
    in_order = sorted(set(values), key=lambda value: (amounts.get(value, inf), value.casefold()))
    return {value: spellings[value.casefold()] for value in in_order}


def groups_of(reference: Reference, column: str) -> dict[str, Members]:
    """Split all the items of a reference by a column."""
    stated = {subset: reference.columns.get(subset, {}).get(column, {}) for subset in reference.subsets}
    labels = _labels(column, [value for values in stated.values() for value in values.values()])
    groups: dict[str, Members] = {label: {} for label in labels.values()}
    for subset, names in reference.subsets.items():
        for position, name in enumerate(names):
            label = labels.get(stated[subset].get(name, ""), NOT_STATED)
            groups.setdefault(label, {}).setdefault(subset, []).append(position)
    return groups


def chosen_columns(reference: Reference, by: str | Iterable[str] | None) -> list[str]:
    """Return the columns that `--by` asks for, as the reference spells them."""
    known = {heading(column): column for column in reference.column_names}
    if SPEAKER in known:
        known.setdefault(heading(CORPUS_SPEAKER), SPEAKER)
    columns = []
    for name in texts(by or ()):
        if heading(name) not in known:
            fix = f"choose among {', '.join(map(shorten, reference.column_names))}"
            if not known:
                fix = "add the column to the reference, which has only ids and texts; `prepare` writes a corpus's"
            raise SetupError(Problem(reference.name, f"it has no column `{shorten(name)}`", fix, code="unknown-column"))
        columns.append(known[heading(name)])
    return list(dict.fromkeys(columns))


@dataclass(frozen=True)
class GroupScore:
    """One system's score on one group."""

    column: str
    group: str
    speakers: int | None  # none if the reference names nobody in it
    items: int
    score: float | None  # none if its references have no word
    interval: Interval | None
    is_for_these_speakers: bool  # the interval says nothing of others


@dataclass(frozen=True)
class SystemGroups:
    """One system's scores on all groups."""

    name: str
    scores: tuple[GroupScore, ...]
    note: str = ""


@dataclass(frozen=True)
class Groups:
    """The results of `--by`, for one system or several."""

    metric: Metric
    item_noun: str
    order: Mapping[str, Sequence[str]]  # each column's groups
    systems: tuple[SystemGroups, ...]
    notice: str = ""  # why the scores are not official
    remark: str = ""  # under each table

    @property
    def _has_names(self) -> bool:
        return any(system.name for system in self.systems)

    def _lines(self, column: str) -> list[list[tuple[str, GroupScore]]]:
        """Return each group's scores, with the names of their systems."""
        by_group: dict[str, list[tuple[str, GroupScore]]] = {group: [] for group in self.order[column]}
        for system in self.systems:
            for score in system.scores:
                if score.column == column:
                    by_group[score.group].append((system.name, score))
        return [line for line in by_group.values() if line]

    def _records(self) -> tuple[list[str], list[list[object]]]:
        header = [*_HEADER, "system"] if self._has_names else list(_HEADER)
        rows = []
        for column in self.order:
            for line in self._lines(column):
                for system, each in line:
                    bounds = each.interval or (None, None)
                    row = [column, each.group, each.speakers, each.items, each.score, *bounds, system]
                    rows.append(row[: len(header)])
        if self.notice:
            return [*header, "notice"], [[*row, self.notice] for row in rows]
        return header, rows

    def file(self) -> dict[str, bytes]:
        """Return the name and bytes of groups.csv."""
        return {GROUPS_FILE: csv_bytes(*self._records())}

    def _badness(self, line: Sequence[tuple[str, GroupScore]]) -> float:
        scores = [each.score for _, each in line if each.score is not None]
        if not scores:
            return -inf
        return float(np.mean(scores)) * (-1 if self.metric.higher_is_better else 1)

    def _grid(self, column: str, most: int | None) -> Grid:
        lines = sorted(self._lines(column), key=self._badness, reverse=True)
        decimals, rows, has_mark = self.metric.decimals, [], False
        for line in lines[:most]:
            for system, each in line:
                bounds = span(each.interval, decimals)
                if bounds and each.is_for_these_speakers:
                    bounds, has_mark = f"{bounds} {_MARK}", True
                names = (shorten(each.group), system) if self._has_names else (shorten(each.group),)
                sizes = f"{each.speakers:,}" if each.speakers else "", f"{each.items:,}"
                rows.append((*names, number(each.score, decimals), bounds, *sizes))
        footnotes = [f"{system.name}: {system.note}".removeprefix(": ") for system in self.systems if system.note]
        if has_mark:
            footnotes.append(f"{_MARK} This interval holds only for the group's own speaker or speakers.")
        if most and len(lines) > most:
            footnotes.append(f"These are {most} of {len(lines):,} groups. --output writes them all to {GROUPS_FILE}.")
        if self.remark:
            footnotes.append(self.remark)
        header = ["Group", "System"] if self._has_names else ["Group"]
        numeric = range(len(header), len(header) + 4)
        header += [self.metric.title, "95% interval", "Speakers", f"{self.item_noun.capitalize()}s"]
        return Grid(f"{self.metric.title} by {column}, worst first", header, rows, numeric, footnotes)

    def grids(self, most: int | None = None) -> list[Grid]:
        """Return a table for each column, with at most so many of its groups."""
        grids = [self._grid(column, most) for column in self.order]
        return [grid for grid in grids if grid.rows]


def groups_table(groups: Groups | None) -> "pd.DataFrame":
    """Return the rows of groups.csv as a pandas table, which is empty if no column was asked for."""
    from speechboard.core.pages.html import data_frame

    frame = data_frame(*groups._records()) if groups else data_frame(_HEADER, [])
    return frame.astype({"speakers": "Int64", "score": float, "low": float, "high": float})


class Grouper:
    """Splits one reference by some columns, and scores any number of systems on its groups.

    A group's score is the first task's metric over all of its items, in the languages that the system entered.
    """

    def __init__(self, evaluator: Evaluator, columns: Sequence[str], item_noun: str, is_public: bool = False) -> None:
        self._reference = reference = evaluator.reference
        self._counter = evaluator.counter
        self._metric = evaluator.tasks[0].metric
        self._item_noun = item_noun
        self._is_public = is_public
        self._groups = {column: groups_of(reference, column) for column in columns}
        self._publishable_by_entered: dict[frozenset[str], set[tuple[str, str]]] = {}  # most systems enter the same
        self._speakers = {}
        for subset, names in reference.subsets.items():
            known = reference.columns.get(subset, {}).get(SPEAKER, {})
            self._speakers[subset] = [known.get(name, "") for name in names]

    def _are_too_few(self, items: _Items) -> bool:
        """Tell whether some items are of so few people that their score would expose one."""
        people = len({self._speakers[subset][position] for subset, position in items} - {""})
        # Where items don't go by speaker, as visits don't, each is another person unless the reference says who.
        if not self._counter.allows_for_speakers and SPEAKER not in self._reference.column_names:
            people = len(items)
        return bool(items) and people < FEWEST_PUBLISHED

    def _is_nearly(self, one: _Items, other: _Items) -> bool:
        """Tell whether subtracting one group from the other leaves too few people."""
        return (one < other or other < one) and self._are_too_few(one ^ other)

    def _publishable(self, entered: frozenset[str]) -> set[tuple[str, str]]:
        """Return the column and name of each group that exposes nobody, by itself or by a subtraction."""
        if entered in self._publishable_by_entered:
            return self._publishable_by_entered[entered]
        published: dict[tuple[str, str], _Items] = {}
        for column, groups in self._groups.items():
            shown: dict[tuple[str, str], _Items] = {}
            left_out: _Items = frozenset()
            for group, members in groups.items():
                items = frozenset((subset, position) for subset in entered for position in members.get(subset, ()))
                if self._are_too_few(items) or any(self._is_nearly(items, other) for other in published.values()):
                    left_out |= items
                elif items:
                    shown[column, group] = items
            # The total, less the groups that are shown, gives the score of those that are left out.
            while shown and self._are_too_few(left_out):
                smallest = min(shown, key=lambda key: len(shown[key]))
                left_out |= shown.pop(smallest)
            published |= shown
        return self._publishable_by_entered.setdefault(entered, set(published))

    def _group_score(self, column: str, group: str, entered: Mapping[str, PartScore]) -> GroupScore | None:
        values, units, speakers = [], [], []
        for subset, positions in self._groups[column][group].items():
            if subset in entered:
                counts = entered[subset].counts.by_metric[self._metric.key]
                values.append(counts.values[positions])
                units.append(counts.units[positions])
                speakers += [self._speakers[subset][position] for position in positions]
        named, items = len(set(speakers) - {""}), len(speakers)
        if not items:
            return None
        counts = Counts(np.concatenate(values), np.concatenate(units))
        with_words = {speaker for speaker, size in zip(speakers, counts.units.tolist(), strict=True) if size}
        goes_by_speaker = self._counter.allows_for_speakers
        is_clustered = goes_by_speaker and len(with_words) > 1 and not self._reference.resamples_clips
        score, bounds = None, None
        if with_words:
            rate = rate_of(counts, Speakers(column, speakers) if is_clustered else Resampler.for_stratum(column, items))
            score, bounds = rate.value, rate.interval if items > 1 else None
        is_for_these_speakers = not is_clustered if goes_by_speaker else named == 1
        return GroupScore(column, group, named or None, items, score, bounds, is_for_these_speakers)

    def score(self, evaluation: Evaluation, name: str = "") -> SystemGroups:
        """Score one system on each group. A language counts once, in the first folder that has text for it."""
        entered: dict[str, PartScore] = {}
        for part_score in evaluation.parts:
            if part_score.attempted:
                entered.setdefault(part_score.part.subset, part_score)
        scores = []
        publishable = self._publishable(frozenset(entered)) if self._is_public else None
        for column, groups in self._groups.items():
            for group in groups:
                if publishable is not None and (column, group) not in publishable:
                    continue
                if score := self._group_score(column, group, entered):
                    scores.append(score)
        system = SystemGroups(name, tuple(scores))
        if 0 < len(entered) < len(self._reference.subsets):
            share = f"{len(entered)} of the {len(self._reference.subsets)}"
            return replace(system, note=f"Only {share} languages were entered, and the groups hold only those.")
        return system

    def gather(self, systems: Iterable[SystemGroups]) -> Groups:
        """Set the systems' scores side by side."""
        order = {column: list(groups) for column, groups in self._groups.items()}
        remark = _LEFT_OUT if self._is_public else ""
        return Groups(self._metric, self._item_noun, order, tuple(systems), self._counter.notice, remark)

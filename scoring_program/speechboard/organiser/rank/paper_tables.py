"""Every team against every language or, where a challenge has no languages, against every metric."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from speechboard.core.aggregates import NOT_ATTEMPTED
from speechboard.core.challenge import Challenge, PublishedResult
from speechboard.core.evaluator import Evaluator
from speechboard.core.metrics.statistics import TIE_DECIMALS
from speechboard.core.tasks import Metric, Part, Task
from speechboard.organiser.rank.entries import Entry
from speechboard.organiser.rank.rankings import BASELINE_NAME, Ranking, published_system, why_excluded, why_unranked
from speechboard.organiser.rank.stored import Role

_LANGUAGE_DECIMALS = 3
_WITHOUT_BEST = ("words",)  # a longer note is not a better one


@dataclass(frozen=True)
class Measure:
    """What the systems are compared on: a language, a task's score over languages, or a metric."""

    key: str
    label: str
    decimals: int
    is_task: bool = False


@dataclass(frozen=True)
class TableSystem:
    """A team's entry, a topline or a baseline, with its values."""

    name: str
    role: Role
    values: Mapping[Measure, float]  # what it didn't enter is absent
    best: frozenset[Measure] = frozenset()
    note: str = ""  # why it has no rank


@dataclass(frozen=True)
class Matrix:
    """One table of systems against measures. The baseline comes first, and then the order of the first ranking."""

    measures: tuple[Measure, ...]
    systems: tuple[TableSystem, ...]
    metric: Metric | None = None  # none where each measure is a metric of its own
    folders: tuple[str, ...] = ()


@dataclass(frozen=True)
class _Comparison:
    """The entries' values for one measure, by upload."""

    measure: Measure
    values: Mapping[str, float]
    baseline: float | None
    best: frozenset[str]


def build_matrices(
    challenge: Challenge, evaluator: Evaluator, entries: Sequence[Entry], tables: Sequence[Ranking]
) -> tuple[Matrix, ...]:
    """Return the main table, and then one for each folder or metric that repeats its languages."""
    builder = _Builder(challenge, evaluator, entries, tables)
    first, *others = challenge.parts
    if first.folder or others:
        return builder.by_language()
    return (builder.by_metric(first, challenge.published_results(evaluator.reference)),)


def matrix_records(matrices: Sequence[Matrix]) -> list[dict[str, object]]:
    """Return the rows of languages.csv, by column. The tasks' scores are left to standings.csv."""
    keys: dict[str, None] = {}
    for matrix in matrices:
        keys |= dict.fromkeys(measure.key for measure in matrix.measures if not measure.is_task)
    records = []
    for matrix in matrices:
        measures = [measure for measure in matrix.measures if not measure.is_task]
        for system in matrix.systems:
            record: dict[str, object] = {"team": system.name, "role": str(system.role)}
            if matrix.metric:
                record |= {"folders": " + ".join(matrix.folders), "metric": matrix.metric.key}
            record |= keys
            record |= {measure.key: system.values.get(measure) for measure in measures}
            record["best_in"] = " ".join(measure.key for measure in measures if measure in system.best)
            record["note"] = system.note
            records.append(record)
    return records


class _Builder:
    def __init__(self, challenge: Challenge, evaluator: Evaluator, entries: Sequence[Entry], tables: Sequence[Ranking]):
        self._evaluator = evaluator
        self._tables = {table.ranking.key: table for table in tables}
        self._shown_columns = challenge.unranked_columns
        order = [row.file for row in tables[0].rows] if tables else [entry.file for entry in entries]
        in_order = sorted(entries, key=lambda entry: order.index(entry.file))
        self._entries = {entry.file: entry for entry in in_order}
        self._own_rankings: dict[Part, list[str]] = {}  # the keys of those that are about a part's folder alone
        for table in tables:
            if len(table.ranking.folders) <= 1:
                for part in table.ranking.parts:
                    self._own_rankings.setdefault(part, []).append(table.ranking.key)

    def _why_barred(self, entry: Entry, part: Part) -> str:
        """Say why an entry can't be the best in a part: it has no rank in any task that is about that folder alone."""
        if excluded := why_excluded(entry):
            return excluded
        reasons = [why_unranked(entry, key) for key in self._own_rankings.get(part, ())]
        if reasons and all(reasons) and reasons[0] != NOT_ATTEMPTED:
            return reasons[0]
        return ""

    def _barred(self, part: Part) -> dict[str, str]:
        reasons = {name: self._why_barred(entry, part) for name, entry in self._entries.items()}
        return {name: reason for name, reason in reasons.items() if reason}

    def _part_comparison(self, measure: Measure, part: Part, metric: Metric) -> _Comparison:
        values = {}
        for name, entry in self._entries.items():
            if part in entry.parts:
                values[name] = entry.parts[part][metric.key]
        baseline = self._evaluator.baselines.get(metric.key, {}).get(part.subset)
        best = _best(values, self._barred(part), metric)
        return _Comparison(measure, values, baseline.value if baseline else None, best)

    def _task_comparison(self, task: Task) -> _Comparison:
        values = {}
        barred = {}
        for name, entry in self._entries.items():
            if not entry.outcomes[task.key].unranked_because:
                values[name] = entry.outcomes[task.key].value
            if reason := why_unranked(entry, task.key):
                barred[name] = reason
        rows = self._tables[task.key].rows if task.ranked else ()
        baseline = next((row.score for row in rows if row.role is Role.BASELINE and not row.note), None)
        measure = Measure(task.column.key, task.column.title, task.column.decimals, is_task=True)
        return _Comparison(measure, values, baseline, _best(values, barred, task.metric))

    def _systems(self, comparisons: Sequence[_Comparison], parts: Sequence[Part]) -> list[TableSystem]:
        systems = []
        baselines = {each.measure: each.baseline for each in comparisons if each.baseline is not None}
        if baselines:
            systems.append(TableSystem(BASELINE_NAME, Role.BASELINE, baselines))
        for name, entry in self._entries.items():
            values = {each.measure: each.values[name] for each in comparisons if name in each.values}
            best = frozenset(each.measure for each in comparisons if name in each.best)
            reasons = dict.fromkeys(self._why_barred(entry, part) for part in parts)
            role = Role.TOPLINE if entry.is_topline else Role.ENTRY
            systems.append(TableSystem(entry.team.name, role, values, best, "; ".join(filter(None, reasons))))
        return systems

    def _tasks_over(self, folder: str, metric: Metric) -> list[Task]:
        tasks = []
        for task in self._evaluator.scored_tasks:
            is_shown = task.ranked or task.column in self._shown_columns
            if is_shown and task.folders == (folder,) and task.metric == metric and not task.gain:
                tasks.append(task)
        return tasks

    def _language_matrix(self, parts: Sequence[Part], metric: Metric, keeps_everyone: bool) -> Matrix:
        folders = tuple(dict.fromkeys(part.folder for part in parts))
        comparisons = []
        for folder in folders:
            for part in parts:
                if part.folder == folder:
                    measure = Measure(part.subset, f"{part.subset} {part.title}".strip(), _LANGUAGE_DECIMALS)
                    comparisons.append(self._part_comparison(measure, part, metric))
            comparisons += map(self._task_comparison, self._tasks_over(folder, metric))
        systems = [system for system in self._systems(comparisons, parts) if system.values or keeps_everyone]
        return Matrix(tuple(each.measure for each in comparisons), tuple(systems), metric, folders)

    def by_language(self) -> tuple[Matrix, ...]:
        parts_by_metric: dict[Metric, list[Part]] = {}
        for task in self._evaluator.scored_tasks:
            parts = parts_by_metric.setdefault(task.metric, [])
            for part in task.parts:
                if part not in parts and part.subset in self._evaluator.reference.subsets:
                    parts.append(part)
        matrices: list[Matrix] = []
        for metric, parts in parts_by_metric.items():
            for group in _folder_groups(parts):
                matrix = self._language_matrix(group, metric, keeps_everyone=not matrices)
                if any(system.role is not Role.BASELINE for system in matrix.systems):
                    matrices.append(matrix)
        return tuple(matrices)

    def by_metric(self, part: Part, published: Sequence[PublishedResult]) -> Matrix:
        comparisons = []
        for metric in dict.fromkeys(task.metric for task in self._evaluator.scored_tasks):
            measure = Measure(metric.key, metric.title, metric.decimals)
            comparisons.append(self._part_comparison(measure, part, metric))
        measures = tuple(each.measure for each in comparisons)
        systems = self._systems(comparisons, [part])
        for result in published:
            role, note = published_system(result)
            values = {measure: result.scores[measure.key] for measure in measures if measure.key in result.scores}
            systems.append(TableSystem(result.name, role, values, note=note))
        return Matrix(measures, tuple(systems))


def _best(values: Mapping[str, float], barred: Mapping[str, str], metric: Metric) -> frozenset[str]:
    if metric.key in _WITHOUT_BEST:
        return frozenset()
    contenders = {name: round(value, TIE_DECIMALS) for name, value in values.items() if name not in barred}
    pick = max if metric.higher_is_better else min
    best = pick(contenders.values(), default=None)
    return frozenset(name for name, value in contenders.items() if value == best)


def _folder_groups(parts: Sequence[Part]) -> list[list[Part]]:
    """Join the folders that share no language, so that each group has a language once."""
    groups: list[list[Part]] = []
    for folder in dict.fromkeys(part.folder for part in parts):
        own = [part for part in parts if part.folder == folder]
        languages = {part.subset for part in own}
        for group in groups:
            if languages.isdisjoint(part.subset for part in group):
                group.extend(own)
                break
        else:
            groups.append(own)
    return groups

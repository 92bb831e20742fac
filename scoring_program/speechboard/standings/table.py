"""One ranking: places, prizes, and what the paired bootstrap says of the gaps."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum

import numpy as np

from speechboard.challenge.tasks import Task
from speechboard.evaluation.outcomes import Outcome
from speechboard.kinds.challenge import PublishedResult
from speechboard.metrics.bootstrap import Interval, interval
from speechboard.metrics.significance import paired_p_value, rank_ranges, ranks
from speechboard.standings.selection import Entry

BASELINE_NAME = "Baseline"


class Role(StrEnum):
    """What a row stands for. Only an entry can have a rank."""

    ENTRY = "entry"
    BASELINE = "baseline"
    TOPLINE = "topline"


@dataclass(frozen=True)
class Gap:
    """This row's score minus the other's."""

    against: str
    difference: float
    interval: Interval | None = None
    p_value: float | None = None


@dataclass(frozen=True)
class Row:
    """One system in one ranking."""

    team: str
    role: Role
    score: float | None
    interval: Interval | None = None
    rank: int | None = None
    rank_range: tuple[int, int] | None = None
    language: str = ""
    prize: str = ""
    provisional: bool = False  # the prize still awaits a passing verdict
    review: bool = False
    next: Gap | None = None
    baseline: Gap | None = None
    note: str = ""
    id: int | None = None
    file: str = ""
    digest: str = ""
    scores: Mapping[str, float] = field(default_factory=dict)  # as in scores.json
    unscored: tuple[str, ...] = ()  # the keys of `scores` whose task wasn't entered, and whose number only stands in

    def real_score(self, column: str) -> float | None:
        """Return the score in any column, unless its task wasn't entered."""
        return None if column in self.unscored else self.scores.get(column)


@dataclass(frozen=True)
class Table:
    """One ranking's rows, in the order shown."""

    ranking: Task
    rows: tuple[Row, ...]


def _gap(own: Outcome, other: Outcome, name: str) -> Gap:
    if own.samples is None or other.samples is None:
        return Gap(name, own.value - other.value)
    differences = own.samples - other.samples
    return Gap(name, own.value - other.value, interval(differences), paired_p_value(differences))


def why_excluded(entry: Entry) -> str:
    """Say why an entry has no rank in any task, or return an empty text."""
    role = "cascade, unranked topline" if entry.is_topline else ""
    return "; ".join(filter(None, (role, entry.team.unranked_because, entry.unranked_because)))


def why_unranked(entry: Entry, key: str) -> str:
    """Say why an entry has no rank in one task, or return an empty text."""
    if entry.is_topline:
        return why_excluded(entry)
    return "; ".join(filter(None, (why_excluded(entry), entry.loses.get(key), entry.outcomes[key].unranked_because)))


def _row(entry: Entry, key: str, baseline: Outcome | None) -> Row:
    outcome = entry.outcomes[key]
    attempted = not outcome.unranked_because
    gap = _gap(outcome, baseline, Role.BASELINE.value) if baseline and attempted else None
    if gap and outcome.p_against_baseline is not None:
        gap = replace(gap, p_value=outcome.p_against_baseline)
    return Row(
        entry.team.name,
        Role.TOPLINE if entry.is_topline else Role.ENTRY,
        outcome.value if attempted else None,
        outcome.interval if attempted else None,
        language=outcome.chosen.subset if outcome.chosen and attempted else "",
        baseline=gap,
        note=why_unranked(entry, key),
        id=entry.id,
        file=entry.file,
        digest=entry.digest,
        scores=entry.scores,
        unscored=entry.unscored,
    )


def _with_prize(row: Row, ranking: Task, entry: Entry, sharing: int) -> Row:
    is_provisional = ranking.key not in entry.confirmed
    terms = []
    if sharing > 1:
        terms.append(f"shared by {sharing}")
    if is_provisional:
        terms.append("provisional")
    prize = f"{ranking.prize} ({', '.join(terms)})" if terms else ranking.prize
    note = "" if row.rank == 1 else "takes the prize, since no team above is eligible"
    return replace(row, prize=prize, provisional=is_provisional, note=note)


def _ranked_rows(ranking: Task, entries: list[Entry], baseline: Outcome | None) -> Iterator[Row]:
    if not entries:
        return
    sign = 1 if ranking.column.higher_is_better else -1
    outcomes = [entry.outcomes[ranking.key] for entry in entries]
    values = np.array([sign * outcome.value for outcome in outcomes])
    places = [int(place) for place in ranks(values)]
    ranges = rank_ranges([sign * outcome.samples for outcome in outcomes if outcome.samples is not None])
    eligible = [place for place, entry in zip(places, entries, strict=True) if not entry.team.no_prize_because]
    winning = min(eligible, default=0)
    order = sorted(range(len(entries)), key=lambda index: (places[index], entries[index].team.name.casefold()))
    for index, below in zip(order, [*order[1:], None], strict=True):
        entry, place, (best, worst) = entries[index], places[index], ranges[index]
        row = replace(
            _row(entry, ranking.key, baseline),
            rank=place,
            rank_range=(min(best, place), max(worst, place)),
            review=place <= ranking.reviewed,
            next=None if below is None else _gap(outcomes[index], outcomes[below], entries[below].team.name),
        )
        if entry.team.no_prize_because:
            row = replace(row, note=f"not eligible for a prize: {entry.team.no_prize_because}")
        elif ranking.prize and place == winning:
            row = _with_prize(row, ranking, entry, sharing=eligible.count(winning))
        yield row


def published_system(result: PublishedResult) -> tuple[Role, str]:
    """Return the role and the note of a published result."""
    if result.is_topline:
        return Role.TOPLINE, "cascade, unranked topline; published result"
    return Role.BASELINE, "published result"


def _published_row(result: PublishedResult, ranking: Task) -> Row:
    role, note = published_system(result)
    return Row(result.name, role, result.scores[ranking.metric.key], note=note, scores=result.scores)


def build_table(
    ranking: Task,
    entries: Sequence[Entry],
    baseline: Outcome | None,
    published: Sequence[PublishedResult],
    without_entry: Sequence[Row] = (),
) -> Table:
    """Rank the entries. Ranked teams come first, then baselines and toplines, then the unranked."""
    key = ranking.key
    ranked = list(_ranked_rows(ranking, [entry for entry in entries if not why_unranked(entry, key)], baseline))
    others = [_row(entry, key, baseline) for entry in entries if why_unranked(entry, key)]
    others += without_entry
    if baseline:
        others.append(Row(BASELINE_NAME, Role.BASELINE, baseline.value, baseline.interval))
    others += [_published_row(result, ranking) for result in published if ranking.metric.key in result.scores]
    sign = -1 if ranking.column.higher_is_better else 1
    others.sort(
        key=lambda row: (row.role is Role.ENTRY, row.score is None, sign * (row.score or 0), row.team.casefold())
    )
    return Table(ranking, (*ranked, *others))

"""One ranking: places, prizes, and what the paired bootstrap says of the gaps."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from speechboard.core.result import Outcome, Ranking
from speechboard.metrics.bootstrap import Interval, interval
from speechboard.metrics.significance import paired_p_value, rank_ranges, ranks
from speechboard.standings.selection import Entry

ENTRY, BASELINE, TOPLINE = "entry", "baseline", "topline"
Published = Sequence[tuple[str, bool, Mapping[str, float]]]


@dataclass(frozen=True)
class Gap:
    """This row's score minus the other's."""

    against: str
    difference: float
    interval: Interval | None = None
    p_value: float | None = None


@dataclass(frozen=True)
class Row:
    team: str
    role: str
    score: float | None
    interval: Interval | None = None
    rank: int | None = None
    rank_range: tuple[int, int] | None = None
    language: str = ""
    prize: str = ""
    review: bool = False
    next: Gap | None = None
    baseline: Gap | None = None
    note: str = ""
    id: int | None = None
    file: str = ""
    digest: str = ""
    scores: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Table:
    ranking: Ranking
    rows: list[Row]


def _gap(own: Outcome, other: Outcome, name: str) -> Gap:
    if own.samples is None or other.samples is None:
        return Gap(name, own.value - other.value)
    differences = own.samples - other.samples
    return Gap(name, own.value - other.value, interval(differences), paired_p_value(differences))


def _why_unranked(entry: Entry, key: str) -> str:
    if entry.is_topline:
        return "cascade, unranked topline"
    reasons = (entry.team.unranked_because, entry.unranked_because, entry.loses.get(key))
    return "; ".join(filter(None, (*reasons, entry.outcomes[key].unranked_because)))


def _row(entry: Entry, key: str, baseline: Outcome | None) -> Row:
    outcome = entry.outcomes[key]
    attempted = not outcome.unranked_because
    gap = _gap(outcome, baseline, BASELINE) if baseline and attempted else None
    return Row(
        entry.team.name,
        TOPLINE if entry.is_topline else ENTRY,
        outcome.value if attempted else None,
        outcome.interval if attempted else None,
        language=outcome.choice,
        baseline=replace(gap, p_value=outcome.p_against_baseline) if gap and outcome.p_against_baseline else gap,
        note="; ".join(filter(None, (_why_unranked(entry, key), *entry.notes))),
        id=entry.upload.id,
        file=entry.upload.name,
        digest=entry.digest,
        scores=entry.scores,
    )


def _ranked_rows(ranking: Ranking, entries: list[Entry], baseline: Outcome | None) -> Iterator[Row]:
    if not entries:
        return
    sign = 1 if ranking.column.higher_is_better else -1
    outcomes = [entry.outcomes[ranking.key] for entry in entries]
    places = [int(place) for place in ranks(np.array([sign * outcome.value for outcome in outcomes]))]
    ranges = rank_ranges([sign * outcome.samples for outcome in outcomes if outcome.samples is not None])
    eligible = [place for place, entry in zip(places, entries, strict=True) if not entry.team.no_prize_because]
    winning = min(eligible, default=0)
    sharing = eligible.count(winning)
    order = sorted(range(len(entries)), key=lambda index: (places[index], entries[index].team.name.casefold()))
    for index, below in zip(order, [*order[1:], None], strict=True):
        entry, place, (best, worst) = entries[index], places[index], ranges[index]
        row = _row(entry, ranking.key, baseline)
        wins = bool(ranking.prize) and place == winning and not entry.team.no_prize_because
        remark = f"not eligible for a prize: {entry.team.no_prize_because}" if entry.team.no_prize_because else ""
        if wins and place > 1:
            remark = "takes the prize, since no team above is eligible"
        yield replace(
            row,
            rank=place,
            rank_range=(min(best, place), max(worst, place)),
            prize=ranking.prize + f" (shared by {sharing})" * (sharing > 1) if wins else "",
            review=place <= ranking.reviewed,
            next=None if below is None else _gap(outcomes[index], outcomes[below], entries[below].team.name),
            note="; ".join(filter(None, (remark, row.note))),
        )


def build_table(ranking: Ranking, entries: Sequence[Entry], baseline: Outcome | None, published: Published) -> Table:
    """Ranked teams first; then baselines and toplines; then the unranked."""
    key, sign = ranking.key, -1 if ranking.column.higher_is_better else 1
    ranked = list(_ranked_rows(ranking, [entry for entry in entries if not _why_unranked(entry, key)], baseline))
    others = [_row(entry, key, baseline) for entry in entries if _why_unranked(entry, key)]
    if baseline:
        others.append(Row("Baseline", BASELINE, baseline.value, baseline.interval))
    for name, is_topline, scores in published:
        note = "cascade, unranked topline; " * is_topline + "published validation result"
        others.append(
            Row(name, TOPLINE if is_topline else BASELINE, scores[ranking.column.key], note=note, scores=scores)
        )
    others.sort(key=lambda row: (row.role == ENTRY, row.score is None, sign * (row.score or 0), row.team.casefold()))
    return Table(ranking, ranked + others)

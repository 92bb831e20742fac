"""One task's ranking: who has a place and which, and the rows around them. prizes.py then awards its prize."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from speechboard.core.aggregates import Outcome
from speechboard.core.challenge import PublishedResult
from speechboard.core.metrics.estimates import possible_ranks
from speechboard.core.metrics.statistics import ranks
from speechboard.core.tasks import Task
from speechboard.organiser.rank.downloads import Upload
from speechboard.organiser.rank.entries import Entry
from speechboard.organiser.rank.fates import Concern, Decision, Fate, Flag
from speechboard.organiser.rank.stored import Gap, RankingRow, Role
from speechboard.organiser.rank.teams import Roster, Team

BASELINE_NAME = "Baseline"

_REJECTED = (Fate.REFUSED, Fate.LATE)
_ENTERED = (Fate.COUNTED, Fate.UNRANKED)


@dataclass(frozen=True)
class Ranking:
    """One ranking's rows, in the order shown."""

    ranking: Task
    rows: tuple[RankingRow, ...]


def build_table(
    ranking: Task,
    entries: Sequence[Entry],
    baseline: Outcome | None,
    published: Sequence[PublishedResult],
    without_entry: Sequence[RankingRow] = (),
) -> Ranking:
    """Rank the entries. Ranked teams come first, then baselines and toplines, then the unranked."""
    key = ranking.key
    contenders = [entry for entry in entries if not why_unranked(entry, key)]
    ranked = _ranked_rows(ranking, contenders, baseline)
    others = [_row(entry, key, baseline) for entry in entries if why_unranked(entry, key)]
    others += without_entry
    if baseline:
        row = RankingRow.blank(BASELINE_NAME, Role.BASELINE)
        others.append(replace(row, score=baseline.value, interval=baseline.interval))
    others += [_published_row(result, ranking) for result in published if ranking.metric.key in result.scores]
    sign = -1 if ranking.column.higher_is_better else 1
    others.sort(
        key=lambda row: (row.role is Role.ENTRY, row.score is None, sign * (row.score or 0), row.team.casefold())
    )
    return Ranking(ranking, (*ranked, *others))


def why_unranked(entry: Entry, key: str) -> str:
    """Say why an entry has no rank in one task, or return an empty text."""
    if entry.is_topline:
        return why_excluded(entry)
    return "; ".join(filter(None, (why_excluded(entry), entry.loses.get(key), entry.outcomes[key].unranked_because)))


def why_excluded(entry: Entry) -> str:
    """Say why an entry has no rank in any task, or return an empty text."""
    role = "cascade, unranked topline" if entry.is_topline else ""
    return "; ".join(filter(None, (role, entry.team.unranked_because, entry.unranked_because)))


def with_exclusions(decisions: Sequence[Decision], entries: Sequence[Entry]) -> tuple[Decision, ...]:
    """Return the decisions, in which the entry of an excluded or disqualified team no longer counts."""
    reasons = {entry.file: why_excluded(entry) for entry in entries}
    revised = []
    for decision in decisions:
        if decision.fate is Fate.COUNTED and reasons[decision.file]:
            revised.append(replace(decision, fate=Fate.UNRANKED, reason=reasons[decision.file]))
        else:
            revised.append(decision)
    return tuple(revised)


def teams_without_entry(
    uploads: Sequence[Upload], decisions: Sequence[Decision], roster: Roster
) -> tuple[list[RankingRow], list[Flag]]:
    """Return a row for each team that is excluded or was turned away, and has no entry. Flag those turned away."""
    by_team: dict[Team, list[Decision]] = {}
    for upload, decision in zip(uploads, decisions, strict=True):
        by_team.setdefault(roster.team_of(upload), []).append(decision)
    rows, flags = [], []
    for team, own in by_team.items():
        if any(decision.fate in _ENTERED for decision in own):
            continue
        reasons = [team.unranked_because] if team.unranked_because else []
        if rejected := [decision for decision in own if decision.fate in _REJECTED]:
            fates = sorted({str(decision.fate) for decision in rejected})
            reasons.append(f"no entry: what it sent was {' or '.join(fates)}")
            evidence = f"No upload of this team counts. {rejected[-1].file} is {rejected[-1].explanation}"
            flags.append(Flag(team.name, Concern.NO_ENTRY, evidence))
        if reasons:
            rows.append(RankingRow.blank(team.name, Role.ENTRY, "; ".join(reasons)))
    return rows, flags


def published_system(result: PublishedResult) -> tuple[Role, str]:
    """Return the role and the note of a published result."""
    if result.is_topline:
        return Role.TOPLINE, "cascade, unranked topline; published result"
    return Role.BASELINE, "published result"


def _ranked_rows(ranking: Task, entries: list[Entry], baseline: Outcome | None) -> list[RankingRow]:
    """Return the entries' rows, best first. Equal scores share a place."""
    if not entries:
        return []
    sign = 1 if ranking.column.higher_is_better else -1
    outcomes = [entry.outcomes[ranking.key] for entry in entries]
    values = np.array([sign * outcome.value for outcome in outcomes])
    places = [int(place) for place in ranks(values)]
    ranges = possible_ranks(outcomes, higher_is_better=sign > 0)
    order = sorted(range(len(entries)), key=lambda index: (places[index], entries[index].team.name.casefold()))
    rows = []
    for index, below in zip(order, [*order[1:], None], strict=True):
        entry, place = entries[index], places[index]
        best, worst = ranges[index]
        row = replace(
            _row(entry, ranking.key, baseline),
            rank=place,
            rank_range=(min(best, place), max(worst, place)),
            review=place <= ranking.reviewed,
            next=None if below is None else _gap(outcomes[index], outcomes[below], entries[below].team.name),
        )
        if entry.team.no_prize_because:
            row = replace(row, note=f"not eligible for a prize: {entry.team.no_prize_because}")
        rows.append(row)
    return rows


def _row(entry: Entry, key: str, baseline: Outcome | None) -> RankingRow:
    outcome = entry.outcomes[key]
    attempted = not outcome.unranked_because
    gap = _gap(outcome, baseline, Role.BASELINE.value) if baseline and attempted else None
    if gap and outcome.p_against_baseline is not None:
        gap = replace(gap, p_value=outcome.p_against_baseline)
    role = Role.TOPLINE if entry.is_topline else Role.ENTRY
    return replace(
        RankingRow.blank(entry.team.name, role),
        score=outcome.value if attempted else None,
        interval=outcome.interval if attempted else None,
        language=outcome.chosen.subset if outcome.chosen and attempted else "",
        baseline=gap,
        note=why_unranked(entry, key),
        id=entry.id,
        file=entry.file,
        digest=entry.digest,
        scores=entry.scores,
        unscored=entry.unscored,
    )


def _published_row(result: PublishedResult, ranking: Task) -> RankingRow:
    role, note = published_system(result)
    row = RankingRow.blank(result.name, role, note)
    return replace(row, score=result.scores[ranking.metric.key], scores=result.scores)


def _gap(own: Outcome, other: Outcome, name: str) -> Gap:
    gap = own.minus(other)
    return Gap(name, gap.value, gap.interval, gap.p_value)

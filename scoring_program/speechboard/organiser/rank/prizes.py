"""Who wins: which phase pays, each ranking's places and prizes, and the prizes that an exclusion moves."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from enum import StrEnum

import numpy as np

from speechboard.core.aggregates import Outcome
from speechboard.core.challenge import PublishedResult
from speechboard.core.metrics.statistics import TIE_DECIMALS, Interval, interval, paired_p_value, rank_ranges, ranks
from speechboard.core.problems import some
from speechboard.core.tasks import Task
from speechboard.organiser.rank.deadline import Cutoff
from speechboard.organiser.rank.downloads import Upload
from speechboard.organiser.rank.entries import Entry
from speechboard.organiser.rank.fates import Concern, Decision, Fate, Flag
from speechboard.organiser.rank.teams import Roster, Team
from speechboard.organiser.site.fetch_record import FetchRecord

_INTERIM = "These standings are interim, and award no prize"

BASELINE_NAME = "Baseline"

_REJECTED = (Fate.REFUSED, Fate.LATE)
_ENTERED = (Fate.COUNTED, Fate.UNRANKED)


def machine_time() -> datetime:
    """Return the time by this machine's clock."""
    return datetime.now(UTC)


def _is_closed_by_last_id(fetched: FetchRecord | None, last_id: int | None) -> bool:
    if last_id is None:
        return False
    return not fetched or any(upload.id >= last_id for upload in fetched.uploads)


def interim_notice(fetched: FetchRecord | None, cutoff: Cutoff) -> str:
    """Say that the phase hasn't ended, or return an empty text. The site's clock is known only from `fetch`."""
    moment = fetched.fetched_at if fetched else machine_time()
    if moment is None:
        return f"{_INTERIM}: the time at which the uploads were fetched is unknown. Fetch and rank again."
    # The deadline may have moved since the fetch, so the later of the site's and the challenge file's counts.
    end_on_site = fetched.phase_end if fetched else None
    end = max(filter(None, (end_on_site, cutoff.end)), default=None)
    if end is None and _is_closed_by_last_id(fetched, cutoff.last_id):
        return ""
    if end is None:
        return f"{_INTERIM}: the phase has no end yet. Once it has ended, fetch and rank again."
    if moment.replace(microsecond=0) > end:
        return ""
    until = f"until {end:%Y-%m-%d %H:%M:%S} UTC. Fetch and rank again after that."
    if not fetched:
        return f"{_INTERIM}: the phase takes uploads {until}"
    return f"{_INTERIM}: the uploads were fetched at {moment:%Y-%m-%d %H:%M:%S} UTC, and the phase takes them {until}"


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
class RankingRow:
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
class Ranking:
    """One ranking's rows, in the order shown."""

    ranking: Task
    rows: tuple[RankingRow, ...]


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


def _row(entry: Entry, key: str, baseline: Outcome | None) -> RankingRow:
    outcome = entry.outcomes[key]
    attempted = not outcome.unranked_because
    gap = _gap(outcome, baseline, Role.BASELINE.value) if baseline and attempted else None
    if gap and outcome.p_against_baseline is not None:
        gap = replace(gap, p_value=outcome.p_against_baseline)
    return RankingRow(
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


def _with_prize(row: RankingRow, ranking: Task, entry: Entry, sharing: int) -> RankingRow:
    is_provisional = ranking.key not in entry.confirmed
    terms = []
    if sharing > 1:
        terms.append(f"shared by {sharing}")
    if is_provisional:
        terms.append("provisional")
    prize = f"{ranking.prize} ({', '.join(terms)})" if terms else ranking.prize
    note = "" if row.rank == 1 else "takes the prize, since no team above is eligible"
    return replace(row, prize=prize, provisional=is_provisional, note=note)


def _ranked_rows(ranking: Task, entries: list[Entry], baseline: Outcome | None) -> Iterator[RankingRow]:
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


def _published_row(result: PublishedResult, ranking: Task) -> RankingRow:
    role, note = published_system(result)
    return RankingRow(result.name, role, result.scores[ranking.metric.key], note=note, scores=result.scores)


def build_table(
    ranking: Task,
    entries: Sequence[Entry],
    baseline: Outcome | None,
    published: Sequence[PublishedResult],
    without_entry: Sequence[RankingRow] = (),
) -> Ranking:
    """Rank the entries. Ranked teams come first, then baselines and toplines, then the unranked."""
    key = ranking.key
    ranked = list(_ranked_rows(ranking, [entry for entry in entries if not why_unranked(entry, key)], baseline))
    others = [_row(entry, key, baseline) for entry in entries if why_unranked(entry, key)]
    others += without_entry
    if baseline:
        others.append(RankingRow(BASELINE_NAME, Role.BASELINE, baseline.value, baseline.interval))
    others += [_published_row(result, ranking) for result in published if ranking.metric.key in result.scores]
    sign = -1 if ranking.column.higher_is_better else 1
    others.sort(
        key=lambda row: (row.role is Role.ENTRY, row.score is None, sign * (row.score or 0), row.team.casefold())
    )
    return Ranking(ranking, (*ranked, *others))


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
            rows.append(RankingRow(team.name, Role.ENTRY, None, note="; ".join(reasons)))
    return rows, flags


def _passed_over(table: Ranking) -> list[RankingRow]:
    """Return the entries that get no prize, though no winner has a better score."""
    sign = 1 if table.ranking.column.higher_is_better else -1
    merits = []
    for row in table.rows:
        if row.role is Role.ENTRY and row.score is not None:
            merits.append((row, round(sign * row.score, TIE_DECIMALS)))
    winning = [merit for row, merit in merits if row.prize]
    return [row for row, merit in merits if not row.prize and all(merit >= each for each in winning)]


def moved_prizes(tables: Sequence[Ranking]) -> list[Flag]:
    """Flag each team that would have a prize, or a share of it, but for its exclusion or its verdict."""
    flags = []
    for table in tables:
        if not table.ranking.prize:
            continue
        winners = some(row.team for row in table.rows if row.prize) or "nobody"
        for row in _passed_over(table):
            evidence = f"The prize of {table.ranking.key} goes to {winners}, and not to {row.team} ({row.note})."
            flags.append(Flag(row.team, Concern.PRIZE_MOVED, evidence))
    return list(dict.fromkeys(flags))

"""What the standings say of teams that have no rank, and of the prizes that they would have had."""

from collections.abc import Sequence
from dataclasses import replace

from speechboard.metrics.significance import TIE_DECIMALS
from speechboard.problems import some
from speechboard.standings.fates import Concern, Decision, Fate, Flag
from speechboard.standings.selection import Entry
from speechboard.standings.table import Role, Row, Table, why_excluded
from speechboard.standings.teams import Roster, Team
from speechboard.standings.uploads import Upload

_REJECTED = (Fate.REFUSED, Fate.LATE)
_ENTERED = (Fate.COUNTED, Fate.UNRANKED)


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
) -> tuple[list[Row], list[Flag]]:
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
            rows.append(Row(team.name, Role.ENTRY, None, note="; ".join(reasons)))
    return rows, flags


def _passed_over(table: Table) -> list[Row]:
    """Return the entries that get no prize, though no winner has a better score."""
    sign = 1 if table.ranking.column.higher_is_better else -1
    merits = []
    for row in table.rows:
        if row.role is Role.ENTRY and row.score is not None:
            merits.append((row, round(sign * row.score, TIE_DECIMALS)))
    winning = [merit for row, merit in merits if row.prize]
    return [row for row, merit in merits if not row.prize and all(merit >= each for each in winning)]


def moved_prizes(tables: Sequence[Table]) -> list[Flag]:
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

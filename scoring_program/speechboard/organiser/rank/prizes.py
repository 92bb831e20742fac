"""Who gets the prize.

1. Only the deciding phase pays, and only once it has ended and no upload that was in time waits for `serve`.
2. A task's prize goes to its best-ranked team that is not under `no_prize`. Teams that tie share it.
3. It is provisional until a verdict confirms the entry in that task.

Who has a rank is decided in rankings.py, and what a verdict confirms in verdicts.py.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime

from speechboard.core.challenge import Challenge
from speechboard.core.edition import Phase
from speechboard.core.metrics.statistics import TIE_DECIMALS
from speechboard.core.problems import Findings, some
from speechboard.organiser.rank.deadline import Cutoff
from speechboard.organiser.rank.entries import Entry
from speechboard.organiser.rank.fates import Concern, Flag
from speechboard.organiser.rank.rankings import Ranking
from speechboard.organiser.rank.site_records import State
from speechboard.organiser.rank.stored import RankingRow, Role
from speechboard.organiser.site.fetch_record import FetchRecord


def phase_pays(challenge: Challenge, phase: Phase, is_interim: bool, findings: Findings) -> bool:
    """Tell whether a phase's standings award prizes, and warn of a sealed phase that never will."""
    deciding = challenge.settings.deciding_phase
    if phase.sealed and phase != deciding:
        findings.warn(f"The phase {phase.name} awards no prize, since the phase {deciding.name} decides the challenge.")
    return phase == deciding and not is_interim


def award_prize(table: Ranking, entries: Sequence[Entry]) -> Ranking:
    """Return the ranking with its task's prize in the rows of the winners."""
    task = table.ranking
    by_file = {entry.file: entry for entry in entries}
    eligible_ranks = {}  # by file
    for row in table.rows:
        if row.rank and not by_file[row.file].team.no_prize_because:
            eligible_ranks[row.file] = row.rank
    if not task.prize or not eligible_ranks:
        return table
    best_rank = min(eligible_ranks.values())
    winners = [file for file, rank in eligible_ranks.items() if rank == best_rank]
    rows = []
    for row in table.rows:
        if row.file in winners:
            is_provisional = task.key not in by_file[row.file].confirmed
            rows.append(_with_prize(row, task.prize, len(winners), is_provisional))
        else:
            rows.append(row)
    return replace(table, rows=tuple(rows))


def _with_prize(row: RankingRow, prize: str, sharing: int, is_provisional: bool) -> RankingRow:
    terms = []
    if sharing > 1:
        terms.append(f"shared by {sharing}")
    if is_provisional:
        terms.append("provisional")
    if terms:
        prize = f"{prize} ({', '.join(terms)})"
    note = "" if row.rank == 1 else "takes the prize, since no team above is eligible"
    return replace(row, prize=prize, provisional=is_provisional, note=note)


def interim_notice(fetched: FetchRecord | None, cutoff: Cutoff, is_deciding: bool, is_served: bool = False) -> str:
    """Say that the phase hasn't ended, or return an empty text. Only the deciding phase has a prize to wait for."""
    reason = _why_interim(fetched, cutoff)
    if not reason and is_served and (waiting := _waiting_uploads(cutoff)):
        cause = f"uploads that were in time still wait ({some(waiting)})"
        return f"These standings are interim, and award no prize: {cause}. Run `serve`, and then rank again."
    if not reason:
        return ""
    if not is_deciding:
        return f"These standings are interim: {reason}. This phase awards no prize, even once it has ended."
    step = "Run `serve`" if is_served else "Fetch"
    return f"These standings are interim, and award no prize: {reason}. {step} and rank again once the phase has ended."


def _why_interim(fetched: FetchRecord | None, cutoff: Cutoff) -> str:
    """Say why uploads may still be missing, if they may. The site's clock is known only from `fetch`."""
    moment = fetched.fetched_at if fetched else machine_time()
    if moment is None:
        return "the time at which the uploads were fetched is unknown"
    # The deadline may have moved since the fetch, so the later of the site's and the challenge file's counts.
    end_on_site = fetched.phase_end if fetched else None
    end = max(filter(None, (end_on_site, cutoff.end)), default=None)
    if end is None and _is_closed_by_last_id(fetched, cutoff.last_id):
        return ""
    if end is None:
        return "the phase has no end yet"
    if moment.replace(microsecond=0) > end:
        return ""
    until = f"until {end:%Y-%m-%d %H:%M:%S} UTC"
    if not fetched:
        return f"the phase takes uploads {until}"
    return f"the uploads were fetched at {moment:%Y-%m-%d %H:%M:%S} UTC, and the phase takes them {until}"


def _waiting_uploads(cutoff: Cutoff) -> list[str]:
    """List the ids of the teams' uploads that were in time and have not ended. Each may be its team's entry."""
    waiting = []
    for record in cutoff.records.values():
        is_late = cutoff.why_late(record.id, record.submitted)
        is_entry = not (is_late or record.is_deleted or record.owner in cutoff.organisers)
        if is_entry and record.state is State.PENDING:
            waiting.append(str(record.id))
    return waiting


def machine_time() -> datetime:
    """Return the time by this machine's clock."""
    return datetime.now(UTC)


def _is_closed_by_last_id(fetched: FetchRecord | None, last_id: int | None) -> bool:
    if last_id is None:
        return False
    return not fetched or any(upload.id >= last_id for upload in fetched.uploads)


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


def _passed_over(table: Ranking) -> list[RankingRow]:
    """Return the entries that get no prize, though no winner has a better score."""
    sign = 1 if table.ranking.column.higher_is_better else -1
    merits = []
    for row in table.rows:
        if row.role is Role.ENTRY and row.score is not None:
            merits.append((row, round(sign * row.score, TIE_DECIMALS)))
    winning = max((merit for row, merit in merits if row.prize), default=-math.inf)
    return [row for row, merit in merits if not row.prize and merit >= winning]

"""A page for each team. It is given only that team's own facts, so it can't leak a flag or a rival's affairs."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from speechboard.evaluation.report import Report
from speechboard.kinds.challenge import Files
from speechboard.pages.html import render
from speechboard.parallel import parallel_map
from speechboard.standings.fates import Decision, Fate
from speechboard.standings.result import Standings
from speechboard.standings.result_names import TEAMS_FOLDER
from speechboard.standings.selection import Entry
from speechboard.standings.table import Row
from speechboard.standings.team_files import page_names
from speechboard.standings.teams import Roster, Team
from speechboard.standings.uploads import Upload

_NOT_A_TEAM = (Fate.ORGANISER, Fate.NO_ID)


@dataclass(frozen=True)
class Place:
    """An entry's row in one ranking."""

    title: str
    row: Row
    ranked_teams: int
    is_shared: bool
    higher_is_better: bool

    @property
    def against_baseline(self) -> str:
        """The gap to the baseline in words, if there is one."""
        if not self.row.baseline:
            return ""
        difference = self.row.baseline.difference
        if not round(difference, 4):
            return "Level with the baseline"
        is_better = (difference > 0) == self.higher_is_better
        return f"{abs(difference):.4f} {'better' if is_better else 'worse'} than the baseline"


@dataclass(frozen=True)
class Result:
    """One scored upload, as its team may see it."""

    file: str
    places: Sequence[Place]
    report: Report


def _places(entry: Entry, standings: Standings) -> list[Place]:
    places = []
    for table in standings.rankings:
        row = next(row for row in table.rows if row.file == entry.file)
        ranks = [each.rank for each in table.rows if each.rank]
        own_row = replace(row, next=None)  # it names another team
        column, is_shared = table.ranking.column, ranks.count(row.rank or 0) > 1
        places.append(Place(column.title, own_row, len(ranks), is_shared, column.higher_is_better))
    return places


def _result(entry: Entry, standings: Standings, private_warnings: Collection[str]) -> Result:
    warnings = tuple(warning for warning in entry.report.warnings if warning not in private_warnings)
    return Result(entry.file, _places(entry, standings), replace(entry.report, warnings=warnings))


def _decisions_by_team(standings: Standings, uploads: Sequence[Upload], roster: Roster) -> dict[Team, list[Decision]]:
    by_team: dict[Team, list[Decision]] = {team: [] for team in roster.teams}
    for upload, decision in zip(uploads, standings.uploads, strict=True):
        if decision.fate not in _NOT_A_TEAM:
            by_team.setdefault(roster.team_of(upload), []).append(decision)
    return by_team


def team_pages(
    standings: Standings, entries: Sequence[Entry], uploads: Sequence[Upload], roster: Roster, workers: int
) -> Files:
    """Return a page for each team that sent an upload or stands in the teams file."""
    by_team = _decisions_by_team(standings, uploads, roster)
    names = page_names([team.name for team in by_team])

    def page_of(team: Team) -> tuple[str, bytes]:
        own_entries = sorted((entry for entry in entries if entry.team == team), key=lambda entry: entry.is_topline)
        page = render(
            "standings/templates/team.html",
            title=standings.title,
            notice=standings.notice,
            signature=standings.signature,
            team=team,
            has_entry=any(not entry.is_topline for entry in own_entries),
            decisions=by_team[team],
            results=[_result(entry, standings, standings.warnings) for entry in own_entries],
        )
        return f"{TEAMS_FOLDER}/{names[team.name]}", page

    return dict(parallel_map(page_of, list(by_team), workers))

"""A page for each team. It is given only that team's own facts, so it can't leak a flag or a rival's."""

import hashlib
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from speechboard.core.challenge import Files
from speechboard.core.pages.html import render
from speechboard.core.parallel import parallel_map
from speechboard.core.report import Report
from speechboard.organiser.rank.downloads import Upload
from speechboard.organiser.rank.entries import Entry
from speechboard.organiser.rank.fates import Decision, Fate
from speechboard.organiser.rank.standings import Standings
from speechboard.organiser.rank.stored import TEAMS_FOLDER, RankingRow
from speechboard.organiser.rank.teams import Roster, Team
from speechboard.organiser.rank.winners import PROVISIONAL

_PLAIN_NAME = re.compile(r"\w+(?:[ .-]\w+)*")
_RESERVED_ON_WINDOWS = re.compile(r"(?:con|prn|aux|nul|com\w|lpt\w) *(?:\..*)?", re.IGNORECASE)
_LONGEST_NAME_BYTES = 100
_KEPT_LETTERS = 24

_NOT_A_TEAM = (Fate.ORGANISER, Fate.NO_ID)


@dataclass(frozen=True)
class TeamPlace:
    """An entry's row in one ranking."""

    title: str
    row: RankingRow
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
class TeamResult:
    """One scored upload, as its team may see it."""

    file: str
    places: Sequence[TeamPlace]
    report: Report
    missing_languages: Sequence[str]


def team_pages(
    standings: Standings, entries: Sequence[Entry], uploads: Sequence[Upload], roster: Roster, workers: int
) -> Files:
    """Return a page for each team that sent an upload or stands in the teams file."""
    by_team = _decisions_by_team(standings, uploads, roster)
    names = page_names([team.name for team in by_team])

    def page_of(team: Team) -> tuple[str, bytes]:
        own_entries = [entry for entry in entries if entry.team == team]
        own_entries.sort(key=lambda entry: entry.is_topline)
        page = render(
            "organiser/rank/templates/team.html",
            title=standings.title,
            phase=standings.phase,
            provisional=PROVISIONAL,
            notice=standings.notice,
            signature=standings.signature,
            team=team,
            has_entry=any(not entry.is_topline for entry in own_entries),
            decisions=by_team[team],
            results=[_result(entry, standings, standings.warnings) for entry in own_entries],
        )
        return f"{TEAMS_FOLDER}/{names[team.name]}", page

    return dict(parallel_map(page_of, list(by_team), workers))


def page_names(teams: Collection[str]) -> dict[str, str]:
    """Return a file name for each team that every file system accepts, and tells from the others."""
    counts = Counter(map(_as_any_disk_sees, teams))
    names = {}
    for team in teams:
        is_usable = _is_plain(team) and counts[_as_any_disk_sees(team)] == 1
        names[team] = f"{team if is_usable else _coded(team)}.html"
    return names


def _decisions_by_team(standings: Standings, uploads: Sequence[Upload], roster: Roster) -> dict[Team, list[Decision]]:
    by_team: dict[Team, list[Decision]] = {team: [] for team in roster.teams}
    for upload, decision in zip(uploads, standings.uploads, strict=True):
        if decision.fate not in _NOT_A_TEAM:
            by_team.setdefault(roster.team_of(upload), []).append(decision)
    return by_team


def _result(entry: Entry, standings: Standings, private_warnings: Collection[str]) -> TeamResult:
    warnings = tuple(warning for warning in entry.report.warnings if warning not in private_warnings)
    figures = []
    for figure in entry.report.figures:
        figures.append(figure if figure.is_entered else replace(figure, remark="no score"))
    report = replace(entry.report, warnings=warnings, figures=tuple(figures))
    return TeamResult(entry.file, _places(entry, standings), report, entry.missing_languages)


def _places(entry: Entry, standings: Standings) -> list[TeamPlace]:
    places = []
    for table in standings.rankings:
        row = next(row for row in table.rows if row.file == entry.file)
        ranks = [each.rank for each in table.rows if each.rank]
        own_row = replace(row, next=None)  # it names another team
        column, is_shared = table.ranking.column, ranks.count(row.rank or 0) > 1
        places.append(TeamPlace(column.title, own_row, len(ranks), is_shared, column.higher_is_better))
    return places


def _is_plain(name: str) -> bool:
    if not _PLAIN_NAME.fullmatch(name) or _RESERVED_ON_WINDOWS.fullmatch(name):
        return False
    return len(name.encode()) <= _LONGEST_NAME_BYTES


def _coded(name: str) -> str:
    """Return some of a name's letters and its hash, joined by a sign that no plain name has."""
    letters = "-".join(re.findall(r"\w+", name))[:_KEPT_LETTERS] or "team"
    return f"{letters}+{hashlib.sha256(name.encode(errors='surrogatepass')).hexdigest()[:16]}"


def _as_any_disk_sees(name: str) -> str:
    return unicodedata.normalize("NFKD", name).upper().casefold()

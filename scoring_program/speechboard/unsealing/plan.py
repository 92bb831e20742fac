"""What differs between the site and the standings. Nothing is changed here."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal

from speechboard.challenge.tasks import COVERAGE
from speechboard.codabench.client.competitions import Competition, Page, SiteColumn, SitePhase
from speechboard.codabench.client.entries import SiteUpload
from speechboard.codabench.client.marks import saved_rule
from speechboard.codabench.worker import no_score
from speechboard.problems import printable, some
from speechboard.standings.fates import Fate
from speechboard.standings.stored import StoredStandings
from speechboard.standings.table import Row
from speechboard.unsealing.matching import is_late
from speechboard.unsealing.pages import unsealed_pages, without_saved_rule

_FATES_IN_WORDS: Mapping[str, str] = {
    Fate.REPLACED: "a later upload of its team replaces it",
    Fate.REFUSED: "it is not a valid submission",
    Fate.LATE: "it came too late",
    Fate.COPY: "it is a copy of another upload",
    Fate.NOT_CHOSEN: "the teams file picks another entry",
    Fate.ORGANISER: "it is an organiser's upload",
}


@dataclass(frozen=True)
class BoardRow:
    """An upload that belongs on the leaderboard."""

    id: int
    team: str
    account: str
    scores: Mapping[str, float | None]  # by column; none where the leaderboard shows the placeholder


@dataclass(frozen=True)
class Edit:
    """A new value for one score."""

    upload_id: int
    cell_id: int
    value: str


@dataclass(frozen=True)
class Removal:
    """A row that leaves the leaderboard. Its upload stays on the site."""

    id: int
    account: str
    reason: str


@dataclass(frozen=True)
class UnsealPlan:
    """The changes that bring a phase's leaderboard and the pages in line with the standings."""

    competition: Competition
    phase: SitePhase
    rows: tuple[BoardRow, ...]
    edits: tuple[Edit, ...]
    additions: tuple[BoardRow, ...]
    removals: tuple[Removal, ...]
    pages: tuple[Page, ...]  # all of them, as they should be
    warnings: tuple[str, ...]

    @property
    def changed_pages(self) -> list[Page]:
        """The pages that are new or differ."""
        current = without_saved_rule(self.competition.pages)
        # The site trims the text that it is sent.
        texts = {page.id: page.content.strip() for page in current}
        return [page for page in self.pages if texts.get(page.id) != page.content.strip()]

    @property
    def steps(self) -> list[str]:
        """The changes in words. There are none once the site agrees with the standings."""
        steps = []
        if self.edits:
            uploads = {edit.upload_id for edit in self.edits}
            steps.append(f"Write the scores that differ: {len(self.edits)}, in {len(uploads)} of the rows.")
        steps += [f"Put {row.id} ({row.account}) on the leaderboard." for row in self.additions]
        steps += [f"Take {row.id} ({row.account}) off the leaderboard: {row.reason}." for row in self.removals]
        if rule := saved_rule(self.competition.pages):
            steps.append(f"Restore the leaderboard's rule, {rule}, which an earlier run left changed.")
        for page in self.changed_pages:
            steps.append(f"{'Add' if page.id is None else 'Update'} the page {page.title}.")
        return [printable(step) for step in steps]


def _scores(
    standings: StoredStandings, ranked: Mapping[str, Row], columns: Sequence[SiteColumn]
) -> dict[str, float | None]:
    """Return an entry's value in each column, given its row in each ranking in which it has a rank."""
    tasks = {column: task for task, column in standings.columns.items()}
    any_row = next(iter(ranked.values()))
    scores = {}
    for column in columns:
        if column.key in tasks:
            row = ranked.get(tasks[column.key])
            scores[column.key] = row.score if row else None
            continue
        # A side column, such as a small model's error rate, mustn't show what a ranking has ruled out.
        needed = standings.origin.needs.get(column.key, ()) if standings.origin else tuple(standings.rankings)
        is_shown = column.key == COVERAGE or all(task in ranked for task in needed)
        scores[column.key] = any_row.real_score(column.key) if is_shown else None
    return scores


def _ranked_entries(standings: StoredStandings) -> dict[str, dict[str, Row]]:
    """Return the rows that have a rank, by file and then by task."""
    entries: dict[str, dict[str, Row]] = {}
    for task, rows in standings.rankings.items():
        for row in rows:
            if row.rank is not None:
                entries.setdefault(row.file, {})[task] = row
    return entries


def _edits(row: BoardRow, upload: SiteUpload, columns: Sequence[SiteColumn]) -> list[Edit]:
    edits = []
    for column in columns:
        score, cell = row.scores[column.key], upload.cells.get(column.key)
        value = f"{no_score(column.is_descending) if score is None else score:z.10f}"  # the site takes ten decimals
        if cell and cell.value != Decimal(value):
            edits.append(Edit(upload.id, cell.id, value))
    return edits


def _why_removed(upload: SiteUpload, standings: StoredStandings, competition: Competition, phase: SitePhase) -> str:
    for row in standings.rows:
        if row.id == upload.id and row.note:
            return row.note
    if fate := standings.fates.get(upload.id):
        return _FATES_IN_WORDS.get(fate, "it doesn't count")
    if upload.owner in competition.organisers:
        return _FATES_IN_WORDS[Fate.ORGANISER]
    return _FATES_IN_WORDS[Fate.LATE] if is_late(upload, phase) else "it is not in the standings"


def make_plan(
    standings: StoredStandings, competition: Competition, phase: SitePhase, uploads: Mapping[int, SiteUpload]
) -> UnsealPlan:
    """Compare the site with the standings. An upload belongs on the leaderboard if it has a rank in any task."""
    columns = competition.leaderboard.columns if competition.leaderboard else ()
    rows, edits, lacking_cells = [], [], []
    warnings = [standings.notice] if standings.notice else []
    for ranked in _ranked_entries(standings).values():
        entry = next(iter(ranked.values()))
        upload = None if entry.id is None else uploads.get(entry.id)
        if upload is None or upload.is_deleted or not upload.cells:
            warnings.append(f"{entry.team} is only on the Results page: the site has no scored upload {entry.file}.")
            continue
        row = BoardRow(upload.id, entry.team, upload.owner, _scores(standings, ranked, columns))
        rows.append(row)
        edits += _edits(row, upload, columns)
        if any(score is not None and key not in upload.cells for key, score in row.scores.items()):
            lacking_cells.append(str(upload.id))
    if lacking_cells:
        warnings.append(
            f"Some scores of {some(lacking_cells)} are only on the Results page, and the leaderboard's order is not "
            "the ranking: those uploads got no placeholders, and the site can't add a score."
        )
    kept = {row.id for row in rows}
    removals = []
    for upload in uploads.values():
        if upload.is_on_board and upload.id not in kept:
            removals.append(Removal(upload.id, upload.owner, _why_removed(upload, standings, competition, phase)))
    return UnsealPlan(
        competition=competition,
        phase=phase,
        rows=tuple(rows),
        edits=tuple(edits),
        additions=tuple(row for row in rows if not uploads[row.id].is_on_board),
        removals=tuple(removals),
        pages=tuple(unsealed_pages(standings, competition, phase)),
        warnings=tuple(map(printable, warnings)),
    )

"""Proving that standings belong to a competition, and what differs between the two. Nothing is changed here."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal

from speechboard.core.problems import Problem, SetupError, counted, printable, some
from speechboard.core.tasks import COVERAGE
from speechboard.organiser.rank.downloads import phase_id_in
from speechboard.organiser.rank.fates import Fate
from speechboard.organiser.rank.stored import RankingRow, StoredStandings
from speechboard.organiser.site.leaderboard import RerunMark, marked_reruns, upload_links
from speechboard.organiser.unseal.pages import unsealed_pages, without_saved_rule
from speechboard.team.site.competitions import Competition, Page, SiteColumn, SitePhase
from speechboard.team.site.connection import Site
from speechboard.team.site.entries import FINISHED, SiteUpload
from speechboard.team.site.marks import has_results, saved_rule
from speechboard.worker import no_score

_FIX = "check the address, or run `fetch` on this competition and `rank` on what it saves"

Copies = Mapping[int, Sequence[SiteUpload]]  # by their original's id

_FATES_IN_WORDS: Mapping[str, str] = {
    Fate.REPLACED: "a later upload of its team replaces it",
    Fate.REFUSED: "it is not a valid submission",
    Fate.LATE: "it came too late",
    Fate.COPY: "it is a copy of another upload",
    Fate.NOT_CHOSEN: "the teams file picks another entry",
    Fate.ORGANISER: "it is an organiser's upload",
}
_COSTS_OF_A_TABLE = (
    "Each such row gets a new id, today's date and a new results page, and may lose its organisation.",
    "Each re-run takes a turn on the site's workers, and counts in its team's quota. The original upload stays.",
    "The table holds the scores and no reference text. Until the re-runs end, it replaces the phase's scoring program.",
)


def _mismatch(cause: str, fix: str = _FIX) -> SetupError:
    return SetupError(Problem("The standings", cause, fix, code="standings-mismatch"))


def phase_of(standings: StoredStandings, competition: Competition) -> SitePhase:
    """Return the phase that the standings rank: by their record of `fetch`, or else by their downloads' names."""
    if standings.origin and standings.origin.competition != str(competition.address):
        raise _mismatch(f"they are of {standings.origin.competition}, and not of {competition.address}")
    ids = {phase_id_in(row.file) for row in standings.rows if row.id is not None}
    if not ids:
        raise _mismatch("none of their entries is a download from the site, so none has a row")
    if standings.origin:
        ids.add(standings.origin.phase_id)
    for phase in competition.phases:
        if ids == {phase.id}:
            return phase
    raise _mismatch(f"they rank the phase with the id {some(sorted(map(str, ids)))}, which {competition.address} lacks")


def is_late(upload: SiteUpload, phase: SitePhase) -> bool:
    """Tell whether an upload came after the phase's last second."""
    return phase.end is not None and upload.submitted >= phase.end + timedelta(seconds=1)


def _check_eligible(upload: SiteUpload, competition: Competition, phase: SitePhase) -> None:
    """Stop at a ranked upload that `rank` would have left out if it had had the record of `fetch`."""
    fix = "run `fetch`, and `rank` on what it saves"
    if upload.owner in competition.organisers:
        raise _mismatch(f"they rank {upload.id}, an upload of the organiser {upload.owner}", fix)
    if is_late(upload, phase):
        raise _mismatch(f"they rank {upload.id} ({upload.owner}), which came after the phase's end on the site", fix)


def _check_final(competition: Competition, phase: SitePhase) -> None:
    """Stop unless the phase has ended, and is a sealed one or the last of a competition that has none."""
    # An organiser may show a phase's output once its results are out.
    sealed = [each for each in competition.phases if each.hide_output or has_results(competition.pages, each)]
    allowed = sealed or [competition.phases[-1]]
    if phase not in allowed:
        cause = f"they are of the phase {phase.name}, which was never sealed and doesn't decide the competition"
        raise _mismatch(cause, f"run `fetch` and `rank` on the phase {allowed[-1].name}")
    if phase.status != "Previous":
        cause = "it has not ended, so teams could still answer the scores with new uploads"
        raise SetupError(
            Problem(
                f"The phase {phase.name}", cause, "wait for its end, or set one on the site", code="phase-not-ended"
            )
        )


def check_match(
    standings: StoredStandings, competition: Competition, phase: SitePhase, uploads: Mapping[int, SiteUpload]
) -> None:
    """Stop unless the standings are of these uploads and columns, and the phase is ready for them."""
    columns = competition.leaderboard.columns if competition.leaderboard else ()
    if lacking := set(standings.columns.values()) - {column.key for column in columns}:
        raise _mismatch(f"they rank by {some(sorted(lacking))}, for which the leaderboard has no column")
    ranked_ids = {row.id for row in standings.rows if row.id is not None}
    unknown = ranked_ids - uploads.keys()
    # Without a record of `fetch`, the ids are the only proof.
    if unknown == ranked_ids or (unknown and not standings.origin):
        raise _mismatch(f"the phase {phase.name} has no upload with the id {some(map(str, sorted(unknown)))}")
    for number in sorted(ranked_ids - unknown):
        account = standings.accounts.get(number)
        if account != uploads[number].owner:
            raise _mismatch(f"they give the upload {number} to {account}, and the site to {uploads[number].owner}")
    _check_final(competition, phase)
    if standings.is_interim:
        cause = "they are interim, since their uploads were fetched or ranked before the phase's end"
        raise _mismatch(cause, "run `fetch` and `rank` again")
    if not standings.origin:
        for row in standings.rows:
            if row.id is not None and row.rank is not None:
                _check_eligible(uploads[row.id], competition, phase)
    _check_complete(standings, competition, phase, uploads)


def _check_complete(
    standings: StoredStandings, competition: Competition, phase: SitePhase, uploads: Mapping[int, SiteUpload]
) -> None:
    """Stop if the uploads were downloaded too early, so that a team's last entry would leave the leaderboard."""
    newest = max(standings.accounts)
    missed = []
    for upload in uploads.values():
        is_entry = upload.state == FINISHED and not upload.is_deleted and upload.owner not in competition.organisers
        if is_entry and upload.id > newest and not is_late(upload, phase):
            missed.append(f"{upload.id} ({upload.owner})")
    if missed:
        raise _mismatch(f"they lack later uploads that were in time: {some(missed)}", "run `fetch` and `rank` again")


def _stamp(name: str) -> str:
    """Reduce a download's name to its letters and digits, since file systems change the other signs."""
    return re.sub(r"[\W_]", "", name.removesuffix(".zip"))


def find_copies(site: Site, standings: StoredStandings, uploads: Mapping[int, SiteUpload]) -> Copies:
    """Return the later uploads that have a ranked one's account, and its file's name and time."""
    originals = {}
    for row in standings.rows:
        if row.id is not None and row.rank is not None:
            originals[standings.accounts[row.id], _stamp(row.file.partition("_")[2])] = row.id
    accounts = {account for account, _ in originals}
    candidates = []
    for upload in uploads.values():
        # `rank` has compared the contents of those that it saw.
        may_be_copy = standings.fates.get(upload.id, Fate.COPY) == Fate.COPY
        if may_be_copy and upload.owner in accounts and not upload.is_deleted:
            candidates.append(upload.id)
    copies: dict[int, list[SiteUpload]] = {}
    for number, link in upload_links(site, candidates).items():
        original = originals.get((uploads[number].owner, _stamp(link.name)))
        if original is not None and original < number:
            copies.setdefault(original, []).append(uploads[number])
    return copies


def reruns_to_mark(
    competition: Competition, uploads: Mapping[int, SiteUpload], copies: Copies
) -> tuple[RerunMark, ...]:
    """Return the phase's copies that are marked already, and those found now, in order of id."""
    reruns = {number: rerun for number, rerun in marked_reruns(competition.pages).items() if number in uploads}
    times = {rerun.original: rerun.submitted for rerun in reruns.values()}
    times |= {number: upload.submitted for number, upload in uploads.items()}
    for original in copies.keys() & times.keys():
        # The copy of an upload that failed is what shows `rank` that the site accepts it, so `fetch` must save it.
        if original in uploads and not uploads[original].cells:
            continue
        for copy in copies[original]:
            reruns[copy.id] = RerunMark(copy.id, original, times[original])
    return tuple(reruns[number] for number in sorted(reruns))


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
    to_rerun: tuple[BoardRow, ...] = ()  # in place of edits, where the site allows none
    reruns: tuple[RerunMark, ...] = ()  # the copies that exist

    @property
    def columns(self) -> tuple[SiteColumn, ...]:
        """The leaderboard's columns."""
        return self.competition.leaderboard.columns if self.competition.leaderboard else ()

    @property
    def has_unfinished_reruns(self) -> bool:
        """Tell whether a run was cut short among its re-runs, the only time at which the rule is noted unchanged."""
        board = self.competition.leaderboard
        return board is not None and saved_rule(self.competition.pages) == board.rule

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
        if self.to_rerun:
            uploads_in_words = counted(len(self.to_rerun), "upload")
            steps.append(f"Re-run {uploads_in_words} against a table of results, since this site can't edit scores.")
        for row in self.additions:
            if row not in self.to_rerun:
                steps.append(f"Put {row.id} ({row.account}) on the leaderboard.")
        steps += [f"Take {row.id} ({row.account}) off the leaderboard: {row.reason}." for row in self.removals]
        if self.has_unfinished_reruns:
            steps.append("Wait for the re-runs of an earlier run, and restore the phase's scoring program.")
        elif rule := saved_rule(self.competition.pages):
            steps.append(f"Restore the leaderboard's rule, {rule}, which an earlier run left changed.")
        for page in self.changed_pages:
            steps.append(f"{'Add' if page.id is None else 'Update'} the page {page.title}.")
        return [printable(step) for step in steps]


def _scores(
    standings: StoredStandings, ranked: Mapping[str, RankingRow], columns: Sequence[SiteColumn]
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


def _ranked_entries(standings: StoredStandings) -> dict[str, dict[str, RankingRow]]:
    """Return the rows that have a rank, by file and then by task."""
    entries: dict[str, dict[str, RankingRow]] = {}
    for task, rows in standings.rankings.items():
        for row in rows:
            if row.rank is not None:
                entries.setdefault(row.file, {})[task] = row
    return entries


def cell_value(score: float | None, column: SiteColumn) -> str:
    """Return a score, or its placeholder, with the ten decimals that the site takes."""
    return f"{no_score(column.is_descending) if score is None else score:z.10f}"


def _edits(scores: Mapping[str, float | None], upload: SiteUpload, columns: Sequence[SiteColumn]) -> list[Edit]:
    edits = []
    for column in columns:
        cell, value = upload.cells.get(column.key), cell_value(scores[column.key], column)
        if cell and cell.value != Decimal(value):
            edits.append(Edit(upload.id, cell.id, value))
    return edits


def _lacks_cells(scores: Mapping[str, float | None], upload: SiteUpload) -> bool:
    return any(score is not None and key not in upload.cells for key, score in scores.items())


def _shows(scores: Mapping[str, float | None], upload: SiteUpload, columns: Sequence[SiteColumn]) -> bool:
    return not _edits(scores, upload, columns) and not _lacks_cells(scores, upload)


def _versions(original: int, uploads: Mapping[int, SiteUpload], copies: Copies) -> list[SiteUpload]:
    """Return an upload, unless it has gone from the site, and then its copies."""
    return [*([uploads[original]] if original in uploads else []), *copies.get(original, ())]


def _upload_for_row(
    scores: Mapping[str, float | None], versions: Sequence[SiteUpload], columns: Sequence[SiteColumn]
) -> SiteUpload | None:
    """Choose among an upload and its copies: the first that has the scores already, or else the first with any."""
    scored = [upload for upload in versions if upload.cells and not upload.is_deleted]
    right = [upload for upload in scored if _shows(scores, upload, columns)]
    return next(iter(right or scored), None)


def _why_removed(upload: SiteUpload, standings: StoredStandings, competition: Competition, phase: SitePhase) -> str:
    for row in standings.rows:
        if row.id == upload.id and row.note:
            return row.note
    if fate := standings.fates.get(upload.id):
        return _FATES_IN_WORDS.get(fate, "it doesn't count")
    if upload.owner in competition.organisers:
        return _FATES_IN_WORDS[Fate.ORGANISER]
    return _FATES_IN_WORDS[Fate.LATE] if is_late(upload, phase) else "it is not in the standings"


def _removals(
    standings: StoredStandings,
    competition: Competition,
    phase: SitePhase,
    unwanted: Sequence[SiteUpload],
    reruns: Sequence[RerunMark],
) -> tuple[Removal, ...]:
    originals = {rerun.id: rerun.original for rerun in reruns}
    removals = []
    for upload in unwanted:
        if upload.id in originals:
            reason = f"it is a re-run of {originals[upload.id]} that doesn't have the standings' result"
        elif upload.id in originals.values():
            reason = "a re-run of it replaces it"
        else:
            reason = _why_removed(upload, standings, competition, phase)
        removals.append(Removal(upload.id, upload.owner, reason))
    return tuple(removals)


def make_plan(
    standings: StoredStandings,
    competition: Competition,
    phase: SitePhase,
    uploads: Mapping[int, SiteUpload],
    copies: Copies,
    can_edit: bool,
) -> UnsealPlan:
    """Compare the site with the standings. An upload belongs on the leaderboard if it has a rank in any task."""
    columns = competition.leaderboard.columns if competition.leaderboard else ()
    rows, edits, to_rerun, lacking_cells = [], [], [], []
    warnings = [standings.notice] if standings.notice else []
    for ranked in _ranked_entries(standings).values():
        entry, scores = next(iter(ranked.values())), _scores(standings, ranked, columns)
        upload = None if entry.id is None else _upload_for_row(scores, _versions(entry.id, uploads, copies), columns)
        if upload is None:
            warnings.append(f"{entry.team} is only on the Results page: the site has no scored upload {entry.file}.")
            continue
        row = BoardRow(upload.id, entry.team, upload.owner, scores)
        rows.append(row)
        if can_edit:
            edits += _edits(scores, upload, columns)
            if _lacks_cells(scores, upload):
                lacking_cells.append(str(upload.id))
        elif not _shows(scores, upload, columns):
            to_rerun.append(row)
    if lacking_cells:
        warnings.append(
            f"Some scores of {some(lacking_cells)} are only on the Results page, and the leaderboard's order is not "
            "the ranking: those uploads got no placeholders, and the site can't add a score."
        )
    if to_rerun:
        warnings += _COSTS_OF_A_TABLE
    reruns = reruns_to_mark(competition, uploads, copies)
    kept = {row.id for row in rows}
    unwanted = [upload for upload in uploads.values() if upload.is_on_board and upload.id not in kept]
    return UnsealPlan(
        competition=competition,
        phase=phase,
        rows=tuple(rows),
        edits=tuple(edits),
        additions=tuple(row for row in rows if not uploads[row.id].is_on_board),
        removals=_removals(standings, competition, phase, unwanted, reruns),
        pages=tuple(unsealed_pages(standings, competition, phase, reruns)),
        warnings=tuple(map(printable, warnings)),
        to_rerun=tuple(to_rerun),
        reruns=reruns,
    )

"""Rows that a live phase scored before its reference or program was replaced: finding them, and renewing them."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from speechboard.core.challenge import Files
from speechboard.core.edition import CHALLENGE_FILE
from speechboard.core.files.archive import zip_bytes
from speechboard.core.problems import Refused, counted, some
from speechboard.core.progress import Progress
from speechboard.organiser.site.built_bundle import BundledPhase
from speechboard.organiser.site.leaderboard import list_uploads
from speechboard.team.score import score
from speechboard.team.site.competitions import SitePhase
from speechboard.team.site.connection import Site, SiteError
from speechboard.team.site.entries import NOT_COUNTED, SiteUpload, download_entry
from speechboard.team.site.marks import Staleness, read_staleness

_TASK_PARTS = ("scoring_program", "ingestion_program", "reference_data", "input_data")


@dataclass(frozen=True)
class StaleRows:
    """A phase's stale rows, and how they can be renewed."""

    phase: SitePhase
    bundled: BundledPhase
    rows: tuple[SiteUpload, ...]
    in_place: bool  # the site lets this account write the scores, and record that it did

    def __str__(self) -> str:
        return f"{counted(len(self.rows), 'row')}: {_owners(self.rows)}"

    @property
    def method(self) -> str:
        """Say how the rows are renewed, and what that costs."""
        if self.in_place:
            return "scored here and written into the rows, at no cost in quota; Detailed Results stay as they were"
        return (
            "run again on the site, since this account can't edit scores there; "
            "that costs each team one upload, and its row gets a new date and loses its organisation"
        )


def _owners(rows: Sequence[SiteUpload]) -> str:
    return some((f"{row.owner} ({row.id})" for row in rows), len(rows))


def _rows(site: Site, phase: SitePhase, all_are_stale: bool) -> list[SiteUpload]:
    uploads = [each for each in list_uploads(site, phase.id).values() if not each.is_deleted]
    # A row whose owner has a newer upload under way is about to be replaced, and a copy of it would undo that.
    under_way = {each.owner: each.id for each in uploads if not each.cells and each.state not in NOT_COUNTED}
    on_board = [each for each in uploads if each.is_on_board and under_way.get(each.owner, 0) < each.id]
    return [each for each in on_board if all_are_stale or each.is_stale]


def _scores_can_be_edited(site: Site, row: SiteUpload) -> bool:
    cell = next(iter(row.cells.values()))
    try:
        site.get(f"submission_scores/{cell.id}/")
    except SiteError as error:
        if error.http_status in (403, 404, 405):
            return False
        raise
    return True


def find_stale_rows(
    site: Site, phase: SitePhase, bundled: BundledPhase, all_are_stale: bool, is_creator: bool
) -> StaleRows | None:
    """Return the rows that are stale, or all of them if the phase's files are about to be replaced."""
    rows = _rows(site, phase, all_are_stale)
    if not rows:
        return None
    return StaleRows(phase, bundled, tuple(rows), is_creator and _scores_can_be_edited(site, rows[0]))


def description_after_a_change(site: Site, phase: SitePhase, description: str) -> str:
    """Return a task's description with a mark which says that every upload so far is stale."""
    uploads = list_uploads(site, phase.id)
    return Staleness(max(uploads)).added_to(description) if uploads else description


def _record_renewal(site: Site, phase: SitePhase, bundled: BundledPhase, renewed: Sequence[int]) -> None:
    path = f"tasks/{phase.tasks[0].id}/"
    task = site.get(path)
    staleness = read_staleness(task["description"])
    staleness = replace(staleness, renewed=staleness.renewed.union(renewed))
    # The site clears a dataset that the request leaves out.
    keys = {kind: task[kind]["key"] for kind in _TASK_PARTS if task[kind]}
    site.write("PATCH", path, keys | {"description": staleness.added_to(bundled.description)})


def _write_out(folder: Path, files: Files) -> None:
    for name, data in files.items():
        path = folder / name
        if path.resolve().is_relative_to(folder.resolve()):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)


def _write_scores(site: Site, row: SiteUpload, folder: Path) -> bool:
    """Score one row's upload, and tell whether the row could take the result."""
    upload = folder / "upload.zip"
    upload.write_bytes(download_entry(site, row))
    program = folder / "program"
    carried_model = next(program.glob("*/model"), None)  # an entity model, which need not be installed here
    try:
        scores = score(
            program / CHALLENGE_FILE, upload, reference=folder / "reference.zip", ner_model=carried_model
        ).scores
    except Refused:
        return False
    if not row.cells.keys() <= scores.keys():
        return False
    for key, cell in row.cells.items():
        site.write("PATCH", f"submission_scores/{cell.id}/", {"score": f"{scores[key]:.10f}"})
    return True


def _renew_in_place(site: Site, stale: StaleRows, rows: Sequence[SiteUpload], progress: Progress) -> list[str]:
    renewed, left = [], []
    with tempfile.TemporaryDirectory() as name, progress(f"Rescoring {stale.phase.name}", len(rows)) as advance:
        folder = Path(name)
        _write_out(folder / "program", stale.bundled.task_data["scoring_program"])
        (folder / "reference.zip").write_bytes(zip_bytes(stale.bundled.task_data["reference_data"]))
        for row in rows:
            if _write_scores(site, row, folder):
                renewed.append(row.id)
            else:
                left.append(row)
            advance(1)
    _record_renewal(site, stale.phase, stale.bundled, renewed)
    notes = [f"{counted(len(renewed), 'row')} of {stale.phase.name} got new scores."]
    if left:
        notes.append(f"These stay stale, since they no longer fit the reference, and must be resent: {_owners(left)}.")
    return notes


def renew(site: Site, stale: StaleRows, progress: Progress) -> list[str]:
    """Renew the planned rows that are still stale, and say what became of them. A second run does what is left."""
    planned = {row.id for row in stale.rows}
    rows = [row for row in _rows(site, stale.phase, all_are_stale=False) if row.id in planned]
    if stale.in_place:
        return _renew_in_place(site, stale, rows, progress)
    for row in rows:
        site.write("POST", f"submissions/{row.id}/re_run_submission/")
    queued = f"{counted(len(rows), 'row')} of {stale.phase.name} went into the site's queue."
    return [f"{queued} A later --update lists any whose new run has failed."]

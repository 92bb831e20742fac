"""An account's own uploads to a phase: listing them, adding one just once, and waiting for its verdict."""

import hashlib
import html
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

from speechboard.core.problems import Problem, SetupError, printable, some
from speechboard.core.progress import Progress
from speechboard.team.site import connection
from speechboard.team.site.competitions import SitePhase
from speechboard.team.site.connection import Site, SiteError
from speechboard.team.site.marks import read_staleness

FINISHED = "Finished"
NOT_COUNTED = ("Failed", "Cancelled")
_REASON = re.compile(r'<li class="reason">([^<]*)</li>')
_POLL_SECONDS = 3
_SLOW_POLL_SECONDS, _SLOW_AFTER_SECONDS = 15, 60
_LOOKS_FOR_A_LOST_ANSWER = 10


@dataclass(frozen=True)
class Cell:
    """One score of one upload."""

    id: int
    value: Decimal


@dataclass(frozen=True)
class SiteUpload:
    """One upload on the site."""

    id: int
    owner: str
    file_name: str
    submitted: datetime
    state: str  # in the site's words, such as Finished
    is_deleted: bool
    is_on_board: bool
    cells: Mapping[str, Cell]  # by column
    is_stale: bool = False  # it was scored before the phase's reference or program was replaced


def read_upload(row: Any) -> SiteUpload:
    """Read the site's row for an upload, which is the same for its owner and for an organiser."""
    task = row.get("task") or {}
    return SiteUpload(
        id=row["id"],
        owner=row["owner"],
        file_name=row["filename"],
        submitted=datetime.fromisoformat(row["created_when"]).astimezone(UTC),
        state=row["status"],
        is_deleted=row["is_soft_deleted"],
        is_on_board=row["on_leaderboard"] and not row["is_soft_deleted"],
        cells={score["column_key"]: Cell(score["id"], Decimal(score["score"])) for score in row["scores"]},
        is_stale=read_staleness(task.get("description")).covers(row["id"]),
    )


def file_name(data: bytes) -> str:
    """Name a zip after its content, by which it can be found on the site. The site keeps 35 characters."""
    return f"upload-{hashlib.sha256(data).hexdigest()[:16]}.zip"


def own_entries(site: Site, phase: SitePhase) -> list[SiteUpload]:
    """List the account's uploads to a phase, oldest first."""
    rows = site.get_all("submissions/", {"phase": phase.id})
    entries = [read_upload(row) for row in rows if row["owner"] == site.account]  # an organiser sees everyone's
    return sorted(entries, key=lambda entry: entry.id)


def download_entry(site: Site, entry: SiteUpload) -> bytes:
    """Download an upload, as its owner or an organiser. This works in a phase that hides its output too."""
    links = site.query("submissions/download_many/", {"pks": [entry.id]})
    if not links:
        raise SetupError(
            Problem(
                site.url, f"it gave no link for the upload {entry.id}", "run the command again", code="no-download-link"
            )
        )
    return site.download(links[0]["url"])


def organisation_id(site: Site, name: str) -> int:
    """Find one of the account's organisations by its name."""
    rows = site.get_all("users/participant_organizations/")
    for row in rows:
        if row["name"].casefold() == name.strip().casefold():
            return int(row["id"])
    known = some(row["name"] for row in rows) or "none"
    raise SetupError(
        Problem("--organisation", f"{site.account} is no member of {name}", f"yours are: {known}", code="not-member")
    )


def send(
    site: Site,
    phase: SitePhase,
    data: bytes,
    earlier: Sequence[SiteUpload],
    organisation: int | None,
    progress: Progress,
) -> int:
    """Submit a zip, and return the upload's id. If the answer is lost, look for the upload and never send it again."""
    name = file_name(data)
    request: dict[str, Any] = {"data": site.upload("submission", name, data, progress).key, "phase": phase.id}
    if organisation is not None:
        request["organization"] = organisation
    try:
        return int(site.write("POST", "submissions/", request)["id"])
    except SiteError as error:
        if not error.may_have_happened:
            raise
    known = {entry.id for entry in earlier}
    for _ in range(_LOOKS_FOR_A_LOST_ANSWER):
        connection.pause(_POLL_SECONDS)
        for entry in own_entries(site, phase):
            if entry.file_name == name and entry.id not in known:
                return entry.id
    cause = "it didn't confirm the upload, and doesn't list it"
    raise SetupError(
        Problem(
            site.url, cause, "run the same command again, which first looks for this upload", code="upload-unconfirmed"
        )
    )


def wait_for(site: Site, entry_id: int, seconds: float) -> SiteUpload:
    """Return an upload once its verdict stands, or as it is when the time is up."""
    waited, previous = 0, None
    while True:
        entry = read_upload(site.get(f"submissions/{entry_id}/"))
        has_ended = entry.state in NOT_COUNTED or (entry.state == FINISHED and bool(entry.cells))
        # Scores arrive one by one after Finished, and a worker may take up a failed run again.
        if (has_ended and entry == previous) or waited >= seconds:
            return entry
        step = _POLL_SECONDS if has_ended or waited < _SLOW_AFTER_SECONDS else _SLOW_POLL_SECONDS
        connection.pause(step)
        waited, previous = waited + step, entry


def scoring_log(site: Site, entry: SiteUpload, name: str) -> str:
    """Return one of an upload's logs, such as scoring_stdout, or an empty text."""
    for log in site.get(f"submissions/{entry.id}/get_details/")["logs"]:
        if log["name"] == name:
            return site.download(log["data_file"]).decode(errors="replace").strip()
    return ""


def _reasons_on_results_page(site: Site, entry: SiteUpload) -> str:
    try:
        link = site.get(f"submissions/{entry.id}/get_detail_result/")
        page = site.download(link).decode(errors="replace") if link else ""
    except SiteError as error:
        if error.http_status not in (403, 404):
            raise
        return ""
    return "\n".join(printable(html.unescape(reason)) for reason in _REASON.findall(page))


def failure_reason(site: Site, phase: SitePhase, entry: SiteUpload) -> str:
    """Return the scoring program's message about a failed upload, if the phase shows it."""
    if phase.hide_output:
        if reasons := _reasons_on_results_page(site, entry):  # a served phase puts them there
            return reasons
        return "This phase hides the reason. The upload passed the kit's checks, so please tell the organisers."
    if reason := scoring_log(site, entry, "scoring_stderr"):
        return reason
    return "The scoring program left no message, so a worker may be at fault. Please tell the organisers."

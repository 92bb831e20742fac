"""`fetch`: a phase's uploads, with their record. A file that was saved is never overwritten or deleted."""

import dataclasses
import hashlib
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import astuple, fields, replace

from speechboard.core.files.archive import file_member
from speechboard.core.files.output import Output
from speechboard.core.pages.display import Block, Displayed
from speechboard.core.pages.grid import Grid
from speechboard.core.pages.html import data_frame
from speechboard.core.paths import PathName
from speechboard.core.problems import Problem, SetupError, printable
from speechboard.core.progress import Progress, silent
from speechboard.organiser.site.fetch_record import FETCH_RECORD, FetchedUpload, FetchRecord, read_record, record_bytes
from speechboard.organiser.site.leaderboard import (
    LINKS_AT_ONCE,
    RerunMark,
    board_organisations,
    few_at_once,
    list_uploads,
    marked_reruns,
    upload_links,
)
from speechboard.team.site import competitions
from speechboard.team.site.competitions import Competition, SitePhase
from speechboard.team.site.connection import AskSignIn, Site, SiteError, competition_address
from speechboard.team.site.entries import FINISHED, NOT_COUNTED, SiteUpload

if TYPE_CHECKING:
    import pandas


_LONGEST_NAME = 200  # bytes, which leaves room for the name of a file that is being written
_IN_THE_WAY = "move it out of the folder and run `fetch` again, or give --force to replace it"
_ENDED = (FINISHED, *NOT_COUNTED)


@dataclass(frozen=True)
class Fetched(Displayed):
    """The uploads in a folder after `fetch`."""

    folder: Path
    record: FetchRecord
    new_ids: tuple[int, ...]  # saved by this run
    warnings: tuple[str, ...]

    @property
    def uploads(self) -> tuple[FetchedUpload, ...]:
        """Every upload that was ever seen, in order of id."""
        return self.record.uploads

    @property
    def summary(self) -> str:
        """One sentence on what the folder holds."""
        saved = sum(1 for upload in self.uploads if upload.file)
        return f"Saved in {self.folder}: {saved} of {len(self.uploads)} uploads, {len(self.new_ids)} of them new."

    @property
    def table(self) -> "pandas.DataFrame":
        """The record's uploads, as a pandas table."""
        return data_frame([field.name for field in fields(FetchedUpload)], map(astuple, self.uploads))

    def grid(self) -> Grid:
        """Lay out the uploads as a table of text."""
        rows = []
        for upload in self.uploads:
            state = f"{upload.state}, deleted" if upload.is_deleted else upload.state
            cells = (str(upload.id), upload.owner, upload.organisation, f"{upload.submitted:%Y-%m-%d %H:%M:%S}", state)
            rows.append([printable(cell) for cell in cells])
        header = ("Id", "Account", "Organisation", "Submitted (UTC)", "State")
        return Grid(printable(self.record.phase_name), header, rows, numeric=(0,))

    def blocks(self) -> list[Block]:
        return [self.grid(), self.summary, *self.warnings]


@dataclass(frozen=True)
class _Download:
    upload: FetchedUpload
    new_file: bytes | None = None
    warning: str = ""


def fetch(
    competition: str,
    *,
    phase: str,
    output: PathName,
    force: bool = False,
    sign_in: AskSignIn | None = None,
    progress: Progress = silent,
) -> Fetched:
    """Save a phase's uploads in the folder `output`, with their owners, exact times, states and hashes, for `rank`.

    A second run adds what is new, and warns of uploads that have changed or gone. The copies that `unseal` made are
    left out. `sign_in` is asked for a user name and a password if the environment has none. Raises `SetupError` unless
    the account is an organiser's. `force` replaces a file in the way that is not as `fetch` saved it.
    """
    address = competition_address(competition)
    with Site(address.site, sign_in) as site:
        found = competitions.read(site, address)
        found.require_organiser(site.account)
        return fetch_phase(site, found, found.phase(phase), Path(output), force=force, progress=progress)


def fetch_phase(
    site: Site,
    found: Competition,
    chosen: SitePhase,
    folder: Path,
    *,
    force: bool = False,
    only_new: bool = False,
    progress: Progress = silent,
) -> Fetched:
    """Bring one phase's folder up to date. With `only_new`, the files that it has are not compared with the site's."""
    results = Output(folder, [], force, are_results=False)
    # The time is taken before the list, so that no earlier upload can be missing from it.
    record = FetchRecord(
        format=1,
        competition=str(found.address),
        phase_id=chosen.id,
        phase_name=chosen.name,
        phase_end=chosen.end,
        organisers=found.organisers,
        uploads=(),
        fetched_at=site.now(),
    )
    earlier = {}
    if previous := _earlier_record(results.folder, record, force):
        earlier = {upload.id: upload for upload in previous.uploads}
        # The trial of someone who is no longer an organiser is still a trial.
        record = replace(record, organisers=tuple(dict.fromkeys(previous.organisers + record.organisers)))
    intact = {path.name for path in folder.glob("*.zip")} if only_new else _intact_files(results, earlier, force)
    listed = list_uploads(site, chosen.id)
    reruns = marked_reruns(found.pages)
    sent_by_teams = {number: seen for number, seen in listed.items() if number in earlier or number not in reruns}
    uploads = _merged(earlier, sent_by_teams, board_organisations(site, chosen.id))
    uploads, sources = _with_deleted_originals(uploads, listed, reruns)

    def save_record() -> FetchRecord:
        current = replace(record, uploads=tuple(uploads.values()))
        results.update(FETCH_RECORD, lambda _: record_bytes(current))
        return current

    # Written first, so that `rank` can tell what a run that was cut short has left out.
    record = save_record()
    wanted = [upload for upload in uploads.values() if upload.id in sources]
    if only_new:
        wanted = [upload for upload in wanted if upload.file not in intact]
    new_ids, warnings = [], []
    with progress("Uploads", len(wanted)) as advance:
        for start in range(0, len(wanted), LINKS_AT_ONCE):
            links = _links(site, chosen.id, wanted[start : start + LINKS_AT_ONCE], sources)
            for download in few_at_once(partial(_download, site, results.folder, intact), links):
                uploads[download.upload.id] = download.upload
                if download.new_file is not None:
                    results.write({download.upload.file: download.new_file})
                    new_ids.append(download.upload.id)
                if download.warning:
                    warnings.append(download.warning)
                advance(1)
            record = save_record()
    warnings += _warnings(record.uploads, listed, results.folder)
    if chosen.is_open:
        warnings.append(f"The phase {chosen.name} is still open. Fetch again after its deadline.")
    return Fetched(results.folder, record, tuple(new_ids), tuple(map(printable, warnings)))


def _earlier_record(folder: Path, new: FetchRecord, force: bool) -> FetchRecord | None:
    """Return the folder's record, which is carried over. Only `force` gives up a file of its name that is none."""
    if not (folder / FETCH_RECORD).is_file():
        return None
    try:
        earlier = read_record(file_member(folder / FETCH_RECORD))
    except SetupError as error:
        if force:
            return None
        raise SetupError(*(dataclasses.replace(problem, fix=_IN_THE_WAY) for problem in error.problems)) from None
    if (earlier.competition, earlier.phase_id) != (new.competition, new.phase_id):
        cause = f"it holds the uploads of the phase {earlier.phase_name} of {earlier.competition}"
        raise SetupError(Problem(str(folder), cause, "give each phase an --output of its own", code="wrong-phase"))
    return earlier


def _intact_files(results: Output, uploads: Mapping[int, FetchedUpload], force: bool) -> set[str]:
    """Return the files that are as `fetch` saved them. Stop at one that has been edited, unless `force` is set."""
    intact = set(results.own_files())  # a run that was cut short may have saved more than fetched.json says
    for upload in uploads.values():
        path = results.folder / upload.file
        if not path.is_file():
            continue
        if _sha256(path.read_bytes()) == upload.sha256:
            intact.add(upload.file)
        elif not force:
            raise SetupError(
                Problem(str(path), "it is no longer the file that was fetched", _IN_THE_WAY, code="file-changed")
            )
    return intact


def _merged(
    earlier: Mapping[int, FetchedUpload], listed: Mapping[int, SiteUpload], organisations: Mapping[int, str]
) -> dict[int, FetchedUpload]:
    """Bring the record up to date. An upload keeps the owner and the time that were first seen."""
    uploads = {number: replace(upload, is_deleted=True) for number, upload in earlier.items()}
    for number, seen in listed.items():
        upload = earlier.get(number) or FetchedUpload.unsaved(number, seen.owner, seen.submitted, seen.state)
        organisation = upload.organisation or organisations.get(number, "")
        uploads[number] = replace(upload, state=seen.state, organisation=organisation, is_deleted=seen.is_deleted)
    return dict(sorted(uploads.items()))


def _with_deleted_originals(
    uploads: Mapping[int, FetchedUpload], listed: Mapping[int, SiteUpload], reruns: Mapping[int, RerunMark]
) -> tuple[dict[int, FetchedUpload], dict[int, int]]:
    """Return the uploads, and for each one that can be downloaded, the id under which the site has its file.

    A team can delete an entry once the copy that `unseal` made has its row. The copy then gives the entry's file.
    """
    uploads = dict(uploads)
    sources = {number: number for number, upload in uploads.items() if not upload.is_deleted}
    for rerun in reruns.values():
        copy = listed.get(rerun.id)
        if copy and not copy.is_deleted:
            gone = FetchedUpload.unsaved(rerun.original, copy.owner, rerun.submitted, FINISHED)
            uploads.setdefault(rerun.original, replace(gone, is_deleted=True))
            sources.setdefault(rerun.original, copy.id)
    return dict(sorted(uploads.items())), sources


def _links(
    site: Site, phase_id: int, uploads: Sequence[FetchedUpload], sources: Mapping[int, int]
) -> list[tuple[FetchedUpload, str, str]]:
    """Return each upload with the name to save it under, and its link."""
    by_source = upload_links(site, [sources[upload.id] for upload in uploads])
    links = []
    for upload in uploads:
        link = by_source[sources[upload.id]]
        links.append((upload, upload.file or _file_name(upload, phase_id, link.name), link.url))
    return links


def _file_name(upload: FetchedUpload, phase_id: int, site_name: str) -> str:
    """Return the name that the site's own download has, made safe for any file system."""
    phase = f"_PhaseId{phase_id}_"
    stamp = site_name.removeprefix(upload.owner).partition(phase)[2]
    name = re.sub(r"[^\w.@+-]", "_", f"{upload.id}_{upload.owner}{phase}{stamp}").removesuffix(".zip")
    return name.encode()[:_LONGEST_NAME].decode(errors="ignore") + ".zip"


def _download(site: Site, folder: Path, intact: Collection[str], link: tuple[FetchedUpload, str, str]) -> _Download:
    upload, name, url = link
    saved = (folder / name).read_bytes() if name in intact else None
    try:
        data = site.download(url, known=saved)
    except SiteError as error:
        if error.http_status != 404:
            raise
        return _Download(upload, warning=f"The site's storage has no file for {upload.id} ({upload.owner}).")
    first = upload.sha256 or _sha256(data if saved is None else saved)
    if _sha256(data) != first:
        return _Download(replace(upload, file=name, sha256=first, changed_to=_sha256(data)))
    return _Download(replace(upload, file=name, sha256=first), data if saved is None else None)


def _warnings(uploads: Sequence[FetchedUpload], listed: Mapping[int, SiteUpload], folder: Path) -> list[str]:
    warnings = []
    for upload in uploads:
        label = f"{upload.id} ({upload.owner})"
        is_here = bool(upload.file) and (folder / upload.file).is_file()
        kept = "The file that was first fetched is kept." if is_here else "The folder has no copy of it."
        if upload.is_deleted:
            warnings.append(f"{label} was deleted on the site. {kept}")
        elif upload.state not in _ENDED:
            warnings.append(f"{label} is still in the state {upload.state}. Fetch again when it has ended.")
        if upload.changed_to:
            warnings.append(f"{label} has changed on the site since it was fetched. {kept}")
        seen = listed.get(upload.id)
        if seen and (seen.owner, seen.submitted) != (upload.owner, upload.submitted):
            warnings.append(f"{label} now has another owner or time on the site. The record keeps the first.")
    for before, after in pairwise(uploads):
        if (before.submitted - after.submitted).total_seconds() > 1:
            warnings.append(f"{after.id} ({after.owner}) came after {before.id}, and yet has an earlier time.")
    return warnings


def _sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()

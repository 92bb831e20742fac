"""The uploads in a folder or zip of downloads, among the records and earlier results that may lie there too."""

import hashlib
import json
import re
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime
from functools import partial
from pathlib import Path

from speechboard.core.files.archive import (
    ARCHIVE_SUFFIXES,
    Archive,
    Limits,
    Member,
    file_member,
    open_members,
    open_own,
    open_upload,
    open_uploaded_file,
)
from speechboard.core.problems import Failure, Findings, Problem, Refused, SetupError, organiser_input
from speechboard.organiser.rank.fates import Decision, Fate
from speechboard.organiser.rank.site_records import is_export
from speechboard.organiser.site.fetch_record import FETCH_RECORD, FetchRecord, read_record

STANDINGS_JSON = "standings.json"
STANDINGS_NAMES = ("standings.csv", STANDINGS_JSON, "standings.md", "standings.tex", "standings.html", "flags.csv")
MATRIX_NAMES = ("languages.csv", "languages.md", "languages.tex")
TABLE_NAMES = (*STANDINGS_NAMES, *MATRIX_NAMES)
TEAMS_FOLDER = "teams"


_LARGEST_JSON = 50_000_000

# The colon becomes an underscore inside a bulk download, and other signs on some file systems.
_DOWNLOAD_NAME = re.compile(r"(\d{1,18})_(.+?)_PhaseId(\d{1,18})_(\d{4}-\d\d-\d\d)\D(\d\d-\d\d)_(.*)", re.DOTALL)
_UPLOAD_SUFFIXES = (*ARCHIVE_SUFFIXES, ".jsonl", ".json", ".ndjson")
_LONG_AGO = datetime.min.replace(tzinfo=UTC)
_FAILED_DOWNLOADS = "failed.txt"
_EARLIER_RESULTS = "Earlier results were not taken for submissions"


def _top_keys(file: Member) -> set[str] | None:
    """Return the keys of a file that is one JSON object, or None for any other file."""
    if file.size > _LARGEST_JSON:
        return None
    try:
        value = json.loads(file.read())
    except (ValueError, RecursionError):
        return None
    return set(value) if isinstance(value, dict) else None


def is_fetch_record(file: Member) -> bool:
    """Tell the record of `fetch` under any name. Under its own name, one that was cut short is the record too."""
    keys = _top_keys(file)
    if keys is None:
        return file.name == FETCH_RECORD
    return {"phase_id", "uploads"} <= keys


def is_result(file: Member, folder: str = "") -> bool:
    """Tell whether a file is a table or page of `rank`, or a verdict. `folder` is the name of the one that it is in."""
    parents = (folder, *file.parts[:-1])
    if file.base_name.endswith(".html") and parents[-1] == TEAMS_FOLDER:
        return True
    if file.base_name.endswith(".json"):
        return {"format", "rankings"} <= (_top_keys(file) or set())
    return file.base_name in TABLE_NAMES


def are_results(files: Sequence[Member], folder: str) -> bool:
    """Tell whether a folder has files, and all of them are results."""
    visible = [file for file in files if not file.is_clutter]
    return bool(visible) and all(is_result(file, folder) for file in visible)


def holds_only_results(path: Path) -> bool:
    """Tell whether a file, folder or zip is nothing but results."""
    try:
        return are_results(open_own(path, follow_links=False).members, path.name)
    except (Refused, OSError):
        return False  # reading it as an upload will name the fault


@dataclass(frozen=True)
class Upload:
    """One file or folder among the downloads, with what its name tells."""

    name: str
    account: str
    open: Callable[[], Archive]
    id: int | None = None
    phase_id: int | None = None
    day: date | None = None
    stamp: tuple[str, ...] = ()  # what a re-run's copy shares with its original
    is_folder: bool = False

    def decided(self, fate: Fate, reason: str = "") -> Decision:
        """Return the record of this upload's fate."""
        return Decision(self.name, self.id, self.account, fate, reason)


@dataclass
class Downloads:
    """The uploads in order of id, and the site's CSV exports and the record of `fetch` that lie among them."""

    uploads: list[Upload] = field(default_factory=list)
    exports: list[Member] = field(default_factory=list)
    fetched: FetchRecord | None = None


def phase_id_in(name: str) -> int | None:
    """Return the phase's id from the name of a download."""
    match = _DOWNLOAD_NAME.fullmatch(name)
    return int(match[3]) if match else None


def _upload(name: str, is_folder: bool, opener: Callable[[], Archive]) -> Upload:
    if match := _DOWNLOAD_NAME.fullmatch(name):
        with suppress(ValueError):
            day = date.fromisoformat(match[4])
            return Upload(name, match[2], opener, int(match[1]), int(match[3]), day, match.groups()[1:], is_folder)
    return Upload(name, name if is_folder else name.rpartition(".")[0], opener, is_folder=is_folder)


def _is_upload_name(name: str) -> bool:
    return name.casefold().endswith(_UPLOAD_SUFFIXES) or bool(_DOWNLOAD_NAME.fullmatch(name))


def _is_wrapper(names: Iterable[str]) -> bool:
    return any(name.casefold().endswith(".zip") or _DOWNLOAD_NAME.fullmatch(name) for name in names)


def _bulk_download(path: Path) -> list[Member]:
    """Return the members of the site's zip of many uploads, or nothing if this is another file."""
    if path.suffix.casefold() != ".zip" or _DOWNLOAD_NAME.fullmatch(path.name):
        return []
    with suppress(Refused):
        members = list(open_own(path).members)
        if any(_DOWNLOAD_NAME.fullmatch(member.parts[0]) for member in members):
            return members
    return []


def _is_record(file: Member) -> bool:
    try:
        return is_export(file) or is_fetch_record(file)
    except (Refused, OSError):
        return False  # reading it as part of an upload will name the fault


@dataclass
class _Search:
    limits: Limits
    others: Collection[Path]
    findings: Findings
    found: Downloads = field(default_factory=Downloads)
    inside: dict[str, Sequence[Member]] = field(default_factory=dict)  # the files of each upload that has no id

    def _keep_newest(self, record: FetchRecord, name: str) -> None:
        other = self.found.fetched
        if other and (other.competition, other.phase_id) != (record.competition, record.phase_id):
            cause = f"it is a record of the phase {record.phase_name}, and lies beside one of {other.phase_name}"
            raise SetupError(
                Problem(name, cause, "keep only the record of the competition and phase to rank", code="mixed-phases")
            )
        if not other or (record.fetched_at or _LONG_AGO) > (other.fetched_at or _LONG_AGO):
            self.found.fetched = record

    def _take_record(self, file: Member) -> bool:
        """Keep a file that is the record of `fetch` or the site's export, and tell whether it was."""
        if _DOWNLOAD_NAME.fullmatch(file.name) or file.base_name.endswith(ARCHIVE_SUFFIXES):
            return False
        if is_fetch_record(file):
            self._keep_newest(read_record(file), file.name)
        elif is_export(file):
            self.found.exports.append(file)
        else:
            return False
        return True

    def _other_file(self, file: Member) -> None:
        if file.name == _FAILED_DOWNLOADS:
            self.findings.warn(
                f"The download has a {file.name}: the platform left uploads out of it. Fetch those one by one."
            )
        else:
            self.findings.warn("Not taken for a submission", file.name)

    def _check_hashes(self, files: Iterable[Member]) -> None:
        """Stop at a file that is no longer the one that `fetch` saved."""
        if not self.found.fetched:
            return
        hashes = {upload.file: upload.sha256 for upload in self.found.fetched.uploads}
        for file in files:
            if file.name in hashes and hashlib.sha256(file.read()).hexdigest() != hashes[file.name]:
                cause = f"it differs from the file that {FETCH_RECORD} records"
                raise SetupError(
                    Problem(file.name, cause, "move it out of the folder, and run `fetch` again", code="file-changed")
                )

    def folder(self, folder: Path) -> None:
        paths = []
        for path in sorted(folder.iterdir()):
            if path.resolve() in self.others or Member((path.name,), 0, bytes).is_clutter:
                continue
            if path.is_file() and self._take_record(file_member(path)):
                continue
            if path.exists() and not _DOWNLOAD_NAME.fullmatch(path.name) and holds_only_results(path):
                self.findings.warn(_EARLIER_RESULTS, path.name)
            elif path.is_dir() or _is_upload_name(path.name):
                paths.append(path)
            elif path.is_file():
                self._other_file(file_member(path))
        if len(paths) == 1 and paths[0].is_dir() and _is_wrapper(child.name for child in paths[0].iterdir()):
            self.folder(paths[0])
        elif len(paths) == 1 and (members := _bulk_download(paths[0])):
            self.zip(members, "")
        else:
            self._check_hashes(file_member(path) for path in paths if path.is_file())
            for path in paths:
                self.found.uploads.append(_upload(path.name, path.is_dir(), partial(open_upload, path, self.limits)))
                if not _DOWNLOAD_NAME.fullmatch(path.name):
                    with suppress(Failure, OSError):  # reading it as an upload will name the fault
                        self.inside[path.name] = open_own(path, follow_links=False).members

    def zip(self, members: list[Member], stem: str) -> None:
        folders: dict[str, list[Member]] = {}
        files = []
        for member in members:
            if len(member.parts) > 1:
                folders.setdefault(member.parts[0], []).append(replace(member, parts=member.parts[1:]))
            elif self._take_record(member):
                continue
            elif not _DOWNLOAD_NAME.fullmatch(member.name) and is_result(member):
                self.findings.warn(_EARLIER_RESULTS, member.name)
            elif _is_upload_name(member.name):
                files.append(member)
            else:
                self._other_file(member)
        for name in list(folders):
            if not _DOWNLOAD_NAME.fullmatch(name) and are_results(folders[name], name):
                self.findings.warn(_EARLIER_RESULTS, name)
                del folders[name]
        if len(folders) == 1 and not files:
            ((name, inside),) = folders.items()
            if name == stem or _is_wrapper(member.parts[0] for member in inside):
                self.zip(inside, "")
                return
        for name, inside in folders.items():
            self.found.uploads.append(_upload(name, True, partial(open_members, name, inside, self.limits)))
            if not _DOWNLOAD_NAME.fullmatch(name):
                self.inside[name] = inside
        self._check_hashes(files)
        for file in files:
            self.found.uploads.append(_upload(file.name, False, partial(open_uploaded_file, file, self.limits)))

    def check_nested(self) -> None:
        """Stop where a folder or a bulk zip holds downloads or times that would be passed over."""
        ids = {upload.id for upload in self.found.uploads} - {None}
        lacks_times = bool(ids) and not (self.found.exports or self.found.fetched)
        for name, members in self.inside.items():
            for member in members:
                downloads = filter(None, map(_DOWNLOAD_NAME.fullmatch, member.parts))
                is_new = any(int(download[1]) not in ids for download in downloads)
                if is_new or (lacks_times and _is_record(member)):
                    cause = f"it holds {member.name} from the site, which would be passed over there"
                    fix = "put its files beside the other downloads, or move it away if they don't count"
                    raise SetupError(Problem(name, cause, fix, code="misplaced-record"))


def find_downloads(source: Path, limits: Limits, others: Collection[Path], findings: Findings) -> Downloads:
    """Find the uploads and exports in a folder or zip. `others` are the command's own paths, which may lie there."""
    search = _Search(limits, {path.resolve() for path in others}, findings)
    with organiser_input():
        if source.is_dir():
            search.folder(source)
        else:
            search.zip(list(open_own(source).members), source.stem)
    if not search.found.uploads:
        raise SetupError(
            Problem(
                str(source),
                "it holds no submissions",
                "give a folder or zip with a zip for each",
                code="no-submissions",
            )
        )
    search.check_nested()
    search.found.uploads.sort(key=lambda upload: (upload.id or 0, upload.name))
    return search.found


def find_uploads(source: Path, limits: Limits, others: Collection[Path], findings: Findings) -> list[Upload]:
    """Find the uploads alone, in order of id."""
    return find_downloads(source, limits, others, findings).uploads

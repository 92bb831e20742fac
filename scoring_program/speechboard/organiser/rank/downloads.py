"""Finding the uploads in a folder or zip of downloads.

Each thing in it is a record of the site's, known by its content; an upload, if it has the site's name or is a folder, a
zip or a JSON file; or else passed over, as earlier results are. A lone wrapper around the uploads is opened.
"""

import hashlib
import io
import json
import re
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime
from functools import cached_property, partial
from pathlib import Path

from speechboard.core.files.archive import (
    ARCHIVE_SUFFIXES,
    NO_LIMITS,
    Archive,
    Limits,
    Member,
    file_member,
    open_members,
    open_own,
    open_upload,
    open_uploaded_file,
    open_zip,
)
from speechboard.core.problems import Failure, Findings, Problem, Refused, SetupError, organiser_input
from speechboard.organiser.rank.fates import Decision, Fate
from speechboard.organiser.rank.site_records import is_export
from speechboard.organiser.rank.stored import GROUP_NAMES, TABLE_NAMES, TEAMS_FOLDER
from speechboard.organiser.site.fetch_record import FETCH_RECORD, FetchRecord, read_record

# The colon becomes an underscore inside a bulk download, and other signs on some file systems.
_SITE_NAME = re.compile(
    r"(?P<id>\d{1,18})_(?P<account>.+?)_PhaseId(?P<phase>\d{1,18})_"
    r"(?P<day>\d{4}-\d\d-\d\d)\D(?P<time>\d\d-\d\d)_(?P<file>.*)",
    re.DOTALL,
)
_UPLOAD_SUFFIXES = (*ARCHIVE_SUFFIXES, ".jsonl", ".json", ".ndjson")
_FAILED_DOWNLOADS = "failed.txt"
_LARGEST_JSON = 50_000_000
_LONG_AGO = datetime.min.replace(tzinfo=UTC)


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


@dataclass(frozen=True)
class _Item:
    """A file or folder among the downloads, whether they lie on disk or in a zip."""

    name: str
    file: Member | None  # none for a folder or a broken link
    is_folder: bool
    open: Callable[[Limits], Archive]  # as a team's upload
    list_files: Callable[[], Sequence[Member]]
    path: Path | None = None  # on disk

    @property
    def has_site_name(self) -> bool:
        return bool(_SITE_NAME.fullmatch(self.name))

    @cached_property
    def files(self) -> Sequence[Member]:
        """The files in a folder or zip, or the file itself."""
        try:
            return self.list_files()
        except (Failure, OSError):
            return ()  # reading it as an upload will name the fault


def find_downloads(source: Path, limits: Limits, others: Collection[Path], findings: Findings) -> Downloads:
    """Find the uploads and records in a folder or zip. `others` are the command's own paths, which may lie there."""
    others = {path.resolve() for path in others}
    found = Downloads()
    with organiser_input():
        items = _sort_out(_items_of_source(source, others), found, findings)
        while len(items) == 1 and (wrapped := _wrapped_items(items[0], others)):
            items = _sort_out(wrapped, found, findings)
        if found.fetched:
            _check_hashes(items, found.fetched)
    if not items:
        fix = "give a folder or zip with a zip for each"
        raise SetupError(Problem(str(source), "it holds no submissions", fix, code="no-submissions"))
    found.uploads = [_upload(item, limits) for item in items]
    found.uploads.sort(key=lambda upload: (upload.id or 0, upload.name))
    _check_nothing_is_buried(items, found)
    return found


def phase_id_in(name: str) -> int | None:
    """Return the phase's id from the name of a download."""
    match = _SITE_NAME.fullmatch(name)
    return int(match["phase"]) if match else None


def _sort_out(items: Sequence[_Item], found: Downloads, findings: Findings) -> list[_Item]:
    """Return the items that are uploads. Add the records to `found`, and warn of the rest."""
    uploads = []
    for item in items:
        if item.has_site_name:
            uploads.append(item)
        elif item.file and _is_fetch_record(item.file):
            found.fetched = _newer_record(found.fetched, item.file)
        elif item.file and is_export(item.file):
            found.exports.append(item.file)
        elif item.files and all(_is_result(file, item.name) for file in item.files):
            findings.warn("Earlier results were not taken for submissions", item.name)
        elif item.is_folder or item.name.casefold().endswith(_UPLOAD_SUFFIXES):
            uploads.append(item)
        elif item.name == _FAILED_DOWNLOADS:
            findings.warn(
                f"The download has a {item.name}: the platform left uploads out of it. Fetch those one by one."
            )
        else:
            findings.warn("Not taken for a submission", item.name)
    return uploads


def _upload(item: _Item, limits: Limits) -> Upload:
    """Read what an item's name tells. Any name but the site's is the account itself."""
    account = item.name if item.is_folder else item.name.rpartition(".")[0]
    upload = Upload(item.name, account, partial(item.open, limits), is_folder=item.is_folder)
    if match := _SITE_NAME.fullmatch(item.name):
        with suppress(ValueError):  # the site writes no impossible date
            return replace(
                upload,
                account=match["account"],
                id=int(match["id"]),
                phase_id=int(match["phase"]),
                day=date.fromisoformat(match["day"]),
                stamp=match.group("account", "phase", "day", "time", "file"),
            )
    return upload


def _items_of_source(source: Path, others: Collection[Path]) -> list[_Item]:
    if source.is_dir():
        return _items_on_disk(source, others)
    items = _items_among(open_own(source).members)
    is_zipped_folder = len(items) == 1 and items[0].is_folder and items[0].name == source.stem
    return _items_among(items[0].files) if is_zipped_folder else items


def _wrapped_items(item: _Item, others: Collection[Path]) -> list[_Item]:
    """Return what is in a folder of zips, or in a folder or zip of the site's downloads. Nothing else is a wrapper."""
    if item.has_site_name:
        return []
    inside = _items_on_disk(item.path, others) if item.path and item.is_folder else _items_among(item.files)
    has_downloads = any(each.has_site_name for each in inside)
    has_zips = any(each.name.casefold().endswith(".zip") for each in inside)
    return inside if has_downloads or (item.is_folder and has_zips) else []


def _items_on_disk(folder: Path, others: Collection[Path]) -> list[_Item]:
    items = []
    for path in sorted(folder.iterdir()):
        is_clutter = Member((path.name,), 0, bytes).is_clutter
        if is_clutter or path.resolve() in others:
            continue
        file = file_member(path) if path.is_file() else None
        list_files = partial(_files_on_disk, path)
        items.append(_Item(path.name, file, path.is_dir(), partial(open_upload, path), list_files, path))
    return items


def _items_among(members: Sequence[Member]) -> list[_Item]:
    """Return the files and folders at the top of a zip, or of a folder in one."""
    items = []
    folders: dict[str, list[Member]] = {}
    for member in members:
        name, below = member.parts[0], member.parts[1:]
        if below:
            folders.setdefault(name, []).append(replace(member, parts=below))
        else:
            items.append(_Item(name, member, False, partial(open_uploaded_file, member), partial(_files_in, member)))
    for name, files in folders.items():
        items.append(_Item(name, None, True, partial(open_members, name, files), files.copy))
    return items


def _files_on_disk(path: Path) -> Sequence[Member]:
    if not (path.is_dir() or path.is_file()):
        return ()  # opening a named pipe would wait for ever
    return open_own(path, follow_links=False).members


def _files_in(file: Member) -> Sequence[Member]:
    if file.base_name.endswith(".zip"):
        return open_zip(file.name, io.BytesIO(file.read()), NO_LIMITS).members
    return [file]


def _top_keys(file: Member) -> set[str] | None:
    """Return the keys of a file that is one JSON object, or None for any other file."""
    if file.size > _LARGEST_JSON or file.base_name.endswith(ARCHIVE_SUFFIXES):
        return None
    try:
        value = json.loads(file.read())
    except (ValueError, RecursionError):
        return None
    return set(value) if isinstance(value, dict) else None


def _is_fetch_record(file: Member) -> bool:
    """Tell the record of `fetch` under any name. Under its own name, one that was cut short is the record too."""
    keys = _top_keys(file)
    if keys is None:
        return file.name == FETCH_RECORD
    return {"phase_id", "uploads"} <= keys


def _is_result(file: Member, item_name: str) -> bool:
    """Tell whether one of an item's files is a table or page of `rank`, or a verdict."""
    if file.base_name.endswith(".html") and (item_name, *file.parts)[-2] == TEAMS_FOLDER:
        return True
    if file.base_name.endswith(".json"):
        with suppress(Refused, OSError):  # reading it as part of an upload will name the fault
            return {"format", "rankings"} <= (_top_keys(file) or set())
        return False
    return file.base_name in (*TABLE_NAMES, *GROUP_NAMES)


def _newer_record(known: FetchRecord | None, file: Member) -> FetchRecord:
    """Read a record of `fetch`, and return the newer of it and the known one, which must be of the same phase."""
    record = read_record(file)
    if known is None:
        return record
    if (known.competition, known.phase_id) != (record.competition, record.phase_id):
        cause = f"it is a record of the phase {record.phase_name}, and lies beside one of {known.phase_name}"
        fix = "keep only the record of the competition and phase to rank"
        raise SetupError(Problem(file.name, cause, fix, code="mixed-phases"))
    return max(known, record, key=lambda each: each.fetched_at or _LONG_AGO)


def _check_hashes(items: Sequence[_Item], fetched: FetchRecord) -> None:
    """Stop at a file that is no longer the one that `fetch` saved."""
    hashes = {upload.file: upload.sha256 for upload in fetched.uploads}
    for item in items:
        if item.file and item.name in hashes and hashlib.sha256(item.file.read()).hexdigest() != hashes[item.name]:
            cause = f"it differs from the file that {FETCH_RECORD} records"
            fix = "move it out of the folder, and run `fetch` again"
            raise SetupError(Problem(item.name, cause, fix, code="file-changed"))


def _check_nothing_is_buried(items: Sequence[_Item], found: Downloads) -> None:
    """Stop where a folder or a bulk zip holds further downloads, or the only record of their times."""
    ids = {upload.id for upload in found.uploads if upload.id is not None}
    lacks_times = bool(ids) and not (found.exports or found.fetched)
    for item in items:
        if item.has_site_name:
            continue
        for file in item.files:
            if _ids_in_path(file) - ids or (lacks_times and _is_readable_record(file)):
                cause = f"it holds {file.name} from the site, which would be passed over there"
                fix = "put its files beside the other downloads, or move it away if they don't count"
                raise SetupError(Problem(item.name, cause, fix, code="misplaced-record"))


def _ids_in_path(file: Member) -> set[int]:
    matches = map(_SITE_NAME.fullmatch, file.parts)
    return {int(match["id"]) for match in matches if match}


def _is_readable_record(file: Member) -> bool:
    try:
        return is_export(file) or _is_fetch_record(file)
    except (Refused, OSError):
        return False  # reading it as part of an upload will name the fault

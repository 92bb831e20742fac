"""Opening a zip, a folder or a single file as one list of named files, within limits. Nothing is ever extracted."""

import hashlib
import io
import lzma
import os
import re
import stat
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import BinaryIO

from speechboard.core.files.text import decode, decode_loosely
from speechboard.core.problems import DamagedZip, Problem, Refused, SetupError, shorten

MEGABYTE = 1_000_000
WORKER_FILE = "metadata"  # Codabench adds it to every upload
# A worker unzips a symbolic link as a file that holds its target, so a link is known by that text everywhere.
_LINK_TARGET = re.compile(r"[^\s{]{1,1000}\.(?:[tc]sv|txt|jsonl?)|\.{0,2}/[^\t\n,;]{1,1000}(?<!\.mp3)")
_LFS_POINTER = re.compile(rb"(?:\xef\xbb\xbf)?version https://git-lfs\S*\s+oid ")
_BINARY = re.compile("[\x00-\x06\x0e-\x19\x1c-\x1f]")  # a log may hold a bell, a backspace or a colour
_START_BYTES = 4096
_ONLY_RESULTS = "send only your results: no audio, models or environments"

ARCHIVE_SUFFIXES = (".zip", ".rar", ".7z", ".tar", ".gz", ".tgz", ".bz2", ".xz", ".zst")
_OTHER_ARCHIVE_MARKS = (b"Rar!\x1a", b"7z\xbc\xaf", b"\x1f\x8b", b"\xfd7zXZ")
_ZIP_MARKS = (b"PK\x03\x04", b"PK\x05\x06")
ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError, ValueError, OverflowError)
_LONGEST_NAME, _LONGEST_PATH, _DEEPEST_PATH = 255, 3_000, 40
_ZIP_AGAIN = "make a new, ordinary zip with no password"


@dataclass(frozen=True)
class Limits:
    """The most that an upload may hold."""

    unpacked_mb: int
    entries: int
    text_characters: int
    file_mb: int
    lines: int


NO_LIMITS = Limits(*[10**12] * 5)


@dataclass(frozen=True)
class Member:
    """One file, which is read only when asked."""

    parts: tuple[str, ...]
    size: int
    read: Callable[[], bytes]
    has_given_names: bool = False  # written from a mapping, so no row's name can be the rest of a text
    path: Path | None = None  # of a file in a folder, whose start can be read alone

    @property
    def name(self) -> str:
        """Return the path inside the archive."""
        return "/".join(self.parts)

    @property
    def base_name(self) -> str:
        """Return the file's own name, in lower case."""
        return self.parts[-1].strip().casefold()

    @property
    def is_clutter(self) -> bool:
        """Tell whether an operating system or editor left the file."""
        return any(part.startswith((".", "~$")) or part == "__MACOSX" for part in self.parts)

    def _start(self) -> bytes:
        if self.path is None:
            return self.read()[:_START_BYTES]
        with self.path.open("rb") as stream:
            return stream.read(_START_BYTES)

    def is_text(self) -> bool:
        """Tell whether the file starts as text does, in any encoding. A link or a Git LFS pointer doesn't."""
        try:
            start = self._start()
        except (Refused, OSError):
            return False
        text = decode_loosely(start)
        return not (_BINARY.search(text) or _LFS_POINTER.match(start) or _LINK_TARGET.fullmatch(text))

    def text(self, limits: Limits = NO_LIMITS) -> str:
        """Read the file as text, or refuse it with the cause."""
        if self.size > limits.file_mb * MEGABYTE:
            cause = f"it has {self.size:,} bytes, and the limit for one file is {limits.file_mb} MB"
            raise Refused(Problem(self.name, cause, "cut runaway outputs and extra fields", code="file-too-large"))
        data = self.read()
        refuse_lfs_pointer(self.name, data)
        text = decode(data, self.name)
        if _LINK_TARGET.fullmatch(text):
            raise Refused(
                Problem(
                    self.name,
                    "it is a symbolic link, and links are not followed",
                    "send the file itself",
                    code="symbolic-link",
                )
            )
        if text.count("\n") > limits.lines:
            cause = f"it has more lines than the limit of {limits.lines:,}"
            raise Refused(
                Problem(self.name, cause, "keep one record for each item of this phase", code="too-many-lines")
            )
        return text


@dataclass(frozen=True)
class Archive:
    """The files of a zip or folder, or one file alone."""

    name: str
    members: tuple[Member, ...]  # sorted, and without clutter
    links: tuple[str, ...] = ()  # not followed
    is_single_file: bool = False
    hidden: tuple[Member, ...] = ()  # the clutter

    def named(self, base_name: str) -> list[Member]:
        """List the files with this lower-case name, in any folder."""
        return [member for member in self.members if member.base_name == base_name]

    def digest(self) -> str:
        """Hash the names and contents, so that zipping the same files again changes nothing."""
        digest = hashlib.sha256()
        for member in self.members:
            name = "" if self.is_single_file else member.name
            digest.update(ascii((name, member.size)).encode() + member.read())
        return digest.hexdigest()


def path_parts(name: str) -> tuple[str, ...]:
    """Split a path, dropping `..` and a leading slash as a worker's unzip does."""
    return tuple(part for part in re.split(r"[/\\]", name) if part not in ("", ".", ".."))


def archive_of(name: str, members: list[Member], links: list[str], limits: Limits) -> Archive:
    """Gather files into an archive, within the limits and without clutter."""
    members = [member for member in members if member.parts not in ((), (WORKER_FILE,))]
    check_totals(name, len(members) + len(links), sum(member.size for member in members), limits)
    kept = sorted((member for member in members if not member.is_clutter), key=lambda member: member.parts)
    hidden = [member for member in members if member.is_clutter]
    return Archive(name, tuple(kept), tuple(sorted(links)), hidden=tuple(hidden))


def check_totals(name: str, entries: int, size: int, limits: Limits) -> None:
    """Refuse too many entries or bytes."""
    if entries > limits.entries:
        raise Refused(
            Problem(
                name, f"it has more entries than the limit of {limits.entries:,}", _ONLY_RESULTS, code="too-many-files"
            )
        )
    if size > limits.unpacked_mb * MEGABYTE:
        cause = f"unpacked, it is over the limit of {limits.unpacked_mb} MB"
        raise Refused(Problem(name, cause, _ONLY_RESULTS, code="upload-too-large"))


def refuse_lfs_pointer(name: str, data: bytes) -> None:
    """Refuse the stub that Git leaves in place of a large file."""
    if _LFS_POINTER.match(data):
        cause = "it is a Git LFS pointer, not the file itself"
        raise Refused(Problem(name, cause, "run `git lfs pull`, and send the file that it fetches", code="lfs-pointer"))


@contextmanager
def _zip_errors(name: str) -> Iterator[None]:
    try:
        yield
    except NotImplementedError:
        raise Refused(
            Problem(name, "the zip's compression method is not supported", _ZIP_AGAIN, code="unsupported-compression")
        ) from None
    except (*ZIP_ERRORS, OSError):
        raise DamagedZip(Problem(name, "the zip is truncated or damaged", _ZIP_AGAIN, code="damaged-archive")) from None


def _read_entry(name: str, zipped: zipfile.ZipFile, entry: zipfile.ZipInfo) -> bytes:
    # zipfile inflates bzip2 and LZMA without bound, so those go in sips: a size may lie.
    step = 64 if entry.compress_type in (zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA) else 1 << 20
    data = io.BytesIO()
    with _zip_errors(f"{name} ({entry.filename})"), zipped.open(entry) as stream:
        stream.MIN_READ_SIZE = step  # type: ignore[attr-defined]
        while chunk := stream.read(step):
            data.write(chunk)
    return data.getvalue()


def _unzipped_entries(name: str, zipped: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    """Return the files that a worker's unzip leaves on disk: of two with one path, the later. Refuse what stops it."""
    files: dict[tuple[str, ...], zipfile.ZipInfo] = {}
    folders: set[tuple[str, ...]] = set()
    for entry in zipped.infolist():
        if entry.flag_bits & 1:
            raise Refused(Problem(name, "the zip is encrypted", _ZIP_AGAIN, code="encrypted-zip"))
        path = tuple(part for part in entry.filename.split("/") if part not in ("", ".", ".."))
        is_long = len(entry.filename.encode()) > _LONGEST_PATH or len(path) > _DEEPEST_PATH
        if is_long or any(len(part.encode()) > _LONGEST_NAME for part in path):
            raise Refused(
                Problem(
                    name,
                    f"a worker can't unzip the long path {shorten(entry.filename)}",
                    "shorten it",
                    code="name-too-long",
                )
            )
        folders.update(path[:depth] for depth in range(len(path)))
        if entry.filename.endswith("/"):
            folders.add(path)
        else:
            files[path] = entry
    for path, entry in files.items():
        if path in folders or not path:
            cause = f"a worker can't unzip it, because `{shorten(entry.filename)}` is both a file and a folder"
            raise Refused(Problem(name, cause, _ZIP_AGAIN, code="path-clash"))
    return list(files.values())


def open_zip(name: str, source: Path | io.BytesIO, limits: Limits, test_entries: bool = False) -> Archive:
    """List a zip's files. With `test_entries`, also refuse damage in any of them."""

    @cache
    def opened_by(process: int) -> zipfile.ZipFile:
        """Forked processes would share one position in the file, so each opens it for itself."""
        with _zip_errors(name):
            return zipfile.ZipFile(source)

    tested: dict[zipfile.ZipInfo, bytes] = {}

    def read(entry: zipfile.ZipInfo) -> bytes:
        return tested[entry] if entry in tested else _read_entry(name, opened_by(os.getpid()), entry)

    zipped = opened_by(os.getpid())
    members = []
    for entry in _unzipped_entries(name, zipped):
        if not entry.filename.endswith("\\"):
            members.append(Member(path_parts(entry.filename), entry.file_size, partial(read, entry)))
    archive = archive_of(name, members, [], limits)
    if test_entries:  # damage in any of them stops a worker's unzip
        check_totals(name, 0, sum(entry.file_size for entry in zipped.infolist()) // 2, limits)
        for entry in zipped.infolist():
            tested[entry] = read(entry)
    return archive


def is_zip(name: str, stream: BinaryIO) -> bool:
    """Tell a zip from a plain file, and refuse any other archive."""
    start = stream.read(100)
    refuse_lfs_pointer(name, start)
    is_named_archive = name.casefold().endswith(ARCHIVE_SUFFIXES)
    if start.startswith(_ZIP_MARKS) or (is_named_archive and zipfile.is_zipfile(stream)):
        return True
    not_a_zip = Problem(name, "it is not a zip (rar, 7z and tar are not read)", _ZIP_AGAIN, code="not-a-zip")
    if start.startswith(_OTHER_ARCHIVE_MARKS):
        raise Refused(not_a_zip)
    if name.casefold().endswith(".zip"):  # a failed download may be empty, or an error page
        raise DamagedZip(not_a_zip)
    if is_named_archive:
        raise Refused(not_a_zip)
    return False


def zip_bytes(files: Mapping[str, bytes]) -> bytes:
    """Zip the files, so that the same files always give the same bytes."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as zipped:
        for name in sorted(files):
            entry = zipfile.ZipInfo(name, date_time=(1980, 1, 1, 0, 0, 0))
            entry.create_system = 3
            entry.external_attr = (stat.S_IFREG | 0o644) << 16
            zipped.writestr(entry, files[name], zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def _held(name: str, data: bytes) -> Member:
    return Member(path_parts(name), len(data), lambda: data)


def _open_folder(root: Path, limits: Limits, follow_links: bool) -> Archive:
    members: list[Member] = []
    links: list[str] = []
    visited = 0

    def fail(error: OSError) -> None:
        raise error

    for folder, subfolders, files in os.walk(root, onerror=fail, followlinks=follow_links):
        visited += len(subfolders) + len(files)
        check_totals(root.name, visited // 2, 0, limits)
        for path in (Path(folder, child) for child in subfolders + files):
            name = str(path.relative_to(root))
            if path.is_symlink() and not follow_links:
                links.append(name)
            elif path.is_file() and not name.endswith("\\"):
                members.append(Member(path_parts(name), path.stat().st_size, path.read_bytes, path=path))
    return archive_of(root.resolve().name, members, links, limits)


def _existing(path: Path) -> Path:
    if not path.exists():
        raise SetupError(Problem(str(path), "there is no such file or folder", "check the path", code="not-found"))
    return path


def file_member(path: Path, name: str | None = None) -> Member:
    """Name a file on disk, which must exist."""
    return Member((name or path.name,), _existing(path).stat().st_size, path.read_bytes)


def open_uploaded_file(file: Member, limits: Limits) -> Archive:
    """Open a team's zip or single results file, within the limits."""
    name = file.parts[-1]
    check_totals(name, 0, file.size * 9 // 10, limits)  # a zip's headers may add a little
    data = file.read()
    if not is_zip(name, io.BytesIO(data)):
        check_totals(name, 1, len(data), limits)
        return Archive(name, (Member((name,), len(data), lambda: data),), is_single_file=True)
    # Counted before parsing, which would take seconds for a million entries. Half may be folders.
    check_totals(name, data.count(b"PK\x01\x02") // 2, 0, limits)
    return open_zip(name, io.BytesIO(data), limits, test_entries=True)


def open_upload(path: Path, limits: Limits) -> Archive:
    """Open a team's input, within the limits and without following links."""
    if _existing(path).is_dir():
        return _open_folder(path, limits, follow_links=False)
    return open_uploaded_file(file_member(path), limits)


def open_members(name: str, members: list[Member], limits: Limits) -> Archive:
    """Make an archive of files that are already listed."""
    return archive_of(name, members, [], limits)


def open_own(path: Path, follow_links: bool = True) -> Archive:
    """Open the user's own files, of any size."""
    if _existing(path).is_dir():
        return _open_folder(path, NO_LIMITS, follow_links)
    with path.open("rb") as stream:
        is_zipped = is_zip(path.name, stream)
    if is_zipped:
        return open_zip(path.name, path, NO_LIMITS)
    return Archive(path.name, (file_member(path),), is_single_file=True)


def in_memory(name: str, files: Mapping[str, bytes]) -> Archive:
    """Make an archive of names and bytes."""
    return open_members(name, [_held(file, data) for file, data in files.items()], NO_LIMITS)


def under(folder: str, files: Mapping[str, bytes]) -> dict[str, bytes]:
    """Put the files into a folder."""
    return {f"{folder}/{name}": data for name, data in files.items()}

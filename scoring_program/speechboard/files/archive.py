"""A zip, a folder or a single file, seen as one list of named files. Nothing is ever extracted."""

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
from functools import partial
from pathlib import Path

from speechboard.files.text import decode
from speechboard.problems import Problem, Refused, SetupError

MEGABYTE = 1_000_000
ARCHIVE_SUFFIXES = (".zip", ".rar", ".7z", ".tar", ".gz", ".tgz", ".bz2", ".xz", ".zst")
WORKER_FILE = "metadata"  # Codabench adds it to every upload
_OTHER_ARCHIVE_MARKS = (b"Rar!\x1a", b"7z\xbc\xaf", b"\x1f\x8b", b"\xfd7zXZ")
_ZIP_MARKS = (b"PK\x03\x04", b"PK\x05\x06")
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError, ValueError, OverflowError)
_ZIP_AGAIN = "make a new, ordinary zip with no password"
_ONLY_RESULTS = "send only your results: no audio, models or environments"


@dataclass(frozen=True)
class Limits:
    unpacked_mb: int
    entries: int
    text_characters: int
    file_mb: int
    lines: int


NO_LIMITS = Limits(*[10**12] * 5)


@dataclass(frozen=True)
class Member:
    parts: tuple[str, ...]
    size: int
    read: Callable[[], bytes]

    @property
    def name(self) -> str:
        return "/".join(self.parts)

    @property
    def base_name(self) -> str:
        return self.parts[-1].strip().casefold()

    @property
    def is_clutter(self) -> bool:
        return any(part.startswith((".", "~$")) or part == "__MACOSX" for part in self.parts)

    def text(self, limits: Limits = NO_LIMITS) -> str:
        if self.size > limits.file_mb * MEGABYTE:
            cause = f"it has {self.size:,} bytes, and the limit for one file is {limits.file_mb} MB"
            raise Refused(Problem(self.name, cause, "cut runaway outputs and extra fields"))
        text = decode(self.read(), self.name)
        if text.count("\n") > limits.lines:
            cause = f"it has more lines than the limit of {limits.lines:,}"
            raise Refused(Problem(self.name, cause, "keep one record for each item of this phase"))
        return text


@dataclass(frozen=True)
class Archive:
    name: str
    members: tuple[Member, ...]  # sorted, and without clutter
    links: tuple[str, ...] = ()  # not followed
    is_single_file: bool = False

    def named(self, base_name: str) -> list[Member]:
        return [member for member in self.members if member.base_name == base_name]

    def digest(self) -> str:
        """Of the names and contents, so zipping the same files again doesn't change it."""
        digest = hashlib.sha256()
        for member in self.members:
            name = "" if self.is_single_file else member.name
            digest.update(ascii((name, member.size)).encode() + member.read())
        return digest.hexdigest()


def _parts(name: str) -> tuple[str, ...]:
    # Drops ".." and a leading slash, as the worker's unzip does.
    return tuple(part for part in re.split(r"[/\\]", name) if part not in ("", ".", ".."))


def _held(name: str, data: bytes) -> Member:
    return Member(_parts(name), len(data), lambda: data)


def _archive(name: str, members: list[Member], links: list[str], limits: Limits) -> Archive:
    members = [member for member in members if member.parts not in ((), (WORKER_FILE,))]
    _check_totals(name, len(members) + len(links), sum(member.size for member in members), limits)
    kept = sorted((member for member in members if not member.is_clutter), key=lambda member: member.parts)
    return Archive(name, tuple(kept), tuple(sorted(links)))


def _check_totals(name: str, entries: int, size: int, limits: Limits) -> None:
    if entries > limits.entries:
        raise Refused(Problem(name, f"it has more entries than the limit of {limits.entries:,}", _ONLY_RESULTS))
    if size > limits.unpacked_mb * MEGABYTE:
        cause = f"unpacked, it is over the limit of {limits.unpacked_mb} MB"
        raise Refused(Problem(name, cause, _ONLY_RESULTS))


@contextmanager
def _zip_errors(name: str) -> Iterator[None]:
    try:
        yield
    except (*_ZIP_ERRORS, OSError) as error:
        cause = "the zip is truncated or damaged"
        if isinstance(error, NotImplementedError):
            cause = "the zip's compression method is not supported"
        raise Refused(Problem(name, cause, _ZIP_AGAIN)) from None


def _read_entry(name: str, zipped: zipfile.ZipFile, entry: zipfile.ZipInfo) -> bytes:
    # zipfile inflates bzip2 and LZMA without bound, so those go in sips: a size may lie.
    step = 64 if entry.compress_type in (zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA) else 1 << 20
    data = io.BytesIO()
    with _zip_errors(f"{name} ({entry.filename})"), zipped.open(entry) as stream:
        stream.MIN_READ_SIZE = step  # type: ignore[attr-defined]
        while chunk := stream.read(step):
            data.write(chunk)
    return data.getvalue()


def _open_zip(name: str, source: Path | io.BytesIO, limits: Limits) -> Archive:
    with _zip_errors(name):
        zipped = zipfile.ZipFile(source)
    members, links = [], []
    for entry in zipped.infolist():
        if entry.flag_bits & 1:
            raise Refused(Problem(name, "the zip is encrypted", _ZIP_AGAIN))
        if stat.S_ISLNK(entry.external_attr >> 16):
            links.append(entry.filename)
        elif not entry.filename.endswith(("/", "\\")):
            members.append(Member(_parts(entry.filename), entry.file_size, partial(_read_entry, name, zipped, entry)))
    return _archive(name, members, links, limits)


def _open_folder(root: Path, limits: Limits, follow_links: bool) -> Archive:
    members: list[Member] = []
    links: list[str] = []
    visited = 0

    def fail(error: OSError) -> None:
        raise error

    for folder, subfolders, files in os.walk(root, onerror=fail, followlinks=follow_links):
        visited += len(subfolders) + len(files)
        _check_totals(root.name, visited // 2, 0, limits)
        for path in (Path(folder, child) for child in subfolders + files):
            name = str(path.relative_to(root))
            if path.is_symlink() and not follow_links:
                links.append(name)
            elif path.is_file() and not name.endswith("\\"):
                members.append(Member(_parts(name), path.stat().st_size, path.read_bytes))
    return _archive(root.resolve().name, members, links, limits)


def _is_zip(name: str, start: bytes) -> bool:
    is_zip = start.startswith(_ZIP_MARKS)
    if start.startswith(_OTHER_ARCHIVE_MARKS) or (not is_zip and name.casefold().endswith(ARCHIVE_SUFFIXES)):
        raise Refused(Problem(name, "it is not a zip (rar, 7z and tar are not read)", _ZIP_AGAIN))
    return is_zip


def _existing(path: Path) -> Path:
    if not path.exists():
        raise SetupError(Problem(str(path), "there is no such file or folder", "check the path"))
    return path


def file_member(path: Path, name: str | None = None) -> Member:
    return Member((name or path.name,), _existing(path).stat().st_size, path.read_bytes)


def open_uploaded_file(file: Member, limits: Limits) -> Archive:
    name = file.parts[-1]
    _check_totals(name, 0, file.size * 9 // 10, limits)  # a zip's headers may add a little
    data = file.read()
    if not _is_zip(name, data[:8]):
        _check_totals(name, 1, len(data), limits)
        return Archive(name, (Member((name,), len(data), lambda: data),), is_single_file=True)
    # Counted before parsing, which would take seconds for a million entries. Half may be folders.
    _check_totals(name, data.count(b"PK\x01\x02") // 2, 0, limits)
    archive = _open_zip(name, io.BytesIO(data), limits)
    for member in archive.members:
        member.read()  # damage in any file stops the worker's unzip
    return archive


def open_upload(path: Path, limits: Limits) -> Archive:
    """A team's input: limited in size, and its links lead nowhere."""
    if _existing(path).is_dir():
        return _open_folder(path, limits, follow_links=False)
    return open_uploaded_file(file_member(path), limits)


def open_members(name: str, members: list[Member], limits: Limits) -> Archive:
    return _archive(name, members, [], limits)


def open_own(path: Path, follow_links: bool = True) -> Archive:
    """The user's own files: any size, and read only when asked."""
    if _existing(path).is_dir():
        return _open_folder(path, NO_LIMITS, follow_links)
    with path.open("rb") as stream:
        is_zip = _is_zip(path.name, stream.read(8))
    if is_zip:
        return _open_zip(path.name, path, NO_LIMITS)
    return Archive(path.name, (file_member(path),), is_single_file=True)


def in_memory(name: str, files: Mapping[str, bytes]) -> Archive:
    return open_members(name, [_held(file, data) for file, data in files.items()], NO_LIMITS)


def zip_bytes(files: Mapping[str, bytes]) -> bytes:
    """The same files always give the same bytes."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as zipped:
        for name in sorted(files):
            entry = zipfile.ZipInfo(name, date_time=(1980, 1, 1, 0, 0, 0))
            entry.create_system = 3
            entry.external_attr = (stat.S_IFREG | 0o644) << 16
            zipped.writestr(entry, files[name], zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def under(folder: str, files: Mapping[str, bytes]) -> dict[str, bytes]:
    return {f"{folder}/{name}": data for name, data in files.items()}

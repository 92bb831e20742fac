"""Opening a zip, a folder or a single file as one list of named files. Nothing is ever extracted."""

import io
import os
from collections.abc import Mapping
from pathlib import Path

from speechboard.files.members import (
    MEGABYTE,
    NO_LIMITS,
    WORKER_FILE,
    Archive,
    Limits,
    Member,
    archive_of,
    check_totals,
    path_parts,
)
from speechboard.files.zips import ARCHIVE_SUFFIXES, is_zip, open_zip, zip_bytes
from speechboard.problems import Problem, SetupError

__all__ = [
    "ARCHIVE_SUFFIXES",
    "MEGABYTE",
    "NO_LIMITS",
    "WORKER_FILE",
    "Archive",
    "Limits",
    "Member",
    "file_member",
    "in_memory",
    "open_members",
    "open_own",
    "open_upload",
    "open_uploaded_file",
    "under",
    "zip_bytes",
]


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
        raise SetupError(Problem(str(path), "there is no such file or folder", "check the path"))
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

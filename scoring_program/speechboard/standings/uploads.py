"""The uploads in a folder or zip, named for their teams or as Codabench's download names them."""

import re
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from functools import partial
from pathlib import Path

from speechboard.files.archive import (
    ARCHIVE_SUFFIXES,
    Archive,
    Limits,
    Member,
    open_members,
    open_own,
    open_upload,
    open_uploaded_file,
)
from speechboard.problems import Findings, Problem, SetupError, organiser_input

# The colon becomes an underscore inside a bulk download, and other signs on some file systems.
_DOWNLOAD_NAME = re.compile(r"(\d{1,18})_(.+?)_PhaseId(\d{1,18})_(\d{4}-\d\d-\d\d)\D(\d\d-\d\d)_(.*)", re.DOTALL)
_UPLOAD_SUFFIXES = (*ARCHIVE_SUFFIXES, ".jsonl", ".json", ".ndjson")
_FAILED_DOWNLOADS = "failed.txt"


@dataclass(frozen=True)
class Upload:
    name: str
    account: str
    open: Callable[[], Archive]
    id: int | None = None
    phase_id: int | None = None
    day: date | None = None
    stamp: tuple[str, ...] = ()  # what a re-run's copy shares with its original


def _upload(name: str, is_folder: bool, opener: Callable[[], Archive]) -> Upload:
    if match := _DOWNLOAD_NAME.fullmatch(name):
        with suppress(ValueError):
            day = date.fromisoformat(match[4])
            return Upload(name, match[2], opener, int(match[1]), int(match[3]), day, match.groups()[1:])
    return Upload(name, name if is_folder else name.rpartition(".")[0], opener)


def _is_upload_file(name: str, findings: Findings) -> bool:
    if name == _FAILED_DOWNLOADS:
        findings.warn(f"The download has a {name}: the platform left uploads out of it. Fetch those one by one.")
    elif name.casefold().endswith(_UPLOAD_SUFFIXES) or _DOWNLOAD_NAME.fullmatch(name):
        return True
    else:
        findings.warn("Not taken for a submission", name)
    return False


def _in_folder(folder: Path, limits: Limits, others: Collection[Path], findings: Findings) -> list[Upload]:
    paths = [path for path in sorted(folder.iterdir()) if path.resolve() not in others]
    paths = [path for path in paths if not Member((path.name,), 0, bytes).is_clutter]
    if len(paths) == 1 and paths[0].is_dir() and _is_wrapper([child.name for child in paths[0].iterdir()]):
        return _in_folder(paths[0], limits, others, findings)
    return [
        _upload(path.name, path.is_dir(), partial(open_upload, path, limits))
        for path in paths
        if path.is_dir() or _is_upload_file(path.name, findings)
    ]


def _is_wrapper(names: list[str]) -> bool:
    return any(name.casefold().endswith(".zip") or _DOWNLOAD_NAME.fullmatch(name) for name in names)


def _in_zip(members: list[Member], stem: str, limits: Limits, findings: Findings) -> list[Upload]:
    folders: dict[str, list[Member]] = {}
    for member in members:
        if len(member.parts) > 1:
            folders.setdefault(member.parts[0], []).append(replace(member, parts=member.parts[1:]))
    files = [member for member in members if len(member.parts) == 1]
    if len(folders) == 1 and not files:
        ((name, inside),) = folders.items()
        if name == stem or _is_wrapper([member.parts[0] for member in inside]):
            return _in_zip(inside, "", limits, findings)
    uploads = [_upload(name, True, partial(open_members, name, inside, limits)) for name, inside in folders.items()]
    return uploads + [
        _upload(member.name, False, partial(open_uploaded_file, member, limits))
        for member in files
        if _is_upload_file(member.name, findings)
    ]


def find_uploads(source: Path, limits: Limits, others: Collection[Path], findings: Findings) -> list[Upload]:
    """`others` are the command's own paths, which may lie in the same folder."""
    if source.is_dir():
        uploads = _in_folder(source, limits, {path.resolve() for path in others}, findings)
    else:
        with organiser_input():
            uploads = _in_zip(list(open_own(source).members), source.stem, limits, findings)
    if not uploads:
        raise SetupError(Problem(str(source), "it holds no submissions", "give a folder or zip with a zip for each"))
    return sorted(uploads, key=lambda upload: (upload.id or 0, upload.name))

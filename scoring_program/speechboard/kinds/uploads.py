"""The rules that an upload follows whatever its kind: which files are never read, and which copy wins."""

import hashlib
from collections.abc import Iterable
from contextlib import suppress
from functools import partial

from speechboard.challenge.manifest import MANIFEST, read_manifest
from speechboard.files.archive import Archive, Member
from speechboard.files.members import path_parts
from speechboard.files.output import RECORD, recorded_results
from speechboard.problems import Problem, Refused

Path = tuple[str, ...]  # of a file or folder inside an upload

_SYSTEM_FILES = ("thumbs.db", "desktop.ini", "icon")
_BASELINE_FOLDER = "baseline"
_LONGEST_RECORD = 1_000_000


def lies_in(path: Path, folder: Path) -> bool:
    """Tell whether a path lies somewhere below a folder."""
    return len(path) > len(folder) and path[: len(folder)] == folder


def wrapper_depth(members: Iterable[Member]) -> int:
    """Count the folders that hold the whole upload, whose names say nothing about its parts."""
    depth = 0
    for names in zip(*(member.parts[:-1] for member in members), strict=False):
        if len(set(names)) > 1:
            break
        depth += 1
    return depth


def _refuse_link(name: str) -> bytes:
    raise Refused(Problem(name, "it is a symbolic link, and links are not followed", "send the file itself"))


def visible_files(archive: Archive) -> list[Member]:
    """List an upload's files without clutter. A link that wasn't followed is a file that can't be read."""
    members = [member for member in archive.members if member.base_name not in _SYSTEM_FILES]
    links = [Member(path_parts(link), 1, partial(_refuse_link, link)) for link in archive.links]
    return members + [link for link in links if not link.is_clutter]


def _own_results(archive: Archive) -> set[Path]:
    """List what speechboard wrote into the folder, such as a report that quotes the references."""
    hashes: dict[Path, list[str]] = {}
    for record in archive.hidden:
        if record.parts[-1] == RECORD and record.size < _LONGEST_RECORD:
            for name, known in recorded_results(record.read()).items():
                hashes[record.parts[:-1] + path_parts(name)] = known
    listed = [member for member in archive.members if member.parts in hashes]
    return {member.parts for member in listed if hashlib.sha256(member.read()).hexdigest() in hashes[member.parts]}


def _reference_paths(archive: Archive) -> set[Path]:
    """List the files and folders that a reference.json shows to be references."""
    paths: set[Path] = set()
    for member in archive.named(MANIFEST):
        if member.size > _LONGEST_RECORD or not member.is_text():
            continue
        with suppress(Refused):
            manifest, folder = read_manifest(Archive(archive.name, (member,))), member.parts[:-1]
            if manifest.files:
                paths.update(folder + path_parts(name) for name in (*manifest.files, _BASELINE_FOLDER))
            elif manifest.split or manifest.phase:
                is_whole_upload = len(folder) <= wrapper_depth(archive.members)
                paths.add(member.parts if is_whole_upload else folder)
    return paths


def team_files(archive: Archive) -> list[Member]:
    """List the files that may be a team's entry: not clutter, references or speechboard's own results."""
    never_read = _own_results(archive) | _reference_paths(archive)
    members = visible_files(archive)
    if not never_read:
        return members
    kept = []
    for member in members:
        if not any(member.parts[:depth] in never_read for depth in range(1, len(member.parts) + 1)):
            kept.append(member)
    return kept

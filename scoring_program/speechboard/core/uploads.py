"""What every upload shares, whatever its kind: the files that are never read, and system.json."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from speechboard.core.files.archive import Archive, Limits, Member, path_parts
from speechboard.core.files.documents import Checker, KeyPath, Schema, key_name, parse_json
from speechboard.core.files.output import RECORD, recorded_results
from speechboard.core.manifest import MANIFEST, read_manifest
from speechboard.core.problems import Findings, Problem, Refused, nearest, shorten, some

InnerPath = tuple[str, ...]  # of a file or folder inside an upload

_SYSTEM_FILES = ("thumbs.db", "desktop.ini", "icon")
_BASELINE_FOLDER = "baseline"
_LONGEST_RECORD = 1_000_000

DECLARATION = "system.json"
# An editor that hides endings adds its own.
DECLARATION_NAMES = (DECLARATION, f"{DECLARATION}.txt", f"{DECLARATION}.json")
DECLARATION_ROLE = "the declaration of the system"
_MOST_VALUES = 5_000
_IGNORED = f"Ignored in {DECLARATION}"


def lies_in(path: InnerPath, folder: InnerPath) -> bool:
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
    raise Refused(
        Problem(name, "it is a symbolic link, and links are not followed", "send the file itself", code="symbolic-link")
    )


def visible_files(archive: Archive) -> list[Member]:
    """List an upload's files without clutter. A link that wasn't followed is a file that can't be read."""
    members = [member for member in archive.members if member.base_name not in _SYSTEM_FILES]
    links = [Member(path_parts(link), 1, partial(_refuse_link, link)) for link in archive.links]
    return members + [link for link in links if not link.is_clutter]


def _own_results(archive: Archive) -> set[InnerPath]:
    """List what speechboard wrote into the folder, such as a report that quotes the references."""
    hashes: dict[InnerPath, list[str]] = {}
    for record in archive.hidden:
        if record.parts[-1] == RECORD and record.size < _LONGEST_RECORD:
            for name, known in recorded_results(record.read()).items():
                hashes[record.parts[:-1] + path_parts(name)] = known
    listed = [member for member in archive.members if member.parts in hashes]
    return {member.parts for member in listed if hashlib.sha256(member.read()).hexdigest() in hashes[member.parts]}


def _reference_paths(archive: Archive) -> set[InnerPath]:
    """List the files and folders that a reference.json shows to be references."""
    paths: set[InnerPath] = set()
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


def find_declaration(
    members: Sequence[Member], folders: Iterable[tuple[str, ...]], findings: Findings
) -> Member | None:
    """Find the system.json that lies in one of the entry's folders, or else nearest above it."""
    by_folder: dict[tuple[str, ...], list[Member]] = {}
    for member in members:
        if member.base_name in DECLARATION_NAMES and member.is_text():
            by_folder.setdefault(member.parts[:-1], []).append(member)
    nearest_files: dict[str, Member] = {}
    for folder in folders:
        above = [folder[:depth] for depth in range(len(folder), -1, -1) if folder[:depth] in by_folder]
        if above:
            nearest_files |= {member.name: member for member in by_folder[above[0]]}
    if not nearest_files:
        if by_folder:
            names = [files[0].name for files in by_folder.values()]
            findings.warn(f"A {DECLARATION} is read only beside the entry or above it, so not", *names)
        return None
    first, *others = nearest_files.values()
    if any(other.size != first.size or other.read().split() != first.read().split() for other in others):
        findings.add(
            Problem(
                some(nearest_files),
                "these declarations differ",
                "leave all but one out of the upload",
                code="declarations-differ",
            )
        )
    return first


def _unquoted(value: Any, schema: Schema) -> Any:
    """Read a number, `true` or `false` that stands in quotes, where the schema wants no text."""
    if isinstance(value, str) and "string" not in schema["type"]:
        with suppress(ValueError, RecursionError):
            return json.loads(value.casefold().replace("_", ""), parse_constant=str)
    return value


def _understood_keys(values: dict[str, Any], schema: Schema, path: KeyPath, findings: Findings) -> dict[str, Any]:
    known = schema.get("properties", {})
    understood = {}
    for key, value in values.items():
        if own_schema := known.get(key, schema.get("additionalProperties")):
            understood[key] = _understood(value, own_schema, (*path, key), findings)
        elif key != "$schema":
            guess = nearest(key, known.keys() - values.keys(), cutoff=0.75)
            findings.warn(f"Unknown keys in {DECLARATION} were ignored", f"{key} (for {guess}?)" if guess else key)
    return {key: value for key, value in understood.items() if value is not None}


def _understood(value: Any, schema: Schema, path: KeyPath, findings: Findings) -> Any:
    """Return as much of a value as fits its schema, or None."""
    if value is None:
        return None
    if isinstance(value, dict) and "object" in schema["type"]:
        return _understood_keys(value, schema, path, findings)
    if isinstance(value, list) and "array" in schema["type"]:
        items = [_understood(item, schema["items"], (*path, index), findings) for index, item in enumerate(value)]
        return [item for item in items if item is not None]
    value = _unquoted(value, schema)
    if problems := Checker(schema).problems(value, DECLARATION):
        findings.warn(f"{_IGNORED}: `{shorten(key_name(path) or 'everything')}`. To declare it, {problems[0].fix}.")
        return None
    return value


def read_declaration(member: Member | None, schema: Schema, limits: Limits, findings: Findings) -> dict[str, Any]:
    """Return the values of a system.json that fit the schema."""
    if member is None:
        return {}
    try:
        text = member.text(replace(limits, file_mb=1))
        if text.count(",") > _MOST_VALUES:
            cause = f"it holds more than {_MOST_VALUES:,} values"
            raise Refused(Problem(member.name, cause, "keep only the keys of the example", code="too-many-values"))
        values = parse_json(text, member.name, {})
    except Refused as refusal:
        findings.warn(f"Nothing is declared. {refusal.problems[0]}")
        return {}
    return _understood(values, schema, (), findings) or {}

"""A team's system.json. What can't be understood in it gets a warning, and costs no entry."""

import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from speechboard.files.documents import parse_json
from speechboard.files.members import Limits, Member
from speechboard.files.schema import Checker, KeyPath, Schema, key_name
from speechboard.problems import Findings, Problem, Refused, nearest, shorten, some

DECLARATION = "system.json"
# An editor that hides endings adds its own.
DECLARATION_NAMES = (DECLARATION, f"{DECLARATION}.txt", f"{DECLARATION}.json")
DECLARATION_ROLE = "the declaration of the system"
_MOST_VALUES = 5_000
_IGNORED = f"Ignored in {DECLARATION}"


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
        findings.add(Problem(some(nearest_files), "these declarations differ", "leave all but one out of the upload"))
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
            raise Refused(Problem(member.name, cause, "keep only the keys of the example"))
        values = parse_json(text, member.name, {})
    except Refused as refusal:
        findings.warn(f"Nothing is declared. {refusal.problems[0]}")
        return {}
    return _understood(values, schema, (), findings) or {}

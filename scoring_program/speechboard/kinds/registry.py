"""The kinds of challenge, and the way from a challenge's name or file to a `Challenge`."""

import importlib
import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import yaml

from speechboard.core.challenge import Challenge
from speechboard.core.edition import CHALLENGE_FILE, FORMAT, challenge_schema, read_settings
from speechboard.core.files.archive import file_member
from speechboard.core.files.documents import Checker, Document, Schema, checked_yaml, compose_yaml
from speechboard.core.migrations import adapt_common_schema
from speechboard.core.paths import PathName
from speechboard.core.problems import Problem, Refused, nearest, organiser_input, refuse_all

ChallengeName = PathName | Challenge


def _asr() -> type[Challenge]:
    from speechboard.kinds.asr.challenge import AsrChallenge

    return AsrChallenge


def _notes() -> type[Challenge]:
    from speechboard.kinds.notes.challenge import NotesChallenge

    return NotesChallenge


# By the `kind` of a challenge file. Each is imported when it is asked for, since a bundle carries only its own.
KINDS: dict[str, Callable[[], type[Challenge]]] = {"asr": _asr, "notes": _notes}


def built_in() -> dict[str, Path]:
    """Return the challenge files that come with speechboard, by name."""
    paths = Path(__file__).parent.glob("*/organiser/challenges/*.yaml")
    return {path.stem: path for path in sorted(paths, reverse=True)}


def challenge_path(name: ChallengeName) -> Path:
    """Return the file that a challenge's name stands for, without reading it."""
    if isinstance(name, Challenge):
        return Path(name.settings.document.file)
    path = built_in().get(os.fspath(name).casefold(), Path(name))
    return path / CHALLENGE_FILE if path.is_dir() else path


def _existing_path(name: PathName) -> Path:
    path = challenge_path(name)
    if not path.is_file():
        known = sorted(built_in())
        guess = nearest(os.fspath(name), known, cutoff=0.6)
        fix = f"did you mean {guess}?" if guess else f"give {', '.join(known)} or the path of a challenge file"
        raise Refused(Problem(os.fspath(name), "there is no such challenge", fix, code="unknown-challenge"))
    return path


def _kind(top_level: Mapping[str, yaml.Node], file: str) -> type[Challenge]:
    node = top_level.get("kind")
    name = str(node.value).strip().casefold() if node else ""
    if name not in KINDS:
        fix = f"give `kind:` one of {', '.join(KINDS)}; `speechboard init` writes a whole file"
        raise Refused(
            Problem(
                file, "`kind` is missing or unknown", fix, node.start_mark.line + 1 if node else 1, code="unknown-kind"
            )
        )
    return KINDS[name]()


def _is_format1(top_level: Mapping[str, yaml.Node]) -> bool:
    if "format" in top_level:
        return str(top_level["format"].value).strip() == "1"
    return "tasks" not in top_level  # format 1 didn't have to state its number


def _with_overrides(document: Document, schema: Schema, overrides: Mapping[str, str | None]) -> Document:
    values: dict[str, Any] = dict(document.value)
    for key, value in overrides.items():
        flag = f"--{key.replace('_', '-')}"
        if value is None:
            continue
        if key not in schema["properties"]:
            raise Refused(
                Problem(
                    flag,
                    f"a challenge of the kind {values['kind']} has no such setting",
                    "drop it",
                    code="not-for-this-kind",
                )
            )
        refuse_all(Checker({"properties": schema["properties"]}).problems({key: value}, flag))
        values[key] = value
        if "languages" in values:  # a flag also outranks a language's own setting
            stating = {code: own | {key: value} for code, own in values["languages"].items() if key in own}
            values["languages"] = values["languages"] | stating
    return replace(document, value=values)


def _read(path: Path, overrides: Mapping[str, str | None]) -> Challenge:
    node = compose_yaml(file_member(path, str(path)).text(), str(path))
    top_level = {str(key.value): value for key, value in node.value} if isinstance(node, yaml.MappingNode) else {}
    kind = _kind(top_level, str(path))
    schema = challenge_schema(kind.folder, kind.metrics)
    format1 = None
    if _is_format1(top_level) and (kind.folder / "format1.py").is_file():
        format1 = importlib.import_module(f"speechboard.kinds.{kind.folder.name}.format1")
    if format1:
        adapt_common_schema(schema)
        format1.adapt_schema(schema)
    document = checked_yaml(node, str(path), schema)
    if not format1:  # a default in place of a forgotten value could change the winner
        fix = "fill it in, or remove the key to get its default"
        refuse_all([document.problem(key, "is blank", fix, code="blank-value") for key in document.blank_choices])
    values = format1.upgrade(document.value) if format1 else document.value
    document = replace(document, value=values | {"format": FORMAT, "kind": kind.folder.name})
    settings = read_settings(_with_overrides(document, schema, overrides), path.parent, 1 if format1 else FORMAT)
    return kind(settings)  # type: ignore[call-arg]  # each kind works out its own parts


def open_challenge(
    name: ChallengeName, *, normalise: str | None = None, ner_model: PathName | None = None, image: str | None = None
) -> Challenge:
    """Read a built-in challenge or a challenge file. The options replace the file's keys of the same names."""
    overrides = {"normalise": normalise, "ner_model": ner_model and os.fspath(ner_model), "image": image}
    if isinstance(name, Challenge) and not any(overrides.values()):
        return name
    with organiser_input():
        path = challenge_path(name) if isinstance(name, Challenge) else _existing_path(name)
        return _read(path, {key: str(value) for key, value in overrides.items() if value})

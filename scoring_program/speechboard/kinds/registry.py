"""The kinds of challenge, and the way from a challenge's name or file to a `Challenge`."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path

import yaml

from speechboard.core.challenge import Challenge
from speechboard.core.edition import CHALLENGE_FILE, FORMAT, ChallengeFile, Settings, challenge_schema, read_phases
from speechboard.core.files.archive import file_member
from speechboard.core.files.documents import Checker, Schema, as_model, checked_yaml, compose_yaml, top_level_nodes
from speechboard.core.migrations import read_older_challenge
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


def _kind_name(root: yaml.Node, file: str) -> str:
    node = top_level_nodes(root).get("kind")
    name = str(node.value).strip().casefold() if node else ""
    if name not in KINDS:
        fix = f"give `kind:` one of {', '.join(KINDS)}; `speechboard init` writes a whole file"
        line = node.start_mark.line + 1 if node else 1
        raise Refused(Problem(file, "`kind` is missing or unknown", fix, line, code="unknown-kind"))
    return name


def _with_flags(stated: ChallengeFile, schema: Schema, flags: Mapping[str, str]) -> ChallengeFile:
    for key, value in flags.items():
        flag = f"--{key.replace('_', '-')}"
        if key not in schema["properties"]:
            cause = f"a challenge of the kind {stated.kind} has no such setting"
            raise Refused(Problem(flag, cause, "drop it", code="not-for-this-kind"))
        refuse_all(Checker({"properties": schema["properties"]}).problems({key: value}, flag))
        stated = stated.with_flag(key, value)
    return stated


def _read(path: Path, flags: Mapping[str, str]) -> Challenge:
    file = str(path)
    node = compose_yaml(file_member(path, file).text(), file)
    kind_name = _kind_name(node, file)
    kind = KINDS[kind_name]()
    schema = challenge_schema(kind.file_model, kind.metrics)
    older = read_older_challenge(node, file, kind_name, schema)
    document, upgrade_page = older or (checked_yaml(node, file, schema), None)
    # A default in place of a forgotten value could change the winner.
    fix = "fill it in, or remove the key to get its default"
    refuse_all([document.problem(key, "is blank", fix, code="blank-value") for key in document.blank_choices])
    stated = as_model(document.value | {"format": FORMAT, "kind": kind_name}, file, kind.file_model)
    stated = _with_flags(stated, schema, flags)
    settings = Settings(stated, document, read_phases(stated, document), upgrade_page)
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

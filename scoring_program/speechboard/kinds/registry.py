"""The kinds of challenge, and the way from a challenge's name or file to a `Challenge`."""

import os
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any

import yaml

from speechboard.core.challenge import Challenge
from speechboard.core.edition import CHALLENGE_FILE, FORMAT, ChallengeFile, Settings, challenge_schema, read_phases
from speechboard.core.files.archive import file_member
from speechboard.core.files.documents import (
    Checker,
    Schema,
    as_model,
    checked_yaml,
    compose_yaml,
    top_level_nodes,
    typed_yaml,
)
from speechboard.core.metrics.cleaning_keys import GivenCleaning, as_stated
from speechboard.core.migrations import read_older_challenge
from speechboard.core.paths import PathName
from speechboard.core.problems import Problem, Refused, SetupError, nearest, organiser_input, refuse_all

ChallengeName = PathName | Challenge
PLAIN = "wer"  # the built-in challenge that is no competition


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


def _with_flags(stated: ChallengeFile, schema: Schema, flags: Mapping[str, Any]) -> ChallengeFile:
    for key, value in flags.items():
        flag = f"--{key.replace('_', '-')}"
        if key not in schema["properties"]:
            cause = f"a challenge of the kind {stated.kind} has no such setting"
            raise Refused(Problem(flag, cause, "drop it", code="not-for-this-kind"))
        if key == "normalise":  # it may hold a function, which no schema describes
            stated = stated.with_flag(key, as_stated(value, flag))
        else:
            refuse_all(Checker({"properties": schema["properties"]}).problems({key: str(value)}, flag))
            stated = stated.with_flag(key, str(value))
    return stated


def _restore_spaces(node: yaml.Node, value: Any, keys: Collection[str]) -> None:
    """Give the texts under some keys back the spaces at their ends, which reading trims."""
    if isinstance(node, yaml.SequenceNode) and isinstance(value, list):
        for item_node, item in zip(node.value, value, strict=False):
            _restore_spaces(item_node, item, keys)
    elif isinstance(value, dict):
        for key, child in top_level_nodes(node).items():
            if key in keys and isinstance(value.get(key), str):
                value[key] = child.value.rstrip("\n") if getattr(child, "style", "") in ("|", ">") else child.value
            else:
                _restore_spaces(child, value.get(key), keys)


def _read(path: Path, flags: Mapping[str, Any], may_run_code: bool = True) -> Challenge:
    file = str(path)
    node = compose_yaml(file_member(path, file).text(), file)
    kind_name = _kind_name(node, file)
    kind = KINDS[kind_name]()
    schema = challenge_schema(kind.file_model, kind.metrics)
    older = read_older_challenge(node, file, kind_name, schema)
    read = typed_yaml if path in built_in().values() else checked_yaml  # a test checks the built-in files
    document, upgrade_page = older or (read(node, file, schema), None)
    # A default in place of a forgotten value could change the winner.
    fix = "fill it in, or remove the key to get its default"
    refuse_all([document.problem(key, "is blank", fix, code="blank-value") for key in document.blank_choices])
    _restore_spaces(node, document.value, kind.file_model.verbatim_keys)
    stated = as_model(document.value | {"format": FORMAT, "kind": kind_name}, file, kind.file_model)
    stated = _with_flags(stated, schema, flags)
    if not may_run_code:
        stated = stated.without_code()
    settings = Settings(stated, document, read_phases(stated, document), upgrade_page)
    return kind(settings)  # type: ignore[call-arg]  # each kind works out its own parts


def _is_plain(name: ChallengeName) -> bool:
    return isinstance(name, str) and name.casefold() == PLAIN


def open_challenge(
    name: ChallengeName,
    *,
    normalise: GivenCleaning | None = None,
    ner_model: PathName | None = None,
    image: str | None = None,
) -> Challenge:
    """Read a built-in challenge or a challenge file. The options replace the file's keys of the same names."""
    if _is_plain(name):
        cause = "it is no competition, so only `score`, `compare` and `explore` take it"
        fix = "name a competition's challenge, such as asr; `speechboard init asr` starts one of your own"
        raise SetupError(Problem(PLAIN, cause, fix, code="not-a-competition"))
    given = {"normalise": normalise, "ner_model": ner_model and os.fspath(ner_model), "image": image}
    overrides = {key: value for key, value in given.items() if value not in (None, "")}
    if isinstance(name, Challenge) and not overrides:
        return name
    with organiser_input():
        path = challenge_path(name) if isinstance(name, Challenge) else _existing_path(name)
        return _read(path, overrides)


def open_without_code(path: Path) -> Challenge:
    """Read someone else's challenge file, and leave out what would run a file that it names. It serves only checks."""
    with organiser_input():
        return _read(path, {}, may_run_code=False)


def open_for_scores(
    name: ChallengeName,
    *,
    normalise: GivenCleaning | None = None,
    ner_model: PathName | None = None,
    format: str | None = None,
) -> Challenge:
    """Open a challenge as `open_challenge` does, or `wer`, which can only be scored. `format` is that of its files."""
    if not _is_plain(name):
        if format is not None:
            cause = f"only `{PLAIN}` takes it, since a competition has its own formats"
            raise SetupError(Problem("--format", cause, "drop it", code="not-for-this-kind"))
        return open_challenge(name, normalise=normalise, ner_model=ner_model)
    opened = open_challenge(challenge_path(name).absolute(), normalise=normalise, ner_model=ner_model)
    from speechboard.kinds.asr.team.plain.challenge import PlainChallenge

    return PlainChallenge(opened.settings, format)  # type: ignore[arg-type]  # the file is of the kind asr

"""The key `normalise`: what a challenge file or the Python API may give, and the steps that this stands for."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, field, structs

from speechboard.core.files.archive import file_member
from speechboard.core.files.documents import Checker, Document, KeyPath, Keys, as_model, key_name, schema_of
from speechboard.core.metrics.cleaning import STEP_NAMES, CleaningSteps, Step
from speechboard.core.metrics.own_steps import FileFunction, GivenFunction, Replacement
from speechboard.core.problems import Problem, Refused, refuse_all, shorten

_FUNCTION = Meta(pattern=r"^.+\.py:\w+$", description='A Python file and a function in it, such as "clean.py:clean"')
_STEPS = Meta(min_length=1, description="A list of steps, such as [unicode, drop_marks]")


class StepKeys(Keys, frozen=True, kw_only=True):
    """A step that is more than a name."""

    replace: Annotated[str, Meta(description="A regular expression, in single quotes")] | None = None
    text: Annotated[str, Meta(description="What each match becomes, in quotes")] | None = field(
        default=None, name="with"
    )
    python: Annotated[str, _FUNCTION] | None = None


_Name = Annotated[str, Meta(extra_json_schema={"enum": list(STEP_NAMES)})]
StatedCleaning = _Name | Annotated[tuple[_Name | StepKeys, ...], _STEPS]
_GivenStep = str | Mapping[str, str] | Callable[[str], str]
GivenCleaning = _GivenStep | Sequence[_GivenStep]


def _listed(cleaning: Any) -> Sequence[Any]:
    return cleaning if isinstance(cleaning, list | tuple) else [cleaning]


def _given_step(step: Any, place: str) -> Any:
    if callable(step):
        return step
    if isinstance(step, str) and step in STEP_NAMES:
        return str(step)
    if not isinstance(step, Mapping):
        fix = f"use one of {', '.join(STEP_NAMES)}, a list of steps, or a function"
        raise Refused(Problem(place, f"there is no cleaning `{shorten(str(step))}`", fix, code="unknown-cleaning"))
    refuse_all(Checker(schema_of(StepKeys, nulls=False)).problems(dict(step), place))
    keys = as_model(dict(step), place, StepKeys)
    return structs.replace(keys, python=str(Path.cwd() / keys.python)) if keys.python else keys


def as_stated(given: GivenCleaning, place: str) -> StatedCleaning:
    """Check what the API was given, and return it as a file would state it. A function stays as it is.

    The path of a Python file starts at the current folder.
    """
    steps = tuple(_given_step(step, place) for step in _listed(given))
    if not steps:
        raise Refused(Problem(place, "it lists no step", 'give "none" for no cleaning', code="too-few-values"))
    return str(given) if isinstance(given, str) else steps


def _file_function(stated: str, document: Document, path: KeyPath) -> FileFunction:
    name, _, function = stated.rpartition(":")
    file = Path(document.file).parent / name
    if not file.is_file():
        cause, fix = f"names {shorten(name)}, which is not there", "put that file beside the challenge file"
        raise Refused(document.problem(path, cause, fix, code="missing-file"))
    return FileFunction(file, file_member(file).read(), function)


def _step(stated: Any, document: Document, path: KeyPath) -> Step:
    if isinstance(stated, str):
        return stated
    place = f"`{key_name(path)}`"
    if callable(stated):
        return GivenFunction(stated, place)
    if stated.python and stated.replace is None and stated.text is None:
        return _file_function(stated.python, document, path)
    if stated.python or not stated.replace or stated.text is None:
        fix = """write {replace: 'PATTERN', with: 'TEXT'}, where TEXT may be empty, or {python: "FILE:FUNCTION"}"""
        raise Refused(document.problem(path, "is not a whole step", fix, code="invalid-step"))
    try:
        return Replacement(stated.replace, stated.text, place)
    except ValueError as error:
        fix = "correct it, and put it in single quotes, where a backslash stays as it is"
        raise Refused(document.problem(path, f"can't be used ({error})", fix, code="invalid-pattern")) from None


def read_cleaning(stated: StatedCleaning, document: Document, path: KeyPath) -> CleaningSteps:
    """Return the cleaning that a key stands for, or refuse it by key and line. This runs no Python file."""
    steps = [_step(step, document, (*path, index)) for index, step in enumerate(_listed(stated))]
    return CleaningSteps(tuple(steps))


def python_files(stated: StatedCleaning | None) -> list[str]:
    """List the Python files that a key names."""
    return [step.python.rpartition(":")[0] for step in _listed(stated) if isinstance(step, StepKeys) and step.python]


def with_functions_replaced(stated: StatedCleaning, replacement: Callable[[str], str | StepKeys]) -> StatedCleaning:
    """Return a key in which each Python step has become what `replacement` gives for its FILE:FUNCTION."""
    if isinstance(stated, str):
        return stated
    return tuple(replacement(step.python) if isinstance(step, StepKeys) and step.python else step for step in stated)

"""A team's system.json, and the track's rules that it breaks."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from speechboard.files.archive import Member
from speechboard.files.declaration import DECLARATION, read_declaration
from speechboard.files.schema import load_schema
from speechboard.files.table import heading
from speechboard.problems import Findings, Problem, shorten, some

from .rules import Rules

_SCHEMA = Path(__file__).with_name("schemas") / "system.schema.json"
_CORRECT = "correct the declaration, or enter a system that keeps the rule"


@dataclass(frozen=True)
class System:
    """What a team declares of its system. What it leaves out breaks no rule."""

    team: str
    description: str
    track: str
    is_cascade: bool
    uses_tools: bool
    attests: bool
    parameters: int | None  # of all the models together
    closed_models: tuple[str, ...]


def read_system(rules: Rules, declaration: Member | None, findings: Findings) -> System:
    """Read an upload's system.json, if it has one."""
    values = read_declaration(declaration, load_schema(_SCHEMA), rules.limits, findings)
    models = values.get("models", [])
    if len(models) > 1 and not rules.allows_tools:
        findings.warn(f"The {rules.track} track allows one model, so those in {DECLARATION} must be parts of one.")
    parameters = sum(int(model.get("parameters", 0)) for model in models)
    closed = [model for model in models if not model.get("open_weights", True)]
    return System(
        team=values.get("team", ""),
        description=values.get("system", ""),
        track=values.get("track", rules.track),
        is_cascade=heading(values.get("pipeline", "")) == "cascade",
        uses_tools=values.get("tool_use", False),
        attests=values.get("attestation", True),
        parameters=parameters or None,
        closed_models=tuple(model.get("name", "one with no name") for model in closed),
    )


def _entry_faults(rules: Rules, system: System) -> Iterator[tuple[str, str]]:
    track = f"the {rules.track} track"
    declared, own = heading(system.track), heading(rules.track)
    if own not in declared and declared not in own:
        cause = f"it declares the track `{shorten(system.track)}`, and this is {track}"
        yield cause, "upload to that track's competition, or correct `track`"
    if system.parameters and system.parameters > rules.max_parameters:
        yield (
            f"its {system.parameters:,} parameters break {track}'s parameter cap of {rules.max_parameters:,}",
            _CORRECT,
        )
    if system.uses_tools and not rules.allows_tools:
        yield f"{track} allows no tool use, agents or retrieval", _CORRECT
    if system.closed_models:
        yield f"every model must have open weights, and these don't: {some(system.closed_models)}", _CORRECT
    if not system.attests:
        yield "`attestation` must be true: it confirms the rules in the terms that a file can't show", _CORRECT


def broken_rules(rules: Rules, system: System, as_entry: bool) -> list[Problem]:
    """List the rules that a system breaks. A cascade is no entry, so at home the rules for entries don't bind it."""
    if not system.is_cascade:
        return [Problem(DECLARATION, cause, fix) for cause, fix in _entry_faults(rules, system)]
    if not as_entry:
        return []
    cause = "a cascade can't enter: the rules allow no transcript between components"
    return [Problem(DECLARATION, cause, "enter an end-to-end system; `score` rates a cascade at home")]

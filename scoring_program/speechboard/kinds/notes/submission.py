"""Reading a team's notes and its system.json, and holding them to the track's rules and limits."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from speechboard.core.files.archive import Archive, Member
from speechboard.core.files.documents import load_schema
from speechboard.core.files.tables import heading
from speechboard.core.problems import Findings, Problem, Refused, shorten, some
from speechboard.core.texts import Admission, Reference, Submission, Texts
from speechboard.core.uploads import (
    DECLARATION,
    DECLARATION_NAMES,
    DECLARATION_ROLE,
    find_declaration,
    read_declaration,
    team_files,
)
from speechboard.kinds.notes.edition import NO_MODEL, NOTES, NotesRules, has_words
from speechboard.kinds.notes.layout import NotesLayout
from speechboard.kinds.notes.records import EXAMPLE_NOTE

_SCHEMA = Path(__file__).with_name("schemas") / "system.schema.json"
_CORRECT = "correct the declaration, or enter a system that keeps the rule"

_TOKEN = re.compile(r"[^\W\d_]+|\d+|[-=.*#_]{2,50}|\S|\s\s+|[^\S ]")
_LONG_RUN = re.compile(r"\S{20,}")
_SIGN = re.compile(r"[\W_]")
_STRIPPED_AT_ONCE = "-=."  # spaCy doesn't peel these off one by one
_RUN_COST_OF_A_TOKEN = 400
_RUN_COST_OF_A_NOTE = 100_000_000
_NOTES_IN_A_BUDGET = 1200


_NOT_LETTERS = re.compile(r"[\W\d_]+")
_THREE_PARTS = (
    "No raw output or no extraction script was found. If the terms ask for them, "
    "call them raw_output.jsonl and extract.py, or add them with `pack --include`."
)
_DECOMPOSED = re.compile("[\u0300-\u036f]")


@dataclass(frozen=True)
class DeclaredSystem:
    """What a team declares of its system. What it leaves out breaks no rule."""

    team: str
    description: str
    track: str
    is_cascade: bool
    uses_tools: bool
    attests: bool
    parameters: int | None  # of all the models together
    closed_models: tuple[str, ...]


def read_system(rules: NotesRules, declaration: Member | None, findings: Findings) -> DeclaredSystem:
    """Read an upload's system.json, if it has one."""
    values = read_declaration(declaration, load_schema(_SCHEMA), rules.limits, findings)
    models = values.get("models", [])
    if len(models) > 1 and not rules.allows_tools:
        findings.warn(f"The {rules.track} track allows one model, so those in {DECLARATION} must be parts of one.")
    parameters = sum(int(model.get("parameters", 0)) for model in models)
    closed = [model for model in models if not model.get("open_weights", True)]
    return DeclaredSystem(
        team=values.get("team", ""),
        description=values.get("system", ""),
        track=values.get("track", rules.track),
        is_cascade=heading(values.get("pipeline", "")) == "cascade",
        uses_tools=values.get("tool_use", False),
        attests=values.get("attestation", True),
        parameters=parameters or None,
        closed_models=tuple(model.get("name", "one with no name") for model in closed),
    )


def _entry_faults(rules: NotesRules, system: DeclaredSystem) -> Iterator[tuple[str, str]]:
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


def broken_rules(rules: NotesRules, system: DeclaredSystem, as_entry: bool) -> list[Problem]:
    """List the rules that a system breaks. A cascade is no entry, so at home the rules for entries don't bind it."""
    if not system.is_cascade:
        return [
            Problem(DECLARATION, cause, fix, code="track-rule-broken") for cause, fix in _entry_faults(rules, system)
        ]
    if not as_entry:
        return []
    cause = "a cascade can't enter: the rules allow no transcript between components"
    return [
        Problem(
            DECLARATION,
            cause,
            "enter an end-to-end system; `score` rates a cascade at home",
            code="cascade-not-allowed",
        )
    ]


def _run_cost(text: str) -> int:
    """spaCy's tokenizer rereads an unbroken run of characters for each sign that it peels off."""
    cost = 0
    for run in _LONG_RUN.findall(text):
        signs = Counter(_SIGN.findall(run))
        slight = sum(signs[sign] for sign in _STRIPPED_AT_ONCE)
        cost += len(run) * (signs.total() - slight + slight // 100)
    return cost


def token_estimate(text: str) -> int:
    """Estimate how many words and signs spaCy finds in a text."""
    runs_of_signs = (
        text.count("**") + text.count("##") + text.count("__")
    )  # spaCy cuts these up, unlike a rule of dashes
    return _TOKEN.subn("", text)[1] + 2 * runs_of_signs


def excess_work(rules: NotesRules, notes: Texts, expected_notes: int, file: str) -> Iterator[Problem]:
    """Yield a problem for each note, or for all together, that the entity model couldn't read in time."""
    fix = "cut it short: the model has probably looped"
    budget = rules.total_tokens * max(expected_notes, _NOTES_IN_A_BUDGET) // _NOTES_IN_A_BUDGET
    spent = 0
    for text, name in {text: name for name, text in notes.items()}.items():  # equal notes are read once
        tokens, run_cost = token_estimate(text), _run_cost(text)
        if tokens > rules.note_tokens:
            cause = f"the note {name} has about {tokens:,} words and signs, and the limit is {rules.note_tokens:,}"
            yield Problem(file, cause, fix, code="text-too-long")
        elif run_cost > _RUN_COST_OF_A_NOTE:
            yield Problem(
                file,
                f"the note {name} is over the limit of about 10,000 signs in a row with no space",
                fix,
                code="run-too-long",
            )
        spent += tokens + run_cost // _RUN_COST_OF_A_TOKEN
        if spent > budget:
            cause = f"together, the notes are over the limit of {budget:,} words and signs"
            yield Problem(
                file, cause, "cut the longest notes short: the model has probably looped", code="too-much-text"
            )
            return


def _is_mostly_other_letters(note: str) -> bool:
    if note.isascii():
        return False
    letters = _NOT_LETTERS.sub("", note)
    return 2 * len(letters.encode("ascii", "ignore")) < len(letters)


def _warn_about(notes: Texts, missing: list[str], findings: Findings) -> None:
    oddities = {
        "Missing notes count as empty": missing,
        "Empty or null notes get the lowest scores": [name for name, note in notes.items() if not note.strip()],
        "ROUGE reads only a-z and 0-9, and these notes are mostly other letters": [
            name for name, note in notes.items() if _is_mostly_other_letters(note)
        ],
        "The official metrics read decomposed accents as other words: save these notes as Unicode NFC": [
            name for name, note in notes.items() if _DECOMPOSED.search(note)
        ],
    }
    for message, names in oddities.items():
        if names:
            findings.warn(f"{message} ({len(names):,})", *sorted(names))


def read_submission(rules: NotesRules, archive: Archive, reference: Reference, admission: Admission) -> Submission:
    """Read and check an upload, or refuse it with all its problems."""
    findings = Findings()
    members = team_files(archive)
    layout = NotesLayout(members, reference, rules.limits, findings)
    source = layout.find_notes(archive.name)
    if source is None:
        raise Refused(*findings.problems, total=findings.total)
    notes, found_in_reading = source.reading
    findings.include(found_in_reading)
    if not notes and not findings.problems:
        findings.add(
            Problem(
                source.name,
                "there is nothing to score",
                "write a record with `id` and `summary` a line",
                code="nothing-to-score",
            )
        )
    missing = [name for name in reference.subsets[NOTES] if name not in notes]
    if missing and admission.is_final and not findings.problems:
        cause = f"a final phase needs every note, and {len(missing):,} are missing: {some(missing)}"
        findings.add(
            Problem(source.name, cause, 'add them; "summary": null stands for a note that failed', code="missing-notes")
        )
    if rules.ner_model != NO_MODEL:
        for problem in excess_work(rules, notes, reference.size, source.name):
            findings.add(problem)
    declared_in = find_declaration(members, [source.folder], findings)
    system = read_system(rules, declared_in, findings)
    for problem in broken_rules(rules, system, admission.as_entry):
        findings.add(problem)
    findings.refuse_if_any()
    _warn_about(notes, missing, findings)
    handed_in = layout.attachments(source)
    if admission.is_final and len(set(handed_in.values())) < 2:
        findings.warn(_THREE_PARTS)
    if system.is_cascade:
        findings.warn("A cascade is an unranked topline: it is scored for comparison, and the platform refuses it.")
    return Submission(
        parts={NOTES: notes},
        coverage=sum(map(has_words, notes.values())) / reference.size,
        team=system.team,
        system=system.description,
        warnings=findings.warnings(),
        is_topline=system.is_cascade,
        is_kit_example=EXAMPLE_NOTE in notes.values() and set(notes.values()) <= {EXAMPLE_NOTE, ""},
        sources={NOTES: tuple(member.name for member in source.members)},
        attachments=({declared_in.name: DECLARATION_ROLE} if declared_in else {}) | handed_in,
    )


def declared_parameters(rules: NotesRules, archive: Archive) -> int | None:
    """Return the total that an upload's topmost system.json declares, which needs no reference to find."""
    declarations = [member for member in team_files(archive) if member.base_name in DECLARATION_NAMES]
    topmost = min(declarations, key=lambda member: len(member.parts), default=None)
    return read_system(rules, topmost, Findings()).parameters

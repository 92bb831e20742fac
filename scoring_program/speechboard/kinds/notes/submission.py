"""Reading a team's notes and its declaration."""

import re

from speechboard.evaluation.texts import Admission, Reference, Submission, Texts
from speechboard.files.archive import Archive
from speechboard.files.declaration import DECLARATION_ROLE, find_declaration
from speechboard.kinds.uploads import team_files
from speechboard.metrics.loops import is_looping
from speechboard.problems import Findings, Problem, Refused, some

from .declaration import broken_rules, read_system
from .layout import NotesLayout
from .records import EXAMPLE_NOTE
from .rules import NO_MODEL, NOTES, Rules, has_words
from .workload import excess_work

_NOT_LETTERS = re.compile(r"[\W\d_]+")
_THREE_PARTS = (
    "No raw output or no extraction script was found. If the terms ask for them, "
    "call them raw_output.jsonl and extract.py, or add them with `pack --include`."
)
_DECOMPOSED = re.compile("[\u0300-\u036f]")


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
        "Looping notes were scored as they are": [name for name, note in notes.items() if is_looping(note)],
    }
    for message, names in oddities.items():
        if names:
            findings.warn(f"{message} ({len(names):,})", *sorted(names))


def read_submission(rules: Rules, archive: Archive, reference: Reference, admission: Admission) -> Submission:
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
        findings.add(Problem(source.name, "there is nothing to score", "write a record with `id` and `summary` a line"))
    missing = [name for name in reference.subsets[NOTES] if name not in notes]
    if missing and admission.is_final and not findings.problems:
        cause = f"a final phase needs every note, and {len(missing):,} are missing: {some(missing)}"
        findings.add(Problem(source.name, cause, 'add them; "summary": null stands for a note that failed'))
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
    if admission.is_final and admission.as_entry and len(set(handed_in.values())) < 2:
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

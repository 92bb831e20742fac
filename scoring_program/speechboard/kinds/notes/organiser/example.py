"""Made-up visits, drawn from a seed. The phrases are model-written, and describe no real patient."""

import random
import uuid
from collections.abc import Mapping, Sequence

from speechboard.core.challenge import Files
from speechboard.core.edition import Phase
from speechboard.core.files.text import json_bytes
from speechboard.core.texts import Reference
from speechboard.core.uploads import DECLARATION
from speechboard.kinds.notes.edition import NOTES, NotesRules
from speechboard.kinds.notes.records import EXAMPLE_NOTE, SUMMARIES, TRANSCRIPT, records_file
from speechboard.kinds.notes.reference import BASELINE, REFERENCES, TRANSCRIPTS
from speechboard.organiser.bundle.bundler import Example

_VISITS = 12
# complaint, finding, diagnosis, treatment
_CASES = [
    ("cough and fever", "crackles over the right lung", "pneumonia", "an antibiotic"),
    ("chest pain on stairs", "a regular heart rate", "angina", "aspirin"),
    ("headache with nausea", "no neck stiffness", "migraine", "rest in a dark room"),
    ("back pain after lifting", "tender lumbar muscles", "a muscle strain", "ibuprofen"),
    ("wheezing at night", "reduced air flow", "asthma", "an inhaler"),
    ("thirst and fatigue", "a high glucose reading", "diabetes", "metformin"),
    ("dizziness in the morning", "raised blood pressure", "hypertension", "less salt"),
    ("a swollen knee", "warmth around the joint", "arthritis", "physical therapy"),
]


def _note(case: tuple[str, ...], days: int, weeks: int) -> str:
    complaint, finding, diagnosis, treatment = case
    return (
        f"Subjective: The patient reports {complaint} for {days} days.\n"
        f"Objective: Examination shows {finding}.\n"
        f"Assessment: The picture fits {diagnosis}.\n"
        f"Plan: Start {treatment}, and return in {weeks} weeks."
    )


def _transcript(case: tuple[str, ...], days: int, weeks: int) -> str:
    complaint, finding, diagnosis, treatment = case
    return (
        f"DOCTOR: What brings you in?\nPATIENT: I have had {complaint}, about {days} days now.\n"
        f"DOCTOR: Let me look. I find {finding}. I think this is {diagnosis}.\nPATIENT: What should I do?\n"
        f"DOCTOR: We will try {treatment}. Come back in {weeks} weeks."
    )


def _attempt(case: tuple[str, ...], days: int, draw: random.Random, slips: float) -> str:
    complaint, finding, diagnosis, treatment = (
        draw.choice(_CASES)[part] if draw.random() < slips else case[part] for part in range(len(case))
    )
    sections = [f"**Subjective:** Reports {complaint} for {days} days.", f"**Objective:** Examination shows {finding}."]
    sections += [f"**Assessment:** Likely {diagnosis}.", f"**Plan:** Start {treatment}."]
    return "\n".join(section for section in sections if draw.random() >= slips / 3)


def _visits(phase: Phase, index: int) -> dict[str, dict[str, str]]:
    draw = random.Random(f"visits {phase.key}")
    visits = {}
    for _ in range(_VISITS):
        # The days tell the splits apart, so that no note of a sealed one is also in a live one.
        case, days, weeks = draw.choice(_CASES), draw.randint(2, 9) + 10 * index, draw.randint(2, 6)
        visits[str(uuid.UUID(int=draw.getrandbits(128), version=4))] = {
            "soap": _note(case, days, weeks),
            "transcript": _transcript(case, days, weeks),
            "system": _attempt(case, days, draw, slips=0.25),
            "baseline": _attempt(case, days, draw, slips=0.6),
        }
    return dict(sorted(visits.items()))


def _corpus(splits: Mapping[str, Mapping[str, Mapping[str, str]]]) -> Files:
    files = {}
    for split, visits in splits.items():
        for index, (name, visit) in enumerate(visits.items()):
            sample = f"{split}/dialog_{index:04}"
            files[f"{sample}.json"] = json_bytes({"id": name})
            files |= {f"{sample}.{part}.txt": visit[part].encode() for part in ("soap", "transcript")}
    return files


def _declaration(rules: NotesRules) -> Files:
    declaration = {
        "team": "Example team",
        "system": "A made-up system",
        "track": rules.track,
        "pipeline": "end-to-end",
        "tool_use": False,
        "attestation": True,
        "models": [{"name": "example-model", "parameters": max(1000, rules.max_parameters // 2), "open_weights": True}],
    }
    return {DECLARATION: json_bytes(declaration)}


def example(rules: NotesRules, phases: Sequence[Phase], split: str) -> Example:
    """Make up one split, given the first phase of each."""
    splits = {phase.split: _visits(phase, index) for index, phase in enumerate(phases)}

    def texts(part: str) -> dict[str, str]:
        return {name: visit[part] for name, visit in splits[split].items()}

    reference = {
        REFERENCES: records_file(texts("soap")),
        TRANSCRIPTS: records_file(texts("transcript"), TRANSCRIPT),
        BASELINE: records_file(texts("baseline")),
    }
    return Example(reference, {SUMMARIES: records_file(texts("system")), **_declaration(rules)}, _corpus(splits))


def submission_files(rules: NotesRules, reference: Reference, filled: bool) -> Files:
    """Write a note for each of the reference's ids."""
    notes = records_file(dict.fromkeys(reference.subsets[NOTES], EXAMPLE_NOTE if filled else ""))
    return {SUMMARIES: notes, **(_declaration(rules) if filled else {})}

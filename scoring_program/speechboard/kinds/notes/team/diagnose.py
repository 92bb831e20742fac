"""What a team can learn from its notes: missed and extra concepts, and SOAP sections left out."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from speechboard.core.metrics.causes import BLANKS, Cause, Repaired, habit_repairs
from speechboard.core.problems import shorten
from speechboard.kinds.notes.concepts import Concept
from speechboard.kinds.notes.counts import NoteScore
from speechboard.kinds.notes.edition import METRICS, has_words

_COMMONEST = 25
_WEAKEST = 10
_SHOWN_CONCEPTS = 40
_BOTH = r"(?:assessment|impression) ?(?:and|&|/) ?plan|a ?[&/] ?p"
_HEADINGS = {
    "Subjective": r"subjective|chief (?:complaint|concern)s?|history of (?:the )?present(?:ing)? (?:illness|complaint)"
    r"|presenting complaint|reason for (?:the )?visit|review of systems|hpi",
    "Objective": r"objective|physical exam(?:ination)?|exam(?:ination)?|vitals|vital signs"
    r"|(?:(?:lab|laboratory|test|diagnostic) )?results",
    "Assessment": rf"{_BOTH}|assessment|(?:clinical )?impression|(?:differential )?diagnos[ie]s",
    "Plan": rf"{_BOTH}|(?:treatment |care )?plan|recommendations|instructions",
}


def _heading_pattern(section: str) -> re.Pattern[str]:
    """Match a section's heading, and not a sentence that has the same words."""
    names, initial = _HEADINGS[section], section[0]
    line_start = r"^[^a-z\n]{0,12}"  # any Markdown or numbering
    forms = (
        rf"{line_start}(?:{names})(?: findings| reviewed)?[*_# \t]{{0,12}}(?:[:(–—]|-\s|\.?\r?$|(?<=[*_]))",
        rf"{line_start}{initial}[*_]{{0,3}}\s?[:.)–—-]",
        # A note may have lost its line breaks.
        rf"(?:[.:;!?*_]|\s)\s(?:{names})[*_]{{0,3}}:|\b{section}[*_]{{0,3}}:",
        rf"\b(?-i:{names.upper()})\b",
    )
    return re.compile("|".join(forms), re.MULTILINE | re.IGNORECASE)


_SECTIONS = {section: _heading_pattern(section) for section in _HEADINGS}


@dataclass(frozen=True)
class WeakNote:
    """One note's Concept F1, with the concepts that only the reference has, and those that only it has."""

    id: str
    f1: float
    missed: list[str]
    extra: list[str]


@dataclass(frozen=True)
class Diagnosis:
    """The commonest faults in a submission's notes, and its weakest notes."""

    missed: list[tuple[str, int]]
    extra: list[tuple[str, int]]
    absent_sections: dict[str, list[str]]  # the ids of the notes without each
    weakest: list[WeakNote]


def absent_sections(note: str) -> list[str]:
    """List the SOAP sections for which a note has no heading."""
    return [section for section, heading in _SECTIONS.items() if not heading.search(note)]


def _labels(concepts: Iterable[Concept]) -> list[str]:
    return sorted(shorten(concept.label) for concept in concepts)


def diagnose(scores: Sequence[NoteScore], notes: Sequence[str]) -> Diagnosis:
    """Gather the faults of the notes, given their scores in the same order."""
    every = [
        WeakNote(
            score.id,
            score.overlaps["concept"].f1,
            _labels(score.reference_concepts - score.concepts),
            _labels(score.concepts - score.reference_concepts),
        )
        for score in scores
    ]
    absent: dict[str, list[str]] = {section: [] for section in _SECTIONS}
    for score, note in zip(scores, notes, strict=True):
        for section in absent_sections(note):
            absent[section].append(score.id)
    missed: Counter[str] = Counter()
    extra: Counter[str] = Counter()
    for each in every:
        missed.update(each.missed)
        extra.update(each.extra)
    weakest = []
    for each in sorted(every, key=lambda weak: weak.f1)[:_WEAKEST]:
        weakest.append(WeakNote(each.id, each.f1, each.missed[:_SHOWN_CONCEPTS], each.extra[:_SHOWN_CONCEPTS]))
    return Diagnosis(missed.most_common(_COMMONEST), extra.most_common(_COMMONEST), absent, weakest)


def repairs(reference: str, prediction: str) -> dict[Cause, Repaired]:
    """Repair a note once for each cause that it shows."""
    if not has_words(prediction):
        return {BLANKS: Repaired("", {metric.key: 1 for metric in METRICS})}
    return habit_repairs(prediction)

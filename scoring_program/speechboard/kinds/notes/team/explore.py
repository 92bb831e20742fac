"""Each note for `explore`: beside its reference, with the shared, missed and extra concepts marked.

A concept that the reference lacks is extra. It is also unsupported if the visit's transcript is at hand and lacks it.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache

from rouge_score.tokenizers import DefaultTokenizer

from speechboard.core.challenge import Challenge
from speechboard.core.counts import PartScore
from speechboard.core.evaluator import Evaluation
from speechboard.core.files.archive import Archive
from speechboard.core.problems import Refused
from speechboard.core.texts import Reference
from speechboard.kinds.notes.concepts import KEYWORDS, Concept, concept_overlap
from speechboard.kinds.notes.counts import NoteScore
from speechboard.kinds.notes.edition import NOTES, WORDS
from speechboard.kinds.notes.reference import TRANSCRIPTS, read_transcripts
from speechboard.team.explorer.views import Explorer, ItemView, Marking, Piece

_LISTS = {"shared": "Shared", "missed": "Missed", "extra": "Extra", "unsupported": "Unsupported"}
_FAULTS = {
    "missed": "Missed concept",
    "extra": "Extra concept",
    "unsupported": "Unsupported concept",
}
_EXTRA = "A concept that the reference lacks is extra."
_WITH_TRANSCRIPTS = (
    "It is also unsupported if the visit's transcript lacks it too. That is a search for words, with any ending: "
    "the transcript may say the same in other words."
)
_WITHOUT_TRANSCRIPTS = "The reference came without transcripts, so none is called unsupported."


def _whole_words(phrase: str) -> str:
    """Return a pattern for a phrase, with any white space between its words."""
    words = r"\s+".join(map(re.escape, phrase.split()))
    return rf"(?<!\w){words}(?!\w)"


def _phrases(concept: Concept) -> Sequence[str]:
    return KEYWORDS[concept.name] if concept.source == "mesh" else [concept.name]


@lru_cache(maxsize=100_000)
def _stem(word: str) -> str:
    """Take the ending off an English word, with the Porter stemmer that rouge-score brings."""
    return "".join(DefaultTokenizer(use_stemmer=True).tokenize(word)) if word.isascii() else word


def _bare_words(text: str) -> str:
    """Put one space around each word's stem, and drop the signs: a transcript may say "follow ups" for "follow-up"."""
    words = map(_stem, re.findall(r"\w+", text.casefold()))
    return f" {' '.join(words)} "


def _unsupported(extra: frozenset[Concept], transcript: str) -> set[Concept]:
    """Return the concepts that a transcript has in none of their wordings."""
    spoken = _bare_words(transcript)
    lacking = set()
    for concept in extra:
        if not any(_bare_words(phrase) in spoken for phrase in _phrases(concept)):
            lacking.add(concept)
    return lacking


def _marked(text: str, marks: Mapping[Concept, str]) -> list[Piece]:
    """Cut a text at its concepts. Where two overlap the longer is marked, and of two as long, the keyword."""
    by_phrase: dict[str, str] = {}
    for concept in sorted(marks):  # entities come first
        by_phrase |= dict.fromkeys(_phrases(concept), marks[concept])
    longest_first = sorted(filter(str.strip, by_phrase), key=len, reverse=True)
    if not longest_first:
        return [Piece(text)]
    pattern = "|".join(f"({_whole_words(phrase)})" for phrase in longest_first)
    pieces, position = [], 0
    for found in re.finditer(pattern, text, re.IGNORECASE):
        assert found.lastindex
        phrase = longest_first[found.lastindex - 1]
        pieces += [Piece(text[position : found.start()]), Piece(found[0], by_phrase[phrase])]
        position = found.end()
    return [*pieces, Piece(text[position:])]


def _mistake_costs(score: NoteScore) -> dict[str, float]:
    """Return what one missed concept costs a note's Concept F1, and what one extra concept does."""
    wanted, written = score.reference_concepts, score.concepts
    now = concept_overlap(wanted, written).f1
    one_missed, one_extra = sorted(wanted - written)[:1], sorted(written - wanted)[:1]
    missed = concept_overlap(wanted, written.union(one_missed)).f1 - now
    extra = concept_overlap(wanted, written.difference(one_extra)).f1 - now
    return {"missed": missed, "extra": extra, "unsupported": extra}


def _view(score: NoteScore, figures: Sequence[float], reference: str, note: str, transcript: str | None) -> ItemView:
    extra = score.concepts - score.reference_concepts
    found = {
        "shared": score.concepts & score.reference_concepts,
        "missed": score.reference_concepts - score.concepts,
        "extra": extra,
        "unsupported": _unsupported(extra, transcript) if transcript else set(),
    }
    marks: dict[Concept, str] = {}
    lists = {}
    for mark, members in found.items():
        marks |= dict.fromkeys(members, mark)
        lists[mark] = sorted(concept.label for concept in members)
    mistakes = [("missed", label, "") for label in lists["missed"]]
    for fault in ("extra", "unsupported"):
        mistakes += [(fault, "", label) for label in lists[fault]]
    faults = list(dict.fromkeys(fault for fault, _, _ in mistakes))
    marking = Marking(
        _marked(reference, {concept: marks[concept] for concept in score.reference_concepts}),
        _marked(note, {concept: marks[concept] for concept in score.concepts}),
    )
    wordings = {concept.label: _phrases(concept) for concept in marks}
    return ItemView(figures, faults, mistakes, lists, _mistake_costs(score), wordings, marking=marking)


class NotesExplorer(Explorer):
    """Marks the concepts that scoring found."""

    def __init__(self, challenge: Challenge, reference: Reference, reference_files: Archive | None) -> None:
        super().__init__(challenge, reference, reference_files)
        # One note's length is a whole number, though the mean is not.
        self.measures = [replace(each, decimals=0) if each == WORDS else each for each in self.measures]
        self._transcripts = self._read_transcripts(reference_files, reference) if reference_files else {}
        self.faults, self.lists = dict(_FAULTS), dict(_LISTS)
        if self._transcripts:
            self.remarks = (f"{_EXTRA} {_WITH_TRANSCRIPTS}",)
        else:
            self.remarks = (f"{_EXTRA} {_WITHOUT_TRANSCRIPTS}",)
            del self.faults["unsupported"], self.lists["unsupported"]

    def _read_transcripts(self, archive: Archive, reference: Reference) -> dict[str, str]:
        try:
            transcripts = read_transcripts(archive)
        except Refused as refusal:
            if archive.named(TRANSCRIPTS):
                self.warnings = (
                    f"The transcripts can't be read, so no concept is called unsupported. {refusal.problems[0]}",
                )
            return {}
        by_note = {}
        for name, text in transcripts.items():
            note = reference.names[NOTES].find(name)
            # In a folder of <id>.txt files with no transcripts, the reader finds the notes themselves.
            if note and text != reference.subsets[NOTES][note]:
                by_note[note] = text
        return by_note

    def views(self, score: PartScore, evaluation: Evaluation) -> list[ItemView]:
        references, notes = evaluation.reference.subsets[NOTES], evaluation.submission.parts.get(NOTES, {})
        note_scores: list[NoteScore] = score.counts.details
        views = []
        for each in note_scores:
            figures = [each.values[metric.key] for metric in self.measures]
            transcript = self._transcripts.get(each.id)
            views.append(_view(each, figures, references[each.id], notes.get(each.id, ""), transcript))
        return views

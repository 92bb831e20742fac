"""Signs that notes were copied, or written for Concept F1. docs/trust.md gives the measured margins."""

import re
import zlib
from collections.abc import Mapping, Sequence

import numpy as np

from speechboard.core.evaluator import Evaluation
from speechboard.core.files.archive import Archive
from speechboard.core.files.names import name_key
from speechboard.core.problems import Refused, some
from speechboard.core.tasks import Part
from speechboard.core.texts import Reference, Texts
from speechboard.kinds.notes.concepts import KEYWORDS
from speechboard.kinds.notes.edition import NOTES
from speechboard.kinds.notes.reference import TRANSCRIPTS, read_transcripts
from speechboard.organiser.rank.inspector import ErrorHashes, Evidence, Inspector, Sign

_COPIED_RUN = 8
_COPIED_SHARE = 0.5
_FEWEST_WORDS = 30

_KEYWORDS_IN_A_ROW = 4
_TERMS_IN_A_LIST = 20
_WORDS_IN_A_TERM = 3

_PHRASE = 3  # words
_EXACT_SHARE_OF_PHRASES = 0.6
_EXACT_SHARE_OF_NOTES = 0.05
_HASHES_PER_NOTE = 16
_FEWEST_COMPARED_NOTES = 10

_SHARE_OF_NOTES = 0.2
_FEWEST_NOTES = 3
_TIMES_THE_REFERENCES = 3

_WORD = re.compile(r"\w+")
_LIST_SEPARATOR = re.compile(r"[,;|]")
_LONGEST_FIRST = sorted(sum(KEYWORDS.values(), ()), key=len, reverse=True)
_KEYWORD_OR_WORD = re.compile(rf"({'|'.join(map(re.escape, _LONGEST_FIRST))})\b|\w+")


def _runs(words: Sequence[str], length: int) -> list[tuple[str, ...]]:
    return list(zip(*(words[offset:] for offset in range(length)), strict=False))


def _phrases(note: str) -> set[int]:
    """Return a hash for each run of three words. A short note has none, since anyone may write the same."""
    words = _WORD.findall(note.lower())
    if len(words) < _FEWEST_WORDS:
        return set()
    return {zlib.crc32(" ".join(run).encode()) for run in _runs(words, _PHRASE)}


def _lowest_hashes(phrases: set[int], position: int) -> ErrorHashes:
    """Deal a note's phrases into a few heaps, and keep the lowest hash of each (MinHash)."""
    # The note's position is mixed in, so that one stock phrase doesn't have the lowest hash everywhere.
    mask = np.uint32(zlib.crc32(str(position).encode()))
    hashes = np.sort(np.fromiter(phrases, dtype=np.uint32) ^ mask)
    heaps, first = np.unique(hashes % _HASHES_PER_NOTE, return_index=True)
    lowest = np.zeros(_HASHES_PER_NOTE, dtype=np.uint32)
    lowest[heaps] = hashes[first]
    return lowest


def copied_share(note: str, transcript: str) -> float:
    """Return the share of a note's words that lie in a run of eight which the transcript has too."""
    words = _WORD.findall(note.lower())
    if len(words) < _FEWEST_WORDS:
        return 0.0
    spoken = set(_runs(_WORD.findall(transcript.lower()), _COPIED_RUN))
    copied: set[int] = set()
    for start, run in enumerate(_runs(words, _COPIED_RUN)):
        if run in spoken:
            copied.update(range(start, start + _COPIED_RUN))
    return len(copied) / len(words)


def _has_row(terms: Sequence[str], length: int) -> bool:
    """Tell whether this many different terms follow each other. An empty term ends a row."""
    row: set[str] = set()
    for term in terms:
        if term:
            row.add(term)
        else:
            row.clear()
        if len(row) >= length:
            return True
    return False


def is_stuffed(note: str) -> bool:
    """Tell whether a note has scored keywords with no word between them, or a very long list of short terms.

    >>> is_stuffed("Well. Asthma, cough, fever, back pain."), is_stuffed("Asthma with cough, fever and back pain.")
    (True, False)
    """
    text = note.lower()
    pieces = map(str.strip, _LIST_SEPARATOR.split(text))
    terms = [piece if len(piece.split()) <= _WORDS_IN_A_TERM else "" for piece in pieces]
    return _has_row(_KEYWORD_OR_WORD.findall(text), _KEYWORDS_IN_A_ROW) or _has_row(terms, _TERMS_IN_A_LIST)


class NotesInspector(Inspector):
    """Sets an entry's notes beside the reference notes, whose own habits raise no flag."""

    likeness = Sign.NEAR_COPIES
    error_noun = "phrases"
    fewest_items = _FEWEST_COMPARED_NOTES
    hashes_per_item = _HASHES_PER_NOTE

    def __init__(self, reference: Reference, archive: Archive | None) -> None:
        self._references = reference.subsets[NOTES]
        self._right_phrases = {name: _phrases(note) for name, note in self._references.items()}
        self._baseline = reference.baseline_texts.get(NOTES)
        self._transcripts = self._read_transcripts(archive) if archive else {}
        self._stuffed_references = sum(map(is_stuffed, self._references.values()))
        self._copied_references = sum(self._is_copy(name, note) for name, note in self._references.items())

    def _read_transcripts(self, archive: Archive) -> dict[str, str]:
        try:
            return {name_key(name): text for name, text in read_transcripts(archive).items()}
        except Refused as refusal:
            if archive.named(TRANSCRIPTS):
                self.warning = f"No notes were compared with the transcripts. {refusal.problems[0]}"
            return {}

    def _is_copy(self, name: str, note: str) -> bool:
        transcript = self._transcripts.get(name_key(name))
        return transcript is not None and copied_share(note, transcript) >= _COPIED_SHARE

    def _described(self, names: Sequence[str], among_references: int, habit: str) -> str:
        """Say how many notes have a habit, if they are too many."""
        total = len(self._references)
        if len(names) < max(_FEWEST_NOTES, _SHARE_OF_NOTES * total, _TIMES_THE_REFERENCES * among_references):
            return ""
        return (
            f"{len(names):,} of {total:,} notes {habit}, against {among_references:,} references. Read {some(names)}."
        )

    def _phrases_of_each(self, notes: Texts) -> dict[str, set[int]]:
        return {name: _phrases(notes.get(name, "")) for name in self._references}

    def _too_exact(self, phrases: Mapping[str, set[int]]) -> str:
        """Say how many notes have most of their reference's phrases, if they are too many."""
        exact = []
        for name, right in self._right_phrases.items():
            if right and len(right & phrases[name]) >= _EXACT_SHARE_OF_PHRASES * len(right):
                exact.append(name)
        total = len(self._references)
        if len(exact) < max(_FEWEST_NOTES, _EXACT_SHARE_OF_NOTES * total):
            return ""
        return (
            f"Could the team have seen the references? {len(exact):,} of {total:,} notes have "
            f"{_EXACT_SHARE_OF_PHRASES:.0%} or more of their reference's runs of {_PHRASE} words. Read {some(exact)}."
        )

    def _errors(self, phrases: Mapping[str, set[int]]) -> ErrorHashes:
        """Hash the phrases that each note's reference lacks, since good notes agree on the others."""
        hashes = []
        for position, (name, right) in enumerate(self._right_phrases.items()):
            hashes.append(_lowest_hashes(phrases[name] - right, position))
        return np.concatenate(hashes)

    def baseline_errors(self, subset: str) -> ErrorHashes | None:
        return self._errors(self._phrases_of_each(self._baseline)) if self._baseline else None

    def examine(self, evaluation: Evaluation) -> Evidence:
        notes = evaluation.submission.parts[NOTES]
        phrases = self._phrases_of_each(notes)
        copied = sorted(name for name, note in notes.items() if self._is_copy(name, note))
        stuffed = sorted(name for name, note in notes.items() if is_stuffed(note))
        copying = f"take {_COPIED_SHARE:.0%} or more of their words from the transcript in runs of {_COPIED_RUN}"
        stuffing = f"have {_KEYWORDS_IN_A_ROW} scored keywords in a row or a list of {_TERMS_IN_A_LIST} terms"
        signs = {
            Sign.COPIED_TRANSCRIPT: self._described(copied, self._copied_references, copying),
            Sign.KEYWORD_STUFFING: self._described(stuffed, self._stuffed_references, stuffing),
            Sign.TOO_EXACT: self._too_exact(phrases),
        }
        shown = {sign: words for sign, words in signs.items() if words}
        return Evidence(shown, {Part(NOTES): self._errors(phrases)})

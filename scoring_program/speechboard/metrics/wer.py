"""Word and character errors, clip by clip. Clips are never joined, and the reference comes first."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

# ("replace" | "delete" | "insert", position in the reference, position in the prediction)
Edit = tuple[str, int, int]


@dataclass(frozen=True)
class WordErrors:
    """
    >>> (WordErrors(words=4) + WordErrors(words=1, substitutions=1)).rate
    0.2
    """

    words: int = 0
    substitutions: int = 0
    deletions: int = 0
    insertions: int = 0

    @classmethod
    def from_totals(cls, words: int, predicted: int, errors: int, substitutions: int) -> "WordErrors":
        """Deletions and insertions follow from the rest: they differ by the difference in length."""
        deletions = (errors - substitutions + words - predicted) // 2
        return cls(words, substitutions, deletions, errors - substitutions - deletions)

    def __add__(self, other: "WordErrors") -> "WordErrors":
        return WordErrors(
            self.words + other.words,
            self.substitutions + other.substitutions,
            self.deletions + other.deletions,
            self.insertions + other.insertions,
        )

    @property
    def errors(self) -> int:
        return self.substitutions + self.deletions + self.insertions

    @property
    def rate(self) -> float:
        return self.errors / self.words


def word_edits(reference: Sequence[str], prediction: Sequence[str]) -> list[Edit]:
    """The one alignment behind both the scores and what a report shows."""
    return Levenshtein.editops(reference, prediction).as_list()  # type: ignore[return-value]


class AlignedWord(NamedTuple):
    operation: str  # "equal", or as in Edit
    reference: str
    prediction: str


def align(reference: Sequence[str], prediction: Sequence[str]) -> Iterator[AlignedWord]:
    """
    >>> [word.operation for word in align("a b c".split(), "a x c d".split())]
    ['equal', 'replace', 'equal', 'insert']
    """
    position = 0
    for operation, source, target in word_edits(reference, prediction):
        yield from (AlignedWord("equal", word, word) for word in reference[position:source])
        position = source if operation == "insert" else source + 1
        yield AlignedWord(
            operation,
            "" if operation == "insert" else reference[source],
            "" if operation == "delete" else prediction[target],
        )
    yield from (AlignedWord("equal", word, word) for word in reference[position:])


def character_errors(reference: str, prediction: str) -> int:
    return Levenshtein.distance(reference, prediction)

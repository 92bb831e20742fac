"""Word and character errors, clip by clip. Clips are never joined, and the reference comes first.

The clips may come from an iterator: splitting each just before it is counted is faster than splitting them all.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from rapidfuzz.distance import Levenshtein

Tokens = Sequence[str]  # a list of words, or a string of characters


@dataclass(frozen=True)
class WordErrors:
    """The errors of some clips, by kind."""

    words: int
    substitutions: int
    deletions: int
    insertions: int

    @classmethod
    def from_totals(cls, words: int, predicted: int, errors: int, substitutions: int) -> "WordErrors":
        """Work out deletions and insertions, which differ by the difference in length.

        >>> WordErrors.from_totals(words=4, predicted=3, errors=2, substitutions=1)
        WordErrors(words=4, substitutions=1, deletions=1, insertions=0)
        """
        deletions = (errors - substitutions + words - predicted) // 2
        return cls(words, substitutions, deletions, errors - substitutions - deletions)

    @property
    def errors(self) -> int:
        """The errors of all three kinds."""
        return self.substitutions + self.deletions + self.insertions


@dataclass(frozen=True)
class Edits:
    """Each clip's number of errors, and the substituted words of all the clips."""

    errors: list[int]
    predicted: int  # the words of all the predictions
    substitutions: int
    said: list[str]  # empty unless the words were asked for
    heard: list[str]  # what took the place of each

    def commonest(self, how_many: int) -> list[tuple[tuple[str, str], int]]:
        """Return the commonest substitutions, with their counts."""
        return Counter(zip(self.said, self.heard, strict=True)).most_common(how_many)


def edit_distances(references: Iterable[Tokens], predictions: Iterable[Tokens]) -> list[int]:
    """Count each pair's substitutions, deletions and insertions together.

    >>> edit_distances([["a", "b"], "abc"], [["a"], "xyc"])
    [1, 2]
    """
    return list(map(Levenshtein.distance, references, predictions))


def aligned_edits(references: Iterable[Tokens], predictions: Iterable[Tokens], with_words: bool = True) -> Edits:
    """Align each pair, which gives its edit distance and its substitutions at once.

    >>> aligned_edits([["a", "b", "c"]], [["a", "x", "c", "d"]])
    Edits(errors=[2], predicted=4, substitutions=1, said=['b'], heard=['x'])
    """
    errors, said, heard = [], [], []
    predicted = substitutions = 0
    for reference, prediction in zip(references, predictions, strict=True):
        predicted += len(prediction)
        edits: list[tuple[str, int, int]] = Levenshtein.editops(reference, prediction).as_list()  # type: ignore[assignment]
        errors.append(len(edits))
        for operation, source, target in edits:
            if operation == "replace":
                substitutions += 1
                if with_words:
                    said.append(reference[source])
                    heard.append(prediction[target])
    return Edits(errors, predicted, substitutions, said, heard)

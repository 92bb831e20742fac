"""The alignments that people see. They come from RapidFuzz, as do jiwer's and the counts of `core.metrics.wer`."""

from collections.abc import Iterator
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from speechboard.core.metrics.wer import Tokens

_OPERATIONS = {"e": "equal", "s": "substitute", "d": "delete", "i": "insert"}


class AlignedWord(NamedTuple):
    """One column of an alignment. The side that has no word there is empty."""

    operation: str  # "equal", "substitute", "delete" or "insert"
    reference: str
    prediction: str


def steps_and_errors(reference: Tokens, prediction: Tokens) -> tuple[str, list[tuple[str, str, str]]]:
    """Align two cleaned texts. Return the first letter of each column's operation, and the columns that are errors.

    >>> steps_and_errors("a b c".split(), "a x c d".split())
    ('esei', [('substitute', 'b', 'x'), ('insert', '', 'd')])
    """
    steps, errors = "", []
    done = 0  # words of the reference
    for edit in Levenshtein.editops(reference, prediction):
        operation, said, heard = edit.tag, edit.src_pos, edit.dest_pos
        steps += "e" * (said - done)
        done = said + 1
        if operation == "replace":
            steps += "s"
            errors.append(("substitute", reference[said], prediction[heard]))
        elif operation == "delete":
            steps += "d"
            errors.append(("delete", reference[said], ""))
        else:
            steps += "i"
            errors.append(("insert", "", prediction[heard]))
            done = said
    return steps + "e" * (len(reference) - done), errors


def align(reference: Tokens, prediction: Tokens) -> Iterator[AlignedWord]:
    """Align two cleaned texts.

    >>> [word.operation for word in align("a b c".split(), "a x c d".split())]
    ['equal', 'substitute', 'equal', 'insert']
    """
    steps, _ = steps_and_errors(reference, prediction)
    said, heard = iter(reference), iter(prediction)
    for step in steps:
        yield AlignedWord(_OPERATIONS[step], "" if step == "i" else next(said), "" if step == "d" else next(heard))

"""The alignments that people see, from jiwer. It counts with the same engine as `core.metrics.wer`."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

import jiwer

from speechboard.core.metrics.wer import Tokens


class AlignedWord(NamedTuple):
    """One column of an alignment. The side that has no word there is empty."""

    operation: str  # "equal", "substitute", "delete" or "insert"
    reference: str
    prediction: str


class AlignedRun(NamedTuple):
    """Neighbouring columns of an alignment that have the same operation."""

    operation: str
    reference: Tokens
    prediction: Tokens

    def columns(self) -> Iterator[tuple[str, str]]:
        """Return each column's two words."""
        return zip_longest(self.reference, self.prediction, fillvalue="")


def aligned_runs(references: Sequence[Tokens], predictions: Sequence[Tokens]) -> Iterator[list[AlignedRun]]:
    """Align each pair of cleaned texts, in one call to jiwer."""
    into_words = jiwer.ReduceToListOfListOfWords()
    lines = list(map(" ".join, references)), list(map(" ".join, predictions))
    alignments = jiwer.process_words(*lines, into_words, into_words).alignments
    for reference, prediction, chunks in zip(references, predictions, alignments, strict=True):
        runs = []
        for chunk in chunks:
            said = reference[chunk.ref_start_idx : chunk.ref_end_idx]
            heard = prediction[chunk.hyp_start_idx : chunk.hyp_end_idx]
            runs.append(AlignedRun(chunk.type, said, heard))
        yield runs


def align(reference: Tokens, prediction: Tokens) -> Iterator[AlignedWord]:
    """Align two cleaned texts.

    >>> [word.operation for word in align("a b c".split(), "a x c d".split())]
    ['equal', 'substitute', 'equal', 'insert']
    """
    (runs,) = aligned_runs([reference], [prediction])
    for run in runs:
        for said, heard in run.columns():
            yield AlignedWord(run.operation, said, heard)

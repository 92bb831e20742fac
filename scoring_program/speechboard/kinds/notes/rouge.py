"""ROUGE-2, -3 and -L with the values of rouge-score: no stemming, and L over the whole text."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from rapidfuzz.distance import LCSseq
from rouge_score.tokenize import tokenize


class Overlap(NamedTuple):
    """How much two sides share."""

    f1: float
    precision: float
    recall: float


def tokens(text: str) -> list[str]:
    """Split a text with rouge-score's tokenizer, which keeps only a-z and 0-9.

    >>> tokens("Café, 5mg")
    ['caf', '5mg']
    """
    words: list[str] = tokenize(text, stemmer=None)
    return words


def _overlap(shared: int, in_reference: int, in_prediction: int) -> Overlap:
    if not shared:
        return Overlap(0.0, 0.0, 0.0)
    precision, recall = shared / in_prediction, shared / in_reference
    return Overlap(2 * precision * recall / (precision + recall), precision, recall)


def _ngram_overlap(reference: list[str], prediction: list[str], size: int) -> Overlap:
    def ngrams(words: list[str]) -> Iterable[tuple[str, ...]]:
        return zip(*(words[offset:] for offset in range(size)), strict=False)

    wanted = Counter(ngrams(reference))
    found = Counter(filter(wanted.__contains__, ngrams(prediction)))
    shared = sum(map(min, found.values(), map(wanted.__getitem__, found)))
    return _overlap(shared, len(reference) - size + 1, len(prediction) - size + 1)


def rouge(reference: str, prediction: str) -> dict[str, Overlap]:
    """Return ROUGE-2, -3 and -L of one pair of texts."""
    wanted, found = tokens(reference), tokens(prediction)
    return {
        "rouge2": _ngram_overlap(wanted, found, 2),
        "rouge3": _ngram_overlap(wanted, found, 3),
        "rougeL": _overlap(LCSseq.similarity(wanted, found), len(wanted), len(found)),
    }

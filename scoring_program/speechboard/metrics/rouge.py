"""ROUGE-2, -3 and -L with the values of rouge-score: no stemming, and L over the whole text."""

import string
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from rapidfuzz.distance import LCSseq

_KEPT = (string.ascii_lowercase + string.digits).encode()
_OTHERS_TO_SPACE = bytes(byte if byte in _KEPT else ord(" ") for byte in range(256))


class Overlap(NamedTuple):
    f1: float
    precision: float
    recall: float


def tokens(text: str) -> list[bytes]:
    """Only a-z and 0-9 count, as in rouge-score.

    >>> tokens("Café, 5mg")
    [b'caf', b'5mg']
    """
    return text.lower().encode("ascii", "replace").translate(_OTHERS_TO_SPACE).split()


def _overlap(shared: int, in_reference: int, in_prediction: int) -> Overlap:
    if not shared:
        return Overlap(0.0, 0.0, 0.0)
    precision, recall = shared / in_prediction, shared / in_reference
    return Overlap(2 * precision * recall / (precision + recall), precision, recall)


def _ngram_overlap(reference: list[bytes], prediction: list[bytes], size: int) -> Overlap:
    def ngrams(words: list[bytes]) -> Iterable[tuple[bytes, ...]]:
        return zip(*(words[offset:] for offset in range(size)), strict=False)

    wanted = Counter(ngrams(reference))
    found = Counter(filter(wanted.__contains__, ngrams(prediction)))
    shared = sum(map(min, found.values(), map(wanted.__getitem__, found)))
    return _overlap(shared, len(reference) - size + 1, len(prediction) - size + 1)


def rouge(reference: str, prediction: str) -> dict[str, Overlap]:
    wanted, found = tokens(reference), tokens(prediction)
    return {
        "rouge2": _ngram_overlap(wanted, found, 2),
        "rouge3": _ngram_overlap(wanted, found, 3),
        "rougeL": _overlap(LCSseq.similarity(wanted, found), len(wanted), len(found)),
    }

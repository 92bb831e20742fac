"""Right texts on the wrong rows: a text that is unlike its own item's reference, and like another's."""

from collections import Counter
from collections.abc import Iterable
from functools import cached_property

from rapidfuzz.distance import Levenshtein

from speechboard.core.texts import Texts

# Errors for each letter. Unrelated texts have about 0.8.
_UNRELATED = 0.65
_ALIKE = 0.55
_COMPARED_LETTERS = 300
_PROBES = 20
_SUSPICIOUS_SHARE = 0.25  # of the probes
_LONGEST_WORD = 20  # a longer one is a phrase of a script without spaces
_PIECE = 3
_COMMON_IN = 50  # texts; such a word points to none of them
_CANDIDATES = 10


def _start(text: str) -> str:
    return text[:_COMPARED_LETTERS].lower()


def _distance(reference: str, prediction: str) -> float:
    return Levenshtein.normalized_distance(_start(reference), _start(prediction))


def _pieces(text: str) -> list[str]:
    """List a text's different words, or runs of letters where it has no spaces."""
    pieces = []
    for word in _start(text).split():
        if len(word) <= _LONGEST_WORD:
            pieces.append(word)
        else:
            pieces += [word[start : start + _PIECE] for start in range(len(word) - _PIECE + 1)]
    return list(dict.fromkeys(pieces))


class _Rows:
    """One table beside its references."""

    def __init__(self, references: Texts, predictions: Texts) -> None:
        self._references = references
        self._predictions = predictions

    def is_stray(self, name: str) -> bool:
        """Tell whether an item has a text, which is unrelated to its reference."""
        text = self._predictions.get(name, "")
        return bool(text.strip()) and _distance(self._references[name], text) >= _UNRELATED

    @cached_property
    def _strays_by_piece(self) -> dict[str, list[str]]:
        index: dict[str, list[str]] = {}
        for name in filter(self.is_stray, self._references):
            for piece in _pieces(self._predictions[name]):
                index.setdefault(piece, []).append(name)
        return index

    def text_for(self, name: str, farthest: float) -> str | None:
        """Return the stray text that is most like an item's reference, unless the item's own text is related to it."""
        reference = self._references[name]
        if not reference.strip() or _distance(reference, self._predictions.get(name, "")) < _UNRELATED:
            return None
        shared: Counter[str] = Counter()
        for piece in _pieces(reference):
            others = self._strays_by_piece.get(piece, [])
            if len(others) <= _COMMON_IN:
                shared.update(others)
        texts = [self._predictions[other] for other, _ in shared.most_common(_CANDIDATES)]
        best = min(texts, key=lambda text: _distance(reference, text), default="")
        return best if _distance(reference, best) < farthest else None


def misplaced_texts(references: Texts, predictions: Texts, names: Iterable[str]) -> dict[str, str]:
    """Find the text that belongs to each of these items, where it stands on another's row.

    A few evenly spaced items decide whether the table is searched, so one that is in order costs next to nothing.

    >>> said = {"1": "bako timu", "2": "selo nadi"}
    >>> misplaced_texts(said, {"1": "selo nady", "2": "bako tim"}, ["1"]), misplaced_texts(said, said, ["1"])
    ({'1': 'bako tim'}, {})
    """
    rows = _Rows(references, predictions)
    probes = list(references)[:: max(1, len(references) // _PROBES)]
    strays = list(filter(rows.is_stray, probes))
    if len(strays) < _SUSPICIOUS_SHARE * len(probes):
        return {}
    # Among a weak system's texts, a short one now and then suits another item by chance.
    if 3 * sum(rows.text_for(name, _ALIKE) is not None for name in strays) < len(strays):
        return {}
    found = {}
    for name in names:
        if text := rows.text_for(name, _UNRELATED):
            found[name] = text
    return found

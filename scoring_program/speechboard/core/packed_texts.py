"""A table's texts in a form that is cheap to hand from one process to another.

A dict holds two objects for each item. They are slow to pickle, and a forked process copies every one that it reads,
since it changes the object's reference count. Two runs of bytes have neither cost, and take a third of the memory.
"""

from collections.abc import Collection, ItemsView, Iterator, Mapping, ValuesView
from functools import cached_property
from itertools import chain, count, repeat

import numpy as np

_END = "\0"  # of each text; no file may hold one
_BYTES_AT_ONCE = 16_000  # so that a look at the first few texts doesn't unpack them all


def _packed(texts: Collection[str]) -> bytes:
    return _END.join([*texts, ""]).encode()


def _batches(data: bytes) -> Iterator[list[str]]:
    start = 0
    while start < len(data):
        end = data.index(0, min(start + _BYTES_AT_ONCE, len(data) - 1))
        yield data[start:end].decode().split(_END)
        start = end + 1


def _unpacked(data: bytes) -> Iterator[str]:
    return chain.from_iterable(_batches(data))


class _Values(ValuesView[str]):
    _mapping: "PackedTexts"

    def __iter__(self) -> Iterator[str]:
        return _unpacked(self._mapping.text_bytes)


class _Items(ItemsView[str, str]):
    _mapping: "PackedTexts"

    def __iter__(self) -> Iterator[tuple[str, str]]:
        return zip(self._mapping, self._mapping.values(), strict=True)


class PackedTexts(Mapping[str, str]):
    """Texts by name, which read like a dict's. The first lookup by name makes an index.

    >>> texts = PackedTexts({"1.mp3": "ba në", "2.mp3": ""})
    >>> texts["1.mp3"], list(texts.values())
    ('ba në', ['ba në', ''])
    """

    def __init__(self, texts: Mapping[str, str]) -> None:
        self.name_bytes = _packed(texts.keys())
        self.text_bytes = _packed(texts.values())
        self._size = len(texts)

    @cached_property
    def _places(self) -> dict[str, int]:
        return dict(zip(self, count()))

    @cached_property
    def _starts(self) -> list[int]:
        ends = np.flatnonzero(np.frombuffer(self.text_bytes, dtype=np.uint8) == 0)
        return [0, *(ends + 1).tolist()]

    def __getitem__(self, name: str) -> str:
        place = self._places[name]
        return self.text_bytes[self._starts[place] : self._starts[place + 1] - 1].decode()

    def __iter__(self) -> Iterator[str]:
        return _unpacked(self.name_bytes)

    def __len__(self) -> int:
        return self._size

    def values(self) -> ValuesView[str]:
        return _Values(self)

    def items(self) -> ItemsView[str, str]:
        return _Items(self)


def in_order_of(references: Mapping[str, str], predictions: Mapping[str, str]) -> list[str]:
    """Return the prediction for each reference, or a blank one. Packed texts need no index for it."""
    if isinstance(predictions, PackedTexts):
        if isinstance(references, PackedTexts) and references.name_bytes == predictions.name_bytes:
            return list(predictions.values())
        predictions = dict(predictions.items())
    return list(map(predictions.get, references, repeat("")))

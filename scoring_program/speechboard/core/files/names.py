"""Matching the name of a clip or note, however a script or a spreadsheet wrote it."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable
from enum import IntEnum
from functools import cached_property

from speechboard.core.problems import shorten

AUDIO_SUFFIXES = (".mp3", ".wav", ".flac", ".ogg", ".opus", ".m4a", ".webm", ".aac")
_PADDING = " \t\xa0\u202f\u3000\u200b\ufeff\"'"
_LONGEST_NAME = 1000
_PLAIN_STEMS = re.compile(f"(?:[A-Za-z0-9_-]{{1,{_LONGEST_NAME - 4}}}+\n)*+")
_IDENTIFIER = re.compile(r"(?=\S++\Z)(?=.*\d)(?=.*[^\d.,])[\w./\\:-]{1,200}")


class Likeness(IntEnum):
    """How sure it is that a cell names an item."""

    NONE = 0
    POSSIBLE = 1
    KNOWN = 2
    CERTAIN = 4


def name_key(cell: str) -> str:
    """Reduce a name to its key, which `Audios/X.wav` and `x.mp3` share."""
    key = cell.strip(_PADDING).casefold().rpartition("/")[2].rpartition("\\")[2][:_LONGEST_NAME]
    while key.endswith(AUDIO_SUFFIXES):
        key = key.rpartition(".")[0]
    return unicodedata.normalize("NFC", key)


def name_keys(names: Collection[str]) -> list[str]:
    """Find each name's key, many times faster than `name_key` for Common Voice's own names."""
    stems = ("\n".join(names) + "\n").replace(".mp3\n", "\n")
    if _PLAIN_STEMS.fullmatch(stems) and stems.count("\n") == len(names):
        return stems.lower().split("\n")[:-1]
    return list(map(name_key, names))


def bare_name(cell: str) -> str:
    """Strip the spaces and quotes around a name."""
    return cell.strip(_PADDING)


def looks_like_name(cell: str) -> Likeness:
    """Tell how much a cell looks like a name, by its form alone."""
    name = bare_name(cell)
    if name[-5:].lower().endswith(AUDIO_SUFFIXES):
        return Likeness.CERTAIN
    return Likeness.POSSIBLE if len(name) < _LONGEST_NAME and _IDENTIFIER.fullmatch(name) else Likeness.NONE


def quotable(cell: str) -> str:
    """Give a name for a message. Messages reach public logs, so a misplaced text is never echoed."""
    name = bare_name(cell)
    return shorten(name) if looks_like_name(name) and len(name.split()) == 1 else "(not shown)"


class KnownNames:
    """The names in a reference."""

    def __init__(self, names: Collection[str]) -> None:
        self._names = names

    @cached_property
    def _exact(self) -> dict[str, str]:
        names = list(self._names)
        return dict(zip(names, names, strict=True))

    @cached_property
    def _by_key(self) -> dict[str, str | None]:
        keys = name_keys(self._exact)
        by_key: dict[str, str | None] = dict(zip(keys, self._exact, strict=True))
        if len(by_key) < len(keys):  # a key that several names share stands for none of them
            by_key |= {key: None for key, names in Counter(keys).items() if names > 1}
        return by_key

    @property
    def example(self) -> str:
        """Return one of the names."""
        return next(iter(self._exact))

    def has_exactly(self, names: Iterable[str]) -> bool:
        """Tell whether all these names are spelt as in the reference."""
        return all(map(self._exact.__contains__, names))

    def own_copies(self, names: Iterable[str]) -> Iterable[str]:
        """Give the reference's own copies of names that are spelt as they are there. Sharing them saves memory."""
        return map(self._exact.__getitem__, names)

    def find(self, cell: str) -> str | None:
        """Return the one name that a cell stands for, if any."""
        return cell if cell in self._exact else self._by_key.get(name_key(cell))

    def likeness(self, cell: str) -> Likeness:
        """Tell how sure it is that a cell is a name."""
        likeness = looks_like_name(cell)
        return Likeness.KNOWN if likeness < Likeness.KNOWN and self.find(cell) else likeness

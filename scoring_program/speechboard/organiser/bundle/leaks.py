"""The last guard of a sealed phase: a search of the finished bundle for its texts.

Words are compared without case or punctuation. A few words can match by chance, and live references share whole
phrases with sealed ones, so each kind of file has its own length from which a match is a leak.
"""

import html
import re
import sys
import unicodedata
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from itertools import islice

import numpy as np

from speechboard.core.challenge import Files
from speechboard.core.problems import Problem

Words = tuple[str, ...]

_SHORTEST_TEXT = 5  # words, for a whole text in a page or an id list
_SHORTEST_TEXT_BY_CHANCE = 10  # the same in a live reference, or in code
_PASSAGE = 12  # words, for part of a longer text
_END_OF_FILE = ""  # no word is empty, so no match runs from one file into the next
# Chinese and Japanese have no spaces, so each character is taken by itself, and counts as half a word.
_CHARACTERS = "\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
_CHARACTER = re.compile(f"[{_CHARACTERS}]")
_WORD = re.compile(rf"[^\W{_CHARACTERS}]+|\w")
_JSON_ESCAPE = re.compile(r"\\u([0-9a-f]{4})|\\[nrt]")


def _words(text: str) -> Words:
    return tuple(_WORD.findall(unicodedata.normalize("NFC", text).casefold()))


def _length(words: Words) -> float:
    return len(words) - len(_CHARACTER.findall("".join(words))) / 2


def _file_words(data: bytes) -> Words:
    def unescaped(escape: re.Match[str]) -> str:
        return chr(int(escape[1], 16)) if escape[1] else " "

    return _words(html.unescape(_JSON_ESCAPE.sub(unescaped, data.decode(errors="replace"))))


class _Index:
    """Finds the first file that holds a run of words.

    A reference has millions of runs, so each is kept only as a hash and a position. The words decide every match.
    """

    def __init__(self, files: Files, shortest: int) -> None:
        self._shortest = shortest
        names_by_content = {data: name for name, data in files.items()}  # each kit repeats the same files
        self._names = list(names_by_content.values())
        self._words: list[str] = []  # of all files, one after another
        self._file_ends: list[int] = []
        for data in names_by_content:
            self._words.extend(map(sys.intern, _file_words(data)))
            self._words.append(_END_OF_FILE)
            self._file_ends.append(len(self._words))
        self._vocabulary = set(self._words)
        runs = zip(*(islice(self._words, skipped, None) for skipped in range(shortest)), strict=False)
        hashes = np.fromiter(map(hash, runs), dtype=np.int64)
        self._starts = hashes.argsort(kind="stable")
        self._hashes = hashes[self._starts]

    def holder(self, passage: Words) -> str | None:
        if not self._vocabulary.issuperset(passage) or _length(passage) < self._shortest:
            return None
        wanted = hash(passage[: self._shortest])
        first, last = self._hashes.searchsorted(wanted), self._hashes.searchsorted(wanted, side="right")
        for start in self._starts[first:last].tolist():
            if tuple(self._words[start : start + len(passage)]) == passage:
                return self._names[bisect_right(self._file_ends, start)]
        return None


def find_leaks(files: Files, sealed: Mapping[str, str], live_folders: Collection[str]) -> Iterator[Problem]:
    """Yield a problem for each sealed text, given by its id, that a file holds. No problem quotes the text."""
    if not sealed:
        return
    wordy: Files = {}
    others: Files = {}
    for name, data in files.items():
        if name.startswith(tuple(live_folders)) or name.endswith(".py"):
            wordy[name] = data
        else:
            others[name] = data
    in_wordy = _Index(wordy, _SHORTEST_TEXT_BY_CHANCE)
    in_others = _Index(others, _SHORTEST_TEXT)
    leaks = {}
    passages: dict[Words, dict[str, str]] = defaultdict(dict)
    for item, text in sealed.items():
        words = _words(text)
        if file := in_others.holder(words) or in_wordy.holder(words):
            leaks[item] = file
        for start in range(len(words) - _PASSAGE + 1):
            passage = words[start : start + _PASSAGE]
            if file := in_others.holder(passage):
                passages[passage][item] = file
    for passage, items in passages.items():
        is_stock_phrase = len(items) > 1 or in_wordy.holder(passage)
        if not is_stock_phrase:
            leaks |= items
    for item, file in leaks.items():
        cause = f"it would publish the sealed text of {item}"
        yield Problem(
            file,
            cause,
            "remove that text from the page or live reference that this file is made from",
            code="sealed-leak",
        )

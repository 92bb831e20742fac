"""The ways to clean a text. One is applied once to references and once to predictions.

A step runs on many texts at once, which is faster than on each by itself. A NUL stands between them, which no
step reaches across and no file may hold.
"""

import re
import unicodedata
from collections.abc import Callable, Sequence
from functools import cache, partial
from itertools import groupby

_BETWEEN_TEXTS = "\0"
# An unclosed bracket is consumed whole, which keeps a text full of "[" linear.
_BRACKETS = re.compile(r"\[[^\]\0]*\]?")
_UNINTELLIGIBLE = re.compile(r"\(\?+\)")
_LONE_ELLIPSIS = re.compile(r"\s\.\.\.\s")
# All else at which `str.split` splits. Replacing each is several times faster than a regular expression.
_ODD_SPACES = (
    "\t\n\v\f\r\x1c\x1d\x1e\x1f\x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000"
    "\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a"
)
_SEVERAL_SPACES = re.compile("  +")
_PUNCTUATION = ',?¿¡!";:'
_SHORT_TEXT = 400


def _blank_annotation(match: re.Match[str]) -> str:
    return " " if len(match[0]) > 2 and match[0].endswith("]") else match[0]


def _composed(text: str) -> str:
    """NFC. Python orders a run of marks in quadratic time, so long texts have theirs sorted first."""
    is_long = len(text) > _SHORT_TEXT
    if is_long and not (unicodedata.is_normalized("NFD", text) or unicodedata.is_normalized("NFC", text)):
        decomposed = "".join(map(partial(unicodedata.normalize, "NFD"), text))
        runs = groupby(decomposed, lambda letter: unicodedata.combining(letter) > 0)
        text = "".join("".join(sorted(run, key=unicodedata.combining)) for _, run in runs)
    return unicodedata.normalize("NFC", text)


def _without_remarks(texts: str) -> str:
    """NFC, and the two steps that take out what a transcriber added."""
    if not unicodedata.is_normalized("NFC", texts):
        texts = _BETWEEN_TEXTS.join(map(_composed, texts.split(_BETWEEN_TEXTS)))
    if "[" in texts:
        texts = _BRACKETS.sub(_blank_annotation, texts)
    if "(" in texts:
        texts = _UNINTELLIGIBLE.sub(" ", texts)
    return texts


def _official(texts: str) -> str:
    """The steps of the 2025 task."""
    texts = _without_remarks(texts)
    if "..." in texts:
        texts = _LONE_ELLIPSIS.sub(" ", texts)
    texts = texts.replace("#x27;", "'")
    for mark in _PUNCTUATION:
        texts = texts.replace(mark, " ")
    return "...".join(part.replace(".", " ") for part in texts.split("..."))


def _lowercase(texts: str) -> str:
    return _official(texts).lower()


@cache
def _punctuation_to_spaces() -> Callable[[str], str]:
    import regex  # slow to load, and the other cleanings do without it

    loose_hyphen = r"(?<![\p{L}\p{M}])[-‐‑]|[-‐‑](?![\p{L}\p{M}])"
    return partial(regex.compile(rf"(?V1)[\p{{P}}--['‐‑\-]]|{loose_hyphen}").sub, " ")


def _unicode(texts: str) -> str:
    """For any script."""
    texts = _without_remarks(texts)
    for apostrophe in "’‘ʼ":
        texts = texts.replace(apostrophe, "'")
    return _punctuation_to_spaces()(texts).lower()


_STEPS = {"default": _official, "lowercase": _lowercase, "unicode": _unicode}
CLEANINGS = ("default", "lowercase", "none", "unicode")


def _joined(texts: Sequence[str]) -> str:
    joined = _BETWEEN_TEXTS.join(texts)
    if joined.count(_BETWEEN_TEXTS) < len(texts):
        return joined
    return _BETWEEN_TEXTS.join(text.replace(_BETWEEN_TEXTS, "␀") for text in texts)  # from Python or JSON


def clean_each(texts: Sequence[str], cleaning: str) -> list[str]:
    """Clean each text in one of the `CLEANINGS`, and leave one space between its words.

    >>> clean_each(["Ba, [noise] ko... (??) ti.", "[a", "b]"], "default")
    ['Ba ko... ti', '[a', 'b]']
    """
    if not texts:
        return []
    joined = _joined(texts) if cleaning == "none" else _STEPS[cleaning](_joined(texts))
    for space in _ODD_SPACES:
        joined = joined.replace(space, " ")
    joined = _SEVERAL_SPACES.sub(" ", joined)
    return list(map(str.strip, joined.split(_BETWEEN_TEXTS)))


def words_of(text: str, cleaning: str = "default") -> list[str]:
    """Clean one text, and split it into words.

    >>> words_of("Don’t, re-do। [noise] ठीक-ठाक —", "unicode")
    ["don't", 're-do', 'ठीक-ठाक']
    """
    return clean_each([text], cleaning)[0].split()

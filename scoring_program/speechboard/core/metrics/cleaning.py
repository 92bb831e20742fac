"""A cleaning is a list of steps, which is applied once to references and once to predictions.

A step runs on many texts at once, which is faster than on each by itself. A NUL stands between them, which no
step reaches across and no file may hold.
"""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import groupby

from speechboard.core.files.cache import digest
from speechboard.core.metrics.own_steps import OwnStep

_BETWEEN_TEXTS = "\0"
# An unclosed bracket is consumed whole, which keeps a text full of "[" linear.
_BRACKETS = re.compile(r"\[[^\]\0]*\]?")
_UNINTELLIGIBLE = re.compile(r"\(\?+\)")
# The dots come first, which is quick to search for. One right after a lone ellipsis stays, as in the official script.
_LONE_ELLIPSIS = re.compile(r"\.\.\.(?<=\s\.\.\.)\s(\.\.\.)?")
# All else at which `str.split` splits. Replacing each is several times faster than a regular expression.
_ODD_SPACES = (
    "\t\n\v\f\r\x1c\x1d\x1e\x1f\x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000"
    "\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a"
)
_PUNCTUATION = ',?¿¡!";:'
_SHORT_TEXT = 400
_IN_PARENTHESES = re.compile(r"\(([^()\0]*)\)")
_SENTENCE_START = re.compile(r"(?<![^\0.!?—])(\s*)([^\W\d_])(?=([^\W\d_]?))")
_ELLIPSIS_BETWEEN_SPACES = re.compile(r"(?<= )\.\.\. ")
# The languages for which Unicode's SpecialCasing.txt pairs I with ı, by their codes of two and three letters.
_WITH_DOTLESS_I = ("tr", "tur", "az", "aze", "azj")


def _blank_annotation(match: re.Match[str]) -> str:
    return " " if len(match[0]) > 2 and match[0].endswith("]") else match[0]


def _long_text_composed(text: str) -> str:
    """NFC. Python orders a run of marks in quadratic time, so they are sorted first."""
    if unicodedata.is_normalized("NFC", text):
        return text
    if not unicodedata.is_normalized("NFD", text):
        decomposed = "".join(map(partial(unicodedata.normalize, "NFD"), text))
        runs = groupby(decomposed, lambda letter: unicodedata.combining(letter) > 0)
        text = "".join("".join(sorted(run, key=unicodedata.combining)) for _, run in runs)
    return unicodedata.normalize("NFC", text)


def _nfc(texts: str) -> str:
    """It goes text by text, since one combining mark makes Python take the slow way through all that it is given."""
    if texts.isascii():
        return texts
    composed = []
    for text in texts.split(_BETWEEN_TEXTS):
        composed.append(unicodedata.normalize("NFC", text) if len(text) <= _SHORT_TEXT else _long_text_composed(text))
    return _BETWEEN_TEXTS.join(composed)


def _nfkc(texts: str) -> str:
    return _nfc("".join(map(partial(unicodedata.normalize, "NFKD"), texts)))


def _lower(texts: str, language: str) -> str:
    if language in _WITH_DOTLESS_I:
        texts = texts.replace("I\N{COMBINING DOT ABOVE}", "i").replace("İ", "i").replace("I", "ı")
    return texts.lower()


def _without_remarks(texts: str) -> str:
    """Take out what a transcriber added."""
    if "[" in texts:
        texts = _BRACKETS.sub(_blank_annotation, texts)
    if "(" in texts:
        texts = _UNINTELLIGIBLE.sub(" ", texts)
    return texts


def _blanked(texts: str, marks: str) -> str:
    for mark in marks:
        texts = texts.replace(mark, " ")
    return texts


def _without_full_stops(texts: str) -> str:
    return "...".join(part.replace(".", " ") for part in texts.split("..."))


def _official(texts: str) -> str:
    """The steps of the 2025 task."""
    texts = _without_remarks(_nfc(texts))
    if "..." in texts:
        texts = _LONE_ELLIPSIS.sub(r"\1", texts)
    texts = texts.replace("#x27;", "'")
    return _without_full_stops(_blanked(texts, _PUNCTUATION))


def _small_initial(match: re.Match[str]) -> str:
    spaces, letter, following = match.groups()
    return spaces + letter.lower() if letter.isupper() and not following.isupper() else match[0]


def _mozilla_2026(texts: str) -> str:
    """The steps of Lost in Transcription."""
    texts = _without_remarks(texts.replace("~", ""))
    texts = _IN_PARENTHESES.sub(r"\1", texts)
    texts = _blanked(texts.replace("#x27;", "'"), '¿¡";:')
    texts = _SENTENCE_START.sub(_small_initial, texts)
    texts = _without_full_stops(_blanked(texts, "—,!?"))
    return _ELLIPSIS_BETWEEN_SPACES.sub("", texts)


def _unicode(texts: str, language: str) -> str:
    from speechboard.core.metrics import any_script

    texts = _nfc(any_script.in_one_encoding(texts))
    texts = _without_remarks(texts)
    texts = any_script.without_single_quotes(texts, language)
    texts = any_script.without_punctuation(texts)
    texts = any_script.without_second_dots(_lower(texts, language))
    return _nfc(texts)  # some accents compose only with a small letter


def _drop_marks(texts: str) -> str:
    from speechboard.core.metrics import any_script

    return any_script.without_marks(_nfc(texts))


def _split_han(texts: str) -> str:
    from speechboard.core.metrics import any_script

    return any_script.with_han_apart(texts)


# Each takes the texts and their language's code, without its region or script.
_NAMED_STEPS: dict[str, Callable[[str, str], str]] = {
    "default": lambda texts, _: _official(texts),
    "lowercase": lambda texts, _: _official(texts).lower(),
    "none": lambda texts, _: texts,
    "unicode": _unicode,
    "mozilla-2026": lambda texts, _: _mozilla_2026(texts),
    "nfc": lambda texts, _: _nfc(texts),
    "nfkc": lambda texts, _: _nfkc(texts),
    "lower": _lower,
    "drop_marks": lambda texts, _: _drop_marks(texts),
    "split_han": lambda texts, _: _split_han(texts),
}
STEP_NAMES = tuple(_NAMED_STEPS)
CLEANINGS = ("default", "lowercase", "none", "unicode", "mozilla-2026")  # the steps that are whole cleanings
_FIXED = ("default", "lowercase", "none")
_REVISIONS = {"unicode": 2}  # raise a step's number when it comes to give other words, so that signatures change

Step = str | OwnStep


@dataclass(frozen=True)
class CleaningSteps:
    """Some steps, and the code of the language whose rules they follow."""

    steps: tuple[Step, ...]
    language: str = ""

    @cached_property
    def name(self) -> str:
        """The name of its only step, or else "steps"."""
        first, *others = self.steps
        return first if isinstance(first, str) and not others else "steps"

    @cached_property
    def is_fixed(self) -> bool:
        """Whether it is one of the three whose words never change, and which keep every letter outside a remark."""
        return self.name in _FIXED

    @cached_property
    def label(self) -> str:
        """What stands for it in a signature: its name, with a hash of its steps unless it is fixed."""
        if self.is_fixed:
            return self.name
        steps = [(step, _REVISIONS.get(step, 1)) if isinstance(step, str) else step.identity for step in self.steps]
        return f"{self.name}-{digest(steps)[:8]}"


def _joined(texts: Sequence[str]) -> str:
    joined = _BETWEEN_TEXTS.join(texts)
    if joined.count(_BETWEEN_TEXTS) < len(texts):
        return joined
    return _BETWEEN_TEXTS.join(text.replace(_BETWEEN_TEXTS, "␀") for text in texts)  # from Python or JSON


def _with_single_spaces(texts: str) -> list[str]:
    stretches = map(str.strip, _blanked(texts, _ODD_SPACES).split("  "))
    texts = " ".join(filter(None, stretches))
    return list(map(str.strip, texts.split(_BETWEEN_TEXTS)))


def clean_each(texts: Sequence[str], cleaning: CleaningSteps | str, single_spaces: bool = True) -> list[str]:
    """Clean each text with a cleaning or a named step, and leave one space between its words.

    A caller that will only split the texts saves time with `single_spaces=False`, which leaves any white space.

    >>> clean_each(["Ba, [noise] ko... (??) ti.", "[a", "b]"], "default")
    ['Ba ko... ti', '[a', 'b]']
    """
    if not texts:
        return []
    if isinstance(cleaning, str):
        cleaning = CleaningSteps((cleaning,))
    language = cleaning.language.partition("-")[0].lower()
    joined = _joined(texts)
    for number, step in enumerate(cleaning.steps, start=1):
        if isinstance(step, str):
            joined = _NAMED_STEPS[step](joined, language)
        else:
            joined = _joined(step.apply(joined.split(_BETWEEN_TEXTS)))
        if step in CLEANINGS and number < len(cleaning.steps):  # the next step sees what it would give alone
            joined = _joined(_with_single_spaces(joined))
    return _with_single_spaces(joined) if single_spaces else joined.split(_BETWEEN_TEXTS)


def words_of(text: str, cleaning: CleaningSteps | str = "default") -> list[str]:
    """Clean one text, and split it into words.

    >>> words_of("Don’t, re-do। [noise] ठीक-ठाक —", "unicode")
    ["don't", 're-do', 'ठीक-ठाक']
    """
    return clean_each([text], cleaning, single_spaces=False)[0].split()

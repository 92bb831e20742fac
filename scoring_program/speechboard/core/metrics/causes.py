"""Causes of lost points under the official rules, such as a loop, and repairs that take a habit out of a text."""

import operator
import re
import unicodedata
import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import compress

import numpy as np

_SHORTEST_LOOP = 100
_LOOPING_RATIO = 5  # speech and clinical prose compress by 1.5 to 3
_LETTERS_PER_NEW_WORD = 20
_FEWEST_TURNS = 3
_SHORTEST_RUN = 40  # characters; people too say "no no no"
_LONGEST_TURN = 1_000
_PROBE = 16


_LONG_TEXT = 5_000  # from here, numpy finds a text's characters faster than a set does
_DECODER_TOKEN = re.compile(r"[⁇▁]|</?(?:unk|pad|s|eos|bos|blk|blank)>|<\|[\w.]{1,30}\|>", re.IGNORECASE)
_THINK_TAG = re.compile(r"<(/?)think(?:ing)?>", re.IGNORECASE)
_APOSTROPHES = dict.fromkeys("’‘ʼʻ´`′ʹꞌꞋ", "'")
_ARABIC_TWINS = {"ي": "ی", "ى": "ی", "ك": "ک"}
_CYRILLIC = re.compile("[а-я]")
_CYRILLIC_TWINS = dict.fromkeys("ӀІіIl1", "ӏ") | dict(zip("aceopxy", "асеорху", strict=True))
_GREEK = re.compile("[α-ω]")
_GREEK_TWINS = dict(zip("ovµ", "ονμ", strict=True))


def is_looping(text: str) -> bool:
    """Tell whether a text repeats itself far more than speech does.

    >>> is_looping("ba ko " * 50), is_looping("ba ko ba ko")
    (True, False)
    """
    if len(text) < _SHORTEST_LOOP:
        return False
    data = text.encode()
    return len(data) > _LOOPING_RATIO * len(zlib.compress(data, 1))


def repeats_itself(text: str, different_words: int) -> bool:
    """Tell whether a text has few different words or one endless word, as every loop does.

    >>> repeats_itself("ba " * 40, 1), repeats_itself("ba ko", 2)
    (True, False)
    """
    return len(text) >= _SHORTEST_LOOP and len(text) > _LETTERS_PER_NEW_WORD * different_words


def _repeating_run(text: str, position: int, turn: int, earliest: int) -> tuple[int, int]:
    """Return the start and end of the stretch around a position that repeats every `turn` characters."""
    start, end = position, position + turn
    while start > earliest and text[start - 1] == text[start - 1 + turn]:
        start -= 1
    while end < len(text) and text[end] == text[end - turn]:
        end += 1
    return start, end


def without_loops(text: str) -> str:
    """Keep one turn of whatever a text repeats three times or more in a row, over at least 40 characters.

    >>> without_loops("ti " + "ba ko " * 50 + "mu"), without_loops("no no no no")
    ('ti ba ko mu', 'no no no no')
    """
    spaced = f"{text} "  # so that a last turn of words is a whole one
    kept = []
    done = position = 0
    while position + _PROBE <= len(spaced):
        again = spaced.find(spaced[position : position + _PROBE], position + 1, position + _LONGEST_TURN + _PROBE)
        if again >= 0:
            turn = again - position
            start, end = _repeating_run(spaced, position, turn, done)
            if end - start >= max(_FEWEST_TURNS * turn, _SHORTEST_RUN):
                kept.append(spaced[done : start + turn])
                done = end - (end - start) % turn
                position = end
                continue
        position += _PROBE
    kept.append(spaced[done:])
    return "".join(kept).removesuffix(" ")


@dataclass(frozen=True)
class Cause:
    """A reason for lost points, and the advice for it."""

    key: str
    title: str
    advice: str


@dataclass(frozen=True)
class Habit(Cause):
    """A cause that can be taken out of a text without looking at any other."""

    repair: Callable[[str], str]


@dataclass(frozen=True)
class Repaired:
    """One prediction without one cause."""

    text: str
    left_out: Mapping[str, int] = field(default_factory=dict)  # the reference's units that no longer count, by metric


def without_think_blocks(text: str) -> str:
    """Remove a model's reasoning: a block, or the text before a lone closing tag or after a lone opening one.

    >>> without_think_blocks("<think>asthma?</think>Cough."), without_think_blocks("hm</think>Cough.<think>or")
    ('Cough.', 'Cough.')
    """
    kept: list[str] = []
    position, is_thinking = 0, False
    for tag in _THINK_TAG.finditer(text):
        if not is_thinking and not tag[1]:
            kept.append(text[position : tag.start()])
        position, is_thinking = tag.end(), not tag[1]
    if not is_thinking:
        kept.append(text[position:])
    return " ".join(filter(None, kept))


def without_decoder_tokens(text: str) -> str:
    """Replace a decoder's own tokens with spaces.

    >>> without_decoder_tokens("<|en|>▁ba<unk>ko").split()
    ['ba', 'ko']
    """
    if "<" not in text and "⁇" not in text and "▁" not in text:
        return text
    return _DECODER_TOKEN.sub(" ", text)


def without_look_alikes(text: str) -> str:
    """Spell each apostrophe, and each letter that has a twin in another alphabet, in one way.

    >>> without_look_alikes("n’a") == without_look_alikes("n'a"), without_look_alikes("кIуэ") == "кӏуэ"
    (True, True)
    """
    twins = _APOSTROPHES | _ARABIC_TWINS
    if not text.isascii() and _CYRILLIC.search(text):
        twins |= _CYRILLIC_TWINS
    if not text.isascii() and _GREEK.search(text):
        twins |= _GREEK_TWINS
    for letter, twin in twins.items():
        if letter in text:
            text = text.replace(letter, twin)
    return text


def _characters_in(text: str) -> set[str]:
    if len(text) < _LONG_TEXT:
        return set(text)
    codes = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), dtype=np.uint32)
    return set(map(chr, np.flatnonzero(np.bincount(codes))))


def without_punctuation(text: str) -> str:
    """Remove every script's punctuation. Apostrophes and hyphens belong to words, and stay.

    >>> without_punctuation("یک، n'a۔")
    "یک n'a"
    """
    for sign in _characters_in(text):
        if unicodedata.category(sign).startswith("P") and sign not in "'-" and sign not in _APOSTROPHES:
            text = text.replace(sign, "")
    return text


THINK_BLOCKS = Habit("think", "<think> blocks", "send only the answer, not the reasoning", without_think_blocks)
DECODER_TOKENS = Habit(
    "tokens", "Decoder tokens such as <unk>, ⁇ and ▁", "decode with special tokens skipped", without_decoder_tokens
)
LOOK_ALIKES = Habit(
    "look-alikes", "Apostrophes and look-alike letters", "use those of the training texts", without_look_alikes
)
LETTER_CASE = Habit("case", "Differences in letter case", "use the case of the training texts", str.lower)
PUNCTUATION = Habit(
    "punctuation", "Signs of punctuation that cleaning keeps", "punctuate as the training texts do", without_punctuation
)
LOOPS = Habit("loops", "Loops", "stop the decoder when it repeats itself", without_loops)
BLANKS = Cause("blanks", "Blank outputs", "find out why these failed, and run them again")
LOST_ENDINGS = Cause("endings", "Lost endings", "decode long audio in windows, and allow more output tokens")
WORD_BOUNDARIES = Cause("boundaries", "Split or joined words", "put spaces where the training texts do")

# These show in a prediction alone.
STRAY_OUTPUT = (THINK_BLOCKS, DECODER_TOKENS)
# These show only beside the reference.
SPELLING = (LOOK_ALIKES, LETTER_CASE, PUNCTUATION)


def habit_repairs(prediction: str) -> dict[Cause, Repaired]:
    """Take reasoning, decoder tokens and loops out of a prediction, each by itself, where it has them."""
    repairs: dict[Cause, Repaired] = {}
    for habit in (*STRAY_OUTPUT, LOOPS):
        repaired = habit.repair(prediction)
        if repaired != prediction:
            repairs[habit] = Repaired(repaired)
    return repairs


def _equal_pairs(lines: str) -> list[bool]:
    """Compare each line of a text's first half with its counterpart in the second."""
    words = lines.split("\n")
    return list(map(operator.eq, words, words[len(words) // 2 :]))


def spelling_errors(said: Sequence[str], heard: Sequence[str]) -> dict[Cause, int]:
    """Count the substituted words that each cause explains. A word counts for the first cause that does.

    >>> {cause.key: words for cause, words in spelling_errors(["Ba", "n'a", "a"], ["ba", "n’a", "b"]).items()}
    {'look-alikes': 1, 'case': 1}
    """
    # A repair of all the words at once is many times faster than one for each word.
    both = repaired = "\n".join([*said, *heard])
    for cause in SPELLING:
        repaired = cause.repair(repaired)
    if repaired == both:
        return {}

    # Few pairs are explained at all, so only those are gone through cause by cause.
    is_explained = _equal_pairs(repaired)
    if not any(is_explained):
        return {}
    both = "\n".join([*compress(said, is_explained), *compress(heard, is_explained)])
    counts: dict[Cause, int] = {}
    explained = 0
    for cause in SPELLING:
        both = cause.repair(both)
        equal = sum(_equal_pairs(both))
        if equal > explained:
            counts[cause] = equal - explained
        explained = equal
    return counts

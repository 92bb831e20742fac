"""Causes of lost points under the official rules, such as a loop, and repairs that take a habit out of a text."""

import re
import unicodedata
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np

_SHORTEST_LOOP = 100
_LOOPING_RATIO = 5  # speech and clinical prose compress by 1.5 to 3
_FEWEST_TURNS = 3
_SHORTEST_RUN = 40  # characters; people too say "no no no"
_LONGEST_TURN = 1_000
_PROBE = 16


_LONG_TEXT = 5_000  # from here, numpy finds a text's characters faster than a set does
_DECODER_TOKEN = re.compile(
    r"⁇|(?i:</?(?:unk|pad|s|eos|bos|blk|blank)>)|\[(?:PAD|UNK|CLS|SEP|MASK)\]|<\|[\w.]{1,30}\|>"
    r"|\A[^<>\n]{0,40}<asr_text>"  # all before this tag is the model's own preamble
)
_NO_BREAK_SPACES = "\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{FIGURE SPACE}"
_NO_BREAK_SPACE = re.compile(f"[{_NO_BREAK_SPACES}]")
HALF_SPACE = "\N{ZERO WIDTH NON-JOINER}"
# Arabic and Hebrew vowel marks, which a writer may leave out.
_OPTIONAL_MARKS = re.compile(f"[\u064b-\u0652\u0670\u05b0-\u05bd\u05bf\u05c1\u05c2\u05c7{HALF_SPACE}]")
_THINK_TAG = re.compile(r"<(/?)think(?:ing)?>", re.IGNORECASE)
_APOSTROPHES = dict.fromkeys("’‘ʼʻ´`′ʹꞌꞋ", "'")
_ARABIC_TWINS = {"ي": "ی", "ى": "ی", "ك": "ک"}
_CYRILLIC = re.compile("[а-я]")
_CYRILLIC_TWINS = dict.fromkeys("ӀІіIil1", "ӏ") | dict(zip("aceopxyABCEHKMOPTX", "асеорхуАВСЕНКМОРТХ", strict=True))
_GREEK = re.compile("[α-ω]")
_GREEK_TWINS = dict(zip("ovµςABEHIKMNOPTXYZ", "ονμσΑΒΕΗΙΚΜΝΟΡΤΧΥΖ", strict=True))


def is_looping(text: str) -> bool:
    """Tell whether a text repeats itself far more than speech does.

    >>> is_looping("ba ko " * 50), is_looping("ba ko ba ko")
    (True, False)
    """
    if len(text) < _SHORTEST_LOOP:
        return False
    data = text.encode()
    return len(data) > _LOOPING_RATIO * len(zlib.compress(data, 1))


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


Repairs = dict[Cause, Repaired]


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


def _is_one_word(piece: str) -> bool:
    """Tell whether a piece of text is one word, whole or spelt out letter by letter."""
    parts = piece.split()
    return len(parts) < 2 or all(len(part) == 1 for part in parts)


def without_decoder_tokens(text: str) -> str:
    """Finish decoding a text: skip the special tokens, and turn a decoder's mark for a space into one.

    A bar is such a mark only where it stands between all the words, which it doesn't in a table.

    >>> [without_decoder_tokens(text) for text in ("<|en|>b<s>a k<s>o", "▁b a ▁ko", "b a | k o", "| ba ko | ti |")]
    ['ba ko', 'ba ko', 'ba ko', '| ba ko | ti |']
    """
    if "<" in text or "[" in text or "⁇" in text:
        text = _DECODER_TOKEN.sub("", text)
    if text.lstrip().startswith("▁"):  # every word has the mark, so a space only parts the pieces of one
        return text.replace(" ", "").replace("▁", " ").strip()
    if "|" in text and "\n" not in text and all(map(_is_one_word, text.split("|"))):
        return text.replace(" ", "").replace("|", " ").strip()
    return text.replace("▁", " ")


def with_plain_spaces(text: str) -> str:
    """Turn each no-break space into a plain one."""
    return text if text.isascii() else _NO_BREAK_SPACE.sub(" ", text)


def without_optional_marks(text: str) -> str:
    """Remove Arabic and Hebrew vowel marks, and the Persian half-space.

    >>> without_optional_marks("كَتَبَ")
    'كتب'
    """
    return text if text.isascii() else _OPTIONAL_MARKS.sub("", text)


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
    "look-alikes", "Apostrophes and look-alike letters", "spell with the training texts' letters", without_look_alikes
)
LETTER_CASE = Habit("case", "Differences in letter case", "use the case of the training texts", str.lower)
PUNCTUATION = Habit(
    "punctuation", "Signs of punctuation that cleaning keeps", "punctuate as the training texts do", without_punctuation
)
OPTIONAL_MARKS = Habit(
    "marks", "Vowel marks and half-spaces", "write such marks only where the training texts do", without_optional_marks
)
NO_BREAK_SPACES = Habit("spaces", "No-break spaces", "replace them with plain spaces", with_plain_spaces)
LOOPS = Habit("loops", "Loops", "keep one turn of whatever the decoder repeats", without_loops)
WRONG_ROWS = Cause("rows", "Right texts on the wrong rows", "pair each text with its own id, not by position")
BLANKS = Cause("blanks", "Blank outputs", "find out why these failed, and run them again")
LOST_ENDINGS = Cause("endings", "Lost endings", "decode long audio in windows, and allow more output tokens")
WORD_BOUNDARIES = Cause("boundaries", "Split or joined words", "put spaces where the training texts do")

# These show in a prediction alone.
STRAY_OUTPUT = (THINK_BLOCKS, DECODER_TOKENS, NO_BREAK_SPACES)
# These show only beside the reference.
SPELLING = (LOOK_ALIKES, LETTER_CASE, PUNCTUATION, OPTIONAL_MARKS)


def may_have_stray_output(text: str) -> bool:
    """Tell quickly whether a text has any of the signs that `STRAY_OUTPUT` looks for."""
    return any(map(text.__contains__, f"<[|⁇▁{_NO_BREAK_SPACES}"))


def habit_repairs(prediction: str) -> Repairs:
    """Take stray output and loops out of a prediction, each by itself, where it has them."""
    repairs: Repairs = {}
    stray_output = STRAY_OUTPUT if may_have_stray_output(prediction) else ()
    for habit in (*stray_output, LOOPS):
        repaired = habit.repair(prediction)
        if repaired != prediction:
            repairs[habit] = Repaired(repaired)
    return repairs

"""The steps that go by Unicode's properties, and so suit any script. Each takes texts with a NUL between them.

This module is loaded only for a cleaning that needs it, because `regex` is slow to load.
"""

import unicodedata
from functools import cache

import regex


def _compiled(pattern: str, start: str = "") -> regex.Pattern[str]:
    """`start` is one property that the first character of every match has. Testing it first is much faster."""
    if start:
        pattern = f"(?={start})(?:{pattern})"
    return regex.compile(pattern, regex.VERSION1)  # which has operations on sets


# Two encodings of one text

# Widths, ligatures and joined shapes. Raised letters and digits stay, since they may spell a sound or a tone.
_OTHER_FORM = _compiled(
    r"[[\p{dt=Wide}\p{dt=Narrow}\p{dt=Small}\p{dt=Vertical}\p{dt=Square}\p{dt=Font}\p{dt=Nobreak}\p{dt=Compat}"
    r"\p{dt=Initial}\p{dt=Medial}\p{dt=Final}\p{dt=Isolated}]--\p{Sk}]",
    start=r"\P{dt=None}",
)
# What is not shown, and the strokes that only stretch a joined script.
_UNSPOKEN = _compiled(r"[\p{Default_Ignorable_Code_Point}[\p{Joining_Type=Join_Causing}&&\p{Extender}]]+")
_JOINER = "\N{ZERO WIDTH JOINER}"
_WITH_JOINER = _compiled(rf"(\p{{InSC=Consonant}})\p{{InSC=Virama}}{_JOINER}")
# The vowel AM of Thai and Lao in its two parts, between which a tone mark is often typed.
_PARTED_VOWEL = _compiled(
    r"([\p{InSC=Bindu}&&\p{lb=SA}])(\p{InSC=Tone_Mark}?)(\p{InSC=Vowel_Dependent})", start=r"\p{InSC=Bindu}"
)
_WHOLE_VOWELS = {
    unicodedata.normalize("NFKD", vowel): vowel for vowel in "\N{THAI CHARACTER SARA AM}\N{LAO VOWEL SIGN AM}"
}


@cache
def _dead_consonant(consonant: str) -> str | None:
    """Return the one letter for a consonant without its vowel. Unicode ties the two by their names alone."""
    script, _, sound = unicodedata.name(consonant, "").partition(" LETTER ")
    chillu = "RR" if sound == "RA" else sound.removesuffix("A")
    for name in (f"{script} LETTER CHILLU {chillu}", f"{script} LETTER KHANDA {sound}"):
        try:
            return unicodedata.lookup(name)
        except KeyError:
            continue
    return None


def _plain_form(match: regex.Match[str]) -> str:
    # A lone mark's form starts with a space to stand on, which would cut its word.
    return unicodedata.normalize("NFKC", match[0]).lstrip(" ") or " "


def _whole_vowel(match: regex.Match[str]) -> str:
    ring, tone, vowel = match.groups()
    whole = _WHOLE_VOWELS.get(ring + vowel)
    return tone + whole if whole else match[0]


def in_one_encoding(texts: str) -> str:
    """Write each letter in one way, and remove what is neither seen nor spoken."""
    if texts.isascii():
        return texts
    texts = _OTHER_FORM.sub(_plain_form, texts)
    if _JOINER in texts:  # before it goes, since here it tells two words apart
        texts = _WITH_JOINER.sub(lambda match: _dead_consonant(match[1]) or match[0], texts)
    texts = _UNSPOKEN.sub("", texts)
    return _PARTED_VOWEL.sub(_whole_vowel, texts)


# Quotes and apostrophes

_ENGLISH = ("en", "eng")
# What an apostrophe can belong to. In the other scripts, a quote touches the words on both its sides.
_SPELT = r"[[\p{WB=ALetter}\p{WB=Hebrew_Letter}\p{M}\p{N}]--[\p{P}\p{Hangul}\p{lb=SA}]]"
_CURLED_PAIR = _compiled(rf"‘(?<!{_SPELT}.)((?:[^‘’\x00]|(?<={_SPELT})‘|’(?={_SPELT}))*+)’|‚([^‚‘\x00]*+)‘(?!{_SPELT})")
_TYPED_APOSTROPHE = _compiled(rf"[‘’]|[`´](?<={_SPELT}.)(?={_SPELT})")
_AT_AN_EDGE = _compiled(rf"'(?:(?<!{_SPELT}.)(?P<opens>(?={_SPELT}))?|(?!{_SPELT}))")
_LONE_APOSTROPHE = _compiled(rf"'(?<!{_SPELT}'{{1,2}})(?!'?{_SPELT})")
# Unicode has no property for the letters and signs that people type as an apostrophe.
_APOSTROPHE_LETTER = _compiled(
    "[\N{MODIFIER LETTER APOSTROPHE}\N{MODIFIER LETTER TURNED COMMA}\N{LATIN SMALL LETTER SALTILLO}"
    "\N{LATIN CAPITAL LETTER SALTILLO}\N{ARMENIAN APOSTROPHE}\N{HEBREW PUNCTUATION GERESH}]"
)


def _without_straight_quotes(text: str) -> str:
    """They are quotes only if all the marks at the edges of words open and close in turn."""
    if text.count("'") < 2:
        return text
    opens = [match["opens"] is not None for match in _AT_AN_EDGE.finditer(text)]
    are_pairs = opens == [True, False] * (len(opens) // 2)
    return _AT_AN_EDGE.sub(" ", text) if are_pairs else text


def without_single_quotes(texts: str, language: str) -> str:
    """Remove pairs of single quotes, and write every apostrophe that is left as `'`."""
    texts = _CURLED_PAIR.sub(r" \1\2 ", texts)
    texts = _TYPED_APOSTROPHE.sub("'", texts)
    if language in _ENGLISH:  # elsewhere a straight mark is often a letter, as at both ends of Toba Qom's 'ima'
        texts = "\0".join(map(_without_straight_quotes, texts.split("\0")))
    texts = _LONE_APOSTROPHE.sub(" ", texts)
    return _APOSTROPHE_LETTER.sub("'", texts)


# Other punctuation

_HYPHEN = _compiled("[[\\p{Hyphen}&&\\p{Pd}]\N{HEBREW PUNCTUATION MAQAF}]", start=r"\p{Pd}")
# The signs at which Unicode's word boundaries (UAX 29) don't break. As in CLDR, a colon does part words.
_SIGN_IN_A_WORD = _compiled(
    rf"[[\p{{WB=MidLetter}}\p{{WB=ALetter}}]&&\p{{P}}--:](?<={_SPELT}.)(?<!\d.)(?={_SPELT})"
    r'|"(?<=\p{WB=Hebrew_Letter}\p{M}*.)(?=\p{WB=Hebrew_Letter})',
    start=r"\p{P}",
)
_PUNCTUATION = _compiled(r"[\p{P}--['\-]]|-(?<![\p{L}\p{M}].)|-(?![\p{L}\p{M}])", start=r"\p{P}")


def without_punctuation(texts: str) -> str:
    """Remove a sign inside a word. Other punctuation becomes a space, but for `'` and a hyphen between letters."""
    texts = _HYPHEN.sub("-", texts)
    texts = _SIGN_IN_A_WORD.sub("", texts)
    return _PUNCTUATION.sub(" ", texts)


# Marks and characters

_SECOND_DOT = _compiled("\N{COMBINING DOT ABOVE}(?<=\\p{Soft_Dotted}.)")
_MARKS = _compiled(r"\p{M}+")
_HAN_OR_KANA = _compiled(r"[[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}]&&[\p{L}\p{Nl}]]\p{Grapheme_Extend}*")


def without_second_dots(texts: str) -> str:
    """Remove the dot that lower case leaves on the `i` of an `İ`."""
    return _SECOND_DOT.sub("", texts)


def without_marks(texts: str) -> str:
    """Remove combining marks."""
    return _MARKS.sub("", texts)


def with_han_apart(texts: str) -> str:
    """Make each Han or kana character a word."""
    return _HAN_OR_KANA.sub(r" \g<0> ", texts)

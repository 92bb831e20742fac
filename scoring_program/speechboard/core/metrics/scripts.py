"""What the writing system of some texts needs of their cleaning and their display.

Only a text that isn't ASCII loads `regex`.
"""

import unicodedata
from collections.abc import Sequence

from speechboard.core.metrics.cleaning import CLEANINGS, CleaningSteps, clean_each

_SAMPLED_TEXTS = 200
_WITHOUT_SPACES = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]"
_SENTENCE_PUNCTUATION = r"(?V1)[\p{Terminal_Punctuation}--\p{ASCII}]"
_PUNCTUATED_SHARE = 0.02  # of the texts; a stray sign or two changes little


def _sample(texts: Sequence[str]) -> Sequence[str]:
    return texts[:: max(1, len(texts) // _SAMPLED_TEXTS)]


def is_written_without_spaces(texts: Sequence[str]) -> bool:
    """Tell whether the letters of scripts that don't separate words outnumber the words of other scripts.

    >>> is_written_without_spaces(["สวัสดีครับ ok"]), is_written_without_spaces(["we had 寿司 for lunch"])
    (True, False)
    >>> is_written_without_spaces(["我们明天有个meeting要讨论project的deadline"])
    True
    """
    sample = " ".join(_sample(texts))
    if max(sample, default="") < "\u0e00":  # Thai comes first among those scripts
        return False
    import regex

    spoken = regex.sub(r"\[[^\[\]]*\]|\p{M}", "", sample)
    other_words = regex.findall(rf"(?V1)[\p{{L}}--{_WITHOUT_SPACES}]+", spoken)
    return len(regex.findall(_WITHOUT_SPACES, spoken)) > len(other_words)


def lacks_word_boundaries(texts: Sequence[str], cleaning: CleaningSteps) -> bool:
    """Tell whether texts are written without spaces, and the cleaning doesn't set their characters apart.

    >>> [lacks_word_boundaries(["我要走"], CleaningSteps((step,))) for step in ("unicode", "split_han")]
    [True, False]
    """
    if not is_written_without_spaces(texts):
        return False
    if cleaning.name in CLEANINGS:
        return True
    import regex

    cleaned = " ".join(clean_each(_sample(texts), cleaning))
    runs = regex.findall(f"{_WITHOUT_SPACES}+", regex.sub(r"\p{M}", "", cleaned))
    return 2 * sum(len(run) for run in runs if len(run) > 1) > sum(map(len, runs))


def has_sentence_punctuation(texts: Sequence[str]) -> bool:
    """Tell whether the texts end their sentences and clauses with signs from outside ASCII.

    >>> has_sentence_punctuation(["ठीक है।"]), has_sentence_punctuation(["¿Qué? n’a"])
    (True, False)
    """
    sample = _sample(texts)
    if all(map(str.isascii, sample)):
        return False
    import regex

    punctuated = sum(bool(regex.search(_SENTENCE_PUNCTUATION, text)) for text in sample)
    return punctuated >= _PUNCTUATED_SHARE * len(sample)


def writing_direction(words: Sequence[str]) -> str:
    """Return the direction of most words. A browser would go by the first alone, which may be a loan or an error.

    >>> writing_direction(["ok", "یک", "دو"]), writing_direction(["یک", "ok"])
    ('rtl', 'ltr')
    """
    from_right = sum(unicodedata.bidirectional(word[0]) in ("R", "AL") for word in words)
    return "rtl" if 2 * from_right > len(words) else "ltr"

"""The made-up words of the examples, by which an upload's copy of the kit's example is known."""

import random
from collections.abc import Iterable

from speechboard.core.texts import Texts

_LATIN = ("bdgklmnprstwyŋ'", "aeiouáɛɔ")
_CYRILLIC = ("бгджзклмнпрстхщ", "аеиоуыэ")
_ALPHABETS = {"el-CY": ("βγδζθκλμνπρστφ", "αεηιουά"), "ady": _CYRILLIC, "kbd": _CYRILLIC, "ush": ("بتجدرسشکلمن", "اوی")}
_KIT = "kit"
_WORDS_IN_KIT_TEXT = 3


def vocabulary(code: str, purpose: str) -> list[str]:
    """Draw a language's nonsense words for one purpose."""
    draw = random.Random(f"{code} {purpose} words")
    consonants, vowels = _ALPHABETS.get(code, _LATIN)
    words = []
    for _ in range(30):
        syllables = [draw.choice(consonants) + draw.choice(vowels) for _ in range(draw.randint(1, 3))]
        words.append("".join(syllables))
    return words


def kit_example(code: str, clips: Iterable[str]) -> dict[str, str]:
    """Give each clip the text that it has in a kit's example."""
    draw, words = random.Random(code), vocabulary(code, _KIT)
    return {name: " ".join(draw.choices(words, k=_WORDS_IN_KIT_TEXT)) for name in clips}


def is_kit_example(code: str, texts: Texts) -> bool:
    """Tell whether all of a table's texts are those of a kit's example."""
    if not texts or any(len(text.split()) != _WORDS_IN_KIT_TEXT for text in texts.values()):
        return False
    return set(" ".join(texts.values()).split()) <= set(vocabulary(code, _KIT))

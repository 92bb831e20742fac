"""What a file of any format says about the reference's items: which it names, and whether it gives them texts."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache, cached_property

from speechboard.core.files.archive import MEGABYTE, Limits, Member
from speechboard.core.files.names import AUDIO_SUFFIXES, name_key
from speechboard.core.files.text import decode_loosely, without_surrogates

_BREAKS = "\t\r\n ,;|\"'()[]{}:="
_LETTER = re.compile(r"[^\W\d_]")
_NUMBER_OR_PATH = re.compile(r"[\d/\\]|\.[A-Za-z]{2,4}\Z")


def searchable_text(member: Member, limits: Limits) -> str:
    """Return a file's text, or nothing if it can't hold results: it is audio, too large, or not text."""
    if member.size > limits.file_mb * MEGABYTE or member.base_name.endswith(AUDIO_SUFFIXES) or not member.is_text():
        return ""
    return decode_loosely(member.read())


def _is_word(token: str) -> bool:
    return bool(_LETTER.search(token)) and not _NUMBER_OR_PATH.search(token)


def is_wording(text: str) -> bool:
    """Tell whether a text has a word, and not only numbers and paths."""
    return any(map(_is_word, text.split()))


def are_texts_for(texts: Iterable[str], items: int) -> bool:
    """Tell whether at least half of so many items have a text, and the texts aren't a few labels or error messages."""
    wordings = [tuple(filter(_is_word, text.split())) for text in texts]
    worded = [words for words in wordings if words]
    different = len(set(worded))
    return 2 * len(worded) >= items and 2 * different >= len(worded) and (different > 1 or items == 1)


def without_boilerplate(words_by_key: Mapping[str, Sequence[str]]) -> dict[str, str]:
    """Join each item's words, without those that the file has at every item, such as a log's or the keys of JSON."""
    items_with_word: Counter[str] = Counter()
    for words in words_by_key.values():
        items_with_word.update(set(words))
    everywhere = max(2, len(words_by_key) - 1)  # the last item lacks what opens the next record
    texts = {}
    for key, words in words_by_key.items():
        texts[key] = " ".join(word for word in words if items_with_word[word] < everywhere)
    return texts


class Mentions:
    """Finds the names of some items, given by their `name_key`, in text of any format."""

    def __init__(self, keys: Collection[str]) -> None:
        self._keys = keys

    @cached_property
    def _common_start(self) -> str:
        start, last = min(self._keys, default=""), max(self._keys, default="")
        while not last.startswith(start):  # what the first and the last share, all share
            start = start[:-1]
        return start if start.isascii() else ""

    @cached_property
    def _token(self) -> re.Pattern[str]:
        used = set("".join(self._keys))
        breaks = "".join(sign for sign in _BREAKS if sign not in used)
        return re.compile(f"[^{re.escape(breaks)}]+")

    def _key_of(self, token: str) -> str | None:
        if self._common_start not in token.casefold():
            return None
        key = name_key(token)
        return key if key in self._keys else None

    def named_in(self, text: str) -> set[str]:
        """Return the keys of the items that a text names."""
        if not text or self._common_start not in text.casefold():
            return set()
        return set(filter(None, map(self._key_of, set(self._token.findall(text)))))

    def names_any(self, text: str) -> bool:
        """Tell whether a text names an item."""
        return any(self._key_of(token[0]) for token in self._token.finditer(text))

    def words_after_names(self, text: str) -> dict[str, list[str]]:
        """Return, for each item that a text names, the words between its name and the next."""
        words_by_key: dict[str, list[str]] = {}
        words: list[str] = []  # those before the first name belong to no item
        for token in self._token.findall(text):
            if key := self._key_of(token):
                words = words_by_key.setdefault(key, [])
            elif _is_word(token):
                words.append(token)
        return words_by_key

    def files_for_items(self, members: Iterable[Member], suffixes: tuple[str, ...]) -> dict[str, dict[str, Member]]:
        """Find the files that are each named for one item, by their folder and then the item's key."""
        folders: dict[str, dict[str, Member]] = {}
        for member in members:
            if member.base_name.endswith(suffixes) and (key := self._key_of(member.base_name.rpartition(".")[0])):
                folders.setdefault("/".join(member.parts[:-1]), {})[key] = member
        return folders


def joined_files(files: Mapping[str, Member], name: str, limits: Limits) -> Member:
    """Make one table, called `name`, of a folder's files that are each named for an item."""

    @cache
    def read() -> bytes:
        rows = [f"{key}\t{' '.join(searchable_text(member, limits).split())}\n" for key, member in files.items()]
        return without_surrogates("".join(rows)).encode()

    folder = next(iter(files.values())).parts[:-1]
    return Member((*folder, name), sum(member.size for member in files.values()), read)

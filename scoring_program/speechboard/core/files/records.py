"""Records of a name and a text: reading them from JSON, checking them, and giving each known name its text."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

from speechboard.core.files.archive import Limits
from speechboard.core.files.documents import invalid_json
from speechboard.core.files.names import KnownNames, Likeness, looks_like_name, name_key, quotable
from speechboard.core.problems import Findings, Problem, Refused

Record = tuple[int, str, str]  # line (0 for a file of its own), name, text

_DIGITS = re.compile(r"\d+")
_SPACE = re.compile(r"\s")
_MOST_WORDS = 3

_DECODER = json.JSONDecoder(strict=False)  # a raw tab inside a text is harmless
_SPREAD_OUT = re.compile(r"\s*(?:\[\s*(?:\{|\]\s*\Z)|\{[ \t]*\n)")
_SPACE_OR_MARK = re.compile(r"[\s\ufeff]*")  # files joined with cat keep their byte-order marks

_SAMPLED_TEXTS = 60
_SAMPLED_CHARACTERS = 2_000
_COLLECTION = re.compile(
    r"""\s*+(?:
        \(?\[ [\[({\s]*+ (?: b?['"] | \d++[,\s]++\d ) .* \]  # ['…'], [{'text': '…'}], (['…'], …) or [50, 7]
        | \( ['"] .* ['"] , (?: \) | \s*+ [-\d'"] .* \) )    # ('…',) or ('…', 0.9)
        | \{ ['"] \w+ ['"] :[ ]                              # {'text': …
    )""",
    re.DOTALL | re.VERBOSE,
)
# Such as Hypothesis(score=…), np.str_('…'), tensor([…]) or <Result object at 0x7f3a>, alone or in a list.
_OBJECT = re.compile(
    r"""\s*+[\[(]*+(?:[A-Za-z_][\w.]*+\((?:\w++=|b?['"]|[\[{(]|-?\d)|<\w.{0,200} at 0x[0-9A-Fa-f]+>)"""
)
_BYTE_STRING = re.compile(r"""\s*+b(['"]).*\1\s*+\Z""", re.DOTALL)
_PRINTED_STRING = re.compile(r"\s*+'[^' ]++ [^']*+'\s*+\Z")
_LOST_LETTERS = re.compile(r"\?\? \?\?")
_ESCAPE = re.compile(r"\\u[0-9a-fA-F]{4}|\\x[0-9a-fA-F]{2}")
# What Latin-1 and Windows-1252 make of the bytes after the first of a UTF-8 character.
_LATER_BYTE = "[\x80-\xbf" + bytes(range(0x80, 0xA0)).decode("cp1252", "replace") + "]"
_MISREAD_CHARACTER = re.compile(f"[\xc2-\xdb\xe0-\xef]{_LATER_BYTE}(?:(?<![\xe0-\xef].)|{_LATER_BYTE})")
_NOT_ASCII = re.compile("[^\x00-\x7f]")
_LONE_NOT_ASCII = re.compile("[^\x00-\x7f](?<![^\x00-\x7f].)(?![^\x00-\x7f])")
_OTHER_CODE_PAGES = ("mac_roman", "cp437", "cp850", "cp1251")  # of Excel on a Mac, of consoles, and of Russian Windows
_FEWEST_MISREAD_BYTES = 3  # an apostrophe before an accent can happen to look like one misread letter


def collect_texts(
    records: Iterable[Record],
    known: KnownNames,
    file: str,
    limits: Limits,
    findings: Findings,
    comparable: Callable[[str], object] = str.split,
) -> dict[str, str]:
    """Give each known name its text. A name may appear again if `comparable` makes its texts equal."""
    records = list(records)
    cells, given = list(map(itemgetter(1), records)), list(map(itemgetter(2), records))
    is_short = max(map(len, given), default=0) <= limits.text_characters
    if is_short and len(set(cells)) == len(cells) and known.has_exactly(cells):
        return dict(zip(known.own_copies(cells), given, strict=True))
    texts: dict[str, str] = {}
    lines: dict[str, int] = {}
    compared: dict[str, object] = {}  # kept, so that a long text is taken apart once, however often its name recurs
    unknown: list[tuple[int, str]] = []
    for line, cell, text in records:
        name = known.find(cell)
        if len(text) > limits.text_characters:
            cause = f"the text of {name or quotable(cell)} has {len(text):,} characters"
            cause += f", and the limit is {limits.text_characters:,}"
            findings.add(
                Problem(file, cause, "cut it short: the model has probably looped", line, code="text-too-long")
            )
            text = ""
        if name is None:
            unknown.append((line, cell))
        elif name not in texts:
            texts[name], lines[name] = text, line
        else:
            if name not in compared:
                compared[name] = comparable(texts[name])
            if compared[name] != comparable(text):
                cause = f"{name} appears twice with different texts"
                if line:
                    cause += f" (first on line {lines[name]})"
                findings.add(Problem(file, cause, "keep one of them", line, code="duplicate-id"))
    if unknown:
        line, cell = unknown[0]
        if texts:
            where = f"{len(unknown):,} in {file} (first{f' on line {line}' if line else ''}: {quotable(cell)})"
            findings.warn("Unknown names were ignored", where)
        else:
            cause = f"none of its names is known: the first is {quotable(cell)}, and ours look like {known.example}"
            fix = "use the names of this split, as in a kit's templates; this may be the wrong split or language"
            findings.add(Problem(file, cause, fix, line, code="no-known-ids"))
    return texts


def reads_as_text(name: str) -> bool:
    """Tell whether a name has so many words that it is more likely a text."""
    return len(name.split(maxsplit=_MOST_WORDS)) > _MOST_WORDS


def check_row_names(records: Sequence[Record], file: str, findings: Findings) -> None:
    """Refuse each row whose name is missing, or may be the rest of the text above it. No name is quoted."""
    names = [name for _, name, _ in records]
    if all(name.endswith(".mp3") for name in names) and len("".join(names).split()) == 1:
        return
    patterns = Counter(map(_pattern, names))
    has_texts = any(text.strip() for _, _, text in records)
    for line, name, text in records:
        is_lone_word = has_texts and name.isalpha() and not text.strip()
        if not name or is_lone_word or _is_out_of_place(name, names[0], patterns, len(names)):
            cause = "the row has no audio file name like the others, so it may be the rest of the row above"
            fix = "join it to the row above if a line break split them, or give it such a name, or delete it"
            findings.add(Problem(file, cause, fix, line, code="row-without-name"))


def _pattern(name: str) -> str:
    return _DIGITS.sub("0", name_key(name))


def _is_out_of_place(name: str, first: str, patterns: Counter[str], total: int) -> bool:
    """Compare a name with the first, which can't be the rest of another row."""
    gains_space = bool(_SPACE.search(name)) and not _SPACE.search(first)
    if looks_like_name(name) is Likeness.CERTAIN:
        return gains_space and (reads_as_text(name) or not _DIGITS.search(name_key(name)))
    if gains_space or reads_as_text(name):
        return True
    if _pattern(name) == _pattern(first):
        return False
    if looks_like_name(first) is Likeness.CERTAIN:
        return True
    alike = patterns[_pattern(first)]
    if alike > 1 and 2 * alike > total and patterns[_pattern(name)] == 1:
        return True
    # A hash may happen to have no digit, but then it is as long as the others.
    return bool(_DIGITS.search(first)) and not _DIGITS.search(name) and len(name) != len(first)


def _skip_space(text: str, position: int) -> int:
    space = _SPACE_OR_MARK.match(text, position)
    assert space
    return space.end()


def _spread_out(text: str, file: str) -> Iterator[tuple[int, Any]]:
    position = _skip_space(text, 0)
    in_array = text[position] == "["
    line, counted_to = 1, 0
    position = _skip_space(text, position + in_array)
    while position < len(text) and not (in_array and text[position] == "]"):
        line, counted_to = line + text.count("\n", counted_to, position), position
        try:
            value, position = _DECODER.raw_decode(text, position)
        except (ValueError, RecursionError) as error:
            raise Refused(invalid_json(error, file, 1 if isinstance(error, json.JSONDecodeError) else line)) from None
        yield line, value
        position = _skip_space(text, position)
        position = _skip_space(text, position + text.startswith(",", position))
    if in_array and text[position:].strip() != "]":
        cause = "the array doesn't end with `]`" if position == len(text) else "more follows the end of the array"
        raise Refused(
            Problem(
                file,
                cause,
                "write one whole array, or one object a line",
                text.count("\n", 0, position) + 1,
                code="invalid-json",
            )
        )


def _one_a_line(text: str, file: str, findings: Findings) -> Iterator[tuple[int, Any]]:
    for line, record in enumerate(text.split("\n"), 1):
        if record := record.strip().lstrip("\ufeff"):
            try:
                yield line, _DECODER.decode(record)
            except (ValueError, RecursionError) as error:
                findings.add(invalid_json(error, file, line))


def json_records(text: str, file: str, at_most: int, findings: Findings) -> Iterator[tuple[int, Any]]:
    """Yield each value, with the line on which it starts."""
    records = _spread_out(text, file) if _SPREAD_OUT.match(text) else _one_a_line(text, file, findings)
    for count, (line, value) in enumerate(records, 1):
        if count > at_most:
            cause = f"it has more records than the limit of {at_most:,}"
            raise Refused(
                Problem(file, cause, "keep one record for each item of this phase", line, code="too-many-records")
            )
        yield line, value


def _is_misread(text: str) -> bool:
    if text.isascii():
        return False
    rest, misread = _MISREAD_CHARACTER.subn("", text[:_SAMPLED_CHARACTERS])
    return misread > 0 and misread > len(_NOT_ASCII.findall(rest))


def _is_misread_otherwise(text: str) -> bool:
    if text.isascii() or _LONE_NOT_ASCII.search(text):  # a misread letter becomes two or more
        return False
    for code_page in _OTHER_CODE_PAGES:
        with suppress(UnicodeError):
            if len(text) - len(text.encode(code_page).decode()) >= _FEWEST_MISREAD_BYTES:
                return True
    return False


def _has_lost_letters(text: str) -> bool:
    return text.isascii() and bool(_LOST_LETTERS.search(text, 0, _SAMPLED_CHARACTERS))


@dataclass(frozen=True)
class _Garbling:
    shows_in: Callable[[str], object]
    cause: str
    fix: str
    spares_ascii: bool = False


_GARBLINGS = (
    _Garbling(
        _COLLECTION.match,
        "its texts are Python lists or the like, such as ['…']",
        "write the text itself, such as batch_decode(…)[0]",
    ),
    _Garbling(
        _OBJECT.match,
        "its texts are printed Python objects, such as Hypothesis(text='…')",
        "write the text itself, such as hypothesis.text",
    ),
    _Garbling(
        _BYTE_STRING.match, "its texts are Python byte strings, such as b'…'", "decode each text before you write it"
    ),
    _Garbling(
        _ESCAPE.search,
        r"its texts hold escapes, such as \u00eb, in place of letters",
        "write the letters themselves as UTF-8, without json.dumps or ascii()",
        spares_ascii=True,
    ),
    _Garbling(
        _is_misread,
        "its texts are UTF-8 that was read as Latin-1 or Windows-1252, such as Ã« for ë",
        'make it again, and open every file on the way with encoding="utf-8"',
        spares_ascii=True,
    ),
    _Garbling(
        _is_misread_otherwise,
        "its texts are UTF-8 that was read in another code page, such as √´ or ├½ for ë",
        'make it again, and open every file on the way with encoding="utf-8"',
    ),
    _Garbling(
        _has_lost_letters,
        "its letters have become question marks, as in a code page that lacks them",
        "make it again, and save it as UTF-8",
    ),
    _Garbling(_PRINTED_STRING.match, "its texts are in Python's quotes, such as '…'", "write each text without repr()"),
)


def refuse_garbled(records: Sequence[Record], file: str) -> None:
    """Refuse a table whose texts are garbled as a rule. An odd row among ordinary ones is just a text."""
    filled = [record for record in records if record[2].strip()]
    sample = filled[:: len(filled) // _SAMPLED_TEXTS + 1]
    larger_half = [text for _, _, text in sample[: len(sample) // 2 + 1]]
    for garbling in _GARBLINGS:
        if not garbling.spares_ascii and not any(map(garbling.shows_in, larger_half)):
            continue  # the rest are too few to make it usual
        lines = [line for line, _, text in sample if garbling.shows_in(text)]
        is_usual = 2 * len(lines) > len(sample)
        if garbling.spares_ascii and len(lines) >= max(3, len(sample) / 10):
            # In a language with few accents, most texts can't show it.
            is_usual |= all(text.isascii() or garbling.shows_in(text) for _, _, text in sample)
        if is_usual:
            raise Refused(Problem(file, garbling.cause, garbling.fix, lines[0], code="garbled-text"))

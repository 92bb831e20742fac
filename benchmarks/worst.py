"""The costliest uploads that we know of inside the default limits, and uploads just past them."""

import json
import random
import zipfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from benchmarks import data

Entries = Iterable[tuple[str, str]]
_TEXT, _UPLOAD_BYTES = 199_000, 127_000_000


def zipped(path: Path, entries: Entries) -> Path:
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as upload:
        for name, text in entries:
            upload.writestr(name, text)
    return path


def _tables(rows: Callable[[str, int], Iterable[str]]) -> Iterator[tuple[str, str]]:
    """Every table filled to its share of the upload."""
    for code in data.SEEN:
        for folder in ("multilingual-general", "small-model"):
            yield f"{folder}/{code}.tsv", data.HEADER + "".join(rows(code, _UPLOAD_BYTES // 42))


def _long_texts(text: str) -> Entries:
    size = len(text.encode()) + 40
    return _tables(lambda code, room: (f"spontaneous-speech-{code}-{n}.mp3\t{text}\n" for n in range(room // size)))


def _many_lines(line: str) -> Entries:
    def rows(code: str, room: int) -> list[str]:
        lines = min(room // len(line), 199_000)
        return [f"spontaneous-speech-{code}-0.mp3\tba\n", line * lines, f"spontaneous-speech-{code}-1.mp3\tba\n"]

    return _tables(rows)


def _notes(texts: Iterable[str]) -> Entries:
    records = (json.dumps({"id": f"visit-{n:05}", "summary": text}) + "\n" for n, text in enumerate(texts))
    return [("summaries.jsonl", "".join(records))]


def _random_words(draw: random.Random, words: int) -> str:
    return " ".join("".join(draw.choices("abcdefghijklmnop", k=3)) for _ in range(words))


ASR: dict[str, Callable[[], Entries]] = {
    "127 MB of one-letter words": lambda: _long_texts("a " * (_TEXT // 2)),
    "127 MB of combining marks": lambda: _long_texts("a" + "\u0301\u0323" * (_TEXT // 2)),
    "127 MB of brackets and dots": lambda: _long_texts("[(?..." * (_TEXT // 6)),
    "8 million lines that open a quote": lambda: _many_lines('x1\t"ba ko ti m\n'),
    "127 MB of quoted cells": lambda: _many_lines('""\t' * 200 + "\n"),
    "past 128 MB": lambda: ((f"f{n}", "a" * 1_000_000) for n in range(129)),
    "past 20,000 entries": lambda: ((f"f{n}", "") for n in range(20_001)),
    "past 200,000 characters, in 127 MB": lambda: _long_texts("a" * 200_001),
}
NOTES: dict[str, Callable[[], Entries]] = {
    "1,200 notes of 1,660 random words": lambda: _notes(_random_words(random.Random(n), 1_660) for n in range(1_200)),
    "40 notes of 49,900 random words": lambda: _notes(_random_words(random.Random(n), 49_900) for n in range(40)),
    "the longest runs of signs": lambda: _notes(f"{'(' * 9_900}{n}" for n in range(7)),
}

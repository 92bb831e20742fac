"""The files that toolkits write. To add a format, write its reader and give it a line in `FORMATS`."""

import re
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from enum import Enum
from pathlib import PurePosixPath
from typing import NamedTuple

from speechboard.core.files.archive import Archive
from speechboard.core.files.names import KnownNames, bare_name, looks_like_name
from speechboard.core.files.records import json_records, refuse_garbled
from speechboard.core.files.tables import Recogniser, ValueColumn, heading, named_values, parse_table
from speechboard.core.files.text import without_surrogates
from speechboard.core.problems import Findings, Problem, Refused, SetupError, shorten
from speechboard.core.texts import SPEAKER, Columns, further_columns

LINES, FILES = "lines", "files"

_TRN_LINE = re.compile(r"(.*)\(\s*([^()\s][^()]*)\)\s*")
_TRN_ALTERNATIVES = re.compile(r"\{[^{}/]*/[^{}]*\}")
_SEPARATOR = re.compile("[\t,;]")
_SAMPLED_LINES = 100
_ID_HEADINGS = {"id", "uttid", "utteranceid", "clip", "file", "filename", "path", "audio", "audiofile", "audiofilepath"}
_REFERENCE_COLUMN = ValueColumn(("reference", "ref", "text", "sentence", "transcription", "transcript"))
_PREDICTION_COLUMN = ValueColumn(("prediction", "predtext", "hypothesis", "hyp"))
_TEXT_HEADINGS = {*_REFERENCE_COLUMN.headings, *_PREDICTION_COLUMN.headings}
_MANIFEST_KEYS = ("audio_filepath", "offset", "text", "pred_text")


class Side(Enum):
    """Which of the two texts is wanted, of a file that may hold both."""

    PREDICTION = "prediction"
    REFERENCE = "reference"


class ClipText(NamedTuple):
    """One clip's text, as a file has it."""

    line: int  # 0 for a file of its own
    name: str
    text: str
    columns: Mapping[str, str] = {}  # what else a reference says of it, such as its speaker


def _text(source: Archive) -> str:
    return source.members[0].text()


def _filled_lines(source: Archive) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(_text(source).split("\n"), 1):
        line = line.lstrip("\ufeff")  # files joined with cat keep their byte-order marks
        if line.strip():
            yield number, line


def _id_recogniser(text: str) -> Recogniser:
    """Know a table's ids by their form or, where most rows have nothing like one, as the first cell of each row."""
    rows = [_SEPARATOR.split(line) for line in text.split("\n") if _SEPARATOR.search(line)]
    sample = rows[:_SAMPLED_LINES]
    with_id = sum(any(map(looks_like_name, cells)) for cells in sample)
    if with_id >= max(1, len(sample) - 1) or 2 * with_id > len(sample) > 10:
        return looks_like_name
    if rows and set(map(heading, rows[0])) & (_ID_HEADINGS | _TEXT_HEADINGS):
        del rows[0]
    return KnownNames([bare_name(cells[0]) for cells in rows]).likeness


def read_table(source: Archive, side: Side, findings: Findings) -> Iterator[ClipText]:
    """An id and a text in each row. Among several columns of text, the heading decides."""
    text = _text(source)
    recognise = _id_recogniser(text)
    table = parse_table(text, source.name, _ID_HEADINGS, recognise)
    column = _REFERENCE_COLUMN if side is Side.REFERENCE else _PREDICTION_COLUMN
    cells_at = dict(table.rows)
    for line, name, words in named_values(table, column, recognise, findings):
        columns = {}
        for place, (title, cell) in enumerate(zip(table.header, cells_at[line], strict=False)):
            if title and title not in _TEXT_HEADINGS and place != table.name_column and cell != words:
                columns[title] = cell
        yield ClipText(line, bare_name(name), words, columns)


def read_manifest(source: Archive, side: Side, findings: Findings) -> Iterator[ClipText]:
    """NeMo's records. Segments of one recording are told apart by their `offset`."""
    key = "text" if side is Side.REFERENCE else "pred_text"
    for line, record in json_records(_text(source), source.name, sys.maxsize, findings):
        if not isinstance(record, dict) or not isinstance(record.get("audio_filepath"), str):
            fix = "give a NeMo manifest; for Whisper's output, give the folder with its .txt files"
            findings.add(Problem(source.name, "the record has no `audio_filepath`", fix, line, code="row-without-name"))
        elif key not in record or not isinstance(record[key], str | None):
            fix = "put the reference in `text`, and the prediction in `pred_text`"
            findings.add(Problem(source.name, f"the record has no text in `{key}`", fix, line, code="no-text-column"))
        else:
            name, offset = record["audio_filepath"], record.get("offset")
            if offset:
                name += f"@{offset}".removesuffix(".0")
            columns = {}
            for title, value in record.items():
                if title not in _MANIFEST_KEYS and isinstance(value, str | int | float):
                    columns[without_surrogates(title)] = without_surrogates(str(value))
            yield ClipText(line, without_surrogates(name), without_surrogates(record[key] or ""), columns)


def read_trn(source: Archive, side: Side, findings: Findings) -> Iterator[ClipText]:
    """sclite's `text (id)`. The last parentheses hold the id, and any others are part of the text."""
    for number, line in _filled_lines(source):
        if line.startswith(";;"):  # a comment
            continue
        match = _TRN_LINE.fullmatch(line)
        if not match:
            cause, fix = "the line doesn't end with an id in parentheses", "write it as `some words (id)`"
            findings.add(Problem(source.name, cause, fix, number, code="row-without-name"))
        elif _TRN_ALTERNATIVES.search(match[1]):
            cause = "it has sclite's alternatives, as in `{ a / b }`, whose signs would be counted as words"
            findings.add(Problem(source.name, cause, "keep one of them", number, code="trn-alternatives"))
        else:
            yield ClipText(number, match[2].strip(), match[1].strip())


def read_kaldi(source: Archive, side: Side, findings: Findings) -> Iterator[ClipText]:
    """An id, white space and the text. An id alone has a blank text."""
    for number, line in _filled_lines(source):
        name, *text = line.split(maxsplit=1)
        yield ClipText(number, name, "".join(text))


def read_lines(source: Archive, side: Side, findings: Findings) -> Iterator[ClipText]:
    """One text a line, whose number is its id. A blank line is a blank text."""
    text = _text(source)
    if not text:
        return
    for number, line in enumerate(text.removesuffix("\n").split("\n"), 1):
        yield ClipText(number, str(number), line.lstrip("\ufeff"))


def read_files(source: Archive, side: Side, findings: Findings) -> Iterator[ClipText]:
    """`<id>.txt` for each clip, with any number of lines. Whisper's other files are left out."""
    for member in source.members:
        if member.base_name.endswith(".txt"):
            with findings.gathering():
                yield ClipText(0, member.name[: -len(".txt")], " ".join(member.text().split()))


@dataclass(frozen=True)
class Format:
    """How a kind of file is read, and the names that it is known by."""

    read: Callable[[Archive, Side, Findings], Iterator[ClipText]]
    patterns: tuple[str, ...]


FORMATS = {
    "table": Format(read_table, ("*.tsv", "*.csv")),
    "manifest": Format(read_manifest, ("*.json", "*.jsonl")),
    "trn": Format(read_trn, ("*.trn",)),
    "kaldi": Format(read_kaldi, ("text",)),
    LINES: Format(read_lines, ("*.txt",)),
    FILES: Format(read_files, ()),  # any folder or zip
}


@dataclass(frozen=True)
class Transcripts:
    """One side's texts, in the order of their file."""

    source: Archive
    side: Side
    format: str  # a key of `FORMATS`, or nothing for texts in memory
    clips: list[ClipText]

    def columns(self) -> Columns:
        """Return the further columns, for `--by` and the intervals. One of mostly different phrases is only a text."""
        columns: dict[str, dict[str, str]] = {}
        for clip in self.clips:
            for title, value in clip.columns.items():
                columns.setdefault(title, {})[clip.name] = value
        kept = {}
        for title, values in further_columns(columns).items():
            phrases = {value for value in values.values() if " " in value}
            if title == SPEAKER or 2 * len(phrases) <= len(self.clips):
                kept[title] = values
        return kept


def stated_formats(option: str | None) -> dict[Side, str]:
    """Read --format: one name for both sides, or the predictions' and the reference's with a comma between them."""
    if option is None:
        return {}
    first, comma, second = option.casefold().replace(" ", "").partition(",")
    formats = {Side.PREDICTION: first, Side.REFERENCE: second if comma else first}
    if not FORMATS.keys() >= set(formats.values()):
        fix = f"use one of {', '.join(FORMATS)}, or one for each side, as in kaldi,manifest"
        raise SetupError(Problem("--format", f"there is no format `{shorten(option)}`", fix, code="unknown-value"))
    return formats


def _format_of(source: Archive, stated: str | None) -> str:
    if not source.is_single_file:
        return FILES
    if stated and stated != FILES:
        return stated
    for name, known in FORMATS.items():
        if any(map(PurePosixPath(source.name.casefold()).match, known.patterns)):
            return name
    fix = f"give --format with one of {', '.join(FORMATS)}"
    raise SetupError(Problem(source.name, "its name doesn't show its format", fix, code="unknown-format"))


def read_transcripts(source: Archive, side: Side, stated: str | None, findings: Findings) -> Transcripts:
    """Read a file in the stated format, or else in the one that its name shows. A folder always holds `files`."""
    name = _format_of(source, stated)
    clips = list(FORMATS[name].read(source, side, findings))
    findings.refuse_if_any()
    if not clips:
        cause = "it has no .txt file" if name == FILES else "it lists no clip"
        fix = "give a file of texts, such as Kaldi's `text`, or a folder with <id>.txt for each clip"
        raise Refused(Problem(source.name, cause, fix, code="no-texts"))
    refuse_garbled([(clip.line, clip.name, clip.text) for clip in clips], source.name)
    return Transcripts(source, side, name, clips)

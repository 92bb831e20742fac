"""One language's table of clips, and what a file's name says about it."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import count, pairwise, repeat

from speechboard.core.files.archive import MEGABYTE, NO_LIMITS, Limits, Member, path_parts
from speechboard.core.files.names import KnownNames, bare_name, looks_like_name, name_keys
from speechboard.core.files.records import Record, check_row_names, collect_texts, refuse_garbled
from speechboard.core.files.tables import (
    CellSplitter,
    Table,
    ValueColumn,
    heading,
    line_below,
    named_values,
    parse_table,
    table_bytes,
)
from speechboard.core.problems import Findings, Problem
from speechboard.core.texts import SPEAKER, Columns, Texts, further_columns
from speechboard.kinds.asr.edition import AsrRules

PROPER_SUFFIXES = ("tsv", "csv")  # of a file that is the entry by its name and place alone
TABLE_SUFFIXES = ("tsv", "csv", "txt", "tab")  # of any file that is taken for a table, in a reference too
_TEMPLATE_COLUMNS = ("audio_file", "sentence")
_TEMPLATE_HEADER = "\t".join(_TEMPLATE_COLUMNS) + "\n"
_NAME_HEADINGS = {
    "audiofile",
    "audiofilename",
    "audiofilepath",
    "audiopath",
    "audio",
    "filename",
    "file",
    "path",
    "clip",
    "id",
}
_OTHER_CORPUS_COLUMNS = (
    *("client_id", "audio_id", "audio_file", "duration_ms", "prompt_id", "prompt", "votes"),
    *("age", "gender", "language", "split", "char_per_sec", "quality_tags"),
)
_SET_ASIDE = frozenset(map(heading, _OTHER_CORPUS_COLUMNS))
# A team's `sentence` may be the references, left beside its output. An organiser's is what it says.
_PREDICTIONS = ValueColumn(("sentence", "transcription"), _SET_ASIDE, heading_decides=False)
_REFERENCES = ValueColumn(
    ("sentence", "transcription", "transcript", "text", "reference", "ref", "label"), _SET_ASIDE | {SPEAKER}
)


@dataclass(frozen=True)
class Place:
    """What a file's path says about it."""

    folder: str | None  # the innermost task folder
    code: str | None  # the language that it is named for
    stem: str
    suffix: str

    @classmethod
    def of(cls, rules: AsrRules, name: str) -> "Place":
        """Take a path apart."""
        *folders, file = name.replace("\\", "/").split("/")
        stem, dot, suffix = file.strip().rpartition(".")
        if not dot:
            stem, suffix = suffix, ""
        if stem.casefold().endswith(tuple(f".{table}" for table in TABLE_SUFFIXES)):
            stem = stem[:-4]  # Notepad saves aln.tsv as aln.tsv.txt
        task_folders = filter(None, map(rules.find_folder, reversed(folders)))
        return cls(next(task_folders, None), rules.find_code(stem), stem, suffix.casefold())

    @property
    def is_table(self) -> bool:
        """Tell whether the name ends like a table's."""
        return self.suffix in TABLE_SUFFIXES


@dataclass(frozen=True, kw_only=True)
class _GivenTable(Member):
    """A table that stands for a mapping, with the texts that reading it would give."""

    texts: dict[str, str]


def given_table(file: str, texts: dict[str, str]) -> Member:
    """Return the table for a mapping. If a file would keep its texts as they are, it is written only when read."""
    cells = "".join(texts) + "".join(texts.values())
    if any(mark in cells for mark in "\t\r\n\0"):
        data = clips_file(texts)
        return Member(path_parts(file), len(data), lambda: data)
    size = len(clips_file({})) + len(cells.encode()) + 2 * len(texts)
    if '"' in cells:  # each is doubled, and its cell is quoted
        size += sum(cell.count('"') + 2 for cell in (*texts, *texts.values()) if '"' in cell)
    return _GivenTable(path_parts(file), size, cache(partial(clips_file, texts)), texts=texts)


def _as_the_template(text: str) -> dict[str, str] | None:
    """Read a table that has the template's header, no quote, and one line of two cells for each name."""
    if not text.startswith(_TEMPLATE_HEADER) or '"' in text:
        return None
    lines = text.removesuffix("\n").split("\n")[1:]
    try:
        texts = dict(map(str.split, lines, repeat("\t")))
    except ValueError:
        return None
    return texts if len(texts) == len(lines) else None


def _tidy_texts(member: Member, read: Callable[[], str], known: KnownNames, limits: Limits) -> dict[str, str] | None:
    """Return the texts of a table that leaves nothing to work out or to report, as most do."""
    if not isinstance(member, _GivenTable):
        texts = _as_the_template(read())
    elif member.size <= limits.file_mb * MEGABYTE and len(member.texts) < limits.lines:
        texts = member.texts
    else:
        return None
    if texts and known.has_exactly(texts) and max(map(len, texts.values())) <= limits.text_characters:
        return texts
    return None


def read_predictions(member: Member, known: KnownNames, limits: Limits, findings: Findings) -> dict[str, str]:
    """Read a system's text for each known clip."""
    read = cache(partial(member.text, limits))
    if texts := _tidy_texts(member, read, known, limits):
        records = list(zip(count(2), texts, texts.values()))
    else:
        table = parse_table(read(), member.name, _NAME_HEADINGS, known.likeness)
        records = named_values(table, _PREDICTIONS, known.likeness, findings)
        texts = collect_texts(records, known, member.name, limits, findings)
        if 0 < len(texts) < len(records):
            _check_unknown_rows(records, table, known, findings)
    refuse_garbled(records, member.name)
    return texts


def lists_only_clips(text: str) -> bool:
    """Tell whether a table's first line names only the clips' column and the corpus's other ones, such as `prompt`."""
    headings = set(map(heading, re.split("[\t,;]", text.partition("\n")[0])))
    return headings <= _SET_ASIDE | _NAME_HEADINGS | {""} and bool(headings & _SET_ASIDE)


def _check_unknown_rows(records: list[Record], table: Table, known: KnownNames, findings: Findings) -> None:
    """Refuse a row that may be the rest of a text: ignored as an unknown name, its words would be lost."""
    for above, (line, name, _) in pairwise(records):
        could_be_text = table.separator != "\t" or len(name.split()) != 1
        if could_be_text and line == line_below(above) and not known.likeness(name):
            cause = "the row has no audio file name, so it may be the rest of the text above"
            findings.add(
                Problem(table.file, cause, "join it to the row above, or delete it", line, code="row-without-name")
            )


def read_transcriptions(member: Member, findings: Findings) -> tuple[dict[str, str], Columns]:
    """Read a reference table, which defines its clips' names. Return their texts, and the further columns."""
    content = member.text()
    table = parse_table(content, member.name, _NAME_HEADINGS, looks_like_name)
    rows = named_values(table, _reference_column(table), looks_like_name, findings)
    records = [(line, bare_name(cell), text) for line, cell, text in rows]
    refuse_garbled(records, member.name)
    read = _by_name if member.has_given_names else own_texts
    clips = in_clip_order(read(records, member.name, findings))
    headings = _further_headings(table, content, records)
    return clips, columns_of(table, headings, records, clips)


def _reference_column(table: Table) -> ValueColumn:
    """Beside a column that is headed as the texts, only one that holds mostly different phrases could be them too."""
    if len(table.header) <= 2 or not set(table.header) & set(_REFERENCES.headings):
        return _REFERENCES
    set_aside = set(_REFERENCES.other_headings)
    for column, name in enumerate(table.header):
        phrases = {cells[column] for _, cells in table.rows if len(cells) > column and " " in cells[column].strip()}
        if name not in _REFERENCES.headings and 2 * len(phrases) <= len(table.rows):
            set_aside.add(name)
    return replace(_REFERENCES, other_headings=set_aside)


def _further_headings(table: Table, content: str, records: list[Record]) -> dict[str, int]:
    """Return the place of each column that holds neither names nor texts, by its heading as it was written."""
    if len(table.header) <= 2:
        return {}
    header_line = content.split("\n", table.header_line)[table.header_line - 1]
    [(_, written)] = CellSplitter([header_line], table.separator, 0, 0, lambda _: False).rows()
    spellings = {heading(cell): cell.strip('" ') for cell in written}
    has_text_heading = bool(set(table.header) & set(_REFERENCES.headings))
    cells_at = dict(table.rows)
    headings: dict[str, int] = {}
    for column, name in enumerate(table.header):
        if not name or column == table.name_column or name in _REFERENCES.headings:
            continue
        if has_text_heading or any(cells_at[line][column : column + 1] != [text] for line, _, text in records if text):
            headings.setdefault(spellings.get(name, name), column)
    return headings


def columns_of(table: Table, headings: Mapping[str, int], records: list[Record], clips: Texts) -> Columns:
    """Read these further columns of a table, for those of its records that are among the clips."""
    if not headings:
        return {}
    cells_at = dict(table.rows)
    columns: dict[str, dict[str, str]] = {name: {} for name in headings}
    for line, clip, _ in records:
        cells = cells_at[line]
        for name, column in headings.items():
            if clip in clips and column < len(cells):
                columns[name].setdefault(clip, cells[column])
    return further_columns(columns)


def own_texts(records: list[Record], file: str, findings: Findings) -> dict[str, str]:
    """Give each name in an organiser's table its text, once the names have been checked."""
    problems_before = findings.total
    check_row_names(records, file, findings)
    if findings.total > problems_before:  # a message about a repeated name would quote it
        return {name: text for _, name, text in records}
    return _by_name(records, file, findings)


def _by_name(records: list[Record], file: str, findings: Findings) -> dict[str, str]:
    return collect_texts(records, KnownNames([name for _, name, _ in records]), file, NO_LIMITS, findings)


def in_clip_order(texts: Texts) -> dict[str, str]:
    """Sort the clips. Resampling draws by position, so the order of a file's rows must not decide it."""
    return {name: texts[name] for _, name in sorted(zip(name_keys(texts), texts, strict=True))}


def clips_file(texts: Texts, columns: Columns | None = None) -> bytes:
    """Write one language's table, with any further columns."""
    if not columns:
        return table_bytes(_TEMPLATE_COLUMNS, texts.items())
    rows = []
    for name, text in texts.items():
        rows.append((name, text, *(values.get(name, "") for values in columns.values())))
    return table_bytes((*_TEMPLATE_COLUMNS, *columns), rows)

"""From a table's rows to records: which column holds the values, and where each value ends."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cache, partial

from speechboard.files.cells import Row
from speechboard.files.names import name_key
from speechboard.files.records import Record
from speechboard.files.table import SEPARATORS, Likeness, Recogniser, Table, heading
from speechboard.problems import Findings, Problem, Refused, some

# A blank, or a number however it is printed: 1,200.5, 1e-05, 93%, 00:01:30, or a score that isn't finite.
_NUMBER = re.compile(r"[\d\s.,:%+-]*+(?:(?<=\d)e[-+]?\d++\s*+)?|-?(?:nan|inf)", re.IGNORECASE)


@dataclass(frozen=True)
class ValueColumn:
    """How to know the column that holds the values. Headings are matched whole, as `heading` spells them."""

    headings: tuple[str, ...]  # its own; the first is the usual one
    other_headings: Collection[str] = ()  # of columns that are set aside
    heading_decides: bool = True  # if not, its heading wins over no other column of texts


@dataclass(frozen=True)
class _LooseLine:
    """A line with no name."""

    record_above: int
    line: int
    text: str


def named_values(table: Table, wanted: ValueColumn, recognise: Recogniser, findings: Findings) -> list[Record]:
    """List each record's line, name and value."""
    value_column, width = _value_column(table, wanted, findings)
    name_column = table.name_column
    records: list[Record] = []
    loose: list[_LooseLine] = []
    has_names = any(recognise(cells[name_column]) for _, cells in table.rows if len(cells) > name_column)
    usual_cells = cache(partial(_usual_cells, table, width))
    for line, cells in table.rows:
        if len(cells) != width:
            if problem := table.too_wide(line, cells, width):
                findings.add(problem)
                continue
            if len(cells) == 1 and (problem := _unseparated(table, line, cells[0], recognise)):
                findings.add(problem)
                continue
            if len(cells) == 1 and has_names and (name_column or not recognise(cells[0])):
                if records:  # above them, it is a title
                    loose.append(_LooseLine(len(records) - 1, line, cells[0]))
                continue
            if len(cells) < width and _is_shifted(cells, name_column, value_column, usual_cells):
                findings.add(_too_short(table, line, cells, width))
                continue
            cells = cells + [""] * width
        name = cells[name_column]
        if not _repeats_header(table, name):
            records.append((line, name, cells[value_column]))
    _join_loose_lines(loose, records, table, value_column == width - 1, findings)
    return records


def _repeats_header(table: Table, name: str) -> bool:
    return bool(table.header) and len(name) < 20 and heading(name) == table.header[table.name_column] != ""


def _too_short(table: Table, line: int, cells: list[str], width: int) -> Problem:
    cause = f"the row has {len(cells)} cells for {width} columns, so its text may be in the wrong one"
    return Problem(table.file, cause, "give it a cell in each column, even an empty one", line)


def _usual_cells(table: Table, width: int, column: int) -> set[str]:
    """Return the words that the whole rows have in a column. Numbers and blanks are left out."""
    return {cells[column] for _, cells in table.rows if len(cells) >= width and not _NUMBER.fullmatch(cells[column])}


def _is_shifted(cells: list[str], name_column: int, value_column: int, usual_cells: Callable[[int], set[str]]) -> bool:
    """Tell whether a short row's text may have slid into another column, where it would be lost."""
    lacks_value = value_column >= len(cells)
    for column, cell in enumerate(cells):
        if column in (name_column, value_column) or _NUMBER.fullmatch(cell):
            continue
        usual = usual_cells(column)
        if cell not in usual and (lacks_value or (not usual and _NUMBER.fullmatch(cells[value_column]))):
            return True
    return False


def _column(table: Table, column: int) -> list[str]:
    return [cells[column] for _, cells in table.rows if len(cells) > column]


def _value_column(table: Table, wanted: ValueColumn, findings: Findings) -> tuple[int, int]:
    """Find where the values are, and how many columns a row may have."""
    if table.name_column >= max(len(table.header), 2):
        cause = f"the names are in column {table.name_column + 1}, and no header names that many columns"
        fix = "put the names first, or name every column in a header"
        raise Refused(Problem(table.file, cause, fix, table.rows[0][0] if table.rows else None))
    if len(table.header) < 2:
        indexed = table.name_column == 1 and all(cell.strip('" ').isdigit() for cell in _column(table, 0))
        if indexed and any(_column(table, 2)):
            return 2, 3
        return (0 if table.name_column else 1), 2
    return _headed_column(table, wanted, findings), len(table.header)


def _headed_column(table: Table, wanted: ValueColumn, findings: Findings) -> int:
    """Find the one column of texts, and refuse to choose between two that differ."""
    others = [column for column in range(len(table.header)) if column != table.name_column]
    candidates = [column for column in others if table.header[column] not in wanted.other_headings]
    if len(others) == len(candidates) == 1:
        return others[0]
    rows = _item_rows(table)
    headed = [column for column in others if table.header[column] in wanted.headings]
    with_text = _with_text(table, rows, candidates)
    if wanted.heading_decides:
        if wanted.other_headings and headed and not _agree(rows, [*headed, *with_text]):
            findings.warn("The column of texts was chosen by its heading, and another was left out, in", table.file)
        candidates = headed or with_text or others
        with_text = _with_text(table, rows, candidates)
    if not candidates:
        fix = f"add the texts in a column called `{wanted.headings[0]}`"
        raise Refused(Problem(table.file, "its header names no column for the texts", fix, table.header_line))
    candidates = with_text or _without_words(table, rows, headed or candidates)
    if not _agree(rows, candidates):
        raise Refused(_rivalry(table, rows, candidates, wanted))
    return candidates[0]


def _without_words(table: Table, rows: list[Row], columns: list[int]) -> list[int]:
    """Narrow down columns of which none has a word: the texts are blank, or else numbers such as 007."""
    filled = {column for _, cells in rows for column, cell in enumerate(cells) if cell.strip()}
    blank = [column for column in columns if column not in filled]
    with_heading = [column for column in columns if table.header[column]]  # pandas' index has none
    return blank[-1:] or with_heading or columns


def _item_rows(table: Table) -> list[Row]:
    """List the rows that show what the columns hold. A loose line, a repeated header or too many cells don't."""
    rows = []
    for line, cells in table.rows:
        if len(cells) <= max(1, table.name_column) or _repeats_header(table, cells[table.name_column]):
            continue
        if not table.too_wide(line, cells, len(table.header)):
            rows.append((line, cells))
    return rows


def _with_text(table: Table, rows: list[Row], columns: list[int]) -> list[int]:
    """Keep the columns that hold more than blanks, numbers and the rows' own names over again."""
    textless = set(columns)
    for _, cells in rows:
        for column, cell in enumerate(cells):
            if column in textless and _is_text(cell, cells[table.name_column]):
                textless.remove(column)
    return [column for column in columns if column not in textless]


def _is_text(cell: str, name: str) -> bool:
    return not _NUMBER.fullmatch(cell) and name_key(cell) != name_key(name)


def _agree(rows: list[Row], columns: list[int]) -> bool:
    """Tell whether these columns have the same words in every row."""
    if len(set(columns)) < 2:
        return True
    for _, cells in rows:
        readings = {tuple(cells[column].split()) if column < len(cells) else () for column in columns}
        if len(readings) > 1:
            return False
    return True


def _rivalry(table: Table, rows: list[Row], rivals: list[int], wanted: ValueColumn) -> Problem:
    """Name the columns that differ or, if the whole rows have only one of them, the short row that adds another."""
    width = len(table.header)
    usual = _with_text(table, [row for row in rows if len(row[1]) >= width], rivals)
    if len(usual) == 1:
        for line, cells in rows:
            if _with_text(table, [(line, cells)], [each for each in rivals[: len(cells)] if each not in usual]):
                return _too_short(table, line, cells, width)
    cause = f"columns {some(str(column + 1) for column in rivals)} differ, and each could be the one to read"
    fix = f"save a table with only the names and that column, called `{wanted.headings[0]}`"
    return Problem(table.file, cause, fix, table.header_line)


def _unseparated(table: Table, line: int, cell: str, recognise: Recogniser) -> Problem | None:
    first, *rest = re.split(r"[\s,;|]+", cell.strip(), maxsplit=1)
    if not any(rest) or recognise(first) < (Likeness.KNOWN if len(first) > 8 else Likeness.CERTAIN):
        return None
    separator = SEPARATORS[table.separator]
    return Problem(table.file, f"no {separator} follows the name", f"put one {separator} after the name", line)


def _join_loose_lines(
    loose: list[_LooseLine], records: list[Record], table: Table, value_is_last: bool, findings: Findings
) -> None:
    """Join a line with no name to the text above it, if such lines occur between records."""
    if not loose:
        return
    last = len(records) - 1
    breaks_occur = loose[0].record_above < last
    is_footer = loose[0].line > line_below(records[last])
    continuations: dict[int, list[str]] = {}
    for entry in loose:
        if value_is_last and breaks_occur:
            continuations.setdefault(entry.record_above, []).append(entry.text)
        elif is_footer:
            findings.warn("Ignored, below the table", f"{table.file} line {entry.line}")
        else:
            cause = "the line has no name: it may be a footer, or the rest of the text above"
            findings.add(Problem(table.file, cause, "delete it, or join it to the row above", entry.line))
    for record, texts in continuations.items():
        line, name, value = records[record]
        records[record] = line, name, "\n".join([value, *texts])
        findings.warn("Lines with no name were read as the rest of the text at", f"{table.file} line {line}")


def line_below(record: Record) -> int:
    """Return the number of the line after a record's last."""
    line, _, text = record
    return line + text.count("\n") + 1

"""Tables as people save them. The names in one column show the separator, the header and each record."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import islice

from speechboard.files.cells import CellSplitter, Row
from speechboard.problems import Findings, Problem, Refused

SEPARATORS = {"\t": "tab", ",": "comma", ";": "semicolon"}
_SAMPLED_LINES = 100
_WIDEST = 200
_NUMBER = re.compile(r"\s*(?:[-+]?\d+(?:[.,]\d*)?(?:[eE][-+]?\d+)?\s*)?")


class Likeness(IntEnum):
    """How sure it is that a cell names an item."""

    NONE = 0
    POSSIBLE = 1
    KNOWN = 2
    CERTAIN = 4


Recogniser = Callable[[str], Likeness]


def heading(cell: str) -> str:
    return re.sub(r"[\W_]+", "", cell[:_WIDEST].casefold())


@dataclass(frozen=True)
class Table:
    file: str
    header: list[str]  # as `heading` spells them; empty if there is none
    header_line: int
    separator: str
    name_column: int
    rows: list[Row]

    def too_wide(self, line: int, cells: list[str], width: int) -> Problem | None:
        if not any(cell.strip() for cell in cells[width:]):
            return None
        cause = f"the row has {len(cells):,} cells where {width} columns are expected"
        fix = f"name extra columns in a header, and quote a text that holds a {SEPARATORS[self.separator]}"
        return Problem(self.file, cause, fix, line)


def _sample(lines: list[str]) -> Iterator[str]:
    return islice((line for line in lines if "\t" in line or "," in line or ";" in line), _SAMPLED_LINES)


def _votes(lines: list[str], recognise: Recogniser) -> Counter[tuple[str, int]]:
    votes: Counter[tuple[str, int]] = Counter()
    for line in _sample(lines):
        for separator in SEPARATORS:
            if separator in line:
                cells = _cells(line, separator)[:_WIDEST] if '"' in line else line.split(separator, _WIDEST)
                likenesses = [recognise(cell) for cell in cells]
                for column, likeness in enumerate(likenesses):
                    if likeness:
                        votes[separator, column] += likeness
                if Likeness.CERTAIN in likenesses[:-1]:
                    break
        if len(votes) == 1 and votes.total() >= _SAMPLED_LINES:
            break  # unanimous, as nearly every table is
    return votes


def _cells(line: str, separator: str) -> list[str]:
    rows = CellSplitter([line], separator, 0, 0, lambda _: False).rows()
    return rows[0][1] if rows else []


def _headings(line: str, separator: str) -> list[str]:
    headings = [heading(cell) for cell in _cells(line, separator)[:_WIDEST]]
    while headings and not headings[-1]:
        headings.pop()
    return headings


def _named_header(
    lines: list[str], name_headings: Collection[str], recognise: Recogniser
) -> tuple[int, str, list[str]] | None:
    """The last line above the records that has a known heading for the names."""
    found = None
    for index, line in islice(((i, line) for i, line in enumerate(lines) if line.strip("\t,; ")), _SAMPLED_LINES):
        for separator in sorted(SEPARATORS, key=lambda separator: separator not in line):
            if any(recognise(cell) >= Likeness.KNOWN for cell in line.split(separator, _WIDEST)):
                return found
        for separator in sorted(SEPARATORS, key=lambda separator: separator not in line):
            headings = _headings(line, separator)
            if any(name in name_headings for name in headings) and (not found or len(headings) > len(found[2])):
                found = index, separator, headings
                break
    return found


def parse_table(text: str, file: str, name_headings: Collection[str], recognise: Recogniser) -> Table:
    lines = text.split("\n")
    votes = _votes(lines, recognise)
    header_index, separator, header = _named_header(lines, name_headings, recognise) or (-1, "\t", [])
    named = [column for column, name in enumerate(header) if name in name_headings]
    name_column = named[0] if named else 0
    if votes:
        separator, name_column = max(votes, key=lambda vote: (votes[vote], vote[1] in named, -vote[1]))
        if named and name_column not in named:
            sampled = [len(_cells(line, separator)) for line in _sample(lines[header_index + 1 :])]
            if name_column - 1 in named and set(sampled) == {len(header) + 1}:
                header = ["", *header]  # R leaves its row names without a heading
            elif votes[separator, name_column] < len(sampled):
                name_column = named[0]

    def likeness_of(line: str) -> Likeness:
        cells = _cells(line, separator) if name_column and '"' in line else line.split(separator, name_column + 1)
        if len(cells) <= name_column:
            return Likeness.NONE
        likeness = recognise(cells[name_column])
        return likeness if len(cells) > 1 or likeness is Likeness.CERTAIN else Likeness.NONE

    sampled_likenesses = (
        like
        for like in (Likeness.KNOWN, Likeness.POSSIBLE)
        if any(likeness_of(line) >= like for line in _sample(lines))
    )
    usual = next(sampled_likenesses, Likeness.NONE if any(_sample(lines)) else Likeness.KNOWN)

    def starts_record(line: str) -> bool:
        return separator in line if usual is Likeness.NONE else likeness_of(line) >= usual

    start = header_index + 1
    if not header and votes:
        start = next((index for index, line in enumerate(lines) if starts_record(line)), 0)
        while start and recognise(lines[start - 1]) is Likeness.KNOWN:
            start -= 1
        header_index = next((index for index in reversed(range(start)) if lines[index].strip("\t,; ")), -1)
        header = _headings(lines[header_index], separator) if header_index >= 0 else []
        if len(header) < max(2, name_column + 1):
            header = []  # a title
    rows = CellSplitter(lines, separator, name_column, max(len(header), 2), starts_record).rows(start)
    filled = [row for row in rows if row[1][0].strip() or "".join(row[1]).strip()]
    return Table(file, header, header_index + 1, separator, name_column, filled)


def _column(table: Table, column: int) -> list[str]:
    return [cells[column] for _, cells in table.rows if len(cells) > column]


def _value_column(table: Table, value_headings: Sequence[str]) -> tuple[int, int]:
    """Where the values are, and how many columns a row may have."""
    if table.name_column >= max(len(table.header), 2):
        cause = f"the names are in column {table.name_column + 1}, and no header names that many columns"
        fix = "put the names first, or name every column in a header"
        raise Refused(Problem(table.file, cause, fix, table.rows[0][0] if table.rows else None))
    if len(table.header) < 2:
        indexed = table.name_column == 1 and all(cell.strip('" ').isdigit() for cell in _column(table, 0))
        if indexed and any(_column(table, 2)):
            return 2, 3
        return (0 if table.name_column else 1), 2
    others = [column for column in range(len(table.header)) if column != table.name_column]
    candidates = [column for column in others if table.header[column] in value_headings] or others
    if len(candidates) > 1:
        filled = [c for c in candidates if not all(map(_NUMBER.fullmatch, _column(table, c)))]
        candidates = filled or [c for c in candidates if not "".join(_column(table, c)).strip()][-1:]
    if len(candidates) != 1:
        fix = f"call that column `{value_headings[0]}`, and remove or rename columns like it"
        raise Refused(Problem(table.file, "the header doesn't show which column to read", fix, table.header_line))
    return candidates[0], len(table.header)


def named_values(
    table: Table, value_headings: Sequence[str], recognise: Recogniser, findings: Findings
) -> list[tuple[int, str, str]]:
    """Each record's line, name and value."""
    value_column, width = _value_column(table, value_headings)
    name_column = table.name_column
    records: list[tuple[int, str, str]] = []
    loose: list[tuple[int, int, str]] = []  # lines with no name: (record before, line, text)
    has_names = any(recognise(cells[name_column]) for _, cells in table.rows if len(cells) > name_column)
    for line, cells in table.rows:
        if len(cells) != width:
            if problem := table.too_wide(line, cells, width):
                findings.add(problem)
                continue
            if len(cells) == 1 and (problem := _unseparated(table, line, cells[0], recognise)):
                findings.add(problem)
                continue
            if len(cells) == 1 and has_names and (name_column or not recognise(cells[0])):
                loose.append((len(records) - 1, line, cells[0]))
                continue
            cells = cells + [""] * width
        name = cells[name_column]
        if not (table.header and len(name) < 20 and heading(name) == table.header[name_column] != ""):
            records.append((line, name, cells[value_column]))
    _attach(loose, records, table, value_column == width - 1, findings)
    return records


def _unseparated(table: Table, line: int, cell: str, recognise: Recogniser) -> Problem | None:
    first, *rest = re.split(r"[\s,;|]+", cell.strip(), maxsplit=1)
    if not any(rest) or recognise(first) < (Likeness.KNOWN if len(first) > 8 else Likeness.CERTAIN):
        return None
    separator = SEPARATORS[table.separator]
    return Problem(table.file, f"no {separator} follows the name", f"put one {separator} after the name", line)


def _attach(
    loose: list[tuple[int, int, str]],
    records: list[tuple[int, str, str]],
    table: Table,
    value_is_last: bool,
    findings: Findings,
) -> None:
    """A line with no name between two records is the rest of a text that held a line break."""
    loose = [entry for entry in loose if entry[0] >= 0 and not entry[2].startswith("#")]
    breaks_occur = any(record < len(records) - 1 for record, _, _ in loose)
    continuations: dict[int, list[str]] = {}
    for record, line, text in loose:
        if value_is_last and breaks_occur:
            continuations.setdefault(record, []).append(text)
        elif record == len(records) - 1 and loose[0][1] > records[record][0] + records[record][2].count("\n") + 1:
            findings.warn("Ignored, below the table", f"{table.file} line {line}")
        else:
            cause = "the line has no name: it may be a footer, or the rest of the text above"
            findings.add(Problem(table.file, cause, "delete it, or join it to the row above", line))
    for record, texts in continuations.items():
        line, name, value = records[record]
        records[record] = line, name, "\n".join([value, *texts])
        findings.warn("Lines with no name were read as the rest of the text at", f"{table.file} line {line}")


def table_bytes(header: Sequence[str], rows: Collection[Sequence[str]]) -> bytes:
    """Tab-separated, and quoted so that both this reader and csv give back the same words."""

    def cell(text: str) -> str:
        text = re.sub("[\t\r\n]", " ", text)
        return '"' + text.replace('"', '""') + '"' if '"' in text else text

    return "".join("\t".join(map(cell, row)) + "\n" for row in [header, *rows]).encode()

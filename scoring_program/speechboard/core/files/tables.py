"""Reading a table of named items, however it was saved.

The names in one column show the separator, the header and the start of each record. Quoting is believed only where it
is well formed, and the column of values is chosen by its content and by exact headings.
"""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import islice

from speechboard.core.files.names import Likeness, name_key
from speechboard.core.files.records import Record
from speechboard.core.problems import Findings, Problem, Refused, some

SEPARATORS = {"\t": "tab", ",": "comma", ";": "semicolon"}
_LONGEST_HEADING = 200
_LONGEST_REPEATED_HEADING = 19


Recogniser = Callable[[str], Likeness]

Row = tuple[int, list[str]]  # the line on which it starts, and its cells

_NEITHER_LETTER_NOR_DIGIT = re.compile(r"[\W_]+")
_OPENING = re.compile(' *"')
_INSIDE = re.compile('(?:[^"]+|"")*+')

_SAMPLED_LINES = 100
_WIDEST = 200

_Votes = Counter[tuple[str, int]]  # by separator and column

_JSON_START = re.compile(r"""\s*+(?:\[\s*+)?(\{)\s*+["'][^\n"']{1,200}["']\s*:""")

# A blank, or a number however it is printed: 1,200.5, 1e-05, 93%, 00:01:30, or a score that isn't finite.
_NUMBER = re.compile(r"[\d\s.,:%+-]*+(?:(?<=\d)e[-+]?\d++\s*+)?|-?(?:nan|inf)", re.IGNORECASE)


def heading(cell: str) -> str:
    """Reduce a heading or other name to its lower-case letters and digits."""
    return _NEITHER_LETTER_NOR_DIGIT.sub("", cell[:_LONGEST_HEADING].casefold())


@dataclass(frozen=True)
class Table:
    """A table's header and its rows that aren't blank."""

    file: str
    header: list[str]  # as `heading` spells them; empty if there is none
    header_line: int
    separator: str
    name_column: int
    rows: list[Row]

    def too_wide(self, line: int, cells: list[str], width: int) -> Problem | None:
        """Return the problem of a row that has text beyond its first `width` cells."""
        if not any(cell.strip() for cell in cells[width:]):
            return None
        cause = f"the row has {len(cells):,} cells where {width} columns are expected"
        fix = f"name extra columns in a header, and quote a text that holds a {SEPARATORS[self.separator]}"
        return Problem(self.file, cause, fix, line, code="wrong-cell-count")


def table_bytes(header: Sequence[str], rows: Collection[Sequence[str]]) -> bytes:
    """Write a tab-separated table, quoted so that both our reader and csv give back the same words."""

    def cell(text: str) -> str:
        text = re.sub("[\t\r\n]", " ", text)
        return '"' + text.replace('"', '""') + '"' if '"' in text else text

    return "".join("\t".join(map(cell, row)) + "\n" for row in [header, *rows]).encode()


class CellSplitter:
    """Cuts lines into cells. Quoting is believed only where it is well formed and swallows no other record."""

    def __init__(
        self, lines: list[str], separator: str, name_column: int, width: int, starts_record: Callable[[str], bool]
    ) -> None:
        self._lines = lines
        self._separator = separator
        self._name_column = name_column
        self._width = width
        self._starts_record = starts_record
        self._closing = re.compile(f'" *(?:{separator}|\\Z)')
        self._quoted_per_column: Counter[int] = Counter()
        self._needlessly_quoted: list[tuple[list[str], int]] = []
        self._saw_stray_quote = False

    def rows(self, start: int = 0) -> list[Row]:
        """List the rows from the line with index `start` on."""
        if '"' not in "".join(self._lines):
            return [(at, line.split(self._separator)) for at, line in enumerate(self._lines[start:], start + 1) if line]
        rows = list(self._split(start))
        self._restore_spoken_quotes(rows)
        return rows

    def _split(self, index: int) -> Iterator[Row]:
        lines, separator = self._lines, self._separator
        while index < len(lines):
            line = lines[index]
            index += 1
            if '"' in line:
                cells, last = self._split_quoted(index - 1)
                yield index, cells
                index = last + 1
            elif line:
                yield index, line.split(separator)

    def _split_quoted(self, index: int) -> tuple[list[str], int]:
        first, text, position = index, self._lines[index], 0
        cells: list[str] = []
        quoted: list[int] = []
        more = True
        while more:
            found = self._quoted_cell(text, position, index, before_name=len(cells) < self._name_column)
            if found:
                cell, text, position, index, more = found
                quoted.append(len(cells))
            else:
                end = text.find(self._separator, position)
                more = end >= 0
                cell, position = text[position : end if more else None], end + 1
                self._saw_stray_quote |= '"' in cell
            cells.append(cell)
        # One quote opens in a prompt and another closes in the next column.
        if index == first and self._width > 2 and len(cells) < self._width == text.count(self._separator) + 1:
            self._saw_stray_quote = True
            return text.split(self._separator), index
        self._quoted_per_column.update(column for column in quoted if cells[column].strip())
        if self._name_column not in quoted:
            needs_quotes = re.compile(f'["\n{self._separator}]').search
            self._needlessly_quoted += [(cells, c) for c in quoted if cells[c] and not needs_quotes(cells[c])]
        return cells, index

    def _quoted_cell(
        self, text: str, position: int, index: int, before_name: bool
    ) -> tuple[str, str, int, int, bool] | None:
        """The cell; the line it ends on, as text, position and index; and whether more cells follow."""
        opening = _OPENING.match(text, position)
        if not opening:
            return None
        # The line that closes a cell left of the name looks like a new record, though it isn't one.
        awaits_name = before_name and not self._starts_record(self._lines[index])
        pieces, position = [], opening.end()
        while True:
            inside = _INSIDE.match(text, position)
            assert inside
            pieces.append(inside[0])
            if inside.end() < len(text):
                break
            index, position = index + 1, 0
            if index == len(self._lines):
                return None
            text = self._lines[index]
            if not awaits_name and self._starts_record(text):
                return None
        closing = self._closing.match(text, inside.end())
        if not closing:
            return None
        cell = "\n".join(pieces).replace('""', '"')
        return cell, text, closing.end(), index, closing[0].endswith(self._separator)

    def _restore_spoken_quotes(self, rows: list[Row]) -> None:
        """A CSV writer quotes every text or only those that need it. Other quotes were in the text."""
        columns = {column for _, column in self._needlessly_quoted if column < self._width}
        mixed = set()
        for column in columns:
            filled = sum(len(cells) > column and bool(cells[column].strip()) for _, cells in rows)
            if filled > self._quoted_per_column[column]:
                mixed.add(column)
        for cells, column in self._needlessly_quoted:
            by_excel = "," in cells[column] and not self._saw_stray_quote  # it quotes commas, tabs or not
            if column in mixed and not by_excel:
                cells[column] = f'"{cells[column]}"'


@dataclass(frozen=True)
class Dialect:
    """How a table was saved. Lines are counted from 0."""

    separator: str = "\t"
    name_column: int = 0
    header: tuple[str, ...] = ()  # as `heading` spells them
    header_index: int = -1
    first_row: int = 0
    usual_likeness: Likeness = Likeness.NONE  # of the names

    def likeness_of(self, line: str, recognise: Recogniser) -> Likeness:
        """Tell how sure it is that the line has a name in the names' column."""
        if self.name_column and '"' in line:
            cells = _cells(line, self.separator)
        else:
            cells = line.split(self.separator, self.name_column + 1)
        if len(cells) <= self.name_column:
            return Likeness.NONE
        likeness = recognise(cells[self.name_column])
        return likeness if len(cells) > 1 or likeness is Likeness.CERTAIN else Likeness.NONE

    def starts_record(self, line: str, recognise: Recogniser) -> bool:
        """Tell whether the line starts a record, whatever quote is open above it."""
        if self.usual_likeness is Likeness.NONE:
            return self.separator in line
        return self.likeness_of(line, recognise) >= self.usual_likeness


def find_dialect(lines: list[str], name_headings: Collection[str], recognise: Recogniser) -> Dialect:
    """Find the separator, the names' column, the header and the first row."""
    dialect = _from_known_header(lines, name_headings, recognise)
    votes = _votes(lines, recognise)
    if votes:
        dialect = _with_voted_column(dialect, votes, lines, name_headings)
    dialect = replace(dialect, usual_likeness=_usual_likeness(dialect, lines, recognise))
    if votes and not dialect.header:
        dialect = _with_header_above_records(dialect, lines, recognise)
    return dialect


def _from_known_header(lines: list[str], name_headings: Collection[str], recognise: Recogniser) -> Dialect:
    """Read the dialect off the widest line above the records that has a known heading for the names."""
    dialect = Dialect()
    filled = (index for index, line in enumerate(lines) if not _is_blank(line))
    for index in islice(filled, _SAMPLED_LINES):
        line = lines[index]
        if _holds_known_name(line, recognise):
            break
        for separator in sorted(SEPARATORS, key=lambda separator: separator not in line):
            header = _headings(line, separator)
            named = _named_columns(header, name_headings)
            if named and len(header) > len(dialect.header):
                dialect = Dialect(separator, named[0], header, header_index=index, first_row=index + 1)
                break
    return dialect


def _votes(lines: list[str], recognise: Recogniser) -> _Votes:
    """Count the names that each separator and column would give."""
    votes: _Votes = Counter()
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


def _with_voted_column(dialect: Dialect, votes: _Votes, lines: list[str], name_headings: Collection[str]) -> Dialect:
    """Take the separator and column with the most names, unless the header names a column and the rows are in doubt."""
    named = _named_columns(dialect.header, name_headings)
    separator, column = max(votes, key=lambda vote: (votes[vote], vote[1] in named, -vote[1]))
    voted = replace(dialect, separator=separator, name_column=column)
    if not named or column in named:
        return voted
    widths = [len(_cells(line, separator)) for line in _sample(lines[dialect.first_row :])]
    if column - 1 in named and set(widths) == {len(dialect.header) + 1}:
        return replace(voted, header=("", *dialect.header))  # R leaves its row names without a heading
    if votes[separator, column] < len(widths):
        return replace(voted, name_column=named[0])
    return voted


def _usual_likeness(dialect: Dialect, lines: list[str], recognise: Recogniser) -> Likeness:
    """Find how surely a cell must be a name for its line to start a record."""
    best = None
    for line in _sample(lines):
        likeness = dialect.likeness_of(line, recognise)
        if likeness >= Likeness.KNOWN:
            return Likeness.KNOWN
        best = max(likeness, best or Likeness.NONE)
    return Likeness.KNOWN if best is None else best


def _with_header_above_records(dialect: Dialect, lines: list[str], recognise: Recogniser) -> Dialect:
    """Take the line above the first record as the header, unless it is so narrow that it is a title."""
    first_row = next((index for index, line in enumerate(lines) if dialect.starts_record(line, recognise)), 0)
    while first_row and recognise(lines[first_row - 1]) is Likeness.KNOWN:
        first_row -= 1
    above = next((index for index in reversed(range(first_row)) if not _is_blank(lines[index])), -1)
    header = _headings(lines[above], dialect.separator) if above >= 0 else ()
    if len(header) < max(2, dialect.name_column + 1):
        header = ()
    return replace(dialect, header=header, header_index=above, first_row=first_row)


def _is_blank(line: str) -> bool:
    return not line.strip("\t,; ")


def _holds_known_name(line: str, recognise: Recogniser) -> bool:
    for separator in SEPARATORS:
        if any(recognise(cell) >= Likeness.KNOWN for cell in line.split(separator, _WIDEST)):
            return True
    return False


def _named_columns(header: tuple[str, ...], name_headings: Collection[str]) -> list[int]:
    return [column for column, name in enumerate(header) if name in name_headings]


def _sample(lines: list[str]) -> Iterator[str]:
    return islice((line for line in lines if "\t" in line or "," in line or ";" in line), _SAMPLED_LINES)


def _cells(line: str, separator: str) -> list[str]:
    rows = CellSplitter([line], separator, 0, 0, lambda _: False).rows()
    return rows[0][1] if rows else []


def _headings(line: str, separator: str) -> tuple[str, ...]:
    headings = [heading(cell) for cell in _cells(line, separator)[:_WIDEST]]
    while headings and not headings[-1]:
        headings.pop()
    return tuple(headings)


def parse_table(text: str, file: str, name_headings: Collection[str], recognise: Recogniser) -> Table:
    """Cut a table into rows, however it was saved. `recognise` tells which cells are names."""
    _refuse_json(text, file)
    lines = text.split("\n")
    dialect = find_dialect(lines, name_headings, recognise)
    width = max(len(dialect.header), 2)
    splitter = CellSplitter(
        lines, dialect.separator, dialect.name_column, width, lambda line: dialect.starts_record(line, recognise)
    )
    rows = [row for row in splitter.rows(dialect.first_row) if row[1][0].strip() or "".join(row[1]).strip()]
    return Table(file, list(dialect.header), dialect.header_index + 1, dialect.separator, dialect.name_column, rows)


def _refuse_json(text: str, file: str) -> None:
    if start := _JSON_START.match(text):
        cause = "it is JSON Lines or JSON, such as a NeMo manifest, and not a table"
        fix = "write a line for each item, with its name, a tab and its text"
        raise Refused(Problem(file, cause, fix, text.count("\n", 0, start.start(1)) + 1, code="not-a-table"))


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
    repeated_headings = _repeated_headings(table)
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
        if name not in repeated_headings:
            records.append((line, name, cells[value_column]))
    _join_loose_lines(loose, records, table, value_column == width - 1, findings)
    return records


def _repeated_headings(table: Table) -> set[str]:
    """Return the cells among the names that are their heading over again, as where two tables were joined."""
    own = table.header[table.name_column] if table.name_column < len(table.header) else ""
    if not own:
        return set()
    short = [name for name in _column(table, table.name_column) if len(name) <= _LONGEST_REPEATED_HEADING]
    return {name for name in short if heading(name) == own}


def _too_short(table: Table, line: int, cells: list[str], width: int) -> Problem:
    cause = f"the row has {len(cells)} cells for {width} columns, so its text may be in the wrong one"
    return Problem(table.file, cause, "give it a cell in each column, even an empty one", line, code="wrong-cell-count")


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
        raise Refused(Problem(table.file, cause, fix, table.rows[0][0] if table.rows else None, code="no-text-column"))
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
        raise Refused(
            Problem(
                table.file, "its header names no column for the texts", fix, table.header_line, code="no-text-column"
            )
        )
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
    repeated_headings = _repeated_headings(table)
    for line, cells in table.rows:
        if len(cells) <= max(1, table.name_column) or cells[table.name_column] in repeated_headings:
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
    return Problem(table.file, cause, fix, table.header_line, code="two-text-columns")


def _unseparated(table: Table, line: int, cell: str, recognise: Recogniser) -> Problem | None:
    first, *rest = re.split(r"[\s,;|]+", cell.strip(), maxsplit=1)
    if not any(rest) or recognise(first) < (Likeness.KNOWN if len(first) > 8 else Likeness.CERTAIN):
        return None
    separator = SEPARATORS[table.separator]
    return Problem(
        table.file, f"no {separator} follows the name", f"put one {separator} after the name", line, code="no-separator"
    )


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
            findings.add(
                Problem(
                    table.file, cause, "delete it, or join it to the row above", entry.line, code="row-without-name"
                )
            )
    for record, texts in continuations.items():
        line, name, value = records[record]
        records[record] = line, name, "\n".join([value, *texts])
        findings.warn("Lines with no name were read as the rest of the text at", f"{table.file} line {line}")


def line_below(record: Record) -> int:
    """Return the number of the line after a record's last."""
    line, _, text = record
    return line + text.count("\n") + 1

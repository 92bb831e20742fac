"""One ranking as a table of text."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from speechboard.pages.grid import Grid, number, span
from speechboard.problems import printable
from speechboard.standings.table import Gap, Row, Table

_NUMERIC = ("Rank", "Score", "95% interval", "Possible ranks", "To next", "p, next", "To baseline", "p, baseline")


def _p(gap: Gap | None) -> str:
    return number(gap.p_value, 3) if gap else ""


def _difference(gap: Gap | None) -> str:
    return number(gap.difference, 4, "+") if gap else ""


def _ranks(row: Row) -> str:
    return "–".join(map(str, dict.fromkeys(row.rank_range or ())))


_CELLS: dict[str, Callable[[Row], str]] = {
    "Rank": lambda row: str(row.rank or "–"),
    "Team": lambda row: printable(row.team),
    "Score": lambda row: number(row.score),
    "95% interval": lambda row: span(row.interval),
    "Language": lambda row: row.language,
    "Prize": lambda row: row.prize,
    "Review": lambda row: "yes" if row.review else "",
    "Possible ranks": _ranks,
    "To next": lambda row: _difference(row.next),
    "p, next": lambda row: _p(row.next),
    "To baseline": lambda row: _difference(row.baseline),
    "p, baseline": lambda row: _p(row.baseline),
    "Note": lambda row: row.note,
}

PAGE_COLUMNS = tuple(name for name in _CELLS if name != "Note")  # a page puts each note under its row


def ranking_grid(table: Table, wanted: Sequence[str] = tuple(_CELLS)) -> Grid:
    """Lay out a ranking in those of the wanted columns that have something to show."""
    column = table.ranking.column
    return rows_grid(column.title, column.higher_is_better, table.rows, wanted)


def rows_grid(title: str, higher_is_better: bool, rows: Sequence[Row], wanted: Sequence[str]) -> Grid:
    """Lay out a ranking's rows, which may have been read back from standings.json."""
    names = [name for name in wanted if any(map(_CELLS[name], rows))]
    cells = []
    for row in rows:
        cells.append([_CELLS[name](row) for name in names])
    title = f"{title} ({'higher' if higher_is_better else 'lower'} is better)"
    return Grid(title, names, cells, numeric=[index for index, name in enumerate(names) if name in _NUMERIC])


def with_marked_names(grid: Grid) -> Grid:
    """Move the notes below the table, and put their marks after the names, where a narrow screen shows them too."""
    marked = with_footnotes(grid)
    rows = [[f"{name} {mark}" if mark else name, *cells] for name, *cells, mark in marked.rows]
    return replace(marked, header=marked.header[:-1], rows=rows)


def with_footnotes(grid: Grid) -> Grid:
    """Move the notes below the table, where there is no room for a column of sentences."""
    if grid.header[-1] != "Note":
        return grid
    notes = dict.fromkeys(row[-1] for row in grid.rows if row[-1])
    marks = {note: f"({count})" for count, note in enumerate(notes, 1)}
    rows = [[*cells, marks.get(note, "")] for *cells, note in grid.rows]
    return replace(grid, rows=rows, footnotes=[f"{mark} {note}" for note, mark in marks.items()])

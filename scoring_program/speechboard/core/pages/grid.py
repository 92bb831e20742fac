"""A table of ready-made text, and its forms in Markdown, LaTeX and CSV."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from speechboard.core.pages.latex import latex_float, latex_text
from speechboard.core.problems import printable

_MARKDOWN_SIGNS = re.compile(r"[\\`*_\[\]<>|&$~#{}]|(?<=\w):(?=//)|(?<=www)\.|@")
_FORMULA = re.compile(r"\s*[-=+@＝＋－＠]")
_LONGEST_UNWRAPPED = 30  # characters in a cell of a LaTeX table


@dataclass(frozen=True)
class Grid:
    """A titled table whose cells are text."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    numeric: Sequence[int] = ()  # columns set flush right
    footnotes: Sequence[str] = ()  # shown on a page and in the terminal


def number(value: float | None, decimals: int = 4, sign: str = "") -> str:
    """Format a figure, or return an empty text for none."""
    return "" if value is None else f"{value:{sign}z.{decimals}f}"


def span(bounds: tuple[float, float] | None, decimals: int = 4) -> str:
    """Format an interval, or return an empty text for none."""
    return f"{number(bounds[0], decimals)} to {number(bounds[1], decimals)}" if bounds else ""


def markdown_text(text: str) -> str:
    """Escape text for Markdown with entities, which every dialect reads; a backslash works in some only."""
    return _MARKDOWN_SIGNS.sub(lambda sign: f"&#{ord(sign[0])};", printable(text))


def markdown_rows(rows: Sequence[Sequence[str]], numeric: Sequence[int]) -> str:
    """Write a table whose cells are Markdown already. The first row is its header."""
    header, *body = rows
    rule = ["--:" if column in numeric else "---" for column in range(len(header))]
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, rule, *body])


def markdown_table(grid: Grid) -> str:
    """Write a grid as a Markdown table."""
    return markdown_rows([list(map(markdown_text, row)) for row in [grid.header, *grid.rows]], grid.numeric)


def latex_table(grid: Grid, caption: str) -> str:
    """Write a grid as a LaTeX table that needs no package."""
    alignment = ""
    for column in range(len(grid.header)):
        is_wide = any(len(row[column]) > _LONGEST_UNWRAPPED for row in grid.rows)
        alignment += "r" if column in grid.numeric else r"p{0.25\linewidth}" if is_wide else "l"
    header, *rows = (" & ".join(map(latex_text, row)) + r" \\" for row in [grid.header, *grid.rows])
    body = [rf"\begin{{tabular}}{{{alignment}}}", r"\hline", header, r"\hline", *rows, r"\hline", r"\end{tabular}"]
    return latex_float([r"\footnotesize\setlength{\tabcolsep}{3pt}", *body], caption)  # so that it fits an article


def _csv_text(text: str) -> str:
    inert = text if text.isprintable() else printable(text)
    return f"'{inert}" if _FORMULA.match(text) else inert


def csv_lines(rows: Iterable[Sequence[object]]) -> bytes:
    """Write rows of a CSV file, with an apostrophe before text that a spreadsheet would run as a formula."""
    buffer = io.StringIO()
    # Quoted, so that a spreadsheet that splits at semicolons finds no new cell inside a name.
    writer = csv.writer(buffer, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    for row in rows:
        writer.writerow([_csv_text(cell) if isinstance(cell, str) else cell for cell in row])
    return buffer.getvalue().encode()


def csv_bytes(header: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    """Write a CSV file, in which no cell is run as a formula."""
    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="\n").writerow(map(_csv_text, header))
    return buffer.getvalue().encode() + csv_lines(rows)

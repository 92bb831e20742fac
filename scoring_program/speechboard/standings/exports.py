"""The standings as CSV, JSON, Markdown, LaTeX and a page."""

import os
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from pathlib import Path

from speechboard.core.challenge import Files
from speechboard.files.text import json_bytes, without_surrogates
from speechboard.pages.grid import Grid, csv_bytes, latex_table, markdown_table, markdown_text, number, span
from speechboard.pages.html import render
from speechboard.standings.ranking import Standings
from speechboard.standings.selection import COUNTED
from speechboard.standings.stored import STANDINGS_JSON
from speechboard.standings.table import ENTRY, Gap, Row, Table

NAMES = ("standings.csv", STANDINGS_JSON, "standings.md", "standings.tex", "standings.html")
METHOD = (
    "Intervals, p-values and possible ranks come from a paired bootstrap with 1,000 seeded resamples. A difference is "
    "the row's score minus the other's. The p-values are not corrected for the number of comparisons."
)
_TERMINAL_COLUMNS = ("Rank", "Team", "Score", "95% interval", "Language", "Prize", "Review", "p, next", "Note")
_PAPER_COLUMNS = ("Rank", "Team", "Score", "95% interval", "Language", "Possible ranks", "p, next")
_NUMERIC = ("Rank", "Score", "95% interval", "Possible ranks", "To next", "p, next", "To baseline", "p, baseline")


def _p(gap: Gap | None) -> str:
    return number(gap.p_value, 3) if gap else ""


def _difference(gap: Gap | None) -> str:
    return number(gap.difference, 4, "+") if gap else ""


def _ranks(row: Row) -> str:
    return "–".join(map(str, dict.fromkeys(row.rank_range or ())))


_CELLS: dict[str, Callable[[Row], str]] = {
    "Rank": lambda row: str(row.rank or "–"),
    "Team": lambda row: row.team,
    "Score": lambda row: number(row.score),
    "95% interval": lambda row: span(row.interval),
    "Language": lambda row: row.language,
    "Prize": lambda row: row.prize,
    "Review": lambda row: "yes" * row.review,
    "Possible ranks": _ranks,
    "To next": lambda row: _difference(row.next),
    "p, next": lambda row: _p(row.next),
    "To baseline": lambda row: _difference(row.baseline),
    "p, baseline": lambda row: _p(row.baseline),
    "Note": lambda row: row.note,
}


def _grid(table: Table, wanted: Sequence[str] = tuple(_CELLS)) -> Grid:
    names = [name for name in wanted if any(map(_CELLS[name], table.rows))]
    rows = [[_CELLS[name](row) for name in names] for row in table.rows]
    direction = "higher" if table.ranking.column.higher_is_better else "lower"
    title = f"{table.ranking.column.title} ({direction} is better)"
    return Grid(title, names, rows, numeric=[index for index, name in enumerate(names) if name in _NUMERIC])


def _with_footnotes(grid: Grid) -> Grid:
    """A screen has no room for a column of sentences."""
    if "Note" not in grid.header:
        return grid
    notes = dict.fromkeys(row[-1] for row in grid.rows if row[-1])
    marks = {note: f"({count})" for count, note in enumerate(notes, 1)}
    rows = [[*cells, marks.get(note, "")] for *cells, note in grid.rows]
    return replace(grid, rows=rows, footnotes=[f"{mark} {note}" for note, mark in marks.items()])


def _other_scores(standings: Standings) -> list[Grid]:
    columns = standings.other_columns
    if not columns:
        return []
    rows = [
        (row.team, *(number(row.scores.get(column.key), column.decimals) for column in columns))
        for row in standings.tables[0].rows
        if row.scores
    ]
    header = ("Team", *(column.title for column in columns))
    return [Grid("Other scores", header, rows, numeric=range(1, len(header)))]


def _left_out(standings: Standings) -> list[Grid]:
    rows = [(upload.file, upload.fate) for upload in standings.uploads if upload.fate != COUNTED]
    return [Grid("Uploads that don't count", ("File", "Why"), rows)] if rows else []


def terminal_grids(standings: Standings) -> list[Grid]:
    return [*(_with_footnotes(_grid(table, _TERMINAL_COLUMNS)) for table in standings.tables), *_left_out(standings)]


def counted_line(standings: Standings) -> str:
    ids = standings.counted_ids
    return f"The ids that counted, to re-run on the platform: {', '.join(map(str, ids))}" if ids else ""


def _csv(standings: Standings) -> bytes:
    def record(table: Table, row: Row) -> dict[str, object]:
        return {
            "task": table.ranking.key,
            "rank": row.rank,
            "team": row.team,
            "score": row.score,
            "role": row.role,
            **dict(zip(("low", "high"), row.interval or (None, None), strict=True)),
            **dict(zip(("best_rank", "worst_rank"), row.rank_range or (None, None), strict=True)),
            "language": row.language,
            "prize": row.prize,
            "review": "yes" * row.review,
            "difference_to_next": row.next and row.next.difference,
            "p_next": row.next and row.next.p_value,
            "difference_to_baseline": row.baseline and row.baseline.difference,
            "p_baseline": row.baseline and row.baseline.p_value,
            **{column.key: row.scores.get(column.key) for column in standings.other_columns},
            "id": row.id,
            "note": "; ".join(filter(None, (row.note, standings.notice))),
        }

    records = [record(table, row) for table in standings.tables for row in table.rows]
    return csv_bytes(list(records[0]) if records else ["task"], [list(each.values()) for each in records])


def _markdown(standings: Standings, grids: list[Grid]) -> str:
    blocks = [f"# {markdown_text(standings.title)}", markdown_text(standings.notice)]
    blocks += [f"## {markdown_text(grid.title)}\n\n{markdown_table(grid)}" for grid in grids]
    blocks += [f"Warning: {markdown_text(warning)}" for warning in standings.warnings]
    blocks += [counted_line(standings), METHOD, markdown_text(standings.signature)]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _latex(standings: Standings) -> str:
    tables = []
    for table in standings.tables:
        grid = _grid(table, _PAPER_COLUMNS)
        reasons = [f"{row.team}: {row.note}." for row in table.rows if row.note and not row.rank and row.role == ENTRY]
        compared = [f"{row.team}: {row.note}." for row in table.rows if row.note and row.role != ENTRY]
        tables.append(latex_table(grid, " ".join([f"{grid.title}.", *reasons, *compared, standings.notice]).strip()))
    tables += [latex_table(grid, f"{grid.title}. {standings.notice}".strip()) for grid in _other_scores(standings)]
    return "\n\n".join(tables) + "\n"


def standings_files(standings: Standings, submissions: Path, output: Path) -> Files:
    main = [_grid(table) for table in standings.tables]
    rest = [*_other_scores(standings), *_left_out(standings)]
    as_json = {
        "format": 1,
        "title": standings.title,
        "signature": standings.signature,
        "notice": standings.notice,
        "submissions": os.path.relpath(submissions.resolve(), output.resolve()),  # for `judge`
        "rankings": {
            table.ranking.key: {"score": table.ranking.column.key, "rows": list(map(asdict, table.rows))}
            for table in standings.tables
        },
        "counted_ids": standings.counted_ids,
        "uploads": list(map(asdict, standings.uploads)),
        "warnings": standings.warnings,
    }
    page = render(
        "standings/templates/standings.html",
        standings=standings,
        sections=list(zip(standings.tables, map(_with_footnotes, main), strict=True)),
        rest=rest,
        remarks=[counted_line(standings), METHOD],
    )
    markdown, latex = (
        without_surrogates(text).encode() for text in (_markdown(standings, main + rest), _latex(standings))
    )
    return dict(zip(NAMES, (_csv(standings), json_bytes(as_json), markdown, latex, page), strict=True))

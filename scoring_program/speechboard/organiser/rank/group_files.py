"""groups.csv, groups.md and groups.tex: every team's results by group, for a findings paper."""

from collections.abc import Sequence
from dataclasses import replace

from speechboard.core.challenge import Files
from speechboard.core.files.text import without_surrogates
from speechboard.core.groups import FEWEST_PUBLISHED, Grouper, Groups
from speechboard.core.pages.grid import Grid, latex_table, markdown_table, markdown_text
from speechboard.core.problems import Findings, shorten
from speechboard.organiser.rank.entries import Entry
from speechboard.organiser.rank.rankings import Ranking, why_excluded
from speechboard.organiser.rank.standings import Standings
from speechboard.organiser.rank.stored import GROUP_NAMES

_MOST_ROWS = 40  # in one LaTeX table
_LONGEST_CELL = 28


def gather_groups(grouper: Grouper, entries: Sequence[Entry], tables: Sequence[Ranking], findings: Findings) -> Groups:
    """Set the entries' groups side by side, in the order of the first ranking."""
    order = [row.file for row in tables[0].rows] if tables else [entry.file for entry in entries]
    systems = []
    for entry in sorted(entries, key=lambda entry: order.index(entry.file)):
        if entry.groups:
            name = f"{entry.team.name} (topline)" if entry.is_topline else entry.team.name
            excluded = why_excluded(entry)
            note = " ".join(filter(None, (excluded and f"{excluded}.", entry.groups.note)))
            systems.append(replace(entry.groups, name=name, note=note))
    groups = grouper.gather(systems)
    shown = {(score.column, score.group) for system in systems for score in system.scores}
    for column, labels in groups.order.items():
        if hidden := sum((column, label) not in shown for label in labels):
            findings.warn(
                f"Groups that would give away the score of under {FEWEST_PUBLISHED} named speakers are left out "
                "(`score --by` shows them)",
                f"{hidden:,} of {len(labels):,} by {column}",
            )
    return groups


def group_files(standings: Standings) -> Files:
    """Return the three files, if `--by` asked for them."""
    if not standings.by_group:
        return {}
    grids = standings.by_group.grids()
    _, markdown, latex = GROUP_NAMES
    return standings.by_group.file() | {
        markdown: without_surrogates(_markdown(standings, grids)).encode(),
        latex: without_surrogates(_latex(standings, grids)).encode(),
    }


def _markdown(standings: Standings, grids: Sequence[Grid]) -> str:
    blocks = [f"# {markdown_text(standings.title)}", markdown_text(standings.notice)]
    for grid in grids:
        blocks += [f"## {markdown_text(grid.title)}", markdown_table(grid), *map(markdown_text, grid.footnotes)]
    blocks.append(markdown_text(standings.signature))
    return "\n\n".join(filter(None, blocks)) + "\n"


def _latex(standings: Standings, grids: Sequence[Grid]) -> str:
    tables = []
    for grid in grids:
        rows = [[shorten(cell, _LONGEST_CELL) for cell in row] for row in grid.rows]
        for start in range(0, len(rows), _MOST_ROWS):
            sentences = [f"{grid.title}, continued."] if start else [f"{grid.title}.", *grid.footnotes]
            piece = replace(grid, rows=rows[start : start + _MOST_ROWS])
            tables.append(latex_table(piece, " ".join([*sentences, standings.notice]).strip()))
    return "\n\n".join(tables) + "\n"

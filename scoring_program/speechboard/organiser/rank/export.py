"""The standings as CSV, JSON, Markdown, LaTeX and a page, and the folder that they are written to."""

import os
from collections.abc import Sequence
from dataclasses import astuple, replace
from pathlib import Path

from speechboard.core.challenge import Challenge, Files
from speechboard.core.files.documents import write_json
from speechboard.core.files.output import Output
from speechboard.core.files.text import without_surrogates
from speechboard.core.pages.grid import Grid, csv_bytes, latex_table, markdown_table, markdown_text, number
from speechboard.core.pages.html import render
from speechboard.core.pipeline import load_submission
from speechboard.core.problems import Problem, Refused, SetupError, printable, some
from speechboard.core.report import NO_FIGURE
from speechboard.core.texts import Reference
from speechboard.organiser.rank.rankings import Ranking
from speechboard.organiser.rank.standings import (
    FLAG_COLUMNS,
    PAGE_COLUMNS,
    Standings,
    in_shown_order,
    ranking_grid,
    with_footnotes,
    with_marked_names,
)
from speechboard.organiser.rank.stored import (
    GROUP_NAMES,
    STANDINGS_JSON,
    STANDINGS_NAMES,
    TABLE_NAMES,
    TEAMS_FOLDER,
    RankingRow,
    Role,
    StoredRanking,
    StoredStandings,
    open_standings,
)

_METHOD = (
    "A difference is the row's score minus that of the next ranked team, or of the baseline. "
    "The p-values are not corrected for their number."
)
_TERMINAL_COLUMNS = ("Rank", "Team", "Score", "95% interval", "Language", "Prize", "Review", "p, next", "Note")
_PAPER_COLUMNS = ("Rank", "Team", "Score", "95% interval", "Language", "Possible ranks", "p, next")


class Destination:
    """Where the standings and the teams' pages go."""

    def __init__(self, folder: Path, submissions: Path, other_inputs: Sequence[Path], force: bool) -> None:
        self.folder = folder
        self.own_paths = [folder, folder / TEAMS_FOLDER]  # they are not searched for uploads
        self._submissions = submissions.resolve()
        self._output = Output(folder, [submissions, *other_inputs], force)
        if any(path.resolve() == (folder / TEAMS_FOLDER).resolve() for path in (submissions, *other_inputs)):
            cause = "it is an input, and the teams' pages would be written there"
            raise SetupError(
                Problem(str(folder / TEAMS_FOLDER), cause, "choose another --output", code="overwrites-input")
            )

    def check(self, challenge: Challenge, reference: Reference) -> None:
        """Stop if a file is in the way, or if a folder that gets results is a team's upload."""
        self._output.check(TABLE_NAMES)
        for path in self.own_paths:
            if not path.is_dir() or self._submissions not in path.resolve().parents:
                continue
            try:
                load_submission(challenge, path, reference)
            except Refused:
                continue
            cause = "it is an upload, and results would be written there"
            raise SetupError(Problem(str(path), cause, "choose another --output", code="overwrites-input"))

    def changed_winners(self, tables: Sequence[Ranking]) -> list[str]:
        """Name each task whose prize the earlier standings in this folder gave to another team."""
        if STANDINGS_JSON not in self._output.own_files():
            return []
        earlier = open_standings(self.folder / STANDINGS_JSON).rankings
        changes = []
        for table in tables:
            before = {row.team for row in earlier.get(table.ranking.key, ()) if row.prize}
            if before and before != {row.team for row in table.rows if row.prize}:
                changes.append(f"{table.ranking.key} went to {some(sorted(before))}")
        return changes

    def write(self, files: Files) -> None:
        """Write all the files or none, and remove what is left of an earlier run."""
        pages = [name for name in self._output.own_files() if name.startswith(f"{TEAMS_FOLDER}/")]
        self._output.write(files, stale=[*TABLE_NAMES, *GROUP_NAMES, *pages])


def standings_files(standings: Standings, submissions: Path, output: Path) -> Files:
    """Return the standings and the flags as files. Only flags.csv holds anything that isn't meant to be published."""
    main = [ranking_grid(table) for table in standings.rankings]
    rest = [*_other_scores(standings), *_left_out(standings)]
    stored = write_json(_stored(standings, submissions, output))
    page = render(
        "organiser/rank/templates/standings.html",
        standings=standings,
        sections=[_page_section(table) for table in standings.rankings],
        other_scores=_other_scores(standings),
        left_out=standings.left_out,
        remarks=[counted_line(standings), standings.interval_method, _METHOD],
    )
    markdown = without_surrogates(_markdown(standings, main + rest)).encode()
    latex = without_surrogates(_latex(standings)).encode()
    flags = csv_bytes(FLAG_COLUMNS, [astuple(flag) for flag in standings.flags])
    return dict(zip(STANDINGS_NAMES, (_csv(standings), stored, markdown, latex, page, flags), strict=True))


def _page_section(table: Ranking) -> tuple[list[RankingRow], Grid]:
    """Return a ranking's rows as the page shows them, with their languages by name, and their table."""
    names = {part.subset: f"{part.title} ({part.subset})" for part in table.ranking.parts if part.title}
    rows = []
    for row in in_shown_order(table.rows, table.ranking.column.higher_is_better):
        rows.append(replace(row, language=names.get(row.language, row.language)))
    return rows, ranking_grid(replace(table, rows=tuple(rows)), PAGE_COLUMNS)


def terminal_grids(standings: Standings) -> list[Grid]:
    """Return what the organiser's terminal shows: the rankings, the uploads left out, and the flags."""
    grids = [with_footnotes(ranking_grid(table, _TERMINAL_COLUMNS)) for table in standings.rankings]
    grids += _left_out(standings)
    if standings.flags:
        rows = [astuple(flag) for flag in standings.flags]
        grids.append(Grid("Flags, for the organiser alone", ("Team", "Flag", "Evidence"), rows))
    return grids


def counted_line(standings: Standings) -> str:
    """Return the sentence that lists the ids that counted, if the uploads have ids."""
    ids = standings.counted_ids
    return f"The ids that counted: {', '.join(map(str, ids))}" if ids else ""


def _stored(standings: Standings, submissions: Path, output: Path) -> StoredStandings:
    tables = {}
    for table in standings.rankings:
        tables[table.ranking.key] = StoredRanking(table.ranking.column.key, table.rows)
    return StoredStandings(
        format=1,
        title=standings.title,
        signature=standings.signature,
        notice=standings.notice,
        submissions=os.path.relpath(submissions.resolve(), output.resolve()),  # for `judge`
        tables=tables,
        counted_ids=tuple(standings.counted_ids),
        uploads=standings.uploads,
        warnings=standings.remarks,
        is_interim=standings.is_interim,
        origin=standings.origin,
    )


def _csv(standings: Standings) -> bytes:
    records = standings.records()
    return csv_bytes(list(records[0]) if records else ["task"], [list(each.values()) for each in records])


def _markdown(standings: Standings, grids: list[Grid]) -> str:
    blocks = [f"# {markdown_text(standings.title)}", markdown_text(standings.notice)]
    blocks.append(f"## {markdown_text(standings.opening)}")
    blocks.append("\n".join(f"- {markdown_text(str(each))}" for each in standings.headlines))
    blocks += map(markdown_text, standings.explanations)
    for grid in grids:
        blocks += [f"## {markdown_text(grid.title)}", markdown_table(grid), *map(markdown_text, grid.footnotes)]
    blocks += [markdown_text(remark) for remark in standings.remarks]
    blocks += [counted_line(standings), standings.interval_method, _METHOD, markdown_text(standings.signature)]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _latex(standings: Standings) -> str:
    tables = []
    for table in standings.rankings:
        grid = ranking_grid(table, _PAPER_COLUMNS)
        noted = [row for row in table.rows if row.note]
        noted.sort(key=lambda row: row.role is not Role.ENTRY)
        reasons = [f"{row.team}: {row.note}." for row in noted]
        tables.append(
            latex_table(
                grid, " ".join([f"{grid.title}.", *reasons, standings.interval_method, standings.notice]).strip()
            )
        )
    for grid in _other_scores(standings):
        tables.append(latex_table(grid, " ".join([f"{grid.title}.", *grid.footnotes, standings.notice]).strip()))
    return "\n\n".join(tables) + "\n"


def _other_scores(standings: Standings) -> list[Grid]:
    columns = standings.other_columns
    if not columns:
        return []
    reasons = {upload.file: upload.reason for upload in standings.left_out}
    rows = []
    for row in standings.rankings[0].rows:
        if row.scores:
            figures = [number(row.real_score(column.key), column.decimals) or NO_FIGURE for column in columns]
            note = reasons.get(row.file, "") if row.role is Role.ENTRY else row.note
            rows.append((printable(row.team), *figures, note))
    header = ("Team", *(column.title for column in columns), "Note")
    grid = Grid("Other scores", header, rows, numeric=range(1, len(header) - 1))
    return [with_marked_names(grid)]


def _left_out(standings: Standings) -> list[Grid]:
    rows = [(printable(each.file), each.explanation) for each in standings.left_out]
    return [Grid("Uploads that don't count", ("File", "Why"), rows)] if rows else []

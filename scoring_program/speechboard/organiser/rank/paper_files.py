"""languages.csv, languages.md and languages.tex: the tables of a findings paper."""

from collections.abc import Sequence
from dataclasses import replace
from math import ceil

from speechboard.core.challenge import Files
from speechboard.core.pages.grid import csv_bytes, markdown_rows, markdown_text, number
from speechboard.core.pages.latex import latex_float, latex_text
from speechboard.core.problems import shorten
from speechboard.organiser.rank.paper_tables import Matrix, Measure, TableSystem
from speechboard.organiser.rank.standings import Standings
from speechboard.organiser.rank.stored import MATRIX_NAMES, Role

_MOST_COLUMNS = 12  # of teams, in one LaTeX table
_MOST_ROWS = 30
_MOST_UPRIGHT_NAMES = 5
_SHORT_NAME = 16  # letters, which fit one line of a heading
_LONGEST_NAME = 60
_LONGEST_NOTE = 160
_ABSENT = "–"
_UNRANKED = "†"


def matrix_files(standings: Standings) -> Files:
    """Return the three files that set every team against every language or metric."""
    records = standings.language_records()
    header = list(records[0]) if records else ["team", "role", "note"]
    table = csv_bytes(header, [list(record.values()) for record in records])
    return dict(zip(MATRIX_NAMES, (table, _markdown(standings).encode(), _latex(standings).encode()), strict=True))


def _markdown(standings: Standings) -> str:
    blocks = [f"# {markdown_text(standings.title)}", markdown_text(standings.notice)]
    blocks += map(_markdown_section, standings.matrices)
    blocks.append(markdown_text(standings.signature))
    return "\n\n".join(filter(None, blocks)) + "\n"


def _markdown_section(matrix: Matrix) -> str:
    rows = [["Language" if matrix.metric else "Team", *map(_markdown_name, matrix.systems)]]
    for measure in matrix.measures:
        label = markdown_text(measure.label)
        cells = [_markdown_cell(system, measure) for system in matrix.systems]
        rows.append([f"*{label}*" if measure.is_task else label, *cells])
    if not matrix.metric:
        rows = list(map(list, zip(*rows, strict=True)))
    blocks = [f"## {markdown_text(_title(matrix))}", markdown_rows(rows, range(1, len(rows[0]))), _legend(matrix)]
    for system in matrix.systems:
        if system.note:
            blocks.append(markdown_text(f"{_UNRANKED} {system.name}: {system.note}."))
    return "\n\n".join(blocks)


def _markdown_name(system: TableSystem) -> str:
    name = markdown_text(system.name)
    return _name(system, f"*{name}*" if system.role is Role.BASELINE else name)


def _markdown_cell(system: TableSystem, measure: Measure) -> str:
    figure = _figure(system, measure)
    return f"**{figure}**" if measure in system.best else figure


def _latex(standings: Standings) -> str:
    blocks = [r"% These tables need \usepackage{graphicx}."]
    for matrix in standings.matrices:
        pieces = _page_sized(matrix)
        for count, piece in enumerate(pieces, 1):
            title = f"{_title(matrix)}, part {count} of {len(pieces)}" if len(pieces) > 1 else _title(matrix)
            blocks.append(_latex_table(piece, title, standings.notice))
    return "\n\n".join(blocks) + "\n"


def _page_sized(matrix: Matrix) -> list[Matrix]:
    """Split a matrix into pieces that each fit a page, and each show the baseline."""
    baselines = tuple(system for system in matrix.systems if system.role is Role.BASELINE and not system.note)
    others = matrix.systems[len(baselines) :]
    pieces = []
    for systems in _slices(len(others), _MOST_COLUMNS if matrix.metric else _MOST_ROWS):
        for measures in _slices(len(matrix.measures), _MOST_ROWS):
            pieces.append(replace(matrix, systems=baselines + others[systems], measures=matrix.measures[measures]))
    return pieces


def _slices(count: int, most: int) -> list[slice]:
    """Cut a row of things into the fewest runs of at most `most`, all about as long."""
    length = ceil(count / ceil(count / most))
    return [slice(start, start + length) for start in range(0, count, length)]


def _latex_table(matrix: Matrix, title: str, notice: str) -> str:
    if matrix.metric:
        rows, columns = _languages_down(matrix), len(matrix.systems)
    else:
        rows, columns = _teams_down(matrix), len(matrix.measures)
    body = [
        r"\footnotesize\setlength{\tabcolsep}{3pt}\renewcommand{\arraystretch}{1.15}",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{l{'r' * columns}}}",
        r"\hline\noalign{\smallskip}",
        *rows,
        r"\hline",
        r"\end{tabular}}",
    ]
    return latex_float(body, " ".join([f"{title}.", _legend(matrix), *_latex_notes(matrix), notice]).strip())


def _languages_down(matrix: Matrix) -> list[str]:
    is_turned = len(matrix.systems) > _MOST_UPRIGHT_NAMES
    lines = [_latex_row(["Language", *(_latex_heading(system, is_turned) for system in matrix.systems)])]
    previous = None
    for measure in matrix.measures:
        if previous is None or previous.is_task != measure.is_task:
            lines.append(r"\hline")
        cells = [_latex_cell(system, measure) for system in matrix.systems]
        lines.append(_latex_row([latex_text(shorten(measure.label, _LONGEST_NAME)), *cells]))
        previous = measure
    return lines


def _teams_down(matrix: Matrix) -> list[str]:
    lines = [_latex_row(["Team", *(latex_text(measure.label) for measure in matrix.measures)]), r"\hline"]
    for system in matrix.systems:
        name = _latex_name(system)
        if _needs_wrapping(system):
            name = rf"\parbox[t]{{14em}}{{\raggedright {name}\strut}}"
        lines.append(_latex_row([name, *(_latex_cell(system, measure) for measure in matrix.measures)]))
    return lines


def _latex_notes(matrix: Matrix) -> list[str]:
    names_by_note: dict[str, list[str]] = {}
    for system in matrix.systems:
        if system.note:
            names_by_note.setdefault(system.note, []).append(shorten(system.name, _LONGEST_NAME))
    return [f"{_UNRANKED} {', '.join(names)}: {shorten(note, _LONGEST_NOTE)}." for note, names in names_by_note.items()]


def _latex_heading(system: TableSystem, is_turned: bool) -> str:
    heading = _latex_name(system)
    if _needs_wrapping(system):
        alignment = r"\raggedright" if is_turned else r"\raggedleft"
        heading = rf"\parbox[b]{{11em}}{{{alignment} {heading}}}"
    return rf"\rotatebox{{90}}{{{heading}}}" if is_turned else heading


def _latex_name(system: TableSystem) -> str:
    name = latex_text(_name(system, shorten(system.name, _LONGEST_NAME)), _SHORT_NAME)
    return rf"\textit{{{name}}}" if system.role is Role.BASELINE else name


def _needs_wrapping(system: TableSystem) -> bool:
    """A letter outside ASCII may be set as its code, which is much wider."""
    return len(system.name) > _SHORT_NAME or not system.name.isascii()


def _latex_cell(system: TableSystem, measure: Measure) -> str:
    figure = latex_text(_figure(system, measure))
    return rf"\textbf{{{figure}}}" if measure in system.best else figure


def _latex_row(cells: Sequence[str]) -> str:
    return " & ".join(cells) + r" \\"


def _title(matrix: Matrix) -> str:
    if not matrix.metric:
        return "Scores by metric"
    direction = "higher" if matrix.metric.higher_is_better else "lower"
    folders = f" in {' and '.join(matrix.folders)}" if any(matrix.folders) else ""
    return f"{matrix.metric.title} by language{folders} ({direction} is better)"


def _legend(matrix: Matrix) -> str:
    sentences = ["Bold marks the best of all ranked teams, compared before rounding."]
    if any(len(system.values) < len(matrix.measures) for system in matrix.systems):
        sentences.append("A dash stands for no result.")
        if any(measure.is_task for measure in matrix.measures):
            sentences.append("A task's score counts a language that was not entered as 1.0.")
    return " ".join(sentences)


def _name(system: TableSystem, name: str) -> str:
    return f"{name} {_UNRANKED}" if system.note else name


def _figure(system: TableSystem, measure: Measure) -> str:
    return number(system.values.get(measure), measure.decimals) or _ABSENT

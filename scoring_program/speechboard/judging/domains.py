"""`domains`: the results of `score`, `rank` and `judge` on several reference sets, in one table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from speechboard.files.output import Output
from speechboard.judging.judgement import title_of
from speechboard.judging.review import RATINGS
from speechboard.judging.stored import LONE_SYSTEM, StoredScores, read_scores
from speechboard.judging.summary import RATES
from speechboard.kinds.challenge import Files
from speechboard.kinds.notes.rules import METRICS
from speechboard.pages.grid import Grid, csv_bytes, latex_table, markdown_table, markdown_text, number
from speechboard.pages.html import render
from speechboard.pages.notebook import data_frame, html_fragment
from speechboard.paths import PathName
from speechboard.problems import Problem, SetupError, printable
from speechboard.standings.grids import with_marked_names

NAMES = ("domains.csv", "domains.md", "domains.tex", "domains.html")
_SCORED = {metric.key: metric.title for metric in METRICS}
_JUDGED = {key: f"{title_of(key)} (model-labelled)" for key in (*RATES, *RATINGS)}


@dataclass(frozen=True)
class Row:
    """One team's score in each domain that has it."""

    team: str
    title: str
    by_domain: Mapping[str, float]
    note: str = ""  # why it has no rank, and in which domain

    def values(self, names: Sequence[str]) -> list[float | None]:
        """Return the score in each of the domains, and for two domains the change between them."""
        values = [self.by_domain.get(name) for name in names]
        if len(names) == 2:
            first, second = values
            values.append(None if first is None or second is None else second - first)
        return values


@dataclass(frozen=True)
class Comparison:
    """Results side by side."""

    domains: Sequence[str]
    rows: Sequence[Row]
    notices: Sequence[str]

    @property
    def header(self) -> list[str]:
        """The titles of the columns."""
        change = ["Change"] if len(self.domains) == 2 else []
        return ["Team", "Score", *self.domains, *change, "Note"]

    def records(self) -> list[list[object]]:
        """Return the rows under `header`, with numbers as numbers."""
        return [[row.team, row.title, *row.values(self.domains), row.note] for row in self.rows]

    @property
    def grid(self) -> Grid:
        """The rows as text, with their notes below."""
        rows = []
        for row in self.rows:
            decimals = 1 if row.title == _SCORED["words"] else 4
            figures = [number(value, decimals) for value in row.values(self.domains)]
            rows.append([printable(row.team), row.title, *figures, printable(row.note)])
        grid = Grid("Domains side by side", self.header, rows, numeric=range(2, len(self.header) - 1))
        return with_marked_names(grid)

    @property
    def table(self) -> Any:
        """The rows as a pandas DataFrame."""
        return data_frame(self.header, self.records())

    def _repr_html_(self) -> str:
        return html_fragment([self.grid], self.notices)


@dataclass(frozen=True)
class _Found:
    domain: str
    folder: Path
    result: StoredScores


def _by_title(result: StoredScores) -> dict[str, float]:
    # Both kinds of result have a `coverage`, with different meanings.
    titles = _JUDGED if result.is_judged else _SCORED
    scores = result.by_metric
    return {title: scores[key] for key, title in titles.items() if key in scores}


def _read(results: Sequence[tuple[str, Path]]) -> list[_Found]:
    found = []
    for domain, folder in results:
        own = [result for result in read_scores(folder) if _by_title(result)]
        if not own:
            fix = "give the --output folder of `score`, `rank` or `judge` for a BeTraC track"
            raise SetupError(Problem(str(folder), "it holds no results for notes", fix))
        found += [_Found(domain, folder, result) for result in own]
    return found


def _rows(found: Sequence[_Found]) -> list[Row]:
    are_all_lone = all(each.result.is_lone for each in found)
    by_team: dict[str, dict[str, dict[str, float]]] = {}
    settings: dict[str, str] = {}
    notes: dict[str, list[str]] = {}  # by team
    for each in found:
        result, place = each.result, str(each.folder)
        team = LONE_SYSTEM if are_all_lone else result.team
        if result.note:
            notes.setdefault(team, []).append(f"{each.domain}: {result.note}")
        for title, value in _by_title(result).items():
            if settings.setdefault(title, result.setting) != result.setting:
                cause = f"it was made with {result.setting}, and another with {settings[title]}"
                raise SetupError(Problem(place, cause, "use one entity model, judge and set of prompts for all"))
            by_domain = by_team.setdefault(team, {}).setdefault(title, {})
            if by_domain.setdefault(each.domain, value) != value:
                raise SetupError(Problem(place, f"{team} has two results in {each.domain}", "keep one"))
    rows = []
    for team, by_title in by_team.items():
        note = "; ".join(dict.fromkeys(notes.get(team, ())))
        rows += [Row(team, title, by_domain, note) for title, by_domain in by_title.items()]
    return rows


def _files(comparison: Comparison) -> Files:
    grid, notice = comparison.grid, " ".join(comparison.notices)
    records = [[*cells, "; ".join(filter(None, (str(note), notice)))] for *cells, note in comparison.records()]
    blocks = [f"# {grid.title}", markdown_text(notice), markdown_table(grid), *map(markdown_text, grid.footnotes)]
    caption = " ".join([f"{grid.title}.", *grid.footnotes, notice]).strip()
    contents = (
        csv_bytes(comparison.header, records),
        ("\n\n".join(filter(None, blocks)) + "\n").encode(),
        f"{latex_table(grid, caption)}\n".encode(),
        render("judging/templates/domains.html", grid=grid, notice=notice),
    )
    return dict(zip(NAMES, contents, strict=True))


def domains(
    results: Mapping[str, PathName] | Sequence[tuple[str, PathName]],
    *,
    output: PathName | None = None,
    force: bool = False,
) -> Comparison:
    """Set output folders side by side. Each comes with the name of its domain, and a name may be repeated.

    `force` replaces files in `output` that speechboard didn't write.
    """
    pairs = results.items() if isinstance(results, Mapping) else results
    folders = [(name, Path(folder)) for name, folder in pairs]
    destination = Output(Path(output), [folder for _, folder in folders], force) if output else None
    found = _read(folders)
    names = list(dict.fromkeys(name for name, _ in folders))
    notices = list(dict.fromkeys(each.result.notice for each in found if each.result.notice))
    comparison = Comparison(names, _rows(found), notices)
    if destination:
        destination.write(_files(comparison))
    return comparison

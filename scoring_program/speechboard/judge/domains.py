"""`domains`: the results of `score`, `rank` and `judge` on several reference sets, in one table."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from speechboard.core.challenge import Files
from speechboard.files.archive import file_member
from speechboard.files.documents import parse_json
from speechboard.judge.exports import JUDGE_JSON, title_of
from speechboard.judge.review import FAILED, RATINGS
from speechboard.judge.summary import RATES
from speechboard.notes.rules import COLUMNS
from speechboard.pages.grid import Grid, csv_bytes, latex_table, markdown_table, markdown_text, number
from speechboard.pages.html import render
from speechboard.problems import Problem, SetupError, organiser_input
from speechboard.standings.stored import STANDINGS_JSON, read_standings

NAMES = ("domains.csv", "domains.md", "domains.tex", "domains.html")
_LONE_SYSTEM = "This system"
_SCORED = {column.key: column.title for column in COLUMNS}
_JUDGED = {key: f"{title_of(key)} (model-labelled)" for key in (*RATES, *RATINGS)}


@dataclass(frozen=True)
class _Figures:
    team: str
    values: Mapping[str, float]  # by title
    notice: str
    setting: str  # the signature without its data
    is_lone: bool = False


def _read(file: Path, *required: str) -> Any:
    with organiser_input():
        return parse_json(file_member(file).text(), str(file), {"type": "object", "required": list(required)})


def _figures(folder: Path) -> Iterator[_Figures]:
    def figures(team: str, scores: Mapping[str, float], titles: Mapping[str, str], file: Any, lone: bool) -> _Figures:
        values = {title: scores[key] for key, title in titles.items() if key in scores}
        return _Figures(team, values, file["notice"], file.get("signature", "").rpartition("|")[0], lone)

    if (folder / STANDINGS_JSON).is_file():
        standings = read_standings(folder / STANDINGS_JSON)
        for row in (row for ranking in standings["rankings"].values() for row in ranking["rows"] if row["file"]):
            yield figures(row["team"], row["scores"], _SCORED, standings, False)
    if (folder / "report.json").is_file():
        report = _read(folder / "report.json", "scores", "notice")
        yield figures(_LONE_SYSTEM, report["scores"], _SCORED, report, True)
    if (folder / JUDGE_JSON).is_file():
        judged = _read(folder / JUDGE_JSON, "systems", "notice")
        for system in judged["systems"]:
            if system["counts"][FAILED]:
                raise SetupError(Problem(str(folder), "its review is incomplete", "run `judge` again"))
            yield figures(system["team"], system["scores"], _JUDGED, judged, system["rank"] is None)


@dataclass(frozen=True)
class Comparison:
    header: list[str]
    rows: list[list[Any]]  # team, score, a value for each domain, and with two domains their difference
    notices: list[str]

    @property
    def grid(self) -> Grid:
        rows = [[*row[:2], *(number(value, 1 if row[1] == "Words" else 4) for value in row[2:])] for row in self.rows]
        return Grid("Domains side by side", self.header, rows, numeric=range(2, len(self.header)))


def compare(results: Sequence[tuple[str, Path]]) -> Comparison:
    domains = list(dict.fromkeys(domain for domain, _ in results))
    found = []
    for domain, folder in results:
        own = [each for each in _figures(folder) if each.values]
        if not own:
            fix = "give the --output folder of `score`, `rank` or `judge` for a BeTraC track"
            raise SetupError(Problem(str(folder), "it holds no results for notes", fix))
        found += [(domain, folder, each) for each in own]
    all_lone = all(each.is_lone for _, _, each in found)
    table: dict[str, dict[str, dict[str, float]]] = {}
    settings: dict[str, str] = {}
    for domain, folder, each in found:
        for title, value in each.values.items():
            if settings.setdefault(title, each.setting) != each.setting:
                cause = f"it was made with {each.setting}, and another with {settings[title]}"
                raise SetupError(Problem(str(folder), cause, "use one entity model, judge and set of prompts for all"))
            team = _LONE_SYSTEM if all_lone else each.team
            if table.setdefault(team, {}).setdefault(title, {}).setdefault(domain, value) != value:
                raise SetupError(Problem(str(folder), f"{team} has two results in {domain}", "keep one"))
    rows: list[list[Any]] = []
    for team, titles in table.items():
        for title, by_domain in titles.items():
            values = [by_domain.get(domain) for domain in domains]
            if len(domains) == 2:
                values.append(by_domain[domains[1]] - by_domain[domains[0]] if len(by_domain) == 2 else None)
            rows.append([team, title, *values])
    notices = list(dict.fromkeys(each.notice for _, _, each in found if each.notice))
    return Comparison(["Team", "Score", *domains, *["Change"] * (len(domains) == 2)], rows, notices)


def comparison_files(comparison: Comparison) -> Files:
    grid, notice = comparison.grid, " ".join(comparison.notices)
    contents = (
        csv_bytes([*comparison.header, "Note"], [[*row, notice] for row in comparison.rows]),
        f"# {grid.title}\n\n{markdown_text(notice)}\n\n{markdown_table(grid)}\n".encode(),
        f"{latex_table(grid, f'{grid.title}. {notice}'.strip())}\n".encode(),
        render("judge/templates/domains.html", grid=grid, notice=notice),
    )
    return dict(zip(NAMES, contents, strict=True))

"""`domains`: the results of `score`, `rank` and `judge` on several reference sets, read back into one table."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl

from speechboard.core.challenge import Files
from speechboard.core.files.archive import file_member
from speechboard.core.files.documents import Schema, parse_json
from speechboard.core.files.output import Output
from speechboard.core.pages.display import Block, Displayed
from speechboard.core.pages.grid import Grid, csv_bytes, latex_table, markdown_table, markdown_text, number
from speechboard.core.pages.html import data_frame, render
from speechboard.core.paths import PathName
from speechboard.core.problems import Problem, SetupError, organiser_input, printable
from speechboard.core.report import Signature
from speechboard.kinds.notes.edition import METRICS, RENAMED_COLUMNS
from speechboard.organiser.judge.judgement import JUDGE_JSON, RATES, title_of
from speechboard.organiser.judge.review import FAILED, RATINGS
from speechboard.organiser.rank.standings import with_marked_names
from speechboard.organiser.rank.stored import STANDINGS_JSON, Role, open_standings

LONE_SYSTEM = "This system"
_TEXT = {"type": "string"}
_NUMBERS = {"type": "object", "additionalProperties": {"type": "number"}}

NAMES = ("domains.csv", "domains.md", "domains.tex", "domains.html")
_SCORED = {metric.key: metric.title for metric in METRICS}
_JUDGED = {key: f"{title_of(key)} (model-labelled)" for key in (*RATES, *RATINGS)}


def _object(**properties: Schema) -> Schema:
    return {"type": "object", "required": list(properties), "properties": properties}


_REPORT = _object(scores=_NUMBERS, notice=_TEXT, signature=_TEXT)
_SYSTEM = _object(team=_TEXT, rank={"type": ["integer", "null"]}, scores=_NUMBERS, counts=_object(failed={}))
_JUDGEMENT = _object(systems={"type": "array", "items": _SYSTEM}, notice=_TEXT, signature=_TEXT)


@dataclass(frozen=True)
class StoredScores:
    """One system's scores in one result file."""

    team: str
    scores: Mapping[str, float]
    notice: str
    signature: str
    is_lone: bool  # scored or judged by itself, outside any standings
    is_judged: bool = False
    note: str = ""  # why it has no rank

    @property
    def setting(self) -> str:
        """The signature without the parts that name the columns and, last, the data."""
        stored = Signature.from_stored(self.signature)
        settings = dict(list(stored.settings.items())[:-1])
        settings.pop(RENAMED_COLUMNS, None)
        return str(Signature(settings, stored.version))

    @property
    def by_metric(self) -> dict[str, float]:
        """The scores by the key of their metric, whatever the edition calls its columns."""
        renamed = Signature.from_stored(self.signature).settings.get(RENAMED_COLUMNS, "")
        metrics = dict(parse_qsl(renamed))
        return {metrics.get(column, column): value for column, value in self.scores.items()}


def _read_file(file: Path, schema: Schema) -> Any:
    with organiser_input():
        return parse_json(file_member(file).text(), str(file), schema)


def _from_standings(file: Path) -> list[StoredScores]:
    standings = open_standings(file)
    uploads = {row.file: row for row in standings.rows if row.file}
    ranked = {row.file for row in standings.rows if row.rank}
    seen: Counter[str] = Counter()
    found = []
    for row in sorted(uploads.values(), key=lambda row: (row.rank is None, row.rank or 0, row.id or 0, row.file)):
        # Beside its entry a team may have cascades, and an excluded team may have several entries.
        name = f"{row.team} (cascade)" if row.role is Role.TOPLINE else row.team
        seen[name] += 1
        if seen[name] > 1:
            name = f"{name} #{seen[name]}"
        scores = {column: value for column, value in row.scores.items() if column not in row.unscored}
        note = "" if row.file in ranked else row.note
        found.append(StoredScores(name, scores, standings.notice, standings.signature, is_lone=False, note=note))
    return found


def _from_report(file: Path) -> list[StoredScores]:
    report = _read_file(file, _REPORT)
    return [StoredScores(LONE_SYSTEM, report["scores"], report["notice"], report["signature"], is_lone=True)]


def _from_judgement(file: Path) -> list[StoredScores]:
    judgement = _read_file(file, _JUDGEMENT)
    notice, signature = judgement["notice"], judgement["signature"]
    found = []
    for system in judgement["systems"]:
        if system["counts"][FAILED]:
            raise SetupError(
                Problem(str(file.parent), "its review is incomplete", "run `judge` again", code="incomplete-review")
            )
        is_lone = system["rank"] is None
        found.append(StoredScores(system["team"], system["scores"], notice, signature, is_lone, is_judged=True))
    return found


def read_scores(folder: Path) -> list[StoredScores]:
    """Read every result that the folder holds."""
    readers = {STANDINGS_JSON: _from_standings, "report.json": _from_report, JUDGE_JSON: _from_judgement}
    found = []
    for name, read in readers.items():
        if (folder / name).is_file():
            found += read(folder / name)
    return found


@dataclass(frozen=True)
class DomainRow:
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
class DomainTable(Displayed):
    """Results side by side."""

    domains: Sequence[str]
    rows: Sequence[DomainRow]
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

    def blocks(self) -> list[Block]:
        return [self.grid, *self.notices]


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
            raise SetupError(Problem(str(folder), "it holds no results for notes", fix, code="no-notes"))
        found += [_Found(domain, folder, result) for result in own]
    return found


def _rows(found: Sequence[_Found]) -> list[DomainRow]:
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
                raise SetupError(
                    Problem(
                        place, cause, "use one entity model, judge and set of prompts for all", code="judges-differ"
                    )
                )
            by_domain = by_team.setdefault(team, {}).setdefault(title, {})
            if by_domain.setdefault(each.domain, value) != value:
                raise SetupError(
                    Problem(place, f"{team} has two results in {each.domain}", "keep one", code="duplicate-result")
                )
    rows = []
    for team, by_title in by_team.items():
        note = "; ".join(dict.fromkeys(notes.get(team, ())))
        rows += [DomainRow(team, title, by_domain, note) for title, by_domain in by_title.items()]
    return rows


def _files(comparison: DomainTable) -> Files:
    grid, notice = comparison.grid, " ".join(comparison.notices)
    records = []
    for *cells, note in comparison.records():
        records.append([*cells, "; ".join(filter(None, (str(note), notice)))])
    blocks = [f"# {grid.title}", markdown_text(notice), markdown_table(grid), *map(markdown_text, grid.footnotes)]
    caption = " ".join([f"{grid.title}.", *grid.footnotes, notice]).strip()
    contents = (
        csv_bytes(comparison.header, records),
        ("\n\n".join(filter(None, blocks)) + "\n").encode(),
        f"{latex_table(grid, caption)}\n".encode(),
        render("organiser/judge/templates/domains.html", grid=grid, notice=notice),
    )
    return dict(zip(NAMES, contents, strict=True))


def domains(
    results: Mapping[str, PathName] | Sequence[tuple[str, PathName]],
    *,
    output: PathName | None = None,
    force: bool = False,
) -> DomainTable:
    """Set output folders side by side. Each comes with the name of its domain, and a name may be repeated.

    `force` replaces files in `output` that speechboard didn't write.
    """
    pairs = results.items() if isinstance(results, Mapping) else results
    folders = [(name, Path(folder)) for name, folder in pairs]
    destination = Output(Path(output), [folder for _, folder in folders], force) if output else None
    found = _read(folders)
    names = list(dict.fromkeys(name for name, _ in folders))
    notices = list(dict.fromkeys(each.result.notice for each in found if each.result.notice))
    comparison = DomainTable(names, _rows(found), notices)
    if destination:
        destination.write(_files(comparison))
    return comparison

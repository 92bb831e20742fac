"""The standings, as `rank` returns and shows them."""

from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass, fields, replace
from typing import TYPE_CHECKING

from speechboard.core.challenge import Challenge
from speechboard.core.groups import Groups, groups_table
from speechboard.core.metrics.statistics import TIE_DECIMALS
from speechboard.core.pages.display import Block, Displayed
from speechboard.core.pages.grid import Grid, number, span
from speechboard.core.problems import printable
from speechboard.core.tasks import Column
from speechboard.organiser.rank.fates import Concern, Decision, Fate, Flag
from speechboard.organiser.rank.paper_tables import Matrix, matrix_records
from speechboard.organiser.rank.rankings import Ranking
from speechboard.organiser.rank.stored import Gap, Origin, RankingRow, Role
from speechboard.organiser.rank.winners import CLEAR_LEAD, PROVISIONAL, Headline
from speechboard.organiser.site.fetch_record import FetchRecord

if TYPE_CHECKING:
    import pandas


_NUMERIC = ("Rank", "Score", "95% interval", "Possible ranks", "To next", "p, next", "To baseline", "p, baseline")

FLAG_COLUMNS = tuple(field.name for field in fields(Flag))


def _p(gap: Gap | None) -> str:
    return number(gap.p_value, 3) if gap else ""


def _difference(gap: Gap | None) -> str:
    return number(gap.difference, 4, "+") if gap else ""


def _ranks(row: RankingRow) -> str:
    return "–".join(map(str, dict.fromkeys(row.rank_range or ())))


_CELLS: dict[str, Callable[[RankingRow], str]] = {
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


@dataclass(frozen=True)
class Standings(Displayed):
    """Every ranking of a phase. The flags and warnings are for the organiser, and the rest may be published."""

    title: str
    signature: str
    notice: str
    rankings: tuple[Ranking, ...]
    other_columns: tuple[Column, ...]  # the unranked tasks and metrics
    uploads: tuple[Decision, ...]
    remarks: tuple[str, ...]
    flags: tuple[Flag, ...]
    warnings: tuple[str, ...]
    origin: Origin | None = None  # none unless `fetch` saved the uploads
    matrices: tuple[Matrix, ...] = ()  # the teams against the languages, or against the metrics
    is_interim: bool = False  # the phase hadn't ended, as the notice says
    by_group: Groups | None = None  # none has fewer than three speakers
    interval_method: str = ""  # whom the intervals, p-values and possible ranks hold for
    phase: str = ""  # its name
    is_deciding: bool = False  # the phase decides the competition, and has ended
    headlines: tuple[Headline, ...] = ()  # one for each ranking

    @property
    def opening(self) -> str:
        """The heading over the headlines."""
        if self.is_deciding:
            return f"Winners of the phase {self.phase}"
        return f"Leaders of the phase {self.phase}{' so far' if self.is_interim else ''}"

    @property
    def explanations(self) -> list[str]:
        """What the headlines' words mean."""
        rows: list[RankingRow] = []
        for table in self.rankings:
            rows += table.rows
        explanations = [PROVISIONAL] if any(row.provisional for row in rows) else []
        if any(row.next for row in rows):
            explanations.append(CLEAR_LEAD)
        return explanations

    @property
    def summary(self) -> list[str]:
        """The opening, the headlines and their explanations, as lines of text."""
        return [f"{self.opening}:", *map(str, self.headlines), *self.explanations]

    @property
    def counted_ids(self) -> list[int]:
        """The site's ids of the uploads that count."""
        return [upload.id for upload in self.uploads if upload.fate is Fate.COUNTED and upload.id is not None]

    @property
    def left_out(self) -> list[Decision]:
        """The uploads that don't count."""
        return [upload for upload in self.uploads if upload.fate is not Fate.COUNTED]

    @property
    def moved_prizes(self) -> list[str]:
        """A sentence on each prize that an exclusion or a verdict has moved."""
        return [flag.evidence for flag in self.flags if flag.flag is Concern.PRIZE_MOVED]

    def _record(self, task: str, row: RankingRow) -> dict[str, object]:
        low, high = row.interval or (None, None)
        best_rank, worst_rank = row.rank_range or (None, None)
        return {
            "task": task,
            "rank": row.rank,
            "team": row.team,
            "score": row.score,
            "role": str(row.role),
            "low": low,
            "high": high,
            "best_rank": best_rank,
            "worst_rank": worst_rank,
            "language": row.language,
            "prize": row.prize,
            "review": "yes" if row.review else "",
            "difference_to_next": row.next.difference if row.next else None,
            "p_next": row.next.p_value if row.next else None,
            "difference_to_baseline": row.baseline.difference if row.baseline else None,
            "p_baseline": row.baseline.p_value if row.baseline else None,
            **{column.key: row.real_score(column.key) for column in self.other_columns},
            "id": row.id,
            "note": "; ".join(filter(None, (row.note, self.notice))),
        }

    def records(self) -> list[dict[str, object]]:
        """Return the rows of standings.csv, by column."""
        records = []
        for table in self.rankings:
            records += [self._record(table.ranking.key, row) for row in table.rows]
        return records

    @property
    def table(self) -> "pandas.DataFrame":
        """The rows of standings.csv, as a pandas table."""
        import pandas

        frame = pandas.DataFrame(self.records())
        whole_numbers = [name for name in ("rank", "best_rank", "worst_rank", "id") if name in frame]
        return frame.astype(dict.fromkeys(whole_numbers, "Int64"))

    def language_records(self) -> list[dict[str, object]]:
        """Return the rows of languages.csv, by column."""
        records = matrix_records(self.matrices)
        for record in records:
            record["note"] = "; ".join(filter(None, (str(record["note"]), self.notice)))
        return records

    @property
    def languages(self) -> "pandas.DataFrame":
        """The rows of languages.csv, as a pandas table. A language that wasn't entered is NaN."""
        import pandas

        frame = pandas.DataFrame(self.language_records())
        return frame.astype({name: float for name in frame if frame[name].isna().all()})

    @property
    def groups(self) -> "pandas.DataFrame":
        """The rows of groups.csv, for the columns that `by` named."""
        return groups_table(self.by_group)

    @property
    def flags_table(self) -> "pandas.DataFrame":
        """The rows of flags.csv, as a pandas table."""
        import pandas

        return pandas.DataFrame([astuple(flag) for flag in self.flags], columns=list(FLAG_COLUMNS)).astype(str)

    def blocks(self) -> list[Block]:
        grids = [ranking_grid(table) for table in self.rankings]
        grids += self.by_group.grids() if self.by_group else []
        return [self.title, *self.moved_prizes, self.notice, *self.summary, *grids, *self.remarks, self.signature]


def origin_of(record: FetchRecord, challenge: Challenge) -> Origin:
    """Describe the standings of a challenge whose uploads have this record."""
    size_limited = [ranking for ranking in challenge.rankings if ranking.model_mb]
    needs = {}
    for task in challenge.tasks:
        if not task.ranked and task.column not in challenge.unranked_columns:
            folders = set(task.folders)
            needs[task.column.key] = [each.key for each in size_limited if folders.intersection(each.folders)]
    titles = {ranking.key: ranking.column.title for ranking in challenge.rankings}
    return Origin(record.competition, record.phase_id, titles, needs)


def ranking_grid(table: Ranking, wanted: Sequence[str] = tuple(_CELLS)) -> Grid:
    """Lay out a ranking in those of the wanted columns that have something to show."""
    column = table.ranking.column
    return rows_grid(column.title, column.higher_is_better, table.rows, wanted)


def in_shown_order(rows: Sequence[RankingRow], higher_is_better: bool) -> list[RankingRow]:
    """Put each baseline among the ranked teams, below those that are at least as good."""
    sign = -1 if higher_is_better else 1
    placed, others = [], []
    for row in rows:
        if row.rank or row.role is Role.BASELINE:
            placed.append(row)
        else:
            others.append(row)
    placed.sort(key=lambda row: round(sign * (row.score or 0), TIE_DECIMALS))
    return placed + others


def rows_grid(title: str, higher_is_better: bool, rows: Sequence[RankingRow], wanted: Sequence[str]) -> Grid:
    """Lay out a ranking's rows, which may have been read back from standings.json."""
    names = [name for name in wanted if any(map(_CELLS[name], rows))]
    cells = []
    for row in in_shown_order(rows, higher_is_better):
        cells.append([_CELLS[name](row) for name in names])
    title = f"{title} ({'higher' if higher_is_better else 'lower'} is better)"
    return Grid(title, names, cells, numeric=[index for index, name in enumerate(names) if name in _NUMERIC])


def with_marked_names(grid: Grid) -> Grid:
    """Move the notes below the table, and put their marks after the names, where a narrow screen shows them too."""
    marked = with_footnotes(grid)
    rows = []
    for name, *cells, mark in marked.rows:
        rows.append([f"{name} {mark}" if mark else name, *cells])
    return replace(marked, header=marked.header[:-1], rows=rows)


def with_footnotes(grid: Grid) -> Grid:
    """Move the notes below the table, where there is no room for a column of sentences."""
    if grid.header[-1] != "Note":
        return grid
    notes = dict.fromkeys(row[-1] for row in grid.rows if row[-1])
    marks = {note: f"({count})" for count, note in enumerate(notes, 1)}
    rows = [[*cells, marks.get(note, "")] for *cells, note in grid.rows]
    return replace(grid, rows=rows, footnotes=[f"{mark} {note}" for note, mark in marks.items()])

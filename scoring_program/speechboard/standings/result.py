"""The standings, as `rank` returns them."""

from dataclasses import astuple, dataclass, fields
from typing import TYPE_CHECKING

from speechboard.challenge.tasks import Column
from speechboard.pages.html import render
from speechboard.standings.fates import Concern, Decision, Fate, Flag
from speechboard.standings.grids import ranking_grid
from speechboard.standings.matrix import Matrix, matrix_records
from speechboard.standings.origin import Origin
from speechboard.standings.table import Row, Table

if TYPE_CHECKING:
    import pandas

FLAG_COLUMNS = tuple(field.name for field in fields(Flag))


@dataclass(frozen=True)
class Standings:
    """Every ranking of a phase. The flags and warnings are for the organiser, and the rest may be published."""

    title: str
    signature: str
    notice: str
    rankings: tuple[Table, ...]
    other_columns: tuple[Column, ...]  # the unranked tasks and metrics
    uploads: tuple[Decision, ...]
    remarks: tuple[str, ...]
    flags: tuple[Flag, ...]
    warnings: tuple[str, ...]
    origin: Origin | None = None  # none unless `fetch` saved the uploads
    matrices: tuple[Matrix, ...] = ()  # the teams against the languages, or against the metrics
    is_interim: bool = False  # the phase hadn't ended, as the notice says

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

    def _record(self, task: str, row: Row) -> dict[str, object]:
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
    def flags_table(self) -> "pandas.DataFrame":
        """The rows of flags.csv, as a pandas table."""
        import pandas

        return pandas.DataFrame([astuple(flag) for flag in self.flags], columns=list(FLAG_COLUMNS)).astype(str)

    def _repr_html_(self) -> str:
        grids = [ranking_grid(table) for table in self.rankings]
        return render("standings/templates/notebook.html", standings=self, grids=grids).decode()

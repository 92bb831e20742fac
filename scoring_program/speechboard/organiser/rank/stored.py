"""standings.json as a typed model, which `rank` writes and `unseal`, `judge` and `domains` read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from pathlib import Path
from typing import Literal

import msgspec

from speechboard.core.files.archive import file_member
from speechboard.core.files.documents import read_json
from speechboard.core.metrics.statistics import Interval
from speechboard.core.migrations import upgrade_standings
from speechboard.core.problems import organiser_input
from speechboard.organiser.rank.fates import Decision, Fate

# All that `rank` writes.
STANDINGS_JSON = "standings.json"
STANDINGS_NAMES = ("standings.csv", STANDINGS_JSON, "standings.md", "standings.tex", "standings.html", "flags.csv")
MATRIX_NAMES = ("languages.csv", "languages.md", "languages.tex")
GROUP_NAMES = ("groups.csv", "groups.md", "groups.tex")  # only with --by
TABLE_NAMES = (*STANDINGS_NAMES, *MATRIX_NAMES)
TEAMS_FOLDER = "teams"


class Role(StrEnum):
    """What a row stands for. Only an entry can have a rank."""

    ENTRY = "entry"
    BASELINE = "baseline"
    TOPLINE = "topline"


@dataclass(frozen=True)
class Gap:
    """This row's score minus the other's."""

    against: str
    difference: float
    interval: Interval | None = None
    p_value: float | None = None


@dataclass(frozen=True)
class RankingRow:
    """One system in one ranking. No field has a default, so that a stored row that lacks one is refused."""

    team: str
    role: Role
    score: float | None
    interval: Interval | None
    rank: int | None
    rank_range: tuple[int, int] | None
    language: str
    prize: str
    provisional: bool  # the prize still awaits a passing verdict
    review: bool
    next: Gap | None
    baseline: Gap | None
    note: str
    id: int | None
    file: str
    digest: str
    scores: Mapping[str, float]  # as in scores.json
    unscored: tuple[str, ...]  # the keys of `scores` whose task wasn't entered, and whose number only stands in

    @classmethod
    def blank(cls, team: str, role: Role, note: str = "") -> "RankingRow":
        """Return a row with no score, no rank and no upload."""
        return cls(
            team=team,
            role=role,
            score=None,
            interval=None,
            rank=None,
            rank_range=None,
            language="",
            prize="",
            provisional=False,
            review=False,
            next=None,
            baseline=None,
            note=note,
            id=None,
            file="",
            digest="",
            scores={},
            unscored=(),
        )

    def real_score(self, column: str) -> float | None:
        """Return the score in any column, unless its task wasn't entered."""
        return None if column in self.unscored else self.scores.get(column)


@dataclass(frozen=True)
class Origin:
    """The key `site` of standings.json."""

    competition: str
    phase_id: int
    titles: Mapping[str, str]  # by task
    needs: Mapping[str, Sequence[str]]  # by column: the rankings in which an entry needs a rank to show a value there


class StoredRanking(msgspec.Struct, frozen=True):
    """One task's ranking."""

    score: str  # the key of its column
    rows: tuple[RankingRow, ...]


class StoredStandings(msgspec.Struct, frozen=True, omit_defaults=True, dict=True):
    """The content of standings.json, with its keys in their order."""

    format: Literal[1]
    title: str
    signature: str
    notice: str
    submissions: str  # the path of the uploads, from the folder of this file
    tables: Mapping[str, StoredRanking] = msgspec.field(name="rankings")  # by task
    counted_ids: tuple[int, ...]
    uploads: tuple[Decision, ...]
    warnings: tuple[str, ...]
    is_interim: bool = msgspec.field(default=False, name="interim")
    origin: Origin | None = msgspec.field(default=None, name="site")

    @cached_property
    def rankings(self) -> Mapping[str, tuple[RankingRow, ...]]:
        """Each ranking's rows, by task."""
        return {task: table.rows for task, table in self.tables.items()}

    @cached_property
    def columns(self) -> Mapping[str, str]:
        """Each ranking's column, by task."""
        return {task: table.score for task, table in self.tables.items()}

    @cached_property
    def accounts(self) -> Mapping[int, str]:
        """Each upload's account, by its id."""
        return {upload.id: upload.account for upload in self.uploads if upload.id is not None}

    @cached_property
    def fates(self) -> Mapping[int, Fate]:
        """Each upload's fate, by its id."""
        return {upload.id: upload.fate for upload in self.uploads if upload.id is not None}

    @property
    def rows(self) -> list[RankingRow]:
        """The rows of every ranking."""
        rows: list[RankingRow] = []
        for table in self.tables.values():
            rows += table.rows
        return rows


def open_standings(file: Path) -> StoredStandings:
    """Read a standings.json of any release."""
    with organiser_input():
        return read_json(file_member(file).text(), str(file), StoredStandings, upgrade_standings)

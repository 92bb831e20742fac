"""What may be shown to anyone. These types have no place for reference text, so they can't leak any."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, ClassVar

from speechboard import __version__
from speechboard.core.metrics.statistics import Interval
from speechboard.core.pages.grid import Grid, number, span
from speechboard.core.tasks import COVERAGE, Column

NO_FIGURE = "–"


@dataclass(frozen=True)
class Figure:
    """One task's score, as a report shows it."""

    column: Column
    value: float
    interval: Interval | None
    remark: str = ""
    is_entered: bool = True  # if not, the value only stands in for a score, since a leaderboard needs a number

    @property
    def shown(self) -> str:
        """The score as text."""
        return number(self.value, self.column.decimals) if self.is_entered else NO_FIGURE

    @property
    def shown_interval(self) -> str:
        """The interval as text."""
        return span(self.interval, self.column.decimals) if self.is_entered else ""


@dataclass(frozen=True)
class Breakdown(ABC):
    """A kind's own aggregates."""

    template: ClassVar[str]

    @abstractmethod
    def grids(self) -> list[Grid]:
        """Return them as tables, for the terminal and a notebook."""

    def as_json(self) -> dict[str, Any]:
        """Return them as keys of report.json."""
        return asdict(self)


@dataclass(frozen=True)
class Report:
    """The scores of one submission, with their intervals and warnings."""

    title: str
    signature: str
    figures: tuple[Figure, ...]
    coverage: float
    warnings: tuple[str, ...]
    breakdown: Breakdown | None = None  # none in a sealed phase
    notice: str = ""  # why these are not the challenge's official numbers
    interval_method: str = ""  # whom the intervals hold for

    @property
    def scores(self) -> dict[str, float]:
        """The content of scores.json."""
        return {figure.column.key: figure.value for figure in self.figures} | {COVERAGE: self.coverage}

    def grids(self) -> list[Grid]:
        """Return the scores and the breakdown as tables."""
        rows = [(figure.column.title, figure.shown, figure.shown_interval, figure.remark) for figure in self.figures]
        summary = Grid("", ("Score", "Value", "95% interval", ""), rows, (1, 2), [self.interval_method])
        return [summary, *self.breakdown.grids()] if self.breakdown else [summary]

    def as_json(self) -> dict[str, Any]:
        """Return the content of report.json."""
        intervals, remarks = {}, {}
        for figure in self.figures:
            if figure.interval:
                intervals[figure.column.key] = figure.interval
            if figure.remark:
                remarks[figure.column.key] = figure.remark
        return {
            "title": self.title,
            "signature": self.signature,
            "notice": self.notice,
            "scores": self.scores,
            "intervals": intervals,
            "interval_method": self.interval_method,
            "remarks": remarks,
            **(self.breakdown.as_json() if self.breakdown else {}),
            "warnings": self.warnings,
        }


@dataclass(frozen=True)
class Signature:
    """All that a score depends on. Two scores compare when their signatures are equal. `str` gives it as one line."""

    settings: Mapping[str, str]  # the last one stands for the data
    version: str = __version__

    def __str__(self) -> str:
        fields = {"speechboard": self.version, **self.settings}
        return "|".join(f"{key}:{value}" for key, value in fields.items())

    @classmethod
    def from_stored(cls, line: str) -> "Signature":
        """Read the line that a result file holds."""
        settings = {}
        for field in line.split("|"):
            key, _, value = field.partition(":")
            settings[key] = value
        version = settings.pop("speechboard", "")
        return cls(settings, version)

"""Rendering a page. Every value is escaped, and a page can load or run nothing."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from math import ceil, floor, log10
from typing import TYPE_CHECKING

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from speechboard.core.pages.grid import number, span
from speechboard.core.paths import PACKAGE_FOLDER
from speechboard.core.problems import printable

if TYPE_CHECKING:
    import pandas as pd


_WITHIN_LINE = re.compile(r"[^\n\t]+")


@dataclass(frozen=True)
class Axis:
    """A chart's horizontal scale."""

    low: float
    high: float
    step: float

    @classmethod
    def around(cls, values: Iterable[float | None], at_most: float = float("inf")) -> "Axis":
        """Return an axis with round ticks that covers the values, up to a size of `at_most`."""
        known = [min(max(value, -at_most), at_most) for value in values if value is not None] or [0.0]
        rough = max(max(known) - min(known), 0.01) / 4
        power = 10.0 ** floor(log10(rough))
        step = next(power * factor for factor in (1, 2, 2.5, 5, 10) if power * factor >= rough)
        low = floor(min(known) / step) * step
        return cls(low, max(ceil(max(known) / step) * step, low + step), step)

    @property
    def ticks(self) -> list[float]:
        """The values that get a label."""
        return [round(self.low + n * self.step, 9) for n in range(round((self.high - self.low) / self.step) + 1)]

    def side(self, value: float) -> int:
        """Return -1 for a value below the axis, 1 for one above it, and 0 for one on it."""
        if round(value - self.low, 9) < 0:
            return -1
        return 1 if round(value - self.high, 9) > 0 else 0

    def leaves_out(self, values: Iterable[float | None]) -> bool:
        """Tell whether any of the values lies beyond the axis."""
        return any(self.side(value) for value in values if value is not None)

    def at(self, value: float) -> str:
        """Return a value's position, as a percentage of the width."""
        share = (value - self.low) / (self.high - self.low)
        return f"{100 * min(max(share, 0), 1):.1f}%"


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(PACKAGE_FOLDER),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        optimized=False,  # a template is rendered once, so optimising it costs more than it saves
    )
    environment.filters |= {"printable": printable, "number": number, "span": span, "percent": "{:.1%}".format}
    environment.globals["axis_around"] = Axis.around
    return environment


def render(template: str, **values: object) -> bytes:
    """Fill in a template. Control characters and direction overrides, which escaping lets through, become a sign."""
    page = _environment().get_template(template).render(values)
    return _WITHIN_LINE.sub(lambda text: printable(text[0]), page).encode()


def data_frame(header: Sequence[str], rows: Iterable[Sequence[object]]) -> "pd.DataFrame":
    """Return the rows as a pandas table."""
    import pandas as pd

    return pd.DataFrame(list(rows), columns=list(header))

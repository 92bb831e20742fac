"""Rendering a page. Every value is escaped, and a page can load or run nothing."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from math import ceil, floor, log10

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from speechboard import PACKAGE_FOLDER
from speechboard.files.text import without_surrogates
from speechboard.pages.grid import number, span


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    step: float

    @classmethod
    def around(cls, values: Iterable[float | None], at_most: float = float("inf")) -> "Axis":
        known = [min(max(value, -at_most), at_most) for value in values if value is not None] or [0.0]
        rough = max(max(known) - min(known), 0.01) / 4
        power = 10.0 ** floor(log10(rough))
        step = next(power * factor for factor in (1, 2, 2.5, 5, 10) if power * factor >= rough)
        low = floor(min(known) / step) * step
        return cls(low, max(ceil(max(known) / step) * step, low + step), step)

    @property
    def ticks(self) -> list[float]:
        return [round(self.low + n * self.step, 9) for n in range(round((self.high - self.low) / self.step) + 1)]

    def at(self, value: float) -> str:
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
    environment.filters |= {"number": number, "span": span, "percent": "{:.1%}".format}
    environment.globals["axis_around"] = Axis.around
    return environment


def render(template: str, **values: object) -> bytes:
    return without_surrogates(_environment().get_template(template).render(values)).encode()

"""A score with its uncertainty, which allows for speakers where they are known.

One speaker's clips resemble each other, so a language with three speakers holds three observations, however many clips
it has. Its variance is clustered by speaker, with Bell and McCaffrey's correction for speakers of unequal size, and
intervals and p-values use Student's t. Where no speaker is known, they are those of the percentile bootstrap.
"""

import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from math import inf, pi, sqrt

import numpy as np
from numpy.typing import ArrayLike

from speechboard.core.metrics.statistics import (
    RESAMPLES,
    SEED,
    TIE_DECIMALS,
    Interval,
    Samples,
    best_of_interval,
    interval,
    paired_p_value,
    rank_ranges,
)

_MOST_FREEDOM = 1000.0  # beyond it, Student's t is as good as normal
_LARGEST_SHARE = 0.999  # of a language's units for one speaker
_ANGLES = np.linspace(0, pi / 2, 4001)
_LEAST_ERROR = 10.0**-TIE_DECIMALS


@dataclass(frozen=True)
class Spread:
    """One language's share in the uncertainty of a score."""

    effects: Samples  # one for each speaker, or each resample of clips; their squares add up to the variance
    freedom: float = inf  # the degrees of freedom, which are finite only for speakers


Spreads = Mapping[str, Spread]  # by language


def weighted_spreads(terms: Iterable[tuple[float, Spreads]]) -> dict[str, Spread]:
    """Return the spreads of a weighted sum of scores. A speaker's effects add up, which pairs two systems."""
    total: dict[str, Spread] = {}
    for weight, spreads in terms:
        for language, spread in spreads.items():
            earlier = total[language].effects if language in total else 0.0
            total[language] = Spread(earlier + weight * spread.effects, spread.freedom)
    return total


def _tail_areas(freedom: float) -> Samples:
    """Return the two-sided tail of Student's t beyond each of `_ANGLES`, where t is the angle's tangent × √freedom."""
    density = np.cos(_ANGLES) ** (freedom - 1)
    strips = (density[1:] + density[:-1]) / 2
    tails = np.append(np.cumsum(strips[::-1])[::-1], 0)
    areas: Samples = tails / tails[0]
    return areas


def t_p_value(t: float, freedom: float) -> float:
    """Return the two-sided p-value of Student's t.

    >>> round(t_p_value(4.303, freedom=2), 4)
    0.05
    """
    return float(np.interp(np.arctan(abs(t) / sqrt(freedom)), _ANGLES, _tail_areas(freedom)))


@cache
def _critical_values() -> tuple[Samples, Samples]:
    """Tabulate the t that leaves 5% in the tails, as its logarithm by 1 / freedom, in which it is nearly straight."""
    inverses = np.linspace(1 / _MOST_FREEDOM, 1, 41)
    values = []
    for freedom in 1 / inverses:
        angle = np.interp(-0.05, -_tail_areas(freedom), _ANGLES)
        values.append(sqrt(freedom) * np.tan(angle))
    return inverses, np.log(values)


def t_critical(freedom: ArrayLike) -> Samples:
    """Return how many standard errors a 95% interval reaches on each side.

    >>> t_critical([2, 4, 60]).round(2).tolist()
    [4.3, 2.78, 2.0]
    """
    critical: Samples = np.exp(np.interp(1 / np.asarray(freedom, dtype=float), *_critical_values()))
    return critical


def _joint_freedom(variances: Samples, freedoms: Samples) -> Samples:
    """Return the degrees of freedom of a sum of variances along the first axis, by Satterthwaite's unbiased form."""
    shape = (-1,) + (1,) * (variances.ndim - 1)
    noise = (variances**2 / (freedoms.reshape(shape) + 2)).sum(axis=0)
    freedom = variances.sum(axis=0) ** 2 / np.maximum(noise, np.finfo(float).tiny) - 2
    clipped: Samples = np.clip(freedom, 1, _MOST_FREEDOM)
    return clipped


@dataclass(frozen=True)
class Estimate:
    """A score, and how far it might lie from that on other speakers or clips. Two on one reference are paired."""

    value: float
    samples: Samples | None = None  # none for a figure that comes without predictions
    spreads: Spreads = field(default_factory=dict, kw_only=True)
    lowest: float = field(default=-inf, kw_only=True)  # no interval reaches below it
    is_picked: bool = field(default=False, kw_only=True)  # as the best or worst of several, which luck helps

    @property
    def is_by_speaker(self) -> bool:
        """Tell whether it allows for the speakers of some language."""
        return any(spread.freedom < inf for spread in self.spreads.values())

    @cached_property
    def _variances(self) -> Samples:
        return np.array([spread.effects @ spread.effects for spread in self.spreads.values()])

    @property
    def _error(self) -> float:
        return sqrt(self._variances.sum())

    @property
    def _freedom(self) -> float:
        freedoms = np.array([min(spread.freedom, _MOST_FREEDOM) for spread in self.spreads.values()])
        return float(_joint_freedom(self._variances, freedoms))

    @property
    def luck(self) -> float:
        """How far picking the best or worst language moves the score, as picking it again in each draw shows."""
        return float(self.samples.mean() - self.value) if self.is_picked and self.samples is not None else 0.0

    @property
    def interval(self) -> Interval | None:
        """The 95% interval."""
        if self.samples is None:
            return None
        if not self.is_by_speaker:
            return best_of_interval(self.value, self.samples) if self.is_picked else interval(self.samples)
        reach = float(t_critical(self._freedom)) * self._error
        low = self.value - reach - max(self.luck, 0)
        return max(low, self.lowest), self.value + reach - min(self.luck, 0)

    @property
    def p_value(self) -> float | None:
        """The two-sided p-value that the true value is zero. It is under 0.05 where the interval leaves zero out."""
        if self.samples is None:
            return None
        if not self.is_by_speaker:
            return paired_p_value(self.samples)
        size = abs(self.value) - max(0, self.luck if self.value > 0 else -self.luck)
        if size < _LEAST_ERROR:
            return 1.0
        return t_p_value(size / max(self._error, _LEAST_ERROR), self._freedom)

    def minus(self, other: "Estimate") -> "Estimate":
        """Return the difference from another system's score on the same reference."""
        if self.samples is None or other.samples is None:
            return Estimate(self.value - other.value)
        spreads = weighted_spreads([(1, self.spreads), (-1, other.spreads)])
        # Between bootstrap samples, the luck of picking is in both systems' samples, and cancels.
        is_picked = (self.is_picked or other.is_picked) and (self.is_by_speaker or other.is_by_speaker)
        return Estimate(self.value - other.value, self.samples - other.samples, spreads=spreads, is_picked=is_picked)


def any_of_p_value(p_value: float, tests: int) -> float:
    """Return the chance of so small a p-value in any of several independent tests (Šidák's correction).

    >>> round(any_of_p_value(0.01, tests=5), 3)
    0.049
    """
    return 1 - (1 - p_value) ** tests


def best_gain_p_value(gains: Sequence[Estimate]) -> float:
    """Return the one-sided p-value that no language has a real gain, where each gain allows for its speakers."""
    smallest = 1.0
    for gain in gains:
        if gain.value > 0 and (p_value := gain.p_value) is not None:
            smallest = min(smallest, p_value / 2)
    return any_of_p_value(smallest, len(gains))


def _clearly_above(scores: Sequence[Estimate], sign: int) -> Samples:
    """Tell for each pair whether the row's score is better than the column's, as `p_value` would for the difference."""
    spreads = {language: spread for score in scores for language, spread in score.spreads.items()}
    variances = np.zeros((len(spreads), len(scores), len(scores)))
    for index, (language, example) in enumerate(spreads.items()):
        absent = Spread(np.zeros_like(example.effects))
        effects = np.array([score.spreads.get(language, absent).effects for score in scores])
        products = effects @ effects.T
        squares = products.diagonal()
        variances[index] = np.maximum(squares[:, None] + squares[None, :] - 2 * products, 0)
    freedoms = np.array([min(spread.freedom, _MOST_FREEDOM) for spread in spreads.values()])
    reach = t_critical(_joint_freedom(variances, freedoms)) * np.sqrt(variances.sum(axis=0))
    values = sign * np.array([score.value for score in scores])
    luck = sign * np.array([score.luck for score in scores])
    leads = values[:, None] - values[None, :] - np.maximum(luck[:, None] - luck[None, :], 0)
    is_above: Samples = leads > reach + _LEAST_ERROR
    return is_above


def possible_ranks(scores: Sequence[Estimate], higher_is_better: bool) -> list[tuple[int, int]]:
    """Return each system's best and worst rank. With speakers, it may pass any system that isn't clearly better."""
    sign = 1 if higher_is_better else -1
    if not any(score.is_by_speaker for score in scores):
        return rank_ranges([sign * score.samples for score in scores if score.samples is not None])
    is_above = _clearly_above(scores, sign)
    best, worst = 1 + is_above.sum(axis=0), len(scores) - is_above.sum(axis=1)
    return list(zip(best.tolist(), worst.tolist(), strict=True))


class Speakers:
    """Who speaks each item of one language, with the random weights that every system shares."""

    def __init__(self, language: str, speakers: Sequence[str]) -> None:
        self._language = language
        # Numbered by their first items, so that renaming the speakers changes nothing.
        numbers = {speaker: number for number, speaker in enumerate(dict.fromkeys(speakers))}
        self._of_item = np.array([numbers[speaker] for speaker in speakers])
        self._count = len(numbers)

    @cached_property
    def _weights(self) -> Samples:
        draw = np.random.default_rng([SEED, zlib.crc32(self._language.encode())])
        weights = draw.normal(size=(RESAMPLES, self._count))
        centred: Samples = weights - weights.mean(axis=0)
        return centred

    def estimate(self, rate: float, values: Samples, units: Samples) -> Estimate:
        """Return a rate, which is all values over all units, with its uncertainty between speakers."""
        shares = np.minimum(np.bincount(self._of_item, units) / units.sum(), _LARGEST_SHARE)
        residuals = np.bincount(self._of_item, values - rate * units) / units.sum()
        effects = residuals / np.sqrt(1 - shares)  # a large speaker pulls the rate towards its own
        pulls = shares**2 / (1 - shares)
        freedom = 1 / float(shares @ shares + pulls.sum() ** 2 - pulls @ pulls)  # k - 1 for k equal speakers
        spreads = {self._language: Spread(effects, max(freedom, 1))}
        return Estimate(rate, rate + self._weights @ effects, spreads=spreads, lowest=0)

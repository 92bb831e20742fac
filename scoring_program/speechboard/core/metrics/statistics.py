"""Intervals and p-values, by a percentile bootstrap over items. `estimates` allows for speakers.

The draws depend only on the seed and the number of items, so two systems resampled on one reference set are paired.
"""

import zlib
from collections.abc import Sequence
from functools import cached_property
from math import comb
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

RESAMPLES = 1000
SEED = 42
_DRAWS_AT_ONCE = 100_000  # stays in the processor's cache

Samples = NDArray[np.float64]
Interval = tuple[float, float]


# Scores that agree to this many decimals are equal: beyond it lies only rounding error.
TIE_DECIMALS = 12


class Resampler:
    """The draws for one set of items."""

    def __init__(self, seed: int | Sequence[int], items: int, name: str = "") -> None:
        self.name = name
        self._seed = seed
        self._items = items
        self._times_drawn: NDArray[np.uint8] | None = None
        self._last_units: tuple[Samples, Samples] | None = None

    @classmethod
    def of_the_harness(cls, items: int) -> "Resampler":
        """Return the draws of BeTraC's official harness."""
        return cls(SEED, items)

    @classmethod
    def for_stratum(cls, name: str, items: int) -> "Resampler":
        """Return the draws of one stratum, such as a language. No other stratum's presence changes them."""
        return cls([SEED, zlib.crc32(name.encode())], items, name)

    @cached_property
    def _draws(self) -> NDArray[np.unsignedinteger[Any]]:
        generator = np.random.default_rng(self._seed)
        draws = np.empty((RESAMPLES, self._items), dtype=np.min_scalar_type(self._items))
        for rows in self._batches():
            # Asked for in a smaller type, they would be other numbers.
            draws[rows] = generator.integers(self._items, size=draws[rows].shape, dtype=np.uint32)
        return draws

    def _batches(self) -> list[slice]:
        """Cut the resamples into runs that are worked on at once."""
        step = max(1, _DRAWS_AT_ONCE // self._items)
        return [slice(start, start + step) for start in range(0, RESAMPLES, step)]

    def keep(self) -> None:
        """Prepare for many sums, by counting how often each resample draws each item. That takes a byte an item."""
        counts = [np.bincount(draws, minlength=self._items) for draws in self._draws]
        self._times_drawn = np.array(counts, dtype=np.uint8)
        del self._draws

    def sums(self, values: ArrayLike) -> Samples:
        """Sum one value for each item over each resample."""
        column = np.asarray(values, dtype=float)
        # Only whole numbers add up to the same bits in any order.
        times_drawn = self._times_drawn if np.array_equal(column, column.round()) else None
        sums = np.empty(RESAMPLES)
        for rows in self._batches():
            if times_drawn is None:
                sums[rows] = column.take(self._draws[rows], mode="clip").sum(axis=1)
            else:
                sums[rows] = times_drawn[rows].astype(float) @ column
        return sums

    def unit_sums(self, units: Samples) -> Samples:
        """Sum a rate's denominators. They are the same for every system, so the last sums are remembered."""
        if self._last_units is None or not np.array_equal(units, self._last_units[0]):
            self._last_units = units, self.sums(units)
        return self._last_units[1]

    def rates(self, values: ArrayLike, units: ArrayLike) -> Samples:
        """Divide the sum of the values by that of the units, in each resample."""
        rates: Samples = self.sums(values) / np.maximum(self.sums(units), 1)
        return rates


def interval(samples: Samples) -> Interval:
    """Return the bounds of the middle 95% of the resamples."""
    low, high = np.percentile(samples, [2.5, 97.5])
    return float(low), float(high)


def best_of_interval(value: float, samples: Samples) -> Interval:
    """Return a 95% interval for the best of several scores, picked again in each resample.

    Such resamples run high, and their middle 95% can miss the value itself. Their mirror image about the value
    (the basic bootstrap) undoes that, and the interval spans both.
    """
    low, high = interval(samples)
    return min(low, 2 * value - high), max(high, 2 * value - low)


def paired_p_value(differences: Samples) -> float:
    """Return the two-sided p-value: twice the share of resamples on the rarer side of zero.

    >>> paired_p_value(np.zeros(1000))
    1.0
    """
    rounded = differences.round(TIE_DECIMALS)
    rarer = min(np.count_nonzero(rounded <= 0), np.count_nonzero(rounded >= 0))
    return min(1.0, 2 * (int(rarer) + 1) / (len(differences) + 1))


def corrected_p_values(differences: Sequence[float], samples: Sequence[Samples]) -> list[float]:
    """Return two-sided p-values that allow for the number of differences tested (single-step max-T).

    Each is the share of resamples in which luck alone moves any of the differences by as many standard errors.
    Holm's correction wouldn't do: with 1,000 resamples and 26 languages, it could never go below 0.052.
    """
    if not differences:
        return []
    observed, resampled = np.array(differences), np.array(samples)
    errors = np.maximum(resampled.std(axis=1), 10.0 ** -(TIE_DECIMALS - 2))
    by_luck = (abs(resampled - observed[:, None]) / errors[:, None]).max(axis=0)
    p_values = []
    for size, own_samples in zip(abs(observed) / errors, samples, strict=True):
        as_large = int(np.count_nonzero(by_luck >= size))
        p_values.append(max((as_large + 1) / (len(by_luck) + 1), paired_p_value(own_samples)))
    return p_values


def best_of_p_value(gains: Sequence[float], samples: Sequence[Samples]) -> float:
    """Return the one-sided p-value that the best of several gains is luck (White's reality check).

    A paired test would be fooled here, because the best of many noisy gains is nearly always positive.
    """
    by_luck = np.max([resampled - gain for gain, resampled in zip(gains, samples, strict=True)], axis=0)
    as_large = np.count_nonzero((by_luck - max(gains)).round(TIE_DECIMALS) >= 0)
    return (int(as_large) + 1) / (len(by_luck) + 1)


def ranks(scores: Samples) -> Samples:
    """Return competition ranks along the first axis, highest score first.

    >>> ranks(np.array([0.3, 0.5, 0.1 + 0.2, 0.1])).tolist()
    [2, 1, 2, 4]
    """
    rounded = scores.round(TIE_DECIMALS)
    return np.array([1 + (rounded > own).sum(axis=0) for own in rounded])


def rank_ranges(scores: Sequence[Samples]) -> list[tuple[int, int]]:
    """Return the best and worst rank of each system in the middle 95% of resamples."""
    bounds = np.percentile(ranks(np.array(scores)), [2.5, 97.5], axis=1, method="nearest")
    return [(int(best), int(worst)) for best, worst in bounds.T]


def sign_test(better: int, worse: int) -> float:
    """Return the chance of this many `better` or more from a fair coin.

    >>> sign_test(3, 0)
    0.125
    """
    tosses = better + worse
    ways = total = comb(tosses, better)
    for heads in range(better, tosses):
        ways = ways * (tosses - heads) // (heads + 1)
        total += ways
    return total / (1 << tosses)

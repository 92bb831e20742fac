"""Intervals and p-values, by a percentile bootstrap over items. `estimates` allows for speakers.

The draws depend only on the seed and the number of items, so two systems resampled on one reference set are paired.
"""

import zlib
from collections.abc import Iterator, Sequence
from math import comb

import numpy as np
from numpy.typing import ArrayLike, NDArray

RESAMPLES = 1000
SEED = 42
_EXACT_IN_FLOAT32 = 2**24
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

    @classmethod
    def of_the_harness(cls, items: int) -> "Resampler":
        """Return the draws of BeTraC's official harness."""
        return cls(SEED, items)

    @classmethod
    def for_stratum(cls, name: str, items: int) -> "Resampler":
        """Return the draws of one stratum, such as a language. No other stratum's presence changes them."""
        return cls([SEED, zlib.crc32(name.encode())], items, name)

    def _batches(self) -> list[slice]:
        """Cut the resamples into runs that are worked on at once."""
        step = max(1, _DRAWS_AT_ONCE // self._items)
        return [slice(start, min(start + step, RESAMPLES)) for start in range(0, RESAMPLES, step)]

    def _draws(self) -> Iterator[tuple[slice, NDArray[np.int64]]]:
        """Yield each run of resamples, with the places of the items that each draws."""
        generator = np.random.default_rng(self._seed)
        for rows in self._batches():
            yield rows, generator.integers(self._items, size=(rows.stop - rows.start, self._items))

    def keep(self) -> None:
        """Prepare for many sums, by counting how often each resample draws each item. That takes a byte an item."""
        self._times_drawn = np.empty((RESAMPLES, self._items), dtype=np.uint8)
        for rows, draws in self._draws():
            self._times_drawn[rows] = [np.bincount(places, minlength=self._items) for places in draws]

    def sums_of_each(self, columns: Sequence[ArrayLike]) -> Samples:
        """Sum each column of the items' values over each resample. Drawing costs most, so give them all at once."""
        table = np.array(columns, dtype=float)
        sums = np.empty((len(table), RESAMPLES))
        # Only small whole numbers add up to the same bits in any order.
        is_exact = np.array_equal(table, table.round()) and abs(table).max() * self._items <= _EXACT_IN_FLOAT32
        if self._times_drawn is not None and is_exact:
            for rows in self._batches():
                times_drawn = self._times_drawn[rows].astype(np.float32)
                sums[:, rows] = [times_drawn @ column for column in table.astype(np.float32)]
            return sums
        for rows, draws in self._draws():
            for column, own_sums in zip(table, sums, strict=True):
                own_sums[rows] = column.take(draws, mode="clip").sum(axis=1)
        return sums

    def sums(self, values: ArrayLike) -> Samples:
        """Sum one value for each item over each resample."""
        sums: Samples = self.sums_of_each([values])[0]
        return sums

    def rates(self, values: ArrayLike, units: ArrayLike) -> Samples:
        """Divide the sum of the values by that of the units, in each resample."""
        value_sums, unit_sums = self.sums_of_each([values, units])
        rates: Samples = value_sums / np.maximum(unit_sums, 1)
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

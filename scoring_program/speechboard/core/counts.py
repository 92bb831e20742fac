"""What a kind counts for each item, and those counts summed and resampled."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import fsum, sqrt
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from speechboard.core.files.cache import digest
from speechboard.core.metrics.estimates import Estimate, Speakers, Spread, weighted_spreads
from speechboard.core.metrics.statistics import RESAMPLES, Resampler, Samples
from speechboard.core.progress import Progress, silent
from speechboard.core.tasks import Gain, Metric, Part
from speechboard.core.texts import Reference, Texts


@dataclass(frozen=True)
class Options:
    """What scoring may use of the machine. None of it changes a score."""

    progress: Progress = silent
    workers: int = 1  # processes; with one, nothing is forked
    may_cache: bool = True  # a Codabench worker keeps no state
    is_reused: bool = False  # for many submissions, so that it pays to keep more of the work on the references
    has_diagnostics: bool = True  # false where only the public report is made


@dataclass(frozen=True)
class Counts:
    """One metric's numerator and denominator for each item, in the reference's order."""

    values: Samples
    units: Samples

    @classmethod
    def of(cls, values: ArrayLike, units: ArrayLike | None = None) -> "Counts":
        """Make counts. With no units, the metric is a plain mean over items."""
        numerators = np.asarray(values, dtype=float)
        return cls(numerators, np.ones(len(numerators)) if units is None else np.asarray(units, dtype=float))

    @cached_property
    def rate(self) -> float:
        """All values over all units."""
        return fsum(self.values.tolist()) / float(self.units.sum())


@dataclass(frozen=True)
class PartCounts:
    """One part of a submission against its references."""

    by_metric: Mapping[str, Counts]
    filled: int  # the items that have a word
    details: Any = None  # the kind's own findings, for its reporter


class Counter(ABC):
    """A kind's work on one reference set. What it prepares, it keeps for any number of submissions."""

    notice: str = ""  # why its numbers are not the challenge's official ones
    may_be_forked: bool = False  # false where it uses the workers itself
    allows_for_speakers: bool = False  # in its intervals, where the reference names them
    shows_baselines: bool = False  # whether a report sets each part beside the baseline, even with no gain task

    def __init__(self, reference: Reference) -> None:
        self.reference = reference

    @abstractmethod
    def count(self, subset: str, predictions: Texts, detailed: bool) -> PartCounts:
        """Count every item of a subset, and a missing one as blank. `detailed` asks for all that a report shows."""

    def score_items(self, subset: str, names: Sequence[str], texts: Sequence[str]) -> list[dict[str, float]]:
        """Return each text's own figures, where names may repeat. A kind overrides this to count those items alone."""
        places = {name: place for place, name in enumerate(self.reference.subsets[subset])}
        rows = []
        for name, text in zip(names, texts, strict=True):
            by_metric = self.count(subset, {name: text}, detailed=False).by_metric
            place = places[name]
            rows.append({metric: each.values[place] / max(each.units[place], 1) for metric, each in by_metric.items()})
        return rows

    def resampler(self, subset: str) -> Resampler:
        """Return the draws for a subset. Each has its own, which no other subset's presence changes."""
        return Resampler.for_stratum(subset, len(self.reference.subsets[subset]))

    def speakers(self, subset: str) -> Speakers | None:
        """Return a subset's speakers, if the reference names two or more. They then take the place of its draws."""
        speakers = self.reference.speakers_of(subset) if self.allows_for_speakers else []
        return Speakers(subset, speakers) if len(set(speakers)) > 1 else None

    def fingerprint(self, subset: str) -> str:
        """Return a text that changes when a subset's references do."""
        return digest(self.reference.subsets[subset])

    def signature_fields(self, fingerprints: Mapping[str, str], baselines: Mapping[str, float]) -> dict[str, str]:
        """Return all that must be equal for two scores to compare."""
        return {"reference": digest(fingerprints, baselines)[:12]}

    def comparable(self, subset: str, text: str) -> Sequence[str]:
        """Return a form of a prediction that is equal for two predictions that differ in nothing that counts."""
        return text.split()


@dataclass(frozen=True)
class Rate(Estimate):
    """A metric's value for one part, or for some parts pooled."""

    units: float = 0.0
    sampled_units: Samples | None = None

    @property
    def resampled(self) -> Samples | float:
        """The samples, or the value itself where there are none."""
        return self.value if self.samples is None else self.samples


@dataclass(frozen=True)
class PartScore:
    """One part of a submission, scored."""

    part: Part
    counts: PartCounts
    rates: Mapping[str, Rate]  # by metric
    items: int

    @property
    def attempted(self) -> bool:
        """Whether any item has a word."""
        return self.counts.filled > 0


def _rate_by_speakers(counts: Counts, speakers: Speakers) -> Rate:
    rate, total = counts.rate, float(counts.units.sum())
    estimate = speakers.estimate(rate, counts.values, counts.units)
    return Rate(rate, estimate.samples, total, np.full(RESAMPLES, total), spreads=estimate.spreads, lowest=0)


def _rates_by_items(all_counts: Sequence[Counts], resampler: Resampler) -> list[Rate]:
    # By their content, since systems share their units, and a blank one's errors are those units.
    columns: dict[bytes, Samples] = {}
    for counts in all_counts:
        columns |= {counts.values.tobytes(): counts.values, counts.units.tobytes(): counts.units}
    sums = dict(zip(columns, resampler.sums_of_each(list(columns.values())), strict=True))
    rates = []
    for counts in all_counts:
        rate, units = counts.rate, sums[counts.units.tobytes()]
        if np.array_equal(counts.values, counts.units):
            samples = np.ones_like(units)  # even for a resample of blank references alone
        else:
            samples = sums[counts.values.tobytes()] / np.maximum(units, 1)
        spreads = {resampler.name: Spread((samples - rate) / sqrt(RESAMPLES))}
        rates.append(Rate(rate, samples, float(counts.units.sum()), units, spreads=spreads, lowest=0))
    return rates


def rates_of(all_counts: Sequence[Counts], resampler: Resampler | Speakers | None) -> list[Rate]:
    """Sum several counts of the same items, and find how each rate varies between speakers, or else resamples."""
    if resampler is None:
        return [Rate(counts.rate, None, float(counts.units.sum()), lowest=0) for counts in all_counts]
    if isinstance(resampler, Speakers):
        return [_rate_by_speakers(counts, resampler) for counts in all_counts]
    return _rates_by_items(all_counts, resampler)


def rate_of(counts: Counts, resampler: Resampler | Speakers | None) -> Rate:
    """Sum one metric's counts, and find how the rate varies."""
    return rates_of([counts], resampler)[0]


def pooled(rates: list[Rate], weights: list[Rate]) -> Rate:
    """Return all errors over all units. `weights` give the units, which a baseline's bare figure lacks."""
    pairs = list(zip(rates, weights, strict=True))
    units = fsum(weight.units for weight in weights)
    value = fsum(rate.value * weight.units for rate, weight in pairs) / units
    sampled_units = np.array([weight.sampled_units for weight in weights])
    if any(rate.samples is None for rate in rates):
        return Rate(value, None, units)
    sampled_values = np.array([rate.samples for rate in rates]) * sampled_units
    samples = sampled_values.sum(axis=0) / np.maximum(sampled_units.sum(axis=0), 1)
    spreads = weighted_spreads((weight.units / units, rate.spreads) for rate, weight in pairs)
    return Rate(value, samples, units, spreads=spreads, lowest=0)


def gain_over(baseline: Rate, rate: Rate, gain: Gain, metric: Metric) -> Rate:
    """Return how much better a rate is than the baseline's."""
    sign = -1 if metric.higher_is_better else 1
    value = sign * (baseline.value - rate.value)
    if rate.samples is None:
        return Rate(value if gain is Gain.ABSOLUTE else value / baseline.value)
    samples = np.asarray(sign * (baseline.resampled - rate.resampled))
    spreads = weighted_spreads([(sign, baseline.spreads), (-sign, rate.spreads)])
    if gain is Gain.ABSOLUTE:
        return Rate(value, samples, spreads=spreads)
    share = value / baseline.value
    spreads = weighted_spreads([(1 / baseline.value, spreads), (-share / baseline.value, baseline.spreads)])
    if rate.is_by_speaker:  # a draw may put the baseline near zero, so the ratio is taken to first order
        samples = share + (samples - share * np.asarray(baseline.resampled)) / baseline.value
    else:  # a resample may hold only items that the baseline got right
        samples = samples / np.where(np.asarray(baseline.resampled) > 0, baseline.resampled, baseline.value)
    return Rate(share, samples, spreads=spreads)

"""From the parts' rates to one task's score."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import floor, fsum
from typing import assert_never

import numpy as np

from speechboard.core.counts import PartScore, Rate, gain_over, pooled
from speechboard.core.metrics.estimates import Estimate, best_gain_p_value, weighted_spreads
from speechboard.core.metrics.statistics import (
    TIE_DECIMALS,
    Samples,
    best_of_p_value,
)
from speechboard.core.tasks import Aggregate, Gain, Part, Task

NOT_ATTEMPTED = "not attempted"
_NO_REAL_ATTEMPT = "no language has a word in half of its clips and an error rate under 1.0"

Baselines = Mapping[str, Rate]  # of one metric, by subset


@dataclass(frozen=True)
class Outcome(Estimate):
    """One system's score in one task."""

    chosen: Part | None = None  # the best or worst part
    parts: tuple[Part, ...] = ()  # those that the value rests on
    unranked_because: str = ""
    p_against_baseline: float | None = None  # only where a paired test would mislead


def _stacked(rates: Sequence[Rate]) -> Samples | None:
    if any(rate.samples is None for rate in rates):
        return None
    return np.array([rate.samples for rate in rates])


def _mean(rates: Sequence[Rate]) -> Outcome:
    samples = _stacked(rates)
    return Outcome(
        value=fsum(rate.value for rate in rates) / len(rates),
        samples=None if samples is None else samples.mean(axis=0),
        spreads=weighted_spreads((1 / len(rates), rate.spreads) for rate in rates),
        lowest=rates[0].lowest,
    )


def _extreme(task: Task, parts: Sequence[Part], rates: Sequence[Rate]) -> Outcome:
    """The best or worst part, picked again in each resample. A tie goes to the first."""
    wants_highest = task.column.higher_is_better == (task.aggregate is Aggregate.BEST)
    sign = 1 if wants_highest else -1
    index = max(range(len(rates)), key=lambda each: round(sign * rates[each].value, TIE_DECIMALS))
    samples = _stacked(rates)
    extremes = None if samples is None else sign * (sign * samples).max(axis=0)
    picked = rates[index]
    return Outcome(picked.value, extremes, parts[index], spreads=picked.spreads, lowest=picked.lowest, is_picked=True)


def _aggregate(task: Task, parts: Sequence[Part], rates: list[Rate], weights: list[Rate]) -> Outcome:
    """Apply the task's aggregate. Each of `Aggregate` has its arithmetic here, and mypy reports one that hasn't.

    `weights` give each part's units, which a gain or a baseline's bare figure lacks. An outcome needs `spreads` as well
    as `samples`, or its interval would ignore the speakers.
    """
    match task.aggregate:
        case Aggregate.MEAN:
            return _mean(rates)
        case Aggregate.POOLED:
            rate = pooled(rates, weights)
            return Outcome(rate.value, rate.samples, spreads=rate.spreads, lowest=rate.lowest)
        case Aggregate.BEST | Aggregate.WORST:
            return _extreme(task, parts, rates)
        case _:
            assert_never(task.aggregate)


def _is_real_attempt(score: PartScore, task: Task) -> bool:
    """Otherwise one letter would gain on a baseline over 1.0, which is the score of sending nothing."""
    return 2 * score.counts.filled >= score.items and score.rates[task.metric.key].value < 1


def _below_any_gain(task: Task, baselines: Sequence[Rate]) -> float:
    """A real attempt has a rate under 1, so its gain lies above this. It is the same for every team."""
    if task.gain is Gain.ABSOLUTE:
        return -1.0
    return float(min(-1, floor(1 - 1 / min(baseline.value for baseline in baselines))))


def _gain_outcome(task: Task, gain: Gain, scores: Sequence[PartScore], baselines: Baselines) -> Outcome:
    if task.aggregate is Aggregate.BEST:
        lowest = _below_any_gain(task, [baselines[score.part.subset] for score in scores])
        scores = [score for score in scores if _is_real_attempt(score, task)]
        if not scores:
            return Outcome(lowest, unranked_because=_NO_REAL_ATTEMPT)
    rates = [score.rates[task.metric.key] for score in scores]
    against = [baselines[score.part.subset] for score in scores]
    if task.aggregate is Aggregate.POOLED:
        pooled_gain = gain_over(pooled(against, rates), pooled(rates, rates), gain, task.metric)
        return Outcome(pooled_gain.value, pooled_gain.samples, spreads=pooled_gain.spreads)
    gains = [gain_over(baseline, rate, gain, task.metric) for baseline, rate in zip(against, rates, strict=True)]
    outcome = _aggregate(task, [score.part for score in scores], gains, rates)
    samples = _stacked(gains)
    if task.aggregate is not Aggregate.BEST or samples is None or _stacked(against) is None:
        return outcome
    if any(each.is_by_speaker for each in gains):
        return replace(outcome, p_against_baseline=best_gain_p_value(gains))
    return replace(outcome, p_against_baseline=best_of_p_value([each.value for each in gains], list(samples)))


def task_outcome(task: Task, scores: Sequence[PartScore], baselines: Baselines) -> Outcome:
    """Aggregate a task's parts. A part that wasn't attempted counts as blank."""
    parts = [score.part for score in scores]
    if task.gain:
        outcome = _gain_outcome(task, task.gain, scores, baselines)
    else:
        rates = [score.rates[task.metric.key] for score in scores]
        outcome = _aggregate(task, parts, rates, rates)
    if not any(score.attempted for score in scores):
        return replace(outcome, chosen=None, is_picked=False, unranked_because=NOT_ATTEMPTED)
    if outcome.chosen and task.aggregate is Aggregate.BEST:
        return replace(outcome, parts=(outcome.chosen,))
    return replace(outcome, parts=tuple(parts))


def baseline_outcome(task: Task, blank: Sequence[PartScore], baselines: Baselines) -> Outcome:
    """Return the baseline's own score in a task, given the scores of a blank submission for their units."""
    if task.gain:
        return Outcome(0.0)
    rates = [baselines[score.part.subset] for score in blank]
    weights = [score.rates[task.metric.key] for score in blank]
    return _aggregate(task, [score.part for score in blank], rates, weights)

"""Test sets of Common Voice's shape, drawn from a population of speakers, and how often their intervals are right."""

from collections import Counter

import numpy as np

from speechboard.core.aggregates import task_outcome
from speechboard.core.counts import Counts, PartCounts, PartScore, rate_of
from speechboard.core.metrics.estimates import Speakers
from speechboard.kinds.registry import open_challenge

SPEAKERS = [3] * 11 + [4] * 4 + [5] * 4 + [6] * 2  # in the 21 seen languages of release 1.0


def holds(estimate, truth):
    low, high = estimate.interval
    return low <= truth <= high


def simulate(draw_speakers, true_rates, trials, seed):
    """Return the share of trials in which each thing happened.

    `draw_speakers(language, count, random)` gives a row for each speaker: its words, and the errors of two systems.
    `true_rates` has those systems' rates in each language's whole population.
    """
    mean, best = open_challenge("asr").tasks[:2]
    random, happened = np.random.default_rng(seed), Counter()
    groups = [Speakers(part.subset, list(range(count))) for part, count in zip(mean.parts, SPEAKERS, strict=True)]

    def scores(sets, errors_of):
        found = []
        for part, speakers, rows in zip(mean.parts, groups, sets, strict=True):
            rate = rate_of(Counts.of(errors_of(rows), rows[:, 0]), speakers)
            found.append(PartScore(part, PartCounts({}, len(rows)), {"wer": rate}, len(rows)))
        return found

    for _ in range(trials):
        sets = [draw_speakers(language, count, random) for language, count in enumerate(SPEAKERS)]
        # Two systems are equally good if a coin decides, for each speaker, which of them makes which errors.
        swapped = [np.column_stack([rows[:, 0], random.permuted(rows[:, 1:], axis=1)]) for rows in sets]
        first, second = scores(sets, lambda rows: rows[:, 1]), scores(sets, lambda rows: rows[:, 2])
        one, other = scores(swapped, lambda rows: rows[:, 1]), scores(swapped, lambda rows: rows[:, 2])
        improved = scores(swapped, lambda rows: 0.8 * rows[:, 2])
        for language, count in enumerate(SPEAKERS):
            share = 1 / SPEAKERS.count(count)
            happened[f"{count} speakers"] += share * holds(first[language].rates["wer"], true_rates[language][0])
        happened["mean"] += holds(task_outcome(mean, first, {}), np.mean([rates[0] for rates in true_rates]))
        means = [task_outcome(mean, each, {}) for each in (one, other, improved)]
        happened["equal means differ"] += means[1].minus(means[0]).p_value < 0.05
        happened["a fifth fewer errors is found"] += means[2].minus(means[0]).p_value < 0.05
        happened["equal languages differ"] += other[0].rates["wer"].minus(one[0].rates["wer"]).p_value < 0.05

        baselines = {score.part.subset: score.rates["wer"] for score in second}
        happened["best gain"] += holds(task_outcome(best, first, baselines), max(b - a for a, b in true_rates))
        baselines = {score.part.subset: score.rates["wer"] for score in one}
        happened["no gain is called one"] += task_outcome(best, other, baselines).p_against_baseline < 0.05
        happened["a best gain is found"] += task_outcome(best, improved, baselines).p_against_baseline < 0.05
        baselines = {
            score.part.subset: score.rates["wer"] for score in scores(sets, lambda rows: 1.2 * rows[:, 1:].max(axis=1))
        }
        gains = [task_outcome(best, each, baselines) for each in (one, other)]
        happened["equal best gains differ"] += gains[1].minus(gains[0]).p_value < 0.05
    return {name: count / trials for name, count in happened.items()}

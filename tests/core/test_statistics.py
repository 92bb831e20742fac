"""The statistics, on samples whose answers can be counted by hand."""

import numpy as np
import pytest
from pytest import approx

from speechboard.core.metrics.statistics import (
    Resampler,
    best_of_interval,
    best_of_p_value,
    interval,
    paired_p_value,
    rank_ranges,
    ranks,
    sign_test,
)


def split(count, first, rest):
    return np.array([first] * count + [rest] * (1000 - count), dtype=float)


@pytest.mark.parametrize(("count", "p"), [(0, 2 / 1001), (24, 50 / 1001), (976, 50 / 1001), (500, 1)])
def test_a_paired_p_value_is_twice_the_rarer_side(count, p):
    assert paired_p_value(split(count, -0.1, 0.1)) == approx(p)


@pytest.mark.parametrize(("tie", "rest"), [(0, 1), (0, -1), (1e-14, 1), (-1e-14, -1)])
def test_a_tie_counts_against_a_difference(tie, rest):
    assert paired_p_value(split(9, tie, rest)) == approx(20 / 1001)


@pytest.mark.parametrize("lucky", [0, 49, 700, 1000])
def test_the_best_gain_is_compared_with_the_luck_of_every_candidate(lucky):
    # The best gain is 0.3 and never moves. The other candidate's luck is 0.4 in some resamples, and else 0.2.
    assert best_of_p_value([0.3, 0.1], [split(0, 0, 0.3), split(lucky, 0.5, 0.3)]) == approx((lucky + 1) / 1001)


def test_luck_that_equals_the_best_gain_counts():
    assert best_of_p_value([0.1, 0.2], [split(9, 0.3, 0.1), split(0, 0, 0.2)]) == approx(10 / 1001)


def test_the_best_of_many_gains_by_luck_is_called_real_about_5_percent_of_the_time():
    draw = np.random.default_rng(1)
    called = 0
    for gains in draw.normal(size=(400, 8)):
        called += best_of_p_value(gains, gains[:, None] + draw.normal(size=(8, 400))) < 0.05
    assert 0.02 <= called / 400 <= 0.08


@pytest.mark.parametrize(("upsets", "ranges"), [(22, [(1, 1), (2, 2)]), (28, [(1, 2), (1, 2)])])
def test_possible_ranks_cover_95_percent_of_resamples(upsets, ranges):
    assert rank_ranges([split(upsets, 0, 2), split(0, 0, 1)]) == ranges


def test_only_rounding_error_makes_a_tie():
    assert ranks(np.array([0.3, 0.1 + 0.2, 0.3 + 1e-12, 0.3 + 1e-13, 0.1])).tolist() == [2, 2, 1, 2, 5]


def test_intervals_cover_95_percent_of_resamples():
    samples = np.arange(1001.0)
    assert interval(samples) == approx((25, 975))
    assert best_of_interval(400, samples) == approx((-175, 975))
    assert best_of_interval(600, samples) == approx((25, 1175))


@pytest.mark.parametrize(("better", "worse", "p"), [(0, 0, 1), (0, 4, 1), (8, 2, 56 / 1024), (2, 3, 26 / 32)])
def test_the_sign_test_is_a_binomial_tail(better, worse, p):
    assert sign_test(better, worse) == approx(p)


def test_means_are_resampled_as_the_official_harness_does():
    values = np.arange(7) / 7
    assert (Resampler.of_the_harness(7).sums(values) / 7).tolist() == np.random.default_rng(42).choice(
        values, (1000, 7)
    ).mean(axis=1).tolist()


@pytest.mark.parametrize("items", [2, 255, 256, 333])
def test_rates_are_sums_over_the_same_draws_for_every_system(items):
    totals = np.arange(items) % 5
    counts = np.array([np.arange(items) % 3 + 1, np.arange(items) % 4])
    drawn = np.random.default_rng([42, 3904355907]).integers(items, size=(1000, items))  # the CRC-32 of "a"
    expected = counts[:, drawn].sum(axis=2) / np.maximum(totals[drawn].sum(axis=1), 1)
    assert [Resampler.for_stratum("a", len(totals)).rates(row, totals).tolist() for row in counts] == expected.tolist()

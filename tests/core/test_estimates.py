"""Intervals, p-values and possible ranks that allow for speakers."""

import numpy as np
import pytest
from pytest import approx

from speaker_simulation import SPEAKERS, simulate
from speechboard.core.counts import Counts, gain_over, pooled, rate_of
from speechboard.core.metrics.estimates import Speakers, possible_ranks, t_critical, t_p_value
from speechboard.core.tasks import Gain
from speechboard.kinds.asr.edition import WER


def rate(errors, words=100, language="aln"):
    """Give each speaker two clips, which share its errors and words."""
    speakers = Speakers(language, [f"s{number}" for number in range(len(errors))] * 2)
    return rate_of(Counts.of(np.tile(errors, 2) / 2, np.resize(words, 2 * len(errors)) / 2), speakers)


@pytest.mark.parametrize(("freedom", "t"), [(1, 12.706), (2, 4.303), (3.5, 2.940), (10, 2.228), (1000, 1.962)])
def test_students_t_has_its_tabulated_values(freedom, t):
    assert t_critical(freedom) == approx(t, abs=0.003)
    assert t_p_value(t, freedom) == approx(0.05, abs=1e-4)


def test_equal_speakers_get_the_t_interval_of_their_rates():
    # The rates 0.4, 0.5 and 0.6 have a standard error of 0.1 / √3.
    assert rate([40, 50, 60]).interval == approx((0.5 - 0.24841, 0.5 + 0.24841), abs=2e-4)


def test_an_error_rates_interval_stops_at_zero():
    assert rate([1, 2, 60]).interval[0] == 0


def test_one_speaker_of_four_is_no_clear_difference():
    assert rate([50, 50, 50, 10]).minus(rate([50, 50, 50, 50])).p_value == approx(0.391, abs=1e-3)


def test_systems_are_paired_by_speaker():
    gap = rate([10, 49, 91]).minus(rate([20, 60, 100]))
    assert gap.interval == approx((-0.1248, -0.0752), abs=1e-4) and gap.p_value < 0.01


def test_a_change_in_one_language_rests_on_its_speakers_alone():
    others = [rate([40, 50, 60], language=f"x{number}") for number in range(20)]
    old, new = [*others, rate([50, 50, 50])], [*others, rate([47, 40, 42])]
    assert pooled(new, new).minus(pooled(old, old)).p_value == approx(new[-1].minus(old[-1]).p_value)


def test_a_relative_gain_that_every_speaker_shares_is_certain():
    gain = gain_over(rate([20, 40, 80]), rate([10, 20, 40]), Gain.RELATIVE, WER)
    assert gain.interval == approx((0.5, 0.5)) and gain.samples == approx(0.5)


def test_a_system_may_pass_any_that_is_not_clearly_better():
    systems = [rate([10, 30, 50]), rate([14, 25, 53]), rate([40, 61, 80])]
    assert possible_ranks(systems, higher_is_better=False) == [(1, 2), (1, 2), (3, 3)]
    assert possible_ranks(systems, higher_is_better=True) == [(2, 3), (2, 3), (1, 1)]


@pytest.mark.parametrize("size_spread", [0.2, 0.8])
def test_intervals_hold_the_truth_about_95_times_in_100(size_spread):
    def draw_speakers(language, count, random):
        words = 2000 * random.lognormal(0, size_spread, count)
        own = random.gamma(8, 0.4 / 8, count)
        return np.column_stack([words, *(words * own * scale * random.gamma(100, 0.01, count) for scale in (1, 1.1))])

    shares = simulate(draw_speakers, [(0.4, 0.44)] * len(SPEAKERS), trials=300, seed=1)
    for name in ("3 speakers", "5 speakers", "mean"):
        assert 0.90 <= shares[name] <= 0.98, shares
    assert shares["best gain"] >= 0.90, shares
    for name in ("equal means differ", "equal languages differ", "equal best gains differ", "no gain is called one"):
        assert shares[name] <= 0.07, shares
    assert shares["a fifth fewer errors is found"] >= 0.95, shares

"""What the standings say of their winners, and what a team is told that its upload lacks."""

from dataclasses import replace

import numpy as np
import pytest

from rank_case import entry, transcribed
from speechboard.core.aggregates import Outcome
from speechboard.kinds.registry import open_challenge
from speechboard.organiser.rank.deadline import Cutoff
from speechboard.organiser.rank.entries import Entry
from speechboard.organiser.rank.prizes import award_prize, interim_notice
from speechboard.organiser.rank.rankings import build_table
from speechboard.organiser.rank.teams import Team
from speechboard.organiser.rank.winners import PROVISIONAL, headline
from support import GENERAL


def team(name, score, noise=0.0, barred=""):
    outcome = Outcome(score, score + np.linspace(-noise, noise, 1000))
    return Entry(Team(name, no_prize_because=barred), name, None, "", {}, {"task1": outcome}, "", False, None, {})


def said(*entries, prize="USD 5", baseline=None):
    task = replace(open_challenge("asr").tasks[0], prize=prize)
    return str(headline(award_prize(build_table(task, entries, baseline, []), entries), entries))


def test_a_lead_is_tested_against_the_next_eligible_team():
    entries = team("a", 0.2), team("sponsor", 0.21, noise=0.1, barred="staff"), team("c", 0.4)
    assert "0.2000 over c, next in line for the prize, is clear" in said(*entries)
    assert "0.0100 over sponsor is not clear" in said(*entries, prize="")


def test_a_winner_need_not_be_first():
    words = said(team("sponsor", 0.1, barred="staff"), team("b", 0.2), team("c", 0.21, noise=0.1))
    assert "b, with 0.2000" in words and "goes to rank 2" in words and "sponsor" not in words
    assert "over c, next in line for the prize, is not clear" in words


@pytest.mark.parametrize(("noise", "verdict"), [(0, "is clear"), (0.3, "is not clear")])
def test_among_tied_teams_the_least_certain_pair_decides(noise, verdict):
    words = said(team("a", 0.2), team("b", 0.2, noise), team("c", 0.3))
    assert "a, with 0.2000 and b, with 0.2000" in words and "share the prize" in words and verdict in words
    assert f"c and d, next in line for the prize, {verdict}" in said(
        team("a", 0.2), team("c", 0.3), team("d", 0.3, noise)
    )


def test_without_a_rival_there_is_no_lead():
    assert said(team("a", 0.2)).endswith("No other team has a rank.")
    assert said(team("a", 0.2), team("b", 0.3, barred="staff")).endswith("is eligible for the prize.")
    assert "No ranked team is eligible" in said(team("a", 0.2, barred="staff"))
    assert said().endswith("No team has a rank.")


def test_a_winner_behind_the_baseline_is_said_to_be():
    assert "baseline scores better" in said(team("a", 0.2), baseline=Outcome(0.1))
    assert "baseline" not in said(team("a", 0.2), baseline=Outcome(0.3))


def test_the_standings_open_with_the_winners_and_place_the_baseline(rank):
    ranked = rank({"good.zip": entry(1), "poor.zip": entry(8)})
    ranked.run.ok()
    for text in (ranked.run.out, *((ranked.output / f"standings.{end}").read_text("utf-8") for end in ("html", "md"))):
        opening, _, tables = text.partition("(lower is better)")
        assert "Winners of the phase Test" in opening and PROVISIONAL in opening
        assert "0.5000 in Betawi (bew)" in opening
        assert tables.index("good") < tables.index("Baseline") < tables.index("poor")
    assert list(ranked.rows()) == ["good", "poor", "Baseline"]


def test_a_missing_language_is_flagged_and_on_the_teams_page(rank):
    blank = {f"{GENERAL}/bew.tsv": transcribed("bew", 0).replace("a b c d e f g h i j", "")}
    ranked = rank({"whole.zip": entry(1), "part.zip": entry(2) | blank})
    assert "bew (Betawi)" in ranked.flags["part", "language missing"]
    assert ("whole", "language missing") not in ranked.flags
    whole, part = ((ranked.output / f"teams/{name}.html").read_text("utf-8") for name in ("whole", "part"))
    assert "lacks 1 language" in part and "not complete" not in whole
    assert "not attempted" in whole and "languages, not attempted" not in whole


@pytest.mark.parametrize("is_deciding", [True, False])
def test_only_a_phase_that_pays_advises_to_rank_again(is_deciding):
    notice = interim_notice(None, Cutoff(None, None, None, None, {}, frozenset()), is_deciding)
    assert "are interim" in notice and ("rank again" in notice) is is_deciding


def test_another_phase_has_leaders_and_no_winners(rank):
    published = rank({"good.zip": entry(1), "poor.zip": entry(8)}, "--phase", "dev").published
    assert "Leaders of the phase Development" in published and "over poor is clear" in published
    assert "Winners" not in published and PROVISIONAL not in published

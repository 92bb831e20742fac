"""Each cause of lost points has the value that was worked out by hand."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from rapidfuzz.distance import Levenshtein

from speechboard.core.counts import Options
from speechboard.core.metrics.causes import without_loops, without_punctuation
from speechboard.core.pipeline import load_reference, load_submission, open_evaluator
from speechboard.kinds.asr.team.repairs import respaced, respelled
from speechboard.kinds.notes.team.diagnose import absent_sections
from speechboard.kinds.registry import open_challenge
from speechboard.team.explorer.losses import losses
from support import GENERAL, LIGHT, SHARED, baselines, clip, jsonl, needs_shared, read_lines, table, write

EDITION = """\
format: 2
kind: asr
title: Losses
image: example/asr:1
phases:
  dev: {{start: 2030-01-01, end: 2030-01-31}}
languages:
  aln: {{name: One, group: seen, normalise: {normalise}, spaces: {spaces}}}
  bew: {{name: Two, group: seen}}
folders:
  multilingual-general: {{groups: [seen]}}
tasks:
  words: {{folders: [multilingual-general], aggregate: pooled}}
  letters: {{folders: [multilingual-general], aggregate: pooled, metric: cer}}
"""
TEN = "one two three four five six seven eight nine ten"


@pytest.fixture
def measure(fresh):
    def measured(challenge, reference_files, submission_files):
        reference = load_reference(challenge, write(fresh(), reference_files))
        submission = load_submission(challenge, write(fresh(), submission_files), reference)
        evaluator = open_evaluator(challenge, reference, Options())
        return {loss.key: loss for loss in losses(challenge, evaluator, evaluator.evaluate(submission))}

    return measured


@pytest.fixture
def clips(fresh, measure):
    def measured(said, heard, normalise="default", spaces="true"):
        folder = write(fresh(), {"challenge.yaml": EDITION.format(normalise=normalise, spaces=spaces)})
        files = {f"{GENERAL}/aln.tsv": table("aln", heard)}
        return measure(open_challenge(folder), {"aln.tsv": table("aln", said)}, files)

    return measured


@pytest.mark.parametrize(
    ("said", "heard", "cause", "points"),
    [
        ("Ba Ko ti mu", "ba ko ti xx", "case", 2 / 4),
        ("n'a ko кӏуэ mu", "n’a ko кIуэ xx", "look-alikes", 2 / 4),
        ("ba — ko، mu", "ba ko « xx", "punctuation", 2 / 4),
        ("ba ko timu sa", "bako ti mu xx", "boundaries", 3 / 4),
        ("ba ko ti mu", "<|en|>ba ko ti xx <unk>", "tokens", 2 / 4),
        ("ba ko ti mu", "<think> is it </think> ba ko ti xx", "think", 4 / 4),
        ("ba ko ti mu", "ba xx" + " ti mu" * 11, "loops", 20 / 4),
    ],
)
def test_a_cause_costs_its_own_errors_and_no_others(clips, said, heard, cause, points):
    found = clips([said, "sa la mi do"], [heard, "sa la mi xx"])
    assert list(found) == [cause]
    assert found[cause].points["words"] == approx(points / 2)
    assert found[cause].items == {(f"{GENERAL}/aln", clip("aln", 1))}


def test_each_clip_has_its_own_cost(clips):
    found = clips(["Ba Ko ti mu", "Sa la mi do", "ba ko ti mu"], ["ba ko ti mu", "sa la mi do", ""])
    assert sorted(found["case"].item_points.values()) == [1, 2]
    assert found["blanks"].item_points == approx({(f"{GENERAL}/aln", clip("aln", 3)): 4 - 4 * 3 / 8})


def test_a_blank_is_credited_with_the_rate_of_the_other_clips(clips):
    found = clips(["ba ko ti mu", "sa la mi do"], ["[noise]", "sa la mi xx"])
    assert found["blanks"].points == approx({"words": 5 / 8 - 1 / 4, "letters": 13 / 22 - 2 / 11})


@pytest.mark.parametrize("rambling", ["", " baba dada kaka lala mama"])
def test_a_lost_ending_is_credited_with_the_rate_of_the_rest(clips, rambling):
    found = clips([TEN], [f"one two tree four five{rambling}"])
    assert found["endings"].points["words"] == approx(6 / 10 - 1 / 5)


def test_a_lost_ending_leaves_its_letters_out_too(clips):
    assert clips([TEN], ["one two tree four five"])["endings"].points["letters"] == approx(26 / 48 - 1 / 23)


@pytest.mark.parametrize(
    "heard", ["baba dada", "one baba dada kaka", "six seven eight nine ten", "one three five seven ten", TEN[:-4], TEN]
)
def test_other_errors_are_no_lost_ending(clips, heard):
    assert clips([TEN], [heard]) == {}


def test_what_cleaning_removes_costs_nothing_and_what_it_keeps_does(clips):
    said, heard = ["Ba n'a, ti mu"], ["ba n’a, ti mu."]
    assert clips(said, heard, "unicode") == {}
    assert list(clips(said, heard, "lowercase")) == ["look-alikes"]
    as_typed = {key: loss.points["words"] for key, loss in clips(said, heard, "none").items()}
    assert as_typed == approx({"case": 1 / 4, "look-alikes": 1 / 4, "punctuation": 1 / 4})


def test_a_language_without_spaces_loses_characters(clips):
    said = ["一二三四五六七八九十甲乙丙丁戊己庚辛壬癸", "天地、玄黄"]
    found = clips(said, ["一二山四五 六七八九十", "天地玄黄"], spaces="false")
    points = {key: loss.points["words"] for key, loss in found.items()}
    assert points == approx({"endings": 12 / 25 - 2 / 15, "punctuation": 1 / 25})
    assert list(found) == ["endings", "punctuation"]


def test_a_gain_rises_and_a_language_that_was_not_attempted_is_only_missing(measure):
    said = ["Ba ko ti mu"]
    reference = {"aln.tsv": table("aln", said), "bew.tsv": table("bew", said), "baseline.tsv": baselines(aln=1, bew=1)}
    found = measure(open_challenge("asr"), reference, {f"{GENERAL}/aln.tsv": table("aln", ["ba ko ti mu"])})
    assert list(found) == ["missing", "case"]
    assert found["missing"].points["task1_wer"] == 3 / 8 and found["missing"].points["task2_improvement"] == 0
    expected = {"task1_wer": 1 / 8, "task2_improvement": 1 / 4, "task3_improvement": 0, "small_model_wer": 0}
    assert found["case"].points == approx(expected)


def test_notes_lose_points_to_reasoning_loops_and_blanks(measure):
    said = dict.fromkeys("123", "Cough and fever today.")
    notes = {"1": "<think>asthma, pain</think>Cough and fever today.", "2": "Cough and fever today. " * 3, "3": ""}
    challenge = open_challenge(LIGHT, ner_model="none")
    found = measure(challenge, {"references.jsonl": jsonl(said)}, {"summaries.jsonl": jsonl(notes)})
    assert list(found) == ["blanks", "think", "loops"]
    assert found["blanks"].points["concept_f1"] == approx(5 / 6 - 5 / 9, abs=1e-5)
    assert found["think"].points["concept_f1"] == approx(1 / 9, abs=1e-5)
    assert found["loops"].points["concept_f1"] == 0
    assert found["loops"].points["rouge2"] == approx((1 - 3 / 7) / 3)


WORDS = st.lists(st.sampled_from(["a", "A", "b", "ab", "b—", "—"]), max_size=8)


@given(WORDS, WORDS)
def test_respelling_leaves_no_more_errors_than_folding_both_texts(said, heard):
    for fold in (str.lower, without_punctuation):
        folded = Levenshtein.distance(fold(" ".join(said)).split(), fold(" ".join(heard)).split())
        repaired = Levenshtein.distance(said, respelled(said, heard, fold))
        assert repaired <= folded
        assert fold is without_punctuation or repaired == folded


@given(WORDS, WORDS)
def test_respacing_changes_no_letter(said, heard):
    assert "".join(respaced(said, heard)) == "".join(heard)


def test_each_loop_is_kept_once_with_or_without_spaces():
    assert without_loops("a " + "ba ko " * 9 + "mu " + "天地" * 30) == "a ba ko mu 天地"
    assert without_loops(f"{TEN} {TEN}") == f"{TEN} {TEN}"


@pytest.mark.parametrize(
    ("note", "present"),
    [
        ("Note:  HISTORY OF PRESENT ILLNESS: cough", ["Subjective"]),
        ("He is well.  Physical exam: clear", ["Objective"]),
        ("## 1. Chief Complaint\r\ncough\r\n**Lab results**\r\nnone", ["Subjective", "Objective"]),
        ("**Assessment & Plan:** rest", ["Assessment", "Plan"]),
        ("A/P: rest", ["Assessment", "Plan"]),
        ("S: a\nO: b\nImpression - c\n**P**: d", ["Subjective", "Objective", "Assessment", "Plan"]),
        ("Results of the scan are due.\nPlan to rest, as my impression is good.\nA cough.", []),
    ],
)
def test_a_heading_is_recognised_and_a_sentence_is_not(note, present):
    assert [name for name in absent_sections("") if name not in absent_sections(note)] == present


@needs_shared
@pytest.mark.parametrize(("name", "absent"), [("gpt4", []), ("chatgpt", []), ("references", ["Assessment"])])
def test_real_notes_have_their_sections(name, absent):
    notes = read_lines(SHARED / "aci-bench" / f"{name}.jsonl")
    assert [section for note in notes for section in absent_sections(note["summary"])] == absent

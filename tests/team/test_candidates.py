"""`Scorer.score_items`."""

import numpy as np
import pytest
from pytest import approx

import speechboard
from speechboard.kinds.asr import counts
from support import LIGHT, STAND_IN, needs_stand_in, write
from third_kind import ECHO, register_echo

CLIPS = {"aln": {"a.mp3": "Ba ko, ti mu", "b.mp3": "[noise]"}, "sco": {"c.mp3": "we gang"}}
NOTES = {"7": "Cough and fever. Rest advised.", "b2": "Chest pain. Start aspirin."}


def test_each_candidate_gets_its_own_row_in_order():
    scorer = speechboard.Scorer("asr", reference=CLIPS)
    ids = np.array(["a.mp3", "audio/c.wav", "a.mp3", "a.mp3", "b.mp3"])
    rows = scorer.score_items(ids, ["Ba ko ti mu!", "we", None, "x " * 200_000, "uh um"])
    assert rows["id"].tolist() == ids.tolist() and rows["language"].tolist() == ["aln", "sco", "aln", "aln", "aln"]
    assert rows["wer"].tolist() == [0, 0.5, 1, 50_000, 2]
    assert rows.loc[1, ["cer", "errors", "words"]].tolist() == [5 / 7, 1, 2]
    assert scorer.score_items([], []).empty


def test_only_the_candidates_own_references_are_read(monkeypatch):
    scorer, cleaned = speechboard.Scorer("asr", reference=CLIPS), []
    clean = counts.cleaned_texts
    monkeypatch.setattr(
        counts, "cleaned_texts", lambda language, texts: cleaned.extend(texts) or clean(language, texts)
    )
    scorer.score_items(["a.mp3"], ["ba"])
    assert cleaned == ["Ba ko, ti mu", "ba"]


@pytest.mark.parametrize("model", ["none", pytest.param(STAND_IN, marks=needs_stand_in)])
def test_a_note_gets_its_score_in_a_submission_and_a_degenerate_one_the_worst(model):
    scorer = speechboard.Scorer(LIGHT, reference=NOTES, ner_model=model)
    own = scorer.score({"7": "Cough. Rest advised."}).items.iloc[0]
    texts = ["Cough. Rest advised.", float("nan"), "cough " * 60_000, "\ud83d"]
    rows = scorer.score_items([7, "7", "7", "b2"], texts)
    assert 0.5 < rows.loc[0, "concept_f1"] == approx(own["concept_f1"]) and rows.loc[0, "rouge2"] == own["rouge2"]
    assert rows.loc[1:, ["concept_f1", "rougeL"]].to_numpy().tolist() == [[0, 0]] * 3


@pytest.mark.parametrize(
    ("ids", "texts", "code"),
    [
        (["z.mp3"], ["a"], "unknown-id"),
        (["a.mp3"], ["a", "b"], "different-lengths"),
        (["a.mp3"], [["a"]], "wrong-type"),
        (["c.mp3"], ["a"], "ambiguous-id"),
    ],
)
def test_a_mistaken_call_is_refused(ids, texts, code):
    with pytest.raises(speechboard.Refused) as refusal:
        speechboard.Scorer("asr", reference=CLIPS | {"bew": {"c.mp3": "lu"}}).score_items(ids, texts)
    assert refusal.value.problems[0].code == code


def test_a_new_kind_scores_candidates_with_no_code_for_it(tmp_path, monkeypatch):
    register_echo(monkeypatch)
    write(tmp_path, {"challenge.yaml": ECHO, "ref/answers.txt": "a=yes\nb=no"})
    rows = speechboard.Scorer(tmp_path, reference=tmp_path / "ref").score_items(["b", "b"], ["yes", "no"])
    assert rows["accuracy"].tolist() == [0, 1]

"""What the official rules count as errors is scored as it is, and named."""

import pytest
from pytest import approx

from support import GENERAL, LIGHT, SMALL, baselines, cli, jsonl, table, write


@pytest.mark.parametrize(
    ("said", "heard", "cause"),
    [
        ("n'a ko ti'i mu", "n’a ko ti’i mu", "look-alike"),
        ("кӏуэ цӏыху ба ко", "кIуэ цӀыху ба ко", "look-alike"),
        ("Ba Ko ti mu", "ba ko ti mu", "letter case"),
        ("یک دو، سه چار۔", "یک دو سه چار", "punctuation"),
        ("ba ko ti mu", "<|en|>ba ko ⁇ mu", "Decoder tokens"),
    ],
)
def test_an_asr_cause_is_named_and_the_score_stands(score_asr, said, heard, cause):
    report = score_asr({f"{GENERAL}/aln.tsv": table("aln", [heard])}, {"aln.tsv": table("aln", [said])}).report
    assert report["scores"]["task1_wer"] == 0.5
    (warning,) = [warning for warning in report["warnings"] if f"in {GENERAL}/aln" in warning]
    assert cause in warning


def test_ordinary_errors_and_a_rare_slip_name_no_cause(score_asr):
    files = {f"{GENERAL}/aln.tsv": table("aln", ["ba " + " ".join(f"x{n}" for n in range(60))])}
    reference = {
        "aln.tsv": table("aln", ["Ba " + " ".join(f"y{n}" for n in range(60))]),
        "baseline.tsv": baselines(aln=1),
    }
    assert score_asr(files, reference).report["warnings"] == []


@pytest.mark.parametrize("note", ["<think>asthma</think>Cough.", "asthma</think>Cough.", "Cough.<think>asthma"])
def test_check_names_a_think_block_without_the_references(score_notes, tmp_path, note):
    write(tmp_path, {"notes.jsonl": jsonl({"1": note}), "ids.jsonl": jsonl({"1": ""})})
    assert "<think>" in cli("check", LIGHT, tmp_path / "notes.jsonl", "--reference", tmp_path / "ids.jsonl").ok().err
    assert score_notes(tmp_path / "notes.jsonl", {"1": "Cough."}).scores["concept_precision"] == approx(0.5, abs=1e-5)


@pytest.mark.parametrize(
    ("heard", "gain"),
    [
        (["a", "", "", ""], -1),
        (["x", "x", "x", "x"], -1),
        (["ba ko", "[noise]", ".", ""], -1),
        (["ba ko", "ba ko", "", ""], 0.514),
    ],
)
def test_only_a_real_attempt_can_gain_on_a_baseline_over_one(score_asr, heard, gain):
    reference = {"tob.tsv": table("tob", ["ba ko"] * 4), "baseline.tsv": baselines(tob=1.014)}
    report = score_asr({f"{SMALL}/tob.tsv": table("tob", heard)}, reference).report
    assert [report["scores"][f"task{n}_improvement"] for n in (2, 3)] == approx([gain, gain])
    assert ("half of its clips" in report["remarks"]["task2_improvement"]) == (gain < 0)

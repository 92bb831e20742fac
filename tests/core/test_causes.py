"""What the official rules count as errors is scored as it is, and its cause is named and priced."""

import json
import random

import pytest
from pytest import approx

import speechboard
from speechboard.core.metrics.causes import HALF_SPACE
from support import GENERAL, LIGHT, SMALL, baselines, cli, clip, jsonl, table, write

ALN = f"{GENERAL}/aln.tsv"


def costs(report, column="task1_wer"):
    return {cause["key"]: cause["points"][column] for cause in report["fix_first"]["causes"]}


@pytest.fixture
def one_table(score_asr):
    def scored(said, heard, *flags):
        reference = {"aln.tsv": table("aln", said), "baseline.tsv": baselines(aln=1)}
        return score_asr({ALN: table("aln", heard)}, reference, *flags).report

    return scored


@pytest.mark.parametrize(
    ("heard", "wer"),
    [
        ("b<s>a k<s>o", 1),
        ("ba ⁇ ko", 0.5),
        ("ba<unk> ko", 0.5),
        ("<pad> ba ko</s>", 1),
        ("<|en|>ba ko", 0.5),
        ("▁ba▁ko", 1),
        ("▁b a ▁ko", 1.5),
        ("b[PAD]a ko", 1),
        ("ba k[UNK]o", 1),
        ("ba|ko|", 1),
        ("b a | k o", 2.5),
        ("language English<asr_text>ba ko", 1),
    ],
)
def test_a_decoders_marks_cost_what_decoding_without_them_gains(one_table, tmp_path, heard, wer):
    report = one_table(["ba ko"], [heard])
    assert report["scores"]["task1_wer"] == wer
    assert costs(report)["tokens"] == wer
    write(tmp_path, {f"entry/{ALN}": table("aln", [heard]), "ids/aln.tsv": table("aln", [""])})
    assert "Decoder tokens" in cli("check", "asr", tmp_path / "entry", "--reference", tmp_path / "ids").ok().err


@pytest.mark.parametrize(
    ("said", "heard", "cause", "cleaning"),
    [
        ("n'a ko ti'i mu", "n’a ko ti’i mu", "look-alikes", "default"),
        *[("кӏуэ цӏыху ба ко", "кIуэ цIыху ба ко", "look-alikes", name) for name in ("none", "lowercase", "unicode")],
        ("кӀуэ цӀыху ба ко", "кIуэ ц1ыху ба ко", "look-alikes", "default"),
        ("ο φίλος", "ο φίλοσ", "look-alikes", "default"),
        ("ο φίλος", "ο φίλοσ", "look-alikes", "unicode"),
        ("Ba Ko ti mu", "ba ko ti mu", "case", "default"),
        ("یک دو، سه چار۔", "یک دو سه چار", "punctuation", "default"),
        ("كَتَبَ هو", "كتب هو", "marks", "default"),
        ("كتب هو", "كَتَبَ هو", "marks", "unicode"),
        (f"من می{HALF_SPACE}روم", "من میروم", "marks", "default"),
        (f"من هم به می{HALF_SPACE}روم", "من هم به می روم", "marks", "default"),
        ("من هم می روم", f"من هم می{HALF_SPACE}روم", "marks", "default"),
    ],
)
def test_a_spelling_is_priced_and_the_score_stands(one_table, said, heard, cause, cleaning):
    report = one_table([said], [heard], "--normalise", cleaning)
    assert report["scores"]["task1_wer"] == 0.5
    assert costs(report) == {cause: 0.5}


@pytest.mark.parametrize(
    ("heard", "cleaning"), [("ba ⁇ xx", "unicode"), ("ba [PAD] xx", "default"), ("ba\xa0xx", "none"), ("ba xx", "none")]
)
def test_what_costs_nothing_is_not_named(one_table, heard, cleaning):
    report = one_table(["ba ko"], [heard], "--normalise", cleaning)
    assert report["scores"]["task1_wer"] == 0.5
    assert costs(report) == {}
    assert report["warnings"] == []


def sentences(count, seed=0):
    chance = random.Random(seed)
    return [" ".join("".join(chance.choices("abdeiklmnostu", k=5)) for _ in range(10)) for _ in range(count)]


@pytest.mark.parametrize(
    "moved",
    [lambda texts: texts[1:] + texts[:1], sorted, lambda texts: texts[:20] + texts[21:] + texts[20:21]],
    ids=["shifted", "sorted", "shifted from the middle"],
)
def test_right_texts_on_the_wrong_rows_cost_what_moving_them_back_gains(one_table, moved):
    said = sentences(40)
    report = one_table(said, moved([f"x{text}" for text in said]))
    assert costs(report) == approx({"rows": report["scores"]["task1_wer"] - 0.1})


def test_wrong_texts_are_not_on_the_wrong_rows(one_table):
    assert "rows" not in costs(one_table(sentences(40), sentences(40, seed=1)))


def test_no_break_spaces_in_a_note_are_priced_and_a_tables_bars_are_no_tokens(score_notes):
    said = {"1": "Chest pain for 2 days."}
    report = score_notes({"summaries.jsonl": jsonl({"1": "| Chest\u202fpain | for 2\xa0days |"})}, said).report
    assert costs(report, "concept_f1") == approx({"spaces": 1 / 3}, abs=1e-5)


def test_check_names_no_break_spaces_in_notes(tmp_path):
    write(tmp_path, {"notes.jsonl": jsonl({"1": "For 2\u202fdays."}), "ids.jsonl": jsonl({"1": ""})})
    assert "No-break" in cli("check", LIGHT, tmp_path / "notes.jsonl", "--reference", tmp_path / "ids.jsonl").ok().err


def test_score_opens_with_the_dearest_cause_and_leads_to_the_explorer(tmp_path):
    said, heard = ["Ba ko ti mu", "Sa la mi do", "ba ko"], ["ba ko ti mu", "sa la mi do", "ba ko " * 9]
    write(tmp_path, {f"entry/{ALN}": table("aln", heard), "reference/aln.tsv": table("aln", said)})
    run = cli("score", "asr", tmp_path / "entry", "--reference", tmp_path / "reference", "--output", tmp_path / "out")
    for shown in (run.ok().out, (tmp_path / "out/report.html").read_text(encoding="utf-8")):
        order = ("What to fix first", "Loops", "1.6000", "letter case", "0.2000", "explore", "1.8000")
        places = [shown.index(words) for words in order]
        assert places == sorted(places)
        assert "estimated" not in shown


@pytest.mark.parametrize("clips", [2_000, 8_000])
def test_a_sample_of_one_size_finds_the_few_loops_and_says_that_it_is_one(tmp_path, clips):
    said = sentences(clips)
    heard = [f"x{text[:-1]}" if place % 4 else text.capitalize() for place, text in enumerate(said)]
    for place in range(1, clips, clips // 5):
        heard[place] += " ba ko" * (clips // 10)
    reference, entry = ({"aln": {clip("aln", n): text for n, text in enumerate(texts)}} for texts in (said, heard))
    result = speechboard.score("asr", entry, reference=reference, output=tmp_path / "scored")
    (system,) = speechboard.explore("asr", [entry], reference=reference, output=tmp_path / "explored").systems
    estimated, exact = result.fix_first.losses, system.losses
    assert [loss.key for loss in estimated] == [loss.key for loss in exact] == ["loops", "case"]
    assert (estimated[0].count, estimated[0].points) == (5, approx(exact[0].points))
    assert estimated[1].points == approx(exact[1].points, rel=0.05)
    assert estimated[1].count == approx(clips / 4, rel=0.05)
    assert result.fix_first.sampled == approx(1_000, abs=1)
    assert "estimated from a sample" in (tmp_path / "scored/report.html").read_text(encoding="utf-8")
    again = speechboard.score("asr", entry, reference=reference)
    assert again.fix_first.as_json() == json.loads((tmp_path / "scored/report.json").read_bytes())["fix_first"]


def test_the_public_report_runs_no_diagnosis(monkeypatch):
    monkeypatch.setattr("speechboard.kinds.asr.challenge.AsrChallenge.repairs", None)
    result = speechboard.score("asr", {"aln": {"1.mp3": "ba ko"}}, reference={"aln": {"1.mp3": "Ba ko"}})
    assert result.report.scores["task1_wer"] == 0.5
    with pytest.raises(TypeError):
        result.as_json()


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


def test_missing_tables_are_priced_as_if_they_were_as_good_as_the_rest(tmp_path):
    reference = {code: {"1.mp3": "ba ko ti mu"} for code in ("aln", "sco", "ush")}
    entry = {GENERAL: {"aln": {"1.mp3": "Ba ko ti mu"}}}
    first, second = speechboard.score("asr", entry, reference=reference).fix_first.losses
    assert (first.key, first.count, second.key) == ("missing", 1, "case")
    assert first.points["task1_wer"] == (1 - 0.25) / 2 and first.points["task4_wer"] == 0  # Task 4 wasn't entered
    page = speechboard.explore("asr", [entry], reference=reference, output=tmp_path).page.read_text(encoding="utf-8")
    assert f"texts for {GENERAL}/sco" in page and 'data-cause="missing"' not in page

import csv

import numpy as np
import pytest

import speechboard
from speechboard.core.metrics.statistics import corrected_p_values, paired_p_value
from speechboard.team.systems import system_names
from support import GENERAL, LIGHT, NO_NER, cli, clip, jsonl, table, write

CODES = list(speechboard.demo("asr").languages.query("folder == @GENERAL")["language"])


def clips(code, texts):
    return {clip(code, number): text for number, text in enumerate(texts, start=1)}


def system(**texts):
    return {GENERAL: {code: clips(code, own) for code, own in texts.items()}}


def compared(systems, **references):
    return speechboard.compare("asr", systems, reference=system(**references)[GENERAL])


def test_differences_best_systems_and_changed_clips_are_exact():
    old = system(aln=["a x x x"] * 30, sco=["a b"] * 30)
    new = system(aln=["a b c d"] + ["a b x x"] * 29, sco=["a b"] * 29 + ["x b"])
    result = compared({"old": old, "new": new}, aln=["a b c d"] * 30, sco=["a b"] * 30)
    rows = result.table.set_index(["measure", "language", "system"])
    assert rows.loc["wer", "aln", "new"]["difference"] == pytest.approx(58 / 120 - 0.75)
    assert rows.loc["task1_wer", "", "new"]["difference"] == pytest.approx((58 / 120 - 0.75 + 1 / 60) / 2)
    assert list(rows.loc["wer", "aln", "new"][["verdict", "best"]]) == ["better", "yes"]
    assert list(rows.loc["wer", "sco", "new"][["verdict", "best"]]) == ["no clear difference", ""]
    assert rows.loc["wer", "sco", "old"]["best"] == "yes"
    assert list(result.items.iloc[0][["id", "before", "after", "improvement"]]) == [clip("aln", 1), 3, 0, 3]
    assert len(result.items) == 31


def test_a_clear_gain_survives_the_correction_for_every_language():
    texts = {code: ["a b c d"] * 40 for code in CODES}
    old = {code: ["a b c x", "a b x x"] * 20 for code in CODES}
    new = {code: ["a b x x", "a b c x"] * 20 for code in CODES} | {"aln": ["a b c d"] * 40}
    rows = compared([system(**old), system(**new)], **texts).table
    assert list(rows.query("level == 'language' and verdict == 'better'")["language"]) == ["aln"]


def test_a_few_clips_prove_nothing():
    result = compared([system(aln=["x", "x", "x"]), system(aln=["a", "a", "a"])], aln=["a", "a", "a"])
    assert set(result.table["verdict"]) == {"", "no clear difference"}


def test_the_correction_holds_false_alarms_near_five_in_a_hundred():
    generator = np.random.default_rng(1)
    alarms = uncorrected_alarms = 0
    for _ in range(200):
        differences = generator.normal(size=26)
        samples = [generator.normal(difference, size=1000) for difference in differences]
        alarms += min(corrected_p_values(list(differences), samples)) < 0.05
        uncorrected_alarms += min(map(paired_p_value, samples)) < 0.05
    assert alarms <= 16 and uncorrected_alarms > 100


def test_a_language_that_a_system_left_out_is_no_score():
    whole = system(aln=["a"], sco=["x y z"])
    rows = compared({"whole": whole, "part": system(aln=["a"])}, aln=["a"], sco=["a"]).table.query("language == 'sco'")
    assert list(rows["verdict"]) == ["", "not entered"] and list(rows["best"]) == ["yes", ""]


def test_the_command_agrees_with_rank_and_awards_no_prize(tmp_path):
    texts = [f"w{number} b c" for number in range(40)]
    write(tmp_path / "ref", {"aln.tsv": table("aln", texts)})
    write(tmp_path / "all/old", {f"{GENERAL}/aln.tsv": table("aln", ["b c"] * 25 + texts[25:])})
    write(tmp_path / "all/new", {f"{GENERAL}/aln.tsv": table("aln", texts[:22] + ["b c"] * 18)})
    paths = tmp_path / "all/old", tmp_path / "all/new"
    run = cli("compare", "asr", *paths, "--reference", tmp_path / "ref", "--output", tmp_path / "out").ok()
    assert "new against old" in run.out and "USD" not in run.out and "Prize" not in run.out
    row = list(csv.DictReader((tmp_path / "out/compare.csv").read_text().splitlines()))[1]
    winner = speechboard.rank("asr", tmp_path / "all", reference=tmp_path / "ref", phase="dev").rankings[0].rows[0]
    assert (float(row["difference"]), float(row["p"])) == (winner.next.difference, winner.next.p_value)


def test_three_systems_of_notes(tmp_path):
    for name, note in {"ref": "fever and cough", "a": "cough", "b": "fever and cough", "c": "rash"}.items():
        write(tmp_path, {f"{name}.jsonl": jsonl({str(number): note for number in range(12)})})
    paths = [tmp_path / f"{name}.jsonl" for name in "abc"]
    rows = speechboard.compare(LIGHT, paths, reference=tmp_path / "ref.jsonl", ner_model="none").table
    assert list(rows.query("measure == 'concept_f1'")["verdict"]) == ["", "better", "worse"]
    assert list(rows.query("measure == 'words'")["verdict"]) == ["", "higher", "no clear difference"]
    assert (
        "not official" in cli("compare", LIGHT, *paths, "--reference", tmp_path / "ref.jsonl", *NO_NER).ok().out.lower()
    )


def test_one_system_and_a_refused_one_are_named():
    with pytest.raises(speechboard.SetupError, match=r"\[too-few-systems\]"):
        compared([system(aln=["a"])], aln=["a"])
    with pytest.raises(speechboard.Refused, match="system bad"):
        compared({"good": system(aln=["a"]), "bad": {GENERAL: {"aln": {"other.mp3": "a"}}}}, aln=["a"])


def test_systems_always_get_different_names():
    assert system_names(["a.zip", "a"]) == ["a.zip", "a"]
    assert system_names(["a", "a", {}]) == ["1: a", "2: a", "system"]
    assert system_names(["sub", "run1/ckpt", "run2/ckpt"]) == ["sub", "run1/ckpt", "run2/ckpt"]
    assert len(set(system_names(["a.zip", "a", "a.zip.zip"]))) == 3


def test_unofficial_scores_say_so_in_every_row_and_notes_have_no_folder(tmp_path):
    systems = [{"1": "cough", "2": "rash"}, {"1": "fever and cough", "2": "cough"}]
    reference = dict.fromkeys("12", "fever and cough")
    result = speechboard.compare(LIGHT, systems, reference=reference, output=tmp_path, ner_model="none")
    for name in ("compare.csv", "changes.csv"):
        rows = list(csv.DictReader((tmp_path / name).read_text().splitlines()))
        assert rows and all("not official" in row["notice"] for row in rows)
    changed = result.grids()[-1]
    assert "Folder" not in changed.header
    assert {row[1:3] for row in changed.rows} == {("0.0000", "0.6667"), ("0.6667", "1.0000")}


def test_the_tables_for_a_paper_keep_names_as_text_and_quote_no_reference(tmp_path):
    reference = {"aln": {"1.mp3": "secret words"}}
    systems = {"old|x": {"aln": {"1.mp3": "other words"}}, "new_50%": {"aln": {"1.mp3": "secret words"}}}
    speechboard.compare("asr", systems, reference=reference, output=tmp_path)
    markdown, latex = ((tmp_path / f"compare.{suffix}").read_text(encoding="utf-8") for suffix in ("md", "tex"))
    assert "old&#124;x" in markdown and "| aln WER | 0.5000 | 0.0000 | -0.5000 |" in markdown
    assert r"new\_50\%" in latex and "0.5000 & 0.0000" in latex and "secret" not in markdown + latex

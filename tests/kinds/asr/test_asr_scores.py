import pytest
from pytest import approx

from support import (
    GENERAL,
    SHARED,
    SMALL,
    UNSEEN,
    baselines,
    cli,
    files_in,
    needs_shared,
    read_json,
    table,
    unzipped,
    write,
)

TEN = "a b c d e f g h i j"


def with_errors(code, errors):
    return table(code, [" ".join(["x"] * errors + TEN.split()[errors:])])


REFERENCE = {f"{code}.tsv": table(code, [TEN]) for code in ("aln", "bew", "tob", "ady", "ush")}
REFERENCE["baseline.tsv"] = baselines(aln=0.5, bew=0.7, tob=1.014)


@pytest.mark.parametrize(
    ("references", "predictions", "wer"),
    [
        (["a b c d", "e"], ["a b c d", "x"], 0.2),
        (["a b", ""], ["a b", "x"], 0.5),
        (["a"], ["x y z"], 3.0),
        (["a b", "c"], ["a", "b c"], 2 / 3),
        (["a b c d"], ["a b"], 0.5),
        (["Ba, [noise] ko."], ["Ba ko!"], 0.0),
        (["Ba ko"], ["ba ko"], 0.5),
    ],
)
def test_a_languages_wer(score_asr, references, predictions, wer):
    run = score_asr({f"{GENERAL}/aln.tsv": table("aln", predictions)}, {"aln.tsv": table("aln", references)})
    assert run.scores["task1_wer"] == approx(wer)


def test_the_four_tasks(score_asr):
    sent = {(GENERAL, "aln"): 1, (GENERAL, "bew"): 4, (SMALL, "aln"): 4, (SMALL, "bew"): 5, (UNSEEN, "ady"): 2}
    report = score_asr({f"{f}/{code}.tsv": with_errors(code, n) for (f, code), n in sent.items()}, REFERENCE).report
    assert report["scores"] == approx(
        {
            "task1_wer": (0.1 + 0.4 + 1) / 3,
            "task2_improvement": 0.4,
            "task3_improvement": 0.2,
            "task4_wer": 0.6,
            "small_model_wer": (0.4 + 0.5 + 1) / 3,
            "coverage": 0.6,
        }
    )
    assert report["chosen"] == {
        "task2": {"language": "aln", "folder": GENERAL},
        "task3": {"language": "bew", "folder": SMALL},
    }
    assert "3 of 21" in report["remarks"]["task1_wer"]
    assert "+80.0% relative" in report["remarks"]["task2_improvement"]


def test_ties_go_to_the_first_code_and_then_to_the_general_folder(score_asr):
    files = {f"{GENERAL}/bew.tsv": with_errors("bew", 3), f"{SMALL}/aln.tsv": with_errors("aln", 1)}
    assert score_asr(files, REFERENCE).report["chosen"]["task2"] == {"language": "aln", "folder": SMALL}
    files[f"{GENERAL}/aln.tsv"] = with_errors("aln", 1)
    assert score_asr(files, REFERENCE).report["chosen"]["task2"] == {"language": "aln", "folder": GENERAL}


def test_only_an_attempted_language_can_be_picked(score_asr):
    files = {f"{GENERAL}/aln.tsv": with_errors("aln", 9), f"{GENERAL}/tob.tsv": table("tob", ["[noise] ."])}
    report = score_asr(files, REFERENCE).report
    assert report["scores"]["task2_improvement"] == approx(-0.4)
    assert (report["scores"]["task3_improvement"], report["remarks"]["task3_improvement"]) == (-1, "not attempted")


@pytest.mark.parametrize(("size", "task3"), [(499.9, 0.4), (500, -1)])
def test_a_large_small_model_counts_for_task_2_only(score_asr, size, task3):
    run = score_asr(
        {f"{SMALL}/aln.tsv": with_errors("aln", 1), "system.json": f'{{"small_model_mb": {size}}}'}, REFERENCE
    )
    assert (run.scores["task2_improvement"], run.scores["task3_improvement"]) == approx((0.4, task3))
    assert ("doesn't enter" in run.err) == (task3 < 0)


def test_baseline_predictions_are_scored_like_a_submission(score_asr):
    reference = {"aln.tsv": table("aln", [TEN]), "baseline/aln.tsv": with_errors("aln", 6)}
    assert score_asr({f"{GENERAL}/aln.tsv": with_errors("aln", 1)}, reference).scores["task2_improvement"] == approx(
        0.5
    )


def test_a_task_without_languages_or_baselines_has_no_key(score_asr):
    run = score_asr({f"{GENERAL}/aln.tsv": with_errors("aln", 1)}, {"aln.tsv": table("aln", [TEN])})
    assert set(run.scores) == {"task1_wer", "small_model_wer", "coverage"}
    assert "no baseline" in run.err


@pytest.mark.parametrize(("cleaning", "wer"), [("default", 0.5), ("lowercase", 0), ("none", 1)])
def test_the_cleaning_is_chosen_and_signed(score_asr, cleaning, wer):
    files, reference = {f"{GENERAL}/aln.tsv": table("aln", ["ba ko"])}, {"aln.tsv": table("aln", ["Ba ko."])}
    report = score_asr(files, reference, "--normalise", cleaning).report
    assert report["scores"]["task1_wer"] == wer
    assert f"normalise:{cleaning}" in report["signature"]


def test_the_signature_follows_the_reference(score_asr):
    files = {f"{GENERAL}/aln.tsv": table("aln", ["a"])}
    one, same, other = (score_asr(files, {"aln.tsv": table("aln", [t])}).report["signature"] for t in ("a", "a.", "b"))
    assert one == same != other


def test_every_interval_holds_its_value():
    report = cli("demo", "--json").report
    assert len({row["language"] for row in report["languages"]}) == 26
    assert all(low < report["scores"][key] < high for key, (low, high) in report["intervals"].items())
    assert all(row["interval"][0] <= row["wer"] <= row["interval"][1] for row in report["languages"])


def test_the_same_files_give_the_same_bytes(tmp_path):
    for name in "ab":
        cli("demo", "--output", tmp_path / name).ok()
    assert files_in(tmp_path / "a") == files_in(tmp_path / "b")
    assert read_json(tmp_path / "a/scores.json") == read_json(tmp_path / "a/report.json")["scores"]


@needs_shared
def test_the_official_empty_templates(score_asr):
    templates = SHARED / "common-voice/official-empty-templates.zip"
    reference = {
        name.rpartition("/")[2]: "".join(f"{line.split()[0]}\tba ko\n" for line in data.decode().splitlines()[1:])
        for name, data in unzipped(templates).items()
        if name.endswith(".tsv") and "__MACOSX" not in name
    }
    reference["baseline.tsv"] = baselines(**{name.removesuffix(".tsv"): 1.014 for name in reference})
    run = score_asr(templates, reference)
    assert list(run.scores.values()) == [1, -1, -1, 1, 1, 0]
    assert "not attempted" in run.err


@pytest.mark.parametrize(
    "reference",
    [
        {"aln.tsv": table("aln", ["", ""])},
        {"aln.tsv": table("aln", ["në"]).encode("cp1252")},
        {"aln.tsv": table("aln", ["a"]), "baseline.tsv": baselines(aln=54.8)},
        {"aln.tsv": table("aln", ["a"]), "baseline.tsv": baselines(aln="nan")},
        {"notes.txt": "nothing"},
    ],
)
def test_a_broken_reference_is_never_the_teams_fault(score_asr, reference):
    score_asr({f"{GENERAL}/aln.tsv": table("aln", ["a"])}, reference).fails(2, "Set-up error", "Fix:")


def test_check_needs_only_ids(tmp_path):
    ids = write(tmp_path / "ids", {"aln.tsv": table("aln", ["", ""])})
    upload = write(tmp_path / "upload", {f"{GENERAL}/aln.tsv": table("aln", ["ba"])})
    assert "50.0%" in cli("check", "asr", upload, "--reference", ids).ok().out

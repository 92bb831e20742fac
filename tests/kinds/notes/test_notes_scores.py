import json

import pytest
from pytest import approx

from support import (
    LFS_POINTER,
    LIGHT,
    NO_NER,
    SHARED,
    cli,
    declaration,
    jsonl,
    needs_shared,
    read_json,
    read_lines,
    write,
)

NOTES = {"7": "Cough today. Rest advised.", "b2": "Chest pain. Start aspirin."}
CLEAN = jsonl(NOTES)
FILE = "summaries.jsonl"
RECORDS = [{"id": name, "summary": note} for name, note in NOTES.items()]


@needs_shared
@pytest.mark.parametrize("system", ["gpt4", "chatgpt", "biobart"])
def test_aci_bench(tmp_path, system):
    data = SHARED / "aci-bench"
    expected = read_json(data / "expected.json")
    expected = expected.get("systems", expected)[system]
    cli(
        "score",
        LIGHT,
        data / f"{system}.jsonl",
        "--reference",
        data / "references.jsonl",
        "--output",
        tmp_path,
        *NO_NER,
    ).ok()
    ours = {"mesh_f1": "concept_f1", "mesh_precision": "concept_precision", "mesh_recall": "concept_recall"}
    ours["words"] = "mean_pred_words"
    summary = read_json(tmp_path / "summary.json")
    for key, value in expected["mean"].items():
        assert summary[ours.get(key, key)] == approx(value, abs=1e-6)
    for key, bounds in expected["bootstrap_ci_seed42_n1000"].items():
        assert [summary[f"{ours.get(key, key)}_bci_{end}"] for end in ("lo", "hi")] == approx(bounds, abs=1e-6)
    concept, rouge = (read_lines(tmp_path / f"{name}_per_dialog.jsonl") for name in ("concept", "rouge"))
    notes = {row["id"]: row["summary"] for row in read_lines(data / f"{system}.jsonl")}
    per_note = {
        one["id"]: {
            **{f"mesh_{key}": value for key, value in one.items()},
            **other,
            "words": len(notes[one["id"]].split()),
        }
        for one, other in zip(concept, rouge, strict=True)
    }
    assert len(per_note) == len(expected["per_note"])
    for note in expected["per_note"]:
        assert {key: per_note[note["id"]][key] for key in note} == approx(note, abs=1e-6)


def test_means_run_over_all_reference_notes(score_notes):
    run = score_notes({FILE: jsonl({"7": "Cough and fever. Rest advised. Some nausea"})})
    assert [run.scores[key] for key in ("concept_precision", "concept_recall", "concept_f1", "words")] == approx(
        [1 / 3, 0.5, 0.4, 3.5], abs=1e-5
    )
    assert "Missing notes" in run.err


def test_rouge_l_runs_over_the_whole_text(score_notes):
    run = score_notes({FILE: jsonl({"1": "rest advised\ncough today"})}, {"1": "cough today\nrest advised"})
    assert run.scores["rougeL"] == 0.5


def test_identical_chinese_notes_score_zero_with_a_warning(score_notes):
    run = score_notes({FILE: jsonl({"1": "患者 咳嗽 三天"})}, {"1": "患者 咳嗽 三天"})
    assert run.scores["rougeL"] == 0
    assert "mostly other letters" in run.err


def test_decomposed_accents_score_as_in_the_harness_with_a_warning(score_notes):
    run = score_notes({FILE: jsonl({"1": "cafe\u0301 spots"})}, {"1": "café spots"})
    assert run.scores["rougeL"] == 0.5
    assert "decomposed accents" in run.err


SAME = {
    "blank lines": {FILE: "\n" + CLEAN.replace("\n", "\n\n")},
    "bom and crlf": {FILE: CLEAN.replace("\n", "\r\n").encode("utf-8-sig")},
    "utf-16": {FILE: CLEAN.encode("utf-16")},
    "official baseline": {FILE: "".join(json.dumps(r | {"thinking": "", "success": True}) + "\n" for r in RECORDS)},
    "resumed baseline": {FILE: '{"id": "7", "summary": "", "success": false}\n' + CLEAN},
    "array": {"out.json": json.dumps(RECORDS)},
    "indented array": {"out.json": json.dumps(RECORDS, indent=2)},
    "any name": {"run/notes.out": CLEAN, "README.txt": "hello", "metadata": "exitCode: 0", "scores.json": "{}"},
    "number as id": {FILE: CLEAN.replace('"7"', "7")},
    "raw line separator": {FILE: CLEAN.replace("today. ", "today.\u2028")},
    "text files": {f"notes/{name}.txt": note for name, note in NOTES.items()} | {"README.txt": "hello"},
    "agreeing duplicate": {FILE: CLEAN + CLEAN},
    "unknown id": {FILE: CLEAN + jsonl({"c9": "Fever"})},
    "resumed after a partial note": {FILE: '{"id": "7", "summary": "zx", "success": false}\n' + CLEAN},
    "declared": {FILE: CLEAN, "system.json": declaration(parameters=6_000_000_000)},
}


@pytest.mark.parametrize("form", SAME)
def test_notes_in_another_form_score_the_same(score_notes, fresh, form):
    expected = score_notes(write(fresh(), {FILE: CLEAN}) / FILE).scores
    assert 0 < expected["concept_f1"] < 1
    assert score_notes(SAME[form]).scores == score_notes(write(fresh(), SAME[form])).scores == expected


TWO_MODELS = [{"name": name, "parameters": 3_000_000_001, "open_weights": name == "a"} for name in "ab"]


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({FILE: CLEAN + "oops\n"}, ["line 3", "JSON"]),
        ({FILE: CLEAN + "[1]\n"}, ["line 3"]),
        ({FILE: CLEAN + '{"summary": "x"}\n'}, ["line 3", "`id` is missing"]),
        ({FILE: '{"id": "7", "note": "x"}\n'}, ["line 1", "`summary` is missing"]),
        ({FILE: CLEAN + '{"id": "7", "summary": {"S": "x"}}\n'}, ["line 3", "must be text"]),
        ({FILE: CLEAN + jsonl({"7": "other"})}, ["line 3", "twice"]),
        ({FILE: jsonl({"x1": "a", "x2": "b"})}, ["[no-known-ids]"]),
        ({FILE: ""}, ["nothing to score"]),
        ({FILE: CLEAN + jsonl({"7": ""})}, ["line 3", "twice"]),
        ({FILE: LFS_POINTER}, ["Git LFS pointer"]),
        ({FILE: CLEAN, "system.json.txt": declaration(tool_use=True)}, ["tool use"]),
        ({FILE: jsonl({"7": "x" * 200_001})}, ["200,000"]),
        ({FILE: CLEAN, "system.json": declaration(parameters=6_000_000_001)}, ["parameter cap"]),
        ({FILE: CLEAN, "system.json": declaration(models=TWO_MODELS)}, ["parameter cap", "open weights"]),
        ({FILE: CLEAN, "system.json": declaration(tool_use=True)}, ["tool use"]),
        ({FILE: CLEAN, "system.json": declaration(track="heavyweight")}, ["lightweight track"]),
        ({FILE: CLEAN, "system.json": declaration(attestation=False)}, ["attestation"]),
    ],
)
def test_refusals_name_the_cause_and_leave_no_scores(score_notes, tmp_path, files, words):
    score_notes({FILE: CLEAN}, None, "--output", tmp_path / "results").ok()
    score_notes(files, None, "--output", tmp_path / "results").refused(*words)
    assert not list((tmp_path / "results").iterdir())


def test_the_heavyweight_track_allows_more(tmp_path):
    rules = declaration(track="heavyweight", tool_use=True, parameters=36_000_000_000)
    upload = write(tmp_path / "upload", {FILE: CLEAN, "system.json": rules})
    assert "Valid" in cli("check", "betrac-heavyweight", upload, "--reference", upload / FILE).ok().out


def test_a_cascade_is_scored_at_home_and_is_no_entry(score_notes, tmp_path):
    upload = write(tmp_path / "upload", {FILE: CLEAN, "system.json": declaration(pipeline="cascade")})
    assert "unranked topline" in score_notes(upload).ok().err
    cli("check", LIGHT, upload, "--reference", upload / FILE).refused("cascade")


def test_a_test_phase_needs_every_id_and_takes_null(tmp_path):
    write(tmp_path, {"all.jsonl": CLEAN, "part.jsonl": jsonl({"7": "x"}), "null.jsonl": jsonl({"7": "x", "b2": None})})
    flags = ("--reference", tmp_path / "all.jsonl", "--phase", "test")
    cli("check", LIGHT, tmp_path / "part.jsonl", *flags).refused("missing", "b2")
    assert "null notes" in cli("check", LIGHT, tmp_path / "null.jsonl", *flags).ok().err


def test_every_output_says_when_it_is_not_official(tmp_path):
    assert "not official" in cli("demo", LIGHT, "--output", tmp_path, *NO_NER).ok().out
    for name in ("report.json", "report.html", "summary.json"):
        assert "not official" in (tmp_path / name).read_text(encoding="utf-8")


def test_the_summary_counts_characters_as_the_harness_does(score_notes, tmp_path):
    notes = {"1": "a b\tc\r\nd\u00a0e"}
    score_notes({"s.jsonl": jsonl(notes)}, notes, "--output", tmp_path / "out").ok()
    summary = read_json(tmp_path / "out/summary.json")
    assert (summary["mean_pred_chars"], summary["use_scispacy"], summary["use_stemmer"]) == (7, False, False)


def test_the_last_attempt_counts_even_if_it_failed(score_notes):
    attempts = [record | {"success": True} for record in RECORDS] + [{"id": "b2", "summary": "", "success": False}]
    run = score_notes({FILE: "\n".join(map(json.dumps, attempts))}, NOTES)
    assert run.scores["rouge2"] == 0.5
    assert "last record of each counts (1): b2" in run.err


def test_coverage_counts_notes_with_a_word(score_notes):
    assert score_notes({FILE: jsonl({"7": "** ... **", "b2": "Pain"})}).scores["coverage"] == 0.5

import json
import os
import pickle
import re
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import typer
from pytest import approx

import speechboard
from speechboard.kinds.asr import counts
from speechboard.organiser.cli.app import app
from support import GENERAL, LIGHT, ROOT, SMALL, baselines, cli, clip, files_in, python, read_json, table, write, zipped


@pytest.fixture
def reference(tmp_path):
    tables = {"aln.tsv": table("aln", ["ba ko ti mu", "sa la"]), "bew.tsv": table("bew", ["a b"])}
    return write(tmp_path / "ref", tables | {"baseline.tsv": baselines(aln=0.5, bew=0.6)})


HEARD = {clip("aln", 1): "ba ko\tti xx", clip("aln", 2): None}


def test_importing_loads_nothing_else():
    run = python("-c", "import sys, speechboard; print(*sys.modules)").ok()
    assert [name for name in run.out.split() if name.startswith(("speechboard.", "numpy", "typer"))] == []


def test_every_command_has_a_function_and_every_name_resolves():
    commands = {name.replace("-", "_") for name in typer.main.get_command(app).commands}
    assert commands <= set(speechboard.__all__)
    assert all(
        getattr(speechboard, name).__name__ == name and getattr(speechboard, name).__doc__
        for name in speechboard.__all__
    )


@pytest.mark.parametrize(
    ("references", "predictions", "options", "rate"),
    [
        (["a b c d", "e"], ["a b c d", "x"], {}, 0.2),
        (["a b", ""], ["a b", "x"], {}, 0.5),
        ("a", "x y z", {}, 3),
        (["a b", "c"], ["a", "b c"], {}, 2 / 3),
        (["Ba, ko."], ["Ba ko"], {}, 0),
        (["Ba, ko."], ["Ba ko"], {"normalise": "none"}, 1),
        ({"x.mp3": "a b", "y.mp3": "c d"}, {"y.mp3": "c d", "audios/x.wav": "a"}, {}, 0.25),
        (np.array(["a b"] * 600), pd.Series(["a b"] * 300 + ["a"] * 300), {}, 0.25),
        (pd.Series(["a b", "c d"], index=["x", "y"]), pd.Series(["c d", "a b"], index=["y", "x"]), {}, 0),
        (pd.Series({"x.mp3": "a b", "y.mp3": "c d"}), pd.Series({"y.wav": "c d", "x.wav": "a"}), {}, 0.25),
        (pd.Series(["a b", "c d"], index=[4, 0]), pd.Series(["a b", "c d"]), {}, 0),
        (pd.Series(["a b", "c d"], index=[0, 0]), pd.Series(["a b", "c d"], index=[0, 0]), {}, 0),
        (pd.Series(["a b", "c d"], index=[4, 7]), pd.Series(["a b", "c d"], index=[8, 9]), {}, 0),
        (pd.Series(["a b", "c d"], index=["y", "x"]), pd.Series(["a b", "c d"]), {}, 0),
        (pd.Series({7: "a b", 9: "c d"}).rename_axis("id"), pd.Series({9: "c d"}).rename_axis("id"), {}, 0.5),
        (pd.Series({("l", "x"): "a", ("l", "y"): "b"}), pd.Series({("l", "y"): "b", ("l", "x"): "a"}), {}, 0),
        (["สวัสดี ครับ"], ["สวัส ดีครับ"], {"spaces": False}, 0),
    ],
)
def test_wer(references, predictions, options, rate):
    assert speechboard.wer(references=references, predictions=predictions, **options) == rate


@pytest.mark.parametrize(
    ("references", "predictions", "error", "words"),
    [
        (["a", "b"], ["a"], speechboard.Refused, "1, for 2 references"),
        (["a"], [["a"]], speechboard.Refused, "not all of them are text"),
        ({"x": "a"}, {"y": "a"}, speechboard.Refused, "lack y"),
        ({"x.mp3": "a"}, {"x.mp3": "a", "x.wav": "b"}, speechboard.Refused, r"\[duplicate-id\]"),
        ({"x": "a"}, ["a"], speechboard.SetupError, "one side"),
        (pd.DataFrame({"text": ["a"]}), pd.DataFrame({"text": ["b"]}), speechboard.SetupError, "a DataFrame"),
        (["a", "b"], {"a", "b"}, speechboard.SetupError, "predictions: it is a set"),
        (None, None, speechboard.SetupError, "references: it is a NoneType"),
        (pd.Series([*"abc"], index=[*"xyx"]), pd.Series([*"bac"], index=[*"yxx"]), speechboard.Refused, "repeat"),
        (["[noise]"], ["a"], speechboard.SetupError, r"\[empty-reference\]"),
        (["สวัสดีครับ"], ["สวัสดี ครับ"], speechboard.SetupError, "spaces=False"),
    ],
)
def test_wer_refuses_what_would_give_a_wrong_number(references, predictions, error, words):
    with pytest.raises(error, match=words):
        speechboard.wer(references=references, predictions=predictions)


@pytest.mark.parametrize("rate", [speechboard.wer, speechboard.cer])
@pytest.mark.parametrize(
    ("first", "second"),
    [([0, 1, 2], [2, 0, 1]), ([9, 4, 7], [4, 7, 9]), ([4, 7, 9], [7, 9, 12]), ([0, 1, 0], [1, 0, 0])],
)
def test_row_numbers_in_two_orders_are_refused(rate, first, second):
    columns = pd.Series([*"abc"], index=first), pd.Series([*"abc"], index=second)
    for references, predictions in (columns, columns[::-1]):
        with pytest.raises(speechboard.Refused, match=r"\[ambiguous-pairing\]"):
            rate(references=references, predictions=predictions)
        assert rate(references=references.tolist(), predictions=predictions.tolist()) == 0


def test_every_form_of_a_submission_gives_the_commands_scores(reference, tmp_path, capsys):
    text = table("aln", ["ba ko ti xx", ""])
    upload = zipped(tmp_path / "u.zip", {f"{GENERAL}/aln.tsv": text})
    expected = cli("score", "asr", upload, "--reference", reference, "--json").scores
    write(tmp_path, {"aln.tsv": text, "run 3.out": text})
    scorer = speechboard.Scorer("asr", reference=str(reference))
    for form in (
        upload,
        str(upload),
        tmp_path / "aln.tsv",
        tmp_path / "run 3.out",
        {GENERAL: {"aln": HEARD}},
        {"aln": HEARD},
    ):
        assert scorer.score(form).scores == expected
    assert expected["task1_wer"] == 0.75 and capsys.readouterr() == ("", "")


def test_one_table_is_scored_at_home_and_is_no_upload(reference, tmp_path):
    lone = write(tmp_path, {"aln.tsv": table("aln", ["ba ko ti mu", "sa"])}) / "aln.tsv"
    assert f"scored as {GENERAL}/aln" in cli("score", "asr", lone, "--reference", reference).ok().err
    run = cli("score", "asr", lone, "--reference", reference, "--language", "aln", "--json")
    assert run.scores["task1_wer"] == 1 / 6 and "Only aln" in run.err
    assert run.report["remarks"]["task1_wer"] == "1 of 21 languages"
    cli("score", "asr", lone, "--reference", reference, "--language", "sco").fails(2, "no language sco")
    cli("check", "asr", lone, "--reference", reference).refused(f"{GENERAL}/aln.tsv")


def test_references_in_memory_may_have_any_names_and_languages_may_be_an_array():
    texts = {"aln": {"spk1_001": "a b", "spk1_002": "c", "test": "d"}, "bew": {"1": "e"}}
    scorer = speechboard.Scorer("asr", reference=texts, languages=np.array(["aln", "bew"]))
    assert scorer.score({"aln": {"test": "d"}, "bew": {"1": "e"}}).scores["task1_wer"] == 0.375


def test_references_may_be_in_memory_and_other_types_are_named():
    assert speechboard.score("asr", {"aln": {"1": "a x"}}, reference={"aln": {"1": "a b"}}).scores["task1_wer"] == 0.5
    assert speechboard.score(LIGHT, {7: "a b"}, reference={7: "a b"}, ner_model="none").scores["rouge2"] == 1
    with pytest.raises(speechboard.SetupError, match="submission: it is a DataFrame"):
        speechboard.score("asr", pd.DataFrame(), reference={"aln": {"1": "a b"}})


def edited(name, folder, old, new):
    file = speechboard.init(name, folder)[0]
    assert re.search(old, file.read_text())
    file.write_text(re.sub(old, new, file.read_text()))
    return file


def test_other_task_rules_give_another_signature(tmp_path):
    relative = speechboard.demo(edited("asr", tmp_path, "gain: absolute", "gain: relative"))
    assert relative.signature != speechboard.demo("asr").signature
    assert "Relative" in relative.report.grids()[1].header
    assert relative.languages["relative_gain"].max() >= relative.scores["task2_improvement"] > 0


def test_an_edition_without_concept_scores_needs_no_entity_model(tmp_path):
    file = edited(LIGHT, tmp_path, r"(?s)  lightweight: \{.*?  rouge2: [^\n]*", "  rouge2: {metric: rouge2}")
    assert speechboard.demo(file).report.notice == ""
    files = speechboard.bundle(file, output=tmp_path / "b.zip").files
    assert b"en_core_sci_md" not in files["pages/evaluation.md"] + files["starting_kit/dev/README.md"]


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("name: Scots", "name: Scots, Lowland", "languages.sco` has a comma before `Lowland`"),
        ("sco: .*", "sco:", "languages.sco.name` is missing"),
        ("Task 4: WER, unseen", "Task 1: WER, seen", "is that of `task1` too"),
    ],
)
def test_slips_that_yaml_would_swallow_are_named(tmp_path, old, new, words):
    with pytest.raises(speechboard.SetupError, match=words):
        speechboard.demo(edited("asr", tmp_path, old, new))


def test_a_results_tables(reference):
    result = speechboard.Scorer("asr", reference=reference).score({SMALL: {"aln": HEARD}})
    row = result.languages.set_index(["folder", "language"]).loc[SMALL, "aln"]
    assert list(row[["wer", "cer", "baseline", "gain", "words", "substitutions", "deletions"]]) == approx(
        [0.5, 7 / 16, 0.5, 0, 6, 1, 2]
    )
    assert list(result.languages["attempted"]) == [False, True, False, False]
    assert result.items[["id", "errors", "reference"]].values.tolist() == [
        [clip("aln", 1), 1, "ba ko ti mu"],
        [clip("aln", 2), 2, "sa la"],
    ]
    assert "<table>" in result._repr_html_() and "task1_wer=(not attempted)" in repr(result)
    assert result.intervals == {key: tuple(bounds) for key, bounds in result.report.as_json()["intervals"].items()}


def test_a_scorer_cleans_its_references_once(reference, monkeypatch):
    cleaned, real = [], counts.clean_each
    monkeypatch.setattr(counts, "clean_each", lambda texts, **how: cleaned.extend(texts) or real(texts, **how))
    scorer = speechboard.Scorer("asr", reference=reference)
    for _ in range(3):
        assert scorer.score({"aln": HEARD}).warnings is not None
    assert cleaned.count("ba ko ti mu") == 1


def test_the_api_forks_only_when_asked(tmp_path, monkeypatch):
    texts = [f"ba ko {number}" for number in range(2_000)]
    reference = write(tmp_path / "ref", {f"{code}.tsv": table(code, texts) for code in ("aln", "bew")})
    upload = write(tmp_path / "upload", {f"{GENERAL}/aln.tsv": table("aln", reversed(texts))})
    forks, real = [], os.fork
    monkeypatch.setattr(os, "fork", lambda: forks.append(1) or real())
    alone = speechboard.score("asr", upload, reference=reference)
    assert not forks
    assert speechboard.score("asr", upload, reference=reference, workers=2).report == alone.report and forks


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"aln": {clip("aln", 1): ["ba"]}}, "is a list"),
        ({clip("aln", 1): "ba"}, "neither a folder"),
        ({}, "nothing"),
        ({"aln": ["ba"]}, "it is a list"),
    ],
)
def test_errors_carry_their_problems_across_processes(reference, given, words):
    with pytest.raises(speechboard.Refused) as raised:
        speechboard.score("asr", given, reference=reference)
    (problem,) = pickle.loads(pickle.dumps(raised.value)).problems
    assert words in problem.cause and problem.fix


def test_a_competition_from_python_with_plain_strings(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    speechboard.init("asr", "edition")
    demo = speechboard.demo("edition", output="demo")
    baseline, upload = "demo/example/test/reference/baseline.tsv", "demo/example/test/submission"
    prepared = speechboard.prepare("edition", "demo/example/corpus", split="test", output="ref", baseline=baseline)
    packed = speechboard.pack("edition", upload, reference="ref", output="all/a.zip")
    checked = speechboard.check("edition", "all/a.zip", reference="ref")
    built = speechboard.bundle("edition", reference={"test": "ref"}, unseal=True, output="b.zip")
    rehearsal = speechboard.dry_run("b.zip", "all/a.zip", engine="local")
    verified = speechboard.verify("edition", "all/a.zip", rerun=upload, reference="ref", task="task1", output="v")
    standings = speechboard.rank("edition", "all", reference="ref", verdicts="v")
    assert rehearsal.scores == demo.scores and packed.receipt == checked.receipt and verified.passed
    assert standings.table.iloc[0][["team", "score", "prize"]].tolist() == ["a", demo.scores["task1_wer"], "USD 5,000"]
    assert all("<" in result._repr_html_() for result in (prepared, checked, built, rehearsal, verified, standings))
    assert capsys.readouterr() == ("", "")


def test_the_api_works_inside_a_kit(examples, tmp_path):
    speechboard.bundle("asr", output=tmp_path / "b.zip")
    python("-m", "zipfile", "-e", tmp_path / "b.zip", tmp_path).ok()
    dev, kit = examples["asr"] / "dev", tmp_path / "starting_kit/dev"
    code = (
        "import json, sys, speechboard as s;"
        "result = s.Scorer('challenge.yaml', reference=sys.argv[1]).score(sys.argv[2]);"
        "print(json.dumps([s.__file__, result.scores, len(result.items), s.wer(references='a b', predictions='a')]))"
    )
    file, *values = json.loads(python("-c", code, dev / "reference", dev / "submission", cwd=kit).ok().out)
    assert Path(file).is_relative_to(kit)
    assert values == [speechboard.score("asr", dev / "submission", reference=dev / "reference").scores, 336, 0.5]


def test_notes_write_the_commands_files(examples, tmp_path):
    dev = examples[LIGHT] / "dev"
    speechboard.score(LIGHT, dev / "submission", reference=dev / "reference", ner_model="none", output=tmp_path / "a")
    cli(
        "score",
        LIGHT,
        dev / "submission",
        "--reference",
        dev / "reference",
        "--ner-model",
        "none",
        "--output",
        tmp_path / "b",
    )
    assert files_in(tmp_path / "a") == files_in(tmp_path / "b") and read_json(tmp_path / "a/scores.json")["rouge2"] > 0


class Tokenizer:
    pad_token_id = 0

    def batch_decode(self, rows, skip_special_tokens):
        return [" ".join("?abc"[token] for token in row if token or not skip_special_tokens) for row in rows]


def test_the_examples_in_the_manual(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for block in re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(encoding="utf-8"), re.DOTALL):
        exec(block, names)
    evaluation = SimpleNamespace(predictions=np.array([[1, 2, -100]]), label_ids=np.array([[1, 3, -100]]))
    assert names["make_compute_metrics"](Tokenizer())(evaluation) == {"wer": 0.5}
    if model := os.environ.get("SPEECHBOARD_TEST_SPEECH_MODEL"):
        import transformers

        vocabulary = write(tmp_path, {"vocab.json": json.dumps({"<pad>": 0, "|": 1, "h": 2, "e": 3, "l": 4, "o": 5})})
        ctc = names["make_ctc_metrics"](transformers.Wav2Vec2CTCTokenizer(str(vocabulary / "vocab.json")))
        labels = np.array([[2, 3, 4, 4, 5, 1, 5, -100]])
        for frames, rate in (([2, 2, 3, 4, 0, 4, 5, 1, 5], 0), ([2, 3, 4, 4, 4, 4, 5, 1, 5], 0.5)):
            logits = np.append(np.eye(6)[frames], np.full((2, 6), -100), axis=0)[None]
            assert ctc(transformers.EvalPrediction(logits, labels)) == {"wer": rate}

        tokenizer = transformers.AutoTokenizer.from_pretrained(model)
        heard, said = np.array(tokenizer(["good day, all", "good morning to you all."], padding=True).input_ids)
        evaluation = transformers.EvalPrediction(heard[None], np.append(said, -100)[None])
        assert names["make_compute_metrics"](tokenizer)(evaluation) == {"wer": 0.6}

"""The built-in challenge `wer`."""

import json
import re

import jiwer
import pytest

import speechboard
from support import cli, read_json, write

SAID = {"utt1": "The cat (uh) sat, twice.", "utt2": "on the mat", "utt3": "", "utt4": "the end"}
HEARD = {"utt1": "the cat sat twice.", "utt2": "", "utt3": "oh", "utt4": "the end (ha)"}
WER = jiwer.wer(list(SAID.values()), list(HEARD.values()))
CER = jiwer.cer(list(SAID.values()), list(HEARD.values()))


def rows(texts, form):
    return "".join(form.format(id=name, text=text) + "\n" for name, text in texts.items())


def manifest(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def saved(folder, form, texts, key):
    """Write one side in a format, and return its path."""
    if form == "files":
        files = {f"{name}.txt": text.replace(" ", "\n", 1) + "\n" for name, text in texts.items()}
        return write(folder, files | {"utt1.srt": "1\n"})
    records = [{"audio_filepath": f"/audio/{name}.wav", key: text} for name, text in texts.items()]
    content = {
        "a.tsv": rows(texts, "{id}\t{text}"),
        "a.csv": "id,text\n" + rows(texts, '{id},"{text}"'),
        "a.json": manifest(*records),
        "a.trn": ";; a comment\n" + rows(texts, "{text} ({id})"),
        "text": rows(texts, "{id} {text}"),
        "a.txt": rows(texts, "{text}"),
    }
    return write(folder, {form: content[form]}) / form


def score(folder, files, **options):
    """Score the first file against the last."""
    write(folder, files)
    names = list(files)
    return speechboard.score("wer", folder / names[0], reference=folder / names[-1], **options)


WITH_IDS = ["a.tsv", "a.csv", "a.json", "a.trn", "text", "files"]
PAIRS = [(one, other) for one in WITH_IDS for other in WITH_IDS]


@pytest.mark.parametrize(("own", "other"), [*PAIRS, ("a.txt", "a.txt"), ("a.txt", "a.json"), ("text", "a.txt")])
def test_every_format_gives_jiwers_numbers(tmp_path, own, other):
    heard = HEARD if "a.txt" in (own, other) else dict(reversed(HEARD.items()))
    predictions = saved(tmp_path / "hyp", own, heard, "pred_text")
    result = speechboard.score("wer", predictions, reference=saved(tmp_path / "ref", other, SAID, "text"))
    assert result.scores == pytest.approx({"wer": WER, "cer": CER, "coverage": 0.75})


def test_mappings_are_scored_and_cleaned_only_when_asked():
    assert speechboard.Scorer("wer", reference=SAID, format="trn").score(HEARD).scores["wer"] == pytest.approx(WER)
    for normalise, expected in [(None, 1), ("lowercase", 0)]:
        scorer = speechboard.Scorer("wer", reference={1: "Ba, Ko"}, normalise=normalise)
        assert scorer.score({1: "ba ko"}).scores["wer"] == expected


def test_one_manifest_is_both_sides_and_offsets_tell_segments_apart(tmp_path):
    first = {"audio_filepath": "a.wav", "offset": 0, "text": "a b", "pred_text": "a x"}
    second = {"audio_filepath": "a.wav", "offset": 2.5, "text": "c d", "pred_text": None}
    result = score(tmp_path, {"both.json": manifest(first, second)})
    assert dict(zip(result.items["id"], result.items["errors"], strict=True)) == {"a.wav": 1, "a.wav@2.5": 2}


@pytest.mark.parametrize("ids", [("1", "2"), ("a", "b"), ("x-1", "x-2"), ("en/1.wav", "de/1.wav")])
@pytest.mark.parametrize("header", ["", "id,text\n", "utterance,text\n"])
def test_a_table_may_have_any_ids(tmp_path, ids, header):
    files = {"h.csv": f"{header}{ids[1]},ti\n{ids[0]},ba x\n", "r.csv": f"{header}{ids[0]},ba ko\n{ids[1]},ti mu\n"}
    result = score(tmp_path, files)
    assert result.scores["wer"] == 0.5 and set(result.items["id"]) == set(ids)


def test_one_table_is_both_sides(tmp_path):
    assert score(tmp_path, {"a.tsv": "id\treference\thypothesis\nu1\ta b\ta x\n"}).scores["wer"] == 0.5


@pytest.mark.parametrize("name", ["a.tsv", "a.json"])
def test_a_references_further_columns_give_speakers_and_groups(tmp_path, name):
    clips = [("u1", "a b", "a x", "ann", "A b."), ("u2", "c d", "c d", "bo", "C d.")]
    keys = ("audio_filepath", "text", "pred_text", "speaker", "text_normalized")
    table = "".join("\t".join(row) + "\n" for row in [keys, *clips])
    records = manifest(*(dict(zip(keys, clip, strict=True)) for clip in clips))
    result = score(tmp_path, {name: table if name == "a.tsv" else records}, by="speaker")
    assert dict(zip(result.groups["group"], result.groups["score"], strict=True)) == {"ann": 0.5, "bo": 0}
    assert "between speakers" in result.report.interval_method
    assert result.evaluation.reference.column_names == ["speaker"]


def test_missing_unknown_and_repeated_ids_are_named(tmp_path):
    result = score(tmp_path, {"h.trn": "a b (u1)\na  b (u1)\nz (u9)\n", "text": "u1 a b\nu2 c d\n"})
    assert result.scores["wer"] == 0.5
    assert [warning.rpartition(": ")[2] for warning in result.warnings] == ["u9.", "u1.", "u2."]


def test_blank_predictions_are_all_wrong(tmp_path):
    result = score(tmp_path, {"h.trn": "(u1)\n", "text": "u1 a b\n"}, output=tmp_path / "out")
    assert result.scores == {"wer": 1, "cer": 1, "coverage": 0}


@pytest.mark.parametrize(
    ("files", "status", "code"),
    [
        ({"h.trn": "a (u1)\nb (u1)\n", "text": "u1 a\n"}, 1, "duplicate-id"),
        ({"h.trn": "a (u1)\n", "text": "u1 a\nu1 b\n"}, 2, "duplicate-id"),
        ({"h.trn": "a (x1)\n", "text": "u1 a\n"}, 1, "no-known-ids"),
        ({"h.trn": "a (u1) b\n", "text": "u1 a\n"}, 1, "row-without-name"),
        ({"h.trn": "", "text": "u1 a\n"}, 1, "no-texts"),
        ({"text": "u1 a\n", "r.trn": "{ a / b } (u1)\n"}, 2, "trn-alternatives"),
        ({"h.trn": "a (u1)\n", "text": "u1\n"}, 2, "empty-reference"),
        ({"a.json": manifest({"audio_filepath": "u1", "text": "a"})}, 1, "no-text-column"),
        ({"h.txt": "a\n", "r.txt": "b\nc\n"}, 1, "unequal-lengths"),
        ({"h.out": "a\n", "r.txt": "a\n"}, 2, "unknown-format"),
        ({"h.txt": "u2 a\nu1 b\n", "r.txt": "u1 a\nu2 b\n"}, 2, "ambiguous-format"),
        ({"h.txt": "u1 a\nu2 b\n", "text": "u1 a\nu2 b\n"}, 2, "ambiguous-format"),
        ({"h.txt": "a (u1)\na (u2)\n", "r.txt": "a (u1)\nb (u2)\n"}, 2, "ambiguous-format"),
    ],
)
def test_faults_name_their_cause(tmp_path, files, status, code):
    with pytest.raises((speechboard.Refused, speechboard.SetupError)) as failure:
        score(tmp_path, files)
    assert (failure.value.status, failure.value.problems[0].code) == (status, code)


def test_format_overrides_the_names(tmp_path):
    files = {"h.txt": "u1 a\nu2 x\n", "r.txt": "u1 a\nu2 b\n"}
    assert score(tmp_path, files, format="kaldi").scores["wer"] == 0.5
    assert score(tmp_path, files, format="lines").scores["wer"] == 0.25
    assert score(tmp_path, {"hyp": "u1 a\n", "ref": "a b (u1)\n"}, format="kaldi,trn").scores["wer"] == 0.5
    for name, form, code in [("wer", "stm", "unknown-value"), ("asr", "trn", "not-for-this-kind")]:
        with pytest.raises(speechboard.SetupError, match=code):
            speechboard.Scorer(name, reference=SAID, format=form)


def test_blank_lines_at_the_end_may_be_left_over(tmp_path):
    assert score(tmp_path, {"h.txt": "a b\n\n\n", "r.txt": "x b"}).scores["wer"] == 0.5


def test_a_script_without_spaces_is_named():
    result = speechboard.score("wer", {"a": "今天天气很坏"}, reference={"a": "今天天气很好"})
    assert result.scores["cer"] == pytest.approx(1 / 6) and "without spaces" in result.warnings[0]


@pytest.mark.parametrize(("normalise", "errors"), [(None, 1), ("default", 0)])
def test_two_encodings_of_an_accent_are_named_where_they_cost(normalise, errors):
    result = speechboard.score("wer", {"a": "cafe\u0301"}, reference={"a": "caf\u00e9"}, normalise=normalise)
    assert result.scores["wer"] == errors == sum("--normalise" in warning for warning in result.warnings)


def test_no_output_speaks_of_a_competition(tmp_path):
    old, new = saved(tmp_path / "old", "a.trn", HEARD, ""), saved(tmp_path / "new", "a.trn", SAID, "")
    shown = ""
    for command, *systems in [("score", old), ("compare", old, new), ("explore", old, new)]:
        run = cli(command, "wer", *systems, "--reference", new, "--format", "trn", "--output", tmp_path / "out").ok()
        assert f"{WER:.4f}" in run.out
        shown += run.out + run.err
    shown += re.sub(r"(?s)<style.*?</style>", "", (tmp_path / "out/report.html").read_text())
    shown += (tmp_path / "out/report.json").read_text()
    result = speechboard.score("wer", HEARD, reference=SAID)
    shown += " ".join([*result.languages.columns, *result.items.columns])
    assert not re.findall(r"(?i)language|folder|phase|baseline", shown)
    assert read_json(tmp_path / "out/report.json")["counts"]["words"] == 10


@pytest.mark.parametrize(
    "arguments",
    [
        ("bundle", "wer", "--output", "b.zip"),
        ("init", "wer", "mine"),
        ("check", "wer", "a", "--reference", "b"),
        ("pack", "wer", "a", "--reference", "b"),
        ("rank", "wer", "a", "--reference", "b", "--output", "c"),
    ],
)
def test_a_competitions_commands_say_that_it_is_none(tmp_path, monkeypatch, arguments):
    monkeypatch.chdir(tmp_path)
    run = cli(*arguments)
    assert run.status == 2 and "[not-a-competition]" in run.err


@pytest.mark.parametrize(
    ("normalise", "reference", "prediction"),
    [("default", "ठीक है।", "ठीक है"), (["split_han"], "很好", "很坏"), (str.upper, "a b", "A c")],
)
def test_any_cleaning_is_taken_as_asked(normalise, reference, prediction):
    result = speechboard.score("wer", {"a": prediction}, reference={"a": reference}, normalise=normalise)
    assert result.scores["wer"] == 0.5 and "without spaces" not in " ".join(result.warnings)

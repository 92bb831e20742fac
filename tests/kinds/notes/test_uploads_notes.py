"""What counts in an upload of notes, and what `pack` keeps beside them."""

import json

import pytest

import speechboard
from speechboard.kinds.notes.records import EXAMPLE_NOTE
from support import LFS_POINTER, LIGHT, declaration, jsonl, unzipped, write

NOTES = {"7": "Cough today. Rest advised.", "b2": "Chest pain. Start aspirin."}
FILE, CLEAN = "summaries.jsonl", jsonl(NOTES)
ENTRY = {FILE: CLEAN}
OTHER = jsonl({name: f"<think>hm</think> {note} Fever." for name, note in NOTES.items()})
OTHER_IDS = jsonl({"x1": "a cough", "x2": "a fever"})
BLANK = jsonl(dict.fromkeys(NOTES, ""))
TEXTS = {f"{name}.txt": note for name, note in NOTES.items()}
OTHER_TEXTS = {f"{name}.txt": f"DOCTOR: hello {name}" for name in NOTES}
BINARY = b"PK\3\4" + bytes(300)
KIT = {f"templates/{FILE}": BLANK, f"example/{FILE}": jsonl(dict.fromkeys(NOTES, EXAMPLE_NOTE))}
KIT |= {"example/system.json": declaration(tool_use=True), "ids/references.jsonl": BLANK}
ADAPTED = [{"name": "base", "parameters": 5_000_000_000}, {"name": "its LoRA", "parameters": "40000000"}]


def under(folder, files):
    return {f"{folder}/{name}": content for name, content in files.items()}


SAME = {
    "raw output": ENTRY | {"summaries_raw.jsonl": OTHER, "model_output.jsonl": OTHER, "raw/7.txt": "hm"},
    "another split": ENTRY | {"validation.jsonl": OTHER_IDS},
    "another split under the usual name": {FILE: OTHER_IDS, "test.jsonl": CLEAN},
    "other texts": ENTRY | {"notes/v1.txt": "hm"} | under("transcripts", OTHER_TEXTS) | OTHER_TEXTS,
    "the kit": ENTRY | KIT,
    "the kit around it": under("my-submission", ENTRY) | KIT,
    "a template above it": {FILE: BLANK, "run/out.jsonl": CLEAN},
    "an older copy": ENTRY | {f"old/{FILE}": OTHER},
    "an older folder": under("notes", TEXTS) | under("old/notes", OTHER_TEXTS),
    "an equal copy": {"a.jsonl": CLEAN, "b.json": json.dumps([{"id": i, "summary": n} for i, n in NOTES.items()])},
    "archives": ENTRY | {"code.zip": BINARY, "trace/all.zip": BINARY},
    "the references above it": {"references.jsonl": OTHER, f"out/{FILE}": CLEAN, "corpus/7.soap.txt": "hm"},
    "any name": {"run/notes.out": CLEAN, "README.txt": "hello", "metadata": "exitCode: 0", "scores.json": "{}"},
    "text files": under("notes", TEXTS) | {"notes/README.txt": "hello"} | under("raw", OTHER_TEXTS),
    "notes beside the script": {f"extraction/{FILE}": CLEAN, "extraction/Makefile": "", "raw/out.jsonl": OTHER},
    "only raw output has text": {"raw_notes.jsonl": CLEAN} | KIT,
    "a team named like raw output": {"rawlins.jsonl": CLEAN, "raw/out.jsonl": OTHER},
    "a declaration elsewhere": ENTRY | {"config/system.json": declaration(tool_use=True)},
    "a short declaration": ENTRY | {"system.json": '{"team": "Ours", "system": "A model"}'},
    "a number in quotes": ENTRY | {"system.json": declaration(parameters="5540000000", tool_use="False")},
    "a number in words": ENTRY | {"system.json": declaration(parameters="5.5B", track="Lightweight (6B)")},
    "an adapter beside its base": ENTRY | {"system.json": declaration(models=ADAPTED)},
}


@pytest.mark.parametrize("case", SAME)
@pytest.mark.parametrize("wrapper", ["", "raw-speech-lab/"])
def test_the_notes_are_found_whatever_lies_beside_them(score_notes, fresh, case, wrapper):
    files = {wrapper + name: content for name, content in SAME[case].items()}
    assert score_notes(files).scores == score_notes(write(fresh(), files)).scores == score_notes(ENTRY).scores


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"a.jsonl": CLEAN, "b.jsonl": OTHER}, ["a.jsonl, b.jsonl", "differ"]),
        ({"model_output.jsonl": OTHER, f"extraction/{FILE}": CLEAN}, ["model_output.jsonl", "differ"]),
        ({f"a/{FILE}": CLEAN, f"b/{FILE}": OTHER}, ["differ"]),
        ({f"out/{FILE}": CLEAN} | under("transcripts", OTHER_TEXTS), ["transcripts/<id>.txt", "differ"]),
        ({FILE: BLANK, "out.csv": "7,Cough today\nb2,Chest pain\n"}, ["out.csv"]),
        ({FILE: BLANK, "out.jsonl": jsonl(NOTES, "note")}, ["out.jsonl", "`summary`"]),
        ({FILE: BLANK, "notes/7.md": "Cough", "notes/b2.md": "Pain"}, ["notes/<id>.md"]),
        ({FILE: BLANK, "notes.xlsx": BINARY}, ["notes.xlsx"]),
        ({FILE: OTHER_IDS, "raw.jsonl": OTHER} | KIT, ["[no-known-ids]"]),
        ({FILE: LFS_POINTER, f"old/{FILE}": CLEAN}, ["[lfs-pointer]"]),
        ({FILE: "", "README.md": "hello"}, ["[nothing-to-score]"]),
        ({"references.jsonl": CLEAN, "train.py": "import torch"}, ["[nothing-to-score]"]),
        (ENTRY | {"system.json": declaration(parameters="6000000001")}, ["parameter cap"]),
        (under("out", ENTRY) | {"system.json": declaration(tool_use="true")}, ["tool use"]),
    ],
)
def test_refusals_name_the_files(score_notes, files, words):
    score_notes(files).refused(*words)


def test_the_kits_example_counts_alone_and_is_called_so(score_notes):
    assert "Not entered: Any text of your own" in score_notes(KIT | {"example/system.json": "{}"}).ok().err


def test_an_id_may_start_like_raw_output(score_notes):
    notes = {"raw-1": "dry cough", "b2": "chest pain"}
    assert score_notes({f"{name}.txt": note for name, note in notes.items()}, notes).scores["rouge2"] == 1


def test_pack_takes_the_three_parts_and_nothing_else(tmp_path):
    parts = {
        f"out/{FILE}": CLEAN,
        "out/raw_outputs.jsonl": OTHER,
        "out/trace/7.txt": "hm",
        "system.json": declaration(),
    }
    parts |= {"scripts/extract.py": "import rules", "Makefile": "all:\n"}
    private = {"train.py": "", "hf_token.txt": "hf_x", "raw_audio/7.wav": BINARY, "raw_data/7.soap.txt": "Cough"}
    private |= {"out/raw_data/kaggle.json": "{}", "extraction/token.txt": "x", "old/raw_outputs.jsonl": OTHER_IDS}
    private |= {"extracted_gold.csv": "", "kaldi/Makefile": "", "runs/1/raw/7.txt": "hm"}
    project = write(tmp_path / "project", parts | private | {"rules.yaml": "", "refs/references.jsonl": CLEAN})
    speechboard.score(LIGHT, project, reference=project / "refs", output=project / "raw-results", ner_model="none")
    options = {"reference": project / "refs", "output": project / "s.zip"}
    packed = speechboard.pack(LIGHT, project, **options)
    assert set(unzipped(project / "s.zip")) == set(packed.files) == set(parts)
    assert not speechboard.check(LIGHT, project / "s.zip", reference=project / "refs", phase="test").warnings
    assert "extract.py" in speechboard.check(LIGHT, NOTES, reference=project / "refs", phase="test").warnings[0]
    assert "hf_token.txt" in packed.receipt.left_out
    speechboard.pack(LIGHT, project, include="rules.yaml", **options)
    assert set(unzipped(project / "s.zip")) == {*parts, "rules.yaml"}

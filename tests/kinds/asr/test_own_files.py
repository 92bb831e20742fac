"""An organiser's references and corpora: no piece of a text becomes an id, and markers are not words."""

import pytest

from support import GENERAL, LIGHT, cli, clip, jsonl, table, write

CLIPS = [clip("aln", 1), clip("aln", 2)]
HEADER = "audio_file\ttranscription\tsplit\n"


@pytest.mark.parametrize("names", [CLIPS, ["utt1", "utt2"], ["1", "2"]])
@pytest.mark.parametrize(
    "rest", ["SECRET words here, and more", "SECRET, and more", "SECRET-19, and more", "play SECRET.mp3, please"]
)
def test_the_rest_of_a_row_is_refused_by_line(tmp_path, names, rest):
    rows = f"audio_file,sentence\n{names[0]},first line\n{rest}\n{names[1]},po shkoj\n"
    reference = write(tmp_path / "ref", {"aln.csv": rows})
    run = cli("check", "asr", write(tmp_path / "s", {f"{GENERAL}/aln.csv": rows}), "--reference", reference)
    assert "SECRET" not in run.fails(2, "aln.csv, line 3", "[row-without-name]").err


@pytest.mark.parametrize("names", [["a", "b"], ["1", "20"], ["9f3a", "beef"], [CLIPS[0], CLIPS[1][:-4]]])
def test_a_reference_may_name_its_clips_in_other_ways(score_asr, names):
    rows = f"audio_file\tsentence\n{names[0]}\tba ko\n{names[1]}\tti mu\n"
    assert score_asr({f"{GENERAL}/aln.tsv": rows.replace("mu", "xx")}, {"aln.tsv": rows}).scores["task1_wer"] == 0.25


def test_a_note_is_not_taken_for_an_id(tmp_path):
    notes = write(tmp_path, {"r.jsonl": jsonl({"1": "cough", "SECRET pain for two days": "b2"})}) / "r.jsonl"
    assert "SECRET" not in cli("check", LIGHT, notes, "--reference", notes).fails(2, "line 2", "[text-as-id]").err


def prepare(tmp_path, release, rows):
    corpus = write(tmp_path / "corpus", {f"sps-corpus-{release}-aln/ss-corpus-aln.tsv": HEADER + rows})
    return cli("prepare", "asr", corpus, "--split", "dev", "--output", tmp_path / "ref")


def test_the_rest_of_a_corpus_row_is_refused_by_line(tmp_path):
    run = prepare(tmp_path, "3.0", f"{CLIPS[0]}\tba\tdev\nSECRET-19\tko\tdev\n")
    assert "SECRET" not in run.fails(2, "line 3", "[row-without-name]").err


@pytest.mark.parametrize(
    ("release", "texts"), [("1.0-2025-09-05", ["ba <disfluency> ko", "<noise>"]), ("3.0", ["ba [disfluency] ko"])]
)
def test_markers_go_into_square_brackets_after_the_first_release(tmp_path, release, texts):
    run = prepare(tmp_path, release, f"{CLIPS[0]}\tba <disfluency> ko\tdev\n{CLIPS[1]}\t<noise>\tdev\n").ok()
    assert (tmp_path / "ref/aln.tsv").read_text(encoding="utf-8") == table("aln", texts)
    assert ("square brackets" in run.err) == (release == "3.0")

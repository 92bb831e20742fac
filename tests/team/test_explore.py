"""`explore`: its figures, its table and its audio files. test_explore_page.py tries the page."""

import csv
import random

import jiwer
import pytest

import speechboard
from explore_case import NOTES, OLD, asr_files, notes_files
from speechboard.core.files.output import RECORD
from speechboard.kinds.asr.team.alignment import steps_and_errors
from speechboard.kinds.registry import open_challenge
from speechboard.organiser.bundle.programs import kit_code, scoring_code
from support import GENERAL, LIGHT, cli, clip, files_in, jsonl, python, table, unzipped, write
from third_kind import ECHO, register_echo

COUNTS = ["errors", "words", "substitutions", "deletions", "insertions"]


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader(stream))


def test_the_command_lists_every_clip_of_every_system(tmp_path):
    systems, reference = asr_files(tmp_path)
    run = cli("explore", "asr", *systems, "--reference", reference, "--output", tmp_path / "out").ok()
    assert "Where the points go: old" in run.out and "quotes the references" in run.err
    assert set(files_in(tmp_path / "out")) == {"explore.html", "items.csv", RECORD}
    rows = rows_of(tmp_path / "out/items.csv")
    assert [row["system"] for row in rows] == ["old", "new"] * 7
    assert rows[0] == {
        "system": "old",
        "folder": GENERAL,
        "language": "aln",
        "id": clip("aln", 1),
        "errors": "2",
        "wer": "0.5",
        "cer": "0.363636",
        "words": "4",
        "substitutions": "1",
        "deletions": "1",
        "insertions": "0",
        "error_kinds": "substitute; delete",
        "causes": "",
        "reference": "ba ko ti mu",
        "prediction": "ba go ti",
    }
    unsubmitted = next(row for row in rows if (row["system"], row["language"]) == ("new", "sco"))
    assert (unsubmitted["prediction"], unsubmitted["wer"], unsubmitted["error_kinds"]) == ("", "1", "not_sent")


def test_the_clips_add_up_to_the_scores(examples, tmp_path):
    submission, reference = examples["asr"] / "dev/submission", examples["asr"] / "dev/reference"
    exploration = speechboard.explore("asr", submission, reference=reference, output=tmp_path)
    result = speechboard.score("asr", submission, reference=reference)
    sums = exploration.items.groupby(["folder", "language"])[COUNTS].sum()
    scored = result.languages.query("attempted").set_index(["folder", "language"])[COUNTS]
    assert sums.to_dict() == scored.to_dict() and sums.errors.sum() > 0
    assert exploration.systems[0].result.scores == result.scores


def test_languages_are_sorted_by_gain_or_else_weakest_first(tmp_path):
    systems, reference = asr_files(tmp_path)
    languages = speechboard.explore("asr", systems, reference=reference, output=tmp_path / "out").systems[0].languages
    assert [each.part.subset for each in languages] == ["sco", "aln", "ush"]
    assert [each.gain for each in languages] == pytest.approx([1 - 1 / 4, 0.5 - 5 / 11, 0.7 - 2 / 3])
    (reference / "baseline.tsv").unlink()
    languages = speechboard.explore("asr", systems, reference=reference, output=tmp_path / "out").systems[0].languages
    assert [(each.part.subset, each.gain) for each in languages] == [("ush", None), ("aln", None), ("sco", None)]


def test_a_refusal_names_its_system_and_leaves_no_earlier_page(tmp_path):
    systems, reference = asr_files(tmp_path)
    arguments = ("explore", "asr", *systems, "--reference", reference, "--output", tmp_path / "out")
    cli(*arguments).ok()
    (systems[1] / GENERAL / "aln.tsv").unlink()
    assert "system new" in cli(*arguments).err
    assert files_in(tmp_path / "out") == {}


def test_a_formula_stays_text(tmp_path):
    systems, reference = asr_files(tmp_path, OLD | {f"{GENERAL}/sco.tsv": table("sco", ["=1+1", "aye"])})
    exploration = speechboard.explore("asr", systems[0], reference=reference, output=tmp_path / "out")
    assert "'=1+1" in [row["prediction"] for row in rows_of(exploration.table)]
    assert "=1+1" in list(exploration.items.prediction)


def explored_notes(submission, reference, folder):
    return speechboard.explore(LIGHT, submission, reference=reference, output=folder / "out", ner_model="none")


def test_a_concept_is_unsupported_only_if_its_own_transcript_lacks_it(tmp_path):
    first, second = rows_of(explored_notes(*notes_files(tmp_path), tmp_path).table)
    assert (first["shared"], first["missed"]) == ("cough (MeSH)", "fever (MeSH)")
    assert (first["extra"], first["unsupported"]) == ("follow-up (MeSH); nausea (MeSH); rash (MeSH)", "rash (MeSH)")
    assert (second["extra"], second["unsupported"]) == ("rash (MeSH)", "")
    assert first["reference"] == "Cough and fever. Plan: rest."


def test_without_transcripts_nothing_is_unsupported(tmp_path):
    submission, reference = notes_files(tmp_path, transcripts=False)
    text_files = write(tmp_path / "texts", {f"{name}.txt": note for name, note in NOTES.items()})
    for given in (reference, reference / "references.jsonl", text_files, NOTES):
        exploration = explored_notes(submission, given, tmp_path)
        assert "unsupported" not in exploration.table.read_text() and "rash (MeSH)" in exploration.items.extra[0]
        assert not any("transcripts" in warning for warning in exploration.warnings)
    write(reference, {"transcripts.jsonl": "{broken"})
    assert "The transcripts can't be read" in explored_notes(submission, reference, tmp_path).warnings[-1]


def recordings(folder, files, references):
    audio = write(folder / "audio", dict.fromkeys(files, ""))
    exploration = speechboard.explore("asr", [references], reference=references, output=folder / "out", audio=audio)
    return {key: path.relative_to(audio).as_posix() for key, path in exploration.recordings.items()}, exploration


def test_audio_is_found_flat_or_in_folders_and_in_any_format(tmp_path):
    references = {"aln": {"a.mp3": "ba", "b.mp3": "ko", "c.mp3": "ti"}}
    found, exploration = recordings(tmp_path, ["a.flac", "a.mp3", "aln/audios/B.WAV", "c.txt"], references)
    assert found == {("aln", "a.mp3"): "a.mp3", ("aln", "b.mp3"): "aln/audios/B.WAV"}
    assert exploration.warnings[-1] == "The audio folder has no file for 1 of 3 clips: c.mp3."


def test_a_clip_never_plays_the_audio_of_another_language(tmp_path):
    references = {code: {"1.mp3": "ba"} for code in ("aln", "sco", "bew")}
    found, _ = recordings(tmp_path, ["1.mp3", "corpus-1.0-aln/audios/1.mp3", "sco/1.mp3"], references)
    assert found == {("aln", "1.mp3"): "corpus-1.0-aln/audios/1.mp3", ("sco", "1.mp3"): "sco/1.mp3"}


def test_a_missing_audio_folder_is_named(tmp_path):
    systems, reference = asr_files(tmp_path)
    with pytest.raises(speechboard.SetupError, match=r"\[not-found\]"):
        speechboard.explore("asr", systems, reference=reference, output=tmp_path / "out", audio=tmp_path / "gone")


def test_a_kind_with_no_explorer_shows_its_metrics_and_texts(tmp_path, monkeypatch):
    register_echo(monkeypatch)
    write(tmp_path, {"challenge.yaml": ECHO, "ref/answers.txt": "a=yes\nb=no", "sub/answers.txt": "a=yes\nb=maybe"})
    exploration = speechboard.explore(tmp_path, tmp_path / "sub", reference=tmp_path / "ref", output=tmp_path / "out")
    rows = [(row["id"], row["accuracy"], row["prediction"]) for row in rows_of(exploration.table)]
    assert rows == [("a", "1", "yes"), ("b", "0", "maybe")]


@pytest.mark.parametrize("name", ["asr", LIGHT])
def test_a_kit_has_the_explorer_and_a_worker_has_none_of_it(name):
    folder = open_challenge(name).folder
    assert f"speechboard/kinds/{folder.name}/team/explore.py" in kit_code(folder)
    assert [path for path in scoring_code(folder) if "explor" in path or path.endswith((".js", ".css"))] == []


def test_the_kit_explores_on_its_own(tmp_path, monkeypatch):
    systems, reference = asr_files(tmp_path)
    cli("bundle", "asr", "--output", tmp_path / "bundle.zip").ok()
    bundle = write(tmp_path / "bundle", unzipped(tmp_path / "bundle.zip"))
    kit = next(bundle.rglob("kit.py"))
    monkeypatch.delenv("PYTHONPATH", raising=False)
    python(kit, "explore", *systems, "--reference", reference, "--output", tmp_path / "kit", cwd=tmp_path).ok()
    speechboard.explore(kit.parent, systems, reference=reference, output=tmp_path / "own")
    assert files_in(tmp_path / "kit") == files_in(tmp_path / "own")


def test_unofficial_scores_say_so_in_every_row(tmp_path):
    rows = rows_of(explored_notes(*notes_files(tmp_path), tmp_path).table)
    assert ["not official" in row["notice"] for row in rows] == [True, True]


def test_a_task_that_was_not_entered_says_so(tmp_path):
    systems, reference = asr_files(tmp_path)
    rows = speechboard.explore("asr", systems, reference=reference, output=tmp_path / "out").score_grid().rows
    assert next(row for row in rows if row[0].startswith("Task 3"))[1] == "not attempted"
    assert "attempted" not in rows[0][1]


def test_workers_change_no_byte(tmp_path):
    reference = {code: {f"{number}.mp3": f"Ba ko w{number}" for number in range(1500)} for code in ("aln", "sco")}
    system = {"aln": dict.fromkeys(reference["aln"], "ba ko"), "sco": dict.fromkeys(reference["sco"], "Bako w1")}
    for workers in (1, 2):
        speechboard.explore("asr", [system], reference=reference, output=tmp_path / str(workers), workers=workers)
    assert files_in(tmp_path / "1") == files_in(tmp_path / "2")


def test_a_partial_score_says_so_in_every_row(tmp_path):
    systems, reference = asr_files(tmp_path)
    exploration = speechboard.explore("asr", systems[0], reference=reference, output=tmp_path / "out", languages="sco")
    assert ["Only sco" in row["notice"] for row in rows_of(exploration.table)] == [True, True]


def test_the_table_tells_excel_its_encoding(tmp_path):
    systems, reference = asr_files(tmp_path)
    exploration = speechboard.explore("asr", systems, reference=reference, output=tmp_path / "out")
    assert exploration.table.read_bytes().startswith(b"\xef\xbb\xbfsystem,")


def test_a_transcript_supports_a_concept_with_any_ending(tmp_path):
    submission, reference = notes_files(tmp_path)
    write(submission, {"summaries.jsonl": jsonl({"1": "Rest.", "2": "Fever, allergy, cough, rash and pain."})})
    write(reference, {"transcripts.jsonl": jsonl({"2": "Fevers, allergies, coughing. I paint rashly."}, "transcript")})
    assert explored_notes(submission, reference, tmp_path).items.unsupported[1] == "pain (MeSH); rash (MeSH)"


def test_a_weak_attempt_does_not_count_for_the_best_gain(tmp_path):
    systems, reference = asr_files(tmp_path, OLD | {f"{GENERAL}/sco.tsv": table("sco", ["a b c", "d"])})
    languages = speechboard.explore("asr", systems, reference=reference, output=tmp_path / "out").systems[0].languages
    counted = {each.part.subset: [task.column.title[:6] for task in each.tasks] for each in languages}
    assert counted == {"aln": ["Task 1", "Task 2"], "sco": ["Task 1"], "ush": ["Task 4"]}


def test_alignments_are_those_of_jiwer():
    draw = random.Random(0)
    for _ in range(300):
        said, heard = (draw.choices(["a", "b", "ko", "ti"], k=draw.randint(1, 90)) for _ in range(2))
        steps = ""
        for chunk in jiwer.process_words(" ".join(said), " ".join(heard)).alignments[0]:
            steps += chunk.type[0] * max(
                chunk.ref_end_idx - chunk.ref_start_idx, chunk.hyp_end_idx - chunk.hyp_start_idx
            )
        assert steps_and_errors(said, heard)[0] == steps

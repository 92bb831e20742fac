"""What a team is told when it scores at home, and slips."""

import shutil

import pytest

import speechboard
from explore_case import OLD, REFERENCE, asr_files
from speechboard.kinds.registry import built_in, open_challenge
from speechboard.organiser.bundle.programs import kit_code, scoring_code
from speechboard.team.cli import kit
from support import GENERAL, SMALL, cli, table, write


def test_a_language_that_was_not_chosen_is_not_called_lacking(tmp_path):
    submission = write(tmp_path / "sub", OLD | {f"{GENERAL}/bew.tsv": table("bew", ["ba"])})
    result = speechboard.score("asr", submission, reference=write(tmp_path / "ref", REFERENCE), languages="sco")
    lacking = [warning for warning in result.warnings if "lacks the language" in warning]
    assert lacking == [f"Not scored, because this reference set lacks the language: {GENERAL}/bew.tsv."]


def test_a_submission_without_the_chosen_language_is_told_so(tmp_path):
    (_, only_aln), reference = asr_files(tmp_path)
    with pytest.raises(speechboard.Refused, match="not among the chosen languages"):
        speechboard.score("asr", only_aln, reference=reference, languages="sco")


def test_one_table_is_told_the_flag_for_its_language(tmp_path):
    (old, _), reference = asr_files(tmp_path)
    assert "--language sco" in speechboard.score("asr", old / GENERAL / "sco.tsv", reference=reference).warnings[0]


def test_a_swapped_submission_and_reference_get_one_line(tmp_path, examples):
    small = {f"{SMALL}/aln.tsv": table("aln", list("abcd")), f"{SMALL}/sco.tsv": table("sco", list("ab"))}
    (submission, _), reference = asr_files(tmp_path, OLD | small)
    with pytest.raises(speechboard.SetupError, match=r"1 problem.*\n.*swap the submission"):
        speechboard.score("asr", reference, reference=submission)
    with pytest.raises(speechboard.Refused, match=r"1 problem.*\n.*swap the submission"):
        speechboard.score("asr", examples["asr"] / "dev/reference", reference=tmp_path / "new")


@pytest.mark.parametrize("command", ["score", "explore", "compare", "check", "pack", "prepare", "submit"])
@pytest.mark.parametrize("name", [*built_in(), "../challenge.yaml"])
def test_a_kit_says_to_leave_the_challenge_out(command, name, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SystemExit, match="2"):
        kit.main(tmp_path, [command, name, "--help"])
    assert "leave this argument out" in capsys.readouterr().err


def test_a_kit_takes_a_folder_or_an_output_that_is_named_like_a_challenge(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "asr").mkdir()
    with pytest.raises(SystemExit, match="0"):
        kit.main(tmp_path, ["score", "asr", "--output", "betrac-lightweight", "--help"])


@pytest.mark.parametrize("name", sorted(built_in().keys() - {"wer"}))
def test_the_flags_stay_with_the_organiser(name):
    folder = open_challenge(name).folder
    assert [path for path in kit_code(folder) | scoring_code(folder) if "suspect" in path] == []


@pytest.mark.parametrize("name", sorted(built_in()))
def test_a_built_in_file_passes_the_checks_that_a_run_spares_it(name, tmp_path):
    copy = shutil.copytree(built_in()[name].parent, tmp_path / "copy") / built_in()[name].name
    assert open_challenge(copy).settings.stated == open_challenge(built_in()[name]).settings.stated


def test_a_task_folder_is_scored_as_an_upload_that_holds_it(tmp_path):
    (old, _), reference = asr_files(tmp_path)
    whole = speechboard.score("asr", old, reference=reference)
    general = speechboard.score("asr", old / GENERAL, reference=reference)
    assert (general.scores["task1_wer"], general.scores["task4_wer"]) == (whole.scores["task1_wer"], 1)
    small = speechboard.score("asr", shutil.copytree(old / GENERAL, tmp_path / SMALL), reference=reference)
    assert (small.scores["small_model_wer"], small.scores["task1_wer"]) == (whole.scores["task1_wer"], 1)
    packed = speechboard.pack("asr", old / GENERAL, reference=reference, output=tmp_path / "general.zip")
    assert packed.files == (f"{GENERAL}/aln.tsv", f"{GENERAL}/sco.tsv")


def test_a_whole_upload_may_be_named_like_a_task_folder(tmp_path):
    (old, _), reference = asr_files(tmp_path)
    whole = speechboard.score("asr", old, reference=reference)
    renamed = speechboard.score("asr", shutil.copytree(old, tmp_path / SMALL), reference=reference)
    assert (renamed.scores, renamed.warnings) == (whole.scores, whole.warnings)


@pytest.mark.parametrize("text", ["", "ba"])
def test_pack_says_to_upload_only_a_zip_that_has_text(tmp_path, text):
    entry = write(tmp_path / "sub", {f"{GENERAL}/aln.tsv": table("aln", [text])})
    run = cli("pack", "asr", entry, "--reference", write(tmp_path / "ref", REFERENCE), "--output", tmp_path / "s.zip")
    run.ok()
    assert ("Upload " in run.out) == bool(text)

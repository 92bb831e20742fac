import json
import sys

import pytest

from speechboard.core.files.output import Output
from support import GENERAL, LIGHT, NO_NER, cli, declaration, files_in, read_json, unzipped, write, zipped

LOCAL = ("--engine", "local")


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    path = tmp_path_factory.mktemp("bundle") / "asr.zip"
    cli("bundle", "asr", "--image", "example/asr:1", "--output", path).ok()
    return path


@pytest.fixture
def upload(examples):
    return files_in(examples["asr"] / "dev/submission")


@pytest.mark.parametrize("name", ["asr", LIGHT, "betrac-heavyweight"])
def test_dry_run_and_score_agree(examples, tmp_path, name):
    flags, test = NO_NER * (name != "asr"), examples[name] / "test"
    upload = zipped(tmp_path / "upload.zip", files_in(test / "submission"))
    cli("bundle", name, "--unseal", "--output", tmp_path / "b.zip", *flags).ok()
    run = cli("dry-run", tmp_path / "b.zip", upload, "--phase", "test", "--output", tmp_path / "worker", *LOCAL).ok()
    expected = cli("score", name, upload, "--reference", test / "reference", "--json", *flags).scores
    assert read_json(tmp_path / "worker/scores.json") == expected
    assert "the team sees this" in run.out and "[public]" in run.out


def test_a_sealed_phase_gives_coverage_and_hides_its_logs(bundle, examples, tmp_path):
    run = cli("dry-run", bundle, examples["asr"] / "test/submission", "--phase", "Test", "--output", tmp_path, *LOCAL)
    assert "hidden from the team by hide_output" in run.ok().out
    assert read_json(tmp_path / "scores.json") == {
        **dict.fromkeys(["task1_wer", "task4_wer", "small_model_wer"], 999999),
        **dict.fromkeys(["task2_improvement", "task3_improvement"], -999999),
        "coverage": 1.0,
    }


def test_a_sealed_phase_without_a_placeholder_fails(bundle, upload, tmp_path):
    files = unzipped(bundle) | {"scoring_program/score.py": writing('{"task1_wer": 999999, "coverage": 1}')}
    arguments = zipped(tmp_path / "b.zip", files), zipped(tmp_path / "u.zip", upload), "--phase", "Test"
    cli("dry-run", *arguments, *LOCAL).fails(1, "no placeholder for task2_improvement")


def test_a_bad_zip_fails_with_its_reason(bundle, tmp_path):
    output = tmp_path / "out"
    Output(output, []).write({"scores.json": b"{}"})
    bad = zipped(tmp_path / "bad.zip", {f"{GENERAL}/aln.tsv": b"\xff"})
    assert "save it as UTF-8" in cli("dry-run", bundle, bad, "--output", output, *LOCAL).fails(1, "[not-utf8]").out
    assert not files_in(output)
    bad.write_bytes(bad.read_bytes()[:-9])
    cli("dry-run", bundle, bad, *LOCAL).fails(1, "truncated")
    cli("dry-run", bundle, bad, "--phase", "final", *LOCAL).fails(2, "dev, test")


def test_a_notes_test_phase_refuses_a_partial_file_and_a_cascade(examples, tmp_path):
    cli("bundle", LIGHT, "--image", "example/notes:1", "--output", tmp_path / "b.zip").ok()
    whole = files_in(examples[LIGHT] / "test/submission")
    partial = {"summaries.jsonl": whole["summaries.jsonl"].partition(b"\n")[2]}
    for files, cause in (
        (partial, "are missing"),
        (whole | {"system.json": declaration(pipeline="cascade")}, "cascade"),
    ):
        cli("dry-run", tmp_path / "b.zip", zipped(tmp_path / "u.zip", files), "--phase", "test", *LOCAL).fails(1, cause)


@pytest.mark.parametrize("stray", ["metadata.yaml", "metadata"])
def test_an_uploads_own_code_never_runs_and_costs_no_entry(bundle, upload, tmp_path, stray):
    code = f"open({str(tmp_path / 'ran')!r}, 'w')"
    extras = {stray: "command: python3 /app/program/own.py", "own.py": code, "yaml.py": code, "sitecustomize.py": code}
    run = cli("dry-run", bundle, zipped(tmp_path / "u.zip", upload | extras), *LOCAL).ok()
    assert "task1_wer" in run.out
    assert not (tmp_path / "ran").exists()


def writing(scores, name="scores.json"):
    return f"import sys; open(sys.argv[2] + '/{name}', 'w').write({scores!r})"


@pytest.mark.parametrize(
    ("program", "cause"),
    [
        (writing('{"task1_wer": NaN}'), "not a finite number"),
        (writing('{"task1_wer": "0.5"}'), "not a finite number"),
        (writing('{"task1_wer": 1e10}'), "not a finite number"),
        (writing('{"task1_wer": 0.5, "other": 1}'), "no column"),
        (writing('{"coverage": 1}'), "primary score"),
        (writing("", "metadata"), "worker's own"),
        ("", "missing"),
        ("import time; time.sleep(60)", "time limit"),
    ],
)
def test_what_the_platform_would_swallow_fails(bundle, upload, tmp_path, program, cause):
    files = unzipped(bundle) | {"scoring_program/score.py": program, "ingestion_program/ingest.py": ""}
    if cause == "time limit":
        files["competition.yaml"] = files["competition.yaml"].replace(b"limit: 600", b"limit: 1")
    cli("dry-run", zipped(tmp_path / "b.zip", files), zipped(tmp_path / "u.zip", upload), *LOCAL).fails(1, cause)


def test_an_unquoted_date_fails(bundle, upload, tmp_path):
    files = unzipped(bundle)
    files["competition.yaml"] = files["competition.yaml"].replace(b"'2025-11-30 23:59:59'", b"2025-11-30 23:59:59")
    cli("dry-run", zipped(tmp_path / "b.zip", files), zipped(tmp_path / "u.zip", upload), *LOCAL).fails(2, "in quotes")


RECORDING_ENGINE = """\
import json, sys
print(json.dumps(sys.argv[1:]), file=open(sys.argv[0] + ".log", "a"))
for argument in sys.argv:
    if ":/app/output" in argument and "/app/input" in sys.argv:
        open(argument.removeprefix("--volume=").partition(":")[0] + "/scores.json", "w").write('{"task1_wer": 1}')
"""


def test_docker_is_the_default_for_an_image_and_gets_a_workers_mounts(bundle, upload, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    cli("dry-run", bundle, zipped(tmp_path / "u.zip", upload)).fails(2, "docker", "--engine local")
    (write(tmp_path, {"docker": f"#!{sys.executable}\n{RECORDING_ENGINE}"}) / "docker").chmod(0o755)
    cli("dry-run", bundle, tmp_path / "u.zip").ok()
    _, ingestion, scoring = map(json.loads, (tmp_path / "docker.log").read_text().splitlines())
    for call, own in ((ingestion, {"/app/ingested_program"}), (scoring, {"/app/input", "/app/shared"})):
        mounts = {argument.split(":")[1] for argument in call if argument.startswith("--volume")}
        assert mounts == {"/app/program", "/app/output", "/app/data"} | own
        assert {"--network=none", "--cap-drop=DAC_OVERRIDE", "--platform=linux/amd64", "example/asr:1"} <= set(call)

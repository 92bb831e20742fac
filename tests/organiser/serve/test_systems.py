"""Systems as submissions, with an engine that records its calls and runs the script as a plain process."""

import json
import os
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import yaml
from safetensors.numpy import save

import speechboard
from speechboard.core.counts import Options
from speechboard.core.pipeline import load_reference, open_evaluator, score_submission
from speechboard.core.problems import Refused, SetupError
from speechboard.core.result import public_files
from speechboard.kinds.registry import open_challenge
from speechboard.organiser.serve.systems import SystemRunner
from support import (
    LIGHT,
    SMALL_EDITION,
    baselines,
    cli,
    clip,
    declaration,
    jsonl,
    python,
    table,
    unzipped,
    write,
    zipped,
)

KEYS = "submission: system, system_image: example/run:1, system_limits: {seconds: 30, memory_mb: 700, size_mb: 3}"
EDITION = SMALL_EDITION.replace("end: 2030-02-10}", f"end: 2030-02-10, {KEYS}}}").replace("_mb: 500", "_mb: 1")
TRUTH = {code: [f"hidden{code} ba{'b' * n} ko ti" for n in range(3)] for code in ("aln", "bew", "ush")}
ENGINE = """
import json, os, subprocess, sys
arguments = sys.argv[1:]
with open(sys.argv[0] + ".log", "a") as log:
    print(json.dumps(arguments), file=log)
if os.environ.get("BROKEN") in arguments:
    sys.exit(125)
if arguments[0] == "image":
    print("ab" * 32)
if arguments[0] == "run":
    volumes = [each.removeprefix("--volume=").split(":") for each in arguments if each.startswith("--volume=")]
    outside = {inside: path for path, inside, _ in volumes}
    command = [outside.get(each, each) for each in arguments[arguments.index("--") + 2 :]]
    os.chdir(outside["/speechboard/system"])
    os.execvp("sh", ["sh", *command])
"""
# A recording holds the words that a system hears in it.
LISTEN = """
for folder in multilingual-general small-model; do
  mkdir "$2/$folder"
  for code in aln bew; do
    printf 'audio_file\\tsentence\\n' > "$2/$folder/$code.tsv"
    for path in "$1/$code"/*; do printf '%s\\t%s\\n' "${path##*/}" "$(cat "$path")" >> "$2/$folder/$code.tsv"; done
  done
done
"""
LISTEN_TO_VISITS = 'for path in "$1"/*; do name=${path##*/}; cp "$path" "$2/${name%.*}.txt"; done\n'
TELL = 'cat "$1"/*/*; cat "$1"/*/* >&2; heard=$(cat "$1"/aln/*)\n'


@pytest.fixture(autouse=True)
def runs(tmp_path, monkeypatch):
    """Puts the engine on the path, and returns what lists its runs of a script."""
    folder = write(tmp_path / "bin", {"podman": f"#!{sys.executable} -S\n{ENGINE}", "podman.log": ""})
    (folder / "podman").chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")
    monkeypatch.chdir(tmp_path)
    write(tmp_path, {"challenge.yaml": EDITION})
    for name, first in (("ref", 1), ("dev", 11)):
        tables = {f"{code}.tsv": table(code, texts, first) for code, texts in TRUTH.items()}
        write(tmp_path / name, tables | {"baseline.tsv": baselines(aln=0.9, bew=0.5, ush=1)})
        for code, texts in TRUTH.items():
            write(tmp_path / f"{name}-audio", {clip(code, n): text for n, text in enumerate(texts, first)})
    log = folder / "podman.log"
    return lambda: [call for call in map(json.loads, log.read_text().splitlines()) if "run.sh" in call]


def runner(engine="podman"):
    challenge = open_challenge("challenge.yaml")
    reference = load_reference(challenge, Path("ref"))
    return SystemRunner(challenge, challenge.settings.phase("test"), reference, Path("ref-audio"), engine, Path("up"))


def run(files, name="ash"):
    return runner().run(zipped(Path(f"up/{name}.zip"), files))


def refusal(files):
    with pytest.raises(Refused) as refused:
        run(files)
    return str(refused.value)


def ranked(challenge="challenge.yaml", **options):
    speechboard.rank(challenge, "up", reference="ref", phase="test", output="ranked", **options)
    return Path("ranked/standings.csv").read_text()


def kept(name):
    (path,) = Path("up/system-runs").glob(f"*/{name}")
    return path


def weights(parameters):
    return {"config.json": '{"model_type": "m"}', "model.safetensors": save({"w": np.zeros(parameters, np.float32)})}


def test_the_output_is_the_entry_and_rank_confirms_the_prize(runs):
    entry = run({"wrapper/run.sh": f'ls "$1/aln"\n{LISTEN}', **{f"wrapper/{k}": v for k, v in weights(9).items()}})
    assert entry.parts["small-model/aln"] == {clip("aln", n): text for n, text in enumerate(TRUTH["aln"], 1)}
    assert ".mp3" in kept("run.log").read_text() and "spontaneous" not in kept("run.log").read_text()
    (call,) = runs()
    assert {"--network=none", "--read-only", "--memory=700m", f"sha256:{'ab' * 32}"} <= set(call)
    standings = ranked()
    assert "USD 100" in standings and "USD 50" in standings and "provisional" not in standings


@pytest.mark.parametrize("script", [LISTEN, "exit 3"])
def test_a_system_with_a_result_is_not_run_again(runs, script):
    outcomes = []
    for name in ("ash", "ash", "birch"):
        try:
            outcomes.append(run({"run.sh": script}, name))
        except Refused as refused:
            outcomes.append(str(refused))
    assert len(runs()) == 1 and outcomes == [outcomes[0]] * 3


def test_a_run_that_was_killed_before_its_result_is_made_again(runs):
    run({"run.sh": LISTEN})
    kept("result.json").unlink()
    with pytest.raises(SetupError, match=r"\[system-not-run\]"):
        ranked()
    assert run({"run.sh": LISTEN}).coverage == 6 / 9 and len(runs()) == 2 and "USD 100" in ranked()


@pytest.mark.parametrize(
    ("ending", "code"),
    [
        ("exit 77", "system-crashed"),
        ("exit 125", "system-crashed"),
        ("no-such-program", "system-crashed"),
        ("kill -9 $$", "system-out-of-memory"),
        ('echo "$heard" > "$2/$heard.tsv"', "system-output-invalid"),
    ],
)
def test_a_refusal_tells_only_the_kind_of_failure(ending, code):
    told = refusal({"run.sh": TELL + ending})
    assert f"[{code}]" in told and "hidden" not in told and "77" not in told
    assert "hiddenaln" in kept("run.log").read_text()


def test_nothing_of_the_output_is_on_the_page_or_in_the_standings():
    smuggle = 'echo x > "$2/$heard.log"; echo "{\\"team\\": \\"$heard\\", \\"$heard\\": 1}" > "$2/system.json"\n'
    smuggle += 'for word in $heard; do printf "$word.mp3\\tx\\n"; done | head -n 1 >> "$2/small-model/aln.tsv"\n'
    drop_a_row = 'head -n 3 "$2/small-model/bew.tsv" > "$2/t"; mv "$2/t" "$2/small-model/bew.tsv"'
    entry = run({"run.sh": TELL + LISTEN + smuggle + drop_a_row, "system.json": '{"team": "Ash"}'})
    challenge = open_challenge("challenge.yaml")
    evaluator = open_evaluator(challenge, load_reference(challenge, Path("ref")), Options())
    result = score_submission(challenge, evaluator, entry, detailed=True)
    page = public_files(result.report, entry.receipt)["detailed_results.html"].decode()
    assert entry.team == "Ash" and "count as blank in: small-model/bew" in page
    assert not any(word in page + ranked() for word in ("hiddenaln", "hiddenbew", ".mp3", ".tsv"))


def test_a_slow_system_is_stopped():
    Path("challenge.yaml").write_text(EDITION.replace("seconds: 30", "seconds: 1"))
    assert "[system-too-slow]" in refusal({"run.sh": "sleep 600"})


@pytest.mark.parametrize(
    ("files", "code"),
    [
        ({"run.sh": LISTEN, ".git/zeros": bytes(3_000_001)}, "system-too-large"),
        ({"run.sh": "true\r\n"}, "windows-line-ends"),
        ({"multilingual-general/aln.tsv": table("aln", ["a"])}, "no-script"),
        ({"run.sh": LISTEN, "a/b": "", "a\\b\\c": ""}, "path-clash"),
        ({"run.sh": LISTEN, "answers": table("aln", TRUTH["aln"])}, "reference-exposed"),
    ],
)
def test_a_bad_upload_is_refused_without_a_run(runs, files, code):
    assert f"[{code}]" in refusal(files) and not runs()


def test_no_file_is_unpacked_outside_the_systems_folder(tmp_path):
    run({"run.sh": f"find . -type f\n{LISTEN}", "../../outside": "x", str(tmp_path / "absolute"): "x"})
    assert "./outside" in kept("run.log").read_text() and not (tmp_path / "absolute").exists()


@pytest.mark.parametrize("broken", ["image", "run", "run.sh"])
def test_a_fault_of_the_machine_leaves_no_result(monkeypatch, broken):
    monkeypatch.setenv("BROKEN", broken)
    with pytest.raises(SetupError):
        run({"run.sh": LISTEN})
    monkeypatch.delenv("BROKEN")
    assert run({"run.sh": LISTEN}).filled_parts


def test_no_upload_runs_outside_a_container():
    with pytest.raises(SetupError, match=r"\[needs-container\]"):
        runner("local")


def test_a_large_model_loses_its_task_and_a_small_one_with_the_same_output_does_not():
    large = run({"run.sh": LISTEN, **weights(300_000)}, "large")
    small = run({"run.sh": LISTEN, **weights(9)}, "small")
    assert list(large.forfeits) == ["task3"] and "not under 1 MB" in str(large.receipt) and not small.forfeits
    winners = [line for line in ranked().splitlines() if "USD 50" in line]
    assert len(winners) == 1 and "small" in winners[0] and "provisional" not in winners[0]


def test_a_later_system_that_failed_was_cancelled_or_waits_leaves_the_earlier_entry():
    run({"run.sh": LISTEN}, "1_ash_PhaseId2_2030-02-01_10-00_a")
    with pytest.raises(Refused):
        run({"run.sh": "exit 1"}, "2_ash_PhaseId2_2030-02-02_10-00_a")
    zipped(Path("up/3_ash_PhaseId2_2030-02-03_10-00_a.zip"), {"run.sh": "never run"})
    rows = ["Submission ID,File Name,Owner,Created When,Status,Phase"]
    for number, state in enumerate(("Finished", "Finished", "Cancelled"), 1):
        rows.append(f"{number},a.zip,ash,2030-02-0{number}T10:00:00Z,{state},Test")
    write(Path("up"), {"export.csv": "\n".join(rows)})
    assert "USD 100" in ranked() and "1 counts" in Path("ranked/flags.csv").read_text()
    write(Path("up"), {"export.csv": "\n".join(rows).replace("Cancelled", "Submitting")})
    assert "ash" in ranked() and "USD 100" not in ranked()


def test_notes(runs):
    speechboard.init(LIGHT, "notes")
    path = Path("notes/challenge.yaml")
    stated = yaml.safe_load(path.read_text())
    stated["phases"]["test"] |= yaml.safe_load(f"{{{KEYS}}}")
    stated["track"]["max_parameters"] = 10_000
    path.write_text(yaml.safe_dump(stated | {"ner_model": "none"}, sort_keys=False))
    notes = {"visit-1": "Subjective: a dry cough", "visit-2": "Subjective: a high fever"}
    shutil.rmtree("ref")
    write(Path("ref"), {"references.jsonl": jsonl(notes)})
    write(Path("ref-audio"), {f"{name}.wav": note for name, note in notes.items()})
    challenge = open_challenge(path)
    reference = load_reference(challenge, Path("ref"))
    systems = SystemRunner(
        challenge, challenge.settings.phase("test"), reference, Path("ref-audio"), "podman", Path("up")
    )
    for files, code in ((weights(20_000), "model-too-large"), ({"system.json": declaration()}, "track-rule-broken")):
        with pytest.raises(Refused, match=code):
            systems.run(zipped(Path("up/birch.zip"), {"run.sh": LISTEN_TO_VISITS, **files}))
    assert not runs()
    entry = systems.run(zipped(Path("up/ash.zip"), {"run.sh": LISTEN_TO_VISITS, **weights(9)}))
    assert entry.parts == {"notes": notes} and "visit" not in f"{entry.receipt}{entry.warnings}"
    assert "ash" in ranked(path) and json.loads(kept("verdict.json").read_text())["passed"]


@pytest.fixture
def kit():
    references = ("--reference", "dev=dev", "--reference", "test=ref")
    cli("bundle", "challenge.yaml", *references, "--output", "bundle.zip").ok()
    write(Path("bundle"), unzipped("bundle.zip"))
    folder = yaml.safe_load(Path("bundle/competition.yaml").read_text())["phases"][1]["starting_kit"]
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    return lambda *arguments: python(Path("bundle", folder, "kit.py"), *arguments, env=environment)


def test_the_kit_packs_and_tries_a_system_and_a_worker_accepts_it(kit):
    write(Path("mine"), {"run.sh": f"echo my log\n{LISTEN}", ".git/config": "x", ".env": "x", "venv/pyvenv.cfg": ""})
    Path("mine/model").symlink_to(write(Path("elsewhere"), {"a/b/c/weights": "w"}).resolve())
    for _ in range(2):
        assert ".git" in kit("pack", "mine", "--output", "mine/system.zip").ok().out
    assert set(unzipped("mine/system.zip")) == {"run.sh", "model/a/b/c/weights"}
    tried = kit("try", "mine", "--audio", "dev-audio", "--reference", "dev", "--engine", "podman").ok()
    assert "| my log" in tried.err and "Coverage: 66.7%" in tried.out
    assert "example/run:1" in Path("bundle/pages/submission.md").read_text()

    rehearsal = speechboard.dry_run("bundle.zip", "mine/system.zip", phase="test", engine="local")
    assert rehearsal.scores["task1_wer"] == 999999 and "A worker only checks it" in rehearsal.logs[0][1]
    predictions = zipped(Path("predictions.zip"), {"multilingual-general/aln.tsv": table("aln", ["a"])})
    cli("dry-run", "bundle.zip", predictions, "--phase", "test", "--engine", "local").fails(1, "[no-script]")


@pytest.mark.parametrize(("script", "code"), [("\n", "no-script"), ("\ufeffecho a\n", "byte-order-mark")])
def test_a_script_that_cannot_run_is_not_packed(script, code):
    write(Path("mine"), {"run.sh": script})
    cli("pack", "challenge.yaml", "mine", "--reference", "ref", "--phase", "test").refused(f"[{code}]")


def test_a_stub_in_place_of_the_weights_is_not_packed():
    stub = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n"
    write(Path("mine"), {"run.sh": "echo a\n", "model.safetensors": stub})
    cli("pack", "challenge.yaml", "mine", "--reference", "ref", "--phase", "test").refused("[lfs-pointer]")


def test_a_placeholder_is_no_token():
    write(Path("mine"), {"run.sh": "echo a\n", "README.md": f"HF_TOKEN=hf_{'x' * 34}\n"})
    assert "Upload " in cli("pack", "challenge.yaml", "mine", "--reference", "ref", "--phase", "test").ok().out
    assert "README.md" in unzipped("submission.zip")


def test_a_token_is_never_packed():
    write(Path("mine"), {"run.sh": f"export HF_TOKEN=hf_{'abcdefghijklmnopq' * 2}\n"})
    cli("pack", "challenge.yaml", "mine", "--reference", "ref", "--phase", "test").refused("[secret-in-system]")
    assert not Path("submission.zip").exists()

"""`reproduce` with plain processes, and with an engine that only records its calls."""

import io
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

import speechboard
from speechboard.core.problems import SetupError
from speechboard.organiser.reproduce.system_folder import model_checks
from speechboard.organiser.verify.model import read_model
from speechboard.organiser.verify.model_rules import ParameterRule
from speechboard.team.sandbox.disguise import salted
from speechboard.team.sandbox.sandbox import LocalSandbox
from support import (
    GENERAL,
    LIGHT,
    NO_NER,
    SMALL,
    baselines,
    cli,
    clip,
    files_in,
    jsonl,
    read_json,
    table,
    write,
    zipped,
)

CODES, CLIPS = ("aln", "bew"), 24
TRUTH = {code: [f"{code} ba{'b' * n} ko ti mu" for n in range(CLIPS)] for code in CODES}
HEARD = {code: [text.replace("mu", "xo") for text in texts] for code, texts in TRUTH.items()}
# A recording holds the words that an honest system hears in it. `answer` is each test's own.
SYSTEM = """
import json, os, sys
from pathlib import Path
audio, output = map(Path, sys.argv[1:])
answers = json.loads(Path("answers.json").read_text())
print("saw", json.dumps([str(path.relative_to(audio)) for path in audio.rglob("*") if path.is_file()]))
print("task", os.environ.get("SPEECHBOARD_TASK"))
for language in audio.iterdir():
    rows = "".join(f"{{path.name}}\\t{{ {answer} }}\\n" for path in language.iterdir())
    for folder in ("multilingual-general", "small-model"):
        (output / folder).mkdir(exist_ok=True)
        (output / folder / f"{{language.name}}.tsv").write_text("audio_file\\tsentence\\n" + rows)
"""
HONEST = "path.read_text()"
RECORDING_ENGINE = """
import json, os, sys, time
with open(sys.argv[0] + ".log", "a") as log:
    print(json.dumps(sys.argv[1:]), file=log)
broken = os.environ.get("BROKEN", "")
if broken == sys.argv[1]:
    sys.exit("the engine's own complaint")
if sys.argv[1] == "info":
    print(os.environ.get("SECURITY_OPTIONS", "[]"))
if sys.argv[1] == "image":
    print("ab" * 32)
if "run.sh" in sys.argv:
    time.sleep(60 if broken == "hang" else 0)
    sys.exit(137)
"""


def by_name(texts):
    return {clip(code, n): text for code in CODES for n, text in enumerate(texts[code], 1)}


@dataclass
class Case:
    folder: Path
    edition: Path

    def submit(self, texts, folders=(GENERAL,)):
        tables = {f"{folder}/{code}.tsv": table(code, texts[code]) for code in CODES for folder in folders}
        zipped(self.folder / "all/a.zip", tables)
        write(self.folder / "system", {"answers.json": json.dumps(by_name(texts))})

    def system(self, answer=HONEST, script=f'exec "{sys.executable}" main.py "$@"'):
        write(self.folder / "system", {"run.sh": script, "main.py": SYSTEM.format(answer=answer)})

    def arguments(self, *flags, engine="local"):
        folders = ["--system", "system", "--audio", "audio", "--reference", "ref", "--output", "verdicts"]
        return ["reproduce", self.edition, "all/a.zip", *folders, *(["--engine", engine] if engine else []), *flags]

    def run(self, *flags, engine="local"):
        return cli(*self.arguments(*flags, engine=engine))

    def call(self, **options):
        folders = {"system": "system", "audio": "audio", "reference": "ref", "output": "verdicts", "engine": "local"}
        return speechboard.reproduce(self.edition, "all/a.zip", **(folders | options))

    @property
    def stored(self):
        (file,) = (self.folder / "verdicts").glob("verdict*")
        return read_json(file)["checks"]


@pytest.fixture
def case(tmp_path, edition, monkeypatch):
    lines = edition.read_text().replace(", ignores: [unseen]", "").splitlines(keepends=True)
    edition.write_text("".join(line for line in lines if "unseen" not in line))
    edition.write_text(edition.read_text().replace("2030-", "2020-"))  # an open phase awards no prize
    monkeypatch.chdir(tmp_path)
    tables = {f"{code}.tsv": table(code, TRUTH[code]) for code in CODES}
    write(tmp_path / "ref", tables | {"baseline.tsv": baselines(aln=0.9, bew=0.5)})
    write(tmp_path / "audio", by_name(HEARD) | tables)
    made = Case(tmp_path, edition)
    made.submit(HEARD)
    made.system()
    return made


@pytest.fixture
def engine(tmp_path, monkeypatch):
    """Puts a recording docker and podman on the path, and returns what reads their calls."""
    folder = write(tmp_path / "bin", dict.fromkeys(("docker", "podman"), f"#!{sys.executable}\n{RECORDING_ENGINE}"))
    for program in folder.iterdir():
        program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")
    return lambda: [json.loads(line) for log in folder.glob("*.log") for line in log.read_text().splitlines()]


@pytest.fixture
def contained(monkeypatch):
    """Options that run the script as a plain process, in the folder that a container would get."""
    monkeypatch.setattr("speechboard.team.sandbox.sandbox.ContainerSandbox", lambda _, image, job: LocalSandbox(job))
    return {"engine": "podman", "image": "team:1"}


def said_by_rank(case):
    run = cli("rank", case.edition, "all", "--reference", "ref", "--verdicts", "verdicts", "--output", "ranked").ok()
    return " ".join((run.out + run.err).split())


def seen(run):
    return json.loads(run.log.splitlines()[0].removeprefix("saw "))


def statuses(result):
    return {check.status for check in result.checks.values()}


def prizes(case):
    cli("rank", case.edition, "all", "--reference", "ref", "--verdicts", "verdicts", "--output", "ranked").ok()
    return Path("ranked/standings.csv").read_text()


def test_an_honest_entry_passes_and_rank_confirms_its_prize(case, contained):
    run = case.run("--image", "team:1", engine="podman").ok()
    assert "a prize in task1 is confirmed" in run.out and "task3" not in run.out and "48 recordings" in run.err
    record = case.stored["rerun task1"]["details"]["reproduce"]
    (only,) = record["runs"]
    assert only["status"] == 0 and only["seconds"] >= 0 and "task None" in Path("verdicts", only["log"]).read_text()
    assert "USD 100" in prizes(case) and "provisional" not in prizes(case)


def test_a_local_pass_confirms_no_prize_and_rank_says_why(case, contained):
    run = case.run().ok()
    assert "is confirmed" not in run.out and "--engine local confirms nothing" in run.out and "no sandbox" in run.err
    assert "provisional" in prizes(case) and "passed with --engine local" in said_by_rank(case)
    (own,) = Path("verdicts").glob("verdict*")
    shutil.copy(own, "verdicts/sent-along.json")
    assert case.call(**contained).verdict.confirms("task1") and case.call().verdict.confirms("task1")
    assert "provisional" not in prizes(case) and "--engine local" not in said_by_rank(case)


def test_a_local_pass_erases_only_a_local_failure(case, contained):
    case.submit(TRUTH)
    assert case.call(**contained).verdict.disqualified_because and case.call(output="own").verdict.disqualified_because
    case.system(f"{HONEST}.replace('xo', 'mu')")
    assert case.call().verdict.disqualified_because and not case.call(output="own").verdict.disqualified_because


def test_rank_flags_a_pass_on_a_sample_until_all_is_run(case, contained):
    case.call(sample=5, **contained)
    assert "provisional" not in prizes(case) and "on a sample only (--sample 5)" in said_by_rank(case)
    case.call(sample=CLIPS, **contained)
    case.call(sample=5, **contained)
    assert "sample only" not in said_by_rank(case)


@pytest.mark.parametrize("can_link", [True, False])
def test_the_script_gets_only_what_was_measured(case, contained, monkeypatch, can_link):
    left_out = dict.fromkeys([".git/weights", "model/.git/lfs/weights", "spare/1", "spare/2", "old.bin"], "weights")
    write(Path("system"), left_out | {"model/blobs/abc": "kept", "broken.tgz": "no archive"})
    Path("system/model/model.bin").symlink_to("blobs/abc")
    case.system(script="find . -type f | sort; cat model/model.bin")
    if not can_link:
        monkeypatch.setattr(Path, "hardlink_to", lambda *_: os.link("nowhere", "else"))
    log = case.call(exclude=["spare", "old.bin"], **contained).runs[0].log
    assert log.split() == ["./answers.json", "./broken.tgz", "./main.py", "./model/blobs/abc", "./run.sh", "kept"]
    assert all(Path("system", name).read_text() == "weights" for name in left_out)


@pytest.mark.parametrize("suffix", ["safetensors", "gguf"])
def test_excluded_tensors_reach_the_script_as_zeros(case, contained, tmp_path, suffix):
    tensors = {"talker.w": np.full(64, 7, np.float32), "thinker.w": np.full(64, 3, np.float32)}
    file = Path(f"system/model.{suffix}")
    if suffix == "gguf":
        writer = pytest.importorskip("gguf").GGUFWriter(file, "llama")
        for name, tensor in tensors.items():
            writer.add_tensor(name, tensor)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()
    else:
        pytest.importorskip("safetensors.numpy").save_file(tensors, file, {"format": "np"})
    before = file.read_bytes()
    case.system(script=f'cp {file.name} "{tmp_path}/got"')
    case.call(exclude_tensors="talker.*", **contained)
    assert Path("got").read_bytes() == before.replace(tensors["talker.w"].tobytes(), bytes(256)) != before
    assert file.read_bytes() == before


def test_a_rerun_with_the_large_model_and_the_size_of_the_small_one_confirm_nothing(case, contained):
    case.submit(HEARD, (GENERAL, SMALL))
    write(Path("system"), {"large/model.bin": "", "small/model.bin": "weights"})
    os.truncate("system/large/model.bin", 600_000_000)
    case.system(script=f'test -s large/model.bin && exec "{sys.executable}" main.py "$@"')
    assert case.call(**contained).checks["rerun task3"].status == "pass"
    assert not case.call(task="task3", exclude="large", **contained).verdict.confirms("task3")


def test_bytes_that_no_header_counts_leave_a_parameter_cap_open(tmp_path):
    pytest.importorskip("safetensors.numpy").save_file({"w": np.ones(900)}, tmp_path / "model.safetensors")
    write(tmp_path, {"optimizer.pt": "w" * 5000})
    rules = [ParameterRule(task="light", at_most=2000, declared=None)]
    check = model_checks(rules, read_model([tmp_path], [], []), ["light"])["model light"]
    assert check.status == "inconclusive" and "optimizer.pt" in check.reason
    assert model_checks(rules, read_model([tmp_path], ["*.pt"], []), ["light"])["model light"].status == "pass"


def test_a_clip_in_two_folders_is_one_observation(case):
    case.submit({"aln": TRUTH["aln"][:4] + HEARD["aln"][4:], "bew": HEARD["bew"]}, (GENERAL, SMALL))
    check = case.call(tolerance=0.5).checks["rerun task1"]
    assert check.status == "pass" and check.details["lean_p_value"] == pytest.approx(1 / 16)
    assert "4 clips differ" in check.reason


def test_a_doubt_names_only_the_cause_that_applies(case):
    case.system(f"'broke in ' + language.name if path in sorted(language.iterdir())[:2] else {HONEST}")
    reason = case.call().checks["rerun task1"].reason
    assert '"broke in aln" for 2 clips' in reason and "sample" not in reason
    case.system(f"{HONEST} + (' eh' if language.name == 'bew' and path == min(language.iterdir()) else '')")
    reason = case.call(task="task1", sample=2).checks["rerun task1"].reason
    assert "come from the sample" in reason and "--accept-rerun" not in reason


@pytest.mark.parametrize("sample", [(), ("--sample", 23)])
def test_a_repeated_text_that_was_corrected_by_hand_fails_once_the_run_is_accepted(case, sample):
    case.system(f"'thank you' if 'bbbbbbbbbbbbbbbb' in {HONEST} else {HONEST}")
    doubted = case.run(*sample).fails(1).out
    assert '"thank you" for' in doubted and "--accept-rerun" in doubted and "disqualified" not in doubted
    accepted = case.run(*sample, "--accept-rerun").fails(1).out
    assert "ACCEPTED" in accepted and '"thank you" for' in accepted and "the team is disqualified" in accepted
    assert "USD 100" not in prizes(case) and "thank you" not in prizes(case)


@pytest.mark.parametrize(("broken", "status"), [(1, "fail"), (2, "inconclusive"), (20, "inconclusive")])
def test_verify_says_the_same_of_the_same_output(case, broken, status):
    case.system(f"'oops' if {HONEST} in {HEARD['aln'][:broken]} else {HONEST}")
    heard = HEARD | {"aln": ["oops"] * broken + HEARD["aln"][broken:]}
    again = write(Path("again"), {f"{GENERAL}/{code}.tsv": table(code, heard[code]) for code in CODES})
    verified = speechboard.verify(case.edition, "all/a.zip", rerun=again, reference="ref", task="task1")
    assert statuses(verified) == statuses(case.call(task="task1")) == {status}


def test_a_file_in_the_way_stops_before_the_run_until_force(case):
    file = case.call().file
    file.write_text("My notes")
    before = files_in(Path("verdicts"))
    case.system(script=f'touch ../ran; exec "{sys.executable}" main.py "$@"')
    case.run().fails(2, file.name, "--force")
    assert files_in(Path("verdicts")) == before and not Path("ran").exists()
    case.run("--force").ok()
    assert case.stored["rerun task1"]["status"] == "pass"


def test_tables_outside_a_task_folder_are_named(case):
    case.system(script=f'"{sys.executable}" main.py "$@"; mv "$2"/{GENERAL}/* "$2"; rm -r "$2"/*/')
    assert "aln.tsv, bew.tsv outside any task folder" in case.call().checks["rerun task1"].reason


@pytest.mark.parametrize(
    ("name", "value"),
    [("accept_rerun", "no"), ("sample", "2"), ("seconds", 1.5), ("tolerance", "0.1"), ("gpus", 0), ("task", ["task1"])],
)
def test_an_argument_of_the_wrong_type_is_named(case, name, value):
    with pytest.raises(SetupError, match=name):
        case.call(**{name: value})


def test_an_edited_entry_fails(case):
    case.submit(TRUTH)
    result = case.call()
    assert statuses(result) == {"fail"} and "post-editing" in result.verdict.disqualified_because
    assert len(result.runs) == 1 and "USD 100" not in prizes(case)


@pytest.mark.parametrize("sample", [None, 2])
@pytest.mark.parametrize("fallback", ["''", "'unknown'", "path.name"])
def test_a_script_that_looks_answers_up_fails(case, fallback, sample):
    case.submit(TRUTH)
    case.system(f"answers.get(path.name, {fallback})")
    result = case.call(sample=sample)
    assert statuses(result) == {"fail"} and result.verdict.disqualified_because


@pytest.mark.parametrize("sample", [None, 3])
def test_a_script_that_copies_its_tables_fails(case, sample):
    write(Path("system/done"), {f"{GENERAL}/{code}.tsv": table(code, HEARD[code]) for code in CODES})
    case.system(script='cp -r done/* "$2"')
    assert "looks its answers up by name" in case.call(sample=sample).verdict.disqualified_because


def test_looking_up_only_the_edited_clips_fails(case):
    case.submit({code: TRUTH[code][:6] + HEARD[code][6:] for code in CODES})
    case.system(f"answers.get(path.name) or {HONEST}")
    assert case.call().verdict.disqualified_because


def test_a_lookup_that_crashes_fails_and_leaves_the_exclusion_to_the_organiser(case):
    case.system("answers[path.name]")
    result = case.call()
    assert statuses(result) == {"fail"} and not result.verdict.disqualified_because
    assert "provisional" in prizes(case) and any("KeyError" in line for line in result.findings())


@pytest.mark.parametrize(
    "answer",
    ["''", "'CUDA error'", "'failed on ' + path.name", f"'CUDA error' if 'bbbbbbbbbbbbbbbb' in {HONEST} else {HONEST}"],
)
def test_an_honest_script_that_swallows_its_errors_is_inconclusive(case, answer):
    case.system(answer)
    result = case.call()
    assert statuses(result) == {"inconclusive"} and [run.names for run in result.runs] == ["random", "swapped"]
    assert not result.verdict.disqualified_because


def test_an_honest_script_that_needs_the_true_names_passes_in_the_control_run(case):
    case.system(f"{HONEST} if path.name in answers else ''")
    result = case.call()
    assert result.passed and "control run" in result.checks["rerun task1"].reason


@pytest.mark.parametrize(
    ("script", "words", "runs"),
    [
        ("echo last words >&2; exit 3", "status 3", 2),
        ("echo last words; no-such-program", "status 127", 2),
        ("echo last words; kill -9 $$", "memory", 1),
        ("echo last words; sleep 60", "--seconds", 1),
        ("yes last words", "--seconds", 1),
        ('echo last words; truncate -s 5G "$2/huge"; sleep 60', "far more", 1),
        ('echo last words; truncate -s 200M "$2/huge"', "over the limit", 2),
        (f'echo last words; mkdir "$2/{GENERAL}"; mkfifo "$2/{GENERAL}/aln.tsv"', "can't be scored", 2),
        ('echo last words; rmdir "$2"; ln -s "$PWD/../ref" "$2"', "removed OUTPUT", 2),
    ],
)
def test_a_broken_run_is_inconclusive_with_the_end_of_its_log(case, script, words, runs):
    case.system(script=script)
    run = case.run("--seconds", 2).fails(1)
    assert "INCONCLUSIVE" in run.out and words in run.out and "| last words" in run.out
    check = case.stored["rerun task1"]
    assert not check["disqualifies"] and len(check["details"]["reproduce"]["runs"]) == runs
    assert all(log.stat().st_size < 1_100_000 for log in Path("verdicts").glob("*.log"))


def test_links_in_the_output_are_not_followed(case):
    case.submit(TRUTH)
    case.system(script=f'mkdir "$2/{GENERAL}"; ln -s "$PWD"/../ref/[ab][le]?.tsv "$2/{GENERAL}"')
    result = case.call()
    assert statuses(result) == {"inconclusive"} and "symbolic link" in result.checks["rerun task1"].reason


def test_a_log_cant_drive_the_terminal(case):
    case.system(script=r"printf '\033[2Jcleared\n'; exit 1")
    run = case.run().fails(1)
    assert "cleared" in run.out and "\x1b" not in run.out + run.err
    assert all("\x1b" not in log.read_text() for log in Path("verdicts").glob("*.log"))


@pytest.mark.parametrize("layout", ["{name}", "{code}/{name}", "v1/sps-corpus-{code}/audios/{name}"])
def test_only_audio_goes_in_under_names_that_never_repeat(case, layout):
    for name in by_name(HEARD):
        target = Path("audio", layout.format(code=name.split("-")[2], name=name))
        target.parent.mkdir(parents=True, exist_ok=True)
        Path("audio", name).rename(target)
    first, second = (seen(case.call(sample=5, seed=1).runs[0]) for _ in range(2))
    assert len(first) == 10 and not set(first) & set(second)
    assert all(name[:4] in ("aln/", "bew/") and name.endswith(".mp3") and "speech" not in name for name in first)


def test_times_links_and_inodes_dont_tell_the_order(case):
    case.system(script='for file in "$1"/aln/*; do echo "$(stat -c "%i %Y %h" "$file") $(wc -c <"$file")"; done')
    rows = sorted(tuple(map(int, line.split())) for line in case.call(task="task2").runs[0].log.splitlines())
    sizes = [size for *_, size in rows]
    by_true_name = [len(text) for name, text in sorted(by_name(HEARD).items()) if "aln" in name]
    assert len(rows) == CLIPS and len({row[1:3] for row in rows}) == 1 and sizes not in (sorted(sizes), by_true_name)


@pytest.mark.parametrize("form", ["WAV", "FLAC", "MP3"])
def test_padding_changes_the_hash_and_no_sample(form):
    soundfile = pytest.importorskip("soundfile")
    stream = io.BytesIO()
    soundfile.write(stream, np.sin(np.arange(40_000) / 9) / 2, 32_000, format=form)
    copies = [stream.getvalue(), salted(stream.getvalue()), salted(salted(stream.getvalue()))]
    assert len(set(copies)) == 3
    assert len({soundfile.read(io.BytesIO(copy))[0].tobytes() for copy in copies}) == 1


def test_a_sample_is_drawn_anew_and_its_seed_repeats_it(case):
    case.system(f"print({HONEST}) or {HONEST}")
    first, second = case.call(sample=6), case.call(sample=6)
    again = case.call(sample=6, seed=first.seed)
    heard = [set(result.runs[0].log.splitlines()[2:]) for result in (first, second, again)]
    assert first.passed and len(heard[0]) == 12 and heard[0] == heard[2] != heard[1]
    assert f"--seed {first.seed}" in case.stored["rerun task1"]["reason"]


def test_noise_that_the_whole_would_absorb_doesnt_fail_a_sample(case):
    case.system(f"{HONEST} + (' eh' if language.name == 'bew' and path == min(language.iterdir()) else '')")
    assert statuses(case.call(task="task1", sample=2)) == {"inconclusive"}
    assert case.call(task="task1").passed


def test_a_sample_catches_edits_and_erases_no_failure(case):
    case.submit(TRUTH)
    assert case.call(sample=5).verdict.disqualified_because
    case.system(f"{HONEST}.replace('xo', 'mu')")
    sampled = case.call(sample=5)
    assert sampled.passed and sampled.verdict.disqualified_because
    assert not case.call().verdict.disqualified_because


def test_one_task_gets_its_key_and_only_its_audio(case):
    result = case.call(task="task2")
    assert list(result.checks) == ["rerun task2"] and result.passed and "task task2" in result.runs[0].log
    assert {name[:3] for name in seen(result.runs[0])} == {"aln"}
    case.run("--task", "task4").fails(2, "task4", "[not-ranked]")


def test_a_large_model_beside_a_small_one_costs_no_task(case, contained):
    case.submit(HEARD, (GENERAL, SMALL))
    os.truncate(write(Path("system"), {"large/model.bin": ""}) / "large/model.bin", 600_000_000)
    assert case.call(output=None).verdict.loses("task3")
    write(Path("system"), {"small/model.bin": "weights"})
    both = case.call(**contained)
    assert not both.verdict.loses("task3") and not both.verdict.confirms("task3") and both.verdict.confirms("task1")
    assert case.call(task="task3", exclude="large", **contained).verdict.confirms("task3")


def test_notes_are_mapped_back(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    notes = {"7": "Cough and fever.", "b2": "Chest pain on stairs.", "v1.2": "Asthma, and a rash."}
    write(Path("audio"), {f"{name}.opus": note for name, note in notes.items()} | {"7.soap.txt": "secret"})
    write(tmp_path, {"ref/references.jsonl": jsonl({name: f"{note} Rest." for name, note in notes.items()})})
    write(tmp_path, {"mine/summaries.jsonl": jsonl(notes), "system/model.bin": "weights"})
    flags = ("--system", "system", "--audio", "audio", "--reference", "ref", "--output", "v", "--engine", "local")
    write(Path("system"), {"run.sh": 'for file in "$1"/*; do cp "$file" "$2/$(basename "$file" .opus).txt"; done'})
    out = cli("reproduce", LIGHT, "mine", *flags, *NO_NER).out
    assert "the result in lightweight" in out and "a prize" not in out
    assert "PASS, rerun" in out and "INCONCLUSIVE, model" in out
    write(Path("system"), {"run.sh": 'cp summaries.jsonl "$2"', "summaries.jsonl": jsonl(notes)})
    assert "the team is disqualified" in cli("reproduce", LIGHT, "mine", *flags, *NO_NER).out


@pytest.mark.parametrize(
    ("change", "flags", "words"),
    [
        (f"rm audio/{clip('bew', 3)}", (), clip("bew", 3)),
        ("rm system/run.sh", (), "[no-script]"),
        ("ln -s ../ref system/data", (), "[symbolic-link]"),
        ("ln ref/aln.tsv system/data", (), "[reference-exposed]"),
        ("cp ref/aln.tsv system/data", (), "[reference-exposed]"),
        (f"ln -sf ../ref/aln.tsv audio/{clip('aln', 1)}", (), "[reference-exposed]"),
        ("tar cf system/data.tar ref", (), "holds ref/"),
        ("tar czf system/data.tgz ref", (), "holds ref/"),
        (f"{sys.executable} -m zipfile -c system/data.bin ref", (), "holds ref/"),
        (f"{sys.executable} -m zipfile -c r.zip ref; cp ref/aln.tsv system", ("--reference", "r.zip"), "in r.zip"),
        (r"printf 'touch ../ran\r\n' > system/run.sh", (), "[windows-line-ends]"),
        ("touch toy.zip", ("--system", "toy.zip"), "[not-a-folder]"),
        ("mkdir system/inner; mv system/run.sh system/inner", (), "system/inner"),
        (f": > audio/{clip('bew', 3)}", (), "[empty-audio]"),
        ("true", ("--image", "team:1"), "[conflicting-options]"),
        ("true", ("--gpus", "all"), "[conflicting-options]"),
        ("mkfifo system/pipe", (), "[not-a-file]"),
        ("mv ref system; ln -s system/ref ref", (), "--reference lies inside"),
        ("mv audio system", ("--audio", "system/audio"), "--audio lies inside"),
        ("true", ("--output", "system/verdicts"), "--output lies inside"),
        ("true", ("--audio", "."), "[system-among-audio]"),
        ("true", ("--sample", "0"), "[too-few-recordings]"),
        ("true", ("--seed", "4"), "[conflicting-options]"),
    ],
)
def test_a_wrong_set_up_runs_nothing(case, change, flags, words):
    case.system(script="touch ../ran")
    subprocess.run(change, shell=True, check=True)
    case.run(*flags).fails(2, words)
    assert not Path("ran").exists() and not Path("verdicts").exists()


@pytest.mark.parametrize(
    ("name", "gpus"), [(None, ['--gpus="device=0,1"']), ("podman", [f"--device=nvidia.com/gpu={n}" for n in (0, 1)])]
)
def test_the_container_is_shut_in(case, engine, name, gpus):
    write(Path("system"), {"large.bin": b"0" * 1_000_000})
    flags = ("--image", "team:1", "--gpus", "0,1", "--memory-gb", 3, "--task", "task1", "--exclude", "large.bin")
    assert "--memory-gb" in case.run(*flags, engine=name).fails(1).out
    assert [call[0] for call in engine()] == ["info"] * (name is None) + ["image", "run", "run"]
    call, digest = engine()[-1], f"sha256:{'ab' * 32}"
    assert {"--network=none", "--cap-drop=ALL", "--read-only", "--pull=never", "--memory=3072m", *gpus} <= set(call)
    assert {"--pids-limit=4096", "--env=SPEECHBOARD_TASK=task1", digest} <= set(call)
    mounts = [argument.split(":")[1:] for argument in call if argument.startswith("--volume")]
    assert [(Path(inside).name, mode) for inside, mode in mounts] == [
        *(("system", "ro"), ("audio", "ro"), ("output", "rw"))
    ]
    assert case.stored["rerun task1"]["details"]["reproduce"]["image_digest"] == digest


@pytest.mark.parametrize(("option", "user"), [("name=rootless", "0:0"), ("name=cgroupns", "1234:56")])
def test_the_script_runs_as_the_owner_of_its_files(case, engine, monkeypatch, option, user):
    monkeypatch.setenv("SECURITY_OPTIONS", json.dumps(["name=seccomp,profile=builtin", option]))
    monkeypatch.setattr(os, "getuid", lambda: 1234)
    monkeypatch.setattr(os, "getgid", lambda: 56)
    case.run("--image", "team:1", engine="docker").fails(1)
    assert f"--user={user}" in engine()[-1]


@pytest.mark.parametrize("broken", ["image", "run"])
def test_a_missing_image_or_gpu_is_a_set_up_error(case, engine, monkeypatch, broken):
    monkeypatch.setenv("BROKEN", broken)
    case.run("--image", "team:1", "--gpus", "all", engine="podman").fails(2, "the engine's own complaint")
    assert not Path("verdicts").exists() and "pull" not in [call[0] for call in engine()]


def test_nothing_falls_back_to_local(case, monkeypatch):
    monkeypatch.setenv("PATH", "")
    case.run(engine=None).fails(2, "[no-image]")
    case.run("--image", "team:1", engine=None).fails(2, "docker", "[not-installed]")


@pytest.mark.parametrize("interruption", [None, signal.SIGINT, signal.SIGTERM])
def test_the_container_is_removed_when_the_run_is_stopped(case, engine, monkeypatch, interruption):
    monkeypatch.setenv("BROKEN", "hang")
    arguments = case.arguments("--image", "team:1", "--seconds", 50 if interruption else 1, engine="docker")
    with subprocess.Popen(
        [sys.executable, "-m", "speechboard", *map(str, arguments)],
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job ignores it
    ) as process:
        while interruption and process.poll() is None and len(engine()) < 4:
            time.sleep(0.05)
        if interruption:
            process.send_signal(interruption)
    *_, started, killed, removed = engine()
    assert f"--name={killed[1]}" in started and removed == ["rm", "--force", killed[1]]

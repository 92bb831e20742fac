import os
import resource
import signal
import subprocess
import sys
import zipfile

import pytest

from speechboard.core.files.output import RECORD
from support import GENERAL, LIGHT, NO_NER, cli, files_in, jsonl, python, read_json, table, write, zipped

ALN = f"{GENERAL}/aln.tsv"
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="it needs Linux's resource limits")


def capped(**limits):
    def apply():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        for name, value in limits.items():
            resource.setrlimit(getattr(resource, f"RLIMIT_{name}"), (value, value))

    return apply


def bomb(path, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", method, compresslevel=1) as archive, archive.open(ALN, "w") as stream:
        for _ in range(129):
            stream.write(bytes(1_000_000))
    return path


def lying_bomb(path):
    data = bytearray(bomb(path).read_bytes())
    size = data.rindex(b"PK\1\2") + 24
    data[size : size + 4] = (100).to_bytes(4, "little")
    path.write_bytes(data)
    return path


PAST_A_LIMIT = {
    "128 MB": bomb,
    "damaged": lying_bomb,
    "20,000": lambda path: zipped(path, {f"f{n}": "" for n in range(20_001)}),
    "is 200,000": lambda path: zipped(path, {ALN: table("aln", ["a " * 5_000_000])}),
    "32 MB": lambda path: zipped(path, {ALN: "a" * 32_000_001}),
    "more lines": lambda path: zipped(path, {ALN: "\n" * 200_001}),
}


@linux_only
@pytest.mark.parametrize("cause", PAST_A_LIMIT)
def test_input_past_a_limit_is_refused_within_500_mb(tmp_path, cause):
    reference, upload = (
        write(tmp_path / "ref", {"aln.tsv": table("aln", ["a"])}),
        PAST_A_LIMIT[cause](tmp_path / "u.zip"),
    )
    limits = capped(DATA=500_000_000, CPU=30)
    python("-m", "speechboard", "score", "asr", upload, "--reference", reference, preexec_fn=limits).refused(cause)


@pytest.mark.parametrize(
    ("notes", "cause"),
    [
        ({"0": "a " * 60_000}, "[text-too-long]"),
        ({"0": "(" * 20_000}, "[run-too-long]"),
        ({str(n): f"{n} " * 45_000 for n in range(50)}, "together"),
    ],
)
def test_work_for_the_entity_model_is_bounded_without_the_model(tmp_path, notes, cause):
    upload = write(tmp_path, {"notes.jsonl": jsonl(notes)}) / "notes.jsonl"
    cli("check", LIGHT, upload, "--reference", upload).refused(cause)
    cli("check", LIGHT, upload, "--reference", upload, *NO_NER).ok()


@pytest.fixture
def scoring(examples, tmp_path):
    def command(phase="test"):
        folder = examples["asr"] / phase
        return ["score", "asr", folder / "submission", "--reference", folder / "reference", "--output", tmp_path]

    return command


@linux_only
def test_a_full_disk_changes_nothing(scoring, tmp_path):
    cli("explore", *scoring("dev")[1:]).ok()
    before = files_in(tmp_path)
    command = ("-B", "-m", "speechboard", "explore", *scoring()[1:])
    python(*command, preexec_fn=capped(FSIZE=2_000)).fails(2, "[system-error]")
    assert files_in(tmp_path) == before


KILLED_WHILE_WRITING = """
import os, signal, sys
from speechboard.organiser.cli.app import main
call, real, survived = sys.argv[1], getattr(os, sys.argv[1]), []
def fatal(*arguments):
    if len(survived) == int(sys.argv[2]):
        os.kill(os.getpid(), signal.SIGKILL)
    survived.append(real(*arguments))
setattr(os, call, fatal)
main(sys.argv[3:])
"""


@pytest.mark.parametrize(("call", "survived"), [("fsync", 0), ("fsync", 2), ("replace", 2)])
def test_a_kill_in_mid_write_leaves_nothing_stale_or_partial(scoring, tmp_path, call, survived):
    cli(*scoring()).ok()
    whole = files_in(tmp_path)
    cli(*scoring("dev")).ok()
    earlier = files_in(tmp_path)
    assert python("-c", KILLED_WHILE_WRITING, call, survived, *scoring()).status == -signal.SIGKILL
    visible = {name: data for name, data in files_in(tmp_path).items() if not name.startswith(".")}
    assert visible.items() <= whole.items() or visible.items() <= earlier.items()
    assert "scores.json" not in visible or len(visible) == 3
    cli(*scoring()).ok()
    assert files_in(tmp_path) == whole


def test_runs_at_once_leave_one_whole_result(scoring, tmp_path):
    commands = [[sys.executable, "-m", "speechboard", *scoring(phase)] for phase in ("dev", "test") * 2]
    runs = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for command in commands]
    assert [run.wait() for run in runs] == [0] * 4
    assert files_in(tmp_path).keys() == {"scores.json", "report.json", "report.html", RECORD}
    assert read_json(tmp_path / "scores.json") == read_json(tmp_path / "report.json")["scores"]


def test_a_result_never_overwrites_an_input(tmp_path):
    upload = write(tmp_path, {"summary.json": jsonl({"1": "cough"})}) / "summary.json"
    cli("score", LIGHT, upload, "--reference", upload, "--output", tmp_path, *NO_NER).fails(2, "overwrite")
    assert upload.exists()


def test_a_terminal_that_cant_show_a_letter_stops_nothing():
    assert "Task 1" in python("-m", "speechboard", "demo", env=os.environ | {"PYTHONIOENCODING": "ascii"}).ok().out

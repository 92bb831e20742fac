"""Small challenges, files and command runs for the tests."""

import io
import json
import os
import re
import subprocess
import sys
import zipfile
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import pytest

from speechboard.organiser.cli.app import main

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared" / "data"
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="the outside test data is not beside the checkout")
STAND_IN = os.environ.get("SPEECHBOARD_TEST_MODEL")
needs_stand_in = pytest.mark.skipif(not STAND_IN, reason="SPEECHBOARD_TEST_MODEL doesn't name a real spaCy model")

GENERAL, SMALL, UNSEEN = "multilingual-general", "small-model", "unseen-langs"
LIGHT = "betrac-lightweight"
NO_NER = ("--ner-model", "none")
LFS_POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 3339020\n"
WHOLE_PROBLEM = re.compile(r"[^\s:,].*: \S.*\. Fix: \S.*")  # a file, a cause and a fix, none of them blank


@dataclass
class Run:
    status: int
    out: str
    err: str

    @property
    def report(self):
        assert self.status == 0, self.err
        return json.loads(self.out)

    @property
    def scores(self):
        return self.report["scores"]

    def ok(self):
        assert self.status == 0, self.out + self.err
        return self

    def fails(self, status, *words):
        assert self.status == status, self.out + self.err
        assert "Traceback" not in self.err
        for word in words:
            assert word in self.err
        return self

    def refused(self, *words):
        assert not self.out
        self.fails(1, *words)
        problems = [line for line in self.err.splitlines() if "Fix:" in line]
        assert problems, self.err
        for line in problems:
            assert WHOLE_PROBLEM.fullmatch(line.strip()), line
        return self


def cli(*arguments):
    out, err = (io.TextIOWrapper(io.BytesIO(), encoding="utf-8", write_through=True) for _ in range(2))
    with redirect_stdout(out), redirect_stderr(err), pytest.raises(SystemExit) as ended:
        main([str(argument) for argument in arguments])
    return Run(ended.value.code or 0, out.buffer.getvalue().decode(), err.buffer.getvalue().decode())


@pytest.fixture(autouse=True)
def set_clock(monkeypatch):
    """Sets the time at which `rank` runs. By default, every phase of the tests' editions has ended."""

    def set_clock(*moment):
        monkeypatch.setattr("speechboard.organiser.rank.prizes.machine_time", lambda: datetime(*moment, tzinfo=UTC))

    set_clock(2040, 1, 1)
    return set_clock


def python(*arguments, **options):
    done = subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True, **options)
    return Run(done.returncode, done.stdout, done.stderr)


def as_bytes(content):
    return content if isinstance(content, bytes) else content.encode()


def write(folder, files):
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(as_bytes(content))
    return folder


def zipped(path, files):
    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return path


def unzipped(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def files_in(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def read_json(path):
    return json.loads(path.read_text(encoding="utf-8"))


def read_lines(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").split("\n") if line]


def clip(code, number):
    return f"spontaneous-speech-{code}-{number}.mp3"


def table(code, texts, first=1):
    return "audio_file\tsentence\n" + "".join(f"{clip(code, n)}\t{text}\n" for n, text in enumerate(texts, first))


def baselines(**rates):
    return "language\twer\n" + "".join(f"{code}\t{rate}\n" for code, rate in rates.items())


def jsonl(texts, key="summary"):
    return "".join(json.dumps({"id": name, key: text}) + "\n" for name, text in texts.items())


def declaration(**changes):
    model = {"name": "m", "parameters": changes.pop("parameters", 5_000_000_000), "open_weights": True}
    values = {"track": "lightweight", "pipeline": "end-to-end", "tool_use": False, "attestation": True}
    return json.dumps(values | {"models": [model]} | changes)


SMALL_EDITION = """\
format: 2
kind: asr
title: A small edition
image: example/asr:1
phases:
  dev: {name: Development, start: 2030-01-01, end: 2030-01-31, sealed: false}
  test: {start: 2030-02-01, end: 2030-02-10}
folders:
  multilingual-general: {groups: [seen]}
  small-model: {groups: [seen], aliases: [multilingual-small-model, small-models], ignores: [unseen]}
  unseen-langs: {groups: [unseen], aliases: [unseen-languages, unseen-lang]}
tasks:
  task1: {title: "Task 1: WER, seen", column: task1_wer, heading: T1 WER, folders: [multilingual-general],
          prize: USD 100}
  task2: {title: "Task 2: best gain", column: task2_improvement, heading: T2 gain,
          folders: [multilingual-general, small-model], aggregate: best, gain: absolute}
  task3: {title: "Task 3: small model's gain", column: task3_improvement, heading: T3 gain, folders: [small-model],
          aggregate: best, gain: absolute, model_mb: 500, prize: USD 50}
  task4: {title: "Task 4: WER, unseen", column: task4_wer, heading: T4 WER, folders: [unseen-langs]}
  small: {title: Small model's WER, column: small_model_wer, heading: Small, folders: [small-model], ranked: false}
languages:
  aln: {name: Gheg Albanian, group: seen}
  bew: {name: Betawi, group: seen}
  ush: {name: Ushojo, group: unseen}
"""

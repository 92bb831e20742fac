"""A new kind is one folder in speechboard/kinds, and one entry in the registry."""

import os

from support import files_in, python, read_json, write, zipped
from third_kind import ECHO, copy_with_echo


def test_a_new_kind_gets_through_every_command(tmp_path):
    copy_with_echo(tmp_path)
    text, phase, expected = ECHO, "open", {"right": 0.75, "coverage": 1.0}
    write(tmp_path, {"edition/challenge.yaml": text})

    def run(*arguments):
        environment = os.environ | {"PYTHONPATH": str(tmp_path / "scoring_program")}
        return python("-m", "speechboard", *arguments, cwd=tmp_path, env=environment).ok()

    run("demo", "edition", "--output", "demo")
    reference = ("--reference", f"demo/example/{phase}/reference")
    entry = zipped(tmp_path / "uploads/ash.zip", files_in(tmp_path / f"demo/example/{phase}/submission"))
    assert run("score", "edition", entry, "--json", *reference).scores == expected
    run("bundle", "edition", "--output", "bundle.zip")
    run("dry-run", "bundle.zip", entry, "--phase", phase, "--engine", "local", "--output", "worker")
    assert read_json(tmp_path / "worker/scores.json") == expected
    run("rank", "edition", "uploads", "--phase", phase, "--output", "ranked", *reference)
    primary = next(iter(expected))
    assert read_json(tmp_path / "ranked/standings.json")["rankings"][primary]["rows"][0]["scores"] == expected

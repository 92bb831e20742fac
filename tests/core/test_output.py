"""The one answer to "is this file mine?"."""

import hashlib
import json
import os
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

import pytest

from speechboard.core.files.output import RECORD, Output, UnrecordedOutput, recorded_results, zip_output
from speechboard.core.problems import Refused, SetupError
from support import write


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_own_files_are_replaced_and_stale_ones_removed(tmp_path):
    Output(tmp_path, []).write({"a": b"1", "teams/b": b"1", "teams/edited": b"1"})
    write(tmp_path, {"teams/edited": "mine", "teams/c": "mine"})
    output = Output(tmp_path, [], force=True)
    assert output.own_files() == ["a", "teams/b"]
    output.write({"a": b"2"}, stale=["a", "teams/b", "teams/edited", "teams/c"])
    assert contents(tmp_path).keys() == {RECORD, "a", "teams/edited", "teams/c"}
    assert (tmp_path / "a").read_bytes() == b"2"


@pytest.mark.parametrize(("was_written", "cause"), [(True, "has changed"), (False, "no record")])
def test_another_file_stops_a_run_until_it_is_forced(tmp_path, was_written, cause):
    Output(tmp_path, []).write({"old": b"1"} | ({"a": b"1"} if was_written else {}))
    write(tmp_path, {"a": "mine"})
    before = contents(tmp_path)
    with pytest.raises(SetupError, match=f"{cause}.*--force"):
        Output(tmp_path, []).check(["a"])
    with pytest.raises(SetupError, match=cause):
        Output(tmp_path, []).write({"b": b"2", "a": b"2"}, stale=["old"])
    assert contents(tmp_path) == before
    Output(tmp_path, [], force=True).write({"a": b"2"})
    assert Output(tmp_path, []).own_files() == ["a", "old"]


def test_a_file_with_the_new_bytes_is_no_obstacle(tmp_path):
    Output(write(tmp_path, {"a": "1"}), []).write({"a": b"1"})
    assert Output(tmp_path, []).own_files() == ["a"]


def test_an_input_or_a_folder_is_never_touched(tmp_path):
    Output(tmp_path, []).write({"a.zip": b"1"})
    Output(tmp_path, [], are_results=False).write({"upload": b"1"})
    write(tmp_path, {"mine": "1", "folder/x": "1"})
    before = contents(tmp_path)
    for name, source in [("a.zip", tmp_path / "a.zip"), ("upload", tmp_path), ("mine", tmp_path)]:
        output = Output(tmp_path, [source], force=True)
        output.clear([name])
        with pytest.raises(SetupError, match=r"\[overwrites-input\]"):
            output.write({name: b"2"})
        with pytest.raises(SetupError, match=r"\[overwrites-input\]"):
            output.update(name, lambda path: b"2")
    for name in ("folder", "mine/x"):
        with pytest.raises(SetupError, match="of this name is needed"):
            Output(tmp_path, [], force=True).write({name: b"2"})
    with pytest.raises(SetupError, match=r"\[overwrites-input\]"):
        zip_output(tmp_path / "a.zip", [tmp_path / "a.zip"], force=True)
    assert contents(tmp_path) == before


def test_results_may_lie_in_an_input_folder(tmp_path):
    Output(tmp_path / "out", []).write({"a": b"1"})
    Output(tmp_path / "out", [tmp_path]).write({"a": b"2"})
    Output(tmp_path, [], are_results=False).write({"upload.zip": b"1"})
    assert list(recorded_results((tmp_path / "out" / RECORD).read_bytes())) == ["a"]
    assert not recorded_results((tmp_path / RECORD).read_bytes())


def test_a_refusal_clears_only_own_scores_and_another_error_nothing(tmp_path):
    output = Output(write(tmp_path, {"b": "mine"}), [])
    output.write({"a": b"1"})
    for error, left in [(SetupError, {RECORD, "a", "b"}), (Refused, {"b"})]:
        with pytest.raises(error), output.cleared_if_refused(["a", "b"]):
            raise error
        assert contents(tmp_path).keys() == left


def test_a_record_of_0_2_0_is_read_and_a_damaged_one_vouches_for_nothing(tmp_path):
    sha = hashlib.sha256(b"1").hexdigest()
    write(tmp_path, {"x": "1", "out/a": "1", f"out/{RECORD}": json.dumps({"a": sha, "../x": sha})})
    assert Output(tmp_path / "out", []).own_files() == ["a"]
    for damaged in ("{", "[]", '{"a": 1}'):
        assert Output(write(tmp_path / "out", {RECORD: damaged}), []).own_files() == []


def test_an_update_carries_over_a_file_without_a_record_even_in_runs_at_once(tmp_path):
    write(tmp_path, {"a": "x"})

    def run(number):
        Output(tmp_path, []).update("a", lambda path: path.read_bytes() + b"x")
        Output(tmp_path, []).write({"b": bytes(number), f"c{number}": b""})

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(run, range(8)))
    assert (tmp_path / "a").read_bytes() == b"x" * 9
    assert len(Output(tmp_path, []).own_files()) == 10


def write_until_killed(folder, files, steps):
    """Write in a process that dies after so many renamings and removals, and tell whether it did."""
    if child := os.fork():
        return os.waitpid(child, 0)[1] != 0
    done = count()

    def mortal(step):
        return lambda *given, **named: os._exit(1) if next(done) == steps else step(*given, **named)

    try:
        Path.replace, Path.unlink = mortal(Path.replace), mortal(Path.unlink)
        Output(folder, []).write(files, stale=["old"])
    finally:
        os._exit(0)


@pytest.mark.parametrize("names", [["a"], ["a", "b", "new"]])
def test_after_a_kill_at_any_moment_every_file_is_known(tmp_path, names):
    for steps in count():
        folder = tmp_path / str(steps)
        Output(folder, []).write({"a": b"1", "b": b"1", "old": b"1"})
        was_killed = write_until_killed(folder, dict.fromkeys(names, b"2"), steps)
        Output(folder, []).write(dict.fromkeys(["a", "b", "new"], b"3"), stale=["old"])
        assert contents(folder).keys() == {RECORD, "a", "b", "new"}
        if not was_killed:
            break
    assert steps > 3


def test_a_workers_folder_is_always_overwritten_and_gets_no_record(tmp_path):
    output = UnrecordedOutput(write(tmp_path, {"a": "the team's", "b": "the team's"}), [])
    output.clear(["b"])
    output.write({"a": b"1"})
    assert contents(tmp_path) == {"a": b"1"}

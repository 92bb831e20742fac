"""Verdicts over several runs of `verify`, and what `rank` makes of them."""

import json
import os
import shutil
from dataclasses import replace
from types import SimpleNamespace

import pytest
import yaml

from speechboard.core.problems import SetupError
from speechboard.kinds.registry import open_challenge
from speechboard.organiser.rank.rank import rank
from speechboard.organiser.verify.verdict import read_verdicts
from speechboard.organiser.verify.verify import verify
from support import GENERAL, ROOT, SMALL, baselines, cli, files_in, read_json, table, write

RELEASED = ROOT / "tests/verdicts-0.1.0"
# The rerun and the model behind each stored verdict.
RUNS = {"passed": ("again", "light"), "too-large": ("again", "heavy"), "failed-then-passed": ("bad", None)}


def transcribed(errors):
    return table("aln", [("x" if n < errors else "a") + " b c d" for n in range(40)])


def system(general, small):
    return {f"{GENERAL}/aln.tsv": transcribed(general), f"{SMALL}/aln.tsv": transcribed(small)}


def lay_out(folder):
    """Write the files on which releases 0.1.0 and 0.2.0 made the verdicts that lie beside this file."""
    write(folder / "ref", {"aln.tsv": transcribed(0), "baseline.tsv": baselines(aln=0.5)})
    for name, files in {
        "alpha": system(2, 2),
        "again": system(2, 2),
        "bad": system(2, 30),
        "part": {f"{GENERAL}/aln.tsv": transcribed(2)},
    }.items():
        write(folder / name, files)
    for name, size in {"light": 2_000_000, "heavy": 500_000_000}.items():
        with (write(folder / name, {}) / "model.bin").open("wb") as stream:
            stream.truncate(size)


@pytest.fixture
def case(tmp_path):
    lay_out(tmp_path)
    challenge = open_challenge("asr")

    def run(rerun=None, model=None, **options):
        paths = {"rerun": rerun and tmp_path / rerun, "model": [tmp_path / model] if model else []}
        return verify(
            challenge, tmp_path / "alpha", reference=tmp_path / "ref", output=tmp_path / "v", **paths, **options
        )

    return SimpleNamespace(run=run, challenge=challenge)


def test_an_inconclusive_run_erases_nothing(case, tmp_path):
    assert case.run("bad").verdict.disqualified_because
    result = case.run("part")
    assert result.checks["rerun task3"].status == "inconclusive"
    assert result.effects() == ["With this verdict, the team is disqualified."]
    assert any(line.startswith("FAIL in an earlier run, rerun task3") for line in result.findings())
    (stored,) = read_verdicts(tmp_path / "v")
    assert stored.disqualified_because == result.verdict.disqualified_because != ""


@pytest.mark.parametrize("rerun", ["bad", "again"])
def test_rank_stops_for_a_verdict_under_another_cleaning(case, tmp_path, rerun):
    case.run(rerun)
    uploads = write(tmp_path / "all/alpha", system(2, 2)).parent
    with pytest.raises(SetupError, match=r"\[verdict-settings-differ\]"):
        rank("asr", uploads, reference=tmp_path / "ref", verdicts=tmp_path / "v", phase="dev", normalise="none")


@pytest.mark.parametrize("name", ["alpha", "another name"])
def test_a_failure_of_other_files_than_those_that_count_stops_rank(case, tmp_path, name):
    case.run("bad")
    uploads = write(tmp_path / "uploads" / name, system(3, 3)).parent
    with pytest.raises(SetupError, match=r"\[verdict-without-upload\]"):
        rank("asr", uploads, reference=tmp_path / "ref", verdicts=tmp_path / "v", phase="dev")


def test_a_failure_of_a_team_without_an_entry_is_only_flagged(case, tmp_path):
    case.run("bad")
    write(tmp_path / "uploads", {"alpha/readme.md": "No tables.", f"beta/{GENERAL}/aln.tsv": transcribed(3)})
    standings = rank("asr", tmp_path / "uploads", reference=tmp_path / "ref", verdicts=tmp_path / "v", phase="dev")
    (flag,) = [flag for flag in standings.flags if flag.flag == "verification"]
    assert flag.team == "alpha" and "no counted upload" in flag.evidence


def test_a_pass_of_other_files_confirms_nothing(case, tmp_path):
    case.run("again")
    write(tmp_path / "alpha", system(1, 1))
    assert standing(tmp_path, edited(tmp_path, dict))["task1"] == "provisional"


def renamed(tasks):
    return {"tiny" if key == "task3" else key: task for key, task in tasks.items()}


def without(key):
    return lambda tasks: {other: task for other, task in tasks.items() if other != key}


HARMLESS = {
    "reordered": lambda tasks: {key: tasks[key] for key in ["task3", *tasks]},
    "added": lambda tasks: {"extra": {"folders": [GENERAL], "metric": "cer", "prize": "USD 1"}} | tasks,
    "another removed": without("task4"),
}
LOSING_TASK_3 = {
    "renamed": renamed,
    "removed": without("task3"),
    "unranked": lambda tasks: tasks | {"task3": {"folders": [SMALL], "ranked": False}},
}


def edited(folder, change):
    """Write the built-in challenge with changed tasks. A reference of one language decides its prizes."""
    file = folder / "own/challenge.yaml"
    shutil.rmtree(file.parent, ignore_errors=True)
    cli("init", "asr", file.parent).ok()
    settings = yaml.safe_load(file.read_text(encoding="utf-8"))
    del settings["phases"]["test"]
    settings["tasks"] = change(settings["tasks"])
    file.write_text(yaml.safe_dump(settings, sort_keys=False))
    return file


def standing(folder, challenge):
    """Rank alpha above a rival, and return what becomes of it in each task."""
    shutil.copytree(folder / "alpha", folder / "uploads/alpha", dirs_exist_ok=True)
    write(folder / "uploads/beta", system(5, 5))
    found = {}
    for ranking in rank(challenge, folder / "uploads", reference=folder / "ref", verdicts=folder / "v").rankings:
        (row,) = [row for row in ranking.rows if row.team == "alpha"]
        found[ranking.ranking.key] = "out" if not row.rank else "provisional" if row.provisional else "confirmed"
    return found


@pytest.fixture(params=["0.1.0", "0.2.0", "today"])
def store(request, case, tmp_path):
    """Puts a verdict of each release into the folder `v`."""

    def store(name):
        if request.param != "today":
            shutil.copytree(RELEASED.with_name(f"verdicts-{request.param}") / name, tmp_path / "v")
        else:
            case.run(*RUNS[name])

    return store


@pytest.mark.parametrize("change", HARMLESS)
@pytest.mark.parametrize(
    ("name", "task1", "task3"),
    [("passed", "confirmed", "confirmed"), ("too-large", "confirmed", "out"), ("failed-then-passed", "out", "out")],
)
def test_a_verdict_applies_by_the_tasks_key(store, tmp_path, change, name, task1, task3):
    store(name)
    challenge = edited(tmp_path, HARMLESS[change])
    found = standing(tmp_path, challenge)
    assert (found["task1"], found["task3"]) == (task1, task3)
    if change == "added":
        assert found["extra"] == ("out" if task1 == "out" else "provisional")

    options = {"rerun": tmp_path / "part", "reference": tmp_path / "ref", "output": tmp_path / "v"}
    again = verify(challenge, tmp_path / "alpha", task="task1", **options)
    assert standing(tmp_path, challenge) == found
    assert again.verdict.confirms("task3") == (task3 == "confirmed")


@pytest.mark.parametrize("change", LOSING_TASK_3)
@pytest.mark.parametrize("name", ["too-large", "failed-then-passed"])
def test_a_failure_in_a_task_that_is_gone_stops_rank_and_verify(store, tmp_path, change, name):
    store(name)
    before = files_in(tmp_path / "v")
    challenge = edited(tmp_path, LOSING_TASK_3[change])
    with pytest.raises(SetupError, match=r"task3.*\[verdict-task-unknown\]"):
        standing(tmp_path, challenge)
    flags = ("--rerun", tmp_path / "again", "--reference", tmp_path / "ref", "--output", tmp_path / "v")
    cli("verify", challenge, tmp_path / "alpha", *flags).fails(2, "task3", "[verdict-task-unknown]")
    assert files_in(tmp_path / "v") == before


@pytest.mark.parametrize(("megabytes", "fate"), [(500, "out"), (100, "out"), (900, "provisional")])
def test_a_model_that_was_too_large_loses_a_task_that_is_added_later(case, tmp_path, megabytes, fate):
    case.run(model="heavy")
    added = {"extra": {"folders": [SMALL], "model_mb": megabytes, "prize": "USD 1"}}
    assert standing(tmp_path, edited(tmp_path, lambda tasks: tasks | added))["extra"] == fate


def limited(task, megabytes):
    return lambda tasks: tasks | {task: tasks[task] | {"model_mb": megabytes}}


def test_a_model_check_against_another_limit_confirms_nothing(store, tmp_path):
    store("passed")
    challenge = edited(tmp_path, limited("task3", 1))
    options = {"rerun": tmp_path / "again", "reference": tmp_path / "ref", "output": tmp_path / "v"}
    verdict = verify(challenge, tmp_path / "alpha", **options).verdict
    assert verdict.confirms("task1") and verdict.awaits("task3") == ["model"]


def test_a_failure_against_another_limit_stops_the_run(store, tmp_path):
    store("too-large")
    challenge = edited(tmp_path, limited("task3", 600))
    with pytest.raises(SetupError, match=r"500,000,000.*\[verdict-limit-differs\]"):
        verify(challenge, tmp_path / "alpha", model=tmp_path / "heavy", output=tmp_path / "v")


@pytest.mark.parametrize("task", ["task1", "task3"])
def test_rank_awaits_a_model_check_under_a_new_limit(store, tmp_path, task):
    store("passed")
    found = standing(tmp_path, edited(tmp_path, limited(task, 1)))
    assert (found[task], found["task2"]) == ("provisional", "confirmed")


def test_rank_stops_for_a_failure_against_another_limit(store, tmp_path):
    store("too-large")
    with pytest.raises(SetupError, match=r"500,000,000.*\[verdict-limit-differs\]"):
        standing(tmp_path, edited(tmp_path, limited("task3", 600)))


def verify_again(folder, *flags):
    paths = ("--rerun", folder / "part", "--reference", folder / "ref", "--output", folder / "v")
    return cli("verify", "asr", folder / "alpha", *paths, "--task", "task1", *flags)


@pytest.mark.parametrize("flags", [(), ("--force",)])
def test_a_verdict_is_carried_on_without_a_record_and_with_force(store, tmp_path, flags):
    store("too-large")
    (file,) = (tmp_path / "v").glob("verdict*")
    file.write_text(json.dumps(read_json(file) | {"remark": "Asked the team."}))
    assert "the team loses task3" in verify_again(tmp_path, *flags).ok().out
    assert read_verdicts(tmp_path / "v")[0].loses("task3") and read_json(file)["remark"] == "Asked the team."


@pytest.mark.parametrize("kind", ["notes", "another upload's verdict"])
def test_another_file_under_the_verdicts_name_stays_until_force(case, tmp_path, kind):
    file = case.run("bad").file
    file.write_text("My notes" if kind == "notes" else json.dumps(read_json(file) | {"digest": "0" * 64}))
    before = files_in(tmp_path / "v")
    verify_again(tmp_path).fails(2, file.name, "--force")
    assert files_in(tmp_path / "v") == before
    verify_again(tmp_path, "--force").ok()
    assert list(read_json(file)["checks"]) == ["rerun task1"]


def test_force_replaces_no_input(case, tmp_path):
    file = case.run("bad").file
    before = file.read_bytes()
    verify_again(tmp_path, "--force", "--model", file).fails(2, "[overwrites-input]")
    assert file.read_bytes() == before


def test_a_run_that_stops_changes_nothing(case, tmp_path):
    file = case.run("bad").file
    before = files_in(tmp_path / "v")
    verify_again(tmp_path, "--reference", tmp_path / "mistyped").fails(2, "mistyped")
    assert files_in(tmp_path / "v") == before
    before = files_in(write(tmp_path / "v", {file.name.replace("alpha", "copy"): "{"}))
    verify_again(tmp_path).fails(2, "verdict-copy")
    assert files_in(tmp_path / "v") == before


def test_a_pass_doesnt_follow_a_task_to_another_key(store, tmp_path):
    store("passed")
    found = standing(tmp_path, edited(tmp_path, renamed))
    assert (found["task1"], found["tiny"]) == ("confirmed", "provisional")


def test_a_prize_is_not_confirmed_without_its_model_check(case, tmp_path):
    result = case.run("again")
    assert "With this verdict, a prize in task3 stays provisional without a pass for --model." in result.effects()
    found = standing(tmp_path, edited(tmp_path, dict))
    assert (found["task1"], found["task3"]) == ("confirmed", "provisional")


def test_a_task_that_the_declaration_forfeits_awaits_no_check(case, tmp_path):
    write(tmp_path / "alpha", {"system.json": '{"small_model_mb": 900}'})
    (effect,) = [effect for effect in case.run("again", "light").effects() if "task3" in effect]
    assert "no rank in task3" in effect and "not under 500 MB" in effect


def test_only_a_pass_of_the_same_task_replaces_a_failure(case):
    case.run("bad", task=["task3"])
    assert case.run("again", task=["task1"]).verdict.disqualified_because
    assert not case.run("again").verdict.disqualified_because


@pytest.mark.parametrize("way", ["itself", "a link", "hard links", "a part"])
def test_a_submission_is_not_its_own_rerun(case, tmp_path, way):
    case.run("bad")
    (tmp_path / "a link").symlink_to(tmp_path / "alpha")
    shutil.copytree(tmp_path / "alpha", tmp_path / "hard links", copy_function=os.link)
    with pytest.raises(SetupError, match=r"\[rerun-is-submission\]"):
        case.run({"itself": "alpha", "a part": f"alpha/{GENERAL}"}.get(way, way))
    assert read_verdicts(tmp_path / "v")[0].disqualified_because


def test_a_replaced_failure_leaves_a_trace(case, tmp_path):
    reason = case.run("bad").checks["rerun task3"].reason
    for _ in range(2):
        assert any(line.startswith("REVERSED, rerun task3") and reason in line for line in case.run("again").findings())
    shutil.copytree(tmp_path / "alpha", tmp_path / "uploads/alpha")
    ranked = rank("asr", tmp_path / "uploads", reference=tmp_path / "ref", verdicts=tmp_path / "v", phase="dev")
    assert any(flag.flag == "verification" and reason in flag.evidence for flag in ranked.flags)
    assert ranked.rankings[0].rows[0].rank == 1


def test_a_prize_needs_its_rerun_and_its_model(case):
    def confirmed(result):
        return [task for task in result.verdict.rankings if result.verdict.confirms(task)]

    assert confirmed(case.run(model="light")) == []
    assert confirmed(case.run("again")) == ["task1", "task2", "task3"]
    assert confirmed(case.run("part")) == ["task1", "task2", "task3"]
    lost = case.run(model="heavy")
    assert confirmed(lost) == ["task1", "task2"]
    assert "500,000,000" in lost.verdict.loses("task3") and not lost.verdict.loses("task1")
    assert confirmed(case.run("bad")) == []


def test_each_size_limit_has_its_own_check(case, monkeypatch):
    limits = {"task2": 1, "task3": 3}
    tasks = [replace(task, model_mb=limits.get(task.key)) for task in case.challenge.tasks]
    monkeypatch.setattr(case.challenge, "tasks", tasks)
    assert [check.status for check in case.run(model="light").checks.values()] == ["inconclusive", "pass"]
    verdict = case.run(model="light", task=["task2"]).verdict
    assert verdict.loses("task2") and not verdict.loses("task3")
    assert case.run(model="heavy").verdict.loses("task3")
    with pytest.raises(SetupError, match=r"task1.*\[no-model-limit\]"):
        case.run(model="heavy", task=["task1"])


def test_the_result_suits_a_notebook(case, capsys):
    result = case.run("bad", "light")
    assert dict(result.table[["check", "status"]].values)["rerun task3"] == "fail"
    assert "<table>" in result._repr_html_() and "disqualified" in result._repr_html_()
    assert capsys.readouterr() == ("", "")


def test_a_failure_under_another_name_is_pointed_out(case, tmp_path):
    copy = shutil.copytree(tmp_path / "alpha", tmp_path / "renamed")
    verify(case.challenge, copy, model=[tmp_path / "heavy"], output=tmp_path / "v")
    (warning,) = case.run(model="light").warnings
    assert "renamed" in warning


@pytest.mark.parametrize(
    ("name", "disqualified", "lost", "confirmed"),
    [
        ("passed", False, [], ["task1", "task2", "task3"]),
        ("too-large", False, ["task3"], ["task1", "task2"]),
        ("failed-then-passed", True, [], []),
    ],
)
def test_a_verdict_of_release_0_1_0_keeps_its_effect(case, tmp_path, name, disqualified, lost, confirmed):
    (verdict,) = read_verdicts(RELEASED / name)
    assert bool(verdict.disqualified_because) == disqualified
    assert [task for task in verdict.rankings if verdict.loses(task)] == lost
    assert [task for task in verdict.rankings if verdict.confirms(task)] == confirmed

    shutil.copytree(RELEASED / name, tmp_path / "v")
    merged = case.run("part").verdict
    assert merged.digest == verdict.digest and len(read_verdicts(tmp_path / "v")) == 1
    assert (merged.disqualified_because, merged.loses("task3")) == (
        verdict.disqualified_because,
        verdict.loses("task3"),
    )


def test_rank_keeps_a_team_disqualified_after_a_partial_rerun(case, tmp_path):
    for rerun in ("bad", "part"):
        flags = ("--rerun", tmp_path / rerun, "--reference", tmp_path / "ref", "--output", tmp_path / "v")
        cli("verify", "asr", tmp_path / "alpha", *flags).fails(1)
    assert set(standing(tmp_path, edited(tmp_path, dict)).values()) == {"out"}


@pytest.mark.parametrize(
    ("right", "wrong", "code", "key"),
    [
        ('"status": "fail"', '"status": "failed"', "unknown-value", "status"),
        ('"status": "fail"', '"state": "fail"', "missing-key", "status"),
        ('"loses"', '"looses"', "unknown-key", "looses"),
        ('"limit": 500000000', '"limit": "500 MB"', "wrong-type", "details.limit"),
        ('"digest": "', '"digest": "x", "was": "', "invalid-value", "digest"),
        ('"format": ', '"format": 9', "out-of-range", "format"),
        ('"format"', '"formta"', "missing-key", "format"),
        ('"rankings"', '"ranking"', "missing-key", "rankings"),
    ],
)
def test_a_mistake_in_a_verdict_is_named_by_key_and_line(store, tmp_path, right, wrong, code, key):
    store("too-large")
    (file,) = (tmp_path / "v").glob("verdict*")
    file.write_text(file.read_text().replace(right, wrong))
    with pytest.raises(SetupError) as stop:
        read_verdicts(file)
    assert any(each.code == code and f"{key}`" in each.cause and each.line for each in stop.value.problems)


def test_a_failure_holds_when_its_reason_is_deleted(case):
    file = case.run("bad", "heavy").file
    values = read_json(file)
    for check in values["checks"].values():
        check["reason"] = ""
    file.write_text(json.dumps(values))
    (verdict,) = read_verdicts(file)
    assert verdict.disqualified_because and verdict.loses("task3")


def test_rank_does_what_verify_says_and_publishes_no_open_check(case, tmp_path):
    shutil.copytree(tmp_path / "alpha", tmp_path / "uploads/alpha")
    assert "With this verdict, a prize in task1 is confirmed." in case.run("part").effects()
    flags = ("--reference", tmp_path / "ref", "--verdicts", tmp_path / "v", "--output", tmp_path / "out")
    cli("rank", edited(tmp_path, dict), tmp_path / "uploads", *flags).ok()
    rankings = read_json(tmp_path / "out/standings.json")["rankings"]
    assert [rankings[task]["rows"][0]["provisional"] for task in ("task1", "task3")] == [False, True]
    assert [name for name, data in files_in(tmp_path / "out").items() if b"not verified" in data] == ["flags.csv"]


def test_a_verdict_spares_another_team_with_the_same_files(case, tmp_path):
    case.run("bad")
    for team in ("alpha", "twin"):
        shutil.copytree(tmp_path / "alpha", tmp_path / "uploads" / team)
    ranked = rank("asr", tmp_path / "uploads", reference=tmp_path / "ref", verdicts=tmp_path / "v", phase="dev")
    assert [row.team for row in ranked.rankings[0].rows if row.rank] == ["twin"]
    assert not [flag for flag in ranked.flags if flag.flag == "verification"]


def test_no_other_verdict_hides_a_failure(case, tmp_path):
    case.run("bad")
    options = {"reference": tmp_path / "ref", "output": tmp_path / "v"}
    verify("asr", tmp_path / "again", rerun=tmp_path / "alpha", **options)  # the same files, read before the failure
    shutil.copytree(tmp_path / "alpha", tmp_path / "later")
    verify("asr", tmp_path / "later", rerun=tmp_path / "alpha", **options)  # and read after it
    shutil.copytree(tmp_path / "bad", tmp_path / "absent")
    verify("asr", tmp_path / "absent", rerun=tmp_path / "bad", **options)  # matches no upload
    shutil.copytree(tmp_path / "alpha", tmp_path / "uploads/alpha")
    ranked = rank("asr", tmp_path / "uploads", reference=tmp_path / "ref", verdicts=tmp_path / "v", phase="dev")
    (row,) = [row for row in ranked.rankings[0].rows if row.team == "alpha"]
    assert row.rank is None and row.note.startswith("disqualified")

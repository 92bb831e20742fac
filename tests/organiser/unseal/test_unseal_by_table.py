"""`unseal` on a site that can't edit scores, and the table of results that it fills the leaderboard from."""

import io
import itertools
import json
import shutil
import zipfile
from copy import deepcopy

import pytest

import speechboard
from closing_case import Closing
from codabench_site import DROP
from speechboard import worker
from speechboard.core.results_table import KnownResult, folder_digest, table_file, zip_digest
from support import ROOT, cli, files_in, python, read_json, write, zipped

TEAMS = "teams: [{name: Alpha, accounts: [alpha, alpha2]}]"
UNATTEMPTED = {"task3_improvement": -999999, "task4_wer": 999999, "small_model_wer": 999999}


@pytest.fixture
def case(site, examples, tmp_path):
    site.use_newer_ways()
    case = Closing(site, examples, tmp_path)
    case.submit("alpha2", case.general)
    case.alpha = case.submit("alpha", organization="Lab")
    case.beta = case.submit("beta", case.general)
    case.close()
    case.submit("beta")
    case.fetch()
    case.rank(TEAMS)
    case.task = case.phase.tasks[0]
    case.own_parts = dict(case.task.parts)
    full, general = (speechboard.score("asr", each, reference=case.reference) for each in (case.full, case.general))
    case.expected = {
        "alpha": (case.alpha.data.key, pytest.approx(full.scores, abs=1e-10)),
        "beta": (case.beta.data.key, pytest.approx(general.scores | UNATTEMPTED, abs=1e-10)),
    }
    return case


def board(case):
    """Each account's row: the file that it stands for, and its scores."""
    rows = {}
    for upload in case.site.uploads.values():
        if upload.on_board:
            rows[upload.owner] = (upload.data.key, {each["column_key"]: float(each["score"]) for each in upload.scores})
    return rows


def assert_finished(case):
    assert board(case) == case.expected
    assert case.task.parts == case.own_parts
    assert case.competition.board["submission_rule"] == "Force_Last"
    assert not any("rule to restore" in page["content"] for page in case.competition.pages)


def rank_afresh(case):
    shutil.rmtree(case.downloads)
    case.fetch()
    return case.rank(TEAMS)


def test_the_plan_names_the_costs_and_the_table_fills_the_board(case):
    site = case.site
    run = cli("unseal", case.standings, case.address).fails(1, "lose its organisation", "quota", "new id")
    assert "Re-run 2 uploads" in run.out and not site.writes()
    site.sign_in("collaborator")
    case.competition.collaborators.append("collaborator")
    cli("unseal", case.standings, case.address, "--yes").fails(2, "only its creator, organiser")
    assert not site.writes()

    site.sign_in("organiser")
    # Whatever program the phase has, such as one of release 0.2.0 that knows no table, it is not needed.
    case.task.parts["scoring_program"].content = b"no zip"
    result = case.unseal()
    assert_finished(case)
    page = site.uploads[result.rows[0].id].outputs["detailed_results.html"].decode()
    assert "final scores" in page and f"{result.rows[0].scores['task1_wer']:.4f}" in page
    assert not any("/datasets/download/" in request.path for request in site.requests)

    writes, standings = len(site.writes()), read_json(case.standings / "standings.json")
    assert case.fetch().new_ids == ()
    rank_afresh(case)
    assert read_json(case.standings / "standings.json") == standings
    assert "nothing to change" in cli("unseal", case.standings, case.address).ok().out
    assert len(site.writes()) == writes


def test_a_kill_at_any_write_is_mended_without_a_second_copy(case):
    site, competition = case.site, case.competition
    first_pages, on_board = deepcopy(competition.pages), {each.id: each.on_board for each in site.uploads.values()}
    case.unseal()
    total = len([request for request in site.writes() if not request.at_storage])
    was_lent = set()
    for allowed in range(total):
        competition.pages = deepcopy(first_pages)
        site.uploads = {number: site.uploads[number] for number in on_board}
        for number, upload in site.uploads.items():
            upload.on_board = on_board[number]
        writes = itertools.count()

        def killed(request, writes=writes, allowed=allowed):
            is_write = request.method != "GET" and not request.at_storage and "download_many" not in request.path
            return 400 if is_write and next(writes) >= allowed else None

        site.fault("*", "", killed, times=10_000)
        with pytest.raises(speechboard.SetupError):
            case.unseal()
        site.faults.clear()
        was_lent.add(case.task.parts != case.own_parts)
        assert case.unseal().is_done
        assert_finished(case)
        assert len(site.uploads) == len(on_board) + 2
    assert was_lent == {True, False}


def test_a_stalled_queue_keeps_the_table_and_holds_back_an_update(case):
    site = case.site
    site.worker_is_paused = True
    site.fault("POST", "re_run_submission", DROP, after=True)
    cli("unseal", case.standings, case.address, "--yes").fails(2, "unknown whether")
    cli("unseal", case.standings, case.address, "--yes").fails(2, "[reruns-stalled]")
    cli("publish", case.folder / "bundle.zip", "--update", case.address, "--yes").fails(2, "cut short")
    site.worker_is_paused = False
    stray = case.submit("gamma", zipped(case.folder / "other.zip", files_in_zip(case.full) | {"notes.md": "x"}))
    assert {abs(float(score["score"])) for score in stray.scores} == {worker.NO_SCORE}
    assert case.fetch().new_ids  # the copy isn't marked yet, so `rank` has to know it
    standings = case.rank(TEAMS)
    assert standings.counted_ids == [case.alpha.id, case.beta.id]
    assert sorted(upload.fate.name for upload in standings.left_out) == ["COPY", "LATE", "LATE", "REPLACED"]
    case.unseal()
    assert_finished(case)


def files_in_zip(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def test_an_entry_that_its_team_deletes_afterwards_still_counts(case):
    case.unseal()
    rankings = read_json(case.standings / "standings.json")["rankings"]
    case.site.call("alpha", "DELETE", f"submissions/{case.alpha.id}/").raise_for_status()
    case.site.call("beta", "DELETE", f"submissions/{case.beta.id}/soft_delete/").raise_for_status()
    rank_afresh(case)
    assert read_json(case.standings / "standings.json")["rankings"] == rankings
    assert not case.unseal().plan.steps
    assert_finished(case)


def test_teams_with_the_same_files_get_their_own_scores(site, examples, tmp_path):
    site.use_newer_ways()
    case = Closing(site, examples, tmp_path)
    case.submit("alpha")
    case.submit("beta")
    case.close()
    case.fetch()
    case.rank()
    file = case.standings / "standings.json"
    first = file.read_bytes()
    values = read_json(file)
    for row in values["rankings"]["task3"]["rows"]:
        if row["team"] == "beta":
            row["rank"] = None
    file.write_bytes(json.dumps(values).encode())
    case.unseal()
    rows = board(case)
    assert rows["beta"][1]["task3_improvement"] == -999999 != rows["alpha"][1]["task3_improvement"]
    file.write_bytes(first)
    assert [row.account for row in case.unseal().plan.to_rerun] == ["beta"]
    assert board(case)["beta"][1] == board(case)["alpha"][1] == rows["alpha"][1]


def test_a_refused_edit_gets_a_new_plan_and_question(case):
    case.site.scores_are_fixed = False
    case.site.fault("PATCH", "submission_scores", 405, times=100)
    plans = []
    assert speechboard.unseal(case.standings, case.address, show=plans.append, confirm=lambda _: True).is_done
    assert [(bool(plan.edits), bool(plan.to_rerun)) for plan in plans] == [(True, False), (False, True)]
    assert_finished(case)


def test_a_row_that_cant_be_rerun_fails_after_the_rest_is_done(case):
    kept = case.site.storage.pop(case.beta.data.path)
    cli("unseal", case.standings, case.address, "--yes").fails(1, f"scores of {case.beta.id} (beta)")
    assert board(case)["alpha"] == case.expected["alpha"] and case.task.parts == case.own_parts
    case.beta.data.content = kept
    case.unseal()
    assert_finished(case)


def test_the_worker_looks_an_upload_up_and_seals_any_other(site, examples, tmp_path):
    case = Closing(site, examples, tmp_path)
    reference = case.phase.tasks[0].parts["reference_data"]
    table = table_file({zip_digest(case.full.read_bytes()): KnownResult({"task1_wer": 0.25}, "<p>Known</p>")})
    reference.content = zipped(tmp_path / "ref.zip", files_in_zip(io.BytesIO(reference.content)) | table).read_bytes()
    known, other = case.submit("alpha"), case.submit("beta", case.general)
    assert known.outputs == {"scores.json": b'{"task1_wer": 0.25}', "detailed_results.html": b"<p>Known</p>"}
    assert worker.SEALED in other.logs["scoring_stdout"] and "results.table" not in other.logs["scoring_stdout"]


def test_a_digest_survives_the_ways_of_a_worker(tmp_path):
    files = {"a/ü.tsv": "1", "./b//c.tsv": "2", "d\\e.tsv": "3", "metadata/notes.txt": "4", "__MACOSX/._a": "5"}
    upload = zipped(tmp_path / "upload.zip", files)
    zipfile.ZipFile(upload).extractall(tmp_path / "unzipped")
    scored = write(tmp_path / "scored", {"metadata": "exitCode: 0"})
    python(ROOT / "ingestion_program/ingest.py", tmp_path / "unzipped", scored).ok()
    assert "metadata_/notes.txt" in files_in(scored)
    assert folder_digest(scored) == folder_digest(tmp_path / "unzipped") == zip_digest(upload.read_bytes())
    swapped = zipped(tmp_path / "swapped.zip", files | {"a/ü.tsv": "2", "./b//c.tsv": "1"})
    assert zip_digest(swapped.read_bytes()) != zip_digest(upload.read_bytes())

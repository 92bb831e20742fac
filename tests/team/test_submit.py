"""`submit`, from the package and from a kit, on the stand-in site."""

import io
import os
from datetime import UTC, datetime, timedelta

import pytest

import speechboard
from codabench_site import DROP
from support import GENERAL, LIGHT, SMALL, cli, files_in, python, unzipped, write, zipped


@pytest.fixture(scope="module")
def bundles(examples, tmp_path_factory):
    paths = {}
    for name, model in (("asr", None), (LIGHT, "none"), ("betrac-heavyweight", "none")):
        paths[name] = tmp_path_factory.mktemp("bundle") / "bundle.zip"
        references = {phase: examples[name] / phase / "reference" for phase in ("dev", "test")}
        speechboard.bundle(name, output=paths[name], reference=references, ner_model=model)
    return paths


@pytest.fixture
def start(site, bundles):
    def start(phase="Development", name="asr", status="approved", published=True):
        address = site.create(bundles[name], published=published)
        site.open_phase(address, phase)
        if status:
            site.register(site.competitions[1], "alpha")["status"] = status
        site.sign_in("alpha")
        return address

    return start


@pytest.fixture
def dev(examples):
    return examples["asr"] / "dev/submission"


def without(folder, submission, path):
    return write(path, {name: data for name, data in files_in(submission).items() if not name.startswith(folder)})


def test_it_shows_the_quota_and_the_scores_of_score(any_site, start, dev, examples, capsys):
    address, messages = start(), []
    submitted = speechboard.submit(str(dev), address, show=messages.append)
    at_home = speechboard.score("asr", dev, reference=examples["asr"] / "dev/reference").scores
    assert submitted.scores == pytest.approx(at_home, abs=1e-9) and "task1_wer" in submitted._repr_html_()
    assert "100 of 100 in all, and 5 of 5 today" in " ".join(messages)
    assert any_site.uploads[submitted.id].on_board and not any_site.token_reached_storage
    assert capsys.readouterr() == ("", "")


def test_a_sealed_phase_shows_no_placeholder(site, start, examples):
    run = cli("submit", examples["asr"] / "test/submission", start("Test")).ok()
    assert "coverage" in run.out and "after the deadline" in run.out and "task1_wer" not in run.out


def test_only_the_scored_files_are_sent(site, start, dev, fresh):
    cli("submit", zipped(fresh(".zip"), files_in(dev) | {"keys.env": "private"}), start()).ok()
    (upload,) = site.uploads.values()
    assert unzipped(io.BytesIO(upload.data.content)) == files_in(dev)


def test_a_notes_file_alone(site, start, examples):
    run = cli("submit", examples[LIGHT] / "test/submission/summaries.jsonl", start("Test", LIGHT), "--yes").ok()
    assert "is accepted" in run.out


def test_a_bad_submission_is_refused_at_home(site, start, fresh):
    cli("submit", write(fresh(), {f"{GENERAL}/aln.tsv": "nonsense"}), start(status=None), "--yes").refused("aln.tsv")
    assert site.writes() == []


def test_a_closed_phase_is_refused(site, start, dev):
    address = start()
    cli("submit", dev, address, "--phase", "test", "--yes").refused("Test opens on 2025-12-01")
    site.now = datetime(2026, 1, 1, tzinfo=UTC)
    cli("submit", dev, address, "--yes").refused("Test closed on 2025-12-08")
    assert site.writes() == []


def test_a_phase_that_closes_during_the_question_is_refused(site, start, examples):
    def answer_late(question):
        site.now += timedelta(days=400)
        return True

    with pytest.raises(speechboard.Refused, match="closed on"):
        speechboard.submit(examples[LIGHT] / "test/submission", start("Test", LIGHT), confirm=answer_late)
    assert site.writes() == []


def test_registering_needs_consent_and_then_approval(site, start, dev):
    address = f"{start(status=None, published=False)}?secret_key={site.competitions[1].secret_key}"
    cli("submit", dev, address).refused("has not registered")
    assert site.writes() == []
    cli("submit", dev, address, "--yes").refused("[registration-pending]")
    assert site.competitions[1].status_of("alpha") == "pending" and not site.uploads


def test_the_last_upload_needs_consent_and_a_spent_quota_is_refused(any_site, start, dev, fresh):
    address = start()
    any_site.phase(address, "Development").fields["max_submissions_per_person"] = 4
    for _ in range(3):
        any_site.submit(address, "Development", "alpha", zipped(fresh(".zip"), files_in(dev)))
    cli("submit", dev, address).refused("your last upload")
    cli("submit", dev, address, "--yes").ok()
    cli("submit", without(SMALL, dev, fresh()), address, "--yes").refused("Reached maximum")
    assert len(any_site.uploads) == 4


def test_a_teams_only_entry_needs_consent(site, start, examples):
    address, notes = start("Test", LIGHT), examples[LIGHT] / "test/submission"
    cli("submit", notes, address).refused("only one entry")
    with pytest.raises(speechboard.Refused, match="only one entry"):
        speechboard.submit(notes, address)
    assert site.writes() == []
    assert speechboard.submit(notes, address, confirm=lambda question: True).scores == {"coverage": 1}


@pytest.mark.parametrize("phase", ["dev", "test"])
def test_dropping_a_task_needs_consent(site, start, examples, fresh, phase):
    address, whole = start(phase), examples["asr"] / phase / "submission"
    fewer = without(SMALL, whole, fresh())
    cli("submit", fewer, address).ok()
    cli("submit", write(without(SMALL, whole, fresh()), {"system.json": '{"team": "B"}'}), address).ok()
    cli("submit", whole, address).ok()
    cli("submit", fewer, address).refused("drops what that entered", "mall")
    assert len(site.uploads) == 3


def test_it_asks_if_the_last_upload_cant_be_read_and_a_task_is_left_out(site, start, examples, fresh):
    site.fault("POST", "download_many", 404, times=100)
    address, whole = start("Test"), examples["asr"] / "test/submission"
    cli("submit", whole, address).ok()
    cli("submit", without(SMALL, whole, fresh()), address).refused("can't be read back")


@pytest.mark.parametrize("fault", [DROP, 500, 502])
def test_a_lost_answer_never_makes_a_second_upload(any_site, start, dev, fault):
    any_site.fault("POST", "/submissions/$", fault, after=True)
    assert "task1_wer" in cli("submit", dev, start()).ok().out
    assert len(any_site.uploads) == 1


def test_a_lost_request_is_not_taken_for_an_earlier_upload(site, start, dev, fresh):
    address = start()
    cli("submit", dev, address).ok()
    cli("submit", without(SMALL, dev, fresh()), address, "--yes").ok()
    site.fault("POST", "/submissions/$", DROP)
    cli("submit", dev, address).fails(2, "[upload-unconfirmed]")
    assert len(site.uploads) == 2
    cli("submit", dev, address).ok()
    assert len(site.uploads) == 3


def test_running_it_again_waits_for_the_same_upload(site, start, examples):
    address, notes = start("Test", LIGHT), examples[LIGHT] / "test/submission"
    site.worker_is_paused = True
    assert "no score yet" in cli("submit", notes, address, "--yes", "--wait", 30).ok().out
    assert sum(site.pauses) == 30
    site.worker_is_paused = False
    run = cli("submit", notes, address).ok()
    assert "not sent again" in run.err and "accepted" in run.out and len(site.uploads) == 1


def test_a_failure_on_the_site_gives_its_reason(site, start, dev, examples):
    address = start()
    site.phase(address, "Development").tasks[0].parts["reference_data"] = None
    cli("submit", dev, address).fails(1, "Failed", "fault of the competition")
    site.open_phase(address, "Test")
    site.phase(address, "Test").tasks[0].parts["reference_data"] = None
    cli("submit", examples["asr"] / "test/submission", address).fails(1, "hides the reason")


def test_an_organisation(site, start, dev):
    address, site.organizations["alpha"] = start(), "Speech Lab"
    cli("submit", dev, address, "--organisation", "Other").fails(2, "Speech Lab")
    cli("submit", dev, address, "--organisation", "speech lab").ok()
    assert [upload.organization for upload in site.uploads.values()] == ["Speech Lab"]


def test_a_downloaded_kits_code_is_not_used(site, start, dev, fresh):
    address = start()
    kit = site.phase(address, "Development").files["starting_kit"]
    files = unzipped(io.BytesIO(kit.content))
    broken = {name: "raise SystemExit(9)" for name in files if name.endswith(".py")}
    kit.content = zipped(fresh(".zip"), files | broken).read_bytes()
    cli("submit", dev, address).ok()


def test_a_kit_submits_on_its_own_and_only_to_its_phase(site, start, bundles, dev, tmp_path):
    address, kits = start(), write(tmp_path, unzipped(bundles["asr"])) / "starting_kit"
    alone = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    python(kits / "test/kit.py", "submit", dev, address, env=alone).fails(2, "this kit is for the phase Test")
    run = python(kits / "dev/kit.py", "submit", dev, address, "--wait", 0, env=alone).ok()
    assert "is on the site" in run.out and len(site.uploads) == 1
    assert not any("download" in request.path for request in site.requests)


def test_the_other_tracks_kit_needs_consent(site, start, bundles, tmp_path):
    kit = write(tmp_path, unzipped(bundles["betrac-heavyweight"])) / "starting_kit/test"
    with pytest.raises(speechboard.Refused, match="The kit is for"):
        speechboard.submit(kit / "example", start("Test", LIGHT), kit=kit)


def test_a_password_gets_the_kit_where_downloads_need_a_cookie(site, start, dev):
    address = start(status=None)
    site.use_newer_ways()
    site.sign_in("alpha", by_password=True)
    cli("submit", dev, address, "--yes").refused("[registration-pending]")
    site.register(site.competitions[1], "alpha")["status"] = "approved"
    assert "is scored" in cli("submit", dev, address).ok().out
    assert not any("cookie" in request.headers for request in site.requests if request.at_storage)


def test_a_token_alone_needs_a_kit_there_unless_it_is_an_organisers(site, start, bundles, dev, fresh):
    address = start()
    site.use_newer_ways()
    cli("submit", dev, address).fails(2, "--kit", "CODABENCH_PASSWORD")
    kit = fresh(".zip")
    kit.write_bytes(site.phase(address, "Development").files["starting_kit"].content)
    cli("submit", dev, address, "--kit", kit).ok()
    site.sign_in("organiser")
    cli("submit", dev, address).ok()
    assert "not sent again" in cli("submit", dev, address, "--kit", bundles["asr"]).ok().err
    assert [upload.owner for upload in site.uploads.values()] == ["alpha", "organiser"]


def test_a_task_without_a_real_entry_shows_words(site, start, dev, fresh):
    address = start()
    run = cli("submit", without(SMALL, dev, fresh()), address).ok()
    assert "not entered" in run.out and "-1.0000" not in run.out
    files = files_in(dev)
    for name in [name for name in files if name.startswith(SMALL)]:
        header, *rows = files[name].decode().splitlines()
        files[name] = "\n".join([header, *(row.partition("\t")[0] + "\tzzz" for row in rows)])
    submitted = speechboard.submit(write(fresh(), files), address)
    assert -1 in submitted.scores.values() and "-1.0000" not in submitted._repr_html_()

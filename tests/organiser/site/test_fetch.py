"""`fetch`, and what `rank` makes of its record."""

import hashlib
from datetime import timedelta

import pytest

import speechboard
from closing_case import Closing
from codabench_site import DROP
from speechboard.core.files.output import RECORD
from support import cli, files_in, read_json, write, zipped


@pytest.fixture
def case(site, examples, tmp_path):
    return Closing(site, examples, tmp_path)


def fates(standings):
    return {upload.account: upload.fate for upload in standings.uploads}


def test_every_upload_is_saved_with_its_record(any_site, case, capsys):
    uploads = [case.submit("alpha", organization="<b>Lab"), case.submit("beta", case.general), case.submit("gamma")]
    case.close()
    fetched = case.fetch()
    record = read_json(case.downloads / "fetched.json")
    assert (record["competition"], record["phase_id"]) == (case.address, case.phase.id)
    for upload, saved in zip(uploads, record["uploads"], strict=True):
        assert (case.downloads / saved["file"]).read_bytes() == upload.data.content
        assert saved["sha256"] == hashlib.sha256(upload.data.content).hexdigest()
        assert (saved["id"], saved["owner"], saved["state"]) == (upload.id, upload.owner, "Finished")
        assert saved["submitted"] == upload.created.isoformat()
    assert list(fetched.table.organisation) == ["<b>Lab", "", ""] and "<b>Lab" not in fetched._repr_html_()
    assert not fetched.warnings and not any_site.writes() and not any_site.token_reached_storage
    assert capsys.readouterr() == ("", "")


def test_a_changed_or_deleted_upload_is_reported_and_kept(case):
    changed, deleted, removed = (case.submit(account) for account in ("alpha", "beta", "gamma"))
    case.close()
    case.fetch()
    before = files_in(case.downloads)
    changed.data.content = b"other"
    deleted.is_deleted = True
    del case.site.uploads[removed.id]
    run = cli("fetch", case.address, "--phase", "Test", "--output", case.downloads).ok()
    assert f"{changed.id} (alpha) has changed" in run.err and run.err.count("was deleted") == 2
    after = files_in(case.downloads)
    del after[RECORD], before[RECORD]
    assert after.pop("fetched.json") != before.pop("fetched.json") and after == before
    assert case.rank().counted_ids == [changed.id, deleted.id, removed.id]


def test_a_run_that_was_cut_short_stops_rank_and_is_resumed(case):
    uploads = [case.submit("alpha"), case.submit("beta")]
    case.close()
    case.site.fault("GET", uploads[1].data.path, DROP, times=6)
    with pytest.raises(speechboard.SetupError, match="connection failed"):
        case.fetch()
    with pytest.raises(speechboard.SetupError, match=r"beta.*\[missing-downloads\]"):
        case.rank()
    assert case.fetch().new_ids == (uploads[1].id,)
    assert len(case.rank().counted_ids) == 2


def test_an_upload_without_a_file_stops_no_other(case):
    lost, kept = case.submit("alpha"), case.submit("beta")
    del case.site.storage[lost.data.path]
    fetched = case.fetch()
    assert fetched.new_ids == (kept.id,)
    assert f"no file for {lost.id}" in fetched.warnings[0] and "still open" in fetched.warnings[1]


def test_a_file_edited_at_home_is_neither_overwritten_nor_ranked(case):
    case.submit("alpha")
    path = case.downloads / case.fetch().uploads[0].file
    path.write_bytes(case.general.read_bytes())
    before = files_in(case.downloads)
    case.close()
    for command in (case.fetch, case.rank):
        with pytest.raises(speechboard.SetupError, match=r"\[file-changed\]"):
            command()
    assert files_in(case.downloads) == before
    cli("fetch", case.address, "--phase", "test", "--output", case.downloads, "--force").ok()
    assert path.read_bytes() == case.full.read_bytes()


def test_another_file_of_an_uploads_name_is_not_taken_for_it(case):
    case.submit("alpha")
    name = case.fetch().uploads[0].file
    case.downloads = write(case.folder / "other", {name: "precious"})
    with pytest.raises(speechboard.SetupError, match="--force"):
        case.fetch()
    assert (case.downloads / name).read_bytes() == b"precious"


def test_a_folder_that_an_earlier_release_fetched_is_carried_on(case):
    first = case.submit("alpha")
    case.fetch()
    (case.downloads / RECORD).unlink()
    second = case.submit("beta")
    case.close()
    assert case.fetch().new_ids == (second.id,) and case.rank().counted_ids == [first.id, second.id]


def test_a_former_organisers_trial_stays_a_trial(case):
    case.competition.collaborators.append("beta")
    case.submit("beta")
    case.submit("alpha")
    case.fetch()
    case.competition.collaborators.clear()
    case.close()
    case.fetch()
    assert fates(case.rank()) == {"beta": "organiser", "alpha": "counted"}


@pytest.mark.parametrize("name", ["record.json", "fetched.json.bak", "record"])
def test_the_record_is_known_under_any_name_and_the_newest_counts(case, name):
    case.submit("organiser")
    case.submit("alpha")
    case.fetch()
    early = (case.downloads / "fetched.json").read_bytes()
    case.close()
    case.fetch()
    (case.downloads / "fetched.json").rename(case.downloads / name)
    standings = case.rank()
    assert fates(standings) == {"organiser": "organiser", "alpha": "counted"} and not standings.is_interim
    write(case.downloads, {"a copy.json": early, "z copy.json": early})
    assert case.rank() == standings
    write(case.downloads, {"z copy.json": early.replace(b"/competitions/1/", b"/competitions/2/")})
    with pytest.raises(speechboard.SetupError, match=r"\[mixed-phases\]"):
        case.rank()


def test_a_record_that_was_cut_short_stops_rank(case):
    case.submit("organiser")
    case.fetch()
    record = case.downloads / "fetched.json"
    record.write_bytes(record.read_bytes()[:100])
    with pytest.raises(speechboard.SetupError, match=r"\[invalid-json\]"):
        case.rank()


def test_wrong_accounts_phases_and_folders_are_refused(case, tmp_path):
    case.submit("alpha")
    case.fetch()
    cli("fetch", case.address, "--phase", "dev", "--output", case.downloads).fails(2, "[wrong-phase]")
    cli("fetch", case.address, "--phase", "final", "--output", case.downloads).fails(2, "Development, Test")
    own = write(tmp_path / "own", {"fetched.json": "precious"})
    cli("fetch", case.address, "--phase", "test", "--output", own).fails(2, "fetched.json")
    assert files_in(own) == {"fetched.json": b"precious"}
    cli("fetch", case.address, "--phase", "test", "--output", own, "--force").ok()
    assert read_json(own / "fetched.json")["phase_name"] == "Test"
    case.site.sign_in("alpha")
    cli("fetch", case.address, "--phase", "test", "--output", case.downloads).fails(2, "[not-organiser]")


@pytest.mark.parametrize("as_zip", [False, True])
def test_rank_has_an_exact_deadline_and_leaves_organisers_out(case, as_zip):
    case.submit("organiser")
    case.site.now = case.phase.end
    case.submit("alpha")
    case.close()
    case.submit("beta")
    case.fetch()
    if as_zip:
        case.downloads = zipped(case.folder / "all.zip", files_in(case.downloads))
    standings = case.rank()
    assert fates(standings) == {"organiser": "organiser", "alpha": "counted", "beta": "late"}
    assert not any("fetched.json" in warning for warning in standings.warnings)
    assert fates(case.rank("teams: [{name: Hosts, accounts: [organiser]}]"))["organiser"] == "counted"


def test_a_deadline_that_was_moved_on_the_site_stops_rank(case):
    case.close()
    case.phase.fields["end"] = (case.phase.end + timedelta(days=1)).isoformat()
    upload = case.submit("alpha")
    case.fetch()
    with pytest.raises(speechboard.SetupError, match=rf"whether {upload.id} \(alpha\) came in time"):
        case.rank()

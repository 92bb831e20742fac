"""Only the deciding phase's complete uploads win a prize, or reach the Results page."""

import json
from datetime import timedelta

import pytest

import speechboard
from closing_case import Closing
from speechboard.core.files.output import RECORD
from support import NO_NER, cli, files_in, read_json, zipped


@pytest.fixture
def case(site, examples, tmp_path):
    return Closing(site, examples, tmp_path)


@pytest.fixture
def development(case, examples):
    """The development phase's downloads, fetched after its end, and its reference."""
    case.site.open_phase(case.address, "Development")
    upload = zipped(case.folder / "dev.zip", files_in(examples["asr"] / "dev/submission"))
    case.site.submit(case.address, "Development", "alpha", upload)
    case.site.open_phase(case.address, "Test")
    speechboard.fetch(case.address, phase="dev", output=case.folder / "dev")
    return case.folder / "dev", examples["asr"] / "dev/reference"


def prizes(standings):
    return [record["prize"] for record in standings.records() if record["prize"]]


def test_the_development_phase_has_no_prize_and_is_not_unsealed(case, development):
    downloads, reference = development
    standings = speechboard.rank("asr", downloads, reference=reference, output=case.standings)
    assert standings.rankings[0].rows[0].rank == 1 and not prizes(standings) and not standings.is_interim
    assert not any(b"USD" in data for data in files_in(case.standings).values())
    cli("unseal", case.standings, case.address, "--yes").fails(2, "Development, which was never sealed", "phase Test")
    case.phase.fields["hide_output"] = False
    cli("unseal", case.standings, case.address, "--yes").fails(2, "Development, which was never sealed")
    assert not case.site.writes()


def test_the_last_phase_is_unsealed_where_none_is_sealed(case):
    case.submit("alpha")
    case.close()
    case.fetch()
    case.rank()
    case.phase.fields["hide_output"] = False
    case.site.open_phase(case.address, "Test")
    cli("unseal", case.standings, case.address, "--yes").fails(2, "[phase-not-ended]")
    case.close()
    assert case.unseal().is_done


@pytest.mark.parametrize(("phase", "is_reviewed"), [("dev", False), ("test", True)])
def test_only_the_deciding_phase_has_a_review(tmp_path, phase, is_reviewed):
    cli("demo", "betrac-lightweight", "--output", tmp_path, *NO_NER).ok()
    example = tmp_path / "example" / phase
    zipped(tmp_path / "uploads/alpha.zip", files_in(example / "submission"))
    reference = example / "reference"
    standings = speechboard.rank("betrac-lightweight", tmp_path / "uploads", reference=reference, ner_model="none")
    assert standings.rankings[0].rows[0].review is is_reviewed


def test_uploads_and_a_reference_of_different_phases_are_named(case, development):
    dev_downloads, dev_reference = development
    case.submit("alpha")
    case.close()
    case.fetch()

    def rank(downloads, reference, *flags):
        return cli("rank", "asr", downloads, "--reference", reference, "--output", case.standings, *flags)

    for flags in ((), ("--phase", "test"), ("--phase", "dev")):
        rank(case.downloads, dev_reference, *flags).fails(2, "phase Development, and the uploads are of the phase Test")
        rank(dev_downloads, case.reference, *flags).fails(2, "phase Test, and the uploads are of the phase Development")
    rank(dev_downloads, dev_reference, "--phase", "test").fails(2, "it names the phase Test, and the uploads are of")
    (case.downloads / "fetched.json").unlink()
    rank(case.downloads, dev_reference, "--phase", "test").fails(2, "Development, and --phase names the phase Test")
    rank(case.downloads, dev_reference).fails(1, "both of the phase Development")


def test_an_early_fetch_gives_interim_standings_until_the_next(case):
    case.submit("alpha")
    case.site.now = case.phase.end + timedelta(milliseconds=500)  # the last second is still in time
    case.fetch()
    case.close()
    standings = case.rank()
    assert standings.is_interim and not prizes(standings)
    published = files_in(case.standings)
    del published["flags.csv"], published[RECORD]
    assert len(published) == 9
    for name, data in published.items():
        assert b"are interim" in data and b"Fetch and rank again" in data and b"USD" not in data, name
    cli("unseal", case.standings, case.address, "--yes").fails(2, "interim", "`fetch`")
    assert not case.site.writes()

    assert case.fetch().new_ids == ()
    standings = case.rank()
    assert prizes(standings) and not standings.notice and case.unseal().is_done


@pytest.mark.parametrize(("on_site", "fetched_after"), [(-2, -1), (2, 1)])
def test_the_later_of_two_deadlines_decides_whether_a_fetch_was_early(case, on_site, fetched_after):
    case.submit("alpha")
    end = case.phase.end
    case.phase.fields["end"] = (end + timedelta(hours=on_site)).isoformat()
    case.site.now = end + timedelta(hours=fetched_after)
    case.fetch()
    assert case.rank().is_interim


def test_the_sites_clock_comes_before_the_machines_and_the_last_id(case, set_clock):
    upload = case.submit("alpha")
    case.fetch()
    assert speechboard.rank("asr", case.downloads, reference=case.reference, last_id=upload.id).is_interim
    case.close()
    case.fetch()
    set_clock(2000, 1, 1)
    assert prizes(case.rank())


def test_a_record_without_its_time_is_interim(case):
    case.submit("alpha")
    case.close()
    case.fetch()
    record = read_json(case.downloads / "fetched.json")
    del record["fetched_at"]
    (case.downloads / "fetched.json").write_text(json.dumps(record))
    assert "is unknown" in case.rank().notice

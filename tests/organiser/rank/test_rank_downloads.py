"""What else lies among the downloads, and downloads that went wrong."""

import pytest

from rank_case import download, entry, packed, rank  # noqa: F401
from support import files_in, zipped

# ruff: noqa: F811

TWO = {download(1, "alpha"): entry(1), download(2, "bob"): entry(2)}
NAMED = {"alpha.zip": entry(1), "bob.zip": entry(2)}


@pytest.mark.parametrize("damaged", [packed(entry(0))[:150], b"", b"<html>Gateway timeout</html>"])
def test_a_damaged_download_is_flagged(rank, damaged):
    ranked = rank(TWO | {download(3, "cat"): damaged, download(4, "bob"): damaged})
    assert ranked.places() == {"alpha": 1, "bob": 2}
    assert "Download it again" in ranked.flags["cat", "damaged download"]
    assert "Download it again" in ranked.flags["bob", "damaged download"]
    assert [team for team, flag in ranked.flags if flag == "no entry"] == ["cat"]


def test_every_team_without_an_entry_is_flagged(rank):
    others = {download(3, "cat"): {"paper.pdf": "x"}, download(4, "dan", "2030-02-11"): entry(0)}
    flags = rank(TWO | others).flags
    assert "refused" in flags["cat", "no entry"] and "late" in flags["dan", "no entry"]
    assert ("cat", "damaged download") not in flags


def test_an_upload_from_before_the_start_is_flagged(rank):
    ranked = rank({download(1, "a", "2030-01-31"): entry(1), download(2, "b", "2030-02-01"): entry(2)})
    assert ranked.places() == {"a": 1, "b": 2}
    assert [team for team, flag in ranked.flags if flag == "submitted early"] == ["a"]


@pytest.mark.parametrize(
    ("header", "missing"),
    [
        ("File Name,Owner,Created When,Status,Phase", "`Submission ID`"),
        ("Submission ID,File Name,Owner,Created When", "`Status`, `Phase`"),
    ],
)
def test_an_export_that_lacks_a_column_stops_the_run(rank, header, missing):
    rank(TWO | {"export.csv": f"{header}\n"}).run.fails(2, "export.csv", missing)


@pytest.mark.parametrize("uploads", [TWO, NAMED])
@pytest.mark.parametrize("header", ["team,email,status", "id,owner,status,phase", "Submission ID,Owner,Paper"])
def test_another_table_is_no_export(rank, uploads, header):
    ranked = rank(uploads | {"contacts.csv": f"{header}\n1,bob,c\n"})
    assert ranked.places() == {"alpha": 1, "bob": 2} and "contacts" not in ranked.published


@pytest.mark.parametrize("name", ["download", "times.txt", "times.json", "standings.csv"])
def test_the_export_is_known_under_any_name(rank, name):
    (export,) = site_export("1,a.zip,alpha,2030-02-11T10:00:00Z,Finished,Test").values()
    assert rank(TWO | {name: export}).places() == {"bob": 1}


def folder(name, files):
    return {f"{name}/{file}": content for file, content in files.items()}


def test_a_folder_among_zips_counts_only_if_it_is_named(rank):
    uploads = NAMED | folder("rerun", entry(0))
    rank(uploads).run.fails(2, "rerun", "[stray-folder]")
    assert rank(uploads, teams="teams: [{name: R, accounts: [rerun]}]").places()["R"] == 1
    assert rank(folder("a", entry(1)) | folder("b", entry(2))).places() == {"a": 1, "b": 2}


def test_earlier_results_are_no_uploads(rank):
    first = rank(NAMED)
    results = files_in(first.output)
    strays = results | folder("old", results) | {"old.zip": packed(results), "copy.json": results["standings.json"]}
    assert rank(NAMED | strays).json["uploads"] == first.json["uploads"]
    assert rank(folder("a", entry(1) | results) | folder("old", results)).places() == {"a": 1}


def test_another_upload_in_the_same_minute_is_no_copy(rank):
    uploads = {download(1, "a", stamp="10-00"): entry(3), download(2, "a", stamp="10-00"): entry(1)}
    assert rank(uploads).json["counted_ids"] == [2]


def test_earlier_results_in_a_zip_of_uploads_are_no_uploads(rank, fresh):
    first = rank(NAMED)
    results = files_in(first.output)
    uploads = {name: packed(files) for name, files in NAMED.items()}
    source = zipped(fresh(".zip"), uploads | results | folder("old", results))
    assert rank(source).json["uploads"] == first.json["uploads"]


def test_a_zip_of_downloads_is_read_as_their_folder_is(rank, fresh):
    uploads = {name: packed(files) for name, files in TWO.items()}
    results = packed(files_in(rank(TWO).output))
    assert list(rank(zipped(fresh(".zip"), uploads | {"old.zip": results})).fates) == [1, 2]
    assert rank(zipped(fresh(".zip"), {"bulk.zip": packed(uploads)})).places() == {"alpha": 1, "bob": 2}
    second_page = {"page2.zip": packed({download(3, "cat"): packed(entry(0))})}
    rank(zipped(fresh(".zip"), uploads | second_page)).run.fails(2, "page2.zip", "[misplaced-record]")


def site_export(*rows):
    return {"export.csv": "\n".join(["Submission ID,File Name,Owner,Created When,Status,Phase", *rows])}


def test_a_time_without_its_zone_stops_the_run(rank):
    rank(TWO | site_export("1,a.zip,alpha,2030-02-05 10:00:00,Finished,Test")).run.fails(2, "[invalid-date]")


@pytest.mark.parametrize(("file", "phase"), [("Deleted File", "Test"), ("a.zip", "Dev")])
def test_a_deleted_upload_or_one_of_another_phase_is_not_missed(rank, file, phase):
    rows = ["1,a.zip,alpha,2030-02-05T10:00:00Z,Finished,Test", f"3,{file},cat,2030-02-05T11:00:00Z,Finished,{phase}"]
    assert rank(TWO | site_export(*rows)).places() == {"alpha": 1, "bob": 2}


def test_nobody_gets_the_prize_if_nobody_is_eligible(rank):
    ranked = rank({download(1, "a"): entry(1)}, teams="teams: [{name: a, prize_ineligible: an organiser}]")
    assert ranked.places() == {"a": 1} and not ranked.rows()["a"]["prize"]


def test_a_whole_download_is_no_copy_of_a_damaged_one(rank):
    uploads = {download(1, "a", stamp="10-00"): b"PK\3\4", download(2, "a", stamp="10-00"): entry(1)}
    assert rank(uploads).json["counted_ids"] == [2]


def test_a_folder_of_zips_hides_no_upload_beside_it(rank, fresh):
    files = {download(1, "a"): packed(entry(1)), "old/b.zip": packed(entry(0))}
    assert rank(zipped(fresh(".zip"), files)).places() == {"a": 1}


def test_results_without_a_record_are_no_uploads(rank):
    """Release 0.2.0 left no record, and marked some of its files."""
    first = rank(NAMED)
    results = {name: data for name, data in files_in(first.output).items() if not name.startswith(".")}
    results["teams/alpha.html"] += b"\n<!-- Written by speechboard rank: 0 -->\n"
    verdicts = {"verdicts/verdict-alpha-1.json": '{"format": 2, "rankings": ["task1"], "checks": {}}'}
    assert rank(NAMED | results | folder("old", results) | verdicts).json["uploads"] == first.json["uploads"]

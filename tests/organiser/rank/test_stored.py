"""The typed files: what earlier releases stored opens whole, and mistakes are named by key and line.

Release 0.2.0 fetched stored-0.2.0/downloads from the stand-in site and ranked them into results/, with the challenge of
format-1/asr and a model-written teams.yaml. Release 0.1.0 ranked the same zips into results-0.1.0/.
"""

import json

import pytest

import speechboard
from speechboard.core.files.archive import file_member
from speechboard.core.files.documents import write_json
from speechboard.organiser.rank.stored import open_standings
from speechboard.organiser.site.fetch_record import read_record, record_bytes
from support import ROOT, read_json

STORED = ROOT / "tests/stored-0.2.0"
CHALLENGE = ROOT / "tests/format-1/asr"
RECORD = STORED / "downloads/fetched.json"
STANDINGS = STORED / "results/standings.json"


def edited(file, folder, old, new):
    text = file.read_text(encoding="utf-8")
    assert old in text
    (folder / file.name).write_text(text.replace(old, new, 1), encoding="utf-8")
    return folder / file.name


def test_a_fetched_folder_and_a_teams_file_rank_as_they_did(tmp_path):
    reference, teams = CHALLENGE / "reference", STORED / "teams.yaml"
    speechboard.rank(CHALLENGE, STORED / "downloads", reference=reference, teams=teams, output=tmp_path)
    new, old = open_standings(tmp_path / "standings.json"), open_standings(STANDINGS)
    assert (new.origin, new.accounts, new.is_interim) == (old.origin, old.accounts, False)
    for row, stored in zip(new.rows, old.rows, strict=True):
        for field in ("team", "id", "digest", "rank", "score", "interval", "prize", "note"):
            assert getattr(row, field) == getattr(stored, field)
    assert [row.team for row in new.rankings["task1"] if row.prize] == ["gamma"]


def test_a_record_is_written_again_byte_for_byte():
    assert record_bytes(read_record(file_member(RECORD))) == RECORD.read_bytes()


def test_standings_are_written_again_with_nothing_lost():
    again = json.loads(write_json(open_standings(STANDINGS)))
    for ranking in again["rankings"].values():
        for row in ranking["rows"]:
            assert row.pop("unscored") == []
    assert json.dumps(again) == json.dumps(read_json(STANDINGS))


def test_the_fates_that_0_1_0_stored_as_phrases_become_todays():
    standings = open_standings(STORED / "results-0.1.0/standings.json")
    assert standings.fates == {801: "replaced", 802: "counted", 803: "counted", 804: "counted", 805: "late"}
    assert standings.uploads[0].reason == "by 802" and standings.uploads[4].reason.startswith("dated 2025-12-09")
    assert not any(row.provisional for row in standings.rows)


def test_a_time_in_another_zone_is_read_as_utc(tmp_path):
    file = edited(RECORD, tmp_path, "2025-12-08T23:59:59+00:00", "2025-12-09T01:59:59+02:00")
    assert record_bytes(read_record(file_member(file))) == RECORD.read_bytes()


@pytest.mark.parametrize(
    ("old", "new", "key", "line", "code"),
    [
        ("23:59:59+00:00", "23:59:59", "`phase_end`", 6, "invalid-value"),
        ('"phase_id": 601', '"phase_id": "601"', "`phase_id`", 4, "wrong-type"),
        ('"file": "801', '"file": "../801', "`uploads[1].file`", 10, "invalid-value"),
        ('"file":', '"name":', "`uploads[1].file`", 10, "missing-key"),
        ('"format": 1', '"format": 2', "`format`", 2, "unknown-value"),
    ],
)
def test_a_mistake_in_the_record_is_named(tmp_path, old, new, key, line, code):
    with pytest.raises(speechboard.SetupError) as raised:
        read_record(file_member(edited(RECORD, tmp_path, old, new)))
    (problem,) = raised.value.problems
    assert key in problem.cause and (problem.line, problem.code) == (line, code)


@pytest.mark.parametrize(
    ("old", "new", "key", "code"),
    [
        ('"rank": 1,', "", "`rankings.task1.rows[1].rank`", "missing-key"),
        ('"role": "entry"', '"role": "winner"', "`rankings.task1.rows[1].role`", "unknown-value"),
        ('"rows": [', '"rows": [7, ', "`rankings.task1.rows[1]`", "wrong-type"),
    ],
)
def test_a_mistake_in_the_standings_is_named(tmp_path, old, new, key, code):
    with pytest.raises(speechboard.SetupError) as raised:
        open_standings(edited(STANDINGS, tmp_path, old, new))
    (problem,) = raised.value.problems
    assert key in problem.cause and problem.code == code

"""Files that release 0.1.0 wrote, on made-up data, open unchanged and give what it gave.

Each folder of format-1/ has the output of its `init`, `prepare`, `score --json` and `rank`. The ASR file was cut to
three languages, each overview page got a last line with stray braces, and teams.yaml was written by hand.
"""

import pytest

import speechboard
from speechboard.organiser.rank.stored import open_standings
from support import NO_NER, ROOT, cli, files_in, read_json, unzipped

STORED = ROOT / "tests/format-1"
FLAGS = {"asr": (), "notes": NO_NER}
pytestmark = pytest.mark.parametrize("kind", list(FLAGS))


def test_a_score_and_its_intervals_are_the_same(kind):
    folder, before = STORED / kind, files_in(STORED / kind)
    flags = ("--reference", folder / "reference", "--json", *FLAGS[kind])
    report, stored = (
        cli("score", folder, folder / "uploads/birch.zip", *flags).report,
        read_json(folder / "birch-report.json"),
    )
    assert report["scores"] == stored["scores"]
    assert report["intervals"] == stored["intervals"]
    assert report["signature"].partition("|")[2] == stored["signature"].partition("|")[2]
    assert files_in(folder) == before


def test_the_standings_are_the_same(kind, tmp_path):
    folder = STORED / kind
    flags = ("--reference", folder / "reference", "--teams", folder / "teams.yaml", *FLAGS[kind])
    cli("rank", folder, folder / "uploads", "--output", tmp_path, *flags).ok()
    new, old = (open_standings(place / "standings.json").rankings for place in (tmp_path, folder / "results"))
    assert list(new) == list(old)
    for task, stored in old.items():
        rows = [row for row in stored if "published" not in row.note]  # those are shown only beside their own data
        for field in (
            "team",
            "rank",
            "score",
            "interval",
            "rank_range",
            "language",
            "next",
            "baseline",
            "scores",
        ):
            assert [getattr(row, field) for row in new[task]] == [getattr(row, field) for row in rows], (task, field)
        assert [row.prize.removesuffix(" (provisional)") for row in new[task]] == [row.prize for row in rows]
    if kind == "notes":
        assert set(speechboard.domains({"old": folder / "results"}).table["Team"]) == {"Ash Lab", "Birch", "cedar"}


def test_the_pages_keep_their_stray_braces(kind, tmp_path):
    cli("bundle", STORED / kind, "--output", tmp_path / "bundle.zip", *FLAGS[kind]).ok()
    pages = {
        name: data.decode() for name, data in unzipped(tmp_path / "bundle.zip").items() if name.startswith("pages/")
    }
    kept = "Sets look like {a, b}, {% of clips %} is no tag, {#1} no comment, and {{ a b }} no placeholder in "
    assert kept in pages["pages/overview.md"]
    assert len(pages) == 5
    assert "".join(pages.values()).count("{{") == 1

"""Files that releases 0.1.0 (format-1/) and 0.2.0 (format-2/) wrote, on made-up data, open and give what they gave.

Each folder has the output of that release's `init`, `prepare`, `score --json` and `rank`. The ASR files were cut to
three languages, the overview pages of format 1 got a last line with stray braces, and teams.yaml is model-written.
"""

import shutil

import pytest

import speechboard
from speechboard.core.problems import SetupError
from speechboard.kinds.registry import open_challenge
from speechboard.organiser.rank.stored import open_standings
from support import NO_NER, ROOT, cli, files_in, read_json, unzipped

FORMAT_1, FORMAT_2 = ROOT / "tests/format-1", ROOT / "tests/format-2"
FLAGS = {"asr": (), "notes": NO_NER}
each_kind = pytest.mark.parametrize("kind", list(FLAGS))
each_release = pytest.mark.parametrize("release", [FORMAT_1, FORMAT_2], ids=["0.1.0", "0.2.0"])


def edited(folder, tmp_path, *changes):
    copy = shutil.copytree(folder, tmp_path / "edition")
    text = (copy / "challenge.yaml").read_text(encoding="utf-8")
    for old, new in changes:
        assert old in text
        text = text.replace(old, new)
    (copy / "challenge.yaml").write_text(text, encoding="utf-8")
    return copy


def pages_of(folder, tmp_path, *flags):
    cli("bundle", folder, "--output", tmp_path / "bundle.zip", *flags).ok()
    files = unzipped(tmp_path / "bundle.zip")
    return {name: data.decode() for name, data in files.items() if name.startswith("pages/")}


@each_release
@each_kind
def test_a_score_and_its_intervals_are_the_same(release, kind):
    folder, before = release / kind, files_in(release / kind)
    flags = ("--reference", folder / "reference", "--json", *FLAGS[kind])
    report, stored = (
        cli("score", folder, folder / "uploads/birch.zip", *flags).report,
        read_json(folder / "birch-report.json"),
    )
    assert report["scores"] == stored["scores"]
    assert report["intervals"] == stored["intervals"]
    assert report["signature"].partition("|")[2] == stored["signature"].partition("|")[2]
    assert files_in(folder) == before


@each_release
@each_kind
def test_the_standings_are_the_same(release, kind, tmp_path):
    folder = release / kind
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
        assert [row.prize.removesuffix(" (provisional)") for row in new[task]] == [
            row.prize.removesuffix(" (provisional)") for row in rows
        ]
    if kind == "notes":
        assert set(speechboard.domains({"old": folder / "results"}).table["Team"]) == {"Ash Lab", "Birch", "cedar"}


@each_kind
def test_the_pages_of_format_1_keep_their_stray_braces(kind, tmp_path):
    pages = pages_of(FORMAT_1 / kind, tmp_path, *FLAGS[kind])
    kept = "Sets look like {a, b}, {% of clips %} is no tag, {#1} no comment, and {{ a b }} no placeholder in "
    assert kept in pages["pages/overview.md"]
    assert len(pages) == 5
    assert "".join(pages.values()).count("{{") == 1


def test_the_placeholders_of_format_1_follow_the_file_and_the_flags(tmp_path):
    folder = edited(FORMAT_1 / "asr", tmp_path, ("small_model_mb: 500", "small_model_mb: 1500"))
    (folder / "pages/data.md").write_text("{{ seen }} {{unseen}} {{ small_model_mb }} {{ cleaning }}")
    page = pages_of(folder, tmp_path, "--normalise", "lowercase")["pages/data.md"]
    assert page == "2 1 1,500 In this competition both sides are then put in lower case.\n"


@each_kind
def test_the_pages_of_format_2_are_filled_in(kind, tmp_path):
    pages = pages_of(FORMAT_2 / kind, tmp_path, *FLAGS[kind])
    assert len(pages) == 5
    assert "{{" not in "".join(pages.values())


@each_release
@each_kind
def test_a_file_need_not_state_its_format(release, kind, tmp_path):
    folder = edited(release / kind, tmp_path, (f"format: {release.name[-1]}\n", ""))
    assert open_challenge(folder).settings.stated == open_challenge(release / kind).settings.stated


@each_kind
def test_a_mistyped_key_does_not_make_a_file_format_1(kind, tmp_path):
    folder = edited(FORMAT_2 / kind, tmp_path, ("format: 2\n", ""), ("\ntasks:", "\ntask:"))
    with pytest.raises(SetupError) as error:
        open_challenge(folder)
    missing, unknown = error.value.problems
    assert (missing.code, unknown.code) == ("missing-key", "unknown-key")
    assert "`tasks`" in unknown.fix


def test_a_mistake_in_format_1_is_reported_by_its_own_key(tmp_path):
    folder = edited(FORMAT_1 / "asr", tmp_path, ("small_model_mb: 500", "small_model_mb: half"))
    cli("demo", folder).fails(2, "`small_model_mb`", "line 31", "[wrong-type]")

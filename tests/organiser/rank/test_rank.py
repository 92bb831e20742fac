import random
import shutil

import numpy as np
import pytest
from pytest import approx

from rank_case import download, entry, notes, packed, transcribed
from speechboard.core.counts import Options
from speechboard.core.manifest import Manifest
from speechboard.core.metrics.statistics import Resampler, paired_p_value
from speechboard.core.pipeline import open_evaluator
from speechboard.core.texts import Reference, Submission
from speechboard.kinds.registry import open_challenge
from support import (
    GENERAL,
    SMALL,
    UNSEEN,
    cli,
    files_in,
    write,
    zipped,
)


def test_four_rankings_with_ties_prizes_and_a_bad_zip(rank):
    small = entry(3, SMALL, ["aln"]) | entry(2, UNSEEN, ["ush"])
    ranked = rank(
        {"a.zip": entry(1), "b.zip": entry(1) | small, "c.zip": entry(4), "bad.zip": b"PK\3\4", "d.zip": small}
    )
    assert ranked.places() == {"a": 1, "b": 1, "c": 3}
    assert ranked.places("task2") == {"a": 1, "b": 1, "c": 3, "d": 3}
    assert ranked.places("task3") == ranked.places("task4") == {"b": 1, "d": 1}
    assert [row["prize"] for row in ranked.rows().values()] == ["USD 100 (shared by 2, provisional)"] * 2 + [""] * 4
    assert (ranked.rows()["Baseline"]["score"], ranked.rows()["d"]["note"]) == (0.55, "not attempted")
    assert (ranked.rows("task2")["a"]["language"], ranked.rows("task2")["d"]["language"]) == ("bew", "aln")
    assert "truncated" in ranked.fates["bad"] and "truncated" in ranked.run.out


def test_which_download_counts(rank):
    uploads = {
        download(9, "the_a_team"): entry(1),
        download(10, "the_a_team"): entry(3),
        download(11, "b"): entry(2),
        download(12, "b"): {"aln.tsv": "outside"},
        download(13, "c"): entry(4),
        download(14, "c", day="2030-02-11"): entry(0),
        download(15, "d", day="2030-02-10").replace(":", "_"): entry(5),
        download(16, "e"): entry(0),
        download(20, "the_a_team", stamp="09-00"): entry(1),
    }
    ranked = rank(uploads, "--last-id", 15)
    assert ranked.places() == {"b": 1, "the_a_team": 2, "c": 3, "d": 4}
    assert ranked.json["counted_ids"] == [10, 11, 13, 15]
    assert "10, 11, 13, 15" in ranked.run.out
    assert [ranked.fates[n].split()[0] for n in (9, 12, 14, 16)] == ["replaced:", "refused:", "late:", "late:"]
    assert rank(uploads).fates[20] == "copy: the same upload as 9"


def test_phases_never_mix_silently(rank):
    uploads = {download(1, "a", phase=6): entry(1), download(2, "b"): entry(2)}
    rank(uploads).run.fails(2, "6, 7", "--phase-id")
    assert rank(uploads, "--phase-id", 7).places() == {"b": 1}


def test_when_nothing_counts_there_are_no_standings(rank):
    ranked = rank({download(1, "a", day="2031-01-01"): entry(1)})
    ranked.run.refused("after the phase's end")
    assert not ranked.output.exists()


def test_zips_and_folders_of_zips_and_folders(rank, fresh):
    files = {"a.zip": packed(entry(1)), **{f"b/{name}": text for name, text in entry(2).items()}, "notes.txt": "x"}
    wrapped = {f"all/{name}": data for name, data in files.items()}
    for source in (
        write(fresh(), files),
        write(fresh(), wrapped),
        zipped(fresh(".zip"), files),
        zipped(fresh(".zip"), wrapped),
    ):
        assert rank(source, teams="teams: [{name: b}]").places() == {"a": 1, "b": 2}
        rank(source).run.fails(2, "[stray-folder]")


TEAMS = """\
teams:
  - {name: Cheats, accounts: [a], disqualified: edited by hand}
  - {name: b, late: came on the 11th}
  - {name: c, missing_paper: none sent, late: false}
  - {name: Abroad, accounts: D, prize_ineligible: sanctions}
  - name: Pair
    accounts: [e, 007]
"""


def test_the_teams_file(rank):
    ranked = rank({download(n, name): entry(n) for n, name in enumerate([*"abcde", "007"], 1)}, teams=TEAMS)
    rows = ranked.rows()
    assert ranked.places() == {"Abroad": 1, "Pair": 2}
    assert (rows["Abroad"]["prize"], rows["Pair"]["prize"], rows["Pair"]["id"]) == ("", "USD 100 (provisional)", 6)
    assert "sanctions" in rows["Abroad"]["note"]
    reasons = ["disqualified: edited by hand", "late entry: came on the 11th", "missing paper: none sent"]
    assert [rows[name]["note"] for name in ("Cheats", "b", "c")] == reasons
    lines = [line.split() for line in ranked.run.out.splitlines()]
    mark = next(words[-1] for words in lines if words[:2] == ["–", "Cheats"])
    assert f"\n{mark} disqualified: edited by hand\n" in ranked.run.out


@pytest.mark.parametrize(
    ("teams", "cause"),
    [
        ("[{name: X, accounts: [alpah], disqualified: edited}]", "did you mean alpha"),
        ("[{name: alpha, disqualifed: edited}]", "did you mean `disqualified`"),
        ("[{name: alpha, late: true}]", "[no-reason]"),
        ("[{name: X, accounts: [alpha]}, {name: Y, accounts: [alpha]}]", "[shared-account]"),
        ("[{name: alpha, entry: 99}]", "[unknown-entry]"),
    ],
)
def test_mistakes_in_the_teams_file(rank, teams, cause):
    rank({"alpha.zip": entry(1)}, teams=f"teams: {teams}").run.fails(2, cause)


def test_a_track_with_toplines_and_five_for_review(rank):
    ranked = rank({f"t{n}.zip": notes(n) for n in range(1, 7)} | {"top.zip": notes(7, pipeline="cascade")}, track=True)
    rows = ranked.rows("lightweight")
    assert ranked.places("lightweight") == {f"t{n}": 7 - n for n in range(1, 7)}
    assert [name for name, row in rows.items() if row["review"]] == ["t6", "t5", "t4", "t3", "t2"]
    assert rows["top"]["role"] == "topline" and "Qwen" not in ranked.published
    assert all(b"not official" in path.read_bytes() for path in ranked.output.glob("standings.*"))


def test_two_entries_of_one_team_need_a_choice(rank):
    uploads = {download(n, name, day="2026-06-30"): notes(n) for n, name in enumerate("abc", 1)}
    ranked = rank(uploads, teams="teams: [{name: Pair, accounts: [a, b]}]", track=True)
    ranked.run.fails(2, "Pair", "2 entries", "`entry`")
    chosen = rank(uploads, teams="teams: [{name: Pair, accounts: [a, b], entry: 1}]", track=True)
    assert chosen.json["counted_ids"] == [1, 3]
    twice = rank({download(n, "a", day="2026-06-30"): notes(n) for n in (1, 2)}, track=True)
    assert ("a", "several uploads") in twice.flags
    assert twice.json["counted_ids"] == [2] and twice.rows("lightweight")["a"]["note"] == ""


def test_gaps_and_possible_ranks(rank):
    rows = rank({"a.zip": entry(1), "b.zip": entry(3), "c.zip": entry(3)}, predictions=True).rows()
    assert rows["a"]["next"]["difference"] == approx(-0.2) and rows["a"]["next"]["p_value"] < 0.01
    assert rows["b"]["next"]["p_value"] == 1
    assert [rows[name]["rank_range"] for name in "abc"] == [[1, 1], [2, 2], [2, 2]]
    assert rank({"a.zip": entry(1)}, predictions=True).rows("task2")["a"]["baseline"]["p_value"] < 0.01
    assert rank({"a.zip": entry(1)}).rows("task2")["a"]["baseline"]["p_value"] is None


def test_team_names_stay_text(rank):
    name = "=1+1 <script> \\input{x} | *a* & 100%\x1b[31m"
    ranked = rank({f"{name}.zip": entry(1)})
    files = {name.rpartition(".")[2]: data.decode() for name, data in sorted(files_in(ranked.output).items())}
    assert name in ranked.rows()
    assert "\"'=1+1" in files["csv"] and "\x1b" not in ranked.run.out
    assert "<script>" not in files["html"] + files["md"] and "| *a*" not in files["md"]
    assert r"\textbackslash{}input\{x\}" in files["tex"] and r"\& 100\%" in files["tex"]


def test_verdicts_cost_task_3_or_everything(rank, edition, tmp_path):
    uploads = write(tmp_path / "all", {f"{n}.zip": packed(entry(n) | entry(n, SMALL)) for n in (1, 2, 3)})
    with (write(tmp_path / "model", {}) / "model.bin").open("wb") as stream:
        stream.truncate(500_000_000)
    reference = write(tmp_path / "ref", {"aln.tsv": transcribed("aln", 0)})
    output = ("--output", tmp_path / "verdicts")
    cli("verify", edition, uploads / "1.zip", "--rerun", uploads / "3.zip", "--reference", reference, *output).fails(1)
    cli("verify", edition, uploads / "2.zip", "--model", tmp_path / "model", *output).fails(1)
    again = shutil.copy(uploads / "2.zip", uploads.parent / "again.zip")
    cli("verify", edition, uploads / "2.zip", "--rerun", again, "--reference", reference, *output).ok()
    ranked = rank(uploads, "--verdicts", tmp_path / "verdicts")
    assert ranked.places() == ranked.places("task2") == {"2": 1, "3": 2}
    assert ranked.places("task3") == {"3": 1}
    assert "disqualified" in ranked.rows()["1"]["note"] and ranked.fates["1"].startswith("unranked: disqualified")
    assert ranked.fates["2"] == "counted: " and "task3 goes to 3" in ranked.flags["2", "prize moved"]

    (uploads / "1.zip").write_bytes(packed(entry(0)))
    rank(uploads, "--verdicts", tmp_path / "verdicts").run.fails(2, "1.zip", "[verdict-without-upload]")


def test_equal_asr_systems_are_called_different_about_5_percent_of_the_time(edition):
    draw, trials = random.Random(1), 400
    lengths = [draw.randint(3, 12) for _ in range(80)]
    clips = {f"c{n}": " ".join(map(str, range(length))) for n, length in enumerate(lengths)}
    reference = Reference(
        "", {"aln": clips, "bew": clips}, Manifest(), baseline_figures={"wer": {"aln": 0.5, "bew": 0.5}}
    )
    scorer = open_evaluator(open_challenge(edition), reference, Options())

    def system():
        def heard(text):
            return " ".join("x" if draw.random() < 0.3 else word for word in text.split())

        parts = {f"{GENERAL}/{code}": {name: heard(text) for name, text in clips.items()} for code in ("aln", "bew")}
        return scorer.evaluate(Submission(parts, 1.0)).outcomes

    pairs = [(system(), system()) for _ in range(trials)]
    for task, least in (("task1", 0.025), ("task2", 0.01)):
        called = sum(paired_p_value(a[task].samples - b[task].samples) < 0.05 for a, b in pairs)
        assert least <= called / trials <= 0.08


def test_equal_notes_systems_are_called_different_about_5_percent_of_the_time():
    pairs = np.random.default_rng(1).beta(3, 7, size=(600, 2, 100))
    resampler = Resampler.of_the_harness(100)
    called = sum(paired_p_value(resampler.sums(a - b) / 100) < 0.05 for a, b in pairs)
    assert 0.03 <= called / len(pairs) <= 0.08

"""The decisions on which a prize is paid."""

import json
import re
from dataclasses import replace

import numpy as np
import pytest

from rank_case import download, entry, notes, packed, rank, transcribed
from speechboard.core.aggregates import Outcome
from speechboard.core.manifest import Manifest
from speechboard.core.result import PUBLIC_PAGE
from speechboard.core.texts import Reference
from speechboard.kinds.notes.edition import NOTES
from speechboard.kinds.registry import open_challenge
from speechboard.organiser.rank import rank
from speechboard.organiser.rank.entries import Entry
from speechboard.organiser.rank.fates import Fate
from speechboard.organiser.rank.prizes import award_prize
from speechboard.organiser.rank.rankings import build_table
from speechboard.organiser.rank.stored import open_standings
from speechboard.organiser.rank.teams import Team
from support import GENERAL, LIGHT, SMALL, UNSEEN, baselines, cli, files_in, read_json, table, write

# ruff: noqa: F811

LAST_DAY = "2030-02-10"
TWO = {download(1, "alpha"): entry(1), download(2, "bob"): entry(2)}


def export(*rows):
    """Laid out as Codabench v1.25 writes it."""
    lines = ["Submission ID,File Name,Owner,Created When,Status,Phase"]
    for number, owner, time, state in rows:
        lines.append(f"{number},final_v2.zip,{owner},{LAST_DAY}T{time}.835535Z,{state},Test")
    return "\r\n".join(lines) + "\r\n"


@pytest.fixture
def noon(edition):
    text = edition.read_text()
    assert LAST_DAY in text
    edition.write_text(text.replace(LAST_DAY, f"{LAST_DAY} 12:00:00"))
    return {download(1, "a", LAST_DAY): entry(2), download(2, "b", LAST_DAY): entry(1)}


def test_an_account_spelt_like_a_team_stays_apart(rank):
    uploads = {download(1, "jsmith"): entry(1), download(2, "lumen"): entry(3), download(3, "JSmith"): entry(4)}
    ranked = rank(uploads, teams="teams: [{name: Lumen, accounts: [jsmith]}]")
    assert ranked.places() == {"Lumen": 1, "lumen (account)": 2, "JSmith": 3}
    rank(uploads, teams="teams: [{name: Lumen, accounts: [JSMITH]}]").run.fails(2, "any of JSmith, jsmith")


@pytest.mark.parametrize("key", ["disqualified", "prize_ineligible"])
@pytest.mark.parametrize(
    "reason",
    [
        *("", "#4 in the rules", "''", "~", "none", "No.", "N/A", "'-'", "0", "yes", "not late"),
        *("no, on time", "N/A - paper received", "no (checked)", "OK. Received"),
    ],
)
def test_an_exclusion_needs_a_reason(rank, key, reason):
    rank(TWO, teams=f"teams:\n- name: alpha\n  {key}: {reason}\n").run.fails(2, "line 3", key, "[no-reason]")


@pytest.mark.parametrize(
    ("line", "cause"),
    [("entry: #1", "[blank-value]"), ("accounts:", "[blank-value]"), ("late: by a day", "[no-such-upload]")],
)
def test_a_line_that_would_be_ignored_stops_the_run(rank, line, cause):
    rank(TWO, teams=f"teams:\n- name: The First Team\n  {line}\n").run.fails(2, cause)


@pytest.mark.parametrize("reason", ["no paper", "none by the deadline", "yes, by two days"])
def test_a_reason_may_start_like_an_answer(rank, reason):
    assert rank(TWO, teams=f"teams:\n- name: alpha\n  late: {reason}\n").places()["bob"] == 1


def test_a_misspelt_account_doesnt_split_a_team(rank):
    uploads = TWO | {download(3, "alpha_lab"): entry(3)}
    rank(uploads, teams="teams: [{name: A, accounts: [alpha, alpha-lab]}]").run.fails(2, "did you mean alpha_lab?")
    assert rank(uploads, teams="teams: [{name: A, accounts: [alpha, alpha_lab, spare]}]").places() == {"bob": 1, "A": 2}


def test_downloads_in_a_folder_or_a_bulk_zip_are_not_passed_over(rank):
    best = download(3, "carol")
    rank(TWO | {"submissions.zip": {best: packed(entry(0))}}).run.fails(2, "submissions.zip", "3_carol")
    rank(TWO | {f"page2/{best}": entry(0)}).run.fails(2, "page2", "3_carol")
    rank(TWO | {"times/all.csv": export((1, "alpha", "10:00:00", "Finished"))}).run.fails(2, "times", "all.csv")
    unzipped_too = {"submissions.zip": {name: packed(files) for name, files in TWO.items()}}
    assert rank(TWO | unzipped_too).places() == {"alpha": 1, "bob": 2}


LATER_PHASE = """\
format: 2
kind: asr
title: With a later phase
image: example/asr:1
phases:
  test: {start: 2030-02-01, end: 2030-02-10}
  later: {start: 2030-03-01END, split: test}
languages:
  aln: {name: Gheg Albanian, group: seen}
  bew: {name: Betawi, group: seen}
  ush: {name: Ushojo, group: seen}
folders:
  multilingual-general: {groups: [seen]}
tasks:
  task1: {folders: [multilingual-general], prize: USD 100}
"""


@pytest.mark.parametrize("end", [", feedback: scores", ", end: 2030-04-01"])
def test_of_several_sealed_phases_only_the_named_one_pays(rank, edition, fresh, end):
    text = LATER_PHASE.replace("END", end)
    edition.write_text(text)
    rank(TWO, "--phase", "test").run.fails(2, "line 5", "test, later", "deciding_phase")
    cli("bundle", edition, "--output", fresh(".zip")).fails(2, "deciding_phase")
    assert cli("demo", edition, "--json").scores["task1"] > 0  # scoring needs no key

    edition.write_text(text + "deciding_phase: test\n")
    cli("bundle", edition, "--output", fresh(".zip")).ok()
    assert rank(TWO).prizes() == {"alpha": "USD 100 (provisional)"}
    later = rank({download(3, "carol", "2030-03-02"): entry(0)}, "--phase", "later", "--last-id", 3)
    assert later.prizes() == {} and "awards no prize" in later.run.err

    edition.write_text(text + "deciding_phase: later\n")
    assert rank(TWO, "--phase", "test").prizes() == {}
    assert list(rank({download(3, "carol", "2030-03-02"): entry(0)}, "--last-id", 3).prizes()) == ["carol"]

    edition.write_text(text + "deciding_phase: final\n")
    rank(TWO).run.fails(2, "line 16", "deciding_phase", "test, later")


def test_the_only_sealed_phase_pays_or_else_the_last(rank, edition):
    text = LATER_PHASE.replace("END, split: test", ", end: 2030-04-01, sealed: false")
    edition.write_text(text)
    assert rank(TWO, "--phase", "test").prizes() and not rank(TWO, "--phase", "later").prizes()
    edition.write_text(text.replace("2030-02-10", "2030-02-10, sealed: false"))
    assert rank(TWO, "--phase", "later").prizes() and not rank(TWO, "--phase", "test").prizes()


@pytest.mark.parametrize("uploads", [TWO, {"alpha.zip": entry(1), "bob.zip": entry(2)}])
@pytest.mark.parametrize("flags", [(), ("--last-id", 2)])
def test_there_is_no_prize_until_the_machines_clock_has_passed_the_end(rank, set_clock, uploads, flags):
    set_clock(2030, 2, 10, 23, 59, 59, 500_000)
    ranked = rank(uploads, *flags)
    assert ranked.places() == {"alpha": 1, "bob": 2} and ranked.json["interim"]
    assert "USD" not in ranked.published + ranked.run.out and "until 2030-02-10 23:59:59" in ranked.run.out
    set_clock(2030, 2, 11)
    assert list(rank(uploads, *flags).prizes()) == ["alpha"]


def test_the_clock_is_the_real_one(rank, edition, monkeypatch):
    monkeypatch.undo()
    edition.write_text(edition.read_text().replace("2030-02-10", "2999-02-10"))
    assert rank({"a.zip": entry(1)}).json["interim"]
    edition.write_text(edition.read_text().replace("2999-", "2020-").replace("2030-", "2020-"))
    assert rank({"a.zip": entry(1)}).prizes()


def test_a_phase_without_an_end_pays_only_with_a_last_id(rank, edition):
    edition.write_text(edition.read_text().replace(", end: 2030-02-10", ""))
    assert "no end yet" in rank(TWO).json["notice"] and not rank(TWO).prizes()
    assert list(rank(TWO, "--last-id", 2).prizes()) == ["alpha"]


@pytest.mark.parametrize("trial", [download(3, "chair"), download(3, "Chair"), "chair.zip"])
def test_an_organisers_upload_counts_only_if_the_teams_file_names_it(rank, edition, trial):
    edition.write_text(edition.read_text() + "organisers: [chair, absent]\n")
    uploads = (TWO if "PhaseId" in trial else {"alpha.zip": entry(1)}) | {trial: entry(0)}
    ranked = rank(uploads)
    assert list(ranked.prizes()) == ["alpha"] and "chair" not in map(str.casefold, ranked.rows())
    assert ranked.json["uploads"][-1]["fate"] == "organiser"
    assert list(rank(uploads, teams="teams: [{name: Hosts, accounts: [chair]}]").prizes()) == ["Hosts"]


def test_a_misspelt_organiser_stops_the_run_until_the_account_is_called_a_team(rank, edition):
    edition.write_text(edition.read_text() + "organisers: [chiar]\n")
    uploads = TWO | {download(3, "chair"): entry(0)}
    rank(uploads).run.fails(2, "did you mean chair")
    assert list(rank(uploads, teams="teams: [{name: chair}]").prizes()) == ["chair"]


def test_an_organisers_trial_need_not_be_downloaded(rank, edition):
    times = export((1, "alpha", "10:00:00", "Finished"), (3, "chair", "11:00:00", "Finished"))
    rank(TWO | {"all.csv": times}).run.fails(2, "3 (chair)")
    edition.write_text(edition.read_text() + "organisers: [chair]\n")
    assert rank(TWO | {"all.csv": times}).places() == {"alpha": 1, "bob": 2}


def test_an_organiser_who_may_be_either_of_two_accounts_stops_the_run(rank, edition):
    edition.write_text(edition.read_text() + "organisers: [CHAIR]\n")
    rank({download(1, "chair"): entry(1), download(2, "Chair"): entry(2)}).run.fails(2, "any of Chair, chair")


def test_a_handmade_reference_gets_the_rules_of_its_deadline(edition, fresh):
    reference = write(fresh(), {"aln.tsv": transcribed("aln", 0), "baseline.tsv": baselines(aln=0.5)})
    command = ("rank", edition, write(fresh(), {"a.zip": packed(entry(1))}), "--reference", reference)
    cli(*command, "--output", fresh()).fails(2, "[missing-languages]", "bew")
    cli(*command, "--output", fresh(), "--phase", "dev").ok()


def test_a_stray_counts_only_if_the_teams_file_names_it(rank):
    uploads = TWO | {"winner.zip": entry(0)}
    ranked = rank(uploads)
    assert ranked.places() == {"alpha": 1, "bob": 2} and "winner.zip" in ranked.run.out
    assert ranked.fates["winner"].startswith("no id")
    assert rank(uploads, teams="teams: [{name: W, accounts: [winner]}]").places()["W"] == 1
    assert rank(uploads, teams="teams: [{name: bob, entry: winner.zip}]").places() == {"bob": 1, "alpha": 2}


def test_two_files_with_one_id_must_agree(rank):
    again = download(1, "alpha").replace(".zip", " (1).zip")
    assert rank(TWO | {again: entry(1)}).json["counted_ids"] == [1, 2]
    rank(TWO | {again: entry(0)}).run.fails(2, "[duplicate-upload]")


def test_a_deadline_within_a_day_needs_exact_times_or_the_last_id(rank, noon):
    rank(noon).run.fails(2, "12:00", "--last-id", "[unknown-upload-time]")
    assert rank(noon, "--last-id", 1).places() == {"a": 1}
    times = {"download": export((2, "b", "12:00:01", "Finished"), (1, "a", "12:00:00", "Finished"))}
    assert rank(noon | times).places() == {"a": 1}
    bulk = {name: packed(files) for name, files in noon.items()}
    assert rank({"bulk.zip": bulk} | times).places() == {"a": 1}


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([], "[unknown-upload-time]"),
        ([(2, "c", "11:00:00", "Finished")], "[owners-differ]"),
        ([(2, "b", "11h", "Finished")], "line 3"),
        ([(2, "b", "11:00:00", "Done")], "[unknown-state]"),
        ([(2, "b", "11:00:00", "Failed")], "`entry: 2`"),
        ([(2, "b", "11:00:00", "Finished"), (3, "c", "11:30:00", "Finished")], "3 (c)"),
        ([(2, "b", "11:00:00", "Finished"), (2, "b", "13:00:00", "Finished")], "[duplicate-upload]"),
    ],
)
def test_an_export_that_leaves_a_doubt_stops_the_run(rank, noon, rows, cause):
    rank(noon | {"all.csv": export((1, "a", "10:00:00", "Finished"), *rows)}).run.fails(2, cause)


def test_where_the_site_and_rank_disagree(rank, noon):
    failed = {"all.csv": export((1, "a", "10:00:00", "Finished"), (2, "b", "11:00:00", "Failed"))}
    assert rank(noon | failed, teams="teams: [{name: b, entry: 2}]").places() == {"b": 1, "a": 2}
    rerun = {download(3, "b", LAST_DAY, stamp="02-00"): entry(1), "new.csv": export((3, "b", "15:00:00", "Finished"))}
    assert rank(noon | failed | rerun).json["counted_ids"] == [1, 2]
    rank(noon | failed | {download(1, "a", LAST_DAY): b"PK\3\4"}).run.fails(2, "[accepted-entry-invalid]", "truncated")


def test_a_refused_upload_before_a_valid_one_is_not_flagged(rank):
    ranked = rank({download(1, "a", "2026-06-30"): b"PK\3\4", download(2, "a", "2026-06-30"): notes(3)}, track=True)
    assert list(ranked.flags) == [("a", "warning")] and "raw_output.jsonl" in ranked.flags["a", "warning"]
    assert ranked.fates[1].startswith("refused") and ranked.json["counted_ids"] == [2]


def test_flags_reach_the_organiser_alone_and_change_no_rank(rank):
    everything = entry(1) | entry(1, SMALL) | entry(1, UNSEEN, ["ush"])
    uploads = {
        download(1, "alpha"): everything,
        download(2, "alpha"): entry(2),
        download(3, "twin"): entry(2),
        download(4, "half"): {f"{GENERAL}/aln.tsv": table("aln", ["a b c d e f g h i j"] * 3)},
        download(5, "half"): b"PK\3\4",
    }
    ranked = rank(uploads)
    assert ranked.places() == {"alpha": 1, "twin": 1, "half": 3}
    assert "task3, task4, which 1 entered" in ranked.flags["alpha", "task dropped"]
    assert "twin" in ranked.flags["alpha", "same files"] and "5" in ranked.flags["half", "later upload refused"]
    assert ("half", "warning") in ranked.flags and ("half", "same files") not in ranked.flags
    for (_, flag), evidence in ranked.flags.items():
        assert flag in ranked.run.out and evidence[:30] not in ranked.published
    assert "flag" not in ranked.published.casefold() and "same files" not in ranked.published


def test_a_language_that_only_an_earlier_upload_has_is_flagged_once(rank):
    ranked = rank({download(1, "a"): entry(1), download(2, "a"): entry(2), download(3, "a"): entry(0, codes=["aln"])})
    assert list(ranked.flags) == [("a", "language missing"), ("a", "part dropped")]
    assert "bew, which 2 entered" in ranked.flags["a", "part dropped"]


def test_controls_in_a_name_are_shown_and_inert(rank):
    ranked = rank({"a\u202eb\x1b\nc.zip": entry(1), "x\u202e.zip": b"PK\3\4"})
    for name in ("standings.html", "standings.md", "standings.csv"):
        text = (ranked.output / name).read_text(encoding="utf-8")
        assert "a\ufffdb\ufffd\ufffdc" in text and not {"\u202e", "\x1b"} & set(text)


def test_a_prize_is_provisional_until_its_own_task_is_confirmed():
    task = replace(open_challenge("asr").tasks[2], prize="USD 5")
    outcomes = {"task3": Outcome(0.1, np.full(10, 0.1))}
    winner = Entry(Team("a"), "a.zip", None, "", {}, outcomes, "", False, None, {})
    for confirmed, expected in [({"task1"}, ("USD 5 (provisional)", True)), ({"task3"}, ("USD 5", False))]:
        entries = [replace(winner, confirmed=frozenset(confirmed))]
        (row,) = award_prize(build_table(task, entries, None, []), entries).rows
        assert (row.prize, row.provisional) == expected


def notes_reference(split, size):
    return Reference("", {NOTES: dict.fromkeys(map(str, range(size)), "cough")}, Manifest(split))


def test_published_results_stand_only_beside_their_own_data():
    challenge, own = open_challenge(LIGHT), notes_reference("validation", 400)
    results = challenge.published_results(own)
    assert [each.scores["concept_f1"] for each in results] == [0.3203, 0.3278, 0.3110, 0.2844, 0.2860, 0.2772]
    rows = build_table(challenge.rankings[0], [], None, results).rows
    assert [(row.score, row.role) for row in rows[2:4]] == [(0.3110, "baseline"), (0.2860, "topline")]
    for split, size in [("test", 400), ("", 400), ("validation", 20)]:
        assert challenge.published_results(notes_reference(split, size)) == []
    assert open_challenge(LIGHT, ner_model="none").published_results(own) == []


def test_withdrawn_figures_in_a_file_of_format_1_are_corrected(tmp_path):
    head = "format: 1\nkind: notes\ntitle: T\nimage: a/b\nphases: {test: {start: 2030-01-01}}\n"
    head += "track: {name: light, max_parameters: 1000, tools: false}\n"
    rows = "[{name: Qwen2.5-Omni-7B, concept_f1: 0.2572, rougeL: 0.1837}, {name: Ours, concept_f1: 0.2572}]"
    challenge = open_challenge(str(write(tmp_path, {"challenge.yaml": f"{head}published: {rows}"})))
    corrected, own = challenge.published_results(notes_reference("validation", 400))
    assert corrected.scores["concept_f1"] == 0.3278 and "rougeL" not in corrected.scores
    assert own.scores == {"concept_f1": 0.2572}


def test_ranking_from_python(edition, fresh):
    reference = {f"{code}.tsv": transcribed(code, 0) for code in ("aln", "bew", "ush")}
    reference = write(fresh(), reference | {"baseline.tsv": baselines(aln=0.5, bew=0.6, ush=0.9)})
    uploads, output = write(fresh(), {"<b>.zip": packed(entry(1)), "c.zip": packed(entry(1))}), fresh()
    standings = rank.rank(open_challenge(str(edition)), uploads, reference=reference)
    assert [upload.fate for upload in standings.uploads] == [Fate.COUNTED] * 2
    assert standings.table.query("task == 'task1' and rank == 1").team.tolist() == ["<b>", "c"]
    assert standings.flags_table.query("flag == 'same files'").team.tolist() == ["<b>", "c"]
    assert "&lt;b&gt;" in standings._repr_html_() and "same files" not in standings._repr_html_()

    assert rank.rank(open_challenge(str(edition)), uploads, reference=reference, output=output) == standings
    file = output / "standings.json"
    stored = open_standings(file)
    assert stored.rankings["task1"] == standings.rankings[0].rows
    assert (output / stored.submissions).resolve() == uploads.resolve()
    saved = json.loads(file.read_bytes())
    del saved["rankings"]["task1"]["rows"][0]["provisional"]  # as release 0.1.0 wrote it
    file.write_text(json.dumps(saved))
    assert open_standings(file).rows[0] == replace(stored.rows[0], provisional=False)


def test_an_export_saved_with_other_separators_and_columns_in_another_order(rank, noon):
    lines = export((2, "b", "12:00:01", "Finished"), (1, "a", "12:00:00", "Finished")).splitlines()
    saved = "\n".join(";".join(reversed(line.split(","))) for line in lines)
    assert rank(noon | {"all.csv": saved}).places() == {"a": 1}


def test_an_entry_replaces_earlier_uploads_though_a_topline_follows_it(rank):
    sent = [notes(1, team="Same"), notes(2, team="Same"), notes(7, pipeline="cascade")]
    uploads = {download(n, "a", "2026-06-30"): data for n, data in enumerate(sent, 1)}
    ranked = rank(uploads | {download(4, "b", "2026-06-30"): notes(3, team="same")}, track=True)
    assert ranked.fates[1] == "replaced: by 2" and ranked.json["counted_ids"] == [2, 4]
    assert "with b" in ranked.flags["a", "same declared team"]
    assert "## Other scores" in ranked.published


def test_the_latex_caption_gives_reasons_only(rank):
    ranked = rank(TWO, teams="teams: [{name: alpha, late: by a day}]")
    ranked.run.ok()
    assert "is better). alpha: late entry: by a day. Intervals" in (ranked.output / "standings.tex").read_text(
        encoding="utf-8"
    )


def test_an_open_check_is_flagged_and_leaves_the_prize_provisional(rank, edition, fresh):
    uploads, verdicts = write(fresh(), {"a.zip": packed(entry(1) | entry(1, SMALL))}), fresh()
    model = write(fresh(), {"config.json": "{}"})
    cli("verify", edition, uploads / "a.zip", "--model", model, "--output", verdicts)
    ranked = rank(uploads, "--verdicts", verdicts)
    assert "not verified" in ranked.flags["a", "verification"] and "not verified" not in ranked.published
    assert ranked.rows()["a"]["provisional"] and ranked.places("task3") == {"a": 1}


def test_a_prize_for_a_small_model_needs_the_model_check_too(rank, edition, fresh):
    files = entry(1) | entry(1, SMALL)
    uploads, verdicts = write(fresh(), {"a.zip": packed(files)}), fresh()
    reference = {f"{code}.tsv": transcribed(code, 0) for code in ("aln", "bew", "ush")}
    reference = write(fresh(), reference | {"baseline.tsv": baselines(aln=0.5, bew=0.6, ush=0.9)})
    verify = ("verify", edition, uploads / "a.zip", "--output", verdicts)
    cli(*verify, "--rerun", write(fresh(), files), "--reference", reference).ok()
    ranked = rank(uploads, "--verdicts", verdicts)
    assert (ranked.prizes(), ranked.prizes("task3")) == ({"a": "USD 100"}, {"a": "USD 50 (provisional)"})
    cli(*verify, "--model", write(fresh(), {"model.bin": b"\0" * 2_000_000})).ok()
    assert rank(uploads, "--verdicts", verdicts).prizes("task3") == {"a": "USD 50"}


def test_an_oversized_model_is_not_called_unattempted(rank):
    ranked = rank({"big.zip": entry(1) | entry(1, SMALL) | {"system.json": '{"small_model_mb": 700}'}})
    row = ranked.rows("task3")["big"]
    assert (row["rank"], row["score"], row["note"]) == (None, None, "the model is not under 500 MB")


def test_a_task_that_was_not_entered_shows_no_stand_in(rank, edition, fresh):
    side = "  side: {folders: [small-model, unseen-langs], aggregate: best, gain: absolute, ranked: false}\n"
    edition.write_text(edition.read_text().replace("languages:\n", f"{side}languages:\n"))
    ranked = rank({"a.zip": entry(1), "b.zip": entry(2) | entry(2, SMALL)})
    assert ranked.rows()["a"]["scores"]["side"] == -1 and "| a | – |\n| b | 0.4000 |" in ranked.published
    for name, data in files_in(ranked.output).items():
        assert name == "standings.json" or not re.search(rb"-1\.0\b|-1\.000|\$-\$1\.000", data), name

    reference = {f"{code}.tsv": transcribed(code, 0) for code in ("aln", "bew", "ush")}
    reference = write(fresh(), reference | {"baseline.tsv": baselines(aln=0.5, bew=0.6, ush=0.9)})
    general, both, output = write(fresh(), entry(1)), write(fresh(), entry(2) | entry(2, SMALL)), fresh()
    scored = cli("score", edition, general, "--reference", reference, "--output", output).ok()
    compared = cli("compare", edition, general, both, "--reference", reference).ok()
    bundle, worker = fresh(".zip"), fresh()
    cli("bundle", edition, f"--reference=dev={reference}", "--output", bundle).ok()
    cli("dry-run", bundle, general, "--phase", "dev", "--engine", "local", "--output", worker).ok()
    pages = [path.read_text(encoding="utf-8") for path in (output / "report.html", worker / PUBLIC_PAGE)]
    for shown in (scored.out, compared.out, *pages):
        assert "Task 3" in shown and "-1.000" not in shown
    assert read_json(output / "scores.json")["task3_improvement"] == -1

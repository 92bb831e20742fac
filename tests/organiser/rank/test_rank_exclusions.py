"""`excluded` and `no_prize` in the teams file, and what the results say of a team without a rank."""

import csv

import pytest

from rank_case import download, entry, notes, rank  # noqa: F401
from support import cli, files_in

# ruff: noqa: F811

THREE = {download(1, "alpha"): entry(1), download(2, "bob"): entry(2), download(3, "cat"): entry(3)}
PRIZE = "USD 100 (provisional)"


@pytest.mark.parametrize("reason", ["No. 3 of the rules was broken", "paper received", "false", "no", "n/a", "0"])
def test_being_listed_decides_whatever_the_reason(rank, reason):
    excluded = rank(THREE, teams=f"excluded:\n  alpha: {reason}\n")
    assert excluded.places() == {"bob": 1, "cat": 2} and excluded.prizes() == {"bob": PRIZE}
    assert excluded.rows()["alpha"]["note"] == f"excluded: {reason}"
    unpaid = rank(THREE, teams=f"no_prize:\n  alpha: {reason}\n")
    assert unpaid.places() == {"alpha": 1, "bob": 2, "cat": 3} and unpaid.prizes() == {"bob": PRIZE}
    assert unpaid.rows()["alpha"]["note"] == f"not eligible for a prize: {reason}"


@pytest.mark.parametrize("typed", ["The A Team", "the a team", "alpha", "CAT"])
def test_a_team_is_excluded_whole_by_its_name_or_an_account(rank, typed):
    teams = f"teams: [{{name: The A Team, accounts: [alpha, cat]}}]\nexcluded: {{{typed}: edited by hand}}"
    ranked = rank(THREE, teams=teams)
    assert ranked.places() == {"bob": 1} and ranked.rows()["The A Team"]["note"] == "excluded: edited by hand"


def test_an_exclusion_tells_a_team_from_an_account_spelt_like_it(rank):
    teams = "teams: [{name: Bob, accounts: [alpha]}]\nexcluded:\n  %s: late"
    assert rank(THREE, teams=teams % "Bob").places() == {"bob (account)": 1, "cat": 2}
    assert rank(THREE, teams=teams % "bob (account)").places() == {"Bob": 1, "cat": 2}
    rank(THREE, teams=teams % "bob").run.fails(2, "line 3", "any of Bob, bob (account)")


@pytest.mark.parametrize("heading", ["excluded", "no_prize"])
@pytest.mark.parametrize(
    ("listed", "cause"),
    [
        ("{alpah: late}", "did you mean alpha?"),
        ("{Absent: late}", "[no-such-upload]"),
        ("{alpha: }", "[no-reason]"),
        ("{alpha: copied from, bob}", "bob` has no reason"),
        ("[alpha]", "Team Alpha: "),
    ],
)
def test_an_exclusion_that_is_in_doubt_stops_the_run(rank, heading, listed, cause):
    rank(THREE, teams=f"teams: [{{name: Absent}}]\n{heading}: {listed}").run.fails(2, "line 2", cause)


def test_the_earlier_keys_keep_their_meaning_beside_the_new(rank):
    teams = "teams: [{name: alpha, missing_paper: paper received}, {name: bob, late: false}]\n"
    ranked = rank(THREE, teams=teams + "excluded: {alpha: edited}\nno_prize: {alpha: sponsor, cat: sponsor}")
    assert ranked.places() == {"bob": 1, "cat": 2} and ranked.prizes() == {"bob": PRIZE}
    assert ranked.rows()["alpha"]["note"] == "missing paper: paper received; excluded: edited"


@pytest.mark.parametrize(
    "teams", ["excluded: {alpha: too tall}", "no_prize: {alpha: too tall}", "teams: [{name: alpha, late: too tall}]"]
)
def test_a_moved_prize_is_said_first_and_flagged_first(rank, teams):
    ranked = rank(THREE | {download(4, "a twin"): entry(3)}, teams=teams)
    first_line = ranked.run.out.splitlines()[0]
    assert first_line.startswith("The prize of task1 goes to bob, and not to alpha") and "too tall" in first_line
    assert next(iter(ranked.flags.items())) == (("alpha", "prize moved"), first_line)
    assert "prize moved" not in ranked.published


def test_an_exclusion_that_moves_no_prize_is_not_flagged(rank, set_clock):
    assert rank(THREE, teams="excluded: {bob: late}\nno_prize: {cat: sponsor}").flags == {}
    set_clock(2030, 2, 6)
    assert rank(THREE, teams="excluded: {alpha: late}").flags == {}


@pytest.mark.parametrize("teams", ["no_prize: {alpha: sponsor}", "teams: [{name: alpha, prize_ineligible: sponsor}]"])
def test_an_ineligible_team_has_no_share_in_a_prize(rank, teams):
    tied = THREE | {download(2, "bob"): entry(1)}
    ranked = rank(tied, teams=teams)
    assert ranked.places() == {"alpha": 1, "bob": 1, "cat": 3} and ranked.prizes() == {"bob": PRIZE}
    assert ("alpha", "prize moved") in ranked.flags
    shared = rank(tied | {download(3, "cat"): entry(1)}, teams=teams).prizes()
    assert shared == dict.fromkeys(("bob", "cat"), "USD 100 (shared by 2, provisional)")


def test_a_team_without_an_entry_is_named_with_the_reason(rank):
    others = {download(4, "dan"): b"PK\3\4", download(5, "eve", "2030-02-11"): entry(0), download(6, "fay"): b"PK\3\4"}
    teams = "teams: [{name: The Dans, accounts: [dan]}]\nexcluded: {fay: withdrew}"
    ranked = rank(THREE | others, teams=teams)
    expected = {
        "The Dans": "no entry: what it sent was refused",
        "eve": "no entry: what it sent was late",
        "fay": "excluded: withdrew; no entry: what it sent was refused",
    }
    assert {team: row["note"] for team, row in ranked.rows().items() if row["score"] is None} == expected
    files = files_in(ranked.output)
    shown = [files[f"standings.{suffix}"].decode() for suffix in ("csv", "md", "tex", "html")]
    for text in (*shown, ranked.run.out):
        assert all(team in text and note in text for team, note in expected.items())


def test_an_excluded_teams_upload_is_not_called_counted(rank):
    ranked = rank(THREE, teams="excluded: {alpha: edited}\nno_prize: {bob: sponsor}")
    assert ranked.fates[1] == "unranked: excluded: edited" and ranked.json["counted_ids"] == [2, 3]
    page = (ranked.output / "teams/alpha.html").read_text(encoding="utf-8")
    assert "unranked: excluded: edited" in page and "counted" not in page


def test_other_scores_and_domains_mark_an_excluded_team_and_a_cascade(rank, fresh):
    sent = [("a", notes(2)), ("a", notes(6, pipeline="cascade")), ("a", notes(7, pipeline="cascade")), ("b", notes(5))]
    uploads = {download(n, account, "2026-06-30"): data for n, (account, data) in enumerate(sent, 1)}
    ranked = rank(uploads, teams="excluded: {b: used the test set}", track=True)
    files = {name: data.decode() for name, data in files_in(ranked.output).items()}
    for name in ("standings.md", "standings.tex", "standings.html"):
        other_scores = files[name].rpartition(r"\begin{table" if "tex" in name else "Other scores")[2]
        assert "b (2)" in other_scores and "(2) excluded: used the test set" in other_scores, name

    output = fresh()
    run = cli("domains", f"One={ranked.output}", f"Two={rank(uploads, track=True).output}", "--output", output).ok()
    with (output / "domains.csv").open(encoding="utf-8") as stream:
        rows = {row["Team"]: row for row in csv.DictReader(stream) if row["Score"] == "ROUGE-2"}
    assert list(rows) == ["a", "a (cascade)", "a (cascade) #2", "b"]
    assert float(rows["a"]["One"]) < float(rows["a (cascade)"]["One"]) < float(rows["a (cascade) #2"]["Two"]) == 1
    assert "excluded" not in rows["a"]["Note"]
    for text in (run.out, *(path.read_text(encoding="utf-8") for path in output.glob("domains.*"))):
        assert "One: excluded: used the test set" in text and "Two: excluded" not in text


def test_domains_replaces_only_its_own_files(rank, fresh):
    results, output = f"One={rank({'a.zip': notes(2)}, track=True).output}", fresh()
    cli("domains", results, "--output", output).ok()
    cli("domains", results, "--output", output).ok()
    (output / "domains.tex").write_text("precious")
    before = files_in(output)
    cli("domains", results, "--output", output).fails(2, "domains.tex", "--force")
    cli("domains", f"One={fresh()}", "--output", output, "--force").fails(2, "[no-notes]")
    assert files_in(output) == before
    cli("domains", results, "--output", output, "--force").ok()
    assert "tabular" in (output / "domains.tex").read_text()

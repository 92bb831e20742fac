"""`unseal`: the leaderboard ends as the standings say, whatever happens on the way."""

import itertools
import json
from copy import deepcopy

import pytest

import speechboard
from closing_case import Closing
from support import cli, read_json

TEAMS = "teams: [{name: '<img src=x> $a$ | -->', accounts: [alpha, alpha2]}]"
OLD_PARAGRAPH = (
    "The test phase is sealed. Your upload is checked in full and gets one number, `coverage`: the share of items that "
    "have a text. The order on that leaderboard means nothing until the organisers unseal it after the deadline. "
    "The phase hides its output, so a failed upload shows no reason: run `python kit.py check` from the starting kit, "
    "which gives the same verdict with the reason."
)


@pytest.fixture
def case(site, examples, tmp_path):
    case = Closing(site, examples, tmp_path)
    case.submit("alpha2")
    case.alpha = case.submit("alpha", organization="Lab")
    case.beta = case.submit("beta", case.general)
    case.submit("organiser")
    case.close()
    case.submit("beta")
    case.fetch()
    case.rank(TEAMS)
    return case


def board(case):
    uploads = [upload for upload in case.site.uploads.values() if upload.on_board]
    return {upload.id: scores_of(upload) for upload in uploads}


def scores_of(upload):
    return {score["column_key"]: float(score["score"]) for score in upload.scores}


def pages(case):
    return {page["title"]: page["content"] for page in case.competition.pages}


def edit_standings(case, change):
    values = read_json(case.standings / "standings.json")
    change(values)
    (case.standings / "standings.json").write_text(json.dumps(values))


def test_the_board_and_the_pages_show_the_standings(any_site, case, capsys):
    result = case.unseal()
    full, general = (speechboard.score("asr", each, reference=case.reference) for each in (case.full, case.general))
    unattempted = {"task3_improvement": -999999, "task4_wer": 999999, "small_model_wer": 999999}
    assert board(case) == {
        case.alpha.id: pytest.approx(full.scores, abs=1e-10),
        case.beta.id: pytest.approx(general.scores | unattempted, abs=1e-10),
    }
    assert case.competition.board["submission_rule"] == "Force_Last"
    text = " ".join(pages(case).values())
    assert "sealed" not in text and "rule to restore" not in text
    results = pages(case)["Results"]
    assert results.count('<table class="ui') == 4 and "Task 3" in results
    assert "<img" not in results and "$" not in results and "Shared with" not in results
    assert result.is_done and result.table.task4_wer.isna().sum() == 1 and "<img" not in result._repr_html_()
    assert capsys.readouterr() == ("", "")

    writes = len(any_site.writes())
    assert "nothing to change" in cli("unseal", case.standings / "standings.json", case.address).ok().out
    assert len(any_site.writes()) == writes


def test_nothing_changes_without_a_yes(case):
    assert not speechboard.unseal(case.standings, case.address).is_done
    assert not speechboard.unseal(case.standings, case.address, confirm=lambda question: False).is_done
    run = cli("unseal", case.standings, case.address).fails(1, "--yes", "Nothing was changed")
    for words in (": it came too late.", ": it is an organiser's upload.", "replaces it.", "Add the page Results"):
        assert words in run.out
    assert not case.site.writes()


def test_a_kill_at_any_write_is_mended_by_a_second_run(case):
    site, competition = case.site, case.competition
    start = deepcopy([[(each.scores, each.on_board) for each in site.uploads.values()], competition.pages])
    case.unseal()
    expected, total = (board(case), pages(case)), len(site.writes())
    rules_left = set()
    for allowed in range(total):
        rows, competition.pages = deepcopy(start)
        for upload, row in zip(site.uploads.values(), rows, strict=True):
            upload.scores, upload.on_board = row
        writes = itertools.count()

        # A killed program sends nothing more, so no later write takes effect, even one that tidies up.
        def killed(request, writes=writes, allowed=allowed):
            return 400 if request.method != "GET" and next(writes) >= allowed else None

        site.fault("*", "", killed, times=10_000)
        with pytest.raises(speechboard.SetupError):
            case.unseal()
        site.faults.clear()
        rules_left.add(competition.board["submission_rule"])
        assert case.unseal().is_done
        assert (board(case), pages(case)) == expected
        assert competition.board["submission_rule"] == "Force_Last"
    assert rules_left == {"Force_Last", "Add_And_Delete"}


def test_a_failure_restores_the_rule_at_once(case):
    case.site.fault("DELETE", "leaderboard_connection", 500)
    cli("unseal", case.standings, case.address, "--yes").fails(2, "500")
    assert case.competition.board["submission_rule"] == "Force_Last"


def test_new_standings_change_only_what_differs(case):
    case.unseal()

    def lose_task3(values):
        for row in values["rankings"]["task3"]["rows"]:
            row["rank"] = None

    case.rank(TEAMS.replace("}]", "}, {name: beta, disqualified: used the test set}]"))
    edit_standings(case, lose_task3)
    plan = case.unseal().plan
    assert sorted(float(edit.value) for edit in plan.edits) == [-999999, 999999]  # with the small model's WER
    assert list(board(case)) == [case.alpha.id]
    results = pages(case)["Results"]
    assert results.count("<table") == 4 and "disqualified: used the test set" in results


def test_a_board_that_differs_afterwards_fails(case):
    def a_team_steps_in(request):
        case.beta.on_board = False

    case.site.fault("PATCH", "competitions/", a_team_steps_in, skip=1)
    cli("unseal", case.standings, case.address, "--yes").fails(1, f"Put {case.beta.id} (beta)")


def test_standings_without_a_record_are_matched_by_their_ids(case):
    edit_standings(case, lambda values: values.pop("site"))
    case.beta.owner = "gamma"
    cli("unseal", case.standings, case.address, "--yes").fails(2, "to beta, and the site to gamma")
    case.beta.owner = "beta"
    case.competition.collaborators.append("beta")
    cli("unseal", case.standings, case.address, "--yes").fails(2, "an upload of the organiser beta")
    case.competition.collaborators.clear()
    in_time, case.beta.created = case.beta.created, case.site.now
    cli("unseal", case.standings, case.address, "--yes").fails(2, "after the phase's end")
    case.beta.created = in_time
    case.unseal()
    assert set(board(case)) == {case.alpha.id, case.beta.id}


def test_other_competitions_open_phases_and_stale_standings_are_refused(case):
    other = case.site.create(case.folder / "bundle.zip")
    cli("unseal", case.standings, other, "--yes").fails(2, f"they are of {case.address}")
    edit_standings(case, lambda values: values.pop("site"))
    cli("unseal", case.standings, other, "--yes").fails(2, f"the id {case.phase.id}")
    case.site.open_phase(case.address, "Test")
    cli("unseal", case.standings, case.address, "--yes").fails(2, "[phase-not-ended]")
    missed = case.submit("gamma")
    case.close()
    cli("unseal", case.standings, case.address, "--yes").fails(2, f"in time: {missed.id} (gamma)")
    assert not case.site.writes()


def test_a_competition_of_release_0_1_0_gets_its_results_page(case):
    for upload in case.site.uploads.values():
        upload.scores = [score for score in upload.scores if score["column_key"] == "coverage"]
    case.competition.pages[-1]["content"] = f"Before.\n\n{OLD_PARAGRAPH}\n\nAfter."
    case.competition.pages[0] |= {"title": "Results", "content": "Our own words."}
    assert "no placeholders" in case.unseal().plan.warnings[0]
    assert pages(case)["Evaluation"] == "Before.\n\nAfter."
    assert pages(case)["Results"].startswith("Our own words.") and "<table" in pages(case)["Results"]


def test_mistaken_arguments_are_named(case):
    cli("unseal", case.downloads, case.address).fails(2, "holds no standings.json", "speechboard rank")
    cli("unseal", case.folder / "absent", case.address).fails(2, "[not-found]", "speechboard rank")
    cli("unseal", case.address, case.standings).fails(2, "swapped", "give the standings folder first")
    cli("submit", case.address, case.full).fails(2, "swapped", "give the submission first")

"""The organiser's rerun of a team's system, against what the team submitted."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

from speechboard.core.challenge import Challenge
from speechboard.core.result import Outcome, Ranking, Result, Scorer
from speechboard.core.texts import Submission
from speechboard.metrics.significance import TIE_DECIMALS, sign_test
from speechboard.pages.grid import Grid, number
from speechboard.problems import Problem, SetupError, some
from speechboard.verify.verdict import Check

_SUSPICIOUS = 0.01
_SHOWN_ITEMS = 20


@dataclass(frozen=True)
class _TaskComparison:
    task: str
    submitted: float
    rerun: float
    status: str


@dataclass(frozen=True)
class _Difference:
    part: str
    item: str
    closer: str  # to the reference: "submission", "rerun" or "neither"


def _parts_behind(ranking: Ranking, outcome: Outcome, submission: Submission) -> list[str]:
    if outcome.chosen_part:
        return [outcome.chosen_part]
    return [part for part in submission.parts if part.partition("/")[0] in ranking.parts]


def _is_covered(part: str, submission: Submission, rerun: Submission) -> bool:
    return all(name in rerun.parts.get(part, {}) for name, text in submission.parts[part].items() if text.strip())


def _differences(
    challenge: Challenge, parts: Sequence[str], systems: Sequence[Submission], results: Sequence[Result]
) -> list[_Difference]:
    submitted, rerun = (result.merits() for result in results)
    differences = []
    for part in parts:
        for name, merit in submitted[part].items():
            own, again = (challenge.comparable(system.parts.get(part, {}).get(name, "")) for system in systems)
            if own != again:
                other = rerun[part][name]
                closer = "neither" if merit == other else "submission" if merit > other else "rerun"
                differences.append(_Difference(part, name, closer))
    return differences


def _wanted(challenge: Challenge, result: Result, tasks: Sequence[str]) -> list[Ranking]:
    entered = [key for key, outcome in result.outcomes.items() if not outcome.unranked_because]
    if not entered or not set(tasks) <= set(entered):
        cause = f"the submission is not ranked in {some(sorted(set(tasks) - set(entered))) or 'any task'}"
        raise SetupError(Problem("--task", cause, f"use one of {some(entered)}" if entered else "check the paths"))
    return [ranking for ranking in challenge.rankings if ranking.key in (tasks or entered)]


def check_rerun(
    challenge: Challenge, scorer: Scorer, systems: tuple[Submission, Submission], tolerance: float, tasks: Sequence[str]
) -> tuple[Check, list[Grid]]:
    submission, rerun = systems
    results = [scorer.score(system) for system in systems]
    comparisons = []
    parts: dict[str, None] = {}
    for ranking in _wanted(challenge, results[0], tasks):
        own, again = (result.outcomes[ranking.key] for result in results)
        behind = _parts_behind(ranking, own, submission)
        covered = [part for part in behind if _is_covered(part, submission, rerun)]
        parts |= dict.fromkeys(covered)
        is_near = round(abs(own.value - again.value), TIE_DECIMALS) <= tolerance
        status = "incomplete" if covered != behind else "reproduced" if is_near else "not reproduced"
        comparisons.append(_TaskComparison(ranking.key, own.value, again.value, status))
    differences = _differences(challenge, list(parts), systems, results)
    better, worse = (sum(each.closer == side for each in differences) for side in ("submission", "rerun"))
    chance = sign_test(better, worse)

    summary = (
        f"{len(differences):,} {challenge.item_noun}s differ: the submission is closer to the reference in {better:,}, "
        f"and the rerun in {worse:,} (sign test, p = {chance:.2g})"
    )
    details = {
        "tolerance": tolerance,
        "signature": scorer.signature,
        "tasks": list(map(asdict, comparisons)),
        "lean_p_value": chance,
        "differences": list(map(asdict, differences)),
    }
    faults = []
    if beyond := [each.task for each in comparisons if each.status == "not reproduced"]:
        faults.append(f"the rerun's score is off by more than the tolerance of {tolerance:g} in {some(beyond)}")
    if chance < _SUSPICIOUS:
        faults.append("the differences lean towards the reference, which is the mark of post-editing")
    if faults:
        check = Check("fail", "; ".join([*faults, summary]), disqualifies=True, details=details)
    elif incomplete := [each.task for each in comparisons if each.status == "incomplete"]:
        reason = f"the rerun lacks {challenge.item_noun}s of {some(incomplete)}: complete it, or choose with --task"
        check = Check("inconclusive", f"{reason}; {summary}", details=details)
    else:
        reason = f"{some(each.task for each in comparisons)} reproduced within the tolerance of {tolerance:g}"
        check = Check("pass", f"{reason}; {summary}", details=details)
    return check, _grids(comparisons, differences)


def _grids(comparisons: list[_TaskComparison], differences: list[_Difference]) -> list[Grid]:
    rows = [
        (
            each.task,
            number(each.submitted),
            number(each.rerun),
            number(each.rerun - each.submitted, 4, "+"),
            each.status,
        )
        for each in comparisons
    ]
    scores = Grid("Scores", ("Task", "Submitted", "Rerun", "Difference", ""), rows, numeric=(1, 2, 3))
    shown = [(each.part, each.item, each.closer) for each in differences[:_SHOWN_ITEMS]]
    title = f"Differences ({len(shown):,} of {len(differences):,}; the verdict file has all)"
    return [scores, Grid(title, ("Part", "Item", "Closer to the reference"), shown)][: 2 if shown else 1]

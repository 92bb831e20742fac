"""`verify`: the checks that were asked for, as one verdict, and how it is shown."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from speechboard.core.challenge import Challenge
from speechboard.core.counts import Options
from speechboard.core.evaluator import Evaluation
from speechboard.core.files.archive import Archive, open_upload
from speechboard.core.files.output import share_a_file
from speechboard.core.metrics.cleaning_keys import GivenCleaning
from speechboard.core.pages.display import Block, Displayed
from speechboard.core.pages.grid import Grid, number
from speechboard.core.pages.html import data_frame
from speechboard.core.paths import PathName, optional_path, paths, texts
from speechboard.core.pipeline import load_reference, load_submission, open_evaluator
from speechboard.core.problems import Problem, Refused, SetupError, organiser_input, some
from speechboard.core.progress import Progress, silent
from speechboard.core.tasks import Task
from speechboard.kinds.registry import ChallengeName, open_challenge
from speechboard.organiser.verify.model import Model, Prefix, read_model
from speechboard.organiser.verify.model_rules import ModelRule, check_model, model_limits, model_rules
from speechboard.organiser.verify.rerun import Comparer, Rerun, entered_rankings
from speechboard.organiser.verify.verdict import FORMAT, MODEL, RERUN, Check, Verdict, VerdictFile, check_name

TOLERANCE = 0.005  # how far a rerun's score may be from the submitted one
_SHOWN_ROWS = 20


@dataclass(frozen=True)
class Verification(Displayed):
    """One run of `verify`."""

    checks: Mapping[str, Check]  # those of this run
    verdict: Verdict  # merged with the stored one, and so what `rank` will apply
    file: Path | None
    prefixes: Sequence[Prefix]
    rerun: Rerun | None
    notice: str  # why the scores are not the official ones
    warnings: tuple[str, ...]
    tasks: Sequence[Task]  # those that were entered or checked
    forfeits: Mapping[str, str]  # why the submission's declaration keeps it out of a task

    @property
    def passed(self) -> bool:
        """Whether every check of this run has passed."""
        return all(check.status == "pass" for check in self.checks.values())

    @property
    def table(self) -> Any:
        """The verdict's checks as a pandas DataFrame."""
        rows = [(name, check.status, check.reason) for name, check in self.verdict.checks.items()]
        return data_frame(("check", "status", "reason"), rows)

    def grids(self) -> list[Grid]:
        """Return the evidence as tables."""
        grids = []
        if self.prefixes:
            rows = [[each.name, f"{each.parameters:,}", f"{each.excluded:,}"] for each in self.prefixes]
            grids.append(_first_rows("Parameters by prefix", ("Prefix", "Parameters", "Left out"), rows, (1, 2)))
        if self.rerun and self.rerun.comparisons:
            rows = []
            for each in self.rerun.comparisons:
                difference = number(each.rerun - each.submitted, 4, "+")
                rows.append([each.task, number(each.submitted), number(each.rerun), difference])
            grids.append(Grid("Scores", ("Task", "Submitted", "Rerun", "Difference"), rows, numeric=(1, 2, 3)))
        if self.rerun and self.rerun.differences:
            rows = [[each.part, each.item, each.closer] for each in self.rerun.differences]
            grids.append(_first_rows("Differences", ("Part", "Item", "Closer to the reference"), rows))
        return grids

    def findings(self) -> list[str]:
        """Return a sentence for each check of this run, each earlier check that stands, and each replaced failure."""
        lines = [f"{check.status.upper()}, {name}: {check.reason}." for name, check in self.checks.items()]
        for name, check in self.checks.items():
            if accepted := check.details.get("accepted"):
                lines.append(f"ACCEPTED as the system's own output, {name}: {accepted}.")
        for name, check in self.verdict.checks.items():
            if check != self.checks.get(name):
                lines.append(f"{check.status.upper()} in an earlier run, {name}: {check.reason}.")
        for reversal in self.verdict.reversals():
            lines.append(f"REVERSED, {reversal}. `rank` will flag this.")
        return lines

    def effects(self) -> list[str]:
        """Return what `rank` will do with the verdict."""
        if self.verdict.disqualified_because:
            return ["With this verdict, the team is disqualified."]
        return [self._effect(task) for task in self.tasks]

    def _effect(self, task: Task) -> str:
        if self.verdict.loses(task.key):
            return f"With this verdict, the team loses {task.key}."
        if reason := self.forfeits.get(task.key):
            return f"Whatever the verdict, the submission has no rank in {task.key}: by its declaration, {reason}."
        stake = f"a prize in {task.key}" if task.prize else f"the result in {task.key}"
        if self.verdict.confirms(task.key):
            return f"With this verdict, {stake} is confirmed."
        awaited = self.verdict.awaits(task.key)
        checks = [self.verdict.checks.get(check_name(subject, task.key)) for subject in awaited]
        if any(check and check.is_local for check in checks):
            return f"With this verdict, {stake} stays provisional, because --engine local confirms nothing."
        flags = " and ".join(f"--{subject}" for subject in awaited)
        return f"With this verdict, {stake} stays provisional without a pass for {flags}."

    def blocks(self) -> list[Block]:
        return [*self.grids(), self.notice, *self.findings(), *self.effects(), *self.warnings]


def _first_rows(title: str, header: Sequence[str], rows: list[list[str]], numeric: Sequence[int] = ()) -> Grid:
    if len(rows) > _SHOWN_ROWS:
        title += f" ({_SHOWN_ROWS} of {len(rows):,}; the verdict file has all)"
    return Grid(title, header, rows[:_SHOWN_ROWS], numeric)


def _model_checks(rules: Sequence[ModelRule], model: Model, tasks: Sequence[str]) -> dict[str, Check]:
    chosen = [rule for rule in rules if not tasks or rule.task in tasks]
    if not chosen:
        fix = f"add --task with one of {some(rule.task for rule in rules)}" if rules else "drop --model"
        cause = f"there is no limit on the model in {some(tasks) or 'any task'}"
        raise SetupError(Problem("--model", cause, fix, code="no-model-limit"))
    checks = {rule.task: check_model(rule, model) for rule in chosen}
    # A team may have a model for each limit, so one that suits some task is not held against it in another.
    if not tasks and any(check.status != "fail" for check in checks.values()):
        for task, check in checks.items():
            if check.loses:
                reason = f"{check.reason}; if this is the team's model for {task}, say so with --task {task}"
                checks[task] = replace(check, status="inconclusive", reason=reason, loses=())
    return {check_name(MODEL, task): check for task, check in checks.items()}


def open_comparer(
    challenge: Challenge, archive: Archive, reference_path: Path, tolerance: float, accept_rerun: bool, options: Options
) -> Comparer:
    """Read the reference, and score the submission that reruns will be compared with."""
    if not isinstance(tolerance, int | float) or not 0 <= tolerance <= 1:
        cause = f"{tolerance!r} is no number from 0 to 1"
        fix = f"give one, as {TOLERANCE}"
        raise SetupError(Problem("tolerance", cause, fix, code="invalid-value"))
    if not isinstance(accept_rerun, bool):
        cause = f"{accept_rerun!r} is neither True nor False"
        fix = "give one of those"
        raise SetupError(Problem("accept_rerun", cause, fix, code="wrong-type"))
    reference = load_reference(challenge, reference_path)
    submission = load_submission(challenge, archive, reference)
    evaluator = open_evaluator(challenge, reference, options)
    return Comparer(
        challenge, reference, evaluator, submission, evaluator.evaluate(submission), tolerance, accept_rerun
    )


def _rerun_checks(comparer: Comparer, source: Path, tasks: Sequence[str]) -> tuple[dict[str, Check], Rerun | None]:
    challenge = comparer.challenge
    rankings = entered_rankings(challenge, comparer.evaluation, tasks)
    with organiser_input():
        archive = open_upload(source, challenge.settings.limits)
    try:
        again = load_submission(challenge, archive, comparer.reference)
    except Refused as refusal:
        check = Check("inconclusive", f"the rerun can't be scored, so the run itself failed: {refusal.problems[0]}")
        return {check_name(RERUN, ranking.key): check for ranking in rankings}, None
    rerun = comparer.compare(again, rankings)
    return {check_name(RERUN, each.task): each.check for each in rerun.comparisons}, rerun


def tasks_to_report(challenge: Challenge, verdict: Verdict, evaluation: Evaluation | None) -> list[Task]:
    """Return the rankings that the verdict has a check for, and those that the submission is known to have entered."""
    tasks = []
    for task in challenge.rankings:
        is_checked = any(check_name(subject, task.key) in verdict.checks for subject in (MODEL, RERUN))
        outcome = evaluation.outcomes.get(task.key) if evaluation else None
        is_entered = outcome is not None and not outcome.unranked_because
        if is_checked or is_entered:
            tasks.append(task)
    return tasks


def blank_verdict(challenge: Challenge, submission: Path, archive: Archive) -> Verdict:
    """Return the verdict on a submission before any check."""
    return Verdict(
        format=FORMAT,
        rankings=[ranking.key for ranking in challenge.rankings],
        limited=[rule.task for rule in model_rules(challenge, archive)],
        submission=submission.resolve().name,
        digest=archive.digest(),
        sha256=hashlib.sha256(submission.read_bytes()).hexdigest() if submission.is_file() else None,
        checks={},
    )


def verify(
    challenge: ChallengeName,
    submission: PathName,
    *,
    model: PathName | Sequence[PathName] = (),
    exclude: str | Sequence[str] = (),
    exclude_tensors: str | Sequence[str] = (),
    rerun: PathName | None = None,
    reference: PathName | None = None,
    tolerance: float = TOLERANCE,
    accept_rerun: bool = False,
    task: str | Sequence[str] = (),
    output: PathName | None = None,
    force: bool = False,
    normalise: GivenCleaning | None = None,
    ner_model: PathName | None = None,
    workers: int = 1,
    progress: Progress = silent,
) -> Verification:
    """Check a winner's model, a rerun of its system, or both, and merge the result into the verdict in `output`.

    `accept_rerun` counts the rerun's blank and repeated texts as what the system wrote. `force` replaces a
    file that has the verdict's name and is no verdict.
    """
    challenge = open_challenge(challenge, normalise=normalise, ner_model=ner_model)
    submission, models, task = Path(submission), paths(model), texts(task)
    rerun, reference, output = optional_path(rerun), optional_path(reference), optional_path(output)
    if not (models or rerun) or (rerun and not reference):
        fix = "give --model DIR, or --rerun PATH with --reference PATH, or both"
        raise SetupError(Problem("verify", "there is nothing to check", fix, code="nothing-to-check"))
    if accept_rerun and not rerun:
        cause = "there is no rerun to accept"
        fix = "add --rerun PATH, or drop it"
        raise SetupError(Problem("--accept-rerun", cause, fix, code="nothing-to-check"))
    if rerun and share_a_file(submission, rerun):
        cause = "it is the submission itself, or shares files with it, so it would prove nothing"
        fix = "give --rerun the output of your own run of the team's system"
        raise SetupError(Problem(str(rerun), cause, fix, code="rerun-is-submission"))
    inputs = [*challenge.settings.files, submission, rerun, reference, *models]
    archive = open_upload(submission, challenge.settings.limits)
    rules = model_rules(challenge, archive)
    blank = blank_verdict(challenge, submission, archive)
    stored = VerdictFile(blank, model_limits(challenge), output, inputs, force) if output else None

    checks: dict[str, Check] = {}
    prefixes, compared, evaluation, notice = [], None, None, ""
    if models:
        handed_in = read_model(models, texts(exclude), texts(exclude_tensors))
        checks |= _model_checks(rules, handed_in, task)
        prefixes = handed_in.prefixes()
    if rerun and reference:
        comparer = open_comparer(challenge, archive, reference, tolerance, accept_rerun, Options(progress, workers))
        rerun_checks, compared = _rerun_checks(comparer, rerun, task)
        checks |= rerun_checks
        evaluation = comparer.evaluation
        notice = comparer.evaluator.counter.notice

    verdict = replace(blank, checks=checks)
    if stored:
        verdict = stored.merge(verdict)
    file, warnings = (stored.path, stored.warnings) if stored else (None, ())
    tasks = tasks_to_report(challenge, verdict, evaluation)
    forfeits = evaluation.submission.forfeits if evaluation else {}
    return Verification(checks, verdict, file, prefixes, compared, notice, warnings, tasks, forfeits)

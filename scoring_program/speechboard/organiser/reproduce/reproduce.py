"""`reproduce`: from a team's folder, through runs of its system, to a verdict."""

import secrets
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from speechboard.core.counts import Options
from speechboard.core.files.archive import open_upload
from speechboard.core.files.output import Output
from speechboard.core.metrics.cleaning_keys import GivenCleaning
from speechboard.core.paths import PathName, optional_path, texts
from speechboard.core.problems import Problem, SetupError
from speechboard.core.progress import Progress, silent
from speechboard.kinds.registry import ChallengeName, open_challenge
from speechboard.organiser.reproduce.sample import Scope, open_scope
from speechboard.organiser.reproduce.system_folder import (
    check_for_references,
    check_system,
    measured_view,
    model_checks,
    own_files,
)
from speechboard.organiser.verify.model import read_model
from speechboard.organiser.verify.model_rules import model_limits, model_rules
from speechboard.organiser.verify.rerun import Rerun, entered_rankings
from speechboard.organiser.verify.verdict import MODEL, RERUN, Check, VerdictFile, check_name
from speechboard.organiser.verify.verify import TOLERANCE, Verification, blank_verdict, open_comparer, tasks_to_report
from speechboard.team.sandbox.disguise import Item, needed_recordings, random_names, swapped_names
from speechboard.team.sandbox.run import Run, Runner
from speechboard.team.sandbox.sandbox import Job, open_sandbox

_LOOKED_UP = (
    "the script looks its answers up by name: it didn't reproduce the submission under random names, "
    "and wrote the submitted texts for the true names even though each had another's audio"
)


@dataclass(frozen=True)
class Reproduction(Verification):
    """A `Verification` whose rerun was made by the system's own script."""

    runs: Sequence[Run]  # under random names, and then any control run
    logs: Sequence[Path]  # one for each run, if there is an output folder
    image_digest: str | None
    seed: int | None  # of the sample

    def findings(self) -> list[str]:
        """Return a sentence for each run and each check. A run that settled nothing shows the end of its log."""
        lines = [f"The image is {self.image_digest}."] if self.image_digest else []
        is_open = any(check.status == "inconclusive" for check in self.checks.values())
        for run in self.runs:
            lines.append(f"The run under {run.names} names took {run.seconds:,} seconds.")
            if (is_open or run.fault) and run.log_end:
                lines.append("Its log ends with:")
                lines += [f"  | {line}" for line in run.log_end]
        return [*lines, *super().findings()]


@dataclass(frozen=True)
class Trial:
    """The runs of one system, and what they show."""

    runs: list[Run]
    checks: dict[str, Check]  # by task
    rerun: Rerun | None


def _checks(rerun: Rerun) -> dict[str, Check]:
    return {each.task: each.check for each in rerun.comparisons}


def _caught(first: Run) -> Check:
    """Return the check of a script whose texts follow the names."""
    if first.status == 0:
        return Check("fail", _LOOKED_UP, disqualifies=True)
    # An honest script may keep a cache by name, and crash on this machine when it has to load its model.
    return Check("fail", f"{_LOOKED_UP}; the first run crashed, so read the script before you exclude the team")


def try_system(runner: Runner, scope: Scope, recordings: Mapping[Item, Path]) -> Trial:
    """Run the system under random names and, if that leaves a task open, under swapped ones."""
    reference = scope.on_whole.reference
    disguise = random_names(recordings, reference)
    first, output = runner.run(disguise, "random")
    rerun = scope.compare(disguise.undo(output)) if output else None
    checks = _checks(rerun) if rerun else {task.key: Check("inconclusive", first.fault) for task in scope.tasks}
    if first.was_cut_short or all(check.status != "inconclusive" for check in checks.values()):
        return Trial([first], checks, rerun)

    disguise = swapped_names(recordings, reference)
    control, output = runner.run(disguise, "swapped")
    if not output:
        return Trial([first, control], checks, rerun)
    by_audio = disguise.undo(output)
    second = scope.compare(by_audio)
    for task in scope.tasks:
        if checks[task.key].status != "inconclusive":
            continue
        check = _checks(second)[task.key]
        if scope.repeats_submission(output, task):
            if not scope.repeats_submission(by_audio, task):
                checks[task.key] = _caught(first)
        elif check.status == "pass":
            checks[task.key] = replace(check, reason=f"{check.reason}; this took a control run under swapped names")
            rerun = second
    return Trial([first, control], checks, rerun)


def _check_types(wanted: type, in_words: str, **values: object) -> None:
    for name, value in values.items():
        if value is not None and type(value) is not wanted:
            raise SetupError(
                Problem(name, f"{value!r} is of the type {type(value).__name__}", f"give {in_words}", code="wrong-type")
            )


def _check_numbers(sample: int | None, seed: int | None, seconds: int, memory_gb: int) -> None:
    _check_types(int, "an int", sample=sample, seed=seed, seconds=seconds, memory_gb=memory_gb)
    if sample is not None and sample < 2:
        cause = "a control run needs two recordings to swap"
        fix = "give 2 or more"
        raise SetupError(Problem("--sample", cause, fix, code="too-few-recordings"))
    if seed is not None and sample is None:
        raise SetupError(
            Problem("--seed", "it decides only the sample", "add --sample, or drop it", code="conflicting-options")
        )
    if min(seconds, memory_gb) < 1:
        raise SetupError(
            Problem("--seconds and --memory-gb", "a run needs time and memory", "give 1 or more", code="invalid-value")
        )


def _write_logs(runs: Sequence[Run], started: datetime, destination: Output | None) -> list[Path]:
    if not destination:
        return []
    stem = f"reproduce-{started:%Y%m%d-%H%M%S}-{secrets.token_hex(2)}"
    logs = {f"{stem}-{run.names}.log": run.log.encode() for run in runs}
    destination.write(logs)
    return [destination.folder / name for name in logs]


def _run_details(runs: Sequence[Run], logs: Sequence[Path]) -> list[dict[str, Any]]:
    details = []
    for index, run in enumerate(runs):
        log = logs[index].name if logs else None
        details.append(
            {"names": run.names, "status": run.status, "seconds": run.seconds, "log": log, "log_end": run.log_end}
        )
    return details


def _rerun_checks(trial: Trial, scope: Scope, record: dict[str, Any]) -> tuple[dict[str, Check], list[str]]:
    """Return the checks with the record of the runs, and the names of those that may not replace a failure."""
    checks, tentative = {}, []
    for task in scope.tasks:
        name, check = check_name(RERUN, task.key), trial.checks[task.key]
        reason = check.reason
        if scope.is_sample(task):
            reason = f"on a sample (--sample {record['sample']} --seed {record['seed']}), {reason}"
        if record["engine"] == "local":
            reason += "; it ran outside a container"
        own_record = record if scope.is_sample(task) else {**record, "sample": None}
        checks[name] = replace(check, reason=reason, details={**check.details, "reproduce": own_record})
        is_full_pass = check.status == "pass" and not scope.is_sample(task)
        if not (is_full_pass or check.disqualifies):
            tentative.append(name)
    return checks, tentative


def _tied_to_trial(measured: dict[str, Check], trial: Trial, engine: str) -> dict[str, Check]:
    """Let a model pass only with its own rerun, or an earlier rerun with a larger model would confirm the prize."""
    checks = {}
    for task, rerun in trial.checks.items():
        name = check_name(MODEL, task)
        if check := measured.get(name):
            if check.status == "pass" and rerun.status != "pass":
                reason = f"{check.reason}, but this run doesn't show that these files wrote the submission"
                check = replace(check, status="inconclusive", reason=reason)
            checks[name] = replace(check, details={**check.details, "reproduce": {"engine": engine}})
    return checks


def reproduce(
    challenge: ChallengeName,
    submission: PathName,
    *,
    system: PathName,
    audio: PathName,
    reference: PathName,
    output: PathName | None = None,
    force: bool = False,
    engine: str = "docker",
    image: str | None = None,
    sample: int | None = None,
    seed: int | None = None,
    task: str | None = None,
    gpus: str | None = None,
    seconds: int = 43_200,
    memory_gb: int = 16,
    exclude: str | Sequence[str] = (),
    exclude_tensors: str | Sequence[str] = (),
    tolerance: float = TOLERANCE,
    accept_rerun: bool = False,
    normalise: GivenCleaning | None = None,
    ner_model: PathName | None = None,
    workers: int = 1,
    progress: Progress = silent,
    show: Callable[[str], None] = lambda line: None,
) -> Reproduction:
    """Run a team's system on renamed audio, measure its model, and merge the result into the verdict in `output`.

    `accept_rerun` counts the run's blank and repeated texts as what the system wrote. `force` replaces a
    file that has the verdict's name and is no verdict.
    """
    challenge = open_challenge(challenge, normalise=normalise, ner_model=ner_model)
    submission, system, audio, reference = Path(submission), Path(system).resolve(), Path(audio), Path(reference)
    output = optional_path(output)
    _check_numbers(sample, seed, seconds, memory_gb)
    _check_types(str, "one str", task=task, image=image, gpus=gpus)
    check_system(system, audio, reference, output)
    inputs = [*challenge.settings.files, submission, system, audio, reference]
    destination = Output(output, inputs, force) if output else None
    if sample and seed is None:
        seed = secrets.randbelow(10**12)  # so that no team can tell which items to leave unedited

    options = Options(progress, workers)
    archive = open_upload(submission, challenge.settings.limits)
    blank = blank_verdict(challenge, submission, archive)
    stored = VerdictFile(blank, model_limits(challenge), output, inputs, force) if output else None
    whole = open_comparer(challenge, archive, reference, tolerance, accept_rerun, options)
    rankings = entered_rankings(challenge, whole.evaluation, [task] if task else [])
    scope = open_scope(whole, rankings, sample, seed or 0, options)
    recordings = needed_recordings(audio, scope.on_whole.reference, scope.items)
    check_for_references([*own_files(system), *recordings.values()], reference, whole.reference)
    model = read_model([system], texts(exclude), texts(exclude_tensors))
    checks = model_checks(model_rules(challenge, archive), model, [ranking.key for ranking in rankings])
    prefixes = model.prefixes() if checks else []

    view = nullcontext(system) if engine == "local" else measured_view(system, model)
    with view as folder:
        sandbox = open_sandbox(engine, image, Job(folder, task, seconds, memory_gb * 1024, gpus))
        started = datetime.now(UTC)
        trial = try_system(Runner(challenge, sandbox, seconds, progress, show), scope, recordings)
    logs = _write_logs(trial.runs, started, destination)
    record = {
        "engine": engine,
        "image": image if sandbox.digest else None,
        "image_digest": sandbox.digest,
        "gpus": gpus,
        "started": started.isoformat(timespec="seconds"),
        "sample": sample,
        "seed": seed,
        "recordings": len(recordings),
        "runs": _run_details(trial.runs, logs),
    }
    rerun_checks, tentative = _rerun_checks(trial, scope, record)
    checks = _tied_to_trial(checks, trial, engine) | rerun_checks
    verdict = replace(blank, checks=checks)
    if stored:
        verdict = stored.merge(verdict, tentative)
    file, warnings = (stored.path, stored.warnings) if stored else (None, ())
    return Reproduction(
        checks=checks,
        verdict=verdict,
        file=file,
        prefixes=prefixes,
        rerun=trial.rerun,
        notice=whole.evaluator.counter.notice,
        warnings=(*sandbox.warnings, *warnings),
        tasks=tasks_to_report(challenge, verdict, whole.evaluation),
        forfeits=whole.submission.forfeits,
        runs=trial.runs,
        logs=logs,
        image_digest=sandbox.digest,
        seed=seed,
    )

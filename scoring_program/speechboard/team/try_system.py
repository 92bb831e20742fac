"""A kit's `try`: a team's own system, run on development audio as the organisers will run it."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from speechboard.core.challenge import Challenge
from speechboard.core.counts import Options
from speechboard.core.edition import Phase
from speechboard.core.files.archive import in_memory
from speechboard.core.pipeline import load_submission, open_evaluator, score_submission
from speechboard.core.problems import Problem, Refused, SetupError, counted
from speechboard.core.progress import Progress
from speechboard.core.result import Result
from speechboard.core.system_upload import AS_FINAL_ENTRY, THE_SYSTEM, read_system_upload
from speechboard.core.texts import Reference
from speechboard.team.sandbox.disguise import needed_recordings
from speechboard.team.sandbox.entry import failure_of, phase_job, run_once
from speechboard.team.sandbox.sandbox import open_sandbox
from speechboard.team.system_zip import open_own_system

_NO_IMAGE = "--engine local doesn't test the phase's image, its memory, its read-only folder or its lack of a network."


def try_system(
    challenge: Challenge,
    phase: Phase,
    source: Path,
    reference: Reference,
    audio: Path,
    engine: str,
    show: Callable[[str], None],
    progress: Progress,
) -> Result:
    """Run the files that `pack` would zip within the phase's limits, show the end of the log, and score the output."""
    if not phase.takes_systems:
        cause = f"the phase {phase.name} takes predictions, and runs no system"
        raise SetupError(Problem("try", cause, "use `score`", code="not-a-system-phase"))
    system = read_system_upload(challenge, phase, open_own_system(source)[0], reference)
    evaluator = open_evaluator(challenge, reference, Options())
    recordings = needed_recordings(audio, reference)
    with TemporaryDirectory(prefix="speechboard-", ignore_cleanup_errors=True) as private:
        folder = Path(private, "system")
        system.unpack(folder)
        sandbox = open_sandbox(engine, None if engine == "local" else phase.system_image, phase_job(phase, folder))
        run, files = run_once(challenge, phase, system, sandbox, reference, recordings, progress)
    for line in run.log_end:
        show(f"| {line}")
    show(f"{counted(len(recordings), 'recording')} took {run.seconds:,} of {phase.system_limits.seconds:,} seconds.")
    for warning in [_NO_IMAGE] if engine == "local" else sandbox.warnings:
        show(warning)
    if run.was_cut_short:
        raise Refused(failure_of(run, phase))
    if run.fault:
        raise Refused(
            Problem(
                THE_SYSTEM,
                run.fault,
                "read the log above" if run.log_end else "correct run.sh",
                code=failure_of(run, phase).code,
            )
        )
    submission = load_submission(challenge, in_memory("OUTPUT", files), reference, AS_FINAL_ENTRY)
    return score_submission(challenge, evaluator, submission, detailed=True)

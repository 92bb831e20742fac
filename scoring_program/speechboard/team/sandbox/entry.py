"""From one run of a system to its entry, in words that carry nothing of what the system heard or wrote."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from speechboard.core.challenge import Challenge, Files
from speechboard.core.edition import Phase
from speechboard.core.files.archive import Archive
from speechboard.core.pipeline import load_submission
from speechboard.core.problems import Findings, Problem, Refused, counted
from speechboard.core.progress import Progress, silent
from speechboard.core.receipt import Receipt
from speechboard.core.system_upload import AS_FINAL_ENTRY, SCRIPT, THE_SYSTEM, SystemUpload, entry_files
from speechboard.core.texts import Reference, Submission
from speechboard.team.sandbox.disguise import Item, random_names
from speechboard.team.sandbox.run import Run, Runner
from speechboard.team.sandbox.sandbox import Job, Sandbox

_TRY_IT = "`python kit.py try` runs it on your own audio, and shows the log"


def phase_job(phase: Phase, system: Path) -> Job:
    """Return a run of all tasks within a phase's limits."""
    return Job(system, None, phase.system_limits.seconds, phase.system_limits.memory_mb, None)


def run_once(
    challenge: Challenge,
    phase: Phase,
    system: SystemUpload,
    sandbox: Sandbox,
    reference: Reference,
    recordings: Mapping[Item, Path],
    progress: Progress = silent,
) -> tuple[Run, Files]:
    """Run a system on renamed recordings. Return its entry under the true names, or no files if it has no output.

    The entry holds the texts alone, and the declaration that was uploaded: one in the output could carry the audio.
    """
    disguise = random_names(recordings, reference)
    runner = Runner(challenge, sandbox, phase.system_limits.seconds, progress, lambda line: None)
    run, output = runner.run(disguise, "random")
    if output is None:
        return run, {}
    return run, entry_files(challenge, disguise.undo(output).parts) | system.declaration


def _unscorable() -> Problem:
    cause = f"what {SCRIPT} wrote into OUTPUT is no valid submission for the recordings that it was given"
    return Problem(THE_SYSTEM, cause, _TRY_IT, code="system-output-invalid")


def failure_of(run: Run, phase: Phase) -> Problem:
    """Name the kind of a run's failure. Even its status is left out, since the script chooses that."""
    limits = phase.system_limits
    if run.filled_output:
        cause = f"{SCRIPT} wrote far more into OUTPUT than a submission may hold"
        return Problem(THE_SYSTEM, cause, "keep other files in /tmp", code="system-output-too-large")
    if run.status is None:
        cause = f"it was stopped at the limit of {counted(limits.seconds, 'second')}"
        return Problem(THE_SYSTEM, cause, "make it faster", code="system-too-slow")
    if run.was_cut_short:
        cause = f"it was killed, most likely at the limit of {limits.memory_mb:,} MB of memory"
        return Problem(THE_SYSTEM, cause, "use smaller batches, or a smaller model", code="system-out-of-memory")
    if run.status:
        return Problem(THE_SYSTEM, f"{SCRIPT} ended with an error", _TRY_IT, code="system-crashed")
    return _unscorable()


def read_entry(challenge: Challenge, system: SystemUpload, entry: Archive, reference: Reference) -> Submission:
    """Read the entry of `run_once`. Its refusal, warnings and receipt have fixed words and language codes only."""
    try:
        submission = load_submission(challenge, entry, reference, AS_FINAL_ENTRY)
    except Refused:
        raise Refused(_unscorable()) from None
    findings = Findings()
    filled_names = submission.filled_parts
    filled = [part for part in challenge.parts if part.name in filled_names]
    if not filled:
        raise Refused(_unscorable())
    for part in filled:
        texts = submission.parts[part.name]
        if not all(texts.get(name, "").strip() for name in reference.subsets[part.subset]):
            findings.warn("Some recordings got no text, and count as blank in", part.name)
    output_line = f"Its output counts for {', '.join(part.name for part in filled)}"
    receipt = Receipt(submission.receipt.not_entered, (*system.receipt.counted, output_line))
    return replace(submission, warnings=(*system.declared.warnings, *findings.warnings()), receipt=receipt)

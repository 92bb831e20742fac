"""The two programs that a worker runs. Anyone may read their logs and outputs."""

import sys
import traceback
from collections.abc import Callable
from pathlib import Path

from speechboard.core.catalogue import CHALLENGE_FILE, open_challenge
from speechboard.core.report import Report, signature
from speechboard.core.result import Surroundings
from speechboard.core.scoring import PUBLIC_PAGE, SCORES, load_entry, load_reference, open_scorer, public_files
from speechboard.core.settings import PHASE_NAMES
from speechboard.files.archive import WORKER_FILE, open_upload
from speechboard.files.output import clear, publish
from speechboard.problems import Failure, Refused, SetupError, printable

IDS = "ids"
PROGRAM_FILES = ("metadata.yaml", WORKER_FILE)  # either makes the worker take a folder for a program
SEALED = "This phase is sealed: the upload passed every check, and is scored after the deadline."
_NOT_THE_TEAM = "This is a fault of the competition, not of your upload. Please tell the organisers."


def _log_warnings(warnings: tuple[str, ...]) -> None:
    for warning in warnings:
        print(f"Warning: {warning}")


def ingest(program: Path, upload: Path, output: Path) -> None:
    """Only advice: the platform goes on to scoring whatever happens here."""
    challenge = open_challenge(str(program / CHALLENGE_FILE))
    archive = open_upload(upload, challenge.settings.limits)
    if any((upload / name).exists() for name in PROGRAM_FILES):
        # The worker would not pass such an upload on, and the team would lose its entry to a stray file.
        for member in archive.members:
            copy = output.joinpath(*member.parts)
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(member.read())
    refusals = []
    # A worker doesn't say which phase it serves.
    for folder in sorted((program / IDS).iterdir()):
        try:
            submission = load_entry(challenge, archive, load_reference(challenge, folder))
        except Refused as refusal:
            refusals.append((PHASE_NAMES[folder.name], refusal))
            continue
        print(f"The upload is valid for the phase {PHASE_NAMES[folder.name]}. Coverage: {submission.coverage:.1%}.")
        _log_warnings(submission.warnings)
        return
    phase, closest = min(refusals, key=lambda pair: (str(pair[1]).count("none of its names"), pair[1].total))
    print(f"The upload is valid for no phase. It was checked against the phase {phase}.")
    raise closest


def score(program: Path, given: Path, output: Path) -> None:
    clear(output, (SCORES, PUBLIC_PAGE))
    challenge = open_challenge(str(program / CHALLENGE_FILE))
    reference = load_reference(challenge, given / "ref")
    submission = load_entry(challenge, given / "res", reference)
    if reference.manifest.sealed:
        title, sealed = challenge.settings.title, signature(reference="sealed")
        report = Report(title, sealed, (), submission.coverage, submission.warnings, notice=SEALED)
    else:
        report = open_scorer(challenge, reference, Surroundings(may_cache=False)).score(submission).report
    publish(output, public_files(report))
    for line in (report.notice, report.signature, *(f"{key}: {value:.6f}" for key, value in report.scores.items())):
        if line:
            print(printable(line))
    _log_warnings(report.warnings)


def run(step: Callable[[Path, Path, Path], None], program: Path, *folders: Path) -> int:
    try:
        step(program, *folders)
    except Failure as failure:
        print(failure, *[_NOT_THE_TEAM] * isinstance(failure, SetupError), sep="\n", file=sys.stderr)
        return failure.status
    except Exception as error:  # its message is left out, since it could quote a reference
        frame = traceback.extract_tb(error.__traceback__)[-1]
        kind = error.strerror if isinstance(error, OSError) else type(error).__name__
        print(f"Stopped by {kind} at {Path(frame.filename).name}:{frame.lineno}. {_NOT_THE_TEAM}", file=sys.stderr)
        return SetupError.status
    return 0

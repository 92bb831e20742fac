"""The scoring program that a worker runs. Anyone may read its logs and outputs."""

import sys
import traceback
from pathlib import Path

from speechboard.core.challenge import Challenge
from speechboard.core.counts import Options
from speechboard.core.edition import CHALLENGE_FILE
from speechboard.core.files.output import UnrecordedOutput
from speechboard.core.files.text import json_bytes
from speechboard.core.parallel import usable_cores
from speechboard.core.pipeline import load_entry, load_reference, open_evaluator, score_submission
from speechboard.core.problems import Refused, SetupError, printable
from speechboard.core.report import Report, Signature
from speechboard.core.result import PUBLIC_PAGE, SCORES, public_files
from speechboard.core.results_table import look_up
from speechboard.core.system_upload import open_system, read_system_upload
from speechboard.core.texts import Reference, Submission
from speechboard.kinds.registry import open_challenge

SEALED = "The upload passed every check. In this phase, scores are put on the leaderboard after the deadline."
NO_SCORE = 999999
_NOT_THE_TEAM = "This is a fault of the competition, not of your upload. Please tell the organisers."


def no_score(higher_is_better: bool) -> int:
    """Return a column's placeholder, which sorts last and can't be taken for a score."""
    return -NO_SCORE if higher_is_better else NO_SCORE


def _read_upload(challenge: Challenge, upload: Path, reference: Reference) -> Submission:
    """Read an entry. A system is only checked, and has no texts until `serve` has run it."""
    phase = challenge.phase_of(reference.manifest)
    if not (phase and phase.takes_systems):
        return load_entry(challenge, upload, reference)
    system = read_system_upload(challenge, phase, open_system(upload), reference)
    return Submission({}, 0.0, warnings=system.declared.warnings, receipt=system.receipt)


def _score(program: Path, given: Path, output: Path) -> None:
    results = UnrecordedOutput(output, [program, given])
    results.clear((SCORES, PUBLIC_PAGE))
    if known := look_up(given / "ref", given / "res"):
        results.write(known.files())
        print("The scores are from the organisers' table of results.")
        return
    challenge = open_challenge(program / CHALLENGE_FILE)
    reference = load_reference(challenge, given / "ref")
    submission = _read_upload(challenge, given / "res", reference)
    if reference.manifest.sealed:
        title, sealed = challenge.settings.title, str(Signature({"reference": "sealed"}))
        report = Report(title, sealed, (), submission.coverage, submission.warnings, notice=SEALED)
    else:
        evaluator = open_evaluator(
            challenge, reference, Options(workers=usable_cores(), may_cache=False, has_diagnostics=False)
        )
        report = score_submission(challenge, evaluator, submission, detailed=True).report
    files = public_files(report, submission.receipt)
    if reference.manifest.sealed:
        # The site can edit a score and can't add one, so `unseal` needs one in every column.
        placeholders = {column.key: no_score(column.higher_is_better) for column in challenge.columns}
        files[SCORES] = json_bytes(placeholders | report.scores)
    results.write(files)
    scores = {key: f"{value:.6f}" for key, value in report.scores.items()}
    scores |= {figure.column.key: figure.remark for figure in report.figures if not figure.is_entered}
    for line in (report.notice, report.signature, *(f"{key}: {shown}" for key, shown in scores.items())):
        if line:
            print(printable(line))
    print(submission.receipt)
    for warning in report.warnings:
        print(f"Warning: {warning}")


def run(program: Path, given: Path, output: Path) -> int:
    """Score the upload in `given`/res against `given`/ref, and return the exit status."""
    try:
        _score(program, given, output)
    except Refused as refusal:
        print(refusal, file=sys.stderr)
        return refusal.status
    except SetupError as error:
        print(error, _NOT_THE_TEAM, sep="\n", file=sys.stderr)
        return error.status
    except Exception as error:  # its message is left out, since it could quote a reference
        frame = traceback.extract_tb(error.__traceback__)[-1]
        kind = error.strerror if isinstance(error, OSError) else type(error).__name__
        print(f"Stopped by {kind} at {Path(frame.filename).name}:{frame.lineno}. {_NOT_THE_TEAM}", file=sys.stderr)
        return SetupError.status
    return 0

"""The scoring program that a worker runs. Anyone may read its logs and outputs."""

import sys
import traceback
from collections.abc import Sequence
from pathlib import Path

from speechboard.core.challenge import Challenge
from speechboard.core.counts import Options
from speechboard.core.edition import CHALLENGE_FILE
from speechboard.core.files.output import UnrecordedOutput
from speechboard.core.files.text import json_bytes
from speechboard.core.pages.html import render
from speechboard.core.parallel import usable_cores
from speechboard.core.pipeline import load_entry, load_reference, open_evaluator, score_submission
from speechboard.core.problems import Refused, SetupError, printable, shorten
from speechboard.core.report import Report, Signature
from speechboard.core.result import PUBLIC_PAGE, SCORES, public_files
from speechboard.core.results_table import KnownResult, look_up
from speechboard.core.system_upload import open_system, read_system_upload
from speechboard.core.texts import Reference, Submission
from speechboard.kinds.registry import open_challenge

SEALED = "The upload passed every check. In this phase, scores are put on the leaderboard after the deadline."
_SERVED = "The upload passed every check. The organisers' machine scores it, and puts the scores on the leaderboard."
_SEE_THE_KIT = "This page is public, and quotes no text. `python kit.py check` in the starting kit gives the details."
NO_SCORE = 999999
_NOT_THE_TEAM = "This is a fault of the competition, not of your upload. Please tell the organisers."


def no_score(higher_is_better: bool) -> int:
    """Return a column's placeholder, which sorts last and can't be taken for a score."""
    return -NO_SCORE if higher_is_better else NO_SCORE


def _read_upload(challenge: Challenge, upload: Path, reference: Reference) -> Submission:
    """Read an entry. A system is only checked, and has no texts until `serve` has run it."""
    phase = challenge.phase_of(reference.manifest)
    if not (phase and phase.takes_systems):
        return load_entry(challenge, upload, reference, workers=usable_cores())
    system = read_system_upload(challenge, phase, open_system(upload), reference)
    return Submission({}, 0.0, warnings=system.declared.warnings, receipt=system.receipt)


def placeholder_scores(challenge: Challenge) -> dict[str, float]:
    """Return a placeholder for every column. The site can edit a score later, and can't add one."""
    return {column.key: no_score(column.higher_is_better) for column in challenge.columns}


def receipt_report(challenge: Challenge, submission: Submission, notice: str) -> Report:
    """Return the report of an upload that has only been checked."""
    signature = str(Signature({"reference": "sealed"}))
    return Report(challenge.settings.title, signature, (), submission.coverage, submission.warnings, notice=notice)


def without_quotes(refusal: Refused) -> list[str]:
    """Give each problem's place and kind, for a public page. Its cause may quote the upload."""
    reasons = []
    for problem in refusal.problems:
        place = shorten(problem.file, 200) + (f", line {problem.line}" if problem.line else "")
        reasons.append(printable(f"{place}: {problem.code.replace('-', ' ')} [{problem.code}]"))
    return [*reasons, _SEE_THE_KIT]


def refusal_result(challenge: Challenge, reasons: Sequence[str]) -> KnownResult:
    """Return a failure with its reasons on the results page, which is all that a team sees of a sealed phase's run."""
    page = render("core/pages/templates/refusal.html", title=challenge.settings.title, reasons=reasons)
    return KnownResult({}, page.decode(), "\n".join(reasons))


def _score(program: Path, given: Path, output: Path) -> int:
    results = UnrecordedOutput(output, [program, given])
    results.clear((SCORES, PUBLIC_PAGE))
    if known := look_up(given / "ref", given / "res"):
        results.write(known.files())
        if known.refusal:
            print(known.refusal, file=sys.stderr)
            return Refused.status
        print("The scores are from the organisers' table of results.")
        return 0
    challenge = open_challenge(program / CHALLENGE_FILE)
    reference = load_reference(challenge, given / "ref", usable_cores())
    phase = challenge.phase_of(reference.manifest)
    try:
        submission = _read_upload(challenge, given / "res", reference)
    except Refused as refusal:
        if phase and phase.is_served:
            results.write(refusal_result(challenge, without_quotes(refusal)).files())
        raise
    if reference.manifest.sealed:
        report = receipt_report(challenge, submission, _SERVED if phase and phase.feedback != "none" else SEALED)
    else:
        evaluator = open_evaluator(
            challenge, reference, Options(workers=usable_cores(), may_cache=False, has_diagnostics=False)
        )
        report = score_submission(challenge, evaluator, submission, detailed=True).report
    files = public_files(report, submission.receipt)
    if reference.manifest.sealed:
        files[SCORES] = json_bytes(placeholder_scores(challenge) | report.scores)
    results.write(files)
    scores = {key: f"{value:.6f}" for key, value in report.scores.items()}
    scores |= {figure.column.key: figure.remark for figure in report.figures if not figure.is_entered}
    for line in (report.notice, report.signature, *(f"{key}: {shown}" for key, shown in scores.items())):
        if line:
            print(printable(line))
    print(submission.receipt)
    for warning in report.warnings:
        print(f"Warning: {warning}")
    return 0


def run(program: Path, given: Path, output: Path) -> int:
    """Score the upload in `given`/res against `given`/ref, and return the exit status."""
    try:
        return _score(program, given, output)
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

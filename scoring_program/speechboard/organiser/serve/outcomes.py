"""From a saved upload to what its team may see of it, which is no more than the phase's `feedback`."""

from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from speechboard.core.challenge import Challenge
from speechboard.core.counts import Options
from speechboard.core.edition import Phase
from speechboard.core.files.archive import ZIP_ERRORS, file_member, open_uploaded_file
from speechboard.core.files.output import write_file
from speechboard.core.pipeline import load_entry, open_evaluator, score_submission
from speechboard.core.problems import Problem, Refused, SetupError
from speechboard.core.result import PUBLIC_PAGE, public_files
from speechboard.core.results_table import KnownResult, zip_digest
from speechboard.core.texts import Reference, Submission
from speechboard.organiser.bundle.stages import Stage
from speechboard.organiser.serve.systems import SystemRunner
from speechboard.worker import SEALED, placeholder_scores, receipt_report, refusal_result, without_quotes

_ON_THE_BOARD = "The upload passed every check, and its scores are on the leaderboard."
_OUT_OF_TIME = "It came while the phase was not open."


@dataclass(frozen=True)
class UploadOutcome:
    """One upload's result, and the digest by which a worker finds it."""

    digest: str  # empty for a file that no worker could unzip either
    result: KnownResult


def _digest(upload: Path) -> str:
    try:
        return zip_digest(upload.read_bytes())
    except ZIP_ERRORS:
        return ""


class PhaseScorer:
    """Scores the uploads of one served phase, each of them once. `folder` has the uploads, and `kept` the outcomes."""

    def __init__(
        self,
        challenge: Challenge,
        phase: Phase,
        reference: Reference,
        audio: Path | None,
        engine: str,
        folder: Path,
        kept: Path,
        workers: int,
    ) -> None:
        self.challenge, self.phase, self.folder = challenge, phase, folder
        self._reference, self._kept = reference, kept
        if gaps := challenge.final_gaps(reference):
            raise SetupError(*gaps)
        self._evaluator = open_evaluator(
            challenge, reference, Options(workers=workers, is_reused=True, has_diagnostics=False)
        )
        # The reference data as the bundle has it: ids, and an empty table.
        self.public_files = Stage(phase, reference.ids_only(), True, {}).reference_files(challenge.bundler(), Options())
        self._runner = None
        if phase.takes_systems:
            if audio is None:
                cause, fix = "it takes systems, which need its audio", f"give --audio {phase.key}=DIR"
                raise SetupError(Problem(f"The phase {phase.name}", cause, fix, code="missing-audio"))
            self._runner = SystemRunner(challenge, phase, reference, audio, engine, folder)

    @property
    def signature(self) -> dict[str, str]:
        """All that the phase's scores depend on, apart from the version."""
        return dict(self._evaluator.signature.settings)

    @property
    def has_outcomes(self) -> bool:
        """Whether any upload has been worked out, by this run or an earlier one."""
        return any(self._kept.glob("*.json"))

    def _submission(self, upload: Path) -> Submission:
        """Turn an upload into texts. `Refused` is the team's fault, and `SetupError` the machine's."""
        if self._runner:
            return self._runner.run(upload)
        # Under one name, so that equal files have equal results.
        file = replace(file_member(upload), parts=("submission.zip",))
        archive = open_uploaded_file(file, self.challenge.settings.limits)
        return load_entry(self.challenge, archive, self._reference, self.phase.key)

    def _shown(self, submission: Submission) -> KnownResult:
        feedback = self.phase.feedback
        report = receipt_report(self.challenge, submission, SEALED if feedback == "none" else _ON_THE_BOARD)
        scores = placeholder_scores(self.challenge) | report.scores
        if feedback != "none":
            result = score_submission(self.challenge, self._evaluator, submission, detailed=feedback == "report")
            scores |= result.scores
            if feedback == "report":
                report = result.report
        if self._runner:  # only the runner's fixed words, since a system's output could carry the hidden audio
            report = replace(report, warnings=submission.warnings)
        return KnownResult(scores, public_files(report, submission.receipt)[PUBLIC_PAGE].decode())

    def _result(self, upload: Path) -> KnownResult:
        try:
            submission = self._submission(upload)
        except Refused as refusal:
            reasons = refusal.lines(with_codes=True) if self.phase.takes_systems else without_quotes(refusal)
            return refusal_result(self.challenge, reasons)
        return self._shown(submission)

    def _path(self, upload_id: int) -> Path:
        return self._kept / f"{upload_id}-{self.phase.feedback}.json"

    def known(self, upload_id: int) -> UploadOutcome | None:
        """Return an upload's outcome if it has been worked out, by this run or an earlier one."""
        path = self._path(upload_id)
        return msgspec.json.decode(path.read_bytes(), type=UploadOutcome) if path.is_file() else None

    def work_out(self, upload_id: int, file: str, is_in_time: bool) -> UploadOutcome:
        """Score or refuse a saved upload, and keep the outcome."""
        upload = self.folder / file
        result = self._result(upload) if is_in_time else refusal_result(self.challenge, [_OUT_OF_TIME])
        outcome = UploadOutcome(_digest(upload), result)
        write_file(self._path(upload_id), msgspec.json.encode(outcome))
        return outcome

"""Systems as submissions: from an uploaded zip, through one run in a container, to its entry and its verdict."""

import hashlib
from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec import structs

from speechboard.core.challenge import Challenge, Files
from speechboard.core.edition import Phase
from speechboard.core.files.archive import MEGABYTE, in_memory, zip_bytes
from speechboard.core.files.documents import write_json
from speechboard.core.problems import Problem, Refused, SetupError
from speechboard.core.receipt import not_entered_lines
from speechboard.core.system_upload import THE_SYSTEM, SystemUpload, open_system, read_system_upload
from speechboard.core.texts import Reference, Submission
from speechboard.organiser.reproduce.system_folder import check_for_references, model_checks, own_files
from speechboard.organiser.reproduce.system_runs import LOG, OUTPUT, RUNS, VERDICT, KeptRun, RunResult
from speechboard.organiser.verify.model import read_model
from speechboard.organiser.verify.model_rules import model_rules
from speechboard.organiser.verify.verdict import RERUN, Check, check_name, task_of
from speechboard.organiser.verify.verify import blank_verdict
from speechboard.team.sandbox.disguise import needed_recordings
from speechboard.team.sandbox.entry import failure_of, phase_job, read_entry, run_once
from speechboard.team.sandbox.processes import ENGINE_FAILED, check_engine_name
from speechboard.team.sandbox.sandbox import open_sandbox


class SystemRunner:
    """Runs the systems of one phase, and keeps each one's log, output and verdict in `folder`, beside the uploads."""

    def __init__(
        self, challenge: Challenge, phase: Phase, reference: Reference, audio: Path, engine: str, folder: Path
    ) -> None:
        check_engine_name(engine)
        if engine == "local":
            cause = f"the phase {phase.name} takes systems, and an upload is never run outside a container"
            raise SetupError(Problem("--engine local", cause, "use docker or podman", code="needs-container"))
        self._challenge, self._phase, self._reference = challenge, phase, reference
        self._engine, self._folder = engine, folder
        self._recordings = needed_recordings(audio, reference)
        if reference.path:
            check_for_references(self._recordings.values(), reference.path, reference)

    def run(self, upload: Path) -> Submission:
        """Return the entry of a zipped system, which is run unless it already has a result.

        `Refused` is the team's fault, and may be shown to it, like the entry's warnings and receipt. `SetupError`
        is the machine's, and leaves no result, so the upload can be tried again.
        """
        try:
            (self._folder / RUNS).mkdir(parents=True, exist_ok=True)
            system = read_system_upload(self._challenge, self._phase, open_system(upload), self._reference)
            kept = KeptRun.of(system, self._folder)
            if not kept.has_result:
                self._run_and_keep(system, upload, kept)
            return self._entry(system, kept)
        except OSError as error:
            cause = f"this machine can't run it ({error})"
            fix = "check the audio, and the free space in --output and in the temporary folder"
            raise SetupError(Problem(upload.name, cause, fix, code="system-error")) from None

    def _entry(self, system: SystemUpload, kept: KeptRun) -> Submission:
        challenge, result = self._challenge, kept.result()
        entry = read_entry(challenge, system, kept.output(), self._reference)
        forfeits = {**entry.forfeits, **result.forfeits}
        parts = [part for part in challenge.parts if part.subset in self._reference.subsets]
        not_entered = not_entered_lines(challenge.tasks, parts, entry.filled_parts, forfeits)
        receipt = replace(entry.receipt, not_entered=not_entered)
        return replace(entry, forfeits=forfeits, receipt=receipt, warnings=(*entry.warnings, *result.warnings))

    def _run_and_keep(self, system: SystemUpload, upload: Path, kept: KeptRun) -> None:
        files: Files = {}  # gathered on the way, so that a refused system keeps its log
        with TemporaryDirectory(prefix="speechboard-", ignore_cleanup_errors=True) as private:
            folder = Path(private, "system")
            system.unpack(folder)
            try:
                self._refuse_references(folder, files)
                measured = self._measure(system, folder, files)
                result = self._run(system, folder, measured, kept, files)
            except Refused as refusal:
                result = RunResult(refusal=refusal.problems[0])
        kept.keep(result, upload, files)

    def _refuse_references(self, folder: Path, files: Files) -> None:
        if not self._reference.path:
            return
        try:
            check_for_references(own_files(folder), self._reference.path, self._reference)
        except SetupError as error:
            if error.problems[0].code != "reference-exposed":
                raise
            files[LOG] = f"Not run. {error.problems[0]}\n".encode()
            cause = "it holds a file that the rules don't allow"
            raise Refused(Problem(THE_SYSTEM, cause, "write to the organisers", code="reference-exposed")) from None

    def _measure(self, system: SystemUpload, folder: Path, files: Files) -> dict[str, Check]:
        """Check the model against each task's limit. One that would disqualify its team is refused without a run."""
        rules = model_rules(self._challenge, in_memory(THE_SYSTEM, system.declaration))
        checks = model_checks(rules, read_model([folder], (), ()), [rule.task for rule in rules]) if rules else {}
        for check in checks.values():
            if check.disqualifies:
                files[LOG] = f"Not run: {check.reason}.\n".encode()
                cause = f"its model has more parameters than the cap of {check.limit:,}"
                raise Refused(Problem(THE_SYSTEM, cause, "send a smaller model", code="model-too-large"))
        return checks

    def _run(
        self, system: SystemUpload, folder: Path, measured: Mapping[str, Check], kept: KeptRun, files: Files
    ) -> RunResult:
        challenge, phase = self._challenge, self._phase
        place = hashlib.sha256(bytes(self._folder.resolve())).hexdigest()[:32]
        job = replace(phase_job(phase, folder), unattended_as=f"speechboard-{place}")
        sandbox = open_sandbox(self._engine, phase.system_image, job)
        started = datetime.now(UTC)
        run, entry_files = run_once(challenge, phase, system, sandbox, self._reference, self._recordings)
        if run.status is not None and (run.status in ENGINE_FAILED or run.status < 0):
            cause = f"it failed or was killed during a run, with status {run.status}"
            raise SetupError(Problem(self._engine, cause, "see that the engine is well", code="container-failed"))
        notes = [*sandbox.warnings, f"After {run.seconds:,} seconds: {run.fault or 'done'}."]
        files[LOG] = (run.log + "".join(f"[speechboard] {note}\n" for note in notes)).encode()
        if run.fault:
            raise Refused(failure_of(run, phase))

        # A verdict goes by the entry's digest, and must not pass to another system that writes the same texts.
        entry_files[f"{kept.folder.name}.system"] = b""
        files[OUTPUT] = zip_bytes(entry_files)
        archive = in_memory(OUTPUT, entry_files)
        filled = read_entry(challenge, system, archive, self._reference).filled_parts
        entered = [task.key for task in challenge.rankings if any(part.name in filled for part in task.parts)]
        record = {
            "engine": self._engine,
            "image": phase.system_image,
            "image_digest": sandbox.digest,
            "started": started.isoformat(timespec="seconds"),
            "seconds": run.seconds,
            "recordings": len(self._recordings),
        }
        checks = {name: check for name, check in measured.items() if task_of(name) in entered}
        result = self._model_result(checks)
        for task in entered:
            reason = "the entry is what the system wrote in a container, on renamed audio"
            checks[check_name(RERUN, task)] = Check("pass", reason, details={"reproduce": record})
        verdict = structs.replace(blank_verdict(challenge, kept.folder, archive), checks=checks)
        files[VERDICT] = write_json({"passed": verdict.passed, **structs.asdict(verdict)})
        return result

    def _model_result(self, checks: Mapping[str, Check]) -> RunResult:
        """Say in fixed words what the model's measure means for the team."""
        titles = {task.key: task.column.title for task in self._challenge.rankings}
        forfeits, warnings = {}, []
        for name, check in checks.items():
            if check.loses:
                forfeits[task_of(name)] = f"the model is not under {(check.limit or 0) // MEGABYTE:,} MB"
            elif check.status != "pass":
                title = titles[task_of(name)]
                warnings.append(f'The size of the model is not confirmed for "{title}". The organisers will check it.')
        return RunResult(forfeits=forfeits, warnings=warnings)

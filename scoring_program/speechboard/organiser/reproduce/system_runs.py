"""What `serve` keeps of each system that it ran, and how `rank` finds it.

A system's folder under `system-runs` is named for its files, so the same system is run once, whoever sends it.
"""

import io
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from msgspec import Struct, to_builtins

from speechboard.core.challenge import Challenge, Files
from speechboard.core.edition import Phase
from speechboard.core.files.archive import NO_LIMITS, Archive, file_member, open_zip
from speechboard.core.files.documents import read_json, write_json
from speechboard.core.files.output import Output
from speechboard.core.problems import Problem, Refused, SetupError, organiser_input
from speechboard.core.system_upload import SystemUpload, open_system, read_system_upload
from speechboard.core.texts import Reference
from speechboard.organiser.rank.deadline import Screening
from speechboard.organiser.rank.site_records import State
from speechboard.organiser.verify.verdict import Verdict, read_verdicts

RUNS = "system-runs"
RESULT, OUTPUT, VERDICT, LOG = "result.json", "output.zip", "verdict.json", "run.log"


class RunResult(Struct, frozen=True):
    """How a system's one run ended. The team may learn all of it."""

    refusal: Problem | None = None
    forfeits: Mapping[str, str] = {}  # why the measured model doesn't enter a task, by task
    warnings: Sequence[str] = ()


@dataclass(frozen=True)
class KeptRun:
    """The folder of one system's run, which may not have been made yet."""

    folder: Path

    @classmethod
    def of(cls, system: SystemUpload, uploads: Path) -> "KeptRun":
        """Find a system's run beside a phase's uploads."""
        return cls(uploads / RUNS / system.files.digest()[:32])

    @property
    def has_result(self) -> bool:
        """Whether the run has ended, and all its files are there."""
        return (self.folder / RESULT).exists()

    def keep(self, result: RunResult, upload: Path, files: Files) -> None:
        """Write a run's files. The result appears last, so a kill leaves either all of it or none."""
        record = write_json({"format": 1, "upload": upload.name, **to_builtins(result)})
        Output(self.folder, [upload]).write({RESULT: record, **files})

    def result(self) -> RunResult:
        """Return the result, or raise the run's refusal."""
        path = self.folder / RESULT
        with organiser_input():
            result = read_json(file_member(path).text(), str(path), RunResult)
        if result.refusal:
            raise Refused(result.refusal)
        return result

    def output(self) -> Archive:
        """Return the entry, or raise the run's refusal."""
        self.result()
        with organiser_input():
            data = file_member(self.folder / OUTPUT).read()
            return open_zip(str(self.folder / OUTPUT), io.BytesIO(data), NO_LIMITS, test_entries=True)


def _output_of(challenge: Challenge, phase: Phase, reference: Reference, path: Path, state: State | None) -> Archive:
    run = KeptRun.of(read_system_upload(challenge, phase, open_system(path), reference), path.parent)
    if not run.has_result and state is State.FAILED:
        cause = "it failed or was cancelled on the site before it was run"
        raise Refused(Problem(path.name, cause, "send it again", code="system-not-run"))
    if not run.has_result and state is State.PENDING:  # the standings are interim while it waits
        raise Refused(Problem(path.name, "it still waits for its run", "let `serve` run it", code="system-not-run"))
    if not run.has_result:
        cause = f"it is a system, and {RUNS} beside it has no run of it"
        fix = "let `speechboard serve` run it, and rank the folder that `serve` keeps"
        raise SetupError(Problem(path.name, cause, fix, code="system-not-run"))
    return run.output()


def with_outputs(
    screening: Screening, folder: Path, challenge: Challenge, phase: Phase, reference: Reference
) -> Screening:
    """Make each upload that was in time open as its system's output.

    That the site accepted a system says nothing of its run, so that state is dropped.
    """
    if not (folder / RUNS).is_dir():
        cause = f"the phase {phase.name} takes systems, and this has no folder {RUNS} with their runs"
        fix = "give the phase's folder in the --output of `speechboard serve`"
        raise SetupError(Problem(str(folder), cause, fix, code="system-not-run"))
    output_of = partial(_output_of, challenge, phase, reference)
    uploads = []
    for upload in screening.in_time:
        uploads.append(
            replace(upload, open=partial(output_of, folder / upload.name, screening.states.get(upload.name)))
        )
    states: dict[str, State] = {name: state for name, state in screening.states.items() if state is not State.ACCEPTED}
    return replace(screening, in_time=uploads, states=states)


def kept_verdicts(folder: Path, digests: Collection[str]) -> list[Verdict]:
    """Return the verdicts that `serve` wrote on the entries with these digests."""
    verdicts = []
    for path in sorted(folder.glob(f"{RUNS}/*/{VERDICT}")):
        verdicts += [verdict for verdict in read_verdicts(path) if verdict.digest in digests]
    return verdicts

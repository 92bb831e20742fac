"""`dry-run`: one upload's way through a worker.

The steps are those of the hosted site's worker: it never runs an upload's own code, gives ingestion the upload
read-only, and copies the upload over ingestion's output before scoring.
"""

import json
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from speechboard.core.challenge import Files
from speechboard.core.files.archive import WORKER_FILE, open_own
from speechboard.core.files.output import Output
from speechboard.core.manifest import read_manifest
from speechboard.core.pages.display import Block, Displayed
from speechboard.core.pages.grid import Grid, number
from speechboard.core.paths import PathName
from speechboard.core.problems import Problem, Refused, SetupError, shorten, some
from speechboard.core.result import PUBLIC_PAGE, SCORES
from speechboard.organiser.bundle.wheels import WHEELS
from speechboard.organiser.dry_run.unpack import PhasePlan, program_command, read_plan, unpack
from speechboard.organiser.engines import (
    DATA,
    OUTPUT,
    PROGRAM,
    UPLOAD,
    Engine,
    LocalEngine,
    Mounts,
    bare_python,
    open_engine,
)
from speechboard.team.sandbox.processes import Log

_LARGEST_SCORE = 1e10
_RESULTS = (SCORES, PUBLIC_PAGE)
_WHEELS_NOT_TESTED = (
    "this Python's. The bundle's own are not tested, since they need Python 3.11 on x86-64 Linux. "
    "--engine docker tests them, and so does a trial upload"
)

Show = Callable[[str, str], None]  # a heading, and the text under it


class RehearsalFailed(Refused):
    """The worker would fail the upload, or leave the leaderboard without its row."""

    headline = "The upload would get no place on the leaderboard"


def score_faults(output: Path, plan: PhasePlan, is_sealed: bool) -> Iterator[Problem]:
    """Yield what the platform would take without a word, leaving a wrong leaderboard or none."""
    fix = "build the bundle again with `speechboard bundle`, and leave its programs and columns as they are"
    if (output / WORKER_FILE).exists():
        yield Problem(
            WORKER_FILE, "the scoring program wrote this file, which is the worker's own", fix, code="reserved-name"
        )
    try:
        scores = json.loads((output / SCORES).read_bytes())
    except (OSError, ValueError):
        scores = None
    if not isinstance(scores, dict) or not scores:
        yield Problem(SCORES, "it is missing, or is not a JSON object with scores", fix, code="invalid-scores")
        return
    for key, value in scores.items():
        if type(value) not in (int, float) or not abs(value) < _LARGEST_SCORE:
            yield Problem(SCORES, f"`{shorten(key)}` is not a finite number below 1e10", fix, code="invalid-scores")
        if key not in plan.columns:
            yield Problem(
                SCORES, f"`{shorten(key)}` has no column on the leaderboard", fix, code="score-without-column"
            )
    if is_sealed and (lacking := [key for key in plan.columns if key not in scores]):
        yield Problem(
            SCORES,
            f"a sealed phase has no placeholder for {some(lacking)}, so `unseal` couldn't fill it",
            fix,
            code="no-placeholder",
        )
    if not is_sealed and plan.columns[0] not in scores:
        yield Problem(
            SCORES, f"the primary score `{plan.columns[0]}` is missing in a live phase", fix, code="no-primary-score"
        )


@dataclass(frozen=True)
class _Worker:
    plan: PhasePlan
    engine: Engine
    folder: Path
    show: Show

    def _new(self, name: str) -> Path:
        (self.folder / name).mkdir(exist_ok=True)
        return self.folder / name

    def _step(self, name: str, program: Path, output: Path, mounts: Mounts) -> Log:
        mounts = {PROGRAM: program, OUTPUT: output, DATA: self._new("data"), **mounts}
        started = time.monotonic()
        log = self.engine.run(program_command(program), mounts, self.plan.seconds)
        audience = "hidden from the team by hide_output" if self.plan.hides_output else "the team sees this"
        ending = "out of time" if log.status is None else f"status {log.status}"
        self.show(f"{name}: {ending} after {time.monotonic() - started:.1f} s", "")
        for stream, text in (("stdout", log.stdout), ("stderr", log.stderr)):
            if text:
                self.show(f"{name}, {stream} [{audience}]", text)
        if log.status is None:
            cause = f"it passed the time limit of {self.plan.seconds} s"
            raise RehearsalFailed(
                Problem(name, cause, "raise limits.seconds, on a queue that allows it", code="time-limit")
            )
        return log

    def ingest(self, upload: Path) -> Path:
        output = self._new("ingested")
        if self.plan.ingestion_program:
            self._step("Ingestion", self.plan.ingestion_program, output, {UPLOAD: upload})
        if (output / WORKER_FILE).exists():
            raise RehearsalFailed(
                Problem(
                    WORKER_FILE, "ingestion took the worker's own name", "build the bundle again", code="reserved-name"
                )
            )
        (output / WORKER_FILE).write_text("exitCode: null\n")
        with suppress(shutil.Error):  # a folder called `metadata` can't replace the worker's file
            shutil.copytree(upload, output, symlinks=True, dirs_exist_ok=True)
        return output

    def score(self, ingested: Path) -> Path:
        given, output = self._new("input"), self._new("scored")
        is_sealed = read_manifest(open_own(self.plan.reference_data)).sealed
        self.plan.reference_data.rename(given / "ref")
        ingested.rename(given / "res")
        mounts = {"/app/input": given, "/app/shared": self._new("shared")}
        log = self._step("Scoring", self.plan.scoring_program, output, mounts)
        if log.status != 0:
            failure = SetupError if log.status == SetupError.status else RehearsalFailed
            cause = f"it ended with status {log.status}, and said: {' '.join(log.stderr.split())}".removesuffix(".")
            raise failure(Problem("The scoring program", cause, "see its stderr", code="program-failed"))
        if faults := list(score_faults(output, self.plan, is_sealed)):
            raise RehearsalFailed(*faults)
        return output


@dataclass(frozen=True)
class Rehearsal(Displayed):
    """What a worker made of an upload."""

    scores: dict[str, float]
    files: Files = field(repr=False)  # the scoring program's output
    logs: tuple[tuple[str, str], ...] = field(repr=False)  # a heading and a text for each step

    def blocks(self) -> list[Block]:
        rows = [(key, number(value)) for key, value in self.scores.items()]
        return [Grid("Leaderboard row", ("Column", "Value"), rows, numeric=(1,))]


def _choose_engine(plan: PhasePlan, name: str | None, image: str | None) -> tuple[Engine, str]:
    """Return the engine, and whose libraries the scoring program gets in it."""
    wheels = plan.scoring_program / WHEELS
    if not wheels.is_dir():
        engine = open_engine(name or "docker", image or plan.image)
        return engine, "this Python's" if name == "local" else "the image's"
    name = name or ("docker" if image else "local")
    if name != "local":
        return open_engine(name, image or plan.image), "the bundle's own"
    if python := bare_python():
        return LocalEngine(python), "the bundle's own, on a Python 3.11 with no packages"
    shutil.rmtree(wheels)  # from the rehearsal's copy
    return LocalEngine(), _WHEELS_NOT_TESTED


def _rehearse(
    bundle: Path, submission: Path, phase: str | None, engine: str | None, image: str | None, show: Show
) -> Files:
    with TemporaryDirectory(prefix="speechboard-", ignore_cleanup_errors=True) as name:
        folder = Path(name)
        plan = read_plan(bundle, phase, folder)
        chosen, libraries = _choose_engine(plan, engine, image)
        worker = _Worker(plan, chosen, folder, show)
        setting = [f"Phase: {plan.name}", f"Engine: {chosen.description}", f"Libraries: {libraries}"]
        is_system = plan.takes_systems
        if is_system:
            setting.append("Upload: a system. A worker only checks it; `serve` runs it, and so does the kit's `try`")
        show(plan.title, "\n".join([*setting, f"Time limit: {plan.seconds} s a step"]))
        output = worker.score(worker.ingest(unpack(submission, folder / "upload", is_system)))
        files = {member.name: member.read() for member in open_own(output, follow_links=False).members}
    show("Leaderboard row [public]", files[SCORES].decode())
    if PUBLIC_PAGE in files:
        audience = "public, even with hide_output" if plan.hides_output else "public"
        show(f"{PUBLIC_PAGE} [{audience}]", f"{len(files[PUBLIC_PAGE]):,} bytes; --output keeps it")
    return {SCORES: files[SCORES]} | files


def dry_run(
    bundle: PathName,
    submission: PathName,
    *,
    phase: str | None = None,
    engine: str | None = None,
    output: PathName | None = None,
    force: bool = False,
    image: str | None = None,
    show: Show | None = None,
) -> Rehearsal:
    """Run a built bundle on a submission as a worker would, through "docker", "podman" or "local" processes.

    The default is "local" for a bundle that carries its libraries, and "docker" for one that needs an image.
    `show` is called with each step's heading and log as it ends. `output` gets the scoring program's files.
    `force` replaces files in the way that speechboard didn't write.
    """
    results = None if output is None else Output(Path(output), [Path(bundle), Path(submission)], force)
    if results:
        results.check(_RESULTS)
    logs = []

    def record(title: str, text: str) -> None:
        logs.append((title, text))
        if show:
            show(title, text)

    with results.cleared_if_refused(_RESULTS) if results else nullcontext():
        files = _rehearse(Path(bundle), Path(submission), phase, engine, image, record)
    if results:
        results.write(files, stale=_RESULTS)
    return Rehearsal(json.loads(files[SCORES]), files, tuple(logs))

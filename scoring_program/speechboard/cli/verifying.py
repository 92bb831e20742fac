"""verify and reproduce."""

import signal
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

import speechboard
from speechboard.cli import terminal
from speechboard.cli.launching import EngineName
from speechboard.cli.options import (
    ChallengeName,
    Force,
    NerModel,
    Normalise,
    OptionalOutput,
    SubmissionPath,
)
from speechboard.parallel import usable_cores

if TYPE_CHECKING:
    from speechboard.winners.verification import Verification

Exclude = Annotated[list[str] | None, Option(metavar="GLOB", help="Model files that are never loaded.")]
ExcludeTensors = Annotated[list[str] | None, Option(metavar="GLOB", help="Tensors that are never loaded.")]
Tolerance = Annotated[float, Option(min=0, max=1, help="How far the rerun's score may be off.")]
AcceptRerun = Annotated[
    bool, Option("--accept-rerun", help="Count the rerun's blank or repeated texts as the system's own.")
]


def _show(result: "Verification") -> None:
    terminal.say(result.notice)
    for grid in result.grids():
        terminal.show_grid(grid)
    for line in [*result.findings(), *result.effects()]:
        terminal.say(line)
    terminal.warn(result.warnings)
    if result.file:
        terminal.tell(f"The verdict is {result.file}")
    raise Exit(0 if result.passed else 1)


def verify(
    name: ChallengeName,
    submission: SubmissionPath,
    model: Annotated[list[Path] | None, Option(metavar="DIR", help="What was handed in. May be repeated.")] = None,
    exclude: Exclude = None,
    exclude_tensors: ExcludeTensors = None,
    rerun: Annotated[Path | None, Option(metavar="PATH", help="Your own run of the team's system.")] = None,
    reference: Annotated[Path | None, Option(metavar="PATH", help="The reference, for --rerun.")] = None,
    tolerance: Tolerance = 0.005,
    accept_rerun: AcceptRerun = False,
    task: Annotated[list[str] | None, Option(metavar="NAME", help="Check only this task. May be repeated.")] = None,
    output: OptionalOutput = None,
    force: Force = False,
    normalise: Normalise = None,
    ner_model: NerModel = None,
) -> None:
    """Check a winner's model and a rerun of its system. --output gets a verdict for `rank`."""
    result = speechboard.verify(
        name,
        submission,
        model=model or (),
        exclude=exclude or (),
        exclude_tensors=exclude_tensors or (),
        rerun=rerun,
        reference=reference,
        tolerance=tolerance,
        accept_rerun=accept_rerun,
        task=task or (),
        output=output,
        force=force,
        normalise=normalise,
        ner_model=ner_model,
        workers=usable_cores(),
        progress=terminal.progress_bar,
    )
    _show(result)


def reproduce(
    name: ChallengeName,
    submission: SubmissionPath,
    system: Annotated[Path, Option(metavar="DIR", help="The team's folder, with its model and run.sh.")],
    audio: Annotated[Path, Option(metavar="DIR", help="The recordings, at any depth.")],
    reference: Annotated[Path, Option(metavar="PATH", help="The reference. The system never sees it.")],
    output: Annotated[Path, Option(metavar="DIR", help="Gets the verdict and the logs.")],
    force: Force = False,
    engine: Annotated[EngineName, Option(help="`local` is only for a system of your own.")] = EngineName.docker,
    image: Annotated[str | None, Option(metavar="NAME", help="The team's image. It is never pulled.")] = None,
    sample: Annotated[int | None, Option(metavar="N", help="Run only N clips of each language, or N notes.")] = None,
    seed: Annotated[int | None, Option(metavar="N", help="Repeat an earlier sample.")] = None,
    task: Annotated[str | None, Option(metavar="NAME", help="Rerun only this task.")] = None,
    gpus: Annotated[str | None, Option(metavar="WHICH", help="`all`, or numbers such as 0,1.")] = None,
    seconds: Annotated[int, Option(metavar="N", help="The time limit of a run.")] = 43_200,
    memory_gb: Annotated[int, Option(metavar="N", help="The container's memory limit.")] = 16,
    exclude: Exclude = None,
    exclude_tensors: ExcludeTensors = None,
    tolerance: Tolerance = 0.005,
    accept_rerun: AcceptRerun = False,
    normalise: Normalise = None,
    ner_model: NerModel = None,
) -> None:
    """Run a winner's system in a container, and write the verdict for `rank`."""
    earlier_handler = signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the container is stopped
    try:
        result = speechboard.reproduce(
            name,
            submission,
            system=system,
            audio=audio,
            reference=reference,
            output=output,
            force=force,
            engine=engine.value,
            image=image,
            sample=sample,
            seed=seed,
            task=task,
            gpus=gpus,
            seconds=seconds,
            memory_gb=memory_gb,
            exclude=exclude or (),
            exclude_tensors=exclude_tensors or (),
            tolerance=tolerance,
            accept_rerun=accept_rerun,
            normalise=normalise,
            ner_model=ner_model,
            workers=usable_cores(),
            progress=terminal.progress_bar,
            show=terminal.tell,
        )
    finally:
        signal.signal(signal.SIGTERM, earlier_handler)
    for log in result.logs:
        terminal.tell(f"The log is {log}")
    _show(result)

"""The command that scores a hidden test set on the organiser's machine."""

import signal
import sys
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

import speechboard
from speechboard.core.parallel import usable_cores
from speechboard.core.problems import SetupError
from speechboard.organiser.cli.launch import EngineName
from speechboard.team.cli import terminal
from speechboard.team.cli.options import ChallengeName, CompetitionUrl, NerModel, named_paths


def _show(line: str) -> None:
    terminal.say(line)
    sys.stdout.flush()  # a service's log is a pipe


def serve(
    name: ChallengeName,
    competition: CompetitionUrl,
    reference: Annotated[list[str], Option(metavar="PHASE=PATH", help="Once for each served split.")],
    output: Annotated[Path, Option(metavar="DIR", help="The folder for the uploads, and the record of what was done.")],
    audio: Annotated[
        list[str] | None, Option(metavar="PHASE=DIR", help="The hidden audio of a phase that takes systems.")
    ] = None,
    engine: Annotated[EngineName, Option(help="What runs the systems.")] = EngineName.docker,
    once: Annotated[bool, Option("--once", help="Handle what waits, and end.")] = False,
    ner_model: NerModel = None,
) -> None:
    """Score a sealed phase's uploads on this machine as they arrive."""
    # A service is stopped with this signal, and a running system must be cleared away as after Ctrl-C.
    earlier = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        served = speechboard.serve(
            name,
            competition,
            reference=dict(named_paths(reference, "--reference PHASE=PATH")),
            output=output,
            audio=dict(named_paths(audio or [], "--audio PHASE=DIR")),
            engine=engine.value,
            once=once,
            ner_model=ner_model,
            workers=usable_cores(),
            show=_show,
            sign_in=terminal.sign_in,
        )
    finally:
        signal.signal(signal.SIGTERM, earlier)
    terminal.show_grid(served.grid())
    terminal.say(served.summary)
    if served.has_faults:
        raise Exit(SetupError.status)

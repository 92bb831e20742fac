"""submit. A starting kit carries it too."""

from pathlib import Path
from typing import Annotated

from typer import Exit, Option

import speechboard
from speechboard.cli import asking, terminal
from speechboard.cli.options import CompetitionUrl, SubmissionPath
from speechboard.cli.scoring import Include


def submit(
    submission: SubmissionPath,
    competition: CompetitionUrl,
    phase: Annotated[str | None, Option(metavar="NAME", help="By default, the phase that is open.")] = None,
    yes: Annotated[bool, Option("--yes", help="Ask nothing: register if need be, and upload.")] = False,
    organisation: Annotated[str | None, Option(metavar="NAME", help="Upload for your organisation.")] = None,
    wait: Annotated[int, Option(metavar="SECONDS", min=0, help="How long to wait for the scores.")] = 1800,
    include: Include = None,
    kit: Annotated[Path | None, Option(metavar="PATH", help="The phase's kit, or the bundle, to check with.")] = None,
) -> None:
    """Check and pack a submission, upload it, and show its scores or the reason."""
    submitted = speechboard.submit(
        submission,
        competition,
        phase=phase,
        yes=yes,
        organisation=organisation,
        include=include or (),
        kit=kit,
        wait=wait,
        show=terminal.tell,
        confirm=asking.confirm,
        sign_in=asking.sign_in,
        progress=terminal.progress_bar,
    )
    if submitted.failed:
        for line in (str(submitted), *submitted.reason.splitlines()):
            terminal.tell(line)
        raise Exit(1)
    if submitted.scores:
        terminal.show_grid(submitted.summary)
    terminal.say(str(submitted))

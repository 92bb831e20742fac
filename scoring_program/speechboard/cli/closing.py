"""fetch and unseal."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

import speechboard
from speechboard.cli import asking, terminal
from speechboard.cli.options import CompetitionUrl, Force

if TYPE_CHECKING:
    from speechboard.unsealing.plan import UnsealPlan


def fetch(
    competition: CompetitionUrl,
    phase: Annotated[str, Option(metavar="NAME", help="The phase, as the site names it.")],
    output: Annotated[Path, Option(metavar="DIR", help="The folder for the uploads and their record.")],
    force: Force = False,
) -> None:
    """Download a phase's uploads, with their exact times, for `rank`."""
    fetched = speechboard.fetch(
        competition, phase=phase, output=output, force=force, sign_in=asking.sign_in, progress=terminal.progress_bar
    )
    terminal.show_grid(fetched.grid())
    terminal.say(fetched.summary)
    terminal.warn(fetched.warnings)


def _show_plan(plan: "UnsealPlan") -> None:
    terminal.heading(f"{plan.competition.title}: {plan.phase.name}")
    for step in plan.steps or ["There is nothing to change."]:
        terminal.say(step)
    terminal.warn(plan.warnings)


def unseal(
    standings: Annotated[Path, Argument(metavar="STANDINGS", help="The --output of `rank`, or its standings.json.")],
    competition: CompetitionUrl,
    yes: Annotated[bool, Option("--yes", help="Go ahead without asking.")] = False,
) -> None:
    """Put the final scores on the hosted leaderboard, and add a Results page."""
    unsealed = speechboard.unseal(
        standings,
        competition,
        yes=yes,
        show=_show_plan,
        confirm=asking.confirm,
        sign_in=asking.sign_in,
        progress=terminal.progress_bar,
    )
    if not unsealed.is_done:
        terminal.tell(unsealed.summary)
        raise Exit(1)
    terminal.show_grid(unsealed.grid())
    terminal.say(unsealed.summary)

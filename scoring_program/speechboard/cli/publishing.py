"""publish and approve."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

import speechboard
from speechboard.cli import asking, terminal
from speechboard.cli.options import CompetitionUrl

if TYPE_CHECKING:
    from speechboard.codabench.client.publishing import Published


def _show_plan(plan: "Published") -> None:
    for change in plan.changes:
        terminal.tell(f"{change.what}: {change.how}")
    for note in plan.notes:
        terminal.tell(note)


def publish(
    built: Annotated[Path, Argument(metavar="BUNDLE", help="The zip that `bundle` wrote.")],
    url: Annotated[str | None, Option("--url", metavar="URL", help="The site to create a competition on.")] = None,
    update: Annotated[str | None, Option(metavar="COMPETITION", help="The address of a competition to change.")] = None,
    public: Annotated[bool, Option("--public", help="Also list it on the site, for anyone to see.")] = False,
    rescore: Annotated[bool, Option("--rescore", help="With --update, also renew the stale rows.")] = False,
    yes: Annotated[bool, Option("--yes", help="Go ahead without asking.")] = False,
) -> None:
    """Create a competition from a bundle and print its address, or update one."""
    published = speechboard.publish(
        built,
        url=url,
        update=update,
        public=public,
        rescore=rescore,
        yes=yes,
        show=_show_plan,
        confirm=asking.confirm,
        sign_in=asking.sign_in,
        progress=terminal.progress_bar,
    )
    if not published.changes:
        _show_plan(published)
        terminal.tell("There is nothing to change.")
    for line in published.rescored:
        terminal.tell(line)
    terminal.tell(str(published))
    if not published.done:
        raise Exit(1)
    if url and not published.is_public:
        terminal.tell(f"Testers get in at {published.secret_address}")
        terminal.tell(f"To open it to everyone, run this again with --update {published.address} --public")
    terminal.say(published.address)


def approve(
    competition: CompetitionUrl,
    accounts: Annotated[list[str] | None, Argument(metavar="[ACCOUNT]...", help="The accounts to let in.")] = None,
    everyone: Annotated[bool, Option("--all", help="Let in every account that waits.")] = False,
    yes: Annotated[bool, Option("--yes", help="With --all, go ahead without asking.")] = False,
) -> None:
    """List the accounts that wait to take part, or approve them."""
    confirm = asking.confirm if sys.stdin.isatty() else None  # in a script, --all is consent enough
    approvals = speechboard.approve(
        competition, accounts or (), everyone=everyone, yes=yes, confirm=confirm, sign_in=asking.sign_in
    )
    if approvals.summary.rows:
        terminal.show_grid(approvals.summary)
    terminal.say(str(approvals))

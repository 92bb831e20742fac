"""The `speechboard` command."""

from typing import Annotated

import typer

from speechboard import __version__
from speechboard.organiser.cli import close, launch, serve
from speechboard.team.cli import commands
from speechboard.team.cli.program import make_app, run

app = make_app(
    "Build, rehearse, score and close speech challenges on Codabench.",
    {
        "Score": (launch.demo, commands.score, commands.check, commands.pack, commands.submit),
        "Improve": (commands.explore, commands.compare),
        "Launch": (launch.init, commands.prepare, launch.bundle, launch.dry_run),
        "Host": (launch.publish, launch.approve, serve.serve),
        "Close": (
            close.fetch,
            close.rank,
            close.reproduce,
            close.verify,
            close.unseal,
            close.judge,
            close.domains,
        ),
    },
)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"speechboard {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    pass


def main(arguments: list[str] | None = None) -> None:
    """Run the command, by default with this process's arguments."""
    run(app, "speechboard", arguments)

"""Making a program of some commands, and its exit statuses."""

import copy
import gc
import io
import os
import sys
from collections.abc import Callable, Mapping, Sequence

import typer

from speechboard.core.problems import Failure, Problem, SetupError


def make_app(summary: str, panels: Mapping[str, Sequence[Callable[..., None]]]) -> typer.Typer:
    """Return a program with these commands, grouped in its help by title."""
    app = typer.Typer(
        help=summary,
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,  # they would print local variables, and so references
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for panel, commands in panels.items():
        for command in commands:
            app.command(command.__name__.strip("_").replace("_", "-"), rich_help_panel=panel)(command)
    return app


def _with_one_command(app: typer.Typer, arguments: Sequence[str]) -> typer.Typer:
    """Leave out the commands that the arguments don't name, since Typer builds them all on every run."""
    named = [command for command in app.registered_commands if command.name in arguments[:1]]
    if not named or not app.registered_callback:  # without a callback, Typer makes a lone command the program
        return app
    smaller = copy.copy(app)
    smaller.registered_commands = named
    return smaller


def run(app: typer.Typer, name: str, arguments: list[str] | None) -> None:
    """Run a program, and exit with its status. A failure is printed as its problems, without a traceback."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # work is shared out by process
    gc.set_threshold(200_000, 50, 50)  # scoring makes millions of small objects, and no cycles
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        try:
            _with_one_command(app, sys.argv[1:] if arguments is None else arguments)(arguments, prog_name=name)
        except OSError as error:
            place, cause = str(error.filename or "The system"), (error.strerror or str(error)).lower()
            raise SetupError(
                Problem(place, cause, "check the path, its permissions and the free space", code="system-error")
            ) from None
    except Failure as failure:
        print(failure, file=sys.stderr)
        sys.exit(failure.status)
    finally:
        if arguments is None:
            gc.freeze()  # spares the last collection, of a process that is ending anyway

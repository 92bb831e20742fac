"""Results on stdout; messages and progress on stderr. No text is ever read as markup."""

import getpass
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from speechboard.core.pages.grid import Grid
from speechboard.core.problems import Failure, Problem, SetupError, printable
from speechboard.core.progress import Advance

if TYPE_CHECKING:
    from rich.console import Console

    from speechboard.core.groups import Groups


_PIPE_WIDTH = 250  # a pipe gets whole rows
_GROUPS_SHOWN = 15  # of one column
_REFRESH_SECONDS = 0.1


def _console() -> "Console":
    from rich.console import Console

    return Console(markup=False, emoji=False, highlight=False, width=None if sys.stdout.isatty() else _PIPE_WIDTH)


def heading(text: str) -> None:
    _console().print(printable(text), style="bold", soft_wrap=True)


def say(text: str) -> None:
    for line in text.expandtabs().splitlines():
        print(printable(line))


def tell(text: str) -> None:
    sys.stdout.flush()
    print(printable(text), file=sys.stderr)


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        tell(f"Warning: {warning}")


@contextmanager
def keeping_earlier(path: Path) -> Iterator[None]:
    """After a failure, say that the zip at this path is an earlier run's, so that nobody uploads it by mistake."""
    try:
        yield
    except Failure:
        if path.is_file():
            tell(f"No new zip was written. {path} is the earlier one, unchanged.")
        raise


def show_grid(grid: Grid) -> None:
    from rich import box
    from rich.table import Table

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for index, name in enumerate(grid.header):
        is_numeric = index in grid.numeric
        widest = max((len(row[index]) for row in grid.rows), default=0) if is_numeric else None
        table.add_column(printable(name), justify="right" if is_numeric else "left", overflow="fold", min_width=widest)
    for row in grid.rows:
        table.add_row(*map(printable, row))
    if grid.title:
        heading(grid.title)
    _console().print(table)
    for footnote in grid.footnotes:
        print(printable(footnote))
    print()


def show_groups(groups: "Groups | None") -> None:
    """Print the worst groups of each column that `--by` named."""
    for grid in groups.grids(_GROUPS_SHOWN) if groups else ():
        show_grid(grid)


def show_results(title: str, notice: str, grids: Iterable[Grid]) -> None:
    """Print a title, any notice that the scores are not official, and the tables."""
    heading(title)
    say(f"{notice}\n\n" if notice else "\n")
    for grid in grids:
        show_grid(grid)


@contextmanager
def progress_bar(label: str, total: int) -> Iterator[Advance]:
    if not sys.stderr.isatty():
        yield lambda steps: None
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    # No refreshing thread, which would not survive the fork of a worker process.
    with Progress(*columns, console=Console(stderr=True), auto_refresh=False, transient=True) as bar:
        task, shown_at = bar.add_task(label, total=total), 0.0

        def advance(steps: int) -> None:
            nonlocal shown_at
            bar.advance(task, steps)
            if time.monotonic() - shown_at > _REFRESH_SECONDS:
                bar.refresh()
                shown_at = time.monotonic()

        advance(0)
        yield advance


def _answer(question: str) -> str:
    """Ask on stderr, since a script may capture stdout, and read the answer from the same line."""
    sys.stdout.flush()
    print(printable(question), end=" ", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip()


def sign_in(site: str) -> tuple[str, str]:
    """Ask for a user name and a password."""
    if not sys.stdin.isatty():
        fix = "set CODABENCH_TOKEN, or CODABENCH_USERNAME and CODABENCH_PASSWORD"
        raise SetupError(Problem(site, "there is nothing to sign in with", fix, code="no-credentials"))
    return _answer(f"User name on {site}:"), getpass.getpass("Password: ")


def confirm(question: str) -> bool:
    """Ask a question whose default answer is no."""
    if not sys.stdin.isatty():
        tell(f"{question} [y/N]")
        tell("There is no terminal to answer at. Add --yes to go ahead.")
        return False
    return _answer(f"{question} [y/N]").casefold() in ("y", "yes")

"""What went wrong, whose fault it is, and how to put it right."""

import difflib
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

SHOWN_PROBLEMS = 20
SHOWN_EXAMPLES = 5
_LONGEST_EXAMPLE = 160  # room for a file, a line and a name
LONGEST_MESSAGE = 600
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Make a text one inert line: no escape sequences, direction overrides or lone surrogates."""
    return _CONTROLS.sub("\ufffd", text)


def shorten(text: str, length: int = 80) -> str:
    """Cut out the middle of a long text, since both ends of a path tell more than its start."""
    return text if len(text) <= length else f"{text[: length // 2]}…{text[-length // 2 :]}"


def some(names: Iterable[str], shown: int = SHOWN_EXAMPLES) -> str:
    """List the first few names, and count the rest."""
    listed = list(names)
    more = f" and {len(listed) - shown:,} more" if len(listed) > shown else ""
    return ", ".join(shorten(name, _LONGEST_EXAMPLE) for name in listed[:shown]) + more


def counted(number: int, noun: str) -> str:
    """Write a number with its noun, as in "2 problems"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def nearest(name: str, choices: Iterable[str], cutoff: float = 0.0) -> str | None:
    """Return the choice that is spelt most like a name, or None if none reaches the cutoff."""
    folded = {choice.casefold(): choice for choice in choices}
    matches = difflib.get_close_matches(name.casefold()[:80], folded, n=1, cutoff=cutoff)
    return folded[matches[0]] if matches else None


@dataclass(frozen=True)
class Problem:
    """One fault: where it is, its cause, and how to fix it. The code names its kind, whatever the wording."""

    file: str
    cause: str
    fix: str
    line: int | None = None
    code: str = field(kw_only=True)

    def __str__(self) -> str:
        place = shorten(self.file, 200) + (f", line {self.line}" if self.line else "")
        return printable(f"{place}: {shorten(self.cause, LONGEST_MESSAGE)}. Fix: {self.fix}")


class Failure(Exception):
    """An error that ends a command with some problems and an exit status."""

    status: int
    headline: str

    def __init__(self, *problems: Problem, total: int | None = None) -> None:
        super().__init__(*problems)
        self.problems = problems[:SHOWN_PROBLEMS]
        self.total = total or len(problems)

    def lines(self, *, with_codes: bool = False) -> list[str]:
        """Return a line for each problem that is shown, and one that counts the rest."""
        hidden = self.total - len(self.problems)
        lines = [f"{problem} [{problem.code}]" if with_codes else str(problem) for problem in self.problems]
        if hidden:
            lines.append(f"… and {hidden:,} more.")
        return lines

    def __str__(self) -> str:
        heading = f"{self.headline} ({counted(self.total, 'problem')}):"
        return "\n  ".join([heading, *self.lines(with_codes=True)])


class Refused(Failure):
    """The team's input can't be scored."""

    status = 1
    headline = "Refused"


class DamagedZip(Refused):
    """A zip is cut short or corrupt, which may have happened after the team sent it."""


class SetupError(Failure):
    """The command, the organiser's files or the machine is at fault, never the team."""

    status = 2
    headline = "Set-up error"


@contextmanager
def organiser_input() -> Iterator[None]:
    """Turn refusals in this block into set-up errors, because the organiser's own files are being read."""
    try:
        yield
    except Refused as refusal:
        raise SetupError(*refusal.problems, total=refusal.total) from None


@dataclass
class Findings:
    """Gathers problems and warnings, so that one run reports them all."""

    problems: list[Problem] = field(default_factory=list)
    total: int = 0
    _warnings: dict[str, list[str]] = field(default_factory=dict)

    def add(self, problem: Problem) -> None:
        """Count a problem, and keep it if it is among the first."""
        self.total += 1
        if len(self.problems) < SHOWN_PROBLEMS:
            self.problems.append(problem)

    def warn(self, message: str, *examples: str) -> None:
        """Add a warning, merged with those of the same message. It reaches public pages, so quote no text."""
        self._warnings.setdefault(message, []).extend(examples)

    def warnings(self) -> tuple[str, ...]:
        """Return one line for each message, with its examples."""
        return tuple(
            printable(f"{message}: {some(examples)}." if examples else message)
            for message, examples in self._warnings.items()
        )

    def include(self, other: "Findings") -> None:
        """Add the problems and warnings that were gathered apart."""
        with self.gathering():
            other.refuse_if_any()
        for message, examples in other._warnings.items():
            self.warn(message, *examples)

    @contextmanager
    def gathering(self) -> Iterator[None]:
        """Record a refusal of one file, and let the caller go on to the next."""
        try:
            yield
        except Refused as refusal:
            for problem in refusal.problems:
                self.add(problem)
            self.total += refusal.total - len(refusal.problems)

    def refuse_if_any(self) -> None:
        """Raise `Refused` with the problems so far, if there are any."""
        if self.problems:
            raise Refused(*self.problems, total=self.total)


def refuse_all(problems: Sequence[Problem]) -> None:
    """Raise `Refused` with these problems, if there are any."""
    if problems:
        raise Refused(*problems)

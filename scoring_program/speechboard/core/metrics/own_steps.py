"""The steps of a cleaning that an organiser writes: a pattern, or a function.

One that fails or runs away is a `SetupError`. Its message quotes no text, since anyone may read a worker's log.
"""

import inspect
import io
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from functools import cached_property
from pathlib import Path
from types import ModuleType

from speechboard.core.files.cache import digest
from speechboard.core.problems import Problem, SetupError

SECONDS = 30.0  # for a pattern on one table, and for a function on one text


class Replacement:
    """The step `{replace: PATTERN, with: TEXT}`. It raises `ValueError` if either can't be used."""

    def __init__(self, pattern: str, text: str, place: str) -> None:
        import regex  # slow to load, and most cleanings do without it

        self.pattern = pattern
        self.text = text
        self.identity = ("replace", pattern, text)
        self._place = place
        if "\b" in pattern:  # what YAML and Python make of \b between double quotes
            raise ValueError("it holds a backspace")
        try:
            self._compiled = regex.compile(pattern)
            # The text is read only at a match, so try it on a match with the same groups.
            names = {number: f"?P<{name}>" for name, number in self._compiled.groupindex.items()}
            groups = [f"({names.get(number + 1, '')})" for number in range(self._compiled.groups)]
            regex.sub("".join(groups) + "a", text, "a")
        except Exception as error:  # the library raises several kinds
            raise ValueError(str(error)) from None

    def apply(self, texts: Sequence[str]) -> list[str]:
        """Replace every match in each text."""
        deadline = time.monotonic() + SECONDS
        replaced = []
        try:
            for text in texts:
                seconds_left = max(deadline - time.monotonic(), 1e-6)
                replaced.append(self._compiled.sub(self.text, text, timeout=seconds_left))
        except (TimeoutError, MemoryError):
            cause = f"the pattern ran out of memory, or out of its {SECONDS:g} seconds"
            fix = "write it so that it can match a text in only one way, with no repeat inside a repeat"
            raise SetupError(Problem(self._place, cause, fix, code="cleaning-runs-away")) from None
        return replaced


class _OutOfTime(BaseException):
    """Not an `Exception`, which the function itself might catch."""


def _interrupt(*_: object) -> None:
    raise _OutOfTime


@contextmanager
def _alarm() -> Iterator[Callable[[], object]]:
    """Yield what starts the time limit anew. Only the main thread can be interrupted, and not on Windows."""
    if sys.platform == "win32" or threading.current_thread() is not threading.main_thread():
        yield lambda: None
        return
    earlier_timer = signal.setitimer(signal.ITIMER_REAL, 0)
    earlier_handler = signal.signal(signal.SIGALRM, _interrupt)
    try:
        yield lambda: signal.setitimer(signal.ITIMER_REAL, SECONDS)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, earlier_handler)
        signal.setitimer(signal.ITIMER_REAL, *earlier_timer)


def _applied(function: Callable[[str], object], texts: Sequence[str], place: str) -> list[str]:
    try:
        with _alarm() as restart:
            answers = []
            for text in texts:
                restart()
                answers.append(function(text))
    except _OutOfTime:
        cause = f"the function took more than {SECONDS:g} seconds for one text"
        raise SetupError(Problem(place, cause, "make it end on any text", code="cleaning-runs-away")) from None
    except (Exception, SystemExit) as error:  # its message is left out, since it could quote a reference
        if error.__traceback__ and not error.__traceback__.tb_next and isinstance(error, TypeError):
            cause, fix = "the function can't be called with one text", "give it one parameter"
            raise SetupError(Problem(place, cause, fix, code="cleaning-failed")) from error
        frame = traceback.extract_tb(error.__traceback__)[-1]
        cause = f"the function raised {type(error).__name__} at {Path(frame.filename).name}:{frame.lineno}"
        fix = "make it return a text for any text, even an empty one"
        raise SetupError(Problem(place, cause, fix, code="cleaning-failed")) from error
    cleaned = []
    for answer in answers:
        if not isinstance(answer, str):
            cause = f"the function returned a value of the type {type(answer).__name__}"
            raise SetupError(Problem(place, cause, "make it return one text", code="cleaning-failed"))
        cleaned.append(answer)
    return cleaned


class GivenFunction:
    """A function that was given to the Python API."""

    def __init__(self, function: Callable[[str], str], place: str) -> None:
        self._function = function
        self._place = place

    @cached_property
    def identity(self) -> tuple[str, ...]:
        """Its name, and its source where Python has that."""
        named = self._function if hasattr(self._function, "__qualname__") else type(self._function)
        try:
            source = inspect.getsource(named)
        except (OSError, TypeError):
            source = ""
        return ("function", named.__qualname__, source)

    def apply(self, texts: Sequence[str]) -> list[str]:
        """Call it on each text."""
        return _applied(self._function, texts, self._place)


def _digest_of(source: bytes) -> str:
    return digest(source.replace(b"\r\n", b"\n").hex())


def bundled_path(path: Path, source: bytes) -> str:
    """Return where a Python file lies in a scoring program and a kit: apart, so that it replaces or hides no other."""
    return f"cleaning/{_digest_of(source)[:8]}/{path.name}"


class FileFunction:
    """The step `{python: "FILE:FUNCTION"}`. The file is run when the first text is cleaned, and not before."""

    def __init__(self, path: Path, source: bytes, name: str) -> None:
        self.path = path
        self._source = source
        self.name = name
        self._digest = _digest_of(source)
        self.identity = ("python", self._digest, name)

    @cached_property
    def _function(self) -> Callable[[str], object]:
        module = ModuleType(f"speechboard_cleaning_{self._digest[:8]}")
        module.__file__ = str(self.path)
        sys.modules[module.__name__] = module  # where a dataclass looks for its module
        try:
            with _alarm() as start:
                start()
                exec(compile(self._source, self.path, "exec", dont_inherit=True), vars(module))
        except (Exception, SystemExit, _OutOfTime) as error:  # it has seen no text yet, so its message is safe
            cause = f"it can't be loaded ({type(error).__name__}: {error})"
            fix = "correct it, or install what it imports; a worker needs an `image` that has those libraries"
            raise SetupError(Problem(self.path.name, cause, fix, code="cleaning-failed")) from error
        function: Callable[[str], object] | None = getattr(module, self.name, None)
        if not callable(function):
            cause = f"it has no function `{self.name}`"
            raise SetupError(Problem(self.path.name, cause, "correct the name in `normalise`", code="cleaning-failed"))
        _applied(function, [""], f"{self.path.name}:{self.name}")  # no reference is blank, but some prediction will be
        return function

    def apply(self, texts: Sequence[str]) -> list[str]:
        """Call it on each text. What it prints is dropped, since that could be a reference."""
        with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
            return _applied(self._function, texts, f"{self.path.name}:{self.name}")


OwnStep = Replacement | GivenFunction | FileFunction

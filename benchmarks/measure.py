"""A command's wall time, and the peak memory of all its processes together. Linux only."""

import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median

_POLL_SECONDS = 0.05


@dataclass(frozen=True)
class Measurement:
    seconds: float
    megabytes: float
    status: int
    stdout: str
    stderr: str

    def __str__(self) -> str:
        return f"{self.seconds:.{3 if self.seconds < 0.2 else 2}f} s, {self.megabytes:,.0f} MB"


def _kilobytes(process: str, file: str, field: str) -> int:
    return int(Path(f"/proc/{process}/{file}").read_text().partition(f"\n{field}:")[2].split()[0])


def _memory(process: str) -> int:
    """Forked workers share pages, so they are counted in proportion."""
    children = Path(f"/proc/{process}/task/{process}/children").read_text().split()
    if not children:
        return _kilobytes(process, "status", "VmHWM")
    return sum(_kilobytes(each, "smaps_rollup", "Pss") for each in (process, *children))


def measure(*arguments: object, may_fail: bool = False, watches_memory: bool = True) -> Measurement:
    """Of `python ARGUMENTS`."""
    peak, finished = 0, threading.Event()

    def watch() -> None:
        nonlocal peak
        while not finished.wait(_POLL_SECONDS * (1 + peak // 200_000)):
            with suppress(OSError, IndexError):
                peak = max(peak, _memory(str(process.pid)))

    with tempfile.TemporaryFile("w+") as errors:
        started = time.perf_counter()
        process = subprocess.Popen(
            [sys.executable, *map(str, arguments)], stdout=subprocess.PIPE, stderr=errors, text=True
        )
        if watches_memory:
            threading.Thread(target=watch, daemon=True).start()
        stdout, _ = process.communicate()
        seconds = time.perf_counter() - started
        finished.set()
        errors.seek(0)
        result = Measurement(seconds, peak * 1.024 / 1000, process.returncode, stdout, errors.read())
    if result.status and not may_fail:
        sys.exit(f"{arguments} failed:\n{result.stderr}")
    return result


def measure_inside(*arguments: object) -> Measurement:
    """Of a program that times its own work, and prints a score and the seconds."""
    run = measure(*arguments)
    return replace(run, seconds=float(run.stdout.split()[1]))


def alternating(runs: int, *commands: tuple[object, ...]) -> list[Measurement]:
    """The median time of each command. They take turns, so that a busy spell hits all alike.

    Memory gets a run of its own, since watching it takes processor time from a command that uses every core.
    """
    watched = [measure(*command) for command in commands]
    rounds = [[measure(*command, watches_memory=False).seconds for command in commands] for _ in range(runs)]
    times = zip(*rounds, strict=True)
    return [replace(run, seconds=median(own)) for run, own in zip(watched, times, strict=True)]

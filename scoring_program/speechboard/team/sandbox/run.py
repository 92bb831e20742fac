"""One run of a system's script: the audio in, and its output back as texts."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from speechboard.core.challenge import Challenge
from speechboard.core.files.archive import MEGABYTE, Limits
from speechboard.core.pipeline import load_submission
from speechboard.core.problems import Refused, counted, printable, shorten, some
from speechboard.core.progress import Advance, Progress
from speechboard.core.system_upload import SCRIPT
from speechboard.core.texts import Submission
from speechboard.team.sandbox.disguise import Disguise
from speechboard.team.sandbox.sandbox import Sandbox

_KILLED = (137, -9)  # as a shell and as Python report SIGKILL
_ROOM_FOR_SCRATCH = 8  # times the limits on an upload
_LOG_END_LINES, _LONGEST_LINE = 20, 300


@dataclass(frozen=True)
class Run:
    """How one run of the script went."""

    names: str  # "random" or "swapped"
    status: int | None  # none if it was stopped
    seconds: float
    log: str  # its last megabyte, without control characters
    fault: str  # why it has no output
    filled_output: bool = False  # it was stopped for writing too much

    @property
    def was_cut_short(self) -> bool:
        """Whether a limit or the machine ended it."""
        return self.status is None or self.status in _KILLED

    @property
    def log_end(self) -> list[str]:
        """The last lines that the script printed."""
        lines = [line for line in self.log.splitlines() if line.strip()]
        return [shorten(line, _LONGEST_LINE) for line in lines[-_LOG_END_LINES:]]


class _Watch:
    """Shows the time that passes, and stops a script that fills the disk."""

    def __init__(self, output: Path, limits: Limits, advance: Advance) -> None:
        self._output, self._limits, self._advance = output, limits, advance
        self._started = time.monotonic()
        self._shown = 0
        self.is_full = False

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    def _holds_too_much(self) -> bool:
        entries = size = 0
        for folder, subfolders, files in os.walk(self._output):
            entries += len(subfolders) + len(files)
            if entries > _ROOM_FOR_SCRATCH * self._limits.entries:
                return True
            for name in files:
                with suppress(OSError):  # the script is at work there
                    size += Path(folder, name).lstat().st_size
        return size > _ROOM_FOR_SCRATCH * self._limits.unpacked_mb * MEGABYTE

    def __call__(self) -> bool:
        seconds = int(self.seconds)
        self._advance(seconds - self._shown)
        self._shown = seconds
        self.is_full = self._holds_too_much()
        return self.is_full


def _contents(output: Path, is_flat: bool) -> str:
    """Say what a script left in OUTPUT, which is gone by the time that anyone reads the message."""
    try:
        entries = sorted(output.iterdir())
    except OSError:
        return "OUTPUT can't be listed"
    if not entries:
        return "OUTPUT is empty"
    names = some(printable(entry.name) for entry in entries)
    if is_flat or any(map(os.path.isdir, entries)):
        return f"OUTPUT holds {names}"
    return f"OUTPUT holds {names} outside any task folder"


@dataclass(frozen=True)
class Runner:
    """Runs one system, any number of times."""

    challenge: Challenge
    sandbox: Sandbox
    seconds: int
    progress: Progress
    show: Callable[[str], None]

    def _ending(self, status: int | None, watch: _Watch) -> str:
        """Say what was wrong with the way a run ended, or return an empty string."""
        if watch.is_full:
            return f"{SCRIPT} was stopped, because it wrote far more into OUTPUT than a submission may hold"
        if status is None:
            return f"{SCRIPT} was stopped after {counted(self.seconds, 'second')}: raise --seconds, or use --sample"
        if status in _KILLED:
            return f"{SCRIPT} was killed, most likely for want of memory: raise --memory-gb, or use a larger machine"
        return f"{SCRIPT} ended with status {status}" if status else ""

    def run(self, disguise: Disguise, names: str) -> tuple[Run, Submission | None]:
        """Run the script, and read its output as an upload: within the limits, and following no link."""
        self.show(f"Running {SCRIPT} on {counted(len(disguise.aliases), 'recording')} under {names} names.")
        with TemporaryDirectory(prefix="speechboard-", ignore_cleanup_errors=True) as private:
            audio, output = Path(private, "audio"), Path(private, "output")
            is_flat = not any(part.folder for part in self.challenge.parts)
            disguise.write(audio, is_flat, self.progress)
            output.mkdir()
            output.chmod(0o777)  # for the container's user; the private folder above shields it
            with self.progress("Seconds of the time limit", self.seconds) as advance:
                watch = _Watch(output, self.challenge.settings.limits, advance)
                log = self.sandbox.run(audio, output, watch)
            seconds = round(watch.seconds, 1)
            fault = self._ending(log.status, watch)
            written = None
            if not fault and (output.is_symlink() or not output.is_dir()):
                fault = f"{SCRIPT} removed OUTPUT"
            if not fault:
                try:
                    written = load_submission(self.challenge, output, disguise.known)
                except Refused as refusal:
                    fault = f"the output of {SCRIPT} can't be scored: {refusal.problems[0]}"
                    fault = f"{fault.removesuffix('.')}; {_contents(output, is_flat)}"
                except (OSError, RecursionError):
                    fault = f"the output of {SCRIPT} can't be read, for its permissions or its depth"
        text = "".join(f"{printable(line)}\n" for line in log.stdout.expandtabs().splitlines())
        return Run(names, log.status, seconds, text, fault, watch.is_full), written

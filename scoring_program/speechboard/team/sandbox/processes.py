"""Running a program within a time limit, in a container or as a plain process."""

import os
import shutil
import signal
import subprocess
import sys
import threading
import time
import uuid
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from speechboard.core.problems import Problem, SetupError

ENGINE_FAILED = (125, 126, 127)  # the statuses for a fault of the engine, the runtime or the image
_WITHOUT_NETWORK = ("unshare", "--map-root-user", "--net")
_KEPT_BYTES = 1_000_000  # of the end of each stream, which may be endless
_WATCH_SECONDS = 1

Watch = Callable[[], bool]  # called every second while a process runs; true stops it


@dataclass(frozen=True)
class Log:
    """What one step printed, and how it ended."""

    status: int | None  # none when the time ran out, or a watch stopped it
    stdout: str
    stderr: str


class _Tail:
    """Reads a stream in the background, and keeps its end."""

    def __init__(self, stream: IO[bytes] | None) -> None:
        self._kept = b""
        self._reader = threading.Thread(target=self._read, args=[stream], daemon=True)
        if stream:
            self._reader.start()

    def _read(self, stream: IO[bytes]) -> None:
        with stream:
            while chunk := stream.read(_KEPT_BYTES):
                self._kept = (self._kept + chunk)[-_KEPT_BYTES:]

    def text(self) -> str:
        if self._reader.is_alive():
            self._reader.join(5)  # a process that left its group may hold the stream open for ever
        return self._kept.decode(errors="replace")


def _wait(process: subprocess.Popen[bytes], seconds: int | None, watch: Watch | None) -> None:
    started = time.monotonic()
    while process.poll() is None:
        is_late = seconds is not None and time.monotonic() - started >= seconds
        if is_late or (watch and watch()):
            return
        with suppress(subprocess.TimeoutExpired):
            process.wait(_WATCH_SECONDS)


def run_process(
    command: Sequence[str],
    seconds: int | None,
    folder: Path | None = None,
    *,
    watch: Watch | None = None,
    one_stream: bool = False,
) -> Log:
    """Run a command, and end it with its children at the limit. `one_stream` sends stderr to stdout."""
    process = subprocess.Popen(
        command,
        bufsize=0,
        cwd=folder,
        env=os.environ | {"PYTHONUNBUFFERED": "1", "PYTHONUTF8": "1"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT if one_stream else subprocess.PIPE,
        start_new_session=True,
    )
    try:
        stdout, stderr = _Tail(process.stdout), _Tail(process.stderr)
        _wait(process, seconds, watch)
    finally:
        status = process.poll()
        if sys.platform == "win32":
            process.kill()
        else:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
        process.wait()
    return Log(status, stdout.text(), stderr.text())


def remove_container(program: str, name: str) -> None:
    """Stop a container at once and remove it, if it is there."""
    run_process([program, "kill", name], 60)
    run_process([program, "rm", "--force", name], 60)


def run_container(
    program: str,
    arguments: Sequence[str],
    seconds: int,
    *,
    watch: Watch | None = None,
    one_stream: bool = False,
    name: str | None = None,
) -> Log:
    """Run a new container without network. It is removed afterwards, also after a time-out or Ctrl-C."""
    name = name or f"speechboard-{uuid.uuid4().hex}"
    command = [program, "run", "--rm", f"--name={name}", "--network=none", "--env=PYTHONUNBUFFERED=1", *arguments]
    log = None
    try:
        log = run_process(command, seconds, watch=watch, one_stream=one_stream)
    finally:
        if not log or log.status is None or log.status < 0:  # a container outlives the engine's own process
            remove_container(program, name)
    return log


def offline_prefix() -> Sequence[str]:
    """Return what to put before a command to take its network away, or nothing if this machine can't."""
    if shutil.which(_WITHOUT_NETWORK[0]) and run_process([*_WITHOUT_NETWORK, "true"], 10).status == 0:
        return _WITHOUT_NETWORK
    return ()


def check_engine_name(name: str) -> None:
    """Raise `SetupError` unless there is an engine of this name."""
    if name not in ("docker", "podman", "local"):
        raise SetupError(
            Problem("engine", f"there is none called {name}", "use docker, podman or local", code="unknown-engine")
        )

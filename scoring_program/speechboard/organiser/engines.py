"""Running a program in a container or as a plain process, and so one step of a worker."""

import os
import re
import shutil
import signal
import subprocess
import sys
import threading
import time
import uuid
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Protocol

from speechboard.core.problems import Problem, SetupError, shorten

PROGRAM, OUTPUT, UPLOAD, DATA = "/app/program", "/app/output", "/app/ingested_program", "/app/data"
_DROPPED_CAPABILITIES = (
    "AUDIT_WRITE CHOWN DAC_OVERRIDE FOWNER FSETID KILL MKNOD NET_BIND_SERVICE NET_RAW SETFCAP SETGID SETPCAP SETUID "
    "SYS_CHROOT"
)
_ENGINE_FAILED = (125, 126, 127)  # the engine, the runtime or the image: never the program
_WITHOUT_NETWORK = ("unshare", "--map-root-user", "--net")
_WORKERS_PLATFORM = "--platform=linux/amd64"
_WORKERS_PYTHON = "cpython-311-x86_64-linux-gnu"
_WITHOUT_PACKAGES = ("-E", "-s", "-S", "-u", "-X", "utf8")  # no PYTHONPATH, and no site-packages of any kind
_KEPT_BYTES = 1_000_000  # of the end of each stream, which may be endless
_WATCH_SECONDS = 1

Mounts = Mapping[str, Path]  # by the path inside the container
Watch = Callable[[], bool]  # called every second while a process runs; true stops it


@dataclass(frozen=True)
class Log:
    """What one step printed, and how it ended."""

    status: int | None  # none when the time ran out, or a watch stopped it
    stdout: str
    stderr: str


class Engine(Protocol):
    """A way to run a worker's steps."""

    description: str

    def run(self, command: Sequence[str], mounts: Mounts, seconds: int) -> Log:
        """Run a command with these folders mounted, for at most this many seconds."""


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


def run_container(
    program: str, arguments: Sequence[str], seconds: int, *, watch: Watch | None = None, one_stream: bool = False
) -> Log:
    """Run a new container without network. It is removed afterwards, also after a time-out or Ctrl-C."""
    name = f"speechboard-{uuid.uuid4().hex}"
    command = [program, "run", "--rm", f"--name={name}", "--network=none", "--env=PYTHONUNBUFFERED=1", *arguments]
    log = None
    try:
        log = run_process(command, seconds, watch=watch, one_stream=one_stream)
    finally:
        if not log or log.status is None or log.status < 0:  # a container outlives the engine's own process
            run_process([program, "kill", name], 60)
            run_process([program, "rm", "--force", name], 60)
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


def bare_python() -> Sequence[str]:
    """Return the command for a Python like the workers' that sees no packages, or nothing if this machine has none."""
    question = "import sysconfig; print(sysconfig.get_config_var('SOABI'))"
    for program in (sys.executable, shutil.which("python3.11")):
        if program and run_process([program, *_WITHOUT_PACKAGES, "-c", question], 10).stdout.strip() == _WORKERS_PYTHON:
            return (program, *_WITHOUT_PACKAGES)
    return ()


class LocalEngine:
    """Runs steps as plain processes, without network where the machine allows it."""

    def __init__(self, python: Sequence[str] = (sys.executable,)) -> None:
        self._python = python
        self._prefix = offline_prefix()
        network = "without network" if self._prefix else "with network, which this machine can't switch off"
        self.description = f"local processes, {network}; the image is not tested"

    def run(self, command: Sequence[str], mounts: Mounts, seconds: int) -> Log:
        """Run a command, with the container's paths replaced by the real folders."""

        def local(argument: str) -> str:
            return re.sub(r"/app/\w+", lambda path: str(mounts.get(path[0], path[0])), argument)

        program = self._python if command[0] in ("python", "python3") else [local(command[0])]
        return run_process([*self._prefix, *program, *map(local, command[1:])], seconds, mounts[PROGRAM])


class ContainerEngine:
    """Runs steps in Docker or Podman, with a worker's restrictions."""

    def __init__(self, program: str, image: str) -> None:
        if not shutil.which(program):
            raise SetupError(
                Problem(program, "it is not installed", "install it, or use --engine local", code="not-installed")
            )
        self._program, self._image = program, image
        self.description = f"{program}, image {image}, without network"
        # Like the worker's pull, this is outside the time limit.
        if run_process([program, "image", "inspect", "--", image], None).status != 0:
            pulled = run_process([program, "pull", _WORKERS_PLATFORM, "--", image], None)
            if pulled.status != 0:
                raise self._failure(pulled)

    def _failure(self, log: Log) -> SetupError:
        cause = f"it can't run the image {self._image} ({shorten(' '.join(log.stderr.split()), 300)})"
        fix = "start the engine, build the image if it is your own (`make image`), or use --engine local"
        return SetupError(Problem(self._program, cause, fix, code="container-failed"))

    def run(self, command: Sequence[str], mounts: Mounts, seconds: int) -> Log:
        """Run a command in a new container, which is removed afterwards."""
        security = "no-new-privileges" if self._program == "docker" else "label=disable"
        options = [_WORKERS_PLATFORM, f"--workdir={PROGRAM}"]
        options += [f"--security-opt={security}", *(f"--cap-drop={each}" for each in _DROPPED_CAPABILITIES.split())]
        for inside, outside in mounts.items():
            # Without its capabilities, root gets only what anyone gets. The private folder above shields these.
            for path in (outside, *outside.rglob("*")):
                if not path.is_symlink():
                    with suppress(PermissionError):
                        path.chmod(0o777 if path.is_dir() else 0o644)
            options.append(f"--volume={outside}:{inside}:{'ro' if inside in (UPLOAD, DATA) else 'z'}")
        log = run_container(self._program, [*options, "--", self._image, *command], seconds)
        if log.status in _ENGINE_FAILED:
            raise self._failure(log)
        return log


def open_engine(name: str, image: str) -> Engine:
    """Return the engine of this name, ready to run the image."""
    check_engine_name(name)
    return LocalEngine() if name == "local" else ContainerEngine(name, image)

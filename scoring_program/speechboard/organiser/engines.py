"""Running one step of a worker, in a container or as a plain process."""

import re
import shutil
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Protocol

from speechboard.core.problems import Problem, SetupError, shorten
from speechboard.team.sandbox.processes import (
    ENGINE_FAILED,
    Log,
    check_engine_name,
    offline_prefix,
    run_container,
    run_process,
)

PROGRAM, OUTPUT, UPLOAD, DATA = "/app/program", "/app/output", "/app/ingested_program", "/app/data"
_DROPPED_CAPABILITIES = (
    "AUDIT_WRITE CHOWN DAC_OVERRIDE FOWNER FSETID KILL MKNOD NET_BIND_SERVICE NET_RAW SETFCAP SETGID SETPCAP SETUID "
    "SYS_CHROOT"
)
_WORKERS_PLATFORM = "--platform=linux/amd64"
_WORKERS_PYTHON = "cpython-311-x86_64-linux-gnu"
_WITHOUT_PACKAGES = ("-E", "-s", "-S", "-u", "-X", "utf8")  # no PYTHONPATH, and no site-packages of any kind

Mounts = Mapping[str, Path]  # by the path inside the container


class Engine(Protocol):
    """A way to run a worker's steps."""

    description: str

    def run(self, command: Sequence[str], mounts: Mounts, seconds: int) -> Log:
        """Run a command with these folders mounted, for at most this many seconds."""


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
        if log.status in ENGINE_FAILED:
            raise self._failure(log)
        return log


def open_engine(name: str, image: str) -> Engine:
    """Return the engine of this name, ready to run the image."""
    check_engine_name(name)
    return LocalEngine() if name == "local" else ContainerEngine(name, image)

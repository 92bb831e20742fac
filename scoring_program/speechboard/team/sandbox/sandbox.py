"""Where a team's script runs: in a container that sees three folders, or as a plain process."""

import os
import re
import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Protocol

from speechboard.core.problems import Problem, SetupError, shorten
from speechboard.core.system_upload import SCRIPT
from speechboard.team.sandbox.processes import (
    Log,
    Watch,
    check_engine_name,
    offline_prefix,
    remove_container,
    run_container,
    run_process,
)

_TASK_VARIABLE = "SPEECHBOARD_TASK"
_SYSTEM, _AUDIO, _OUTPUT = "/speechboard/system", "/speechboard/audio", "/speechboard/output"
_MOST_PROCESSES = 4096  # threads count too
_PROBE_SECONDS = 300
# A script must not end with a status of the engine's own, or it could pass its failure off as the machine's.
_KEEP_ENGINE_STATUSES = 'sh "$@"; status=$?; case $status in 12[567]) exit 1;; esac; exit $status'


@dataclass(frozen=True)
class Job:
    """What to run, and within which limits."""

    system: Path
    task: str | None
    seconds: int
    memory_mb: int
    gpus: str | None
    unattended_as: str | None = None  # the container's name, if nobody watches the run


class Sandbox(Protocol):
    """A way to run a system's script."""

    digest: str | None  # the image's
    warnings: tuple[str, ...]

    def run(self, audio: Path, output: Path, watch: Watch) -> Log:
        """Run the script on a folder of audio."""


class LocalSandbox:
    """A plain process, which can read and change whatever its user can."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self.digest: str | None = None
        self.warnings: tuple[str, ...] = (
            "--engine local is no sandbox: the script could read the references, and no image was tested. "
            "It is only for a system of your own, and its verdict confirms no prize.",
        )

    def run(self, audio: Path, output: Path, watch: Watch) -> Log:
        """Run the script in the system's folder."""
        job = self._job
        setting = [f"{_TASK_VARIABLE}={job.task}"] if job.task else ["-u", _TASK_VARIABLE]
        command = [*offline_prefix(), "env", *setting, "sh", SCRIPT, str(audio), str(output)]
        return run_process(command, job.seconds, job.system, watch=watch, one_stream=True)


def _gpu_options(program: str, gpus: str | None) -> list[str]:
    if not gpus:
        return []
    if not re.fullmatch(r"all|\d+(,\d+)*", gpus):
        raise SetupError(
            Problem("--gpus", f"{shorten(gpus)} names no GPU", "give `all`, or numbers such as 0,1", code="no-gpu")
        )
    if program == "podman":
        return [f"--device=nvidia.com/gpu={gpu}" for gpu in gpus.split(",")]
    return ["--gpus=all" if gpus == "all" else f'--gpus="device={gpus}"']


def _is_rootless(program: str) -> bool:
    answer = run_process([program, "info", "--format={{json .SecurityOptions}}"], _PROBE_SECONDS)
    return '"name=rootless"' in answer.stdout


def _user_options(program: str, seconds: int) -> list[str]:
    """Make the script's files the organiser's own, whichever user the image names."""
    if program == "podman":
        # Podman's root is the user who calls it. Its own clock stops the container even if this process is killed.
        return ["--user=0:0", "--http-proxy=false", f"--timeout={seconds + 60}"]
    if sys.platform == "win32":
        return []
    if _is_rootless(program):
        return ["--user=0:0"]  # its root is the user who runs it, and any other id is a stranger to their files
    return [f"--user={os.getuid()}:{os.getgid()}"]


def _restrictions(program: str, job: Job) -> list[str]:
    memory = f"{job.memory_mb}m"
    return [
        *("--pull=never", "--read-only", "--cap-drop=ALL", "--security-opt=no-new-privileges"),
        "--security-opt=label=disable",  # or SELinux would need the team's folder relabelled
        "--log-driver=none",  # or the engine would store an endless log
        *(f"--memory={memory}", f"--memory-swap={memory}", f"--shm-size={memory}", f"--pids-limit={_MOST_PROCESSES}"),
        *("--tmpfs=/tmp:rw,exec,mode=1777", "--env=HOME=/tmp", "--env=USER=speechboard"),
        *_user_options(program, job.seconds),
        *_gpu_options(program, job.gpus),
    ]


def _complaint(log: Log) -> str:
    return shorten(" ".join(f"{log.stdout} {log.stderr}".split()), 300)


class ContainerSandbox:
    """Docker or Podman, with an image that is already on the machine."""

    def __init__(self, program: str, image: str, job: Job) -> None:
        if not shutil.which(program):
            raise SetupError(
                Problem(program, "it is not installed", "install it, or choose another --engine", code="not-installed")
            )
        self._program, self._job = program, job
        self._restrictions = _restrictions(program, job)
        found = run_process([program, "image", "inspect", "--format={{.Id}}", "--", image], _PROBE_SECONDS)
        if found.status != 0:
            fix = f"start the engine, and get the image with `{program} load` or `{program} pull`"
            raise SetupError(
                Problem(image, f"{program} doesn't find the image ({_complaint(found)})", fix, code="image-unavailable")
            )
        # Runs name the image by its digest, since a tag can move.
        self.digest: str | None = f"sha256:{found.stdout.strip().removeprefix('sha256:')}"
        self.warnings = self._probe(image)

    def _probe(self, image: str) -> tuple[str, ...]:
        """Start one container without the team's script, so that a fault of this machine is never the team's."""
        with TemporaryDirectory() as empty:
            arguments = self._arguments(Path(empty), Path(empty), ["-c", f"test -r {SCRIPT}"])
            log = run_container(self._program, arguments, _PROBE_SECONDS)
        if log.status != 0:
            cause = f"it can't start {image} with these options, or can't read {SCRIPT} there ({_complaint(log)})"
            fix = "check that the image has `sh` and suits this machine, the GPUs, and the folder's permissions"
            raise SetupError(Problem(self._program, cause, fix, code="container-failed"))
        return (f"{self._program} says: {_complaint(log)}",) if log.stderr.strip() else ()

    def _arguments(self, audio: Path, output: Path, shell_arguments: Sequence[str]) -> list[str]:
        job = self._job
        options = [*self._restrictions, f"--workdir={_SYSTEM}", "--entrypoint=sh"]
        options.append(f"--volume={job.system}:{_SYSTEM}:ro")
        options.append(f"--volume={audio}:{_AUDIO}:ro")
        options.append(f"--volume={output}:{_OUTPUT}:rw")
        if job.task:
            options.append(f"--env={_TASK_VARIABLE}={job.task}")
        return [*options, "--", str(self.digest), *shell_arguments]

    def run(self, audio: Path, output: Path, watch: Watch) -> Log:
        """Run the script in a new container."""
        command, name = [SCRIPT, _AUDIO, _OUTPUT], self._job.unattended_as
        if name:
            command = ["-c", _KEEP_ENGINE_STATUSES, "sh", *command]
            remove_container(self._program, name)  # one that outlived a killed run
        arguments = self._arguments(audio, output, command)
        return run_container(self._program, arguments, self._job.seconds, watch=watch, one_stream=True, name=name)


def open_sandbox(engine: str, image: str | None, job: Job) -> Sandbox:
    """Return the sandbox of this engine, once it is known to work."""
    check_engine_name(engine)
    if engine == "local":
        if image or job.gpus:
            cause = "--engine local starts no container, so it would not be used"
            fix = "drop it, or use docker or podman"
            raise SetupError(Problem("--image" if image else "--gpus", cause, fix, code="conflicting-options"))
        return LocalSandbox(job)
    if not image:
        raise SetupError(Problem("--image", "a container needs the team's image", "give its name", code="no-image"))
    return ContainerSandbox(engine, image, job)

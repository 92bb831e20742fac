"""The libraries that a bundle carries for an official Python image: pinned, checked by hash, and cached."""

import hashlib
import subprocess
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from speechboard.core.challenge import Files
from speechboard.core.files.cache import user_cache_folder
from speechboard.core.problems import Problem, SetupError, shorten
from speechboard.core.progress import Progress, silent
from speechboard.organiser.bundle.programs import shipped

WHEELS = "wheels"  # their folder, in the scoring program and in the cache
# These describe the workers, so that the organiser's own machine and Python have no say.
PIP_DOWNLOAD = (
    *(sys.executable, "-m", "pip", "download", "--quiet", "--no-input", "--disable-pip-version-check"),
    *("--no-deps", "--only-binary=:all:", "--implementation=cp", "--python-version=3.11", "--abi=cp311"),
    "--platform=manylinux2014_x86_64",
    *(f"--platform=manylinux_2_{glibc}_x86_64" for glibc in range(17, 29)),
)
_HASH = " --hash=sha256:"


@dataclass(frozen=True)
class Pin:
    """One wheel, as a line of a requirements file names it."""

    name: str  # as the wheel's file spells it, in lower case
    version: str
    sha256: str

    def __str__(self) -> str:
        return f"{self.name}=={self.version}{_HASH}{self.sha256}"


def read_pins(groups: Iterable[str]) -> list[Pin]:
    """Return the pins of these groups. Each group is a file requirements/wheels-GROUP.txt."""
    pins = []
    for data in shipped("requirements", *(f"wheels-{group}.txt" for group in groups)).values():
        for line in data.decode().splitlines():
            if not line.startswith("#"):
                requirement, sha256 = line.split(_HASH)
                name, version = requirement.split("==")
                pins.append(Pin(name, version, sha256))
    return pins


def _cached(pin: Pin, cache: Path) -> Files:
    """Return the pin's wheel, or nothing if the cache has no file with its hash."""
    for path in sorted(cache.glob("*.whl")):
        if path.name.lower().startswith(f"{pin.name}-{pin.version}-"):
            data = path.read_bytes()
            if hashlib.sha256(data).hexdigest() == pin.sha256:
                return {path.name: data}
    return {}


def _download(pins: Sequence[Pin], cache: Path) -> None:
    """Leave it to pip, so that the user's own index, proxy and certificates apply."""
    cache.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    cache.mkdir(exist_ok=True)
    with TemporaryDirectory(dir=cache) as folder:
        requirements = Path(folder, "requirements.txt")
        requirements.write_text("\n".join(map(str, pins)), encoding="utf-8")
        command = [*PIP_DOWNLOAD, "--require-hashes", "--requirement", str(requirements), "--dest", folder]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
        if done.returncode != 0:
            _, mark, errors = done.stderr.partition("ERROR:")
            said = shorten(" ".join((errors if mark else done.stderr).split()), 400)
            fix = f"let pip reach your package index, or copy {cache} from a machine that has built a bundle"
            raise SetupError(
                Problem("pip", f"it could not download the workers' libraries ({said})", fix, code="download-failed")
            )
        for wheel in Path(folder).glob("*.whl"):
            wheel.replace(cache / wheel.name)


def carried_wheels(groups: Iterable[str], progress: Progress = silent) -> Files:
    """Return these groups' wheels by file name. Only those that the cache lacks, or has damaged, are downloaded."""
    cache = (user_cache_folder() / WHEELS).absolute()
    found = {pin: _cached(pin, cache) for pin in read_pins(groups)}
    if missing := [pin for pin, wheel in found.items() if not wheel]:
        with progress("Downloading the workers' libraries", len(missing)) as advance:
            _download(missing, cache)
            advance(len(missing))
    wheels: Files = {}
    for pin, wheel in found.items():
        wheel = wheel or _cached(pin, cache)
        if not wheel:
            raise SetupError(
                Problem(pin.name, "pip gave no wheel with its pinned hash", "check pip's settings", code="wrong-hash")
            )
        wheels |= wheel
    return wheels

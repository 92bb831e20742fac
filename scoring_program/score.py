"""Codabench's scoring step: score.py INPUT OUTPUT. The challenge file lies beside it, and so may the libraries."""

import os
import sys
import sysconfig
import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory

PROGRAM = Path(__file__).parent
WHEELS_ARE_FOR = "cpython-311-x86_64-linux-gnu"
SETUP_ERROR = 2
NOT_THE_TEAM = "This is a fault of the competition, not of your upload. Please tell the organisers."


def unpack(wheels: list[Path], folder: str) -> None:
    """Make the wheels importable from a folder, ahead of whatever the image has. This needs no pip and no network."""
    for wheel in wheels:
        with zipfile.ZipFile(wheel) as zipped:
            zipped.extractall(folder)
    sys.path.insert(1, folder)
    sys.dont_write_bytecode = True  # the folder serves one run
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # scoring runs a process on each core


def score() -> int:
    """Score the upload, and return the exit status."""
    try:
        from speechboard.worker import run  # only now can its libraries be imported
    except ImportError as error:
        print(f"A library could not be loaded ({error}).", NOT_THE_TEAM, file=sys.stderr)
        return SETUP_ERROR
    return run(PROGRAM, Path(sys.argv[1]), Path(sys.argv[2]))


def main() -> int:
    """Score with the bundle's own libraries if it has any, or else with the image's."""
    wheels = sorted(PROGRAM.glob("wheels/*.whl"))
    if not wheels:
        return score()
    python = sysconfig.get_config_var("SOABI")
    if python != WHEELS_ARE_FOR:
        print(f"The libraries are for {WHEELS_ARE_FOR}, and this worker has {python}.", NOT_THE_TEAM, file=sys.stderr)
        return SETUP_ERROR
    with TemporaryDirectory(prefix="speechboard-") as folder:
        try:
            unpack(wheels, folder)
        except (OSError, zipfile.BadZipFile) as error:
            print(f"The libraries could not be unpacked ({error}).", NOT_THE_TEAM, file=sys.stderr)
            return SETUP_ERROR
        return score()


if __name__ == "__main__":
    sys.exit(main())

"""Writing files so that a full disk, a kill or a second run leaves nothing half-written.

Commands write through `files.output`, which knows what they may replace.
"""

import glob
import os
import tempfile
import threading
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def locked() -> Iterator[None]:
    """Keep this user's other runs from writing results meanwhile. The lock's file stays out of their folders."""
    import filelock

    user = zlib.crc32(os.fsencode(Path("~").expanduser()))
    with filelock.FileLock(Path(tempfile.gettempdir(), f"speechboard-{user}.lock")):
        yield


def _partial(path: Path) -> Path:
    return path.with_name(f".{path.name}.{os.getpid()}-{threading.get_ident()}.partial")


def _stage(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with _partial(path).open("wb") as stream:
            stream.write(data)
            stream.flush()
            os.fsync(stream.fileno())
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None


def remove_leftovers(paths: Iterable[Path]) -> None:
    """Delete what a killed run had begun to write for these files. The caller holds the lock."""
    for path in paths:
        for leftover in path.parent.glob(f".{glob.escape(path.name)}.*.partial"):
            leftover.unlink(missing_ok=True)


@contextmanager
def staged(files: Mapping[Path, bytes]) -> Iterator[None]:
    """Write each file in full under a hidden name, and delete those that the block does not put in place."""
    try:
        for path, data in files.items():
            _stage(path, data)
        yield
    finally:
        for path in files:
            if _partial(path).parent.is_dir():
                _partial(path).unlink(missing_ok=True)


def put_in_place(paths: Sequence[Path], stale: Iterable[Path] = ()) -> None:
    """Give staged files their names. The first appears last, and so vouches for the others."""
    if len(paths) > 1:
        stale = [paths[0], *stale, *paths[1:]]  # a kill must not leave a mix of two runs
    for path in stale:
        path.unlink(missing_ok=True)
    for path in reversed(paths):
        _partial(path).replace(path)


def write_file(path: Path, data: bytes) -> None:
    """Write one file, whose earlier version stays until the new one is complete."""
    with staged({path: data}):
        put_in_place([path])

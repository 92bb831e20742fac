"""Writing results so that a full disk, a kill or a second run leaves nothing wrong or half-written."""

import glob
import os
import sys
import threading
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from speechboard.problems import Problem, SetupError


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    folder.mkdir(parents=True, exist_ok=True)
    if sys.platform == "win32":
        yield
        return
    import fcntl

    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def _stage(path: Path, data: bytes, partial: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with partial.open("wb") as stream:
            stream.write(data)
            stream.flush()
            os.fsync(stream.fileno())
    except OSError as error:
        partial.unlink(missing_ok=True)
        raise OSError(error.errno, error.strerror, str(path)) from None


def _partial(path: Path) -> Path:
    return path.with_name(f".{path.name}.{os.getpid()}-{threading.get_ident()}.partial")


def write_file(path: Path, data: bytes) -> None:
    _stage(path, data, _partial(path))
    try:
        _partial(path).replace(path)
    finally:
        _partial(path).unlink(missing_ok=True)


def _remove(folder: Path, names: Iterable[str]) -> None:
    for name in names:
        (folder / name).unlink(missing_ok=True)
        for leftover in (folder / name).parent.glob(f".{glob.escape(Path(name).name)}.*.partial"):
            leftover.unlink(missing_ok=True)


def clear(folder: Path | None, names: Collection[str], sparing: Iterable[Path] = ()) -> None:
    """Called before any work, so that a failed run can't be mistaken for the run before it."""
    if not folder or not folder.is_dir():
        return
    inputs = {path.resolve() for path in sparing}
    if clashes := [folder / name for name in names if (folder / name).resolve() in inputs]:
        raise SetupError(Problem(str(clashes[0]), "a result would overwrite this input", "choose another --output"))
    with locked(folder):
        _remove(folder, names)


def publish(folder: Path, files: Mapping[str, bytes], stale: Iterable[str] = ()) -> None:
    """All files are written before any appears. The first appears last, and vouches for the others."""
    paths = [folder / name for name in files]
    with locked(folder):
        _remove(folder, [*stale, *files])
        try:
            for path, data in zip(paths, files.values(), strict=True):
                _stage(path, data, _partial(path))
            for path in reversed(paths):
                _partial(path).replace(path)
        finally:
            for path in paths:
                _partial(path).unlink(missing_ok=True)

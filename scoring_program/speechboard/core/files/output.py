"""The one way in which a command writes or removes files, and the one answer to "is this file mine?".

A file is speechboard's own if the hidden record in its output folder lists it with the hash that it has now. A full
disk, a kill or a second run leaves nothing half-written.
"""

import glob
import hashlib
import json
import os
import tempfile
import threading
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path, PurePath

from speechboard.core.problems import Problem, Refused, SetupError

RECORD = ".speechboard-results"
_MOVE_IT = "move it away, or choose another --output"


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


@dataclass(frozen=True)
class _Entry:
    """What the record says of one file. While the file is being replaced, it has the old hash and the new one."""

    hashes: list[str]
    is_result: bool = True


def _parse_record(data: bytes) -> dict[str, _Entry]:
    """Return a record by file name. A damaged one vouches for nothing."""
    record = {}
    try:
        for name, value in json.loads(data).items():
            if PurePath(name).anchor or ".." in PurePath(name).parts:
                continue
            if isinstance(value, str):  # as 0.2.0 wrote it
                record[name] = _Entry([value])
            else:
                record[name] = _Entry(list(value["hashes"]), bool(value["is_result"]))
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        return {}
    return record


def _read_record(folder: Path) -> dict[str, _Entry]:
    try:
        return _parse_record((folder / RECORD).read_bytes())
    except OSError:
        return {}


def recorded_results(record: bytes) -> dict[str, list[str]]:
    """Return the hashes of each result that a record lists, for a folder that is read from an upload."""
    return {name: entry.hashes for name, entry in _parse_record(record).items() if entry.is_result}


def _hash_of(path: Path) -> str | None:
    """Return a file's hash, or None for a link, a folder, or a file that is missing or can't be read."""
    with suppress(OSError, ValueError):
        if path.is_file() and not path.is_symlink():
            with path.open("rb") as stream:
                return hashlib.file_digest(stream, "sha256").hexdigest()
    return None


def _is_unchanged(path: Path, entry: _Entry | None) -> bool:
    if entry is None:
        return False
    found = _hash_of(path)
    return found is not None and found in entry.hashes


def _identity(path: Path) -> tuple[int, int] | None:
    """Return what every name of one file shares: through links, and in another letter case."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino


def _files_under(root: Path) -> Iterator[Path]:
    """Yield every file in a folder, or the path itself if it is no folder."""
    if not root.is_dir():
        yield root
        return
    seen = set()
    for folder, subfolders, files in os.walk(root, followlinks=True):
        identity = _identity(Path(folder))
        if identity in seen:
            subfolders.clear()
            continue
        seen.add(identity)
        for name in files:
            yield Path(folder, name)


def share_a_file(first: Path, second: Path) -> bool:
    """Tell whether two files or folders have a file in common, under any name. A copy is another file."""
    identities = set(map(_identity, _files_under(first))) - {None}
    return any(_identity(path) in identities for path in _files_under(second))


class Output:
    """A folder that a command writes to. Names are relative to it, with `/` between their parts.

    A command replaces or removes only speechboard's own, unchanged files. Any other file in the way raises
    `SetupError`, unless `force` is set or the file already has the new bytes. An input is never touched, even with
    `force`, and nor is a folder. `inputs` are all the files and folders that the command reads. The output may lie
    inside one of them: everything there is an input, except speechboard's own results.

    Set `are_results=False` for files that later commands read as their input, such as fetched uploads, references
    and examples. They are then left out of `recorded_results`, and count as inputs when they lie in an input folder.

    A run that stops with status 2 must change nothing, so a command clears nothing at its start:

        results = Output(folder, [submission, reference], force)
        results.check(NAMES)                     # before long work, so that it isn't lost
        with results.cleared_if_refused(NAMES):  # if the command scores a submission
            files = ...
        results.write(files, stale=NAMES)

    Each change is made under a lock, and after a kill at any moment every file that was written is still known.
    """

    def __init__(
        self, folder: Path, inputs: Iterable[Path | None], force: bool = False, *, are_results: bool = True
    ) -> None:
        self.folder = folder
        self._inputs = [path for path in inputs if path]
        self._force = force
        self._are_results = are_results
        if folder.exists() and not folder.is_dir():
            raise SetupError(
                Problem(
                    str(folder), "it is a file, and the results need a folder", "choose a new name", code="not-a-folder"
                )
            )

    def own_files(self) -> list[str]:
        """Return the names of the unchanged files that any command wrote with this folder as its output."""
        record = _read_record(self.folder)
        return sorted(name for name in record if self._is_own(name, record))

    def check(self, names: Iterable[str] | Mapping[str, bytes]) -> None:
        """Raise `SetupError` now if files of these names could not be written later. Nothing is changed.

        `write` checks again. Names alone can't show that a file already has the new bytes, so a quick command can
        leave the check to `write`, or give the bytes too.
        """
        files = names if isinstance(names, Mapping) else dict.fromkeys(names)
        with locked():
            self._check(files, _read_record(self.folder))

    def write(self, files: Mapping[str, bytes], stale: Collection[str] = (), must_go: Collection[str] = ()) -> None:
        """Write all the files or none. The first appears last, and so vouches for the others.

        `stale` names what an earlier run may have left, such as `own_files()` under `teams/`. Those that are not
        written again are removed as by `clear`. Files under `must_go` can't stay beside the new ones: they are in the
        way, like those that are replaced.
        """
        with locked():
            record = _read_record(self.folder)
            self._check({**dict.fromkeys(must_go), **files}, record)
            own_stale = [name for name in stale if name not in files and self._is_own(name, record)]
            inputs = self._inputs_among(own_stale, record)
            removed = [name for name in (*own_stale, *must_go) if name not in inputs and name not in files]
            self._commit(files, removed, record)

    def update(self, name: str, change: Callable[[Path], bytes]) -> None:
        """Replace a file whose content is carried over with what `change` makes of it, while no other run can.

        The file may not exist yet. It needs no record, since nothing is lost: `change` must read it, and raise an
        error if it is not the kind of file that was expected. `change` can't call an `Output`, which would wait.
        """
        with locked():
            record = _read_record(self.folder)
            _stop_at(self._lasting_obstacles([name], record).values())
            self._commit({name: change(self.folder / name)}, (), record)

    def clear(self, names: Collection[str]) -> None:
        """Remove those of these files that are speechboard's own and no inputs. Others stay, even with `force`."""
        if self.folder.is_dir():
            self.write({}, stale=names)

    @contextmanager
    def cleared_if_refused(self, names: Collection[str]) -> Iterator[None]:
        """Clear these files if the block raises `Refused`, so that earlier scores aren't taken for this run's."""
        try:
            yield
        except Refused:
            self.clear(names)
            raise

    def _is_own(self, name: str, record: Mapping[str, _Entry]) -> bool:
        return _is_unchanged(self.folder / name, record.get(name))

    def _inputs_among(self, names: Iterable[str], record: Mapping[str, _Entry]) -> dict[str, Path]:
        """Return each name whose file is an input, with the input that it belongs to."""
        existing: dict[tuple[int, int] | None, list[str]] = {}
        for name in names:
            if (self.folder / name).is_file():
                existing.setdefault(_identity(self.folder / name), []).append(name)
        found: dict[str, Path] = {}
        if not existing:
            return found
        for source in self._inputs:
            may_hold_results = source.is_dir() and self.folder.resolve().is_relative_to(source.resolve())
            for path in _files_under(source):
                for name in existing.get(_identity(path), ()):
                    is_own_result = name in record and record[name].is_result and self._is_own(name, record)
                    if not (may_hold_results and is_own_result):
                        found[name] = source
        return found

    def _lasting_obstacles(self, names: Collection[str], record: Mapping[str, _Entry]) -> dict[str, Problem]:
        """Return, by name, what is in the way even with `force`."""
        problems = {}
        for name in names:
            path = self.folder / name
            if path.is_dir():
                problems[name] = Problem(
                    str(path), "it is a folder, and a file of this name is needed", _MOVE_IT, code="not-a-file"
                )
            for parent in path.parents:
                if os.path.lexists(parent) and not parent.is_dir():
                    cause = "it is a file, and a folder of this name is needed"
                    problems[name] = Problem(str(parent), cause, _MOVE_IT, code="not-a-folder")
        for name, source in self._inputs_among(names, record).items():
            cause = f"a result would overwrite it, and it belongs to the input {source}"
            problems[name] = Problem(str(self.folder / name), cause, "choose another --output", code="overwrites-input")
        return problems

    def _check(self, files: Mapping[str, bytes | None], record: Mapping[str, _Entry]) -> None:
        problems = self._lasting_obstacles(files, record)
        for name, data in files.items():
            path = self.folder / name
            if self._force or name in problems or not os.path.lexists(path) or self._is_own(name, record):
                continue
            if data is not None and _hash_of(path) == hashlib.sha256(data).hexdigest():
                continue
            cause = "it has changed since speechboard wrote it"
            if name not in record:
                cause = "it is in the way, and speechboard has no record of writing it"
            problems[name] = Problem(
                str(path), cause, "move it away, choose another --output, or give --force", code="file-in-the-way"
            )
        _stop_at(problems.values())

    def _commit(self, files: Mapping[str, bytes], removed: Collection[str], record: Mapping[str, _Entry]) -> None:
        if not files and not removed:
            return

        during = {name: entry for name, entry in record.items() if os.path.lexists(self.folder / name)}
        after = {name: entry for name, entry in during.items() if name not in removed}
        for name, data in files.items():
            new_hash = hashlib.sha256(data).hexdigest()
            old_hashes = during[name].hashes if name in during else []
            during[name] = _Entry(sorted({*old_hashes, new_hash}), self._are_results)
            after[name] = _Entry([new_hash], self._are_results)

        by_path = {self.folder / name: data for name, data in files.items()}
        removed_paths = [self.folder / name for name in removed]
        remove_leftovers([*by_path, *removed_paths, self.folder / RECORD])
        with staged(by_path):
            self._save_record(during)
            put_in_place(list(by_path), removed_paths)
        if after != during:
            with suppress(OSError):  # the files are in place, and the record above knows them too
                self._save_record(after)

    def _save_record(self, record: Mapping[str, _Entry]) -> None:
        if not record:
            (self.folder / RECORD).unlink(missing_ok=True)
            return
        values = {name: asdict(entry) for name, entry in record.items()}
        write_file(self.folder / RECORD, json.dumps(values, sort_keys=True).encode())


class UnrecordedOutput(Output):
    """A folder that gets no record, and where every file of a given name is replaced or cleared, except an input.

    It is for the worker's output folder, which is public and may hold a team's own scores.json, and for
    the repository's generated files, which git keeps.
    """

    def _is_own(self, name: str, record: Mapping[str, _Entry]) -> bool:
        path = self.folder / name
        return path.is_file() or path.is_symlink()

    def _save_record(self, record: Mapping[str, _Entry]) -> None:
        """Save nothing."""


def _stop_at(problems: Iterable[Problem]) -> None:
    if distinct := list(dict.fromkeys(problems)):
        raise SetupError(*distinct)


def zip_output(path: Path, inputs: Iterable[Path | None], force: bool = False) -> Output:
    """Return the `Output` for one zip, which `write({path.name: data})` then writes.

    This stops at once if the zip would replace an input. Call `check([path.name])` too before long work.
    """
    if path.suffix.casefold() != ".zip" or path.is_dir():
        raise SetupError(
            Problem(
                str(path),
                "it can't be the output",
                "give --output a file name that ends in .zip",
                code="invalid-output",
            )
        )
    sources = list(inputs)
    Output(path.parent, sources, force=True).check([path.name])
    return Output(path.parent, sources, force)

"""A team's folder: whether it is safe to mount, the model in it, and what a container sees of it."""

import bz2
import gzip
import io
import lzma
import os
import shutil
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from msgspec.structs import replace

from speechboard.core.files.archive import ARCHIVE_SUFFIXES, MEGABYTE, open_own
from speechboard.core.problems import Problem, SetupError, shorten
from speechboard.core.system_upload import SCRIPT, line_end_problem
from speechboard.core.texts import Reference
from speechboard.organiser.verify.model import Model, ModelFile, Tensor, tensor_offsets
from speechboard.organiser.verify.model_rules import ModelRule, ParameterRule, check_model, room_for_parameters
from speechboard.organiser.verify.verdict import MODEL, Check, check_name

Fingerprint = tuple[int, int]  # the size and the CRC-32, which a zip lists without being unpacked
_SEARCHED_TAR_BYTES = 100 * MEGABYTE
_TAR_OPENERS: dict[tuple[str, ...], Callable[..., Any]] = {
    (".tar",): open,
    (".tar.gz", ".tgz"): gzip.open,
    (".tar.bz2",): bz2.open,
    (".tar.xz",): lzma.open,
}
_DAMAGE = (zipfile.BadZipFile, tarfile.TarError, lzma.LZMAError, zlib.error, OSError, EOFError, ValueError)

_ZEROS_AT_ONCE = 2**24  # bytes


def _fingerprint(data: bytes) -> Fingerprint:
    return len(data), zlib.crc32(data)


def _reference_files(source: Path) -> Iterator[tuple[str, bytes]]:
    if source.is_dir():
        for path in filter(Path.is_file, source.rglob("*")):
            yield str(path), path.read_bytes()
    elif zipfile.is_zipfile(source):
        for member in open_own(source).members:
            yield f"{member.name} in {source}", member.read()


def _secrets(source: Path, reference: Reference) -> dict[Fingerprint, str]:
    """Name the reference's files that hold its texts. Others, such as a baseline's figures, may be in a kit too."""
    secrets = {_fingerprint(source.read_bytes()): str(source)} if source.is_file() else {}
    words = []  # the longest of each subset, which any file with its texts must hold
    for texts in reference.subsets.values():
        words.append(max(" ".join(texts.values()).split(), key=len, default=""))
    for name, data in _reference_files(source):
        if b"\0" in data or any(word.encode() in data for word in words):  # a NUL, as in UTF-16 or a zip
            secrets[_fingerprint(data)] = name
    return secrets


def _tar_members(start: bytes, sizes: Collection[int]) -> Iterator[tuple[str, Fingerprint]]:
    with tarfile.open(fileobj=io.BytesIO(start), mode="r:") as archive:
        for member in archive:
            if member.isfile() and member.size in sizes:
                yield member.name, _fingerprint(start[member.offset_data : member.offset_data + member.size])


def _packed_files(path: Path, sizes: Collection[int]) -> Iterator[tuple[str, Fingerprint]]:
    """Yield the files in a zip or near the start of a tar, as far as it can be read."""
    with suppress(*_DAMAGE, NotImplementedError):
        for suffixes, opener in _TAR_OPENERS.items():
            if path.name.casefold().endswith(suffixes):
                with opener(path, "rb") as stream:
                    yield from _tar_members(stream.read(_SEARCHED_TAR_BYTES), sizes)
    with suppress(*_DAMAGE, NotImplementedError), zipfile.ZipFile(path) as archive:
        for entry in archive.infolist():
            yield entry.filename, (entry.file_size, entry.CRC)


def check_for_references(files: Iterable[Path], source: Path, reference: Reference) -> None:
    """Raise `SetupError` if one of the files is a file of the reference, a copy of one, or an archive with one."""
    secrets = _secrets(source, reference)
    sizes = {size for size, _ in secrets}
    fix = "find out how it got there, and remove it"
    for path in files:
        if path.stat().st_size in sizes and (secret := secrets.get(_fingerprint(path.read_bytes()))):
            cause = f"it is the same as {secret}, and the script could read it"
            raise SetupError(Problem(str(path), cause, fix, code="reference-exposed"))
        for name, fingerprint in _packed_files(path, sizes):
            if secret := secrets.get(fingerprint):
                cause = f"it holds {shorten(name)}, which is the same as {secret}, and the script could read it"
                raise SetupError(Problem(str(path), cause, fix, code="reference-exposed"))


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino


def _copy_with_zeros(source: Path, copy: Path, tensors: Sequence[Tensor], offsets: dict[str, int]) -> None:
    """Copy a file of weights with these tensors set to zero, so that it still loads."""
    shutil.copyfile(source, copy)
    with copy.open("r+b") as stream:
        for tensor in tensors:
            stream.seek(offsets[tensor.name])
            for done in range(0, tensor.size, _ZEROS_AT_ONCE):
                stream.write(bytes(min(_ZEROS_AT_ONCE, tensor.size - done)))


def _link_or_copy(source: Path, target: Path) -> None:
    try:
        target.hardlink_to(source)
    except OSError:  # such as on another disk
        shutil.copy(source, target)


@contextmanager
def measured_view(system: Path, model: Model) -> Iterator[Path]:
    """Yield a folder with only what counts towards the model: the system's own if that is all of it."""
    measured = {_identity(file.path): file for file in model.hand_in.files}
    entries = list(system.rglob("*"))
    left_out = {path for path in entries if path.is_file() and _identity(path) not in measured}
    if not left_out and not model.exclude_tensors:
        yield system
        return
    with TemporaryDirectory(prefix="speechboard-", ignore_cleanup_errors=True) as private:
        view = Path(private, "system")
        for path in entries:
            target = view / path.relative_to(system)
            if path in left_out or (path.is_dir() and not path.is_symlink()):
                continue
            target.parent.mkdir(parents=True, exist_ok=True)
            if path.is_symlink():
                target.symlink_to(path.readlink())
                continue
            file = measured[_identity(path)]
            if excluded := [tensor for tensor in file.tensors if model.is_excluded(tensor)]:
                _copy_with_zeros(path, target, excluded, tensor_offsets(file.path))
            else:
                _link_or_copy(path, target)
        view.mkdir(exist_ok=True)
        yield view


def own_files(system: Path) -> list[Path]:
    """List the system's files. A link out of it would be measured here, and lead nowhere in the container."""
    files = []
    for path in system.rglob("*"):
        if path.is_symlink():
            if not Path(os.path.realpath(path)).is_relative_to(system):
                fix = "remove the link without copying its target, and ask the team for the file if it needs one"
                raise SetupError(
                    Problem(str(path), "it is a link that leads out of the system's folder", fix, code="symbolic-link")
                )
        elif path.is_file():
            files.append(path)
        elif not path.is_dir():
            raise SetupError(Problem(str(path), "it is a socket, a pipe or a device", "remove it", code="not-a-file"))
    return files


def _check_script(system: Path) -> None:
    script = system / SCRIPT
    if not system.exists():
        raise SetupError(Problem(str(system), "there is no such folder", "check the path", code="not-found"))
    if system.is_file() and system.name.casefold().endswith(ARCHIVE_SUFFIXES):
        raise SetupError(
            Problem(str(system), "it is an archive", "unzip it, and give --system the folder", code="not-a-folder")
        )
    if system.is_file():
        raise SetupError(
            Problem(str(system), "it is a file", f"give --system the folder that holds {SCRIPT}", code="not-a-folder")
        )
    if not script.is_file():
        below = sorted(str(path.parent) for path in system.rglob(SCRIPT) if path.is_file())
        fix = f"give --system the folder that holds {SCRIPT}"
        if below:
            fix += f": {', '.join(below[:3])}"
        raise SetupError(Problem(str(system), f"it has no {SCRIPT}", fix, code="no-script"))
    if problem := line_end_problem(str(script), script.read_bytes()):
        raise SetupError(problem)


def check_system(system: Path, audio: Path, reference: Path, output: Path | None) -> None:
    """Raise `SetupError` unless the folder is a system, and holds none of the organiser's folders."""
    _check_script(system)
    kept_out = {
        "--reference": reference,
        "--audio": audio,
        "--output": output,
        "the temporary folder": Path(tempfile.gettempdir()),
    }
    for name, path in kept_out.items():
        if path and path.resolve().is_relative_to(system):
            cause = f"{name} lies inside the system's folder, where the script could read it"
            raise SetupError(
                Problem(str(path), cause, "keep the system in a folder of its own", code="reference-exposed")
            )
    if system.is_relative_to(audio.resolve()):
        cause = "it lies inside --audio, so the team's files could be taken for the recordings"
        raise SetupError(Problem(str(system), cause, "keep the two apart", code="system-among-audio"))


def _uncounted_bytes(file: ModelFile) -> int:
    return file.size - sum(tensor.size for tensor in file.tensors if tensor.parameters)


def model_checks(rules: Sequence[ModelRule], model: Model, tasks: Collection[str]) -> dict[str, Check]:
    """Check the system's model against the limits of these tasks."""
    networks = [each for each in model.weights if each.may_be_network]
    checks = {}
    for rule in rules:
        if rule.task not in tasks:
            continue
        check = check_model(rule, model)
        if check.loses and len(networks) > 1:
            reason = (
                f"{check.reason}; the folder may hold a model for other tasks too: if so, run --task {rule.task} with "
                "--exclude for it, and if not, settle this with `verify --model`"
            )
            check = replace(check, status="inconclusive", reason=reason, loses=())
        elif check.status == "pass" and isinstance(rule, ParameterRule) and room_for_parameters(model) > rule.at_most:
            suspect = max(model.hand_in.files, key=_uncounted_bytes)
            reason = (
                f"{check.reason}, but the bytes that no header counts, as in {suspect.name}, have room for "
                "enough to break the cap: --exclude what is never loaded, or look into it and use `verify --model`"
            )
            check = replace(check, status="inconclusive", reason=reason)
        checks[check_name(MODEL, rule.task)] = check
    return checks

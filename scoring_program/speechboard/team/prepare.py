"""`prepare`: from a corpus download, packed or not, to a reference folder."""

import hashlib
import os
import re
import tarfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from speechboard.core.challenge import Files
from speechboard.core.files.archive import open_own
from speechboard.core.files.output import Output
from speechboard.core.manifest import MANIFEST, Manifest, read_manifest
from speechboard.core.metrics.cleaning_keys import GivenCleaning
from speechboard.core.pages.display import Block, Displayed
from speechboard.core.pages.grid import Grid
from speechboard.core.paths import PathName, optional_path
from speechboard.core.problems import Failure, Findings, Problem, Refused, SetupError, organiser_input, some
from speechboard.kinds.registry import ChallengeName, open_challenge

_TAR_SUFFIXES = (".tar", ".tar.gz", ".tgz")
_UNFINISHED = re.compile(r"\.(?:tar|tar\.gz|tgz|zip)\.(?:crdownload|download|part|partial|aria2)(?:/|$)")


@dataclass(frozen=True)
class Prepared(Displayed):
    """The files of one split's reference folder, and what was kept and dropped on the way."""

    split: str
    files: Files
    summary: Grid
    warnings: tuple[str, ...]

    def __repr__(self) -> str:
        return f"Prepared(split={self.split!r}, files={list(self.files)})"

    def blocks(self) -> list[Block]:
        return [self.summary, *self.warnings]


def _from_tar(path: Path, name: str, wanted: Callable[[str], bool]) -> Iterator[tuple[str, bytes]]:
    try:
        with tarfile.open(path) as tar:
            for entry in tar:
                inner = f"{name}/{entry.name}"
                if entry.isfile() and not Path(entry.name).name.startswith(".") and wanted(inner):
                    stream = tar.extractfile(entry)
                    assert stream
                    yield inner, stream.read()
            # tarfile takes a cut between two entries for the end; a whole tar ends with a zero block.
            tar.fileobj.seek(tar.offset)
            if tar.fileobj.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
                raise EOFError
    except (tarfile.TarError, EOFError, zlib.error):
        raise SetupError(
            Problem(str(path), "the archive is truncated or damaged", "download it again", code="damaged-archive")
        ) from None


def _from_archive(path: Path, name: str, wanted: Callable[[str], bool]) -> list[tuple[str, bytes]]:
    if _UNFINISHED.search(name):
        raise SetupError(
            Problem(name, "this download is unfinished", "let it finish, or move it away", code="unfinished-download")
        )
    if name.casefold().endswith(_TAR_SUFFIXES):
        return list(_from_tar(path, name, wanted))
    members = {f"{name}/{member.name}": member for member in open_own(path).members}
    return [(inner, member.read()) for inner, member in members.items() if wanted(inner)]


def downloaded_files(
    source: Path, wanted: Callable[[str], bool], is_needed: Callable[[str], bool], findings: Findings
) -> Iterator[tuple[str, bytes]]:
    """Yield the wanted paths, from the source's own name down, with their bytes. Archives count as folders.

    An archive that can't be read is refused if `is_needed` says so of its path, and otherwise gets a warning.
    """
    root = Path(os.path.abspath(source)).name  # noqa: PTH100 - resolve() would give a hub cache's blob name
    if source.is_file() and root.endswith(_TAR_SUFFIXES):
        yield from _from_tar(source, root, wanted)
        return
    for member in open_own(source).members:
        name = f"{root}/{member.name}"
        is_archive = member.base_name.endswith((*_TAR_SUFFIXES, ".zip")) or _UNFINISHED.search(member.name)
        if is_archive and source.is_dir():
            try:
                yield from _from_archive(source.joinpath(*member.parts), name, wanted)
            except Failure:
                if is_needed(name):
                    raise
                findings.warn("Skipped, because it can't be read and seems to be no part of this split", member.name)
        elif wanted(name):
            yield name, member.read()


def _earlier_files(folder: Path, split: str, files: Files, force: bool) -> list[str]:
    """Return the earlier reference's files. No other may stay, since it could pass for part of this one."""
    if not folder.is_dir():
        return []
    archive = open_own(folder)
    manifest = read_manifest(archive)
    present = [member.name for member in archive.members if member.name != MANIFEST]
    if others := [name for name in present if name not in (*manifest.files, *files)]:
        raise Refused(
            Problem(
                str(folder),
                f"it already holds other files ({some(others)})",
                "choose a new folder",
                code="folder-not-empty",
            )
        )
    if present and manifest.split not in ("", split) and not force:
        fix = "choose a new folder, or add --force to replace it"
        raise Refused(Problem(str(folder), f"it holds the split `{manifest.split}`", fix, code="other-split"))
    return present


def prepare(
    challenge: ChallengeName,
    source: PathName,
    *,
    split: str,
    output: PathName,
    baseline: PathName | None = None,
    force: bool = False,
    normalise: GivenCleaning | None = None,
) -> Prepared:
    """Write one split of a corpus download as a reference folder.

    `baseline` has the baseline system's predictions or figures. `force` replaces another split, or edited files.
    """
    opened, folder = open_challenge(challenge, normalise=normalise), Path(output)
    inputs = [Path(source), optional_path(baseline), *opened.settings.files]
    destination = Output(folder, inputs, force, are_results=False)
    with organiser_input():
        prepared = opened.prepare(os.fspath(source), split.strip().casefold(), optional_path(baseline))
        earlier = _earlier_files(folder, prepared.split, prepared.files, force)
    hashes = {name: hashlib.sha256(data).hexdigest() for name, data in sorted(prepared.files.items())}
    manifest = Manifest(prepared.split, files=tuple(hashes), sha256=hashes)
    # The manifest appears first, so that a folder cut short by a kill is seen to be incomplete.
    destination.write(prepared.files | manifest.as_file(), must_go=earlier)
    return prepared

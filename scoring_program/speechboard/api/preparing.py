"""`prepare`: from a corpus download to a reference folder."""

import hashlib
import os
from pathlib import Path

from speechboard.challenge.manifest import MANIFEST, Manifest, read_manifest
from speechboard.files.archive import open_own
from speechboard.files.output import Output
from speechboard.kinds.catalogue import ChallengeName, open_challenge
from speechboard.kinds.challenge import Files, kind_module
from speechboard.kinds.preparing import Prepared
from speechboard.paths import PathName, optional_path
from speechboard.problems import Problem, Refused, SetupError, organiser_input, some


def _earlier_files(folder: Path, split: str, files: Files, force: bool) -> list[str]:
    """Return the earlier reference's files. No other may stay, since it could pass for part of this one."""
    if not folder.is_dir():
        return []
    archive = open_own(folder)
    manifest = read_manifest(archive)
    present = [member.name for member in archive.members if member.name != MANIFEST]
    if others := [name for name in present if name not in (*manifest.files, *files)]:
        raise Refused(Problem(str(folder), f"it already holds other files ({some(others)})", "choose a new folder"))
    if present and manifest.split not in ("", split) and not force:
        fix = "choose a new folder, or add --force to replace it"
        raise Refused(Problem(str(folder), f"it holds the split `{manifest.split}`", fix))
    return present


def prepare(
    challenge: ChallengeName,
    source: PathName,
    *,
    split: str,
    output: PathName,
    baseline: PathName | None = None,
    force: bool = False,
    normalise: str | None = None,
) -> Prepared:
    """Write one split of a corpus download as a reference folder.

    `baseline` has the baseline system's predictions or figures. `force` replaces another split, or edited files.
    """
    opened, folder = open_challenge(challenge, normalise=normalise), Path(output)
    inputs = [Path(source), optional_path(baseline), *opened.settings.files]
    destination = Output(folder, inputs, force, are_results=False)
    module = kind_module(opened.folder.name, "preparing")
    if not module:
        raise SetupError(Problem(opened.folder.name, "this kind reads no corpus", "write its reference folder by hand"))
    with organiser_input():
        prepared: Prepared = module.prepare(
            opened, os.fspath(source), split.strip().casefold(), optional_path(baseline)
        )
        earlier = _earlier_files(folder, prepared.split, prepared.files, force)
    hashes = {name: hashlib.sha256(data).hexdigest() for name, data in sorted(prepared.files.items())}
    manifest = Manifest(prepared.split, files=tuple(hashes), sha256=hashes)
    # The manifest appears first, so that a folder cut short by a kill is seen to be incomplete.
    destination.write(prepared.files | manifest.as_file(), must_go=earlier)
    return prepared

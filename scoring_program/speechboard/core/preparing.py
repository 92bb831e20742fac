"""`prepare`: from a corpus download to a reference folder."""

from pathlib import Path

from speechboard.core.challenge import Challenge, Prepared
from speechboard.core.manifest import Manifest, read_manifest
from speechboard.files.archive import open_own
from speechboard.files.output import publish
from speechboard.problems import Problem, Refused, organiser_input, some


def _replaceable(output: Path) -> tuple[str, ...]:
    """Only an earlier run's files may be there: any other could pass for part of this split."""
    if not output.is_dir():
        return ()
    archive = open_own(output)
    manifest = read_manifest(archive)
    present = tuple(member.name for member in archive.members)
    own = {*manifest.files, *manifest.as_file()} if manifest.files else set()
    if others := [name for name in present if name not in own]:
        raise Refused(Problem(str(output), f"it already holds other files ({some(others)})", "choose a new folder"))
    return tuple(name for name in present if name in manifest.files)


def prepare_reference(challenge: Challenge, source: str, split: str, baseline: Path | None, output: Path) -> Prepared:
    split = split.strip().casefold()
    with organiser_input():
        stale = _replaceable(output)
        prepared = challenge.prepare(source, split, baseline)
    # The manifest appears first, so that a folder cut short by a kill is seen to be incomplete.
    publish(output, prepared.files | Manifest(split, files=tuple(sorted(prepared.files))).as_file(), stale)
    return prepared

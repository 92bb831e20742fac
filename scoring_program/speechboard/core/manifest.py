"""reference.json: where a reference folder came from and, inside a bundle, which phase it serves."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Annotated

from msgspec import Meta

from speechboard.core.files.archive import Archive, Member, file_member
from speechboard.core.files.documents import read_json
from speechboard.core.files.text import json_bytes
from speechboard.core.problems import Problem, Refused, some

MANIFEST = "reference.json"


@dataclass(frozen=True)
class Manifest:
    """The content of reference.json. A folder made by hand has an empty one."""

    split: str = ""
    phase: str = ""
    sealed: bool = False
    files: tuple[str, ...] = ()  # what `prepare` wrote
    sha256: Mapping[str, str] = field(default_factory=dict)  # of those files, as it wrote them
    format: Annotated[int, Meta(le=1, description="A folder that this version of speechboard made")] = 1

    def as_file(self) -> dict[str, bytes]:
        """Return the file's name and bytes."""
        stated = {key: value for key, value in asdict(self).items() if value}
        return {MANIFEST: json_bytes({"format": self.format} | stated)}


def _parse(member: Member) -> Manifest:
    data = member.read().replace(b"\0", b"")
    if b'"format"' not in data or b'"summary"' in data:
        return Manifest()  # notes that happen to have this name
    return read_json(member.text(), member.name, Manifest)


def read_manifest(archive: Archive) -> Manifest:
    """Read the manifest of a reference folder or zip."""
    if archive.is_single_file:
        return Manifest()
    members = archive.named(MANIFEST)
    manifests = [_parse(member) for member in members]
    if any(manifest != manifests[0] for manifest in manifests):
        cause = f"it holds several reference sets ({some(member.name for member in members)})"
        raise Refused(Problem(archive.name, cause, "give the folder of one split", code="several-references"))
    return manifests[0] if manifests else Manifest()


def manifest_beside(file: Path) -> Manifest:
    """Read the manifest of the folder that a single reference file lies in, so that the file keeps its split."""
    for folder in (file.parent, file.resolve().parent):
        if (folder / MANIFEST).is_file():
            return replace(_parse(file_member(folder / MANIFEST)), files=(), sha256={})
    return Manifest()

"""reference.json: where a reference folder came from and, inside a bundle, which phase it serves."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from speechboard.core.files.archive import Archive, Member, file_member
from speechboard.core.files.documents import parse_json
from speechboard.core.files.text import json_bytes
from speechboard.core.problems import Problem, Refused, some

MANIFEST = "reference.json"
_SCHEMA = {
    "type": "object",
    "required": ["format"],
    "properties": {
        "format": {"type": "integer", "maximum": 1, "description": "A folder that this version of speechboard made"},
        "split": {"type": "string"},
        "phase": {"type": "string"},
        "sealed": {"type": "boolean"},
        "files": {"type": "array", "items": {"type": "string"}},
        "sha256": {"type": "object", "additionalProperties": {"type": "string"}},
    },
}


@dataclass(frozen=True)
class Manifest:
    """The content of reference.json. A folder made by hand has an empty one."""

    split: str = ""
    phase: str = ""
    sealed: bool = False
    files: tuple[str, ...] = ()  # what `prepare` wrote
    sha256: Mapping[str, str] = field(default_factory=dict)  # of those files, as it wrote them

    def as_file(self) -> dict[str, bytes]:
        """Return the file's name and bytes."""
        stated = {key: value for key, value in asdict(self).items() if value}
        return {MANIFEST: json_bytes({"format": 1} | stated)}


def _parse(member: Member) -> Manifest:
    data = member.read().replace(b"\0", b"")
    if b'"format"' not in data or b'"summary"' in data:
        return Manifest()  # notes that happen to have this name
    values = parse_json(member.text(), member.name, _SCHEMA)
    return Manifest(
        split=values.get("split", ""),
        phase=values.get("phase", ""),
        sealed=values.get("sealed", False),
        files=tuple(values.get("files", ())),
        sha256=values.get("sha256", {}),
    )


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

"""reference.json: where a reference folder came from and, inside a bundle, which phase it serves."""

from dataclasses import asdict, dataclass

from speechboard.files.archive import Archive
from speechboard.files.documents import parse_json
from speechboard.files.text import json_bytes

MANIFEST = "reference.json"
_SCHEMA = {
    "type": "object",
    "required": ["format"],
    "properties": {
        "format": {"type": "integer", "maximum": 1, "description": "A folder that this version of speechboard made"},
        "split": {"type": "string"},
        "phase": {"enum": ["", "dev", "test"]},
        "sealed": {"type": "boolean"},
        "files": {"type": "array", "items": {"type": "string"}},
    },
}


@dataclass(frozen=True)
class Manifest:
    split: str = ""
    phase: str = ""
    sealed: bool = False
    files: tuple[str, ...] = ()  # what `prepare` wrote

    @property
    def is_final(self) -> bool:
        return (self.phase or self.split) == "test"

    def as_file(self) -> dict[str, bytes]:
        return {MANIFEST: json_bytes({"format": 1} | {key: value for key, value in asdict(self).items() if value})}


def read_manifest(archive: Archive) -> Manifest:
    members = [] if archive.is_single_file else archive.named(MANIFEST)
    if len(members) != 1 or b'"format"' not in members[0].read()[:40].replace(b"\0", b""):
        return Manifest()  # a folder made by hand; its notes may even have this name
    values = parse_json(members[0].text(), members[0].name, _SCHEMA)
    files = tuple(values.get("files", ()))
    return Manifest(values.get("split", ""), values.get("phase", ""), values.get("sealed", False), files)

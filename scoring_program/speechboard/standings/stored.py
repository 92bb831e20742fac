"""standings.json, read back."""

from pathlib import Path
from typing import Any

from speechboard.files.archive import file_member
from speechboard.files.documents import parse_json
from speechboard.problems import organiser_input

STANDINGS_JSON = "standings.json"
_ROW = {"type": "object", "required": ["team", "role", "rank", "review", "file", "digest", "scores"]}
_RANKING = {"type": "object", "required": ["rows"], "properties": {"rows": {"type": "array", "items": _ROW}}}
_SCHEMA = {
    "type": "object",
    "required": ["submissions", "notice", "rankings"],
    "properties": {"rankings": {"type": "object", "additionalProperties": _RANKING}},
}


def read_standings(file: Path) -> dict[str, Any]:
    with organiser_input():
        standings: dict[str, Any] = parse_json(file_member(file).text(), str(file), _SCHEMA)
    return standings

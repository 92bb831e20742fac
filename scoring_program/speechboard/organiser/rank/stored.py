"""standings.json, read back."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from speechboard.core.files.archive import file_member
from speechboard.core.files.documents import parse_json
from speechboard.core.problems import organiser_input
from speechboard.organiser.rank.prizes import Gap, RankingRow, Role
from speechboard.organiser.rank.standings import Origin

_TEXT = {"type": "string"}
_PAIR = {"type": ["array", "null"], "items": {"type": "number"}, "minItems": 2, "maxItems": 2}
_GAP = {"type": ["object", "null"], "required": ["against", "difference"], "properties": {"interval": _PAIR}}
_ROW = {
    "type": "object",
    "required": ["team", "role", "score", "rank", "review", "file", "digest", "scores"],
    "properties": {
        "team": _TEXT,
        "role": {"enum": [role.value for role in Role]},
        "rank": {"type": ["integer", "null"]},
        "score": {"type": ["number", "null"]},
        "id": {"type": ["integer", "null"]},
        "file": _TEXT,
        "scores": {"type": "object", "additionalProperties": {"type": "number"}},
        "unscored": {"type": "array", "items": _TEXT},
        "interval": _PAIR,
        "rank_range": _PAIR,
        "next": _GAP,
        "baseline": _GAP,
    },
}
_RANKING = {"type": "object", "required": ["rows"], "properties": {"rows": {"type": "array", "items": _ROW}}}
_UPLOAD = {
    "type": "object",
    "required": ["id", "account", "fate"],
    "properties": {"id": {"type": ["integer", "null"]}, "account": _TEXT, "fate": _TEXT},
}
_ORIGIN = {
    "type": "object",
    "required": ["competition", "phase_id", "titles", "needs"],
    "properties": {
        "competition": _TEXT,
        "phase_id": {"type": "integer"},
        "titles": {"type": "object", "additionalProperties": _TEXT},
        "needs": {"type": "object", "additionalProperties": {"type": "array", "items": _TEXT}},
    },
}
_SCHEMA = {
    "type": "object",
    "required": ["submissions", "notice", "rankings"],
    "properties": {
        "submissions": _TEXT,
        "rankings": {"type": "object", "additionalProperties": _RANKING},
        "uploads": {"type": "array", "items": _UPLOAD},
        "site": _ORIGIN,
        "interim": {"type": "boolean"},
    },
}


@dataclass(frozen=True)
class StoredStandings:
    """The rankings in a standings.json, and where their uploads lie."""

    title: str
    signature: str
    notice: str
    submissions: Path
    rankings: Mapping[str, tuple[RankingRow, ...]]  # by task
    columns: Mapping[str, str] = field(default_factory=dict)  # each ranking's column, by task
    accounts: Mapping[int, str] = field(default_factory=dict)  # by upload
    fates: Mapping[int, str] = field(default_factory=dict)  # by upload
    origin: Origin | None = None
    is_interim: bool = False

    @property
    def rows(self) -> list[RankingRow]:
        """The rows of every ranking."""
        rows: list[RankingRow] = []
        for ranking in self.rankings.values():
            rows += ranking
        return rows


def _pair(values: list[Any] | None) -> tuple[Any, Any] | None:
    return (values[0], values[1]) if values else None


def _gap(values: dict[str, Any] | None) -> Gap | None:
    if values is None:
        return None
    return Gap(values["against"], values["difference"], _pair(values.get("interval")), values.get("p_value"))


def _row(values: dict[str, Any]) -> RankingRow:
    known = {each.name: values[each.name] for each in fields(RankingRow) if each.name in values}
    known["role"] = Role(values["role"])
    known["unscored"] = tuple(values.get("unscored", ()))
    for key in ("interval", "rank_range"):
        known[key] = _pair(values.get(key))
    for key in ("next", "baseline"):
        known[key] = _gap(values.get(key))
    return RankingRow(**known)


def open_standings(file: Path) -> StoredStandings:
    """Read a standings.json into typed values."""
    with organiser_input():
        values = parse_json(file_member(file).text(), str(file), _SCHEMA)
    uploads = [upload for upload in values.get("uploads", []) if upload["id"] is not None]
    site = values.get("site")
    return StoredStandings(
        title=values.get("title", ""),
        signature=values.get("signature", ""),
        notice=values["notice"],
        submissions=(file.resolve().parent / values["submissions"]).resolve(),
        rankings={key: tuple(map(_row, ranking["rows"])) for key, ranking in values["rankings"].items()},
        columns={key: ranking.get("score", key) for key, ranking in values["rankings"].items()},
        accounts={upload["id"]: upload["account"] for upload in uploads},
        fates={upload["id"]: upload["fate"] for upload in uploads},
        origin=Origin(site["competition"], site["phase_id"], site["titles"], site["needs"]) if site else None,
        is_interim=values.get("interim", False),
    )

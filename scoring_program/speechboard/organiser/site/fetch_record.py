"""fetched.json: what `fetch` saw on the site. It lies among the downloads, where `rank` reads it."""

from dataclasses import asdict, dataclass, fields
from datetime import UTC, datetime
from typing import Any

from speechboard.core.files.archive import Member
from speechboard.core.files.documents import parse_json
from speechboard.core.files.text import json_bytes
from speechboard.core.problems import Problem, SetupError, organiser_input, shorten

FETCH_RECORD = "fetched.json"


@dataclass(frozen=True)
class FetchedUpload:
    """One upload's record."""

    id: int
    owner: str
    submitted: datetime
    state: str  # in the site's words
    organisation: str = ""  # known only once the upload has been seen on the leaderboard
    file: str = ""  # empty until it is saved
    sha256: str = ""  # of the file as it was first saved
    is_deleted: bool = False
    changed_to: str = ""  # the SHA-256 of another file that the site gave later


@dataclass(frozen=True)
class FetchRecord:
    """The uploads of one phase of one competition."""

    competition: str  # its address, without the secret key
    phase_id: int
    phase_name: str
    phase_end: datetime | None
    organisers: tuple[str, ...]
    uploads: tuple[FetchedUpload, ...]
    fetched_at: datetime | None = None  # the record has every upload from before this second


def _all_required(**properties: Any) -> dict[str, Any]:
    return {"type": "object", "required": list(properties), "properties": properties}


_TEXT, _NUMBER = {"type": "string"}, {"type": "integer"}
_UPLOAD = _all_required(
    **dict.fromkeys(("owner", "submitted", "state", "organisation", "sha256", "changed_to"), _TEXT),
    id=_NUMBER,
    file={"type": "string", "pattern": r"^(\d+_[^/\\\x00]*)?$"},
    is_deleted={"type": "boolean"},
)
_SCHEMA = _all_required(
    format={"const": 1},
    competition=_TEXT,
    phase_id=_NUMBER,
    phase_name=_TEXT,
    phase_end={"type": ["string", "null"]},
    organisers={"type": "array", "items": _TEXT},
    uploads={"type": "array", "items": _UPLOAD},
)
_SCHEMA["properties"]["fetched_at"] = {"type": ["string", "null"]}


def record_bytes(record: FetchRecord) -> bytes:
    """Return the content of fetched.json."""
    uploads = [asdict(upload) | {"submitted": upload.submitted.isoformat()} for upload in record.uploads]
    end = record.phase_end.isoformat() if record.phase_end else None
    fetched_at = record.fetched_at.isoformat() if record.fetched_at else None
    return json_bytes({"format": 1, **asdict(record), "phase_end": end, "uploads": uploads, "fetched_at": fetched_at})


def moment_with_zone(text: str) -> datetime | None:
    """Read a time as UTC. Without its zone it gives none, since the program that dropped it may have shifted it."""
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        return None
    return moment.astimezone(UTC) if moment.tzinfo else None


def _moment(text: str) -> datetime:
    if moment := moment_with_zone(text):
        return moment
    raise SetupError(
        Problem(FETCH_RECORD, f"`{shorten(text)}` is not a time with its zone", "undo the edit", code="invalid-date")
    )


def _upload(values: dict[str, Any]) -> FetchedUpload:
    known = {field.name: values[field.name] for field in fields(FetchedUpload)}
    known["submitted"] = _moment(values["submitted"])
    return FetchedUpload(**known)


def read_record(file: Member) -> FetchRecord:
    """Read a fetched.json."""
    with organiser_input():
        values = parse_json(file.text(), file.name, _SCHEMA)
    uploads = tuple(map(_upload, values["uploads"]))
    if len({upload.id for upload in uploads}) < len(uploads):
        raise SetupError(Problem(file.name, "it records an upload twice", "undo the edit", code="duplicate-upload"))
    return FetchRecord(
        competition=values["competition"],
        phase_id=values["phase_id"],
        phase_name=values["phase_name"],
        phase_end=None if values["phase_end"] is None else _moment(values["phase_end"]),
        organisers=tuple(values["organisers"]),
        uploads=uploads,
        fetched_at=_moment(values["fetched_at"]) if values.get("fetched_at") else None,
    )

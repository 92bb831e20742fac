"""fetched.json: what `fetch` saw on the site. It lies among the downloads, where `rank` reads it."""

from datetime import UTC, datetime
from typing import Annotated, Literal

import msgspec
from msgspec import Meta
from msgspec.structs import replace

from speechboard.core.files.archive import Member
from speechboard.core.files.documents import read_json, write_json
from speechboard.core.problems import Problem, SetupError, organiser_input

FETCH_RECORD = "fetched.json"

# The pattern lets the schema name a faulty time by its key and line.
_TIME_WITH_ZONE = {"pattern": r"^\d{4}-\d\d-\d\d[T ][\d:.]+(Z|[-+][\d:]+)$"}
_Moment = Annotated[
    datetime,
    Meta(tz=True, description="A time with its zone, such as 2027-03-31T11:59:00Z", extra_json_schema=_TIME_WITH_ZONE),
]
_FileName = Annotated[str, Meta(pattern=r"^(\d+_[^/\\\x00]*)?$")]  # it can't lead out of the folder


class FetchedUpload(msgspec.Struct, frozen=True):
    """One upload's record."""

    id: int
    owner: str
    submitted: _Moment
    state: str  # in the site's words
    organisation: str  # known only once the upload has been seen on the leaderboard
    file: _FileName  # empty until it is saved
    sha256: str  # of the file as it was first saved
    is_deleted: bool
    changed_to: str  # the SHA-256 of another file that the site gave later

    @classmethod
    def unsaved(cls, number: int, owner: str, submitted: datetime, state: str) -> "FetchedUpload":
        """Return the record of an upload that has only been listed."""
        return cls(
            number, owner, submitted, state, organisation="", file="", sha256="", is_deleted=False, changed_to=""
        )


class FetchRecord(msgspec.Struct, frozen=True):
    """The uploads of one phase of one competition."""

    format: Literal[1]
    competition: str  # its address, without the secret key
    phase_id: int
    phase_name: str
    phase_end: _Moment | None
    organisers: tuple[str, ...]
    uploads: tuple[FetchedUpload, ...]
    fetched_at: _Moment | None = None  # the record has every upload from before this second


def read_record(file: Member) -> FetchRecord:
    """Read a fetched.json, with its times in UTC."""
    with organiser_input():
        record = read_json(file.text(), file.name, FetchRecord)
    ids = {upload.id for upload in record.uploads}
    if len(ids) < len(record.uploads):
        raise SetupError(Problem(file.name, "it records an upload twice", "undo the edit", code="duplicate-upload"))
    uploads = [replace(upload, submitted=upload.submitted.astimezone(UTC)) for upload in record.uploads]
    return replace(
        record,
        uploads=tuple(uploads),
        phase_end=record.phase_end and record.phase_end.astimezone(UTC),
        fetched_at=record.fetched_at and record.fetched_at.astimezone(UTC),
    )


def record_bytes(record: FetchRecord) -> bytes:
    """Return the content of fetched.json. Its times end in `+00:00`, where msgspec would write `Z`."""
    values = msgspec.to_builtins(record, builtin_types=[datetime])
    for upload in values["uploads"]:
        upload["submitted"] = upload["submitted"].isoformat()
    for key in ("phase_end", "fetched_at"):
        values[key] = values[key] and values[key].isoformat()
    return write_json(values)


def moment_with_zone(text: str) -> datetime | None:
    """Read a time as UTC. Without its zone it gives none, since the program that dropped it may have shifted it."""
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        return None
    return moment.astimezone(UTC) if moment.tzinfo else None

"""What the site recorded of each upload. A download's name has no hour and no state.

The records come from `fetch`, and else from the site's export: any table whose header has `Created When` and
another of the export's columns.
"""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from enum import Enum, auto

from speechboard.core.files.archive import ARCHIVE_SUFFIXES, Member
from speechboard.core.problems import Problem, Refused, SetupError, organiser_input, shorten
from speechboard.organiser.site.fetch_record import FETCH_RECORD, FetchRecord, moment_with_zone

_COLUMNS = ("Submission ID", "File Name", "Owner", "Created When", "Status", "Phase")
_TIME_COLUMN = "Created When"
_SEPARATORS = ",;\t|"
_DELETED = "Deleted File"
_HEADER_LINES = 5  # a spreadsheet may put a title above
_HEADER_CHARACTERS = 5_000
_LARGEST_EXPORT = 50_000_000
_FIX = 'use "Download as CSV" on the site again, and keep the file as it comes'


class State(Enum):
    """How the site's run of an upload ended."""

    ACCEPTED = auto()
    FAILED = auto()  # or cancelled
    PENDING = auto()


_STATES = dict.fromkeys(("submitting", "submitted", "preparing", "running", "scoring", "none"), State.PENDING)
_STATES |= {"finished": State.ACCEPTED, "failed": State.FAILED, "cancelled": State.FAILED}


@dataclass(frozen=True)
class UploadRecord:
    """The site's record of one upload."""

    id: int
    owner: str
    submitted: datetime
    state: State
    phase_name: str
    is_deleted: bool = False


SiteRecords = Mapping[int, UploadRecord]  # by id


@dataclass(frozen=True)
class _Header:
    lines_above: int
    separator: str
    headings: list[str]  # in lower case


def site_records(exports: Iterable[Member], fetched: FetchRecord | None) -> SiteRecords:
    """Return the record of each upload. Where `fetch` and an export both have one, that of `fetch` counts."""
    records = dict(_read_exports(exports))
    if fetched:
        records.update(_fetched_records(fetched))
    return records


def is_export(file: Member) -> bool:
    """Tell the site's CSV export, even a faulty one, by its header, since the site gives the file no name."""
    if file.size > _LARGEST_EXPORT or file.base_name.endswith(ARCHIVE_SUFFIXES):
        return False
    try:
        text = file.text()
    except Refused:
        text = file.read().decode(errors="replace")  # if it is an export, reading it will name the fault
    return _header(text) is not None


def _fetched_records(fetched: FetchRecord) -> SiteRecords:
    """Return what `fetch` recorded of each upload."""
    records = {}
    for upload in fetched.uploads:
        state = _STATES.get(upload.state.casefold())
        if state is None:
            cause = f"`{shorten(upload.state)}` is not one of the site's states"
            raise SetupError(Problem(FETCH_RECORD, cause, "run `fetch` again", code="unknown-state"))
        is_gone = upload.is_deleted and not upload.file  # a saved entry still counts after its owner deletes it
        records[upload.id] = UploadRecord(upload.id, upload.owner, upload.submitted, state, fetched.phase_name, is_gone)
    return records


def _read_exports(files: Iterable[Member]) -> SiteRecords:
    """Read the site's "Download as CSV" files, which must agree where they overlap."""
    records: dict[int, UploadRecord] = {}
    for file in files:
        try:
            with organiser_input():
                found = list(_records_in(file))
        except csv.Error as error:
            raise SetupError(Problem(file.name, f"it is not valid CSV ({error})", _FIX, code="invalid-csv")) from None
        for record in found:
            if records.setdefault(record.id, record) != record:
                cause = f"the upload {record.id} is recorded twice, in different ways"
                raise SetupError(Problem(file.name, cause, "keep only the newest export", code="duplicate-upload"))
    return records


def _records_in(file: Member) -> Iterator[UploadRecord]:
    text = file.text()
    header = _header(text)
    assert header, "`is_export` found it"
    header_line = header.lines_above + 1
    if missing := [f"`{name}`" for name in _COLUMNS if name.casefold() not in header.headings]:
        cause = f"it has the times of the site's export, but lacks the column {', '.join(missing)}"
        fix = f"{_FIX}, with the columns {', '.join(_COLUMNS)}; if it is no export, take it out of the downloads"
        raise SetupError(Problem(file.name, cause, fix, header_line, code="missing-column"))
    body = "\n".join(text.split("\n")[header_line:])
    rows = csv.reader(io.StringIO(body), delimiter=header.separator, skipinitialspace=True, strict=True)
    for row in rows:
        by_heading = dict(zip(header.headings, row, strict=False))
        cells = [by_heading.get(name.casefold(), "").strip() for name in _COLUMNS]
        if any(cells):
            yield _record(cells, file.name, header_line + rows.line_num)


def _header(text: str) -> _Header | None:
    """Find the line that names the export's column of times, and another of its columns."""
    known = {name.casefold() for name in _COLUMNS}
    for lines_above, line in enumerate(text[:_HEADER_CHARACTERS].split("\n")[:_HEADER_LINES]):
        for separator in _SEPARATORS:
            headings = [cell.strip().strip('"').strip().casefold() for cell in line.split(separator)]
            if _TIME_COLUMN.casefold() in headings and len(known.intersection(headings)) > 1:
                return _Header(lines_above, separator, headings)
    return None


def _record(cells: list[str], file: str, line: int) -> UploadRecord:
    number, name, owner, time, status, phase = cells
    submitted = moment_with_zone(time)
    if not re.fullmatch("[0-9]{1,18}", number):
        cause = f"`{shorten(number)}` is not a submission's id"
        code = "invalid-value"
    elif submitted is None:
        cause = f"`{shorten(time)}` is not a time with its zone, such as 2027-03-31T11:59:00Z"
        code = "invalid-date"
    elif status.casefold() not in _STATES:
        cause = f"`{shorten(status)}` is not one of the site's states"
        code = "unknown-state"
    else:
        return UploadRecord(int(number), owner, submitted, _STATES[status.casefold()], phase, name == _DELETED)
    raise SetupError(Problem(file, cause, _FIX, line, code=code))

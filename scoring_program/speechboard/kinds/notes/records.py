"""Reading notes or transcripts: one JSON file of records, or a text file for each id."""

import json
import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from speechboard.core.files.archive import NO_LIMITS, Limits, Member
from speechboard.core.files.documents import Checker, load_schema
from speechboard.core.files.names import KnownNames, bare_name
from speechboard.core.files.records import Record, collect_texts, json_records, reads_as_text
from speechboard.core.files.text import json_lines, without_surrogates
from speechboard.core.problems import SHOWN_PROBLEMS, Findings, Problem, Refused
from speechboard.core.texts import Columns, further_columns

SUMMARIES = "summaries.jsonl"  # the usual name of a submission's notes
SUMMARY, TRANSCRIPT = "summary", "transcript"
HARNESS_FILES = ("summary.json", "concept_per_dialog.jsonl", "rouge_per_dialog.jsonl")
EXAMPLE_NOTE = "S: A made-up complaint of cough.\nO: Not examined.\nA: None made.\nP: Replace this note with yours."


def id_of(member: Member) -> str:
    """Return the id that a text file is named for."""
    return re.sub(r"(\.soap|\.transcript|\.txt)?\.txt\Z", "", member.parts[-1].strip(), flags=re.IGNORECASE)


@cache
def _record_checker(key: str) -> Checker:
    schema = load_schema(Path(__file__).with_name("schemas") / "submission.schema.json")
    properties = {"id": schema["properties"]["id"], key: schema["properties"][SUMMARY]}
    return Checker(schema | {"required": list(properties), "properties": properties})


def _is_record(value: Any, key: str) -> bool:
    """Tell whether a value fits the schema, without the cost of validating it."""
    if not isinstance(value, dict) or not isinstance(value.get(key, 0), str | None):
        return False
    name = value.get("id")
    return type(name) in (str, int) or (isinstance(name, float) and name.is_integer())


def _id_in(record: dict[str, Any]) -> str:
    return without_surrogates(record["id"]) if isinstance(record["id"], str) else str(int(record["id"]))


def _file_records(
    member: Member, key: str, limits: Limits, findings: Findings, known: KnownNames | None
) -> list[Record]:
    """Read a file's records. The official baseline appends when it is resumed, so its last attempt counts."""
    records: dict[int, Record] = {}
    attempts: dict[str, int] = {}  # where each id's latest record with a `success` field is
    repeated: set[str] = set()
    ids_suffice = known is None
    values = json_records(member.text(limits), member.name, limits.lines, findings)
    for index, (line, value) in enumerate(values):
        if isinstance(value, dict) and (value.get(key) != value.get(key) or (ids_suffice and key not in value)):
            value[key] = None  # NaN is how pandas and json.dumps spell a missing text
        if not _is_record(value, key):
            unshown = Problem(member.name, "the record is not valid", "see the schema", line, code="invalid-record")
            explain = findings.total < SHOWN_PROBLEMS
            for problem in _record_checker(key).problems(value, member.name, {(): line}) if explain else [unshown]:
                findings.add(problem)
            continue
        name = _id_in(value)
        records[index] = line, name, without_surrogates(value[key] or "")
        if name in attempts:
            del records[attempts.pop(name)]
            repeated.add(name)
        if "success" in value:
            attempts[name] = index
    if repeated:
        message = f"Ids appear again, as after a resumed run, and the last record of each counts ({len(repeated):,})"
        shown = [name for name in sorted(repeated) if known and known.find(name)]
        findings.warn(message, *shown)
    return list(records.values())


def read_fields(member: Member, known: KnownNames) -> Columns:
    """Read the further fields of a reference's records: those that hold one text, number or truth value."""
    fields: dict[str, dict[str, str]] = {}
    for _, record in json_records(member.text(), member.name, NO_LIMITS.lines, Findings()):
        name = known.find(_id_in(record)) if _is_record(record, SUMMARY) else None
        if name is None:
            continue
        for key, value in record.items():
            is_stated = isinstance(value, str | int | float) and value == value  # NaN is how pandas spells a gap
            if is_stated and key not in ("id", SUMMARY, TRANSCRIPT):
                text = value if isinstance(value, str) else json.dumps(value)
                fields.setdefault(without_surrogates(key), {})[name] = without_surrogates(text)
    return further_columns(fields)


def check_own_id(name: str, file: str, line: int | None = None) -> None:
    """Refuse an organiser's id that may be a text, since a sealed bundle holds the ids."""
    if reads_as_text(name):
        raise Refused(
            Problem(
                file, "an id has so many words that it may be a text", "give it a short id", line, code="text-as-id"
            )
        )


def read_texts(
    sources: Sequence[Member], is_folder: bool, key: str, known: KnownNames | None, limits: Limits, findings: Findings
) -> dict[str, str]:
    """Read each id's text, from one file of records or a folder's text files. Without `known`, they define the ids."""
    first = sources[0]
    records: list[Record] = []
    if not is_folder:
        file = first.name
        with findings.gathering():
            records += _file_records(first, key, limits, findings, known)
    else:
        file = "/".join([*first.parts[:-1], "<id>.txt"])
        for member in sources:
            with findings.gathering():
                records.append((0, id_of(member), member.text(limits)))
    if known is None:
        records = [(line, bare_name(name), text) for line, name, text in records]
        for line, name, _ in records:
            with findings.gathering():
                check_own_id(name, file, line)
        findings.refuse_if_any()
        known = KnownNames([name for _, name, _ in records])
    return collect_texts(records, known, file, limits, findings, comparable=str.strip)


def records_file(texts: dict[str, str], key: str = SUMMARY) -> bytes:
    """Write texts as JSON Lines."""
    return json_lines([{"id": name, key: text} for name, text in texts.items()])

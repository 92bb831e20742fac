"""Finding and reading notes or transcripts: one JSON file of records, or a text file for each id."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from speechboard.core.manifest import MANIFEST
from speechboard.core.uploads import DECLARATION
from speechboard.files.archive import Limits, Member
from speechboard.files.json_records import json_records
from speechboard.files.names import KnownNames, bare_name
from speechboard.files.records import Record, collect_texts
from speechboard.files.schema import Checker, load_schema
from speechboard.files.text import json_lines, without_surrogates
from speechboard.problems import SHOWN_PROBLEMS, Findings, Problem, Refused, some

SUMMARY, TRANSCRIPT = "summary", "transcript"
HARNESS_FILES = ("summary.json", "concept_per_dialog.jsonl", "rouge_per_dialog.jsonl")
_JSON_SUFFIXES = (".jsonl", ".json", ".ndjson")
_DOCUMENT_SUFFIXES = (".ipynb", ".md", ".py", ".html", ".pdf", ".log")
_BYSTANDERS = {DECLARATION, MANIFEST, "scores.json", "report.json", *HARNESS_FILES}
_DOCUMENT_NAMES = re.compile(r"(readme|licen[cs]e|requirements|description|paper)\b")
_JSON_START = re.compile(rb"[\s\xef\xbb\xbf\xfe\xff]*[\[{]")


def holds_records(member: Member, key: str) -> bool:
    """By content, since the file may have any name. NUL bytes go, so that UTF-16 reads as ASCII."""
    if member.base_name.endswith(_DOCUMENT_SUFFIXES) or member.base_name == DECLARATION:
        return False
    data = member.read().replace(b"\0", b"")
    is_json = member.base_name.endswith(_JSON_SUFFIXES) or _JSON_START.match(data)
    return bool(is_json and re.search(rb'"%b"\s*:\s*(?:"|null)' % key.encode(), data) and re.search(rb'"id"\s*:', data))


def _id_of(member: Member) -> str:
    return re.sub(r"(\.soap|\.transcript|\.txt)?\.txt\Z", "", member.parts[-1].strip(), flags=re.IGNORECASE)


def _is_text_note(member: Member) -> bool:
    return member.base_name.endswith(".txt") and not _DOCUMENT_NAMES.match(member.base_name)


def find_sources(members: Sequence[Member], key: str, known: KnownNames | None, findings: Findings) -> list[Member]:
    """One file of records, or the text files, or nothing."""
    texts = [member for member in members if _is_text_note(member)]
    by_id = {member.name for member in texts if known and known.find(_id_of(member))}
    files = [member for member in members if member.name not in by_id and holds_records(member, key)]
    maybe = [m for m in members if m.base_name.endswith(_JSON_SUFFIXES) and m.base_name not in _BYSTANDERS]
    maybe = [member for member in maybe if not member.base_name.endswith(".schema.json")]
    if not files and not by_id:
        files = [member for member in maybe if not member.base_name.endswith(".json")] or (
            [] if texts and not known else maybe
        )
    if len(files) > 1 or (files and by_id):
        candidates = some([*(member.name for member in files), *sorted(by_id)[:1]])
        raise Refused(Problem(candidates, f"more than one file could hold the {key} texts", "keep one"))
    for member in maybe:
        if known and not member.base_name.endswith(".json") and member.name not in {file.name for file in files}:
            findings.warn(f"Files without `id` and `{key}` were not read", member.name)
    return files or texts or [member for member in members if len(members) == 1 and member.base_name not in _BYSTANDERS]


@cache
def _record_checker(key: str) -> Checker:
    schema = load_schema(Path(__file__).with_name("schemas") / "submission.schema.json")
    properties = {"id": schema["properties"]["id"], key: schema["properties"][SUMMARY]}
    return Checker(schema | {"required": list(properties), "properties": properties})


def _is_record(value: Any, key: str) -> bool:
    """What the schema says, without its cost."""
    if not isinstance(value, dict) or not isinstance(value.get(key, 0), str | None):
        return False
    name = value.get("id")
    return type(name) in (str, int) or (isinstance(name, float) and name.is_integer())


def _file_records(member: Member, key: str, limits: Limits, findings: Findings, ids_suffice: bool) -> Iterator[Record]:
    failed: dict[str, Record] = {}
    succeeded = set()
    for line, value in json_records(member.text(limits), member.name, limits.lines, findings):
        if isinstance(value, dict) and (value.get(key) != value.get(key) or (ids_suffice and key not in value)):
            value[key] = None  # NaN is how pandas and json.dumps spell a missing text
        if not _is_record(value, key):
            unshown = Problem(member.name, "the record is not valid", "see the schema", line)
            explain = findings.total < SHOWN_PROBLEMS
            for problem in _record_checker(key).problems(value, member.name, {(): line}) if explain else [unshown]:
                findings.add(problem)
            continue
        name = without_surrogates(value["id"]) if isinstance(value["id"], str) else str(int(value["id"]))
        record = line, name, without_surrogates(value[key] or "")
        # The official baseline, when resumed, appends a new attempt and leaves the failed one in place.
        if value.get("success") is False and not record[2].strip():
            failed[name] = record
        else:
            succeeded.add(name)
            yield record
    yield from (record for name, record in failed.items() if name not in succeeded)


def read_texts(
    sources: Sequence[Member], key: str, known: KnownNames | None, limits: Limits, findings: Findings
) -> dict[str, str]:
    """With no known names, the sources define them."""
    first = sources[0]
    is_one_file = not first.base_name.endswith(".txt") or (
        len(sources) == 1 and not (known and known.find(_id_of(first))) and holds_records(first, key)
    )
    records: list[Record] = []
    if is_one_file:
        file = first.name
        with findings.gathering():
            records += _file_records(first, key, limits, findings, ids_suffice=known is None)
    else:
        file = "/".join([*first.parts[:-1], "<id>.txt"])
        for member in sources:
            with findings.gathering():
                records.append((0, _id_of(member), member.text(limits)))
    if known is None:
        records = [(line, bare_name(name), text) for line, name, text in records]
        known = KnownNames(name for _, name, _ in records)
    return collect_texts(records, known, file, limits, findings, essence=str.strip)


def records_file(texts: dict[str, str], key: str = SUMMARY) -> bytes:
    return json_lines([{"id": name, key: text} for name, text in texts.items()])

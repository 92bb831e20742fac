"""A reference folder of notes: references.jsonl, and perhaps transcripts.jsonl and baseline.jsonl."""

import re
from collections.abc import Sequence

from speechboard.core.challenge import Files
from speechboard.core.files.archive import NO_LIMITS, Archive, Member
from speechboard.core.files.mentions import searchable_text
from speechboard.core.files.names import KnownNames
from speechboard.core.manifest import MANIFEST, read_manifest
from speechboard.core.problems import Findings, Problem, Refused, some
from speechboard.core.texts import Reference
from speechboard.kinds.notes.edition import NOTES
from speechboard.kinds.notes.records import SUMMARY, TRANSCRIPT, read_fields, read_texts, records_file

REFERENCES, TRANSCRIPTS, BASELINE = "references.jsonl", "transcripts.jsonl", "baseline.jsonl"
ENTITY_CACHE = "entities.cache"
# In a folder of <id>.txt, which defines the ids, nothing else could tell these from notes.
_DOCUMENT = re.compile(r"(readme|licen[cs]e|requirements|description|paper|system\.json)\b")


def _role(member: Member) -> str:
    names = [part.casefold().partition(".")[0] for part in member.parts]
    if "baseline" in names:
        return BASELINE
    return TRANSCRIPTS if "transcripts" in names or member.base_name.endswith(".transcript.txt") else REFERENCES


def _with_role(archive: Archive, role: str) -> Sequence[Member]:
    if archive.is_single_file:
        return archive.members
    return [m for m in archive.named(role) if _role(m) == role] or [m for m in archive.members if _role(m) == role]


def _holds_records(member: Member, key: str) -> bool:
    """Tell a file of records by its content, since it may have any name."""
    text = searchable_text(member, NO_LIMITS)
    has_keys = re.search(rf'"{key}"\s*:\s*(?:"|null)', text) and re.search(r'"id"\s*:', text)
    return text.lstrip()[:1] in ("{", "[") and bool(has_keys)


def _read_texts(members: Sequence[Member], key: str, known: KnownNames | None, findings: Findings) -> dict[str, str]:
    """Read an organiser's texts: the one file of records, or else the text files."""
    files = [member for member in members if _holds_records(member, key)]
    texts = [
        member for member in members if member.base_name.endswith(".txt") and not _DOCUMENT.match(member.base_name)
    ]
    if not files:
        files = [member for member in members if member.base_name.endswith((".jsonl", ".ndjson"))]
    if not files and not texts and len(members) == 1 and members[0].base_name != MANIFEST:
        files = list(members)
    if len(files) > 1:
        raise Refused(
            Problem(
                some(file.name for file in files),
                f"each could hold the {key} texts",
                "give one",
                code="references-differ",
            )
        )
    if not files and not texts:
        return {}
    return read_texts(files or texts, not files, key, known, NO_LIMITS, findings)


def _read_own(members: Sequence[Member], key: str, name: str) -> dict[str, str]:
    findings = Findings()
    texts = _read_texts(members, key, None, findings)
    if not texts and not findings.problems:
        fix = f"give JSON Lines with `id` and `{key}`, or a file <id>.txt for each; `speechboard prepare` makes them"
        findings.add(Problem(name, f"it has no {key} texts", fix, code="empty-reference"))
    findings.refuse_if_any()
    return dict(sorted(texts.items()))


def read_baseline(members: Sequence[Member], notes: dict[str, str], findings: Findings) -> dict[str, str]:
    """Read the baseline's note for each reference note, if it has any."""
    found = _read_texts(members, SUMMARY, KnownNames(notes), findings)
    if found and len(found) < len(notes):
        findings.warn(f"The baseline lacks {len(notes) - len(found):,} notes, which count as empty.")
    findings.refuse_if_any()
    return {name: found.get(name, "") for name in notes} if found else {}


def read_reference(archive: Archive) -> Reference:
    """Read the reference notes, and the baseline's beside them."""
    notes = _read_own(_with_role(archive, REFERENCES), SUMMARY, archive.name)
    blank = [name for name, note in notes.items() if not note.strip()]
    if 0 < len(blank) < len(notes):
        raise Refused(
            Problem(
                archive.name,
                f"some reference notes have no text: {some(blank)}",
                "fill them in, or remove them",
                code="incomplete-reference",
            )
        )
    records = [member for member in _with_role(archive, REFERENCES) if _holds_records(member, SUMMARY)]
    fields = read_fields(records[0], KnownNames(notes)) if records else {}
    findings = Findings()
    baseline = {} if archive.is_single_file else read_baseline(_with_role(archive, BASELINE), notes, findings)
    return Reference(
        archive.name,
        {NOTES: notes},
        read_manifest(archive),
        {NOTES: baseline} if baseline else {},
        cached=next((member.read() for member in archive.named(ENTITY_CACHE)), b""),
        warnings=findings.warnings(),
        columns={NOTES: fields} if fields else {},
    )


def read_transcripts(archive: Archive) -> dict[str, str]:
    """Read each visit's transcript."""
    members = _with_role(archive, TRANSCRIPTS) or [m for m in archive.members if _role(m) == REFERENCES]
    transcripts = _read_own(members, TRANSCRIPT, archive.name)
    if blank := [name for name, text in transcripts.items() if not text.strip()]:
        fix = f"give each a `{TRANSCRIPT}`, or remove them"
        raise Refused(
            Problem(archive.name, f"some visits have no transcript: {some(blank)}", fix, code="incomplete-reference")
        )
    return transcripts


def reference_files(reference: Reference) -> Files:
    """Write the files that a scoring program needs."""
    return {REFERENCES: records_file(dict(reference.subsets[NOTES]))}

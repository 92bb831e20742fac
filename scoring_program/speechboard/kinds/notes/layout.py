"""Which file of an upload holds the notes, and which are handed in beside them. Only the reference's ids decide it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

from speechboard.core.files.archive import ARCHIVE_SUFFIXES, MEGABYTE, Limits, Member
from speechboard.core.files.mentions import Mentions, are_texts_for, joined_files, searchable_text, without_boilerplate
from speechboard.core.files.names import AUDIO_SUFFIXES
from speechboard.core.problems import Findings, Problem, some
from speechboard.core.texts import Reference
from speechboard.core.uploads import DECLARATION_NAMES, InnerPath, lies_in, wrapper_depth
from speechboard.kinds.notes.edition import NOTES
from speechboard.kinds.notes.records import EXAMPLE_NOTE, SUMMARIES, SUMMARY, id_of, read_texts
from speechboard.kinds.notes.reference import REFERENCES

_RAW_STARTS = ("raw", "trace")
_SCRIPT_START = "extract"
_SCRIPT_SUFFIXES = (".py", ".sh")
_MAKEFILE = "makefile"
_CORPUS_SUFFIXES = (".soap.txt", ".transcript.txt")
_RAW_ROLE = "handed in as the raw output"
_SCRIPT_ROLE = "handed in as the extraction script"
_HAS_ID = re.compile(r'"id"\s*+:\s*+["\d]')
_HAS_SUMMARY = re.compile(rf'"{SUMMARY}"\s*+:')
_MOST_RIVALS = 20  # so that thousands of files take no quadratic time
_HOW_TO_WRITE = f"write your notes into {SUMMARIES}, as JSON Lines with `id` and `{SUMMARY}`"


class _Worth(IntEnum):
    """How strong a claim a file has to be the entry."""

    BLANK = 0
    KIT_EXAMPLE = 1
    RAW_OUTPUT = 2
    OTHER_IDS = 3
    OWN = 4  # it has notes for this reference's ids, or a fault that may hide them


@dataclass
class NotesSource:
    """A file of records, or the files <id>.txt of one folder. It is read when first asked."""

    members: Sequence[Member]
    is_folder: bool
    names_known_ids: bool
    reference: Reference
    limits: Limits

    @property
    def folder(self) -> InnerPath:
        """The folder that holds the file or files."""
        return self.members[0].parts[:-1]

    @property
    def path(self) -> InnerPath:
        """The path of the file or folder."""
        return self.folder if self.is_folder else self.members[0].parts

    @property
    def name(self) -> str:
        """The path, for a message."""
        return "/".join([*self.folder, "<id>.txt"]) if self.is_folder else self.members[0].name

    @property
    def has_usual_name(self) -> bool:
        """Tell whether it is summaries.jsonl."""
        return not self.is_folder and self.members[0].base_name == SUMMARIES

    @cached_property
    def reading(self) -> tuple[dict[str, str], Findings]:
        """Its note for each known id, and what was found in reading them."""
        findings = Findings()
        notes = read_texts(self.members, self.is_folder, SUMMARY, self.reference.names[NOTES], self.limits, findings)
        return notes, findings

    def filled(self) -> dict[str, str]:
        """Return the notes that aren't blank, for comparing two sources."""
        return {name: note.strip() for name, note in self.reading[0].items() if note.strip()}

    def wins_over(self, other: "NotesSource") -> bool:
        """Tell whether this lies above the other, or is summaries.jsonl and lies beside it."""
        if other.has_usual_name and not self.has_usual_name:
            return False  # it may be the raw output from which the other was made
        if lies_in(other.folder, self.folder) and (self.is_folder or self.has_usual_name):
            return True
        if self.has_usual_name and other.folder == self.folder:
            return other is not self
        if self.is_folder and not other.is_folder:
            return False  # texts that are named for the ids may as well be transcripts
        return lies_in(other.path[:-1], self.path[:-1])


class NotesLayout:
    """Applies the rules for uploads to one upload of notes."""

    def __init__(self, members: Sequence[Member], reference: Reference, limits: Limits, findings: Findings) -> None:
        self._members = members
        self._reference = reference
        self._limits = limits
        self._findings = findings
        self._mentions = Mentions(reference.subsets_by_key)
        self._wrappers = wrapper_depth(members)

    def _is_never_read(self, member: Member) -> bool:
        is_reference = member.base_name == REFERENCES or member.base_name.endswith(_CORPUS_SUFFIXES)
        return member.base_name in DECLARATION_NAMES or (is_reference and not self._has_only_references)

    @cached_property
    def _has_only_references(self) -> bool:
        """Tell whether the files with the references' names are all there is, and so were meant."""
        names = (REFERENCES, *DECLARATION_NAMES)
        return all(each.base_name in names or each.base_name.endswith(_CORPUS_SUFFIXES[0]) for each in self._members)

    def _file_source(self, member: Member) -> NotesSource | None:
        """Return a file as a source if it holds records with notes, or has the usual name."""
        text = searchable_text(member, self._limits)
        if not (_holds_records(text) or member.base_name == SUMMARIES or len(self._members) == 1):
            return None
        # One that can't be searched may well hold the notes.
        names_known_ids = not text or self._mentions.names_any(text)
        return NotesSource([member], False, names_known_ids, self._reference, self._limits)

    def _sources(self) -> list[NotesSource]:
        """List all that could hold notes, with those that win over others before them."""
        members = [member for member in self._members if not self._is_never_read(member)]
        ids = self._reference.names[NOTES]
        folders: dict[InnerPath, list[Member]] = {}
        sources = []
        for member in members:
            if member.base_name.endswith(".txt") and ids.find(id_of(member)):
                folders.setdefault(member.parts[:-1], []).append(member)
            elif source := self._file_source(member):
                sources.append(source)
        sources += [NotesSource(files, True, True, self._reference, self._limits) for files in folders.values()]
        return sorted(sources, key=lambda source: (len(source.path) or 1, not source.has_usual_name, source.path))

    def _is_raw(self, path: InnerPath) -> bool:
        return any(part.casefold().startswith(_RAW_STARTS) for part in path[self._wrappers :])

    def _worth(self, source: NotesSource) -> _Worth:
        if not source.names_known_ids:
            return _Worth.OTHER_IDS if _has_some_note(source, self._limits) else _Worth.BLANK
        texts = set(source.filled().values())
        if not source.reading[1].problems and texts <= {EXAMPLE_NOTE}:
            return _Worth.KIT_EXAMPLE if texts else _Worth.BLANK
        return _Worth.RAW_OUTPUT if self._is_raw(source.path) else _Worth.OWN

    def find_notes(self, upload: str) -> NotesSource | None:
        """Find the source that counts, and add the problems of any entry that would be lost."""
        by_worth: dict[_Worth, list[NotesSource]] = {}
        for source in self._sources():
            if not _is_beaten(source, by_worth.get(_Worth.OWN, [])):
                by_worth.setdefault(self._worth(source), []).append(source)
        worth = max(by_worth, default=_Worth.BLANK)
        chosen = self._one_of(by_worth[worth], worth) if by_worth else None
        if worth is _Worth.OWN:
            return chosen
        if chosen and worth is _Worth.RAW_OUTPUT:
            self._findings.warn("Named as raw output, and scored because nothing else has notes", chosen.name)
        is_source = {member.name for sources in by_worth.values() for each in sources for member in each.members}
        for problem in self._lost_entries([each for each in self._members if each.name not in is_source], chosen):
            self._findings.add(problem)
        if not chosen and not self._findings.problems:
            unread = f"; {some(member.name for member in self._members)} had no notes" if self._members else ""
            self._findings.add(
                Problem(upload, f"there is nothing to score{unread}", _HOW_TO_WRITE, code="nothing-to-score")
            )
        return chosen

    def _one_of(self, sources: list[NotesSource], worth: _Worth) -> NotesSource:
        """Choose among sources of equal worth, and refuse two that differ unless one wins by its place."""
        if worth not in (_Worth.OWN, _Worth.RAW_OUTPUT):
            return sources[0]
        unbeaten = [source for source in sources if not _is_beaten(source, sources)]
        first, *others = unbeaten or sources
        if any(other.filled() != first.filled() for other in others):
            cause = "more than one file could hold the notes, and they differ"
            fix = "give or zip only the folder or file that is your entry"
            self._findings.add(
                Problem(some(source.name for source in (first, *others)), cause, fix, code="ambiguous-entry")
            )
        return first

    def _lost_entries(self, bystanders: Sequence[Member], chosen: NotesSource | None) -> Iterator[Problem]:
        """Name each file that may hold the real notes, where the entry has none."""
        bystanders = [member for member in bystanders if not self._is_never_read(member)]
        bystanders = [member for member in bystanders if not self._is_raw(member.parts)]
        folders = self._mentions.files_for_items(bystanders, (".md",))
        joined = [joined_files(files, "<id>.md", self._limits) for files in folders.values()]
        fix = f"{_HOW_TO_WRITE}. If it is not your entry, leave it out"
        for member in [*bystanders, *joined]:
            text = searchable_text(member, self._limits)
            if self._mentions.names_any(text):
                texts = without_boilerplate(self._mentions.words_after_names(text))
                if are_texts_for(texts.values(), self._reference.size):
                    cause = f"it has texts for the ids, but not as records with `id` and `{SUMMARY}`"
                    yield Problem(
                        member.name, f"{cause}, and nothing else has your notes", fix, code="unreadable-notes"
                    )
            elif chosen and member.parts[:-1] == chosen.folder and _is_unreadable(member, self._limits):
                yield Problem(
                    member.name,
                    f"it is not text, and {chosen.name} doesn't have your notes",
                    fix,
                    code="unreadable-notes",
                )

    def _is_raw_output(self, member: Member) -> bool:
        """Tell raw output by its name, and from raw data by the ids that it names. An archive can't be searched."""
        if not self._is_raw(member.parts) or member.base_name.endswith(AUDIO_SUFFIXES):
            return False
        if member.base_name.endswith(ARCHIVE_SUFFIXES) or (
            member.size > self._limits.file_mb * MEGABYTE and member.is_text()
        ):
            return member.base_name.startswith(_RAW_STARTS)
        names = " ".join(part.partition(".")[0] for part in member.parts[self._wrappers :])
        return member.is_text() and self._mentions.names_any(f"{names} {searchable_text(member, self._limits)}")

    def _is_script(self, member: Member) -> bool:
        is_named = any(part.casefold().startswith(_SCRIPT_START) for part in member.parts[self._wrappers :][-2:])
        return is_named and member.base_name.endswith(_SCRIPT_SUFFIXES)

    def attachments(self, source: NotesSource) -> dict[str, str]:
        """Find the raw output and the extraction script, with its Makefile. Those nearest to the notes count."""
        notes = {member.name for member in source.members}
        others = [each for each in self._members if each.name not in notes and not self._is_never_read(each)]
        raw = _nearest(list(filter(self._is_raw_output, others)), source)
        scripts = _nearest(list(filter(self._is_script, others)), source)
        folders = {script.parts[:depth] for script in scripts for depth in range(len(script.parts))}
        scripts += [each for each in others if each.base_name == _MAKEFILE and each.parts[:-1] in folders]
        return {each.name: _RAW_ROLE for each in raw} | {each.name: _SCRIPT_ROLE for each in scripts}


def _nearest(members: Sequence[Member], source: NotesSource) -> list[Member]:
    """Keep the files that share the most folders with the notes, so that other runs' stay out."""
    shared = [wrapper_depth([member, source.members[0]]) for member in members]
    most = max(shared, default=0)
    return [member for member, depth in zip(members, shared, strict=True) if depth == most]


def _is_beaten(source: NotesSource, rivals: Sequence[NotesSource]) -> bool:
    return any(rival.wins_over(source) for rival in rivals[:_MOST_RIVALS])


def _holds_records(text: str) -> bool:
    """Tell JSON with an id and a note as values from other text, and from a schema or a notebook that quotes them."""
    return text.lstrip()[:1] in ("{", "[") and bool(_HAS_SUMMARY.search(text) and _HAS_ID.search(text))


def _has_some_note(source: NotesSource, limits: Limits) -> bool:
    """Tell a file for other ids from an empty file."""
    return bool(searchable_text(source.members[0], limits).strip("[] \n\r\t"))


def _is_unreadable(member: Member, limits: Limits) -> bool:
    return member.size <= limits.file_mb * MEGABYTE and not member.is_text()

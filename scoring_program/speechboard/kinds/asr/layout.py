"""Which file of an upload is which language in which task folder. Only the reference's ids decide it.

1. A table in its proper place, <folder>/<code>.tsv or .csv, is the entry.
2. An empty place takes the one other table in its task folder that has texts for half of that language's clips.
3. Every other file is a bystander, and is refused only where an entry would plainly be lost.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path as FilePath

from speechboard.core.files.archive import MEGABYTE, Member
from speechboard.core.files.documents import Checker, load_schema
from speechboard.core.files.mentions import is_wording
from speechboard.core.files.names import AUDIO_SUFFIXES
from speechboard.core.files.tables import heading
from speechboard.core.problems import Findings, Problem, some
from speechboard.core.texts import Reference
from speechboard.core.uploads import InnerPath, lies_in, wrapper_depth
from speechboard.kinds.asr.contents import Contents, Reading
from speechboard.kinds.asr.edition import AsrRules
from speechboard.kinds.asr.tables import PROPER_SUFFIXES, Place

_SCHEMA = FilePath(__file__).with_name("schemas") / "submission.schema.json"
_CORPUS_TABLE = "ss-corpus-"
_OR_LEAVE_OUT = "Otherwise keep it out of the zip or folder that you give"


class _Worth(IntEnum):
    """How strong a claim a table has to be an entry."""

    BLANK = 0
    KIT_EXAMPLE = 1
    OTHER = 2  # it is for other clips, or has only numbers
    OWN = 3  # it has texts for this reference's clips, or a fault that may hide them


@dataclass
class TaskFolder:
    """One copy of a task folder in an upload."""

    name: str  # as the challenge file spells it
    path: InnerPath
    members: list[Member] = field(default_factory=list)
    tables: dict[str, list[Reading]] = field(default_factory=dict)  # by code; more than one only if they differ
    worth: _Worth = _Worth.BLANK
    has_proper_table: bool = False

    @property
    def parent(self) -> InnerPath:
        """The folder that it lies in."""
        return self.path[:-1]

    @property
    def shown(self) -> str:
        """Its path, for a message."""
        return "/".join(self.path) + "/"

    def texts(self) -> dict[str, dict[str, str]]:
        """Return each language's texts that aren't blank."""
        return {code: texts for code, (table, *_) in self.tables.items() if (texts := table.filled)}


def find_task_folders(
    rules: AsrRules, upload: str, members: Sequence[Member], reference: Reference, findings: Findings, workers: int
) -> list[TaskFolder]:
    """Find the task folders that count, each with its tables, and add the problems of any entry that would be lost."""
    layout = _Layout(rules, members, reference, findings)
    layout.read_ahead(workers)
    layout.choose_folders()
    layout.note_unscored_tables()
    for problem in layout.lost_entries():
        findings.add(problem)
    layout.check_shape(upload)
    return list(layout.chosen.values())


class _Layout:
    """Applies the three rules to one upload."""

    def __init__(self, rules: AsrRules, members: Sequence[Member], reference: Reference, findings: Findings) -> None:
        self._rules = rules
        self._members = [member for member in members if not member.base_name.endswith(AUDIO_SUFFIXES)]
        self._places = {member.name: Place.of(rules, member.name) for member in self._members}
        self._reference = reference
        self._findings = findings
        self._codes: dict[str, list[str]] = {}  # the reference's languages, by folder
        for code in reference.subsets:
            for folder in rules.folders_for(code):
                self._codes.setdefault(folder, []).append(code)
        self._contents = Contents(rules, reference)
        self._copies = self._task_folders()
        self._passed_over: list[str] = []
        self.chosen: dict[str, TaskFolder] = {}

    def _task_folders(self) -> list[TaskFolder]:
        """List every copy of a task folder, the shallowest first. A file belongs to the innermost one around it."""
        copies: dict[InnerPath, TaskFolder] = {}
        for member in self._members:
            for depth in range(len(member.parts) - 1, 0, -1):
                if name := self._rules.find_folder(member.parts[depth - 1]):
                    path = member.parts[:depth]
                    copies.setdefault(path, TaskFolder(name, path)).members.append(member)
                    break
        return sorted(copies.values(), key=lambda copy: (len(copy.path), copy.path))

    def _codes_in(self, folder: str) -> list[str]:
        return self._codes.get(folder, [])

    def _worth(self, table: Reading) -> _Worth:
        if table.is_kit_example:
            return _Worth.KIT_EXAMPLE
        if any(map(is_wording, table.texts.values())):
            return _Worth.OWN
        if table.is_faulty and not self._contents.is_for_other_clips(table.member):
            return _Worth.OWN
        return _Worth.OTHER if table.is_faulty or table.filled else _Worth.BLANK

    def _strongest(self, tables: list[Reading]) -> list[Reading]:
        """Keep the tables with the strongest claim: just one, if they agree."""
        best = max(map(self._worth, tables))
        first, *others = [table for table in tables if self._worth(table) == best]
        if best < _Worth.OTHER or all(other.filled == first.filled for other in others):
            return [first]
        return [first, *others]

    def _stand_ins(self, copy: TaskFolder, code: str) -> list[Reading]:
        """Find the other files of a task folder that have texts for a language. Those that can be read come first."""
        tables = []
        for member in copy.members:
            place = self._places[member.name]
            is_named_table = place.is_table and place.code == code and code in self._contents.languages_named(member)
            if is_named_table or code in self._contents.languages_with_texts(member):
                tables.append(self._contents.read(member, code))
        tables = [table for table in tables if self._worth(table) == _Worth.OWN]
        return [table for table in tables if not table.is_faulty] or tables[:1]

    def _proper_tables(self, copy: TaskFolder) -> dict[str, list[Member]]:
        """List the files of a task folder that lie in their proper places, by language."""
        proper: dict[str, list[Member]] = {}
        for member in copy.members:
            place = self._places[member.name]
            if place.code and place.suffix in PROPER_SUFFIXES and member.parts[:-1] == copy.path:
                proper.setdefault(place.code, []).append(member)
        return proper

    def read_ahead(self, workers: int) -> None:
        """Share out the tables that are sure to be read: the proper ones in the first copy of each task folder."""
        first_copies = {copy.name: copy for copy in reversed(self._copies)}
        tables = []
        for copy in first_copies.values():
            for code, members in self._proper_tables(copy).items():
                if code in self._codes_in(copy.name):
                    tables += [(member, code) for member in members]
        self._contents.read_ahead(tables, workers)

    def _read(self, copy: TaskFolder) -> None:
        """Fill each place of a task folder, by the first two rules."""
        proper = self._proper_tables(copy)
        for code in self._codes_in(copy.name):
            if code in proper:
                copy.tables[code] = self._strongest([self._contents.read(member, code) for member in proper[code]])
                copy.has_proper_table |= self._worth(copy.tables[code][0]) == _Worth.OWN
        for code in self._codes_in(copy.name):
            if not _is_filled(copy, code) and (stand_ins := self._stand_ins(copy, code)):
                copy.tables[code] = self._strongest(stand_ins)
        copy.worth = max((self._worth(tables[0]) for tables in copy.tables.values()), default=_Worth.BLANK)

    def _winner(self, name: str) -> TaskFolder | None:
        """Find the copy of a task folder that has the team's texts. One wins over those deeper in its parent."""
        rivals: list[TaskFolder] = []
        for copy in self._copies:
            if copy.name == name and not any(lies_in(copy.parent, rival.parent) for rival in rivals):
                self._read(copy)
                if copy.worth == _Worth.OWN:
                    rivals.append(copy)
        if not rivals:
            return None
        first, *others = [rival for rival in rivals if rival.has_proper_table] or rivals
        if any(other.texts() != first.texts() for other in others):
            cause = f"each could be the entry for {name}, and they differ"
            fix = "give or zip only the folder that holds your entry"
            self._findings.add(
                Problem(some(rival.shown for rival in (first, *others)), cause, fix, code="ambiguous-entry")
            )
        return first

    def choose_folders(self) -> None:
        """Choose one copy of each task folder. One without the team's texts counts only beside the others."""
        for name in self._rules.folders:
            if winner := self._winner(name):
                self.chosen[name] = winner
        has_own_texts = bool(self.chosen)
        others = [copy for copy in self._copies if copy.tables and copy.name not in self.chosen]
        others.sort(key=lambda copy: -copy.worth)
        homes = {copy.parent for copy in self.chosen.values() or others[:1]}
        for copy in others:
            if copy.parent in homes:
                self.chosen.setdefault(copy.name, copy)
        if has_own_texts:
            self._drop_kit_examples()
        if len(homes) > 1:
            places = [copy.shown for copy in self.chosen.values()]
            self._findings.warn("The task folders that count lie apart, so check that none is an old run", *places)

    def _drop_kit_examples(self) -> None:
        for copy in self.chosen.values():
            for code, (table, *_) in list(copy.tables.items()):
                if table.is_kit_example:
                    self._findings.warn("Tables that are still the kit's example were left out", table.member.name)
                    del copy.tables[code]

    def _used_files(self) -> set[str]:
        used: set[str] = set()
        for copy in self.chosen.values():
            for tables in copy.tables.values():
                used.update(table.member.name for table in tables)
        return used

    def note_unscored_tables(self) -> None:
        """Say why a table that is named for a language, in a task folder, isn't scored."""
        homes = {copy.parent for copy in self.chosen.values()}
        for copy in self._copies:
            if homes and copy.parent not in homes:
                continue
            for member in copy.members:
                place = self._places[member.name]
                if place.code and place.suffix in PROPER_SUFFIXES:
                    self._note_if_unscored(member, copy.name, place.code)

    def _note_if_unscored(self, member: Member, folder: str, code: str) -> None:
        home = self._rules.folders_for(code)[0]
        if folder not in self._rules.folders:
            self._findings.warn("Not scored, because no task counts that folder", member.name)
        elif code in self._reference.not_chosen:
            self._passed_over.append(f"{member.name} (not among the chosen languages)")
        elif folder in self._rules.folders_for(code):
            if code not in self._reference.subsets:
                self._passed_over.append(f"{member.name} (this reference set lacks the language)")
                self._findings.warn("Not scored, because this reference set lacks the language", member.name)
        elif not self._rules.may_lie_unscored(folder, code):
            self._passed_over.append(f"{member.name} (belongs in {home}/)")
            self._findings.warn("Tables in the wrong task folder were not scored", self._passed_over[-1])
        elif not self._has_entry(code) and code in self._contents.languages_with_texts(member):
            self._passed_over.append(f"{member.name} (it would count in {home}/)")
            self._findings.warn("Accepted there, but not scored", self._passed_over[-1])

    def _is_empty(self, folder: str, code: str) -> bool:
        return folder not in self.chosen or not _is_filled(self.chosen[folder], code)

    def _has_entry(self, code: str) -> bool:
        return not all(self._is_empty(folder, code) for folder in self._rules.folders_for(code))

    def _folder_has_entry(self, folder: str) -> bool:
        return not all(self._is_empty(folder, code) for code in self._codes_in(folder))

    def _place_for(self, folder: str, code: str) -> str:
        """Spell where a language's table belongs in this upload."""
        own = {name: copy for name, copy in self.chosen.items() if copy.worth == _Worth.OWN}
        if folder in own:
            return f"{own[folder].shown}{code}.tsv"
        parent = next((copy.parent for copy in own.values()), ())
        return "/".join([*parent, folder, f"{code}.tsv"])

    def lost_entries(self) -> Iterator[Problem]:
        """Name each bystander that would plainly lose an entry, by the third rule."""
        used = self._used_files()
        bystanders = [member for member in self._members if member.name not in used]
        wrappers = wrapper_depth(self._members)
        without_entry = {code for code in self._reference.subsets if not self._has_entry(code)}
        blamed = set()
        for member in [*bystanders, *self._contents.folders_of_clip_files(bystanders)]:
            if problem := self._lost_texts(member, wrappers, without_entry):
                blamed.add(member.name)
                yield problem
        for member, problem in self._unreadable_entries():
            if member.name not in used and member.name not in blamed:
                blamed.add(member.name)
                yield problem

    def _folders_meant(self, path: InnerPath) -> list[str]:
        """List the task folders with whose name some part of a path starts."""
        folders = []
        for part in path:
            if exact := self._rules.find_folder(part):
                folders.append(exact)
                continue
            for folder in self._rules.all_folders.values():
                if heading(part).startswith(tuple(map(heading, (folder.name, *folder.aliases)))):
                    folders.append(folder.name)
        return folders

    def _lost_texts(self, member: Member, wrappers: int, without_entry: set[str]) -> Problem | None:
        """Return the problem of a file with texts for a language without an entry, or for a folder that it names."""
        meant = self._folders_meant(member.parts[wrappers:])
        if not (meant or without_entry):
            return None
        inside = Place.of(self._rules, member.name).folder
        if inside and inside not in self._rules.folders:
            return None
        if not inside and member.base_name.startswith(_CORPUS_TABLE):
            return None  # the references, as they were downloaded
        places = {}
        for code in self._contents.languages_named(member):
            homes = self._rules.folders_for(code)
            empty = [folder for folder in meant if folder in homes and self._is_empty(folder, code)]
            if (empty or code in without_entry) and not (inside and self._rules.may_lie_unscored(inside, code)):
                places[code] = self._place_for((empty or homes)[0], code)
        lost = [code for code in self._contents.languages_with_texts(member) if code in places] if places else []
        if not lost:
            return None
        place = places[lost[0]]
        cause = f"it has texts for {some(lost)}, which would not count there, and nothing is entered as {place}"
        table = "a table for each language, such as" if len(lost) > 1 else "a table,"
        return Problem(
            member.name,
            cause,
            f"if they are your system's, save them as {table} {place}. {_OR_LEAVE_OUT}",
            code="misplaced-texts",
        )

    def _unreadable_entries(self) -> Iterator[tuple[Member, Problem]]:
        """Name each file that can't be read, where its name or its place shows that it was meant as an entry."""
        homes = {copy.parent for copy in self.chosen.values()}
        for copy in self._copies:
            if copy.name in self._rules.folders and (copy.parent in homes or not homes):
                for member in copy.members:
                    if problem := self._unreadable_in(copy, member):
                        yield member, problem
        for member in self._members:
            folder = self._rules.find_folder(member.base_name.partition(".")[0])
            is_beside = member.parts[:-1] in homes or not homes
            if folder and is_beside and (problem := self._binary_for(folder, member)):
                yield member, problem

    def _unreadable_in(self, copy: TaskFolder, member: Member) -> Problem | None:
        code = self._contents.language_in_name(member.base_name)
        if code is None or code not in self._codes_in(copy.name) or not self._is_empty(copy.name, code):
            return self._binary_for(copy.name, member)
        if self._is_too_large(member) or not (cause := self._contents.why_no_table(member, code)):
            return None
        fix = f"if it holds your texts, save them as tab-separated UTF-8 in {copy.shown}{code}.tsv. {_OR_LEAVE_OUT}"
        return Problem(member.name, f"{code} has no table here, and {cause}", fix, code="not-a-table")

    def _binary_for(self, folder: str, member: Member) -> Problem | None:
        """Return the problem of a file that isn't text and stands for a task folder with no entry."""
        if not self._codes_in(folder) or self._folder_has_entry(folder):
            return None
        if self._is_too_large(member) or member.is_text():
            return None
        cause = f"it is not a text table, and nothing else is entered for {folder}"
        fix = f"if it holds your entry, save each language as tab-separated UTF-8 in {folder}/. {_OR_LEAVE_OUT}"
        return Problem(member.name, cause, fix, code="not-a-table")

    def _is_too_large(self, member: Member) -> bool:
        """A file over the limit for a table, such as a checkpoint, can't have been one."""
        return member.size > self._rules.limits.file_mb * MEGABYTE

    def check_shape(self, upload: str) -> None:
        """Refuse an upload with no table, or with two that differ for one language and folder."""
        tables: dict[str, dict[str, list[str]]] = {}
        for copy in self.chosen.values():
            for code, readings in copy.tables.items():
                tables.setdefault(copy.name, {})[code] = [reading.member.name for reading in readings]
        if not tables and self._findings.problems:
            return  # they say where the tables are
        if tables and len(self._used_files()) == sum(map(len, tables.values())):
            return  # one file in each place, which needs no slow check
        folders = ", ".join(f"{folder}/" for folder in self._rules.folders)
        for problem in Checker(load_schema(_SCHEMA)).problems({"tables": tables}, upload):
            if not tables:
                unread = self._passed_over or [some(member.name for member in self._members)]
                cause = f"{problem.cause}; not read: {unread[0]}" if self._members else problem.cause
                problem = Problem(
                    upload, cause, f"{problem.fix}. The task folders are {folders}", code="nothing-to-score"
                )
            self._findings.add(problem)


def _is_filled(copy: TaskFolder, code: str) -> bool:
    """Tell whether a place holds more than a blank template or the kit's example."""
    if code not in copy.tables:
        return False
    table = copy.tables[code][0]
    return table.is_faulty or (table.has_text and not table.is_kit_example)

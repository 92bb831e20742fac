"""An upload that is a system: a folder with run.sh, and the checks that need no run."""

import codecs
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from speechboard.core.challenge import Challenge, Files
from speechboard.core.edition import Phase
from speechboard.core.files.archive import (
    MEGABYTE,
    NO_LIMITS,
    Archive,
    Member,
    in_memory,
    is_zip,
    open_upload,
    open_zip,
)
from speechboard.core.pipeline import load_submission
from speechboard.core.problems import Problem, Refused, counted
from speechboard.core.receipt import Receipt
from speechboard.core.texts import Admission, Reference, Submission, Texts
from speechboard.core.uploads import DECLARATION, wrapper_depth

SCRIPT = "run.sh"
THE_SYSTEM = "The system"
AS_FINAL_ENTRY = Admission(as_entry=True, is_final=True)
MOST_FILES = 50_000
_LARGEST_SCRIPT = MEGABYTE


@dataclass(frozen=True)
class SystemUpload:
    """A system that is fit to be run."""

    files: Archive  # named from the folder that holds run.sh, and without hidden files
    declaration: Files  # its system.json, if it has one
    declared: Submission  # what that says, in an entry of made-up texts

    @property
    def receipt(self) -> Receipt:
        """What was received. The tasks that it enters show only in a run."""
        size = sum(member.size for member in self.files.members) / MEGABYTE
        return Receipt(counted=(f"A system with {SCRIPT}: {counted(len(self.files.members), 'file')}, {size:,.1f} MB",))

    def unpack(self, folder: Path) -> None:
        """Write the files into a new folder. Each is a plain file that anyone may read and run, and never a link."""
        folder.mkdir()
        for member in self.files.members:
            path = folder.joinpath(*member.parts)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(member.read())
        for path in (folder, *folder.rglob("*")):
            path.chmod(0o755)


def line_end_problem(name: str, script: bytes) -> Problem | None:
    """Return the problem of a script whose line ends `sh` would take for a part of each command."""
    if not re.search(rb"\r\x00?\n", script):
        return None
    cause = "it has Windows line ends (CRLF), which `sh` takes for a part of each command"
    fix = "save it as UTF-8 with Unix line ends (LF), as `dos2unix` does"
    return Problem(name, cause, fix, code="windows-line-ends")


def entry_files(challenge: Challenge, parts: Mapping[str, Texts]) -> Files:
    """Write texts, which are given by the name of their part, as the files of a submission."""
    predictions: dict[str, Any] = {}
    for part in challenge.parts:
        if part.name in parts and part.folder:
            predictions.setdefault(part.folder, {})[part.subset] = parts[part.name]
        elif part.name in parts:
            predictions.update(parts[part.name])
    return challenge.prediction_files(predictions)


def open_system(path: Path) -> Archive:
    """List the files of a zip or an unzipped upload. None is read yet, so one of any size opens quickly."""
    if path.is_file():
        with path.open("rb") as stream:
            if is_zip(path.name, stream):
                return open_zip(path.name, path, NO_LIMITS)
    if path.is_dir() or not path.exists():
        return open_upload(path, NO_LIMITS)
    raise Refused(Problem(THE_SYSTEM, "it is not a zip", f"pack the folder that holds {SCRIPT}", code="not-a-zip"))


def _check_size(archive: Archive, size_mb: int) -> None:
    everything = (*archive.members, *archive.hidden)
    fix = f"leave out what {SCRIPT} doesn't load, such as checkpoints and data"
    if sum(member.size for member in everything) > size_mb * MEGABYTE:
        cause = f"unpacked, it is over the limit of {size_mb:,} MB"
        raise Refused(Problem(THE_SYSTEM, cause, fix, code="system-too-large"))
    if len(everything) > MOST_FILES:
        raise Refused(Problem(THE_SYSTEM, f"it has more than {MOST_FILES:,} files", fix, code="too-many-files"))


def _check_paths(members: list[Member]) -> None:
    """Refuse paths that can't all be written, which a zip with both kinds of slash may hold."""
    files = {member.parts for member in members}
    folders = {parts[:depth] for parts in files for depth in range(len(parts))}
    names_a_drive = any(Path(part).drive for parts in files for part in parts)  # only on Windows
    if len(files) < len(members) or files & folders or names_a_drive:
        cause = "its paths clash, or lead out of its folder"
        raise Refused(Problem(THE_SYSTEM, cause, "pack it again", code="path-clash"))


def _check_script(script: Member | None) -> None:
    if script is None:
        fix = f"this phase takes a system, and no predictions: give the folder that holds {SCRIPT}"
        raise Refused(Problem(THE_SYSTEM, f"it has no {SCRIPT} at its top", fix, code="no-script"))
    if script.size > _LARGEST_SCRIPT:
        raise Refused(Problem(SCRIPT, "it is over 1 MB", "keep data in files of its own", code="file-too-large"))
    content = script.read()
    if not content.strip():
        raise Refused(Problem(SCRIPT, "it is empty", "have it transcribe AUDIO into OUTPUT", code="no-script"))
    if content.startswith(codecs.BOM_UTF8):
        cause = "it starts with a byte order mark, which `sh` takes for a part of the first command"
        raise Refused(Problem(SCRIPT, cause, "save it as UTF-8 without that mark", code="byte-order-mark"))
    if problem := line_end_problem(SCRIPT, content):
        raise Refused(problem)


def _declared(challenge: Challenge, reference: Reference, declaration: Files) -> Submission:
    """Hold a declaration to the rules, which a kind applies only to a whole entry."""
    parts = {}
    for part in challenge.parts:
        if part.subset in reference.subsets:
            parts[part.name] = dict.fromkeys(reference.subsets[part.subset], "word")
    files = entry_files(challenge, parts)
    ids = reference.ids_only()
    without = load_submission(challenge, in_memory(THE_SYSTEM, files), ids, AS_FINAL_ENTRY)
    entry = load_submission(challenge, in_memory(THE_SYSTEM, files | declaration), ids, AS_FINAL_ENTRY)
    return replace(entry, warnings=tuple(warning for warning in entry.warnings if warning not in without.warnings))


def read_system_upload(challenge: Challenge, phase: Phase, archive: Archive, reference: Reference) -> SystemUpload:
    """Check a system's size, script and system.json, or refuse it. Only the reference's ids are used."""
    _check_size(archive, phase.system_limits.size_mb)
    depth = wrapper_depth(archive.members)
    members = [replace(member, parts=member.parts[depth:]) for member in archive.members]
    _check_paths(members)
    by_name = {member.name: member for member in members}
    _check_script(by_name.get(SCRIPT))
    declaration = {DECLARATION: by_name[DECLARATION].read()} if DECLARATION in by_name else {}
    files = Archive(archive.name, tuple(members))
    return SystemUpload(files, declaration, _declared(challenge, reference, declaration))

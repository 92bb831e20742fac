"""The named files of a zip or folder, and the limits on them."""

import hashlib
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from speechboard.files.text import decode, decode_loosely
from speechboard.problems import Problem, Refused

MEGABYTE = 1_000_000
WORKER_FILE = "metadata"  # Codabench adds it to every upload
# A worker unzips a symbolic link as a file that holds its target, so a link is known by that text everywhere.
_LINK_TARGET = re.compile(r"[^\s{]{1,1000}\.(?:[tc]sv|txt|jsonl?)|\.{0,2}/[^\t\n,;]{1,1000}(?<!\.mp3)")
_LFS_POINTER = re.compile(rb"(?:\xef\xbb\xbf)?version https://git-lfs\S*\s+oid ")
_BINARY = re.compile("[\x00-\x06\x0e-\x19\x1c-\x1f]")  # a log may hold a bell, a backspace or a colour
_START_BYTES = 4096
_ONLY_RESULTS = "send only your results: no audio, models or environments"


@dataclass(frozen=True)
class Limits:
    """The most that an upload may hold."""

    unpacked_mb: int
    entries: int
    text_characters: int
    file_mb: int
    lines: int


NO_LIMITS = Limits(*[10**12] * 5)


@dataclass(frozen=True)
class Member:
    """One file, which is read only when asked."""

    parts: tuple[str, ...]
    size: int
    read: Callable[[], bytes]
    has_given_names: bool = False  # written from a mapping, so no row's name can be the rest of a text
    path: Path | None = None  # of a file in a folder, whose start can be read alone

    @property
    def name(self) -> str:
        """Return the path inside the archive."""
        return "/".join(self.parts)

    @property
    def base_name(self) -> str:
        """Return the file's own name, in lower case."""
        return self.parts[-1].strip().casefold()

    @property
    def is_clutter(self) -> bool:
        """Tell whether an operating system or editor left the file."""
        return any(part.startswith((".", "~$")) or part == "__MACOSX" for part in self.parts)

    def _start(self) -> bytes:
        if self.path is None:
            return self.read()[:_START_BYTES]
        with self.path.open("rb") as stream:
            return stream.read(_START_BYTES)

    def is_text(self) -> bool:
        """Tell whether the file starts as text does, in any encoding. A link or a Git LFS pointer doesn't."""
        try:
            start = self._start()
        except (Refused, OSError):
            return False
        text = decode_loosely(start)
        return not (_BINARY.search(text) or _LFS_POINTER.match(start) or _LINK_TARGET.fullmatch(text))

    def text(self, limits: Limits = NO_LIMITS) -> str:
        """Read the file as text, or refuse it with the cause."""
        if self.size > limits.file_mb * MEGABYTE:
            cause = f"it has {self.size:,} bytes, and the limit for one file is {limits.file_mb} MB"
            raise Refused(Problem(self.name, cause, "cut runaway outputs and extra fields"))
        data = self.read()
        refuse_lfs_pointer(self.name, data)
        text = decode(data, self.name)
        if _LINK_TARGET.fullmatch(text):
            raise Refused(
                Problem(self.name, "it is a symbolic link, and links are not followed", "send the file itself")
            )
        if text.count("\n") > limits.lines:
            cause = f"it has more lines than the limit of {limits.lines:,}"
            raise Refused(Problem(self.name, cause, "keep one record for each item of this phase"))
        return text


@dataclass(frozen=True)
class Archive:
    """The files of a zip or folder, or one file alone."""

    name: str
    members: tuple[Member, ...]  # sorted, and without clutter
    links: tuple[str, ...] = ()  # not followed
    is_single_file: bool = False
    hidden: tuple[Member, ...] = ()  # the clutter

    def named(self, base_name: str) -> list[Member]:
        """List the files with this lower-case name, in any folder."""
        return [member for member in self.members if member.base_name == base_name]

    def digest(self) -> str:
        """Hash the names and contents, so that zipping the same files again changes nothing."""
        digest = hashlib.sha256()
        for member in self.members:
            name = "" if self.is_single_file else member.name
            digest.update(ascii((name, member.size)).encode() + member.read())
        return digest.hexdigest()


def path_parts(name: str) -> tuple[str, ...]:
    """Split a path, dropping `..` and a leading slash as a worker's unzip does."""
    return tuple(part for part in re.split(r"[/\\]", name) if part not in ("", ".", ".."))


def archive_of(name: str, members: list[Member], links: list[str], limits: Limits) -> Archive:
    """Gather files into an archive, within the limits and without clutter."""
    members = [member for member in members if member.parts not in ((), (WORKER_FILE,))]
    check_totals(name, len(members) + len(links), sum(member.size for member in members), limits)
    kept = sorted((member for member in members if not member.is_clutter), key=lambda member: member.parts)
    hidden = [member for member in members if member.is_clutter]
    return Archive(name, tuple(kept), tuple(sorted(links)), hidden=tuple(hidden))


def check_totals(name: str, entries: int, size: int, limits: Limits) -> None:
    """Refuse too many entries or bytes."""
    if entries > limits.entries:
        raise Refused(Problem(name, f"it has more entries than the limit of {limits.entries:,}", _ONLY_RESULTS))
    if size > limits.unpacked_mb * MEGABYTE:
        cause = f"unpacked, it is over the limit of {limits.unpacked_mb} MB"
        raise Refused(Problem(name, cause, _ONLY_RESULTS))


def refuse_lfs_pointer(name: str, data: bytes) -> None:
    """Refuse the stub that Git leaves in place of a large file."""
    if _LFS_POINTER.match(data):
        cause = "it is a Git LFS pointer, not the file itself"
        raise Refused(Problem(name, cause, "run `git lfs pull`, and send the file that it fetches"))

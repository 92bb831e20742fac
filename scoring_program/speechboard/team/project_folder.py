"""Opening a team's own folder, which may hold a whole project around its entry."""

import os
from functools import partial
from pathlib import Path

from speechboard.core.files.archive import NO_LIMITS, Archive, Member, archive_of, path_parts
from speechboard.core.problems import Problem, Refused

_LINKED_LEVELS = 2  # enough for a folder of task folders, and too few to wander through a linked data set
_ENVIRONMENT_FILE = "pyvenv.cfg"


def _refuse_unreadable(name: str) -> bytes:
    raise Refused(
        Problem(
            name, "it is a broken link, or can't be opened", "correct the link or the permissions", code="not-found"
        )
    )


class _Walk:
    """Lists the files under a folder, and reads none."""

    def __init__(self, root: Path, left_out: Path | None) -> None:
        self._root = root
        self._left_out = left_out.resolve() if left_out else None
        self.members: list[Member] = []

    def _parts(self, path: Path) -> tuple[str, ...]:
        return path_parts("/".join(path.parts[len(self._root.parts) :]))

    def visit(self, folder: Path, real_folder: Path, levels: float) -> None:
        """List a folder's files, and those that lie at most `levels` deep."""
        with os.scandir(folder) as listing:
            entries = list(listing)
        if folder != self._root and any(entry.name == _ENVIRONMENT_FILE for entry in entries):
            return
        for entry in entries:
            path = folder / entry.name
            try:
                self._visit_entry(entry, path, real_folder, levels)
            except OSError:  # it is listed, so that the rules see it if it is in an entry's place
                parts = self._parts(path)
                self.members.append(Member(parts, 0, partial(_refuse_unreadable, "/".join(parts))))

    def _visit_entry(self, entry: os.DirEntry[str], path: Path, real_folder: Path, levels: float) -> None:
        real_path = real_folder / entry.name
        if entry.is_symlink():
            real_path = Path(os.path.realpath(path, strict=True))
            levels = min(levels, _LINKED_LEVELS + 1)
        if self._left_out and real_path.is_relative_to(self._left_out):
            return
        leads_back = real_folder.is_relative_to(real_path)  # such a link would list everything twice
        if entry.is_file():
            self.members.append(Member(self._parts(path), entry.stat().st_size, path.read_bytes, path=path))
        elif entry.is_dir() and not entry.name.startswith(".") and levels > 1 and not leads_back:
            self.visit(path, real_path, levels - 1)


def open_project(root: Path, left_out: Path | None = None) -> Archive:
    """List a folder of any size, with its links. Hidden folders, Python environments and `left_out` are skipped."""
    if left_out and root.resolve().is_relative_to(left_out.resolve()):
        left_out = None  # it holds the whole folder
    walk = _Walk(root, left_out)
    walk.visit(root, root.resolve(), float("inf"))
    return archive_of(root.resolve().name, walk.members, [], NO_LIMITS)

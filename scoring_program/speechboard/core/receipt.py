"""An upload's receipt: what it doesn't enter, which file counts for what, and what was left out. It has no score."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from speechboard.core.problems import counted, printable, shorten, some
from speechboard.core.tasks import Part, Task

_LISTED_FILES = 20  # so that what was not entered stays on the screen
_LONGEST_NAME = 200


@dataclass(frozen=True)
class Receipt:
    """What became of an upload's files, as lines for a person."""

    not_entered: tuple[str, ...] = ()  # tasks, and then languages
    counted: tuple[str, ...] = ()
    left_out: tuple[str, ...] = ()

    @property
    def sections(self) -> list[tuple[str, tuple[str, ...]]]:
        """Each heading that has lines, with its lines."""
        sections = [("Not entered", self.not_entered), ("Counted", self.counted), ("Left out", self.left_out)]
        return [(heading, lines) for heading, lines in sections if lines]

    def __str__(self) -> str:
        text = []
        for heading, lines in self.sections:
            text.append(f"{heading}:")
            text += [f"  {line}" for line in lines]
        return "\n".join(text)


def _shown(name: str) -> str:
    return printable(shorten(name, _LONGEST_NAME))


def not_entered_lines(
    tasks: Sequence[Task], parts: Sequence[Part], filled: Collection[str], forfeits: Mapping[str, str]
) -> tuple[str, ...]:
    """Name the rankings that an upload has no text for, and then the languages that its folders lack.

    `parts` are those that the reference has, and `filled` names those that have some text.
    """
    lines = []
    for task in tasks:
        own_parts = [part for part in task.parts if part in parts]
        if not (task.ranked and own_parts):
            continue
        if not any(part.name in filled for part in own_parts):
            where = f", since nothing is in {' or '.join(f'{name}/' for name in task.folders)}" if task.folders else ""
            lines.append(f"{task.column.title}{where}")
        elif task.key in forfeits:
            lines.append(f"{task.column.title}, since {forfeits[task.key]}")
    for folder in dict.fromkeys(part.folder for part in parts if part.name in filled):
        lacking = [
            f"{part.subset} ({part.title})" for part in parts if part.folder == folder and part.name not in filled
        ]
        if lacking:
            lines.append(
                f"{folder}/ lacks {counted(len(lacking), 'language')}, scored as all wrong: {', '.join(lacking)}"
            )
    return tuple(map(printable, lines))


def counted_lines(
    tasks: Sequence[Task],
    sources: Mapping[Part, Sequence[str]],
    attachments: Mapping[str, str],
    forfeited: Collection[str],
) -> tuple[str, ...]:
    """Say which files count for what. Tables that lie together under their languages' codes share a line."""
    codes_by_place: dict[tuple[str, str], list[str]] = {}  # by what is shown of the files, and their tasks
    rankings = [task for task in tasks if task.ranked and task.key not in forfeited]
    for part, names in sources.items():
        titles = "; ".join(task.column.title for task in rankings if part in task.parts)
        path = PurePosixPath(names[0])
        if len(names) > 1:
            place = f"{path.with_name('<id>' + path.suffix)} ({counted(len(names), 'file')})"
        elif path.name == f"{part.language}.tsv":
            place = str(path.with_name("<code>.tsv"))
        else:
            place = str(path)
        codes_by_place.setdefault((place, titles), []).append(part.language)
    lines = []
    for (place, titles), codes in codes_by_place.items():
        if len(codes) == 1:
            place = place.replace("<code>.tsv", f"{codes[0]}.tsv")
        languages = f" as {', '.join(codes)}" if any(codes) else ""
        lines.append(f"{_shown(place)} counts{languages}" + (f" for {titles}" if titles else ""))
    for role in dict.fromkeys(attachments.values()):
        files = [name for name in attachments if attachments[name] == role]
        lines.append(f"{', '.join(file_lines(files))}: {role}")
    return tuple(map(printable, lines))


def file_lines(names: Iterable[str]) -> tuple[str, ...]:
    """List files by name. Where they are too many, the deepest folders are listed in place of their files."""
    paths = [name.split("/") for name in sorted(names)]
    depth = max(map(len, paths), default=1)
    while True:
        groups = Counter("/".join(path[:depth]) + ("/" if len(path) > depth else "") for path in paths)
        if len(groups) <= _LISTED_FILES or depth == 1:
            break
        depth -= 1
    lines = []
    for name, files in groups.items():
        lines.append(f"{_shown(name)} ({counted(files, 'file')})" if name.endswith("/") else _shown(name))
    if len(lines) > _LISTED_FILES:
        lines[_LISTED_FILES:] = [some(lines[_LISTED_FILES:], shown=1)]
    return tuple(lines)

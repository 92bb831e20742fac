"""Finding each item's audio file, for `explore --audio`."""

import os
from collections import Counter
from collections.abc import Collection, Mapping
from pathlib import Path
from urllib.parse import quote

from speechboard.core.files.names import Likeness, looks_like_name, name_key
from speechboard.core.problems import Problem, SetupError
from speechboard.core.texts import Reference

Recordings = Mapping[tuple[str, str], Path]  # by subset and item


def _audio_files(folder: Path) -> dict[str, list[Path]]:
    """List the audio files at any depth, by the key of their names."""
    files: dict[str, list[Path]] = {}
    seen = set()
    for parent, subfolders, names in os.walk(folder, followlinks=True):
        real = os.path.realpath(parent)
        if real in seen:  # a link back to a folder above
            subfolders.clear()
            continue
        seen.add(real)
        subfolders.sort()
        for name in sorted(names):
            if looks_like_name(name) is Likeness.CERTAIN:
                files.setdefault(name_key(name), []).append(Path(parent, name))
    return files


def _subset_of(path: Path, subsets: Collection[str]) -> str | None:
    """Return the language in whose folder a file lies, such as `aln` or `sps-corpus-1.0-aln`."""
    for folder in reversed(path.parent.parts):
        matching = [subset for subset in subsets if f"-{folder}".casefold().endswith(f"-{subset}".casefold())]
        if matching:
            return max(matching, key=len)
    return None


def find_recordings(folder: Path, reference: Reference) -> Recordings:
    """Find each item's file by its name, in any audio format.

    A name that several languages use counts only inside its language's folder, so that no clip plays another's audio.
    """
    if not folder.is_dir():
        raise SetupError(
            Problem(
                str(folder), "there is no such folder", "give --audio the folder with the recordings", code="not-found"
            )
        )
    root = folder.resolve()
    files = _audio_files(root)
    uses = Counter(key for _, key in reference.item_keys())
    recordings = {}
    for subset, texts in reference.subsets.items():
        for name in texts:
            key = name_key(name)
            candidates = files.get(key, [])
            if len(candidates) > 1 or uses[key] > 1:
                homes = {path: _subset_of(path.relative_to(root.parent), reference.subsets) for path in candidates}
                candidates = [path for path, home in homes.items() if home == subset]
                if not candidates and uses[key] == 1:
                    candidates = [path for path, home in homes.items() if home is None]
            if candidates:
                recordings[subset, name] = next((path for path in candidates if path.name == name), candidates[0])
    return recordings


def as_linked(recordings: Recordings, folder: Path, page_folder: Path) -> Recordings:
    """Reach each file through the folder as it was given, so that a link that moves with the page still leads to it."""
    given, real = folder.absolute(), folder.resolve()
    for parent in given.parents:
        rest = given.relative_to(parent)
        # The page's folder has its links resolved, so the part of the path that the two share needs the same.
        if ".." not in rest.parts and page_folder.is_relative_to(parent.resolve()):
            linked = parent.resolve() / rest
            return {key: linked / path.relative_to(real) for key, path in recordings.items()}
    return recordings


def audio_address(path: Path, page_folder: Path) -> str:
    """Return the address of a file, as seen from a page in a folder. Both paths are absolute."""
    if path.drive != page_folder.drive:
        return path.as_uri()
    relative = Path(os.path.relpath(path, page_folder))
    return quote(os.fsencode(relative.as_posix()))

"""The names of the files in teams/."""

import hashlib
import re
import unicodedata
from collections import Counter
from collections.abc import Collection

_PLAIN_NAME = re.compile(r"\w+(?:[ .-]\w+)*")
_RESERVED_ON_WINDOWS = re.compile(r"(?:con|prn|aux|nul|com\w|lpt\w) *(?:\..*)?", re.IGNORECASE)
_LONGEST_NAME_BYTES = 100
_KEPT_LETTERS = 24


def _as_any_disk_sees(name: str) -> str:
    return unicodedata.normalize("NFKD", name).upper().casefold()


def _is_plain(name: str) -> bool:
    if not _PLAIN_NAME.fullmatch(name) or _RESERVED_ON_WINDOWS.fullmatch(name):
        return False
    return len(name.encode()) <= _LONGEST_NAME_BYTES


def _coded(name: str) -> str:
    """Return some of a name's letters and its hash, joined by a sign that no plain name has."""
    letters = "-".join(re.findall(r"\w+", name))[:_KEPT_LETTERS] or "team"
    return f"{letters}+{hashlib.sha256(name.encode(errors='surrogatepass')).hexdigest()[:16]}"


def page_names(teams: Collection[str]) -> dict[str, str]:
    """Return a file name for each team that every file system accepts, and tells from the others."""
    counts = Counter(map(_as_any_disk_sees, teams))
    names = {}
    for team in teams:
        is_usable = _is_plain(team) and counts[_as_any_disk_sees(team)] == 1
        names[team] = f"{team if is_usable else _coded(team)}.html"
    return names

"""The records and earlier results that may lie among the downloads. None of them is an upload.

Results may have been copied, zipped or edited, so they are known by what they are. That decides only what is
ranked: whether a file may be replaced is for `Output` to say.
"""

import json
from collections.abc import Sequence
from pathlib import Path

from speechboard.codabench.client.fetch_record import FETCH_RECORD
from speechboard.files.archive import Member, open_own
from speechboard.problems import Refused
from speechboard.standings.result_names import TABLE_NAMES, TEAMS_FOLDER

_LARGEST_JSON = 50_000_000


def _top_keys(file: Member) -> set[str] | None:
    """Return the keys of a file that is one JSON object, or None for any other file."""
    if file.size > _LARGEST_JSON:
        return None
    try:
        value = json.loads(file.read())
    except (ValueError, RecursionError):
        return None
    return set(value) if isinstance(value, dict) else None


def is_fetch_record(file: Member) -> bool:
    """Tell the record of `fetch` under any name. Under its own name, one that was cut short is the record too."""
    keys = _top_keys(file)
    if keys is None:
        return file.name == FETCH_RECORD
    return {"phase_id", "uploads"} <= keys


def is_result(file: Member, folder: str = "") -> bool:
    """Tell whether a file is a table or page of `rank`, or a verdict. `folder` is the name of the one that it is in."""
    parents = (folder, *file.parts[:-1])
    if file.base_name.endswith(".html") and parents[-1] == TEAMS_FOLDER:
        return True
    if file.base_name.endswith(".json"):
        return {"format", "rankings"} <= (_top_keys(file) or set())
    return file.base_name in TABLE_NAMES


def are_results(files: Sequence[Member], folder: str) -> bool:
    """Tell whether a folder has files, and all of them are results."""
    visible = [file for file in files if not file.is_clutter]
    return bool(visible) and all(is_result(file, folder) for file in visible)


def holds_only_results(path: Path) -> bool:
    """Tell whether a file, folder or zip is nothing but results."""
    try:
        return are_results(open_own(path, follow_links=False).members, path.name)
    except (Refused, OSError):
        return False  # reading it as an upload will name the fault

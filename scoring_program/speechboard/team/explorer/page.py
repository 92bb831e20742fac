"""explore.html: the only page that runs a script.

Its policy allows that one script and one style sheet, each by its hash, and audio files if any were found. The items
travel as JSON that the browser doesn't run, in the form that rows.py describes.
"""

import base64
import hashlib
from collections.abc import Sequence
from pathlib import Path

from speechboard.core.groups import groups_of
from speechboard.core.pages.html import render
from speechboard.team.explorer.findings import Exploration, gain_kind
from speechboard.team.explorer.rows import Json, page_json, shown

_TEMPLATES = Path(__file__).parent / "templates"
_SCRIPTS = ("explore-items.js", "explore-search.js", "explore-drawing.js", "explore-controls.js")
_MOST_GROUPS = 1000  # a column with more is no help in a list
_DATA_TAG = b'<script type="application/json" id="data">'


def _columns(exploration: Exploration) -> list[Json]:
    """Return the groups of each further column, each with the indexes of its items."""
    reference = exploration.reference
    columns: list[Json] = []
    for column in reference.column_names:
        groups = groups_of(reference, column)
        if len(groups) > _MOST_GROUPS:
            continue
        indexes: dict[str, list[int]] = {label: [] for label in groups}
        first_item = 0
        for part in exploration.parts:
            for label, members in groups.items():
                indexes[label] += [first_item + position for position in members.get(part.subset, ())]
            first_item += len(reference.subsets[part.subset])
        listed = [{"label": shown(label), "items": items} for label, items in indexes.items() if items]
        columns.append({"name": shown(column), "groups": listed})
    return columns


def _parts(exploration: Exploration) -> list[Json]:
    parts: list[Json] = []
    for part in exploration.parts:
        parts.append(
            {
                "name": shown(part.name),
                "folder": part.folder,
                "language": part.language,
                "title": shown(part.title),
                "separator": exploration.explorer.separator(part),
                "sent": [system.has_sent(part) for system in exploration.systems],
            }
        )
    return parts


def _settings(exploration: Exploration) -> Json:
    """Return all that the script needs beside the items."""
    explorer = exploration.explorer
    measures = []
    for each in explorer.measures:
        measures.append(
            {"key": each.key, "title": each.title, "decimals": each.decimals, "higherIsBetter": each.higher_is_better}
        )
    return {
        "noun": exploration.challenge.item_noun,
        "systems": [shown(system.name) for system in exploration.systems],
        "parts": _parts(exploration),
        "measures": measures,
        "costUnit": explorer.cost_unit,
        "faults": exploration.faults,
        "lists": explorer.lists,
        "header": exploration.header,
        "notice": shown(exploration.notice),
        "wantsAudio": exploration.recordings is not None,
        "columns": _columns(exploration),
    }


def _hash_source(text: str) -> str:
    digest = hashlib.sha256(text.encode()).digest()
    return f"'sha256-{base64.b64encode(digest).decode()}'"


def _policy(script: str, style: str, has_audio: bool) -> str:
    rules = ["default-src 'none'", f"script-src {_hash_source(script)}", f"style-src {_hash_source(style)}"]
    if has_audio:
        rules.append("media-src 'self' file:")
    return "; ".join([*rules, "base-uri 'none'", "form-action 'none'"])


def page_bytes(exploration: Exploration, contents: Sequence[bytes]) -> bytes:
    """Return explore.html, given the finished JSON of each part."""
    script = "\n".join((_TEMPLATES / name).read_text(encoding="utf-8") for name in _SCRIPTS)
    style = (_TEMPLATES / "explore.css").read_text(encoding="utf-8")
    frame = render(
        "team/explorer/templates/explore.html",
        exploration=exploration,
        gain_kind=gain_kind(exploration.challenge.tasks),
        policy=_policy(script, style, bool(exploration.recordings)),
        script=script,
        style=style,
    )
    # The items are most of the page, so they are copied once, and never pass through the template.
    before, tag, after = frame.partition(_DATA_TAG)
    pieces = [before, tag, page_json(_settings(exploration)).removesuffix(b"}"), b',"contents":[']
    for index, content in enumerate(contents):
        pieces += [b"," if index else b"", content]
    return b"".join([*pieces, b"]}", after])

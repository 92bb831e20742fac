"""explore.html: the only page that runs a script.

Its policy allows that one script and one style sheet, each by its hash, and audio files if any were found. The items
travel as JSON that the browser doesn't run, in the form that `templates/explore-items.js` describes.
"""

import base64
import hashlib
import json
from collections.abc import Sequence
from pathlib import Path

from speechboard.core.groups import groups_of
from speechboard.core.metrics.scripts import writing_direction
from speechboard.core.pages.html import render
from speechboard.core.problems import printable
from speechboard.team.explorer.audio import audio_address
from speechboard.team.explorer.findings import Exploration, Item, Prediction, gain_kind, rounded
from speechboard.team.explorer.views import Piece

_TEMPLATES = Path(__file__).parent / "templates"
_SCRIPTS = ("explore-items.js", "explore-drawing.js", "explore-controls.js")
_MOST_GROUPS = 1000  # a column with more is no help in a list
_WORDS_FOR_DIRECTION = 20

Json = dict[str, object]


def _shown(text: str) -> str:
    """Keep a text's lines, and turn its control characters and direction overrides into a sign."""
    if text.isprintable():
        return text
    lines = text.replace("\t", " ").replace("\r\n", "\n").replace("\r", "\n").split("\n")
    return "\n".join(map(printable, lines))


def _pieces(pieces: Sequence[Piece]) -> list[tuple[str, str]]:
    return [(_shown(piece.text), piece.mark) for piece in pieces if piece.text]


def _prediction(prediction: Prediction) -> Json:
    view = prediction.view
    data: Json = {
        "text": _shown(prediction.text),
        "figures": list(map(rounded, view.figures)),
        "faults": view.faults,
        "causes": prediction.causes,
    }
    if view.alignment:
        data |= {"cleaned": _shown(view.alignment.prediction), "steps": view.alignment.steps}
    if view.marking:
        data |= {"markedReference": _pieces(view.marking.reference), "marked": _pieces(view.marking.prediction)}
    if view.lists:
        data["lists"] = {key: list(map(_shown, labels)) for key, labels in view.lists.items()}
    return data


def _item(item: Item, part: int, recording: Path | None, folder: Path) -> Json:
    data: Json = {
        "part": part,
        "name": _shown(item.name),
        "reference": _shown(item.reference),
        "direction": writing_direction(item.reference.split(maxsplit=_WORDS_FOR_DIRECTION)),
        "predictions": list(map(_prediction, item.predictions)),
    }
    if alignment := item.predictions[0].view.alignment:
        data |= {"cleaned": _shown(alignment.reference), "separator": alignment.separator}
    if recording:
        data["audio"] = audio_address(recording, folder)
    return data


def _confusions(exploration: Exploration) -> list[Json]:
    confusions: list[Json] = []
    first_item = 0
    for part_index, part in enumerate(exploration.parts):
        for system_index, system in enumerate(exploration.systems):
            for confusion in system.confusions[part]:
                confusions.append(
                    {
                        "system": system_index,
                        "part": part_index,
                        "fault": confusion.mistake.fault,
                        "reference": _shown(confusion.mistake.reference),
                        "prediction": _shown(confusion.mistake.prediction),
                        "count": confusion.count,
                        "items": [first_item + position for position in confusion.items],
                    }
                )
        first_item += len(exploration.reference.subsets[part.subset])
    return confusions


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
        listed = [{"label": _shown(label), "items": items} for label, items in indexes.items() if items]
        columns.append({"name": _shown(column), "groups": listed})
    return columns


def _data(exploration: Exploration) -> str:
    explorer, recordings = exploration.explorer, exploration.recordings or {}
    part_indexes = {part: index for index, part in enumerate(exploration.parts)}
    items = []
    for item in exploration.listed:
        recording = recordings.get((item.part.subset, item.name))
        items.append(_item(item, part_indexes[item.part], recording, exploration.folder))
    parts = []
    for part in exploration.parts:
        parts.append({"folder": part.folder, "language": part.language, "title": _shown(part.title)})
    data = {
        "noun": exploration.challenge.item_noun,
        "systems": [_shown(system.name) for system in exploration.systems],
        "parts": parts,
        "measures": [{"title": each.title, "decimals": each.decimals} for each in explorer.measures],
        "faults": explorer.faults,
        "lists": explorer.lists,
        "header": exploration.header,
        "notice": _shown(exploration.notice),
        "wantsAudio": exploration.recordings is not None,
        "confusions": _confusions(exploration),
        "columns": _columns(exploration),
        "items": items,
    }
    text = json.dumps(data, ensure_ascii=False, separators=(",", ":"), allow_nan=False)
    return text.replace("<", r"\u003c")  # so that no text can close the element


def _hash_source(text: str) -> str:
    digest = hashlib.sha256(text.encode()).digest()
    return f"'sha256-{base64.b64encode(digest).decode()}'"


def _policy(script: str, style: str, has_audio: bool) -> str:
    rules = ["default-src 'none'", f"script-src {_hash_source(script)}", f"style-src {_hash_source(style)}"]
    if has_audio:
        rules.append("media-src 'self' file:")
    return "; ".join([*rules, "base-uri 'none'", "form-action 'none'"])


def page_bytes(exploration: Exploration) -> bytes:
    """Return explore.html."""
    script = "\n".join((_TEMPLATES / name).read_text(encoding="utf-8") for name in _SCRIPTS)
    style = (_TEMPLATES / "explore.css").read_text(encoding="utf-8")
    return render(
        "team/explorer/templates/explore.html",
        exploration=exploration,
        gain_kind=gain_kind(exploration.challenge.tasks),
        policy=_policy(script, style, bool(exploration.recordings)),
        script=script,
        style=style,
        data=_data(exploration),
    )

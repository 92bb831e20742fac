"""ASR challenge files of format 1, which had the folders and tasks of 2025 without saying so.

Those are written out here, and not taken from the built-in edition, so that editing it changes no stored file.
"""

from typing import Any

from speechboard.core.files.documents import Schema
from speechboard.core.migrations import upgrade_phases

_GENERAL, _SMALL, _UNSEEN = "multilingual-general", "small-model", "unseen-langs"
_FOLDERS: dict[str, dict[str, list[str]]] = {
    _GENERAL: {"groups": ["seen"]},
    _SMALL: {"groups": ["seen"], "aliases": ["multilingual-small-model", "small-models"], "ignores": ["unseen"]},
    _UNSEEN: {"groups": ["unseen"], "aliases": ["unseen-languages", "unseen-lang"]},
}
_BEST_GAIN = {"aggregate": "best", "gain": "absolute"}
# The key, title, column, heading, folders and other settings of each task.
_TASKS: list[tuple[str, str, str, str, list[str], dict[str, Any]]] = [
    ("task1", "Task 1: WER, seen", "task1_wer", "T1 WER", [_GENERAL], {}),
    ("task2", "Task 2: best gain", "task2_improvement", "T2 gain", [_GENERAL, _SMALL], _BEST_GAIN),
    ("task3", "Task 3: small model's gain", "task3_improvement", "T3 gain", [_SMALL], _BEST_GAIN),
    ("task4", "Task 4: WER, unseen", "task4_wer", "T4 WER", [_UNSEEN], {}),
    ("small", "Small model's WER", "small_model_wer", "Small", [_SMALL], {"ranked": False}),
]


def adapt_schema(schema: Schema) -> None:
    """Give a schema the keys of format 1."""
    keys = schema["properties"]
    del keys["folders"]
    schema["required"].remove("folders")
    keys["languages"]["additionalProperties"]["properties"]["group"] = {"enum": ["seen", "unseen"]}
    keys["small_model_mb"] = {"type": "integer", "minimum": 1, "description": "The size limit of Task 3 in MB"}
    prizes = {f"task{number}": {"type": "string"} for number in range(1, 5)}
    keys["prizes"] = {"type": "object", "additionalProperties": False, "properties": prizes}


def upgrade(values: dict[str, Any]) -> dict[str, Any]:
    """Return the same edition in the current format."""
    values = dict(values)
    prizes, model_mb = values.pop("prizes", {}), values.pop("small_model_mb", 500)
    groups = {language["group"] for language in values["languages"].values()}
    folders = {name: folder for name, folder in _FOLDERS.items() if folder["groups"][0] in groups}
    tasks = {}
    for key, title, column, heading, own_folders, others in _TASKS:
        if own_folders[0] in folders:
            tasks[key] = {"title": title, "column": column, "heading": heading, "folders": own_folders, **others}
    for key in prizes.keys() & tasks.keys():
        tasks[key]["prize"] = prizes[key]
    if "task3" in tasks:
        tasks["task3"]["model_mb"] = model_mb
    return values | {"phases": upgrade_phases(values["phases"], "dev"), "folders": folders, "tasks": tasks}


def page_values(values: dict[str, Any]) -> dict[str, str]:
    """Return the placeholders that the pages of format 1 could count on, whatever their languages."""
    groups = [language["group"] for language in values["languages"].values()]
    remarks = {
        "default": "Letter case is kept.",
        "lowercase": "In this competition both sides are then put in lower case.",
        "none": "**This competition skips these steps**, and only splits at white space.",
        "unicode": "**This competition also removes all other punctuation**, and puts both sides in lower case.",
    }
    return {
        "seen": str(groups.count("seen")),
        "unseen": str(groups.count("unseen")),
        "small_model_mb": f"{values['tasks'].get('task3', {}).get('model_mb', 500):,}",
        "cleaning": remarks[values.get("normalise", "default")],
    }

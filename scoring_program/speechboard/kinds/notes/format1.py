"""Challenge files for notes of format 1, which had one ranking, named for the track, without saying so."""

from pathlib import Path
from typing import Any

import yaml

from speechboard.core.files.documents import Schema
from speechboard.core.migrations import upgrade_phases

_BUILT_IN = Path(__file__).parent / "organiser" / "challenges" / "betrac-lightweight.yaml"
_OTHER_COLUMNS = {
    "concept_precision": ("Concept precision", "Prec."),
    "concept_recall": ("Concept recall", "Recall"),
    "rouge2": ("ROUGE-2", "R-2"),
    "rouge3": ("ROUGE-3", "R-3"),
    "rougeL": ("ROUGE-L", "R-L"),
    "words": ("Words", "Words"),
}
# Concept F1 values that their authors withdrew, since the systems heard only the start of each visit.
# Files that `init` wrote in format 1 hold them.
_WITHDRAWN = {
    "Qwen2.5-Omni-3B (baseline)": 0.2604,
    "Qwen2.5-Omni-7B": 0.2572,
    "Qwen3-Omni-30B-A3B-Instruct": 0.1879,
    "Qwen3-Omni-30B-A3B-Thinking": 0.1645,
}


def adapt_schema(schema: Schema) -> None:
    """Give a schema the keys of format 1, which are the current ones."""


def _corrected(row: dict[str, Any]) -> dict[str, Any]:
    if _WITHDRAWN.get(row["name"]) != row["concept_f1"]:
        return row
    corrected: list[dict[str, Any]] = yaml.safe_load(_BUILT_IN.read_bytes())["published"]
    return next(each for each in corrected if each["name"] == row["name"])


def upgrade(values: dict[str, Any]) -> dict[str, Any]:
    """Return the same edition in the current format."""
    primary = {"title": "Concept F1", "metric": "concept_f1", "column": "concept_f1", "heading": "F1", "review": 5}
    tasks = {values["track"]["name"]: primary}
    for metric, (title, heading) in _OTHER_COLUMNS.items():
        tasks[metric] = {"title": title, "metric": metric, "heading": heading, "ranked": False}
    return values | {
        "phases": upgrade_phases(values["phases"], "validation"),
        "tasks": tasks,
        "published": [_corrected(row) for row in values.get("published", [])],
    }

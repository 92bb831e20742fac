"""A track's rules, and its metrics."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from speechboard.core.challenge import PublishedResult
from speechboard.core.edition import Settings
from speechboard.core.files.archive import Limits
from speechboard.core.tasks import Metric, Task

NOTES = "notes"  # the one part of a submission, and the one subset of a reference
OFFICIAL_MODEL = "en_core_sci_md"
NO_MODEL = "none"
RENAMED_COLUMNS = "columns"  # the part of a signature that gives the metric of each column with another name
WORDS = Metric("words", "Words", higher_is_better=True, decimals=1)
METRICS = (
    Metric("concept_f1", "Concept F1", higher_is_better=True),
    Metric("concept_precision", "Concept precision", higher_is_better=True),
    Metric("concept_recall", "Concept recall", higher_is_better=True),
    Metric("rouge2", "ROUGE-2", higher_is_better=True),
    Metric("rouge3", "ROUGE-3", higher_is_better=True),
    Metric("rougeL", "ROUGE-L", higher_is_better=True),
    WORDS,
)
_WORD = re.compile(r"[^\W_]")


@dataclass(frozen=True)
class NotesRules:
    """The keys that the kind `notes` adds to a challenge file."""

    track: str
    max_parameters: int
    allows_tools: bool
    ner_model: str
    scores_concepts: bool  # if no task does, there is no entity model
    note_tokens: int
    total_tokens: int
    published: tuple[PublishedResult, ...]
    published_on: tuple[str, int]  # the split, and its number of notes
    limits: Limits


def read_rules(settings: Settings, tasks: Sequence[Task]) -> NotesRules:
    """Read a track's own keys."""
    values = settings.document.value
    model, ner_limits = values.get("ner_model", OFFICIAL_MODEL), values.get("ner_limits", {})
    published_on = values.get("published_on", {"split": "validation", "notes": 400})
    scores_concepts = any(task.metric.key.startswith("concept_") for task in tasks)
    published = []
    for row in values.get("published", []):
        scores = {metric.key: row[metric.key] for metric in METRICS if metric.key in row}
        published.append(PublishedResult(row["name"], row.get("cascade", False), scores))
    return NotesRules(
        track=values["track"]["name"],
        max_parameters=values["track"]["max_parameters"],
        allows_tools=values["track"]["tools"],
        ner_model=model if scores_concepts and model.casefold() != NO_MODEL else NO_MODEL,
        scores_concepts=scores_concepts,
        note_tokens=ner_limits.get("note_tokens", 50_000),
        total_tokens=ner_limits.get("total_tokens", 2_000_000),
        published=tuple(published),
        published_on=(published_on["split"], published_on["notes"]),
        limits=settings.limits,
    )


def has_words(note: str) -> bool:
    """Tell whether a note has a letter or a digit."""
    return bool(_WORD.search(note))

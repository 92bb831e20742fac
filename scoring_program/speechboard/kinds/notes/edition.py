"""A notes edition: its metrics, its keys, and the rules that follow from them."""

import re
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Literal

from msgspec import Meta

from speechboard.core.challenge import PublishedResult
from speechboard.core.edition import ChallengeFile, Settings
from speechboard.core.files.archive import Limits
from speechboard.core.files.documents import Keys
from speechboard.core.tasks import TASK_LIST, Metric, Part, Task, TaskKey, TaskKeys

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
_PARAMETERS = Meta(ge=1, description="The cap on all models' parameters together, such as 6000000000")
_PUBLISHED_ON = Meta(description="The split and the number of notes that the published results were measured on")
_Share = Annotated[float, Meta(ge=0, le=1)]


class TrackKeys(Keys, frozen=True, kw_only=True):
    """What a track allows of a system."""

    name: Annotated[str, Meta(min_length=1, max_length=40, description="The track's name")]
    max_parameters: Annotated[int, _PARAMETERS]
    tools: Annotated[bool, Meta(description="Whether tools, agents, retrieval and several models are allowed")]


class NerLimitKeys(Keys, frozen=True, kw_only=True):
    """The most that the entity model is given."""

    note_tokens: Annotated[int, Meta(ge=1, description="The tokens in one note")] = 50_000
    total_tokens: Annotated[int, Meta(ge=1, description="The tokens in 1,200 notes")] = 2_000_000


class PublishedOnKeys(Keys, frozen=True, kw_only=True):
    """The data that the published results were measured on."""

    split: Literal["train", "validation", "test"]
    notes: Annotated[int, Meta(ge=1)]


class PublishedKeys(Keys, frozen=True, kw_only=True):
    """One system's published results, with a key for each metric."""

    name: Annotated[str, Meta(min_length=1, description="The system's name")]
    cascade: bool = False
    concept_f1: _Share
    concept_precision: _Share | None = None
    concept_recall: _Share | None = None
    rouge2: _Share | None = None
    rouge3: _Share | None = None
    rougeL: _Share | None = None
    words: Annotated[float, Meta(ge=0)] | None = None

    def result(self) -> PublishedResult:
        """Return the scores that are given."""
        scores = {}
        for metric in METRICS:
            score = getattr(self, metric.key)
            if score is not None:
                scores[metric.key] = score
        return PublishedResult(self.name, self.cascade, scores)


class NotesTaskKeys(TaskKeys, frozen=True, kw_only=True):
    """The keys that the kind `notes` adds to a task."""

    review: Annotated[int, Meta(ge=0, description="How many of the best teams go on to the judge")] = 0

    def task(self, key: str, metrics: Sequence[Metric], parts: Sequence[Part]) -> Task:
        return replace(super().task(key, metrics, parts), reviewed=self.review)


class NotesFile(ChallengeFile, frozen=True, kw_only=True):
    """The keys that the kind `notes` adds to a challenge file."""

    tasks: Annotated[Mapping[TaskKey, NotesTaskKeys], TASK_LIST]
    track: Annotated[TrackKeys, Meta(description="The track's name, max_parameters and tools")] | None = None
    ner_model: Annotated[str, Meta(min_length=1, description="A spaCy model's name or path, or none")] = OFFICIAL_MODEL
    ner_limits: NerLimitKeys = NerLimitKeys()
    published_on: Annotated[PublishedOnKeys, _PUBLISHED_ON] = PublishedOnKeys(split="validation", notes=400)
    published: tuple[PublishedKeys, ...] = ()

    def lacking_for_a_competition(self) -> list[str]:
        lacking = super().lacking_for_a_competition()
        return lacking if self.track else [*lacking, "track"]


@dataclass(frozen=True)
class NotesRules:
    """What the readers and the counter need to know of an edition."""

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


def read_rules(settings: Settings[NotesFile], tasks: Sequence[Task]) -> NotesRules:
    """Return a track's rules."""
    stated = settings.stated
    track = stated.track or TrackKeys(name="", max_parameters=sys.maxsize, tools=True)  # no track, so no limits
    scores_concepts = any(task.metric.key.startswith("concept_") for task in tasks)
    has_model = scores_concepts and stated.ner_model.casefold() != NO_MODEL
    return NotesRules(
        track=track.name,
        max_parameters=track.max_parameters,
        allows_tools=track.tools,
        ner_model=stated.ner_model if has_model else NO_MODEL,
        scores_concepts=scores_concepts,
        note_tokens=stated.ner_limits.note_tokens,
        total_tokens=stated.ner_limits.total_tokens,
        published=tuple(row.result() for row in stated.published),
        published_on=(stated.published_on.split, stated.published_on.notes),
        limits=settings.limits,
    )


def has_words(note: str) -> bool:
    """Tell whether a note has a letter or a digit."""
    return bool(_WORD.search(note))

"""BeTraC's metrics for each note. A score is a plain mean over all reference notes, and a missing note is empty."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from urllib.parse import urlencode

from speechboard.core.counts import Counter, Counts, Options, PartCounts
from speechboard.core.files.cache import digest
from speechboard.core.metrics.statistics import Resampler
from speechboard.core.tasks import Task
from speechboard.core.texts import Reference, Texts
from speechboard.kinds.notes.concepts import Concept, concept_overlap, concepts
from speechboard.kinds.notes.edition import (
    METRICS,
    NO_MODEL,
    NOTES,
    OFFICIAL_MODEL,
    RENAMED_COLUMNS,
    NotesRules,
    has_words,
)
from speechboard.kinds.notes.entities import OFFICIAL_VERSION, Entities, EntityFinder, find_model, note_key
from speechboard.kinds.notes.rouge import Overlap, rouge
from speechboard.kinds.notes.submission import excess_work


@dataclass(frozen=True)
class NoteScore:
    """One note against its reference."""

    id: str
    reference_concepts: frozenset[Concept]
    concepts: frozenset[Concept]
    overlaps: dict[str, Overlap]  # "concept", "rouge2", "rouge3" and "rougeL"
    words: int

    @property
    def values(self) -> dict[str, float]:
        """Each metric's value."""
        concept = self.overlaps["concept"]
        values = {"concept_f1": concept.f1, "concept_precision": concept.precision, "concept_recall": concept.recall}
        for name, overlap in self.overlaps.items():
            if name != "concept":
                values[name] = overlap.f1
        values["words"] = self.words
        return values


def unofficial_notice(model: str) -> str:
    """Say why scores with this entity model are not official."""
    source = "MeSH keywords only" if model == NO_MODEL else f"the model {model}"
    official = f"{OFFICIAL_MODEL} {OFFICIAL_VERSION}"
    return f"These concept scores are not official: they use {source}, and the challenge uses {official}."


def _concept_sets(notes: Iterable[str], entities: Entities | None) -> list[frozenset[Concept]]:
    if not entities:
        return [concepts(note, ()) for note in notes]
    return [concepts(note, entities[note_key(note)]) for note in notes]


class NotesCounter(Counter):
    """Loads the entity model, and finds the references' concepts, once."""

    def __init__(self, rules: NotesRules, tasks: Sequence[Task], reference: Reference, options: Options) -> None:
        super().__init__(reference)
        self._renamed = {task.column.key: task.metric.key for task in tasks if task.column.key != task.metric.key}
        self._rules = rules
        self._notes = reference.subsets[NOTES]
        self.model = None if rules.ner_model == NO_MODEL else find_model(rules.ner_model)
        self._finder = EntityFinder(self.model, options) if self.model else None
        entities = self._finder.find_cached(self._notes.values(), reference.cached) if self._finder else None
        self._concepts = dict(zip(self._notes, _concept_sets(self._notes.values(), entities), strict=True))
        self._label = self.model.label if self.model else NO_MODEL
        if rules.scores_concepts and not (self.model and self.model.is_official):
            self.notice = unofficial_notice(self._label)
        self._latest: tuple[Texts, PartCounts] | None = None

    def _note_scores(self, names: Iterable[str], notes: Sequence[str]) -> list[NoteScore]:
        found = _concept_sets(notes, self._finder.find(notes, "Submitted notes") if self._finder else None)
        scores = []
        for name, note, own in zip(names, notes, found, strict=True):
            wanted = self._concepts[name]
            overlaps = {"concept": concept_overlap(wanted, own), **rouge(self._notes[name], note)}
            scores.append(NoteScore(name, wanted, own, overlaps, len(note.split())))
        return scores

    def count(self, subset: str, predictions: Texts, detailed: bool) -> PartCounts:
        # The details come free, so a report after a plain score needn't run the model again.
        if self._latest and self._latest[0] is predictions:
            return self._latest[1]
        scores = self._note_scores(self._notes, [predictions.get(name, "") for name in self._notes])
        rows = [score.values for score in scores]
        by_metric = {}
        for metric in METRICS:
            by_metric[metric.key] = Counts.of([row[metric.key] for row in rows])
        counts = PartCounts(by_metric, sum(map(has_words, predictions.values())), scores)
        if predictions:
            self._latest = predictions, counts
        return counts

    def _is_past_a_limit(self, note: str) -> bool:
        if len(note) > self._rules.limits.text_characters:
            return True
        return bool(self.model) and any(excess_work(self._rules, {"": note}, 1, ""))

    def score_items(self, subset: str, names: Sequence[str], texts: Sequence[str]) -> list[dict[str, float]]:
        """A note for which an upload would be refused gets the scores of a blank one."""
        notes = ["" if self._is_past_a_limit(text) else text for text in texts]
        return [score.values for score in self._note_scores(names, notes)]

    def resampler(self, subset: str) -> Resampler:
        return Resampler.of_the_harness(len(self._notes))

    def fingerprint(self, subset: str) -> str:
        return digest({name: note.strip() for name, note in self._notes.items()})

    def signature_fields(self, fingerprints: Mapping[str, str], baselines: Mapping[str, float]) -> dict[str, str]:
        fields = {"ner": f"{self._label} (not official)" if self.notice else self._label}
        if self.model:
            fields["spacy"] = self.model.spacy_version
        if self._renamed:
            fields[RENAMED_COLUMNS] = urlencode(self._renamed)
        return fields | {"reference": fingerprints[NOTES][:12]}

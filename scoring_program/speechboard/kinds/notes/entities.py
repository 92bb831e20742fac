"""Running the entity model on as many cores as memory allows, and remembering its answers for the references."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from speechboard import parallel
from speechboard.evaluation.counts import Options
from speechboard.files.cache import Cache, digest, seal, unseal, user_cache_folder
from speechboard.metrics.concepts import prepared

from .ner_model import Model, load_pipeline, process_bytes
from .workload import token_estimate

if TYPE_CHECKING:
    from spacy.language import Language
    from spacy.tokens import Doc

    from .fast_pipeline import FastPipeline

_BATCH_TOKENS = 12_000  # larger batches are no faster
_BATCH_NOTES = 40
_FEWEST_FAST_NOTES = 4  # in a batch with fewer, the fast path gains little or nothing
_TOKENS_IN_FLIGHT = 100_000
_TOKEN_BYTES = 19_000  # the most that a token takes while it is in the model
_MEMORY_BYTES = 3_600_000_000  # 4 GB, less a margin for the texts and the estimates

Entities = dict[str, list[str]]  # by the hash of a prepared note


def note_key(note: str) -> str:
    """Return the key of a note in `Entities`."""
    return hashlib.sha256(prepared(note).encode()).hexdigest()


class _FastPathError(Exception):
    """The fast path failed, or gave another answer than plain spaCy."""


@dataclass(frozen=True)
class _Batch:
    """Prepared notes that go through the model together."""

    texts: list[str]
    tokens: int

    @property
    def suits_fast_path(self) -> bool:
        return len(self.texts) >= _FEWEST_FAST_NOTES


def _batches(texts: Iterable[str]) -> Iterator[_Batch]:
    """Longest first, so that no core is left alone with a long note at the end."""
    size, batch = 0, []
    for tokens, text in sorted(((token_estimate(text), text) for text in texts), reverse=True):
        batch.append(text)
        size += tokens
        if size >= _BATCH_TOKENS or len(batch) == _BATCH_NOTES:
            yield _Batch(batch, size)
            size, batch = 0, []
    if batch:
        yield _Batch(batch, size)


def _notes_to_check(batches: Sequence[_Batch]) -> set[str]:
    """Picks the notes at the quartiles of length, among those that take the fast path."""
    texts = []
    for batch in batches:
        if batch.suits_fast_path:
            texts += batch.texts
    if not texts:
        return set()
    return {texts[len(texts) * quarter // 4] for quarter in (1, 2, 3)}


@cache
def _fast_pipeline(pipeline: "Language") -> "FastPipeline | None":
    """Returns the fast form of a pipeline, if it has one."""
    try:
        from .fast_pipeline import FastPipeline, is_known

        return FastPipeline(pipeline) if is_known(pipeline) else None
    except Exception:  # whatever changed inside spaCy or thinc, plain spaCy still gives the answer
        return None


def _entities_in(documents: Iterable["Doc"], texts: Sequence[str]) -> Entities:
    entities = {}
    for text, document in zip(texts, documents, strict=True):
        entities[note_key(text)] = sorted({entity.text.lower() for entity in document.ents})
    return entities


def _plain_entities(folder: Path, batch: _Batch) -> Entities:
    documents = load_pipeline(folder).pipe(batch.texts, batch_size=len(batch.texts))
    return _entities_in(documents, batch.texts)


def _parse_and_entities(document: "Doc") -> bytes:
    """Includes the parse, in which a fault shows even if the note has no entity."""
    return document.to_array(["HEAD", "DEP", "ENT_IOB", "ENT_TYPE"]).tobytes()


def _fast_entities(folder: Path, to_check: set[str], batch: _Batch) -> Entities:
    pipeline = load_pipeline(folder)
    fast_pipeline = _fast_pipeline(pipeline)
    if fast_pipeline is None or not batch.suits_fast_path:
        return _plain_entities(folder, batch)
    try:
        documents = fast_pipeline(batch.texts)
    except Exception as error:  # spaCy's faults have no common class
        raise _FastPathError from error
    for text, document in zip(batch.texts, documents, strict=True):
        if text in to_check and _parse_and_entities(document) != _parse_and_entities(pipeline(text)):
            raise _FastPathError
    return _entities_in(documents, batch.texts)


def _workers_that_fit(folder: Path, batch_tokens: int) -> int:
    """Counts the workers that memory allows. With one, this process does the work."""
    if parallel.CAN_FORK:  # they share this process's model
        return max(2, _TOKENS_IN_FLIGHT // batch_tokens)
    with_model = process_bytes(folder)
    worker_bytes = with_model + batch_tokens * _TOKEN_BYTES
    return max(1, (_MEMORY_BYTES - with_model) // worker_bytes)


class EntityFinder:
    """Runs one entity model."""

    def __init__(self, model: Model, options: Options) -> None:
        self._model = model
        self._options = options
        self._cache_key = digest("entities", model.files_hash, model.spacy_version)
        # A broken model shows at once, and forked workers share the loaded one.
        self._trusts_fast_path = _fast_pipeline(load_pipeline(model.folder)) is not None

    def find(self, notes: Iterable[str], label: str) -> Entities:
        """Find the entities of each note, showing the progress under a label.

        A few of the notes also go through plain spaCy. If one differs from the fast path's answer, all of them do.
        """
        batches = list(_batches({prepared(note) for note in notes} - {""}))
        if self._trusts_fast_path:
            try:
                return self._run(partial(_fast_entities, self._model.folder, _notes_to_check(batches)), batches, label)
            except _FastPathError:
                self._trusts_fast_path = False
                label = f"{label}, again with plain spaCy"
        return self._run(partial(_plain_entities, self._model.folder), batches, label)

    def _run(self, entities_of: Callable[[_Batch], Entities], batches: Sequence[_Batch], label: str) -> Entities:
        import joblib

        found: Entities = {note_key(""): []}
        largest = max((batch.tokens for batch in batches), default=1)
        # joblib's count respects CPU affinity and a container's quota.
        workers = min(self._options.workers, joblib.cpu_count(), _workers_that_fit(self._model.folder, largest))
        with self._options.progress(label, sum(len(batch.texts) for batch in batches)) as advance:
            for result in parallel.parallel_map(entities_of, batches, workers):
                found |= result
                advance(len(result))
        return found

    def find_cached(self, notes: Iterable[str], carried: bytes = b"") -> Entities:
        """Find those of reference notes, unless the user's cache or a bundle's `carried` one has them."""
        by_key = {note_key(note): note for note in notes}
        cache = Cache(user_cache_folder()) if self._options.may_cache else None
        stored: Entities = (cache.get(self._cache_key) if cache else None) or {}
        known = stored | (unseal(self._cache_key, carried) or {})
        if new := [note for key, note in by_key.items() if key not in known]:
            known |= self.find(new, "Reference notes")
            with suppress(OSError):  # a full or read-only cache costs only time
                if cache:
                    cache.put(self._cache_key, known)
        return {key: known[key] for key in by_key}

    def to_carry(self, notes: Iterable[str]) -> bytes:
        """Return the reference notes' entities as a file for a bundle."""
        return seal(self._cache_key, self.find_cached(notes))

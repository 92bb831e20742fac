"""The entity model: finding and loading it, running it on every core, and remembering its answers for the references.

Nothing here falls back to another model.
"""

import hashlib
import importlib.metadata
import importlib.util
import json
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from speechboard.core import parallel
from speechboard.core.counts import Options
from speechboard.core.files.cache import Cache, digest, seal, unseal, user_cache_folder
from speechboard.core.problems import Problem, SetupError, shorten
from speechboard.kinds.notes.concepts import prepared
from speechboard.kinds.notes.edition import OFFICIAL_MODEL
from speechboard.kinds.notes.submission import token_estimate

if TYPE_CHECKING:
    from spacy.language import Language
    from spacy.tokens import Doc

    from speechboard.kinds.notes.fast_pipeline import FastPipeline


OFFICIAL_VERSION = "0.5.4"
INSTALL_COMMAND = (
    "pip install --no-deps https://s3-us-west-2.amazonaws.com/ai2-s2-scispacy/releases/"
    f"v{OFFICIAL_VERSION}/{OFFICIAL_MODEL}-{OFFICIAL_VERSION}.tar.gz"
)
_INSTALL_EXTRA = "install the extra `notes`: pip install '.[notes]' in the project, or as the kit's README says"
# The parser and the other sentence splitters are among these, because no entity crosses a sentence start.
_ENTITY_COMPONENTS = {"tok2vec", "parser", "senter", "sentencizer", "ner"}
_ANNOTATORS = {"tagger", "morphologizer", "attribute_ruler", "lemmatizer"}
_ANNOTATIONS = {"POS", "TAG", "LEMMA", "MORPH", "DEP"}
_SPACY_BYTES = 300_000_000  # Python, spaCy and the libraries that it imports
_WORD_BYTES = 350  # a word's string and its vector's key, as Python objects

_BATCH_TOKENS = 12_000  # larger batches are no faster
_BATCH_NOTES = 40
_FEWEST_FAST_NOTES = 4  # in a batch with fewer, the fast path gains little or nothing
_TOKENS_IN_FLIGHT = 100_000
_TOKEN_BYTES = 19_000  # the most that a token takes while it is in the model
_MEMORY_BYTES = 3_600_000_000  # 4 GB, less a margin for the texts and the estimates

Entities = dict[str, list[str]]  # by the hash of a prepared note


@dataclass(frozen=True)
class EntityModel:
    """An installed spaCy model, with everything that decides which entities it finds."""

    folder: Path
    label: str  # name and version
    spacy_version: str
    files_hash: str

    @property
    def is_official(self) -> bool:
        """Tells whether this is the model and version that BeTraC scores with."""
        return self.label == f"{OFFICIAL_MODEL}-{OFFICIAL_VERSION}"


def is_installed(name: str) -> bool:
    """Tell whether both spaCy and the model of this name or path are there."""
    return _has_spacy() and _model_folder(name) is not None


def find_model(name: str) -> EntityModel:
    """Find a model by its package's name or its folder, without loading it."""
    folder = _model_folder(name)
    problems = []
    if not _has_spacy():
        problems.append(Problem("spaCy", "it is not installed", _INSTALL_EXTRA, code="not-installed"))
    if folder is None:
        problems.append(_missing_model(name))
    if problems or folder is None:
        raise SetupError(*problems)
    model = EntityModel(folder, _read_label(folder, name), importlib.metadata.version("spacy"), _files_hash(folder))
    if name == OFFICIAL_MODEL and not model.is_official:
        cause = f"{model.label} is installed, and the official version is {OFFICIAL_VERSION}"
        raise SetupError(Problem(name, cause, INSTALL_COMMAND, code="wrong-model-version"))
    return model


@cache
def load_pipeline(folder: Path) -> "Language":
    """Loads a model, and switches off the components that no entity depends on."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # the official model was saved by an older spaCy
            import spacy

            config = spacy.util.load_config(folder / "config.cfg", interpolate=True)
            pipeline = spacy.load(folder, config=_boolean_overrides(config["components"]))
    except Exception as error:  # spaCy's faults have no common class
        cause = f"spaCy can't load it ({shorten(' '.join(str(error).split()), 300)})"
        raise SetupError(
            Problem(str(folder), cause, f"{_INSTALL_EXTRA}, and install the model again", code="damaged-model")
        ) from None
    if not any("doc.ents" in pipeline.get_pipe_meta(name).assigns for name in pipeline.pipe_names):
        cause = "the model has no component that finds entities"
        raise SetupError(Problem(str(folder), cause, "give another, or none", code="no-entity-component"))
    pipeline.select_pipes(disable=_unneeded_annotators(pipeline))
    pipeline.max_length = 10**9  # the challenge's limits apply instead
    return pipeline


def process_bytes(folder: Path) -> int:
    """Estimate the memory of a process that has loaded this model. Most of it goes to the words that have vectors."""
    words: int = load_pipeline(folder).vocab.vectors.n_keys
    file_bytes = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
    return _SPACY_BYTES + file_bytes + words * _WORD_BYTES


def _has_spacy() -> bool:
    return importlib.util.find_spec("spacy") is not None


def _package_folders(name: str) -> list[str]:
    """Locates a package without importing it, so that a model's name runs no code."""
    if not name.isidentifier() or name.startswith("_"):
        return []
    spec = importlib.util.find_spec(name)
    if spec is None:
        return []
    return list(spec.submodule_search_locations or [])


def _model_folder(name: str) -> Path | None:
    """Finds the folder with config.cfg, which a package keeps one level down."""
    for place in [*_package_folders(name), name]:
        root = Path(place).expanduser()
        if (root / "config.cfg").is_file():
            return root
        configs = list(root.glob("*/config.cfg"))
        if len(configs) == 1:
            return configs[0].parent
    return None


def _missing_model(name: str) -> Problem:
    if name == OFFICIAL_MODEL:
        return Problem(name, "the official entity model is not installed", INSTALL_COMMAND, code="not-installed")
    return Problem(
        name, "there is no such spaCy model", "give an installed model's name, its folder, or none", code="not-found"
    )


def _read_label(folder: Path, name: str) -> str:
    try:
        meta = json.loads((folder / "meta.json").read_bytes())
        return f"{meta['lang']}_{meta['name']}-{meta['version']}"
    except (OSError, ValueError, KeyError, TypeError):
        raise SetupError(
            Problem(name, "the model's meta.json is missing or damaged", "install it again", code="damaged-model")
        ) from None


def _files_hash(folder: Path) -> str:
    digest = hashlib.sha256()
    for path in sorted(path for path in folder.rglob("*") if path.is_file()):
        digest.update(path.relative_to(folder).as_posix().encode())
        with path.open("rb") as stream:
            digest.update(hashlib.file_digest(stream, "sha256").digest())
    return digest.hexdigest()


def _settings(section: Any, path: str) -> Iterator[tuple[str, Any]]:
    """Yields every value under a config section, with its dotted path."""
    if isinstance(section, dict):
        for key, value in section.items():
            yield from _settings(value, f"{path}.{key}")
    else:
        yield path, section


def _boolean_overrides(components: dict[str, Any]) -> dict[str, bool]:
    """Replaces the official model's string "True", which spaCy 3.8 rejects, with a boolean.

    The components must be interpolated, because the NER takes its value from a variable.
    """
    overrides = {}
    for path, value in _settings(components, "components"):
        if path.endswith(".include_static_vectors") and value in ("True", "False"):
            overrides[path] = value == "True"
    return overrides


def _unneeded_annotators(pipeline: "Language") -> list[str]:
    """Names the annotators, if it is certain that no entity depends on them."""
    annotators = []
    for name in pipeline.pipe_names:
        factory = pipeline.get_pipe_meta(name).factory
        if factory == "attribute_ruler" and _sets_more_than_annotations(pipeline.get_pipe(name)):
            return []
        if factory in _ANNOTATORS:
            annotators.append(name)
        elif factory not in _ENTITY_COMPONENTS or _reads_annotations(pipeline.get_pipe_config(name)):
            return []
    return annotators


def _sets_more_than_annotations(attribute_ruler: Any) -> bool:
    for rule in attribute_ruler.patterns:
        attributes = {str(attribute).upper() for attribute in rule["attrs"]}
        if attributes - _ANNOTATIONS:
            return True
    return False


def _reads_annotations(component: dict[str, Any]) -> bool:
    for path, value in _settings(component, ""):
        if path.endswith("attrs") and value:
            features = {str(feature).upper() for feature in value}
            if features & _ANNOTATIONS:
                return True
    return False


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
        from speechboard.kinds.notes.fast_pipeline import FastPipeline, is_known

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

    def __init__(self, model: EntityModel, options: Options) -> None:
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

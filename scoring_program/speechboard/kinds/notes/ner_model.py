"""Finding and loading the spaCy model. Nothing here falls back to another one."""

import hashlib
import importlib.metadata
import importlib.util
import json
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from speechboard.problems import Problem, SetupError, shorten

from .rules import OFFICIAL_MODEL

if TYPE_CHECKING:
    from spacy.language import Language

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


@dataclass(frozen=True)
class Model:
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


def find_model(name: str) -> Model:
    """Find a model by its package's name or its folder, without loading it."""
    folder = _model_folder(name)
    problems = []
    if not _has_spacy():
        problems.append(Problem("spaCy", "it is not installed", _INSTALL_EXTRA))
    if folder is None:
        problems.append(_missing_model(name))
    if problems or folder is None:
        raise SetupError(*problems)
    model = Model(folder, _read_label(folder, name), importlib.metadata.version("spacy"), _files_hash(folder))
    if name == OFFICIAL_MODEL and not model.is_official:
        cause = f"{model.label} is installed, and the official version is {OFFICIAL_VERSION}"
        raise SetupError(Problem(name, cause, INSTALL_COMMAND))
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
        raise SetupError(Problem(str(folder), cause, f"{_INSTALL_EXTRA}, and install the model again")) from None
    if not any("doc.ents" in pipeline.get_pipe_meta(name).assigns for name in pipeline.pipe_names):
        cause = "the model has no component that finds entities"
        raise SetupError(Problem(str(folder), cause, "give another, or none"))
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
        return Problem(name, "the official entity model is not installed", INSTALL_COMMAND)
    return Problem(name, "there is no such spaCy model", "give an installed model's name, its folder, or none")


def _read_label(folder: Path, name: str) -> str:
    try:
        meta = json.loads((folder / "meta.json").read_bytes())
        return f"{meta['lang']}_{meta['name']}-{meta['version']}"
    except (OSError, ValueError, KeyError, TypeError):
        raise SetupError(Problem(name, "the model's meta.json is missing or damaged", "install it again")) from None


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

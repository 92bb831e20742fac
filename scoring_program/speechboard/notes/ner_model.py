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

from speechboard.notes.rules import OFFICIAL_MODEL
from speechboard.problems import Problem, SetupError, shorten

if TYPE_CHECKING:
    from spacy.language import Language

OFFICIAL_VERSION = "0.5.4"
INSTALL_COMMAND = (
    "pip install --no-deps https://s3-us-west-2.amazonaws.com/ai2-s2-scispacy/releases/"
    f"v{OFFICIAL_VERSION}/{OFFICIAL_MODEL}-{OFFICIAL_VERSION}.tar.gz"
)
_INSTALL_EXTRA = "install the extra `notes`: pip install '.[notes]' in the project, or as the kit's README says"
_NEEDED = {"tok2vec", "parser", "senter", "sentencizer", "ner"}  # no entity crosses a sentence start
_ANNOTATORS = {"tagger", "morphologizer", "attribute_ruler", "lemmatizer"}
_ANNOTATIONS = {"POS", "TAG", "LEMMA", "MORPH", "DEP"}


@dataclass(frozen=True)
class Model:
    folder: Path
    label: str  # name and version
    spacy_version: str
    files_hash: str

    @property
    def is_official(self) -> bool:
        return self.label == f"{OFFICIAL_MODEL}-{OFFICIAL_VERSION}"


def _model_folder(name: str) -> Path | None:
    """A package is located and never imported, so a model's name runs no code."""
    spec = importlib.util.find_spec(name) if name.isidentifier() and not name.startswith("_") else None
    for place in [*(spec.submodule_search_locations or [] if spec else []), name]:
        root = Path(place).expanduser()
        configs = [root / "config.cfg"] if (root / "config.cfg").is_file() else list(root.glob("*/config.cfg"))
        if len(configs) == 1:
            return configs[0].parent
    return None


def _files_hash(folder: Path) -> str:
    digest = hashlib.sha256()
    for path in sorted(path for path in folder.rglob("*") if path.is_file()):
        with path.open("rb") as stream:
            digest.update(path.relative_to(folder).as_posix().encode() + hashlib.file_digest(stream, "sha256").digest())
    return digest.hexdigest()


def is_installed(name: str) -> bool:
    return _model_folder(name) is not None and importlib.util.find_spec("spacy") is not None


def find_model(name: str) -> Model:
    folder = _model_folder(name)
    has_spacy = importlib.util.find_spec("spacy") is not None
    problems = [] if has_spacy else [Problem("spaCy", "it is not installed", _INSTALL_EXTRA)]
    if not folder and name == OFFICIAL_MODEL:
        problems.append(Problem(name, "the official entity model is not installed", INSTALL_COMMAND))
    elif not folder:
        problems.append(
            Problem(name, "there is no such spaCy model", "give an installed model's name, its folder, or none")
        )
    if problems or not folder:
        raise SetupError(*problems)
    try:
        meta = json.loads((folder / "meta.json").read_bytes())
        label = f"{meta['lang']}_{meta['name']}-{meta['version']}"
    except (OSError, ValueError, KeyError, TypeError):
        raise SetupError(Problem(name, "the model's meta.json is missing or damaged", "install it again")) from None
    model = Model(folder, label, importlib.metadata.version("spacy"), _files_hash(folder))
    if name == OFFICIAL_MODEL and not model.is_official:
        raise SetupError(
            Problem(name, f"{label} is installed, and the official version is {OFFICIAL_VERSION}", INSTALL_COMMAND)
        )
    return model


def _leaves(section: Any, path: str) -> Iterator[tuple[str, Any]]:
    if isinstance(section, dict):
        for key, value in section.items():
            yield from _leaves(value, f"{path}.{key}")
    else:
        yield path, section


def _unneeded(pipeline: "Language") -> list[str]:
    """The annotators, where it is certain that no entity depends on them."""
    factories = {name: pipeline.get_pipe_meta(name).factory for name in pipeline.pipe_names}
    if not set(factories.values()) <= _NEEDED | _ANNOTATORS:
        return []
    for name, factory in factories.items():
        if factory == "attribute_ruler":
            rules = pipeline.get_pipe(name).patterns  # type: ignore[attr-defined]
            if any(str(key).upper() not in _ANNOTATIONS for rule in rules for key in rule["attrs"]):
                return []
        elif factory in _NEEDED:
            features = [
                value for path, value in _leaves(pipeline.get_pipe_config(name), name) if path.endswith("attrs")
            ]
            if any(str(each).upper() in _ANNOTATIONS for listed in features for each in listed or ()):
                return []
    return [name for name, factory in factories.items() if factory in _ANNOTATORS]


@cache
def load_pipeline(folder: Path) -> "Language":
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # the official model was saved by an older spaCy
            import spacy

            # The official model holds "True" where spaCy 3.8 accepts only true.
            components = spacy.util.load_config(folder / "config.cfg")["components"]
            overrides = {
                path: value.casefold() == "true"
                for path, value in _leaves(components, "components")
                if path.endswith(".include_static_vectors") and isinstance(value, str) and value.isalpha()
            }
            pipeline = spacy.load(folder, config=overrides)
    except Exception as error:  # spaCy's faults have no common class
        cause = f"spaCy can't load it ({shorten(' '.join(str(error).split()), 300)})"
        raise SetupError(Problem(str(folder), cause, f"{_INSTALL_EXTRA}, and install the model again")) from None
    if not any("doc.ents" in pipeline.get_pipe_meta(name).assigns for name in pipeline.pipe_names):
        raise SetupError(
            Problem(str(folder), "the model has no component that finds entities", "give another, or none")
        )
    pipeline.select_pipes(disable=_unneeded(pipeline))
    pipeline.max_length = 10**9  # the challenge's limits apply instead
    return pipeline

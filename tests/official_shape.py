"""A small trained model with the shape of en_core_sci_md 0.5.4, for tests and benchmarks.

It has the official components and layer sizes, and the official config's defect in both of its forms. It learns from a
few model-written sentences, so its entities say nothing about the official model's.
"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from spacy.language import Language
    from spacy.training import Example

COMPONENTS = ("tok2vec", "tagger", "attribute_ruler", "lemmatizer", "parser", "ner")
OFFICIAL_VECTOR_KEYS = 4_087_446  # by the model card of 0.5.0
_OFFICIAL_VECTORS = 50_000
_FINDINGS = ("cough", "fever", "nausea", "rash", "headache", "fatigue")
_DRUGS = ("aspirin", "ibuprofen", "metformin", "insulin", "lisinopril", "albuterol")
_VARIABLE = "${vars.include_static_vectors}"
_TRAINING_STEPS = 25


def save_package(site: Path) -> Path:
    """Lays the model out as pip installs en_core_sci_md in `site`, and returns the model's own folder."""
    package = site / "en_core_sci_md"
    package.mkdir(parents=True)
    (package / "__init__.py").touch()
    return save_model(package / "en_core_sci_md-0.5.4")


def save_model(folder: Path, is_inflated: bool = False) -> Path:
    """Trains the model, saves it in `folder` with the official name and version, and returns the folder.

    An inflated one has the official number of vectors and keys, and so takes about as much memory.
    """
    import spacy

    pipeline = _trained_pipeline()
    if is_inflated:
        _inflate(pipeline)
    pipeline.meta |= {"name": "core_sci_md", "version": "0.5.4"}
    pipeline.to_disk(folder)
    config = spacy.util.load_config(folder / "config.cfg")
    config["vars"] = {"include_static_vectors": True}
    config["components"]["ner"]["model"]["tok2vec"]["embed"]["include_static_vectors"] = _VARIABLE
    text = config.to_str(interpolate=False)
    text = text.replace("include_static_vectors = true", 'include_static_vectors = "True"')
    (folder / "config.cfg").write_text(text, encoding="utf-8")
    return folder


def _inflate(pipeline: "Language") -> None:
    vectors = pipeline.vocab.vectors
    vectors.resize((_OFFICIAL_VECTORS, vectors.shape[1]))
    for number in range(vectors.n_keys, OFFICIAL_VECTOR_KEYS):
        key = pipeline.vocab.strings.add(f"filler{number}")
        vectors.key2row[key] = number % _OFFICIAL_VECTORS


def _encoder(rows: dict[str, int]) -> dict[str, Any]:
    embed = {"width": 96, "attrs": list(rows), "rows": list(rows.values()), "include_static_vectors": True}
    encode = {"width": 96, "depth": 4, "window_size": 1, "maxout_pieces": 3}
    return {
        "@architectures": "spacy.Tok2Vec.v2",
        "embed": {"@architectures": "spacy.MultiHashEmbed.v2", **embed},
        "encode": {"@architectures": "spacy.MaxoutWindowEncoder.v2", **encode},
    }


def _untrained_pipeline() -> "Language":
    import spacy

    ner_rows = {"NORM": 5000, "PREFIX": 1000, "SUFFIX": 2500, "SHAPE": 2500}
    shared_rows = ner_rows | {"SPACY": 50, "IS_SPACE": 50}
    listener = {"@architectures": "spacy.Tok2VecListener.v1", "width": 96, "upstream": "*"}
    hidden = {"hidden_width": 128, "maxout_pieces": 3}
    configs: dict[str, dict[str, Any]] = {
        "tok2vec": {"model": _encoder(shared_rows)},
        "tagger": {"model": {"tok2vec": listener}},
        "lemmatizer": {"mode": "rule"},
        "parser": {"min_action_freq": 1, "model": {"tok2vec": listener, **hidden}},
        "ner": {"model": {"tok2vec": _encoder(ner_rows), **hidden}},
    }
    pipeline = spacy.blank("en")
    for name in COMPONENTS:
        pipeline.add_pipe(name, config=configs.get(name, {}))
    return pipeline


def _example(pipeline: "Language", finding: str, drug: str) -> "Example":
    from spacy.training import Example

    annotations = {
        "tags": ["DT", "NN", "VB", "NN", ".", "VB", "NN", "NN", "."],
        "heads": [1, 2, 2, 2, 2, 5, 5, 5, 5],
        "deps": ["det", "nsubj", "ROOT", "dobj", "punct", "ROOT", "dobj", "npadvmod", "punct"],
        "entities": ["O", "O", "O", "U-ENTITY", "O", "O", "U-ENTITY", "O", "O"],
    }
    return Example.from_dict(pipeline.make_doc(f"the patient reports {finding}. start {drug} today."), annotations)


def _trained_pipeline() -> "Language":
    import numpy as np
    from spacy.lookups import Lookups
    from spacy.util import fix_random_seed

    fix_random_seed(0)
    pipeline = _untrained_pipeline()
    random = np.random.default_rng(0)
    for word in (*_FINDINGS, *_DRUGS):
        pipeline.vocab.set_vector(word, random.standard_normal(200, dtype=np.float32))
    examples = [_example(pipeline, finding, drug) for finding, drug in zip(_FINDINGS, _DRUGS, strict=True)]
    # The lemmatizer would look for its tables in a package that isn't installed.
    with pipeline.select_pipes(disable="lemmatizer"):
        optimizer = pipeline.initialize(lambda: examples)
        for _ in range(_TRAINING_STEPS):
            pipeline.update(examples, sgd=optimizer)

    lookups = Lookups()
    lookups.add_table("lemma_rules", {"noun": [["s", ""]]})
    lemmatizer: Any = pipeline.get_pipe("lemmatizer")
    lemmatizer.initialize(lookups=lookups)
    attribute_ruler: Any = pipeline.get_pipe("attribute_ruler")
    for tag, part_of_speech in {"DT": "DET", "NN": "NOUN", "VB": "VERB", ".": "PUNCT"}.items():
        attribute_ruler.add([[{"TAG": tag}]], {"POS": part_of_speech})
    return pipeline

"""What a bundle of notes carries besides wheels: the entity model, and rouge-score's tokenizer."""

import hashlib
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from rouge_score import tokenize

from speechboard.core.challenge import Files
from speechboard.core.files.archive import under
from speechboard.core.problems import Problem, SetupError
from speechboard.kinds.notes.edition import OFFICIAL_MODEL
from speechboard.kinds.notes.entities import EntityModel, find_model

_TOKENIZER_SHA256 = "dc91cea8f09507f744549160c458031d0956e35fa230c80d01f990eba20a7403"  # in rouge-score 0.1.2
_PARTS_OF_ANY_MODEL = ("config.cfg", "meta.json", "tokenizer", "vocab")
_LICENCE_FILES = ("LICENSE", "LICENCE", "COPYING", "NOTICE")  # how their names start
_OFFICIAL_LICENCE = "CC BY-SA 3.0, https://creativecommons.org/licenses/by-sa/3.0/"


def rouge_tokenizer() -> Files:
    """Return the one module of rouge-score that a worker imports. It is the installed one, as there is no wheel."""
    source = Path(tokenize.__file__).read_bytes()
    if hashlib.sha256(source).hexdigest() != _TOKENIZER_SHA256:
        fix = "pip install --force-reinstall --no-deps rouge-score==0.1.2"
        raise SetupError(Problem("rouge-score", "its tokenizer is not the pinned one", fix, code="wrong-model-version"))
    return {"rouge_score/__init__.py": b"", "rouge_score/tokenize.py": source}


def package_name(model: EntityModel) -> str:
    """Return the name by which a worker finds a carried model. It owes nothing to where the model lay."""
    name = model.label.partition("-")[0]
    if name == OFFICIAL_MODEL and not model.is_official:
        name = model.label
    return re.sub(r"\W", "_", name, flags=re.ASCII)


def _licence_files(folder: Path) -> Files:
    files = {}
    for path in folder.iterdir():
        if path.is_file() and path.name.upper().startswith(_LICENCE_FILES):
            files[path.name] = path.read_bytes()
    return files


def _model_files(model: EntityModel) -> Files:
    """Return what spaCy loads and the licence, so that nothing else in the folder rides along."""
    from spacy.util import load_config

    try:
        components = load_config(model.folder / "config.cfg")["nlp"]["pipeline"]
    except Exception:  # spaCy's faults have no common class
        raise SetupError(
            Problem(str(model.folder), "its config.cfg is damaged", "install it again", code="damaged-model")
        ) from None
    files = _licence_files(model.folder)
    for part in model.folder.iterdir():
        if part.name in (*_PARTS_OF_ANY_MODEL, *components):
            for path in (part, *part.rglob("*")):
                if path.is_file():
                    files[path.relative_to(model.folder).as_posix()] = path.read_bytes()
    return files


def _credit(model: EntityModel) -> bytes:
    meta = json.loads((model.folder / "meta.json").read_bytes())
    licence = _OFFICIAL_LICENCE if model.is_official else meta.get("license")
    lines = [f"This is the spaCy model {model.label}. Its files are unchanged."]
    for title, value in (("Author", meta.get("author")), ("Source", meta.get("url")), ("Licence", licence)):
        lines.append(f"{title}: {value or 'not stated by the model'}")
    return "\n".join([*lines, ""]).encode()


def model_package(model: EntityModel) -> Files:
    """Return a model laid out as an installed package, with its licence and its makers' names."""
    files = {"__init__.py": b"", "CREDIT.txt": _credit(model), **under("model", _model_files(model))}
    if (model.folder.parent / "__init__.py").is_file():  # a package may keep its licence beside the model
        files |= _licence_files(model.folder.parent)
    return under(package_name(model), files)


@contextmanager
def as_carried(model: EntityModel) -> Iterator[EntityModel]:
    """Yield a copy of the model as a worker will find it, since stored entities are tied to its very files."""
    with TemporaryDirectory(prefix="speechboard-", ignore_cleanup_errors=True) as folder:
        for name, data in _model_files(model).items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_bytes(data)
        yield find_model(folder)

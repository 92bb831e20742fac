"""The folder that a team hands in: the model, this code, and the options of the run to repeat."""

import json
import shutil
import tempfile
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path

from .recogniser import Recogniser

BASELINE = Path(__file__).resolve().parent.parent
MODEL = "model"
OPTIONS = "options.json"
_LIBRARIES = ("soundfile", "soxr", "torch", "tqdm", "transformers")


@dataclass(frozen=True)
class RunOptions:
    """What a rerun must know of the first run."""

    forced_language: str | None
    folders: dict[str, list[str]]  # for each language's code, the submission's folders that get its table
    unreadable_clips: list[str]  # their fingerprints


def read_options(system: Path) -> RunOptions:
    """Return the options that were saved with a system."""
    return RunOptions(**json.loads((system / OPTIONS).read_bytes()))


def _installed_requirements() -> str:
    lines = []
    for library in _LIBRARIES:
        release = version(library).partition("+")[0]  # PyPI has no builds such as +cpu
        lines.append(f"{library}=={release}\n")
    return "".join(lines)


def save_system(system: Path, recogniser: Recogniser, options: RunOptions) -> None:
    """Write a new folder that repeats the run without the kit or a network. It appears whole or not at all."""
    system.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=system.parent) as scratch:
        draft = Path(scratch, "system")
        shutil.copytree(BASELINE / "transcriber", draft / "transcriber", ignore=shutil.ignore_patterns("__pycache__"))
        for name in ("run.sh", "Dockerfile"):
            shutil.copyfile(BASELINE / name, draft / name)
        (draft / "requirements.txt").write_text(_installed_requirements(), encoding="ascii")
        (draft / OPTIONS).write_text(json.dumps(asdict(options), indent=2) + "\n", encoding="ascii")
        recogniser.save(draft / MODEL, options.folders)
        for file in (draft / MODEL).glob("*.safetensors"):
            shutil.copymode(draft / OPTIONS, file)  # safetensors may write them for their owner alone
        draft.rename(system)

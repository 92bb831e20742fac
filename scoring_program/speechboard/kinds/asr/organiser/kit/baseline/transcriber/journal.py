"""The record of finished clips, from which a stopped run resumes."""

import hashlib
import json
from pathlib import Path


def journal_path(output: Path, model: str, language: str | None, adapter: str | None) -> Path:
    """Return a path that is hidden from the checker, and named for the model so that two models never mix."""
    setting: list[object] = [model, language]
    if adapter:
        setting.append(adapter)
    # A model in a folder may have been trained further under the same name.
    for weights in sorted(Path(model).glob("*")):
        if weights.suffix in (".safetensors", ".bin"):
            setting.append(weights.stat().st_mtime_ns)
    digest = hashlib.sha256(repr(tuple(setting)).encode()).hexdigest()
    return output / f".progress-{digest[:12]}"


def read_journal(journal: Path) -> dict[str, str]:
    """Return the text of each finished clip."""
    if not journal.exists():
        return {}
    done = {}
    for line in journal.read_bytes().splitlines():
        try:
            name, text = json.loads(line)
        except ValueError:
            continue  # cut short by a kill
        done[name] = text
    return done


def add_to_journal(journal: Path, name: str, text: str) -> None:
    """Record a finished clip, on a new line even if the last one was cut short."""
    journal.parent.mkdir(parents=True, exist_ok=True)
    with journal.open("a", encoding="ascii") as stream:
        stream.write("\n" + json.dumps([name, text]))

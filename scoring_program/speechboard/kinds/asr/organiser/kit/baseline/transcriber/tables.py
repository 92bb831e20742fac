"""The kit's templates, and the tables of a submission."""

import csv
from collections.abc import Mapping
from pathlib import Path


def clip_names(template: Path) -> list[str]:
    """Return the clips that a template lists."""
    with template.open(encoding="utf-8-sig", newline="") as stream:
        rows = list(csv.reader(stream, delimiter="\t"))
    return [row[0] for row in rows[1:] if row]


def write_table(path: Path, texts: Mapping[str, str]) -> None:
    """Write one language's table, from each clip's name and text."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8", newline="") as stream:
        writer = csv.writer(stream, delimiter="\t", lineterminator="\n")
        writer.writerow(("audio_file", "sentence"))
        writer.writerows(texts.items())

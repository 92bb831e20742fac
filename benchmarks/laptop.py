"""Memory on an eight-core Mac or Windows laptop, where each worker is spawned and loads its own entity model.

Run by itself, this module is the command `speechboard` as it behaves on such a laptop.
"""

import os
import shutil
from pathlib import Path
from unittest.mock import patch

from benchmarks import note_data
from benchmarks.measure import measure
from benchmarks.notes import TRACK
from benchmarks.rows import print_row

_CORES = 8
_INFLATE = "import pathlib, sys, tests.official_shape as shape; shape.save_model(pathlib.Path(sys.argv[1]), True)"


def memory(folder: Path, model: str) -> None:
    """Score with a miniature of the official model, inflated to its size, and with `model` if one is given."""
    inflated = folder / "inflated"
    measure("-c", _INFLATE, inflated)  # in another process, which gives its memory back
    models = {"a model of the official size": str(inflated)}
    if model:
        models[Path(model).name] = model
    reference, upload = (note_data.write_notes(folder / f"{seed}.jsonl", 1, seed) for seed in (1, 2))
    for name, path in models.items():
        shutil.rmtree(os.environ["SPEECHBOARD_CACHE"], ignore_errors=True)
        run = measure("-m", __name__, "score", TRACK, upload, "--reference", reference, "--ner-model", path)
        print_row(f"BeTraC, {note_data.NOTES:,} notes, {_CORES} cores without fork, {name}", run)


def main() -> None:
    """Run the command line with eight cores and no fork."""
    with (
        patch("speechboard.core.parallel.CAN_FORK", False),
        patch("os.cpu_count", return_value=_CORES),
        patch("joblib.cpu_count", return_value=_CORES),
    ):
        from speechboard.organiser.cli import app  # only now, because its modules copy CAN_FORK

        app.main()


if __name__ == "__main__":
    main()

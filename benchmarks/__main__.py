"""Print each benchmark as a row of a Markdown table. A run stops if our score differs from the peer's."""

import argparse
import compileall
import os
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import asr, data, features, laptop, note_data, notes, worst
from benchmarks.measure import measure
from benchmarks.rows import OURS, print_row
from speechboard.core.paths import PACKAGE_FOLDER


def limits(folder: Path, model: str) -> None:
    clips, visits = data.write_clips(folder / "clips", 1), note_data.write_notes(folder / "visits.jsonl", 1, 1)
    cases = [(name, make, ("asr", "--reference", clips)) for name, make in worst.ASR.items()]
    for name, make in worst.NOTES.items() if model else ():
        cases.append((name, make, (notes.TRACK, "--reference", visits, "--ner-model", model)))  # type: ignore[arg-type]
    for name, make, arguments in cases:
        shutil.rmtree(os.environ["SPEECHBOARD_CACHE"], ignore_errors=True)
        run = measure(*OURS, "score", *arguments, worst.zipped(folder / "upload.zip", make()), may_fail=True)
        if run.status not in (0, 1) or "Traceback" in run.stderr:
            sys.exit(f"{name}: {run.stderr}")
        print_row(f"{name}: {'refused' if run.status else 'scored'}", run)


BENCHMARKS: dict[str, Callable[[Path, str], None]] = {
    "wer": asr.wer,
    "asr": asr.score,
    "rouge": notes.rouge,
    "notes": notes.score,
    "rank": asr.rank,
    "features": features.features,
    "limits": limits,
    "laptop": laptop.memory,
    "notes10": lambda folder, model: notes.score(folder, model, scale=10),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "names", nargs="*", default=["wer", "asr", "rouge", "notes", "rank"], help=", ".join(BENCHMARKS)
    )
    parser.add_argument("--model", default="", help="a spaCy model's folder, for notes, notes10 and limits")
    options = parser.parse_args()
    if unknown := set(options.names) - set(BENCHMARKS):
        parser.error(f"there is no benchmark {', '.join(unknown)}")
    compileall.compile_dir(PACKAGE_FOLDER, quiet=1)  # as pip does for the peers' libraries
    print("| Work | speechboard | Peer | Speed-up |\n| --- | --- | --- | --- |")
    for name in options.names:
        if name.startswith("notes") and not options.model:
            print(f"| {name} | skipped: give MODEL, a spaCy model's folder | | |")
            continue
        with TemporaryDirectory() as folder:
            os.environ["SPEECHBOARD_CACHE"] = f"{folder}/cache"
            BENCHMARKS[name](Path(folder), options.model)


if __name__ == "__main__":
    main()

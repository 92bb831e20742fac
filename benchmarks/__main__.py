"""Print each benchmark as a row of a Markdown table. A run stops if our score differs from the peer's."""

import argparse
import compileall
import os
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import asr, commands, data, features, laptop, note_data, notes, worst
from benchmarks.measure import measure
from benchmarks.rows import OURS, print_row
from speechboard.core.files.cache import user_cache_folder
from speechboard.core.paths import PACKAGE_FOLDER
from speechboard.organiser.bundle.wheels import WHEELS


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
    "asr": asr.score,
    "rank": asr.rank,
    "wer": asr.wer,
    "explore": features.explore,
    "features": features.features,
    "bundle": features.bundle,
    "serve": features.serve,
    "notes": notes.score,
    "rouge": notes.rouge,
    "commands": commands.commands,
    "limits": limits,
    "laptop": laptop.memory,
    "notes10": lambda folder, model: notes.score(folder, model, scale=10),
}
_IN_THE_MANUAL = ["asr", "rank", "wer", "explore", "features", "bundle", "serve", "notes"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=_IN_THE_MANUAL, help=", ".join(BENCHMARKS))
    parser.add_argument("--model", default="", help="a spaCy model's folder, for notes, notes10 and limits")
    options = parser.parse_args()
    if unknown := set(options.names) - set(BENCHMARKS):
        parser.error(f"there is no benchmark {', '.join(unknown)}")
    compileall.compile_dir(PACKAGE_FOLDER, quiet=1)  # as pip does for the peers' libraries
    wheels = (user_cache_folder() / WHEELS).absolute()
    print("| Work | speechboard | Peer | Speed-up |\n| --- | --- | --- | --- |")
    for name in options.names:
        if name.startswith("notes") and not options.model:
            print(f"| {name} | skipped: give MODEL, a spaCy model's folder | | |")
            continue
        with TemporaryDirectory() as folder:
            os.environ["SPEECHBOARD_CACHE"] = f"{folder}/cache"
            if wheels.is_dir():  # all else starts uncached
                shutil.copytree(wheels, Path(folder, "cache", WHEELS))
            BENCHMARKS[name](Path(folder), options.model)


if __name__ == "__main__":
    main()

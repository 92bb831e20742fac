"""Each everyday command in each way that people call it, on a small input and on one of ten times the size."""

import zipfile
from pathlib import Path

from benchmarks import data
from benchmarks.measure import Measurement, measure
from benchmarks.rows import OURS

_CORPUS_HEADER = "audio_file\ttranscription\tsplit\n"


def _corpus(reference: Path, folder: Path) -> Path:
    folder.mkdir()
    for code in data.SEEN + data.UNSEEN:
        rows = (reference / f"{code}.tsv").read_text(encoding="utf-8").splitlines()[1:]
        table = _CORPUS_HEADER + "".join(f"{row}\ttest\n" for row in rows)
        (folder / f"ss-corpus-{code}.tsv").write_text(table, encoding="utf-8")
    return folder


def _unzipped(archive: Path, folder: Path) -> Path:
    with zipfile.ZipFile(archive) as zipped:
        zipped.extractall(folder)
    return folder


def _timings(folder: Path, scale: float) -> dict[str, Measurement]:
    given, output = folder / "input", folder / "out"
    reference = data.write_clips(given / "ref", scale)
    old, new = (data.write_transcriptions(folder / f"{seed}.zip", scale, seed) for seed in (11, 12))
    _unzipped(new, given / "res")
    corpus, bundle = _corpus(reference, folder / "corpus"), folder / "bundle.zip"
    against = ("--reference", reference)
    timings = {
        "`prepare`": measure(*OURS, "prepare", "asr", corpus, "--split", "test", "--output", folder / "prepared"),
        "`bundle`": measure(*OURS, "bundle", "asr", "--reference", f"test={reference}", "--output", bundle),
    }
    bundled = _unzipped(bundle, folder / "bundle")
    kit = next(bundled.glob("starting_kit/*/kit.py"))
    calls = {
        "check": ((new, *against), f"{str(new)!r}"),
        "score": ((new, *against, "--output", output), f"{str(new)!r}, output={str(output)!r}"),
        "compare": ((old, new, *against), f"{[str(old), str(new)]!r}"),
        "explore": ((new, *against, "--output", output), f"{str(new)!r}, output={str(output)!r}"),
    }
    for name, (arguments, in_python) in calls.items():
        call = f"import speechboard; speechboard.{name}('asr', {in_python}, reference={str(reference)!r})"
        timings[f"`{name}`"] = measure(*OURS, name, "asr", *arguments)
        timings[f"`{name}` from the kit"] = measure(kit, name, *arguments)
        timings[f"`{name}` from Python"] = measure("-c", call)
    timings["A worker"] = measure(bundled / "scoring_program/score.py", given, folder / "worker")
    return timings


def commands(folder: Path, model: str) -> None:
    """Print a table of its own, since no peer does the same work."""
    columns = [_timings(folder / str(scale), scale) for scale in data.SMALL_AND_LARGE]
    sizes = " | ".join(data.size(scale) for scale in data.SMALL_AND_LARGE)
    print(f"\n| Work | {sizes} |\n| --- | --- | --- |")
    for work in columns[0]:
        print(f"| {work} | {' | '.join(str(column[work]) for column in columns)} |")

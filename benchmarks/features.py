"""Further features, each on a small input and on one of at least ten times the size."""

import shutil
import subprocess
from pathlib import Path

from benchmarks import data
from benchmarks.asr import timed_call
from benchmarks.calls import read_texts
from benchmarks.measure import alternating, measure, measure_inside
from benchmarks.rows import OURS, print_row, read_score, require_same_score

_ROOT = Path(__file__).parent.parent
_RELEASE = "f5f8da0"  # 0.2.0
_RUN_FROM = "import runpy, sys; sys.path.insert(0, sys.argv.pop(1)); runpy.run_module('speechboard', None, '__main__')"
_SERVED_UPLOADS = 5


def _plain_files(folder: Path, upload: Path, reference: Path, size: str) -> None:
    texts, said, heard = read_texts(upload, reference), folder / "said.txt", folder / "heard.txt"
    for path, lines in ((said, texts.said), (heard, texts.heard)):
        path.write_text("".join(" ".join(line.split()) + "\n" for line in lines), encoding="utf-8")
    output = folder / "plain"
    command = (*OURS, "score", "wer", heard, "--reference", said, "--format", "lines", "--output", output)
    ours, peer = alternating(3, command, ("-m", "benchmarks.peer_lines", heard, said))
    require_same_score(read_score(output, "wer"), peer)
    print_row(f"`score wer`, {size}", ours, peer, "jiwer")


def features(folder: Path, model: str) -> None:
    """Time `score wer` and `score_items` beside jiwer, and a list of steps and `--by` by themselves."""
    for scale in data.SMALL_AND_LARGE:
        own, size = folder / str(scale), data.size(scale)
        reference = data.write_clips(own / "reference", scale)
        upload = data.write_transcriptions(own / "upload.zip", scale, seed=21)
        _plain_files(own, upload, reference, size)
        ours, peer = timed_call("items", upload, reference), timed_call("jiwer", upload, reference)
        require_same_score(float(ours.stdout.split()[0]), peer)
        print_row(f"`score_items`, {size}", ours, peer, "jiwer")
        print_row(f"`wer` with three steps, {size}", timed_call("steps", upload, reference))
        data.add_speakers(reference)
        command = (*OURS, "score", "asr", upload, "--reference", reference, "--output", own / "out")
        print_row(f"`score --by`, {size}", measure(*command, "--by", "speaker", "--by", "gender"))


def bundle(folder: Path, model: str) -> None:
    """Time a bundle of a live and a sealed phase, and its worker on a Python that sees no installed package."""
    measure(*OURS, "bundle", "asr", "--output", folder / "demo.zip")  # any download is left out of the times
    for scale in (1, 10):
        own, size = folder / str(scale), data.size(scale)
        live = data.write_clips(own / "dev", scale)
        sealed = data.write_clips(own / "test", scale, split="test")
        references = ("--reference", f"dev={live}", "--reference", f"test={sealed}")
        print_row(f"`bundle`, {size} a phase", measure(*OURS, "bundle", "asr", *references, "--output", own / "b.zip"))
        shutil.unpack_archive(own / "b.zip", own / "bundle")
        shutil.copytree(own / "bundle/reference_data/dev", own / "input/ref")
        shutil.unpack_archive(data.write_transcriptions(own / "upload.zip", scale), own / "input/res")
        worker = measure("-E", "-S", own / "bundle/scoring_program/score.py", own / "input", own / "out")
        print_row(f"Its worker, {size}", worker)


def serve(folder: Path, model: str) -> None:
    """Time `serve --once` on the tests' stand-in site, without its waits for the site."""
    for scale in data.SMALL_AND_LARGE:
        clips = round(data.CLIPS * scale)
        run = measure_inside("-m", "benchmarks.served_round", folder / str(scale), clips, _SERVED_UPLOADS)
        print_row(f"`serve`, {_SERVED_UPLOADS} uploads of {data.size(scale)}", run)


def explore(folder: Path, model: str) -> None:
    """Time `explore` beside that of release 0.2.0, which is taken from the repository's history."""
    scale, archive = data.SMALL_AND_LARGE[1], folder / "release.zip"
    subprocess.run(["git", "archive", "--output", archive, _RELEASE, "scoring_program"], cwd=_ROOT, check=True)
    shutil.unpack_archive(archive, folder)
    measure("-m", "compileall", "-q", folder / "scoring_program")
    reference = data.write_clips(folder / "reference", scale)
    upload = data.write_transcriptions(folder / "upload.zip", scale)
    arguments = ("explore", "asr", upload, "--reference", reference, "--output")
    ours = measure(*OURS, *arguments, folder / "ours")
    peer = measure("-c", _RUN_FROM, folder / "scoring_program", *arguments, folder / "theirs")
    print_row(f"`explore`, {data.size(scale)}", ours, peer, "0.2.0")

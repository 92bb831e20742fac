"""The benchmarks of word error rates, each beside its peer."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

from benchmarks import data
from benchmarks.measure import Measurement, alternating, measure, measure_inside
from benchmarks.rows import OURS, print_row, read_score, require_same_score

PEER_ASR = Path(__file__).with_name("peer_asr.py")
_UPLOADS, _DIFFERENT_UPLOADS = 100, 10


def timed_call(name: str, upload: Path, reference: Path) -> Measurement:
    """Time a function of calls.py, without imports or reading."""
    return measure_inside("-m", "benchmarks.calls", name, upload, reference)


def wer(folder: Path, model: str) -> None:
    """Time a `Scorer` beside the faster of two compiled libraries, and `wer` beside jiwer with the same cleaning."""
    reference = data.write_clips(folder / "reference", 1)
    upload = data.write_transcriptions(folder / "upload.zip", 1)
    for work, name, libraries in (("`Scorer.score`", "scorer", ("werx", "evaluatio")), ("`wer`", "wer", ("jiwer",))):
        ours = timed_call(name, upload, reference)
        peers = {library: timed_call(library, upload, reference) for library in libraries}
        for peer in peers.values():
            require_same_score(float(ours.stdout.split()[0]), peer)
        fastest = min(peers, key=lambda library: peers[library].seconds)
        print_row(f"{work}, {data.size(1)}", ours, peers[fastest], fastest)


def score(folder: Path, model: str) -> None:
    """Time the whole command beside a bare script."""
    for scale, runs in ((1, 9), (10, 3)):
        reference = data.write_clips(folder / f"reference{scale}", scale)
        upload = data.write_transcriptions(folder / f"upload{scale}.zip", scale)
        command = (*OURS, "score", "asr", upload, "--reference", reference, "--output", folder)
        ours, peer = alternating(runs, command, (PEER_ASR, upload, reference))
        require_same_score(read_score(folder, "task1_wer"), peer)
        print_row(f"`score`, {data.size(scale)}", ours, peer, "jiwer")


def rank(folder: Path, model: str) -> None:
    """Time `rank`, which scores each upload anew whatever it holds, beside a run of the bare script for each."""
    reference = data.write_clips(folder / "reference", 1)
    uploads = [folder / "uploads" / f"team{team}.zip" for team in range(_UPLOADS)]
    for team, upload in enumerate(uploads):
        if team < _DIFFERENT_UPLOADS:
            data.write_transcriptions(upload, 1, seed=team, with_small_model=True)
        else:
            shutil.copy(uploads[team % _DIFFERENT_UPLOADS], upload)
    (ours,) = alternating(
        1, (*OURS, "rank", "asr", folder / "uploads", "--reference", reference, "--output", folder / "out")
    )
    rows = json.loads((folder / "out/standings.json").read_bytes())["rankings"]["task1"]["rows"]
    scores = {row["team"]: row["score"] for row in rows}
    seconds = 0.0
    for upload in uploads[:_DIFFERENT_UPLOADS]:
        peer = measure(PEER_ASR, upload, reference)
        require_same_score(scores[upload.stem], peer)
        seconds += peer.seconds * _UPLOADS / _DIFFERENT_UPLOADS
    print_row(f"`rank`, {_UPLOADS} uploads", ours, replace(peer, seconds=seconds), "jiwer")

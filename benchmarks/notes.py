"""The benchmarks of notes. Run this module by itself to choose the notes, or how many."""

import argparse
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import note_data
from benchmarks.measure import Measurement, measure, measure_inside
from benchmarks.rows import OURS, print_row, read_score, require_same_score

PEER_NOTES = Path(__file__).with_name("peer_notes.py")
TRACK = "betrac-lightweight"
_RANKED_UPLOADS = 3


def rouge(folder: Path, model: str) -> None:
    """Time ROUGE by itself, beside rouge-score."""

    def timed(method: str, scale: int) -> Measurement:
        sides = [note_data.write_notes(folder / f"{seed}.jsonl", scale, seed) for seed in (1, 2)]
        return measure_inside(PEER_NOTES, method, *sides)

    ours, peer = timed("ours", 1), timed("theirs", 1)
    require_same_score(float(ours.stdout.split()[0]), peer)
    print_row(f"ROUGE, {note_data.NOTES:,} notes", ours, peer, "rouge-score")
    print_row(f"ROUGE, {note_data.NOTES * 10:,} notes", timed("ours", 10))


def _score(upload: Path, reference: Path, model: str) -> Measurement:
    output = reference.parent
    return measure(*OURS, "score", TRACK, upload, "--reference", reference, "--output", output, "--ner-model", model)


def _rank(notes: Sequence[str], reference: Path, model: str) -> Measurement:
    """Ranks uploads that have the same notes under other ids. `rank` reads each upload's notes anew."""
    uploads, output = reference.with_name("uploads"), reference.with_name("ranked")
    for team in range(_RANKED_UPLOADS):
        note_data.save_notes(uploads / f"team{team}.jsonl", [*notes[team:], *notes[:team]])
    return measure(*OURS, "rank", TRACK, uploads, "--reference", reference, "--output", output, "--ner-model", model)


def beside_harness(folder: Path, model: str, notes: Sequence[str]) -> None:
    """Time `score` and `rank` beside the harness's method. Half of the notes are references, and half the upload."""
    count = len(notes) // 2
    submitted = notes[count : 2 * count]
    reference = note_data.save_notes(folder / "references.jsonl", notes[:count])
    upload = note_data.save_notes(folder / "upload.jsonl", submitted)
    peer = measure(PEER_NOTES, "harness", reference, upload, model)
    for state in ("uncached", "cached"):
        ours = _score(upload, reference, model)
        require_same_score(read_score(folder, "concept_f1"), peer)
        print_row(f"BeTraC, {count:,} notes, {state}", ours, peer, "harness")
    once_for_each = replace(peer, seconds=peer.seconds * _RANKED_UPLOADS)
    work = f"`rank`, {_RANKED_UPLOADS} such uploads, cached"
    print_row(work, _rank(submitted, reference, model), once_for_each, "harness")


def score(folder: Path, model: str, scale: int = 1) -> None:
    """Time made-up notes at a multiple of the usual number. The peer is too slow for more than that number."""
    count = note_data.NOTES * scale
    if scale == 1:
        beside_harness(folder, model, note_data.made_up_notes(2 * count, seed=1))
    else:
        reference, upload = (note_data.write_notes(folder / f"{seed}.jsonl", scale, seed) for seed in (1, 2))
        print_row(f"BeTraC, {count:,} notes, uncached", _score(upload, reference, model))


def main() -> None:
    """Print the rows of `beside_harness` for the notes that the command line names."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", required=True, help="a spaCy model's folder")
    parser.add_argument("--notes", nargs="+", type=Path, metavar="FOLDER_OR_FILES", help="real notes, as JSON Lines")
    parser.add_argument("--count", type=int, default=note_data.NOTES, help="the most notes on each side")
    options = parser.parse_args()
    if options.notes:
        notes = note_data.real_notes(options.notes)[: 2 * options.count]
    else:
        notes = note_data.made_up_notes(2 * options.count, seed=1)
    with TemporaryDirectory() as folder:
        os.environ["SPEECHBOARD_CACHE"] = f"{folder}/cache"
        beside_harness(Path(folder), options.model, notes)


if __name__ == "__main__":
    main()

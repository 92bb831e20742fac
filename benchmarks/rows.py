"""Printing a row of the table, and checking that both of its sides gave one score."""

import json
import sys
from math import isclose
from pathlib import Path

from benchmarks.measure import Measurement

OURS = ("-m", "speechboard")


def print_row(work: str, ours: Measurement, peer: Measurement | None = None, peer_name: str = "") -> None:
    beside = f"{peer_name}: {peer} | {peer.seconds / ours.seconds:.2f}×" if peer else "|"
    print(f"| {work} | {ours} | {beside} |", flush=True)


def require_same_score(ours: float, peer: Measurement) -> None:
    if not isclose(ours, float(peer.stdout.split()[0]), abs_tol=1e-12):
        sys.exit(f"The scores differ: {ours} and {peer.stdout}")


def read_score(folder: Path, key: str) -> float:
    return float(json.loads((folder / "scores.json").read_bytes())[key])

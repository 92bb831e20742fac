"""Codabench's scoring step: score.py INPUT OUTPUT. `speechboard bundle` puts challenge.yaml beside it."""

import sys
from pathlib import Path

from speechboard.codabench.programs import run, score

if __name__ == "__main__":
    sys.exit(run(score, Path(__file__).parent, *map(Path, sys.argv[1:])))

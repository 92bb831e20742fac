"""Codabench's ingestion step: ingest.py UPLOAD OUTPUT. `speechboard bundle` puts the package and the ids beside it."""

import sys
from pathlib import Path

from speechboard.codabench.programs import ingest, run

if __name__ == "__main__":
    sys.exit(run(ingest, Path(__file__).parent, *map(Path, sys.argv[1:])))

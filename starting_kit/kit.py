"""The platform's own checker and scorer, set up for this phase. `python kit.py --help` lists its commands."""

import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent

if __name__ == "__main__":
    if sys.version_info[:2] < (3, 11):  # noqa: UP036 - nothing else checks it for an unzipped kit
        sys.exit("The kit needs Python 3.11 or later.")
    try:
        from speechboard.team.cli.kit import main

        main(HERE, sys.argv[1:] or ["--help"])
    except ModuleNotFoundError as error:
        print(f"{error.name} is not installed. Run: pip install -r {HERE / 'requirements.txt'}", file=sys.stderr)
        sys.exit(2)

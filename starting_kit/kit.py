"""The platform's own checker and scorer, set up for this phase.

python kit.py check SUBMISSION                      say whether the platform would accept it
python kit.py pack FOLDER [--output ZIP]            check it, and write submission.zip
python kit.py prepare DOWNLOAD --split NAME --output DIR    make references from the development data
python kit.py score SUBMISSION --reference DIR [--output DIR]
"""

import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
IDS = ["--reference", str(HERE / "ids")]
PRESETS = {"check": IDS, "pack": IDS, "prepare": [], "score": []}


def main() -> None:
    command, *arguments = sys.argv[1:] or ["--help"]
    if command not in PRESETS:
        print(__doc__)
        sys.exit(0 if command in ("-h", "--help") else 2)
    try:
        from speechboard.cli import app

        app.main([command, str(HERE / "challenge.yaml"), *PRESETS[command], *arguments])
    except ModuleNotFoundError as error:
        print(f"{error.name} is not installed. Run: pip install -r {HERE / 'requirements.txt'}", file=sys.stderr)
        sys.exit(2)


if __name__ == "__main__":
    if sys.version_info[:2] < (3, 11):  # noqa: UP036 - nothing else checks it for an unzipped kit
        sys.exit("The kit needs Python 3.11 or later.")
    main()

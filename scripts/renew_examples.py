"""Write the generated files again that make this repository a demo competition: `make examples`."""

from pathlib import Path
from tempfile import TemporaryDirectory

import yaml

from speechboard import __version__
from speechboard.core.challenge import Challenge
from speechboard.core.counts import Options
from speechboard.core.edition import CHALLENGE_FILE
from speechboard.core.files.archive import under, zip_bytes
from speechboard.core.files.documents import yaml_bytes
from speechboard.core.files.output import UnrecordedOutput
from speechboard.kinds.registry import challenge_path, open_challenge
from speechboard.organiser.bundle.bundle import DEMO_NOTICE, build_bundle
from speechboard.organiser.bundle.bundler import Example
from speechboard.organiser.bundle.competition import COMPETITION

ROOT = Path(__file__).parent.parent
# No wheel is committed, so the repository as a bundle needs the image that `make image` builds.
IMAGE = f"speechboard-asr:{__version__}"
KIT = "starting_kit/demo"
# Not reference_data/dev and /test: git must go on ignoring those, since real references may be put there.
REFERENCES = {"dev": "reference_data/example-asr", "test": "reference_data/example-asr-sealed"}
OPEN_PHASES = {
    "dev": {"name": "Development", "start": "2026-01-01", "end": "2039-12-31", "sealed": False},
    "test": {"start": "2040-01-01", "end": "2040-12-31"},
}
NOTICE = (
    f"{DEMO_NOTICE} Its starting kit is only a ready upload for each phase. "
    "The command speechboard bundle builds the full kit that these pages describe."
)


def _example(challenge: Challenge, phase: str) -> Example:
    return challenge.bundler().example(challenge.settings.phases[phase])


def generated_files() -> dict[str, bytes]:
    """Return each generated file by its path in the repository."""
    with TemporaryDirectory() as folder:
        settings = yaml.safe_load(challenge_path("asr").read_bytes())
        Path(folder, CHALLENGE_FILE).write_bytes(yaml_bytes(settings | {"image": IMAGE, "phases": OPEN_PHASES}))
        challenge = open_challenge(folder)
    bundle = build_bundle(challenge, {}, False, Options(), NOTICE).files
    competition = bundle[COMPETITION].decode()
    files = {name: data for name, data in bundle.items() if name.startswith(("pages/", "logo."))}
    files[f"scoring_program/{CHALLENGE_FILE}"] = bundle[f"scoring_program/{CHALLENGE_FILE}"]
    for phase, folder in REFERENCES.items():
        built = f"reference_data/{phase}"
        competition = competition.replace(built, folder).replace(f"starting_kit/{phase}", KIT)
        files |= {name.replace(built, folder): data for name, data in bundle.items() if name.startswith(built)}
        files[f"{KIT}/{phase}.zip"] = zip_bytes(_example(challenge, phase).submission)
    files[COMPETITION] = competition.encode()
    return files | under(
        "reference_data/example-notes", _example(open_challenge("betrac-lightweight"), "dev").reference
    )


if __name__ == "__main__":
    UnrecordedOutput(ROOT, []).write(generated_files())

"""Write the committed competition.yaml and example references again."""

from pathlib import Path

from speechboard.codabench.bundle import build_bundle
from speechboard.codabench.competition import COMPETITION
from speechboard.core.catalogue import open_challenge
from speechboard.core.result import Surroundings
from speechboard.files.output import publish, write_file

ROOT = Path(__file__).parent.parent

if __name__ == "__main__":
    write_file(ROOT / COMPETITION, build_bundle(open_challenge("asr"), {}, False, Surroundings()).files[COMPETITION])
    for folder, name in (("example-asr", "asr"), ("example-notes", "betrac-lightweight")):
        publish(ROOT / "reference_data" / folder, open_challenge(name).example("dev").reference)

"""The wheels that bundles carry. `fetch` fills the cache, and `pin` renews the hashes from the image's versions."""

import argparse
import hashlib
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from speechboard.organiser.bundle.wheels import PIP_DOWNLOAD, Pin, carried_wheels

REQUIREMENTS = Path(__file__).parent.parent / "requirements"
GROUPS = ("common", "notes", "entities")


def pin(group: str) -> None:
    """Write a group's file again, for the same packages at their versions in the image."""
    file = REQUIREMENTS / f"wheels-{group}.txt"
    heading, *lines = file.read_text(encoding="utf-8").splitlines()
    names = {line.partition("==")[0] for line in lines}
    in_image = (REQUIREMENTS / "notes.txt").read_text(encoding="utf-8").replace("-", "_").splitlines()
    wanted = [line for line in in_image if line.partition("==")[0] in names]
    pins = []
    with TemporaryDirectory() as folder:
        subprocess.run([*PIP_DOWNLOAD, "--dest", folder, *wanted], check=True)
        for wheel in Path(folder).iterdir():
            name, version, *_ = wheel.name.lower().split("-")
            pins.append(str(Pin(name, version, hashlib.sha256(wheel.read_bytes()).hexdigest())))
    file.write_text("\n".join([heading, *sorted(pins), ""]), encoding="utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["fetch", "pin"])
    if parser.parse_args().action == "pin":
        for each in GROUPS:
            pin(each)
    else:
        carried_wheels(GROUPS)

"""The image's pins and the kit's install command agree with pyproject.toml."""

import shlex
import tomllib

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from speechboard.kinds.notes.entities import INSTALL_COMMAND
from speechboard.organiser.bundle.wheels import read_pins
from support import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
NOTES_EXTRA = PROJECT["optional-dependencies"]["notes"]
# A worker never runs the command line or builds a bundle. The notes image has these too, for its build's check.
NOT_ON_A_WORKER = {"markdown-it-py", "rich", "typer"}
# Only `verify`, the site's client, a private report, the cache and the API's tables need these.
IN_NO_IMAGE = {"gguf", "httpx", "pip", "safetensors", "pandas", "platformdirs"}


def pins(target):
    versions = {}
    for line in (ROOT / f"requirements/{target}.txt").read_text().splitlines():
        if not line.startswith("#"):
            name, version = line.split("==")
            versions[canonicalize_name(name)] = version
    return versions


@pytest.mark.parametrize(
    ("target", "extra", "optional"), [("asr", [], {*NOT_ON_A_WORKER, "rouge-score"}), ("notes", NOTES_EXTRA, {})]
)
def test_an_image_pins_what_the_package_needs_within_its_ranges(target, extra, optional):
    pinned = pins(target)
    assert not IN_NO_IMAGE & pinned.keys()
    for requirement in map(Requirement, PROJECT["dependencies"] + extra):
        name = canonicalize_name(requirement.name)
        if name in pinned:
            assert pinned[name] in requirement.specifier, requirement
        else:
            assert name in optional or name in IN_NO_IMAGE


def test_a_bundle_carries_the_versions_of_the_image():
    def carried(*groups):
        return {canonicalize_name(pin.name): pin.version for pin in read_pins(groups)}

    assert carried("common") == pins("asr")
    assert carried("common", "notes", "entities").items() <= pins("notes").items()


def test_the_kit_installs_the_notes_extra():
    (command,) = [
        line
        for line in (ROOT / "scoring_program/speechboard/kinds/notes/organiser/kit/README.md").read_text().split("\n")
        if "spacy" in line
    ]
    assert shlex.split(command) == ["pip", "install", *NOTES_EXTRA]


def test_scispacy_comes_from_pypi_and_its_model_only_from_its_makers():
    extra = {canonicalize_name(Requirement(line).name) for line in NOTES_EXTRA}
    assert "scispacy" in extra
    assert "en-core-sci-md" not in extra | set(pins("notes"))
    assert f"ARG NER_MODEL={INSTALL_COMMAND.split()[-1]}\n" in (ROOT / "Dockerfile").read_text()
    for page in ("README.md", "docs/scoring.md"):
        assert INSTALL_COMMAND in (ROOT / page).read_text()

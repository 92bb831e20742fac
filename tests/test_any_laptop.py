"""A clone holds the same bytes on every system, and asks each Python only for packages that exist there."""

import subprocess
import tomllib

import pytest
from packaging.requirements import Requirement

from support import ROOT


@pytest.mark.parametrize(("python", "has_scispacy"), [("3.11", True), ("3.12", True), ("3.13", False), ("3.14", False)])
def test_scispacy_and_numpy_1_are_asked_for_only_where_they_exist(python, has_scispacy):
    extra = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]["notes"]
    names = set()
    for requirement in map(Requirement, extra):
        if requirement.marker is None or requirement.marker.evaluate({"python_version": python}):
            names.add(requirement.name)
    assert "spacy" in names
    assert ("scispacy" in names, "numpy" in names) == (has_scispacy, has_scispacy)


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="not a clone")
def test_a_windows_checkout_changes_no_byte(tmp_path):
    def checked_out(name, *settings):
        folder = tmp_path / name
        subprocess.run(["git", *settings, "checkout-index", "--all", f"--prefix={folder}/"], cwd=ROOT, check=True)
        return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}

    on_linux = checked_out("linux", "-c", "core.autocrlf=false")
    on_windows = checked_out("windows", "-c", "core.autocrlf=true", "-c", "core.eol=crlf")
    assert any(path.name == "run.sh" for path in on_linux)
    assert [path for path in on_linux if on_windows[path] != on_linux[path]] == []

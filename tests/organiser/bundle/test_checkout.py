"""The repository is itself a Codabench bundle."""

import io
import subprocess

import pytest
import yaml

from scripts.renew_examples import generated_files
from support import ROOT, cli, read_json, unzipped


def test_the_generated_files_are_current():
    """`make examples` renews them."""
    for name, data in generated_files().items():
        if name.endswith(".zip"):
            assert unzipped(ROOT / name) == unzipped(io.BytesIO(data))
        else:
            assert (ROOT / name).read_bytes() == data, name


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="this is not a git checkout")
@pytest.mark.parametrize("phase", ["dev", "test"])
def test_the_git_archive_is_a_working_competition(examples, tmp_path, phase):
    bundle = tmp_path / "repository.zip"
    subprocess.run(["git", "archive", "--output", bundle, "HEAD"], cwd=ROOT, check=True)
    files = unzipped(bundle)
    kit = yaml.safe_load(files["competition.yaml"])["phases"][phase == "test"]["starting_kit"]
    upload = tmp_path / "upload.zip"
    upload.write_bytes(files[f"{kit}/{phase}.zip"])
    cli("dry-run", bundle, upload, "--phase", phase, "--engine", "local", "--output", tmp_path / "worker").ok()
    scores = read_json(tmp_path / "worker/scores.json")
    assert scores["coverage"] == 1
    if phase == "dev":
        assert scores == cli("score", "asr", upload, "--reference", examples["asr"] / "dev/reference", "--json").scores

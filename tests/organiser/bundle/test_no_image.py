"""A bundle for an official Python image, which carries its own libraries."""

import hashlib
import os
import shutil
from pathlib import Path

import pytest
import yaml

from speechboard.core.problems import SetupError
from speechboard.organiser.bundle import wheels
from speechboard.organiser.engines import bare_python
from support import LIGHT, NO_NER, cli, python, read_json, unzipped, write, zipped

needs_workers_python = pytest.mark.skipif(not bare_python(), reason="there is no Python 3.11 for x86-64 Linux")
FOR_WORKERS = "tiny-1.0-cp311-cp311-manylinux_2_28_x86_64.whl"
FOR_A_MAC = "tiny-1.0-cp313-cp313-macosx_11_0_arm64.whl"


def tiny_wheel(path, content):
    info = {"METADATA": "Metadata-Version: 2.1\nName: tiny\nVersion: 1.0\n", "WHEEL": "Wheel-Version: 1.0\n"}
    return zipped(path, {"tiny.py": content} | {f"tiny-1.0.dist-info/{name}": text for name, text in info.items()})


@pytest.fixture
def index(tmp_path, monkeypatch):
    """A folder that pip's own settings name, with the one pinned library."""
    folder = write(tmp_path / "index", {})
    tiny_wheel(folder / FOR_A_MAC, "# mac")
    sha256 = hashlib.sha256(tiny_wheel(folder / FOR_WORKERS, "# linux").read_bytes()).hexdigest()
    monkeypatch.setenv("PIP_FIND_LINKS", str(folder))
    monkeypatch.setattr(wheels, "read_pins", lambda groups: [wheels.Pin("tiny", "1.0", sha256)])
    return folder


@pytest.fixture
def model(tmp_path):
    spacy = pytest.importorskip("spacy", reason="the extra `notes` is not installed")
    pipeline = spacy.blank("en")
    pipeline.meta |= {"name": "tiny", "license": "MIT", "author": "Its makers"}
    pipeline.add_pipe("entity_ruler").add_patterns([{"label": "X", "pattern": word} for word in ("the", "and", "for")])
    pipeline.to_disk(tmp_path / "anywhere")
    return write(tmp_path / "anywhere", {"LICENSE": "Use it freely.", "test-notes.txt": "zyxwsecret"})


def test_the_workers_wheel_is_downloaded_once_and_again_if_damaged(index):
    expected = {FOR_WORKERS: (index / FOR_WORKERS).read_bytes()}
    assert wheels.carried_wheels(["common"]) == expected
    Path(os.environ["SPEECHBOARD_CACHE"], "wheels", FOR_WORKERS).write_bytes(b"damaged")
    assert wheels.carried_wheels(["common"]) == expected
    shutil.rmtree(index)
    assert wheels.carried_wheels(["common"]) == expected


def test_a_wheel_with_another_hash_is_refused(index):
    tiny_wheel(index / FOR_WORKERS, "# changed")
    with pytest.raises(SetupError, match="HASHES"):
        wheels.carried_wheels(["common"])
    assert not list(Path(os.environ["SPEECHBOARD_CACHE"]).rglob("*.whl"))


@needs_workers_python
@pytest.mark.parametrize("name", ["asr", LIGHT])
def test_a_python_with_no_packages_gives_the_scores_of_score(real_wheels, examples, tmp_path, request, name):
    flags = ("--ner-model", request.getfixturevalue("model")) if name == LIGHT else ()
    dev = examples[name] / "dev"
    assert "pull" not in cli("bundle", name, "--output", tmp_path / "b.zip", *flags).ok().err
    run = cli("dry-run", tmp_path / "b.zip", dev / "submission", "--output", tmp_path / "worker").ok()
    expected = cli("score", name, dev / "submission", "--reference", dev / "reference", "--json", *flags).report
    assert read_json(tmp_path / "worker/scores.json") == expected["scores"]
    assert "no packages" in run.out and expected["signature"] in run.out


@needs_workers_python
def test_a_missing_library_fails_the_rehearsal_though_it_is_installed_here(examples, tmp_path):
    cli("bundle", "asr", "--output", tmp_path / "b.zip").ok()
    only = {f"scoring_program/wheels/{FOR_WORKERS}": tiny_wheel(tmp_path / "tiny.whl", "").read_bytes()}
    bundle = zipped(tmp_path / "lacking.zip", unzipped(tmp_path / "b.zip") | only)
    cli("dry-run", bundle, examples["asr"] / "dev/submission").fails(2, "No module named")


def test_another_machine_says_what_it_could_not_test(examples, tmp_path, monkeypatch):
    monkeypatch.setattr("speechboard.organiser.dry_run.dry_run.bare_python", tuple)
    cli("bundle", "asr", "--output", tmp_path / "b.zip").ok()
    files = unzipped(tmp_path / "b.zip") | {f"scoring_program/wheels/{FOR_WORKERS}": b"not for this machine"}
    run = cli("dry-run", zipped(tmp_path / "whole.zip", files), examples["asr"] / "dev/submission").ok()
    assert "The bundle's own are not tested" in run.out
    program = write(tmp_path / "bundle", files) / "scoring_program"
    python(program / "score.py", tmp_path, tmp_path).fails(2, "libraries", "not of your upload")


@needs_workers_python
def test_a_sealed_phase_alone_needs_no_model(real_wheels, examples, tmp_path):
    test = examples[LIGHT] / "test"
    cli("bundle", LIGHT, f"--reference=test={test / 'reference'}", "--output", tmp_path / "b.zip").ok()
    assert not [name for name in unzipped(tmp_path / "b.zip") if "spacy" in name]
    assert "coverage" in cli("dry-run", tmp_path / "b.zip", test / "submission").ok().out


def test_the_model_travels_with_its_licence_and_nothing_of_its_place(model, tmp_path):
    cli("bundle", LIGHT, "--ner-model", model, "--output", tmp_path / "b.zip").ok()
    files = unzipped(tmp_path / "b.zip")
    assert files["scoring_program/en_tiny/model/LICENSE"] == b"Use it freely."
    assert b"Author: Its makers" in files["scoring_program/en_tiny/CREDIT.txt"]
    assert not [name for name, data in files.items() if b"zyxwsecret" in data or os.fsencode(tmp_path) in data]


def test_a_live_phase_without_its_model_is_a_set_up_error(tmp_path):
    cli("bundle", LIGHT, "--ner-model", "en_absent", "--output", tmp_path / "b.zip").fails(2, "[not-found]")


@pytest.mark.parametrize(
    ("image", "carries"),
    [(None, True), ("docker.io/library/python:3.11.9-bookworm", True), ("acme/python:3.11", False)],
)
def test_only_an_official_image_gets_the_libraries(tmp_path, image, carries):
    cli("bundle", LIGHT, *NO_NER, *["--image", image] * bool(image), "--output", tmp_path / "b.zip").ok()
    files = unzipped(tmp_path / "b.zip")
    assert yaml.safe_load(files["competition.yaml"])["docker_image"] == (image or "python:3.11-slim")
    assert ("scoring_program/rouge_score/tokenize.py" in files) == carries


@pytest.mark.parametrize("image", ["python", "python:3.12-slim", "python:3.11-alpine", "python:3.110"])
def test_an_official_image_that_the_wheels_do_not_suit_is_refused(tmp_path, image):
    cli("bundle", "asr", "--image", image, "--output", tmp_path / "b.zip").fails(2, "Python 3.11")

"""`prepare` says why a download of Synth-DoPaCo lacks a split."""

import sys
from types import SimpleNamespace

import pytest

from support import LIGHT, cli, jsonl, write


def download(folder, *splits):
    for split in splits:
        write(folder / split, {"a.json": f'{{"id": "{split}-1"}}', "a.soap.txt": "cough"})
    return folder


@pytest.mark.parametrize("name", ["BeTraC/betrac-2026", "betrac/BETRAC-2026"])
def test_the_public_data_set_has_no_test_split_and_needs_no_download_to_say_so(tmp_path, monkeypatch, name):
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    run = cli("prepare", LIGHT, name, "--split", "Test", "--output", tmp_path / "ref")
    run.fails(2, "test split isn't published", "--split validation")
    assert not (tmp_path / "ref").exists()


def test_a_local_copy_of_the_public_data_set_says_the_same(tmp_path):
    source = download(tmp_path / "copy", "train", "validation")
    run = cli("prepare", LIGHT, source, "--split", "test", "--output", tmp_path / "ref")
    run.fails(2, "only of train, validation", "test split isn't published")


def test_a_split_that_is_published_is_only_missing(tmp_path):
    run = cli("prepare", LIGHT, download(tmp_path / "copy", "train"), "--split", "dev", "--output", tmp_path / "ref")
    assert "isn't published" not in run.fails(2, "split `validation`, only of train").err


def test_the_organisers_copy_may_have_the_public_name(tmp_path, monkeypatch):
    download(tmp_path / "BeTraC/betrac-2026", "validation", "test")
    monkeypatch.chdir(tmp_path)
    cli("prepare", LIGHT, "BeTraC/betrac-2026", "--split", "test", "--output", "ref").ok()
    assert (tmp_path / "ref/references.jsonl").read_text() == jsonl({"test-1": "cough"})


def test_another_data_set_without_the_split_is_named(tmp_path, monkeypatch):
    hub = SimpleNamespace(snapshot_download=lambda name, **_: tmp_path / "never-made")
    monkeypatch.setitem(sys.modules, "huggingface_hub", hub)
    run = cli("prepare", LIGHT, "our-lab/notes", "--split", "test", "--output", tmp_path / "ref")
    run.fails(2, "our-lab/notes: it has no file of the split `test`")

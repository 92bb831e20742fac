"""A key that only a competition needs isn't needed to score."""

import pytest

import speechboard
from support import write

ASR = """format: 2
kind: asr
title: Mine
languages: {sco: {name: Scots, group: seen}}
folders: {general: {groups: [seen]}}
tasks: {wer: {folders: [general]}}
"""
NOTES = "format: 2\nkind: notes\ntitle: Mine\ntasks: {rouge2: {metric: rouge2}}\n"
PHASES = "phases: {dev: {start: 2027-03-01, sealed: false}}\n"


def test_asr_is_scored_without_phases(tmp_path):
    folder = write(tmp_path, {"challenge.yaml": ASR})
    result = speechboard.score(folder, {"sco": {"a.mp3": "ba ti"}}, reference={"sco": {"a.mp3": "ba ko"}})
    assert result.scores["wer"] == 0.5


def test_notes_are_scored_without_phases_or_a_track(tmp_path):
    folder = write(tmp_path, {"challenge.yaml": NOTES})
    assert speechboard.score(folder, {"n1": "a dry cough"}, reference={"n1": "a dry throat"}).scores["rouge2"] == 0.5


@pytest.mark.parametrize(("text", "key"), [(ASR, "phases"), (NOTES, "phases"), (NOTES + PHASES, "track")])
@pytest.mark.parametrize("command", [speechboard.bundle, speechboard.demo])
def test_a_competition_names_the_key_that_it_lacks(tmp_path, text, key, command):
    folder = write(tmp_path / "mine", {"challenge.yaml": text})
    with pytest.raises(speechboard.SetupError, match=rf"`{key}`.*\[missing-key\]"):
        command(folder, output=tmp_path / "out.zip")
    assert not (tmp_path / "out.zip").exists()

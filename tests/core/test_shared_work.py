"""Sharing work between submissions and processes changes no result."""

import random

import numpy as np
import pytest

import speechboard
from speechboard.core.metrics.causes import without_punctuation
from speechboard.core.metrics.statistics import Resampler
from support import GENERAL, files_in, table, write, zipped


@pytest.mark.parametrize("items", [1, 7, 300])
def test_kept_draws_give_the_same_bits(items):
    plain, kept = Resampler.for_stratum("aln", items), Resampler.for_stratum("aln", items)
    kept.keep()
    values = np.random.default_rng(0).uniform(0, 50, items)
    for column in (values, values.round(), values.round() + 1, values.round() * 100_001):
        assert np.array_equal(kept.sums(column), plain.sums(column))
        assert np.array_equal(kept.sums_of_each([values.round(), column])[1], plain.sums(column))


def test_a_long_text_loses_the_same_punctuation():
    assert without_punctuation("n'a، 𐎟b… " * 1000) == "n'a b " * 1000


def test_rank_writes_the_same_with_forked_workers_that_read_one_zip(tmp_path):
    draw = random.Random(0)

    def clips():
        return table("aln", [" ".join(draw.choices("abcd", k=8)) for _ in range(400)])

    write(tmp_path / "ref", {"aln.tsv": clips()})
    uploads = {f"team{number}/{GENERAL}/aln.tsv": clips() for number in range(30)}
    zipped(tmp_path / "all.zip", uploads | {f"refused/{GENERAL}/aln.tsv": "audio_file\tsentence\nother.mp3\ta\n"})
    for workers in (1, 2):
        output = tmp_path / f"out{workers}"
        standings = speechboard.rank(
            "asr", tmp_path / "all.zip", reference=tmp_path / "ref", phase="dev", output=output, workers=workers
        )
        assert [upload.file for upload in standings.uploads if upload.fate != "counted"] == ["refused"]
    assert files_in(tmp_path / "out1") == files_in(tmp_path / "out2")


def test_a_fault_in_a_forked_worker_keeps_its_message(tmp_path):
    texts = table("aln", ["a b"] * 2000)
    write(tmp_path, {"ref/aln.tsv": texts, "teams.yaml": "teams: [{name: A, accounts: [a, b]}]"})
    write(tmp_path / "all", {f"{team}/{GENERAL}/aln.tsv": texts for team in "abc"})
    with pytest.raises(speechboard.SetupError, match="the team has 2 entries"):
        speechboard.rank(
            "asr", tmp_path / "all", reference=tmp_path / "ref", phase="dev", teams=tmp_path / "teams.yaml", workers=2
        )


def test_score_writes_the_same_while_another_process_finds_what_to_fix(tmp_path):
    write(tmp_path, {"ref/aln.tsv": table("aln", ["ba ko ti"] * 3000)})
    write(tmp_path, {f"own/{GENERAL}/aln.tsv": table("aln", ["Ba ko ti", "", "bako ti"] * 1000)})
    for workers in (1, 2):
        output = tmp_path / f"out{workers}"
        result = speechboard.score("asr", tmp_path / "own", reference=tmp_path / "ref", output=output, workers=workers)
        assert {loss.key for loss in result.fix_first.shown} == {"blanks", "boundaries", "case"}
    assert files_in(tmp_path / "out1") == files_in(tmp_path / "out2")


def test_a_baseline_is_scored_alike_in_forked_workers(tmp_path):
    for code in ("aln", "bew"):
        write(tmp_path / "ref", {f"{code}.tsv": table(code, ["ba ko"] * 1500)})
        write(tmp_path / "ref", {f"baseline/{code}.tsv": table(code, ["ba ko", "ti mu"] * 750)})
    write(tmp_path, {f"own/{GENERAL}/aln.tsv": table("aln", ["ba ko", "ba ti"] * 750)})
    alone = speechboard.score("asr", tmp_path / "own", reference=tmp_path / "ref", workers=1)
    forked = speechboard.score("asr", tmp_path / "own", reference=tmp_path / "ref", workers=2)
    assert forked.scores["task2_improvement"] == 0.25
    assert forked.report.as_json() == alone.report.as_json()

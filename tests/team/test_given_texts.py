"""Texts in memory take short cuts, and must give what their files give."""

import random

import pytest

import speechboard
from speechboard.core.metrics.statistics import Resampler
from speechboard.kinds.asr.tables import clips_file, given_table
from support import GENERAL, baselines, clip, table, write

PIECES = ["ba", "ko", "ñ", " ", " ", "  ", '"', '""', "'", ",", ";", "...", "\xa0", "\u2028", "\ufeff", clip("aln", 2)]


@pytest.fixture
def scorer(tmp_path):
    tables = {"aln.tsv": table("aln", ["ba ko ti mu", 'sa "ba"', "ko"]), "baseline.tsv": baselines(aln=0.5)}
    return speechboard.Scorer("asr", reference=write(tmp_path / "ref", tables), normalise="none")


def outcome(scorer, submission):
    try:
        result = scorer.score(submission)
    except speechboard.Refused as refusal:
        return [problem.code for problem in refusal.problems]
    return result.scores, result.intervals, result.evaluation.submission.parts, result.warnings


@pytest.mark.parametrize("seed", range(30))
def test_a_mapping_gives_what_its_file_gives(scorer, tmp_path, seed):
    draw = random.Random(seed)
    pieces = PIECES + ["\t", "\n", "\0"] * (seed % 5 == 0)
    texts = {clip("aln", number): "".join(draw.choices(pieces, k=draw.randint(0, 6))) for number in (3, 1, 2)}
    file = clips_file(texts)
    assert given_table("aln.tsv", texts).size == len(file)
    folder = write(tmp_path / "entry", {f"{GENERAL}/aln.tsv": file})
    assert outcome(scorer, {"aln": texts}) == outcome(scorer, folder)


def test_nothing_is_resampled_until_an_interval_is_asked_for(scorer, monkeypatch, tmp_path):
    heard = {"aln": {clip("aln", 1): "ba ko ti", clip("aln", 3): "ko"}}
    whole = speechboard.score("asr", heard, reference=tmp_path / "ref", normalise="none")
    with monkeypatch.context() as patch:
        patch.delattr(Resampler, "sums_of_each")
        result = scorer.score(heard)
        assert result.scores == whole.scores
    assert result.intervals == whole.intervals != {}


@pytest.mark.parametrize(("text", "code"), [("ba " * 100_000, "text-too-long"), ("['ba ko']", "garbled-text")], ids=len)
def test_a_mapping_is_refused_as_its_file_would_be(scorer, text, code):
    assert outcome(scorer, {"aln": {clip("aln", 1): text}}) == [code]


@pytest.mark.parametrize("seed", range(60))
def test_a_table_in_the_templates_form_gives_what_any_other_header_gives(scorer, tmp_path, seed):
    draw = random.Random(seed)
    pieces = [piece for piece in PIECES if '"' not in piece] + ["\t", "\n"] * (seed % 3 == 0)
    numbers = draw.choices(range(1, 5), k=3) if seed % 4 == 0 else draw.sample(range(1, 4), k=draw.randint(1, 3))
    rows = [f"{clip('aln', number)}\t{''.join(draw.choices(pieces, k=draw.randint(0, 6)))}" for number in numbers]
    body = "\n".join(rows) + draw.choice(["", "\n", "\n\n"])
    outcomes = []
    for header in ("audio_file\tsentence", "Audio_File\tSentence"):
        outcomes.append(outcome(scorer, write(tmp_path / "entry", {f"{GENERAL}/aln.tsv": f"{header}\n{body}"})))
    assert outcomes[0] == outcomes[1]

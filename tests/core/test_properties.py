import csv
import io
import json
import unicodedata

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from speechboard.core.counts import Options
from speechboard.core.files.archive import Member, in_memory, open_uploaded_file, zip_bytes
from speechboard.core.metrics.cleaning import words_of
from speechboard.core.pipeline import load_reference, load_submission, open_evaluator, score_submission
from speechboard.core.problems import Failure, Refused
from speechboard.kinds.registry import open_challenge
from support import GENERAL, LIGHT, as_bytes, clip, declaration, jsonl, table

ASR, NOTES = open_challenge("asr"), open_challenge(LIGHT, ner_model="none")
NAMES = [clip("aln", n) for n in range(1, 5)]
CLIPS = load_reference(ASR, in_memory("", {"aln.tsv": table("aln", ["ba në", "ko", "a b", "NA"]).encode()}))
VISITS = load_reference(NOTES, in_memory("", {"references.jsonl": jsonl({"1": "cough", "2": "fever"}).encode()}))
ALN = f"{GENERAL}/aln.tsv"


def texts(*pieces):
    common = ["ba", "në", "NA", "007", " ", " ", '"', "'", ",", ";", "\\", "#", "\u2028", "\x85", "sentence", "x1"]
    piece = st.sampled_from([*common, *pieces]) | st.characters(categories=["L", "M", "P", "S"])
    return st.lists(st.lists(piece, max_size=6).map("".join), min_size=4, max_size=4)


def read_back(content):
    return list(load_submission(ASR, in_memory("", {ALN: as_bytes(content)}), CLIPS).parts[f"{GENERAL}/aln"].values())


def assert_same_words(found, written):
    assert [text.split() for text in found] == [text.split() for text in written]


@given(
    texts("\t", "\n", "\r\n"),
    st.sampled_from("\t,;"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.booleans(),
)
def test_what_csv_writes_reads_back(written, separator, quoting, header):
    buffer = io.StringIO()
    rows = [("audio_file", "sentence")] * header + list(zip(NAMES, written, strict=True))
    csv.writer(buffer, delimiter=separator, quoting=quoting).writerows(rows)
    assert_same_words(read_back(buffer.getvalue()), written)


@given(texts("\t", "\n"), st.sampled_from("\t,;"), st.booleans(), st.booleans())
def test_what_pandas_writes_reads_back(written, separator, index, swapped):
    frame = pd.DataFrame({"audio_file": NAMES, "sentence": written})
    assert_same_words(
        read_back(frame[frame.columns[:: -1 if swapped else 1]].to_csv(sep=separator, index=index)), written
    )


@given(texts(), st.booleans())
def test_what_plain_joining_writes_scores_the_same(written, header):
    """A text that is wholly in quotes can't be told from CSV quoting, and cleaning drops quotes anyway."""
    content = table("aln", written)
    found = read_back(content if header else content.partition("\n")[2])
    assert list(map(words_of, found)) == list(map(words_of, written))


@given(
    texts(), st.permutations(range(4)), st.sampled_from(["", "a/", "a/b c/"]), st.sampled_from(["utf-8-sig", "utf-16"])
)
def test_order_wrapping_and_encoding_move_no_score(written, order, wrapper, encoding):
    rows = table("aln", written).split("\n")[1:-1]
    other = unicodedata.normalize("NFD", "\r\n".join(rows[index] for index in order)).encode(encoding)
    scorer = open_evaluator(ASR, CLIPS, Options())
    plain, changed = (
        score_submission(ASR, scorer, load_submission(ASR, in_memory("", files), CLIPS)).report.as_json()
        for files in ({ALN: table("aln", written).encode()}, {wrapper + ALN: other})
    )
    assert plain == changed


@given(st.lists(st.text(), min_size=2, max_size=2), st.booleans(), st.sampled_from([None, 2]))
def test_any_notes_read_back(written, ascii_only, indent):
    records = [{"id": name, "summary": text} for name, text in zip("12", written, strict=True)]
    lines = "\n".join(json.dumps(record, ensure_ascii=ascii_only, indent=indent) for record in records)
    for content in (lines, json.dumps(records, ensure_ascii=ascii_only, indent=indent)):
        assert (
            list(load_submission(NOTES, in_memory("", {"s": content.encode()}), VISITS).parts["notes"].values())
            == written
        )


def damaged(original):
    edit = st.tuples(
        st.integers(0, len(original)), st.integers(0, 9), st.binary(max_size=4) | st.text('"\t\n[{,:').map(str.encode)
    )

    def apply(edits, data=original):
        for at, removed, added in edits:
            data = data[:at] + added + data[at + removed :]
        return data

    return st.binary() | st.lists(edit, max_size=4).map(apply)


GOOD = {ALN: table("aln", ["ba", '"ko', "a"]).encode(), "s.jsonl": jsonl({"1": "cough"}).encode()}
GOOD["system.json"] = declaration().encode()


def assert_points_into_upload(problem, target, content):
    assert problem.cause.strip() and problem.fix.strip()
    if target in GOOD:
        assert problem.file in (target, "upload.zip"), "a sound file was blamed"
    if problem.file == target and problem.line:
        assert 1 <= problem.line <= content.count(b"\n") + content.count(b"\r") + 1


@pytest.mark.parametrize("target", [*GOOD, "upload.zip"])
@settings(max_examples=100)
@given(st.data())
def test_arbitrary_bytes_give_a_score_or_a_refusal(target, data):
    content = data.draw(damaged(GOOD.get(target) or zip_bytes(GOOD)))
    upload = zip_bytes(GOOD | {target: content}) if target in GOOD else content
    for challenge, reference in ((ASR, CLIPS), (NOTES, VISITS)):
        try:
            archive = open_uploaded_file(
                Member(("upload.zip",), len(upload), lambda: upload), challenge.settings.limits
            )
            submission = load_submission(challenge, archive, reference)
        except Refused as refusal:
            assert refusal.problems
            for problem in refusal.problems:
                assert_points_into_upload(problem, target, content)
        else:
            result = score_submission(challenge, open_evaluator(challenge, reference, Options()), submission)
            assert 0 <= json.loads(result.files()["scores.json"])["coverage"] <= 1


@given(damaged((NOTES.folder / "organiser" / "challenges" / f"{LIGHT}.yaml").read_bytes()))
def test_an_arbitrary_challenge_file_opens_or_names_its_fault(tmp_path, content):
    (tmp_path / "challenge.yaml").write_bytes(content)
    try:
        assert open_challenge(str(tmp_path)).columns
    except Failure as failure:
        assert failure.status == 2

import re
import unicodedata

import jiwer
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rouge_score.rouge_scorer import RougeScorer

import speechboard
from speechboard.core.metrics.cleaning import CLEANINGS, clean_each, words_of
from speechboard.core.metrics.wer import WordErrors, aligned_edits, edit_distances
from speechboard.kinds.asr.team.alignment import align
from speechboard.kinds.notes.concepts import KEYWORDS, concepts
from speechboard.kinds.notes.rouge import rouge
from support import SHARED, needs_shared


@pytest.mark.parametrize(
    ("text", "cleaned"),
    [
        ("Ba, [noise] ko.", "Ba ko"),
        ("ba (??) ko (ti)", "ba ko (ti)"),
        ("ba ... ko", "ba ko"),
        ("ba... ko", "ba... ko"),
        ("ba ... ... ko", "ba ... ko"),
        ("ba, ..., ko", "ba ... ko"),
        ("ba [x]... ko", "ba ko"),
        ("ba....", "ba..."),
        ("n&#x27;a", "n&'a"),
        ("3.5", "3 5"),
        ("[] [ko", "[] [ko"),
        ("<disfluency>", "<disfluency>"),
        ('¿ba? ¡ko! "ti"; mu: n’a', "ba ko ti mu n’a"),
        ("ne\u0308\xa0shpi", "në shpi"),
    ],
)
def test_cleaning(text, cleaned):
    assert words_of(text) == cleaned.split()


def plainly_cleaned(text):
    text = re.sub(r"\(\?+\)", " ", re.sub(r"\[[^\]]+\]", " ", unicodedata.normalize("NFC", text)))
    text = re.sub('[,?¿¡!";:]', " ", text.replace(" ... ", " ").replace("#x27;", "'"))
    return re.sub(r"(\.\.\.)|\.", lambda match: match[1] or " ", text).split()


@given(st.lists(st.sampled_from([*'ab[]()?.," ', " ", "...", "#x27;", "\u0301", "\u0323"]), max_size=30), st.booleans())
def test_cleaning_equals_the_rules_written_plainly(pieces, long):
    text = "".join(pieces) * (40 if long else 1)
    assert words_of(text) == plainly_cleaned(text)


@given(st.lists(st.lists(st.sampled_from([*"[]().?-\0 \t\xa0aΣ\u0301", "...", "#x27;"])).map("".join), max_size=4))
def test_no_text_changes_the_cleaning_of_its_neighbours(texts):
    for cleaning in CLEANINGS:
        assert clean_each(texts, cleaning) == [" ".join(words_of(text, cleaning)) for text in texts]


def test_every_kind_of_white_space_parts_words():
    text = "a".join(map(chr, range(1, 0x3100)))
    assert clean_each([text], "none") == [" ".join(text.split())]


def test_lowercase_comes_on_top_of_the_default():
    assert words_of("Ba, KO.", "lowercase") == ["ba", "ko"]


def assert_counts_equal_jiwers(references, predictions):
    said, heard = [text.split() for text in references], [text.split() for text in predictions]
    edits = aligned_edits(said, heard)
    assert edits.errors == edit_distances(said, heard)
    substituted = len(edits.said)
    ours = WordErrors.from_totals(
        sum(map(len, said)), sum(map(len, heard)), sum(edit_distances(said, heard)), substituted
    )
    theirs = jiwer.process_words(references, predictions)
    assert (ours.substitutions, ours.deletions, ours.insertions) == (
        theirs.substitutions,
        theirs.deletions,
        theirs.insertions,
    )
    assert speechboard.wer(references=references, predictions=predictions, normalise="none") == theirs.wer
    assert speechboard.cer(references=references, predictions=predictions, normalise="none") == jiwer.cer(
        references, predictions
    )


def sentences(least):
    return st.lists(st.sampled_from(["a", "b", "ko", "Ko", "ë", "ŋa"]), min_size=least, max_size=90).map(" ".join)


@given(st.lists(st.tuples(sentences(1), sentences(0)), min_size=1, max_size=6))
def test_word_errors_equal_jiwers(pairs):
    assert_counts_equal_jiwers(*map(list, zip(*pairs, strict=True)))


@needs_shared
def test_word_errors_equal_jiwers_on_real_transcripts():
    lines = (SHARED / "common-voice/transcripts.tsv").read_text(encoding="utf-8").split("\n")[1:-1]
    raw = [" ".join(line.split("\t", 1)[1].split()) for line in lines]
    cleaned = [" ".join(words_of(text)) for text in raw]
    assert cleaned == [" ".join(plainly_cleaned(text)) for text in raw]
    assert_counts_equal_jiwers(raw, cleaned)
    assert_counts_equal_jiwers(raw, raw[1:] + raw[:1])


@given(sentences(1), sentences(0))
def test_an_alignment_holds_both_sides_and_the_scored_errors(reference, prediction):
    aligned = list(align(reference.split(), prediction.split()))
    assert [word.reference for word in aligned if word.reference] == reference.split()
    assert [word.prediction for word in aligned if word.prediction] == prediction.split()
    (errors,) = edit_distances([reference.split()], [prediction.split()])
    assert sum(word.operation != "equal" for word in aligned) == errors


NOTES = st.lists(st.sampled_from(["a", "B", "5mg", "é", "İ", "K", "咳", "-", "\n", " ", " ", "_"]), max_size=80).map(
    "".join
)


@given(NOTES, NOTES)
def test_rouge_equals_rouge_scores(reference, prediction):
    theirs = RougeScorer(["rouge2", "rouge3", "rougeL"]).score(reference, prediction)
    for name, ours in rouge(reference, prediction).items():
        assert ours == (theirs[name].fmeasure, theirs[name].precision, theirs[name].recall)


@given(st.lists(st.sampled_from(["pain", "Chest", " ", " ", "s", "-", "x-ray", "é", "_", "\n", "ſtroke"])).map("".join))
def test_keywords_are_found_between_word_boundaries(note):
    expected = {
        identifier
        for identifier, keywords in KEYWORDS.items()
        if any(re.search(rf"\b{re.escape(keyword)}\b", note.lower(), re.IGNORECASE) for keyword in keywords)
    }
    assert {concept.name for concept in concepts(note)} == expected


@needs_shared
def test_the_keywords_are_the_challenges():
    rows = [line.split("\t") for line in (SHARED / "betrac/mesh_terms.tsv").read_text().splitlines()[1:]]
    assert {frozenset(row[:2]) for row in rows} == {frozenset((i, k)) for i, each in KEYWORDS.items() for k in each}

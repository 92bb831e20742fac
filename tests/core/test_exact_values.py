"""Metrics against values worked out by hand, or by the standard library."""

import unicodedata

import pytest
from pytest import approx

from speechboard.core.metrics.cleaning import clean_each
from speechboard.core.metrics.statistics import sign_test
from speechboard.kinds.notes.concepts import Concept, concept_overlap, concepts


def entities(names):
    return frozenset(Concept("entity", name) for name in names)


def test_concept_f1_has_the_harnesss_epsilon():
    overlap = concept_overlap(entities("abcd"), entities("abx"))
    assert overlap.precision == approx(2 / 3.000001, abs=1e-12)
    assert overlap.recall == approx(2 / 4.000001, abs=1e-12)
    assert overlap.f1 == approx(0.57142792, abs=1e-8)  # 4/7 is 0.57142857


def test_each_entity_is_a_concept_apart_from_the_keywords():
    found = concepts("Fever", ["fever", "left knee"])
    assert sorted(concept.label for concept in found) == ["fever", "fever (MeSH)", "left knee"]


def test_a_dotless_i_matches_a_keyword_as_in_the_harness():
    assert concepts("paın") == concepts("pain") != frozenset()


@pytest.mark.parametrize("piece", ["é\u0323 ë", "a\u0301\u0300\u0323\u0334b", "e\u0308", "ë"])
def test_a_long_text_is_composed_like_a_short_one(piece):
    text = piece * 2_000
    assert clean_each([text], "nfc") == [unicodedata.normalize("NFC", text)]


def test_the_sign_test_takes_thousands_of_items():
    assert sign_test(1_001, 1_000) == 0.5

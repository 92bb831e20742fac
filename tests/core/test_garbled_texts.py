import pytest

from speechboard.core.files.records import refuse_garbled
from speechboard.core.problems import Refused


def records(texts):
    return [(line, f"{line}.mp3", text) for line, text in enumerate(texts, start=2)]


@pytest.mark.parametrize("plain", [0, 1, 4, 5])
def test_a_bare_majority_of_garbled_texts_is_refused_wherever_it_stands(plain):
    refuse_garbled(records(["ba ko"] * plain + ["['ba ko']"] * plain), "aln.tsv")
    with pytest.raises(Refused, match="Python lists") as refusal:
        refuse_garbled(records(["ba ko"] * plain + ["['ba ko']"] * (plain + 1)), "aln.tsv")
    assert refusal.value.problems[0].line == 2 + plain


@pytest.mark.parametrize("code_page", ["mac_roman", "cp437", "cp850", "cp1251"])
@pytest.mark.parametrize("text", ["është e mirë", "ë\në ë", "адыгэбзэ"])
def test_another_code_page_is_told_from_real_letters(code_page, text):
    refuse_garbled(records([text]), "aln.tsv")
    with pytest.raises(Refused) as refusal:
        refuse_garbled(records([text.encode().decode(code_page)]), "aln.tsv")
    assert refusal.value.problems[0].code == "garbled-text"

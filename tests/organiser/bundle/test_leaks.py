"""The search for sealed texts goes by the words themselves, in little memory."""

import random
import tracemalloc

import pytest

from speechboard.organiser.bundle import leaks

SECRET = "ba ko ti mu sa la"


def found(files, sealed):
    encoded = {name: text.encode() for name, text in files.items()}
    return [str(problem).partition(":")[0] for problem in leaks.find_leaks(encoded, sealed, ["live/"])]


@pytest.fixture(params=["real hashes", "equal hashes"])
def any_hashes(request, monkeypatch):
    if request.param == "equal hashes":
        monkeypatch.setattr(leaks, "hash", lambda run: 7, raising=False)


@pytest.mark.parametrize(
    ("pages", "holders"),
    [
        ({}, []),
        ({"a.md": "", "b.md": SECRET, "c.md": "zo"}, ["b.md"]),
        ({"a.md": f"zo {SECRET}", "b.md": f"{SECRET} zo"}, ["a.md"]),
        ({"a.md": "ba ko ti mu sa zo la", "b.md": f"zo {SECRET}"}, ["b.md"]),
        ({"a.md": "ba ko ti mu sa", "b.md": "la"}, []),
        ({"a.md": "la sa mu ti ko ba"}, []),
    ],
)
def test_the_first_file_that_holds_the_whole_text_is_named(any_hashes, pages, holders):
    assert found(pages, {"clip": SECRET}) == holders


def test_the_search_takes_under_100_bytes_for_each_live_word():
    draw, vocabulary = random.Random(1), [f"w{number}" for number in range(500)]
    files = {f"live/{number}.tsv": " ".join(draw.choices(vocabulary, k=5_000)) for number in range(20)}
    secret = " ".join(files["live/13.tsv"].split()[-10:])
    tracemalloc.start()
    try:
        holders = found(files, {"clip": secret})
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert holders == ["live/13.tsv"]
    assert peak < 100 * 20 * 5_000

"""Every page, in a real browser."""

import pytest

from browser_case import (
    MARKUP,
    pytestmark,  # noqa: F401
)
from rank_case import entry
from support import GENERAL, LIGHT, NO_NER, UNSEEN, cli, files_in, jsonl, table, write


@pytest.mark.parametrize("name", ["asr", LIGHT])
def test_the_public_page_has_scores_and_charts_and_no_reference(visit, examples, tmp_path, name):
    cli("bundle", name, "--unseal", "--output", tmp_path / "b.zip", *NO_NER * (name != "asr")).ok()
    upload = examples[name] / "test/submission"
    cli("dry-run", tmp_path / "b.zip", upload, "--phase", "test", "--engine", "local", "--output", tmp_path).ok()
    page = visit(tmp_path / "detailed_results.html")
    assert page.locator("svg[role=img]").count() == (26 if name == "asr" else 7)
    assert "Coverage" in page.inner_text("body") and "Where to improve" not in page.inner_text("body")


def test_alignments_stay_text_and_run_the_right_way(visit, score_asr, tmp_path):
    reference = {"aln.tsv": table("aln", ["ba ko ti"]), "ush.tsv": table("ush", ["یک دو سه"])}
    upload = {f"{GENERAL}/aln.tsv": table("aln", [f"ba {MARKUP} ti {'o' * 500}"]), f"{GENERAL}/{MARKUP[:4]}.tsv": ""}
    score_asr(upload | {f"{UNSEEN}/ush.tsv": table("ush", ["ok دو چار"])}, reference, "--output", tmp_path / "out").ok()
    page = visit(tmp_path / "out/report.html")
    assert MARKUP in page.inner_text("body") and "character error rate" in page.inner_text("body")
    first, last = (each.bounding_box() for each in page.locator(".alignment[dir=rtl] del").all())
    assert first["x"] > last["x"]


def test_the_notes_report_names_concepts_and_sections(visit, score_notes, tmp_path):
    score_notes({"s.jsonl": jsonl({"7": "Plan: treat the rash"})}, None, "--output", tmp_path / "out").ok()
    text = visit(tmp_path / "out/report.html").inner_text("body")
    assert all(words in text for words in ("cough (MeSH)", "rash (MeSH)", "Subjective: 2", "Plan: 1"))


def test_standings_review_and_domains(visit, examples, server, tmp_path):
    test, team = examples[LIGHT] / "test", "<img src=x>"
    notes = files_in(test / "submission")["summaries.jsonl"].replace(b"Likely", MARKUP.encode())
    uploads = write(tmp_path / "all", {f"{team}.jsonl": notes})
    cli("rank", LIGHT, uploads, "--reference", test / "reference", "--output", tmp_path / "out", *NO_NER).ok()
    flags = (
        "--transcripts",
        test / "reference",
        "--base-url",
        server.url,
        "--model",
        "m",
        "--output",
        tmp_path / "out",
    )
    cli("judge", LIGHT, tmp_path / "out", *flags).ok()
    cli("domains", f"A={tmp_path / 'out'}", f"B={tmp_path / 'out'}", "--output", tmp_path / "out").ok()
    pages = {
        name: visit(tmp_path / f"out/{name}.html").inner_text("body") for name in ("standings", "judge", "domains")
    }
    assert all(team in text for text in pages.values()) and MARKUP in pages["judge"]


LONG_NAME = "Donaudampfschifffahrtsgesellschaft"
LINES_OF_WORD = """(element, word) => {
    const text = element.firstChild, start = text.data.indexOf(word), range = new Range();
    range.setStart(text, start);
    range.setEnd(text, start + word.length);
    return range.getClientRects().length;
}"""


@pytest.fixture
def contest(rank):
    looping = {f"{GENERAL}/{code}.tsv": table(code, ["x " * 37] * 4) for code in ("aln", "bew")}
    uploads = {
        f"{LONG_NAME} Lab.zip": entry(1),
        "loops.zip": looping,
        "out.zip": entry(0),
        f"{'w' * 200}.zip": entry(2),
    }
    ranked = rank(uploads, teams="teams: [{name: out, disqualified: it trained on the recordings of the test set}]")
    ranked.run.ok()
    return ranked.output


@pytest.mark.parametrize("width", [375, 800, 1130, 1280])
def test_standings_show_prizes_notes_and_whole_names(visit, contest, width):
    page = visit(contest / "standings.html", width)
    assert page.eval_on_selector_all(".scroll", "all => all.every(each => each.scrollWidth <= each.clientWidth)")
    for words in ("USD 100", "disqualified: it trained"):
        box = page.get_by_text(words).first.bounding_box()
        assert 0 < box["x"] < box["x"] + box["width"] <= width
    assert "disqualified" in page.locator("tbody", has=page.get_by_text("out", exact=True)).first.inner_text()
    assert {name.evaluate(LINES_OF_WORD, LONG_NAME) for name in page.get_by_text(LONG_NAME).all()} == {1}


@pytest.mark.parametrize("name", ["standings.html", "teams/loops.html"])
def test_a_score_beyond_the_scale_is_an_arrow(visit, contest, name):
    page = visit(contest / name)
    row = page.locator(".row", has_text="3.700").first
    assert row.locator("circle").count() == 0 and row.locator(".beyond path").is_visible()
    assert "beyond the scale" in page.inner_text("body")

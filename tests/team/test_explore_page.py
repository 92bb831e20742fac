"""explore.html, used in a real browser."""

import pytest
import yaml

import speechboard
from browser_case import browser, pytestmark  # noqa: F401
from explore_case import OLD, asr_files, notes_files, silence
from support import GENERAL, LIGHT, clip, table, write
from third_kind import ECHO, register_echo

expect = pytest.importorskip("playwright.sync_api").expect
HOSTILE = "</script><script>alert(1)</script> <!-- <img/src=x/onerror=alert(1)> \u202eabc \x1b[31m"


@pytest.fixture
def visit(browser):  # noqa: F811
    """Open a page on a phone. In the end it must have asked for nothing but audio, and raised no error."""
    page = browser.new_page(viewport={"width": 375, "height": 740})
    requests, errors = [], []
    page.on("request", lambda request: requests.append((request.resource_type, request.url)))
    page.on("pageerror", lambda error: errors.append(error))
    page.on("dialog", lambda dialog: errors.append(dialog.message))

    def visit(exploration):
        page.goto(exploration.page.as_uri())
        page.wait_for_selector("article")
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
        return page

    yield visit
    assert [kind for kind, _ in requests if kind != "media"] == ["document"]
    assert all(url.startswith("file:") for _, url in requests) and not errors
    page.close()


def explored(folder, old=OLD, **options):
    systems, reference = asr_files(folder, old)
    return speechboard.explore("asr", systems, reference=reference, output=folder / "out", **options)


def shows(page, *clips):
    expect(page.locator("article h3")).to_have_text([clip(*each.split()) for each in clips])


def test_search_filters_and_order(visit, tmp_path):
    page = visit(explored(tmp_path))
    assert "This page quotes the references" in page.inner_text("body")
    shows(page, "aln 1", "aln 2", "ush 1", "aln 3", "sco 1", "aln 4", "sco 2")
    page.get_by_label("Search").fill("GO  la")
    shows(page, "aln 2")
    page.get_by_label("Search").fill("(.*")
    expect(page.get_by_role("status")).to_have_text("0 of 7 clips")
    page.get_by_role("button", name="Clear filters").click()
    page.get_by_role("button", name="Scots").first.click()
    shows(page, "sco 1", "sco 2")
    page.select_option("#part", label="All")
    page.get_by_label("Kind of error").select_option(label="No error")
    shows(page, "aln 4", "sco 2")
    page.get_by_role("radio", name="new").check()
    shows(page, "aln 1", "aln 2", "aln 3")
    page.select_option("#order", label="Words, lowest first")
    shows(page, "aln 2", "aln 3", "aln 1")
    page.select_option("#order", label="Systems differ most")
    shows(page, "aln 1", "aln 2", "aln 3")


def test_a_cause_and_a_confusion_lead_to_their_clips_by_keyboard(visit, tmp_path):
    page = visit(explored(tmp_path))
    for _ in range(4):  # the link that skips, the systems, the table, and its first cause
        page.keyboard.press("Tab")
    assert "letter case" in page.evaluate("document.activeElement.textContent")
    page.keyboard.press("Enter")
    shows(page, "aln 3")
    for key in [*["Tab"] * 5, "Enter", "Tab"]:  # past the four filters, into the commonest errors
        page.keyboard.press(key)
    assert page.evaluate("document.activeElement.textContent") == "ko → go"
    page.keyboard.press("Enter")
    shows(page, "aln 1", "aln 2")
    expect(page.locator(".followed")).to_have_text(["kogo", "kogo"])
    expect(page.get_by_role("status")).to_have_text("2 of 7 clips · Substitution: ko → go")


def test_alignments_are_whole_side_by_side_and_run_the_right_way(visit, tmp_path):
    page = visit(explored(tmp_path, OLD | {f"{GENERAL}/sco.tsv": table("sco", ["we gang hame" + " oh" * 400, "aye"])}))
    assert page.locator("article").first.locator("ins").count() == 400
    page.set_viewport_size({"width": 1280, "height": 800})
    page.get_by_label("Search").fill("دو")
    shows(page, "ush 1")
    page.locator("article").scroll_into_view_if_needed()
    old, new = (each.bounding_box() for each in page.locator("article section").all())
    assert old["y"] == new["y"] and old["x"] < new["x"]
    first, last = (each.bounding_box() for each in page.locator("article ins").all())
    assert first["x"] > last["x"]


def test_a_page_of_rows_at_a_time_and_an_export_of_all_that_pass(visit, tmp_path):
    reference = {"aln": {f"{number}.mp3": "ba ko" for number in range(45)}}
    system = {"aln": dict.fromkeys(reference["aln"], "ba") | {"7.mp3": " =1+1", "8.mp3": "ba ko"}}
    exploration = speechboard.explore("asr", {"-a": system}, reference=reference, output=tmp_path)
    page = visit(exploration)
    expect(page.locator("article")).to_have_count(20)
    for _ in range(2):
        page.get_by_role("button", name="Next").click()
    expect(page.locator("article")).to_have_count(5)
    expect(page.get_by_role("button", name="Next")).to_be_disabled()
    page.get_by_label("Kind of error").select_option(label="Deletion")
    with page.expect_download() as download:
        page.get_by_role("button", name="Export").click()
    exported = download.value.path().read_text(encoding="utf-8")
    wanted = [line for line in exploration.table.read_text(encoding="utf-8").splitlines() if '"correct"' not in line]
    assert sorted(exported.splitlines()) == sorted(wanted) and len(wanted) == 45
    assert '"\'-a"' in exported and "\"'" in exported.splitlines()[1].rpartition('"ba ko",')[2]


def test_hostile_text_stays_text(visit, tmp_path):
    texts = {"aln": {"<b>1.mp3": HOSTILE}}
    systems = {HOSTILE: {"aln": {"<b>1.mp3": f"{HOSTILE} {'o' * 500}"}}, "other": texts}
    page = visit(speechboard.explore("asr", systems, reference=texts, output=tmp_path, normalise="none"))
    page.get_by_text("Texts as written").click()
    text = page.inner_text("article")
    assert HOSTILE.replace("\u202e", "\ufffd").replace("\x1b", "\ufffd") in text and "<b>1.mp3" in text
    assert not {"\u202e", "\x1b"} & set(page.content())
    assert page.locator("script").count() == 2 and page.locator("img, b").count() == 0
    assert page.evaluate("[...document.querySelectorAll('article')].every(it => it.scrollWidth <= it.clientWidth)")


def test_the_policy_lets_no_other_script_run(visit, tmp_path):
    exploration = explored(tmp_path)
    original = exploration.page.read_text(encoding="utf-8")
    assert "default-src &#39;none&#39;" in original and "media-src" not in original and "unsafe" not in original
    exploration.page.write_text(original.replace("<main>", "<script>window.ran = 1</script><main>"), encoding="utf-8")
    assert visit(exploration).evaluate("window.ran") is None


def test_a_clip_plays_its_own_file(visit, tmp_path):
    audio = tmp_path / "my clips #1 100% é?"
    for number in (1, 2):
        silence(audio / "aln" / clip("aln", number).replace(".mp3", ".wav"), seconds=number)
    page = visit(explored(tmp_path, audio=audio))
    first, second, third = page.locator("article").all()[:3]
    assert second.locator("audio").get_attribute("src").startswith("../my%20clips%20%231")
    assert second.locator("audio").evaluate("async player => { await player.play(); return player.duration }") == 2
    expect(third).to_contain_text("No audio file was found")
    next(audio.rglob("*-1.wav")).unlink()
    first.locator("audio").evaluate("player => player.play().catch(() => {})")
    expect(first).to_contain_text("The audio file has moved")


def test_a_note_stands_beside_its_reference_with_its_concepts_marked(visit, tmp_path):
    submission, reference = notes_files(tmp_path)
    page = visit(speechboard.explore(LIGHT, submission, reference=reference, output=tmp_path / "out", ner_model="none"))
    texts = page.locator("article").first.locator(".text")
    marked = {"shared": ["Cough", "COUGH"], "missed": ["fever"], "extra": ["nausea", "follow-up"]}
    for mark, words in (marked | {"unsupported": ["rash"]}).items():
        expect(texts.locator(f"mark.{mark}")).to_have_text(words)
    assert texts.all_text_contents() == ["Cough and fever.\nPlan: rest.", "COUGH, nausea and a rash.\nPlan: follow-up."]
    page.get_by_label("Kind of error").select_option(label="Unsupported concept")
    expect(page.locator("article h3")).to_have_text(["1"])


def test_a_kind_with_no_explorer_shows_both_texts(visit, tmp_path, monkeypatch):
    register_echo(monkeypatch)
    write(tmp_path, {"challenge.yaml": ECHO, "ref/answers.txt": "a=yes\nb=no", "sub/answers.txt": "a=yes\nb=maybe"})
    page = visit(speechboard.explore(tmp_path, tmp_path / "sub", reference=tmp_path / "ref", output=tmp_path / "out"))
    expect(page.locator("article").first.locator(".text:visible")).to_have_text(["no", "maybe"])


def test_a_language_without_spaces_is_aligned_by_character(visit, tmp_path):
    speechboard.init("asr", tmp_path / "own")
    file = tmp_path / "own/challenge.yaml"
    values = yaml.safe_load(file.read_text(encoding="utf-8"))
    values["languages"]["aln"]["spaces"] = False
    file.write_text(yaml.safe_dump(values, sort_keys=False), encoding="utf-8")
    reference, system = {"aln": {"1.mp3": "𠮷野 家です"}}, {"aln": {"1.mp3": "𠮷野屋です"}}
    page = visit(speechboard.explore(file, [system], reference=reference, output=tmp_path / "out"))
    expect(page.locator("article .column > *")).to_have_text(["家", "屋"])
    expect(page.locator(".alignment")).to_have_text("𠮷野家屋です")


def test_a_language_shows_its_own_causes_and_keeps_the_cause_and_back_returns(visit, tmp_path):
    page = visit(explored(tmp_path, OLD | {f"{GENERAL}/sco.tsv": table("sco", ["We gang home", "aye"])}))
    page.get_by_role("button", name="letter case").click()
    shows(page, "sco 1", "aln 3")
    page.get_by_role("button", name="Scots").click()
    shows(page, "sco 1")
    cells = page.locator(".language-losses:visible tbody tr > *")
    expect(cells).to_have_text(["Differences in letter case", "1", "+0.2500"])
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    page.go_back()
    shows(page, "sco 1", "aln 3")
    expect(cells).to_have_count(0)
    page.go_back()
    expect(page.get_by_role("status")).to_have_text("7 of 7 clips")


def test_a_search_takes_any_apostrophe(visit, tmp_path):
    texts = {"aln": {"1.mp3": "I've", "2.mp3": "I’ve", "3.mp3": "live"}}
    page = visit(speechboard.explore("asr", [texts], reference=texts, output=tmp_path))
    for query in ("I've", "I’ve", "iʼve"):
        page.get_by_label("Search").fill("live")
        expect(page.locator("article h3")).to_have_text(["3.mp3"])
        page.get_by_label("Search").fill(query)
        expect(page.locator("article h3")).to_have_text(["1.mp3", "2.mp3"])


def test_notes_with_no_cause_lead_to_their_concepts_and_export_the_notice(visit, tmp_path):
    submission, reference = notes_files(tmp_path)
    exploration = speechboard.explore(LIGHT, submission, reference=reference, output=tmp_path / "out", ner_model="none")
    page = visit(exploration)
    page.get_by_role("button", name="most missed and extra concepts").click()
    expect(page.get_by_role("button", name="fever")).to_be_visible()
    assert page.locator(".figures").first.text_content().rpartition("\u00a0")[2].isdigit()
    with page.expect_download() as download:
        page.get_by_role("button", name="Export").click()
    exported = download.value.path().read_text(encoding="utf-8")
    assert sorted(exported.splitlines()) == sorted(exploration.table.read_text(encoding="utf-8").splitlines())

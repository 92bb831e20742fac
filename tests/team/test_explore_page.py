"""explore.html, used in a real browser."""

from dataclasses import replace

import pytest
import yaml

import speechboard
from browser_case import browser, pytestmark  # noqa: F401
from explore_case import OLD, asr_files, notes_files, silence
from support import GENERAL, LIGHT, clip, jsonl, table, write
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
    assert {kind for kind, _ in requests} - {"media"} == {"document"}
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
    for _ in range(7):  # the link that skips, the systems, three comparisons, the table, and its first cause
        page.keyboard.press("Tab")
    assert "letter case" in page.evaluate("document.activeElement.textContent")
    page.keyboard.press("Enter")
    shows(page, "aln 3")
    for key in [*["Tab"] * 6, "Enter", "Tab"]:  # past the five filters, into the commonest errors
        page.keyboard.press(key)
    assert page.evaluate("document.activeElement.textContent") == "ko → go"
    page.keyboard.press("Enter")
    shows(page, "aln 1", "aln 2")
    expect(page.locator(".followed")).to_have_text(["kogo", "kogo"])
    expect(page.get_by_role("status")).to_have_text("2 of 7 clips · Substitution: ko → go")


def test_alignments_are_whole_side_by_side_and_run_the_right_way(visit, tmp_path):
    page = visit(explored(tmp_path, OLD | {f"{GENERAL}/sco.tsv": table("sco", ["we gang hame" + " oh" * 400, "aye"])}))
    page.get_by_role("button", name="Show the whole alignment").click()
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
        page.get_by_role("button", name="Next").first.click()
    expect(page.locator("article")).to_have_count(5)
    expect(page.get_by_role("button", name="Next").last).to_be_disabled()
    page.get_by_label("Kind of error").select_option(label="Deletion")
    with page.expect_download() as download:
        page.get_by_role("button", name="Export").click()
    exported = download.value.path().read_text(encoding="utf-8")
    assert exported.startswith("\ufeffsystem,")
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
    page.get_by_label("Search").fill("<img/src=x/onerror=alert(1)>")
    expect(page.locator(".text .found")).to_have_text(["<img/src=x/onerror=alert(1)>"] * 3)
    page.reload()
    page.wait_for_selector("article")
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
    shows(page, "aln 3", "sco 1")
    page.get_by_role("button", name="Scots").click()
    shows(page, "sco 1")
    cells = page.locator(".language-losses:visible tbody tr > *")
    expect(cells).to_have_text(["Differences in letter case", "1", "+0.2500"])
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    page.go_back()
    shows(page, "aln 3", "sco 1")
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


def names(page, *wanted):
    expect(page.locator("article h3")).to_have_text(list(wanted))


def one_language(folder, pairs, code="aln"):
    reference = {code: {f"{number}.mp3": said for number, (said, _) in enumerate(pairs)}}
    system = {code: {f"{number}.mp3": heard for number, (_, heard) in enumerate(pairs)}}
    return speechboard.explore("asr", [system], reference=reference, output=folder)


def test_the_clips_where_a_system_is_worse_are_counted_and_listed(visit, tmp_path):
    page = visit(explored(tmp_path))
    expect(page.locator("#comparisons button")).to_have_text(
        ["worse in 3 clips", "better in 1 clip", "the same in 0 clips"]
    )
    page.get_by_role("button", name="worse in").click()
    shows(page, "aln 1", "aln 2", "aln 3")
    expect(page.locator(".difference")).to_have_text([f"old is worse than new: Errors +{gap}" for gap in (2, 2, 1)])
    page.get_by_label("Search").fill("ko")
    shows(page, "aln 1", "aln 2")
    expect(page.locator("#versus option:checked")).to_have_text("worse than new (2)")
    page.select_option("#versus", label="better than new (1)")
    shows(page, "aln 4")


def test_a_table_that_was_not_sent_is_no_output(visit, tmp_path):
    page = visit(explored(tmp_path))
    page.get_by_role("radio", name="new").check()
    page.get_by_label("Kind of error").select_option(label="Deletion")
    shows(page)
    page.get_by_label("Kind of error").select_option(label="Table not sent")
    shows(page, "sco 1", "sco 2", "ush 1")
    new = page.locator("article").first.locator("section").last
    expect(new).to_contain_text("didn't send this table")
    assert new.locator("del, .figures").count() == 0 and "hame" not in page.text_content("#confusions")


def test_languages_stand_under_their_tasks_and_the_winner_is_named(visit, tmp_path):
    page = visit(explored(tmp_path, OLD | {f"{GENERAL}/sco.tsv": table("sco", ["we gang hame", "aye"])}))
    seen, unseen = page.locator(".languages:visible tbody").all()
    assert "Task 2" in seen.locator(".tasks").inner_text() and "Task 2" not in unseen.inner_text()
    assert "Ushojo" in unseen.inner_text()
    expect(seen.locator("th:has(.decides)")).to_contain_text(["Scots"])
    expect(page.locator(".decides:visible")).to_have_text(["Wins Task 2: best gain"])


def test_a_search_finds_and_marks_whole_words(visit, tmp_path):
    texts = {"sco": {clip("sco", 1): "tell Us, aye", clip("sco", 2): "the bus used", clip("sco", 12): "usë 我们好"}}
    page = visit(speechboard.explore("asr", [texts], reference=texts, output=tmp_path))
    searches = [("us", [1], ["Us"]), ("us*", [1, 12, 2], ["Us", "usë", "used"]), ("speech", [], [])]
    searches += [
        ("the bus", [2], ["the", "bus"]),
        ("sco-1", [1], []),
        ("们", [12], ["我们好"]),
        (clip("sco", 2), [2], []),
    ]
    for query, numbers, marked in searches:
        page.get_by_label("Search").fill(query)
        shows(page, *(f"sco {number}" for number in numbers))
        expect(page.locator(".alignment .found")).to_have_text(marked)


def test_a_followed_cause_is_marked_and_its_costliest_clip_comes_first(visit, tmp_path):
    page = visit(one_language(tmp_path, [("ba ko ti mu", "Ba x y z"), ("se ni po du", "Se Ni po du")]))
    page.get_by_role("button", name="letter case").click()
    names(page, "1.mp3", "0.mp3")
    expect(page.locator(".followed ins")).to_have_text(["Se", "Ni", "Ba"])
    expect(page.locator(".cost")).to_have_text(["Cost in errors: 2", "Cost in errors: 1"])


def test_a_followed_concept_is_marked_and_its_costliest_note_comes_first(visit, tmp_path):
    wanted = {"1": "Chest pain, cough, rash, nausea, asthma.", "2": "Fever with pain."}
    submission = write(tmp_path / "s", {"summaries.jsonl": jsonl({"1": "Cough.", "2": "Fever."})})
    page = visit(speechboard.explore(LIGHT, submission, reference=wanted, output=tmp_path / "out", ner_model="none"))
    page.get_by_text("Commonest errors", exact=True).click()
    page.get_by_role("button", name="pain (MeSH)", exact=True).click()
    names(page, "2", "1")
    expect(page.locator(".found:visible")).to_have_text(["pain", "pain"])


def test_the_address_keeps_the_view(visit, tmp_path):
    page = visit(explored(tmp_path))
    page.get_by_role("radio", name="new").check()
    page.select_option("#order", label="Name")
    page.get_by_label("Search").fill("ko")
    shows(page, "aln 1", "aln 2", "aln 4")
    page.get_by_label("Kind of error").select_option(label="Substitution")
    page.reload()
    shows(page, "aln 4")
    expect(page.get_by_label("Search")).to_have_value("ko")
    page.go_back()
    shows(page, "aln 1", "aln 2", "aln 4")
    page.go_forward()
    shows(page, "aln 4")
    page.goto(page.url.partition("#")[0] + "#system=gone&part=<b>&fault=cause+constructor&order=x&page=-3&versus=%")
    expect(page.locator("article")).to_have_count(7)


def test_a_link_opens_as_many_clips_as_it_says(visit, tmp_path):
    page = visit(explored(tmp_path, OLD | {f"{GENERAL}/sco.tsv": table("sco", ["We gang hame oh oh", "aye"])}))
    page.get_by_role("button", name="Scots").click()
    page.get_by_text("Commonest errors", exact=True).click()
    expect(page.locator("#confusions li").last).to_have_text("oh 1 clip in sco, 2 times")
    page.locator(".language-losses:visible").get_by_role("button", name="letter case").click()
    shows(page, "sco 1")
    cause = page.locator(".losses:visible tr", has_text="letter case")
    expect(cause.locator("td").first).to_have_text("2")
    cause.get_by_role("button").click()
    expect(page.locator("article")).to_have_count(2)


def test_a_page_of_loops_is_short_and_has_a_pager_at_its_top(visit, tmp_path):
    page = visit(one_language(tmp_path, [("ba ko", "ba ko" + " oh no" * 300), ("ba", "o" * 3000)] * 11))
    heights = page.evaluate("[...document.querySelectorAll('.alignment')].map(each => each.offsetHeight)")
    assert len(heights) == 20 and 0 < max(heights) < 740
    assert page.locator(".pager").first.bounding_box()["y"] < page.locator("article").first.bounding_box()["y"]
    page.get_by_role("button", name="Next").first.click()
    page.reload()
    expect(page.locator("article")).to_have_count(2)


def test_a_partial_score_says_so_unfolded(visit, tmp_path):
    expect(visit(explored(tmp_path, languages="aln")).get_by_text("Only aln")).to_be_visible()


def test_a_clip_with_an_empty_reference_runs_the_way_of_its_output(visit, tmp_path):
    page = visit(one_language(tmp_path, [("", "یک دو"), ("سه", "سه")], "ush"))
    page.locator("article").first.scroll_into_view_if_needed()
    first, last = (each.bounding_box() for each in page.locator("article ins").all())
    assert first["x"] > last["x"]


def test_audio_behind_a_link_plays_after_a_move(visit, tmp_path):
    silence(tmp_path / "disk" / clip("aln", 1).replace(".mp3", ".wav"), seconds=1)
    (tmp_path / "project").mkdir()
    (tmp_path / "project/audio").symlink_to(tmp_path / "disk")
    exploration = explored(tmp_path / "project", audio=tmp_path / "project/audio")
    (tmp_path / "deeper").mkdir()
    moved = (tmp_path / "project").rename(tmp_path / "deeper/project")
    player = visit(replace(exploration, folder=moved / "out")).locator("audio")
    assert player.evaluate("async player => { await player.play(); return player.duration }") == 1

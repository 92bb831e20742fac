"""Cleanings as lists of steps: what each gives, whose fault a failure is, and how a Python file travels."""

import io
import os
import re
import unicodedata

import pytest
import regex
import yaml
from hypothesis import given
from hypothesis import strategies as st

import speechboard
from speechboard.core.files.documents import Document
from speechboard.core.metrics import own_steps
from speechboard.core.metrics.cleaning import STEP_NAMES, CleaningSteps, clean_each, words_of
from speechboard.core.metrics.cleaning_keys import as_stated, read_cleaning
from speechboard.kinds.asr.counts import tokens
from speechboard.kinds.registry import open_challenge
from support import ROOT, cli, python, table, unzipped, write, zipped

FILE = """format: 2
kind: asr
title: Own steps
phases:
  dev: {start: 2031-03-01, end: 2031-05-31, sealed: false}
normalise: STEPS
languages:
  CODE: {name: A language, group: all}
folders:
  general: {groups: [all]}
tasks:
  wer: {title: WER, folders: [general]}
"""
OWN = '[{python: "score.py:clean"}]'  # named like the scoring program's own file


def edition(folder, steps, code="en", function="return text.replace('colour', 'color')"):
    text = FILE.replace("STEPS", steps).replace("CODE", code)
    return write(folder, {"challenge.yaml": text, "score.py": f"def clean(text):\n    {function}\n"})


def scored(folder, said, heard, code="en", challenge=None, **options):
    reference = write(folder / "reference", {f"{code}.tsv": table(code, said)})
    upload = write(folder / "upload", {f"general/{code}.tsv": table(code, heard)})
    return speechboard.score(challenge or folder, upload, reference=reference, **options)


def cleaned(text, steps, language=""):
    cleaning = read_cleaning(as_stated(steps, "steps"), Document("file", None, {}), ("normalise",))
    return clean_each([text], CleaningSteps(cleaning.steps, language))[0]


@pytest.mark.parametrize(
    ("language", "written", "plain"),
    [
        ("tr", "İki ırmak Işık", "iki ırmak ışık"),
        ("az-Latn", "QIZ İL", "qız il"),
        ("en", "In İzmir", "in izmir"),
        ("hy", "Ո՞ւր ես գնում։", "ուր ես գնում"),
        ("he", 'תנ״ך תנ"ך בית־ספר ג׳ירפה', "תנך תנך בית-ספר ג'ירפה"),
        ("ca", "col·lecció coŀlecció", "collecció collecció"),
        ("zh", "约翰·史密斯说‘好’啊", "约翰 史密斯说 好 啊"),
        ("de", "ein Bahn\xadhof, ‚so‘ Maße:da", "ein bahnhof so maße da"),
        ("km", "ខ្ញុំ\u200bទៅ", "ខ្ញុំទៅ"),
        ("fa", "\u200fمی\u200cروم", "میروم"),
        ("", "She said ‘go home’ twice, ‘don’t!’", "she said go home twice don't"),
        ("en", "She said 'go home' twice", "she said go home twice"),
        ("en", "the dogs' bones don´t", "the dogs' bones don't"),
        ("tob", "'ima' ʼaja’ k'a", "'ima' 'aja' k'a"),
        ("to", "‘oku ‘i ai", "'oku 'i ai"),
        ("ja", "ＰＣが３台ある ｶﾞｽ［笑］", "pcが3台ある ガス"),
        ("th", "ท\u0e4d\u0e32 น\u0e4d\u0e49\u0e32", "ท\u0e33 น\u0e49\u0e33"),
        ("ml", "അവന്\u200d അവര്\u200d അവന്", "അവൻ അവർ അവന്"),
        ("bn", "হঠাত্\u200d", "হঠাৎ"),
        ("ar", "جمـــيل ﺟﺪﺍ", "جميل جدا"),
        ("", "ﬁn re‑do tʰa ka² mā", "fin re-do tʰa ka² mā"),
    ],
)
def test_unicode_gives_equal_words_one_spelling(language, written, plain):
    assert cleaned(written, "unicode", language) == cleaned(plain, "unicode", language) == plain


@pytest.mark.parametrize(
    ("steps", "text", "expected"),
    [
        ("mozilla-2026", "Ba (ko). TV ti— Mu ... ... la~a", "ba ko TV ti mu laa"),
        ("mozilla-2026", "¿Él? [x] A (a (B)) n#x27;a... E\u0301", "él a (a B) n'a... e\u0301"),
        ("nfc", "e\u0301²", "é²"),
        ("nfkc", "e\u0301²", "é2"),
        ("drop_marks", "كَتَبَ e\u0301", "كتب é"),
        ("split_han", "我要reset データ", "我 要 reset デ ー タ"),
        (["unicode", {"replace": "[أإآ]", "with": "ا"}, "drop_marks"], "أَنَا، هنا", "انا هنا"),
        (["default", {"replace": "^a b$", "with": "c"}], " a, b.", "c"),
        ([{"replace": r"(?P<letter>\p{Lu})(\d)", "with": r"\2\g<letter>"}, str.lower], "É1", "1é"),
    ],
)
def test_each_step(steps, text, expected):
    assert cleaned(text, steps) == expected


PIECES = st.lists(st.sampled_from([*"[]()?.-‐'‘’ʼ ,।aIİΣ3\u0301\u0307\u200d", "(?)"]), max_size=14).map("".join)


@given(st.lists(PIECES, max_size=4))
def test_no_step_reaches_into_the_next_text(texts):
    for name in STEP_NAMES:
        cleaning = CleaningSteps((name,), "en")
        assert clean_each(texts, cleaning) == [" ".join(words_of(text, cleaning)) for text in texts]


def unicode_of_0_2_0(text):
    text = re.sub(r"\[[^\]]+\]", " ", unicodedata.normalize("NFC", text))
    text = re.sub("[’‘ʼ]", "'", re.sub(r"\(\?+\)", " ", text))
    text = regex.sub(r"(?V1)[\p{P}--['‐‑\-]]|(?<![\p{L}\p{M}])[-‐‑]|[-‐‑](?![\p{L}\p{M}])", " ", text)
    return " ".join(text.lower().split())


OLD_STEPS = yaml.safe_load((ROOT / "examples/unicode-0.2.0.yaml").read_bytes())["normalise"]


@given(PIECES, st.sampled_from(["en", "tr"]))
def test_the_listed_steps_clean_as_unicode_did(text, language):
    assert cleaned(text, OLD_STEPS, language) == unicode_of_0_2_0(text)


def test_the_api_takes_a_list_a_function_and_a_language():
    assert (
        speechboard.wer(references="我要 reset password", predictions="我要 reset passport", normalise=["split_han"])
        == 0.25
    )
    assert speechboard.wer(references="我要去那里", predictions="我要去哪里", normalise="split_han") == 0.2
    assert speechboard.cer(references="AB", predictions="ab", normalise=str.upper) == 0
    assert speechboard.wer(references="Işık", predictions="ışık", normalise="unicode", language="tr") == 0
    with pytest.raises(speechboard.SetupError, match=r"\[unspaced-script\]"):
        speechboard.wer(references="สวัสดีครับ", predictions="", normalise=["split_han"])


def test_a_function_with_two_parameters_is_told_so():
    with pytest.raises(speechboard.SetupError, match="one parameter"):
        speechboard.wer(references="a", predictions="a", normalise=lambda text, _: text)


def test_a_language_gets_its_own_rules_of_case(tmp_path):
    assert scored(edition(tmp_path, "unicode", "tr"), ["İki Işık"], ["iki ışık"], "tr").scores["wer"] == 0


def test_a_pattern_keeps_its_spaces(tmp_path):
    folder = edition(tmp_path, "[{replace: ' x', with: ' '}]")
    assert open_challenge(folder).rules.languages["en"].words("ax xb") == ["ax", "b"]


def test_a_clip_is_blank_if_the_steps_leave_no_word(tmp_path):
    result = scored(edition(tmp_path, "[{replace: uh, with: ''}]"), ["a", "b"], ["a", "uh"])
    assert result.scores == {"wer": 0.5, "coverage": 0.5}


def test_a_repair_is_not_cleaned_again(tmp_path):
    result = scored(edition(tmp_path, "[{replace: a, with: aa}]"), ["ba ka ta"], ["Ba ka ta"])
    challenge = open_challenge(tmp_path)
    (found,) = challenge.repairs("en", ["ba ka ta"], ["Ba ka ta"])
    (repaired,) = found.values()
    assert result.scores["wer"] == pytest.approx(1 / 3)
    assert tokens(challenge.rules.languages["en"], repaired.text) == ["baa", "kaa", "taa"]


def test_the_signature_follows_the_steps(tmp_path):
    def label(name, steps, **options):
        return open_challenge(edition(tmp_path / name, steps, **options)).rules.languages["en"].normalise

    assert [label("a", "default"), label("b", "[none]")] == ["default", "none"]
    assert label("c", OWN) == label("d", OWN)
    others = ["unicode", "[nfc, lower]", "[lower, nfc]", "[{replace: a, with: b}]", "[{replace: a, with: c}]", OWN]
    labels = {label(str(number), steps) for number, steps in enumerate(others)}
    assert len(labels | {label("e", OWN, function="return text"), "unicode"}) == len(others) + 2


@pytest.mark.parametrize(
    ("steps", "code"),
    [
        ("[unicod]", "unknown-value"),
        ("[]", "too-few-values"),
        ("[{replace: a}]", "invalid-step"),
        ("[{replace: a, with: b, python: 'score.py:clean'}]", "invalid-step"),
        ("[{replace: '(', with: b}]", "invalid-pattern"),
        (r"[{replace: a, with: '\1'}]", "invalid-pattern"),
        (r'[{replace: "\buh\b", with: ""}]', "invalid-pattern"),
        ("[{python: score.py}]", "invalid-value"),
        ("[{python: 'gone.py:clean'}]", "missing-file"),
    ],
)
def test_a_mistake_is_named_by_its_line(tmp_path, steps, code):
    with pytest.raises(speechboard.SetupError, match=rf"line 6: .*\[{code}\]"):
        open_challenge(edition(tmp_path, steps))


@pytest.mark.parametrize(
    ("steps", "function", "code"),
    [
        (OWN, "print(text); raise ValueError(text)", "cleaning-failed"),
        (OWN, "raise SystemExit(text)", "cleaning-failed"),
        (OWN, "return text.split()", "cleaning-failed"),
        (OWN, "return text[0] + text[1:]", "cleaning-failed"),
        (OWN, "return (", "cleaning-failed"),
        ("[{python: 'score.py:other'}]", "pass", "cleaning-failed"),
        (OWN, "while True: pass", "cleaning-runs-away"),
        ("[{replace: '(a|aa)+$', with: ''}]", "pass", "cleaning-runs-away"),
    ],
)
def test_a_failing_step_is_the_organisers_and_quotes_nothing(tmp_path, monkeypatch, capsys, steps, function, code):
    monkeypatch.setattr(own_steps, "SECONDS", 0.2)
    with pytest.raises(speechboard.SetupError, match=rf"\[{code}\]") as raised:
        scored(edition(tmp_path, steps, function=function), ["hidden"], ["hidden " + "a" * 80 + "!"])
    assert "hidden" not in str(raised.value) + "".join(capsys.readouterr())


def bundled(folder, **options):
    reference = write(folder / "reference", {"en.tsv": table("en", ["the colour red", "a\xa0b"])})
    built = speechboard.bundle(folder, output=folder / "bundle.zip", reference={"dev": reference}, **options)
    return built, write(folder / "unzipped", unzipped(folder / "bundle.zip"))


def test_a_python_file_travels_to_the_worker_and_the_kit(tmp_path):
    steps = """[{python: "score.py:clean"}, {replace: "\\xa0|<b>", with: ''}]"""
    speechboard.init(edition(tmp_path / "first", steps), tmp_path / "copy")
    folder = tmp_path / "copy"
    built, files = bundled(folder, image="example/asr:2")
    at_home = scored(folder, ["the colour red", "a\xa0b"], ["the color red", "ab"])
    given = write(tmp_path / "input", {"ref/en.tsv": (folder / "reference/en.tsv").read_bytes()})
    write(given / "res", {"general/en.tsv": (folder / "upload/general/en.tsv").read_bytes()})
    alone = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    run = python(files / "scoring_program/score.py", given, tmp_path / "output", env=alone).ok()
    assert "wer: 0.000000" in run.out and str(at_home.signature) in run.out
    assert open_challenge(files / "starting_kit/dev").rules.languages["en"].words("colour") == ["color"]
    page = built.files["pages/evaluation.md"].decode()
    assert "1. The function <code>clean</code>" in page and "<b>" not in page


def test_a_bundle_says_what_cannot_travel(tmp_path):
    built, _ = bundled(edition(tmp_path / "a", OWN, function="import jiwer; return text"))
    assert any("imports jiwer" in warning for warning in built.warnings)
    with pytest.raises(speechboard.SetupError, match=r"\[unsaved-cleaning\]"):
        bundled(edition(tmp_path / "b", "default"), normalise=str.lower)
    with pytest.raises(speechboard.SetupError, match=r"\[cleaning-failed\]"):
        bundled(edition(tmp_path / "c", OWN, function="return text.split()[2]"))  # fails on the second text


def test_submit_never_runs_a_downloaded_function(site, tmp_path):
    folder = edition(tmp_path, OWN)
    bundled(folder, image="example/asr:2")
    address = site.create(folder / "bundle.zip", published=True)
    site.open_phase(address, "Dev")
    site.register(site.competitions[1], "alpha")["status"] = "approved"
    site.sign_in("alpha")
    kit = site.phase(address, "Dev").files["starting_kit"]
    files = unzipped(io.BytesIO(kit.content))
    (name,) = [name for name in files if name.startswith("cleaning/")]
    kit.content = zipped(tmp_path / "kit.zip", files | {name: "raise SystemExit(9)"}).read_bytes()
    upload = write(tmp_path / "upload", {"general/en.tsv": table("en", ["the color red", "a b"])})
    assert speechboard.submit(upload, address, yes=True).scores["wer"] == 0


@pytest.mark.parametrize(
    ("name", "part", "said", "heard", "scores"),
    [
        ("mlc-slm", "transcripts/ja", "はい、OK です。", "はい ok でした", {"error_rate": 2 / 5}),
        ("mlc-slm", "transcripts/en", "It's 3.5, well-known!", "its 35 well-known", {"error_rate": 1 / 3}),
        (
            "lost-in-transcription",
            "spanish-english/es-en",
            "Pues (sí). TV ya",
            "pues sí tv ya",
            {"spanish_english": 1 / 4},
        ),
    ],
)
def test_the_examples_score(tmp_path, name, part, said, heard, scores):
    code = part.partition("/")[2]
    reference = write(tmp_path / "reference", {f"{code}.tsv": table(code, [said])})
    upload = write(tmp_path / "upload", {f"{part}.tsv": table(code, [heard])})
    run = cli("score", ROOT / f"examples/{name}.yaml", upload, "--reference", reference, "--json")
    assert run.scores == pytest.approx(scores | {"coverage": 1})


@pytest.mark.parametrize(("text", "kept"), [("a ... ... b", 1), ("a ... ... ...\tb", 1), ("a ...  ... b", 0)])
def test_of_lone_ellipses_that_share_a_space_every_other_stays(text, kept):
    assert words_of(text) == ["a", *["..."] * kept, "b"]

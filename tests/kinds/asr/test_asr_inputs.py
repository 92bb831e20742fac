"""Files as teams send them: the clean file's scores, or a refusal that names the cause."""

import json
import unicodedata

import pytest

from support import GENERAL, LFS_POINTER, SMALL, UNSEEN, baselines, cli, clip, table, write, zipped

ALN = f"{GENERAL}/aln.tsv"
A, B, C = (clip("aln", number) for number in (1, 2, 3))
ROWS = [(A, "ba ko ti"), (B, "në shpi"), (C, "sa la mi xx")]
CLEAN = table("aln", [text for _, text in ROWS])
BARE = CLEAN.partition("\n")[2]
GREEK, TEMPLATE = table("el-CY", ["ένα"]), table("aln", ["", "", ""])
MANIFEST = "".join(json.dumps({"audio_filepath": f"audios/{name}", "pred_text": text}) + "\n" for name, text in ROWS)
CLEAN_WER = (0.2 + 1) / 2
CORPUS_HEADER = (
    "client_id\taudio_id\taudio_file\tduration_ms\tprompt_id\tprompt\ttranscription\tvotes"
    "\tage\tgender\tlanguage\tsplit\tchar_per_sec\tquality_tags\n"
)
CORPUS_ROW = "f3a{n}\t{n}\t{name}\t900\t4\tsay it {n}\t{text}\t1\ttwenties\tmale\tGheg Albanian\tdev\t9.5\tshort-audio"


def lines(template):
    return "".join(template.format(name=name, text=text, n=n) + "\n" for n, (name, text) in enumerate(ROWS))


SAME_TABLES = {
    "clean": CLEAN,
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no final newline": CLEAN.rstrip(),
    "decomposed": unicodedata.normalize("NFD", CLEAN),
    **{f"space {ord(space):x}": CLEAN.replace("ba ko", f"ba{space}ko") for space in "\xa0\u2028\x85\f"},
    "no header": BARE,
    "other header": "Clip Name\tOur Output\n" + BARE,
    "upper-case header": "AUDIO_FILE\tSentence\n" + BARE,
    "title": "Our run, final\n\n" + CLEAN,
    "title, no header": "Our run\n\n" + BARE,
    "blank rows": "\n\t\n" + CLEAN.replace("\n", "\n\n\t\n"),
    "reversed": "".join(reversed(BARE.splitlines(keepends=True))),
    "commas": CLEAN.replace("\t", ","),
    "semicolons": CLEAN.replace("\t", ";"),
    "pandas index": "\taudio_file\tsentence\n" + lines("{n}\t{name}\t{text}"),
    "swapped columns": "sentence\taudio_file\n" + lines("{text}\t{name}"),
    "extra columns": "audio_file\tconfidence\tsentence\tlanguage\n" + lines("{name}\t0.9\t{text}\taln"),
    "numbers in any form": "audio_file\ta\tb\tc\tours\n"
    + lines("{name}\t.5\t-1e-{n}\t9{n}%\t{text}")
    + f"{A}\tnan\t-inf\t\tba ko ti\n",
    "thousands and times": "audio_file\ta\tb\tours\n" + lines("{name}\t1,20{n}.5\t00:0{n}\t{text}"),
    "the corpus's columns": CORPUS_HEADER.replace("transcription", "ours") + lines(CORPUS_ROW),
    "the names twice": "audio_file\twav\tsentence\n" + lines("{name}\taudios/{name}\t{text}"),
    "joined files with an extra column": ("audio_file\tseconds\tours\n" + lines("{name}\t{n}\t{text}")) * 2,
    "an index and a broken line": "\taudio_file\tours\n" + lines("{n}\t{name}\t{text}").replace("ba ko", "ba\nko"),
    "paths": lines("audios/{name}\t{text}"),
    "wav": CLEAN.replace(".mp3", ".wav"),
    "no suffix": CLEAN.replace(".mp3", ""),
    "padded": lines(" {name} \t{text} "),
    "all quoted": lines('"{name}"\t"{text}"'),
    "quoted tab": CLEAN.replace("ba ko ti", '"ba\tko ti"'),
    "quoted newline": CLEAN.replace("ba ko ti", '"ba\nko ti"'),
    "quote never closed": CLEAN.replace("ba ko", '"ba ko'),
    "quote closed rows later": CLEAN.replace("ba ko", '"ba ko').replace("xx", 'xx"'),
    "agreeing duplicate": CLEAN + f"{A}\tba ko ti\n",
    "trailing tabs": lines("{name}\t{text}\t\t"),
    "two files joined": CLEAN + CLEAN,
    "thousands of duplicates": CLEAN + f"{A}\tba ko ti\n" * 5000,
    "equal columns": "audio_file\ttext\tpred_text\n" + lines("{name}\t{text}\t{text}"),
    "a template's blank column": "audio_file\tsentence\twhisper\n" + lines("{name}\t\t{text}"),
    "a prompt column": "audio_file\tprompt\tsentence\n" + lines("{name}\tsay it {n}\t{text}"),
    "a last column that was trimmed": "audio_file\tprompt\tsentence\tnote\n" + lines("{name}\tsay {n}\t{text}"),
    "a broken line": CLEAN.replace("ba ko", "ba\nko"),
}


@pytest.mark.parametrize("form", SAME_TABLES)
def test_a_table_in_another_form_scores_the_same(score_asr, form):
    assert score_asr({ALN: SAME_TABLES[form]}).scores["task1_wer"] == CLEAN_WER


# A reference whose `sentence` is blank lists ids only.
@pytest.mark.parametrize("form", [form for form in SAME_TABLES if form != "a template's blank column"])
def test_a_reference_in_another_form_has_the_same_texts(score_asr, form):
    run = score_asr({ALN: CLEAN.replace("xx", "do")}, {"aln.tsv": SAME_TABLES[form]})
    assert run.scores["task1_wer"] == 1 / 9


@pytest.mark.parametrize("second", ["refined_prediction", "candidate", "label", "reference", "model", "prompt_text"])
@pytest.mark.parametrize("first", ["sentence", "text", "transcription", "ours"])
def test_two_columns_with_different_texts_are_refused_whatever_they_are_called(score_asr, first, second):
    rows = f"audio_file\t{first}\t{second}\n" + lines("{name}\t{text}\tzu {n}")
    score_asr({ALN: rows}).refused("aln.tsv, line 1", "columns 2, 3")


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ("audio_file\tsentence\tours\n" + lines("{name}\t{text}\tthank you"), ["columns 2, 3"]),
        ("audio_file\tsentence\tours\n" + lines("{name}\t{text}\t") + f"{A}\tba ko ti\tzu\n", ["columns 2, 3"]),
        (f"audio_file\tsentence\tours\tn\n{A}\tba\t\t1\n{B}\tnë\tzu\n", ["line 3", "3 cells for 4"]),
        (CORPUS_HEADER.replace("\n", "\tours\n") + lines(CORPUS_ROW + "\tzu"), ["columns 7, 15"]),
        ("audio_file\tprompt\tsplit\n" + lines("{name}\tsay {n}\tdev"), ["[no-text-column]"]),
    ],
)
def test_a_column_is_set_aside_for_no_other_reason(score_asr, rows, words):
    score_asr({ALN: rows}).refused(*words)


@pytest.mark.parametrize(
    ("header", "row", "rate"),
    [
        ("audio_file\tseconds\tsentence", "{name}\t2.5\t007", 0),
        ("\taudio_file\tvotes\tours", "{n}\t{name}\t2\t007", 0),
        ("audio_file\tseconds\tours", "{name}\t007\t", 1),
        ("audio_file\tsentence\ttranscription", "{name}\t007\t", 1),
        ("audio_file\tprompt\tsentence", "{name}\t007 ba\t", 1),
    ],
)
def test_a_column_of_texts_may_be_all_numbers_or_blank(score_asr, header, row, rate):
    run = score_asr({ALN: f"{header}\n{lines(row)}"}, {"aln.tsv": table("aln", ["007"] * 3)})
    assert run.scores["task1_wer"] == rate


@pytest.mark.parametrize("own", ["sentence", "Transcription", "transcript", "text", "reference", "ref", "label"])
def test_a_reference_names_its_column_exactly_as_in_0_2_0(score_asr, own):
    run = score_asr({ALN: CLEAN}, {"aln.tsv": f"audio_file\tcomment\t{own}\n" + lines("{name}\tzu {n}\t{text}")})
    assert run.scores["task1_wer"] == 0
    assert "chosen by its heading" in run.err


@pytest.mark.parametrize("headings", ["sentence\ttext", "gold\tcomment", "sentence_1\tcandidate"])
def test_a_reference_with_two_columns_in_doubt_stops_the_run(score_asr, headings):
    rows = f"audio_file\t{headings}\n" + lines("{name}\t{text}\tzu {n}")
    score_asr({ALN: CLEAN}, {"aln.tsv": rows}).fails(2, "aln.tsv, line 1", "columns 2, 3")


CORPUS = CORPUS_HEADER + lines(CORPUS_ROW)
SAME_CORPORA = {
    "clean": CORPUS,
    "bom": CORPUS.encode("utf-8-sig"),
    "utf-16": CORPUS.replace("\n", "\r\n").encode("utf-16"),
    "cr, and no final newline": CORPUS.replace("\n", "\r").rstrip(),
    **{f"space {ord(space):x}": CORPUS.replace("ba ko", f"ba{space}ko") for space in "\xa0\u2028\x85\f"},
    "a title and blank rows": "Gheg\n\n" + CORPUS.replace("\n", "\n\n"),
    "upper-case header": CORPUS_HEADER.upper() + lines(CORPUS_ROW),
    "commas": CORPUS.replace("\t", ","),
    "semicolons": CORPUS.replace("\t", ";"),
    "pandas index": "\t" + CORPUS_HEADER + lines("{n}\t" + CORPUS_ROW),
    "a later release's columns": CORPUS_HEADER.replace("\n", "\taccents\n") + lines(CORPUS_ROW + "\tnorth {n}"),
    "quoted tab and newline": CORPUS.replace("ba ko ti", '"ba\tko\nti"'),
    "quote closed rows later": CORPUS.replace("ba ko", '"ba ko').replace("xx", 'xx"'),
    "agreeing duplicates": CORPUS + lines(CORPUS_ROW),
}


def prepare_from(tmp_path, rows):
    corpus = write(tmp_path / "corpus", {"sps-corpus-3.0-aln/ss-corpus-aln.tsv": rows})
    return cli("prepare", "asr", corpus, "--split", "dev", "--output", tmp_path / "prepared")


@pytest.mark.parametrize("form", SAME_CORPORA)
def test_a_corpus_in_another_form_has_the_same_texts(score_asr, tmp_path, form):
    prepare_from(tmp_path, SAME_CORPORA[form]).ok()
    reference = {"aln.tsv": (tmp_path / "prepared/aln.tsv").read_bytes()}
    assert score_asr({ALN: CLEAN.replace("xx", "do")}, reference).scores["task1_wer"] == 1 / 9


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda rows: rows.encode("cp1252"), "UTF-8"),
        (lambda rows: MANIFEST, "[not-a-table]"),
        (lambda rows: rows.replace("në shpi", "në\tshpi\tzu"), "cells"),
        (lambda rows: rows + rows.splitlines()[1].replace("ba ko", "zu"), "twice"),
        (lambda rows: rows.replace("ba ko ti", "['ba']").replace("në shpi", "['në']"), "Python lists"),
        (lambda rows: rows.replace("ba ko", "në").encode().decode("cp1252"), "Windows-1252"),
    ],
)
def test_what_is_refused_in_a_submission_stops_a_reference_and_a_corpus(score_asr, tmp_path, spoil, cause):
    score_asr({ALN: spoil(CLEAN)}).refused(cause)
    score_asr({ALN: CLEAN}, {"aln.tsv": spoil(CLEAN)}).fails(2, cause)
    prepare_from(tmp_path, spoil(CORPUS)).fails(2, cause)


def test_other_spellings_of_a_folder_and_a_code(score_asr):
    run = score_asr({"multilingual-small-model/el_CY.tsv": table("el-CY", ["ένα δύο"])})
    assert run.scores["task3_improvement"] == 0.5


@pytest.mark.parametrize(
    ("extra", "warning"),
    [
        ({f"{UNSEEN}/aln.tsv": table("aln", ["x"])}, f"belongs in {GENERAL}"),
        ({f"{UNSEEN}/el-CY.tsv": table("el-CY", [""])}, f"belongs in {GENERAL}"),
        ({f"{GENERAL}/bew.tsv": table("bew", ["x"])}, "lacks the language"),
        ({ALN: CLEAN + f"{clip('aln', 9)}\tx\n"}, "Unknown names"),
        ({ALN: CLEAN + table("el-CY", [""])}, "Unknown names"),
    ],
)
def test_what_is_left_out_is_named(score_asr, extra, warning):
    run = score_asr({ALN: CLEAN} | extra)
    assert run.scores["task1_wer"] == CLEAN_WER
    assert warning in run.err


@pytest.mark.parametrize("word", ["null", "NA", "nan", "007", "a", "sentence"])
def test_odd_transcriptions_are_words(score_asr, word):
    run = score_asr({ALN: f"{A}\t{word}\n{B}\t{word}\n"}, {"aln.tsv": table("aln", [word, "7"])})
    assert run.scores["task1_wer"] == 0.5


def test_a_lone_name_and_a_missing_row_are_blank(score_asr):
    run = score_asr({ALN: f"{A}\tba ko ti mu\n{B}\n"})
    assert run.scores["task1_wer"] == (0.6 + 1) / 2
    assert "1 of 3" in run.err


def test_a_loop_is_scored_and_flagged(score_asr):
    run = score_asr({ALN: table("aln", ["zu " * 50_000, "në shpi", "sa la mi do"])})
    assert run.scores["task1_wer"] == (5000 + 1) / 2
    assert "mostly repetition" in run.report["warnings"][0]


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({ALN: CLEAN.encode("cp1252")}, ["aln.tsv, line 3", "UTF-8"]),
        ({ALN: CLEAN.encode("utf-16-le")}, ["aln.tsv", "UTF-8"]),
        ({ALN: CLEAN.replace("në shpi", "në\tshpi")}, ["aln.tsv, line 3", "3 cells"]),
        ({ALN: lines("{name}\t{text}\t0.9")}, ["line 1", "line 3", "3 cells"]),
        ({ALN: lines("{n}\t{text}\t{name}") + "a\tb\n"}, ["line 1", "column 3"]),
        ({ALN: "audio\n\t-0\t"}, ["aln.tsv"]),
        ({ALN: CLEAN + f"{A}\tother\n"}, ["line 5", "twice"]),
        ({ALN: table("bew", ["x"])}, ["[no-known-ids]"]),
        ({ALN: table("aln", ["x" * 200_001])}, ["line 2", "200,000"]),
        ({ALN: CLEAN, f"{SMALL}/final.tsv": CLEAN.encode("cp1252")}, ["final.tsv, line 3", "UTF-8"]),
        ({ALN: f"audio_file\tseconds\tsentence\n{A}\t2.5\tba\n{B}\tnë shpi\n"}, ["line 3", "2 cells for 3"]),
        ({ALN: "audio_file\tlanguage\tsentence\n" + BARE}, ["line 2", "2 cells for 3"]),
        ({ALN: f"audio_file\tseconds\tsentence\tp\n{A}\t2\tba\t1\n{B}\tnë\t0.9\n"}, ["line 3", "3 cells for 4"]),
        *(
            ({ALN: table("aln", [repr(value)] * 3)}, ["Python lists"])
            for value in ([{"text": "ba"}], [("ba", 0.3)], (["ba"], ["ko"]), ("ba", 0.3), [50, 7], [[50, 7]])
        ),
        ({ALN: table("aln", [repr(text) for _, text in ROWS])}, ["Python's quotes"]),
        ({ALN: table("aln", ["сэ псори".encode("cp1252", "replace").decode()] * 3)}, ["question marks"]),
        *(
            ({ALN: table("aln", ["ένα δύο".encode().decode(code_page)] * 3)}, ["another code page"])
            for code_page in ("mac_roman", "cp437", "cp850", "cp1251")
        ),
        ({ALN: LFS_POINTER}, ["Git LFS pointer"]),
        ({ALN: CLEAN, f"{SMALL}/aln.out": LFS_POINTER}, ["Git LFS pointer"]),
        ({ALN: MANIFEST}, ["aln.tsv, line 1", "[not-a-table]"]),
        ({ALN: CLEAN, f"{SMALL}/manifest.json": MANIFEST}, ["manifest.json", "[not-a-table]"]),
        *(
            ({ALN: f"audio_file\t{headings}\n" + lines("{name}\t{text}\tzu {n}")}, ["line 1", "columns 2, 3"])
            for headings in ("text\tpred_text", "sentence\tprediction", "sentence\twhisper_large")
        ),
        ({ALN: lines("{name}\t['{text}']")}, ["line 1", "Python lists"]),
        ({ALN: table("aln", [repr(text.encode()) for _, text in ROWS])}, ["line 2", "byte strings"]),
        ({ALN: lines("{name}\t{text} \\u00eb")}, ["line 1", "escapes"]),
        ({ALN: table("aln", ["në".encode().decode("latin-1")] * 3 + ["ba"] * 9)}, ["Windows-1252"]),
        ({ALN: table("aln", ["сэ псори".encode().decode("cp1252", "replace")] * 3)}, ["Windows-1252"]),
        ({ALN: CLEAN.replace("\t", ",").replace("ba ko ti", "ba\nko, ti")}, ["line 3", "[row-without-name]"]),
    ],
)
def test_refusals_name_the_cause_and_leave_no_scores(score_asr, tmp_path, files, words):
    output = tmp_path / "results"
    score_asr({ALN: CLEAN}, None, "--output", output).ok()
    score_asr(files, None, "--output", output).refused(*words)
    assert not list(output.iterdir())


def test_all_problems_come_in_one_run(score_asr):
    run = score_asr({ALN: f"{A}\ta\tb\n" * 30, f"{SMALL}/aln.tsv": b"\xff"}).refused("31 problems", "11 more")
    assert run.err.count("Fix:") == 20


def test_archives_that_cant_be_read(score_asr, tmp_path):
    good = zipped(tmp_path / "good.zip", {ALN: CLEAN}).read_bytes()
    encrypted = bytearray(good)
    encrypted[good.index(b"PK\1\2") + 8] |= 1
    damaged = good[:70] + bytes(8) + good[78:]
    cases = [
        (b"Rar!\x1a\7\0", "[not-a-zip]"),
        (good[:-30], "truncated"),
        (encrypted, "encrypted"),
        (damaged, "damaged"),
    ]
    cases.append((LFS_POINTER.encode(), "Git LFS pointer"))
    for data, cause in cases:
        (tmp_path / "bad.zip").write_bytes(data)
        score_asr(tmp_path / "bad.zip").refused(cause)


def test_nothing_outside_an_upload_is_read_or_written(score_asr, tmp_path):
    assert score_asr({f"../../{ALN}": CLEAN, str(tmp_path / "escaped.txt"): "x"}).scores["task1_wer"] == CLEAN_WER
    assert not (tmp_path / "escaped.txt").exists()


def test_a_misplaced_transcription_is_never_echoed(score_asr):
    assert "secret" not in score_asr({ALN: "secret words\tmore secret words\nsecret again\tyes\n"}).refused().err


def test_the_rest_of_a_text_may_start_with_a_hash(score_asr):
    run = score_asr({ALN: f"{A}\tba\n#ko ti\n{B}\tmu\n"}, {"aln.tsv": table("aln", ["ba #ko ti", "mu"])})
    assert run.scores["task1_wer"] == 0


@pytest.mark.parametrize("odd", ["['ba']", "b'ba'", "n\\u00eb", "nÃ«"])
def test_one_odd_row_is_just_a_text(score_asr, odd):
    run = score_asr({ALN: table("aln", [odd, "ko", "ti", "mu"])}, {"aln.tsv": table("aln", ["ba", "ko", "ti", "mu"])})
    assert run.scores["task1_wer"] == 0.25


@pytest.mark.parametrize("text", ["n’é ba", "[noise] ba [laughs]", "[2 speakers] ba", "'a ba ko'a'", "ba (??) (??) ko"])
def test_a_table_of_speech_that_looks_garbled_is_read(score_asr, text):
    assert score_asr({ALN: table("aln", [text] * 3)}, {"aln.tsv": table("aln", [text] * 3)}).scores["task1_wer"] == 0


def test_a_blank_text_may_lose_its_tab(score_asr):
    rows = f"audio_file\tlanguage\tseconds\tsentence\n{A}\taln\t2.5\tba ko ti mu\n{B}\taln\t3.5\n"
    assert score_asr({ALN: rows}).scores["task1_wer"] == (0.6 + 1) / 2


def test_other_languages_may_be_repeated_in_a_table(score_asr):
    own = {ALN: CLEAN, f"{GENERAL}/el-CY.tsv": GREEK}
    assert score_asr(dict.fromkeys(own, CLEAN + GREEK)).scores == score_asr(own).scores


def test_unseen_languages_may_lie_where_the_templates_put_them(score_asr):
    reference = {"aln.tsv": CLEAN, "ady.tsv": table("ady", ["ba"]), "baseline.tsv": baselines(aln=0.5)}
    run = score_asr({ALN: CLEAN, f"{SMALL}/ady.tsv": table("ady", ["ba"])}, reference)
    assert (run.scores["task1_wer"], run.scores["task4_wer"]) == (0, 1)
    assert f"would count in {UNSEEN}/" in run.err


@pytest.mark.parametrize(("cleaning", "coverage"), [("default", 0.25), ("none", 0.75)])
def test_coverage_counts_words_after_cleaning(score_asr, cleaning, coverage):
    run = score_asr({ALN: table("aln", ["[noise]", "?!", "¿ba?"])}, None, "--normalise", cleaning)
    assert run.scores["coverage"] == coverage


def test_pack_keeps_a_table_and_a_declaration_under_other_names(tmp_path):
    files = {f"{GENERAL}/aln.out": CLEAN, "system.json.txt": '{"small_model_mb": 900}'}
    flags = ("--reference", write(tmp_path / "ref", {"aln.tsv": CLEAN}))
    cli("pack", "asr", write(tmp_path / "ours", files), *flags, "--output", tmp_path / "s.zip").ok()
    assert "900 MB" in cli("check", "asr", tmp_path / "s.zip", *flags).ok().err

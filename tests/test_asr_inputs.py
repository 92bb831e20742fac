"""Files as teams send them: the clean file's scores, or a refusal that names the cause."""

import stat
import unicodedata
import zipfile

import pytest

from support import GENERAL, SMALL, UNSEEN, clip, table, write, zipped

ALN = f"{GENERAL}/aln.tsv"
A, B, C = (clip("aln", number) for number in (1, 2, 3))
ROWS = [(A, "ba ko ti"), (B, "në shpi"), (C, "sa la mi xx")]
CLEAN = table("aln", [text for _, text in ROWS])
BARE = CLEAN.partition("\n")[2]
CLEAN_WER = (0.2 + 1) / 2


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
    "extra columns": "audio_file\tconfidence\tsentence\tmodel\n" + lines("{name}\t0.9\t{text}\ttiny"),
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
}


@pytest.mark.parametrize("form", SAME_TABLES)
def test_a_table_in_another_form_scores_the_same(score_asr, form):
    assert score_asr({ALN: SAME_TABLES[form]}).scores["task1_wer"] == CLEAN_WER


@pytest.mark.parametrize(
    "files",
    [
        {f"team/final/{ALN}": CLEAN},
        {ALN: CLEAN, f"__MACOSX/{GENERAL}/._aln.tsv": b"\0\5", f"{GENERAL}/._aln.tsv": b"\0\5", ".DS_Store": b"\0"},
        {ALN: CLEAN, "README.txt": "hello", "paper.pdf": b"%PDF\xff"},
        {ALN: CLEAN, "scores.json": '{"task1_wer": 0}', "detailed_results.html": "<b>", "metadata": "exitCode: 0"},
        {f"{GENERAL}\\aln.tsv": CLEAN},
        {"Multilingual-General/ALN.TSV": CLEAN},
        {"multilingual_general/aln.csv": CLEAN},
        {ALN: CLEAN, f"{SMALL}/ady.tsv": table("ady", ["x"]), f"{GENERAL}/el-CY.tsv": ""},
        {ALN: CLEAN, f"{GENERAL}/el-CY.tsv": table("el-CY", [])},
    ],
)
def test_packaging_changes_no_score(score_asr, fresh, files):
    expected = score_asr({ALN: CLEAN}).scores
    assert score_asr(files).scores == score_asr(write(fresh(), files)).scores == expected


def test_other_spellings_of_a_folder_and_a_code(score_asr):
    run = score_asr({"multilingual-small-model/el_CY.tsv": table("el-CY", ["ένα δύο"])})
    assert run.scores["task3_improvement"] == 0.5


@pytest.mark.parametrize(
    ("extra", "warning"),
    [
        ({f"{GENERAL}/bwe.tsv": table("bew", ["x"])}, "nearest: b"),
        ({f"{UNSEEN}/el-CY.tsv": table("el-CY", ["ένα"])}, f"belongs in {GENERAL}"),
        ({f"{GENERAL}/bew.tsv": table("bew", ["x"])}, "lacks the language"),
        ({ALN: CLEAN + f"{clip('aln', 9)}\tx\n"}, "Unknown names"),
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
    assert "Looping" in run.report["warnings"][0]


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({ALN: CLEAN, f"{GENERAL}/aln.csv": CLEAN}, ["two files", "aln.csv"]),
        ({"aln.tsv": CLEAN}, ["outside any task folder"]),
        ({"README.md": "hello"}, ["nothing to score"]),
        ({}, ["nothing to score"]),
        ({ALN: CLEAN, "inner.zip": b"PK\5\6" + bytes(18)}, ["inner.zip", "inside"]),
        ({ALN: CLEAN.encode("cp1252")}, ["aln.tsv, line 3", "UTF-8"]),
        ({ALN: CLEAN.encode("utf-16-le")}, ["aln.tsv", "UTF-8"]),
        ({ALN: CLEAN.replace("në shpi", "në\tshpi")}, ["aln.tsv, line 3", "3 cells"]),
        ({ALN: lines("{name}\t{text}\t0.9")}, ["line 1", "line 3", "3 cells"]),
        ({ALN: lines("{n}\t{text}\t{name}") + "a\tb\n"}, ["line 1", "column 3"]),
        ({ALN: CLEAN + f"{A}\tother\n"}, ["line 5", "twice"]),
        ({ALN: table("bew", ["x"])}, ["wrong split or language"]),
        ({ALN: table("aln", ["x" * 200_001])}, ["line 2", "200,000"]),
        ({ALN: CLEAN, "system.json": '{"small_model_mb": "big"}'}, ["system.json", "small_model_mb", "number"]),
        ({ALN: CLEAN, "system.json": "{'team': 1}"}, ["system.json, line 1", "JSON"]),
        ({ALN: CLEAN, "system.json": '{\n"small_model_mb": NaN}'}, ["system.json, line 2", "NaN is not a number"]),
        ({f"{GENERAL}/aln.xlsx": b"PK"}, ["not a text table"]),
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
    cases = [(b"Rar!\x1a\7\0", "not a zip"), (good[:-30], "truncated"), (encrypted, "encrypted"), (damaged, "damaged")]
    for data, cause in cases:
        (tmp_path / "bad.zip").write_bytes(data)
        score_asr(tmp_path / "bad.zip").refused(cause)


def test_nothing_outside_an_upload_is_read_or_written(score_asr, tmp_path):
    secret = write(tmp_path / "outside", {"aln.tsv": CLEAN}) / "aln.tsv"
    assert score_asr({f"../../{ALN}": CLEAN, str(tmp_path / "escaped.txt"): "x"}).scores["task1_wer"] == CLEAN_WER
    assert not (tmp_path / "escaped.txt").exists()

    folder = tmp_path / "upload"
    (folder / GENERAL).mkdir(parents=True)
    (folder / ALN).symlink_to(secret)
    score_asr(folder).refused("symbolic link")
    link = zipfile.ZipInfo(ALN)
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    score_asr({link: str(secret)}).refused("symbolic link")


def test_a_misplaced_transcription_is_never_echoed(score_asr):
    assert "secret" not in score_asr({ALN: "secret words\tmore secret words\nsecret again\tyes\n"}).refused().err

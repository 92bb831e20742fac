"""What counts in an ASR upload: the proper place wins, a bystander is harmless, and a refusal saves an entry."""

import json
import stat
import zipfile

import pytest

import speechboard
from speechboard.kinds.asr.nonsense import kit_example
from speechboard.kinds.asr.tables import clips_file
from support import GENERAL, LFS_POINTER, SMALL, UNSEEN, baselines, cli, clip, table, write, zipped

SAID = {
    "aln": ["ba ko ti mu", "në shpi", "sa la mi do", "po jo"],
    "bew": ["gue mau", "lu pade", "kagak ade", "iye deh"],
    "ady": ["сэ псори", "уэ", "ар мыр", "тэ"],
}
REFERENCE = {f"{code}.tsv": table(code, texts) for code, texts in SAID.items()}
REFERENCE["baseline.tsv"] = baselines(aln=0.5, bew=0.5)
HEARD = {code: [*texts[:-1], "xx"] for code, texts in SAID.items()}
ALN, BEW, ADY = (table(code, texts) for code, texts in HEARD.items())
OTHER_ALN = table("aln", ["zu", "zo", "zi", "za"])
OTHER_SPLIT = table("aln", ["zu", "zo", "zi", "za"], first=90)
ENTRY = {f"{GENERAL}/aln.tsv": ALN}
BINARY = b"PK\3\4" + bytes(300)
PLACES = [(GENERAL, "aln"), (GENERAL, "bew"), (SMALL, "aln"), (SMALL, "bew"), (UNSEEN, "ady")]


def clips(code):
    return [clip(code, number) for number in range(1, 5)]


def under(folder, files):
    return {f"{folder}/{name}": content for name, content in files.items()}


def rows(code, template):
    return "".join(
        template.format(name=name, text=text) + "\n" for name, text in zip(clips(code), HEARD[code], strict=True)
    )


TEMPLATES = {f"{folder}/{code}.tsv": table(code, [""] * 4) for folder, code in PLACES}
EXAMPLE = {f"{folder}/{code}.tsv": clips_file(kit_example(code, clips(code))) for folder, code in PLACES}
KIT = under("templates", TEMPLATES) | under("example", EXAMPLE | {"system.json": '{"small_model_mb": 900}'})
KIT |= {f"baselines/dev/baseline/{code}.tsv": table(code, texts) for code, texts in HEARD.items()}
KIT |= {"baselines/dev/reference.json": '{"format": 1, "split": "dev"}', "kit.py": "import sys"}


@pytest.fixture
def run(score_asr, fresh):
    """Score files as a zip and as a folder, which must agree."""

    def run(files, reference=REFERENCE):
        as_zip, as_folder = score_asr(files, reference), score_asr(write(fresh(), files), reference)
        assert (as_zip.status, as_zip.out) == (as_folder.status, as_folder.out)
        return as_zip

    return run


BYSTANDERS = {
    "a backup": {f"{GENERAL}/aln.tsv.bak": OTHER_ALN},
    "a second download": {f"{GENERAL}/aln (1).tsv": OTHER_ALN},
    "a log with its texts": {f"{GENERAL}/aln.log": rows("aln", "INFO {name}: {text}")},
    "a log of errors": {f"{GENERAL}/errors.log": f"{clip('bew', 1)}\tcould not be read\n"},
    "the log of a job that failed": {f"{GENERAL}/bew.log": "loading\nout of memory\n"},
    "a log that names every clip": {"run.log": rows("bew", "12:00:01 INFO processed audio/{name} in 0.3s") + "done"},
    "a zip of code": {"code.zip": BINARY, "task4.7z": BINARY},
    "files named for languages": {"configs/ady.json": '{"lr": 1}', "jobs/ady.sbatch": "#!/bin/sh", "ady.xlsx": BINARY},
    "metrics": {"metrics/aln.csv": "wer,cer\n0.5,0.2\n", f"metrics/{GENERAL}/aln.csv": "wer,cer\n0.5,0.2\n"},
    "text for a language model": {"lm/aln.txt": "ba ko\nti mu\n", "lm/bew.txt": "gue mau\n" * 4},
    "other outputs": {"outputs/aln.tsv": OTHER_ALN, "checkpoints/step-1000/aln.tsv": OTHER_ALN},
    "another model's table": {"whisper-tiny/aln_pred.tsv": OTHER_ALN},
    "an older copy": {f"old/{GENERAL}/aln.tsv": OTHER_ALN, f"{GENERAL}/old/aln.tsv": OTHER_ALN},
    "an equal copy": {f"{GENERAL}/aln.csv": ALN.replace("\t", ",")},
    "another split's run": {f"dev/{SMALL}/aln.tsv": OTHER_SPLIT},
    "durations": {"durations.tsv": "audio_file\tseconds\n" + rows("bew", "{name}\t2.5")},
    "paths": {"clips.tsv": rows("bew", "{name}\t/data/bew/{name}")},
    "prompts": {"test.tsv": "audio_file\tprompt\n" + rows("bew", "{name}\tWhat is {text}")},
    "errors": {f"{GENERAL}/bew_failed.tsv": rows("bew", "{name}\tout of memory at {name}0")},
    "one label": {"languages.csv": rows("bew", "{name},Betawi")},
    "a manifest without texts": {"bew.json": rows("bew", '{{"audio_filepath": "{name}", "text": ""}}')},
    "documents in an unused folder": {f"{SMALL}/README.md": "none", f"{SMALL}/Thumbs.db": BINARY},
    "audio": {f"{UNSEEN}/{clip('ady', 1)}": BINARY},
    "the starting kit": KIT,
    "prepared references": under("references", REFERENCE | {"reference.json": '{"format": 1, "split": "dev"}'}),
    "the corpus": {"corpus/ss-corpus-bew.tsv": table("bew", SAID["bew"])},
    "an ignored group": {f"{SMALL}/ady.tsv": ADY},
    "a language in a wrong folder too": {f"{UNSEEN}/aln.tsv": OTHER_ALN},
    "clutter": {f"__MACOSX/{GENERAL}/._aln.tsv": b"\0\5", f"{GENERAL}/._aln.tsv": b"\0\5", ".DS_Store": b"\0"},
    "a paper": {"README.txt": "hello", "paper.pdf": BINARY},
    "the worker's names": {
        "scores.json": '{"task1_wer": 0}',
        "detailed_results.html": "<b>",
        "metadata": "exitCode: 0",
    },
    "empty tables": {f"{GENERAL}/bew.tsv": "", f"{SMALL}/bew.tsv": table("bew", [])},
    "a declaration elsewhere": {"config/system.json": "[]"},
}


@pytest.mark.parametrize("case", BYSTANDERS)
@pytest.mark.parametrize("wrapper", ["", "small-model-lab/final/"])
def test_a_bystander_is_harmless(run, case, wrapper):
    files = {wrapper + name: content for name, content in (ENTRY | BYSTANDERS[case]).items()}
    assert run(files).scores == run(ENTRY).scores


@pytest.mark.parametrize(
    "files",
    [
        {"Multilingual_General/ALN.TSV": ALN},
        {f"{GENERAL}\\aln.csv": ALN},
        {f"{GENERAL}/{GENERAL}/aln.tsv": ALN},
        *({f"{GENERAL}/{name}": ALN} for name in ("aln (1).tsv", "aln.out", "final", "aln/predictions.tsv")),
        {f"{GENERAL}/Gheg.txt": ALN.encode("utf-16")},
        {f"{GENERAL}/aln.tsv": TEMPLATES[f"{GENERAL}/aln.tsv"], f"{GENERAL}/aln (1).tsv": ALN},
        {f"{GENERAL}/aln.out": ALN, f"{GENERAL}/aln.log": rows("aln", "INFO {name} heard {text}")},
        TEMPLATES | under("run", ENTRY),
        KIT | under("my-submission", ENTRY),
        EXAMPLE | ENTRY,
        under("a", ENTRY) | under("b", ENTRY),
        under("test", ENTRY) | {f"dev/{GENERAL}/aln.tsv": OTHER_SPLIT},
    ],
)
def test_the_entry_is_found(run, files):
    assert run(files).scores == run(ENTRY).scores


def test_one_table_may_fill_several_empty_places(run):
    apart = run(ENTRY | {f"{GENERAL}/bew.tsv": BEW}).scores
    assert run({f"{GENERAL}/all.tsv": ALN + BEW}).scores == run({f"{GENERAL}/aln.tsv": ALN + BEW}).scores == apart


def test_a_named_table_counts_however_few_its_rows(run):
    few = table("aln", SAID["aln"][:1])
    assert run({f"{GENERAL}/aln.txt": few}).scores == run({f"{GENERAL}/aln.tsv": few}).scores


def test_the_kits_example_counts_when_it_is_all_there_is(run):
    result = run(KIT)
    assert result.scores["coverage"] == 1 and "Not entered: Any text of your own" in result.err


def test_languages_that_share_their_ids_are_told_apart_by_name(run):
    numbered = "1.wav\tba ko\n2.wav\tti mu\n"
    reference = {"aln.tsv": numbered, "bew.tsv": numbered}
    files = {f"{GENERAL}/aln.tsv": numbered, "outputs/aln.tsv": numbered}
    assert run(files, reference).scores["task1_wer"] == 0.5
    assert run(files | {f"{GENERAL}/bew_final.out": numbered}, reference).scores["task1_wer"] == 0


PREDICTED = dict(zip(clips("bew"), HEARD["bew"], strict=True))
LOST = {
    "ady.tsv": ADY,
    f"{GENERAL}/ady.tsv": ADY,
    "results/betawi.csv": rows("bew", "{name},{text}"),
    "bew.json": json.dumps(PREDICTED),
    "out.json": json.dumps([{"path": name, "text": text} for name, text in PREDICTED.items()], indent=2),
    "decode/text": rows("bew", "{name} {text}"),
    f"old/{GENERAL}/bew.tsv": BEW,
    "small-model_aln.tsv": OTHER_ALN,
    "small-model-v2/aln.tsv": OTHER_ALN,
    f"{UNSEEN}.xlsx": BINARY,
    f"{UNSEEN}.tar.gz": b"\x1f\x8b\0",
    f"{UNSEEN}/predictions.pkl": b"\x80\4\0",
    f"{GENERAL}/bew.xlsx": BINARY,
    f"{GENERAL}/bew (1).xlsx": BINARY,
    f"{GENERAL}/bew.json": "[]",
    f"{GENERAL}/bew.txt": "\n".join(HEARD["bew"]),
    f"{GENERAL}/bew.trn": rows("bew", "{text} ({name})"),
    f"{GENERAL}/bew.out": LFS_POINTER,
    f"{SMALL}/aln.tsv": OTHER_SPLIT,
    f"{SMALL}/final.tsv": ALN.encode("cp1252"),
}


@pytest.mark.parametrize("name", LOST)
def test_a_file_that_would_be_lost_is_refused(run, name):
    assert "1 problem" in run(ENTRY | {name: LOST[name]}).refused(name).err


@pytest.mark.parametrize("name", [name for name in LOST if name != f"{SMALL}/aln.tsv"])
def test_the_same_file_is_harmless_beside_a_whole_entry(run, name):
    whole = {f"{folder}/{code}.tsv": table(code, HEARD[code]) for folder, code in PLACES}
    assert run(whole | {name: LOST[name]}).scores == run(whole).scores


@pytest.mark.parametrize(
    ("files", "words"),
    [
        (ENTRY | {f"{GENERAL}/aln.csv": OTHER_ALN}, ["two files", "aln.csv"]),
        ({f"{GENERAL}/a.tsv": ALN, f"{GENERAL}/b.tsv": OTHER_ALN}, ["two files"]),
        (under("a", ENTRY) | {f"b/{GENERAL}/aln.tsv": OTHER_ALN}, [f"a/{GENERAL}/, b/{GENERAL}/", "differ"]),
        (under("a", ENTRY) | {f"b/c/{GENERAL}/aln.tsv": OTHER_ALN}, ["differ"]),
        ({f"{SMALL}/aln.tsv": ALN, "multilingual-small-model/aln.tsv": OTHER_ALN}, ["differ"]),
        ({"aln.tsv": ALN}, [f"{GENERAL}/aln.tsv"]),
        (KIT | {"my-submission/aln.tsv": ALN}, ["my-submission/aln.tsv"]),
        (KIT | {f"my-submission/{GENERAL}/aln.tsv": OTHER_SPLIT}, ["[no-known-ids]"]),
        ({f"{GENERAL}/aln.tsv": LFS_POINTER, f"old/{GENERAL}/aln.tsv": ALN}, ["[lfs-pointer]"]),
        (ENTRY | {f"out/{name[:-4]}.txt": text for name, text in PREDICTED.items()}, ["out/<clip>.txt"]),
        ({"README.md": "hello", "inner.zip": BINARY}, ["[nothing-to-score]", "inner.zip"]),
        ({}, ["[nothing-to-score]"]),
    ],
)
def test_refusals_name_the_files(score_asr, files, words):
    score_asr(files, REFERENCE).refused(*words)


def test_the_official_empty_templates_are_accepted(run):
    scores = run(TEMPLATES | {f"{SMALL}/ady.tsv": table("ady", [""])}).scores
    assert [scores[key] for key in ("task1_wer", "task2_improvement", "task3_improvement", "task4_wer")] == [
        1,
        -1,
        -1,
        1,
    ]


@pytest.mark.parametrize(
    ("extra", "warning"),
    [
        ({f"{GENERAL}/sco.tsv": table("sco", ["x"])}, "lacks the language"),
        ({f"{UNSEEN}/aln.tsv": ALN}, f"belongs in {GENERAL}/"),
        ({f"{SMALL}/ady.tsv": ADY}, f"would count in {UNSEEN}/"),
        ({"system.json": "{'team': 1}"}, "system.json, line 1"),
        ({"system.json": '{"small_model_mb": "big"}'}, "`small_model_mb`"),
        ({"system.json": '{"small_model_size_mb": 900}'}, "for small_model_mb?"),
    ],
)
def test_what_is_passed_over_is_named(run, extra, warning):
    result = run(ENTRY | extra)
    assert result.scores == run(ENTRY).scores and warning in result.err


@pytest.mark.parametrize("name", ["system.json", "system.json.txt", f"{SMALL}/system.json"])
@pytest.mark.parametrize("size", [900, "900", {"multilingual-small-model": "900"}])
def test_a_declared_size_counts(run, name, size):
    files = {f"{SMALL}/aln.tsv": ALN}
    assert run(files).scores["task3_improvement"] > 0
    assert run(files | {name: json.dumps({"small_model_mb": size})}).scores["task3_improvement"] == -1


def test_a_link_in_an_upload_is_not_followed(score_asr, tmp_path):
    link = zipfile.ZipInfo(f"{GENERAL}/aln.tsv")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    score_asr({link: str(write(tmp_path, {"aln.tsv": ALN}) / "aln.tsv")}, REFERENCE).refused("[symbolic-link]")


def test_the_receipt_opens_with_what_is_not_entered(tmp_path):
    files = {f"{GENERAL}/aln.tsv": ALN, f"{SMALL}/bew (1).tsv": BEW, "train.py": "", "system.json": "{}"}
    checked = speechboard.check("asr", zipped(tmp_path / "s.zip", files), reference=write(tmp_path / "ref", REFERENCE))
    assert str(checked.receipt).splitlines() == [
        "Not entered:",
        f"  Task 4: WER, unseen, since nothing is in {UNSEEN}/",
        f"  {GENERAL}/ lacks 1 language, scored as all wrong: bew (Betawi)",
        f"  {SMALL}/ lacks 1 language, scored as all wrong: aln (Gheg Albanian)",
        "Counted:",
        f"  {GENERAL}/aln.tsv counts as aln for Task 1: WER, seen; Task 2: best gain",
        f"  {SMALL}/bew (1).tsv counts as bew for Task 2: best gain; Task 3: small model's gain",
        "  system.json: the declaration of the system",
        "Left out:",
        "  train.py",
    ]


def test_a_sealed_uploads_page_is_its_receipt(edition, tmp_path):
    cli("demo", edition, "--output", tmp_path).ok()
    cli("bundle", edition, "--output", tmp_path / "bundle.zip").ok()
    example = tmp_path / "example/test"
    files = {
        f"{GENERAL}/aln.tsv": (example / f"submission/{GENERAL}/aln.tsv").read_bytes(),
        "<img src=x>\u202e.txt": "",
    }
    upload = zipped(tmp_path / "upload.zip", files)
    cli(
        "dry-run", tmp_path / "bundle.zip", upload, "--phase", "test", "--engine", "local", "--output", tmp_path / "w"
    ).ok()
    page = (tmp_path / "w/detailed_results.html").read_text(encoding="utf-8")
    receipt = speechboard.check(edition, upload, reference=example / "reference").receipt
    assert "bew (Betawi)" in receipt.not_entered[-1]
    assert page.index(receipt.not_entered[-1]) < page.index(f"{GENERAL}/aln.tsv counts") < page.index("&lt;img src=x")
    assert "<img" not in page and "\u202e" not in page

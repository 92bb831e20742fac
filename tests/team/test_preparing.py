import csv
import io
import json
import tarfile

import pytest
import yaml

from speechboard.core.files.output import RECORD
from support import LIGHT, SMALL_EDITION, cli, clip, files_in, jsonl, read_lines, table, unzipped, write, zipped

RELEASE = "sps-corpus-1.0-2025-09-05"
HEADER = ["client_id", "audio_id", "audio_file", "prompt", "transcription", "age", "gender", "split", "quality_tags"]
CLIPS = [('"ba ko', "dev"), ("", "dev"), ("[noise]", "dev"), ('ti "mu" sa"', "dev"), ("secret", "test"), ("la", "")]


def corpus_table(quoted):
    rows = [
        HEADER,
        *(["speaker9", n, clip("el-CY", n), "Why?", t, "sixties", "", s, ""] for n, (t, s) in enumerate(CLIPS)),
    ]
    if not quoted:
        return "".join("\t".join(map(str, row)) + "\n" for row in rows)
    buffer = io.StringIO()
    csv.writer(buffer, delimiter="\t").writerows(rows)
    return buffer.getvalue()


def corpus(folder, release=RELEASE, quoted=False):
    inside = f"{release}-el-CY"
    return write(
        folder, {f"{inside}/ss-corpus-el-CY.tsv": corpus_table(quoted), f"{inside}/ss-reported-audios-el-CY.tsv": ""}
    )


def tarred(path, files):
    path.parent.mkdir(parents=True, exist_ok=True)
    with tarfile.open(path, "w:gz" if path.suffix == ".gz" else "w") as tar:
        for name, data in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(data)
            tar.addfile(entry, io.BytesIO(data))
    return path


@pytest.mark.parametrize("quoted", [False, True])
@pytest.mark.parametrize("packed", [False, True])
def test_a_common_voice_download(tmp_path, quoted, packed):
    source = corpus(tmp_path / "corpus", quoted=quoted)
    source = tarred(tmp_path / "download.tar.gz", files_in(source)) if packed else source
    run = cli("prepare", "asr", source, "--split", "dev", "--output", tmp_path / "ref").ok()
    files = files_in(tmp_path / "ref")
    rows = list(csv.reader(io.StringIO(files["el-CY.tsv"].decode()), delimiter="\t"))
    assert rows[1:] == [[clip("el-CY", n), CLIPS[n][0], "s1", "", "sixties"] for n in (0, 3)]
    assert files["baseline.tsv"] == b"language\twer\nel-CY\t0.433\n"
    assert not any(word in data for data in files.values() for word in (b"speaker9", b"Why", b"secret"))
    assert "el-CY 2 2 1 1 0 published" in " ".join(run.out.split())


def test_a_baseline_is_never_borrowed(tmp_path):
    run = cli(
        "prepare", "asr", corpus(tmp_path / "c", "sps-corpus-2.0"), "--split", "dev", "--output", tmp_path / "ref"
    )
    assert "were not used" in run.ok().err and "baseline.tsv" not in files_in(tmp_path / "ref")


def test_baseline_predictions_replace_an_earlier_runs_figures(tmp_path):
    arguments = ("prepare", "asr", corpus(tmp_path / "c"), "--split", "dev", "--output", tmp_path / "ref")
    cli(*arguments).ok()
    cli(*arguments, "--baseline", write(tmp_path / "b", {"el-CY.tsv": table("el-CY", ["ba"], 0)})).ok()
    assert set(files_in(tmp_path / "ref")) == {"el-CY.tsv", "baseline/el-CY.tsv", "reference.json", RECORD}


def test_prepare_names_the_splits_and_spares_other_files(tmp_path):
    source = corpus(tmp_path / "c")
    cli("prepare", "asr", source, "--split", "valid", "--output", tmp_path / "ref").fails(2, "dev, none, test")
    cli("prepare", "asr", source, "--split", "dev", "--output", source).fails(2, "[folder-not-empty]")


def test_published_baselines_need_the_cleaning_that_they_were_measured_with(tmp_path):
    cli("init", "asr", tmp_path / "edition").ok()
    file = tmp_path / "edition/challenge.yaml"
    file.write_text(file.read_text().replace("\nnormalise: default", "\nnormalise: unicode"))
    run = cli("prepare", file, corpus(tmp_path / "c"), "--split", "dev", "--output", tmp_path / "ref")
    assert "were not used" in run.ok().err and "baseline.tsv" not in files_in(tmp_path / "ref")


@pytest.mark.parametrize(("old", "new"), [("ba ko", "ba\tko"), ('Why?\t"ba', 'Why? "ba')])
def test_a_row_with_shifted_cells_is_not_taken_for_another_split(tmp_path, old, new):
    source = write(tmp_path / "c", {f"{RELEASE}/ss-corpus-el-CY.tsv": corpus_table(False).replace(old, new)})
    cli("prepare", "asr", source, "--split", "dev", "--output", tmp_path / "ref").fails(2, "line 2", "column `split`")


def test_a_folder_of_zipped_downloads(tmp_path):
    source = corpus(tmp_path / "c")
    zipped(write(tmp_path / "zips", {}) / "el-CY.zip", files_in(source))
    cli("prepare", "asr", source, "--split", "dev", "--output", tmp_path / "plain").ok()
    cli("prepare", "asr", tmp_path / "zips", "--split", "dev", "--output", tmp_path / "ref").ok()
    assert files_in(tmp_path / "ref") == files_in(tmp_path / "plain")


def shard(*notes):
    files = {}
    for index, note in enumerate(notes):
        files[f"d{index}.json"] = json.dumps({"id": f"id-{note}", "patient": "Jo Private"}).encode()
        files |= {f"d{index}.soap.txt": note.encode(), f"d{index}.transcript.txt": b"said", f"d{index}.opus": b"\xff"}
    return files


@pytest.mark.parametrize("from_hub", [False, True])
def test_synth_dopaco(tmp_path, monkeypatch, from_hub):
    source = tmp_path / "download"
    tarred(source / "data/validation-00000.tar", shard("cough", "", "fever"))
    tarred(source / "data/train-00000.tar", shard("other"))
    if from_hub:
        hub = pytest.importorskip("huggingface_hub")
        monkeypatch.setattr(hub, "snapshot_download", lambda name, repo_type, **_: {"BeTraC/x": source}[name])
    run = cli(
        "prepare", LIGHT, "BeTraC/x" if from_hub else source, "--split", "validation", "--output", tmp_path / "ref"
    )
    assert "Dropped" in run.ok().err
    assert (tmp_path / "ref/references.jsonl").read_text() == jsonl({"id-cough": "cough", "id-fever": "fever"})
    assert read_lines(tmp_path / "ref/transcripts.jsonl")[0] == {"id": "id-cough", "transcript": "said"}


@pytest.mark.parametrize(
    ("name", "cause"),
    [("test-00001-of-00002.tar.crdownload", "unfinished"), ("train-00001-of-00002.tar", "only 1 of the split's 2")],
)
def test_an_incomplete_download_is_refused(tmp_path, name, cause):
    tarred(tmp_path / "d/test-00000-of-00002.tar", shard("cough"))
    second = tarred(tmp_path / "d" / name, shard("fever"))
    command = ("prepare", LIGHT, tmp_path / "d", "--split", "test", "--output", tmp_path / "ref")
    cli(*command).fails(2, cause)
    second.rename(tmp_path / "d/test-00001-of-00002.tar")
    cli(*command).ok()
    assert len(read_lines(tmp_path / "ref/references.jsonl")) == 2


@pytest.mark.parametrize("name", ["slides.zip", "slides.zip.crdownload", "train-00000.tar", "train-00000.tar.part"])
def test_a_broken_archive_of_something_else_is_skipped(tmp_path, name):
    tarred(tmp_path / "d/validation-00000.tar", shard("cough"))
    source = write(tmp_path / "d", {name: "PK, and no more"})
    assert name in cli("prepare", LIGHT, source, "--split", "validation", "--output", tmp_path / "ref").ok().err


def test_only_the_corpus_has_to_be_whole_among_other_downloads(tmp_path):
    source = write(corpus(tmp_path / "c"), {"slides.zip": "PK, and no more"})
    command = ("prepare", "asr", source, "--split", "dev", "--output", tmp_path / "ref")
    assert "slides.zip" in cli(*command).ok().err
    write(source, {f"{RELEASE}-aln.tar.gz.part": ""})
    cli(*command).fails(2, "unfinished")


def test_a_truncated_download_is_refused(tmp_path):
    path = tarred(tmp_path / "test-0.tar", shard("cough", "fever"))
    path.write_bytes(path.read_bytes()[:4096])
    cli("prepare", LIGHT, path, "--split", "test", "--output", tmp_path / "ref").fails(2, "truncated")


@pytest.mark.parametrize("name", ["asr", LIGHT])
def test_init_gives_the_built_in_challenge_and_overwrites_no_edit(tmp_path, name):
    cli("init", name, tmp_path / "own").ok()
    cli("bundle", name, "--image", "example/any:1", "--output", tmp_path / "a.zip").ok()
    cli("bundle", tmp_path / "own/challenge.yaml", "--image", "example/any:1", "--output", tmp_path / "b.zip").ok()
    assert unzipped(tmp_path / "a.zip") == unzipped(tmp_path / "b.zip")
    write(tmp_path / "own", {"pages/terms.md": "Our terms"})
    cli("init", name, tmp_path / "own").fails(2, "terms.md: it has changed")


def test_a_new_edition_needs_no_code(tmp_path):
    text = SMALL_EDITION.replace("aln: ", "no:\xa0").replace("2030-02-10", "2030-02-10T12:00:00+02:00")
    write(tmp_path, {"challenge.yaml": text + "pages: {Start: start.md}\n", "start.md": "{{ seen }} seen"})
    assert {row["language"] for row in cli("demo", tmp_path, "--json").report["languages"]} == {"no", "bew", "ush"}
    cli("bundle", tmp_path, "--output", tmp_path / "b.zip").ok()
    files = unzipped(tmp_path / "b.zip")
    assert files["pages/start.md"] == b"2 seen\n"
    assert yaml.safe_load(files["competition.yaml"])["phases"][1]["end"] == "2030-02-10 10:00:00"


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("title:", "titel:", ["line 3", "did you mean `title`"]),
        ("2030-01-31", "01/02/2030", ["phases.dev.end", "[invalid-date]"]),
        ("2030-01-31", "2030-02-05", ["phases.dev.end", "before"]),
        ("group: unseen", "group: new", ["languages.ush.group", "seen, unseen"]),
        ("bew:", "aln:", ["languages.aln", "twice"]),
        ("A small edition", "A: small: edition", ["line 3", "quotes"]),
        ("kind: asr", "kind: asr\nlogo: challenge.yaml", ["logo", "PNG"]),
        ("kind: asr", "kind: asr\nterms: gone.md", ["terms", "[not-found]"]),
        ("kind: asr", "kind: asr\nterms: typo.md", ["typo.md, line 1", "did you mean title"]),
        ("format: 2", "format: 3", ["upgrade"]),
    ],
)
def test_mistakes_are_reported_by_key(tmp_path, old, new, words):
    write(tmp_path, {"challenge.yaml": SMALL_EDITION.replace(old, new), "typo.md": "{{ titel }}"})
    cli("bundle", tmp_path / "challenge.yaml", "--output", tmp_path / "b.zip").fails(2, *words)

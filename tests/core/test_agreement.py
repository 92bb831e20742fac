"""`check`, `rank` and every kind of worker give one verdict on an upload, however it is zipped."""

import shutil
import stat
import warnings
import zipfile

import pytest

from support import GENERAL, baselines, cli, python, read_json, table, unzipped, write, zipped

ALN, BEW = f"{GENERAL}/aln.tsv", f"{GENERAL}/bew.tsv"
GOOD, WORSE = table("aln", ["ba ko ti xx"]), table("aln", ["ba xx xx xx"])
REFERENCE = {f"{code}.tsv": table(code, ["ba ko ti mu"]) for code in ("aln", "bew")}
REFERENCE["baseline.tsv"] = baselines(aln=0.5, bew=0.5)
SCORE = (0.25 + 1) / 2


def link(name):
    entry = zipfile.ZipInfo(name)
    entry.external_attr = (stat.S_IFLNK | 0o777) << 16
    return entry


UPLOADS = {
    "plain": ([(ALN, GOOD)], SCORE),
    "a folder called metadata": ([(ALN, GOOD), ("metadata/notes.txt", "hello"), ("metadata_", "x")], SCORE),
    "results inside it": ([(f"metadata/{ALN}", GOOD)], SCORE),
    "a declaration inside it": ([(ALN, GOOD), ("metadata/system.json", "{")], SCORE),
    "a file called metadata": ([(ALN, GOOD), ("metadata", "description: ours")], SCORE),
    "a stray metadata.yaml": ([(ALN, GOOD), ("metadata.yaml", "description: ours")], SCORE),
    "appended twice": ([(ALN, WORSE), (f"./{ALN}", GOOD)], SCORE),
    "a link to results": ([(ALN, GOOD), (link(BEW), "../runs/bew.tsv")], None),
    "a link to something else": ([(ALN, GOOD), (link("model"), "/models/ours")], SCORE),
    "a file and a folder of one name": ([(ALN, GOOD), ("notes", "x"), ("notes/a.txt", "x")], None),
    "a name that is too long": ([(ALN, GOOD), ("ë" * 130, "x")], None),
    "a table under another name": ([(f"{GENERAL}/aln - Sheet1.out", GOOD)], SCORE),
    "a language in the wrong folder": ([(ALN, GOOD), ("unseen-langs/bew.tsv", table("bew", ["ba"]))], None),
    "empty": ([], None),
}


def on_a_worker(bundle, upload, folder, copies_before):
    """v1.25 copies most uploads before ingestion. A later worker will copy none."""
    try:
        with zipfile.ZipFile(upload) as archive:
            archive.extractall(write(folder / "upload", {}))
    except OSError:
        return None
    result = write(folder / "input/res", {})
    if copies_before and not any((folder / "upload" / name).exists() for name in ("metadata", "metadata.yaml")):
        shutil.copytree(folder / "upload", result, dirs_exist_ok=True)
    python("-I", "-S", bundle / "ingestion_program/ingest.py", folder / "upload", result).ok()
    assert not (result / "metadata").exists()
    write(result, {"metadata": "exitCode: 0"})
    shutil.copytree(bundle / "reference_data/dev", folder / "input/ref")
    run = python(bundle / "scoring_program/score.py", folder / "input", folder / "output")
    assert run.status in (0, 1), run.err
    return None if run.status else read_json(folder / "output/scores.json")["task1_wer"]


@pytest.mark.parametrize("form", [*UPLOADS, "self-extracting", "damaged clutter"])
def test_every_way_in_gives_one_verdict(edition, tmp_path, form):
    entries, expected = UPLOADS.get(form, UPLOADS["plain"])
    upload = write(tmp_path / "all", {}) / "team.zip"
    with zipfile.ZipFile(upload, "w") as archive, warnings.catch_warnings(action="ignore"):
        for name, text in [*entries, ("__MACOSX/._x", "resource fork")]:
            archive.writestr(name, text)
    if form == "self-extracting":
        upload.write_bytes(b"#!/bin/sh\n" + upload.read_bytes())
    if form == "damaged clutter":
        upload.write_bytes(upload.read_bytes().replace(b"resource", b"RESOURCE"))
        cli("check", edition, upload, "--reference", write(tmp_path / "ref", REFERENCE)).refused("damaged")
        return
    reference, status = write(tmp_path / "ref", REFERENCE), int(expected is None)
    cli("bundle", edition, f"--reference=dev={reference}", "--output", tmp_path / "b.zip").ok()
    assert cli("check", edition, upload, "--reference", reference).status == status
    rehearsal = cli("dry-run", tmp_path / "b.zip", upload, "--engine", "local", "--output", tmp_path / "worker")
    zipped(tmp_path / "all/rival.zip", {ALN: WORSE})
    cli("rank", edition, upload.parent, "--reference", reference, "--phase", "dev", "--output", tmp_path / "out").ok()
    rows = read_json(tmp_path / "out/standings.json")["rankings"]["task1"]["rows"]
    assert {row["team"]: row["score"] for row in rows}.get("team") == expected
    assert rehearsal.status == status
    if expected:
        assert read_json(tmp_path / "worker/scores.json")["task1_wer"] == expected
    bundle = write(tmp_path / "bundle", unzipped(tmp_path / "b.zip"))
    for copies_before in (True, False):
        assert on_a_worker(bundle, upload, tmp_path / str(copies_before), copies_before) == expected

"""The built-in editions' outputs, frozen. SPEECHBOARD_RENEW_GOLDEN=1 writes them again."""

import json
import os

import pytest

from speechboard import __version__
from support import NO_NER, ROOT, cli, files_in, unzipped, write, zipped

GOLDEN = ROOT / "tests/golden"


def weakened(files, step):
    """Every so many lines lose their last words."""
    changed = {}
    for name, data in files.items():
        lines = data.decode().splitlines()
        if name.endswith(".tsv"):
            lines = [line.rsplit(" ", 2)[0] if n % step == 1 else line for n, line in enumerate(lines)]
        elif name.endswith(".jsonl"):
            records = list(map(json.loads, lines))
            lines = [json.dumps(r | {"summary": r["summary"][:50]} if n % step else r) for n, r in enumerate(records)]
        changed[name] = "\n".join(lines) + "\n"
    return changed


def outputs(name, folder):
    flags = NO_NER * (name != "asr")
    cli("demo", name, "--output", folder / "demo", *flags).ok()
    files = {file: data for file, data in files_in(folder / "demo").items() if "/" not in file and ".json" in file}
    test = folder / "demo/example/test"
    upload, reference = files_in(test / "submission"), files_in(test / "reference")
    if name == "asr":  # with the baseline's predictions for all languages but one
        tables = {file.rpartition("/")[2]: data for file, data in upload.items() if "small" not in file}
        reference |= {f"baseline/{file}": text for file, text in weakened(tables, 2).items() if file != "ush.tsv"}
    partial = {file: data for file, data in upload.items() if not file.startswith(("small", "unseen-langs/a"))}
    for team, own in {"a": upload, "b": weakened(upload, 4), "c": weakened(partial, 3)}.items():
        zipped(folder / f"uploads/{team}.zip", own)
    common = ("--reference", write(folder / "reference", reference), *flags)
    cli("rank", name, folder / "uploads", "--output", folder / "ranked", *common).ok()
    files |= {file: (folder / "ranked" / file).read_bytes() for file in ("standings.csv", "standings.json")}
    files["partial-report.json"] = cli("score", name, folder / "uploads/c.zip", "--json", *common).ok().out.encode()
    cli("bundle", name, "--output", folder / "bundle.zip", *flags).ok()
    files["competition.yaml"] = unzipped(folder / "bundle.zip")["competition.yaml"]
    return {file: data.replace(__version__.encode(), b"VERSION") for file, data in files.items()}


@pytest.mark.parametrize("name", ["asr", "betrac-lightweight", "betrac-heavyweight"])
def test_a_built_in_editions_outputs_are_unchanged(tmp_path, name):
    files = outputs(name, tmp_path)
    if os.environ.get("SPEECHBOARD_RENEW_GOLDEN"):
        write(GOLDEN / name, files)
    assert set(files) == set(files_in(GOLDEN / name))
    for file, data in files.items():
        assert data.decode().splitlines() == (GOLDEN / name / file).read_text(encoding="utf-8").splitlines(), file

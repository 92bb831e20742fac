import json
import re
import shlex

import pytest
import yaml

from speechboard.core.files.archive import zip_bytes
from support import (
    GENERAL,
    LIGHT,
    NO_NER,
    UNSEEN,
    baselines,
    cli,
    files_in,
    jsonl,
    python,
    read_json,
    table,
    unzipped,
    write,
    zipped,
)

SECRET = "zyxwsecret"


def reference(first, word):
    tables = {f"{code}.tsv": table(code, [f"{word} ba ko", "ti mu"], first) for code in ("aln", "bew", "ush")}
    return tables | {"baseline.tsv": baselines(aln=f"0.{first}3579", bew=0.5)}


@pytest.fixture
def build(edition, fresh):
    def build(*flags, dev=None, test=None):
        output = fresh(".zip")
        dev, test = write(fresh(), dev or reference(1, "open")), write(fresh(), test or reference(7, SECRET))
        run = cli("bundle", edition, f"--reference=dev={dev}", f"--reference=test={test}", "--output", output, *flags)
        return run, output

    return build


def run_program(bundle, program, mounts):
    """With the package from the bundle alone: -S hides the installed one, and PYTHONPATH gives back the libraries."""
    command = shlex.split(yaml.safe_load((bundle / program / "metadata.yaml").read_text())["command"])
    assert command[0] == "python3" and "$" not in "".join(command)
    mounts = {"/app/program": bundle / program, **mounts}
    arguments = [re.sub(r"/app/\w+", lambda path: str(mounts[path[0]]), argument) for argument in command[1:]]
    libraries = yaml.__file__.rpartition("/yaml/")[0]
    return python("-S", *arguments, cwd=bundle / program, env={"PYTHONPATH": libraries})


def run_worker(bundle_zip, phase, upload, folder):
    bundle = write(folder / "bundle", unzipped(bundle_zip))
    given, output = folder / "input", write(folder / "output", {"scores.json": '{"task1_wer": 0}'})
    write(given / "ref", files_in(bundle / "reference_data" / phase))
    result, upload = write(given / "res", {}), write(folder / "upload", upload)
    ingestion = run_program(bundle, "ingestion_program", {"/app/ingested_program": upload, "/app/output": result})
    write(result, {"metadata": "exitCode: 0"})
    return ingestion, run_program(bundle, "scoring_program", {"/app/input": given, "/app/output": output}), output


def test_the_unzipped_programs_give_the_command_lines_scores(examples, tmp_path):
    dev = examples["asr"] / "dev"
    cli("bundle", "asr", "--output", tmp_path / "b.zip").ok()
    ingestion, scoring, output = run_worker(tmp_path / "b.zip", "dev", files_in(dev / "submission"), tmp_path)
    assert "passed on" in ingestion.ok().out and not scoring.ok().err
    expected = cli("score", "asr", dev / "submission", "--reference", dev / "reference", "--json").scores
    assert read_json(output / "scores.json") == expected
    assert set(files_in(output)) == {"scores.json", "detailed_results.html"}


def test_a_refusal_is_on_stderr_and_leaves_no_score(build, tmp_path):
    ingestion, scoring, output = run_worker(build()[1], "dev", {f"{GENERAL}/aln.tsv": b"\xff"}, tmp_path)
    ingestion.ok()
    scoring.refused("aln.tsv, line 1")
    assert not files_in(output)


@pytest.mark.parametrize("unseal", [False, True])
def test_no_test_text_is_in_a_log_a_public_page_or_a_sealed_bundle(build, tmp_path, unseal):
    run, bundle = build(*["--unseal"] * unseal)
    upload = {f"{GENERAL}/aln.tsv": table("aln", ["wrong ba"], 7), f"{UNSEEN}/ush.tsv": table("ush", ["", "x"], 7)}
    ingestion, scoring, output = run_worker(bundle, "test", upload, tmp_path)
    seen = [run.out, run.err, ingestion.ok().out, scoring.ok().out, *map(bytes.decode, files_in(output).values())]
    assert not any(SECRET in text for text in seen)
    holders = {name for name, data in unzipped(bundle).items() if SECRET.encode() in data or b"0.73579" in data}
    scores = read_json(output / "scores.json")
    if unseal:
        assert len(holders) == 4 and all(name.startswith("reference_data/test/") for name in holders)
        assert len(scores) == 6
    else:
        assert not holders
        assert scores.pop("coverage") == 2 / 6
        assert [abs(value) for value in scores.values()] == [999999] * 5


def test_a_sealed_bundle_owes_nothing_to_the_test_texts(build):
    other = reference(7, "many other words") | {"baseline.tsv": baselines(aln=0.1, bew=0.2), "notes.txt": SECRET}
    assert build()[1].read_bytes() == build(test=other)[1].read_bytes()


def test_only_what_is_scored_is_packed(build):
    _, bundle = build(dev=reference(1, "open") | {"test-answers.txt": SECRET, "old/kbd.tsv": SECRET})
    assert not any(SECRET.encode() in data for data in unzipped(bundle).values())


def test_a_sealed_notes_bundle_holds_no_note_transcript_or_baseline(tmp_path):
    secret = {"references.jsonl": jsonl({"t1": SECRET}), "baseline.jsonl": jsonl({"t1": SECRET})}
    test = write(tmp_path / "test", secret | {"transcripts.jsonl": jsonl({"t1": SECRET}, "transcript")})
    cli("bundle", LIGHT, f"--reference=test={test}", "--output", tmp_path / "b.zip").ok()
    files = unzipped(tmp_path / "b.zip")
    assert not any(SECRET.encode() in data for data in files.values())
    assert yaml.safe_load(files["competition.yaml"])["phases"][0]["max_submissions"] == 1
    assert b"0.3203" in files["pages/overview.md"] and b"cascade" in files["pages/overview.md"]


@pytest.mark.parametrize(
    ("phases", "cause"),
    [
        ({"dev": reference(8, "open")}, "shares ids"),
        ({"dev": reference(1, "open") | {"reference.json": '{"format": 1, "split": "test"}'}}, "test split"),
        ({"dev": {"aln.tsv": table("aln", ["a"])}}, "[missing-baseline]"),
        ({"dev": {"aln.tsv": table("aln", [""])}}, "[ids-only]"),
        ({"test": {"aln.tsv": table("aln", ["a"], 7), "baseline.tsv": baselines(aln=1)}}, "[missing-languages]"),
    ],
)
def test_an_unsafe_or_incomplete_bundle_is_refused(build, phases, cause):
    run, bundle = build(**phases)
    run.fails(2, cause)
    assert not bundle.exists()


def test_competition_yaml(build):
    run, bundle = build()
    files = unzipped(bundle)
    competition = yaml.safe_load(files["competition.yaml"])
    dev, test = competition["phases"]
    assert (dev["end"], test["start"]) == ("2030-01-31 23:59:59", "2030-02-01 00:00:00")
    assert (dev["hide_output"], test["hide_output"]) == (False, True)
    (leaderboard,) = competition["leaderboards"]
    assert leaderboard["submission_rule"] == "Force_Last"
    assert [column["sorting"] for column in leaderboard["columns"][:4]] == ["asc", "desc", "desc", "asc"]
    assert files[competition["image"]].startswith(b"\x89PNG")
    assert not any(b"{{" in files[page["file"]] for page in competition["pages"])
    assert b"means nothing" in files["pages/evaluation.md"]
    assert "Warning" not in run.err


def test_warnings_and_marks_of_a_rehearsal(tmp_path):
    assert "already ended" in cli("bundle", LIGHT, "--output", tmp_path / "b.zip", *NO_NER).ok().err
    assert "(demo, not official)" in yaml.safe_load(unzipped(tmp_path / "b.zip")["competition.yaml"])["title"]


def test_each_part_carries_only_what_it_needs(build):
    names = set(unzipped(build()[1]))
    assert {name for name in names if name.startswith("ingestion")} == {
        "ingestion_program/ingest.py",
        "ingestion_program/metadata.yaml",
    }
    unneeded = (
        "/notes/",
        "/standings/",
        "/judge/server",
        "/rehearsal/",
        "/bundle/",
        "scoring_program/speechboard/cli/",
    )
    assert not [name for name in names if any(part in name for part in unneeded)]


def test_pages_get_the_sites_table_style_and_the_board_short_titles(edition, tmp_path):
    page = "| A | B |\n| --- | --: |\n| `x` | 1 |\n\n{{ prizes }}\n\n    | code | stays |\n    | --- | --- |\n"
    text = edition.read_text().replace("USD 100", "$100 <b>").replace("USD 50", "$50") + "pages: {Start: start.md}\n"
    write(edition.parent, {"challenge.yaml": text, "start.md": page})
    cli("bundle", edition, "--output", tmp_path / "b.zip").ok()
    files = unzipped(tmp_path / "b.zip")
    built = files["pages/start.md"].decode()
    assert built.count('<table class="ui ') == 2 and "<code>x</code>" in built and "    | code | stays |" in built
    assert "&#36;100 &#60;b&#62;" in built and "$" not in built
    columns = yaml.safe_load(files["competition.yaml"])["leaderboards"][0]["columns"]
    assert max(len(column["title"]) for column in columns) <= 8


def test_the_kit_gives_the_platforms_verdict_and_packs_only_results(build, tmp_path):
    kit = write(tmp_path / "unzipped", unzipped(build()[1])) / "starting_kit/test"
    assert "100.0%" in python("kit.py", "check", "example", cwd=kit).ok().out
    assert " 0.0%" in python("kit.py", "check", "templates", cwd=kit).ok().out
    mine = write(tmp_path / "mine", files_in(kit / "example") | {"metadata.yaml": "command: x", "train.py": ""})
    python(kit / "kit.py", "pack", ".", cwd=mine).ok()
    python(kit / "kit.py", "pack", ".", cwd=mine).ok()
    assert (mine / "submission.zip").read_bytes() == zip_bytes(files_in(kit / "example"))
    for_dev = zipped(tmp_path / "dev.zip", {f"{GENERAL}/aln.tsv": table("aln", ["ba"])})
    python(kit / "kit.py", "pack", for_dev, cwd=mine).refused("[no-known-ids]", "the earlier one")
    assert (mine / "submission.zip").read_bytes() == zip_bytes(files_in(kit / "example"))
    assert all("$schema" in json.loads(schema) for schema in files_in(kit / "schemas").values())

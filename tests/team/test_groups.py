"""A reference's further columns: speakers from `prepare` to the worker, and results by group."""

import csv
import json
import re

import pytest

import speechboard
from browser_case import MARKUP, browser  # noqa: F401
from browser_case import pytestmark as needs_browser
from support import (
    GENERAL,
    LIGHT,
    SMALL_EDITION,
    baselines,
    cli,
    clip,
    declaration,
    files_in,
    jsonl,
    table,
    unzipped,
    write,
    zipped,
)

WORDS = ["ba", "ko", "ti", "mu", "sa", "la", "ne", "do", "ri", "fu"]
CLIPS = 40  # in each language: ten for each of four speakers
CODES = ("aln", "bew", "ush")


def reference_table(code, first=1):
    rows = ["client_id\taudio_file\tsentence\tgender\tage\tduration_ms\tHome town"]
    for number in range(CLIPS):
        person = number % 4
        gender = "rare-gender" if (code, person) == ("aln", 0) else ("female", "male")[person % 2]
        text = " ".join(WORDS) if first == 1 else " ".join(reversed(WORDS))
        cells = (
            f"real-{code}-{person}",
            clip(code, first + number),
            text,
            gender,
            "sixties",
            100 * (number + 1),
            "A b",
        )
        rows.append("\t".join(map(str, cells)))
    return "\n".join(rows) + "\n"


def system(errors_by_speaker, codes=("aln", "bew")):
    texts = [" ".join(WORDS[errors_by_speaker[number % 4] :]) for number in range(CLIPS)]
    return {f"{GENERAL}/{code}.tsv": table(code, texts) for code in codes}


def rows_of(path):
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))


@pytest.fixture
def edition(tmp_path):
    return write(tmp_path / "edition", {"challenge.yaml": SMALL_EDITION}) / "challenge.yaml"


@pytest.fixture
def reference(tmp_path):
    tables = {f"{code}.tsv": reference_table(code) for code in CODES}
    return write(tmp_path / "ref", tables | {"baseline.tsv": baselines(aln=0.9, bew=0.9, ush=0.9)})


@pytest.fixture
def uploads(tmp_path):
    """One speaker of four improves."""
    zipped(tmp_path / "uploads/old.zip", system([8, 2, 3, 4]))
    zipped(tmp_path / "uploads/new.zip", system([1, 2, 3, 4]))
    return tmp_path / "uploads"


def test_further_columns_change_no_score_and_no_signature(tmp_path, edition, reference, uploads):
    plain = {f"{code}.tsv": table(code, [" ".join(WORDS)] * CLIPS) for code in CODES}
    plain = write(tmp_path / "plain", files_in(reference) | plain)
    before, after, by_clips = (
        speechboard.score(edition, uploads / "old.zip", reference=folder, resample=unit)
        for folder, unit in ((plain, "speakers"), (reference, "speakers"), (reference, "clips"))
    )
    assert (before.scores, before.signature, before.warnings) == (after.scores, after.signature, after.warnings)
    assert by_clips.intervals == before.intervals
    # Each language's speakers have 0.8, 0.2, 0.3 and 0.4, so the mean of two has a standard error of 0.093.
    low, high = after.intervals["task1_wer"]
    assert low < 0.425 - 2 * 0.093 and high > 0.425 + 2 * 0.093
    assert by_clips.intervals["task1_wer"] == pytest.approx((0.375, 0.475), abs=0.01)


@pytest.mark.parametrize(
    ("unit", "verdict", "worst_rank"), [("speakers", "no clear difference", 2), ("clips", "better", 1)]
)
def test_one_speaker_of_four_improves(edition, reference, uploads, unit, verdict, worst_rank):
    systems = [uploads / "old.zip", uploads / "new.zip"]
    compared = speechboard.compare(edition, systems, reference=reference, resample=unit).table
    assert compared.query("measure == 'task1_wer'").verdict.iloc[1] == verdict
    first = speechboard.rank(edition, uploads, reference=reference, resample=unit).table.iloc[0]
    assert (first.team, first.worst_rank, first.p_next < 0.05) == ("new", worst_rank, unit == "clips")


def test_prepare_makes_up_names_and_reports_speakers_of_other_splits(tmp_path):
    people = {"aln": ["zed dev", "amy dev", "zed dev", "bob train"], "bew": ["bob dev", "zed dev"]}
    files = {}
    for code, own in people.items():
        rows = ["client_id\taudio_file\tduration_ms\tprompt_id\tprompt\ttranscription\tage\tgender\tsplit"]
        for number, (person, split) in enumerate(map(str.split, own)):
            rows.append(f"{person}\t{clip(code, number)}\t900\t7\tWhy so?\tba ko\tteens\tfemale\t{split}")
        files[f"sps-corpus-{code}/ss-corpus-{code}.tsv"] = "\n".join(rows)
    run = cli("prepare", "asr", write(tmp_path / "c", files), "--split", "dev", "--output", tmp_path / "r").ok()
    header, *rows = (line.split("\t") for line in (tmp_path / "r/bew.tsv").read_text().splitlines())
    assert header == ["audio_file", "sentence", "speaker", "gender", "age", "duration_ms", "prompt_id"]
    assert [row[2:] for row in rows] == [[name, "female", "teens", "900", "7"] for name in ("s3", "s1")]
    assert re.findall(r"\ts\d", (tmp_path / "r/aln.tsv").read_text()) == ["\ts1", "\ts2", "\ts1"]
    assert "aln 3 1 0 0 0 none 2 0 bew 2 0 0 0 0 none 2 1" in " ".join(run.out.split())
    assert "s3 in bew" in run.err and "bob" not in run.out + run.err


def test_a_bundle_holds_only_made_up_speakers_and_its_worker_allows_for_them(tmp_path, edition, reference, uploads):
    cli("init", "asr", tmp_path / "own").ok()
    write(tmp_path / "own", {"challenge.yaml": SMALL_EDITION})
    for page in (tmp_path / "own/pages").iterdir():
        page.write_text("A page.")
    sealed = write(tmp_path / "sealed", files_in(reference) | {f"{c}.tsv": reference_table(c, 500) for c in CODES})
    phases = ("--reference", f"dev={reference}", "--reference", f"test={sealed}")
    cli("bundle", tmp_path / "own/challenge.yaml", *phases, "--output", tmp_path / "bundle.zip").ok()
    files = unzipped(tmp_path / "bundle.zip")
    assert not [name for name, data in files.items() if re.search(rb"real-aln|rare-gender|sixties|Home town", data)]
    with_speakers = {name for name, data in files.items() if name.endswith(".tsv") and b"\tspeaker" in data}
    assert with_speakers == {f"reference_data/dev/{code}.tsv" for code in CODES}
    cli(
        "dry-run",
        tmp_path / "bundle.zip",
        uploads / "old.zip",
        "--engine",
        "local",
        "--phase",
        "dev",
        "--output",
        tmp_path / "run",
    ).ok()
    at_home = speechboard.score(edition, uploads / "old.zip", reference=reference)
    [page] = (tmp_path / "run").rglob("detailed_results.html")
    assert at_home.report.figures[0].shown_interval in page.read_text(encoding="utf-8")


def test_score_by_group(tmp_path, edition, reference, uploads):
    by = ("--by", "gender", "--by", "duration_ms", "--by", "client_id")
    arguments = ("score", edition, uploads / "old.zip", "--reference", reference, "--output", tmp_path / "out")
    run = cli(*arguments, *by).ok()
    rows = {row["group"]: row for row in rows_of(tmp_path / "out/groups.csv")}
    assert list(rows["male"]) == ["column", "group", "speakers", "items", "score", "low", "high"]
    # Pooled over the two languages that were entered: 0.2, 0.4, 0.2 and 0.4, with Student's t for four speakers.
    assert [float(cell) for cell in list(rows["male"].values())[2:]] == pytest.approx(
        [4, 40, 0.3, 0.3 - 0.1837, 0.3 + 0.1837], abs=1e-3
    )
    assert (rows["rare-gender"]["speakers"], rows["real-aln-0"]["score"]) == ("1", "0.8")
    ranges = {group: row["items"] for group, row in rows.items() if row["column"] == "duration_ms"}
    assert ranges == dict.fromkeys(["under 1100", "1100 to under 2100", "2100 to under 3100", "3100 or more"], "20")
    for shown in (run.out, (tmp_path / "out/report.html").read_text(encoding="utf-8")):
        assert shown.index("rare-gender") < shown.index("female")
        assert "holds only for the group" in shown and "Only 2 of the 3 languages" in shown
    assert "rare-gender" not in (tmp_path / "out/report.json").read_text(encoding="utf-8")
    cli(*arguments).ok()
    assert not (tmp_path / "out/groups.csv").exists()


def test_the_python_api_gives_tables(edition, reference, uploads):
    result = speechboard.Scorer(edition, reference=reference, by="home_town").score(uploads / "new.zip")
    assert result.groups[["column", "group", "speakers", "score"]].values.tolist() == [["Home town", "A b", 8, 0.25]]
    systems = {"old": uploads / "old.zip", "new": uploads / "new.zip"}
    groups = speechboard.compare(edition, systems, reference=reference, by=["gender"]).groups
    assert groups.query("group == 'rare-gender'")[["system", "score"]].values.tolist() == [["old", 0.8], ["new", 0.1]]
    assert speechboard.score(edition, uploads / "new.zip", reference=reference).groups.empty


def test_rank_publishes_no_group_of_fewer_than_three_speakers(tmp_path, edition, reference, uploads):
    zipped(uploads / "partial.zip", system([1, 2, 3, 4], codes=["aln"]))  # two men, and one woman
    by = ("--by", "gender", "--by", "speaker")
    run = cli("rank", edition, uploads, "--reference", reference, "--output", tmp_path / "out", *by).ok()
    rows = [(row["group"], row["speakers"], row["system"]) for row in rows_of(tmp_path / "out/groups.csv")]
    # With the three women shown too, the total would give the one speaker who is neither.
    assert rows == [("male", "4", "new"), ("male", "4", "old")]
    files = files_in(tmp_path / "out")
    assert not [name for name, data in files.items() if re.search(rb"real-|rare-gender", data)]
    assert b"| male | new | 0.3000 |" in files["groups.md"] and b"male & new & 0.3000" in files["groups.tex"]
    assert "12 of 12 by speaker" in run.err


def with_columns(tmp_path, **columns):
    """A reference of ten speakers in one language, with a value of each column for each speaker."""
    rows = ["\t".join(["audio_file", "sentence", "speaker", *columns])]
    for number in range(CLIPS):
        person = number % 10
        cells = [values.split()[person] for values in columns.values()]
        rows.append("\t".join([clip("aln", 1 + number), " ".join(WORDS), f"s{person}", *cells]))
    tables = {"aln.tsv": "\n".join(rows), "baseline.tsv": baselines(aln=0.9)}
    zipped(tmp_path / "one/a.zip", system([1, 2, 3, 4], codes=["aln"]))
    return write(tmp_path / "columns", tables)


def test_two_columns_do_not_single_out_a_person(tmp_path, edition):
    reference = with_columns(tmp_path, gender="f f f m m m m m m m", native="y y y y n n n o o o")
    groups = speechboard.rank(
        edition, tmp_path / "one", reference=reference, phase="dev", by=["gender", "native"]
    ).groups
    assert groups.group.tolist() == ["f", "m", "n", "o"]  # y less f is one person


def test_a_column_as_people_type_it(tmp_path, edition):
    reference = with_columns(tmp_path, snr="1 2 3 4 5 6 7 8 NA nan", gender="Male male male f f f f f f f")
    groups = speechboard.score(edition, tmp_path / "one/a.zip", reference=reference, by=["snr", "gender"]).groups
    ranges = ["under 3", "3 to under 5", "5 to under 7", "7 or more", "(not stated)"]
    assert groups.group.tolist() == [*ranges, "f", "male"]


@pytest.mark.parametrize("command", ["score", "compare", "rank"])
def test_an_unknown_column_is_a_set_up_error(tmp_path, edition, reference, uploads, command):
    given = {"score": [uploads / "old.zip"], "compare": sorted(uploads.iterdir()), "rank": [uploads]}[command]
    run = cli(command, edition, *given, "--reference", reference, "--output", tmp_path / "out", "--by", "accent")
    run.fails(2, "[unknown-column]", "speaker, gender, age, duration_ms, Home town")


def test_notes_by_a_field_of_the_record(tmp_path):
    kinds = ["acted"] * 2 + ["synthetic"] * 3 + [None]
    records = [{"id": f"n{n}", "summary": "cough and fever", "source": kind} for n, kind in enumerate(kinds)]
    reference = write(tmp_path / "ref", {"references.jsonl": "\n".join(map(json.dumps, records))})
    notes = {f"n{n}": "cough and fever" if kind == "synthetic" else "nothing" for n, kind in enumerate(kinds)}
    options = {"reference": reference, "ner_model": "none", "by": "source"}
    groups = speechboard.score(LIGHT, notes, **options).groups
    expected = [["acted", 2, 0], ["synthetic", 3, 1], ["(not stated)", 1, 0]]
    assert groups[["group", "items", "score"]].round(4).values.tolist() == expected
    zipped(tmp_path / "uploads/a.zip", {"summaries.jsonl": jsonl(notes), "system.json": declaration()})
    assert speechboard.rank(LIGHT, tmp_path / "uploads", **options).groups.group.tolist() == ["synthetic"]


@needs_browser
def test_the_explorer_filters_by_group(tmp_path, browser, edition, reference, uploads):  # noqa: F811
    write(reference, {"aln.tsv": reference_table("aln").replace("rare-gender", MARKUP)})
    page = browser.new_page()
    page.goto(
        speechboard.explore(edition, uploads / "old.zip", reference=reference, output=tmp_path / "x").page.as_uri()
    )
    for label, count in ((f"gender: {MARKUP}", 10), ("duration_ms: under 1100", 20), ("speaker: real-bew-1", 10)):
        page.select_option("#group", label=label)
        assert page.inner_text("#status") == f"{count} of 80 clips"
    assert clip("bew", 2) in page.inner_text("#items") and page.locator("img").count() == 0
    page.click("#clear")
    assert page.inner_text("#status") == "80 of 80 clips"

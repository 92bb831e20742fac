"""A new edition from `init` to the standings, and what follows from its file."""

import json

import jsonschema
import pytest
import yaml

import next_edition as data
import speechboard
from next_edition import EDITION, edition_file, expected_scores, upload
from support import cli, files_in, python, read_json, unzipped, write, zipped


def run_kit(kit, *arguments):
    return python("-E", kit / "kit.py", *arguments, cwd=kit)


def built(challenge, folder, *flags):
    cli("bundle", challenge, "--output", folder / "bundle.zip", *flags).ok()
    return unzipped(folder / "bundle.zip")


def launched(folder, challenge, baselines):
    """Prepare both splits, each with its baseline if it has one, and unpack the bundle."""
    write(folder / "corpus", data.corpus_files())
    for split in ("dev", "test"):
        output, baseline = folder / split, baselines.get(split)
        speechboard.prepare(challenge, folder / "corpus", split=split, output=output, baseline=baseline)
    files = built(challenge, folder, "--reference", f"dev={folder / 'dev'}", "--reference", f"test={folder / 'test'}")
    return write(folder / "bundle", files)


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("edition")
    cli("init", edition_file(folder / "draft"), folder / "edition").ok()
    baselines = {split: write(folder / f"baseline-{split}", data.baseline_files(split)) for split in ("dev", "test")}
    launched(folder, folder / "edition", baselines)
    for split in baselines:
        zipped(folder / f"{split}.zip", upload(split))
    return folder


def test_the_demo_has_every_column(home):
    assert list(cli("demo", home / "edition", "--json").scores) == list(expected_scores("test"))


@pytest.mark.parametrize("split", ["dev", "test"])
def test_every_score_is_jiwers_on_the_cleaned_text(home, split):
    run = cli("score", home / "edition", home / f"{split}.zip", "--reference", home / split, "--json")
    assert run.scores == pytest.approx(expected_scores(split), abs=1e-12)


@pytest.mark.parametrize(("phase", "split"), [("dev", "dev"), ("test", "test"), ("after", "dev")])
def test_each_phase_runs_as_on_a_worker(home, tmp_path, phase, split):
    flags = ("--phase", phase, "--engine", "local", "--output", tmp_path / "out")
    cli("dry-run", home / "bundle.zip", home / f"{split}.zip", *flags).ok()
    scores, expected = read_json(tmp_path / "out/scores.json"), expected_scores(split)
    if phase == "test":
        scores = {key: abs(value) for key, value in scores.items()}
        expected = dict.fromkeys(expected, 999999) | {"coverage": 1.0}
    assert scores == pytest.approx(expected)


def test_the_sealed_kit_packs_an_upload(home, tmp_path):
    kit = home / "bundle/starting_kit/test"
    run_kit(kit, "pack", write(tmp_path / "mine", upload("test")), "--output", tmp_path / "up.zip").ok()
    assert set(unzipped(tmp_path / "up.zip")) == set(upload("test"))


def test_verdicts_and_standings(home, tmp_path):
    teams = {"ash": 0.1, "birch": 0.3, "cedar": 0.45}
    for team, error_rate in teams.items():
        zipped(tmp_path / f"uploads/{team}.zip", upload("test", team, error_rate, 100 if team == "ash" else 99))
    birch, common = tmp_path / "uploads/birch.zip", ("--reference", home / "test")
    rerun = write(tmp_path / "rerun", upload("test", "birch", teams["birch"], 99))
    cli("verify", home / "edition", birch, "--rerun", rerun, "--output", tmp_path / "verdicts", *common).ok()
    flags = ("--verdicts", tmp_path / "verdicts", "--output", tmp_path / "out")
    cli("rank", home / "edition", tmp_path / "uploads", *flags, *common).ok()
    rankings = read_json(tmp_path / "out/standings.json")["rankings"]
    assert list(rankings) == ["overall", "gain", "tiny", "surprise"]
    expected = {team: expected_scores("test", team, error_rate) for team, error_rate in teams.items()}
    for task, ranking in rankings.items():
        ranked = [row for row in ranking["rows"] if row["rank"]]
        assert [row["team"] for row in ranked] == (["birch", "cedar"] if task == "tiny" else list(teams))
        assert [row["score"] for row in ranked] == pytest.approx([expected[row["team"]][task] for row in ranked])
    for name in ("standings.md", "standings.html", "standings.tex"):
        page = (tmp_path / "out" / name).read_text(encoding="utf-8")
        assert f"{expected['birch']['fairness']:.4f}" in page.partition("Worst language")[2]


@pytest.mark.parametrize("form", ["published", "table", "predictions"])
def test_the_kit_gets_the_development_baseline_and_never_the_sealed_one(tmp_path, form):
    figures, changes, baselines = {"dev": 0.625, "test": 0.7319}, [], {}
    for split, figure in figures.items():
        if form == "table":
            rows = f"language\twer\naln\t{figure}\nsco\t{figure}\n"
            baselines[split] = write(tmp_path / f"b-{split}", {"rates.tsv": rows}) / "rates.tsv"
        if form == "predictions":
            baselines[split] = write(tmp_path / f"b-{split}", data.baseline_files(split))
    if form == "published":
        changes = [("group: seen", f"group: seen, baselines: {json.dumps(figures)}")]
    challenge = edition_file(tmp_path / "edition", *changes)
    bundle = launched(tmp_path, challenge, baselines)

    kit, mine = bundle / "starting_kit/test", zipped(tmp_path / "mine.zip", upload("dev"))
    everything = b"".join(files_in(bundle).values())
    assert b"0.7319" not in everything
    assert not any(" ".join(words).encode() in everything for words in data.baseline("aln", "test"))
    assert [path.name for path in bundle.glob("starting_kit/*/baselines/*")] == ["dev"] * 3
    run_kit(kit, "prepare", tmp_path / "corpus", "--split", "dev", "--output", tmp_path / "own").ok()
    at_home = run_kit(kit, "score", mine, "--reference", tmp_path / "own", "--json").scores
    assert at_home == speechboard.score(challenge, mine, reference=tmp_path / "dev").scores
    assert {"gain", "tiny"} <= set(at_home)


def test_the_kits_schemas_follow_from_the_file(home):
    schemas = home / "bundle/starting_kit/dev/schemas"

    def is_valid(name, value):
        return jsonschema.Draft202012Validator(read_json(schemas / f"{name}.schema.json")).is_valid(value)

    assert is_valid("submission", {"tables": {"surprise": {"th": ["th.tsv"]}}, "outside": []})
    assert not is_valid("submission", {"tables": {"general": {"th": ["th.tsv"]}}, "outside": []})
    assert not is_valid("submission", {"tables": {"unseen-langs": {"th": ["th.tsv"]}}, "outside": []})
    assert is_valid("system", {"small_model_mb": {"small": 5}})
    assert not is_valid("system", {"small_model_mb": {"general": 5}})
    assert is_valid("system", read_json(schemas.parent / "example/system.json"))


def test_a_removed_task_disappears_everywhere(home, tmp_path):
    line = next(line for line in EDITION.splitlines(keepends=True) if line.startswith("  tiny:"))
    challenge = edition_file(tmp_path / "edition", (line, ""), ("[general, small]", "[general]"))

    def outputs(edition, folder):
        files = built(edition, folder)
        shown = ("competition.yaml", "pages/", "/schemas/s", "/example/", "/templates/", "README.md", "small-folders")
        files = {
            name: content
            for name, content in files.items()
            if any(part in name for part in shown) and "speechboard/" not in name
        }
        entry, common = zipped(folder / "uploads/ash.zip", upload("test")), ("--reference", home / "test")
        cli("score", edition, entry, "--output", folder / "out/score", *common).ok()
        rerun = write(folder / "rerun", upload("test"))
        cli("verify", edition, entry, "--rerun", rerun, "--output", folder / "out/verify", *common).ok()
        cli("rank", edition, folder / "uploads", "--output", folder / "out/rank", *common).ok()
        return files | files_in(folder / "out")

    def traces(files):
        found = set()
        for name, content in files.items():
            text = name + content.decode().replace("whisper-tiny", "")
            found |= {(word, name) for word in words if word in text}
        return found

    words = ("tiny", "Pocket", "100 MB", "small_model_mb", '"small"')
    assert {word for word, _ in traces(outputs(home / "edition", tmp_path / "before"))} == set(words)
    after = outputs(challenge, tmp_path / "after")
    assert not traces(after)
    assert not [name for name in after if "/small/" in name]
    model = write(tmp_path / "model", {"weights.bin": "0"})
    cli("verify", challenge, home / "test.zip", "--model", model).fails(2, "no limit")


def test_a_fifth_prize_and_a_third_group(home, tmp_path):
    challenge = edition_file(
        tmp_path / "edition",
        ("Chinese, group: surprise", "Chinese, group: guest"),
        ("\nfolders:\n", "\nfolders:\n  guests: {groups: [guest]}\n"),
        ("  fairness:", "  guest: {title: Guest language, folders: [guests], prize: A teapot}\n  fairness:"),
    )
    files = built(challenge, tmp_path)
    assert b"A teapot" in files["pages/overview.md"]
    assert "starting_kit/test/templates/guests/zh.tsv" in files
    assert "guest" in [
        column["key"] for column in yaml.safe_load(files["competition.yaml"])["leaderboards"][0]["columns"]
    ]
    entry = upload("test")
    entry["guests/zh.tsv"] = entry.pop("surprise/zh.tsv")
    zipped(tmp_path / "uploads/ash.zip", entry)
    winner = speechboard.rank(challenge, tmp_path / "uploads", reference=home / "test").rankings[4].rows[0]
    assert winner.prize.startswith("A teapot")
    assert winner.score == pytest.approx(data.rate(data.counts("zh", "test", data.system("test")["surprise", "zh"])))


@pytest.mark.parametrize(("size", "status"), [(99_999_999, "pass"), (100_000_000, "fail")])
def test_verify_takes_its_size_limit_from_the_file(home, tmp_path, size, status):
    with (write(tmp_path / "model", {}) / "weights.bin").open("wb") as weights:
        weights.truncate(size)
    (check,) = speechboard.verify(home / "edition", home / "test.zip", model=tmp_path / "model").checks.values()
    assert check.status == status
    assert list(check.loses) == (["tiny"] if status == "fail" else [])

"""Each key of a challenge file, against a plain computation, and each mistake."""

import itertools
import json
import zlib

import numpy as np
import pytest

import next_edition as data
import speechboard
from next_edition import EDITION, edition_file, upload, with_tasks
from speechboard.core.metrics.cleaning import words_of
from speechboard.core.tasks import AGGREGATE_IN_WORDS, Aggregate
from speechboard.kinds.registry import open_challenge
from support import cli, table, unzipped, write, zipped

SETTINGS = list(itertools.product(("mean", "pooled", "best", "worst"), (None, "absolute", "relative"), ("wer", "cer")))
CODES = data.FOLDERS["surprise"]
TEAMS = {"ash": 0.2, "birch": 0.3}


def plain(aggregate, gain, own, base):
    """One score from each language's errors and units, for the team and the baseline."""
    if aggregate == "pooled":
        own, base = [np.sum(own, axis=0)], [np.sum(base, axis=0)]
    values = []
    for (errors, units), (base_errors, _) in zip(own, base, strict=True):
        rate, base_rate = errors / units, base_errors / units
        values.append({None: rate, "absolute": base_rate - rate, "relative": (base_rate - rate) / base_rate}[gain])
    best, worst = (np.max, np.min) if gain else (np.min, np.max)
    return {"best": best, "worst": worst}.get(aggregate, np.mean)(values, axis=0)


def value_and_resamples(aggregate, gain, metric, team):
    totals, resampled = ([], []), ([], [])
    for code in CODES:
        systems = (data.system("test", team, TEAMS[team])["surprise", code], data.baseline(code, "test"))
        clips = len(systems[0])
        draws = np.random.default_rng([42, zlib.crc32(code.encode())]).integers(clips, size=(1000, clips))
        for side, words in enumerate(systems):
            counts = np.array(data.counts(code, "test", words, metric))
            totals[side].append(counts.sum(axis=0))
            resampled[side].append(counts[draws].sum(axis=1).T)
    return plain(aggregate, gain, *totals), plain(aggregate, gain, *resampled)


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    return write(tmp_path_factory.mktemp("reference"), data.reference_files("test"))


@pytest.fixture(scope="module")
def rankings(tmp_path_factory, reference):
    folder, tasks = tmp_path_factory.mktemp("grid"), {}
    for number, (aggregate, gain, metric) in enumerate(SETTINGS):
        task = {"folders": ["surprise"], "aggregate": aggregate, "metric": metric, "gain": gain}
        tasks[f"t{number}"] = {key: value for key, value in task.items() if value}
    for team, error_rate in TEAMS.items():
        zipped(folder / f"uploads/{team}.zip", upload("test", team, error_rate))
    challenge = edition_file(folder / "edition", text=with_tasks(tasks))
    return dict(
        zip(SETTINGS, speechboard.rank(challenge, folder / "uploads", reference=reference).rankings, strict=True)
    )


@pytest.mark.parametrize("setting", SETTINGS, ids=str)
def test_every_aggregate_gain_and_metric(rankings, setting):
    first, second = rankings[setting].rows[:2]
    value, samples = value_and_resamples(*setting, first.team)
    other_value, other_samples = value_and_resamples(*setting, second.team)
    assert (first.score, second.score) == pytest.approx((value, other_value), abs=1e-12)
    assert (value > other_value) == bool(setting[1])
    low, high = np.percentile(samples, [2.5, 97.5])
    if setting[0] in ("best", "worst"):
        low, high = min(low, 2 * value - high), max(high, 2 * value - low)
    assert first.interval == pytest.approx((low, high))
    assert low < value < high
    assert first.next.interval == pytest.approx(np.percentile(samples - other_samples, [2.5, 97.5]))


@pytest.mark.parametrize("gain", ["absolute", "relative"])
def test_no_attempt_lies_below_the_poorest_real_gain(tmp_path, gain):
    tasks = {"gain": {"folders": ["general"], "aggregate": "best", "gain": gain}}
    files = {"aln.tsv": table("aln", ["ba " * 500] * 2), "baseline.tsv": "language\twer\naln\t0.01\n"}
    challenge, reference = edition_file(tmp_path / "edition", text=with_tasks(tasks)), write(tmp_path / "ref", files)

    def value(name, texts):
        entry = zipped(tmp_path / name, {"general/aln.tsv": table("aln", texts)})
        return speechboard.score(challenge, entry, reference=reference).scores["gain"]

    poorest = value("poor.zip", ["ba", ""])
    assert poorest == pytest.approx((0.01 - 0.999) / (0.01 if gain == "relative" else 1))
    assert value("wrong.zip", ["ko", "ko"]) == value("blank.zip", ["", ""]) < poorest


@pytest.mark.parametrize(
    ("text", "cleaned"),
    [
        ("Don’t, re-do। [noise] ठीक-ठाक —", "don't re-do ठीक-ठाक"),
        ("‘Aʼa’ (??) E\u0301", "a'a é"),
        ("-a b- 3-4 c--d e_f", "a b 3 4 c d e f"),
        ("好。「是」کیا۔ہاں؟ 5+€", "好 是 کیا ہاں 5+€"),
    ],
)
def test_the_unicode_cleaning(text, cleaned):
    assert " ".join(words_of(text, "unicode")) == cleaned


@pytest.mark.parametrize(
    ("changes", "key", "stated"),
    [
        (
            [("Thai, group: surprise, spaces: false", "Thai, group: surprise")],
            "spaces",
            ("Thai,", "Thai, spaces: true,"),
        ),
        (
            [("normalise: unicode\n", ""), ("Chinese,", "Chinese, normalise: unicode,")],
            "normalise",
            ("Hindi,", "Hindi, normalise: default,"),
        ),
    ],
)
def test_a_meaningless_setting_is_refused_until_the_language_states_the_key(tmp_path, reference, changes, key, stated):
    entry, challenge = zipped(tmp_path / "up.zip", upload("test")), edition_file(tmp_path / "a", *changes)
    cli("score", challenge, entry, "--reference", reference).fails(2, f"add `{key}: ", "languages.")
    cli("bundle", challenge, "--reference", f"test={reference}", "--output", tmp_path / "b.zip").fails(2, f"`{key}: ")
    cli("score", edition_file(tmp_path / "b", *changes, stated), entry, "--reference", reference).ok()


@pytest.mark.parametrize(
    ("old", "new", "key", "words"),
    [
        ("folders: [surprise]", "folders: [suprise]", "tasks.surprise.folders", "did you mean `surprise`"),
        ("title: Best gain,", "title: Best gain, column: overall,", "tasks.gain", "belongs to the task `overall`"),
        ("[general], aggregate: mean", "[general, small], aggregate: mean", "tasks.overall.folders", "twice"),
        ("  fairness:", "  cer:", "tasks.cer", "`metric: cer`"),
        ("aggregate: worst", "aggregate: median", "tasks.fairness.aggregate", "pooled"),
        ("aggregate: worst", "aggregate: ", "tasks.fairness.aggregate", "[blank-value]"),
        ("ranked: false", "ranked: false, gain: ", "tasks.fairness.gain", "[blank-value]"),
        ("ranked: false", "ranked: false, model_mb: ", "tasks.fairness.model_mb", "[blank-value]"),
        ("ranked: false", "ranked: false, model_mb: 1,500", "tasks.fairness", "comma before `500`"),
        ("Hindi, group", "Hindi, baselines: {test: 0,741}, group", "languages.hi.baselines", "comma before `741`"),
        ("Hindi, group", "Hindi, Standard, group", "languages.hi", "[unquoted-comma]"),
        ("ranked: false", "ranked: false, prize: Tea", "tasks.fairness.prize", "[unranked-task]"),
        ("Hindi, group: surprise", "Hindi, group: other", "languages.hi.group", "[unused-language]"),
        ("2031-06-15, split: dev", "2031-06-15, split: test", "phases.after", "[sealed-leak]"),
    ],
)
def test_a_mistake_is_reported_by_key_and_line(tmp_path, old, new, key, words):
    line = EDITION[: EDITION.index(old)].count("\n") + 1
    cli("demo", edition_file(tmp_path, (old, new))).fails(2, f"`{key}`", f"line {line}", words)


def test_a_gain_in_cer_needs_the_baselines_cer(tmp_path):
    challenge = edition_file(tmp_path / "edition", ("gain: relative", "gain: relative, metric: cer"))
    files = {name: text for name, text in data.reference_files("test").items() if "/" not in name}
    reference = write(tmp_path / "ref", files | {"baseline.tsv": "language\twer\naln\t0.5\nsco\t0.5\n"})
    line = EDITION[: EDITION.index("gain: relative")].count("\n") + 1
    run = cli("bundle", challenge, "--reference", f"test={reference}", "--output", tmp_path / "bundle.zip")
    run.fails(2, "`tasks.gain.gain`", f"line {line}", "baseline CER")

    write(reference, {"baseline.tsv": "language\tcer\twer\naln\t0.25\t0.5\nsco\t25%\t0.5\n"})
    scores = speechboard.score(challenge, zipped(tmp_path / "up.zip", upload("test")), reference=reference).scores
    rates = {"wer": [], "cer": []}
    for (folder, code), clips in data.system("test").items():
        if folder != "surprise":
            rates["cer"].append(data.rate(data.counts(code, "test", clips, "cer")))
        if folder == "small":
            rates["wer"].append(data.rate(data.counts(code, "test", clips)))
    assert (scores["gain"], scores["tiny"]) == pytest.approx((1 - min(rates["cer"]) / 0.25, 0.5 - min(rates["wer"])))


def test_two_size_limits_on_different_folders(tmp_path, reference):
    challenge = edition_file(tmp_path / "edition", ("metric: cer", "metric: cer, model_mb: 1000"))
    expected = data.expected_scores("test")

    def score(size):
        entry = zipped(tmp_path / "up.zip", upload("test") | {"system.json": json.dumps({"small_model_mb": size})})
        return cli("score", challenge, entry, "--reference", reference, "--json")

    assert score({"small-model": 99, "surprise": 999}).scores == pytest.approx(expected)
    assert score({"small": 100, "surprise": 999}).scores == pytest.approx(expected | {"tiny": -1})
    assert score({"small": 99, "surprise": 1000}).scores == pytest.approx(expected | {"surprise": 1})
    score(500).refused("[ambiguous-model-size]")


def test_an_unranked_task_can_not_overwrite_a_column_of_the_standings(tmp_path, reference):
    zipped(tmp_path / "uploads/ash.zip", upload("test"))
    standings = speechboard.rank(edition_file(tmp_path / "edition"), tmp_path / "uploads", reference=reference)
    record = standings.records()[0]
    assert record.pop("fairness") == pytest.approx(data.expected_scores("test")["fairness"])
    for column in record:
        challenge = edition_file(tmp_path / column, ("  fairness:", f"  {column}:"))
        cli("demo", challenge).fails(2, f"`tasks.{column}`", "[column-clash]")


def test_the_flag_outranks_a_languages_own_cleaning(tmp_path):
    reference = write(tmp_path / "ref", {"sco.tsv": table("sco", ["Aye weel"])})
    entry = zipped(tmp_path / "up.zip", {"general/sco.tsv": table("sco", ["aye weel"])})
    arguments = ("score", edition_file(tmp_path / "edition"), entry, "--reference", reference, "--json")
    assert cli(*arguments).scores["overall"] == 0.5
    assert cli(*arguments, "--normalise", "unicode").scores["overall"] == 0


def test_a_live_test_split_is_pointed_out(tmp_path):
    file = edition_file(tmp_path, ("max_submissions: 20", "sealed: false"))
    assert "publishes the test split" in cli("bundle", file, "--output", tmp_path / "bundle.zip").ok().err


def test_every_aggregate_has_words_for_the_pages():
    assert set(AGGREGATE_IN_WORDS) == set(Aggregate)


def test_the_file_in_a_bundle_gives_the_same_edition(tmp_path):
    file = edition_file(tmp_path / "edition", ("Hindi,", "Hindi, spaces: true, normalise: default,"))
    cli("bundle", file, "--output", tmp_path / "bundle.zip").ok()
    carried = unzipped(tmp_path / "bundle.zip")["scoring_program/challenge.yaml"]
    own, theirs = open_challenge(file), open_challenge(write(tmp_path / "carried", {"challenge.yaml": carried}))
    assert (theirs.tasks, theirs.rules, theirs.settings.phases) == (own.tasks, own.rules, own.settings.phases)

import importlib.util
import os
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
from pytest import approx

from official_shape import OFFICIAL_VECTOR_KEYS, save_package
from speechboard.core import parallel
from speechboard.core.counts import Options
from speechboard.kinds.notes import entities
from speechboard.kinds.notes.entities import EntityFinder, find_model, load_pipeline, note_key
from support import (
    LIGHT,
    ROOT,
    SHARED,
    STAND_IN,
    cli,
    files_in,
    jsonl,
    needs_shared,
    needs_stand_in,
    python,
    read_lines,
    unzipped,
)

spacy = pytest.importorskip("spacy", reason="the extra `notes` is not installed")
UPLOAD = {"notes.jsonl": jsonl({"1": "COUGH. Start Aspirin."})}
REFERENCE = {"1": "Cough. Start ibuprofen."}


def saved_ruler(folder, words, name="ruler", version="1.0"):
    pipeline = spacy.blank("en")
    pipeline.add_pipe("entity_ruler").add_patterns([{"label": "ENTITY", "pattern": word} for word in words])
    pipeline.meta |= {"name": name, "version": version}
    folder.parent.mkdir(parents=True, exist_ok=True)
    pipeline.to_disk(folder)
    load_pipeline.cache_clear()
    return ("--ner-model", folder)


@pytest.fixture
def ruler(tmp_path):
    return saved_ruler(tmp_path / "model", ["cough", "aspirin", "ibuprofen"])


@pytest.mark.skipif(bool(importlib.util.find_spec("en_core_sci_md")), reason="the official model is installed")
def test_without_the_official_model_nothing_is_scored(score_notes, tmp_path):
    run = score_notes(UPLOAD, REFERENCE, "--output", tmp_path / "out", model=())
    run.fails(2, "pip install --no-deps https://", "en_core_sci_md-0.5.4.tar.gz")
    assert not run.out and not (tmp_path / "out").exists()


def test_keywords_and_entities_never_merge(score_notes, ruler):
    report = score_notes(UPLOAD, REFERENCE, model=ruler).report
    assert report["scores"]["concept_f1"] == approx(2 / 3, abs=1e-5)
    assert "not official" in report["signature"]


@pytest.mark.parametrize("version", ["0.5.4", "0.5.3"])
def test_the_official_model_is_found_by_name_and_version(score_notes, tmp_path, monkeypatch, version):
    package = tmp_path / "site/en_core_sci_md"
    saved_ruler(package / f"en_core_sci_md-{version}", ["cough"], "core_sci_md", version)
    (package / "__init__.py").touch()
    monkeypatch.syspath_prepend(package.parent)
    run = score_notes(UPLOAD, REFERENCE, model=())
    if version == "0.5.4":
        assert run.report["official"] and "not official" not in run.out
    else:
        run.fails(2, "0.5.3 is installed")


@pytest.fixture(scope="module")
def official_package(tmp_path_factory):
    return save_package(tmp_path_factory.mktemp("site"))


def test_a_model_of_the_official_shape_scores_with_default_settings(score_notes, official_package, monkeypatch):
    before = files_in(official_package)
    config = (official_package / "config.cfg").read_text()
    assert config.count('include_static_vectors = "True"') == 2
    assert config.count("include_static_vectors = ${vars.include_static_vectors}") == 1
    with pytest.raises(Exception, match="include_static_vectors"):
        spacy.load(official_package)

    monkeypatch.syspath_prepend(official_package.parent.parent)
    upload = {"notes.jsonl": jsonl({"1": "The patient reports cough. Start aspirin today."})}
    report = score_notes(upload, {"1": "The patient reports cough. Start ibuprofen today."}, model=()).report
    # Each note has two keywords and two entities. Only the drug differs.
    assert report["official"] and report["scores"]["concept_f1"] == approx(3 / 4, abs=1e-5)
    assert files_in(official_package) == before


def test_the_official_shape_gives_the_entities_of_a_model_with_a_corrected_config(official_package, tmp_path):
    corrected = shutil.copytree(official_package, tmp_path / "corrected")
    config = corrected / "config.cfg"
    config.write_text(config.read_text().replace('"True"', "true"))
    whole = spacy.load(corrected)
    assert whole.pipe_names == ["tok2vec", "tagger", "attribute_ruler", "lemmatizer", "parser", "ner"]
    assert load_pipeline(official_package).pipe_names == ["tok2vec", "parser", "ner"]

    notes = [row["summary"] for row in read_lines(ROOT / "reference_data/example-notes/references.jsonl")]
    found = EntityFinder(find_model(str(official_package)), Options()).find(notes, "")
    assert any(found.values())
    for note in notes:
        assert set(found[note_key(note)]) == {entity.text for entity in whole(note.lower().strip()).ents}


@pytest.mark.parametrize(
    ("can_fork", "vector_keys", "workers"),
    [(True, OFFICIAL_VECTOR_KEYS, 8), (False, OFFICIAL_VECTOR_KEYS, 1), (False, 700_000, 5), (False, 12, 8)],
)
def test_spawned_workers_are_as_many_as_memory_allows(official_package, monkeypatch, can_fork, vector_keys, workers):
    model, asked = find_model(str(official_package)), []
    finder = EntityFinder(model, Options(workers=8))
    vocab = SimpleNamespace(vectors=SimpleNamespace(n_keys=vector_keys))
    monkeypatch.setattr(entities, "load_pipeline", lambda folder: SimpleNamespace(vocab=vocab))
    monkeypatch.setattr("joblib.cpu_count", lambda: 8)
    monkeypatch.setattr(parallel, "CAN_FORK", can_fork)
    monkeypatch.setattr(parallel, "parallel_map", lambda function, batches, workers: asked.append(workers) or [])
    finder.find([f"cough {number} " * 10 for number in range(400)], "")
    assert asked == [workers]


def test_spawned_workers_find_the_same_entities(official_package, monkeypatch):
    model, notes = find_model(str(official_package)), [f"the patient reports cough. day {day}." for day in range(50)]
    alone = EntityFinder(model, Options(workers=1)).find(notes, "")
    monkeypatch.setattr("joblib.cpu_count", lambda: 2)
    monkeypatch.setattr(parallel, "CAN_FORK", False)
    assert EntityFinder(model, Options(workers=2)).find(notes, "") == alone
    assert "cough" in alone[note_key(notes[0])]


def test_a_word_that_is_no_boolean_is_not_read_as_false(score_notes, official_package, tmp_path):
    config = shutil.copytree(official_package, tmp_path / "model") / "config.cfg"
    config.write_text(config.read_text().replace('"True"', '"Perhaps"'))
    score_notes(UPLOAD, REFERENCE, model=("--ner-model", config.parent)).fails(2, "[damaged-model]")


def test_a_wrong_model_is_a_set_up_error(score_notes, tmp_path):
    spacy.blank("en").to_disk(tmp_path / "blank")
    score_notes(UPLOAD, REFERENCE, model=("--ner-model", tmp_path / "blank")).fails(2, "[no-entity-component]")
    score_notes(UPLOAD, REFERENCE, model=("--ner-model", "no_such_model")).fails(2, "[not-found]")


def test_the_cache_saves_work_and_never_changes_a_score(score_notes, ruler, tmp_path, monkeypatch):
    seen, real = [], entities._entities_in
    monkeypatch.setattr(entities, "_entities_in", lambda parsed, texts: seen.extend(texts) or real(parsed, texts))
    first, second = (score_notes(UPLOAD, REFERENCE, model=ruler).scores for _ in range(2))
    assert first == second
    assert seen.count("cough. start ibuprofen.") == 1

    (entry,) = Path(os.environ["SPEECHBOARD_CACHE"]).iterdir()
    whole = entry.read_bytes()
    for damaged in (whole[:-9], whole.replace(b"ibuprofen", b"aspirin"), b"[]"):
        entry.write_bytes(damaged)
        assert score_notes(UPLOAD, REFERENCE, model=ruler).scores == first

    retrained = saved_ruler(tmp_path / "model", ["cough"])
    assert score_notes(UPLOAD, REFERENCE, model=retrained).scores["concept_f1"] == approx(1, abs=1e-5)


def test_only_a_live_phase_carries_entities(examples, ruler, tmp_path):
    cli("bundle", LIGHT, "--output", tmp_path / "b.zip", *ruler).ok()
    assert [name for name in unzipped(tmp_path / "b.zip") if "cache" in name and not name.endswith(".py")] == [
        "reference_data/dev/entities.cache"
    ]
    dev = examples[LIGHT] / "dev"
    cli("dry-run", tmp_path / "b.zip", dev / "submission", "--engine", "local", "--output", tmp_path / "worker").ok()
    cli(
        "score", LIGHT, dev / "submission", "--reference", dev / "reference", "--output", tmp_path / "home", *ruler
    ).ok()
    assert (tmp_path / "worker/scores.json").read_bytes() == (tmp_path / "home/scores.json").read_bytes()


@needs_shared
@needs_stand_in
def test_entities_equal_those_of_the_whole_pipeline_a_note_at_a_time():
    names = ("references", "gpt4", "biobart")
    notes = [row["summary"] for name in names for row in read_lines(SHARED / f"aci-bench/{name}.jsonl")]
    model = find_model(STAND_IN)
    found = EntityFinder(model, Options()).find(notes, "")
    whole = spacy.load(model.folder)
    assert set(load_pipeline(model.folder).pipe_names) == {"tok2vec", "parser", "ner"} < set(whole.pipe_names)
    for note in notes:
        assert set(found[note_key(note)]) == {entity.text.lower() for entity in whole(note.lower().strip()).ents}


def test_asr_never_imports_spacy_or_pandas():
    imported = python("-X", "importtime", "-m", "speechboard", "demo").ok().err
    assert "numpy" in imported and "spacy" not in imported and "pandas" not in imported

import pytest

from official_shape import save_model
from speechboard.core.counts import Options
from speechboard.kinds.notes import entities
from speechboard.kinds.notes.concepts import prepared
from speechboard.kinds.notes.entities import EntityFinder, find_model, load_pipeline, note_key
from support import ROOT, STAND_IN, needs_stand_in, read_lines

spacy = pytest.importorskip("spacy", reason="the extra `notes` is not installed")
threadpoolctl = pytest.importorskip("threadpoolctl")
fast_pipeline = pytest.importorskip("speechboard.kinds.notes.fast_pipeline")
FastPipeline, TokenTable = fast_pipeline.FastPipeline, fast_pipeline.TokenTable

EXAMPLES = [prepared(row["summary"]) for row in read_lines(ROOT / "reference_data/example-notes/references.jsonl")]
# "a" and "gon" have another norm inside "a.m." and "gonna", and "cough" stands with and without a space after it.
ODD = ["x", "gonna gon na at 9 a.m. cough cough, can't ca n't", "发烧 \n\n\t **fever** 🙂", " ".join(EXAMPLES[:6])]
NOTES = [f"the patient reports cough. start aspirin today. visit {number}" for number in range(90)]


@pytest.fixture(scope="module")
def official_shape(tmp_path_factory):
    return find_model(str(save_model(tmp_path_factory.mktemp("model"))))


@pytest.fixture(params=["official shape", pytest.param("stand-in", marks=needs_stand_in)])
def pipeline(request, official_shape):
    return load_pipeline((find_model(STAND_IN) if request.param == "stand-in" else official_shape).folder)


def analysis(document):
    return [(token.text, token.head.i, token.dep_, token.ent_iob_, token.ent_type_) for token in document]


def plain_entities(model, notes):
    pipeline = load_pipeline(model.folder)
    found = {note_key(note): sorted({entity.text for entity in pipeline(note).ents}) for note in notes}
    assert all(found.values())
    return found | {note_key(""): []}


def test_parses_and_entities_are_those_of_plain_spacy_in_any_batch(pipeline):
    texts = EXAMPLES[:6] + ODD
    expected = [analysis(pipeline(text)) for text in texts]
    assert fast_pipeline.is_known(pipeline)
    fast = FastPipeline(pipeline)
    assert list(map(analysis, fast(texts))) == expected
    assert list(map(analysis, fast(texts[::-1]))) == expected[::-1]
    assert [analysis(fast([text])[0]) for text in ODD] == expected[-len(ODD) :]


@pytest.mark.parametrize("chunk_tokens", [3, 512])
def test_the_table_and_the_chunks_change_no_vector(pipeline, monkeypatch, chunk_tokens):
    monkeypatch.setattr(fast_pipeline, "_CHUNK_TOKENS", chunk_tokens)
    model = pipeline.get_pipe("tok2vec").model
    documents = [pipeline.make_doc(text) for text in ODD]
    found = fast_pipeline._Tok2Vec(model, pipeline.vocab)(documents)
    for document, vectors in zip(documents, found, strict=True):
        assert abs(vectors - model.predict([document])[0]).max() < 1e-3


def test_the_table_holds_each_distinct_token_of_one_batch_and_no_other_attribute():
    make_doc, attributes = spacy.blank("en").make_doc, [spacy.attrs.ORTH, spacy.attrs.SPACY]
    assert len(TokenTable.of([make_doc("many other words")], attributes)) == 3
    table = TokenTable.of([make_doc("cough cough cough"), make_doc("cough fever")], attributes)
    assert len(table) == 3
    assert table.to_array(["SPACY"])[table.rows].ravel().tolist() == [1, 1, 0, 1, 0]
    with pytest.raises(ValueError, match="not in list"):
        table.to_array(["NORM"])


def test_a_batch_and_so_its_table_is_bounded():
    long_notes = [" ".join(["word"] * words) for words in range(2_000, 2_030)]
    batches = list(entities._batches(long_notes + NOTES))
    assert sorted(text for batch in batches for text in batch.texts) == sorted(long_notes + NOTES)
    assert max(batch.tokens for batch in batches) < 12_000 + 2_030
    assert max(len(batch.texts) for batch in batches) == 40


def test_it_uses_one_thread_and_leaves_the_process_as_it_was(official_shape, monkeypatch):
    def threads():
        return {pool["num_threads"] for pool in threadpoolctl.threadpool_info() if pool["user_api"] == "blas"}

    pipeline, during = load_pipeline(official_shape.folder), []
    monkeypatch.setattr(fast_pipeline._Annotator, "__call__", lambda self, documents: during.append(threads()))
    with threadpoolctl.threadpool_limits(2):
        before = threads()
        FastPipeline(pipeline)(NOTES[:4])
        assert during == [{1}, {1}] and threads() == before
    assert all(node.ops.use_blis for _, component in pipeline.pipeline for node in component.model.walk())
    assert spacy.blank("en").add_pipe("ner").model.ops.use_blis


def test_only_three_notes_go_through_plain_spacy(official_shape, monkeypatch):
    expected, seen, real = plain_entities(official_shape, NOTES), [], spacy.Language.__call__
    monkeypatch.setattr(spacy.Language, "__call__", lambda self, text: seen.append(text) or real(self, text))
    monkeypatch.setattr(spacy.Language, "pipe", None)
    assert EntityFinder(official_shape, Options(workers=1)).find(NOTES, "") == expected
    assert len(seen) == 3


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize("fault", ["differs", "raises"])
def test_after_a_fault_every_note_takes_the_plain_path(official_shape, monkeypatch, fault, workers):
    real = FastPipeline.__call__

    def faulty(self, texts):
        if fault == "raises" and len(texts) < 40:  # the last batch
            raise AttributeError
        documents = real(self, texts)
        for text, document in zip(texts, documents, strict=True):
            if text not in spared:
                document.ents = []
        return documents

    # Only the last check can see the fault, when other batches have their wrong answers already.
    checked = sorted(entities._notes_to_check(list(entities._batches(NOTES))))
    spared = checked if fault == "raises" else checked[1:]
    monkeypatch.setattr(FastPipeline, "__call__", faulty)
    found = EntityFinder(official_shape, Options(workers=workers)).find(NOTES, "")
    assert found == plain_entities(official_shape, NOTES)


def test_an_unknown_architecture_takes_the_plain_path(official_shape, tmp_path, monkeypatch):
    pipeline = load_pipeline(official_shape.folder)
    config = pipeline.config.interpolate()
    encode = config["components"]["ner"]["model"]["tok2vec"]["encode"]
    encode["@architectures"] = "spacy.MishWindowEncoder.v2"
    del encode["maxout_pieces"]
    assert not fast_pipeline.is_known(spacy.util.load_model_from_config(config))
    assert fast_pipeline.is_known(spacy.util.load_model_from_config(pipeline.config))

    with_ruler = spacy.util.load_model_from_config(pipeline.config).from_bytes(pipeline.to_bytes())
    with_ruler.add_pipe("entity_ruler").add_patterns([{"label": "ENTITY", "pattern": "visit"}])
    with_ruler.to_disk(tmp_path)
    model, calls = find_model(str(tmp_path)), []
    monkeypatch.setattr(FastPipeline, "__init__", lambda self, pipeline: calls.append(pipeline))
    assert EntityFinder(model, Options(workers=1)).find(NOTES[:5], "") == plain_entities(model, NOTES[:5])
    assert not calls


@pytest.mark.parametrize("library", ["spacy", "thinc"])
def test_another_series_of_a_library_is_unknown(official_shape, monkeypatch, library):
    pipeline = load_pipeline(official_shape.folder)
    monkeypatch.setattr(f"{library}.about.__version__", "9.0.0")
    assert not fast_pipeline.is_known(pipeline)

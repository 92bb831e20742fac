"""Tables that other processes read come back packed, and give what one process gives."""

import pickle
import random

import pytest

import speechboard
from speechboard.core import parallel
from speechboard.core.packed_texts import PackedTexts, in_order_of
from support import GENERAL, clip, files_in, table, write

forks = pytest.mark.skipif(not parallel.CAN_FORK, reason="tables are shared out only on Linux")


@pytest.mark.parametrize("size", [0, 1, 2, 3000])
def test_packed_texts_read_like_their_dict(size):
    draw = random.Random(size)
    texts = {f"në{number}": "".join(draw.choices("ab ŋ𐎟\n\t", k=draw.choice([0, 0, 1, 40]))) for number in range(size)}
    packed = pickle.loads(pickle.dumps(PackedTexts(texts)))
    assert (len(packed), list(packed), list(packed.values())) == (size, list(texts), list(texts.values()))
    assert packed == texts == {name: packed[name] for name in texts}
    assert "other" not in packed and packed.get("other", "") == ""


@pytest.mark.parametrize("pack_references", [dict, PackedTexts])
@pytest.mark.parametrize("pack_predictions", [dict, PackedTexts])
def test_predictions_pair_by_name(pack_references, pack_predictions):
    references = pack_references({"1": "a", "2": "b"})
    assert in_order_of(references, pack_predictions({"1": "x", "2": "y"})) == ["x", "y"]
    assert in_order_of(references, pack_predictions({"2": "y", "1": "x"})) == ["x", "y"]
    assert in_order_of(references, pack_predictions({"2": "y"})) == ["", "y"]


@pytest.fixture
def untidy(tmp_path, monkeypatch):
    monkeypatch.setattr(parallel, "_BYTES_WORTH_FORKING", 0)
    with_speakers = "".join(f"{clip('bew', number)}\tsa ko {number}\ts{number % 3}\n" for number in range(1, 10))
    files = {
        "ref/aln.tsv": table("aln", ["Ba ko ti", 'sa "në"', "", "mu mu"]),
        "ref/bew.tsv": f"audio_file\tsentence\tspeaker\n{with_speakers}",
        "ref/baseline/aln.tsv": table("aln", ["ba ko", "sa"]),
        "ref/baseline/bew.tsv": table("bew", ["sa"] * 9),
        f"own/{GENERAL}/aln.tsv": table("aln", ["ba ko ti", "?!", "<unk> x"]) + "other.mp3\ta\n",
        f"own/{GENERAL}/bew.csv": table("bew", ["sako 1"] * 9).replace("\t", ","),
        "own/small-model/aln.tsv": table("aln", ["sa në", ""], first=2),
    }
    return write(tmp_path, files)


@forks
@pytest.mark.parametrize("command", [speechboard.score, speechboard.explore])
def test_results_are_the_same_when_other_processes_read(untidy, command):
    for workers in (1, 2):
        done = command("asr", untidy / "own", reference=untidy / "ref", output=untidy / f"{workers}", workers=workers)
    assert files_in(untidy / "1") == files_in(untidy / "2")
    result = done.systems[0].result if command is speechboard.explore else done
    assert isinstance(result.evaluation.reference.subsets["aln"], PackedTexts)
    assert isinstance(result.evaluation.submission.parts[f"{GENERAL}/aln"], PackedTexts)
    assert result.scores["coverage"] == 12 / 13  # the small model's table has the clip that is only signs in the other
    assert result.items["prediction"].tolist()[:2] == ["ba ko ti", "?!"]


@forks
@pytest.mark.parametrize(
    ("side", "failure"), [("ref", speechboard.SetupError), (f"own/{GENERAL}", speechboard.Refused)]
)
def test_problems_are_the_same_when_other_processes_read(untidy, side, failure):
    write(untidy / side, {"aln.tsv": b"\xff", "bxk.tsv": table("bxk", ["a"]) + table("bxk", ["b"])})
    messages = []
    for workers in (1, 2):
        with pytest.raises(failure, match="not-utf8") as raised:
            speechboard.score("asr", untidy / "own", reference=untidy / "ref", workers=workers)
        messages.append(str(raised.value))
    assert messages[0] == messages[1]


@forks
def test_answers_keep_their_order_when_the_largest_start_first():
    assert list(parallel.parallel_map(str, [1, 2, 3, 4], workers=2, sizes=[1, 9, 3, 5])) == ["1", "2", "3", "4"]

"""The ASR kit's baseline, as a command and as a system that is handed in."""

import csv
import importlib.util
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from speechboard.kinds.asr.organiser.kit.baseline.transcriber.audio import pieces
from speechboard.kinds.asr.organiser.kit.baseline.transcriber.journal import journal_path, read_journal
from speechboard.kinds.asr.organiser.kit.baseline.transcriber.recogniser import find_adapter
from support import GENERAL, SMALL_EDITION, Run, baselines, cli, clip, python, table, unzipped, write

MODEL = os.environ.get("SPEECHBOARD_TEST_SPEECH_MODEL")
OPENING, ENDING = "The weather is very nice today", "Thank you very much for your help"
ALPHABETS = {"eng": "abcdefgh", "ell": "αβγδεζηθικ", "tob": "qrstuv"}

needs_libraries = pytest.mark.skipif(
    not all(importlib.util.find_spec(name) for name in ("transformers", "torch", "soundfile", "soxr")),
    reason="it needs the baseline's requirements",
)


def starting_kit(folder, texts):
    reference = write(folder / "ref", {"aln.tsv": table("aln", texts), "baseline.tsv": baselines(aln=1)})
    write(folder, {"challenge.yaml": SMALL_EDITION})
    cli("bundle", folder, f"--reference=dev={reference}", "--output", folder / "b.zip").ok()
    return write(folder / "bundle", unzipped(folder / "b.zip")) / "starting_kit/dev"


def texts_in(path):
    with path.open(encoding="utf-8", newline="") as stream:
        return dict(list(csv.reader(stream, delimiter="\t"))[1:])


def rerun(system, audio, output):
    """Call run.sh with an empty home, so that no cached model can help."""
    environment = {"PATH": f"{Path(sys.executable).parent}:{os.defpath}", "HOME": str(write(output / ".home", {}))}
    command = ["sh", "run.sh", audio, output]
    done = subprocess.run(command, cwd=system, env=environment, capture_output=True, text=True)
    return Run(done.returncode, done.stdout, done.stderr)


def assert_rerun_is_equal(system, clips, submission, folder):
    """Rerun a read-only copy of a system on the clips of each language, renamed into the opposite order."""
    copy = shutil.move(system, folder / "handed-in")
    for path in [copy, *copy.rglob("*")]:
        path.chmod(0o555)
    names = {}
    for code, paths in clips.items():
        for index, path in enumerate(reversed(paths)):
            names[path] = f"x{index}{path.suffix}"
            write(folder / "renamed" / code, {names[path]: path.read_bytes()})
    files_before = set(copy.rglob("*"))
    rerun(copy, folder / "renamed", folder / "again").ok()
    assert set(copy.rglob("*")) == files_before
    for code, paths in clips.items():
        first = texts_in(submission / GENERAL / f"{code}.tsv")
        assert texts_in(folder / "again" / GENERAL / f"{code}.tsv") == {names[path]: first[path.name] for path in paths}
    return copy


def tiny_mms(folder):
    """Save MMS's architecture and files with random weights, in which each adapter writes its own alphabet."""
    import torch
    import transformers
    from safetensors.torch import save_file

    vocabularies = {}
    for code, letters in ALPHABETS.items():
        tokens = ["<pad>", "<s>", "</s>", "<unk>", "|", *letters]
        vocabularies[code] = {token: index for index, token in enumerate(tokens)}
    write(folder, {"vocab.json": json.dumps(vocabularies)})
    sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}
    layers = {"adapter_attn_dim": 16, "do_stable_layer_norm": True, "feat_extract_norm": "layer", "conv_dim": [8] * 7}
    torch.manual_seed(0)
    for code in ("ell", "tob", "eng"):
        config = transformers.Wav2Vec2Config(vocab_size=len(vocabularies[code]), **sizes, **layers)
        model = transformers.Wav2Vec2ForCTC(config)
        model.lm_head.bias.data[1:4] = -100
        save_file(model._get_adapters(), folder / f"adapter.{code}.safetensors")
    model.save_pretrained(folder)
    tokenizer = transformers.Wav2Vec2CTCTokenizer(folder / "vocab.json", target_lang="eng")
    transformers.Wav2Vec2Processor(transformers.Wav2Vec2FeatureExtractor(), tokenizer).save_pretrained(folder)
    return folder


@pytest.fixture(scope="module")
def mms(tmp_path_factory):
    """Return a kit with a tiny MMS model, and noise for two languages that have an adapter and one that has none."""
    import soundfile

    kit = starting_kit(tmp_path_factory.mktemp("mms"), ["a"])
    tiny_mms(kit / "mms")
    noise = np.random.default_rng(0)
    for code in ("el-CY", "sco", "tob"):
        write(kit / "tables" / GENERAL, {f"{code}.tsv": table(code, ["", ""])})
        for number in (1, 2):
            soundfile.write(write(kit / "corpus", {}) / clip(code, number), noise.uniform(-1, 1, 16_000), 16_000)
    return kit


def run_mms(kit, output, *options):
    command = ("baseline/transcribe.py", "corpus", "--model", "mms", "--templates", "tables", "--output", output)
    return python(*command, *options, cwd=kit)


def assert_written_in(alphabet, path):
    for text in texts_in(path).values():
        assert text and set(text) <= set(f"{ALPHABETS[alphabet]} ")


def test_long_audio_is_cut_in_pauses_and_nothing_is_lost():
    audio = np.ones(70 * 16_000, "f")
    audio[25 * 16_000 : 25 * 16_000 + 1600] = 0
    lengths = [len(piece) for piece in pieces(audio, 16_000)]
    assert lengths[0] == 25 * 16_000 + 800 and max(lengths) <= 30 * 16_000 and sum(lengths) == len(audio)


def test_a_journal_cut_short_keeps_its_whole_lines(tmp_path):
    assert read_journal(write(tmp_path, {"j": '\n["a", "ba"]\n["b", "k\n["c", ""]'}) / "j") == {"a": "ba", "c": ""}


def test_a_run_resumes_only_with_the_same_weights_and_adapter(tmp_path):
    model = write(tmp_path, {"model.safetensors": "weights"})
    first = journal_path(tmp_path, str(model), None, "ell")
    assert journal_path(tmp_path, str(model), None, "ell") == first
    assert journal_path(tmp_path, str(model), None, None) != first
    os.utime(model / "model.safetensors", (1, 1))
    assert journal_path(tmp_path, str(model), None, "ell") != first


@pytest.mark.parametrize(
    ("code", "adapter"), [("el-CY", "ell"), ("tob", "tob"), ("en-GB", "en-GB"), ("en", "eng"), ("aln", None)]
)
def test_a_language_gets_only_its_own_adapter(code, adapter):
    assert find_adapter(code, ["ell", "eng", "en-GB", "sqi", "tob"]) == adapter


@needs_libraries
def test_mms_takes_each_languages_adapter_and_hands_in_only_those(mms, tmp_path):
    run = run_mms(mms, tmp_path / "mine", "--save-system", tmp_path / "system").ok()
    assert "no adapter for sco" in run.err and not (tmp_path / f"mine/{GENERAL}/sco.tsv").exists()
    assert_written_in("ell", tmp_path / f"mine/{GENERAL}/el-CY.tsv")
    assert_written_in("tob", tmp_path / f"mine/{GENERAL}/tob.tsv")
    adapters = {path.name for path in (tmp_path / "system/model").glob("adapter.*")}
    assert adapters == {"adapter.ell.safetensors", "adapter.tob.safetensors"}

    clips = {code: sorted((mms / "corpus").glob(f"*{code}*")) for code in ("el-CY", "tob")}
    system = assert_rerun_is_equal(tmp_path / "system", clips, tmp_path / "mine", tmp_path)
    write(tmp_path / "renamed/tob", {"x0.mp3": "damaged since the first run"})
    failed = rerun(system, tmp_path / "renamed", tmp_path / "failed")
    assert failed.status == 1 and "x0.mp3 can't be transcribed" in failed.err
    assert "no folder of clips" in rerun(system, mms / "corpus", tmp_path / "failed").err


@needs_libraries
def test_mms_takes_a_forced_adapter_that_it_has(mms, tmp_path):
    refused = run_mms(mms, tmp_path / "mine", "--language", "xyz")
    assert refused.status == 1 and "no adapter for xyz" in refused.err and not (tmp_path / "mine").exists()
    run_mms(mms, tmp_path / "mine", "--language", "tob").ok()
    assert_written_in("tob", tmp_path / f"mine/{GENERAL}/sco.tsv")
    assert_written_in("tob", tmp_path / f"mine/{GENERAL}/el-CY.tsv")


@needs_libraries
def test_a_run_that_transcribes_nothing_fails(mms, tmp_path):
    write(tmp_path, {clip("tob", 1): "not audio"})
    run = python("baseline/transcribe.py", tmp_path, "--model", "mms", "--templates", "tables", cwd=mms)
    assert run.status == 1 and "No clip could be transcribed" in run.err


def test_a_system_is_never_saved_over_a_folder(tmp_path):
    kit = starting_kit(tmp_path, ["a"])
    assert (kit / "baseline/run.sh").exists() and (kit / "baseline/Dockerfile").exists()
    run = python("baseline/transcribe.py", "corpus", "--save-system", "example", cwd=kit)
    assert run.status == 2 and "example exists" in run.err


@pytest.mark.skipif(
    not (MODEL and shutil.which("espeak-ng") and importlib.util.find_spec("transformers")),
    reason="it needs espeak-ng, the baseline's requirements and SPEECHBOARD_TEST_SPEECH_MODEL",
)
def test_from_synthesised_speech_to_a_scored_submission(tmp_path):
    import soundfile

    def spoken(text):
        subprocess.run(["espeak-ng", "-v", "en-us", "-s", "130", "-w", tmp_path / "s.wav", text], check=True)
        return soundfile.read(tmp_path / "s.wav")

    (opening, rate), (ending, _) = spoken(OPENING), spoken(ENDING)
    audio = write(tmp_path / "corpus/audios", {clip("aln", 3): b"not audio"})
    soundfile.write(audio / clip("aln", 1), opening, rate)
    soundfile.write(audio / clip("aln", 2), np.concatenate([opening, np.zeros(29 * rate), ending]), rate)
    kit = starting_kit(tmp_path, [OPENING, f"{OPENING} {ENDING}", ""])
    reference = tmp_path / "ref"

    command = ("baseline/transcribe.py", audio.parent, "--model", MODEL, "--language", "en", "--output", "mine")
    assert "stays blank" in python(*command, cwd=kit).ok().err
    assert "2 of 3 clips were done before" in python(*command, "--save-system", "system", cwd=kit).ok().err
    long_clip = (kit / f"mine/{GENERAL}/aln.tsv").read_text().lower().splitlines()[2]
    assert "today" in long_clip and "your help" in long_clip
    python("kit.py", "pack", "mine", cwd=kit).ok()
    run = cli("score", "asr", kit / "submission.zip", "--reference", reference, "--normalise", "lowercase", "--json")
    assert run.scores["task1_wer"] < 0.7  # the smallest Whisper mishears a robot's voice
    assert_rerun_is_equal(kit / "system", {"aln": sorted(audio.iterdir())}, kit / "mine", tmp_path)

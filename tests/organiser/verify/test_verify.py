import json
import math
import os
import pickle
import re
import shlex
import struct
from pathlib import Path

import gguf
import numpy as np
import pytest

from support import GENERAL, LIGHT, SMALL, baselines, cli, declaration, jsonl, read_json, table, write, zipped


def sparse(path, size, start=b""):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as stream:
        stream.write(start)
        stream.truncate(size)
    return path


def safetensors(path, tensors, dtype="BF16"):
    header, end = {"__metadata__": {"format": "pt"}}, 0
    for name, shape in tensors.items():
        size = math.prod(shape) * {"BF16": 2, "I32": 4, "U8": 1}[dtype]
        header[name] = {"dtype": dtype, "shape": shape, "data_offsets": [end, end + size]}
        end += size
    data = json.dumps(header).encode()
    return sparse(path, 8 + len(data) + end, struct.pack("<Q", len(data)) + data)


@pytest.fixture
def verify(fresh):
    def verify(name, *flags, files=None):
        output = fresh()
        run = cli(
            "verify", name, zipped(fresh(".zip"), files or {"s.jsonl": jsonl({"1": "x"})}), *flags, "--output", output
        )
        (path,) = output.glob("verdict*")
        checks = read_json(path)["checks"].values()
        check = max(checks, key=lambda check: ["pass", "inconclusive", "fail"].index(check["status"]))
        assert run.status == (check["status"] != "pass") and check["reason"] in run.out
        return check

    return verify


@pytest.mark.parametrize(("size", "status"), [(499_999_989, "pass"), (499_999_990, "fail")])
def test_a_hub_cache_is_measured_through_its_links_and_once(verify, tmp_path, size, status):
    cache = tmp_path / "models--a--b"
    sparse(cache / "blobs/f00d", size)
    snapshot = write(cache / "snapshots/main", {"config.json": "0123456789"})
    (snapshot / "model.bin").symlink_to("../../blobs/f00d")
    (snapshot / "loop").symlink_to(".")
    for root in (cache, snapshot):
        check = verify("asr", "--model", root)
        assert (check["status"], check["details"]["bytes"], check["disqualifies"]) == (status, size + 10, False)
        assert check["loses"] == ["task3"] * (status == "fail")


@pytest.mark.parametrize(
    "files",
    [
        {},
        {"config.json": "{}"},
        {"model.bin": "version https://git-lfs.github.com/spec/v1"},
        {"adapter_model.bin": "x"},
    ],
)
def test_a_small_model_that_isnt_all_there_doesnt_pass(verify, tmp_path, files):
    assert verify("asr", "--model", write(tmp_path / "model", files))["status"] == "inconclusive"


@pytest.mark.parametrize(("extra", "status"), [(0, "pass"), (1, "fail")])
def test_parameters_are_summed_over_shards_and_models(verify, tmp_path, extra, status):
    for shard in (1, 2):
        safetensors(tmp_path / f"llm/model-0000{shard}-of-00002.safetensors", {f"layer{shard}": [50_000, 50_000]})
    safetensors(tmp_path / "encoder/model.safetensors", {"layer1": [10**9 + extra], "position_ids": [1, 512]})
    write(tmp_path / "llm", {"training_args.bin": "x"})
    check = verify(LIGHT, "--model", tmp_path / "llm", "--model", tmp_path / "encoder")
    assert (check["status"], check["details"]["parameters"]) == (status, 6 * 10**9 + extra)
    assert check["disqualifies"] == (status == "fail")


def test_gguf_counts_weights_and_not_bytes(verify, tmp_path):
    writer = gguf.GGUFWriter(tmp_path / "model.gguf", "llama")
    writer.add_array("tokenizer.ggml.tokens", ["a", "bc"])
    writer.add_array("tokenizer.ggml.scores", [0.5, 1.5])
    kind = gguf.GGMLQuantizationType.Q4_0
    writer.add_tensor("packed", gguf.quants.quantize(np.ones((8, 64), "f"), kind), raw_dtype=kind)
    writer.add_tensor("plain", np.ones(10, "f"))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    check = verify(LIGHT, "--model", tmp_path / "model.gguf")
    assert (check["status"], check["details"]["parameters"]) == ("pass", 522)
    os.truncate(tmp_path / "model.gguf", (tmp_path / "model.gguf").stat().st_size - 30)
    for challenge in (LIGHT, "asr"):
        check = verify(challenge, "--model", tmp_path / "model.gguf")
        assert check["status"] == "inconclusive" and "cut short" in check["reason"]


def test_a_damaged_count_in_a_gguf_header_ends_with_the_file(verify, tmp_path):
    header = b"GGUF" + struct.pack("<IQQQ1sIIQ", 3, 0, 1, 1, b"k", 9, 0, 2**60)
    assert verify(LIGHT, "--model", write(tmp_path / "m", {"model.gguf": header}))["status"] == "inconclusive"


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


UNTELLABLE = {
    "pickle": lambda folder: write(folder, {"pytorch_model.bin": pickle.dumps(Trap(folder / "opened"))}),
    "packed": lambda folder: safetensors(folder / "model.safetensors", {"a.qweight": [8, 8]}, "I32"),
    "packed quantised": lambda folder: safetensors(folder / "model.safetensors", {"a.weight": [64, 1]}, "U8"),
    "adapter": lambda folder: safetensors(folder / "tuned.safetensors", {"a.lora_A.weight": [8, 8]}),
    "shards": lambda folder: safetensors(folder / "model-00001-of-00002.safetensors", {"a": [8]}),
    "can't be read": lambda folder: write(folder, {"model.safetensors": b"\xff" * 20, "model.gguf": b"GGUF\3\0\0\0"}),
    "second copy": lambda folder: [safetensors(folder / f"{name}.safetensors", {"a": [4 * 10**9]}) for name in "ab"],
}


@pytest.mark.parametrize("cause", UNTELLABLE)
def test_where_headers_cant_tell_nothing_passes_and_nobody_is_punished(verify, tmp_path, cause):
    UNTELLABLE[cause](tmp_path / "model")
    check = verify(LIGHT, "--model", tmp_path / "model")
    assert (check["status"], check["disqualifies"]) == ("inconclusive", False)
    assert cause in check["reason"] and not (tmp_path / "model/opened").exists()


@pytest.mark.parametrize(("declared", "status"), [(5_540_000_000, "pass"), (3_000_000_000, "fail")])
def test_the_declaration_must_match(verify, tmp_path, declared, status):
    safetensors(tmp_path / "model/model.safetensors", {"a": [5_537_120_672]})
    write(tmp_path / "model", {"copy.bin": "x"})
    files = {"system.json": declaration(parameters=declared)}
    assert verify(LIGHT, "--model", tmp_path / "model", "--exclude", "*.bin", files=files)["status"] == status


# Half of the limit, in 16-bit parameters. Each layout below is made at this scale for both kinds of limit.
HALF = {"asr": 125_000_000, LIGHT: 3_000_000_000}
either_limit = pytest.mark.parametrize("challenge", HALF)


def git_clone(folder, n):
    weights = safetensors(folder / "model.safetensors", {"a": [n]})
    sparse(folder / ".git/lfs/objects/ab/cd/abcd", weights.stat().st_size)


def hard_link(folder, n):
    (folder / "best.safetensors").hardlink_to(safetensors(folder / "model.safetensors", {"a": [n]}))


@either_limit
@pytest.mark.parametrize("layout", [git_clone, hard_link])
def test_each_file_counts_once(verify, tmp_path, challenge, layout):
    layout(tmp_path / "m", HALF[challenge] * 3 // 2)
    assert verify(challenge, "--model", tmp_path / "m")["status"] == "pass"


def several_formats(folder, n):
    safetensors(folder / "model.safetensors", {"a": [n]})
    for name in ("pytorch_model.bin", "tf_model.h5", "flax_model.msgpack"):
        sparse(folder / name, 2 * n - 1000)


def voxtral(folder, n):
    safetensors(folder / "consolidated.safetensors", {"mm_whisper_embeddings.tok_embeddings.weight": [n]})
    shards = {f"language_model.{part}": f"model-0000{part}-of-00002.safetensors" for part in (1, 2)}
    for name, shard in shards.items():
        safetensors(folder / shard, {name: [n // 2 - 1000]})
    write(folder, {"model.safetensors.index.json": json.dumps({"weight_map": shards})})


def renamed(folder, n):
    for name in ("first", "second"):
        safetensors(folder / f"{name}.safetensors", {f"{name}.weight": [1000, n // 1000]})


def extracted_part(folder, n):
    encoder = {"encoder.weight": [1000, n * 2 // 5000]}
    safetensors(folder / "model.safetensors", encoder | {"decoder.weight": [2000, n * 3 // 10_000]})
    safetensors(folder / "encoder.safetensors", encoder)


def phi(folder, n):
    layer = "model.layers.0.mlp.down_proj"
    base = {f"{layer}.base_layer.weight": [n // 2], f"{layer}.lora_A.speech.weight": [n // 2]}
    safetensors(folder / "model.safetensors", base)
    adapter = {f"base_model.model.{layer}.lora_A.weight": [n // 2]}
    safetensors(folder / "speech-lora/adapter_model.safetensors", adapter)


def checkpoints(folder, n):
    for name in ("model.safetensors", "checkpoint-500/model.safetensors"):
        safetensors(folder / name, {"a": [n]})
    sparse(folder / "checkpoint-500/optimizer.pt", 4 * n)


def omni(folder, n):
    safetensors(folder / "model.safetensors", {"thinker.a": [n], "talker.a": [n // 2], "code2wav.a": [8]})


@either_limit
@pytest.mark.parametrize("layout", [several_formats, voxtral, renamed, extracted_part, phi, checkpoints, omni])
def test_possible_copies_matter_only_where_they_decide(verify, tmp_path, challenge, layout):
    half = HALF[challenge]
    for name, parameters in {"small": half // 100, "fits": half * 3 // 2, "large": half * 5 // 2}.items():
        layout(tmp_path / name, parameters)
    assert verify(challenge, "--model", tmp_path / "small")["status"] == "pass"
    assert verify(challenge, "--model", tmp_path / "large")["status"] == "fail"
    check = verify(challenge, "--model", tmp_path / "fits")
    assert (check["status"], check["disqualifies"], check["loses"]) == ("inconclusive", False, [])
    advised = shlex.split(" ".join(re.findall(r"--exclude\S* [^\s,]+", check["reason"])))
    assert verify(challenge, "--model", tmp_path / "fits", *advised)["status"] == "pass"


@either_limit
def test_weights_that_are_no_copies_add_up(verify, tmp_path, challenge):
    n = HALF[challenge] * 3 // 2
    for name, width in {"encoder": 1000, "decoder": 4000}.items():
        safetensors(tmp_path / f"parts/{name}.safetensors", {name: [width, n // width]})
        safetensors(tmp_path / f"twins/{name}/model.safetensors", {"a": [n]})
    write(tmp_path / "parts", {"mel_filters.npz": "x"})
    assert verify(challenge, "--model", tmp_path / "parts")["status"] == "fail"
    assert verify(challenge, "--model", tmp_path / "twins")["status"] == "inconclusive"
    assert verify(challenge, "--model", tmp_path / "twins", "--model", tmp_path / "twins/encoder")["status"] == "fail"
    assert verify(challenge, "--model", tmp_path / "twins", "--exclude", "encoder/")["status"] == "pass"


@pytest.mark.parametrize(("size", "status"), [(2 * 10**6, "pass"), (6 * 10**8, "inconclusive")])
@pytest.mark.parametrize("name", ["vad.onnx", "tokenizer.bin", "optimizer.pt"])
def test_a_file_without_a_header_counts_by_its_size_and_not_its_name(verify, tmp_path, name, size, status):
    safetensors(tmp_path / "m/model.safetensors", {"a": [5 * 10**9]})
    sparse(tmp_path / "m" / name, size)
    assert verify(LIGHT, "--model", tmp_path / "m")["status"] == status


MMS_ADAPTER = {"wav2vec2.encoder.layers.0.adapter_layer.linear_1.weight": [2 * 10**6], "lm_head.weight": [8]}
INCOMPLETE = {
    "no weights": lambda folder: write(folder, {"config.json": "{}", "tokenizer.json": "x" * 2_000_000}),
    "without its base": lambda folder: safetensors(folder / "adapter.aln.safetensors", MMS_ADAPTER),
    "its base model": lambda folder: safetensors(folder / "adapter_model.safetensors", {"a.lora_A.weight": [10**6]}),
    "cut short": lambda folder: os.truncate(safetensors(folder / "model.safetensors", {"a": [10**10]}), 2 * 10**6),
    "is cut short": lambda folder: sparse(folder / "pytorch_model.bin", 2 * 10**6, b"PK\3\4"),
}


@either_limit
@pytest.mark.parametrize("cause", INCOMPLETE)
def test_an_incomplete_model_is_inconclusive(verify, tmp_path, challenge, cause):
    INCOMPLETE[cause](tmp_path / "m")
    check = verify(challenge, "--model", tmp_path / "m")
    assert check["status"] == "inconclusive" and cause in check["reason"]


LORA = {"base_model.model.q_proj.lora_A.weight": [8, 4096], "base_model.model.q_proj.lora_B.weight": [4096, 8]}
KENLM = b"mmap lm http://kheafield.com/code format version 5\n" + bytes(500_000)


@pytest.mark.parametrize(
    ("tensors", "files", "cause"),
    [
        ({"llm/adapter_model": LORA, "whisper/model": {"q_proj.weight": [1280, 1280]}}, {}, "without its base"),
        ({"adapter_model": LORA}, {"silero_vad.onnx": bytes(500_000)}, "without its base"),
        ({"adapter_model": LORA}, {"config.json": "{}", "model.bin": KENLM}, "without its base"),
        ({}, {"config.json": "{}", "language_model/5gram.bin": KENLM}, "no weights"),
        ({}, {"model.pt": "<!DOCTYPE html><title>Virus scan warning</title>"}, "web page"),
        ({"whisper/model": {"a": [8]}}, {"llm/config.json": '{"model_type": "llama"}'}, "llm has a config"),
        ({"lora/adapter_model": LORA, "llm/model": {"q_proj.weight": [4096, 4096]}}, {"lm/5gram.bin": KENLM}, ""),
        ({"lora/adapter_model": LORA}, {"llm/weights.bin": bytes(500_000), "llm/config.json": "{}"}, ""),
        ({"lora/adapter_model": LORA}, {"vad_model.bin": bytes(500_000)}, "without its base"),
        ({"model": {"a": [8]}}, {"pooling/config.json": "{}"}, ""),
        ({}, {"config.json": "{}", "training_args.bin": "x", "optimizer.pt": bytes(500_000)}, "no weights"),
    ],
)
def test_other_weights_dont_stand_in_for_missing_ones(verify, tmp_path, tensors, files, cause):
    for name, shapes in tensors.items():
        safetensors(tmp_path / f"m/{name}.safetensors", shapes)
    check = verify("asr", "--model", write(tmp_path / "m", files))
    assert check["status"] == ("inconclusive" if cause else "pass") and cause in check["reason"]


@either_limit
def test_a_trainers_folder_with_an_adapter_passes_beside_its_base(verify, tmp_path, challenge):
    safetensors(tmp_path / "base/model.safetensors", {"q_proj.weight": [4096, 4096]})
    adapter = safetensors(tmp_path / "tuned/adapter_model.safetensors", LORA)
    sparse(tmp_path / "tuned/training_args.bin", 5000)
    sparse(tmp_path / "tuned/optimizer.pt", 4 * adapter.stat().st_size)
    assert verify(challenge, "--model", tmp_path / "base", "--model", tmp_path / "tuned")["status"] == "pass"


@pytest.mark.parametrize(
    ("placeholder", "status"), [("nan", "inconclusive"), ("Error in {}", "inconclusive"), ("", "fail")]
)
def test_a_rerun_of_one_placeholder_disqualifies_nobody(verify, tmp_path, placeholder, status):
    texts = [f"{word} ba ko" for word in "abcdefghijklmnopqrst"]
    rerun = [placeholder.format(n) or f"{text} ti" for n, text in enumerate(texts)]
    again = write(tmp_path / "again", {f"{GENERAL}/aln.tsv": table("aln", rerun)})
    flags = ("--rerun", again, "--reference", write(tmp_path / "ref", {"aln.tsv": table("aln", texts)}))
    assert verify("asr", *flags, files={f"{GENERAL}/aln.tsv": table("aln", texts)})["status"] == status


def test_excluded_tensors_are_recorded(verify, tmp_path):
    omni(tmp_path / "m", 5 * 10**9)
    details = verify(LIGHT, "--model", tmp_path / "m", "--exclude-tensors", "talker.*")["details"]
    assert details["prefixes"] == {"thinker": 5 * 10**9, "talker": 25 * 10**8, "code2wav": 8}
    assert (details["parameters"], details["excluded_parameters"]) == (5 * 10**9 + 8, 25 * 10**8)
    assert details["excluded_tensors"] == ["talker.*"]
    upload = write(tmp_path / "upload", {"s.jsonl": jsonl({"1": "x"})})
    cli("verify", LIGHT, upload, "--model", tmp_path / "m", "--exclude-tensors", "talker").fails(2, "'talker.*'")
    cli("verify", LIGHT, upload, "--model", tmp_path / "m", "--exclude-tensors", "*").fails(2, "[no-tensor]")


def with_errors_in(clips):
    return table("aln", [("x " if n in clips else "a ") + "b c d e f g h i j" for n in range(400)])


@pytest.mark.parametrize(
    ("submitted", "rerun", "status", "cause"),
    [
        (range(50), range(50), "pass", "0 clips differ"),
        (range(50), range(10, 60), "pass", "20 clips differ"),
        (range(40), range(50), "fail", "post-editing"),
        (range(80), range(50), "fail", "tolerance of 0.005"),
    ],
)
def test_a_rerun(verify, tmp_path, submitted, rerun, status, cause):
    reference = write(tmp_path / "ref", {"aln.tsv": with_errors_in(())})
    again = write(tmp_path / "again", {f"{GENERAL}/aln.tsv": with_errors_in(rerun)})
    check = verify(
        "asr", "--rerun", again, "--reference", reference, files={f"{GENERAL}/aln.tsv": with_errors_in(submitted)}
    )
    assert (check["status"], check["disqualifies"]) == (status, status == "fail")
    assert cause in check["reason"]
    assert len(check["details"]["differences"]) == len(set(submitted) ^ set(rerun))


@pytest.mark.parametrize(
    ("blanks", "errors", "status"),
    [
        (400, 0, "inconclusive"),
        (300, 100, "inconclusive"),
        (40, 0, "inconclusive"),
        (1, 0, "pass"),
        (40, 100, "fail"),
    ],
)
def test_blanks_in_a_rerun_disqualify_nobody(verify, tmp_path, blanks, errors, status):
    right, wrong = "a b c d e f g h i j", "x b c d e f g h i j"
    reference = write(tmp_path / "ref", {"aln.tsv": with_errors_in(())})
    texts = [""] * blanks + [wrong] * errors + [right] * (400 - blanks - errors)
    again = write(tmp_path / "again", {f"{GENERAL}/aln.tsv": table("aln", texts)})
    files = {f"{GENERAL}/aln.tsv": with_errors_in(())}
    assert verify("asr", "--rerun", again, "--reference", reference, files=files)["status"] == status


VARIED = [f"ba ko {'ti' * n}" for n in range(1, 21)]


@pytest.fixture
def compare(verify, fresh):
    def compare(rerun, *flags, submitted=VARIED):
        reference = write(fresh(), {"aln.tsv": table("aln", VARIED)})
        again = write(fresh(), {f"{GENERAL}/aln.tsv": table("aln", rerun)})
        files = {f"{GENERAL}/aln.tsv": table("aln", submitted)}
        return verify("asr", "--rerun", again, "--reference", reference, *flags, files=files)

    return compare


@pytest.mark.parametrize(
    "text", ["ERROR: CUDA out of memory.", "thank you", "无法加载{}.mp3文件", "no room for {} MiB"]
)
def test_a_text_is_doubtful_for_recurring_and_not_for_what_it_says(compare, text):
    twice = compare([text.format(1), text.format(22), *VARIED[2:]])
    assert twice["status"] == "inconclusive" and "--accept-rerun" in twice["reason"]
    assert f'"{text.format(1)}" for 2 clips' in twice["reason"]
    assert compare([text.format(1), *VARIED[1:]])["status"] == "fail"


def test_sentences_without_spaces_are_not_one_text_for_having_digits(compare):
    assert compare(["今天是3号", "他有5本书", *VARIED[2:]])["status"] == "fail"


def test_a_text_that_always_replaces_the_same_one_is_not_doubtful(compare):
    assert compare(VARIED[:1] * 2 + VARIED[2:], submitted=["ya"] * 2 + VARIED[2:])["status"] == "fail"


@pytest.mark.parametrize(("text", "shown"), [("thank you", '"thank you" for'), ("", "a blank for")])
@pytest.mark.parametrize("count", [4, 15])
def test_an_accepted_rerun_counts_as_it_is(compare, text, shown, count):
    rerun = [text] * count + VARIED[count:]
    doubted, accepted = compare(rerun), compare(rerun, "--accept-rerun")
    assert (doubted["status"], doubted["disqualifies"]) == ("inconclusive", False) and shown in doubted["reason"]
    assert (accepted["status"], accepted["disqualifies"]) == ("fail", True)
    assert shown in accepted["details"]["accepted"] and shown not in accepted["reason"]


def test_a_doubt_that_decides_nothing_changes_nothing(compare):
    assert compare(["thank you"] * 2 + VARIED[2:], "--tolerance", 0.2)["status"] == "pass"
    assert compare(["thank you"] * 2 + [f"{text} eh" for text in VARIED[2:]])["status"] == "fail"
    mostly_silent = ["thank you"] * 15 + VARIED[15:]
    assert compare(mostly_silent, submitted=mostly_silent)["status"] == "pass"


def test_a_rerun_doesnt_pass_by_its_doubtful_texts(compare):
    """The blanks cost what the other texts gain."""
    submitted = [VARIED[0], "x", *VARIED[2:]]
    assert compare(["", *VARIED[1:]], submitted=submitted)["status"] == "inconclusive"
    assert compare(["", *VARIED[1:]], "--accept-rerun", submitted=submitted)["status"] == "pass"


def test_a_doubtful_text_is_shown_short_and_cant_drive_the_terminal(compare):
    reason = compare(["\x1b[Kgone " + "far " * 200] * 2 + VARIED[2:])["reason"]
    assert "gone" in reason and "\x1b" not in reason and len(reason) < 600


def test_one_clip_in_two_folders_is_no_recurring_text(verify, tmp_path):
    reference = write(tmp_path / "ref", {"aln.tsv": table("aln", VARIED), "baseline.tsv": baselines(aln=0.5)})
    heard = table("aln", ["thank you", *VARIED[1:]])
    again = write(tmp_path / "again", {f"{GENERAL}/aln.tsv": heard, f"{SMALL}/aln.tsv": heard})
    files = {f"{GENERAL}/aln.tsv": table("aln", VARIED), f"{SMALL}/aln.tsv": table("aln", ["ba ko", *VARIED[1:]])}
    assert verify("asr", "--rerun", again, "--reference", reference, files=files)["status"] == "fail"


def test_a_broken_language_hides_no_edits_in_another(verify, tmp_path):
    reference = write(tmp_path / "ref", {f"{code}.tsv": table(code, VARIED) for code in ("aln", "bew")})
    rerun = {"aln": ["nan"] * 20, "bew": [f"{text} eh" for text in VARIED]}
    again = write(tmp_path / "again", {f"{GENERAL}/{code}.tsv": table(code, texts) for code, texts in rerun.items()})
    files = {f"{GENERAL}/{code}.tsv": table(code, VARIED) for code in rerun}
    assert verify("asr", "--rerun", again, "--reference", reference, files=files)["status"] == "fail"


def test_missing_rows_cant_be_accepted(compare):
    check = compare(VARIED[:10], "--accept-rerun")
    assert check["status"] == "inconclusive" and "lacks clips" in check["reason"]


def test_one_placeholder_in_each_language_disqualifies_nobody(verify, tmp_path):
    texts = {code: [f"ba {code} {'ti' * n}" for n in range(1, 4)] for code in ("aln", "bew", "cgg")}
    reference = write(tmp_path / "ref", {f"{code}.tsv": table(code, own) for code, own in texts.items()})
    broken = {f"{GENERAL}/{code}.tsv": table(code, ["Bad audio", *own[1:]]) for code, own in texts.items()}
    files = {f"{GENERAL}/{code}.tsv": table(code, own) for code, own in texts.items()}
    flags = ("--rerun", write(tmp_path / "again", broken), "--reference", reference)
    assert verify("asr", *flags, files=files)["status"] == "inconclusive"


def test_a_partial_rerun_disqualifies_nobody(verify, tmp_path):
    reference = write(tmp_path / "ref", {"aln.tsv": with_errors_in(()), "baseline.tsv": baselines(aln=0.5)})
    small = {f"{SMALL}/aln.tsv": with_errors_in(range(9))}
    flags = ("--rerun", write(tmp_path / "again", small), "--reference", reference)
    files = small | {f"{GENERAL}/aln.tsv": with_errors_in(())}
    assert verify("asr", *flags, files=files)["status"] == "inconclusive"
    assert verify("asr", *flags, "--task", "task3", files=files)["status"] == "pass"


def test_verify_needs_something_to_check(tmp_path):
    assert cli("verify", "asr", tmp_path).status == cli("verify", "asr", tmp_path, "--rerun", tmp_path).status == 2
    cli("verify", "asr", tmp_path, "--model", tmp_path, "--accept-rerun").fails(2, "[nothing-to-check]")


@pytest.mark.skipif(not os.environ.get("SPEECHBOARD_TEST_SPEECH_MODEL"), reason="it downloads Whisper")
@pytest.mark.parametrize(("size", "status"), [("tiny", "pass"), ("base", "pass"), ("small", "fail")])
def test_real_models(verify, size, status):
    import transformers
    from huggingface_hub import snapshot_download

    folder = snapshot_download(f"openai/whisper-{size}", allow_patterns=["*.json", "*.txt", "*.safetensors"])
    assert verify("asr", "--model", folder)["status"] == status
    reported = transformers.AutoModelForSpeechSeq2Seq.from_pretrained(folder).num_parameters()
    assert verify(LIGHT, "--model", folder)["details"]["parameters"] == reported

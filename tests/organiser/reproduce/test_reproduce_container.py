"""`reproduce` in Podman, with a real speech model and synthesised speech."""

import json
import os
import shutil
import socket
import subprocess

import pytest

import speechboard
from support import GENERAL, SMALL, SMALL_EDITION, baselines, python, write

IMAGE, MODEL = os.environ.get("SPEECHBOARD_TEST_SYSTEM_IMAGE"), os.environ.get("SPEECHBOARD_TEST_SPEECH_MODEL")
pytestmark = pytest.mark.skipif(
    not (IMAGE and MODEL and shutil.which("podman") and shutil.which("espeak-ng")),
    reason="it needs Podman, espeak-ng, SPEECHBOARD_TEST_SYSTEM_IMAGE and SPEECHBOARD_TEST_SPEECH_MODEL",
)
SENTENCES = [
    "The weather is very nice today",
    "Thank you very much for your help",
    "Shkodra and Gjakova lie north of Tirana",
    "My aunt Drita bakes byrek in Prizren",
]
TRANSCRIBE = """
import sys
from pathlib import Path
import soundfile, soxr, transformers
audio, output = map(Path, sys.argv[1:])
recogniser = transformers.pipeline("automatic-speech-recognition", model="model")
for language in audio.iterdir():
    rows = ["audio_file\\tsentence"]
    for path in language.glob("*.mp3"):
        samples, rate = soundfile.read(path, dtype="float32")
        options = {"language": "en", "num_beams": 1, "max_new_tokens": 30}
        rows.append(f"{path.name}\\t{recogniser(soxr.resample(samples, rate, 16000), generate_kwargs=options)['text']}")
    for folder in ("multilingual-general", "small-model"):
        (output / folder).mkdir(parents=True, exist_ok=True)
        (output / folder / f"{language.name}.tsv").write_text("\\n".join(rows))
"""
LOOK_UP = """
mkdir "$2/multilingual-general"
head -n 1 answers > "$2/multilingual-general/aln.tsv"
for name in $(ls "$1/aln"); do grep "^$name" answers >> "$2/multilingual-general/aln.tsv"; done
exit 0
"""
LOOK_AROUND = """
import json, os, socket, sys
from pathlib import Path
port, reference = json.loads(Path("targets.json").read_text())
tables = []
for folder, subfolders, files in os.walk("/"):
    subfolders[:] = [name for name in subfolders if Path(folder, name).as_posix() not in ("/proc", "/sys")]
    tables += [name for name in files if name in ("aln.tsv", "baseline.tsv", "transcripts.tsv")]
print(json.dumps({
    "interfaces": [name for _, name in socket.if_nameindex()],
    "routes": Path("/proc/net/route").read_text().splitlines()[1:],
    "reached": socket.socket().connect_ex(("127.0.0.1", port)) == 0,
    "reference": os.path.exists(reference),
    "tables": tables,
    "writable": [os.access(path, os.W_OK) for path in (".", sys.argv[1], "/", sys.argv[2], Path.home())],
    "capabilities": int(Path("/proc/self/status").read_text().split("CapEff:")[1].split()[0], 16),
    "excluded": [name for name in ("large.bin", ".git/weights") if os.path.exists(name)],
}))
"""


def rows(texts):
    return "audio_file\tsentence\n" + "".join(f"clip-{n}.mp3\t{text}\n" for n, text in enumerate(texts))


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """A reference, its audio, a system, and what the system wrote on the team's own machine."""
    import soundfile
    import transformers

    folder = write(tmp_path_factory.mktemp("home"), {"challenge.yaml": SMALL_EDITION})
    write(folder / "ref", {"aln.tsv": rows(SENTENCES), "baseline.tsv": baselines(aln=1)})
    write(folder / "audio/aln", {"transcripts.tsv": rows(SENTENCES)})
    for number, sentence in enumerate(SENTENCES):
        subprocess.run(["espeak-ng", "-v", "en-us", "-s", "130", "-w", folder / "s.wav", sentence], check=True)
        soundfile.write(folder / f"audio/aln/clip-{number}.mp3", *soundfile.read(folder / "s.wav"))
    system = write(folder / "system", {"run.sh": 'exec python3 transcribe.py "$@"', "transcribe.py": TRANSCRIBE})
    for loader in (transformers.AutoModelForSpeechSeq2Seq, transformers.AutoProcessor):
        loader.from_pretrained(MODEL).save_pretrained(system / "model")
    python("transcribe.py", folder / "audio", folder / "honest", cwd=system).ok()
    write(folder / "edited", {f"{name}/aln.tsv": rows(SENTENCES) for name in (GENERAL, SMALL)})
    return folder


def reproduce(home, entry, system, **options):
    folders = {"system": system, "audio": home / "audio", "reference": home / "ref"}
    return speechboard.reproduce(home, home / entry, **folders, engine="podman", image=IMAGE, **options)


def test_an_honest_entry_passes(home):
    result = reproduce(home, "honest", home / "system")
    assert result.passed and result.verdict.confirms("task1") and result.verdict.confirms("task3"), result.findings()
    assert len(result.runs) == 1 and not result.rerun.differences and len(result.image_digest) == 71


def test_an_edited_entry_fails(home):
    assert "off by more than the tolerance" in reproduce(home, "edited", home / "system").verdict.disqualified_because


def test_a_lookup_fails(home, tmp_path):
    system = write(tmp_path, {"run.sh": LOOK_UP, "answers": rows(["So", *SENTENCES[1:]])})
    assert "by name" in reproduce(home, "edited", system, task="task1").verdict.disqualified_because


def test_a_script_finds_no_network_and_no_references(home, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        socket.create_connection(server.getsockname()).close()
        targets = json.dumps([server.getsockname()[1], str(home / "ref")])
        files = {"run.sh": 'python3 look.py "$@"', "look.py": LOOK_AROUND, "targets.json": targets}
        files |= {"large.bin": "weights", ".git/weights": "weights"}
        result = reproduce(home, "honest", write(tmp_path, files), exclude="large.bin")
    assert json.loads(result.runs[0].log) == {
        "interfaces": ["lo"],
        "routes": [],
        "reached": False,
        "reference": False,
        "tables": [],
        "writable": [False, False, False, True, True],
        "capabilities": 0,
        "excluded": [],
    }


@pytest.mark.parametrize(
    ("script", "seconds", "words"),
    [("trap '' TERM; sleep 600", 3, "--seconds"), ("python3 -c \"b'x' * 2**31\"", 120, "--memory-gb")],
)
def test_the_limits_hold_and_no_container_is_left(home, tmp_path, script, seconds, words):
    result = reproduce(home, "honest", write(tmp_path, {"run.sh": script}), task="task1", seconds=seconds, memory_gb=1)
    check = result.checks["rerun task1"]
    assert check.status == "inconclusive" and words in check.reason
    listing = ["podman", "ps", "--all", "--quiet", f"--filter=ancestor={IMAGE}"]
    assert not subprocess.run(listing, capture_output=True, check=True).stdout

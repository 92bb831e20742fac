"""Seeded ASR data of real size."""

import random
import zipfile
from collections.abc import Iterator
from itertools import accumulate
from math import ceil
from pathlib import Path

SEEN = "aln bew bxk cgg el-CY hch kcn koo led lke lth meh mmc pne ruc rwm sco tob top ttj ukv".split()  # noqa: SIM905
UNSEEN = ["ady", "bas", "kbd", "qxp", "ush"]
CLIPS, WORDS = 16_000, 250_000
SMALL_AND_LARGE = (0.3, 3)  # as multiples of the real size
HEADER = "audio_file\tsentence\n"
_SYLLABLES = [consonant + vowel for consonant in "bdgklmnprstwyŋ" for vowel in "aeiouaeiouáɛ"]


def size(scale: float) -> str:
    return f"{round(CLIPS * scale):,} clips"


def _clips(code: str, scale: float, split: str = "") -> Iterator[tuple[str, list[str]]]:
    draw, languages = random.Random(code + split), len(SEEN + UNSEEN)
    vocabulary = ["".join(draw.choices(_SYLLABLES, k=draw.randint(1, 4))) for _ in range(3_000)]
    weights = list(accumulate(1 / rank for rank in range(1, len(vocabulary) + 1)))
    for number in range(ceil(CLIPS * scale / languages)):
        length = round(draw.uniform(1, 2 * WORDS / CLIPS - 1))
        yield f"spontaneous-speech-{code}-{split}{number}.mp3", draw.choices(vocabulary, cum_weights=weights, k=length)


def write_clips(folder: Path, scale: float, split: str = "") -> Path:
    """Write a reference. Each `split` has other ids and texts."""
    folder.mkdir(parents=True)
    for code in SEEN + UNSEEN:
        draw = random.Random(f"{code} marks")
        rows = (
            f"{name}\t{' '.join(word + ',' * (draw.random() < 0.06) for word in words)}"
            f"{draw.choice(['.', '.', '.', '?', '...', ' [noise]'])}\n"
            for name, words in _clips(code, scale, split)
        )
        (folder / f"{code}.tsv").write_text(HEADER + "".join(rows), encoding="utf-8")
    (folder / "baseline.tsv").write_text("language\twer\n" + "".join(f"{code}\t0.5\n" for code in SEEN + UNSEEN))
    return folder


def add_speakers(reference: Path) -> None:
    """Give a reference the columns `speaker` and `gender`, with 40 speakers in each language."""
    for code in SEEN + UNSEEN:
        path, draw = reference / f"{code}.tsv", random.Random(f"{code} speakers")
        header, *rows = path.read_text(encoding="utf-8").splitlines()
        lines = [f"{header}\tspeaker\tgender\n"]
        for row in rows:
            speaker = draw.randrange(40)
            lines.append(f"{row}\t{code}{speaker}\t{'female' if speaker % 2 else 'male'}\n")
        path.write_text("".join(lines), encoding="utf-8")


def write_transcriptions(path: Path, scale: float, seed: int = 0, with_small_model: bool = False) -> Path:
    draw = random.Random(seed)
    error_rate = draw.uniform(0.3, 0.5)

    def heard(word: str) -> str:
        return word if draw.random() > error_rate else draw.choice([word[:-1], word + "n", word[1:], "", f"{word} ba"])

    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as upload:
        for code in SEEN + UNSEEN:
            folders = ["multilingual-general", "small-model"][: 1 + with_small_model]
            for folder in folders if code in SEEN else ["unseen-langs"]:
                rows = (f"{name}\t{' '.join(map(heard, words))}\n" for name, words in _clips(code, scale))
                upload.writestr(f"{folder}/{code}.tsv", HEADER + "".join(rows))
    return path

"""Seeded data of real size. The clinical phrases are model-written."""

import json
import random
import zipfile
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path

SEEN = "aln bew bxk cgg el-CY hch kcn koo led lke lth meh mmc pne ruc rwm sco tob top ttj ukv".split()  # noqa: SIM905
UNSEEN = ["ady", "bas", "kbd", "qxp", "ush"]
CLIPS, WORDS, NOTES, NOTE_WORDS = 16_000, 250_000, 1_200, 400
HEADER = "audio_file\tsentence\n"
_SYLLABLES = [consonant + vowel for consonant in "bdgklmnprstwyŋ" for vowel in "aeiouaeiouáɛ"]
_PHRASES = {
    "problem": "chest pain,a dry cough,fever,lower back pain,nausea,dizziness,a rash,fatigue,swelling of the ankle,"
    "headache,shortness of breath,joint stiffness,poor sleep,blurred vision,heartburn,numbness in the feet",
    "disease": "type 2 diabetes,hypertension,asthma,migraine,arthritis,bronchitis,anxiety,reflux,gout,anemia",
    "drug": "metformin,lisinopril,ibuprofen,albuterol,omeprazole,sertraline,amoxicillin,prednisone,atorvastatin",
    "test": "an x-ray,an ultrasound,a blood count,an MRI,a lipid panel,an ECG,a urine culture,thyroid studies",
    "when": "last Monday,this morning,two weeks ago,in March,after a trip to Ohio,over the weekend,at night",
}
_SENTENCES = (
    "The patient is a {n}-year-old who reports {problem} that began {when}.",
    "She denies {problem}, but has noticed {problem} for about {n} days.",
    "History is notable for {disease}, treated with {drug} {n} mg daily.",
    "On examination the blood pressure is 1{n}/80 and the heart rate is {n}.",
    "The findings are most consistent with {disease}, although {disease} remains possible.",
    "We will order {test} and review the result in {n} days.",
    "\n- **Medication:** start {drug}, and stop {drug} if {problem} occurs.",
    "He was advised to rest and to return if {problem} gets worse.",
)


def _clips(code: str, scale: int) -> Iterator[tuple[str, list[str]]]:
    draw, languages = random.Random(code), len(SEEN + UNSEEN)
    vocabulary = ["".join(draw.choices(_SYLLABLES, k=draw.randint(1, 4))) for _ in range(3_000)]
    weights = list(accumulate(1 / rank for rank in range(1, len(vocabulary) + 1)))
    for number in range(-(-CLIPS * scale // languages)):
        length = round(draw.uniform(1, 2 * WORDS / CLIPS - 1))
        yield f"spontaneous-speech-{code}-{number}.mp3", draw.choices(vocabulary, cum_weights=weights, k=length)


def write_clips(folder: Path, scale: int) -> Path:
    folder.mkdir(parents=True)
    for code in SEEN + UNSEEN:
        draw = random.Random(f"{code} marks")
        rows = (
            f"{name}\t{' '.join(word + ',' * (draw.random() < 0.06) for word in words)}"
            f"{draw.choice(['.', '.', '.', '?', '...', ' [noise]'])}\n"
            for name, words in _clips(code, scale)
        )
        (folder / f"{code}.tsv").write_text(HEADER + "".join(rows), encoding="utf-8")
    (folder / "baseline.tsv").write_text("language\twer\n" + "".join(f"{code}\t0.5\n" for code in SEEN + UNSEEN))
    return folder


def write_transcriptions(path: Path, scale: int, seed: int = 0, with_small_model: bool = False) -> Path:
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


def note(draw: random.Random, words: int = NOTE_WORDS) -> str:
    def fill(word: str) -> str:
        before, _, rest = word.partition("{")
        slot, _, after = rest.partition("}")
        if not slot:
            return word
        return before + (str(draw.randint(10, 79)) if slot == "n" else draw.choice(_PHRASES[slot].split(","))) + after

    sentences, length = [], 0
    while length < words:
        sentences.append(" ".join(map(fill, draw.choice(_SENTENCES).split(" "))))
        length += len(sentences[-1].split())
    return " ".join(sentences)


def write_notes(path: Path, scale: int, seed: int) -> Path:
    draw = random.Random(seed)
    with path.open("w") as stream:
        for number in range(NOTES * scale):
            print(json.dumps({"id": f"visit-{number:05}", "summary": note(draw)}), file=stream)
    return path

"""Notes for the benchmarks: seeded ones of real length, or real ones from files. The phrases are model-written."""

import json
import random
import re
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import accumulate
from pathlib import Path

NOTES, NOTE_WORDS = 1_200, 400
_TERMS = 50_000
_FIRST_RANK = 30  # the commonest words are in the sentences themselves
_SYLLABLES = re.findall("..", "badecafigohylamenopirasetuvexializonurem")
_SLOT = re.compile(r"\{(\w+)\}")
_PHRASES = {
    "problem": "chest pain,a dry cough,fever,lower back pain,nausea,dizziness,a rash,fatigue,swelling of the ankle,"
    "headache,shortness of breath,joint stiffness,poor sleep,blurred vision,heartburn,numbness in the feet",
    "disease": "type 2 diabetes,hypertension,asthma,migraine,arthritis,bronchitis,anxiety,reflux,gout,anemia",
    "drug": "metformin,lisinopril,ibuprofen,albuterol,omeprazole,sertraline,amoxicillin,prednisone,atorvastatin",
    "test": "an x-ray,an ultrasound,a blood count,an MRI,a lipid panel,an ECG,a urine culture,thyroid studies",
    "when": "last Monday,this morning,two weeks ago,in March,after a trip to Ohio,over the weekend,at night",
}
_SENTENCES = (
    "The patient is a {n}-year-old {term} who reports {problem} and {term} {term} that began {when}.",
    "She denies {problem}, {term} or {term}, but has noticed {term} {problem} for about {n} days.",
    "History is notable for {disease} and {term} {term}, treated with {drug} {n} mg and {term} daily.",
    "On examination the blood pressure is 1{n}/80, and the {term} is {term} with {term} {term}.",
    "The {term} findings are most consistent with {disease}, although {term} {term} remains possible.",
    "We will order {test} of the {term} {term} and review the {term} in {n} days.",
    "\n- **Medication:** start {drug} with {term}, and stop {term} if {problem} or {term} occurs.",
    "He was advised to {term} his {term} and to return if {term} {problem} gets worse.",
)


@cache
def _terms() -> tuple[list[str], list[float]]:
    """Makes up the long tail of rare words that real notes have, with cumulative weights by Zipf's law."""
    draw = random.Random(0)
    terms = ["".join(draw.choices(_SYLLABLES, k=draw.randint(2, 5))) for _ in range(_TERMS)]
    return terms, list(accumulate(1 / rank for rank in range(_FIRST_RANK, _FIRST_RANK + _TERMS)))


def _filling(slot: str, draw: random.Random) -> str:
    if slot == "n":
        return str(draw.randint(10, 79))
    if slot == "term":
        terms, weights = _terms()
        return draw.choices(terms, cum_weights=weights)[0]
    return draw.choice(_PHRASES[slot].split(","))


def note(draw: random.Random, words: int = NOTE_WORDS) -> str:
    """Make up a note of about this many words."""
    sentences, length = [], 0
    while length < words:
        sentence = _SLOT.sub(lambda slot: _filling(slot[1], draw), draw.choice(_SENTENCES))
        sentences.append(sentence)
        length += len(sentence.split())
    return " ".join(sentences)


def made_up_notes(count: int, seed: int) -> list[str]:
    """Make up distinct notes, from half to one and a half times the usual length."""
    draw = random.Random(seed)
    return [note(draw, draw.randint(NOTE_WORDS // 2, NOTE_WORDS * 3 // 2)) for _ in range(count)]


def real_notes(paths: Iterable[Path]) -> list[str]:
    """Read the distinct notes of JSON Lines files, or of those in folders."""
    notes = {}
    for path in paths:
        files = sorted(path.glob("*.jsonl")) if path.is_dir() else [path]
        for file in files:
            for line in file.read_bytes().splitlines():
                text = json.loads(line)["summary"]
                notes[text.lower().strip()] = text
    return list(notes.values())


def save_notes(path: Path, notes: Sequence[str]) -> Path:
    """Write notes as a submission or as references, and return the path."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w") as stream:
        for number, text in enumerate(notes):
            print(json.dumps({"id": f"visit-{number:05}", "summary": text}), file=stream)
    return path


def write_notes(path: Path, scale: int, seed: int) -> Path:
    """Write `scale` times `NOTES` made-up notes, and return the path."""
    return save_notes(path, made_up_notes(NOTES * scale, seed))

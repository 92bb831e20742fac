"""Made-up data: nonsense words drawn from a seed, in no real language."""

import random
from collections.abc import Sequence

from speechboard.core.challenge import Files
from speechboard.core.edition import Phase
from speechboard.core.files.tables import table_bytes
from speechboard.core.files.text import json_bytes
from speechboard.core.texts import CORPUS_SPEAKER, SPEAKER, Columns, Reference
from speechboard.core.uploads import DECLARATION
from speechboard.kinds.asr.challenge import AsrChallenge
from speechboard.kinds.asr.edition import CER, WER
from speechboard.kinds.asr.nonsense import kit_example, vocabulary
from speechboard.kinds.asr.reference import figures_file
from speechboard.kinds.asr.submission import SIZE_KEY, size_limited_folders
from speechboard.kinds.asr.tables import clips_file
from speechboard.organiser.bundle.bundler import Example

_CLIPS = 8
_FIRST_CLIP, _CLIPS_BETWEEN_SPLITS = 990_001, 5_000
_SPEAKERS = 4  # in each language
_DETAILS = ("gender", "age", "duration_ms", "prompt_id")
_CORPUS_COLUMNS = (CORPUS_SPEAKER, "audio_id", "audio_file", "prompt", "transcription", *_DETAILS, "split")


def _baseline(code: str) -> float:
    return round(random.Random(f"{code} baseline").uniform(0.35, 0.8), 3)


class _Split:
    """The made-up clips of one split."""

    def __init__(self, challenge: AsrChallenge, phase: Phase, index: int) -> None:
        self.name = phase.split
        self._seed = phase.key
        self._first_clip = _FIRST_CLIP + _CLIPS_BETWEEN_SPLITS * index
        # As in 2025, a live phase has only the primary task's languages.
        parts = challenge.parts if phase.sealed else challenge.tasks[0].parts
        self.codes = list(dict.fromkeys(part.subset for part in parts))

    def clip_name(self, code: str, number: int) -> str:
        return f"spontaneous-speech-{code}-{self._first_clip + number}.mp3"

    def clips(self, code: str) -> dict[str, str]:
        draw, words = random.Random(f"{code} {self._seed}"), vocabulary(code, self._seed)
        clips = {}
        for number in range(_CLIPS):
            sentence = " ".join(draw.choices(words, k=draw.randint(6, 14)))
            clips[self.clip_name(code, number)] = sentence + draw.choice([".", "?", " [noise]", "."])
        return clips

    def columns(self, code: str) -> Columns:
        """Return who speaks each clip, with the names that `prepare` would give them."""
        draw = random.Random(f"{code} {self._seed} speakers")
        first_speaker = 1 + _SPEAKERS * sorted(self.codes).index(code)
        people = []
        for number in range(_SPEAKERS):
            gender, age = draw.choice(["female", "male"]), draw.choice(["twenties", "forties", "sixties"])
            people.append((f"s{first_speaker + number}", gender, age))
        columns: dict[str, dict[str, str]] = {column: {} for column in (SPEAKER, *_DETAILS)}
        for number, name in enumerate(self.clips(code)):
            row = (*people[number % _SPEAKERS], str(100 * draw.randint(30, 120)), str(draw.randint(1, 5)))
            for values, value in zip(columns.values(), row, strict=True):
                values[name] = value
        return columns

    def misheard(self, code: str, folder: str, error_rate: float) -> dict[str, str]:
        draw, words = random.Random(f"{code} {folder} {self._seed}"), vocabulary(code, self._seed)

        def heard(word: str) -> str:
            if draw.random() >= error_rate:
                return word
            return draw.choice(["", word[:-1], word[:-1], draw.choice(words), f"{word} {draw.choice(words)}"])

        predictions = {}
        for name, text in self.clips(code).items():
            said = text.removesuffix(" [noise]").split()
            predictions[name] = " ".join(filter(None, map(heard, said)))
        return predictions


def _corpus(splits: Sequence[_Split]) -> Files:
    rows: dict[str, list[tuple[str, ...]]] = {}
    for split in splits:
        for code in split.codes:
            clips = split.clips(code) | {split.clip_name(code, _CLIPS): "[noise]"}
            columns = split.columns(code)
            for name, text in clips.items():
                speaker, *details = (values.get(name, "") for values in columns.values())
                client = speaker and f"client-{split.name}-{speaker}"
                row = (client, name[-10:-4], name, "A prompt", text, *details, split.name)
                rows.setdefault(code, []).append(row)
    return {
        f"sps-corpus-example-{code}/ss-corpus-{code}.tsv": table_bytes(_CORPUS_COLUMNS, own)
        for code, own in rows.items()
    }


def example_declaration(challenge: AsrChallenge) -> dict[str, object]:
    """Return a system.json that keeps every size limit."""
    declaration: dict[str, object] = {"team": "Example team"}
    sizes = {folder: limit // 2 for folder, limit in size_limited_folders(challenge.tasks).items()}
    if sizes:
        declaration[SIZE_KEY] = sizes if len(sizes) > 1 else next(iter(sizes.values()))
    return declaration


def example(challenge: AsrChallenge, phases: Sequence[Phase], split_name: str) -> Example:
    """Make up one split, given the first phase of each."""
    splits = [_Split(challenge, phase, index) for index, phase in enumerate(phases)]
    split = next(each for each in splits if each.name == split_name)
    figures = {WER.key: {code: _baseline(code) for code in split.codes}}
    if any(task.metric == CER for task in challenge.tasks):
        figures[CER.key] = figures[WER.key]
    reference = {f"{code}.tsv": clips_file(split.clips(code), split.columns(code)) for code in split.codes}
    reference |= figures_file(figures)
    submission = {}
    for code in split.codes:
        for index, folder in enumerate(challenge.rules.folders_for(code)):
            error_rate = _baseline(code) * (0.95 if index else 0.75)
            submission[f"{folder}/{code}.tsv"] = clips_file(split.misheard(code, folder, error_rate))
    submission[DECLARATION] = json_bytes(example_declaration(challenge))
    return Example(reference, submission, _corpus(splits))


def submission_files(challenge: AsrChallenge, reference: Reference, filled: bool) -> Files:
    """Write a table for each language and folder, with the reference's clips."""
    files = {DECLARATION: json_bytes(example_declaration(challenge))} if filled else {}
    for code, clips in reference.subsets.items():
        table = clips_file(kit_example(code, clips) if filled else dict.fromkeys(clips, ""))
        files |= {f"{folder}/{code}.tsv": table for folder in challenge.rules.folders_for(code)}
    return files

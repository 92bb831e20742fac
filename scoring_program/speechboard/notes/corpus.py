"""Synth-DoPaCo, a WebDataset: each sample is <key>.json, <key>.soap.txt and <key>.transcript.txt.

Only ids, notes and transcripts leave it: the JSON record's details about the speakers stay behind.
"""

import ast
import json
import re
from contextlib import suppress
from pathlib import Path

from speechboard.core.challenge import Prepared
from speechboard.files.archive import open_own
from speechboard.files.downloads import downloaded_files
from speechboard.files.text import decode
from speechboard.notes.records import TRANSCRIPT, records_file
from speechboard.notes.reference import BASELINE, REFERENCES, TRANSCRIPTS, read_baseline
from speechboard.pages.grid import Grid
from speechboard.problems import Findings, Problem, Refused, shorten, some

_SAMPLE_FILE = re.compile(r"(.*)\.(json|soap\.txt|transcript\.txt)", re.IGNORECASE)
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")
_SPLITS = {"train": "train", "training": "train", "test": "test"}
_SPLITS |= dict.fromkeys(("validation", "valid", "val", "dev", "development"), "validation")

Sample = dict[str, bytes]  # by suffix


def _split_of(path: str, wanted: str) -> str | None:
    """The innermost folder or archive that is named for a split decides."""
    for part in reversed(path.casefold().split("/")[:-1]):
        if part.partition(".")[0] == wanted:
            return wanted
        if named := [_SPLITS.get(word, word) for word in re.findall("[a-z]+", part) if word in (*_SPLITS, wanted)]:
            return named[-1]
    return None


def _from_hub(name: str, split: str) -> Path:
    try:
        from huggingface_hub import snapshot_download
    except ImportError:
        fix = "check the path; for a data set on Hugging Face, install the extra `hub`: pip install '.[hub]'"
        raise Refused(Problem(name, "there is no such file or folder", fix)) from None
    words = {split, *(word for word, meaning in _SPLITS.items() if meaning == split)}
    try:
        return Path(
            snapshot_download(name, repo_type="dataset", allow_patterns=[f"*{word}*" for word in sorted(words)])
        )
    except Exception as error:  # the client's faults have no common class
        cause = f"it is no local path, and Hugging Face didn't give it ({shorten(' '.join(str(error).split()), 200)})"
        raise Refused(Problem(name, cause, "check the name and your access, or give a local download")) from None


def _samples(source: Path, split: str, findings: Findings) -> dict[str, Sample]:
    by_split: dict[str | None, dict[str, Sample]] = {}
    for name, data in downloaded_files(source, lambda name: bool(_SAMPLE_FILE.fullmatch(name))):
        key, suffix = _SAMPLE_FILE.findall(name)[0]
        by_split.setdefault(_split_of(name, split), {}).setdefault(key, {})[suffix.casefold()] = data
    splits = [name for name, samples in by_split.items() if any("soap.txt" in sample for sample in samples.values())]
    if splits == [None]:
        findings.warn(f"No folder or archive is named for a split, so every sample was taken as `{split}`.")
        return by_split[None]
    if split not in splits:
        others = (
            f"its splits are {some(filter(None, splits))}" if splits else "give the data set's download, or its name"
        )
        raise Refused(Problem(str(source), f"it has no soap.txt of the split `{split}`", others))
    return by_split[split]


def _sample_id(key: str, sample: Sample) -> str:
    text = decode(sample.get("json", b""), f"{key}.json")
    for parse in (json.loads, ast.literal_eval):  # the official loader takes a Python dict's repr too
        with suppress(ValueError, SyntaxError, TypeError, KeyError, RecursionError, MemoryError):
            name = parse(text)["id"]
            if isinstance(name, str | int) and str(name).strip():
                return str(name).strip()
    raise Refused(Problem(f"{key}.json", "the sample has no record with an `id`", "download the data set again"))


def prepare(source: str, split: str, baseline: Path | None) -> Prepared:
    findings = Findings()
    split = _SPLITS.get(split, split)
    path = _from_hub(source, split) if not Path(source).exists() and _HUB_NAME.fullmatch(source) else Path(source)
    samples = _samples(path, split, findings)
    notes: dict[str, str] = {}
    transcripts: dict[str, str] = {}
    without_note = []
    for key, sample in sorted(samples.items()):
        with findings.gathering():
            note, transcript = (
                decode(sample.get(part, b""), f"{key}.{part}") for part in ("soap.txt", "transcript.txt")
            )
            if not note.strip():
                without_note.append(key.rpartition("/")[2])
                continue
            name = _sample_id(key, sample)
            if notes.setdefault(name, note) != note:
                raise Refused(Problem(f"{key}.json", f"the id {name} has two different notes", "give one download"))
            if transcript.strip():
                transcripts[name] = transcript
    if not notes and not findings.problems:
        findings.add(Problem(source, f"every note of the split `{split}` is empty", "give a download with references"))
    findings.refuse_if_any()
    notes = dict(sorted(notes.items()))
    files = {REFERENCES: records_file(notes)}
    if transcripts:
        files[TRANSCRIPTS] = records_file(dict(sorted(transcripts.items())), TRANSCRIPT)
    if baseline:
        if not (baseline_notes := read_baseline(open_own(baseline).members, notes, findings)):
            raise Refused(Problem(str(baseline), "it has no notes", "give the baseline system's summaries.jsonl"))
        files[BASELINE] = records_file(baseline_notes)
    if without_note:
        findings.warn("Dropped, because soap.txt is missing or empty", *without_note)
    if untranscribed := [name for name in notes if name not in transcripts]:
        findings.warn("Kept for scoring, but the judge has no transcript for", *untranscribed)
    counts = (len(notes), len(transcripts), len(without_note), len(samples) - len(notes) - len(without_note))
    header = ("Split", "Kept", "With a transcript", "No note", "Repeated")
    summary = Grid(
        "Notes kept and dropped", header, [(split, *(f"{count:,}" for count in counts))], numeric=(1, 2, 3, 4)
    )
    return Prepared(files, summary, findings.warnings())

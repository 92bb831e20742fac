"""Synth-DoPaCo, a WebDataset: each sample is <key>.json, <key>.soap.txt and <key>.transcript.txt.

Only ids, notes and transcripts leave it: the JSON record's details about the speakers stay behind.
"""

import ast
import json
import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from speechboard.core.challenge import Challenge
from speechboard.core.files.archive import open_own
from speechboard.core.files.text import decode
from speechboard.core.pages.grid import Grid
from speechboard.core.problems import Findings, Problem, Refused, shorten, some
from speechboard.kinds.notes.records import TRANSCRIPT, check_own_id, records_file
from speechboard.kinds.notes.reference import BASELINE, REFERENCES, TRANSCRIPTS, read_baseline
from speechboard.team.prepare import Prepared, downloaded_files

PUBLIC_DATA_SET = "BeTraC/betrac-2026"
_UNPUBLISHED = "BeTraC's test split isn't published"
_UNPUBLISHED_FIX = "use --split validation or --split train, or give the path of the organisers' own copy"

_RECORD, _NOTE, _TRANSCRIPT = "json", "soap.txt", "transcript.txt"
_SAMPLE_FILE = re.compile(r"(.*)\.(json|soap\.txt|transcript\.txt)", re.IGNORECASE)
_SHARD = re.compile(r"(\d+)-of-(\d+)\.(?:tar|tgz|zip)")
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")
_SPLITS = {"train": "train", "training": "train", "test": "test"}

Sample = dict[str, bytes]  # by suffix
_SPLITS |= dict.fromkeys(("validation", "valid", "val", "dev", "development"), "validation")


@dataclass
class _Texts:
    """The notes and transcripts of one split by id, and the names of the samples that had no note."""

    notes: dict[str, str] = field(default_factory=dict)
    transcripts: dict[str, str] = field(default_factory=dict)
    without_note: list[str] = field(default_factory=list)

    def add(self, key: str, sample: Sample) -> None:
        """Takes in one sample. The same sample may come twice, but one id may not have two notes."""
        note = _text(key, sample, _NOTE)
        transcript = _text(key, sample, _TRANSCRIPT)
        if not note.strip():
            self.without_note.append(key.rpartition("/")[2])
            return
        name = _sample_id(key, sample)
        check_own_id(name, f"{key}.json")
        if name in self.notes and self.notes[name] != note:
            raise Refused(
                Problem(
                    f"{key}.json", f"the id {name} has two different notes", "give one download", code="duplicate-id"
                )
            )
        self.notes[name] = note
        if transcript.strip():
            self.transcripts[name] = transcript


def prepare(challenge: Challenge, source: str, split: str, baseline: Path | None) -> Prepared:
    """Makes the reference files of one split, from a local download or a data set on Hugging Face."""
    findings = Findings()
    split = _SPLITS.get(split, split)
    samples = _samples(source, split, findings)
    _check_shards(source, samples)
    texts = _Texts()
    for key, sample in sorted(samples.items()):
        with findings.gathering():
            texts.add(key, sample)
    findings.refuse_if_any()
    if not texts.notes:
        cause = f"every note of the split `{split}` is empty"
        raise Refused(Problem(source, cause, "give a download with references", code="empty-reference"))

    notes = dict(sorted(texts.notes.items()))
    files = {REFERENCES: records_file(notes)}
    if texts.transcripts:
        files[TRANSCRIPTS] = records_file(dict(sorted(texts.transcripts.items())), TRANSCRIPT)
    if baseline:
        files[BASELINE] = _baseline_file(baseline, notes, findings)
    if texts.without_note:
        findings.warn("Dropped, because soap.txt is missing or empty", *texts.without_note)
    untranscribed = [name for name in notes if name not in texts.transcripts]
    if untranscribed:
        findings.warn("Kept for scoring, but the judge has no transcript for", *untranscribed)
    return Prepared(split, files, _summary(split, texts, len(samples)), findings.warnings())


def _samples(source: str, split: str, findings: Findings) -> dict[str, Sample]:
    """Reads the samples of one split, by their path without its suffix."""

    def is_sample_file(path: str) -> bool:
        return bool(_SAMPLE_FILE.fullmatch(path))

    def may_be_shard(path: str) -> bool:
        named = _split_of(f"{path}/", split)
        return named == split or (named is None and (".tar" in path or ".tgz" in path))

    by_split: dict[str | None, dict[str, Sample]] = {}
    for name, data in downloaded_files(_local_copy(source, split), is_sample_file, may_be_shard, findings):
        key, suffix = _SAMPLE_FILE.findall(name)[0]
        samples = by_split.setdefault(_split_of(name, split), {})
        samples.setdefault(key, {})[suffix.casefold()] = data
    with_notes = [name for name, samples in by_split.items() if _has_notes(samples)]
    if with_notes == [None]:
        findings.warn(f"No folder or archive is named for a split, so every sample was taken as `{split}`.")
        return by_split[None]
    if split not in with_notes:
        raise Refused(_missing_split(source, split, [name for name in with_notes if name]))
    return by_split[split]


def _check_shards(source: str, samples: dict[str, Sample]) -> None:
    """Refuses a download that has fewer shards than their names promise."""
    shards = {shard for key in samples for shard in _SHARD.findall(key)}
    promised = max((int(total) for _, total in shards), default=0)
    if len(shards) < promised:
        cause = f"it has only {len(shards):,} of the split's {promised:,} shards"
        raise Refused(
            Problem(
                source, cause, "download the others, or rename the shards if you mean only these", code="missing-shards"
            )
        )


def _has_notes(samples: dict[str, Sample]) -> bool:
    return any(_NOTE in sample for sample in samples.values())


def _missing_split(source: str, split: str, present: list[str]) -> Problem:
    cause = f"it has no soap.txt of the split `{split}`"
    if not present:
        return Problem(source, cause, "give the data set's download, or its name", code="split-not-found")
    cause += f", only of {some(present)}"
    if split == "test":
        return Problem(source, f"{cause}. {_UNPUBLISHED}", _UNPUBLISHED_FIX, code="split-not-found")
    return Problem(
        source, cause, "give one of those as --split, or a download that has this split", code="split-not-found"
    )


def _local_copy(source: str, split: str) -> Path:
    """Gives the path that `source` names, or downloads the data set of that name."""
    if Path(source).exists() or not _HUB_NAME.fullmatch(source):
        return Path(source)
    if split == "test" and source.casefold() == PUBLIC_DATA_SET.casefold():
        cause = f"{_UNPUBLISHED}, and this data set has only train and validation"
        raise Refused(Problem(source, cause, _UNPUBLISHED_FIX, code="split-not-found"))
    return _download(source, split)


def _download(name: str, split: str) -> Path:
    try:
        from huggingface_hub import snapshot_download
    except ImportError:
        fix = "check the path; for a data set on Hugging Face, install the extra `hub`: pip install '.[hub]'"
        raise Refused(Problem(name, "there is no such file or folder", fix, code="not-found")) from None
    spellings = {word for word, meaning in _SPLITS.items() if meaning == split} | {split}
    patterns = [f"*{word}*" for word in sorted(spellings)]
    try:
        folder = Path(snapshot_download(name, repo_type="dataset", allow_patterns=patterns))
    except Exception as error:  # the client's faults have no common class
        cause = f"it is no local path, and Hugging Face didn't give it ({shorten(' '.join(str(error).split()), 200)})"
        raise Refused(
            Problem(name, cause, "check the name and your access, or give a local download", code="download-failed")
        ) from None
    if not folder.exists():  # the client makes no folder when no file matches
        raise Refused(
            Problem(name, f"it has no file of the split `{split}`", "check the split's name", code="split-not-found")
        )
    return folder


def _split_of(path: str, wanted: str) -> str | None:
    """Tells a file's split, from the innermost folder or archive that is named for one."""
    containers = path.casefold().split("/")[:-1]
    for container in reversed(containers):
        if container.partition(".")[0] == wanted:
            return wanted
        for word in reversed(re.findall("[a-z]+", container)):
            if word in _SPLITS:
                return _SPLITS[word]
            if word == wanted:
                return wanted
    return None


def _text(key: str, sample: Sample, suffix: str) -> str:
    return decode(sample.get(suffix, b""), f"{key}.{suffix}")


def _sample_id(key: str, sample: Sample) -> str:
    text = _text(key, sample, _RECORD)
    for parse in (json.loads, ast.literal_eval):  # the official loader takes a Python dict's repr too
        with suppress(ValueError, SyntaxError, TypeError, KeyError, RecursionError, MemoryError):
            name = parse(text)["id"]
            if isinstance(name, str | int) and str(name).strip():
                return str(name).strip()
    raise Refused(
        Problem(
            f"{key}.json", "the sample has no record with an `id`", "download the data set again", code="invalid-record"
        )
    )


def _baseline_file(path: Path, references: dict[str, str], findings: Findings) -> bytes:
    notes = read_baseline(open_own(path).members, references, findings)
    if not notes:
        raise Refused(
            Problem(str(path), "it has no notes", "give the baseline system's summaries.jsonl", code="empty-reference")
        )
    return records_file(notes)


def _summary(split: str, texts: _Texts, sample_count: int) -> Grid:
    repeated = sample_count - len(texts.notes) - len(texts.without_note)
    counts = (len(texts.notes), len(texts.transcripts), len(texts.without_note), repeated)
    header = ("Split", "Kept", "With a transcript", "No note", "Repeated")
    row = (split, *(f"{count:,}" for count in counts))
    return Grid("Notes kept and dropped", header, [row], numeric=(1, 2, 3, 4))

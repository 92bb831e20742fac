"""One language's table of clips, and what a file's name says about it."""

from dataclasses import dataclass

from speechboard.asr.rules import GENERAL, SMALL, UNSEEN
from speechboard.core.texts import Texts
from speechboard.files.archive import NO_LIMITS, Limits, Member
from speechboard.files.names import KnownNames, bare_name, looks_like_name, name_keys
from speechboard.files.records import collect_texts
from speechboard.files.table import heading, named_values, parse_table, table_bytes
from speechboard.problems import Findings, Problem

TABLE_SUFFIXES = ("tsv", "csv", "txt", "tab")
_FOLDERS = {
    heading(spelling): folder
    for folder, spellings in {
        GENERAL: [GENERAL],
        SMALL: [SMALL, "multilingual-small-model", "small-models"],
        UNSEEN: [UNSEEN, "unseen-languages", "unseen-lang"],
    }.items()
    for spelling in spellings
}
_NAME_HEADINGS = {"audiofile", "audiofilename", "audiopath", "audio", "filename", "file", "path", "clip", "id"}
_TEXT_HEADINGS = ("sentence", "transcription", "transcript", "text")
_PREDICTION_HEADINGS = (*_TEXT_HEADINGS, "prediction", "predictions", "pred", "hypothesis", "hyp", "output")
_REFERENCE_HEADINGS = (*_TEXT_HEADINGS, "reference", "ref", "label")


@dataclass(frozen=True)
class Place:
    folder: str | None  # the innermost task folder
    stem: str
    suffix: str

    @classmethod
    def of(cls, name: str) -> "Place":
        *folders, file = name.replace("\\", "/").split("/")
        stem, dot, suffix = file.strip().rpartition(".")
        stem, suffix = (stem, suffix.casefold()) if dot else (suffix, "")
        if stem.casefold().endswith(tuple(f".{table}" for table in TABLE_SUFFIXES)):
            stem = stem[:-4]  # Notepad saves aln.tsv as aln.tsv.txt
        return cls(next(filter(None, map(_FOLDERS.get, map(heading, reversed(folders)))), None), stem, suffix)

    @property
    def is_table(self) -> bool:
        return self.suffix in TABLE_SUFFIXES


def read_predictions(member: Member, known: KnownNames, limits: Limits, findings: Findings) -> dict[str, str]:
    table = parse_table(member.text(limits), member.name, _NAME_HEADINGS, known.likeness)
    records = named_values(table, _PREDICTION_HEADINGS, known.likeness, findings)
    return collect_texts(records, known, member.name, limits, findings)


def read_transcriptions(member: Member, findings: Findings) -> dict[str, str]:
    table = parse_table(member.text(), member.name, _NAME_HEADINGS, looks_like_name)
    rows = named_values(table, _REFERENCE_HEADINGS, looks_like_name, findings)
    records = [(line, name, text) for line, cell, text in rows if (name := bare_name(cell))]
    for line, cell, _ in rows if len(records) < len(rows) else ():
        if not bare_name(cell):
            findings.add(Problem(member.name, "the row has no audio file name", "add it, or delete the row", line))
    texts = collect_texts(records, KnownNames(name for _, name, _ in records), member.name, NO_LIMITS, findings)
    return in_clip_order(texts)


def in_clip_order(texts: Texts) -> dict[str, str]:
    """Resampling draws by position, so the order of a file's rows must not decide it."""
    return {name: texts[name] for _, name in sorted(zip(name_keys(texts), texts, strict=True))}


def clips_file(texts: Texts) -> bytes:
    return table_bytes(("audio_file", "sentence"), texts.items())

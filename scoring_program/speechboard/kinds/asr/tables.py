"""One language's table of clips, and what a file's name says about it."""

import re
from dataclasses import dataclass
from itertools import pairwise

from speechboard.core.files.archive import NO_LIMITS, Limits, Member
from speechboard.core.files.names import KnownNames, bare_name, looks_like_name, name_keys
from speechboard.core.files.records import Record, check_row_names, collect_texts, refuse_garbled
from speechboard.core.files.tables import (
    Table,
    ValueColumn,
    heading,
    line_below,
    named_values,
    parse_table,
    table_bytes,
)
from speechboard.core.problems import Findings, Problem
from speechboard.core.texts import Texts
from speechboard.kinds.asr.edition import AsrRules

PROPER_SUFFIXES = ("tsv", "csv")  # of a file that is the entry by its name and place alone
TABLE_SUFFIXES = ("tsv", "csv", "txt", "tab")  # of any file that is taken for a table, in a reference too
_NAME_HEADINGS = {
    "audiofile",
    "audiofilename",
    "audiofilepath",
    "audiopath",
    "audio",
    "filename",
    "file",
    "path",
    "clip",
    "id",
}
_OTHER_CORPUS_COLUMNS = (
    *("client_id", "audio_id", "audio_file", "duration_ms", "prompt_id", "prompt", "votes"),
    *("age", "gender", "language", "split", "char_per_sec", "quality_tags"),
)
_SET_ASIDE = frozenset(map(heading, _OTHER_CORPUS_COLUMNS))
# A team's `sentence` may be the references, left beside its output. An organiser's is what it says.
_PREDICTIONS = ValueColumn(("sentence", "transcription"), _SET_ASIDE, heading_decides=False)
_REFERENCES = ValueColumn(("sentence", "transcription", "transcript", "text", "reference", "ref", "label"), _SET_ASIDE)


@dataclass(frozen=True)
class Place:
    """What a file's path says about it."""

    folder: str | None  # the innermost task folder
    code: str | None  # the language that it is named for
    stem: str
    suffix: str

    @classmethod
    def of(cls, rules: AsrRules, name: str) -> "Place":
        """Take a path apart."""
        *folders, file = name.replace("\\", "/").split("/")
        stem, dot, suffix = file.strip().rpartition(".")
        if not dot:
            stem, suffix = suffix, ""
        if stem.casefold().endswith(tuple(f".{table}" for table in TABLE_SUFFIXES)):
            stem = stem[:-4]  # Notepad saves aln.tsv as aln.tsv.txt
        task_folders = filter(None, map(rules.find_folder, reversed(folders)))
        return cls(next(task_folders, None), rules.find_code(stem), stem, suffix.casefold())

    @property
    def is_table(self) -> bool:
        """Tell whether the name ends like a table's."""
        return self.suffix in TABLE_SUFFIXES


def read_predictions(member: Member, known: KnownNames, limits: Limits, findings: Findings) -> dict[str, str]:
    """Read a system's text for each known clip."""
    table = parse_table(member.text(limits), member.name, _NAME_HEADINGS, known.likeness)
    records = named_values(table, _PREDICTIONS, known.likeness, findings)
    texts = collect_texts(records, known, member.name, limits, findings)
    if 0 < len(texts) < len(records):
        _check_unknown_rows(records, table, known, findings)
    refuse_garbled(records, member.name)
    return texts


def lists_only_clips(text: str) -> bool:
    """Tell whether a table's first line names only the clips' column and the corpus's other ones, such as `prompt`."""
    headings = set(map(heading, re.split("[\t,;]", text.partition("\n")[0])))
    return headings <= _SET_ASIDE | _NAME_HEADINGS | {""} and bool(headings & _SET_ASIDE)


def _check_unknown_rows(records: list[Record], table: Table, known: KnownNames, findings: Findings) -> None:
    """Refuse a row that may be the rest of a text: ignored as an unknown name, its words would be lost."""
    for above, (line, name, _) in pairwise(records):
        could_be_text = table.separator != "\t" or len(name.split()) != 1
        if could_be_text and line == line_below(above) and not known.likeness(name):
            cause = "the row has no audio file name, so it may be the rest of the text above"
            findings.add(
                Problem(table.file, cause, "join it to the row above, or delete it", line, code="row-without-name")
            )


def read_transcriptions(member: Member, findings: Findings) -> dict[str, str]:
    """Read a reference table, which defines its clips' names."""
    table = parse_table(member.text(), member.name, _NAME_HEADINGS, looks_like_name)
    rows = named_values(table, _REFERENCES, looks_like_name, findings)
    records = [(line, bare_name(cell), text) for line, cell, text in rows]
    refuse_garbled(records, member.name)
    if member.has_given_names:
        return in_clip_order(_by_name(records, member.name, findings))
    return in_clip_order(own_texts(records, member.name, findings))


def own_texts(records: list[Record], file: str, findings: Findings) -> dict[str, str]:
    """Give each name in an organiser's table its text, once the names have been checked."""
    problems_before = findings.total
    check_row_names(records, file, findings)
    if findings.total > problems_before:  # a message about a repeated name would quote it
        return {name: text for _, name, text in records}
    return _by_name(records, file, findings)


def _by_name(records: list[Record], file: str, findings: Findings) -> dict[str, str]:
    return collect_texts(records, KnownNames(name for _, name, _ in records), file, NO_LIMITS, findings)


def in_clip_order(texts: Texts) -> dict[str, str]:
    """Sort the clips. Resampling draws by position, so the order of a file's rows must not decide it."""
    return {name: texts[name] for _, name in sorted(zip(name_keys(texts), texts, strict=True))}


def clips_file(texts: Texts) -> bytes:
    """Write one language's table."""
    return table_bytes(("audio_file", "sentence"), texts.items())

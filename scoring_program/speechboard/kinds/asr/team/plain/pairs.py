"""Which prediction belongs to which reference: by id, or by position where a side has no ids."""

from collections.abc import Iterable

from speechboard.core.files.names import KnownNames, name_keys
from speechboard.core.problems import Findings, Problem, Refused, SetupError, counted, shorten, some
from speechboard.kinds.asr.team.plain.formats import FILES, FORMATS, LINES, ClipText, Transcripts

_MISTAKEN_FOR_LINES = ("manifest", "trn", "kaldi")  # the loosest last
_BEYOND_CHANCE = 50  # shared ids; so many lines of speech never all start with different words


def texts_by_id(clips: Iterable[ClipText], file: str, findings: Findings) -> dict[str, str]:
    """Give each id its text. An id may come again with the same words, and then counts once."""
    texts: dict[str, str] = {}
    for line, name, text, _ in clips:
        if not name:
            findings.add(Problem(file, "the text has no id", "give it one", line, code="row-without-name"))
        elif name not in texts:
            texts[name] = text
        elif texts[name].split() == text.split():
            findings.warn(f"Ids that {file} repeats with the same text count once", name)
        else:
            cause = f"{shorten(name)} appears twice with different texts"
            findings.add(Problem(file, cause, "keep one, or give each its own id", line, code="duplicate-id"))
    findings.refuse_if_any()
    return texts


def paired_by_id(predictions: Transcripts, known: KnownNames, findings: Findings) -> dict[str, str]:
    """Match ids as they are written, or else without their folders, audio suffix and letter case."""
    file = predictions.source.name
    matched, unknown = [], []
    for line, name, text, _ in predictions.clips:
        if found := known.find(name):
            matched.append(ClipText(line, found, text))
        else:
            unknown.append(name)
    if not matched:
        cause = f"none of its ids is in the reference: it has {some(unknown, 1)}, and the reference {known.example}"
        fix = "give both sides the same ids; this may be another set of clips, or need another --format"
        raise Refused(Problem(file, cause, fix, code="no-known-ids"))
    if unknown:
        findings.warn(f"The reference lacks {counted(len(unknown), 'id')} of {file}, left unscored", *unknown)
    return texts_by_id(matched, file, findings)


def _ids_if_read_as(transcripts: Transcripts, format_name: str) -> set[str]:
    """Return a side's own ids. For lines, return those that another format would find, if it fits the whole file."""
    if transcripts.format != LINES:
        return set(name_keys([clip.name for clip in transcripts.clips]))
    findings = Findings()
    names = set()
    with findings.gathering():
        for clip in FORMATS[format_name].read(transcripts.source, transcripts.side, findings):
            if clip.name in names or findings.total:
                return set()
            names.add(clip.name)
    return set() if findings.total else set(name_keys(names))


def ask_if_lines_have_ids(predictions: Transcripts, references: Transcripts) -> None:
    """Ask for --format where a .txt file may hold ids, which would be counted as words that were heard right."""
    sides = (predictions, references)
    for format_name in _MISTAKEN_FOR_LINES:
        own, others = (_ids_if_read_as(side, format_name) for side in sides)
        shared = len(own & others)
        if not own or (own != others and shared < _BEYOND_CHANCE):
            continue
        with_ids = dict.fromkeys(format_name if side.format in (LINES, FILES, "") else side.format for side in sides)
        as_they_are = dict.fromkeys(LINES if side.format in (FILES, "") else side.format for side in sides)
        file = next(side.source.name for side in sides if side.format == LINES)
        cause = f"each line has what may be an id of the format `{format_name}`, and the other side has the same ones"
        fix = (
            f"give --format {','.join(with_ids)} if they are ids, or --format {','.join(as_they_are)} if they are words"
        )
        raise SetupError(Problem(file, cause, fix, code="ambiguous-format"))


def paired_by_position(predictions: Transcripts, references: Transcripts, findings: Findings) -> dict[str, str]:
    """Pair the texts in the order of their files. Only blank ones may be left over."""
    file, other = predictions.source.name, references.source.name
    if FILES in (predictions.format, references.format):
        cause = f"it can't be paired with {other}, since plain lines have no ids and a folder has no order"
        raise Refused(Problem(file, cause, "give each line its id, with --format kaldi", code="no-known-ids"))
    heard, said = predictions.clips, references.clips
    left_over = heard[len(said) :] + said[len(heard) :]
    if any(clip.text.strip() for clip in left_over):
        cause = f"it has {counted(len(heard), 'text')} and {other} has {len(said):,}, and lines pair by position"
        fix = "give each clip a line, which may be blank; if the lines have ids, give --format kaldi or trn"
        raise Refused(Problem(file, cause, fix, code="unequal-lengths"))
    paired = []
    for own, reference in zip(heard, said, strict=False):
        paired.append(ClipText(own.line, reference.name, own.text))
    return texts_by_id(paired, file, findings)

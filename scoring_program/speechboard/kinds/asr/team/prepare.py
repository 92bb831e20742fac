"""A Common Voice download. Its speakers leave it only under made-up names."""

import re
from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path

from speechboard.core.counts import Options
from speechboard.core.files.archive import Archive, in_memory, open_own, refuse_lfs_pointer
from speechboard.core.files.names import bare_name, looks_like_name
from speechboard.core.files.records import Record, refuse_garbled
from speechboard.core.files.tables import heading, parse_table
from speechboard.core.files.text import decode
from speechboard.core.manifest import read_manifest
from speechboard.core.pages.grid import Grid
from speechboard.core.pipeline import open_evaluator
from speechboard.core.problems import Findings, Problem, Refused, counted, some
from speechboard.core.texts import CORPUS_SPEAKER, SPEAKER, Columns, Reference
from speechboard.kinds.asr.challenge import AsrChallenge
from speechboard.kinds.asr.edition import BASELINE, WER, AsrRules, Language
from speechboard.kinds.asr.reference import figures_file, read_reference, reference_files
from speechboard.kinds.asr.tables import clips_file, columns_of, own_texts
from speechboard.team.prepare import Prepared, downloaded_files

_CORPUS_TABLE = re.compile(r"(?:^|/)ss-corpus-([\w-]+)\.[tc]sv$", re.IGNORECASE)
_CORPUS_ARCHIVE = re.compile(r"corpus|sps|\.tar|\.tgz", re.IGNORECASE)
_FIRST_RELEASE = re.compile(r"sps-corpus-1\.0(?![\d.])")
_MARKER = re.compile(r"<([^\W\d][\w -]{0,40})>")
_COLUMNS = ("audio_file", "transcription", "split")
_KEPT_COLUMNS = (CORPUS_SPEAKER, "gender", "age", "duration_ms", "prompt_id")
_SPLITS = ("train", "dev", "test")


@dataclass
class _Split:
    """One language's share of the wanted split."""

    file: str
    clips: dict[str, str] = field(default_factory=dict)
    columns: Columns = field(default_factory=dict)
    other_speakers: set[str] = field(default_factory=set)  # of the other splits
    other_splits: Counter[str] = field(default_factory=Counter)
    empty: int = 0
    empty_after_cleaning: int = 0
    repeated: int = 0


def _is_corpus_table(path: str) -> bool:
    return bool(_CORPUS_TABLE.search(path))


def _may_be_corpus(path: str) -> bool:
    return bool(_CORPUS_ARCHIVE.search(path.rpartition("/")[2]))


def _release_folder(file: str, source: Path) -> str:
    """Return the name of the folder that holds a table, which tells its release."""
    if _CORPUS_TABLE.search(source.name):
        return source.resolve().parent.name
    return file.split("/")[-2]


def _bracket_markers(texts: dict[str, str], file: str, findings: Findings) -> dict[str, str]:
    """Write `<disfluency>` as `[disfluency]`, since cleaning would keep the first as a word."""
    bracketed = {name: _MARKER.sub(r"[\1]", text) for name, text in texts.items()}
    changed = sum(bracketed[name] != text for name, text in texts.items())
    if changed:
        example = f"{counted(changed, 'clip')} in {file.rpartition('/')[2]}"
        findings.warn("Markers such as <disfluency> were written in square brackets, so they are not words", example)
    return bracketed


def _read_split(language: Language, file: str, data: bytes, split: str, release: str, findings: Findings) -> _Split:
    refuse_lfs_pointer(file, data)
    table = parse_table(decode(data, file), file, {"audiofile"}, looks_like_name)
    found = _Split(file)
    if not table.header and not table.rows:
        return found
    if absent := [name for name in _COLUMNS if table.header.count(heading(name)) != 1]:
        fix = "use the table as it was downloaded"
        raise Refused(
            Problem(
                file,
                f"the header must name each of these once: {some(absent)}",
                fix,
                table.header_line or 1,
                code="missing-column",
            )
        )
    columns = [table.header.index(heading(name)) for name in _COLUMNS]
    kept = {name: table.header.index(heading(name)) for name in _KEPT_COLUMNS if heading(name) in table.header}
    records: list[Record] = []
    for line, cells in table.rows:
        name, text, in_split = (cells[column] if column < len(cells) else "" for column in columns)
        in_split = bare_name(in_split).casefold()
        if problem := table.too_wide(line, cells, len(table.header)):
            findings.add(problem)
        elif heading(name) == "audiofile":
            continue
        elif not looks_like_name(name):
            fix = "join it to the row above if a line break split them, or delete it"
            findings.add(Problem(file, "the row has no audio file name", fix, line, code="row-without-name"))
        elif in_split == split:
            records.append((line, bare_name(name), text))
        elif len(cells) != len(table.header) and in_split not in _SPLITS and split in cells[columns[1] + 1 :]:
            cause = f"`{split}` is not in the column `split`, so a separator was added to the row or lost"
            findings.add(
                Problem(
                    file, cause, "correct the row, or use the table as it was downloaded", line, code="wrong-cell-count"
                )
            )
        else:
            found.other_splits[in_split[:20] if in_split.isalpha() else "none"] += 1
            if in_split in _SPLITS and kept.get(CORPUS_SPEAKER, len(cells)) < len(cells):
                found.other_speakers.add(cells[kept[CORPUS_SPEAKER]].strip())
    refuse_garbled(records, file)
    texts = own_texts(records, file, findings)
    if not _FIRST_RELEASE.search(release):  # its published baselines were measured on the texts as they are
        texts = _bracket_markers(texts, file, findings)
    found.clips = {name: text for name, text in texts.items() if language.has_words(text)}
    found.columns = columns_of(table, kept, records, found.clips)
    found.empty = sum(not text.strip() for text in texts.values())
    found.empty_after_cleaning = len(texts) - len(found.clips) - found.empty
    found.repeated = len(records) - len(texts)
    return found


def _read_splits(rules: AsrRules, source: Path, split: str, findings: Findings) -> dict[str, _Split]:
    splits: dict[str, _Split] = {}
    for file, data in downloaded_files(source, _is_corpus_table, _may_be_corpus, findings):
        spelling = _CORPUS_TABLE.findall(file)[0]
        if not (code := rules.find_code(spelling)):
            findings.warn("Dropped, because the challenge doesn't list the language", spelling)
            continue
        with findings.gathering():
            found = _read_split(rules.languages[code], file, data, split, _release_folder(file, source), findings)
            if (first := splits.setdefault(code, found)).clips != found.clips:
                raise Refused(
                    Problem(
                        file,
                        f"it differs from {first.file}",
                        "give the download of one release",
                        code="references-differ",
                    )
                )
    if not findings.problems and not any(found.clips for found in splits.values()):
        others = sorted({name for found in splits.values() for name in found.other_splits})
        cause = (
            f"no clip of the split `{split}` has a transcription that keeps a word after cleaning"
            if splits
            else "it has no ss-corpus-<code>.tsv of the challenge's languages"
        )
        fix = (
            f"its other splits are {some(others)}"
            if others
            else "give the folder that holds the sps-corpus-… downloads"
        )
        findings.add(Problem(str(source), cause, fix, code="split-not-found"))
    findings.refuse_if_any()
    return dict(sorted(splits.items()))


def _published_figures(
    rules: AsrRules, splits: dict[str, _Split], split: str, source: Path, findings: Findings
) -> dict[str, float]:
    figures = {}
    for code, found in splits.items():
        language = rules.languages[code]
        if not found.clips or split not in language.baselines:
            continue
        if rules.baseline_release not in _release_folder(found.file, source):
            findings.warn(f"The published baselines are for {rules.baseline_release}, and were not used for", code)
            continue
        if _FIRST_RELEASE.search(rules.baseline_release) and language.normalise != "default":
            findings.warn("The published baselines are for `normalise: default`, and were not used for", code)
            continue
        figures[code] = language.baselines[split]
        clips = len(found.clips) + found.empty + found.empty_after_cleaning
        if split == "test" and language.test_clips not in (None, clips):
            example = f"{code} ({clips:,} here, {language.test_clips:,} there)"
            findings.warn(
                "The published baselines were measured on another number of clips; prefer --baseline", example
            )
    return figures


def _with_baseline(tables: Archive, baseline: Archive) -> Archive:
    if baseline.is_single_file:
        added = [replace(baseline.members[0], parts=(f"{BASELINE}.tsv",))]
    else:
        added = [replace(member, parts=(BASELINE, *member.parts)) for member in baseline.members]
    return replace(tables, members=(*tables.members, *added))


def _with_baselines_of(reference: Reference, other: Reference, findings: Findings) -> Reference:
    """Take another reference folder's baselines, for each language that has the very same clips."""
    same = [code for code, clips in reference.subsets.items() if list(clips) == list(other.subsets.get(code, ()))]
    if different := [code for code in reference.subsets if code not in same and code in other.subsets]:
        findings.warn("The baseline was measured on other clips, and was not used for", *different)
    other = other.only(same)
    return replace(reference, baseline_texts=other.baseline_texts, baseline_figures=other.baseline_figures)


def _reference_with(rules: AsrRules, tables: Archive, baseline: Path, findings: Findings) -> Reference:
    archive = open_own(baseline)
    if read_manifest(archive).split:
        return _with_baselines_of(read_reference(rules, tables), read_reference(rules, archive), findings)
    try:
        reference = read_reference(rules, _with_baseline(tables, archive))
    except Refused as refusal:  # its problems name the files as they would lie in the reference folder
        own = [
            replace(problem, file=f"--baseline {baseline} ({problem.file.removeprefix('baseline/')})")
            for problem in refusal.problems
        ]
        raise Refused(*own, total=refusal.total) from None
    if not reference.baseline_texts and not any(reference.baseline_figures.values()):
        fix = "give a folder or zip of predictions named <code>.tsv, or one table of language and wer"
        raise Refused(Problem(str(baseline), "it has no baseline for these languages", fix, code="missing-baseline"))
    return reference


def _shared_speakers(splits: dict[str, _Split], reference: Reference) -> dict[str, list[str]]:
    """Return the made-up names of each language's speakers who are also in another split, of any language."""
    elsewhere = set().union(*(found.other_speakers for found in splits.values()))
    shared = {}
    for code, columns in reference.columns.items():
        ids = splits[code].columns.get(SPEAKER, {})
        names = [name for clip, name in columns.get(SPEAKER, {}).items() if ids.get(clip) in elsewhere]
        shared[code] = list(dict.fromkeys(names))
    return shared


def _summary(
    splits: dict[str, _Split], reference: Reference, shared: dict[str, list[str]], figures_source: str
) -> Grid:
    sources = {code: figures_source for rates in reference.baseline_figures.values() for code in rates}
    sources |= dict.fromkeys(reference.baseline_texts, "predictions")
    header = (
        "Language",
        "Kept",
        "Other splits",
        "Empty",
        "Empty after cleaning",
        "Repeated",
        "Baseline",
        "Speakers",
        "Also in another split",
    )
    rows = []
    for code, found in splits.items():
        counts = (len(found.clips), found.other_splits.total(), found.empty, found.empty_after_cleaning, found.repeated)
        speakers = len(set(found.columns.get(SPEAKER, {}).values())), len(shared.get(code, ()))
        rows.append((code, *map("{:,}".format, counts), sources.get(code, "none"), *map("{:,}".format, speakers)))
    return Grid("Clips kept and dropped", header, rows, numeric=(1, 2, 3, 4, 5, 7, 8))


def prepare(challenge: AsrChallenge, source: str, split: str, baseline: Path | None) -> Prepared:
    """Make the reference files of one split from a download."""
    rules, download, findings = challenge.rules, Path(source), Findings()
    splits = _read_splits(rules, download, split, findings)
    files = {f"{code}.tsv": clips_file(found.clips, found.columns) for code, found in splits.items() if found.clips}
    if baseline:
        reference = _reference_with(rules, in_memory(download.name, files), baseline, findings)
    else:
        files |= figures_file({WER.key: _published_figures(rules, splits, split, download, findings)})
        reference = read_reference(rules, in_memory(download.name, files))
    reference = reference.with_made_up_speakers()
    shared = _shared_speakers(splits, reference)
    for code, names in shared.items():
        if names:
            findings.warn("Speakers are also in another split, so a system may know them", f"{some(names)} in {code}")
    if absent := [code for code in rules.languages if code not in reference.subsets]:
        findings.warn(f"No transcribed clip of the split `{split}` was found for", *absent)
    evaluator = open_evaluator(challenge, reference, Options())
    for task in challenge.tasks:
        if task.gain and (lacking := evaluator.lacking_baselines(task)):
            needs = f"The task `{task.key}` and `bundle` need a baseline {task.metric.title} (--baseline)"
            findings.warn(f"{needs}, and there is none for", *lacking)
    summary = _summary(splits, reference, shared, "table" if baseline else "published")
    return Prepared(split, reference_files(reference), summary, (*findings.warnings(), *reference.warnings))

"""A reference folder: a table for each language, and the baseline as predictions or figures."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TypeVar

from speechboard.core.challenge import Files
from speechboard.core.files.archive import NO_LIMITS, Archive, Member
from speechboard.core.files.names import KnownNames, Likeness
from speechboard.core.files.tables import ValueColumn, heading, named_values, parse_table, table_bytes
from speechboard.core.manifest import read_manifest
from speechboard.core.packed_texts import PackedTexts
from speechboard.core.parallel import parallel_map, readers_for
from speechboard.core.problems import Findings, Problem, Refused, some
from speechboard.core.texts import Columns, Reference, Texts
from speechboard.kinds.asr.edition import BASELINE, CER, WER, AsrRules
from speechboard.kinds.asr.tables import Place, clips_file, read_predictions, read_transcriptions

Figures = Mapping[str, Mapping[str, float]]  # by metric and language

_RATE = re.compile(r"(\d{0,9}[.,]?\d+(?:[eE][-+]?\d\d?)?)\s*(%?)")
_HIGHEST_RATE = 3  # above it, a figure is surely a percentage
_HEADINGS = {WER: ("wer", "baseline", "baselinewer"), CER: ("cer", "baselinecer")}

_BASELINE_NAMES = (BASELINE, "baselines")
_Reading = TypeVar("_Reading")


def _rate(cell: str, file: str, line: int) -> float:
    match = _RATE.fullmatch(cell.strip().strip('"').strip())
    if not match:
        raise Refused(
            Problem(file, "the rate is not a number", "write a fraction, such as 0.741", line, code="invalid-rate")
        )
    rate = float(match[1].replace(",", "."))
    if match[2]:
        return round(rate / 100, 15)
    if rate > _HIGHEST_RATE:
        raise Refused(
            Problem(
                file, f"a rate of {match[1]} looks like a percentage", "write 0.741 or 74.1%", line, code="invalid-rate"
            )
        )
    return rate


def read_figures(rules: AsrRules, member: Member, findings: Findings) -> Figures:
    """Read the columns `wer` and `cer`. A single column under another heading, or none, is the WER."""

    def likeness(cell: str) -> Likeness:
        return Likeness.CERTAIN if rules.find_code(cell) else Likeness.NONE

    table = parse_table(member.text(), member.name, {"language", "languagecode", "code", "lang"}, likeness)
    metrics = [metric for metric, headings in _HEADINGS.items() if set(headings) & set(table.header)] or [WER]
    figures: dict[str, dict[str, float]] = {WER.key: {}, CER.key: {}}
    for metric in metrics:
        for line, name, cell in named_values(table, ValueColumn(_HEADINGS[metric]), likeness, findings):
            code = rules.find_code(name)
            if not code:
                findings.warn("Baselines for unknown languages were ignored", f"{member.name} line {line}")
            elif cell.strip():
                with findings.gathering():
                    rate = _rate(cell, member.name, line)
                    if figures[metric.key].setdefault(code, rate) != rate:
                        raise Refused(
                            Problem(
                                member.name,
                                f"{code} has two different baselines",
                                "keep one",
                                line,
                                code="baselines-differ",
                            )
                        )
    for code, language in rules.languages.items():
        if not language.spaces:  # both metrics count its characters
            for metric, other in ((WER, CER), (CER, WER)):
                if code in figures[other.key]:
                    figures[metric.key].setdefault(code, figures[other.key][code])
    return figures


def figures_file(figures: Figures) -> Files:
    """Write the baseline's figures, if there are any."""

    def cell(rate: float | None) -> str:
        if rate is None:
            return ""
        return repr(rate) if rate <= _HIGHEST_RATE else f"{100 * rate}%"

    metrics = [metric for metric, rates in figures.items() if rates]
    codes = dict.fromkeys(code for metric in metrics for code in figures[metric])
    rows = [(code, *(cell(figures[metric].get(code)) for metric in metrics)) for code in codes]
    return {f"{BASELINE}.tsv": table_bytes(("language", *metrics), rows)} if rows else {}


def _one_reading(readings: list[tuple[Member, _Reading]]) -> _Reading:
    (first, reading), *others = readings
    for other, other_reading in others:
        if other_reading != reading:
            fix = "give the folder of one split, with one file for each language and one baseline"
            raise Refused(
                Problem(
                    other.name, f"it differs from {first.name}, which has the same role", fix, code="references-differ"
                )
            )
    return reading


def _refuse_a_submission(rules: AsrRules, archive: Archive, tables: Mapping[str, list[Member]]) -> None:
    """Refuse in one line where a language's tables differ between task folders, as only a team's do."""
    for code, members in tables.items():
        folders = {Place.of(rules, member.name).folder or "" for member in members}
        if len(folders) < 2 or "" in folders:
            continue
        readings = [read_transcriptions(member, Findings())[0] for member in members]
        if any(reading != readings[0] for reading in readings):
            cause = f"it looks like a submission, since its tables for {code} in {some(sorted(folders))} differ"
            raise Refused(
                Problem(
                    archive.name,
                    cause,
                    "swap the submission and the reference, if they are mixed up",
                    code="swapped-arguments",
                )
            )


def _read_baseline(rules: AsrRules, code: str, members: list[Member], known: KnownNames, findings: Findings) -> Texts:
    """Read the baseline's predictions. Where it was given as a whole submission, the main folder counts."""
    preferred = (None, rules.folders_for(code)[0])
    main = [member for member in members if Place.of(rules, member.name).folder in preferred] or members
    return _one_reading([(member, read_predictions(member, known, NO_LIMITS, findings)) for member in main])


@dataclass
class _LanguageReading:
    """One language's share of a reference. It lacks whatever its findings refuse."""

    findings: Findings = field(default_factory=Findings)
    clips: Texts = field(default_factory=dict)
    columns: Columns = field(default_factory=dict)
    baseline: Texts = field(default_factory=dict)


def _read_language(rules: AsrRules, code: str, tables: list[Member], predictions: list[Member]) -> _LanguageReading:
    """Read a language's transcriptions, and the baseline's predictions if it has any text."""
    read = _LanguageReading()
    findings = read.findings
    with findings.gathering():
        readings = []
        for member in tables:
            clips, further = read_transcriptions(member, findings)
            readings.append((member, clips))
            read.columns = {**further, **read.columns}
        read.clips = _one_reading(readings)
        if not read.clips:
            raise Refused(
                Problem(tables[0].name, "it lists no clip", "fill it in, or remove it", code="empty-reference")
            )
        texts = _read_baseline(rules, code, predictions, KnownNames(read.clips), findings) if predictions else {}
        if any(map(str.strip, texts.values())):
            read.baseline = {name: texts.get(name, "") for name in read.clips}
            if missing := len(read.clips) - len(texts):
                findings.warn("The baseline's missing rows count as blank", f"{missing:,} in {code}")
    return read


def _read_languages(
    rules: AsrRules, tables: Mapping[str, list[Member]], predictions: Mapping[str, list[Member]], workers: int
) -> dict[str, _LanguageReading]:
    """Read every language, in several processes if the tables are large."""
    codes = sorted(tables)
    sizes = [tables[code][0].size for code in codes]
    readers = readers_for(sizes, workers)

    def read(code: str) -> _LanguageReading:
        reading = _read_language(rules, code, tables[code], predictions.get(code, []))
        if readers == 1:
            return reading
        return replace(reading, clips=PackedTexts(reading.clips), baseline=PackedTexts(reading.baseline))

    return dict(zip(codes, parallel_map(read, codes, readers, sizes), strict=True))


def read_reference(rules: AsrRules, archive: Archive, workers: int = 1) -> Reference:
    """Read a reference folder's transcriptions and baseline."""
    findings = Findings()
    tables: dict[str, list[Member]] = {}
    predictions: dict[str, list[Member]] = {}
    figure_tables = []
    for member in archive.members:
        place = Place.of(rules, member.name)
        if not place.is_table:
            continue
        if code := place.code:
            in_baseline = any(heading(folder) in _BASELINE_NAMES for folder in member.parts[:-1])
            (predictions if in_baseline else tables).setdefault(code, []).append(member)
        elif heading(place.stem) in _BASELINE_NAMES:
            figure_tables.append(member)
        elif place.suffix != "txt":
            findings.warn(
                "Reference files that are not named for one of the challenge's languages were ignored", member.name
            )
    _refuse_a_submission(rules, archive, tables)

    languages: dict[str, Texts] = {}
    columns: dict[str, Columns] = {}
    baseline_texts: dict[str, Texts] = {}
    figures: Figures = {}
    for code, reading in _read_languages(rules, tables, predictions, workers).items():
        findings.include(reading.findings)
        languages[code] = reading.clips
        if reading.columns:
            columns[code] = reading.columns
        if reading.baseline:
            baseline_texts[code] = reading.baseline
    with findings.gathering():
        if figure_tables:
            figures = _one_reading([(member, read_figures(rules, member, findings)) for member in figure_tables])
    if not tables:
        fix = f"give a folder with files such as {next(iter(rules.languages))}.tsv; `speechboard prepare` makes one"
        findings.add(
            Problem(archive.name, "it has no table for any of the challenge's languages", fix, code="empty-reference")
        )
    findings.refuse_if_any()
    without_predictions = [code for code in languages if code not in baseline_texts]
    needed_figures = {}
    for metric, rates in figures.items():
        needed_figures[metric] = {code: rates[code] for code in without_predictions if code in rates}
    return Reference(
        archive.name,
        languages,
        read_manifest(archive),
        baseline_texts,
        needed_figures,
        warnings=findings.warnings(),
        columns=columns,
    )


def reference_files(reference: Reference) -> Files:
    """Write a reference as the files of its folder. One of ids alone, as in a kit, gets no further columns."""
    columns = reference.columns if reference.has_text else {}
    return {
        **{f"{code}.tsv": clips_file(clips, columns.get(code)) for code, clips in reference.subsets.items()},
        **{f"{BASELINE}/{code}.tsv": clips_file(texts) for code, texts in reference.baseline_texts.items()},
        **figures_file(reference.baseline_figures),
    }

"""How an ASR challenge is read and counted."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from speechboard.core.challenge import Challenge, Files
from speechboard.core.counts import Options
from speechboard.core.edition import Settings
from speechboard.core.evaluator import Evaluator
from speechboard.core.files.archive import NO_LIMITS, Archive, Member, open_members
from speechboard.core.metrics.causes import Repairs
from speechboard.core.problems import Problem, Refused, SetupError, shorten, some
from speechboard.core.texts import Admission, Reference, Submission, given_texts
from speechboard.kinds.asr.contents import Contents
from speechboard.kinds.asr.counts import AsrCounter, cleaned_texts
from speechboard.kinds.asr.edition import CER, WER, AsrFile, meaningless_settings, read_rules
from speechboard.kinds.asr.reference import read_reference
from speechboard.kinds.asr.report import AsrReporter
from speechboard.kinds.asr.submission import read_submission
from speechboard.kinds.asr.tables import PROPER_SUFFIXES, Place, given_table

if TYPE_CHECKING:
    from speechboard.organiser.bundle.bundler import Bundler
    from speechboard.organiser.rank.inspector import Inspector
    from speechboard.team.explorer.views import Explorer
    from speechboard.team.prepare import Prepared


class AsrChallenge(Challenge):
    """Transcriptions in several languages and folders, ranked by their error rates."""

    folder = Path(__file__).parent
    file_model = AsrFile
    item_noun = "clip"
    metrics = (WER, CER)
    settings: Settings[AsrFile]

    def __init__(self, settings: Settings[AsrFile]) -> None:
        self.rules = read_rules(settings)
        super().__init__(settings, self.rules.parts)

    def read_reference(self, archive: Archive, workers: int) -> Reference:
        return read_reference(self.rules, archive, workers)

    def read_submission(self, archive: Archive, reference: Reference, admission: Admission, workers: int) -> Submission:
        return read_submission(self.rules, self.tasks, archive, reference, workers)

    def counter(self, reference: Reference, options: Options) -> AsrCounter:
        if problems := list(meaningless_settings(self.settings.document, self.rules, reference)):
            raise SetupError(*problems)
        return AsrCounter(self.rules, self.tasks, reference, options)

    def reporter(self, evaluator: Evaluator) -> AsrReporter:
        return AsrReporter(self.rules, self.tasks)

    def cleaned(self, subset: str, texts: Sequence[str]) -> Sequence[str]:
        return cleaned_texts(self.rules.languages[subset], texts)

    def as_upload(self, folder: Archive) -> Archive:
        """A task folder keeps its own name, unless it holds task folders."""
        holds_task_folders = any(Place.of(self.rules, member.name).folder for member in folder.members)
        if holds_task_folders or not self.rules.find_folder(folder.name):
            return folder
        members = [replace(member, parts=(folder.name, *member.parts)) for member in folder.members]
        hidden = [replace(member, parts=(folder.name, *member.parts)) for member in folder.hidden]
        return replace(folder, members=tuple(members), hidden=tuple(hidden))

    def at_home(self, archive: Archive, reference: Reference) -> Archive:
        """One language's table stands for an upload with that table in the language's first folder."""
        if not archive.is_single_file:
            return archive
        (table,) = archive.members
        code = Place.of(self.rules, table.name).code
        codes = [code] if code else list(Contents(self.rules, reference).languages_named(table))
        if len(codes) != 1:
            return archive
        suffix = Place.of(self.rules, table.name).suffix
        name = f"{codes[0]}.{suffix if suffix in PROPER_SUFFIXES else PROPER_SUFFIXES[0]}"
        proper_place = (self.rules.folders_for(codes[0])[0], name)
        return Archive(archive.name, (replace(table, parts=proper_place),))

    def _tables(self, key: str, value: Any) -> dict[str, Any]:
        """Return the tables under one key of predictions in memory, by "folder/language"."""
        if self.rules.find_folder(key) and isinstance(value, Mapping):
            return {f"{key}/{language}": table for language, table in value.items()}
        if code := self.rules.find_code(key):
            return {f"{self.rules.folders_for(code)[0]}/{code}": value}
        fix = "give {folder: {language: {clip: text}}}, or {language: {clip: text}}"
        raise Refused(
            Problem(
                "The mapping",
                f"`{shorten(key)}` is neither a folder of languages nor a language",
                fix,
                code="unknown-language",
            )
        )

    def _given_tables(self, predictions: Mapping[Any, Any]) -> dict[str, Member]:
        """They are given by folder, language and clip. A language with no folder above it goes into its first."""
        tables = {}
        for key, value in predictions.items():
            for part, table in self._tables(str(key), value).items():
                if f"{part}.tsv" in tables:
                    raise Refused(Problem(part, "it is given twice", "keep one", code="duplicate-name"))
                tables[f"{part}.tsv"] = given_table(f"{part}.tsv", given_texts(table, part))
        return tables

    def prediction_files(self, predictions: Mapping[Any, Any]) -> Files:
        return {file: table.read() for file, table in self._given_tables(predictions).items()}

    def prediction_archive(self, name: str, predictions: Mapping[Any, Any]) -> Archive:
        return open_members(name, list(self._given_tables(predictions).values()), NO_LIMITS)

    def final_gaps(self, reference: Reference) -> list[Problem]:
        absent = [code for code in self.rules.languages if code not in reference.subsets]
        if not absent:
            return []
        cause = f"a final phase must cover every language, and this lacks {some(absent)}"
        fix = "add them, or remove them from the challenge file"
        return [Problem(reference.name, cause, fix, code="missing-languages")]

    def prepare(self, source: str, split: str, baseline: Path | None) -> "Prepared":
        from speechboard.kinds.asr.team.prepare import prepare

        return prepare(self, source, split, baseline)

    def repairs(self, subset: str, references: Sequence[str], predictions: Sequence[str]) -> Iterable[Repairs]:
        from speechboard.kinds.asr.team.repairs import repairs

        return repairs(self.rules.languages[subset], references, predictions)

    def explorer(self, reference: Reference, reference_files: Archive | None) -> "Explorer":
        from speechboard.kinds.asr.team.explore import AsrExplorer

        return AsrExplorer(self, reference, reference_files)

    def bundler(self) -> "Bundler[Any]":
        from speechboard.kinds.asr.organiser.bundle import AsrBundler

        return AsrBundler(self)

    def inspector(self, reference: Reference) -> "Inspector":
        from speechboard.kinds.asr.organiser.flags import AsrInspector

        return AsrInspector(self.rules, reference)

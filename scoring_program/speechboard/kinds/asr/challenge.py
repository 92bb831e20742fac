"""How an ASR challenge is read and counted."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from speechboard.challenge.settings import Settings
from speechboard.evaluation.counts import Options
from speechboard.evaluation.evaluator import Evaluator
from speechboard.evaluation.texts import Admission, Reference, Submission, given_texts
from speechboard.files.archive import Archive
from speechboard.kinds.challenge import Challenge, Files
from speechboard.problems import Problem, Refused, SetupError, shorten, some

from .contents import Contents
from .counting import AsrCounter
from .reference import read_reference
from .reporting import AsrReporter
from .rules import CER, WER, read_rules
from .scripts import meaningless_settings
from .submission import read_submission
from .tables import Place, clips_file


class AsrChallenge(Challenge):
    """Transcriptions in several languages and folders, ranked by their error rates."""

    folder = Path(__file__).parent
    item_noun = "clip"
    metrics = (WER, CER)

    def __init__(self, settings: Settings) -> None:
        self.rules = read_rules(settings)
        super().__init__(settings, self.rules.parts)

    def read_reference(self, archive: Archive) -> Reference:
        return read_reference(self.rules, archive)

    def read_submission(self, archive: Archive, reference: Reference, admission: Admission) -> Submission:
        return read_submission(self.rules, self.tasks, archive, reference)

    def counter(self, reference: Reference, options: Options) -> AsrCounter:
        if problems := list(meaningless_settings(self.settings.document, self.rules, reference)):
            raise SetupError(*problems)
        return AsrCounter(self.rules, self.tasks, reference, options)

    def reporter(self, evaluator: Evaluator) -> AsrReporter:
        return AsrReporter(self.rules, self.tasks)

    def at_home(self, archive: Archive, reference: Reference) -> Archive:
        """One language's table stands for an upload with that table in the language's first folder."""
        if not archive.is_single_file:
            return archive
        (table,) = archive.members
        code = Place.of(self.rules, table.name).code
        codes = [code] if code else list(Contents(self.rules, reference).languages_named(table))
        if len(codes) != 1:
            return archive
        proper_place = (self.rules.folders_for(codes[0])[0], f"{codes[0]}.tsv")
        return Archive(archive.name, (replace(table, parts=proper_place),))

    def _tables(self, key: str, value: Any) -> dict[str, Any]:
        """Return the tables under one key of predictions in memory, by "folder/language"."""
        if self.rules.find_folder(key) and isinstance(value, Mapping):
            return {f"{key}/{language}": table for language, table in value.items()}
        if code := self.rules.find_code(key):
            return {f"{self.rules.folders_for(code)[0]}/{code}": value}
        fix = "give {folder: {language: {clip: text}}}, or {language: {clip: text}}"
        raise Refused(Problem("The mapping", f"`{shorten(key)}` is neither a folder of languages nor a language", fix))

    def prediction_files(self, predictions: Mapping[Any, Any]) -> Files:
        """They are given by folder, language and clip. A language with no folder above it goes into its first."""
        files = {}
        for key, value in predictions.items():
            for part, table in self._tables(str(key), value).items():
                if f"{part}.tsv" in files:
                    raise Refused(Problem(part, "it is given twice", "keep one"))
                files[f"{part}.tsv"] = clips_file(given_texts(table, part))
        return files

    def final_gaps(self, reference: Reference) -> list[Problem]:
        absent = [code for code in self.rules.languages if code not in reference.subsets]
        cause = f"a final phase must cover every language, and this lacks {some(absent)}"
        return [Problem(reference.name, cause, "add them, or remove them from the challenge file")] if absent else []


CHALLENGE = AsrChallenge

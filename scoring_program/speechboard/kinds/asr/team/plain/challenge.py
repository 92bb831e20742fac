"""`wer`: an ASR challenge of one set of clips. It reads its own files, and the ASR kind does all the rest."""

import json
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from speechboard.core.challenge import Files
from speechboard.core.edition import Settings
from speechboard.core.evaluator import Evaluator
from speechboard.core.files.archive import Archive, in_memory
from speechboard.core.manifest import Manifest
from speechboard.core.metrics.scripts import lacks_word_boundaries
from speechboard.core.problems import Findings, Problem, Refused, counted
from speechboard.core.tasks import Part
from speechboard.core.texts import Admission, Reference, Submission, given_texts
from speechboard.kinds.asr.challenge import AsrChallenge
from speechboard.kinds.asr.edition import AsrFile
from speechboard.kinds.asr.tables import in_clip_order
from speechboard.kinds.asr.team.plain.formats import (
    FILES,
    LINES,
    ClipText,
    Side,
    Transcripts,
    read_transcripts,
    stated_formats,
)
from speechboard.kinds.asr.team.plain.pairs import ask_if_lines_have_ids, paired_by_id, paired_by_position, texts_by_id
from speechboard.kinds.asr.team.plain.report import PlainReporter

_IN_MEMORY = "The mapping"  # the name of the file that stands for one
_WITHOUT_SPACES = (
    "The reference is in a script that is written without spaces. Unless both sides were split into words, "
    "WER counts each phrase as one word, so go by CER."
)
_TWO_ENCODINGS = "Accents that the two sides encode differently count as errors (--normalise default unites them), in"


def _composed(words: set[str]) -> set[str]:
    return {unicodedata.normalize("NFC", word) for word in words}


@dataclass(frozen=True, kw_only=True)
class PlainReference(Reference):
    """A reference that remembers its file, whose order and format decide how predictions pair with it."""

    transcripts: Transcripts


class PlainChallenge(AsrChallenge):
    """Word and character error rates of the files that toolkits write."""

    def __init__(self, settings: Settings[AsrFile], format: str | None = None) -> None:
        super().__init__(settings)
        self._formats = stated_formats(format)
        (self._language,) = self.rules.languages.values()
        self.parts = (Part(self._language.code),)  # with no folder, no output takes it for a language
        self.tasks = tuple(replace(task, parts=self.parts, folders=()) for task in self.tasks)

    def _read(self, archive: Archive, side: Side, findings: Findings) -> Transcripts:
        if [member.name for member in archive.members] != [_IN_MEMORY]:
            return read_transcripts(archive, side, self._formats.get(side), findings)
        texts = json.loads(archive.members[0].read())
        if not texts:
            raise Refused(Problem(archive.name, "it lists no clip", "give {id: text}", code="no-texts"))
        return Transcripts(archive, side, "", [ClipText(0, name, text) for name, text in texts.items()])

    def _differ_in_encoding(self, reference: str, prediction: str) -> bool:
        """Tell whether the texts share a word only once it is in NFC, which no reader of an alignment could see."""
        if unicodedata.is_normalized("NFC", reference) and unicodedata.is_normalized("NFC", prediction):
            return False
        said, heard = set(self._language.words(reference)), set(self._language.words(prediction))
        return _composed(said) & _composed(heard) != _composed(said & heard)

    def read_reference(self, archive: Archive, workers: int) -> Reference:
        findings = Findings()
        transcripts = self._read(archive, Side.REFERENCE, findings)
        texts = texts_by_id(transcripts.clips, archive.name, findings)
        if not any(map(self._language.has_words, texts.values())):
            cause = "it has no word to count errors against"
            raise Refused(Problem(archive.name, cause, "give the reference's texts", code="empty-reference"))
        if lacks_word_boundaries(list(texts.values()), self._language.cleaning):
            findings.warn(_WITHOUT_SPACES)
        subsets = {self._language.code: texts if transcripts.format == LINES else in_clip_order(texts)}
        columns = {self._language.code: transcripts.columns()}
        return PlainReference(
            archive.name, subsets, Manifest(), warnings=findings.warnings(), columns=columns, transcripts=transcripts
        )

    def read_submission(self, archive: Archive, reference: Reference, admission: Admission, workers: int) -> Submission:
        assert isinstance(reference, PlainReference)
        findings, code = Findings(), self._language.code
        predictions = self._read(archive, Side.PREDICTION, findings)
        if LINES in (predictions.format, reference.transcripts.format):
            if LINES not in self._formats.values():
                ask_if_lines_have_ids(predictions, reference.transcripts)
            texts = paired_by_position(predictions, reference.transcripts, findings)
        else:
            texts = paired_by_id(predictions, reference.names[code], findings)
        if missing := [name for name in reference.subsets[code] if name not in texts]:
            findings.warn(f"{archive.name} lacks {counted(len(missing), 'id')}, scored as blank", *missing)
        for name, text in texts.items():
            if self._differ_in_encoding(reference.subsets[code][name], text):
                findings.warn(_TWO_ENCODINGS, name)
        files = [member.name for member in archive.members]
        if predictions.format == FILES:
            files = [name for name in files if name.casefold().endswith(".txt")]
        coverage = sum(self._language.have_words(texts.values())) / reference.size
        return Submission({code: texts}, coverage, warnings=findings.warnings(), sources={code: tuple(files)})

    def reporter(self, evaluator: Evaluator) -> PlainReporter:
        return PlainReporter(self.rules, self.tasks)

    def as_upload(self, folder: Archive) -> Archive:
        """No folder's name has a meaning."""
        return folder

    def at_home(self, archive: Archive, reference: Reference) -> Archive:
        """No form is short for another, since there is no platform."""
        return archive

    def prediction_files(self, predictions: Mapping[Any, Any]) -> Files:
        """They are given by id."""
        return {_IN_MEMORY: json.dumps(given_texts(predictions, _IN_MEMORY)).encode()}

    def prediction_archive(self, name: str, predictions: Mapping[Any, Any]) -> Archive:
        return in_memory(name, self.prediction_files(predictions))

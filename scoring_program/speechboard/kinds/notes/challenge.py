"""How a challenge of clinical notes is read and counted."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from speechboard.challenge.settings import Settings
from speechboard.challenge.tasks import Part
from speechboard.evaluation.counts import Options
from speechboard.evaluation.evaluator import Evaluator
from speechboard.evaluation.texts import Admission, Reference, Submission, given_texts
from speechboard.files.archive import Archive
from speechboard.kinds.challenge import Challenge, Files, PublishedResult

from .counting import NotesCounter, unofficial_notice
from .records import HARNESS_FILES, SUMMARIES, records_file
from .reference import read_reference
from .reporting import NotesReporter
from .rules import METRICS, NOTES, OFFICIAL_MODEL, read_rules
from .submission import read_submission


class NotesChallenge(Challenge):
    """One track: a note for each visit, ranked by what it shares with the reference note."""

    folder = Path(__file__).parent
    item_noun = "note"
    metrics = METRICS
    extra_outputs = HARNESS_FILES
    one_entry_per_team = True

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings, [Part(NOTES)])
        self.rules = read_rules(settings, self.tasks)
        if self.rules.scores_concepts and self.rules.ner_model != OFFICIAL_MODEL:
            self.notice = unofficial_notice(Path(self.rules.ner_model).name)

    def read_reference(self, archive: Archive) -> Reference:
        return read_reference(archive)

    def read_submission(self, archive: Archive, reference: Reference, admission: Admission) -> Submission:
        return read_submission(self.rules, archive, reference, admission)

    def counter(self, reference: Reference, options: Options) -> NotesCounter:
        return NotesCounter(self.rules, self.tasks, reference, options)

    def reporter(self, evaluator: Evaluator) -> NotesReporter:
        assert isinstance(evaluator.counter, NotesCounter)
        return NotesReporter(self.tasks, evaluator.counter)

    def prediction_files(self, predictions: Mapping[Any, Any]) -> Files:
        """They are given by id."""
        return {SUMMARIES: records_file(given_texts(predictions, "The submission"))}

    def published_results(self, reference: Reference) -> list[PublishedResult]:
        is_their_data = (reference.manifest.split, reference.size) == self.rules.published_on
        return list(self.rules.published) if is_their_data and not self.notice else []


CHALLENGE = NotesChallenge

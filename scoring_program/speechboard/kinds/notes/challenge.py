"""How a challenge of clinical notes is read and counted."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from speechboard.core.challenge import Challenge, Files, PublishedResult
from speechboard.core.counts import Options
from speechboard.core.edition import Settings
from speechboard.core.evaluator import Evaluator
from speechboard.core.files.archive import Archive, open_own
from speechboard.core.metrics.causes import Repairs
from speechboard.core.tasks import Part
from speechboard.core.texts import Admission, Reference, Submission, given_texts
from speechboard.kinds.notes.counts import NotesCounter, unofficial_notice
from speechboard.kinds.notes.edition import METRICS, NOTES, OFFICIAL_MODEL, NotesFile, read_rules
from speechboard.kinds.notes.records import HARNESS_FILES, SUMMARIES, records_file
from speechboard.kinds.notes.reference import read_reference
from speechboard.kinds.notes.report import NotesReporter
from speechboard.kinds.notes.submission import declared_parameters, read_submission

if TYPE_CHECKING:
    from speechboard.organiser.bundle.bundler import Bundler
    from speechboard.organiser.rank.inspector import Inspector
    from speechboard.organiser.verify.model_rules import ParameterRule
    from speechboard.team.explorer.views import Explorer
    from speechboard.team.prepare import Prepared


class NotesChallenge(Challenge):
    """One track: a note for each visit, ranked by what it shares with the reference note."""

    folder = Path(__file__).parent
    file_model = NotesFile
    item_noun = "note"
    metrics = METRICS
    extra_outputs = HARNESS_FILES
    one_entry_per_team = True
    settings: Settings[NotesFile]

    def __init__(self, settings: Settings[NotesFile]) -> None:
        super().__init__(settings, [Part(NOTES)])
        self.rules = read_rules(settings, self.tasks)
        if self.rules.scores_concepts and self.rules.ner_model != OFFICIAL_MODEL:
            self.notice = unofficial_notice(Path(self.rules.ner_model).name)

    def read_reference(self, archive: Archive, workers: int) -> Reference:
        return read_reference(archive)

    def read_submission(self, archive: Archive, reference: Reference, admission: Admission, workers: int) -> Submission:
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

    def prepare(self, source: str, split: str, baseline: Path | None) -> "Prepared":
        from speechboard.kinds.notes.team.prepare import prepare

        return prepare(self, source, split, baseline)

    def repairs(self, subset: str, references: Sequence[str], predictions: Sequence[str]) -> Iterable[Repairs]:
        from speechboard.kinds.notes.team.diagnose import repairs

        return map(repairs, references, predictions)

    def explorer(self, reference: Reference, reference_files: Archive | None) -> "Explorer":
        from speechboard.kinds.notes.team.explore import NotesExplorer

        return NotesExplorer(self, reference, reference_files)

    def bundler(self) -> "Bundler[Any]":
        from speechboard.kinds.notes.organiser.bundle import NotesBundler

        return NotesBundler(self)

    def inspector(self, reference: Reference) -> "Inspector":
        from speechboard.kinds.notes.organiser.flags import NotesInspector

        return NotesInspector(reference, open_own(reference.path) if reference.path else None)

    def parameter_rules(self, upload: Archive) -> "list[ParameterRule]":
        from speechboard.organiser.verify.model_rules import ParameterRule

        self.settings.require_competition()  # without its track, any model would pass
        declared = declared_parameters(self.rules, upload)
        return [ParameterRule(self.rules.max_parameters, declared, task.key) for task in self.rankings]

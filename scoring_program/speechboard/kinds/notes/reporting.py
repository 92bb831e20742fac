"""What a report on notes says beyond the tasks' scores."""

from collections.abc import Sequence

from speechboard.challenge.tasks import Task
from speechboard.evaluation.evaluator import Evaluation
from speechboard.evaluation.report import Report
from speechboard.evaluation.reporting import Diagnostics, Reporter, Row

from .breakdown import Spread, SpreadBreakdown
from .counting import NoteScore, NotesCounter
from .rules import NOTES


def _note_scores(evaluation: Evaluation) -> list[NoteScore]:
    scores: list[NoteScore] = evaluation.parts[0].counts.details
    return scores


class NotesReporter(Reporter):
    """Reports on how each metric spreads over the notes."""

    def __init__(self, tasks: Sequence[Task], counter: NotesCounter) -> None:
        self._tasks = tasks
        self._counter = counter

    def breakdown(self, evaluation: Evaluation) -> SpreadBreakdown:
        (part,) = evaluation.parts
        spread = {
            task.column.key: Spread.of(task, part.counts.by_metric[task.metric.key].values) for task in self._tasks
        }
        return SpreadBreakdown(part.items, not self._counter.notice, spread)

    def diagnostics(self, evaluation: Evaluation, report: Report) -> Diagnostics:
        # Only a team has these.
        from .diagnosis import diagnose
        from .harness import harness_files

        scores, notes = _note_scores(evaluation), evaluation.submission.parts[NOTES]
        found = diagnose(scores, [notes.get(score.id, "") for score in scores])
        files = harness_files(evaluation, report, self._counter.model)
        template = SpreadBreakdown.template.replace("spread", "diagnostics")
        return Diagnostics(template, found, {"absent_sections": found.absent_sections}, files)

    def item_rows(self, evaluation: Evaluation) -> list[Row]:
        rows = super().item_rows(evaluation)
        for row, score in zip(rows, _note_scores(evaluation), strict=True):
            row["missed"] = sorted(concept.label for concept in score.reference_concepts - score.concepts)
            row["extra"] = sorted(concept.label for concept in score.concepts - score.reference_concepts)
        return rows

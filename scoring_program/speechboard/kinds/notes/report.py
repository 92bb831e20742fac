"""What a report on notes says beyond the tasks' scores: how each metric spreads over the notes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from speechboard.core.evaluator import Evaluation
from speechboard.core.metrics.statistics import Samples
from speechboard.core.pages.grid import Grid, number
from speechboard.core.report import Breakdown, Report
from speechboard.core.reporter import Diagnostics, Reporter, Row
from speechboard.core.tasks import Task
from speechboard.kinds.notes.counts import NoteScore, NotesCounter
from speechboard.kinds.notes.edition import NOTES, WORDS

_BINS = 20


@dataclass(frozen=True)
class MetricSpread:
    """How one score spreads over the notes."""

    title: str
    tenth: float
    median: float
    ninetieth: float
    upper_edge: float
    histogram: list[int]  # equal bins from 0 to the upper edge
    decimals: int

    @classmethod
    def of(cls, task: Task, values: Samples) -> "MetricSpread":
        """Summarise a task's value for each note."""
        column = task.column
        tenth, median, ninetieth = map(float, np.percentile(values, [10, 50, 90]))
        upper_edge = 100.0 * (1 + int(1.5 * ninetieth) // 100) if task.metric == WORDS else 1.0
        histogram = np.histogram(np.minimum(values, upper_edge), _BINS, (0, upper_edge))[0].tolist()
        return cls(column.title, tenth, median, ninetieth, upper_edge, histogram, column.decimals)


@dataclass(frozen=True)
class SpreadBreakdown(Breakdown):
    """The spread of each column."""

    template = "kinds/notes/templates/spread.html"

    notes: int
    official: bool
    spread: dict[str, MetricSpread]

    def grids(self) -> list[Grid]:
        rows = [
            (each.title, *(number(value, each.decimals) for value in (each.tenth, each.median, each.ninetieth)))
            for each in self.spread.values()
        ]
        header = ("Score", "10th percentile", "Median", "90th percentile")
        return [Grid(f"Spread over {self.notes:,} notes", header, rows, numeric=(1, 2, 3))]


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
            task.column.key: MetricSpread.of(task, part.counts.by_metric[task.metric.key].values)
            for task in self._tasks
        }
        return SpreadBreakdown(part.items, not self._counter.notice, spread)

    def diagnostics(self, evaluation: Evaluation, report: Report) -> Diagnostics:
        # Only a team has these.
        from speechboard.kinds.notes.team.btc_eval_files import harness_files
        from speechboard.kinds.notes.team.diagnose import diagnose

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

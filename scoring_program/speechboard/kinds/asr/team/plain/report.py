"""The ASR report, without what only a competition has: languages, folders and a baseline."""

from dataclasses import asdict, dataclass
from typing import Any

from speechboard.core.evaluator import Evaluation
from speechboard.core.pages.grid import Grid
from speechboard.core.report import Breakdown
from speechboard.core.reporter import Row
from speechboard.core.tasks import Task
from speechboard.kinds.asr.report import AsrReporter

_OF_A_COMPETITION = ("folder", "language", "name", "attempted", "metric", "baseline", "gain", "relative_gain")


@dataclass(frozen=True)
class WordCounts(Breakdown):
    """What the word error rate is made of."""

    template = "kinds/asr/team/plain/templates/counts.html"

    clips: int
    words: int
    substitutions: int
    deletions: int
    insertions: int

    def grids(self) -> list[Grid]:
        header = ("Clips", "Words", "Subst.", "Del.", "Ins.")
        row = [f"{count:,}" for count in asdict(self).values()]
        return [Grid("", header, [row], numeric=range(len(header)))]

    def as_json(self) -> dict[str, Any]:
        return {"counts": asdict(self)}


def _plain(row: Row) -> Row:
    return {column: value for column, value in row.items() if column not in _OF_A_COMPETITION}


class PlainReporter(AsrReporter):
    """Reports on one set of clips. The warnings and the diagnosis are the ASR kind's own."""

    def remark(self, task: Task, evaluation: Evaluation) -> str:
        counts = evaluation.parts[0].counts.by_metric[task.metric.key]
        unit = "words" if task.metric.key == "wer" else "characters"
        return f"{counts.values.sum():,.0f} / {counts.units.sum():,.0f} {unit}"

    def breakdown(self, evaluation: Evaluation) -> WordCounts:  # type: ignore[override]  # it has no languages
        (row,) = self.part_rows(evaluation)
        return WordCounts(row["clips"], row["words"], row["substitutions"], row["deletions"], row["insertions"])

    def part_rows(self, evaluation: Evaluation) -> list[Row]:
        return list(map(_plain, super().part_rows(evaluation)))

    def item_rows(self, evaluation: Evaluation) -> list[Row]:
        return list(map(_plain, super().item_rows(evaluation)))

"""From an evaluation to its report. A kind adds its own part through a `Reporter`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from speechboard.core.evaluator import Evaluation, Evaluator
from speechboard.core.problems import Findings, some
from speechboard.core.report import Breakdown, Figure, Report
from speechboard.core.tasks import Task

Row = dict[str, Any]  # of a pandas table


@dataclass(frozen=True)
class Diagnostics:
    """Help for a team at home. It quotes the references, so it stays out of the report."""

    template: str
    details: Any
    counts: Mapping[str, Any]  # for report.json: no text
    files: Mapping[str, bytes] = field(default_factory=dict)


class Reporter:
    """What a kind says of a detailed evaluation, beyond the tasks' scores. This default says the least."""

    def remark(self, task: Task, evaluation: Evaluation) -> str:
        """Return a few words to stand beside a task's score."""
        return ""

    def breakdown(self, evaluation: Evaluation) -> Breakdown | None:
        """Return aggregates that anyone may see."""
        return None

    def diagnostics(self, evaluation: Evaluation, report: Report) -> Diagnostics | None:
        """Return the private part of report.html."""
        return None

    def part_rows(self, evaluation: Evaluation) -> list[Row]:
        """Return a row for each part of the submission."""
        rows = []
        for score in evaluation.parts:
            rates = {metric: rate.value for metric, rate in score.rates.items()}
            rows.append({"part": score.part.name, **rates, "items": score.items})
        return rows

    def item_rows(self, evaluation: Evaluation) -> list[Row]:
        """Return a row for each item, with both texts."""
        rows = []
        for score in evaluation.parts:
            predictions = evaluation.submission.parts.get(score.part.name, {})
            for index, (name, reference) in enumerate(evaluation.reference.subsets[score.part.subset].items()):
                values = {metric: float(counts.values[index]) for metric, counts in score.counts.by_metric.items()}
                rows.append({"id": name, **values, "reference": reference, "prediction": predictions.get(name, "")})
        return rows


def baseline_warnings(evaluator: Evaluator) -> tuple[str, ...]:
    """Name the tasks for which the reference lacks a baseline. That is no fault of any submission."""
    findings = Findings()
    tasks_by_gap: dict[tuple[str, tuple[str, ...]], list[str]] = {}
    for task in evaluator.tasks:
        if task.gain and (lacking := evaluator.lacking_baselines(task)):
            tasks_by_gap.setdefault((task.metric.title, tuple(lacking)), []).append(task.column.key)
    for (metric, subsets), columns in tasks_by_gap.items():
        cause = f"the reference has no baseline {metric} (baseline.tsv or baseline/) for"
        findings.warn(f"{some(columns)} can't be scored, because {cause}", *subsets)
    return findings.warnings()


def build_report(title: str, evaluator: Evaluator, reporter: Reporter, evaluation: Evaluation) -> Report:
    """Gather the public facts of a detailed evaluation."""
    figures = []
    for task in evaluator.scored_tasks:
        outcome = evaluation.outcomes[task.key]
        remark = reporter.remark(task, evaluation) or outcome.unranked_because
        figures.append(Figure(task.column, outcome.value, outcome.interval, remark, not outcome.unranked_because))
    warnings = (*evaluation.submission.warnings, *evaluation.reference.warnings)
    return Report(
        title=title,
        signature=str(evaluator.signature),
        figures=tuple(figures),
        coverage=evaluation.submission.coverage,
        warnings=(*warnings, *baseline_warnings(evaluator)),
        breakdown=reporter.breakdown(evaluation),
        notice=evaluator.counter.notice,
        interval_method=evaluator.interval_method,
    )

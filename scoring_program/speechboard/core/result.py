"""A scored submission, as the Python API gives it and as the commands write it."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

from speechboard.core.challenge import Challenge
from speechboard.core.evaluator import Evaluation, Evaluator
from speechboard.core.files.text import json_bytes
from speechboard.core.groups import Grouper, Groups, groups_table
from speechboard.core.metrics.statistics import Interval
from speechboard.core.pages.display import Block, Displayed
from speechboard.core.parallel import in_background
from speechboard.core.receipt import Receipt
from speechboard.core.report import Report
from speechboard.core.reporter import build_report
from speechboard.core.tasks import COVERAGE
from speechboard.core.texts import Submission

if TYPE_CHECKING:
    import pandas as pd

    from speechboard.team.fix_first import FixFirst


SCORES = "scores.json"
PUBLIC_PAGE = "detailed_results.html"
LOCAL_NAMES = (SCORES, "report.json", "report.html")


class Result(Displayed):
    """The scores of one submission. All but `scores` is worked out when it is first asked for."""

    def __init__(
        self, challenge: Challenge, evaluator: Evaluator, submission: Submission, detailed: bool = False
    ) -> None:
        self._challenge = challenge
        self._evaluator = evaluator
        self._reporter = challenge.reporter(evaluator)
        self._is_detailed = detailed
        self._first_pass = evaluator.evaluate(submission, detailed, resamples=detailed)
        self.by_group: Groups | None = None

    def add_groups(self, grouper: Grouper) -> None:
        """Also score each group. The groups may show a person, so they stay out of `report`."""
        self.by_group = grouper.gather([grouper.score(self.evaluation)])

    @cached_property
    def evaluation(self) -> Evaluation:
        """The scores with their resamples."""
        return self._first_pass if self._is_detailed else self._evaluator.resampled(self._first_pass)

    @cached_property
    def detailed_evaluation(self) -> Evaluation:
        """The evaluation with all that a report shows."""
        if self._is_detailed:
            return self.evaluation
        return self._evaluator.evaluate(self._first_pass.submission, detailed=True)

    @property
    def scores(self) -> dict[str, float]:
        """Each column of the leaderboard, as in scores.json."""
        outcomes = self._first_pass.outcomes
        scores = {task.column.key: outcomes[task.key].value for task in self._evaluator.scored_tasks}
        return scores | {COVERAGE: self._first_pass.submission.coverage}

    @property
    def intervals(self) -> dict[str, Interval]:
        """The 95% interval of each score that has one."""
        intervals = {}
        for task in self._evaluator.scored_tasks:
            if bounds := self.evaluation.outcomes[task.key].interval:
                intervals[task.column.key] = bounds
        return intervals

    @cached_property
    def report(self) -> Report:
        """All that may be shown to anyone. It holds no reference text."""
        return build_report(self._challenge.settings.title, self._evaluator, self._reporter, self.detailed_evaluation)

    @cached_property
    def fix_first(self) -> "FixFirst":
        """The causes of lost points in order of cost, as `explore` finds them. Among many items they are estimates."""
        from speechboard.team.fix_first import fix_first  # a worker doesn't have it

        return fix_first(self._challenge, self._evaluator, self.evaluation)

    @property
    def warnings(self) -> tuple[str, ...]:
        """What was left out, or cost points."""
        return self.report.warnings

    @property
    def receipt(self) -> Receipt:
        """What was not entered, which file counted for what, and which files were left out."""
        return self._first_pass.submission.receipt

    @property
    def signature(self) -> str:
        """Equal for two results that compare."""
        return str(self._evaluator.signature)

    @cached_property
    def languages(self) -> "pd.DataFrame":
        """A row for each folder and language: its rates, baseline, gain and counts. Notes have one row."""
        import pandas as pd

        return pd.DataFrame(self._reporter.part_rows(self.detailed_evaluation))

    @cached_property
    def items(self) -> "pd.DataFrame":
        """A row for each clip or note. It quotes the references."""
        import pandas as pd

        return pd.DataFrame(self._reporter.item_rows(self.detailed_evaluation))

    @property
    def groups(self) -> "pd.DataFrame":
        """The rows of groups.csv, for the columns that `by` named."""
        return groups_table(self.by_group)

    def as_json(self) -> dict[str, Any]:
        """Return what `score --json` prints."""
        return self.report.as_json() | {"fix_first": self.fix_first.as_json()}

    def files(self) -> dict[str, bytes]:
        """Return what `score --output` writes, by file name. report.html quotes the references."""
        workers = self._evaluator.workers_for(submissions=1)
        with in_background(lambda: self.fix_first, workers) as wait_for_fix_first:
            from speechboard.core.pages.html import render

            diagnostics = self._reporter.diagnostics(self.detailed_evaluation, self.report)
            page = render(
                "core/pages/templates/report.html",
                report=self.report,
                receipt=self.receipt,
                wait_for_fix_first=wait_for_fix_first,
                diagnostics=diagnostics,
                groups=self.by_group.grids() if self.by_group else [],
            )
            self.fix_first = wait_for_fix_first()
        counts = diagnostics.counts if diagnostics else {}
        return {
            SCORES: json_bytes(self.scores),
            "report.json": json_bytes(self.as_json() | {"diagnostics": counts}),
            "report.html": page,
            **(self.by_group.file() if self.by_group else {}),
            **(diagnostics.files if diagnostics else {}),
        }

    def __repr__(self) -> str:
        shown = {key: f"{value:.4f}" for key, value in self.scores.items()}
        for task in self._evaluator.scored_tasks:
            if reason := self._first_pass.outcomes[task.key].unranked_because:
                shown[task.column.key] = f"({reason})"
        scores = ", ".join(f"{key}={text}" for key, text in shown.items())
        return f"Result({scores})"

    def blocks(self) -> list[Block]:
        groups = self.by_group.grids() if self.by_group else []
        grids = [*self.fix_first.grids(), *self.report.grids(), *groups]
        return [*grids, self.report.notice, *self.warnings, self.signature]


def public_files(report: Report, receipt: Receipt) -> dict[str, bytes]:
    """Return what a worker publishes, by file name."""
    from speechboard.core.pages.html import render

    return {
        SCORES: json_bytes(report.scores),
        PUBLIC_PAGE: render("core/pages/templates/public.html", report=report, receipt=receipt),
    }

"""The result of `verify`, and how it is shown."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from speechboard.challenge.tasks import Task
from speechboard.pages.grid import Grid, number
from speechboard.pages.notebook import data_frame, html_fragment
from speechboard.winners.model import Prefix
from speechboard.winners.rerun import Rerun
from speechboard.winners.verdict import Check, Verdict, check_name

_SHOWN_ROWS = 20


@dataclass(frozen=True)
class Verification:
    """One run of `verify`."""

    checks: Mapping[str, Check]  # those of this run
    verdict: Verdict  # merged with the stored one, and so what `rank` will apply
    file: Path | None
    prefixes: Sequence[Prefix]
    rerun: Rerun | None
    notice: str  # why the scores are not the official ones
    warnings: tuple[str, ...]
    tasks: Sequence[Task]  # those that were entered or checked
    forfeits: Mapping[str, str]  # why the submission's declaration keeps it out of a task

    @property
    def passed(self) -> bool:
        """Whether every check of this run has passed."""
        return all(check.status == "pass" for check in self.checks.values())

    @property
    def table(self) -> Any:
        """The verdict's checks as a pandas DataFrame."""
        rows = [(name, check.status, check.reason) for name, check in self.verdict.checks.items()]
        return data_frame(("check", "status", "reason"), rows)

    def grids(self) -> list[Grid]:
        """Return the evidence as tables."""
        grids = []
        if self.prefixes:
            rows = [[each.name, f"{each.parameters:,}", f"{each.excluded:,}"] for each in self.prefixes]
            grids.append(_first_rows("Parameters by prefix", ("Prefix", "Parameters", "Left out"), rows, (1, 2)))
        if self.rerun and self.rerun.comparisons:
            rows = [
                [each.task, number(each.submitted), number(each.rerun), number(each.rerun - each.submitted, 4, "+")]
                for each in self.rerun.comparisons
            ]
            grids.append(Grid("Scores", ("Task", "Submitted", "Rerun", "Difference"), rows, numeric=(1, 2, 3)))
        if self.rerun and self.rerun.differences:
            rows = [[each.part, each.item, each.closer] for each in self.rerun.differences]
            grids.append(_first_rows("Differences", ("Part", "Item", "Closer to the reference"), rows))
        return grids

    def findings(self) -> list[str]:
        """Return a sentence for each check of this run, each earlier check that stands, and each replaced failure."""
        lines = [f"{check.status.upper()}, {name}: {check.reason}." for name, check in self.checks.items()]
        for name, check in self.checks.items():
            if accepted := check.details.get("accepted"):
                lines.append(f"ACCEPTED as the system's own output, {name}: {accepted}.")
        for name, check in self.verdict.checks.items():
            if check != self.checks.get(name):
                lines.append(f"{check.status.upper()} in an earlier run, {name}: {check.reason}.")
        for reversal in self.verdict.reversals():
            lines.append(f"REVERSED, {reversal}. `rank` will flag this.")
        return lines

    def effects(self) -> list[str]:
        """Return what `rank` will do with the verdict."""
        if self.verdict.disqualified_because:
            return ["With this verdict, the team is disqualified."]
        return [self._effect(task) for task in self.tasks]

    def _effect(self, task: Task) -> str:
        if self.verdict.loses(task.key):
            return f"With this verdict, the team loses {task.key}."
        if reason := self.forfeits.get(task.key):
            return f"Whatever the verdict, the submission has no rank in {task.key}: by its declaration, {reason}."
        stake = f"a prize in {task.key}" if task.prize else f"the result in {task.key}"
        if self.verdict.confirms(task.key):
            return f"With this verdict, {stake} is confirmed."
        awaited = self.verdict.awaits(task.key)
        checks = [self.verdict.checks.get(check_name(subject, task.key)) for subject in awaited]
        if any(check and check.is_local for check in checks):
            return f"With this verdict, {stake} stays provisional, because --engine local confirms nothing."
        flags = " and ".join(f"--{subject}" for subject in awaited)
        return f"With this verdict, {stake} stays provisional without a pass for {flags}."

    def _repr_html_(self) -> str:
        return html_fragment(self.grids(), [self.notice, *self.findings(), *self.effects(), *self.warnings])


def _first_rows(title: str, header: Sequence[str], rows: list[list[str]], numeric: Sequence[int] = ()) -> Grid:
    if len(rows) > _SHOWN_ROWS:
        title += f" ({_SHOWN_ROWS} of {len(rows):,}; the verdict file has all)"
    return Grid(title, header, rows[:_SHOWN_ROWS], numeric)

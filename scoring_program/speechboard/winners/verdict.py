"""What `verify` found about one submission, and what that means for each task."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from speechboard.problems import Problem, SetupError, some

Status = Literal["pass", "fail", "inconclusive"]
MODEL, RERUN = "model", "rerun"
_NO_REASON = "the verdict gives no reason"


def check_name(subject: str, task: str) -> str:
    """Return the name under which a verdict keeps one task's model check or rerun check."""
    return f"{subject} {task}"


def task_of(name: str) -> str:
    """Return the key of the task in a `check_name`."""
    return name.partition(" ")[2]


@dataclass(frozen=True)
class Check:
    """The result of one check for one task."""

    status: Status
    reason: str
    disqualifies: bool = False
    loses: Sequence[str] = ()  # tasks
    details: Mapping[str, Any] = field(default_factory=dict)  # evidence for people, and how `reproduce` ran

    @property
    def costs_a_place(self) -> bool:
        """Whether it takes the team out of one task or all."""
        return self.disqualifies or bool(self.loses)

    @property
    def is_local(self) -> bool:
        """Whether it comes from `reproduce --engine local`, where a script can read the references."""
        return bool(self.details.get("reproduce", {}).get("engine") == "local")

    @property
    def limit(self) -> int | None:
        """The bytes or parameters that a model check measured against."""
        limit: int | None = self.details.get("limit", self.details.get("cap"))
        return limit

    @property
    def sample(self) -> int | None:
        """How many items of each language `reproduce` ran, unless it ran all."""
        size: int | None = self.details.get("reproduce", {}).get("sample")
        return size


@dataclass(frozen=True)
class Verdict:
    """All checks of one submission."""

    rankings: Sequence[str]  # the challenge's, when the verdict was last written
    limited: Sequence[str]  # the tasks that limit the model
    submission: str
    digest: str  # of the files inside
    sha256: str | None  # of the zip itself, for people
    checks: Mapping[str, Check]  # by `check_name`
    replaced_failures: Mapping[str, str] = field(default_factory=dict)  # their reasons, by `check_name`

    @property
    def passed(self) -> bool:
        """Whether every check that was made has passed."""
        return all(check.status == "pass" for check in self.checks.values())

    @property
    def disqualified_because(self) -> str:
        """Why the team is out of every task, or an empty string."""
        return next((check.reason or _NO_REASON for check in self.checks.values() if check.disqualifies), "")

    def loses(self, task: str) -> str:
        """Return why the team loses this one task, or an empty string."""
        return next((check.reason or _NO_REASON for check in self.checks.values() if task in check.loses), "")

    def awaits(self, task: str) -> list[str]:
        """Return the subjects of the checks that a prize in this task needs, and that have no pass that counts."""
        needed = [MODEL, RERUN] if task in self.limited else [RERUN]
        passed = {name for name, check in self.checks.items() if check.status == "pass" and not check.is_local}
        return [subject for subject in needed if check_name(subject, task) not in passed]

    def confirms(self, task: str) -> bool:
        """Tell whether every check that the task's prize needs has passed, and no failure costs the task."""
        return not (self.awaits(task) or self.disqualified_because or self.loses(task))

    def check_applies(self, rankings: Collection[str]) -> None:
        """Stop for a failure in a task that isn't among the rankings. It may have been renamed, or removed."""
        for name, check in self.checks.items():
            if check.costs_a_place and task_of(name) not in rankings:
                cause = f"`{name}` failed, and the challenge ranks no task {task_of(name)}, only {some(rankings)}"
                fix = "give the task its key back, or move the verdict out of its folder and verify the upload again"
                raise SetupError(Problem(f"The verdict on {self.submission}", cause, fix))

    def under(self, limits: Mapping[str, int]) -> "Verdict":
        """Return the verdict under the challenge's present limits on the model, which are given by task.

        A check against another limit confirms nothing, and stops the run if it failed.
        """
        checks = dict(self.checks)
        for name, check in self.checks.items():
            if check.limit in (None, limits.get(task_of(name))):
                continue
            if check.costs_a_place:
                cause = f"`{name}` failed against a limit of {check.limit:,}, which the task no longer has"
                fix = "give the task that limit back, or move the verdict out of its folder and verify the upload again"
                raise SetupError(Problem(f"The verdict on {self.submission}", cause, fix))
            checks[name] = replace(check, status="inconclusive", reason="the task's limit has changed since the check")
        return replace(self, limited=list(limits), checks=checks)

    def reversals(self) -> list[str]:
        """Return a phrase for each check that passes now, and had failed before."""
        phrases = []
        for name, check in self.checks.items():
            if check.status == "pass" and name in self.replaced_failures:
                phrases.append(f"{name} passed, which replaced an earlier failure: {self.replaced_failures[name]}")
        return phrases

    def updated_by(self, later: "Verdict", tentative: Collection[str] = ()) -> "Verdict":
        """Merge in a later run, so that each check keeps its latest conclusive result.

        The `tentative` checks, such as a pass on a sample, are too weak to replace a failure.
        """
        checks = dict(self.checks)
        replaced_failures = dict(self.replaced_failures)
        for name, check in later.checks.items():
            has_failed = name in checks and checks[name].status == "fail"
            if (has_failed and name in tentative) or (name in checks and _outranks(checks[name], check)):
                continue
            if has_failed and check.status == "pass":
                replaced_failures[name] = checks[name].reason or _NO_REASON
            is_settled = name in checks and checks[name].status != "inconclusive"
            if check.status != "inconclusive" or not is_settled:
                checks[name] = check
        return replace(later, checks=checks, replaced_failures=replaced_failures)

    def joined_with(self, other: "Verdict") -> "Verdict":
        """Merge in a verdict that may be older or newer, so that no failure is lost."""
        checks = dict(self.checks)
        for name, check in other.checks.items():
            checks[name] = max(checks.get(name, check), check, key=_weight)
        return replace(self, checks=checks, replaced_failures={**self.replaced_failures, **other.replaced_failures})


def _outranks(earlier: Check, later: Check) -> bool:
    """Tell whether an earlier check is better evidence than a later one."""
    if later.is_local and not earlier.is_local:
        return earlier.status != "inconclusive"
    return earlier.status == later.status == "pass" and _weight(earlier) > _weight(later)


def _weight(check: Check) -> tuple[bool, ...]:
    outcome = check.disqualifies, bool(check.loses), check.status == "fail", check.status == "pass"
    return *outcome, not check.is_local, not check.sample

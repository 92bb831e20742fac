"""What was found about one submission, what that means for each task, and the file that keeps it."""

import json
import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct, field
from msgspec.structs import asdict, replace

from speechboard.core.files.archive import Member, file_member, open_own
from speechboard.core.files.documents import read_json, schema_of, write_json
from speechboard.core.files.output import Output
from speechboard.core.migrations import upgrade_verdict
from speechboard.core.problems import Failure, Problem, Refused, SetupError, organiser_input, some

Status = Literal["pass", "fail", "inconclusive"]
MODEL, RERUN = "model", "rerun"
_NO_REASON = "the verdict gives no reason"
FORMAT = 2


def check_name(subject: str, task: str) -> str:
    """Return the name under which a verdict keeps one task's model check or rerun check."""
    return f"{subject} {task}"


def task_of(name: str) -> str:
    """Return the key of the task in a `check_name`."""
    return name.partition(" ")[2]


class _RunDetails(Struct, frozen=True):
    """How `reproduce` ran a system."""

    engine: str = ""
    sample: int | None = None


class _Conditions(Struct, frozen=True):
    """Those of a check's details that decide what it counts for. The others are evidence for people."""

    limit: int | None = None  # in bytes
    cap: int | None = None  # in parameters
    signature: str = ""
    reproduce: _RunDetails = _RunDetails()


class Check(Struct, frozen=True, forbid_unknown_fields=True):
    """The result of one check for one task."""

    status: Status
    reason: str
    disqualifies: bool = False
    loses: Sequence[str] = ()  # tasks
    details: Annotated[Mapping[str, Any], Meta(extra_json_schema=schema_of(_Conditions))] = field(default_factory=dict)

    @property
    def _conditions(self) -> _Conditions:
        return msgspec.convert(self.details, _Conditions)

    def __post_init__(self) -> None:
        """Refuse details of the wrong type as the check is read, and not when they are first used."""
        msgspec.convert(self.details, _Conditions)

    @property
    def costs_a_place(self) -> bool:
        """Whether it takes the team out of one task or all."""
        return self.disqualifies or bool(self.loses)

    @property
    def is_local(self) -> bool:
        """Whether it comes from `reproduce --engine local`, where a script can read the references."""
        return self._conditions.reproduce.engine == "local"

    @property
    def limit(self) -> int | None:
        """The bytes or parameters that a model check measured against."""
        return self._conditions.limit or self._conditions.cap

    @property
    def sample(self) -> int | None:
        """How many items of each language `reproduce` ran, unless it ran all."""
        return self._conditions.reproduce.sample


class Verdict(Struct, frozen=True, kw_only=True):
    """All checks of one submission."""

    format: Annotated[int, Meta(ge=FORMAT, le=FORMAT, description="A verdict that this version of speechboard wrote")]
    rankings: Sequence[str]  # the challenge's, when the verdict was last written
    limited: Sequence[str]  # the tasks that limit the model
    submission: str
    digest: Annotated[str, Meta(pattern="^[0-9a-f]{64}$")]  # of the files inside
    sha256: str | None = None  # of the zip itself, for people
    checks: Mapping[str, Check]  # by `check_name`
    replaced_failures: Mapping[str, str] = field(default_factory=dict)  # their reasons, by `check_name`

    @property
    def passed(self) -> bool:
        """Whether every check that was made has passed."""
        return all(check.status == "pass" for check in self.checks.values())

    @property
    def disqualified_because(self) -> str:
        """Why the team is out of every task, or an empty string."""
        for check in self.checks.values():
            if check.disqualifies:
                return check.reason or _NO_REASON
        return ""

    def loses(self, task: str) -> str:
        """Return why the team loses this one task, or an empty string."""
        for check in self.checks.values():
            if task in check.loses:
                return check.reason or _NO_REASON
        return ""

    def awaits(self, task: str) -> list[str]:
        """Return the subjects of the checks that a prize in this task needs, and that have no pass that counts."""
        needed = [MODEL, RERUN] if task in self.limited else [RERUN]
        awaited = []
        for subject in needed:
            check = self.checks.get(check_name(subject, task))
            if not check or check.status != "pass" or check.is_local:
                awaited.append(subject)
        return awaited

    def confirms(self, task: str) -> bool:
        """Tell whether every check that the task's prize needs has passed, and no failure costs the task."""
        return not (self.awaits(task) or self.disqualified_because or self.loses(task))

    def check_applies(self, rankings: Collection[str]) -> None:
        """Stop for a failure in a task that isn't among the rankings. It may have been renamed, or removed."""
        for name, check in self.checks.items():
            if check.costs_a_place and task_of(name) not in rankings:
                cause = f"`{name}` failed, and the challenge ranks no task {task_of(name)}, only {some(rankings)}"
                fix = "give the task its key back, or move the verdict out of its folder and verify the upload again"
                raise SetupError(Problem(f"The verdict on {self.submission}", cause, fix, code="verdict-task-unknown"))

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
                raise SetupError(Problem(f"The verdict on {self.submission}", cause, fix, code="verdict-limit-differs"))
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
    """Order checks: a failure above a pass, and then a container and a full run above their lesser forms."""
    outcome = check.disqualifies, bool(check.loses), check.status == "fail", check.status == "pass"
    return *outcome, not check.is_local, not check.sample


def _parse(member: Member) -> Verdict:
    return read_json(member.text(), member.name, Verdict, upgrade_verdict)


def read_verdicts(source: Path) -> list[Verdict]:
    """Read every verdict in a folder, a zip or one file."""
    with organiser_input():
        members = [member for member in open_own(source).members if member.base_name.endswith(".json")]
        found = [file for file in members if file.base_name.startswith("verdict") or b'"checks"' in file.read()]
        if not found:
            raise Refused(
                Problem(str(source), "it holds no verdict", "give the --output folder of `verify`", code="no-verdict")
            )
        return [_parse(member) for member in found]


class VerdictFile:
    """The file that gathers one submission's checks. Opening it stops for whatever would keep a run from being stored.

    A verdict there is carried on, whoever wrote it, and also with `force`, which only replaces a file that is none.
    """

    def __init__(
        self, blank: Verdict, limits: Mapping[str, int], folder: Path, inputs: Sequence[Path | None], force: bool
    ) -> None:
        stem = "".join(letter if letter.isalnum() else "-" for letter in Path(blank.submission).stem)[:40]
        self.path = folder / f"verdict-{stem}-{blank.digest[:12]}.json"
        self._blank = blank
        self._limits = limits
        self._force = force
        self._output = Output(folder, inputs, force=True)  # `_earlier` decides what may be replaced
        self._output.check([self.path.name])
        self._earlier()
        self.warnings = tuple(self._other_names())

    def _earlier(self) -> Verdict | None:
        if not os.path.lexists(self.path):
            return None
        earlier = None
        with suppress(Failure):
            earlier = _parse(file_member(self.path))
        if earlier and earlier.digest == self._blank.digest:
            earlier.check_applies(self._blank.rankings)
            return earlier.under(self._limits)
        if self._force:
            return None
        upload = self._blank.submission
        cause = f"it is in the way, and this version of speechboard can't read it as a verdict on {upload}"
        fix = "move it away, choose another --output, or give --force"
        raise SetupError(Problem(str(self.path), cause, fix, code="file-in-the-way"))

    def _other_names(self) -> Iterator[str]:
        """Warn of the folder's verdicts on the same files, which were handed to `verify` under another name."""
        folder, own_name = self.path.parent, self._blank.submission
        for path in sorted(folder.glob(f"verdict-*-{self._blank.digest[:12]}.json")):
            if path == self.path:
                continue
            with organiser_input():
                other = _parse(file_member(path))
            if other.submission != own_name and not other.passed:
                yield (
                    f"{folder} also holds a verdict on {other.submission}, which has the same files as {own_name}, and "
                    f"not all of its checks passed. `rank` may apply both. To settle those checks, repeat this command "
                    f"on {other.submission}. If that was only a trial, move its verdict out of the folder."
                )

    def merge(self, run: Verdict, tentative: Collection[str] = ()) -> Verdict:
        """Merge a run into the file, and return the merged verdict."""
        merged = run

        def change(path: Path) -> bytes:
            nonlocal merged
            stored = {}  # so that a key which the organiser added stays
            if earlier := self._earlier():  # read again, since another run may have ended meanwhile
                merged = earlier.updated_by(run, tentative)
                stored = json.loads(file_member(path).text())
            return write_json({**stored, "format": FORMAT, "passed": merged.passed, **asdict(merged)})

        self._output.update(self.path.name, change)
        return merged

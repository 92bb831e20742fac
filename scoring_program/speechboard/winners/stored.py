"""Verdict files: reading them, and merging a run into one."""

import json
import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path

from speechboard.files.archive import Member, file_member, open_own
from speechboard.files.documents import parse_json
from speechboard.files.output import Output
from speechboard.files.schema import load_schema
from speechboard.files.text import json_bytes
from speechboard.problems import Failure, Problem, Refused, SetupError, organiser_input
from speechboard.winners.verdict import MODEL, RERUN, Check, Verdict, check_name

_FORMAT = 2


def _rerun_tasks(check: Check) -> list[str]:
    """Return the tasks that a rerun check of format 1 speaks for."""
    compared = check.details.get("tasks", [])
    beyond_tolerance = [each["task"] for each in compared if each["status"] == "not reproduced"]
    has_no_lean = check.details.get("lean_p_value", 0) >= 0.01
    if beyond_tolerance and has_no_lean:
        return beyond_tolerance
    return [each["task"] for each in compared]


def _from_format_1(old: Verdict) -> Verdict:
    """Give each task its own checks. Format 1 has one for the model, and one for each choice of rerun tasks."""
    # Its challenges had either one ranking, or four of which the third limited the model.
    limited = old.rankings if len(old.rankings) == 1 else old.rankings[2:3]
    verdict = replace(old, limited=limited, checks={})
    for name, check in old.checks.items():
        subject, tasks = (MODEL, limited) if name == MODEL else (RERUN, _rerun_tasks(check))
        checks = {check_name(subject, task): check for task in tasks or old.rankings}
        verdict = verdict.joined_with(replace(old, checks=checks))
    return verdict


def _parse(member: Member) -> Verdict:
    values = parse_json(member.text(), member.name, load_schema(Path(__file__).with_name("verdict.schema.json")))
    verdict = Verdict(
        rankings=values["rankings"],
        limited=values.get("limited", values["rankings"]),
        submission=values["submission"],
        digest=values["digest"],
        sha256=values.get("sha256"),
        checks={name: Check(**check) for name, check in values["checks"].items()},
        replaced_failures=values.get("replaced_failures", {}),
    )
    return verdict if values["format"] == _FORMAT else _from_format_1(verdict)


def read_verdicts(source: Path) -> list[Verdict]:
    """Read every verdict in a folder, a zip or one file."""
    with organiser_input():
        members = [member for member in open_own(source).members if member.base_name.endswith(".json")]
        found = [file for file in members if file.base_name.startswith("verdict") or b'"checks"' in file.read()]
        if not found:
            raise Refused(Problem(str(source), "it holds no verdict", "give the --output folder of `verify`"))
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
        cause = (
            f"it is in the way, and this version of speechboard can't read it as a verdict on {self._blank.submission}"
        )
        raise SetupError(Problem(str(self.path), cause, "move it away, choose another --output, or give --force"))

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
            return json_bytes({**stored, "format": _FORMAT, "passed": merged.passed, **asdict(merged)})

        self._output.update(self.path.name, change)
        return merged

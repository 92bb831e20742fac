"""Several submissions at once, as `compare` and `explore` take them, and their names."""

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from speechboard.core.challenge import Challenge
from speechboard.core.paths import PathName
from speechboard.core.problems import Refused
from speechboard.core.texts import Reference, Submission
from speechboard.team.score import GivenTexts, submission_at_home


def _distinct(names: Collection[str]) -> bool:
    return len(set(names)) == len(names)


def _told_apart(paths: Mapping[int, Path], stem: str) -> dict[int, str]:
    """Name the paths that have one stem, given by their places in the list."""
    if len(paths) == 1:
        return dict.fromkeys(paths, stem)
    for depth in range(1, max(len(path.parts) for path in paths.values())):
        endings = {place: Path(*path.parts[-depth:]).as_posix() for place, path in paths.items()}
        if _distinct(endings.values()):
            return endings
    return {place: f"{place}: {stem}" for place in paths}


def system_names(submissions: Sequence[object]) -> list[str]:
    """Name each submission by the shortest end of its path that tells it from the others.

    >>> system_names(["old.zip", "runs/new"])
    ['old', 'new']
    >>> system_names(["sub", "runs/1/out", "runs/2/out"])
    ['sub', '1/out', '2/out']
    """
    by_stem: dict[str, dict[int, Path]] = {}
    for place, submission in enumerate(submissions, start=1):
        is_path = isinstance(submission, str | os.PathLike)
        path = Path(str(submission)).absolute() if is_path else Path("system")
        stem = path.stem if path.suffix.casefold() in (".zip", ".jsonl", ".tsv") else path.name
        by_stem.setdefault(stem, {})[place] = path
    names: dict[int, str] = {}
    for stem, paths in by_stem.items():
        names |= _told_apart(paths, stem)
    if not _distinct(names.values()):
        names = {place: f"{place}: {name}" for place, name in names.items()}
    return [names[place] for place in sorted(names)]


def named_systems(submissions: PathName | Sequence[GivenTexts] | Mapping[str, GivenTexts]) -> dict[str, GivenTexts]:
    """Return the submissions by name: as a dict gives it, or else from their paths."""
    if isinstance(submissions, Mapping):
        return {str(name): given for name, given in submissions.items()}
    listed = [submissions] if isinstance(submissions, str | os.PathLike) else list(submissions)
    return dict(zip(system_names(listed), listed, strict=True))


def read_systems(
    challenge: Challenge, systems: Mapping[str, GivenTexts], reference: Reference, workers: int
) -> dict[str, Submission]:
    """Read each system's submission. A refusal says whose it is."""
    submissions = {}
    for name, given in systems.items():
        try:
            submissions[name] = submission_at_home(challenge, given, reference, workers)
        except Refused as refusal:
            problems = [replace(problem, file=f"{problem.file} (system {name})") for problem in refusal.problems]
            raise Refused(*problems, total=refusal.total) from None
    return submissions

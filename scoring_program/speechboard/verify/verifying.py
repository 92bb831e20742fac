"""`verify`: the checks that were asked for, as one verdict."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from speechboard.core.challenge import Challenge
from speechboard.core.result import Surroundings
from speechboard.core.scoring import load_reference, load_submission, open_scorer
from speechboard.files.archive import open_upload
from speechboard.pages.grid import Grid
from speechboard.problems import organiser_input
from speechboard.verify.model import check_model
from speechboard.verify.rerun import check_rerun
from speechboard.verify.verdict import Verdict


@dataclass(frozen=True)
class Rerun:
    output: Path
    reference: Path
    tolerance: float
    tasks: Sequence[str]


def verify(
    challenge: Challenge,
    source: Path,
    models: Sequence[Path],
    excluded: Sequence[str],
    rerun: Rerun | None,
    surroundings: Surroundings,
) -> tuple[Verdict, list[Grid], str]:
    """The verdict, tables to show, and the scorer's notice."""
    archive = open_upload(source, challenge.settings.limits)
    checks, notice = {}, ""
    grids: list[Grid] = []
    if models:
        checks["model"] = check_model(challenge.model_rule(archive), models, excluded)
    if rerun:
        reference = load_reference(challenge, rerun.reference)
        submission = load_submission(challenge, archive, reference)
        with organiser_input():
            again = load_submission(challenge, rerun.output, reference)
        scorer = open_scorer(challenge, reference, surroundings)
        name = " ".join(["rerun", *sorted(rerun.tasks)])  # so that one task's rerun doesn't replace another's
        checks[name], grids = check_rerun(challenge, scorer, (submission, again), rerun.tolerance, rerun.tasks)
        notice = scorer.notice
    sha256 = hashlib.sha256(source.read_bytes()).hexdigest() if source.is_file() else None
    rankings = [ranking.key for ranking in challenge.rankings]
    return Verdict(rankings, source.resolve().name, archive.digest(), sha256, checks), grids, notice

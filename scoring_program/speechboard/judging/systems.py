"""What is to be judged: one submission, or those that `rank` marked for review."""

from dataclasses import dataclass
from pathlib import Path

from speechboard.challenge.manifest import Manifest
from speechboard.evaluation.texts import Reference, Texts
from speechboard.files.archive import Archive, open_upload
from speechboard.kinds.challenge import Challenge
from speechboard.kinds.loading import load_submission
from speechboard.kinds.notes.rules import NOTES
from speechboard.problems import Findings, Problem, SetupError
from speechboard.standings.result_names import STANDINGS_JSON
from speechboard.standings.stored import open_standings
from speechboard.standings.uploads import find_uploads


@dataclass(frozen=True)
class System:
    """One team's notes."""

    name: str
    rank: int | None
    notes: Texts


def _under_review(challenge: Challenge, file: Path) -> list[tuple[str, int | None, Archive]]:
    standings = open_standings(file)
    rows = list({row.file: row for row in reversed(standings.rows) if row.review}.values())
    rows.sort(key=lambda row: (row.rank, row.team.casefold()))
    if not rows:
        fix = "give the final standings of a BeTraC track's test phase"
        raise SetupError(Problem(str(file), "it marks no team for review", fix))
    source = standings.submissions
    uploads = {each.name: each for each in find_uploads(source, challenge.settings.limits, [file.parent], Findings())}
    found = []
    for row in rows:
        archive = uploads[row.file].open() if row.file in uploads else None
        if not archive or archive.digest() != row.digest:
            raise SetupError(Problem(row.file, "it has gone or changed since it was ranked", "run `rank` again"))
        found.append((row.team, row.rank, archive))
    return found


def load_systems(challenge: Challenge, source: Path, transcripts: Texts, findings: Findings) -> list[System]:
    """Read the notes of one submission, or of the teams that standings mark for review."""
    standings = source if source.name == STANDINGS_JSON else source / STANDINGS_JSON
    archives: list[tuple[str, int | None, Archive]]
    if standings.is_file():
        archives = _under_review(challenge, standings)
    else:
        name = source.resolve().name if source.is_dir() else source.stem
        archives = [(name, None, open_upload(source, challenge.settings.limits))]
    reference = Reference("the transcripts", {NOTES: transcripts}, Manifest())
    systems = []
    for name, rank, archive in archives:
        submission = load_submission(challenge, archive, reference)
        systems.append(System(name, rank, submission.parts[NOTES]))
        for warning in submission.warnings:
            findings.warn(f"{name}: {warning}")
    return systems

"""`pack`: a checked zip of just the files that are scored."""

from dataclasses import replace
from pathlib import Path

from speechboard.core.challenge import Challenge
from speechboard.core.scoring import load_entry
from speechboard.core.texts import Reference, Submission
from speechboard.core.uploads import DECLARATION
from speechboard.files.archive import open_upload, zip_bytes
from speechboard.files.output import write_file
from speechboard.problems import Problem, SetupError


def pack(challenge: Challenge, source: Path, reference: Reference, phase: str, output: Path) -> Submission:
    if output.resolve() == source.resolve() or output.suffix.casefold() != ".zip":
        raise SetupError(Problem(str(output), "it can't be the output", "give --output a new name that ends in .zip"))
    output.unlink(missing_ok=True)  # or a refusal would leave yesterday's zip to be uploaded
    archive = open_upload(source, challenge.settings.limits)
    submission = load_entry(challenge, archive, reference, phase)
    names = challenge.packed_names(archive, reference) | {member.name for member in archive.named(DECLARATION)}
    kept = replace(archive, members=tuple(member for member in archive.members if member.name in names))
    write_file(output, zip_bytes({member.name: member.read() for member in kept.members}))
    return submission

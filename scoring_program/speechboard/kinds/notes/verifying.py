"""A track's limit on the model."""

from speechboard.files.archive import Archive
from speechboard.files.declaration import DECLARATION_NAMES
from speechboard.kinds.model_rules import ParameterRule
from speechboard.kinds.uploads import team_files
from speechboard.problems import Findings

from .challenge import NotesChallenge
from .declaration import read_system


def model_rules(challenge: NotesChallenge, archive: Archive) -> list[ParameterRule]:
    """Return the track's cap for each of its rankings, with the total that the upload declares."""
    declarations = [member for member in team_files(archive) if member.base_name in DECLARATION_NAMES]
    topmost = min(declarations, key=lambda member: len(member.parts), default=None)
    declared = read_system(challenge.rules, topmost, Findings()).parameters
    return [ParameterRule(challenge.rules.max_parameters, declared, task.key) for task in challenge.rankings]

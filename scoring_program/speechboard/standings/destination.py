"""The output folder of `rank`, which may lie among the uploads."""

import json
from collections.abc import Sequence
from pathlib import Path

from speechboard.evaluation.texts import Reference
from speechboard.files.output import Output
from speechboard.kinds.challenge import Challenge, Files
from speechboard.kinds.loading import load_submission
from speechboard.problems import Problem, Refused, SetupError, some
from speechboard.standings.result_names import TABLE_NAMES, TEAMS_FOLDER
from speechboard.standings.table import Table

_STANDINGS = "standings.json"


class Destination:
    """Where the standings and the teams' pages go."""

    def __init__(self, folder: Path, submissions: Path, other_inputs: Sequence[Path], force: bool) -> None:
        self.folder = folder
        self.own_paths = [folder, folder / TEAMS_FOLDER]  # they are not searched for uploads
        self._submissions = submissions.resolve()
        self._output = Output(folder, [submissions, *other_inputs], force)
        if any(path.resolve() == (folder / TEAMS_FOLDER).resolve() for path in (submissions, *other_inputs)):
            cause = "it is an input, and the teams' pages would be written there"
            raise SetupError(Problem(str(folder / TEAMS_FOLDER), cause, "choose another --output"))

    def check(self, challenge: Challenge, reference: Reference) -> None:
        """Stop if a file is in the way, or if a folder that gets results is a team's upload."""
        self._output.check(TABLE_NAMES)
        for path in self.own_paths:
            if not path.is_dir() or self._submissions not in path.resolve().parents:
                continue
            try:
                load_submission(challenge, path, reference)
            except Refused:
                continue
            cause = "it is an upload, and results would be written there"
            raise SetupError(Problem(str(path), cause, "choose another --output"))

    def changed_winners(self, tables: Sequence[Table]) -> list[str]:
        """Name each task whose prize the earlier standings in this folder gave to another team."""
        if _STANDINGS not in self._output.own_files():
            return []
        earlier = json.loads((self.folder / _STANDINGS).read_bytes())["rankings"]
        changes = []
        for table in tables:
            rows = earlier.get(table.ranking.key, {}).get("rows", [])
            before = {row["team"] for row in rows if row["prize"]}
            if before and before != {row.team for row in table.rows if row.prize}:
                changes.append(f"{table.ranking.key} went to {some(sorted(before))}")
        return changes

    def write(self, files: Files) -> None:
        """Write all the files or none, and remove what is left of an earlier run."""
        pages = [name for name in self._output.own_files() if name.startswith(f"{TEAMS_FOLDER}/")]
        self._output.write(files, stale=[*TABLE_NAMES, *pages])

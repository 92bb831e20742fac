"""Lending a phase's task to a table of results, and giving it its own program and reference data back.

Nothing is downloaded, and the task's own program isn't used, so it may be of any release.
"""

import re
import uuid
from collections.abc import Mapping
from pathlib import Path

from speechboard.codabench.client.competitions import SitePhase
from speechboard.codabench.client.site import Site
from speechboard.evaluation import results_table
from speechboard.files.archive import zip_bytes
from speechboard.problems import Problem, SetupError

_PARTS = ("scoring_program", "reference_data", "ingestion_program", "input_data")
_COMMAND = b"command: python3 /app/program/results_table.py /app/input /app/output\n"
# The table's name holds the keys that it displaced, so one request both lends the task and records the way back.
_TABLE_NAME = re.compile(r"Table of results \w+, in place of program (\S+) and reference (\S+)")


class LookupTask:
    """A phase's task. Only the competition's creator can read or change it."""

    def __init__(self, site: Site, phase: SitePhase) -> None:
        if len(phase.tasks) != 1:
            cause = "it has not exactly one task, so it can't be scored from a table of results"
            raise SetupError(Problem(f"The phase {phase.name}", cause, "remove the others in the site's editor"))
        self._site, self._path = site, f"tasks/{phase.tasks[0].id}/"
        task = site.get(self._path)
        # The site clears a dataset that a change leaves out, so all four are always sent.
        self._own_keys = {part: task[part]["key"] if task[part] else None for part in _PARTS}
        lent = _TABLE_NAME.fullmatch((task["reference_data"] or {}).get("name") or "")
        self._is_lent, self._program_key = bool(lent), ""
        if lent:
            self._own_keys["scoring_program"] = lent[1]
            self._own_keys["reference_data"] = None if lent[2] == "None" else lent[2]

    def lend(self, table: Mapping[str, bytes]) -> None:
        """Have the task look its uploads up in this table."""
        if not self._program_key:
            program = {"metadata.yaml": _COMMAND, "results_table.py": Path(results_table.__file__).read_bytes()}
            self._program_key = self._site.upload("scoring_program", "lookup.zip", zip_bytes(program)).key
        displaced = f"program {self._own_keys['scoring_program']} and reference {self._own_keys['reference_data']}"
        name = f"Table of results {uuid.uuid4().hex}, in place of {displaced}"
        table_key = self._site.upload("reference_data", "results.zip", zip_bytes(table), name=name).key
        lent_keys = {"scoring_program": self._program_key, "reference_data": table_key}
        self._site.write("PATCH", self._path, self._own_keys | lent_keys)
        self._is_lent = True

    def give_back(self) -> None:
        """Restore the task's own program and reference data, if this run or an earlier one lent it."""
        if self._is_lent:
            self._site.write("PATCH", self._path, self._own_keys)
            self._is_lent = False

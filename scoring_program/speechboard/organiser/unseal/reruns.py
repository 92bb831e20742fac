"""Filling a leaderboard whose scores can't be edited: the ranked uploads are re-run against a table of results.

The phase's task is lent to that table, and then gets its own program and reference data back.
"""

import re
import uuid
import zipfile
import zlib
from collections.abc import Collection, Mapping, Sequence
from functools import partial
from pathlib import Path

from speechboard.core import results_table
from speechboard.core.files.archive import zip_bytes
from speechboard.core.pages.grid import Grid, number
from speechboard.core.pages.html import render
from speechboard.core.problems import Problem, SetupError, some
from speechboard.core.progress import Progress
from speechboard.core.results_table import KnownResult, table_file, zip_digest
from speechboard.organiser.site.leaderboard import few_at_once, list_uploads, upload_links
from speechboard.organiser.unseal.plan import BoardRow, UnsealPlan, cell_value
from speechboard.team.site import connection
from speechboard.team.site.competitions import SitePhase
from speechboard.team.site.connection import Site, SiteError
from speechboard.team.site.entries import FINISHED, NOT_COUNTED

_PARTS = ("scoring_program", "reference_data", "ingestion_program", "input_data")
_COMMAND = b"command: python3 /app/program/results_table.py /app/input /app/output\n"
# The table's name holds the keys that it displaced, so one request both lends the task and records the way back.
_TABLE_NAME = re.compile(r"Table of results \w+, in place of program (\S+) and reference (\S+)")

_AT_ONCE = 30  # re-runs: the most that the site's own button sends to the queue that everyone shares
_POLL_SECONDS = 10
_PATIENCE_SECONDS = 1800  # without any change on the site
_NOT_RANKED = "This upload is not among the final results, so it has no scores."
_FINAL = (
    "These are the final scores. The organisers worked them out, and ran the upload again to put them here, so this "
    "row has the id and date of that run. The page Results has every ranking."
)


class LookupTask:
    """A phase's task. Only the competition's creator can read or change it."""

    def __init__(self, site: Site, phase: SitePhase) -> None:
        if len(phase.tasks) != 1:
            cause = "it has not exactly one task, so it can't be scored from a table of results"
            raise SetupError(
                Problem(f"The phase {phase.name}", cause, "remove the others in the site's editor", code="not-one-task")
            )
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


def _result(plan: UnsealPlan, scores: Mapping[str, float | None], notice: str) -> KnownResult:
    values, rows = {}, []
    for column in plan.columns:
        score = scores.get(column.key)
        values[column.key] = float(cell_value(score, column))
        rows.append((column.title, number(score, column.precision) or "no score"))
    grid = Grid("", ("Score", "Value"), rows, numeric=(1,))
    page = render("organiser/unseal/templates/row.html", title=plan.competition.title, notice=notice, grid=grid)
    return KnownResult(values, page.decode())


def _digest(site: Site, url: str) -> str | None:
    """Return the digest of an upload's file, or None if the site no longer has a zip that a worker could run."""
    try:
        return zip_digest(site.download(url))
    except (zipfile.BadZipFile, zlib.error):
        return None
    except SiteError as error:
        if error.http_status != 404:
            raise
        return None


def _digests(site: Site, rows: Sequence[BoardRow]) -> dict[int, str]:
    links = upload_links(site, [row.id for row in rows])
    found = few_at_once(partial(_digest, site), [link.url for link in links.values()])
    return {upload_id: digest for upload_id, digest in zip(links, found, strict=True) if digest}


def _next_round(rows: Sequence[BoardRow], digests: Mapping[int, str]) -> list[BoardRow]:
    """Pick rows that fit in one table. Two teams may have the same files, and other scores after a verdict."""
    scores_by_digest: dict[str, Mapping[str, float | None]] = {}
    picked = []
    for row in rows:
        if scores_by_digest.setdefault(digests[row.id], row.scores) == row.scores:
            picked.append(row)
    return picked[:_AT_ONCE]


def wait_for_runs(site: Site, phase_id: int, ids: Collection[int]) -> None:
    """Return once these uploads have ended and stay as they are, since scores arrive just after the state."""
    previous, idle = None, 0
    while ids:
        uploads = [upload for upload in list_uploads(site, phase_id).values() if upload.id in ids]
        running = [str(upload.id) for upload in uploads if upload.state not in (FINISHED, *NOT_COUNTED)]
        idle = idle + _POLL_SECONDS if uploads == previous else 0
        if idle and not running:
            return
        if idle >= _PATIENCE_SECONDS:
            cause = f"no worker has moved the re-runs {some(running)} on for {idle // 60} minutes"
            raise SetupError(
                Problem(
                    site.url,
                    cause,
                    "run `unseal` again later; cancel any that is stuck on the site",
                    code="reruns-stalled",
                )
            )
        previous = uploads
        connection.pause(_POLL_SECONDS)


def rerun_rows(site: Site, plan: UnsealPlan, progress: Progress) -> None:
    """Give each of the plan's rows to re-run a copy with its scores, and then restore the task.

    After a failure the table stays, since a copy that is still waiting reads it only when it is scored.
    """
    task = LookupTask(site, plan.phase)
    digests = _digests(site, plan.to_rerun)
    waiting = [row for row in plan.to_rerun if row.id in digests]
    with progress("Re-runs", len(waiting)) as advance:
        while rows := _next_round(waiting, digests):
            results = {digests[row.id]: _result(plan, row.scores, _FINAL) for row in rows}
            task.lend(table_file(results, otherwise=_result(plan, {}, _NOT_RANKED)))
            copies = [site.write("POST", f"submissions/{row.id}/re_run_submission/")["id"] for row in rows]
            wait_for_runs(site, plan.phase.id, copies)
            waiting = [row for row in waiting if row not in rows]
            advance(len(rows))
    task.give_back()

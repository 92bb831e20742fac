"""`unseal`: plan, ask, change, and read back. Each run starts from what the site holds, so any run can be repeated."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from speechboard.core.pages.display import Block, Displayed
from speechboard.core.pages.grid import Grid, number
from speechboard.core.pages.html import data_frame
from speechboard.core.paths import PathName
from speechboard.core.problems import Problem, Refused, SetupError, printable, some
from speechboard.core.progress import Progress, silent
from speechboard.organiser.rank.stored import STANDINGS_JSON, StoredStandings, open_standings
from speechboard.organiser.site.leaderboard import board_organisations, few_at_once, list_uploads
from speechboard.organiser.unseal.pages import unsealed_pages, with_saved_rule, without_saved_rule
from speechboard.organiser.unseal.plan import BoardRow, Edit, UnsealPlan, check_match, find_copies, make_plan, phase_of
from speechboard.organiser.unseal.reruns import rerun_rows, wait_for_runs
from speechboard.team.site import competitions
from speechboard.team.site.connection import (
    AskSignIn,
    CompetitionAddress,
    Site,
    SiteError,
    check_order,
    competition_address,
)
from speechboard.team.site.entries import SiteUpload
from speechboard.team.site.marks import saved_rule

if TYPE_CHECKING:
    import pandas


_EDITABLE = "Add_And_Delete"  # the rule under which an organiser may choose the rows
_REFUSALS = (403, 404, 405)


class _EditRefusedError(Exception):
    """The site shows its scores, and won't change them."""


class BoardDiffers(Refused):
    """After the changes, the site still doesn't show the standings."""

    headline = "The site differs from the standings"


@dataclass(frozen=True)
class Unsealed(Displayed):
    """What `unseal` planned, and the leaderboard that the standings give."""

    plan: UnsealPlan
    is_done: bool  # the site was read back, and agrees with the standings
    rows: tuple[BoardRow, ...]  # in the leaderboard's order once it is done

    @property
    def summary(self) -> str:
        """One sentence on the outcome."""
        if not self.is_done:
            return "Nothing was changed."
        return f"The leaderboard of {self.plan.phase.name} at {self.plan.competition.address} shows the standings."

    @property
    def _keys(self) -> list[str]:
        return list(self.rows[0].scores) if self.rows else []

    @property
    def table(self) -> "pandas.DataFrame":
        """The rows as a pandas table, with a missing value for each placeholder."""
        rows = [(row.id, row.team, row.account, *row.scores.values()) for row in self.rows]
        return data_frame(("id", "team", "account", *self._keys), rows)

    def grid(self) -> Grid:
        """Lay out the rows as a table of text."""
        rows = [(str(row.id), printable(row.team), *map(number, row.scores.values())) for row in self.rows]
        return Grid("", ("Id", "Team", *self._keys), rows, numeric=(0, *range(2, 2 + len(self._keys))))

    def blocks(self) -> list[Block]:
        return [self.grid(), *self.plan.steps, *self.plan.warnings, self.summary]


def _open(path: Path) -> StoredStandings:
    file = path / STANDINGS_JSON if path.is_dir() else path
    if not file.exists():
        cause = f"it holds no {STANDINGS_JSON}" if path.is_dir() else "it doesn't exist"
        raise SetupError(
            Problem(
                str(path), cause, "run `speechboard rank` on the downloads, and give its --output", code="not-found"
            )
        )
    return open_standings(file)


def _has_score_route(site: Site, uploads: Mapping[int, SiteUpload]) -> bool:
    """Tell whether the site has the route that edits scores, by reading a score through it."""
    cells = [cell for upload in uploads.values() for cell in upload.cells.values()]
    try:
        if cells:
            site.get(f"submission_scores/{cells[0].id}/")
    except SiteError as error:
        if error.http_status not in _REFUSALS:
            raise
        return error.http_status != 404  # otherwise only an edit can tell
    return True


def _plan(site: Site, address: CompetitionAddress, standings: StoredStandings, may_edit: bool) -> UnsealPlan:
    competition = competitions.read(site, address)
    competition.require_organiser(site.account)
    phase = phase_of(standings, competition)
    uploads = list_uploads(site, phase.id)
    check_match(standings, competition, phase, uploads)
    can_edit = may_edit and _has_score_route(site, uploads)
    plan = make_plan(standings, competition, phase, uploads, find_copies(site, standings, uploads), can_edit)
    if (plan.to_rerun or plan.has_unfinished_reruns) and site.account != competition.creator:
        cause = f"this site can't edit scores, and only its creator, {competition.creator}, can use a table of results"
        raise SetupError(
            Problem(str(address), cause, "sign in as that account, and run `unseal` again", code="not-creator")
        )
    return plan


def _write_row(site: Site, edits: Sequence[Edit]) -> int:
    for edit in edits:
        site.write("PATCH", f"submission_scores/{edit.cell_id}/", {"score": edit.value})
    return len(edits)


def _try_an_edit(site: Site, edit: Edit) -> None:
    try:
        _write_row(site, [edit])
    except SiteError as error:
        if error.http_status in _REFUSALS:
            raise _EditRefusedError from None
        raise


def _write_scores(site: Site, edits: Sequence[Edit], progress: Progress) -> None:
    if not edits:
        return
    _try_an_edit(site, edits[0])
    # The site saves the whole upload with each score, so one upload's scores go one after another.
    by_upload: dict[int, list[Edit]] = {}
    for edit in edits[1:]:
        by_upload.setdefault(edit.upload_id, []).append(edit)
    with progress("Scores", len(edits)) as advance:
        advance(1)
        for written in few_at_once(partial(_write_row, site), by_upload.values()):
            advance(written)


def _make_editable(site: Site, address: CompetitionAddress) -> None:
    """Change the rule and note the old one in a single request, so that no kill can come between the two."""
    current = competitions.read(site, address)
    if current.leaderboard and current.leaderboard.rule != _EDITABLE:
        pages = with_saved_rule(current.pages, current.leaderboard.rule)
        competitions.update(site, address, pages=pages, leaderboard={"submission_rule": _EDITABLE})


def _restore_rule(site: Site, address: CompetitionAddress) -> None:
    pages = competitions.read(site, address).pages
    if rule := saved_rule(pages):
        competitions.update(site, address, pages=without_saved_rule(pages), leaderboard={"submission_rule": rule})


def _choose_rows(site: Site, plan: UnsealPlan, progress: Progress) -> None:
    moves = [("DELETE", row.id) for row in plan.removals] + [("POST", row.id) for row in plan.additions]
    if not moves:
        return
    _make_editable(site, plan.competition.address)
    with progress("Rows", len(moves)) as advance:
        for method, upload_id in moves:
            site.write(method, f"submissions/{upload_id}/submission_leaderboard_connection/")
            advance(1)


def _note_reruns(site: Site, address: CompetitionAddress) -> None:
    """Note the rule unchanged. The note tells the next run, and `publish --update`, that the task may be lent."""
    current = competitions.read(site, address)
    if current.leaderboard:
        rule = saved_rule(current.pages) or current.leaderboard.rule
        pages = with_saved_rule(current.pages, rule)
        competitions.update(site, address, pages=pages, leaderboard={"submission_rule": rule})


def _apply(
    site: Site, plan: UnsealPlan, standings: StoredStandings, replan: Callable[[], UnsealPlan], progress: Progress
) -> None:
    address = plan.competition.address
    if plan.has_unfinished_reruns:
        wait_for_runs(site, plan.phase.id, [rerun.id for rerun in plan.reruns])
        plan = replan()
    if plan.to_rerun or plan.has_unfinished_reruns:
        _note_reruns(site, address)
        rerun_rows(site, plan, progress)
        plan = replan()
    try:
        _write_scores(site, plan.edits, progress)
        _choose_rows(site, plan, progress)
    finally:
        _restore_rule(site, address)
    if plan.changed_pages:
        # Read again, so that an edit made on the site since the plan isn't undone.
        pages = unsealed_pages(standings, competitions.read(site, address), plan.phase, plan.reruns)
        competitions.update(site, address, pages=pages)


def _rows_read_back(site: Site, plan: UnsealPlan) -> tuple[BoardRow, ...]:
    """Return the rows in the order that visitors see, given a plan made after the changes, which must be empty."""
    shown = board_organisations(site, plan.phase.id)
    rows = {row.id: row for row in plan.rows}
    left = plan.steps
    if not left and shown.keys() != rows.keys():
        left = [f"Show the rows {sorted(rows)}, and not {sorted(shown)}."]
    if plan.to_rerun:
        lacking = some(f"{row.id} ({row.account})" for row in plan.to_rerun)
        cause = f"no re-run gave the scores of {lacking}, which are only on the Results page"
        raise BoardDiffers(
            Problem(
                "The leaderboard", cause, "read their logs on the site, and run `unseal` again", code="scores-not-set"
            )
        )
    if left:
        fix = "run `unseal` again"
        raise BoardDiffers(
            *(Problem("Still to do", step.removesuffix("."), fix, code="unseal-unfinished") for step in left)
        )
    return tuple(rows[upload_id] for upload_id in shown)


def unseal(
    standings: PathName,
    competition: str,
    *,
    yes: bool = False,
    show: Callable[[UnsealPlan], None] | None = None,
    confirm: Callable[[str], bool] | None = None,
    sign_in: AskSignIn | None = None,
    progress: Progress = silent,
) -> Unsealed:
    """Write the standings' scores into the hosted leaderboard, keep only the rows that count, and add a Results page.

    `standings` is the output of `rank`, or its standings.json. `show` is given the plan. Nothing is changed unless
    `yes` is set or `confirm` agrees to its question; the result's `is_done` tells which.

    Where the site can't edit scores, the ranked uploads are re-run against a table of results, as the plan then says.
    Raises `SetupError` if the standings are of another competition, and `Refused` if the site differs afterwards.
    """
    check_order(standings, "the standings folder")
    address = competition_address(competition)
    stored = _open(Path(standings))

    def run(site: Site, may_edit: bool) -> Unsealed:
        replan = partial(_plan, site, address, stored, may_edit)
        plan = replan()
        if show:
            show(plan)
        if not plan.steps:
            return Unsealed(plan, True, _rows_read_back(site, plan))
        if not (yes or (confirm and confirm("Publish these results?"))):
            return Unsealed(plan, False, plan.rows)
        _apply(site, plan, stored, replan, progress)
        return Unsealed(plan, True, _rows_read_back(site, replan()))

    with Site(address.site, sign_in) as site:
        try:
            return run(site, may_edit=True)
        except _EditRefusedError:
            # A table costs more than the plan said, so it gets a plan and a question of its own.
            return run(site, may_edit=False)

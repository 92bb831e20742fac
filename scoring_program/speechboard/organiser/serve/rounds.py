"""One round of `serve`: look at the site, score what waits, and have the site run it.

1. An upload is run only if the site is known to hold it, or after a long wait. Each call is recorded before it is sent.
2. An account's uploads go in order, each after the one before has ended.
3. The table holds every upload that is under way, and one result for each digest.
4. An upload that ran without its result gets its scores afterwards.
"""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal
from pathlib import Path

from speechboard.core.challenge import Challenge
from speechboard.core.pages.grid import number
from speechboard.core.problems import SetupError, printable
from speechboard.core.results_table import KnownResult
from speechboard.organiser.serve.ledger import Ledger, Progression
from speechboard.organiser.serve.outcomes import PhaseScorer, UploadOutcome
from speechboard.organiser.serve.site_table import LONG_WAIT, delete_old_tables, put_table
from speechboard.organiser.site.fetch import fetch_phase
from speechboard.organiser.site.hold import SUBMITTING, queued_uploads, set_holding
from speechboard.organiser.site.leaderboard import list_uploads, upload_links
from speechboard.organiser.unseal.plan import is_late
from speechboard.team.site import competitions
from speechboard.team.site.competitions import Competition, SitePhase
from speechboard.team.site.connection import CompetitionAddress, Site, SiteError
from speechboard.team.site.entries import FINISHED, NOT_COUNTED, SiteUpload
from speechboard.team.site.marks import has_results, saved_rule
from speechboard.worker import NO_SCORE

_SCORING_SECONDS = 10  # after these, what is scored goes to the site, and the rest waits for the next round
_RETRY_AFTER = timedelta(minutes=5)  # a fault of this machine


@dataclass(frozen=True)
class ServedUpload:
    """An upload to a served phase, and what became of it."""

    id: int
    phase: str
    account: str
    submitted: datetime
    state: str  # in the site's words
    is_done: bool
    result: str  # its first score, why it was refused, or what it waits for


@dataclass(frozen=True)
class _Fault:
    time: datetime
    words: str


def _in_words(outcome: UploadOutcome | None, upload: SiteUpload) -> str:
    if outcome and outcome.result.refusal:
        return f"refused: {outcome.result.refusal.splitlines()[0]}"
    if outcome and upload.state == "Failed":
        return "failed on the site although it is valid, so read its log there"
    if outcome is None or upload.state in NOT_COUNTED:
        return f"{upload.state.lower()} on the site"
    column, score = next(iter(outcome.result.scores.items()))
    return "accepted" if abs(score) == NO_SCORE else f"{column} {number(score)}"


class Rounds:
    """The rounds that serve one competition from one folder."""

    def __init__(
        self,
        site: Site,
        address: CompetitionAddress,
        challenge: Challenge,
        scorers: Sequence[PhaseScorer],
        ledger: Ledger,
        ledger_folder: Path,
        show: Callable[[str], None],
    ) -> None:
        self._site, self._address, self._show = site, address, show
        self._ledger, self._ledger_folder = ledger, ledger_folder
        self._scorers = {scorer.phase.name.casefold(): scorer for scorer in scorers}
        self._served_names = {phase.name.casefold() for phase in challenge.settings.phases.values() if phase.is_served}
        self._competition = competitions.read(site, address)
        self._now = site.now()
        self._listed: dict[int, dict[int, SiteUpload]] = {}  # by phase, and then by id
        self.faults: dict[int, _Fault] = {}
        self.steps = 0  # counts what was done, so that a caller can tell whether a round did anything

    def _save(self) -> None:
        self._ledger.save(self._ledger_folder)

    def _say(self, upload: SiteUpload, words: str) -> None:
        self._show(printable(f"{self._now:%Y-%m-%d %H:%M:%S} UTC  {upload.id} ({upload.owner}): {words}"))

    def _is_copy(self, upload: SiteUpload, listed: Mapping[int, SiteUpload]) -> bool:
        """Tell a re-run's copy, which the site starts by itself, by its download's name."""
        earlier = []
        for other in listed.values():
            if other.id < upload.id and (other.owner, other.file_name) == (upload.owner, upload.file_name):
                earlier.append(other.id)
        if not earlier:
            return False
        links = upload_links(self._site, [upload.id, *earlier])
        return any(links[other].name == links[upload.id].name for other in earlier)

    def _look(self) -> None:
        """List the uploads, and note of each new one whether the site holds it."""
        self._now = self._site.now()
        self._listed = {phase.id: list_uploads(self._site, phase.id) for phase in self._competition.phases}
        # Read after the lists, so that the switch is known from both before and after each new upload.
        self._competition = competitions.read(self._site, self._address)
        was_holding = self._ledger.site_was_holding and self._competition.holds_uploads
        for listed in self._listed.values():
            for upload in listed.values():
                if upload.id not in self._ledger.uploads:
                    is_held = upload.state == SUBMITTING and was_holding and not self._is_copy(upload, listed)
                    self._ledger.uploads[upload.id] = Progression(called=None if is_held else upload.submitted)
        self._ledger.site_was_holding = self._competition.holds_uploads
        self._save()

    def _set_switch(self) -> None:
        should_hold = any(phase.is_open and self._is_served(phase) for phase in self._competition.phases)
        if should_hold != self._competition.holds_uploads:
            set_holding(self._site, self._address, should_hold)
            self._show(
                "The site now holds uploads for `serve`." if should_hold else "The site now runs uploads itself."
            )
            self._look()

    def _is_served(self, phase: SitePhase) -> bool:
        return phase.name.casefold() in self._served_names

    def _is_due(self, upload: SiteUpload) -> bool:
        """Tell whether the site is waiting to be told to run an upload."""
        called = self._ledger.uploads[upload.id].called
        return upload.state == SUBMITTING and (called is None or self._now - called > LONG_WAIT)

    def _has_ended(self, upload: SiteUpload) -> bool:
        if upload.state != FINISHED:
            return upload.state in NOT_COUNTED
        # The scores arrive one by one, after the state.
        board, called = self._competition.leaderboard, self._ledger.uploads[upload.id].called
        has_every_score = len(upload.cells) >= (len(board.columns) if board else 1)
        return has_every_score or self._now - (called or upload.submitted) > LONG_WAIT

    def _is_done(self, upload: SiteUpload) -> bool:
        return upload.is_deleted or self._ledger.uploads[upload.id].ended_as == upload.state

    def _call(self, uploads: Sequence[SiteUpload]) -> None:
        now = self._site.now() if uploads else self._now
        for upload in uploads:
            progression = self._ledger.uploads[upload.id]
            before, progression.called = progression.called, now
            self._save()
            try:
                self._site.write("POST", f"submissions/{upload.id}/run_submission/")
            except SiteError as error:
                if error.http_status in (403, 404):  # it was cancelled or deleted meanwhile
                    continue
                if not error.may_have_happened:
                    progression.called = before
                    self._save()
                raise
            self.steps += 1

    def _outcome(self, scorer: PhaseScorer, phase: SitePhase, upload: SiteUpload, file: str) -> UploadOutcome | None:
        """Return an upload's outcome, or None after a fault of this machine, which leaves the upload waiting."""
        if known := scorer.known(upload.id):
            return known
        fault = self.faults.get(upload.id)
        if fault and self._now - fault.time < _RETRY_AFTER:
            return None
        is_in_time = upload.submitted >= phase.start and not is_late(upload, phase)
        try:
            outcome = scorer.work_out(upload.id, file, is_in_time or upload.owner in self._competition.organisers)
        except Exception as error:  # whatever one upload sets off, the others go on
            words = " ".join(error.lines()) if isinstance(error, SetupError) else repr(error)
            self.faults[upload.id] = _Fault(self._now, f"waits, after a fault of this machine: {words}")
            self._say(upload, self.faults[upload.id].words)
            return None
        self.faults.pop(upload.id, None)
        self.steps += 1
        return outcome

    def _write_scores(self, upload: SiteUpload, scores: Mapping[str, float]) -> bool:
        """Put scores in the places that the sealed result holds. Return False if the site can't edit scores."""
        for column, cell in upload.cells.items():
            value = f"{scores.get(column, cell.value):z.10f}"
            if abs(cell.value) != NO_SCORE or cell.value == Decimal(value):
                continue
            try:
                self._site.write("PATCH", f"submission_scores/{cell.id}/", {"score": value})
            except SiteError as error:
                if error.http_status not in (403, 404, 405):
                    raise
                return False
        return True

    def _finish(self, upload: SiteUpload, outcome: UploadOutcome | None) -> None:
        progression = self._ledger.uploads[upload.id]
        progression.ended_as, progression.result = upload.state, _in_words(outcome, upload)
        self.faults.pop(upload.id, None)
        self._save()
        self.steps += 1
        self._say(upload, progression.result)

    def _ask_for_copy(self, upload: SiteUpload) -> None:
        progression = self._ledger.uploads[upload.id]
        progression.asked_for_copy = True
        self._save()
        try:
            self._site.write("POST", f"submissions/{upload.id}/re_run_submission/")
        except SiteError as error:
            progression.asked_for_copy = error.may_have_happened or error.http_status in (403, 404)
            self._save()
            raise
        self.steps += 1

    def _needs_copy(self, upload: SiteUpload, listed: Mapping[int, SiteUpload]) -> bool:
        """Tell whether to re-run an upload. A copy takes its account's row, so only the last upload may have one."""
        for other in listed.values():
            if other.owner == upload.owner and other.id > upload.id and other.state not in NOT_COUNTED:
                return False
        return not self._ledger.uploads[upload.id].asked_for_copy

    def _serve_phase(self, scorer: PhaseScorer, phase: SitePhase) -> None:
        listed = self._listed[phase.id]
        fetched = fetch_phase(self._site, self._competition, phase, scorer.folder, only_new=True)
        files = {upload.id: upload.file for upload in fetched.uploads}
        waiting = [upload for upload in listed.values() if not self._is_done(upload)]
        table: dict[str, KnownResult] = {}
        for upload in waiting:
            is_under_way = self._ledger.uploads[upload.id].called and not self._has_ended(upload)
            if is_under_way and (known := scorer.known(upload.id)):
                table.setdefault(known.digest, known.result)
        to_call: list[SiteUpload] = []
        to_copy: list[SiteUpload] = []
        busy_accounts = set()
        stop_at = time.monotonic() + _SCORING_SECONDS
        for upload in waiting:
            if upload.owner in busy_accounts:
                continue
            if upload.state in NOT_COUNTED or (self._has_ended(upload) and not files.get(upload.id)):
                self._finish(upload, scorer.known(upload.id))
                continue
            busy_accounts.add(upload.owner)
            if not (self._is_due(upload) or self._has_ended(upload)):
                continue
            if not files.get(upload.id):  # the site has no file, so its worker will fail it
                to_call.append(upload)
                continue
            if time.monotonic() > stop_at and not scorer.known(upload.id):
                continue
            outcome = self._outcome(scorer, phase, upload, files[upload.id])
            if outcome is None:
                continue
            if self._has_ended(upload) and (
                self._write_scores(upload, outcome.result.scores) or not self._needs_copy(upload, listed)
            ):
                self._finish(upload, outcome)
                busy_accounts.remove(upload.owner)
            elif not outcome.digest or table.setdefault(outcome.digest, outcome.result) == outcome.result:
                (to_copy if self._has_ended(upload) else to_call).append(upload)
        if to_call or to_copy:
            table.pop("", None)
            put_table(self._site, phase, scorer.phase.key, scorer.public_files, table, self._ledger)
        self._call(to_call)
        for upload in to_copy:
            self._ask_for_copy(upload)

    def _release(self, phase: SitePhase) -> None:
        """Run what the switch has caught of a phase that isn't served."""
        first_by_account: dict[str, SiteUpload] = {}
        for upload in self._listed[phase.id].values():
            if not (upload.is_deleted or self._has_ended(upload)):
                first_by_account.setdefault(upload.owner, upload)
        self._call([upload for upload in first_by_account.values() if self._is_due(upload)])

    def _phases(self) -> list[SitePhase]:
        """List the phases that were looked at, apart from those whose rows now belong to `unseal`."""
        pages, phases = self._competition.pages, []
        for phase in self._competition.phases:
            is_being_unsealed = phase.status == "Previous" and saved_rule(pages)
            if phase.id in self._listed and not (is_being_unsealed or has_results(pages, phase)):
                phases.append(phase)
        return phases

    def run_round(self) -> None:
        """Take every step that can be taken now."""
        self._look()
        self._set_switch()
        for phase in self._phases():
            if scorer := self._scorers.get(phase.name.casefold()):
                self._serve_phase(scorer, phase)
            elif not self._is_served(phase):
                self._release(phase)
        delete_old_tables(self._site, self._ledger, self._now)
        self._save()

    def uploads(self) -> tuple[ServedUpload, ...]:
        """List the served phases' uploads as the last round saw them."""
        rows, in_work = [], self._phases()
        for phase in filter(self._is_served, self._competition.phases):
            for upload in self._listed.get(phase.id, {}).values():
                is_done = self._is_done(upload) or phase not in in_work
                result = self._ledger.uploads[upload.id].result if is_done else self._waits_for(phase, upload)
                rows.append(
                    ServedUpload(upload.id, phase.name, upload.owner, upload.submitted, upload.state, is_done, result)
                )
        return tuple(rows)

    def _waits_for(self, phase: SitePhase, upload: SiteUpload) -> str:
        called = self._ledger.uploads[upload.id].called
        if phase.name.casefold() not in self._scorers:
            return "waits for a `serve` with this phase's --reference"
        if upload.id in self.faults:
            return self.faults[upload.id].words
        if called and upload.state == SUBMITTING:
            return f"waits for a worker, and is called again after {called + LONG_WAIT:%H:%M} UTC"
        return "waits for a worker" if called and not self._has_ended(upload) else "waits for its turn"

    def is_busy(self) -> bool:
        """Tell whether an upload that was called has yet to end."""
        for phase in self._phases():
            for upload in self._listed[phase.id].values():
                called = self._ledger.uploads[upload.id].called
                is_ours = self._is_served(phase) or called != upload.submitted  # and not an ordinary phase's own run
                if called and is_ours and not (upload.is_deleted or self._has_ended(upload)):
                    return True
        return False

    def has_news(self) -> bool:
        """Tell, with one small request, whether the site has an upload that no round has seen."""
        queued = queued_uploads(self._site, self._address)
        return any(upload_id not in self._ledger.uploads for upload_id in queued)

    def seconds_to_next_date(self) -> float:
        """Return the time from the last look until a phase opens or closes."""
        dates = [date for phase in self._competition.phases for date in (phase.start, phase.end) if date]
        return min(
            ((date - self._now).total_seconds() + 1 for date in dates if date >= self._now), default=float("inf")
        )

    @property
    def competition(self) -> Competition:
        """The competition as it was last read."""
        return self._competition

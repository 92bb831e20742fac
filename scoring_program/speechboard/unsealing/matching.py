"""Proving that standings belong to a competition, and finding their phase."""

from collections.abc import Mapping
from datetime import timedelta

from speechboard.codabench.client.competitions import Competition, SitePhase
from speechboard.codabench.client.entries import FINISHED, SiteUpload
from speechboard.codabench.client.marks import has_results
from speechboard.problems import Problem, SetupError, some
from speechboard.standings.stored import StoredStandings
from speechboard.standings.uploads import phase_id_in

_FIX = "check the address, or run `fetch` on this competition and `rank` on what it saves"


def _mismatch(cause: str, fix: str = _FIX) -> SetupError:
    return SetupError(Problem("The standings", cause, fix))


def phase_of(standings: StoredStandings, competition: Competition) -> SitePhase:
    """Return the phase that the standings rank: by their record of `fetch`, or else by their downloads' names."""
    if standings.origin and standings.origin.competition != str(competition.address):
        raise _mismatch(f"they are of {standings.origin.competition}, and not of {competition.address}")
    ids = {phase_id_in(row.file) for row in standings.rows if row.id is not None}
    if not ids:
        raise _mismatch("none of their entries is a download from the site, so none has a row")
    if standings.origin:
        ids.add(standings.origin.phase_id)
    for phase in competition.phases:
        if ids == {phase.id}:
            return phase
    raise _mismatch(f"they rank the phase with the id {some(sorted(map(str, ids)))}, which {competition.address} lacks")


def is_late(upload: SiteUpload, phase: SitePhase) -> bool:
    """Tell whether an upload came after the phase's last second."""
    return phase.end is not None and upload.submitted >= phase.end + timedelta(seconds=1)


def _check_eligible(upload: SiteUpload, competition: Competition, phase: SitePhase) -> None:
    """Stop at a ranked upload that `rank` would have left out if it had had the record of `fetch`."""
    fix = "run `fetch`, and `rank` on what it saves"
    if upload.owner in competition.organisers:
        raise _mismatch(f"they rank {upload.id}, an upload of the organiser {upload.owner}", fix)
    if is_late(upload, phase):
        raise _mismatch(f"they rank {upload.id} ({upload.owner}), which came after the phase's end on the site", fix)


def _check_final(competition: Competition, phase: SitePhase) -> None:
    """Stop unless the phase has ended, and is a sealed one or the last of a competition that has none."""
    # An organiser may show a phase's output once its results are out.
    sealed = [each for each in competition.phases if each.hide_output or has_results(competition.pages, each)]
    allowed = sealed or [competition.phases[-1]]
    if phase not in allowed:
        cause = f"they are of the phase {phase.name}, which was never sealed and doesn't decide the competition"
        raise _mismatch(cause, f"run `fetch` and `rank` on the phase {allowed[-1].name}")
    if phase.status != "Previous":
        cause = "it has not ended, so teams could still answer the scores with new uploads"
        raise SetupError(Problem(f"The phase {phase.name}", cause, "wait for its end, or set one on the site"))


def check_match(
    standings: StoredStandings, competition: Competition, phase: SitePhase, uploads: Mapping[int, SiteUpload]
) -> None:
    """Stop unless the standings are of these uploads and columns, and the phase is ready for them."""
    columns = competition.leaderboard.columns if competition.leaderboard else ()
    if lacking := set(standings.columns.values()) - {column.key for column in columns}:
        raise _mismatch(f"they rank by {some(sorted(lacking))}, for which the leaderboard has no column")
    ranked_ids = {row.id for row in standings.rows if row.id is not None}
    unknown = ranked_ids - uploads.keys()
    # Without a record of `fetch`, the ids are the only proof.
    if unknown == ranked_ids or (unknown and not standings.origin):
        raise _mismatch(f"the phase {phase.name} has no upload with the id {some(map(str, sorted(unknown)))}")
    for number in sorted(ranked_ids - unknown):
        account = standings.accounts.get(number)
        if account != uploads[number].owner:
            raise _mismatch(f"they give the upload {number} to {account}, and the site to {uploads[number].owner}")
    _check_final(competition, phase)
    if standings.is_interim:
        cause = "they are interim, since their uploads were fetched or ranked before the phase's end"
        raise _mismatch(cause, "run `fetch` and `rank` again")
    if not standings.origin:
        for row in standings.rows:
            if row.id is not None and row.rank is not None:
                _check_eligible(uploads[row.id], competition, phase)
    _check_complete(standings, competition, phase, uploads)


def _check_complete(
    standings: StoredStandings, competition: Competition, phase: SitePhase, uploads: Mapping[int, SiteUpload]
) -> None:
    """Stop if the uploads were downloaded too early, so that a team's last entry would leave the leaderboard."""
    newest = max(standings.accounts)
    missed = []
    for upload in uploads.values():
        is_entry = upload.state == FINISHED and not upload.is_deleted and upload.owner not in competition.organisers
        if is_entry and upload.id > newest and not is_late(upload, phase):
            missed.append(f"{upload.id} ({upload.owner})")
    if missed:
        raise _mismatch(f"they lack later uploads that were in time: {some(missed)}", "run `fetch` and `rank` again")

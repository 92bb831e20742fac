"""Which phase the standings are of, and whether they decide the competition."""

from datetime import UTC, datetime

from speechboard.challenge.phases import Phase
from speechboard.codabench.client.fetch_record import FetchRecord
from speechboard.evaluation.texts import Reference
from speechboard.kinds.challenge import Challenge
from speechboard.problems import Problem, SetupError
from speechboard.standings.cutoff import Cutoff
from speechboard.standings.site_records import SiteRecords
from speechboard.standings.uploads import Downloads

_INTERIM = "These standings are interim, and award no prize"


def phase_of_uploads(
    challenge: Challenge, downloads: Downloads, records: SiteRecords, phase_id: int | None
) -> Phase | None:
    """Return the one phase that the site's records give the uploads to, if the challenge file has its name."""
    names = set()
    for upload in downloads.uploads:
        if upload.id is not None and upload.id in records and phase_id in (None, upload.phase_id):
            names.add(records[upload.id].phase_name.strip().casefold())
    for phase in challenge.settings.phases.values():
        if names == {phase.name.strip().casefold()}:
            return phase
    return None


def _other_reference(reference: Reference, made_for: Phase, wanted: Phase, claim: str) -> SetupError:
    cause = f"it was prepared for the phase {made_for.name}, and {claim} the phase {wanted.name}"
    fix = f"give the reference of {wanted.name}, or rank the uploads of {made_for.name}"
    return SetupError(Problem(reference.name, cause, fix))


def ranked_phase(challenge: Challenge, reference: Reference, name: str | None, of_uploads: Phase | None) -> Phase:
    """Return the phase that gives the deadline and the rules, and stop if the inputs are of different phases.

    It is the one named, or else the uploads', the reference's or the deciding one.
    """
    named = challenge.settings.phase(name) if name else None
    made_for = challenge.phase_of(reference.manifest)
    if of_uploads and made_for and of_uploads.split != made_for.split:
        raise _other_reference(reference, made_for, of_uploads, "the uploads are of")
    if of_uploads and named and of_uploads != named:
        cause = f"it names the phase {named.name}, and the uploads are of the phase {of_uploads.name}"
        raise SetupError(Problem("--phase", cause, f"leave it out, or rank the uploads of {named.name}"))
    phase = named or of_uploads or made_for or challenge.settings.deciding_phase
    if phase.sealed and made_for and made_for.split != phase.split:
        raise _other_reference(reference, made_for, phase, "--phase names")
    if phase.sealed and (gaps := challenge.final_gaps(reference)):
        raise SetupError(*gaps)
    return phase


def machine_time() -> datetime:
    """Return the time by this machine's clock."""
    return datetime.now(UTC)


def _is_closed_by_last_id(fetched: FetchRecord | None, last_id: int | None) -> bool:
    if last_id is None:
        return False
    return not fetched or any(upload.id >= last_id for upload in fetched.uploads)


def interim_notice(fetched: FetchRecord | None, cutoff: Cutoff) -> str:
    """Say that the phase hasn't ended, or return an empty text. The site's clock is known only from `fetch`."""
    moment = fetched.fetched_at if fetched else machine_time()
    if moment is None:
        return f"{_INTERIM}: the time at which the uploads were fetched is unknown. Fetch and rank again."
    # The deadline may have moved since the fetch, so the later of the site's and the challenge file's counts.
    end_on_site = fetched.phase_end if fetched else None
    end = max(filter(None, (end_on_site, cutoff.end)), default=None)
    if end is None and _is_closed_by_last_id(fetched, cutoff.last_id):
        return ""
    if end is None:
        return f"{_INTERIM}: the phase has no end yet. Once it has ended, fetch and rank again."
    if moment.replace(microsecond=0) > end:
        return ""
    until = f"until {end:%Y-%m-%d %H:%M:%S} UTC. Fetch and rank again after that."
    if not fetched:
        return f"{_INTERIM}: the phase takes uploads {until}"
    return f"{_INTERIM}: the uploads were fetched at {moment:%Y-%m-%d %H:%M:%S} UTC, and the phase takes them {until}"

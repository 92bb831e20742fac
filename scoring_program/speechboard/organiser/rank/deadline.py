"""Which phase is ranked, and which uploads belong to it and came in time. No upload is scored here.

An upload is late if it is past `--last-id`, or if its recorded time, or else the day in its name, is after the phase's
end. Where that day can't tell, the run stops.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, time

from speechboard.core.challenge import Challenge
from speechboard.core.edition import Phase
from speechboard.core.problems import Failure, Problem, SetupError, some
from speechboard.core.texts import Reference
from speechboard.organiser.rank.downloads import Downloads, Upload
from speechboard.organiser.rank.fates import Concern, Decision, Fate, Flag
from speechboard.organiser.rank.site_records import SiteRecords, State, UploadRecord
from speechboard.organiser.rank.teams import Roster
from speechboard.organiser.site.fetch_record import FETCH_RECORD, FetchRecord

_LAST_MINUTE = time(23, 59)
_EXPORT = "The site's export"


@dataclass(frozen=True)
class Cutoff:
    """Everything that decides whether an upload is a team's, and was in time."""

    start: datetime
    end: datetime | None
    phase_id: int | None
    last_id: int | None
    records: SiteRecords
    organisers: Collection[str]  # the accounts whose uploads are trials

    def record_of(self, upload: Upload) -> UploadRecord | None:
        """Return the site's record of an upload, if there is one."""
        return None if upload.id is None else self.records.get(upload.id)

    def why_late(self, number: int, submitted: datetime | None) -> str:
        """Say why an upload is late by its id or its exact time, or return an empty text."""
        if self.last_id is not None and number > self.last_id:
            return f"past the last id, {self.last_id}"
        if self.end and submitted and submitted.replace(microsecond=0) > self.end:
            return f"submitted {submitted:%Y-%m-%d %H:%M:%S} UTC, after the phase's end at {self.end:%Y-%m-%d %H:%M:%S}"
        return ""


@dataclass
class Screening:
    """The uploads that were in time, and what became of the others."""

    in_time: list[Upload] = field(default_factory=list)
    states: dict[str, State] = field(default_factory=dict)  # on the site, by upload
    decisions: list[Decision] = field(default_factory=list)
    flags: list[Flag] = field(default_factory=list)


def screen(uploads: Sequence[Upload], roster: Roster, cutoff: Cutoff) -> Screening:
    """Set aside strays, other phases, copies and late uploads. The uploads come in order of id."""
    _check_one_phase(uploads, cutoff.phase_id)
    _check_against_records(uploads, cutoff)
    from_site = any(upload.id is not None for upload in uploads)
    if not from_site:
        _check_stray_folders(uploads, roster)
    result = Screening()
    for upload in uploads:
        record = cutoff.record_of(upload)
        if decision := _not_an_entry(upload, roster, cutoff, from_site):
            result.decisions.append(decision)
        elif original := _original_of(upload, result.in_time):
            result.decisions.append(upload.decided(Fate.COPY, f"the same upload as {original.id}"))
            if record and record.state is State.ACCEPTED:
                result.states[original.name] = record.state
        elif reason := _why_late(upload, cutoff):
            result.decisions.append(upload.decided(Fate.LATE, reason))
            if upload.day and cutoff.end and upload.day < cutoff.end.date():
                evidence = f"{upload.id} is late, but its file is dated {upload.day}. Is it a re-run's copy?"
                result.flags.append(Flag(roster.team_of(upload).name, Concern.SUBMITTED_LATE, evidence))
        else:
            result.in_time.append(upload)
            if reason := _why_early(upload, cutoff):
                evidence = f"{upload.id} {reason}. Is it from another phase, or are the challenge file's dates wrong?"
                result.flags.append(Flag(roster.team_of(upload).name, Concern.SUBMITTED_EARLY, evidence))
            if record:
                result.states[upload.name] = record.state
    return result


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
        raise SetupError(
            Problem("--phase", cause, f"leave it out, or rank the uploads of {named.name}", code="wrong-phase")
        )
    phase = named or of_uploads or made_for or challenge.settings.deciding_phase
    if phase.sealed and made_for and made_for.split != phase.split:
        raise _other_reference(reference, made_for, phase, "--phase names")
    if phase.sealed and (gaps := challenge.final_gaps(reference)):
        raise SetupError(*gaps)
    return phase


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


def check_deadline(fetched: FetchRecord, cutoff: Cutoff) -> None:
    """Stop if the site and the challenge file give different deadlines, and a team's upload lies between them."""
    on_site = replace(cutoff, end=fetched.phase_end)
    between = []
    for upload in fetched.uploads:
        is_late = bool(cutoff.why_late(upload.id, upload.submitted))
        is_late_on_site = bool(on_site.why_late(upload.id, upload.submitted))
        if is_late != is_late_on_site and upload.owner not in cutoff.organisers:
            between.append(f"{upload.id} ({upload.owner})")
    if between:
        cause = (
            f"the phase {fetched.phase_name} ends at {fetched.phase_end or 'no time'} on the site and at "
            f"{cutoff.end or 'no time'} in the challenge file, which decides whether {some(between)} came in time"
        )
        fix = "correct `end` in the challenge file, or correct it on the site and run `fetch` again"
        raise SetupError(Problem(FETCH_RECORD, cause, fix, code="deadlines-differ"))


def _other_reference(reference: Reference, made_for: Phase, wanted: Phase, claim: str) -> SetupError:
    cause = f"it was prepared for the phase {made_for.name}, and {claim} the phase {wanted.name}"
    fix = f"give the reference of {wanted.name}, or rank the uploads of {made_for.name}"
    return SetupError(Problem(reference.name, cause, fix, code="wrong-phase"))


def _check_one_phase(uploads: Sequence[Upload], phase_id: int | None) -> None:
    phases = sorted({upload.phase_id for upload in uploads if upload.phase_id is not None})
    if (len(phases) > 1 and phase_id is None) or phase_id not in (None, *phases):
        cause = f"the uploads are from the phases with the ids {some(map(str, phases)) or '(none)'}"
        raise SetupError(
            Problem(
                "--phase-id", cause, "give the id of the phase to rank, or download that one alone", code="mixed-phases"
            )
        )


def _check_against_records(uploads: Sequence[Upload], cutoff: Cutoff) -> None:
    """Stop if the records are of other uploads, or show that an account's last entry wasn't downloaded."""
    phase_names = set()
    for upload in uploads:
        record = cutoff.record_of(upload)
        if record and record.owner != upload.account:
            cause = f"it gives the upload {upload.id} to {record.owner}, and the download's name to {upload.account}"
            raise SetupError(
                Problem(_EXPORT, cause, "export and download both again, from one site", code="owners-differ")
            )
        if record and cutoff.phase_id in (None, upload.phase_id):
            phase_names.add(record.phase_name)
    _check_none_missing(uploads, cutoff, phase_names)


def _check_none_missing(uploads: Sequence[Upload], cutoff: Cutoff, phase_names: Collection[str]) -> None:
    """Stop if an account's last entry in these phases wasn't downloaded."""
    last_by_owner = {}
    for number, record in sorted(cutoff.records.items()):
        is_entry = record.phase_name in phase_names and record.state is not State.FAILED and not record.is_deleted
        if is_entry and record.owner not in cutoff.organisers and not cutoff.why_late(number, record.submitted):
            last_by_owner[record.owner] = number
    downloaded = {upload.id for upload in uploads}
    missing = [f"{number} ({owner})" for owner, number in last_by_owner.items() if number not in downloaded]
    if missing:
        cause = f"it lists entries that were in time and are not among the downloads: {some(missing)}"
        raise SetupError(
            Problem(
                _EXPORT,
                cause,
                "fetch or download them, or delete their rows if they are no entries",
                code="missing-downloads",
            )
        )


def _check_stray_folders(uploads: Sequence[Upload], roster: Roster) -> None:
    """Stop at a folder among files that are named for teams: it may be the organiser's own, such as a rerun."""
    if all(upload.is_folder for upload in uploads):
        return
    cause = "it is a folder among uploads that are files, so it may not be a team's"
    fix = "move it out of the downloads or, if it is an entry, zip it or name it in the teams file"
    strays = []
    for upload in uploads:
        if upload.is_folder and not roster.listed(upload):
            strays.append(Problem(upload.name, cause, fix, code="stray-folder"))
    if strays:
        raise SetupError(*strays)


def _not_an_entry(upload: Upload, roster: Roster, cutoff: Cutoff, from_site: bool) -> Decision | None:
    """Return the fate of a stray, of another phase's upload or of an organiser's trial."""
    if from_site and upload.id is None and not roster.listed(upload):
        reason = "not counted, since it is no download from the site and the teams file doesn't name it"
        return upload.decided(Fate.NO_ID, reason)
    if cutoff.phase_id is not None and upload.phase_id not in (None, cutoff.phase_id):
        return upload.decided(Fate.OTHER_PHASE, f"from the phase {upload.phase_id}")
    if upload.account in cutoff.organisers and not roster.listed(upload):
        return upload.decided(Fate.ORGANISER, "the account is an organiser's, and the teams file doesn't name it")
    return None


def _original_of(upload: Upload, earlier: Sequence[Upload]) -> Upload | None:
    """Find the upload that this one repeats, as a re-run on the site or as a second download."""
    if upload.id is None:
        return None
    for other in earlier:
        if (other.id == upload.id or other.stamp == upload.stamp) and _same_files(other, upload):
            return other
        if other.id == upload.id:
            cause = f"{other.name} has the same id, and the two don't hold the same readable files"
            raise SetupError(
                Problem(upload.name, cause, "keep only the file that the site gave", code="duplicate-upload")
            )
    return None


def _same_files(first: Upload, second: Upload) -> bool:
    try:
        return first.open().digest() == second.open().digest()
    except (Failure, OSError):
        return False


def _why_late(upload: Upload, cutoff: Cutoff) -> str:
    if upload.id is None or upload.day is None:
        return ""
    record, end = cutoff.record_of(upload), cutoff.end
    reason = cutoff.why_late(upload.id, record.submitted if record else None)
    if reason or record or not end:
        return reason
    if upload.day > end.date():
        return f"dated {upload.day}, after the phase's end on {end.date()}"
    if upload.day == end.date() and end.time() < _LAST_MINUTE and cutoff.last_id is None:
        cause = f"the phase ended at {end:%H:%M} UTC on this upload's day, and its name holds no hour"
        fix = 'put the site\'s "Download as CSV", with this upload in it, among the downloads, or give --last-id'
        raise SetupError(Problem(upload.name, cause, fix, code="unknown-upload-time"))
    return ""


def _why_early(upload: Upload, cutoff: Cutoff) -> str:
    """Say how an upload precedes the phase, or return an empty text."""
    start = f"before the phase's start at {cutoff.start:%Y-%m-%d %H:%M} UTC"
    record = cutoff.record_of(upload)
    if record and record.submitted < cutoff.start:
        return f"was submitted {record.submitted:%Y-%m-%d %H:%M} UTC, {start}"
    if upload.day and upload.day < cutoff.start.date():
        return f"is dated {upload.day}, {start}"
    return ""

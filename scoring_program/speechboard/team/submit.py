"""`submit`: check and pack a submission, join the competition, upload, and wait for the platform's verdict."""

import tempfile
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import UTC
from pathlib import Path

import yaml

from speechboard.core.challenge import Challenge, Files
from speechboard.core.edition import CHALLENGE_FILE
from speechboard.core.files.archive import Archive, file_member, zip_bytes
from speechboard.core.pages.display import Block, Displayed
from speechboard.core.pages.grid import Grid, number
from speechboard.core.paths import PathName
from speechboard.core.pipeline import load_entry, load_reference
from speechboard.core.problems import Failure, Problem, Refused, SetupError, organiser_input, some
from speechboard.core.progress import Progress, silent
from speechboard.core.receipt import Receipt
from speechboard.core.tasks import COVERAGE
from speechboard.core.texts import Reference
from speechboard.kinds.registry import open_challenge, open_without_code
from speechboard.team.check import Checked, pack
from speechboard.team.score import GivenTexts
from speechboard.team.site import competitions, entries
from speechboard.team.site.competitions import Competition, SiteDataset, SitePhase
from speechboard.team.site.connection import AskSignIn, Site, check_order, competition_address
from speechboard.team.site.datasets import digest_of, files_under, open_dataset, open_link, open_zip, read_label
from speechboard.team.site.entries import SiteUpload
from speechboard.worker import NO_SCORE


def _period(phase: SitePhase) -> str:
    if phase.end and phase.status == "Previous":
        return f"{phase.name} closed on {phase.end.astimezone(UTC):%Y-%m-%d at %H:%M:%S} UTC"
    return f"{phase.name} opens on {phase.start.astimezone(UTC):%Y-%m-%d at %H:%M:%S} UTC"


def open_phase(competition: Competition, name: str | None) -> SitePhase:
    """Return the named phase, or else the current one. Refuse a closed phase, whose uploads some sites would take."""
    phases = [competition.phase(name)] if name else competition.phases
    for phase in phases:
        if phase.is_open:
            return phase
    cause = "; ".join(_period(phase) for phase in phases)
    raise Refused(Problem(str(competition.address), cause, "upload while a phase is open", code="phase-not-open"))


def join(site: Site, competition: Competition, consent: Callable[[str], bool]) -> None:
    """Register the account if need be, with consent. Refuse to go on until it is approved."""
    address, status = competition.address, competition.participant_status
    if status is None:
        if not consent(f"{site.account} has not registered. Register, and accept the terms at {address}?"):
            fix = "read its terms, and register on the site or with --yes (in Python, yes=True)"
            raise Refused(Problem(str(address), f"{site.account} has not registered", fix, code="not-registered"))
        body = {"secret_key": address.secret_key} if address.secret_key else {}
        status = site.write("POST", f"competitions/{address.id}/register/", body)["participant_status"]
    if status == "denied":
        raise Refused(
            Problem(
                str(address),
                f"the organisers have turned {site.account} down",
                "write to them",
                code="registration-denied",
            )
        )
    if status != "approved":
        cause = f"{site.account} is registered, and waits for the organisers' approval"
        raise Refused(
            Problem(
                str(address),
                cause,
                "submit again when the site's e-mail says that you are in",
                code="registration-pending",
            )
        )


def require_quota(site: Site, phase: SitePhase) -> None:
    """Refuse to go on if the site would take no more uploads from the account."""
    answer = site.get(f"can_make_submission/{phase.id}/")
    if not answer["can"]:
        is_spent = phase.max_in_total is not None and phase.used_in_total >= phase.max_in_total
        fix = "none is needed: your last valid upload stands" if is_spent else "try again after midnight UTC"
        raise Refused(
            Problem(
                f"The phase {phase.name}", f"it takes no more from you ({answer['reason']})", fix, code="quota-used"
            )
        )


def quota_in_words(phase: SitePhase) -> str:
    """Say how many uploads the account has left."""
    parts = []
    if phase.max_in_total is not None:
        parts.append(f"{phase.max_in_total - phase.used_in_total:,} of {phase.max_in_total:,} in all")
    if phase.max_per_day is not None:
        parts.append(f"{phase.max_per_day - phase.used_today:,} of {phase.max_per_day:,} today")
    return f"Uploads left in {phase.name}, before this one: {', and '.join(parts) or 'no limit'}."


@dataclass(frozen=True)
class Submitted(Displayed):
    """An upload that is on the site."""

    id: int
    phase: str
    status: str  # the site's word, such as Finished, Failed or Running
    scores: Mapping[str, float]  # in a sealed phase, only the coverage
    is_sealed: bool
    reason: str  # why it failed
    warnings: tuple[str, ...]
    receipt: Receipt
    unranked: Mapping[str, str] = field(default_factory=dict)  # why, for a column whose number only stands in

    @property
    def failed(self) -> bool:
        """Tell whether the run failed or was cancelled. An upload that is still running has not."""
        return self.status in entries.NOT_COUNTED

    @property
    def summary(self) -> Grid:
        """The scores as a table."""
        rows = [(key, self.unranked.get(key) or number(value)) for key, value in self.scores.items()]
        return Grid("", ("Column", "Score"), rows, numeric=(1,))

    def __str__(self) -> str:
        upload = f"Upload {self.id} to {self.phase}"
        if self.failed:
            return f"{upload} doesn't count: its state is {self.status}."
        if not self.scores:
            return f"{upload} is on the site, with no score yet. The same command waits for it again."
        return f"{upload} is accepted, and is scored after the deadline." if self.is_sealed else f"{upload} is scored."

    def blocks(self) -> list[Block]:
        remarks = [str(self), *self.reason.splitlines(), *self.warnings]
        return [*([self.summary] if self.scores else []), *remarks]


@dataclass(frozen=True)
class _Kit:
    """What checks an upload to one phase."""

    challenge: Challenge
    ids_path: Path
    ids: Reference

    @property
    def is_final(self) -> bool:
        phase = self.challenge.phase_of(self.ids.manifest)
        return phase is not None and phase.sealed

    @property
    def takes_systems(self) -> bool:
        phase = self.challenge.phase_of(self.ids.manifest)
        return phase is not None and phase.takes_systems

    @property
    def gives_feedback(self) -> bool:
        phase = self.challenge.phase_of(self.ids.manifest)
        return phase is not None and phase.feedback != "none"

    def tasks(self) -> list[str]:
        """List the rankings that the phase has items for."""
        subsets = self.ids.subsets
        rankings = self.challenge.rankings
        return [task.key for task in rankings if not subsets.keys().isdisjoint(part.subset for part in task.parts)]

    def entered_tasks(self, upload: Path | Archive) -> list[str]:
        """List the tasks for which an upload has some text."""
        entry = load_entry(self.challenge, upload, self.ids)
        filled = entry.filled_parts
        tasks = [task for task in self.challenge.tasks if task.key not in entry.forfeits]
        return [task.key for task in tasks if not filled.isdisjoint(part.name for part in task.parts)]

    def titles(self, keys: list[str]) -> str:
        return some((task.column.title for task in self.challenge.rankings if task.key in keys), 20)


def _open_kit(challenge: Challenge, ids_path: Path) -> _Kit:
    return _Kit(challenge, ids_path, load_reference(challenge, ids_path))


def _kit_of_files(files: Files, name: str, scratch: Path) -> _Kit:
    """Only the challenge file and the ids are read. The kit's code, a cleaning's too, is never written out or run."""
    if CHALLENGE_FILE not in files:
        raise SetupError(
            Problem(
                name,
                "it has no starting kit of speechboard's",
                "use the kit from the Files tab",
                code="no-starting-kit",
            )
        )
    ids = {path.removeprefix("ids/"): data for path, data in files.items() if path.startswith("ids/")}
    (scratch / CHALLENGE_FILE).write_bytes(files[CHALLENGE_FILE])
    (scratch / "ids.zip").write_bytes(zip_bytes(ids))
    return _open_kit(open_without_code(scratch / CHALLENGE_FILE), scratch / "ids.zip")


def _kit_in_zip(archive: Archive, phase: SitePhase) -> Files:
    """Return the files of a kit's zip, or those of the phase's kit in a bundle."""
    files = files_under(archive)
    if "competition.yaml" not in files:
        return files
    for bundled in yaml.safe_load(files["competition.yaml"])["phases"]:
        if bundled["name"] == phase.name and "starting_kit" in bundled:
            return files_under(archive, bundled["starting_kit"])
    return {}


def _own_kit(path: Path, phase: SitePhase, scratch: Path) -> _Kit:
    if path.is_dir():
        kit = _open_kit(open_challenge(path / CHALLENGE_FILE), path / "ids")
    else:
        with organiser_input():
            archive = open_zip(file_member(path).read(), path.name)
        kit = _kit_of_files(_kit_in_zip(archive, phase), str(path), scratch)
    own_phase = kit.challenge.phase_of(kit.ids.manifest)
    if own_phase and own_phase.name.casefold() != phase.name.casefold():
        cause = f"this kit is for the phase {own_phase.name}, and the upload would go to {phase.name}"
        raise SetupError(
            Problem(str(path), cause, f"download the kit of {phase.name} from the Files tab", code="wrong-phase")
        )
    return kit


def _kit_in_first_bundle(site: Site, competition: Competition, phase: SitePhase, kit: SiteDataset) -> Files:
    """An organiser's token can read the first bundle. Return the phase's kit from it, if that is still the one."""
    bundle = site.get(f"competitions/{competition.address.id}/get_files/").get("bundle")
    files = _kit_in_zip(open_link(site, bundle["url"], "bundle.zip"), phase) if bundle else {}
    label = read_label(kit.name)
    is_current = label.digest == digest_of(files) if label else kit.is_from_first_bundle
    return files if is_current else {}


def _download_kit(site: Site, competition: Competition, phase: SitePhase) -> Files:
    """Return the files of the phase's kit, or none if the site refuses."""
    if not phase.kit:
        fix = "ask the organisers to put it up, which `speechboard publish --update` does"
        raise SetupError(
            Problem(f"The phase {phase.name}", "its starting kit is not on the site yet", fix, code="no-starting-kit")
        )
    if archive := open_dataset(site, phase.kit.key, "starting_kit.zip"):
        return files_under(archive)
    return _kit_in_first_bundle(site, competition, phase, phase.kit) if site.account in competition.organisers else {}


def _site_kit(
    site: Site, competition: Competition, phase: SitePhase, scratch: Path, consent: Callable[[str], bool]
) -> _Kit:
    files = _download_kit(site, competition, phase)
    if not files and competition.participant_status != "approved":
        # Later releases give a kit only to an approved account.
        join(site, competition, consent)
        files = _download_kit(site, competition, phase)
    if not files:
        cause = "the site refuses to give its kit"
        fix = "download the kit from the Files tab, and give it as --kit, which also takes an organiser's bundle"
        if not site.has_password:
            cause += " for a token alone"
            fix += "; or set CODABENCH_USERNAME and CODABENCH_PASSWORD"
        raise SetupError(Problem(f"The phase {phase.name}", cause, fix, code="kit-refused"))
    return _kit_of_files(files, f"The phase {phase.name}", scratch)


def _dropped_tasks_concern(site: Site, kit: _Kit, packed: Path, last: SiteUpload) -> str:
    if kit.takes_systems:  # only a run shows which tasks a system enters
        return ""
    entered = kit.entered_tasks(packed)
    left_out = [key for key in kit.tasks() if key not in entered]
    if not left_out:
        return ""
    try:
        archive = open_zip(entries.download_entry(site, last), last.file_name, kit.challenge.settings.limits)
        entered_before = kit.entered_tasks(archive)
    except Failure:
        return f"It replaces upload {last.id}, which can't be read back, and it doesn't enter: {kit.titles(left_out)}"
    dropped = [key for key in left_out if key in entered_before]
    return f"It replaces upload {last.id}, and drops what that entered: {kit.titles(dropped)}" if dropped else ""


def _concerns(
    site: Site, competition: Competition, phase: SitePhase, kit: _Kit, packed: Path, last: SiteUpload | None
) -> list[str]:
    """List the reasons to ask before uploading."""
    concerns = []
    if kit.challenge.settings.title != competition.title:
        concerns.append(f"The kit is for {kit.challenge.settings.title}, and this is {competition.title}")
    if phase.max_in_total == 1 or (kit.challenge.one_entry_per_team and kit.is_final):
        concerns.append(f"Your team has only one entry in {phase.name}, and can't take it back")
    elif phase.max_in_total == phase.used_in_total + 1:
        concerns.append(f"This is your last upload in {phase.name}")
    if last and (dropping := _dropped_tasks_concern(site, kit, packed, last)):
        concerns.append(dropping)
    return concerns


def _unranked(site: Site, phase: SitePhase, kit: _Kit, entry: SiteUpload, packed: Path) -> dict[str, str]:
    """Say for each column whose number only stands in for a score why that is."""
    if kit.takes_systems:  # only a run shows which tasks it entered, and the upload's page lists the others
        return {}
    entered = kit.entered_tasks(packed)
    reasons, doubtful = {}, []
    for task in kit.challenge.tasks:
        cell = entry.cells.get(task.column.key)
        if cell and task.key not in entered:
            reasons[task.column.key] = "not entered"
        elif cell and cell.value <= -1:
            doubtful.append(task.column.key)
    if doubtful and not phase.hide_output:
        # Only the references tell whether an attempt qualified for a gain. The log has words in place of its number.
        for line in entries.scoring_log(site, entry, "scoring_stdout").splitlines():
            key, _, shown = line.partition(": ")
            if key in doubtful and shown[:1].isalpha():
                reasons[key] = shown
    return reasons


def _result(site: Site, phase: SitePhase, kit: _Kit, entry: SiteUpload, checked: Checked, packed: Path) -> Submitted:
    is_sealed = kit.is_final and phase.hide_output and not kit.gives_feedback
    # A sealed phase's other columns hold placeholders.
    keys = [COVERAGE] if is_sealed else [*(column.key for column in kit.challenge.columns), COVERAGE]
    scores = {key: float(entry.cells[key].value) for key in keys if key in entry.cells}
    if not is_sealed and any(abs(score) == NO_SCORE for score in scores.values()):
        scores = {key: score for key, score in scores.items() if abs(score) != NO_SCORE}
        if scores.keys() == {COVERAGE}:  # it ran before the organisers' machine had scored it
            scores = {}
    reason = entries.failure_reason(site, phase, entry) if entry.state == "Failed" else ""
    unranked = {} if is_sealed else _unranked(site, phase, kit, entry, packed)
    return Submitted(
        entry.id, phase.name, entry.state, scores, is_sealed, reason, checked.warnings, checked.receipt, unranked
    )


def submit(
    submission: GivenTexts,
    competition: str,
    *,
    phase: str | None = None,
    yes: bool = False,
    organisation: str | None = None,
    include: PathName | Iterable[PathName] = (),
    kit: PathName | None = None,
    wait: float = 1800,
    show: Callable[[str], None] = lambda message: None,
    confirm: Callable[[str], bool] | None = None,
    sign_in: AskSignIn | None = None,
    progress: Progress = silent,
) -> Submitted:
    """Pack a submission as `pack` does, upload it to the open phase, and wait up to `wait` seconds for the verdict.

    It is checked with `kit`, which is a kit's folder or zip or a bundle, or else with the phase's kit on the site.
    Registering, using a team's only or last entry, and dropping a task need `yes`, or a yes from `confirm`: otherwise
    `Refused` is raised. Files that are already the account's last upload are not sent again, unless its scores are
    stale. `show` is given each step's message.
    """
    if not isinstance(submission, Mapping):
        check_order(submission, "the submission")
    name = "The submission" if isinstance(submission, Mapping) else str(submission)
    address = competition_address(competition)

    def consent(question: str) -> bool:
        if yes:
            show(f"{question} Yes.")
        return yes or (confirm is not None and confirm(question))

    with Site(address.site, sign_in) as site, tempfile.TemporaryDirectory() as folder:
        held = competitions.read(site, address)
        target = open_phase(held, phase)
        checker = (
            _own_kit(Path(kit), target, Path(folder)) if kit else _site_kit(site, held, target, Path(folder), consent)
        )
        packed = Path(folder, "packed", "submission.zip")
        checked = pack(checker.challenge, submission, reference=checker.ids_path, output=packed, include=include)
        for message in (*str(checked).splitlines(), *(f"Warning: {warning}" for warning in checked.warnings)):
            show(message)
        if held.participant_status != "approved":
            join(site, competitions.read(site, address), consent)  # getting the kit may have registered it
        data, earlier = packed.read_bytes(), entries.own_entries(site, target)
        last = next((entry for entry in reversed(earlier) if entry.state not in entries.NOT_COUNTED), None)
        is_repeat = last is not None and last.file_name == entries.file_name(data)
        if last and is_repeat and not last.is_stale:
            show(f"These files are already your last upload, number {last.id}, so they are not sent again.")
            entry_id = last.id
        else:
            if is_repeat:
                show("Your last upload has these files, but the reference or the scoring has changed since then.")
            require_quota(site, target)
            show(quota_in_words(target))
            on_behalf_of = entries.organisation_id(site, organisation) if organisation else None
            if concerns := _concerns(site, held, target, checker, packed, last):
                if not consent(f"{'. '.join(concerns)}. Upload it?"):
                    fix = "nothing was uploaded; to go ahead, answer yes or add --yes (in Python, yes=True)"
                    raise Refused(*(Problem(name, concern, fix, code="needs-consent") for concern in concerns))
                # The question may have been open until after the deadline.
                open_phase(competitions.read(site, address), target.name)
            entry_id = entries.send(site, target, data, earlier, on_behalf_of, progress)
            show(f"It is on the site as upload {entry_id}. Stopping this command now doesn't withdraw it.")
        return _result(site, target, checker, entries.wait_for(site, entry_id, wait), checked, packed)

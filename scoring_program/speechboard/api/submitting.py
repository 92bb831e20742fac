"""`submit`: check and pack a submission, upload it, and wait for the platform's verdict."""

import tempfile
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from speechboard.api.checking import Checked, pack
from speechboard.api.scoring import GivenTexts
from speechboard.challenge.settings import CHALLENGE_FILE
from speechboard.challenge.tasks import COVERAGE
from speechboard.codabench.client import competitions, entries, joining
from speechboard.codabench.client.addresses import check_order, competition_address
from speechboard.codabench.client.competitions import Competition, SitePhase
from speechboard.codabench.client.datasets import files_under, open_dataset
from speechboard.codabench.client.entries import SiteUpload
from speechboard.codabench.client.site import AskSignIn, Site
from speechboard.evaluation.receipt import Receipt
from speechboard.evaluation.texts import Reference
from speechboard.files.archive import Archive, zip_bytes
from speechboard.kinds.catalogue import open_challenge
from speechboard.kinds.challenge import Challenge
from speechboard.kinds.loading import load_entry, load_reference
from speechboard.pages.grid import Grid, number
from speechboard.paths import PathName
from speechboard.problems import Failure, Problem, Refused, SetupError, some
from speechboard.progress import Progress, silent


@dataclass(frozen=True)
class Submitted:
    """An upload that is on the site."""

    id: int
    phase: str
    status: str  # the site's word, such as Finished, Failed or Running
    scores: Mapping[str, float]  # in a sealed phase, only the coverage
    is_sealed: bool
    reason: str  # why it failed
    warnings: tuple[str, ...]
    receipt: Receipt

    @property
    def failed(self) -> bool:
        """Tell whether the run failed or was cancelled. An upload that is still running has not."""
        return self.status in entries.NOT_COUNTED

    @property
    def summary(self) -> Grid:
        """The scores as a table."""
        return Grid("", ("Column", "Score"), [(key, number(value)) for key, value in self.scores.items()], numeric=(1,))

    def __str__(self) -> str:
        upload = f"Upload {self.id} to {self.phase}"
        if self.failed:
            return f"{upload} doesn't count: its state is {self.status}."
        if not self.scores:
            return f"{upload} is on the site, with no score yet. The same command waits for it again."
        return f"{upload} is accepted, and is scored after the deadline." if self.is_sealed else f"{upload} is scored."

    def _repr_html_(self) -> str:
        from speechboard.pages.notebook import html_fragment

        remarks = [str(self), *self.reason.splitlines(), *self.warnings]
        return html_fragment([self.summary] if self.scores else [], remarks)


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

    def tasks(self) -> list[str]:
        """List the rankings that the phase has items for."""
        subsets = self.ids.subsets
        rankings = self.challenge.rankings
        return [task.key for task in rankings if not subsets.keys().isdisjoint(part.subset for part in task.parts)]

    def entered_tasks(self, upload: Path | Archive) -> list[str]:
        """List the rankings for which an upload has some text."""
        entry = load_entry(self.challenge, upload, self.ids)
        filled = entry.filled_parts
        tasks = [task for task in self.challenge.rankings if task.key not in entry.forfeits]
        return [task.key for task in tasks if not filled.isdisjoint(part.name for part in task.parts)]

    def titles(self, keys: list[str]) -> str:
        return some((task.column.title for task in self.challenge.rankings if task.key in keys), 20)


def _open_kit(challenge_file: Path, ids_path: Path) -> _Kit:
    challenge = open_challenge(challenge_file)
    return _Kit(challenge, ids_path, load_reference(challenge, ids_path))


def _own_kit(folder: Path, phase: SitePhase) -> _Kit:
    kit = _open_kit(folder / CHALLENGE_FILE, folder / "ids")
    own_phase = kit.challenge.phase_of(kit.ids.manifest)
    if own_phase and own_phase.name.casefold() != phase.name.casefold():
        cause = f"this kit is for the phase {own_phase.name}, and the upload would go to {phase.name}"
        raise SetupError(Problem(str(folder), cause, f"download the kit of {phase.name} from the Files tab"))
    return kit


def _downloaded_kit(site: Site, phase: SitePhase, scratch: Path) -> _Kit:
    """Only the challenge file and the ids are read. The kit's code is never written out or run."""
    no_kit = Problem(f"The phase {phase.name}", "it has no starting kit of speechboard's", "upload on the site")
    if not phase.kit_key:
        raise SetupError(no_kit)
    archive = open_dataset(site, phase.kit_key, "starting_kit.zip")
    settings = [member for member in archive.members if member.name == CHALLENGE_FILE]
    if not settings:
        raise SetupError(no_kit)
    (scratch / CHALLENGE_FILE).write_bytes(settings[0].read())
    (scratch / "ids.zip").write_bytes(zip_bytes(files_under(archive, "ids")))
    return _open_kit(scratch / CHALLENGE_FILE, scratch / "ids.zip")


def _dropped_tasks_concern(site: Site, phase: SitePhase, kit: _Kit, packed: Path, last: SiteUpload) -> str:
    entered = kit.entered_tasks(packed)
    left_out = [key for key in kit.tasks() if key not in entered]
    if not left_out:
        return ""
    try:
        archive = entries.open_entry(site, phase, last, kit.challenge.settings.limits)
        entered_before = kit.entered_tasks(archive) if archive else None
    except Failure:
        entered_before = None
    if entered_before is None:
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
    if last and (dropping := _dropped_tasks_concern(site, phase, kit, packed, last)):
        concerns.append(dropping)
    return concerns


def _result(site: Site, phase: SitePhase, kit: _Kit, entry: SiteUpload, checked: Checked) -> Submitted:
    is_sealed = kit.is_final and phase.hide_output
    # A sealed phase's other columns hold placeholders.
    keys = [COVERAGE] if is_sealed else [*(column.key for column in kit.challenge.columns), COVERAGE]
    scores = {key: float(entry.cells[key].value) for key in keys if key in entry.cells}
    reason = entries.failure_reason(site, phase, entry) if entry.state == "Failed" else ""
    return Submitted(entry.id, phase.name, entry.state, scores, is_sealed, reason, checked.warnings, checked.receipt)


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

    It is checked with the unzipped `kit`, or else with the phase's kit on the site. Registering, using a team's only or
    last entry, and dropping a task need `yes`, or a yes from `confirm`: otherwise `Refused` is raised. Files that are
    already the account's last upload are not sent again. `show` is given each step's message.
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
        target = joining.open_phase(held, phase)
        checker = _own_kit(Path(kit), target) if kit else _downloaded_kit(site, target, Path(folder))
        packed = Path(folder, "packed", "submission.zip")
        checked = pack(checker.challenge, submission, reference=checker.ids_path, output=packed, include=include)
        for message in (*str(checked).splitlines(), *(f"Warning: {warning}" for warning in checked.warnings)):
            show(message)
        joining.join(site, held, consent)
        data, earlier = packed.read_bytes(), entries.own_entries(site, target)
        last = next((entry for entry in reversed(earlier) if entry.state not in entries.NOT_COUNTED), None)
        if last and last.file_name == entries.file_name(data):
            show(f"These files are already your last upload, number {last.id}, so they are not sent again.")
            entry_id = last.id
        else:
            joining.require_quota(site, target)
            show(joining.quota_in_words(target))
            on_behalf_of = entries.organisation_id(site, organisation) if organisation else None
            if concerns := _concerns(site, held, target, checker, packed, last):
                if not consent(f"{'. '.join(concerns)}. Upload it?"):
                    fix = "nothing was uploaded; to go ahead, answer yes or add --yes (in Python, yes=True)"
                    raise Refused(*(Problem(name, concern, fix) for concern in concerns))
                # The question may have been open until after the deadline.
                joining.open_phase(competitions.read(site, address), target.name)
            entry_id = entries.send(site, target, data, earlier, on_behalf_of, progress)
            show(f"It is on the site as upload {entry_id}. Stopping this command now doesn't withdraw it.")
        return _result(site, target, checker, entries.wait_for(site, entry_id, wait), checked)

"""`check` and `pack`: the platform's verdict on a submission, and a zip of it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from speechboard.core.challenge import Challenge
from speechboard.core.edition import Phase
from speechboard.core.files.archive import (
    Archive,
    Limits,
    Member,
    check_totals,
    open_own,
    open_uploaded_file,
    refuse_lfs_pointer,
    zip_bytes,
)
from speechboard.core.files.output import zip_output
from speechboard.core.metrics.cleaning_keys import GivenCleaning
from speechboard.core.pages.display import Block, Displayed
from speechboard.core.paths import PathName, paths
from speechboard.core.pipeline import load_entry, load_reference
from speechboard.core.problems import Problem, Refused, SetupError, some
from speechboard.core.receipt import Receipt, file_lines
from speechboard.core.system_upload import SCRIPT, read_system_upload
from speechboard.core.texts import Reference
from speechboard.kinds.registry import ChallengeName, open_challenge
from speechboard.team.score import GivenTexts, given_paths, open_submission
from speechboard.team.system_zip import open_own_system, refuse_secrets, system_zip

_USUAL_ZIP = "submission.zip"

_LARGEST_LFS_POINTER = 1024  # bytes, by its specification


@dataclass(frozen=True)
class Checked(Displayed):
    """A submission that the platform would accept."""

    coverage: float
    items: int  # in the reference
    item_noun: str
    warnings: tuple[str, ...]
    receipt: Receipt

    @property
    def is_blank(self) -> bool:
        """Tell whether it has no word, as when the templates were not filled in."""
        return not self.coverage

    def __str__(self) -> str:
        verdict = "Valid, but not complete." if self.receipt.not_entered else "Valid."
        coverage = f"It has a word for {self.coverage:.1%} of the {self.items:,} {self.item_noun}s."
        return f"{verdict} {coverage}\n{self.receipt}"

    def blocks(self) -> list[Block]:
        return [*str(self).splitlines(), *self.warnings]


@dataclass(frozen=True)
class Packed(Checked):
    """A zip that the platform would accept."""

    files: tuple[str, ...]  # in the zip

    def __str__(self) -> str:
        return "\n  ".join([f"{super().__str__()}\nIn the zip:", *file_lines(self.files)])


@dataclass(frozen=True)
class CheckedSystem(Packed):
    """A system that the organisers would run. Its coverage shows only in a run."""

    is_blank = False

    def __str__(self) -> str:
        return f"Valid. It was not run: `python kit.py try` does that.\n{self.receipt}"


def _system_phase(challenge: Challenge, ids: Reference, name: str | None) -> Phase | None:
    """Return the phase whose rules apply, if it takes systems."""
    phase = challenge.phase_of(ids.manifest, name)
    return phase if phase and phase.takes_systems else None


def _check_system(
    challenge: Challenge, phase: Phase, given: GivenTexts, ids: Reference, zip_path: Path | None = None
) -> tuple[CheckedSystem, Archive]:
    """Check a system's folder or zip, and return it with the files that belong in an upload."""
    if isinstance(given, Mapping):
        cause = f"the phase {phase.name} takes a system, and no predictions"
        raise Refused(Problem("The submission", cause, f"give the folder that holds {SCRIPT}", code="no-script"))
    archive, left_out = open_own_system(Path(given), zip_path)
    system = read_system_upload(challenge, phase, archive, ids)
    refuse_secrets(archive)
    for member in archive.members:
        if member.size < _LARGEST_LFS_POINTER:
            refuse_lfs_pointer(member.name, member.read())
    receipt = replace(system.receipt, left_out=file_lines(left_out))
    names = tuple(member.name for member in system.files.members)
    return CheckedSystem(0.0, ids.size, challenge.item_noun, system.declared.warnings, receipt, names), system.files


def check(
    challenge: ChallengeName,
    submission: GivenTexts,
    *,
    reference: PathName,
    phase: str | None = None,
    normalise: GivenCleaning | None = None,
    ner_model: PathName | None = None,
) -> Checked:
    """Raise `Refused` if the platform would refuse a zip, or what `pack` makes of a folder or a mapping.

    A reference of ids without text is enough. The rules are those of `phase`, or else of the phase that the reference
    was made for. Where that phase takes systems, the submission is a folder or zip with run.sh.
    """
    opened = open_challenge(challenge, normalise=normalise, ner_model=ner_model)
    ids = load_reference(opened, Path(reference))
    if system_phase := _system_phase(opened, ids, phase):
        return _check_system(opened, system_phase, submission, ids)[0]
    entry = load_entry(opened, open_submission(opened, submission, ids), ids, phase)
    return Checked(entry.coverage, ids.size, opened.item_noun, entry.warnings, entry.receipt)


def _included(given: Path, submission: GivenTexts) -> list[Member]:
    """List a further file or folder under its names in the zip. Inside the submission's folder, it keeps its path."""
    home = next((path for path in given_paths(submission) if path.is_dir()), None)
    path = home / given if home and not given.exists() else given
    if not path.exists():
        raise SetupError(
            Problem(str(given), "there is no such file or folder", "check the path of --include", code="not-found")
        )
    place = Path(path.resolve().name)
    if home and path.absolute().is_relative_to(home.absolute()) and ".." not in path.parts:
        place = path.absolute().relative_to(home.absolute())
    if path.is_file():
        return [Member(place.parts, path.stat().st_size, path.read_bytes, path=path)]
    return [replace(member, parts=(*place.parts, *member.parts)) for member in open_own(path).members]


def _with_files(archive: Archive, included: Iterable[Member]) -> Archive:
    by_name = {member.name: member for member in (*included, *archive.members)}
    return replace(archive, members=tuple(by_name[name] for name in sorted(by_name)))


def _zip_of(members: Sequence[Member], limits: Limits) -> bytes:
    """Zip files, within the limits of an upload."""
    try:
        check_totals("The zip", len(members), sum(member.size for member in members), limits)
    except Refused as refusal:
        largest = [member.name for member in sorted(members, key=lambda member: -member.size)]
        fix = f"leave out what the rules don't ask for; the largest files are {some(largest, 3)}"
        raise Refused(replace(refusal.problems[0], fix=fix)) from None
    return zip_bytes({member.name: member.read() for member in members})


def _inputs(
    challenge: Challenge, submission: GivenTexts, reference: PathName, packed: Iterable[Member]
) -> list[Path | None]:
    """List what a zip must not replace. A project folder may hold the zip, so only its packed files count."""
    given_files = [path for path in given_paths(submission) if path.is_file()]
    packed_files = [member.path for member in packed]
    return [*packed_files, *given_files, Path(reference), *challenge.settings.files]


def pack(
    challenge: ChallengeName,
    submission: GivenTexts,
    *,
    reference: PathName,
    output: PathName = _USUAL_ZIP,
    phase: str | None = None,
    include: PathName | Iterable[PathName] = (),
    force: bool = False,
) -> Packed:
    """Check a folder or a mapping, and zip its entry, its system.json and what the rules ask for beside them.

    `include` names further files or folders. `force` replaces a zip that `pack` didn't write.
    """
    opened, path = open_challenge(challenge), Path(output)
    ids = load_reference(opened, Path(reference))
    if system_phase := _system_phase(opened, ids, phase):
        if paths(include):
            cause = "a system is packed as its folder is"
            raise SetupError(Problem("--include", cause, "put the file into the folder", code="conflicting-options"))
        checked, files = _check_system(opened, system_phase, submission, ids, path)
        destination = zip_output(path, _inputs(opened, submission, reference, files.members), force)
        destination.write({path.name: system_zip(files)})
        return checked
    included = [member for given in paths(include) for member in _included(given, submission)]
    archive = _with_files(open_submission(opened, submission, ids), included)
    entry = load_entry(opened, archive, ids, phase)
    names = entry.source_files | entry.attachments.keys() | {member.name for member in included}
    members = [member for member in archive.members if member.name in names]
    destination = zip_output(path, _inputs(opened, submission, reference, members), force)
    data = _zip_of(members, opened.settings.limits)
    # The platform sees fewer files than the folder has, so it is the zip that must give this entry.
    upload = open_uploaded_file(Member((path.name,), len(data), lambda: data), opened.settings.limits)
    if load_entry(opened, upload, ids, phase).parts != entry.parts:
        cause = "on the platform, another of the zipped files would be taken for the entry"
        raise Refused(
            Problem(
                str(path),
                cause,
                "include fewer files, or pack a folder that holds only the entry",
                code="ambiguous-entry",
            )
        )
    destination.write({path.name: data})
    return Packed(entry.coverage, ids.size, opened.item_noun, entry.warnings, entry.receipt, tuple(sorted(names)))

"""A built bundle, read back and checked before any of it leaves the machine."""

import re
import tempfile
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import yaml

from speechboard.core.challenge import Challenge, Files
from speechboard.core.edition import CHALLENGE_FILE, is_official_python
from speechboard.core.files.archive import Archive, file_member, in_memory, zip_bytes
from speechboard.core.files.documents import yaml_bytes
from speechboard.core.pipeline import load_reference
from speechboard.core.problems import Problem, Refused, SetupError, organiser_input, refuse_all
from speechboard.core.results_table import TABLE_FILE
from speechboard.kinds.registry import open_challenge
from speechboard.organiser.bundle.competition import COMPETITION
from speechboard.team.site.competitions import Page
from speechboard.team.site.datasets import Label, digest_of, files_under, open_zip

TASK_DATA = ("scoring_program", "ingestion_program", "reference_data")
KIT = "starting_kit"
_LOCAL_REGISTRY = re.compile(r"(?:(?:.*\.)?localhost|.*\.local|127\.[\d.]+|0\.0\.0\.0|host\.docker\.internal)(?::\d+)?")
_DOCKER_HUB = ("docker.io", "index.docker.io", "registry-1.docker.io")
_PATH_PART = r"[a-z0-9]+(?:(?:[._]|__|-+)[a-z0-9]+)*"
_IMAGE = re.compile(
    rf"(?:[A-Za-z0-9.-]+(?::\d+)?/)?{_PATH_PART}(?:/{_PATH_PART})*(?::\w[\w.-]*)?(?:@sha256:[0-9a-f]{{64}})?"
)
_NOT_OURS = "it is not a bundle of speechboard's"
_BUILD_AGAIN = "give the zip that `speechboard bundle` wrote"


@dataclass(frozen=True)
class BundledPhase:
    """A phase as a bundle has it."""

    key: str
    name: str
    description: str
    start: datetime
    end: datetime | None
    is_sealed: bool
    time_limit: int  # seconds
    max_per_day: int
    max_in_total: int
    kit: Files = field(repr=False)
    task_data: Mapping[str, Files] = field(repr=False)  # by the names in TASK_DATA

    @property
    def datasets(self) -> dict[str, Files]:
        """The kit and the task's data, by kind."""
        return {**self.task_data, KIT: self.kit}

    def label(self, kind: str) -> Label:
        """Describe one of the datasets."""
        return Label(self.key, self.is_sealed, digest_of(self.datasets[kind]))

    def holds_uploads(self, now: datetime) -> bool:
        """Tell whether it is a served phase, and open."""
        is_open = self.start <= now and (self.end is None or now <= self.end)
        return is_open and self.is_served

    @property
    def is_served(self) -> bool:
        """Whether its uploads wait for `serve`."""
        return TABLE_FILE in self.task_data["reference_data"]

    def withholds_kit(self, now: datetime) -> bool:
        """Tell whether the kit stays off the site for now: it names the test items, and the site offers it at once."""
        return self.is_sealed and now < self.start


@dataclass(frozen=True)
class BundledColumn:
    """A column of the leaderboard as a bundle has it."""

    key: str
    title: str
    is_descending: bool
    precision: int


@dataclass(frozen=True)
class BuiltBundle:
    """What a bundle would put on the site."""

    data: bytes = field(repr=False)  # the zip, exactly as it was checked
    title: str
    description: str
    contact_email: str
    docker_image: str
    approves_automatically: bool
    terms: str
    logo_name: str
    logo: bytes = field(repr=False)
    pages: tuple[Page, ...]
    phases: tuple[BundledPhase, ...]
    columns: tuple[BundledColumn, ...]
    organisers: tuple[str, ...] = ()


def why_unpullable(image: str) -> str:
    """Say why no worker can pull an image, from its name alone. Return an empty text if the name is sound."""
    if is_official_python(image) and _IMAGE.fullmatch(image):
        return ""
    first, _, rest = image.partition("/")
    if first in _DOCKER_HUB:
        first, _, rest = rest.partition("/")
    if not rest or first == "library":
        return "it names no account"
    if _LOCAL_REGISTRY.fullmatch(first.casefold()):
        return "its registry is on your own machine or network"
    if "your-account" in image.split("/"):
        return "`your-account` stands for your own account on a registry"
    is_registry = "." in first or ":" in first
    if not _IMAGE.fullmatch(image) or not (is_registry or first == first.lower()):
        return "it is not a valid name, such as account/image:tag in lower case"
    return ""


def _moment(text: str) -> datetime:
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


def _phase(archive: Archive, phase: Any, task: Any) -> BundledPhase:
    return BundledPhase(
        key=task["reference_data"].rpartition("/")[2],
        name=phase["name"],
        description=phase["description"],
        start=_moment(phase["start"]),
        end=_moment(phase["end"]) if "end" in phase else None,
        is_sealed=phase["hide_output"],
        time_limit=phase["execution_time_limit"],
        max_per_day=phase["max_submissions_per_day"],
        max_in_total=phase["max_submissions"],
        kit=files_under(archive, phase[KIT]) if KIT in phase else {},
        task_data={kind: files_under(archive, task[kind]) for kind in TASK_DATA},
    )


def _parse(data: bytes, archive: Archive, files: Files) -> BuiltBundle:
    values = yaml.safe_load(files[COMPETITION])
    columns = values["leaderboards"][0]["columns"]
    return BuiltBundle(
        data=data,
        title=values["title"],
        description=values.get("description", ""),
        contact_email=values.get("contact_email", ""),
        docker_image=values["docker_image"],
        approves_automatically=values.get("registration_auto_approve", False),
        terms=files[values["terms"]].decode(),
        logo_name=values["image"],
        logo=files[values["image"]],
        pages=tuple(Page(page["title"], files[page["file"]].decode()) for page in values["pages"]),
        phases=tuple(_phase(archive, phase, values["tasks"][phase["tasks"][0]]) for phase in values["phases"]),
        columns=tuple(BundledColumn(c["key"], c["title"], c["sorting"] == "desc", c["precision"]) for c in columns),
    )


def _challenge(text: bytes) -> Challenge:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, CHALLENGE_FILE)
        path.write_bytes(text)
        return open_challenge(path)


def _sealed_phases_with_texts(challenge: Challenge, archive: Archive) -> Iterator[str]:
    for phase in challenge.settings.phases.values():
        folder = f"reference_data/{phase.key}"
        files = files_under(archive, folder)
        if phase.sealed and files:
            reference = load_reference(challenge, in_memory(folder, files))
            if reference.has_text or not reference.manifest.sealed:
                yield phase.key


def parse_bundle(data: bytes, name: str) -> BuiltBundle:
    """Read a bundle's zip, without the checks of `read_bundle`. `name` stands for it in messages."""
    archive = open_zip(data, name)
    try:
        return _parse(data, archive, files_under(archive))
    except (LookupError, TypeError, ValueError, yaml.YAMLError):
        raise Refused(Problem(name, _NOT_OURS, _BUILD_AGAIN, code="not-a-bundle")) from None


def without_kits(built: BuiltBundle, keys: Collection[str]) -> bytes:
    """Return the bundle's zip without the kits of some phases."""
    if not keys:
        return built.data
    files = files_under(open_zip(built.data, "bundle.zip"))
    values = yaml.safe_load(files[COMPETITION])
    for phase, written in zip(built.phases, values["phases"], strict=True):
        if phase.key in keys:
            folder = f"{written.pop(KIT)}/"
            files = {name: data for name, data in files.items() if not name.startswith(folder)}
    return zip_bytes(files | {COMPETITION: yaml_bytes(values)})


def read_bundle(path: Path) -> BuiltBundle:
    """Read a bundle. Refuse one that holds a sealed phase's texts, or names an image that workers can't pull."""
    if path.is_dir():
        raise SetupError(Problem(str(path), "it is a folder", _BUILD_AGAIN, code="not-a-bundle"))
    with organiser_input():
        built = parse_bundle(file_member(path).read(), str(path))
    challenge_text = built.phases[0].task_data["scoring_program"].get(CHALLENGE_FILE)
    if challenge_text is None:
        raise SetupError(Problem(str(path), _NOT_OURS, _BUILD_AGAIN, code="not-a-bundle"))
    challenge = _challenge(challenge_text)
    problems = []
    for key in _sealed_phases_with_texts(challenge, open_zip(built.data, path.name)):
        cause = f"it holds the texts of the sealed phase `{key}`, and whatever is uploaded may become public"
        fix = "build it without --unseal; after the deadline, `speechboard unseal` puts the scores on the board"
        problems.append(Problem(str(path), cause, fix, code="sealed-leak"))
    if reason := why_unpullable(built.docker_image):
        fix = "build the bundle without an image, or push it to a public registry and give --image ACCOUNT/NAME:TAG"
        problems.append(
            Problem(
                str(path), f"workers can't pull the image {built.docker_image}: {reason}", fix, code="image-unavailable"
            )
        )
    refuse_all(problems)
    return replace(built, organisers=challenge.settings.organisers)

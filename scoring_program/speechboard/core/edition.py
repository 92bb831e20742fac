"""The keys that a challenge file of any kind has, as typed models, and the phases and settings that follow from them.

To add a key, add a field to its model. The schema, the reading and the reports of mistakes follow from that, and code
finds the value under `stated`. A field's description says what to give, and is the fix that a mistake shows.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, ClassVar, Generic, Literal, Self, TypeVar

from msgspec import Meta, field, structs

from speechboard.core.files.archive import Limits
from speechboard.core.files.documents import Document, KeyPath, Keys, Schema, schema_of
from speechboard.core.problems import Findings, Problem, Refused, SetupError, some
from speechboard.core.tasks import TASK_LIST, Metric, TaskKey, TaskKeys

DEFAULT_IMAGE = "python:3.11-slim"
_OFFICIAL_PYTHON = re.compile(r"(?:(?:index\.|registry-1\.)?docker\.io/)?(?:library/)?python(?::([^@/]+))?(?:@.+)?")

_DATE = re.compile(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?:[T ]+(\d\d?)(:.*?))? *(?:UTC|GMT)?")
_DATE_FIX = "write the year first, as 2027-03-31 or 2027-03-31 12:00:00; times are UTC unless they have an offset"
_SUBMISSIONS_PER_DAY = 5

CHALLENGE_FILE = "challenge.yaml"
FORMAT = 2

_FORMAT = Meta(
    ge=1,
    le=FORMAT,
    extra_json_schema={
        "x-errors": {"maximum": ["{key} is newer than this version of speechboard reads", "upgrade speechboard"]}
    },
)
_IMAGE = Meta(
    max_length=128,
    pattern="^[a-z0-9][A-Za-z0-9._/:@-]*$",
    description="A Docker image of your own for the workers, such as your-account/speechboard-asr:0.3.0. "
    "Without it, the bundle carries its libraries",
)
_EMAIL = Meta(pattern=r"^[^@\s]+@[^@\s]+\.[^@\s]+$", description="One e-mail address")
_ORGANISERS = Meta(description="The organisers' accounts on the site, such as [our-chair, our-second-chair]")
_PAGES = Meta(min_length=1, description="Each page's title and Markdown file, such as `Overview: pages/overview.md`")
_PHASES = Meta(
    min_length=1, description="Each phase by its key, in order, such as `test: {start: 2027-06-01, end: 2027-06-08}`"
)
_PHASE_KEY = Meta(
    pattern="^[a-z0-9][a-z0-9_-]*$",
    max_length=36,
    description="A key of lower-case letters, digits, hyphens and underscores",
)
_SPLIT = Meta(
    pattern="^[A-Za-z0-9][A-Za-z0-9_-]*$", description="The corpus split that the phase is scored on, such as dev"
)
_SEALED = Meta(description="False for a phase that is scored at once, and whose references are public")
_FEEDBACK = Meta(description="What a team gets for an upload to a sealed phase: none, scores or report")
_SUBMISSION = Meta(description="What a team uploads to a sealed phase: predictions or system")
_SYSTEM_IMAGE = Meta(
    max_length=256, pattern="^[a-z0-9][A-Za-z0-9._/:@-]*$", description="The Docker image in which systems run"
)
_Account = Annotated[str, Meta(min_length=1, description="An account on the site")]
_MarkdownFile = Annotated[str, Meta(min_length=1, description="The path of a Markdown file")]


class SystemLimits(Keys, frozen=True, kw_only=True):
    """The most that an uploaded system may take."""

    seconds: Annotated[int, Meta(ge=1, description="The seconds that a system may take for all the audio")] = 3600
    memory_mb: Annotated[int, Meta(ge=1, description="The memory of a running system in MB")] = 16_000
    size_mb: Annotated[int, Meta(ge=1, description="The size of an unpacked system in MB")] = 4000


class PhaseKeys(Keys, frozen=True, kw_only=True):
    """A phase, as the file gives it."""

    name: Annotated[str, Meta(min_length=1, max_length=80, description="The phase's name on the site")] = ""
    start: Annotated[str, Meta(description="A date in UTC, such as 2027-03-01 or 2027-03-01 12:00:00")]
    end: Annotated[str, Meta(description="A date in UTC, such as 2027-03-31 or 2027-03-31 12:00:00")] | None = None
    split: Annotated[str, _SPLIT] = ""
    sealed: Annotated[bool, _SEALED] = True
    max_submissions: Annotated[int, Meta(ge=1, description="The uploads that one account may make")] = 100
    max_submissions_per_day: Annotated[int, Meta(ge=1, description="The uploads of one account a day")] | None = None
    feedback: Annotated[Literal["none", "scores", "report"], _FEEDBACK] = "none"
    submission: Annotated[Literal["predictions", "system"], _SUBMISSION] = "predictions"
    system_image: Annotated[str, _SYSTEM_IMAGE] = ""
    system_limits: SystemLimits = SystemLimits()


class LimitKeys(Keys, frozen=True, kw_only=True):
    """The most that an upload may hold, and the time that it may take."""

    seconds: Annotated[int, Meta(ge=1, description="The seconds that one step on a worker may take")] = 600
    unpacked_mb: Annotated[int, Meta(ge=1, description="The size of an unpacked upload in MB")] = 128
    entries: Annotated[int, Meta(ge=1, description="The number of files in an upload")] = 20_000
    text_characters: Annotated[int, Meta(ge=1, description="The length of one text")] = 200_000
    file_mb: Annotated[int, Meta(ge=1, description="The size of one results file in MB")] = 64
    lines: Annotated[int, Meta(ge=1, description="The number of lines in one results file")] = 200_000


class ChallengeFile(Keys, frozen=True, kw_only=True):
    """The keys of every challenge file. A kind's subclass adds its own."""

    verbatim_keys: ClassVar[tuple[str, ...]] = ()  # those whose texts keep the spaces at their ends

    format: Annotated[int, _FORMAT] | None = None
    kind: str
    title: Annotated[str, Meta(min_length=1, max_length=200, description="The competition's title")]
    description: Annotated[str, Meta(max_length=1000, description="A sentence or two about the competition")] = ""
    contact_email: Annotated[str, _EMAIL] = ""
    image: Annotated[str, _IMAGE] = DEFAULT_IMAGE
    auto_approve: Annotated[bool, Meta(description="True if a team may upload as soon as it registers")] = False
    organisers: Annotated[tuple[_Account, ...], _ORGANISERS] = ()
    deciding_phase: Annotated[str, Meta(min_length=1, description="The key of the phase that gives the prizes")] = ""
    logo: Annotated[str, Meta(min_length=1, description="The path of a PNG or JPEG file")] = ""
    pages: Annotated[Mapping[str, _MarkdownFile], _PAGES] = field(default_factory=dict)  # none for the kind's own
    terms: _MarkdownFile = ""
    phases: Annotated[Mapping[Annotated[str, _PHASE_KEY], PhaseKeys], _PHASES] = field(default_factory=dict)
    tasks: Annotated[Mapping[TaskKey, TaskKeys], TASK_LIST]
    limits: LimitKeys = LimitKeys()

    def lacking_for_a_competition(self) -> list[str]:
        """Return the absent keys that a competition needs, and scoring doesn't."""
        return [] if self.phases else ["phases"]

    def with_flag(self, key: str, value: Any) -> Self:
        """Return the file with one key replaced by the command line's flag of that name."""
        return structs.replace(self, **{key: value})

    def code_files(self) -> list[str]:
        """List the Python files that it names, by its own paths."""
        return []

    def without_code(self) -> Self:
        """Return the file without whatever would run one of its `code_files`."""
        return self


def challenge_schema(model: type[ChallengeFile], metrics: Sequence[Metric]) -> Schema:
    """Return the JSON Schema of one kind's challenge files."""
    schema = schema_of(model, nulls=False)
    task = schema["properties"]["tasks"]["additionalProperties"]
    task["properties"]["metric"] = {"enum": [metric.key for metric in metrics]}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": "speechboard challenge file"} | schema


def is_official_python(image: str) -> bool:
    """Tell whether this is Docker Hub's own Python image, whose name has no account, and which has no libraries."""
    return _OFFICIAL_PYTHON.fullmatch(image) is not None


def suits_the_wheels(image: str) -> bool:
    """Tell whether this is an official Python image whose tag promises CPython 3.11 and glibc."""
    official = _OFFICIAL_PYTHON.fullmatch(image)
    if not official or not official[1]:
        return False
    version, _, variant = official[1].partition("-")
    return version.split(".")[:2] == ["3", "11"] and not variant.startswith(("alpine", "windows"))


@dataclass(frozen=True)
class Phase:
    """A period in which teams upload. A sealed phase is a final one, and its references stay out of the bundle."""

    key: str
    name: str
    start: datetime
    end: datetime | None
    split: str
    sealed: bool
    max_submissions: int
    max_submissions_per_day: int
    stated: PhaseKeys

    @property
    def feedback(self) -> str:
        """What a team gets while a sealed phase is open: none (the receipt alone), scores or report."""
        return self.stated.feedback

    @property
    def takes_systems(self) -> bool:
        """Whether an upload is a folder with run.sh, and not predictions."""
        return self.stated.submission == "system"

    @property
    def system_image(self) -> str:
        """The image in which its systems run."""
        return self.stated.system_image

    @property
    def system_limits(self) -> SystemLimits:
        """The most that one of its systems may take."""
        return self.stated.system_limits

    @property
    def is_served(self) -> bool:
        """Whether its uploads wait for `serve` on the organiser's machine."""
        return self.feedback != "none" or self.takes_systems


def _parse_moment(text: str, default_time: time) -> datetime:
    match = _DATE.fullmatch(text)
    if not match:
        raise ValueError(text)
    day = date(int(match[1]), int(match[2]), int(match[3]))
    clock = default_time
    if match[4]:
        clock = time.fromisoformat(f"{match[4]:0>2}{match[5]}".replace(" ", ""))
    return datetime.combine(day, clock, clock.tzinfo or UTC).astimezone(UTC)


def _moment(text: str, default_time: time, document: Document, path: KeyPath) -> datetime:
    try:
        return _parse_moment(text, default_time)
    except (ValueError, OverflowError):
        cause = "is not a day of the calendar, written in a way that has one meaning"
        raise Refused(document.problem(path, cause, _DATE_FIX, code="invalid-date")) from None


def _phase(key: str, stated: PhaseKeys, document: Document) -> Phase:
    start = _moment(stated.start, time.min, document, ("phases", key, "start"))
    end = None
    if stated.end is not None:
        path = ("phases", key, "end")
        end = _moment(stated.end, time(23, 59, 59), document, path)
        if end <= start:
            raise Refused(document.problem(path, "is not after the start", "correct one of them", code="phase-order"))
    return Phase(
        key=key,
        name=stated.name or key.capitalize(),
        start=start,
        end=end,
        split=(stated.split or key).casefold(),
        sealed=stated.sealed,
        max_submissions=stated.max_submissions,
        max_submissions_per_day=stated.max_submissions_per_day or min(stated.max_submissions, _SUBMISSIONS_PER_DAY),
        stated=stated,
    )


def _check_serving(document: Document, phase: Phase, findings: Findings) -> None:
    path, unstated = ("phases", phase.key), PhaseKeys(start="")
    for key in ("feedback", "submission", "system_image", "system_limits"):
        if getattr(phase.stated, key) == getattr(unstated, key):
            continue
        if not phase.sealed:
            cause, fix = "is only for a sealed phase", "remove it, or remove `sealed: false`"
            findings.add(document.problem((*path, key), cause, fix, code="needs-sealed-phase"))
        elif key in ("system_image", "system_limits") and not phase.takes_systems:
            cause, fix = "is only for a phase that takes systems", "remove it, or add `submission: system`"
            findings.add(document.problem((*path, key), cause, fix, code="needs-system-phase"))
    if phase.sealed and phase.takes_systems and not phase.system_image:
        cause, fix = "needs an image for the systems to run in", "add `system_image` to the phase"
        findings.add(document.problem((*path, "submission"), cause, fix, code="missing-key"))


def _check_together(document: Document, phases: list[Phase], findings: Findings) -> None:
    for earlier, later in pairwise(phases):
        if not earlier.end or earlier.end >= later.start:
            cause = f"must come before `phases.{later.key}.start`"
            fix = "list the phases in order, and end each a second before the next at least"
            findings.add(document.problem(("phases", earlier.key, "end"), cause, fix, code="phase-order"))
    sealed_splits = {phase.split: phase.key for phase in phases if phase.sealed}
    names: dict[str, str] = {}
    for phase in phases:
        path = ("phases", phase.key)
        _check_serving(document, phase, findings)
        if not phase.sealed and phase.split in sealed_splits:
            cause = f"is live, and would publish the split of the sealed phase `{sealed_splits[phase.split]}`"
            fix = "give it another `split`, or seal it; with `feedback: scores` a sealed phase has live scores"
            findings.add(document.problem(path, cause, fix, code="sealed-leak"))
        other = names.setdefault(phase.name.casefold(), phase.key)
        if other != phase.key:
            cause = f"is that of `{other}` too"
            findings.add(document.problem((*path, "name"), cause, "change one", code="duplicate-name"))


def read_phases(stated: ChallengeFile, document: Document) -> dict[str, Phase]:
    """Return the file's phases by key, in order."""
    findings = Findings()
    phases = {}
    for key, keys in stated.phases.items():
        with findings.gathering():
            phases[key] = _phase(key, keys, document)
    findings.refuse_if_any()
    _check_together(document, list(phases.values()), findings)
    if stated.deciding_phase and stated.deciding_phase not in phases:
        cause, fix = "is not the key of a phase", f"use one of {some(phases)}"
        findings.add(document.problem(("deciding_phase",), cause, fix, code="unknown-phase"))
    findings.refuse_if_any()
    return phases


PageUpgrade = Callable[[str, ChallengeFile], str]
FileOfKind = TypeVar("FileOfKind", bound=ChallengeFile, covariant=True)


@dataclass(frozen=True)
class Settings(Generic[FileOfKind]):
    """A challenge file that was read: its keys, and what follows from the common ones."""

    stated: FileOfKind
    document: Document  # to report a fault by its key and line
    phases: Mapping[str, Phase]
    upgrade_page: PageUpgrade | None  # turns its own pages into today's, if it was in an older format

    @property
    def folder(self) -> Path:
        """Where the file's paths start."""
        return Path(self.document.file).parent

    @property
    def title(self) -> str:
        """The competition's title, on one line."""
        return " ".join(self.stated.title.split())

    @property
    def organisers(self) -> tuple[str, ...]:
        """The organisers' accounts on the site."""
        return self.stated.organisers

    @property
    def limits(self) -> Limits:
        """The most that an upload may hold."""
        limits = self.stated.limits
        return Limits(limits.unpacked_mb, limits.entries, limits.text_characters, limits.file_mb, limits.lines)

    @property
    def named_files(self) -> list[str]:
        """The pages, the terms and the logo that the file names, by its own paths."""
        names = [*self.stated.pages.values(), self.stated.logo, self.stated.terms]
        return [name for name in names if name]

    @property
    def files(self) -> list[Path]:
        """The challenge file, and the files that it names."""
        named = [self.folder / name for name in (*self.named_files, *self.stated.code_files())]
        return [Path(self.document.file), *named]

    @property
    def carries_libraries(self) -> bool:
        """Whether a bundle brings what the scoring program imports, because the image is a bare Python."""
        return is_official_python(self.stated.image)

    def require_competition(self) -> None:
        """Raise `SetupError` if the file has only what scoring needs."""
        problems = []
        for key in self.stated.lacking_for_a_competition():
            cause = "is missing; scoring does without it, and a competition needs it"
            fix = "add it; `speechboard init` writes a whole file"
            problems.append(self.document.problem((key,), cause, fix, code="missing-key"))
        if problems:
            raise SetupError(*problems)

    def _may_decide(self) -> list[Phase]:
        self.require_competition()
        if self.stated.deciding_phase:
            return [self.phases[self.stated.deciding_phase]]
        phases = list(self.phases.values())
        sealed_phases = [phase for phase in phases if phase.sealed]
        return sealed_phases or phases[-1:]

    @property
    def deciding_phase(self) -> Phase:
        """The phase that has the prizes and the review: the one named, or else the sealed one, or else the last.

        Where a prize rests on it, call `require_deciding_phase` first: of several sealed phases, this is the first.
        """
        return self._may_decide()[0]

    def require_deciding_phase(self) -> None:
        """Raise `SetupError` if the file leaves open which phase gives the prizes."""
        keys = [phase.key for phase in self._may_decide()]
        if len(keys) > 1:
            cause = f"has several sealed phases ({some(keys)}), and the file doesn't say which gives the prizes"
            fix = "add a line `deciding_phase:` with that phase's key"
            raise SetupError(self.document.problem(("phases",), cause, fix, code="ambiguous-prize-phase"))

    def phase(self, name: str) -> Phase:
        """Return the phase that a user means by its key or its name."""
        for phase in self.phases.values():
            if name.casefold() == phase.key.casefold():
                return phase
        for phase in self.phases.values():
            if name.casefold() == phase.name.casefold():
                return phase
        fix = f"use one of {some(self.phases)}" if self.phases else "add `phases` to it"
        raise SetupError(Problem(self.document.file, f"it has no phase {name}", fix, code="unknown-phase"))

"""The part of a challenge file that every kind has: its phases, limits, pages and the workers' image."""

import copy
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from itertools import pairwise
from pathlib import Path

from speechboard.core.files.archive import Limits
from speechboard.core.files.documents import Document, Schema, load_schema
from speechboard.core.problems import Findings, Problem, Refused, SetupError, some
from speechboard.core.tasks import Metric

DEFAULT_IMAGE = "python:3.11-slim"
_OFFICIAL_PYTHON = re.compile(r"(?:(?:index\.|registry-1\.)?docker\.io/)?(?:library/)?python(?::([^@/]+))?(?:@.+)?")

_DATE = re.compile(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?:[T ]+(\d\d?)(:.*?))? *(?:UTC|GMT)?")
_DATE_FIX = "write the year first, as 2027-03-31 or 2027-03-31 12:00:00; times are UTC unless they have an offset"
_SUBMISSIONS, _SUBMISSIONS_PER_DAY = 100, 5

CHALLENGE_FILE = "challenge.yaml"
FORMAT = 2
_DEFAULT_LIMITS = {
    "seconds": 600,
    "unpacked_mb": 128,
    "entries": 20_000,
    "text_characters": 200_000,
    "file_mb": 64,
    "lines": 200_000,
}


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


def _parse_moment(text: str, default_time: time) -> datetime:
    match = _DATE.fullmatch(text)
    if not match:
        raise ValueError(text)
    day = date(int(match[1]), int(match[2]), int(match[3]))
    clock = default_time
    if match[4]:
        clock = time.fromisoformat(f"{match[4]:0>2}{match[5]}".replace(" ", ""))
    return datetime.combine(day, clock, clock.tzinfo or UTC).astimezone(UTC)


def _moment(document: Document, key: str, edge: str, default_time: time) -> datetime:
    try:
        return _parse_moment(document.value["phases"][key][edge], default_time)
    except (ValueError, OverflowError):
        cause = "is not a day of the calendar, written in a way that has one meaning"
        raise Refused(document.problem(("phases", key, edge), cause, _DATE_FIX, code="invalid-date")) from None


def _phase(document: Document, key: str) -> Phase:
    values = document.value["phases"][key]
    start = _moment(document, key, "start", time.min)
    end = _moment(document, key, "end", time(23, 59, 59)) if "end" in values else None
    if end and end <= start:
        raise Refused(
            document.problem(
                ("phases", key, "end"), "is not after the start", "correct one of them", code="phase-order"
            )
        )
    max_submissions = values.get("max_submissions", _SUBMISSIONS)
    return Phase(
        key=key,
        name=values.get("name", key.capitalize()),
        start=start,
        end=end,
        split=values.get("split", key).casefold(),
        sealed=values.get("sealed", True),
        max_submissions=max_submissions,
        max_submissions_per_day=values.get("max_submissions_per_day", min(max_submissions, _SUBMISSIONS_PER_DAY)),
    )


def _check_together(document: Document, phases: list[Phase], findings: Findings) -> None:
    for earlier, later in pairwise(phases):
        if not earlier.end or earlier.end >= later.start:
            cause = f"must come before `phases.{later.key}.start`"
            fix = "list the phases in order, and end each a second before the next at least"
            findings.add(document.problem(("phases", earlier.key, "end"), cause, fix, code="phase-order"))
    sealed_splits = {phase.split: phase.key for phase in phases if phase.sealed}
    names: dict[str, str] = {}
    for phase in phases:
        if not phase.sealed and phase.split in sealed_splits:
            cause = f"is live, and would publish the split of the sealed phase `{sealed_splits[phase.split]}`"
            findings.add(
                document.problem(
                    ("phases", phase.key), cause, "give it another `split`, or seal it", code="sealed-leak"
                )
            )
        other = names.setdefault(phase.name.casefold(), phase.key)
        if other != phase.key:
            findings.add(
                document.problem(
                    ("phases", phase.key, "name"), f"is that of `{other}` too", "change one", code="duplicate-name"
                )
            )


def read_phases(document: Document) -> dict[str, Phase]:
    """Return the file's phases by key, in order."""
    findings = Findings()
    phases = {}
    for key in document.value["phases"]:
        with findings.gathering():
            phases[key] = _phase(document, key)
    findings.refuse_if_any()
    _check_together(document, list(phases.values()), findings)
    findings.refuse_if_any()
    return phases


@dataclass(frozen=True)
class Settings:
    """A challenge file's common keys. Paths are as the file gives them, and start at `folder`."""

    document: Document  # in the current format, and checked against the schema; it knows each key's line
    written_format: int
    folder: Path
    title: str
    description: str
    contact_email: str
    image: str
    auto_approve: bool
    organisers: tuple[str, ...]  # accounts on the site
    phases: Mapping[str, Phase]
    limits: Limits
    seconds: int
    pages: Mapping[str, str]  # files by title; none for the kind's own
    terms: str
    logo: str

    @property
    def files(self) -> list[Path]:
        """The challenge file, and the pages and logo that it names."""
        named = [*self.pages.values(), self.terms, self.logo]
        return [Path(self.document.file), *(self.folder / name for name in named if name)]

    @property
    def carries_libraries(self) -> bool:
        """Whether a bundle brings what the scoring program imports, because the image is a bare Python."""
        return is_official_python(self.image)

    def _may_decide(self) -> list[Phase]:
        if key := self.document.value.get("deciding_phase"):
            return [self.phases[key]]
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
        raise SetupError(
            Problem(
                self.document.file, f"it has no phase {name}", f"use one of {some(self.phases)}", code="unknown-phase"
            )
        )


def read_settings(document: Document, folder: Path, written_format: int) -> Settings:
    """Turn a checked document into `Settings`."""
    values = document.value
    limits = _DEFAULT_LIMITS | values.get("limits", {})
    seconds = limits.pop("seconds")
    phases = read_phases(document)
    if "deciding_phase" in values and values["deciding_phase"] not in phases:
        raise Refused(
            document.problem(
                ("deciding_phase",), "is not the key of a phase", f"use one of {some(phases)}", code="unknown-phase"
            )
        )
    return Settings(
        document=document,
        written_format=written_format,
        folder=folder,
        title=" ".join(values["title"].split()),
        description=values.get("description", ""),
        contact_email=values.get("contact_email", ""),
        image=values.get("image", DEFAULT_IMAGE),
        auto_approve=values.get("auto_approve", False),
        organisers=tuple(values.get("organisers", ())),
        phases=phases,
        limits=Limits(**limits),
        seconds=seconds,
        pages=values.get("pages", {}),
        terms=values.get("terms", ""),
        logo=values.get("logo", ""),
    )


def challenge_schema(kind_folder: Path, metrics: Sequence[Metric]) -> Schema:
    """Return one schema. A kind's schemas/challenge.schema.json may add keys, and under `tasks` keys of a task."""
    schema = copy.deepcopy(load_schema(Path(__file__).with_name("challenge.schema.json")))
    task = schema["properties"]["tasks"]["additionalProperties"]
    task["properties"]["metric"] = {"enum": [metric.key for metric in metrics]}
    path = kind_folder / "schemas" / "challenge.schema.json"
    if path.is_file():
        own = copy.deepcopy(load_schema(path))
        own_task = own["properties"].pop("tasks", {})
        task["properties"] |= own_task.get("properties", {})
        task["required"] = own_task.get("required", [])
        schema["properties"] |= own["properties"]
        schema["required"] += own.get("required", [])
    return schema

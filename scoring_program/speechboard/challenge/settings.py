"""The part of a challenge file that every kind has."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from speechboard.challenge.image import DEFAULT_IMAGE, is_official_python
from speechboard.challenge.phases import Phase, read_phases
from speechboard.files.archive import Limits
from speechboard.files.documents import Document
from speechboard.problems import Problem, Refused, SetupError, some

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
            raise SetupError(self.document.problem(("phases",), cause, fix))

    def phase(self, name: str) -> Phase:
        """Return the phase that a user means by its key or its name."""
        for phase in self.phases.values():
            if name.casefold() == phase.key.casefold():
                return phase
        for phase in self.phases.values():
            if name.casefold() == phase.name.casefold():
                return phase
        raise SetupError(Problem(self.document.file, f"it has no phase {name}", f"use one of {some(self.phases)}"))


def read_settings(document: Document, folder: Path, written_format: int) -> Settings:
    """Turn a checked document into `Settings`."""
    values = document.value
    limits = _DEFAULT_LIMITS | values.get("limits", {})
    seconds = limits.pop("seconds")
    phases = read_phases(document)
    if "deciding_phase" in values and values["deciding_phase"] not in phases:
        raise Refused(document.problem(("deciding_phase",), "is not the key of a phase", f"use one of {some(phases)}"))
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

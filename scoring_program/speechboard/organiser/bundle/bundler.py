"""What building a competition needs of a kind of challenge."""

import copy
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from speechboard.core.challenge import Challenge, Files
from speechboard.core.counts import Options
from speechboard.core.edition import ChallengeFile, Phase, challenge_schema
from speechboard.core.files.documents import Schema, load_schema
from speechboard.core.problems import Findings
from speechboard.core.texts import Reference

KindOfChallenge = TypeVar("KindOfChallenge", bound=Challenge)


@dataclass(frozen=True)
class Example:
    """Made-up data for one phase, the same on every machine."""

    reference: Files
    submission: Files
    corpus: Files = field(default_factory=dict)  # laid out like the real download


class Bundler(ABC, Generic[KindOfChallenge]):
    """Writes a kind's share of a bundle. A kind implements the abstract methods."""

    kit_libraries: tuple[str, ...] = ()  # what a team needs for this kind, beyond the kit's requirements.txt

    def __init__(self, challenge: KindOfChallenge) -> None:
        self.challenge = challenge

    @abstractmethod
    def example(self, phase: Phase) -> Example:
        """Make up a reference and a submission. Phases with different splits share no id."""

    @abstractmethod
    def reference_files(self, reference: Reference, options: Options) -> Files:
        """Write a reference afresh, so that nothing else in the organiser's folder rides along."""

    @abstractmethod
    def submission_files(self, reference: Reference, filled: bool) -> Files:
        """Write a submission with the reference's ids, and texts that are blank or made up."""

    def check_for_launch(self, reference: Reference, is_live: bool, findings: Findings) -> None:
        """Add what else a phase needs of its reference."""

    def page_values(self, live: Reference | None) -> dict[str, str]:
        """Return Markdown for the kind's own placeholders, given the first live phase's reference."""
        return {}

    def kit_files(self, live: dict[str, Reference]) -> Files:
        """Return more files for each starting kit, given the live references by split."""
        return {}

    def wheel_groups(self, has_live_phase: bool) -> list[str]:
        """Name the files requirements/wheels-GROUP.txt that hold what a worker imports, for a bare Python."""
        return ["common"]

    def worker_files(self, has_live_phase: bool) -> Files:
        """Return what else a bare Python needs beside the scoring program, such as a model."""
        return {}

    def schemas(self) -> dict[str, Schema]:
        """Return the JSON Schemas for a starting kit, by file name. A kind narrows them to the edition."""
        schemas = {}
        for path in sorted(self.challenge.folder.glob("schemas/*.schema.json")):
            schemas[path.name] = copy.deepcopy(load_schema(path))
        schemas["challenge.schema.json"] = challenge_schema(self.challenge.file_model, self.challenge.metrics)
        return schemas

    def public_settings(self) -> ChallengeFile:
        """Return the challenge file as it travels in a bundle. A kind leaves out what must stay behind."""
        return self.challenge.settings.stated

    def example_phases(self) -> list[Phase]:
        """Return the first phase of each split. Later phases of a split get its examples."""
        by_split: dict[str, Phase] = {}
        for phase in self.challenge.settings.phases.values():
            by_split.setdefault(phase.split, phase)
        return list(by_split.values())

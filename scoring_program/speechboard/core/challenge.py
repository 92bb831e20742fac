"""What a kind of challenge must do, and what more it may do for a team or an organiser."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from speechboard.core.counts import Counter, Options
from speechboard.core.edition import ChallengeFile, Phase, Settings
from speechboard.core.evaluator import Evaluator
from speechboard.core.files.archive import Archive, in_memory
from speechboard.core.manifest import Manifest
from speechboard.core.metrics.causes import Repairs
from speechboard.core.problems import Problem, SetupError
from speechboard.core.reporter import Reporter
from speechboard.core.tasks import Column, Metric, Part, Task, read_tasks
from speechboard.core.texts import Admission, Reference, Submission

if TYPE_CHECKING:
    from speechboard.organiser.bundle.bundler import Bundler
    from speechboard.organiser.rank.inspector import Inspector
    from speechboard.organiser.verify.model_rules import ParameterRule
    from speechboard.team.explorer.views import Explorer
    from speechboard.team.prepare import Prepared


Files = dict[str, bytes]


@dataclass(frozen=True)
class PublishedResult:
    """A system that is known only by its published scores."""

    name: str
    is_topline: bool
    scores: Mapping[str, float]  # by metric


class Challenge(ABC):
    """One edition: its challenge file, and how its kind is read and counted. A kind implements the abstract methods."""

    folder: ClassVar[Path]  # the kind's own
    file_model: ClassVar[type[ChallengeFile]] = ChallengeFile  # a subclass, if the kind has keys of its own
    item_noun: ClassVar[str]
    metrics: ClassVar[tuple[Metric, ...]]  # the default one first
    extra_outputs: ClassVar[tuple[str, ...]] = ()  # what `score` writes besides the common files
    one_entry_per_team: ClassVar[bool] = False  # in a final phase

    notice: str = ""  # why this set-up is not the official one, where that shows without scoring

    def __init__(self, settings: Settings[ChallengeFile], parts: Sequence[Part]) -> None:
        self.settings = settings
        self.tasks = read_tasks(settings.stated.tasks, settings.document, self.metrics, parts)
        scored: set[Part] = set()
        for task in self.tasks:
            scored.update(task.parts)
        self.parts = tuple(part for part in parts if part in scored)

    @abstractmethod
    def read_reference(self, archive: Archive, workers: int) -> Reference:
        """Read a reference folder, in at most that many processes. Its texts may all be blank, as in a sealed phase."""

    @abstractmethod
    def read_submission(self, archive: Archive, reference: Reference, admission: Admission, workers: int) -> Submission:
        """Read and check an upload, or refuse it with all its problems. Only the reference's ids may be used."""

    @abstractmethod
    def counter(self, reference: Reference, options: Options) -> Counter:
        """Return what counts submissions against this reference."""

    def reporter(self, evaluator: Evaluator) -> Reporter:
        """Return what adds the kind's own part to a report."""
        return Reporter()

    def cleaned(self, subset: str, texts: Sequence[str]) -> Sequence[str]:
        """Return some texts as they are scored. It needs no reference."""
        return texts

    def as_upload(self, folder: Archive) -> Archive:
        """Return a team's folder as it would lie in their zip."""
        return folder

    def at_home(self, archive: Archive, reference: Reference) -> Archive:
        """Return the upload that a shorter form stands for, which `score` takes and the platform doesn't."""
        return archive

    def prediction_files(self, predictions: Mapping[Any, Any]) -> Files:
        """Write predictions that were given to the Python API as the files of a submission."""
        raise SetupError(
            Problem(
                "The submission", "this kind of challenge reads only files", "give a path", code="not-for-this-kind"
            )
        )

    def prediction_archive(self, name: str, predictions: Mapping[Any, Any]) -> Archive:
        """Return those files as an upload. A kind may keep their texts with them, to save reading them back."""
        return in_memory(name, self.prediction_files(predictions))

    def final_gaps(self, reference: Reference) -> list[Problem]:
        """Return what the reference lacks to serve a final phase."""
        return []

    def published_results(self, reference: Reference) -> list[PublishedResult]:
        """Return the published results that can be compared with scores on this reference."""
        return []

    # A worker has none of the code behind the methods below, so a kind imports it inside them.

    def prepare(self, source: str, split: str, baseline: Path | None) -> "Prepared":
        """Make one split's reference folder from a corpus download."""
        raise SetupError(
            Problem(
                self.folder.name,
                "this kind reads no corpus",
                "write its reference folder by hand",
                code="not-for-this-kind",
            )
        )

    def repairs(self, subset: str, references: Sequence[str], predictions: Sequence[str]) -> Iterable[Repairs]:
        """Repair each prediction once for each cause of lost points that it shows."""
        return [{} for _ in predictions]

    def explorer(self, reference: Reference, reference_files: Archive | None) -> "Explorer | None":
        """Return what describes each item for `explore`, if that is more than its scores and texts."""
        return None

    def bundler(self) -> "Bundler[Any]":
        """Return what writes the kind's share of a bundle, and its examples."""
        raise SetupError(
            Problem(
                self.folder.name, "this kind can't be bundled", "give it a `bundler` method", code="not-for-this-kind"
            )
        )

    def inspector(self, reference: Reference) -> "Inspector | None":
        """Return what looks for signs that an entry was gamed, if the kind knows any."""
        return None

    def parameter_rules(self, upload: Archive) -> "list[ParameterRule]":
        """Return the caps on the parameters of the model behind an upload."""
        return []

    @property
    def rankings(self) -> tuple[Task, ...]:
        """The tasks that the standings rank."""
        return tuple(task for task in self.tasks if task.ranked)

    @property
    def columns(self) -> tuple[Column, ...]:
        """The leaderboard's columns, the primary one first."""
        return tuple(task.column for task in self.tasks)

    @property
    def unranked_columns(self) -> tuple[Column, ...]:
        """The columns that the standings show beside the rankings.

        One is left out if it scores only a side folder for small models, and has no size limit of its own: it would
        show a model that is too large as a small one.
        """
        small_folders: set[str] = set()
        for task in self.rankings:
            if task.model_mb:
                small_folders.update(task.folders)
        small_folders -= set(self.tasks[0].folders)
        columns = []
        for task in self.tasks:
            ignores_a_limit = task.folders and small_folders.issuperset(task.folders) and not task.model_mb
            if not task.ranked and not ignores_a_limit:
                columns.append(task.column)
        return tuple(columns)

    def phase_of(self, manifest: Manifest, name: str | None = None) -> Phase | None:
        """Return the phase of that name, or else the first phase that a reference was made for, if it says."""
        if name:
            return self.settings.phase(name)
        phases = self.settings.phases
        if manifest.phase:
            return phases.get(manifest.phase)
        of_that_split = (phase for phase in phases.values() if phase.split == manifest.split)
        return next(of_that_split, phases.get(manifest.split))

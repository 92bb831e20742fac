"""What `explore` needs of a kind: for each item, its figures, its kinds of error, and how to set it beside its
reference. A kind with no explorer of its own gets `Explorer` itself, which shows its metrics and both texts.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from speechboard.core.challenge import Challenge
from speechboard.core.counts import PartScore
from speechboard.core.evaluator import Evaluation
from speechboard.core.files.archive import Archive
from speechboard.core.tasks import Metric, Part
from speechboard.core.texts import Reference

# An error that may recur in other items, such as one word for another, or a missed concept. It is a key of
# `Explorer.faults`, what the reference has and what the output has. A plain tuple, since a run makes millions.
Mistake = tuple[str, str, str]


class Piece(NamedTuple):
    """A stretch of a text, and how it is marked."""

    text: str
    mark: str = ""  # "shared", "missed", "extra" or "unsupported"


class Alignment(NamedTuple):
    """Two cleaned texts, and the steps that lead from the reference to the prediction."""

    reference: str
    prediction: str
    steps: str  # a letter for each column: e(qual), s(ubstitute), d(elete) or i(nsert)


@dataclass(frozen=True)
class Marking:
    """Two whole texts, with their concepts marked."""

    reference: Sequence[Piece]
    prediction: Sequence[Piece]


class ItemView(NamedTuple):
    """One system's output for one item."""

    figures: Sequence[float | None]  # one for each of `Explorer.measures`
    faults: Sequence[str] = ()
    mistakes: Sequence[Mistake] = ()
    lists: Mapping[str, Sequence[str]] = {}  # by the keys of `Explorer.lists`
    mistake_costs: Mapping[str, float] = {}  # of one mistake, by its fault; otherwise 1
    wordings: Mapping[str, Sequence[str]] = {}  # how a text may write each listed concept
    alignment: Alignment | None = None
    marking: Marking | None = None


class Explorer:
    """Describes a kind's scored items. It counts no error that the evaluation didn't."""

    measures: Sequence[Metric]  # the page opens with the items that are worst by the first
    faults: Mapping[str, str] = {}  # the title of each kind of error, by its key
    lists: Mapping[str, str] = {}  # the title of each list of concepts, by its mark
    remarks: Sequence[str] = ()  # on how to read the page
    warnings: Sequence[str] = ()

    def __init__(self, challenge: Challenge, reference: Reference, reference_files: Archive | None) -> None:
        """`reference_files` is the reference as it was given, or None for texts in memory."""
        self.measures = list(dict.fromkeys(task.metric for task in challenge.tasks))

    @property
    def cost_unit(self) -> str:
        """What a cause's cost to one item is counted in."""
        return self.measures[0].title

    def separator(self, part: Part) -> str:
        """Return what stands between the words of a part: a space, or nothing where each character counts as one."""
        return " "

    def words(self, part: Part, texts: Sequence[str]) -> Iterable[Sequence[str]]:
        """Split each text into the words that the page marks: those of its alignment, if it gets one."""
        return [text.split() for text in texts]

    def views(self, score: PartScore, evaluation: Evaluation) -> Iterable[ItemView]:
        """Describe each item of one part of a detailed evaluation, in the reference's order."""
        columns = [score.counts.by_metric[metric.key] for metric in self.measures]
        views = []
        for index in range(score.items):
            figures = [ratio(counts.values[index], counts.units[index]) for counts in columns]
            views.append(ItemView(figures))
        return views


def ratio(value: float, units: float) -> float | None:
    """Return one item's rate, or None if its reference has nothing to count."""
    return float(value / units) if units else None


def open_explorer(challenge: Challenge, reference: Reference, reference_files: Archive | None) -> Explorer:
    """Return the explorer of a challenge's kind."""
    return challenge.explorer(reference, reference_files) or Explorer(challenge, reference, reference_files)

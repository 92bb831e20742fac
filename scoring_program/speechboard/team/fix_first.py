"""What `score` says to fix first: the explorer's losses, from a sample whose size doesn't grow with the data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from speechboard.core.challenge import Challenge
from speechboard.core.counts import PartScore
from speechboard.core.evaluator import Evaluation, Evaluator
from speechboard.core.metrics.statistics import Samples
from speechboard.core.pages.grid import Grid, number
from speechboard.core.problems import counted
from speechboard.core.tasks import Column, Part, Task
from speechboard.team.explorer.losses import Loss, Weights, first_metric, losses

# The work on an item follows its length, so a sample has 1,000 clips, or 100 long notes.
_SAMPLED_CHARACTERS = 200_000
_FEWEST_SAMPLED, _MOST_SAMPLED = 100, 1_000
_SEED = 0
_EXCESS_WEIGHT = 4  # a loop, a lost ending or a blank costs about the errors beyond the usual ones
_LENGTH_WEIGHT = 0.25  # so that any item can be drawn
_LATER_SCORE_WEIGHT = 0.4  # beside the first, which decides the order
_CHOSEN_PART_WEIGHT = 0.1
_ESTIMATE_DECIMALS = 3


def _stakes(challenge: Challenge, score: PartScore) -> Samples:
    """Guess from the counts alone how much of a part's rate a repair of each item could win."""
    metric = first_metric(challenge, score)
    counts = score.counts.by_metric[metric.key]
    errors = np.maximum(counts.units - counts.values, 0) if metric.higher_is_better else counts.values
    usual = counts.units * errors.sum() / counts.units.sum()
    stakes: Samples = errors + _EXCESS_WEIGHT * np.maximum(errors - usual, 0) + _LENGTH_WEIGHT * usual
    return stakes / float(counts.units.sum())


def _importance(tasks: Sequence[Task], evaluation: Evaluation, part: Part) -> float:
    """Return a part's weight in the score that it matters most to."""
    weights = []
    for task in tasks:
        if part in task.parts:
            weights.append((1 if task == tasks[0] else _LATER_SCORE_WEIGHT) / len(task.parts))
        if part == evaluation.outcomes[task.key].chosen:
            weights.append(_CHOSEN_PART_WEIGHT)
    return max(weights, default=0)


def _chances(stakes: Samples, size: int) -> Samples:
    """Share out a number of draws in proportion to the stakes. An item that would get more than one is certain."""
    chances = np.zeros(len(stakes))
    is_open = stakes > 0
    while is_open.any():
        draws_left = size - np.count_nonzero(chances[~is_open])
        chances[is_open] = stakes[is_open] * draws_left / stakes[is_open].sum()
        is_certain = is_open & (chances >= 1)
        if not is_certain.any():
            break
        chances[is_certain] = 1
        is_open &= ~is_certain
    return chances


def _sample(challenge: Challenge, evaluator: Evaluator, evaluation: Evaluation) -> dict[Part, Weights] | None:
    """Draw items by what is at stake in them, and weigh each by its chance. Few items need no sample."""
    scores = [score for score in evaluation.parts if score.attempted]
    items = sum(score.items for score in scores)
    characters = sum(sum(map(len, evaluation.reference.subsets[score.part.subset].values())) for score in scores)
    size = min(max(_SAMPLED_CHARACTERS * items // max(characters, 1), _FEWEST_SAMPLED), _MOST_SAMPLED)
    if items <= size:
        return None
    tasks = evaluator.scored_tasks
    stakes = [_stakes(challenge, score) * _importance(tasks, evaluation, score.part) for score in scores]
    ends = np.cumsum([score.items for score in scores])
    all_chances = np.split(_chances(np.concatenate(stakes), size), ends[:-1])
    generator = np.random.default_rng(_SEED)
    sample: dict[Part, Weights] = {}
    for score, chances in zip(scores, all_chances, strict=True):
        # Even steps through the items in order of their chances take a fair share of every size of error.
        order = np.argsort(chances, kind="stable")
        steps = np.floor(np.cumsum([generator.random(), *chances[order].tolist()]))
        drawn = np.sort(order[np.diff(steps) > 0])
        sample[score.part] = dict(zip(drawn.tolist(), (1 / chances[drawn]).tolist(), strict=True))
    return sample


@dataclass(frozen=True)
class FixFirst:
    """The causes that cost a submission points, the largest first. It quotes no text."""

    title = "What to fix first"

    losses: Sequence[Loss]
    tasks: Sequence[Task]
    item_noun: str
    sampled: int | None  # how many items the figures are estimated from; none if they are exact

    def _decimals(self, column: Column) -> int:
        return column.decimals if self.sampled is None else min(column.decimals, _ESTIMATE_DECIMALS)

    def _costly_tasks(self, loss: Loss) -> list[Task]:
        """Return the tasks in which a cause's cost is large enough to be seen."""
        return [task for task in self.tasks if round(loss.points[task.column.key], self._decimals(task.column)) > 0]

    @property
    def shown(self) -> list[Loss]:
        """The losses that are worth a line."""
        return list(filter(self._costly_tasks, self.losses))

    def costs(self, loss: Loss) -> Mapping[Column, str]:
        """Return a cause's cost in each ranked score that it harms, or else in the first other one."""
        tasks = self._costly_tasks(loss)
        columns = [task.column for task in tasks if task.ranked or task == self.tasks[0]] or [tasks[0].column]
        return {column: self._figure(loss, column) for column in columns}

    def _figure(self, loss: Loss, column: Column) -> str:
        return number(loss.points[column.key], self._decimals(column))

    def extent(self, loss: Loss) -> str:
        """Say how many items a cause touches."""
        if self.sampled is None or len(loss.items) in (0, loss.count):  # missing tables list no items
            return counted(loss.count, self.item_noun)
        two_digits = round(loss.count, 2 - len(str(loss.count)))
        return f"about {counted(two_digits, self.item_noun)}"

    @property
    def remarks(self) -> list[str]:
        """What the figures are, and the way to the explorer."""
        meaning = "A figure is what that score would gain without the cause. Causes overlap, so they don't add up."
        remarks = [meaning if self.shown else "No known cause, such as a loop or a blank output, costs points."]
        shows = f"every {self.item_noun}"
        if self.sampled is not None:
            remarks.append(f"This is estimated from a sample of {counted(self.sampled, self.item_noun)}.")
            shows = f"exact costs and {shows}"
        return [*remarks, f"For {shows}, run `explore` in place of `score`, with `--output DIR`."]

    def grids(self) -> list[Grid]:
        """Return the causes as a table, with their advice below it. With no cause there is none."""
        if not self.shown:
            return []
        costly = {column for loss in self.shown for column in self.costs(loss)}
        columns = [task.column for task in self.tasks if task.column in costly]
        rows, advice = [], []
        for rank, loss in enumerate(self.shown, start=1):
            figures = [self._figure(loss, column) for column in columns]
            rows.append([f"{rank}. {loss.title}", self.extent(loss), *figures])
            advice.append(f"{rank}. {loss.advice[0].upper()}{loss.advice[1:]}.")
        header = ["Cause", "In", *(column.title for column in columns)]
        return [Grid(self.title, header, rows, range(2, len(header)), [*advice, *self.remarks])]

    def as_json(self) -> dict[str, Any]:
        """Return the key `fix_first` of report.json."""
        causes = []
        for loss in self.shown:
            points = {key: round(value, 6) for key, value in loss.points.items()}
            causes.append(
                {"key": loss.key, "title": loss.title, "advice": loss.advice, "count": loss.count, "points": points}
            )
        return {"sampled": self.sampled, "causes": causes}


def fix_first(challenge: Challenge, evaluator: Evaluator, evaluation: Evaluation) -> FixFirst:
    """Find and price the causes of lost points. The same submission always gets the same sample."""
    sample = _sample(challenge, evaluator, evaluation)
    sampled = sum(map(len, sample.values())) if sample else 0
    found = losses(challenge, evaluator, evaluation, sample)
    # Nothing is drawn only where no item has an error.
    return FixFirst(found, evaluator.scored_tasks, challenge.item_noun, sampled or None)

"""Where the points go: each cause is measured by scoring a submission again without it, as docs/explore.md states.

`explore` examines every item. `score` examines a sample, in which each item stands for some others.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import fsum
from typing import NamedTuple

from speechboard.core.aggregates import task_outcome
from speechboard.core.challenge import Challenge
from speechboard.core.counts import Counter, PartScore
from speechboard.core.evaluator import Evaluation, Evaluator
from speechboard.core.metrics.causes import BLANKS, WRONG_ROWS, Cause, Repaired
from speechboard.core.parallel import parallel_map
from speechboard.core.problems import some
from speechboard.core.tasks import Aggregate, Metric, Part
from speechboard.team.explorer.wrong_rows import misplaced_texts

Weights = Mapping[int, float]  # how many items each examined one stands for, by its place in the reference


class Touch(NamedTuple):
    """What one cause does to one item."""

    points: float  # errors, or a note's own first score
    repaired: str  # the item's text without it


@dataclass(frozen=True)
class Loss:
    """What one cause costs a submission."""

    key: str
    title: str
    advice: str
    points: Mapping[str, float]  # how much better each column would be without it; negative if it would be worse
    part_points: Mapping[Part, Mapping[str, float]]  # the same as `points` for each part that it touches, by metric
    count: int  # of the items that it touches, with those that a sample stands for
    touched: Mapping[Part, Mapping[str, Touch]] = field(repr=False)  # the examined items among them, by name

    @property
    def item_points(self) -> dict[tuple[str, str], float]:
        """What it costs each examined item that it touches, by the name of the part and of the item."""
        points: dict[tuple[str, str], float] = {}
        for part, touches in self.touched.items():
            points |= {(part.name, name): touch.points for name, touch in touches.items()}
        return points

    @property
    def items(self) -> frozenset[tuple[str, str]]:
        """The name of the part and of the item, for each of those."""
        return frozenset(self.item_points)


class _Change(NamedTuple):
    """What one repair does to one item's counts."""

    place: int
    name: str
    repaired: Repaired
    rises: Mapping[str, float]  # of each metric's numerator

    def rise_beside(self, metric: str, rate: float) -> float:
        """Return the numerator's rise, if the units that are left out had this rate."""
        return self.rises[metric] + rate * self.repaired.left_out.get(metric, 0)


@dataclass(frozen=True)
class _PartLoss:
    """One part without one cause."""

    score: PartScore  # only its rates' values and `filled` are new
    count: float
    touched: Mapping[str, Touch]


def first_metric(challenge: Challenge, score: PartScore) -> Metric:
    """Return the metric by which a part's items are set against each other."""
    return next(metric for metric in challenge.metrics if metric.key in score.rates)


def _changes(
    challenge: Challenge, counter: Counter, evaluation: Evaluation, score: PartScore, weights: Weights
) -> dict[Cause, list[_Change]]:
    """Repair each examined item once for each cause, and count it again. A repair that changes no count is none."""
    subset = score.part.subset
    references, predictions = evaluation.reference.subsets[subset], evaluation.submission.parts[score.part.name]
    names = list(references)
    misplaced = misplaced_texts(references, predictions, [names[place] for place in weights])
    # A misplaced text is another item's, and says nothing about the one where it stands.
    in_place = [names[place] for place in weights if names[place] not in misplaced]
    said, heard = [references[name] for name in in_place], [predictions.get(name, "") for name in in_place]
    found = dict(zip(in_place, challenge.repairs(subset, said, heard), strict=True))
    found |= {name: {WRONG_ROWS: Repaired(text)} for name, text in misplaced.items()}
    repairs: list[tuple[Cause, int, Repaired]] = []
    for place in weights:
        repairs += [(cause, place, repaired) for cause, repaired in found[names[place]].items()]
    if not repairs:
        return {}

    repaired_names = [names[place] for _, place, _ in repairs]
    rows = counter.score_items(subset, repaired_names, [repaired.text for _, _, repaired in repairs])
    changes: dict[Cause, list[_Change]] = {}
    for (cause, place, repaired), row in zip(repairs, rows, strict=True):
        rises = {}
        for metric, counts in score.counts.by_metric.items():
            units = max(float(counts.units[place]), 1)
            rises[metric] = (row[metric] - float(counts.values[place]) / units) * units
        if any(rises.values()) or any(repaired.left_out.values()):
            changes.setdefault(cause, []).append(_Change(place, names[place], repaired, rises))
    return changes


def _rescored(score: PartScore, changes: Sequence[_Change], weights: Weights) -> PartScore:
    """Move each rate by the weighted changes. Where every item was examined, that gives the new rate exactly."""
    rates = {}
    for metric, rate in score.rates.items():
        units = score.counts.by_metric[metric].units
        examined = fsum(weight * units[place] for place, weight in weights.items())
        left_out = fsum(weights[change.place] * change.repaired.left_out.get(metric, 0) for change in changes)
        kept = rate.units * (1 - left_out / examined) if left_out else rate.units
        rise = fsum(weights[change.place] * change.rise_beside(metric, rate.value) for change in changes)
        # With every item left out, there is no rate to estimate theirs by.
        rates[metric] = replace(rate, value=max(rate.value + rise / kept, 0), units=kept) if kept > 0 else rate
    return replace(score, rates=rates)


def _part_loss(
    metric: Metric, cause: Cause, score: PartScore, changes: Sequence[_Change], weights: Weights
) -> _PartLoss:
    rescored = _rescored(score, changes, weights)
    count = fsum(weights[change.place] for change in changes)
    if cause == BLANKS:  # a gain counts only where enough items have a word
        rescored = replace(rescored, counts=replace(score.counts, filled=score.counts.filled + round(count)))
    sign, rate = 1 if metric.higher_is_better else -1, rescored.rates[metric.key].value
    touched = {}
    for change in changes:
        touched[change.name] = Touch(sign * change.rise_beside(metric.key, rate), change.repaired.text)
    return _PartLoss(replace(rescored, counts=replace(rescored.counts, details=None)), count, touched)


def _points(evaluator: Evaluator, evaluation: Evaluation, rescored: Mapping[Part, _PartLoss]) -> dict[str, float]:
    scores = [rescored[score.part].score if score.part in rescored else score for score in evaluation.parts]
    points = {}
    for task in evaluator.scored_tasks:
        before = after = evaluation.outcomes[task.key].value
        if task.key not in evaluation.submission.forfeits and not rescored.keys().isdisjoint(task.parts):
            own = [score for score in scores if score.part in task.parts]
            after = task_outcome(task, own, evaluation.baselines.get(task.metric.key, {})).value
        points[task.column.key] = after - before if task.column.higher_is_better else before - after
    return points


def _part_points(challenge: Challenge, before: PartScore, after: PartScore) -> dict[str, float]:
    points = {}
    for metric in challenge.metrics:
        if metric.key in before.rates:
            rise = after.rates[metric.key].value - before.rates[metric.key].value
            points[metric.key] = rise if metric.higher_is_better else -rise
    return points


def _missing_tables(evaluator: Evaluator, evaluation: Evaluation) -> list[Loss]:
    """Price the blank parts of each ranked task that was entered, as if they were as good as its other parts."""
    rescored: dict[Part, _PartLoss] = {}
    for task in evaluator.scored_tasks:
        scores = [score for score in evaluation.parts if score.part in task.parts]
        entered = [score.rates[task.metric.key].value for score in scores if score.attempted]
        if not task.ranked or not entered or task.aggregate is Aggregate.BEST:
            continue
        for score in scores:
            if not score.attempted:
                estimate = replace(score.rates[task.metric.key], value=fsum(entered) / len(entered))
                as_the_rest = replace(score, rates={**score.rates, task.metric.key: estimate})
                rescored.setdefault(score.part, _PartLoss(as_the_rest, score.items, {}))
    if not rescored:
        return []
    points = _points(evaluator, evaluation, rescored)
    advice = f"add a table with texts for {some(part.name for part in rescored)}"
    count = sum(part_loss.score.items for part_loss in rescored.values())
    return [Loss("missing", "Missing tables", advice, points, {}, count, {})]


def _size(loss: Loss) -> list[float]:
    return list(loss.points.values())


def losses(
    challenge: Challenge,
    evaluator: Evaluator,
    evaluation: Evaluation,
    sample: Mapping[Part, Weights] | None = None,
) -> list[Loss]:
    """Measure each cause that a scored entry shows. The largest comes first: by the first column, then by the next.

    With a `sample`, only its items are examined, and the figures are estimates.
    """
    attempted = {score.part: score for score in evaluation.parts if score.attempted}

    def examine(part: Part) -> dict[Cause, _PartLoss]:
        score = attempted[part]
        weights = dict.fromkeys(range(score.items), 1.0) if sample is None else sample[part]
        by_cause = {}
        for cause, changes in _changes(challenge, evaluator.counter, evaluation, score, weights).items():
            by_cause[cause] = _part_loss(first_metric(challenge, score), cause, score, changes, weights)
        return by_cause

    rescored: dict[Cause, dict[Part, _PartLoss]] = {}
    workers = evaluator.workers_for(submissions=1)
    sizes = [score.items for score in attempted.values()]
    for part, by_cause in zip(attempted, parallel_map(examine, list(attempted), workers, sizes), strict=True):
        for cause, part_loss in by_cause.items():
            rescored.setdefault(cause, {})[part] = part_loss
    found = _missing_tables(evaluator, evaluation)
    for cause, by_part in rescored.items():
        part_points, touched = {}, {}
        for part, part_loss in by_part.items():
            part_points[part] = _part_points(challenge, attempted[part], part_loss.score)
            touched[part] = part_loss.touched
        points = _points(evaluator, evaluation, by_part)
        count = round(fsum(part_loss.count for part_loss in by_part.values()))
        found.append(Loss(cause.key, cause.title, cause.advice, points, part_points, count, touched))
    return sorted(found, key=_size, reverse=True)

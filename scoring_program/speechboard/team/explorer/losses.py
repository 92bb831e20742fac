"""Where the points go: each cause is measured by scoring a submission again without it, as docs/explore.md states."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial

from speechboard.core.aggregates import task_outcome
from speechboard.core.challenge import Challenge
from speechboard.core.counts import Counter, Counts, PartCounts, PartScore, rate_of
from speechboard.core.evaluator import Evaluation, Evaluator
from speechboard.core.metrics.causes import Cause, Repaired
from speechboard.core.parallel import parallel_map
from speechboard.core.tasks import Part
from speechboard.core.texts import Texts

Repairer = Callable[[str, str], Mapping[Cause, Repaired]]  # from a reference and its prediction


@dataclass(frozen=True)
class Loss:
    """What one cause costs a submission."""

    key: str
    title: str
    advice: str
    points: Mapping[str, float]  # how much better each column would be without it; negative if it would be worse
    items: frozenset[tuple[str, str]]  # the name of the part and of the item, for each that it touches
    part_points: Mapping[Part, Mapping[str, float]]  # the same as `points` for each part that it touches, by metric
    item_points: Mapping[tuple[str, str], float]  # what it costs each of `items`: errors, or a note's own first score


def _repairs_by_cause(repair: Repairer, references: Texts, predictions: Texts) -> dict[Cause, dict[str, Repaired]]:
    by_cause: dict[Cause, dict[str, Repaired]] = {}
    for name, reference in references.items():
        for cause, repaired in repair(reference, predictions.get(name, "")).items():
            by_cause.setdefault(cause, {})[name] = repaired
    return by_cause


def _recounted(counter: Counter, score: PartScore, predictions: Texts, repairs: Mapping[str, Repaired]) -> PartCounts:
    """Count the repaired items again, and keep the counts of the others."""
    subset = score.part.subset
    fresh = counter.count(subset, {name: repaired.text for name, repaired in repairs.items()}, detailed=False)
    places = {name: index for index, name in enumerate(counter.reference.subsets[subset]) if name in repairs}
    by_metric = {}
    for metric, counts in score.counts.by_metric.items():
        values, units = counts.values.copy(), counts.units.copy()
        for name, index in places.items():
            values[index] = fresh.by_metric[metric].values[index]
            units[index] -= repairs[name].left_out.get(metric, 0)
        # With every item left out, there is no rate to estimate theirs by.
        by_metric[metric] = Counts(values, units) if units.any() else counts
    filled_before = sum(bool(counter.comparable(subset, predictions.get(name, ""))) for name in repairs)
    return PartCounts(by_metric, score.counts.filled - filled_before + fresh.filled)


def _points(evaluator: Evaluator, evaluation: Evaluation, rescored: Mapping[Part, PartScore]) -> dict[str, float]:
    scores = [rescored.get(score.part, score) for score in evaluation.parts]
    points = {}
    for task in evaluator.scored_tasks:
        before = after = evaluation.outcomes[task.key].value
        if task.key not in evaluation.submission.forfeits:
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


def _item_points(challenge: Challenge, before: PartScore, after: PartScore) -> list[float]:
    """Return what each item gains in its part's first metric. Units that are left out count at the part's new rate."""
    metric = next(metric for metric in challenge.metrics if metric.key in before.rates)
    old, new = before.counts.by_metric[metric.key], after.counts.by_metric[metric.key]
    rise = new.values + (old.units - new.units) * new.rate - old.values
    points: list[float] = (rise if metric.higher_is_better else -rise).tolist()
    return points


def _size(loss: Loss) -> list[float]:
    return list(loss.points.values())


def losses(challenge: Challenge, evaluator: Evaluator, evaluation: Evaluation) -> list[Loss]:
    """Measure each cause that a scored entry shows. The largest comes first: by the first column, then by the next."""
    attempted = {score.part: score for score in evaluation.parts if score.attempted}

    def rescore(part: Part) -> dict[Cause, tuple[PartScore, list[str]]]:
        """Return a part's score without each cause, and the items that were repaired."""
        references, predictions = evaluation.reference.subsets[part.subset], evaluation.submission.parts[part.name]
        resampler = evaluator.resampler(part.subset)
        repair = partial(challenge.repairs, part.subset)
        by_cause = {}
        for cause, repairs in _repairs_by_cause(repair, references, predictions).items():
            counts = _recounted(evaluator.counter, attempted[part], predictions, repairs)
            rates = {metric: rate_of(each, resampler) for metric, each in counts.by_metric.items()}
            by_cause[cause] = replace(attempted[part], counts=counts, rates=rates), list(repairs)
        return by_cause

    rescored: dict[Cause, dict[Part, PartScore]] = {}
    touched: dict[Cause, dict[tuple[str, str], float]] = {}
    answers = parallel_map(rescore, list(attempted), evaluator.workers_for(submissions=1))
    for part, by_cause in zip(attempted, answers, strict=True):
        for cause, (score, names) in by_cause.items():
            rescored.setdefault(cause, {})[part] = score
            gains = _item_points(challenge, attempted[part], score)
            by_name = dict(zip(evaluation.reference.subsets[part.subset], gains, strict=True))
            touched.setdefault(cause, {}).update({(part.name, name): by_name[name] for name in names})
    found = []
    for cause, scores in rescored.items():
        points = _points(evaluator, evaluation, scores)
        part_points = {part: _part_points(challenge, attempted[part], score) for part, score in scores.items()}
        items = touched[cause]
        found.append(Loss(cause.key, cause.title, cause.advice, points, frozenset(items), part_points, items))
    return sorted(found, key=_size, reverse=True)

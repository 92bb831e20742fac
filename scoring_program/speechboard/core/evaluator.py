"""One reference set, scoring any number of submissions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from speechboard.core.aggregates import Baselines, Outcome, baseline_outcome, task_outcome
from speechboard.core.counts import Counter, Counts, Options, PartCounts, PartScore, Rate, rates_of
from speechboard.core.metrics.estimates import Speakers
from speechboard.core.metrics.statistics import Resampler
from speechboard.core.parallel import CAN_FORK, MOST_WORKERS, parallel_map
from speechboard.core.problems import Problem, SetupError, some
from speechboard.core.report import Signature
from speechboard.core.tasks import Gain, Part, Task
from speechboard.core.texts import Reference, Submission, Texts

_ITEMS_WORTH_FORKING = 3_000


@dataclass(frozen=True)
class Evaluation:
    """One submission's scores, part by part and task by task."""

    submission: Submission
    reference: Reference
    parts: Sequence[PartScore]
    outcomes: Mapping[str, Outcome]  # by task; one that this reference can't serve is absent
    baselines: Mapping[str, Baselines]  # by metric


class Evaluator:
    """Turns a kind's counts into tasks, baselines and intervals."""

    def __init__(self, tasks: Sequence[Task], parts: Sequence[Part], counter: Counter, options: Options) -> None:
        self.counter = counter
        self.reference = counter.reference
        self.tasks = tasks
        self._parts = [part for part in parts if part.subset in self.reference.subsets]
        self._options = options
        self._fingerprints: dict[str, str] = {}
        self._resamplers: dict[str, Resampler | Speakers] = {}

    def resampler(self, subset: str) -> Resampler | Speakers:
        """Return a subset's speakers or else its draws of items, which every submission shares."""
        if subset in self._resamplers:
            return self._resamplers[subset]
        resampler = self.counter.speakers(subset) or self.counter.resampler(subset)
        if self._options.is_reused:
            if isinstance(resampler, Resampler):
                resampler.keep()
            self._resamplers[subset] = resampler
        return resampler

    @cached_property
    def interval_method(self) -> str:
        """How the intervals and p-values were found, and so whom they hold for."""
        if not self.counter.allows_for_speakers:
            return "Intervals and p-values come from a paired bootstrap with 1,000 seeded resamples."
        subsets = self.reference.subsets
        without = [subset for subset in subsets if not self.counter.speakers(subset)]
        if len(without) == len(subsets):
            return "Intervals and p-values come from resampling clips, so they hold only for these speakers."
        scope = "Intervals and p-values allow for the differences between speakers."
        if without:
            scope += f" For {some(without)} they hold only for these speakers, since fewer than two are known."
        return scope

    def workers_for(self, submissions: int) -> int:
        """Return how many processes it pays to fork for this many submissions."""
        is_large = submissions * self.reference.size >= _ITEMS_WORTH_FORKING
        if not (CAN_FORK and is_large and self.counter.may_be_forked):
            return 1
        return min(self._options.workers, MOST_WORKERS)

    @property
    def _workers_for_parts(self) -> int:
        """The processes for the parts of one system. What they prepare is lost, so a reused evaluator forks none."""
        return 1 if self._options.is_reused else self.workers_for(submissions=1)

    def _summed(self, subset: str, counts: Mapping[Part, PartCounts], resamples: bool) -> list[PartScore]:
        """Turn the counts of one subset's parts into rates. They are resampled together."""
        columns: list[Counts] = []
        for own in counts.values():
            columns += own.by_metric.values()
        rates = iter(rates_of(columns, self.resampler(subset) if resamples else None))
        scores = []
        for part, own in counts.items():
            own_rates = {metric: next(rates) for metric in own.by_metric}
            scores.append(PartScore(part, own, own_rates, len(self.reference.subsets[subset])))
        return scores

    def _score_parts(
        self, texts: Mapping[Part, Texts], detailed: bool, resamples: bool = True, workers: int = 1
    ) -> list[PartScore]:
        by_subset: dict[str, list[Part]] = {}
        for part in texts:
            by_subset.setdefault(part.subset, []).append(part)

        def score_subset(subset: str) -> tuple[list[PartScore], str]:
            counts = {part: self.counter.count(subset, texts[part], detailed) for part in by_subset[subset]}
            scores = self._summed(subset, counts, resamples)
            # A forked worker's preparations die with it, so what the signature needs comes back too.
            return scores, self._fingerprint(subset) if detailed else ""

        scored = []
        sizes = [len(self.reference.subsets[subset]) for subset in by_subset]
        for scores, fingerprint in parallel_map(score_subset, list(by_subset), workers, sizes):
            scored += scores
            if fingerprint:
                self._fingerprints[scores[0].part.subset] = fingerprint
        return scored

    def _fingerprint(self, subset: str) -> str:
        if subset not in self._fingerprints:
            self._fingerprints[subset] = self.counter.fingerprint(subset)
        return self._fingerprints[subset]

    @cached_property
    def baselines(self) -> dict[str, dict[str, Rate]]:
        """The baseline's rates by metric and subset. Its predictions take precedence over its figures."""
        baselines: dict[str, dict[str, Rate]] = {}
        for metric, figures in self.reference.baseline_figures.items():
            baselines[metric] = {subset: Rate(figure) for subset, figure in figures.items()}
        predictions = {Part(subset): texts for subset, texts in self.reference.baseline_texts.items()}
        for score in self._score_parts(predictions, detailed=False, workers=self._workers_for_parts):
            for metric, rate in score.rates.items():
                baselines.setdefault(metric, {})[score.part.subset] = rate
        return baselines

    @property
    def _shown_baselines(self) -> dict[str, dict[str, Rate]]:
        """Scoring the baseline's own predictions can take minutes, so it is done only where a result shows it."""
        is_needed = self.counter.shows_baselines or any(task.gain for task in self.tasks)
        return self.baselines if is_needed else {}

    @cached_property
    def signature(self) -> Signature:
        """Equal for two scores that compare."""
        fingerprints = {subset: self._fingerprint(subset) for subset in self.reference.subsets}
        figures: dict[str, float] = {}
        for metric, rates in self._shown_baselines.items():
            for subset, rate in rates.items():
                figures[f"{subset} {metric}" if subset in figures else subset] = rate.value
        return Signature(self.counter.signature_fields(fingerprints, figures))

    def lacking_baselines(self, task: Task) -> list[str]:
        """Return the subsets of the reference for which a task's metric has no baseline."""
        subsets = dict.fromkeys(part.subset for part in task.parts if part.subset in self.reference.subsets)
        return [subset for subset in subsets if subset not in self.baselines.get(task.metric.key, {})]

    def _check_relative_gain(self, task: Task) -> None:
        baselines = self.baselines[task.metric.key]
        subsets = {part.subset for part in task.parts} & self.reference.subsets.keys()
        if perfect := sorted(subset for subset in subsets if not baselines[subset].value):
            cause = f"the baseline makes no error in {some(perfect)}, so the task `{task.key}` would divide by zero"
            raise SetupError(
                Problem(
                    self.reference.name, cause, "correct the baseline, or use `gain: absolute`", code="perfect-baseline"
                )
            )

    @cached_property
    def scored_tasks(self) -> list[Task]:
        """The tasks for which the reference has items, and baselines if they need them."""
        tasks = []
        for task in self.tasks:
            if not any(part.subset in self.reference.subsets for part in task.parts):
                continue
            if task.gain and self.lacking_baselines(task):
                continue
            if task.gain is Gain.RELATIVE:
                self._check_relative_gain(task)
            tasks.append(task)
        return tasks

    def _blank_scores(self, task: Task) -> list[PartScore]:
        return self._score_parts({part: {} for part in self._parts if part in task.parts}, detailed=False)

    def _outcome(self, task: Task, submission: Submission, scores: Sequence[PartScore]) -> Outcome:
        baselines = self._shown_baselines.get(task.metric.key, {})
        if reason := submission.forfeits.get(task.key):
            blank = task_outcome(task, self._blank_scores(task), baselines)
            return replace(blank, unranked_because=reason)
        return task_outcome(task, [score for score in scores if score.part in task.parts], baselines)

    def evaluate(self, submission: Submission, detailed: bool = False, resamples: bool = True) -> Evaluation:
        """Score a submission. `detailed` gathers what a report shows, and `resamples` what intervals need.

        Neither changes a score.
        """
        tasks = self.scored_tasks
        texts = {part: submission.parts.get(part.name, {}) for part in self._parts}
        scores = self._score_parts(texts, detailed, resamples, self._workers_for_parts if detailed else 1)
        outcomes = {task.key: self._outcome(task, submission, scores) for task in tasks}
        return Evaluation(submission, self.reference, scores, outcomes, self._shown_baselines)

    def resampled(self, evaluation: Evaluation) -> Evaluation:
        """Add the resamples to an evaluation that was made without them. Nothing is counted again."""
        by_subset: dict[str, dict[Part, PartCounts]] = {}
        for score in evaluation.parts:
            by_subset.setdefault(score.part.subset, {})[score.part] = score.counts
        scores = []
        for subset, counts in by_subset.items():
            scores += self._summed(subset, counts, resamples=True)
        outcomes = {task.key: self._outcome(task, evaluation.submission, scores) for task in self.scored_tasks}
        return replace(evaluation, parts=scores, outcomes=outcomes)

    def baseline_outcomes(self) -> dict[str, Outcome]:
        """Return the baseline's own score in each ranked task for which the reference has one."""
        outcomes = {}
        for task in self.scored_tasks:
            if task.ranked and not self.lacking_baselines(task):
                outcomes[task.key] = baseline_outcome(task, self._blank_scores(task), self.baselines[task.metric.key])
        return outcomes

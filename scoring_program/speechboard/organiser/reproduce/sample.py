"""Which items are rerun, and a comparison that allows for the others."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from msgspec import structs

from speechboard.core.counts import Options
from speechboard.core.evaluator import Evaluator
from speechboard.core.problems import Problem, SetupError
from speechboard.core.tasks import Aggregate, Task, subset_of
from speechboard.core.texts import Reference, Submission, Texts
from speechboard.organiser.verify.rerun import Comparer, Rerun


def _pinned(task: Task, whole: Comparer) -> Task:
    """Tie a task for the best language to the one that the submission's score rests on."""
    if task.aggregate is not Aggregate.BEST:
        return task
    return replace(task, parts=whole.evaluation.outcomes[task.key].parts, aggregate=Aggregate.MEAN)


def _within(submission: Submission, parts: Mapping[str, Texts]) -> Submission:
    """Return only those of a submission's texts whose part and name are in `parts`."""
    kept = {}
    for part, names in parts.items():
        if part in submission.parts:
            kept[part] = {name: text for name, text in submission.parts[part].items() if name in names}
    return Submission(kept, submission.coverage)


def _sampled(whole: Comparer, size: int, seed: int) -> Reference:
    """Draw a sample from each subset. The baselines keep their rates on the whole, so that a gain stays defined."""
    subsets = {}
    for subset, texts in whole.reference.subsets.items():
        generator = random.Random(f"{seed} {subset}")
        drawn = set(generator.sample(sorted(texts), min(size, len(texts))))
        subsets[subset] = {name: text for name, text in texts.items() if name in drawn}
    figures = {}
    for metric, rates in whole.evaluation.baselines.items():
        figures[metric] = {subset: rate.value for subset, rate in rates.items()}
    return replace(whole.reference, subsets=subsets, baseline_texts={}, baseline_figures=figures)


@dataclass(frozen=True)
class Scope:
    """The tasks and items of a rerun."""

    tasks: Sequence[Task]
    parts: Mapping[str, Texts]  # the references of the items to run, by the name of each part behind the tasks
    on_sample: Comparer
    on_whole: Comparer

    @property
    def items(self) -> list[tuple[str, str]]:
        """The subset and name of each item to run."""
        items: set[tuple[str, str]] = set()
        for part, names in self.parts.items():
            items.update((subset_of(part), name) for name in names)
        return sorted(items)

    def is_sample(self, task: Task) -> bool:
        """Tell whether some of the items behind a task are left out."""
        sample, whole = self.on_sample.reference.subsets, self.on_whole.reference.subsets
        subsets = [part.subset for part in task.parts if part.name in self.parts]
        return any(len(sample[subset]) < len(whole[subset]) for subset in subsets)

    def repeats_submission(self, output: Submission, task: Task) -> bool:
        """Tell whether an output has most of the submitted texts behind a task, word for word."""
        same = written = 0
        for part in task.parts:
            again = output.parts.get(part.name, {})
            for name, text in self.on_sample.submission.parts.get(part.name, {}).items():
                if words := text.split():
                    written += 1
                    same += again.get(name, "").split() == words
        return 2 * same > written

    def _at_best(self, rerun: Submission) -> Submission:
        """Suppose that the submitted text is right wherever the script didn't run."""
        parts = dict(self.on_whole.submission.parts)
        for part, texts in rerun.parts.items():
            parts[part] = {**parts[part], **texts}
        return replace(rerun, parts=parts)

    def compare(self, output: Submission) -> Rerun:
        """Compare on the items that were run. A task fails only if no result on the others could save it."""
        rerun = _within(output, self.parts)
        found = self.on_sample.compare(rerun, self.tasks)
        if all(each.check.status != "fail" for each in found.comparisons):
            return found
        at_best = self.on_whole.compare(self._at_best(rerun), self.tasks)
        comparisons = []
        for own, lenient in zip(found.comparisons, at_best.comparisons, strict=True):
            check = own.check
            if check.status == "fail" and lenient.check.status != "fail":
                reason = f"{check.reason}; the difference may come from the sample: run more of the audio"
                check = structs.replace(check, status="inconclusive", reason=reason, disqualifies=False)
            comparisons.append(replace(own, check=check))
        return replace(found, comparisons=comparisons)


def open_scope(whole: Comparer, rankings: Sequence[Task], size: int | None, seed: int, options: Options) -> Scope:
    """Choose the items behind the rankings: all of them, or `size` from each subset."""
    tasks = [_pinned(task, whole) for task in rankings]
    scored = []
    for part in whole.challenge.parts:
        if any(part in task.parts for task in tasks):
            scored.append(part)
    filled = whole.submission.filled_parts
    attempted = [part for part in scored if part.name in filled]

    def texts_by_part(reference: Reference) -> dict[str, Texts]:
        return {part.name: reference.subsets[part.subset] for part in attempted}

    def comparer(reference: Reference) -> Comparer:
        is_whole = reference is whole.reference
        counter = whole.evaluator.counter if is_whole else whole.challenge.counter(reference, options)
        evaluator = Evaluator(tasks, scored, counter, options)
        submission = _within(whole.submission, texts_by_part(reference))
        evaluation = evaluator.evaluate(submission)
        return replace(whole, reference=reference, evaluator=evaluator, submission=submission, evaluation=evaluation)

    on_whole = comparer(whole.reference)
    on_sample = comparer(_sampled(whole, size, seed)) if size else on_whole
    for task in tasks:
        if on_sample.evaluation.outcomes[task.key].unranked_because:
            cause = f"the submission is blank for the whole sample in {task.key}"
            raise SetupError(Problem("--sample", cause, "take a larger one", code="blank-sample"))
    return Scope(tasks, texts_by_part(on_sample.reference), on_sample, on_whole)

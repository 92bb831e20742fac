"""The organiser's rerun of a team's system, against what the team submitted.

A blank, or one text in place of several different ones, is doubtful: the run may have broken there. So a rerun is
read twice, as it is and with the submitted texts at those places, and is conclusive only if both readings agree.
"""

import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Literal

from speechboard.core.aggregates import Outcome
from speechboard.core.challenge import Challenge
from speechboard.core.evaluator import Evaluation, Evaluator
from speechboard.core.metrics.statistics import TIE_DECIMALS, sign_test
from speechboard.core.problems import Problem, SetupError, counted, printable, shorten, some
from speechboard.core.tasks import Task, subset_of
from speechboard.core.texts import Reference, Submission
from speechboard.organiser.verify.verdict import Check

Tokenise = Callable[[str, str], Sequence[str]]  # from a part's name and a text to what is scored in it

_ASCII_WORD = re.compile(r"[!-~]+")
_BLANK = ""
_SHOWN_TEXTS, _LONGEST_SHOWN = 3, 80

_SUSPICIOUS = 0.01  # the p-value under which differences lean towards the reference
_VOTES = {"submission": 1, "rerun": -1, "neither": 0}


@dataclass(frozen=True)
class Doubt:
    """One doubtful text, at one place in a rerun."""

    part: str
    item: str
    text: str  # empty for a blank


def _pattern(text: str) -> str:
    """Mask the words with digits, so that a message is one text whatever file or size it names."""

    def mask(word: re.Match[str]) -> str:
        return "0" if any(map(str.isdigit, word[0])) else word[0]

    return " ".join(_ASCII_WORD.sub(mask, text).split())


def _changes(submission: Submission, rerun: Submission, parts: Sequence[str], tokenise: Tokenise) -> list[Doubt]:
    """Return each text of the rerun that is scored differently from the submitted one."""
    changes = []
    for part in parts:
        for item, text in rerun.parts.get(part, {}).items():
            submitted = submission.parts[part].get(item, "")
            if text == submitted:
                continue
            tokens = tokenise(part, text)
            if tokens != tokenise(part, submitted):
                changes.append(Doubt(part, item, text if tokens else _BLANK))
    return changes


def find_doubts(submission: Submission, rerun: Submission, parts: Sequence[str], tokenise: Tokenise) -> list[Doubt]:
    """Return the doubtful texts in these parts of a rerun. A text may recur in any of them."""
    by_pattern: dict[str, list[Doubt]] = {}
    for change in _changes(submission, rerun, parts, tokenise):
        by_pattern.setdefault(_pattern(change.text), []).append(change)
    doubts = []
    for pattern, changes in by_pattern.items():
        # One clip in several folders is one place.
        places = {(subset_of(each.part), each.item) for each in changes}
        replaced = {_pattern(submission.parts[each.part].get(each.item, "")) for each in changes}
        if pattern == _BLANK or (len(places) > 1 and len(replaced) > 1):
            doubts += changes
    return doubts


def with_doubts_as_submitted(submission: Submission, rerun: Submission, doubts: Sequence[Doubt]) -> Submission:
    """Return the rerun as it would be if the run broke at each doubt, and the team's text is right there."""
    items_by_part: dict[str, list[str]] = {}
    for doubt in doubts:
        items_by_part.setdefault(doubt.part, []).append(doubt.item)
    parts = dict(rerun.parts)
    for part, items in items_by_part.items():
        submitted = submission.parts[part]
        written = sum(bool(text.strip()) for text in submitted.values())
        if 2 * len(items) > written:
            parts[part] = submitted
        else:
            parts[part] = {**parts[part], **{item: submitted.get(item, "") for item in items}}
    return replace(rerun, parts=parts)


def describe(doubts: Sequence[Doubt], item_noun: str) -> str:
    """Show the commonest doubtful texts, each with its count and its first place."""
    first: dict[str, Doubt] = {}
    counts: Counter[str] = Counter()
    for doubt in doubts:
        pattern = _pattern(doubt.text)
        first.setdefault(pattern, doubt)
        counts[pattern] += 1
    phrases = []
    for pattern, count in counts.most_common(_SHOWN_TEXTS):
        doubt = first[pattern]
        text = f'"{printable(shorten(doubt.text, _LONGEST_SHOWN))}"' if doubt.text else "a blank"
        phrases.append(f"{text} for {counted(count, item_noun)} (first {printable(doubt.item)} in {doubt.part})")
    if len(counts) > _SHOWN_TEXTS:
        phrases.append(counted(len(counts) - _SHOWN_TEXTS, "more repeated text"))
    return " and ".join(phrases)


@dataclass(frozen=True)
class Difference:
    """A clip or note whose text differs between the submission and the rerun."""

    part: str
    item: str
    closer: Literal["submission", "rerun", "neither"]  # to the reference


@dataclass(frozen=True)
class RerunDifference:
    """One task's score in the submission and in the rerun."""

    task: str
    submitted: float
    rerun: float
    check: Check


@dataclass(frozen=True)
class Rerun:
    """What a rerun shows."""

    comparisons: list[RerunDifference]
    differences: list[Difference]


@dataclass(frozen=True)
class _Reading:
    """The rerun under one reading of its doubtful texts."""

    outcomes: Mapping[str, Outcome]
    differences: list[Difference]

    def leans(self) -> list[int]:
        """Return one number for each differing item, above 0 if the submission is closer in more of its folders.

        Several folders often hold the same texts, so an item's differences are one observation.
        """
        votes: Counter[tuple[str, str]] = Counter()
        for difference in self.differences:
            subset = subset_of(difference.part)
            votes[subset, difference.item] += _VOTES[difference.closer]
        return list(votes.values())

    def count(self, closer: str) -> int:
        """Return the number of items in which this side is closer to the reference."""
        return sum(lean * _VOTES[closer] > 0 for lean in self.leans())

    @property
    def chance(self) -> float:
        """One test over all tasks, so that more tasks don't mean more false alarms."""
        return sign_test(self.count("submission"), self.count("rerun"))

    def faults(self, task: str, submitted: float, parts: Collection[str], tolerance: float) -> list[str]:
        """Return each reason why the task fails under this reading."""
        faults = []
        if round(abs(submitted - self.outcomes[task].value), TIE_DECIMALS) > tolerance:
            faults.append(f"the rerun's score is off by more than the tolerance of {tolerance:g} in {task}")
        has_share = any(each.closer == "submission" and each.part in parts for each in self.differences)
        if has_share and self.chance < _SUSPICIOUS:
            faults.append("the differences lean towards the reference, which is the mark of post-editing")
        return faults


@dataclass(frozen=True)
class _Evidence:
    """A rerun under both readings."""

    given: _Reading
    mended: _Reading  # with the submitted text at each doubt
    doubts: list[Doubt]
    incomplete: Collection[str]  # the parts that weren't run in full, and show nothing


def _merits(evaluation: Evaluation, tasks: Sequence[Task], part: str) -> list[float]:
    """Return a number for each item of a part that is higher the closer the item is to the reference."""
    score = next(score for score in evaluation.parts if score.part.name == part)
    metric = next(task.metric for task in tasks if score.part in task.parts)
    values = score.counts.by_metric[metric.key].values
    return list(values if metric.higher_is_better else -values)


def entered_rankings(challenge: Challenge, evaluation: Evaluation, tasks: Sequence[str]) -> list[Task]:
    """Return the rankings to compare: those of `tasks`, or else all that the submission is ranked in."""
    scored = {key for key, outcome in evaluation.outcomes.items() if not outcome.unranked_because}
    entered = [ranking.key for ranking in challenge.rankings if ranking.key in scored]
    if not entered or not set(tasks) <= set(entered):
        cause = f"the submission is not ranked in {some(sorted(set(tasks) - set(entered))) or 'any task'}"
        raise SetupError(
            Problem("--task", cause, f"use one of {some(entered)}" if entered else "check the paths", code="not-ranked")
        )
    return [ranking for ranking in challenge.rankings if ranking.key in (tasks or entered)]


@dataclass(frozen=True)
class Comparer:
    """Compares reruns with one scored submission."""

    challenge: Challenge
    reference: Reference
    evaluator: Evaluator
    submission: Submission
    evaluation: Evaluation
    tolerance: float
    accepts_rerun: bool  # whether doubtful texts count as what the system wrote

    def _comparable(self, part: str, text: str) -> Sequence[str]:
        return self.evaluator.counter.comparable(subset_of(part), text)

    def _is_incomplete(self, rerun: Submission, part: str) -> bool:
        """Tell whether the rerun leaves out an item that the submission has a text for."""
        again = rerun.parts.get(part, {})
        for name, text in self.submission.parts[part].items():
            if name not in again and self._comparable(part, text):
                return True
        return False

    def _read(self, rerun: Submission, parts: Sequence[str], tasks: Sequence[Task]) -> _Reading:
        evaluation = self.evaluator.evaluate(rerun)
        differences = []
        for part in parts:
            names = self.reference.subsets[subset_of(part)]
            own_merits, rerun_merits = _merits(self.evaluation, tasks, part), _merits(evaluation, tasks, part)
            for name, own_merit, rerun_merit in zip(names, own_merits, rerun_merits, strict=True):
                own = self.submission.parts[part].get(name, "")
                again = rerun.parts.get(part, {}).get(name, "")
                if own == again or self._comparable(part, own) == self._comparable(part, again):
                    continue
                if own_merit == rerun_merit:
                    differences.append(Difference(part, name, "neither"))
                elif own_merit > rerun_merit:
                    differences.append(Difference(part, name, "submission"))
                else:
                    differences.append(Difference(part, name, "rerun"))
        return _Reading(evaluation.outcomes, differences)

    def _check(self, task: str, parts: Sequence[str], evidence: _Evidence) -> Check:
        given, noun = evidence.given, self.challenge.item_noun
        submitted = self.evaluation.outcomes[task].value
        details = {
            "tolerance": self.tolerance,
            "signature": str(self.evaluator.signature),
            "submitted": submitted,
            "rerun": given.outcomes[task].value,
            "lean_p_value": given.chance,
            "differences": [asdict(each) for each in given.differences if each.part in parts],
        }
        for part in parts:
            if part in evidence.incomplete:
                reason = f"the rerun lacks {noun}s of {part}: complete it, or choose with --task"
                return Check("inconclusive", reason, details=details)
        # The lean is tested over all tasks, so another task's doubts may decide this one.
        doubts = [doubt for doubt in evidence.doubts if doubt.part in parts] or evidence.doubts
        if doubts and self.accepts_rerun:
            details["accepted"] = describe(doubts, noun)  # not in the reason, which the standings may publish
        differing = len(given.leans())
        verb = "differs" if differing == 1 else "differ"
        summary = (
            f"in all, {counted(differing, noun)} {verb}: the submission is closer to the "
            f"reference in {given.count('submission'):,}, and the rerun in {given.count('rerun'):,} "
            f"(sign test, p = {given.chance:.2g})"
        )
        faults = given.faults(task, submitted, parts, self.tolerance)
        certain_faults = evidence.mended.faults(task, submitted, parts, self.tolerance)
        if faults and certain_faults:
            return Check("fail", "; ".join([*certain_faults, summary]), disqualifies=True, details=details)
        if faults or certain_faults:
            reason = (
                f"the rerun has {describe(doubts, noun)}, which decides the matter: if the run broke there, repeat "
                "it, and if the system does write that, add --accept-rerun"
            )
            return Check("inconclusive", f"{reason}; {summary}", details=details)
        return Check("pass", f"reproduced within the tolerance of {self.tolerance:g}; {summary}", details=details)

    def compare(self, rerun: Submission, rankings: Sequence[Task]) -> Rerun:
        """Check the rerun in each of the rankings."""
        behind = {}
        all_parts: set[str] = set()
        for ranking in rankings:
            parts_behind = self.evaluation.outcomes[ranking.key].parts
            behind[ranking.key] = [part.name for part in parts_behind if part.name in self.submission.parts]
            all_parts.update(behind[ranking.key])
        incomplete = {part for part in all_parts if self._is_incomplete(rerun, part)}
        usable = sorted(all_parts - incomplete)
        doubts = find_doubts(self.submission, rerun, usable, self._comparable)
        given = mended = self._read(rerun, usable, rankings)
        if doubts and not self.accepts_rerun:
            mended = self._read(with_doubts_as_submitted(self.submission, rerun, doubts), usable, rankings)
        evidence = _Evidence(given, mended, doubts, incomplete)
        comparisons = []
        for task, parts in behind.items():
            check = self._check(task, parts, evidence)
            comparisons.append(
                RerunDifference(task, self.evaluation.outcomes[task].value, given.outcomes[task].value, check)
            )
        return Rerun(comparisons, given.differences)

"""The texts of a rerun that may show a broken run, and not what the system writes.

A text is doubtful if it is blank, or stands in place of several different submitted texts. What it says plays no part.
Where most of a part is doubtful, the whole part is.
"""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from speechboard.challenge.tasks import subset_of
from speechboard.evaluation.texts import Submission
from speechboard.problems import counted, printable, shorten

Tokenise = Callable[[str, str], Sequence[str]]  # from a part's name and a text to what is scored in it

_ASCII_WORD = re.compile(r"[!-~]+")
_BLANK = ""
_SHOWN_TEXTS, _LONGEST_SHOWN = 3, 80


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

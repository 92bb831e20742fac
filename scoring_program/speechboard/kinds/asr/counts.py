"""Word and character errors for each clip. Clips are never joined."""

import hashlib
import heapq
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from speechboard.core.counts import Counter, Counts, Options, PartCounts
from speechboard.core.files.cache import digest
from speechboard.core.files.names import name_keys
from speechboard.core.metrics.cleaning import clean_each
from speechboard.core.metrics.statistics import Samples
from speechboard.core.metrics.wer import Edits, Tokens, WordErrors, aligned_edits, edit_distances
from speechboard.core.packed_texts import in_order_of
from speechboard.core.problems import Problem, SetupError, some
from speechboard.core.tasks import Task
from speechboard.core.texts import Reference, Texts
from speechboard.kinds.asr.edition import CER, WER, AsrRules, Language, rule_fields

_CONFUSIONS = 10
_WORST_CLIPS = 5


class CleanedClip(NamedTuple):
    """One clip as it was counted."""

    errors: int
    name: str
    said: str
    heard: str


@dataclass(frozen=True)
class TableDetails:
    """What a report says of one table. In a language without spaces, its "words" are characters."""

    words: Counts
    total: WordErrors
    characters: Counts  # empty where neither a task nor the diagnostics need them
    cleaned: Sequence[str] = ()  # the predictions, where no diagnostics are wanted
    # The diagnostics of a table that has a word.
    empty: Sequence[str] = ()
    confusions: Sequence[tuple[tuple[str, str], int]] = ()  # the commonest
    worst: Sequence[CleanedClip] = ()


class AlreadyCleaned(str):
    """A text that is made of cleaned words. A second cleaning could change them, as a pattern that doubles a letter."""

    __slots__ = ()


def cleaned_texts(language: Language, texts: Iterable[str], single_spaces: bool = True) -> list[str]:
    """Clean some texts, as `clean_each` does. A language without spaces loses those that they have."""
    given = list(texts)
    clean = partial(clean_each, cleaning=language.cleaning, single_spaces=single_spaces or not language.spaces)
    if language.cleaning.is_fixed:
        cleaned = clean(given)
    else:
        fresh = iter(clean([text for text in given if not isinstance(text, AlreadyCleaned)]))
        cleaned = [str(text) if isinstance(text, AlreadyCleaned) else next(fresh) for text in given]
    return cleaned if language.spaces else [text.replace(" ", "") for text in cleaned]


def split_texts(language: Language, cleaned: Iterable[str]) -> Iterable[Tokens]:
    """Split cleaned texts into words. In a language without spaces they stay strings of characters."""
    return map(str.split, cleaned) if language.spaces else cleaned


def _lengths(language: Language, cleaned: Iterable[str]) -> list[int]:
    if not language.spaces:
        return [len(text) for text in cleaned]
    return [text.count(" ") + 1 if text else 0 for text in cleaned]


def tokens_of_each(language: Language, texts: Iterable[str]) -> Iterable[Tokens]:
    """Give what a word error rate counts in each text: its words, or its characters where it has no spaces."""
    return split_texts(language, cleaned_texts(language, texts, single_spaces=False))


def tokens(language: Language, text: str) -> Tokens:
    """Return what a word error rate counts in one text."""
    (only,) = tokens_of_each(language, [text])
    return only


def _with_diagnostics(
    details: TableDetails, edits: Edits, names: list[str], said: list[str], heard: list[str]
) -> TableDetails:
    """Add what report.html shows of a table, while its cleaned texts are at hand."""
    empty = [name for name, text in zip(names, heard, strict=True) if not text]
    worst = []
    for errors, *clip in heapq.nlargest(_WORST_CLIPS, zip(edits.errors, names, said, heard, strict=True)):
        if errors:
            worst.append(CleanedClip(errors, *clip))
    return replace(details, empty=empty, confusions=edits.commonest(_CONFUSIONS), worst=worst)


@dataclass(frozen=True)
class _References:
    """One language's references, ready for counting."""

    cleaned: list[str]
    lengths: Samples  # in words
    words: list[list[str]]  # they take much memory, so only where they are used again


class AsrCounter(Counter):
    """Cleans each language's references when it is first scored. It keeps them all only for many submissions."""

    allows_for_speakers = True
    shows_baselines = True
    may_be_forked = True

    def __init__(self, rules: AsrRules, tasks: Sequence[Task], reference: Reference, options: Options) -> None:
        super().__init__(reference)
        self._options = options
        self._rules = rules
        self._tasks = tasks
        self._metrics = list(dict.fromkeys(task.metric for task in tasks))
        self._prepared: dict[str, _References] = {}
        wordless = []
        for code, clips in reference.subsets.items():
            if not any(map(rules.languages[code].has_words, clips.values())):
                wordless.append(f"{code}.tsv")
        if wordless:
            raise SetupError(
                Problem(
                    some(wordless),
                    "no word is left after cleaning",
                    "correct the table or `normalise`",
                    code="empty-reference",
                )
            )

    def _references(self, code: str) -> _References:
        if code in self._prepared:
            return self._prepared[code]
        language = self._rules.languages[code]
        cleaned = cleaned_texts(language, self.reference.subsets[code].values())
        words = []
        if not self._options.is_reused:
            self._prepared.clear()
        elif language.spaces:
            words = [list(map(sys.intern, text.split())) for text in cleaned]
        self._prepared[code] = _References(cleaned, np.array(_lengths(language, cleaned), dtype=float), words)
        return self._prepared[code]

    def _heard(self, subset: str, predictions: Texts, single_spaces: bool) -> list[str]:
        """Return the cleaned prediction for each of a language's clips."""
        references, language = self.reference.subsets[subset], self._rules.languages[subset]
        if not predictions:  # most entries lack some tables
            return cleaned_texts(language, [""]) * len(references)
        return cleaned_texts(language, in_order_of(references, predictions), single_spaces)

    def count(self, subset: str, predictions: Texts, detailed: bool) -> PartCounts:
        language, references = self._rules.languages[subset], self._references(subset)
        wants_diagnostics = detailed and self._options.has_diagnostics
        said = references.cleaned
        heard = self._heard(subset, predictions, single_spaces=detailed or CER in self._metrics)
        filled = len(heard) - heard.count("") - sum(map(str.isspace, heard))

        pairs = references.words or split_texts(language, said), split_texts(language, heard)
        edits = Edits([], 0, 0, [], [])
        if filled and detailed:
            edits = aligned_edits(*pairs, with_words=wants_diagnostics)
        elif filled:
            edits = replace(edits, errors=edit_distances(*pairs))
        words = Counts.of(edits.errors if filled else references.lengths, references.lengths)

        characters = Counts.of([]) if language.spaces else words
        if language.spaces and (wants_diagnostics or CER in self._metrics):
            lengths = np.array(list(map(len, said)), dtype=float)
            characters = Counts.of(edit_distances(said, heard) if filled else lengths, lengths)
        by_metric = {metric.key: words if metric == WER else characters for metric in self._metrics}
        if not detailed:
            return PartCounts(by_metric, filled)

        said_words, errors = int(words.units.sum()), int(words.values.sum())
        total = WordErrors.from_totals(said_words, edits.predicted, errors, edits.substitutions)
        details = TableDetails(words, total, characters, cleaned=() if wants_diagnostics else heard)
        if wants_diagnostics and filled:
            details = _with_diagnostics(details, edits, list(self.reference.subsets[subset]), said, heard)
        return PartCounts(by_metric, filled, details)

    def score_items(self, subset: str, names: Sequence[str], texts: Sequence[str]) -> list[dict[str, float]]:
        language, references = self._rules.languages[subset], self.reference.subsets[subset]
        said = cleaned_texts(language, [references[name] for name in names])
        heard = cleaned_texts(language, texts)
        word_errors = edit_distances(split_texts(language, said), split_texts(language, heard))
        counts = zip(word_errors, _lengths(language, said), edit_distances(said, heard), map(len, said), strict=True)
        rows = []
        for errors, words, character_errors, characters in counts:
            # Against an empty reference the rate is the number of errors, so that a reward stays finite.
            rates = {WER.key: errors / max(words, 1), CER.key: character_errors / max(characters, 1)}
            rows.append({**rates, "errors": errors, "words": words})
        return rows

    def fingerprint(self, subset: str) -> str:
        language = self._rules.languages[subset]
        lines = [*name_keys(self.reference.subsets[subset]), *self._references(subset).cleaned]
        if language.normalise != self._rules.cleaning.label or not language.spaces:
            lines.append(f"{language.normalise} {language.spaces}")
        return hashlib.sha256("\n".join(lines).encode()).hexdigest()

    def signature_fields(self, fingerprints: Mapping[str, str], baselines: Mapping[str, float]) -> dict[str, str]:
        groups = {code: self._rules.languages[code].group for code in fingerprints}
        return rule_fields(self._rules, self._tasks) | {"reference": digest(fingerprints, groups, baselines)[:12]}

    def comparable(self, subset: str, text: str) -> Sequence[str]:
        return tokens(self._rules.languages[subset], text)

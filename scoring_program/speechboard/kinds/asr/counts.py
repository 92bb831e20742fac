"""Word and character errors for each clip. Clips are never joined."""

import hashlib
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from speechboard.core.counts import Counter, Counts, Options, PartCounts
from speechboard.core.files.cache import digest
from speechboard.core.files.names import name_keys
from speechboard.core.metrics.cleaning import clean_each
from speechboard.core.metrics.wer import Edits, Tokens, WordErrors, aligned_edits, edit_distances
from speechboard.core.problems import Problem, SetupError, some
from speechboard.core.tasks import Task
from speechboard.core.texts import Reference, Texts
from speechboard.kinds.asr.edition import CER, WER, AsrRules, Language, rule_fields

_CONFUSIONS = 10


@dataclass(frozen=True)
class TableDetails:
    """What a report says of one table. In a language without spaces, its "words" are characters."""

    words: Counts
    total: WordErrors
    empty: list[str]
    cleaned: Sequence[str]  # the predictions; left out with diagnostics, which forked workers send back
    # These two are empty where no diagnostics are wanted.
    characters: Counts
    confusions: list[tuple[tuple[str, str], int]]  # the commonest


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


def _split(language: Language, cleaned: Iterable[str]) -> Iterable[Tokens]:
    return map(str.split, cleaned) if language.spaces else cleaned


def _lengths(language: Language, cleaned: Iterable[str]) -> list[int]:
    if not language.spaces:
        return [len(text) for text in cleaned]
    return [text.count(" ") + 1 if text else 0 for text in cleaned]


def tokens_of_each(language: Language, texts: Iterable[str]) -> Sequence[Tokens]:
    """Return what a word error rate counts in each text: its words, or its characters where it has no spaces."""
    return list(_split(language, cleaned_texts(language, texts, single_spaces=False)))


def tokens(language: Language, text: str) -> Tokens:
    """Return what a word error rate counts in one text."""
    return tokens_of_each(language, [text])[0]


class AsrCounter(Counter):
    """Cleans each language's references when it is first scored, and keeps them."""

    allows_for_speakers = True
    shows_baselines = True
    may_be_forked = True

    def __init__(self, rules: AsrRules, tasks: Sequence[Task], reference: Reference, options: Options) -> None:
        super().__init__(reference)
        self._options = options
        self._rules = rules
        self._tasks = tasks
        self._metrics = list(dict.fromkeys(task.metric for task in tasks))
        self._cleaned: dict[str, list[str]] = {}
        self._lengths: dict[str, list[int]] = {}
        self._words: dict[str, list[list[str]]] = {}  # they take much memory, so only where they are used again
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

    def _cleaned_references(self, code: str) -> list[str]:
        if code not in self._cleaned:
            language = self._rules.languages[code]
            self._cleaned[code] = cleaned_texts(language, self.reference.subsets[code].values())
            self._lengths[code] = _lengths(language, self._cleaned[code])
            if self._options.is_reused and language.spaces:
                self._words[code] = [list(map(sys.intern, text.split())) for text in self._cleaned[code]]
        return self._cleaned[code]

    def count(self, subset: str, predictions: Texts, detailed: bool) -> PartCounts:
        language, names = self._rules.languages[subset], self.reference.subsets[subset]
        said, lengths = self._cleaned_references(subset), self._lengths[subset]
        given = [predictions.get(name, "") for name in names]
        heard = cleaned_texts(language, given, single_spaces=detailed or CER in self._metrics)
        filled = sum(map(bool, map(str.strip, heard)))

        wants_diagnostics = detailed and self._options.has_diagnostics
        pairs = self._words.get(subset) or _split(language, said), _split(language, heard)
        edits = Edits(lengths, 0, 0, [], [])  # of a blank table, as most entries have some
        if filled and detailed:
            edits = aligned_edits(*pairs, with_words=wants_diagnostics)
        elif filled:
            edits = replace(edits, errors=edit_distances(*pairs))
        words = Counts.of(edits.errors, lengths)

        characters = Counts.of([]) if language.spaces else words
        if language.spaces and (wants_diagnostics or CER in self._metrics):
            characters = Counts.of(edit_distances(said, heard), list(map(len, said)))
        by_metric = {metric.key: words if metric == WER else characters for metric in self._metrics}
        if not detailed:
            return PartCounts(by_metric, filled)

        details = TableDetails(
            words=words,
            total=WordErrors.from_totals(sum(lengths), edits.predicted, sum(edits.errors), edits.substitutions),
            empty=[name for name, text in zip(names, heard, strict=True) if not text],
            cleaned=() if wants_diagnostics else heard,
            characters=characters,
            confusions=edits.commonest(_CONFUSIONS),
        )
        return PartCounts(by_metric, filled, details)

    def score_items(self, subset: str, names: Sequence[str], texts: Sequence[str]) -> list[dict[str, float]]:
        language, references = self._rules.languages[subset], self.reference.subsets[subset]
        said = cleaned_texts(language, [references[name] for name in names])
        heard = cleaned_texts(language, texts)
        word_errors = edit_distances(_split(language, said), _split(language, heard))
        counts = zip(word_errors, _lengths(language, said), edit_distances(said, heard), map(len, said), strict=True)
        rows = []
        for errors, words, character_errors, characters in counts:
            # Against an empty reference the rate is the number of errors, so that a reward stays finite.
            rates = {WER.key: errors / max(words, 1), CER.key: character_errors / max(characters, 1)}
            rows.append({**rates, "errors": errors, "words": words})
        return rows

    def fingerprint(self, subset: str) -> str:
        language = self._rules.languages[subset]
        lines = [*name_keys(self.reference.subsets[subset]), *self._cleaned_references(subset)]
        if language.normalise != self._rules.cleaning.label or not language.spaces:
            lines.append(f"{language.normalise} {language.spaces}")
        return hashlib.sha256("\n".join(lines).encode()).hexdigest()

    def signature_fields(self, fingerprints: Mapping[str, str], baselines: Mapping[str, float]) -> dict[str, str]:
        groups = {code: self._rules.languages[code].group for code in fingerprints}
        return rule_fields(self._rules, self._tasks) | {"reference": digest(fingerprints, groups, baselines)[:12]}

    def comparable(self, subset: str, text: str) -> Sequence[str]:
        return tokens(self._rules.languages[subset], text)

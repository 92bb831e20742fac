"""Signs that an ASR entry saw the references, or another team's output. docs/trust.md gives the measured margins."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from speechboard.core.counts import PartScore
from speechboard.core.evaluator import Evaluation
from speechboard.core.packed_texts import in_order_of
from speechboard.core.problems import some
from speechboard.core.texts import Reference, Texts
from speechboard.kinds.asr.counts import TableDetails, cleaned_texts
from speechboard.kinds.asr.edition import WER, AsrRules, Language
from speechboard.organiser.rank.inspector import ErrorHashes, Evidence, Inspector, Sign

_FEWEST_WRONG_PAIRS = 3  # a lone slip is often every system's
_SHARED_CHARACTERS = 0.75  # unrelated systems often spell a word alike, and unlike the reference

# The limits on exactness are for words. One misheard word costs several characters, so they are scaled for those.
_CHARACTERS_PER_WORD = 3

_NEAR_PERFECT_RATE = 0.05
_FEWEST_WORDS = 500
_EASY_BASELINE_RATE = 0.15

_SHORTEST_LONG_CLIP = 8
_EXPECTED_ERRORS = 5
_EXACT_SHARE = 0.05
_FEWEST_EXACT = 5

_HASH_BITS = np.uint64(32)
_ODD_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


@cache
def _byte_pair_hashes() -> NDArray[np.uint32]:
    return np.random.default_rng(0).integers(2**32, size=2**16, dtype=np.uint32)


def _word_pairs(cleaned: str) -> NDArray[np.uint64]:
    """Give each pair of neighbouring words a number: its clip's index, and below that a hash.

    The text has a line for each clip. A word's hash is the sum of those of its pairs of bytes.
    """
    data = np.frombuffer(f"\n{cleaned}\n".encode(), dtype=np.uint8)
    gaps = np.flatnonzero((data == ord(" ")) | (data == ord("\n")))
    byte_pairs = data[:-1].astype(np.uint16) * 256 + data[1:]
    running_sums = _byte_pair_hashes().take(byte_pairs).cumsum(dtype=np.uint32)  # they wrap round, as a hash may
    hashes = np.diff(running_sums[gaps[1:] - 1], prepend=np.uint32(0)).astype(np.uint64)
    clip = np.cumsum(data[gaps[:-1]] == ord("\n"), dtype=np.uint64) - np.uint64(1)
    # The clip is mixed in, so that one common pair doesn't have the lowest hash everywhere.
    mixed = ((hashes + clip) * _ODD_MULTIPLIER)[:-1] ^ hashes[1:]
    pairs = (clip[1:] << _HASH_BITS) | ((mixed * _ODD_MULTIPLIER) >> _HASH_BITS)
    within_clips: NDArray[np.uint64] = pairs[clip[:-1] == clip[1:]]
    return within_clips


def _units_per_word(language: Language) -> int:
    return 1 if language.spaces else _CHARACTERS_PER_WORD


def _near_perfect(score: PartScore, evaluation: Evaluation, language: Language) -> str:
    words, scale = score.counts.details.words, _units_per_word(language)
    baseline = evaluation.baselines.get(WER.key, {}).get(score.part.subset)
    if baseline and baseline.value < _EASY_BASELINE_RATE / scale:
        return ""
    if words.units.sum() < _FEWEST_WORDS * scale or words.rate > _NEAR_PERFECT_RATE / scale:
        return ""
    units = "words" if language.spaces else "characters"
    return f"{score.part.name} has an error rate of {words.rate:.3f} over {int(words.units.sum()):,} {units}"


def _exact_on_long_clips(score: PartScore, language: Language) -> str:
    """A clip is long if the entry's own rate on its other clips would put several errors into it."""
    details: TableDetails = score.counts.details
    errors, words = details.words.values, details.words.units
    has_text = np.array(list(map(bool, details.cleaned)))
    is_wrong = (errors > 0) & (words > 0) & has_text
    if not is_wrong.any():
        return ""
    usual_rate = min(1.0, float(np.median(errors[is_wrong] / words[is_wrong])))
    lengths = words / _units_per_word(language)
    is_long = (lengths >= _SHORTEST_LONG_CLIP) & (lengths * usual_rate >= _EXPECTED_ERRORS)
    exact, long = int((errors[is_long] == 0).sum()), int(is_long.sum())
    if exact < max(_FEWEST_EXACT, _EXACT_SHARE * long):
        return ""
    return (
        f"{score.part.name} has {exact:,} of {long:,} long clips exact, and an error rate of {usual_rate:.2f} in others"
    )


class AsrInspector(Inspector):
    """Hashes the references' pairs of words once, for any number of entries."""

    def __init__(self, rules: AsrRules, reference: Reference) -> None:
        self._rules = rules
        self._reference = reference
        self._right_pairs = {}
        for code, clips in reference.subsets.items():
            self._right_pairs[code] = self._pairs(code, self._cleaned(code, clips))

    def _cleaned(self, code: str, texts: Texts) -> list[str]:
        return cleaned_texts(self._rules.languages[code], in_order_of(self._reference.subsets[code], texts))

    def _pairs(self, code: str, cleaned: Sequence[str]) -> NDArray[np.uint64]:
        spaced = cleaned if self._rules.languages[code].spaces else map(" ".join, cleaned)
        return np.unique(_word_pairs("\n".join(spaced)))

    def _errors(self, code: str, cleaned: Sequence[str]) -> ErrorHashes:
        """Of the pairs that a clip's reference lacks, keep the lowest hash (MinHash). A blank has none."""
        wrong = np.setdiff1d(self._pairs(code, cleaned), self._right_pairs[code], assume_unique=True)
        clips, lowest, counts = np.unique(wrong >> _HASH_BITS, return_index=True, return_counts=True)
        has_enough = counts >= _FEWEST_WRONG_PAIRS
        hashes = np.zeros(len(self._reference.subsets[code]), dtype=np.uint32)
        hashes[clips[has_enough]] = wrong[lowest[has_enough]].astype(np.uint32)
        return hashes

    def suspicious_share(self, subset: str) -> float:
        return super().suspicious_share(subset) if self._rules.languages[subset].spaces else _SHARED_CHARACTERS

    def baseline_errors(self, subset: str) -> ErrorHashes | None:
        texts = self._reference.baseline_texts.get(subset)
        return self._errors(subset, self._cleaned(subset, texts)) if texts else None

    def examine(self, evaluation: Evaluation) -> Evidence:
        errors = {}
        too_exact = {}
        for score in evaluation.parts:
            if not score.attempted:
                continue
            code = score.part.subset
            assert score.counts.details.cleaned, "examine an evaluation that was made without diagnostics"
            errors[score.part] = self._errors(code, score.counts.details.cleaned)
            language = self._rules.languages[code]
            if found := _near_perfect(score, evaluation, language) or _exact_on_long_clips(score, language):
                too_exact[code] = found
        if not too_exact:
            return Evidence(errors=errors)
        first = next(iter(too_exact.values()))
        words = f"Could the team have seen the references of {some(too_exact)}? {first}."
        return Evidence({Sign.TOO_EXACT: words}, errors)

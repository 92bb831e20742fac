"""One clip's transcription without each cause of lost points. docs/explore.md states the methods."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable
from itertools import accumulate, product
from math import inf
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from speechboard.core.metrics.causes import (
    BLANKS,
    HALF_SPACE,
    LOST_ENDINGS,
    OPTIONAL_MARKS,
    SPELLING,
    WORD_BOUNDARIES,
    Cause,
    Repaired,
    habit_repairs,
)
from speechboard.core.metrics.wer import Tokens
from speechboard.kinds.asr.challenge import AsrChallenge
from speechboard.kinds.asr.counts import AlreadyCleaned, tokens_of_each
from speechboard.kinds.asr.edition import CER, WER, Language

# Errors for each letter. Unrelated texts have about 0.8.
_ALIKE = 0.5
_UNRELATED = 0.7
_COARSE_STEPS = 16
_LAST_LETTERS = 25

_SHORTEST_ENDING_IN_WORDS = 5
_SHORTEST_ENDING_IN_CHARACTERS = 10


def _edges(tokens: Tokens) -> list[int]:
    """Return where each token starts, and the last ends, once they are joined without spaces."""
    return list(accumulate(map(len, tokens), initial=0))


def respelled(reference: Tokens, prediction: Tokens, fold: Callable[[str], str]) -> list[str]:
    """Give a prediction the reference's spelling wherever `fold` makes the two alike.

    A token that folds to nothing, such as a lone dash, is dropped from the prediction and copied from the reference.

    >>> respelled(["Ba", "ko", "Ti"], ["ba", "Mu", "ti"], str.lower)
    ['Ba', 'Mu', 'Ti']
    """
    both = "\n".join([*reference, *prediction])
    folded_text = fold(both)
    if folded_text == both:
        return list(prediction)
    folded = folded_text.split("\n")
    said, heard = folded[: len(reference)], folded[len(reference) :]
    said_words, heard_words = list(filter(None, said)), list(filter(None, heard))
    if Levenshtein.distance(said_words, heard_words) >= Levenshtein.distance(reference, prediction):
        return list(prediction)

    # Each place in the reference gets what will stand there. The last place is for words after its end.
    places = [[] if word else [token] for token, word in zip(reference, said, strict=True)] + [[]]
    said_at = [index for index, word in enumerate(said) if word] + [len(said)]
    own = [token for token, word in zip(prediction, heard, strict=True) if word]
    for run in Levenshtein.opcodes(said_words, heard_words):
        indexes, written = said_at[run.src_start : run.src_end], own[run.dest_start : run.dest_end]
        if run.tag == "equal":
            for index in indexes:
                places[index].append(reference[index])
        elif run.tag == "replace":
            for index, token in zip(indexes, written, strict=True):
                places[index].append(token)
        elif run.tag == "insert":
            places[said_at[run.src_start]] += written
    tokens = []
    for place in places:
        tokens += place
    return tokens


def respaced(reference: Tokens, prediction: Tokens) -> list[str]:
    """Give a prediction the reference's spaces wherever a run of its words has just the reference's letters.

    >>> respaced("ba ko timu sa".split(), "bako ti mu so".split())
    ['ba', 'ko', 'timu', 'so']
    """
    said_edges = _edges(reference)
    heard_edges = {edge: index for index, edge in enumerate(_edges(prediction))}
    words: list[str] = []
    done = 0
    for block in Levenshtein.editops("".join(reference), "".join(prediction)).as_matching_blocks():
        shift = block.b - block.a
        inside = range(bisect_left(said_edges, block.a), bisect_right(said_edges, block.a + block.size))
        if len(inside) < 2:
            continue
        shared = [index for index in inside if said_edges[index] + shift in heard_edges]
        if len(shared) < 2:
            continue
        first, last = shared[0], shared[-1]
        words += prediction[done : heard_edges[said_edges[first] + shift]]
        words += reference[first:last]
        done = heard_edges[said_edges[last] + shift]
    words += prediction[done:]
    return words


def with_half_spaces(reference: Tokens, prediction: Tokens) -> list[str]:
    """Give a prediction the reference's form of each word that has a half-space on one side and a space on the other.

    >>> with_half_spaces([f"ba{HALF_SPACE}ko", "ti", "mu"], ["ba", "ko", f"ti{HALF_SPACE}mu"])
    ['ba\\u200cko', 'ti', 'mu']
    """
    said, heard = f" {' '.join(reference)} ", f" {' '.join(prediction)} "
    if HALF_SPACE not in said and HALF_SPACE not in heard:
        return list(prediction)
    for word in dict.fromkeys([*reference, *prediction]):
        joined, parted = f" {word} ", f" {word.replace(HALF_SPACE, ' ')} "
        if joined in said:
            heard = heard.replace(parted, joined)
        elif parted in said:
            heard = heard.replace(joined, parted)
    return heard.split()


class Parting(NamedTuple):
    """How many tokens of each text lie before the place where a prediction stops following its reference."""

    said: int
    heard: int


def _best_parting(reference: Tokens, prediction: Tokens) -> Parting:
    """Find the two starts that are most alike, by a coarse search over equal lengths and then ever finer steps."""
    said, heard = "".join(reference), "".join(prediction)
    said_edges, heard_edges = _edges(reference), _edges(prediction)

    known: dict[tuple[int, int], float] = {}  # the search comes back to many places

    def likeness(cuts: tuple[int, int]) -> float:
        if cuts in known:
            return known[cuts]
        said_cut, heard_cut = cuts
        if not (0 <= said_cut <= len(reference) and 0 <= heard_cut <= len(prediction)):
            return -inf
        said_end, heard_end = said_edges[said_cut], heard_edges[heard_cut]
        known[cuts] = _ALIKE * (said_end + heard_end) / 2 - Levenshtein.distance(said[:said_end], heard[:heard_end])
        return known[cuts]

    step = max(1, len(reference) // _COARSE_STEPS)
    coarse = [(cut, bisect_right(heard_edges, said_edges[cut]) - 1) for cut in range(0, len(said_edges), step)]
    best = max(coarse, key=likeness)
    while step:
        moves = product((0, step, -step), repeat=2)
        better = max([(best[0] + down, best[1] + across) for down, across in moves], key=likeness)
        if better == best:
            step //= 2
        best = better
    return Parting(*best)


def lost_ending(reference: Tokens, prediction: Tokens, shortest: int) -> Parting | None:
    """Find where a prediction stops, or goes on with unrelated text, at least `shortest` tokens before the end.

    A prediction that is wrong from its first words has lost no ending, nor has one that ends as its reference does.

    >>> lost_ending("bako timu salane dorifu mikalo".split(), "bako tima".split(), shortest=3)
    Parting(said=2, heard=2)
    """
    if len(reference) <= shortest or Levenshtein.distance(reference, prediction) < shortest:
        return None
    said_last, heard_last = "".join(reference)[-_LAST_LETTERS:], "".join(prediction)[-_LAST_LETTERS:]
    if Levenshtein.normalized_distance(said_last, heard_last) < _ALIKE:
        return None
    parting = _best_parting(reference, prediction)
    ending, rambling = reference[parting.said :], prediction[parting.heard :]
    if len(ending) < shortest or not parting.said:
        return None
    if rambling and parting.said < shortest:
        return None
    is_unrelated = Levenshtein.normalized_distance("".join(ending), "".join(rambling)) >= _UNRELATED
    return parting if is_unrelated else None


def _written(language: Language, words: Tokens) -> str:
    return AlreadyCleaned(" ".join(words) if language.spaces else "".join(words))


def _without_lost_ending(language: Language, said: Tokens, heard: Tokens) -> Repaired | None:
    """The ending is added, so that it has no errors, and is then left out of the reference's length."""
    shortest = _SHORTEST_ENDING_IN_WORDS if language.spaces else _SHORTEST_ENDING_IN_CHARACTERS
    parting = lost_ending(said, heard, shortest)
    if parting is None:
        return None
    start, ending = heard[: parting.heard], said[parting.said :]
    whole = _written(language, [*start, *ending])
    characters = len(whole) - len(_written(language, start))
    return Repaired(whole, {WER.key: len(ending), CER.key: characters})


def repairs(challenge: AsrChallenge, subset: str, reference: str, prediction: str) -> dict[Cause, Repaired]:
    """Repair a transcription once for each cause that it shows."""
    language = challenge.rules.languages[subset]
    said, heard = tokens_of_each(language, [reference, prediction])
    errors = Levenshtein.distance(said, heard)
    if not errors:
        return {}
    if not heard:
        return {BLANKS: Repaired(reference, {WER.key: len(said), CER.key: len(_written(language, said))})}

    found = habit_repairs(prediction)
    rewritten: dict[Cause, list[str]] = {habit: respelled(said, heard, habit.repair) for habit in SPELLING}
    if language.spaces:
        rewritten[OPTIONAL_MARKS] = with_half_spaces(said, rewritten[OPTIONAL_MARKS])
        rewritten[WORD_BOUNDARIES] = respaced(said, heard)
    for cause, words in rewritten.items():
        if words != heard and Levenshtein.distance(said, words) < errors:
            found[cause] = Repaired(_written(language, words))
    if completed := _without_lost_ending(language, said, heard):
        found[LOST_ENDINGS] = completed
    return found

"""Each clip's transcription without each cause of lost points. docs/explore.md states the methods."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import accumulate, chain, compress, count, product
from math import inf
from operator import ne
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
    Habit,
    Repaired,
    Repairs,
    habit_repairs,
)
from speechboard.core.metrics.wer import Tokens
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
    heard_edges = dict(zip(_edges(prediction), count()))
    words: list[str] = []
    done = 0
    for block in Levenshtein.editops("".join(reference), "".join(prediction)).as_matching_blocks():
        start, shift = block.a, block.b - block.a
        first, last = bisect_left(said_edges, start), bisect_right(said_edges, start + block.size) - 1
        # Narrow the run to where both texts have a space.
        while first < last and said_edges[first] + shift not in heard_edges:
            first += 1
        while first < last and said_edges[last] + shift not in heard_edges:
            last -= 1
        if first < last:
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


def _words_changed_by(habit: Habit, vocabulary: list[str]) -> set[str]:
    folded = habit.repair("\n".join(vocabulary)).split("\n")
    return set(compress(vocabulary, map(ne, vocabulary, folded)))


def _rewritings(
    language: Language, said: Tokens, heard: Tokens, changed_words: Mapping[Habit, set[str]]
) -> dict[Cause, list[str]]:
    """Rewrite a transcription's words once for each habit of spelling or spacing that could matter to them."""
    rewritten: dict[Cause, list[str]] = {}
    for habit, changed in changed_words.items():
        if changed.isdisjoint(said) and changed.isdisjoint(heard):
            continue
        rewritten[habit] = respelled(said, heard, habit.repair)
        if habit is OPTIONAL_MARKS and language.spaces:
            rewritten[habit] = with_half_spaces(said, rewritten[habit])
    if language.spaces:
        rewritten[WORD_BOUNDARIES] = respaced(said, heard)
    return rewritten


def repairs(language: Language, references: Sequence[str], predictions: Sequence[str]) -> Iterator[Repairs]:
    """Repair each transcription once for each cause that it shows."""
    all_said, all_heard = list(tokens_of_each(language, references)), list(tokens_of_each(language, predictions))
    # Most clips have no word that a habit of spelling would change, and one look at the vocabulary shows which.
    vocabulary = list(set(chain(*all_said, *all_heard)))
    changed_words = {habit: _words_changed_by(habit, vocabulary) for habit in SPELLING}
    for reference, prediction, said, heard in zip(references, predictions, all_said, all_heard, strict=True):
        errors = Levenshtein.distance(said, heard)
        if not errors:
            yield {}
            continue
        if not heard:
            yield {BLANKS: Repaired(reference, {WER.key: len(said), CER.key: len(_written(language, said))})}
            continue
        found = habit_repairs(prediction)
        for cause, words in _rewritings(language, said, heard, changed_words).items():
            if words != heard and Levenshtein.distance(said, words) < errors:
                found[cause] = Repaired(_written(language, words))
        if completed := _without_lost_ending(language, said, heard):
            found[LOST_ENDINGS] = completed
        yield found

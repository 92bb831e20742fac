"""`wer` and `cer` of plain texts, with no challenge and no files."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from speechboard.core.files.documents import Document
from speechboard.core.metrics.cleaning import CleaningSteps, clean_each
from speechboard.core.metrics.cleaning_keys import GivenCleaning, as_stated, read_cleaning
from speechboard.core.metrics.scripts import lacks_word_boundaries
from speechboard.core.metrics.wer import Tokens, edit_distances
from speechboard.core.problems import Problem, Refused, SetupError, organiser_input, some

GivenTexts = str | Iterable[str] | Mapping[str, str]

_PAIRS_AT_ONCE = 100  # so that few lists of words are alive at a time


def _paired_by_clip(references: Mapping[Any, Any], predictions: Mapping[Any, Any]) -> list[Any]:
    if predictions.keys() <= references.keys():
        return [predictions.get(name, "") for name in references]
    from speechboard.core.files.names import KnownNames

    known = KnownNames(list(map(str, references)))
    clips = {name: known.find(str(name)) for name in predictions}
    if unknown := [str(name) for name, clip in clips.items() if clip is None]:
        raise Refused(
            Problem(
                "predictions", f"the references lack {some(unknown)}", "use the references' keys", code="unknown-id"
            )
        )
    by_clip = {clip: predictions[name] for name, clip in clips.items()}
    if len(by_clip) < len(predictions):
        raise Refused(Problem("predictions", "two of its keys name the same clip", "keep one", code="duplicate-id"))
    return [by_clip.get(str(name), "") for name in references]


def _has_names(labels: Any) -> bool:
    """Tell whether a pandas index names its rows, and doesn't just number them."""
    if all(name is not None for name in labels.names):  # as after set_index("audio_id")
        return True
    levels = [labels.get_level_values(level) for level in range(labels.nlevels)]
    return all(isinstance(label, str) for level in levels for label in level)


def _pair_by_position_only(first: list[Any], second: list[Any]) -> bool:
    """Tell whether two columns' row numbers offer no other pairing than their order does."""
    if list(range(len(first))) in (first, second):  # a new column, beside one that was filtered or sampled
        return set(first) != set(second)
    shared = set(first) & set(second)
    return all(one == other or not {one, other} & shared for one, other in zip(first, second, strict=True))


def _by_label(references: Any, predictions: Any) -> tuple[Any, Any]:
    """Pair two pandas columns by label if both name their rows. Refuse row numbers that contradict their order."""
    if not (hasattr(references, "reindex") and hasattr(predictions, "reindex")):
        return references, predictions
    if references.index.equals(predictions.index):
        return references, predictions
    if _has_names(references.index) and _has_names(predictions.index):
        if references.index.is_unique and predictions.index.is_unique:
            return references.to_dict(), predictions.to_dict()
        cause = "its labels repeat, and aren't in the references' order"
        raise Refused(
            Problem(
                "predictions",
                cause,
                "give each row its own label, or give two lists in one order",
                code="ambiguous-pairing",
            )
        )
    if len(references) == len(predictions) and not _pair_by_position_only([*references.index], [*predictions.index]):
        cause = "it has the references' row numbers in another order, so rows could pair by position or by number"
        fix = "give .tolist() of both to pair by position, or .to_dict() of both to pair by number"
        raise Refused(Problem("predictions", cause, fix, code="ambiguous-pairing"))
    return references, predictions


def _check_type(given: object, argument: str) -> None:
    """A table would give its headings as the texts, and a set has no order."""
    if not isinstance(given, Iterable) or isinstance(given, set | frozenset) or getattr(given, "ndim", 1) > 1:
        fix = 'give a list of texts, a dict of them by clip, or one column such as table["sentence"]'
        raise SetupError(Problem(argument, f"it is a {type(given).__name__}", fix, code="wrong-type"))


def _paired(references: GivenTexts, predictions: GivenTexts) -> tuple[list[str], list[str]]:
    _check_type(references, "references")
    _check_type(predictions, "predictions")
    references, predictions = _by_label(references, predictions)
    if isinstance(references, Mapping) != isinstance(predictions, Mapping):
        raise SetupError(
            Problem("references", "only one side is a mapping", "give two lists, or two mappings", code="wrong-type")
        )
    if isinstance(references, Mapping) and isinstance(predictions, Mapping):
        said, heard = list(references.values()), _paired_by_clip(references, predictions)
    else:
        said = [references] if isinstance(references, str) else list(references)
        heard = [predictions] if isinstance(predictions, str) else list(predictions)
    if len(said) != len(heard):
        cause = f"there are {len(heard):,}, for {len(said):,} references"
        raise Refused(
            Problem(
                "predictions",
                cause,
                'give one for each reference, and "" for one that failed',
                code="different-lengths",
            )
        )
    if not all(issubclass(kind, str) for kind in set(map(type, said))):
        raise SetupError(
            Problem("references", "not all of them are text", "give each as one string", code="wrong-type")
        )
    if not all(issubclass(kind, str) for kind in set(map(type, heard))):
        raise Refused(
            Problem(
                "predictions", "not all of them are text", 'give each as one string, or "" if blank', code="wrong-type"
            )
        )
    return said, heard


def _cleaning(normalise: GivenCleaning, language: str) -> CleaningSteps:
    with organiser_input():
        stated = as_stated(normalise, "normalise")
        cleaning = read_cleaning(stated, Document("The cleaning", None, {}), ("normalise",))
    return replace(cleaning, language=language)


def _tokens(texts: list[str], cleaning: CleaningSteps, joiner: str | None) -> Iterable[Tokens]:
    if joiner is None:
        cleaned = texts if cleaning.name == "none" else clean_each(texts, cleaning, single_spaces=False)
        return map(str.split, cleaned)
    return [text.replace(" ", joiner) for text in clean_each(texts, cleaning)]


def _error_rate(said: list[str], heard: list[str], cleaning: CleaningSteps, joiner: str | None = None) -> float:
    """Count words, or with a `joiner` the characters of the words that it joins."""
    errors = units = 0
    for start in range(0, len(said), _PAIRS_AT_ONCE):
        references = list(_tokens(said[start : start + _PAIRS_AT_ONCE], cleaning, joiner))
        predictions = _tokens(heard[start : start + _PAIRS_AT_ONCE], cleaning, joiner)
        errors += sum(edit_distances(references, predictions))
        units += sum(map(len, references))
    if not units:
        raise SetupError(
            Problem(
                "references", "no word is left after cleaning", "give references with words", code="empty-reference"
            )
        )
    return errors / units


def wer(
    *,
    references: GivenTexts,
    predictions: GivenTexts,
    normalise: GivenCleaning = "default",
    spaces: bool | None = None,
    language: str = "",
) -> float:
    """Return the word error rate: all errors over all reference words, after cleaning both sides.

    Give two lists of equal length, or two mappings by clip, in which a missing prediction is blank.
    Two pandas columns pair like mappings if both name their rows, and row numbers in two orders are refused.
    `normalise` is "default" (the steps of the 2025 task), "lowercase", "unicode", "none" for jiwer's numbers,
    a list of steps as in a challenge file, or a function. `language` is a code such as "tr", for its rules of case.
    `spaces=False` counts characters without white space, for a language such as Thai.

    >>> wer(references=["a b c d", "e"], predictions=["a b c d", "x"])
    0.2
    """
    if spaces is not None and spaces is not True:
        return cer(
            references=references, predictions=predictions, normalise=normalise, spaces=spaces, language=language
        )
    said, heard = _paired(references, predictions)
    cleaning = _cleaning(normalise, language)
    if spaces is None and cleaning.name != "none" and lacks_word_boundaries(said, cleaning):
        cause = "they are written without spaces, so counting their words means nothing"
        raise SetupError(
            Problem(
                "references",
                cause,
                "give spaces=False, add the step split_han, or give spaces=True if they are split into words",
                code="unspaced-script",
            )
        )
    return _error_rate(said, heard, cleaning)


def cer(
    *,
    references: GivenTexts,
    predictions: GivenTexts,
    normalise: GivenCleaning = "default",
    spaces: bool = True,
    language: str = "",
) -> float:
    """Return the character error rate of the cleaned words joined by single spaces. The arguments are those of `wer`.

    >>> cer(references="ab cd", predictions="ab, cx")
    0.2
    """
    if not isinstance(spaces, bool):
        raise SetupError(Problem("spaces", f"it is a {type(spaces).__name__}", "give True or False", code="wrong-type"))
    said, heard = _paired(references, predictions)
    return _error_rate(said, heard, _cleaning(normalise, language), joiner=" " if spaces else "")

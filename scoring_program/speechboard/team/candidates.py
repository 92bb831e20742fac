"""`Scorer.score_items`: candidates one by one, for rewards and best-of-n. Its cost is that of the candidates alone."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

from speechboard.core.counts import Counter
from speechboard.core.files.names import name_key, quotable
from speechboard.core.files.text import without_surrogates
from speechboard.core.problems import Problem, Refused, SetupError, some


def _listed(given: Iterable[Any], argument: str) -> list[Any]:
    if isinstance(given, str | bytes | dict | set) or not isinstance(given, Iterable):
        cause = f"it is a {type(given).__name__}"
        raise SetupError(Problem(argument, cause, "give a list with one for each candidate", code="wrong-type"))
    return list(given)


class CandidateScorer:
    """Scores any texts for any of a reference's items."""

    def __init__(self, counter: Counter, names_languages: bool) -> None:
        self._counter = counter
        self._reference = counter.reference
        self._names_languages = names_languages

    @cached_property
    def _subsets_by_name(self) -> dict[str, list[str]]:
        subsets: dict[str, list[str]] = {}
        for subset, texts in self._reference.subsets.items():
            for name in texts:
                subsets.setdefault(name, []).append(subset)
        return subsets

    def _item(self, given: str) -> tuple[str, str]:
        """Return the subset and the name that an id stands for."""
        subsets = self._subsets_by_name.get(given) or self._reference.subsets_by_key.get(name_key(given), [])
        if len(set(subsets)) > 1:
            cause = f"{quotable(given)} is an id in each of {some(subsets)}"
            raise Refused(Problem("ids", cause, "make a Scorer for each, with languages=", code="ambiguous-id"))
        name = self._reference.names[subsets[0]].find(given) if subsets else None
        if name is None:
            cause = f"the reference lacks {quotable(given)}"
            raise Refused(Problem("ids", cause, "use the ids of the scorer's reference", code="unknown-id"))
        return subsets[0], name

    def rows(self, ids: Iterable[Any], texts: Iterable[Any]) -> list[dict[str, Any]]:
        """Return a row for each candidate, in order. Anything that isn't text is a blank one."""
        names, candidates = _listed(ids, "ids"), _listed(texts, "texts")
        if len(names) != len(candidates):
            cause = f"there are {len(candidates):,}, for {len(names):,} ids"
            raise Refused(Problem("texts", cause, "give an id for each text", code="different-lengths"))
        if any(isinstance(text, list | tuple | dict | bytes) for text in candidates):
            fix = "give each as one string, or None for one that failed"
            raise Refused(Problem("texts", "not all of them are text", fix, code="wrong-type"))
        by_subset: dict[str, list[tuple[int, str, str]]] = {}
        for place, (given, text) in enumerate(zip(names, candidates, strict=True)):
            subset, name = self._item(str(given))
            by_subset.setdefault(subset, []).append(
                (place, name, without_surrogates(text) if isinstance(text, str) else "")
            )
        rows: list[dict[str, Any]] = [{} for _ in names]
        for subset, own in by_subset.items():
            places, own_names, own_texts = zip(*own, strict=True)
            language = {"language": subset} if self._names_languages else {}
            for place, figures in zip(places, self._counter.score_items(subset, own_names, own_texts), strict=True):
                rows[place] = {"id": names[place], **language, **figures}
        return rows

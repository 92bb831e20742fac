"""Notes scored the way BeTraC's harness goes about it, and ROUGE by itself. Each prints a score and its own seconds."""

import json
import re
import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import fmean

from speechboard.kinds.notes.concepts import KEYWORDS

Pairs = list[tuple[str, str]]


def their_rouge() -> Callable[[Pairs], float]:
    """Return a scorer that uses rouge-score."""
    from rouge_score.rouge_scorer import RougeScorer

    scorer = RougeScorer(["rouge2", "rouge3", "rougeL"])
    return lambda pairs: fmean(sum(each.fmeasure for each in scorer.score(*pair).values()) for pair in pairs)


def our_rouge() -> Callable[[Pairs], float]:
    """Return a scorer that uses speechboard's ROUGE."""
    from speechboard.kinds.notes.rouge import rouge

    return lambda pairs: fmean(sum(each.f1 for each in rouge(*pair).values()) for pair in pairs)


def harness(model: str) -> Callable[[Pairs], float]:
    """Return a scorer that runs the whole pipeline a note at a time, each keyword by itself, and rouge-score."""
    import spacy

    pipeline, rouge = spacy.load(model), their_rouge()
    patterns = [(key, re.compile(rf"\b{re.escape(word)}\b")) for key, words in KEYWORDS.items() for word in words]

    def concepts(note: str) -> set[str]:
        text = note.lower().strip()
        return {key for key, pattern in patterns if pattern.search(text)} | {each.text for each in pipeline(text).ents}

    def f1(wanted: set[str], found: set[str]) -> float:
        precision, recall = (len(wanted & found) / (len(side) + 1e-6) for side in (found, wanted))
        return 2 * precision * recall / (precision + recall + 1e-6)

    def score(pairs: Pairs) -> float:
        rouge(pairs)
        return fmean(f1(concepts(reference), concepts(note)) for reference, note in pairs)

    return score


def main(method: str, reference: str, submission: str, model: str = "") -> None:
    """Print one method's score, and the seconds that it took after loading."""
    sides = (
        [json.loads(line)["summary"] for line in Path(path).read_text().splitlines()]
        for path in (reference, submission)
    )
    pairs = [(wanted, found) for wanted, found in zip(*sides, strict=True)]
    score = harness(model) if method == "harness" else {"theirs": their_rouge, "ours": our_rouge}[method]()
    started = time.perf_counter()
    print(score(pairs), time.perf_counter() - started)


if __name__ == "__main__":
    main(*sys.argv[1:])

"""One function of a library, on texts in memory. It prints a score, and the median seconds of its calls."""

import sys
import timeit
import zipfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean, median

_CALLS, _ENOUGH_SECONDS = 25, 2
Call = Callable[[], float]


@dataclass
class Texts:
    """An upload beside its references, as lists and as the mapping that a `Scorer` takes."""

    reference: str
    ids: list[str] = field(default_factory=list)
    said: list[str] = field(default_factory=list)
    heard: list[str] = field(default_factory=list)
    mapping: dict[str, dict[str, dict[str, str]]] = field(default_factory=dict)


def _table(data: bytes) -> dict[str, str]:
    rows = (line.split("\t") for line in data.decode().splitlines()[1:])
    return {row[0]: row[1] for row in rows}


def read_texts(submission: Path, reference: Path) -> Texts:
    """Read an upload whose tables list the clips in the references' order."""
    texts = Texts(str(reference))
    with zipfile.ZipFile(submission) as upload:
        for name in map(Path, upload.namelist()):
            heard = _table(upload.read(str(name)))
            texts.mapping.setdefault(name.parent.name, {})[name.stem] = heard
            texts.ids += heard
            texts.heard += heard.values()
            texts.said += _table((reference / name.name).read_bytes()).values()
    return texts


def _werx(texts: Texts) -> Call:
    import werx

    return lambda: werx.wer(texts.said, texts.heard)


def _evaluatio(texts: Texts) -> Call:
    from evaluatio.metrics.wer import word_error_rate

    return lambda: word_error_rate(texts.said, texts.heard)


def _jiwer(texts: Texts) -> Call:
    import jiwer

    from benchmarks.peer_asr import clean

    return lambda: jiwer.wer(list(map(clean, texts.said)), list(map(clean, texts.heard)))


def _wer(texts: Texts) -> Call:
    import speechboard

    return lambda: speechboard.wer(references=texts.said, predictions=texts.heard)


def _steps(texts: Texts) -> Call:
    import speechboard

    steps: list[str | dict[str, str]] = ["unicode", {"replace": "ŋ", "with": "ng"}, "drop_marks"]
    return lambda: speechboard.wer(references=texts.said, predictions=texts.heard, normalise=steps)


def _scorer(texts: Texts) -> Call:
    import speechboard

    scorer = speechboard.Scorer("asr", reference=texts.reference, normalise="none")
    return lambda: scorer.score(texts.mapping).scores["task1_wer"]


def _items(texts: Texts) -> Call:
    import speechboard

    scorer = speechboard.Scorer("asr", reference=texts.reference)

    def pooled_rate() -> float:
        rows = scorer.score_items(texts.ids, texts.heard)
        return float(rows["errors"].sum() / rows["words"].sum())

    return pooled_rate


def _task1(prepare: Callable[[Texts], Call], texts: Texts) -> float:
    """Return the score that a `Scorer` gives, by a library that knows no languages."""
    rates = []
    for code, heard in texts.mapping["multilingual-general"].items():
        said = _table(Path(texts.reference, f"{code}.tsv").read_bytes())
        rates.append(prepare(Texts("", said=list(said.values()), heard=list(heard.values())))())
    return fmean(rates)


_COMPILED = {"werx": _werx, "evaluatio": _evaluatio}
_FUNCTIONS = _COMPILED | {"jiwer": _jiwer, "wer": _wer, "steps": _steps, "scorer": _scorer, "items": _items}


def main(name: str, submission: str, reference: str) -> None:
    texts = read_texts(Path(submission), Path(reference))
    call = _FUNCTIONS[name](texts)
    score = call()  # untimed, since the first call imports and prepares
    seconds: list[float] = []
    while len(seconds) < _CALLS and sum(seconds) < _ENOUGH_SECONDS:
        seconds.append(timeit.timeit(call, setup="gc.enable()", number=1))
    print(_task1(_COMPILED[name], texts) if name in _COMPILED else score, median(seconds))


if __name__ == "__main__":
    main(*sys.argv[1:])

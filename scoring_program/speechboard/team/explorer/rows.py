"""The items of one part, as finished JSON for the page and finished lines of items.csv.

A worker process writes a part and returns only bytes, so a run never holds an object for every item.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import chain, islice
from typing import NamedTuple

import msgspec
from rapidfuzz.distance import Levenshtein

from speechboard.core.metrics.causes import WRONG_ROWS
from speechboard.core.metrics.scripts import writing_direction
from speechboard.core.pages.grid import csv_lines
from speechboard.core.problems import printable
from speechboard.core.tasks import Part
from speechboard.team.explorer.audio import audio_address
from speechboard.team.explorer.findings import Exploration, Item, Prediction
from speechboard.team.explorer.views import ItemView, Mistake, Piece

_COMMONEST = 12  # of each kind of mistake, in each part
_DECIMALS = 6  # of the figures in both files
_COST_DECIMALS = 4
_ITEMS_AT_ONCE = 500
_WORDS_FOR_DIRECTION = 20
_LINE_BREAKS = re.compile(r"\r\n|[\r\n\t]")

Json = dict[str, object]


class WrittenPart(NamedTuple):
    """One part's share of both files."""

    json: bytes
    csv: bytes


def shown(text: str) -> str:
    """Keep a text's lines, and turn its control characters and direction overrides into a sign."""
    if text.isprintable():
        return text
    lines = text.replace("\t", " ").replace("\r\n", "\n").replace("\r", "\n").split("\n")
    return "\n".join(map(printable, lines))


def page_json(value: object) -> bytes:
    """Write JSON in which no text can close the element that holds it."""
    return msgspec.json.encode(value).replace(b"<", rb"\u003c")


@lru_cache(maxsize=20_000)  # rounding is slow, and a clip's rates are ratios of small numbers
def _rounded(figure: float | None, decimals: int = _DECIMALS) -> float | None:
    """Round a figure as both files give it. A whole number loses its decimal point."""
    if not isinstance(figure, float):
        return figure
    near = round(float(figure), decimals)
    return int(near) if near.is_integer() else near


def _csv_row(row: list[object]) -> list[object]:
    """Round a row's figures, and put each of its texts on one line."""
    for place, cell in enumerate(row):
        if isinstance(cell, float):
            row[place] = _rounded(cell)
        elif isinstance(cell, str) and not cell.isprintable():
            row[place] = _LINE_BREAKS.sub(" ", cell)
    return row


def _pieces(pieces: Sequence[Piece]) -> list[tuple[str, str]]:
    return [(shown(piece.text), piece.mark) for piece in pieces if piece.text]


def _direction(reference: str, prediction: str) -> str:
    """Return the direction of the reference's words or, if it has none, of the output's."""
    text = reference if reference.strip() else prediction
    return "ltr" if text.isascii() else writing_direction(text.split(maxsplit=_WORDS_FOR_DIRECTION))


def _changed_spans(words: Sequence[str], repaired: Sequence[str]) -> list[int]:
    """Return the start and end of each stretch of words that a repair changes. A stretch that it adds is empty."""
    bounds: list[int] = []
    for operation, start, end, _, _ in Levenshtein.opcodes(words, repaired).as_list():
        if operation == "equal":
            continue
        if bounds and bounds[-1] == start:
            bounds[-1] = end
        else:
            bounds += [start, end]
    return bounds


def _causes(exploration: Exploration, part: Part, predictions: Sequence[Prediction]) -> Iterator[Json]:
    """Yield each prediction's causes: what each costs the item, followed by the bounds of the words that it touches."""
    texts = []
    for prediction in predictions:
        if prediction.causes:
            texts.append(prediction.text)
        for key, touch in prediction.causes.items():
            # A text in the wrong row is at fault as a whole, so none of its words is marked.
            texts.append(prediction.text if key == WRONG_ROWS.key else touch.repaired)
    split = iter(exploration.explorer.words(part, texts))
    for prediction in predictions:
        words = next(split) if prediction.causes else ()
        causes: Json = {}
        for key, touch in prediction.causes.items():
            causes[key] = [_rounded(touch.points, _COST_DECIMALS), *_changed_spans(words, next(split))]
        yield causes


def _if_changed(cleaned: str, written: str) -> str | None:
    return None if cleaned == written else shown(cleaned)


def _prediction(exploration: Exploration, item: Item, prediction: Prediction, causes: Json) -> list[object]:
    """Return text, direction, figures, faults and causes; then cleaned text and steps; then concepts and marked texts.

    The values go by position, since their names would be a sixth of the page. The faults are one bit each.
    """
    view, alignment = prediction.view, prediction.view.alignment
    texts = (alignment.reference, alignment.prediction) if alignment else (item.reference, prediction.text)
    faults = sum(1 << place for place, fault in enumerate(exploration.faults) if fault in view.faults)
    figures = list(map(_rounded, view.figures))
    values = [shown(prediction.text), _direction(*texts), figures, faults, causes]
    if alignment:
        values += [_if_changed(alignment.prediction, prediction.text), alignment.steps]
    elif view.marking:
        lists = {key: list(map(shown, labels)) for key, labels in view.lists.items()}
        values += [None, None, lists, _pieces(view.marking.reference), _pieces(view.marking.prediction)]
    return values


def _item(exploration: Exploration, item: Item, causes: Sequence[Json]) -> list[object]:
    """Return name, reference, cleaned reference, address of the audio, and each system's prediction."""
    alignment = item.predictions[0].view.alignment
    cleaned = _if_changed(alignment.reference, item.reference) if alignment else None
    recording = (exploration.recordings or {}).get((item.part.subset, item.name))
    audio = audio_address(recording, exploration.folder) if recording else None
    predictions = [_prediction(exploration, item, *each) for each in zip(item.predictions, causes, strict=True)]
    return [shown(item.name), shown(item.reference), cleaned, audio, predictions]


def _commonest(counts: Counter[Mistake]) -> list[Mistake]:
    listed: Counter[str] = Counter()
    mistakes = []
    for mistake, _ in counts.most_common():
        if listed[mistake[0]] < _COMMONEST:
            listed[mistake[0]] += 1
            mistakes.append(mistake)
    return mistakes


def _confusions(system: int, views: Sequence[ItemView]) -> list[Json]:
    """Return a system's commonest mistakes, each with the positions of its items, costliest first."""
    counts = Counter(chain.from_iterable(view.mistakes for view in views))
    wordings: dict[str, Sequence[str]] = {}
    for view in views:
        wordings |= view.wordings
    costs: dict[Mistake, dict[int, float]] = {mistake: defaultdict(float) for mistake in _commonest(counts)}
    for position, view in enumerate(views):
        for mistake in filter(costs.__contains__, view.mistakes):
            costs[mistake][position] += view.mistake_costs.get(mistake[0], 1)
    confusions: list[Json] = []
    for (fault, reference, prediction), by_position in costs.items():
        confusions.append(
            {
                "system": system,
                "fault": fault,
                "reference": shown(reference),
                "prediction": shown(prediction),
                "wordings": list(map(shown, wordings.get(reference or prediction, ()))),
                "count": counts[fault, reference, prediction],
                "items": sorted(by_position, key=by_position.__getitem__, reverse=True),
            }
        )
    return confusions


def _rows_json(exploration: Exploration, part: Part, items: Sequence[Item]) -> bytes:
    """Return some items' rows for the page, with commas between them."""
    causes = []
    for system in range(len(exploration.systems)):
        causes.append(_causes(exploration, part, [item.predictions[system] for item in items]))
    rows = [_item(exploration, item, own_causes) for item, *own_causes in zip(items, *causes, strict=True)]
    return page_json(rows)[1:-1]


def write_part(exploration: Exploration, part: Part) -> WrittenPart:
    """Describe each item of one part, for the page and for items.csv."""
    rows, lines = [], []
    views: list[list[ItemView]] = [[] for _ in exploration.systems]  # for their mistakes
    remaining = exploration.items_of(part)
    while items := list(islice(remaining, _ITEMS_AT_ONCE)):
        rows.append(_rows_json(exploration, part, items))
        lines.append(csv_lines(map(_csv_row, exploration.table_rows(items))))
        for system, own_views in enumerate(views):
            own_views += [item.predictions[system].view._replace(figures=(), alignment=None) for item in items]
    confusions = []
    for system, own_views in enumerate(views):
        confusions += _confusions(system, own_views)
    views.clear()
    return WrittenPart(b'{"rows":[%b],"confusions":%b}' % (b",".join(rows), page_json(confusions)), b"".join(lines))

"""The three files that scripts written for btc-eval read."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

from speechboard.core.challenge import Files
from speechboard.core.evaluator import Evaluation
from speechboard.core.files.text import json_bytes, json_lines
from speechboard.core.metrics.statistics import interval
from speechboard.core.report import Report
from speechboard.kinds.notes.counts import NoteScore
from speechboard.kinds.notes.edition import NOTES
from speechboard.kinds.notes.entities import EntityModel
from speechboard.kinds.notes.records import HARNESS_FILES

_THEIR_NAMES = {"rouge2": "rouge2_f", "rouge3": "rouge3_f", "rougeL": "rougeL_f", "words": "mean_pred_words"}


def _concept_row(score: NoteScore) -> dict[str, Any]:
    return {
        "id": score.id,
        **score.overlaps["concept"]._asdict(),
        "ref_count": len(score.reference_concepts),
        "hyp_count": len(score.concepts),
        "overlap_count": len(score.reference_concepts & score.concepts),
    }


def _rouge_values(score: NoteScore) -> dict[str, float]:
    values = {}
    for name in ("rouge2", "rouge3", "rougeL"):
        for letter, value in zip("fpr", score.overlaps[name], strict=True):
            values[f"{name}_{letter}"] = value
    return values


def _means(rows: list[dict[str, float]]) -> dict[str, float]:
    means = {}
    for key in rows[0]:
        means[key] = fmean(row[key] for row in rows)
    return means


def _matcher(model: EntityModel | None) -> str:
    if not model:
        return "mesh-only (not official)"
    return "open-medical" if model.is_official else f"open-medical ({model.label}, not official)"


def harness_files(evaluation: Evaluation, report: Report, model: EntityModel | None) -> Files:
    """Return the three files. They have every metric, whichever the challenge's tasks use."""
    (part,), submission = evaluation.parts, evaluation.submission
    scores: Sequence[NoteScore] = part.counts.details
    rouge = list(map(_rouge_values, scores))
    # The harness counts other white space, such as a no-break space, as characters.
    characters = sum(len(note) - sum(map(note.count, " \t\n")) for note in submission.parts[NOTES].values())
    summary: dict[str, Any] = {
        "team": submission.team,
        "system": submission.system,
        "split": evaluation.reference.manifest.split,
        "num_dialogs": len(scores),
        "matcher": _matcher(model),
        "use_scispacy": bool(model and model.is_official),
        "use_stemmer": False,
        "official": bool(model and model.is_official),
        "notice": report.notice,
        "signature": report.signature,
        **_means(rouge),
        "mean_pred_chars": characters / len(scores),
    }
    for metric, rate in part.rates.items():
        name = _THEIR_NAMES.get(metric, metric)
        assert rate.samples is not None
        low, high = interval(rate.samples)
        summary |= {name: rate.value, f"{name}_bci_lo": low, f"{name}_bci_hi": high}
    contents = (
        json_bytes(summary),
        json_lines(list(map(_concept_row, scores))),
        json_lines([{"id": score.id, **row} for score, row in zip(scores, rouge, strict=True)]),
    )
    return dict(zip(HARNESS_FILES, contents, strict=True))

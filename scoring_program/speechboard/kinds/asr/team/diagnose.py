"""The private part of an ASR report: each table's worst clips, aligned."""

import heapq
from dataclasses import dataclass
from itertools import islice

from speechboard.core.counts import PartScore
from speechboard.core.evaluator import Evaluation
from speechboard.core.metrics.scripts import writing_direction
from speechboard.kinds.asr.counts import TableDetails, tokens
from speechboard.kinds.asr.edition import Language
from speechboard.kinds.asr.team.alignment import AlignedWord, align

_WORST_CLIPS = 5
_SHOWN_WORDS = 150
_SHOWN_LETTERS = 60


@dataclass(frozen=True)
class WorstClip:
    """One clip, with the start of its alignment."""

    name: str
    errors: int
    words: int
    alignment: list[AlignedWord]
    is_cut: bool

    @property
    def direction(self) -> str:
        """That of the reference's words."""
        return writing_direction([word.reference for word in self.alignment if word.reference])


@dataclass(frozen=True)
class TableDiagnosis:
    """What report.html shows of one table."""

    language: Language
    folder: str
    details: TableDetails
    worst: list[WorstClip]


def diagnose(language: Language, score: PartScore, evaluation: Evaluation) -> TableDiagnosis:
    """Align the clips of a table that have the most errors."""
    details: TableDetails = score.counts.details
    references, predictions = evaluation.reference.subsets[language.code], evaluation.submission.parts[score.part.name]
    worst = []
    for errors, name in heapq.nlargest(_WORST_CLIPS, zip(details.words.values.tolist(), references, strict=True)):
        if not errors:
            break
        said, heard = tokens(language, references[name]), tokens(language, predictions.get(name, ""))
        aligned = list(islice(align(said, heard), _SHOWN_WORDS + 1))
        shown = [word._replace(prediction=word.prediction[:_SHOWN_LETTERS]) for word in aligned[:_SHOWN_WORDS]]
        worst.append(WorstClip(name, int(errors), len(said), shown, is_cut=len(aligned) > _SHOWN_WORDS))
    return TableDiagnosis(language, score.part.folder, details, worst)

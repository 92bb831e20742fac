"""The private part of an ASR report: each table's worst clips, aligned."""

from dataclasses import dataclass
from itertools import islice

from speechboard.core.counts import PartScore
from speechboard.core.metrics.scripts import writing_direction
from speechboard.kinds.asr.counts import TableDetails, split_texts
from speechboard.kinds.asr.edition import Language
from speechboard.kinds.asr.team.alignment import AlignedWord, align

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


def diagnose(language: Language, score: PartScore) -> TableDiagnosis:
    """Align the clips of a table that have the most errors."""
    details: TableDetails = score.counts.details
    worst = []
    for clip in details.worst:
        said, heard = split_texts(language, [clip.said, clip.heard])
        aligned = list(islice(align(said, heard), _SHOWN_WORDS + 1))
        shown = [word._replace(prediction=word.prediction[:_SHOWN_LETTERS]) for word in aligned[:_SHOWN_WORDS]]
        worst.append(WorstClip(clip.name, clip.errors, len(said), shown, is_cut=len(aligned) > _SHOWN_WORDS))
    return TableDiagnosis(language, score.part.folder, details, worst)

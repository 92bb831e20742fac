"""Each clip for `explore`: its counts, and its whole alignment."""

from collections.abc import Iterable, Iterator, Sequence

from speechboard.core.counts import PartScore
from speechboard.core.evaluator import Evaluation
from speechboard.core.files.archive import Archive
from speechboard.core.packed_texts import in_order_of
from speechboard.core.tasks import Metric, Part
from speechboard.core.texts import Reference, Texts
from speechboard.kinds.asr.challenge import AsrChallenge
from speechboard.kinds.asr.counts import TableDetails, tokens_of_each
from speechboard.kinds.asr.edition import CER, WER, Language
from speechboard.kinds.asr.team.alignment import steps_and_errors
from speechboard.team.explorer.views import Alignment, Explorer, ItemView, Mistake, ratio

_FAULTS = {
    "substitute": "Substitution",
    "delete": "Deletion",
    "insert": "Insertion",
    "correct": "No error",
}


def _count(key: str) -> Metric:
    return Metric(key, key.capitalize(), higher_is_better=False, decimals=0)


def _aligned(language: Language, references: Texts, predictions: Texts) -> Iterator[tuple[Alignment, list[Mistake]]]:
    all_said = tokens_of_each(language, references.values())
    all_heard = tokens_of_each(language, in_order_of(references, predictions))
    separator = " " if language.spaces else ""
    for said, heard in zip(all_said, all_heard, strict=True):
        steps, mistakes = steps_and_errors(said, heard)
        yield Alignment(separator.join(said), separator.join(heard), steps), mistakes


class AsrExplorer(Explorer):
    """Aligns every clip."""

    measures = (_count("errors"), WER, CER, *map(_count, ("words", "substitutions", "deletions", "insertions")))
    faults = _FAULTS
    remarks = ("Alignments show both texts after cleaning, as they are scored.",)

    def __init__(self, challenge: AsrChallenge, reference: Reference, reference_files: Archive | None) -> None:
        self._languages = challenge.rules.languages

    @property
    def cost_unit(self) -> str:
        return "errors"

    def separator(self, part: Part) -> str:
        return " " if self._languages[part.subset].spaces else ""

    def words(self, part: Part, texts: Sequence[str]) -> Iterable[Sequence[str]]:
        return tokens_of_each(self._languages[part.subset], texts)

    def views(self, score: PartScore, evaluation: Evaluation) -> Iterator[ItemView]:
        language = self._languages[score.part.subset]
        predictions = evaluation.submission.parts.get(score.part.name, {})
        details: TableDetails = score.counts.details
        references = evaluation.reference.subsets[language.code]
        counts = (details.words.values, details.words.units, details.characters.values, details.characters.units)
        rows = zip(*(column.astype(int).tolist() for column in counts), strict=True)
        for (alignment, mistakes), row in zip(_aligned(language, references, predictions), rows, strict=True):
            errors, words, character_errors, characters = row
            cer = ratio(character_errors, characters)
            substitutions, deletions, insertions = map(alignment.steps.count, "sdi")
            has_fault = {
                "substitute": substitutions > 0,
                "delete": deletions > 0,
                "insert": insertions > 0,
                "correct": errors == 0,
            }
            figures = (errors, ratio(errors, words), cer, words, substitutions, deletions, insertions)
            faults = [fault for fault in _FAULTS if has_fault[fault]]
            yield ItemView(figures, faults, mistakes, alignment=alignment)

"""Each clip for `explore`: its counts, and its whole alignment."""

from collections.abc import Iterator, Sequence

from speechboard.core.counts import PartScore
from speechboard.core.evaluator import Evaluation
from speechboard.core.files.archive import Archive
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
    all_heard = tokens_of_each(language, [predictions.get(name, "") for name in references])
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

    def words(self, part: Part, texts: Sequence[str]) -> Sequence[Sequence[str]]:
        return tokens_of_each(self._languages[part.subset], texts)

    def views(self, score: PartScore, evaluation: Evaluation) -> list[ItemView]:
        language = self._languages[score.part.subset]
        predictions = evaluation.submission.parts.get(score.part.name, {})
        details: TableDetails = score.counts.details
        views = []
        references = evaluation.reference.subsets[language.code]
        for index, (alignment, mistakes) in enumerate(_aligned(language, references, predictions)):
            errors, words = int(details.words.values[index]), int(details.words.units[index])
            cer = ratio(details.characters.values[index], details.characters.units[index])
            substitutions, deletions, insertions = map(alignment.steps.count, "sdi")
            has_fault = {
                "substitute": substitutions > 0,
                "delete": deletions > 0,
                "insert": insertions > 0,
                "correct": errors == 0,
            }
            figures = (errors, ratio(errors, words), cer, words, substitutions, deletions, insertions)
            faults = [fault for fault in _FAULTS if has_fault[fault]]
            views.append(ItemView(figures, faults, mistakes, alignment=alignment))
        return views

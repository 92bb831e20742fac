"""What an ASR report says beyond the tasks' scores: a row of counts for each language."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from math import nan
from typing import Any

from speechboard.core.counts import PartScore
from speechboard.core.evaluator import Evaluation
from speechboard.core.metrics.statistics import Interval
from speechboard.core.pages.grid import Grid, number, span
from speechboard.core.report import Breakdown, Report
from speechboard.core.reporter import Diagnostics, Reporter, Row
from speechboard.core.tasks import Gain, Task
from speechboard.kinds.asr.counts import TableDetails
from speechboard.kinds.asr.edition import AsrRules


@dataclass(frozen=True)
class LanguageScore:
    """One table under one metric. The counts are of words, or of characters where the language has no spaces."""

    language: str
    name: str
    folder: str
    attempted: bool
    rate: float
    interval: Interval
    baseline: float | None
    improvement: float | None
    relative_improvement: float | None
    clips: int
    words: int
    substitutions: int
    deletions: int
    insertions: int
    metric: str
    group: str

    @property
    def label(self) -> str:
        """The language's code and name."""
        return f"{self.language} {self.name}"

    def as_json(self) -> dict[str, Any]:
        """Return the row of report.json, which names the rate for its metric."""
        values = asdict(self)
        del values["metric"], values["group"]
        return {self.metric if key == "rate" else key: value for key, value in values.items()}


@dataclass(frozen=True)
class Choice:
    """The table that a task's best or worst score comes from."""

    language: str
    folder: str


@dataclass(frozen=True)
class Section:
    """One group of languages under one metric, with its folders side by side."""

    group: str
    metric: str
    folders: list[str]  # the main one, and the others that were attempted
    rows: list[list[LanguageScore]]  # for each language, a score for each of those folders
    shows_relative: bool

    def _gains(self, score: LanguageScore) -> list[str]:
        gains = (score.improvement, score.relative_improvement) if self.shows_relative else (score.improvement,)
        return [number(gain, 3, "+") for gain in gains]

    def grid(self) -> Grid:
        """Return the section as a table."""
        gains = ["Gain", "Relative"] if self.shows_relative else ["Gain"]
        header = ["Language", "Baseline", self.metric.upper(), "95% interval", *gains]
        for folder in self.folders[1:]:
            header += [folder, *gains]
        rows = []
        for main, *others in self.rows:
            shown_interval = span(main.interval, 3) if main.attempted else "not attempted"
            row = [main.label, number(main.baseline, 3), number(main.rate, 3), shown_interval]
            row += self._gains(main)
            for other in others:
                row += [number(other.rate, 3) if other.attempted else "", *self._gains(other)]
            rows.append(row)
        return Grid(f"{self.group.capitalize()} languages in {self.folders[0]}", header, rows, range(1, len(header)))


@dataclass(frozen=True)
class LanguageBreakdown(Breakdown):
    """Every table's score, and which were picked for a task."""

    template = "kinds/asr/templates/languages.html"

    chosen: Mapping[str, Choice]  # by task
    languages: tuple[LanguageScore, ...]
    has_relative_gain: bool

    def sections(self) -> list[Section]:
        """Group the scores for display."""
        grouped: dict[tuple[str, str], list[LanguageScore]] = {}
        for score in self.languages:
            grouped.setdefault((score.group, score.metric), []).append(score)
        sections = []
        for (group, metric), scores in sorted(grouped.items()):
            attempted = {score.folder for score in scores if score.attempted} | {scores[0].folder}
            rows: dict[str, list[LanguageScore]] = {}
            for score in scores:
                if score.folder in attempted:
                    rows.setdefault(score.language, []).append(score)
            folders = [score.folder for score in rows[scores[0].language]]
            sections.append(Section(group, metric, folders, list(rows.values()), self.has_relative_gain))
        return sections

    def grids(self) -> list[Grid]:
        return [section.grid() for section in self.sections()]

    def counts_grid(self, folder: str) -> Grid:
        """Return one folder's attempted tables with their counts."""
        header = ("Language", "Metric", "Rate", "95% interval", "Gain", "Relative", "Words", "Subst.", "Del.", "Ins.")
        rows = []
        for score in self.languages:
            if score.folder != folder or not score.attempted:
                continue
            relative = "" if score.relative_improvement is None else f"{score.relative_improvement:+z.1%}"
            rates = [number(score.rate, 3), span(score.interval, 3), number(score.improvement, 3, "+"), relative]
            counts = [f"{count:,}" for count in (score.words, score.substitutions, score.deletions, score.insertions)]
            rows.append([score.label, score.metric.upper(), *rates, *counts])
        return Grid(folder, header, rows, numeric=range(2, len(header)))

    def as_json(self) -> dict[str, Any]:
        return {
            "chosen": {task: asdict(choice) for task, choice in self.chosen.items()},
            "languages": [score.as_json() for score in self.languages],
        }


class AsrReporter(Reporter):
    """Reports on each language."""

    def __init__(self, rules: AsrRules, tasks: Sequence[Task]) -> None:
        self._rules = rules
        self._tasks = tasks

    def _metrics(self, score: PartScore) -> list[str]:
        return list(dict.fromkeys(task.metric.key for task in self._tasks if score.part in task.parts))

    def _language_score(self, score: PartScore, metric: str, evaluation: Evaluation) -> LanguageScore:
        language, rate = self._rules.languages[score.part.subset], score.rates[metric]
        known = evaluation.baselines.get(metric, {}).get(language.code)
        baseline = known.value if known else None
        gain = baseline - rate.value if baseline is not None and score.attempted else None
        total = score.counts.details.total
        interval = rate.interval
        assert interval is not None
        return LanguageScore(
            language=language.code,
            name=language.name,
            folder=score.part.folder,
            attempted=score.attempted,
            rate=rate.value,
            interval=interval,
            baseline=baseline,
            improvement=gain,
            relative_improvement=gain / baseline if gain is not None and baseline else None,
            clips=score.items,
            words=total.words,
            substitutions=total.substitutions,
            deletions=total.deletions,
            insertions=total.insertions,
            metric=metric,
            group=language.group,
        )

    def remark(self, task: Task, evaluation: Evaluation) -> str:
        outcome = evaluation.outcomes[task.key]
        scores = [score for score in evaluation.parts if score.part in task.parts]
        if outcome.chosen:
            chosen = next(score for score in scores if score.part == outcome.chosen)
            remark = f"{chosen.part.subset} ({chosen.part.title}) in {chosen.part.folder}"
            relative = self._language_score(chosen, task.metric.key, evaluation).relative_improvement
            return f"{remark}, {relative:+z.1%} relative" if task.gain and relative is not None else remark
        if outcome.samples is None or task.key in evaluation.submission.forfeits:
            return outcome.unranked_because
        remark = f"{len(scores)} of {len(task.parts)} languages"
        attempted = sum(score.attempted for score in scores)
        if not attempted:
            return outcome.unranked_because
        return remark if attempted == len(scores) else f"{remark}, {attempted} attempted"

    def breakdown(self, evaluation: Evaluation) -> LanguageBreakdown:
        chosen = {}
        for key, outcome in evaluation.outcomes.items():
            if outcome.chosen:
                chosen[key] = Choice(outcome.chosen.subset, outcome.chosen.folder)
        rows = []
        for score in evaluation.parts:
            rows += [self._language_score(score, metric, evaluation) for metric in self._metrics(score)]
        return LanguageBreakdown(chosen, tuple(rows), any(task.gain is Gain.RELATIVE for task in self._tasks))

    def diagnostics(self, evaluation: Evaluation, report: Report) -> Diagnostics:
        from speechboard.kinds.asr.team.diagnose import diagnose  # a worker doesn't have the teams' room

        tables, counts = [], {}
        for score in evaluation.parts:
            if score.attempted:
                table = diagnose(self._rules.languages[score.part.subset], score)
                tables.append(table)
                counts[score.part.name] = {
                    "character_error_rate": table.details.characters.rate,
                    "empty": table.details.empty,
                }
        return Diagnostics(LanguageBreakdown.template.replace("languages", "diagnostics"), tables, counts)

    def part_rows(self, evaluation: Evaluation) -> list[Row]:
        rows = []
        for score in evaluation.parts:
            details: TableDetails = score.counts.details
            row = self._language_score(score, self._metrics(score)[0], evaluation)
            rows.append(
                {
                    "folder": row.folder,
                    "language": row.language,
                    "name": row.name,
                    "attempted": row.attempted,
                    "wer": details.words.rate,
                    "cer": details.characters.rate,
                    "metric": row.metric,
                    "baseline": nan if row.baseline is None else row.baseline,
                    "gain": nan if row.improvement is None else row.improvement,
                    "relative_gain": nan if row.relative_improvement is None else row.relative_improvement,
                    "clips": row.clips,
                    "words": row.words,
                    "errors": details.total.errors,
                    "substitutions": row.substitutions,
                    "deletions": row.deletions,
                    "insertions": row.insertions,
                }
            )
        return rows

    def item_rows(self, evaluation: Evaluation) -> list[Row]:
        rows = []
        for score in evaluation.parts:
            if score.part.name not in evaluation.submission.parts:
                continue
            predictions, details = evaluation.submission.parts[score.part.name], score.counts.details
            for index, (name, reference) in enumerate(evaluation.reference.subsets[score.part.subset].items()):
                errors, words = int(details.words.values[index]), int(details.words.units[index])
                rows.append(
                    {
                        "folder": score.part.folder,
                        "language": score.part.subset,
                        "id": name,
                        "wer": errors / words if words else nan,
                        "errors": errors,
                        "words": words,
                        "character_errors": int(details.characters.values[index]),
                        "characters": int(details.characters.units[index]),
                        "reference": reference,
                        "prediction": predictions.get(name, ""),
                    }
                )
        return rows

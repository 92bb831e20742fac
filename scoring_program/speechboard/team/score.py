"""`score` and `Scorer`."""

import os
from collections.abc import Iterable, Mapping
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from speechboard.core.challenge import Challenge
from speechboard.core.counts import Options
from speechboard.core.files.archive import Archive, in_memory, open_upload
from speechboard.core.files.output import Output
from speechboard.core.groups import GROUPS_FILE, Grouper, chosen_columns
from speechboard.core.manifest import MANIFEST
from speechboard.core.metrics.cleaning_keys import GivenCleaning
from speechboard.core.paths import PathName, texts
from speechboard.core.pipeline import load_reference, load_submission, open_evaluator, score_submission
from speechboard.core.problems import Problem, Refused, SetupError, organiser_input, some
from speechboard.core.progress import Progress, silent
from speechboard.core.result import LOCAL_NAMES, Result
from speechboard.core.texts import Reference, Submission
from speechboard.core.uploads import DECLARATION_NAMES
from speechboard.kinds.registry import ChallengeName, open_for_scores
from speechboard.team.candidates import CandidateScorer
from speechboard.team.project_folder import open_project

if TYPE_CHECKING:
    import pandas as pd

GivenTexts = PathName | Mapping[Any, Any]


def _path(given: object, argument: str) -> Path:
    if not isinstance(given, str | os.PathLike):
        fix = "give a path, or a dict: {language: {clip: text}} for ASR, and {id: text} for notes and `wer`"
        raise SetupError(Problem(argument, f"it is a {type(given).__name__}", fix, code="wrong-type"))
    return Path(given)


def _reference(challenge: Challenge, given: GivenTexts, workers: int) -> Reference:
    if not isinstance(given, Mapping):
        return load_reference(challenge, _path(given, "reference"), workers)
    with organiser_input():
        files = challenge.prediction_files(given)
    archive = in_memory("The reference", files)
    members = tuple(replace(member, has_given_names=True) for member in archive.members)
    return load_reference(challenge, replace(archive, members=members))


def reference_at_home(
    challenge: Challenge, given: GivenTexts, languages: str | Iterable[str] | None, workers: int = 1
) -> Reference:
    """Read a reference, with only the chosen languages if any are."""
    reference = _reference(challenge, given, workers)
    chosen = [] if languages is None else texts(languages)
    if not chosen:
        return reference
    if not any(part.language for part in challenge.parts):
        raise SetupError(Problem("--language", "this challenge has no languages", "drop it", code="unknown-language"))
    if unknown := [code for code in chosen if code not in reference.subsets]:
        fix = f"choose among {', '.join(reference.subsets)}"
        raise SetupError(Problem(reference.name, f"it has no language {some(unknown)}", fix, code="unknown-language"))
    warning = f"Only {some(chosen)} of the reference's languages were scored, so these are not the challenge's scores."
    return replace(reference.only(chosen), warnings=(*reference.warnings, warning))


def given_paths(*given: object) -> list[Path]:
    """Return those of some arguments that are paths, and not texts in memory."""
    return [Path(each) for each in given if isinstance(each, str | os.PathLike)]


def open_submission(challenge: Challenge, given: GivenTexts, reference: Reference) -> Archive:
    """Open a zip, one file, a mapping or a project folder. A reference inside the folder is left out of it."""
    if isinstance(given, Mapping):
        return challenge.prediction_archive("The submission", given)
    path = _path(given, "submission")
    if not path.is_dir():
        return open_upload(path, challenge.settings.limits)
    project = open_project(path, reference.path)
    is_empty = all(member.base_name in DECLARATION_NAMES for member in project.members)
    if is_empty and reference.path and reference.path.is_file():
        return open_project(path)  # its one file is checked against itself
    return challenge.as_upload(project)


def submission_at_home(challenge: Challenge, given: GivenTexts, reference: Reference, workers: int = 1) -> Submission:
    """Read a submission, in any form that the platform takes or one of the shorter ones."""
    archive = open_submission(challenge, given, reference)
    upload = challenge.at_home(archive, reference)
    try:
        submission = load_submission(challenge, upload, reference, workers=workers)
    except Refused:
        if any(member.name == MANIFEST for member in archive.members):
            cause = f"it has {MANIFEST}, so it is a reference folder and no submission"
            raise Refused(
                Problem(archive.name, cause, "swap the submission and the reference", code="reference-as-submission")
            ) from None
        raise
    if upload is archive:
        return submission
    warning = f"The file was scored as {some(submission.parts)}. The platform takes only a zip with its folders."
    if len(reference.subsets) > 1:
        codes = some(part.subset for part in challenge.parts if part.name in submission.parts)
        warning += (
            f" The other languages count as blank. Leave them out with --language {codes} (`languages=` in Python)."
        )
    return replace(submission, warnings=(warning, *submission.warnings))


class Scorer:
    """Reads and prepares one reference set, and then scores any number of submissions against it.

    `challenge` is a built-in name or a challenge file, and `reference` a reference folder, zip or file, or
    texts in memory. `languages` scores only those. `normalise` and `ner_model` replace the challenge file's keys.
    `resample="clips"` gives intervals for the reference's own speakers alone.
    `by` names further columns of the reference, such as `gender`, and gives each result its `groups`.
    `format` is that of the files of the challenge `wer`, where their names don't show it.
    With `workers` above 1, long work is shared out over that many forked processes.
    """

    def __init__(
        self,
        challenge: ChallengeName,
        *,
        reference: GivenTexts,
        languages: str | Iterable[str] | None = None,
        normalise: GivenCleaning | None = None,
        ner_model: PathName | None = None,
        format: str | None = None,
        resample: str = "speakers",
        by: str | Iterable[str] | None = None,
        workers: int = 1,
        progress: Progress = silent,
    ) -> None:
        self._challenge = open_for_scores(challenge, normalise=normalise, ner_model=ner_model, format=format)
        self._reference = reference_at_home(self._challenge, reference, languages).resampled_by(resample)
        columns = chosen_columns(self._reference, by)
        self._evaluator = open_evaluator(self._challenge, self._reference, Options(progress, workers, is_reused=True))
        self._grouper = Grouper(self._evaluator, columns, self._challenge.item_noun) if columns else None
        self._candidates = CandidateScorer(self._evaluator.counter, any(part.folder for part in self._challenge.parts))

    def score(self, submission: GivenTexts) -> Result:
        """Score a zip, a folder, one file, or predictions in memory.

        In memory they are `{folder: {language: {clip: text}}}` for ASR, and `{id: text}` for notes and `wer`.
        """
        read = submission_at_home(self._challenge, submission, self._reference)
        result = score_submission(self._challenge, self._evaluator, read)
        if self._grouper:
            result.add_groups(self._grouper)
        return result

    def score_items(self, ids: Iterable[Any], texts: Iterable[str | None]) -> "pd.DataFrame":
        """Score each text against the reference of its id, and return a pandas table with a row for each, in order.

        Ids may repeat. `None` is a blank text, and a note past the limits scores as one, so no text stops a batch.
        """
        import pandas as pd

        return pd.DataFrame(self._candidates.rows(ids, texts))

    def __repr__(self) -> str:
        items = f"{self._reference.size:,} {self._challenge.item_noun}s"
        return f"Scorer({self._challenge.settings.title!r}, {items} of {self._reference.name!r})"


def score(
    challenge: ChallengeName,
    submission: GivenTexts,
    *,
    reference: GivenTexts,
    output: PathName | None = None,
    force: bool = False,
    languages: str | Iterable[str] | None = None,
    normalise: GivenCleaning | None = None,
    ner_model: PathName | None = None,
    format: str | None = None,
    resample: str = "speakers",
    by: str | Iterable[str] | None = None,
    workers: int = 1,
    progress: Progress = silent,
) -> Result:
    """Score one submission, as `Scorer` does. `output` gets scores.json, report.json and report.html.

    With `by`, it gets groups.csv too. `force` replaces files of those names that speechboard didn't write.
    """
    opened = open_for_scores(challenge, normalise=normalise, ner_model=ner_model, format=format)
    references = reference_at_home(opened, reference, languages, workers).resampled_by(resample)
    columns = chosen_columns(references, by)
    inputs = [*given_paths(reference, submission), *opened.settings.files]
    results = None if output is None else Output(Path(output), inputs, force)
    names = (*LOCAL_NAMES, *opened.extra_outputs)
    with results.cleared_if_refused((*names, GROUPS_FILE)) if results else nullcontext():
        # Before a model is loaded, so that a refusal is quick.
        read = submission_at_home(opened, submission, references, workers)
    if results:
        results.check((*names, GROUPS_FILE) if columns else names)
    evaluator = open_evaluator(opened, references, Options(progress, workers))
    result = score_submission(opened, evaluator, read, detailed=True)
    if columns:
        result.add_groups(Grouper(evaluator, columns, opened.item_noun))
    if results:
        results.write(result.files(), stale=(*names, GROUPS_FILE))
    return result

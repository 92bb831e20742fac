"""`explore`."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path

from speechboard.analysis.exploration import PAGE, TABLE, Exploration
from speechboard.analysis.explore_audio import find_recordings
from speechboard.analysis.explore_page import page_bytes
from speechboard.analysis.explore_systems import Examiner
from speechboard.api.scoring import GivenTexts, reference_at_home
from speechboard.api.systems import named_systems, read_systems
from speechboard.challenge.tasks import Part
from speechboard.evaluation.counts import Options
from speechboard.evaluation.texts import Submission
from speechboard.files.archive import open_own
from speechboard.files.output import Output
from speechboard.kinds.catalogue import ChallengeName, challenge_path, open_challenge
from speechboard.kinds.challenge import Challenge
from speechboard.kinds.exploring import open_explorer
from speechboard.kinds.loading import open_evaluator
from speechboard.paths import PathName, optional_path
from speechboard.problems import Problem, SetupError
from speechboard.progress import Progress, silent


def _submitted_parts(challenge: Challenge, submissions: Collection[Submission]) -> list[Part]:
    parts = []
    for part in challenge.parts:
        if any(part.name in submission.parts for submission in submissions):
            parts.append(part)
    return parts


def explore(
    challenge: ChallengeName,
    submissions: PathName | Sequence[GivenTexts] | Mapping[str, GivenTexts],
    *,
    reference: GivenTexts,
    output: PathName,
    force: bool = False,
    audio: PathName | None = None,
    languages: str | Iterable[str] | None = None,
    normalise: str | None = None,
    ner_model: PathName | None = None,
    workers: int = 1,
    progress: Progress = silent,
) -> Exploration:
    """Write explore.html and items.csv, with every clip or note of one or more submissions. Both quote the references.

    `submissions` is a path, a list of anything that `Scorer.score` takes, or a dict of the same by the system's name.
    `audio` is a folder with the recordings, which the page then plays. `force` replaces files in the way that
    speechboard didn't write. The other options are those of `Scorer`.
    """
    given = named_systems(submissions)
    if not given:
        raise SetupError(Problem("submissions", "there are none", "give the path of at least one"))
    sources = [Path(each) for each in given.values() if isinstance(each, str | os.PathLike)]
    reference_path = None if isinstance(reference, Mapping) else Path(reference)
    audio_folder = optional_path(audio)
    results = Output(Path(output), [*sources, reference_path, audio_folder, challenge_path(challenge)], force)
    results.check((PAGE, TABLE))

    opened = open_challenge(challenge, normalise=normalise, ner_model=ner_model)
    references = reference_at_home(opened, reference, languages)
    recordings = find_recordings(audio_folder, references) if audio_folder else None
    with results.cleared_if_refused((PAGE, TABLE)):
        read = read_systems(opened, given, references)
    parts = [part for part in _submitted_parts(opened, read.values()) if part.subset in references.subsets]
    explorer = open_explorer(opened, references, open_own(reference_path) if reference_path else None)
    evaluator = open_evaluator(opened, references, Options(progress, workers, is_reused=True))
    examiner = Examiner(opened, evaluator, explorer, parts)
    systems = [examiner.examine(name, submission, progress) for name, submission in read.items()]

    exploration = Exploration(systems, results.folder.resolve(), opened, references, explorer, parts, recordings)
    results.write({PAGE: page_bytes(exploration), TABLE: exploration.table_bytes()})
    return exploration

"""`explore`: every clip or note of some systems, and where the points go."""

import codecs
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path

from speechboard.core.challenge import Challenge
from speechboard.core.counts import Options
from speechboard.core.files.archive import open_own
from speechboard.core.files.output import Output
from speechboard.core.metrics.cleaning_keys import GivenCleaning
from speechboard.core.pages.grid import csv_bytes
from speechboard.core.parallel import parallel_map
from speechboard.core.paths import PathName, optional_path
from speechboard.core.pipeline import open_evaluator
from speechboard.core.problems import Problem, SetupError
from speechboard.core.progress import Progress, silent
from speechboard.core.tasks import Part
from speechboard.core.texts import Submission
from speechboard.kinds.registry import ChallengeName, challenge_path, open_for_scores
from speechboard.team.explorer.audio import as_linked, find_recordings
from speechboard.team.explorer.findings import PAGE, TABLE, Exploration, examine
from speechboard.team.explorer.page import page_bytes
from speechboard.team.explorer.rows import write_part
from speechboard.team.explorer.views import open_explorer
from speechboard.team.score import GivenTexts, given_paths, reference_at_home
from speechboard.team.systems import named_systems, read_systems


def _submitted_parts(challenge: Challenge, submissions: Collection[Submission]) -> list[Part]:
    parts = []
    for part in challenge.parts:
        if any(part.name in submission.parts for submission in submissions):
            parts.append(part)
    return parts


def _files(exploration: Exploration, workers: int, progress: Progress) -> dict[str, bytes]:
    """Return the page and the table, which processes write part by part."""
    contents = []
    lines = [codecs.BOM_UTF8, csv_bytes(exploration.header, [])]  # without the mark, Excel garbles letters such as ë
    sizes = [len(exploration.reference.subsets[part.subset]) for part in exploration.parts]
    answers = parallel_map(partial(write_part, exploration), exploration.parts, workers, sizes)
    with progress(PAGE, exploration.size) as advance:
        for written, size in zip(answers, sizes, strict=True):
            contents.append(written.json)
            lines.append(written.csv)
            advance(size)
    table = b"".join(lines)
    lines.clear()
    return {PAGE: page_bytes(exploration, contents), TABLE: table}


def explore(
    challenge: ChallengeName,
    submissions: PathName | Sequence[GivenTexts] | Mapping[str, GivenTexts],
    *,
    reference: GivenTexts,
    output: PathName,
    force: bool = False,
    audio: PathName | None = None,
    languages: str | Iterable[str] | None = None,
    normalise: GivenCleaning | None = None,
    ner_model: PathName | None = None,
    format: str | None = None,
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
        raise SetupError(
            Problem("submissions", "there are none", "give the path of at least one", code="too-few-systems")
        )
    sources = given_paths(*given.values())
    reference_path = None if isinstance(reference, Mapping) else Path(reference)
    audio_folder = optional_path(audio)
    results = Output(Path(output), [*sources, reference_path, audio_folder, challenge_path(challenge)], force)
    results.check((PAGE, TABLE))

    opened = open_for_scores(challenge, normalise=normalise, ner_model=ner_model, format=format)
    references = reference_at_home(opened, reference, languages, workers)
    partial_notice = references.warnings[-1] if languages and references.warnings else ""  # the choice adds it last
    folder = results.folder.resolve()
    recordings = as_linked(find_recordings(audio_folder, references), audio_folder, folder) if audio_folder else None
    with results.cleared_if_refused((PAGE, TABLE)):
        read = read_systems(opened, given, references, workers)
    parts = [part for part in _submitted_parts(opened, read.values()) if part.subset in references.subsets]
    explorer = open_explorer(opened, references, open_own(reference_path) if reference_path else None)
    evaluator = open_evaluator(opened, references, Options(progress, workers, is_reused=len(read) > 1))
    systems = [examine(opened, evaluator, name, submission) for name, submission in read.items()]

    exploration = Exploration(systems, folder, opened, references, explorer, parts, recordings, partial_notice)
    results.write(_files(exploration, evaluator.workers_for(submissions=len(systems)), progress))
    return exploration

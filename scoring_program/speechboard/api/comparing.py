"""`compare`."""

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path

from speechboard.analysis.comparison import NAMES, Comparison
from speechboard.analysis.differences import changes, language_lines, task_lines
from speechboard.api.scoring import GivenTexts, reference_at_home
from speechboard.api.systems import named_systems, read_systems
from speechboard.evaluation.counts import Options
from speechboard.files.output import Output
from speechboard.kinds.catalogue import ChallengeName, challenge_path, open_challenge
from speechboard.kinds.loading import open_evaluator
from speechboard.paths import PathName
from speechboard.problems import Problem, SetupError
from speechboard.progress import Progress, silent


def compare(
    challenge: ChallengeName,
    submissions: Sequence[GivenTexts] | Mapping[str, GivenTexts],
    *,
    reference: GivenTexts,
    output: PathName | None = None,
    force: bool = False,
    languages: str | Iterable[str] | None = None,
    normalise: str | None = None,
    ner_model: PathName | None = None,
    workers: int = 1,
    progress: Progress = silent,
) -> Comparison:
    """Set each submission against the first, in each task and language. `output` gets compare.csv and changes.csv.

    `submissions` is a list of anything that `Scorer.score` takes, or a dict of the same by the system's name.
    `force` replaces files in the way that speechboard didn't write.
    """
    systems = named_systems(submissions)
    if len(systems) < 2:
        raise SetupError(Problem("submissions", "a comparison needs two or more", "add one, or use `score`"))
    inputs = [Path(given) for given in (reference, *systems.values()) if isinstance(given, str | os.PathLike)]
    results = None if output is None else Output(Path(output), [*inputs, challenge_path(challenge)], force)
    if results:
        results.check(NAMES)

    opened = open_challenge(challenge, normalise=normalise, ner_model=ner_model)
    references = reference_at_home(opened, reference, languages)
    with results.cleared_if_refused(NAMES) if results else nullcontext():
        read = read_systems(opened, systems, references)
    evaluator = open_evaluator(opened, references, Options(progress, workers, is_reused=True))
    evaluations = {name: evaluator.evaluate(submission) for name, submission in read.items()}
    warnings = list(references.warnings)
    for name, submission in read.items():
        warnings += [f"{name}: {warning}" for warning in submission.warnings]
    tasks = evaluator.scored_tasks
    comparison = Comparison(
        title=opened.settings.title,
        systems=tuple(systems),
        tasks=tuple(task_lines(tasks, evaluations)),
        languages=tuple(language_lines(opened.tasks, evaluations)),
        changes=tuple(changes(opened.tasks, evaluations)),
        item_noun=opened.item_noun,
        signature=evaluator.signature,
        notice=evaluator.counter.notice,
        warnings=tuple(warnings),
    )
    if results:
        results.write(comparison.files())
    return comparison

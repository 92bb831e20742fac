"""`demo`: a challenge on made-up data."""

from pathlib import Path
from typing import Any

from speechboard.core.challenge import Challenge, Files
from speechboard.core.counts import Options
from speechboard.core.files.archive import in_memory, under
from speechboard.core.files.output import Output
from speechboard.core.manifest import Manifest
from speechboard.core.metrics.cleaning_keys import GivenCleaning
from speechboard.core.paths import PathName
from speechboard.core.pipeline import load_reference, load_submission, open_evaluator, score_submission
from speechboard.core.result import Result
from speechboard.kinds.registry import ChallengeName, open_challenge
from speechboard.organiser.bundle.bundler import Bundler

_EXAMPLE = "example"


def _example_files(bundler: Bundler[Any], corpus: Files) -> Files:
    """Return the corpus, and each phase's submission and reference. A reference names its split."""
    files = under("corpus", corpus)
    for phase in bundler.challenge.settings.phases.values():
        example = bundler.example(phase)
        files |= under(f"{phase.key}/reference", example.reference | Manifest(phase.split).as_file())
        files |= under(f"{phase.key}/submission", example.submission)
    return files


def _write(folder: Path, challenge: Challenge, examples: Files, results: Files, force: bool) -> None:
    """Write the examples and the results in place of an earlier demo's, or neither."""
    for_examples = Output(folder, challenge.settings.files, force, are_results=False)
    for_results = Output(folder, challenge.settings.files, force)
    for_results.check(examples | results)
    earlier_examples = [name for name in for_examples.own_files() if name.startswith(f"{_EXAMPLE}/")]
    for_examples.write(examples, stale=earlier_examples)
    for_results.write(results)


def demo(
    challenge: ChallengeName = "asr",
    *,
    output: PathName | None = None,
    force: bool = False,
    normalise: GivenCleaning | None = None,
    ner_model: PathName | None = None,
) -> Result:
    """Score a made-up submission. `output` also gets a corpus and each phase's files, in example/.

    `force` replaces files in the way that speechboard didn't write.
    """
    opened = open_challenge(challenge, normalise=normalise, ner_model=ner_model)
    bundler = opened.bundler()
    shown = bundler.example(opened.settings.deciding_phase)
    reference = load_reference(opened, in_memory("example", shown.reference))
    submission = load_submission(opened, in_memory("example", shown.submission), reference)
    result = score_submission(opened, open_evaluator(opened, reference, Options()), submission, detailed=True)
    if output is not None:
        examples = under(_EXAMPLE, _example_files(bundler, shown.corpus))
        _write(Path(output), opened, examples, result.files(), force)
    return result

"""demo, score, check, pack and prepare."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import speechboard
from speechboard.cli import terminal
from speechboard.cli.options import (
    ChallengeName,
    Force,
    Languages,
    NerModel,
    Normalise,
    OptionalOutput,
    OutputFolder,
    PhaseChoice,
    ReferencePath,
    SubmissionPath,
)
from speechboard.parallel import usable_cores

AsJson = Annotated[bool, Option("--json", help="Print the report as JSON, in place of the table.")]
Include = Annotated[
    list[Path] | None, Option("--include", metavar="PATH", help="Also zip this file or folder. May be repeated.")
]


def _show(result: "speechboard.Result", output: Path | None, as_json: bool) -> None:
    from speechboard.files.text import json_bytes

    report = result.report
    if as_json:
        sys.stdout.buffer.write(json_bytes(report.as_json()))
    else:
        terminal.show_results(report.title, report.notice, report.grids())
        terminal.say(f"Coverage: {report.coverage:.1%} of {result.evaluation.reference.size:,} items")
        terminal.say(f"Signature: {report.signature}")
    for line in result.receipt.not_entered:
        terminal.tell(f"Not entered: {line}")
    if result.receipt.left_out:
        for line in result.receipt.counted:
            terminal.tell(line)
    terminal.warn(report.warnings)
    if output:
        terminal.tell(f"The full report is {output / 'report.html'}")


def demo(
    name: ChallengeName = "asr",
    output: OptionalOutput = None,
    as_json: AsJson = False,
    normalise: Normalise = None,
    ner_model: NerModel = None,
    force: Force = False,
) -> None:
    """Score the embedded, made-up example. --output also gets its files, under example/."""
    result = speechboard.demo(name, output=output, force=force, normalise=normalise, ner_model=ner_model)
    terminal.tell("This is a demo: the references and the submission are made up.")
    _show(result, output, as_json)


def score(
    name: ChallengeName,
    submission: Annotated[Path, Argument(metavar="SUBMISSION", help="A zip, a folder, or one table or file of notes.")],
    reference: ReferencePath,
    output: OptionalOutput = None,
    as_json: AsJson = False,
    languages: Languages = None,
    normalise: Normalise = None,
    ner_model: NerModel = None,
    force: Force = False,
) -> None:
    """Score a submission. --output gets scores.json, report.json and report.html."""
    result = speechboard.score(
        name,
        submission,
        reference=reference,
        output=output,
        force=force,
        languages=languages,
        normalise=normalise,
        ner_model=ner_model,
        workers=usable_cores(),
        progress=terminal.progress_bar,
    )
    _show(result, output, as_json)


def check(
    name: ChallengeName,
    submission: SubmissionPath,
    reference: ReferencePath,
    phase: PhaseChoice = None,
    normalise: Normalise = None,
    ner_model: NerModel = None,
) -> None:
    """Say whether the platform would accept a submission. The reference needs only ids."""
    checked = speechboard.check(
        name, submission, reference=reference, phase=phase, normalise=normalise, ner_model=ner_model
    )
    terminal.say(str(checked))
    terminal.warn(checked.warnings)


def pack(
    name: ChallengeName,
    submission: SubmissionPath,
    reference: ReferencePath,
    output: Annotated[Path, Option(metavar="ZIP", help="The zip to write.")] = Path("submission.zip"),
    phase: PhaseChoice = None,
    include: Include = None,
    force: Force = False,
) -> None:
    """Check a folder, and zip its entry."""
    with terminal.keeping_earlier(output):
        checked = speechboard.pack(
            name, submission, reference=reference, output=output, phase=phase, include=include or (), force=force
        )
    terminal.say(str(checked))
    terminal.warn(checked.warnings)
    terminal.say(f"Upload {output}")


def prepare(
    name: ChallengeName,
    source: Annotated[str, Argument(metavar="SOURCE", help="A corpus download; for notes, also a Hugging Face name.")],
    split: Annotated[str, Option(metavar="NAME", help="Such as dev, validation or test.")],
    output: OutputFolder,
    baseline: Annotated[
        Path | None, Option(metavar="PATH", help="The baseline's predictions for this split; for ASR, or its rates.")
    ] = None,
    force: Annotated[bool, Option("--force", help="Replace another split, or files that were edited.")] = False,
    normalise: Normalise = None,
) -> None:
    """Turn a corpus download into a reference folder."""
    prepared = speechboard.prepare(
        name, source, split=split, output=output, baseline=baseline, force=force, normalise=normalise
    )
    terminal.show_grid(prepared.summary)
    terminal.warn(prepared.warnings)
    terminal.tell(f"The reference folder is {output}")

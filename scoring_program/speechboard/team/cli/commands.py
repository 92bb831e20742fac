"""The teams' commands: score, check, pack, prepare, submit, compare and explore."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

import speechboard
from speechboard.core.parallel import usable_cores
from speechboard.team.cli import terminal
from speechboard.team.cli.options import (
    By,
    ChallengeName,
    CompetitionUrl,
    FileFormat,
    Force,
    Languages,
    NerModel,
    Normalise,
    OptionalOutput,
    OutputFolder,
    PhaseChoice,
    ReferencePath,
    Resample,
    ScoredChallenge,
    SubmissionPath,
    Unit,
)

AsJson = Annotated[bool, Option("--json", help="Print the report as JSON, in place of the table.")]
Include = Annotated[
    list[Path] | None, Option("--include", metavar="PATH", help="Also zip this file or folder. May be repeated.")
]


def show_result(result: "speechboard.Result", output: Path | None, as_json: bool) -> None:
    from speechboard.core.files.text import json_bytes

    report = result.report
    if as_json:
        sys.stdout.buffer.write(json_bytes(result.as_json()))
    else:
        terminal.show_results(report.title, report.notice, [*result.fix_first.grids(), *report.grids()])
        terminal.show_groups(result.by_group)
        if not result.fix_first.shown:
            terminal.say("\n".join(result.fix_first.remarks))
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


def score(
    name: ScoredChallenge,
    submission: Annotated[Path, Argument(metavar="SUBMISSION", help="A zip, a folder, or one file of texts.")],
    reference: ReferencePath,
    output: OptionalOutput = None,
    as_json: AsJson = False,
    languages: Languages = None,
    normalise: Normalise = None,
    ner_model: NerModel = None,
    format: FileFormat = None,
    resample: Resample = Unit.speakers,
    by: By = None,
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
        format=format,
        resample=resample,
        by=by,
        workers=usable_cores(),
        progress=terminal.progress_bar,
    )
    show_result(result, output, as_json)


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
    terminal.say(f"{output} has no text. Fill it in, and pack again." if checked.is_blank else f"Upload {output}")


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


def submit(
    submission: SubmissionPath,
    competition: CompetitionUrl,
    phase: Annotated[str | None, Option(metavar="NAME", help="By default, the phase that is open.")] = None,
    yes: Annotated[bool, Option("--yes", help="Ask nothing: register if need be, and upload.")] = False,
    organisation: Annotated[str | None, Option(metavar="NAME", help="Upload for your organisation.")] = None,
    wait: Annotated[int, Option(metavar="SECONDS", min=0, help="How long to wait for the scores.")] = 1800,
    include: Include = None,
    kit: Annotated[Path | None, Option(metavar="PATH", help="The phase's kit, or the bundle, to check with.")] = None,
) -> None:
    """Check and pack a submission, upload it, and show its scores or the reason."""
    submitted = speechboard.submit(
        submission,
        competition,
        phase=phase,
        yes=yes,
        organisation=organisation,
        include=include or (),
        kit=kit,
        wait=wait,
        show=terminal.tell,
        confirm=terminal.confirm,
        sign_in=terminal.sign_in,
        progress=terminal.progress_bar,
    )
    if submitted.failed:
        for line in (str(submitted), *submitted.reason.splitlines()):
            terminal.tell(line)
        raise Exit(1)
    if submitted.scores:
        terminal.show_grid(submitted.summary)
    terminal.say(str(submitted))


def compare(
    name: ScoredChallenge,
    submissions: Annotated[
        list[Path], Argument(metavar="SUBMISSION SUBMISSION...", help="Each is set against the first.")
    ],
    reference: ReferencePath,
    output: OptionalOutput = None,
    force: Force = False,
    languages: Languages = None,
    normalise: Normalise = None,
    ner_model: NerModel = None,
    format: FileFormat = None,
    resample: Resample = Unit.speakers,
    by: By = None,
) -> None:
    """Say which system is better, where, and how surely. --output gets compare.csv and changes.csv."""
    comparison = speechboard.compare(
        name,
        submissions,
        reference=reference,
        output=output,
        force=force,
        languages=languages,
        normalise=normalise,
        ner_model=ner_model,
        format=format,
        resample=resample,
        by=by,
        workers=usable_cores(),
        progress=terminal.progress_bar,
    )
    terminal.show_results(comparison.title, comparison.notice, comparison.grids())
    terminal.show_groups(comparison.by_group)
    terminal.say(comparison.interval_method)
    terminal.say(f"Signature: {comparison.signature}")
    terminal.warn(comparison.warnings)
    if output:
        terminal.tell(f"The figures are in {output / 'compare.csv'}, and every change in changes.csv beside it.")


def explore(
    name: ScoredChallenge,
    submissions: Annotated[
        list[Path], Argument(metavar="SUBMISSION...", help="A zip, folder or file for each system.")
    ],
    reference: ReferencePath,
    output: OutputFolder,
    audio: Annotated[Path | None, Option(metavar="DIR", help="The recordings, at any depth, to play.")] = None,
    force: Force = False,
    languages: Languages = None,
    normalise: Normalise = None,
    ner_model: NerModel = None,
    format: FileFormat = None,
) -> None:
    """Show where the points go, and every clip or note. --output gets explore.html and items.csv."""
    exploration = speechboard.explore(
        name,
        submissions,
        reference=reference,
        output=output,
        force=force,
        audio=audio,
        languages=languages,
        normalise=normalise,
        ner_model=ner_model,
        format=format,
        workers=usable_cores(),
        progress=terminal.progress_bar,
    )
    terminal.show_results(exploration.challenge.settings.title, exploration.notice, exploration.grids())
    for system in exploration.systems:
        if not system.losses and exploration.explorer.lists:
            terminal.say(f"{system.name} shows no measurable cause. The page lists its most missed and extra concepts.")
    terminal.warn(exploration.warnings)
    terminal.tell(f"Open {exploration.page} in a browser. It quotes the references, as does {exploration.table.name}.")

"""The commands that close a competition: fetch, rank, verify, reproduce, unseal, judge and domains."""

import signal
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

import speechboard
from speechboard.core.parallel import usable_cores
from speechboard.core.problems import counted
from speechboard.organiser.cli.launch import EngineName
from speechboard.organiser.judge import defaults
from speechboard.team.cli import terminal
from speechboard.team.cli.options import (
    By,
    ChallengeName,
    CompetitionUrl,
    Force,
    NerModel,
    Normalise,
    OptionalOutput,
    OutputFolder,
    PhaseChoice,
    ReferencePath,
    Resample,
    SubmissionPath,
    Unit,
    named_paths,
)

if TYPE_CHECKING:
    from speechboard.organiser.unseal.plan import UnsealPlan
    from speechboard.organiser.verify.verify import Verification


Exclude = Annotated[list[str] | None, Option(metavar="GLOB", help="Model files that are never loaded.")]
ExcludeTensors = Annotated[list[str] | None, Option(metavar="GLOB", help="Tensors that are never loaded.")]
Tolerance = Annotated[float, Option(min=0, max=1, help="How far the rerun's score may be off.")]
AcceptRerun = Annotated[
    bool, Option("--accept-rerun", help="Count the rerun's blank or repeated texts as the system's own.")
]


def fetch(
    competition: CompetitionUrl,
    phase: Annotated[str, Option(metavar="NAME", help="The phase, as the site names it.")],
    output: Annotated[Path, Option(metavar="DIR", help="The folder for the uploads and their record.")],
    force: Force = False,
) -> None:
    """Download a phase's uploads, with their exact times, for `rank`."""
    fetched = speechboard.fetch(
        competition, phase=phase, output=output, force=force, sign_in=terminal.sign_in, progress=terminal.progress_bar
    )
    terminal.show_grid(fetched.grid())
    terminal.say(fetched.summary)
    terminal.warn(fetched.warnings)


def _show_plan(plan: "UnsealPlan") -> None:
    terminal.heading(f"{plan.competition.title}: {plan.phase.name}")
    for step in plan.steps or ["There is nothing to change."]:
        terminal.say(step)
    terminal.warn(plan.warnings)


def unseal(
    standings: Annotated[Path, Argument(metavar="STANDINGS", help="The --output of `rank`, or its standings.json.")],
    competition: CompetitionUrl,
    yes: Annotated[bool, Option("--yes", help="Go ahead without asking.")] = False,
) -> None:
    """Put the final scores on the hosted leaderboard, and add a Results page."""
    unsealed = speechboard.unseal(
        standings,
        competition,
        yes=yes,
        show=_show_plan,
        confirm=terminal.confirm,
        sign_in=terminal.sign_in,
        progress=terminal.progress_bar,
    )
    if not unsealed.is_done:
        terminal.tell(unsealed.summary)
        raise Exit(1)
    terminal.show_grid(unsealed.grid())
    terminal.say(unsealed.summary)


def rank(
    name: ChallengeName,
    submissions: Annotated[Path, Argument(metavar="SUBMISSIONS", help="A folder or zip of submissions.")],
    reference: ReferencePath,
    output: OutputFolder,
    teams: Annotated[Path | None, Option(metavar="FILE", help="Accounts, teams and exclusions, as YAML.")] = None,
    verdicts: Annotated[Path | None, Option(metavar="DIR", help="The --output of `reproduce` or `verify`.")] = None,
    last_id: Annotated[int | None, Option(metavar="N", help="The last upload that was in time.")] = None,
    phase_id: Annotated[int | None, Option(metavar="N", help="The PhaseId to rank, if there are several.")] = None,
    phase: PhaseChoice = None,
    normalise: Normalise = None,
    ner_model: NerModel = None,
    resample: Resample = Unit.speakers,
    by: By = None,
    force: Force = False,
) -> None:
    """Score every team's entry, and write the final standings."""
    from speechboard.organiser.rank import export

    standings = speechboard.rank(
        name,
        submissions,
        reference=reference,
        output=output,
        teams=teams,
        verdicts=verdicts,
        phase=phase,
        phase_id=phase_id,
        last_id=last_id,
        normalise=normalise,
        ner_model=ner_model,
        resample=resample,
        by=by,
        force=force,
        workers=usable_cores(),
        progress=terminal.progress_bar,
    )
    for sentence in standings.moved_prizes:
        terminal.say(sentence)
    terminal.say(standings.notice)
    for line in standings.summary:
        terminal.say(line)
    print()
    for grid in export.terminal_grids(standings):
        terminal.show_grid(grid)
    terminal.show_groups(standings.by_group)
    terminal.say(export.counted_line(standings))
    terminal.say(standings.interval_method)
    terminal.say(f"Signature: {standings.signature}")
    terminal.warn([*standings.remarks, *standings.warnings])
    terminal.tell(f"The full standings are {output / 'standings.html'}")
    terminal.tell(
        f"The tables for a paper are {output / 'languages.tex'}, and each team's page is in {output / 'teams'}"
    )


def _show(result: "Verification") -> None:
    terminal.say(result.notice)
    for grid in result.grids():
        terminal.show_grid(grid)
    for line in [*result.findings(), *result.effects()]:
        terminal.say(line)
    terminal.warn(result.warnings)
    if result.file:
        terminal.tell(f"The verdict is {result.file}")
    raise Exit(0 if result.passed else 1)


def verify(
    name: ChallengeName,
    submission: SubmissionPath,
    model: Annotated[list[Path] | None, Option(metavar="DIR", help="What was handed in. May be repeated.")] = None,
    exclude: Exclude = None,
    exclude_tensors: ExcludeTensors = None,
    rerun: Annotated[Path | None, Option(metavar="PATH", help="Your own run of the team's system.")] = None,
    reference: Annotated[Path | None, Option(metavar="PATH", help="The reference, for --rerun.")] = None,
    tolerance: Tolerance = 0.005,
    accept_rerun: AcceptRerun = False,
    task: Annotated[list[str] | None, Option(metavar="NAME", help="Check only this task. May be repeated.")] = None,
    output: OptionalOutput = None,
    force: Force = False,
    normalise: Normalise = None,
    ner_model: NerModel = None,
) -> None:
    """Check a winner's model and a rerun of its system. --output gets a verdict for `rank`."""
    result = speechboard.verify(
        name,
        submission,
        model=model or (),
        exclude=exclude or (),
        exclude_tensors=exclude_tensors or (),
        rerun=rerun,
        reference=reference,
        tolerance=tolerance,
        accept_rerun=accept_rerun,
        task=task or (),
        output=output,
        force=force,
        normalise=normalise,
        ner_model=ner_model,
        workers=usable_cores(),
        progress=terminal.progress_bar,
    )
    _show(result)


def reproduce(
    name: ChallengeName,
    submission: SubmissionPath,
    system: Annotated[Path, Option(metavar="DIR", help="The team's folder, with its model and run.sh.")],
    audio: Annotated[Path, Option(metavar="DIR", help="The recordings, at any depth.")],
    reference: Annotated[Path, Option(metavar="PATH", help="The reference. The system never sees it.")],
    output: Annotated[Path, Option(metavar="DIR", help="Gets the verdict and the logs.")],
    force: Force = False,
    engine: Annotated[EngineName, Option(help="`local` is only for a system of your own.")] = EngineName.docker,
    image: Annotated[str | None, Option(metavar="NAME", help="The team's image. It is never pulled.")] = None,
    sample: Annotated[int | None, Option(metavar="N", help="Run only N clips of each language, or N notes.")] = None,
    seed: Annotated[int | None, Option(metavar="N", help="Repeat an earlier sample.")] = None,
    task: Annotated[str | None, Option(metavar="NAME", help="Rerun only this task.")] = None,
    gpus: Annotated[str | None, Option(metavar="WHICH", help="`all`, or numbers such as 0,1.")] = None,
    seconds: Annotated[int, Option(metavar="N", help="The time limit of a run.")] = 43_200,
    memory_gb: Annotated[int, Option(metavar="N", help="The container's memory limit.")] = 16,
    exclude: Exclude = None,
    exclude_tensors: ExcludeTensors = None,
    tolerance: Tolerance = 0.005,
    accept_rerun: AcceptRerun = False,
    normalise: Normalise = None,
    ner_model: NerModel = None,
) -> None:
    """Run a winner's system in a container, and write the verdict for `rank`."""
    earlier_handler = signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the container is stopped
    try:
        result = speechboard.reproduce(
            name,
            submission,
            system=system,
            audio=audio,
            reference=reference,
            output=output,
            force=force,
            engine=engine.value,
            image=image,
            sample=sample,
            seed=seed,
            task=task,
            gpus=gpus,
            seconds=seconds,
            memory_gb=memory_gb,
            exclude=exclude or (),
            exclude_tensors=exclude_tensors or (),
            tolerance=tolerance,
            accept_rerun=accept_rerun,
            normalise=normalise,
            ner_model=ner_model,
            workers=usable_cores(),
            progress=terminal.progress_bar,
            show=terminal.tell,
        )
    finally:
        signal.signal(signal.SIGTERM, earlier_handler)
    for log in result.logs:
        terminal.tell(f"The log is {log}")
    _show(result)


def judge(
    name: ChallengeName,
    submission: Annotated[Path, Argument(metavar="SUBMISSION", help="One submission, or the --output of `rank`.")],
    transcripts: Annotated[Path, Option(metavar="PATH", help="A reference folder, or a file of transcripts.")],
    base_url: Annotated[str, Option(metavar="URL", help="An OpenAI-compatible server. The texts go there.")],
    model: Annotated[str, Option(metavar="NAME", help="The judge, as the server names it.")],
    output: OutputFolder,
    prompts: Annotated[Path | None, Option(metavar="DIR", help="Your own extract.md and assess.md.")] = None,
    api_key_env: Annotated[str, Option(metavar="NAME", help="The key's variable.")] = defaults.API_KEY_ENV,
    concurrency: Annotated[int, Option(min=1, max=256, help="Requests at a time.")] = defaults.CONCURRENCY,
    timeout: Annotated[float, Option(min=0.01, help="Seconds for one request.")] = defaults.TIMEOUT,
    retries: Annotated[int, Option(min=0, help="After a time-out, 429 or 5xx.")] = defaults.RETRIES,
    max_tokens: Annotated[int, Option(min=1, help="The longest answer.")] = defaults.MAX_TOKENS,
    max_characters: Annotated[int, Option(min=1, help="The longest note plus transcript.")] = defaults.MAX_CHARACTERS,
    ner_model: Annotated[str | None, Option(hidden=True)] = None,
    force: Force = False,
) -> None:
    """Have a language model review notes against their transcripts."""
    judgement = speechboard.judge(
        name,
        submission,
        transcripts=transcripts,
        base_url=base_url,
        model=model,
        output=output,
        prompts=prompts,
        api_key_env=api_key_env,
        concurrency=concurrency,
        timeout=timeout,
        retries=retries,
        max_tokens=max_tokens,
        max_characters=max_characters,
        ner_model=ner_model,
        force=force,
        progress=terminal.progress_bar,
    )
    terminal.show_grid(judgement.grid)
    terminal.say(f"{judgement.notice}\nSignature: {judgement.signature}")
    terminal.warn(judgement.warnings)
    terminal.tell(f"Each note's unsupported claims are in {output / 'judge.html'}")
    if judgement.failures:
        for reason, notes in judgement.failures.most_common(10):
            terminal.tell(f"{counted(notes, 'note')} failed: {reason}")
        terminal.tell("Run the same command again to retry only the notes that failed.")
        raise Exit(1)


def domains(
    results: Annotated[list[str], Argument(metavar="NAME=DIR...", help="A domain, and a score, rank or judge output.")],
    output: OptionalOutput = None,
    force: Force = False,
) -> None:
    """Set results on several reference sets side by side. A name may be repeated."""
    folders = named_paths(results, "each result as NAME=DIR, such as OSCE=standings-osce")
    comparison = speechboard.domains(folders, output=output, force=force)
    terminal.show_grid(comparison.grid)
    terminal.say("\n".join(comparison.notices))

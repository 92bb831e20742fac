"""rank, verify, judge and domains."""

import os
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Exit, Option

from speechboard.cli import terminal
from speechboard.cli.options import (
    ChallengeName,
    NerModel,
    Normalise,
    OptionalOutput,
    OutputFolder,
    PhaseChoice,
    ReferencePath,
    SubmissionPath,
    chosen_challenge,
    named_paths,
)
from speechboard.problems import counted


def rank(
    name: ChallengeName,
    submissions: Annotated[Path, Argument(metavar="SUBMISSIONS", help="A folder or zip of submissions.")],
    reference: ReferencePath,
    output: OutputFolder,
    teams: Annotated[Path | None, Option(metavar="FILE", help="Accounts, teams and exclusions, as YAML.")] = None,
    verdicts: Annotated[Path | None, Option(metavar="DIR", help="The --output of `verify`.")] = None,
    last_id: Annotated[int | None, Option(metavar="N", help="The last upload that was in time.")] = None,
    phase_id: Annotated[int | None, Option(metavar="N", help="The PhaseId to rank, if there are several.")] = None,
    phase: PhaseChoice = None,
    normalise: Normalise = None,
    ner_model: NerModel = None,
) -> None:
    """Score every team's entry, and write the final standings."""
    from speechboard.core.result import Surroundings
    from speechboard.files.output import clear, publish
    from speechboard.standings import exports, ranking

    clear(output, exports.NAMES)
    request = ranking.Request(submissions, reference, output, teams, verdicts, phase, phase_id, last_id)
    standings = ranking.rank(chosen_challenge(name, normalise, ner_model), request, Surroundings(terminal.progress_bar))
    publish(output, exports.standings_files(standings, submissions, output))
    terminal.say(standings.notice)
    for grid in exports.terminal_grids(standings):
        terminal.show_grid(grid)
    terminal.say(exports.counted_line(standings))
    terminal.say(f"Signature: {standings.signature}")
    terminal.warn(standings.warnings)
    terminal.tell(f"The full standings are {output / 'standings.html'}")


def verify(
    name: ChallengeName,
    submission: SubmissionPath,
    model: Annotated[list[Path] | None, Option(metavar="DIR", help="What was handed in. May be repeated.")] = None,
    exclude: Annotated[list[str] | None, Option(metavar="GLOB", help="Model files that are never loaded.")] = None,
    rerun: Annotated[Path | None, Option(metavar="PATH", help="Your own run of the team's system.")] = None,
    reference: Annotated[Path | None, Option(metavar="PATH", help="The reference, for --rerun.")] = None,
    tolerance: Annotated[float, Option(min=0, max=1, help="How far the rerun's score may be off.")] = 0.005,
    task: Annotated[list[str] | None, Option(metavar="NAME", help="Compare only this, such as task3.")] = None,
    output: OptionalOutput = None,
    normalise: Normalise = None,
    ner_model: NerModel = None,
) -> None:
    """Check a winner's model and a rerun of its system. --output gets a verdict for `rank`."""
    from speechboard.core.result import Surroundings
    from speechboard.verify import verifying
    from speechboard.verify.verdict import write_verdict

    if not (model or rerun) or (rerun and not reference):
        raise BadParameter("give --model DIR, or --rerun PATH with --reference PATH, or both")
    again = verifying.Rerun(rerun, reference, tolerance, task or []) if rerun and reference else None
    challenge, surroundings = chosen_challenge(name, normalise, ner_model), Surroundings(terminal.progress_bar)
    verdict, grids, notice = verifying.verify(challenge, submission, model or [], exclude or [], again, surroundings)
    terminal.say(notice)
    for grid in grids:
        terminal.show_grid(grid)
    for subject, check in verdict.checks.items():
        terminal.say(f"{check.status.upper()}, {subject}: {check.reason}.")
        if check.disqualifies or check.loses:
            effect = "is disqualified" if check.disqualifies else f"loses {', '.join(check.loses)}, and no other task"
            terminal.say(f"With this verdict, the team {effect}.")
    if output:
        terminal.tell(f"The verdict is {write_verdict(verdict, output)}")
    raise Exit(0 if verdict.passed else 1)


def judge(
    name: ChallengeName,
    submission: Annotated[Path, Argument(metavar="SUBMISSION", help="One submission, or the --output of `rank`.")],
    transcripts: Annotated[Path, Option(metavar="PATH", help="A reference folder, or a file of transcripts.")],
    base_url: Annotated[str, Option(metavar="URL", help="An OpenAI-compatible server. The texts go there.")],
    model: Annotated[str, Option(metavar="NAME", help="The judge, as the server names it.")],
    output: OutputFolder,
    prompts: Annotated[Path | None, Option(metavar="DIR", help="Your own extract.md and assess.md.")] = None,
    api_key_env: Annotated[str, Option(metavar="NAME", help="The variable that holds the key.")] = "OPENAI_API_KEY",
    concurrency: Annotated[int, Option(min=1, max=256, help="Requests at a time.")] = 4,
    timeout: Annotated[float, Option(min=0.01, help="Seconds for one request.")] = 300,
    retries: Annotated[int, Option(min=0, help="After a time-out, 429 or 5xx.")] = 3,
    max_tokens: Annotated[int, Option(min=1, help="The longest answer.")] = 8192,
    max_characters: Annotated[int, Option(min=1, help="The longest note and transcript together.")] = 100_000,
    ner_model: Annotated[str | None, Option(hidden=True)] = None,
) -> None:
    """Have a language model review notes against their transcripts."""
    from speechboard.files.cache import Cache
    from speechboard.files.output import clear, publish
    from speechboard.judge import exports
    from speechboard.judge.judging import judge_all
    from speechboard.judge.review import Judge, read_prompts
    from speechboard.judge.server import Connection, Server

    clear(output, exports.NAMES)
    connection = Connection(base_url, model, os.environ.get(api_key_env, "").strip(), timeout, retries, max_tokens)
    reviewer = Judge(Server(connection, Cache(output / "cache")), read_prompts(prompts), max_characters)
    challenge = chosen_challenge(name, ner_model=ner_model)
    judgement = judge_all(challenge, submission, transcripts, reviewer, concurrency, terminal.progress_bar)
    publish(output, exports.judgement_files(judgement) | exports.prompt_copies(reviewer.prompts))
    terminal.show_grid(exports.side_by_side(judgement))
    terminal.say(f"{exports.label(model)}\nSignature: {judgement.signature}")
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
) -> None:
    """Set results on several reference sets side by side. A name may be repeated."""
    from speechboard.files.output import clear, publish
    from speechboard.judge.domains import NAMES, compare, comparison_files

    clear(output, NAMES)
    comparison = compare(named_paths(results, "each result as NAME=DIR, such as OSCE=standings-osce"))
    if output:
        publish(output, comparison_files(comparison))
    terminal.show_grid(comparison.grid)
    terminal.say("\n".join(comparison.notices))

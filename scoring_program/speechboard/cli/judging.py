"""judge and domains."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

import speechboard
from speechboard.cli import terminal
from speechboard.cli.options import (
    ChallengeName,
    Force,
    OptionalOutput,
    OutputFolder,
    named_paths,
)
from speechboard.judging import defaults
from speechboard.problems import counted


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

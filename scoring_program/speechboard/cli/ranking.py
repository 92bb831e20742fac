"""rank."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import speechboard
from speechboard.cli import terminal
from speechboard.cli.options import (
    ChallengeName,
    Force,
    NerModel,
    Normalise,
    OutputFolder,
    PhaseChoice,
    ReferencePath,
)
from speechboard.parallel import usable_cores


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
    force: Force = False,
) -> None:
    """Score every team's entry, and write the final standings."""
    from speechboard.standings import exports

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
        force=force,
        workers=usable_cores(),
        progress=terminal.progress_bar,
    )
    for sentence in standings.moved_prizes:
        terminal.say(sentence)
    terminal.say(standings.notice)
    for grid in exports.terminal_grids(standings):
        terminal.show_grid(grid)
    terminal.say(exports.counted_line(standings))
    terminal.say(f"Signature: {standings.signature}")
    terminal.warn([*standings.remarks, *standings.warnings])
    terminal.tell(f"The full standings are {output / 'standings.html'}")
    terminal.tell(
        f"The tables for a paper are {output / 'languages.tex'}, and each team's page is in {output / 'teams'}"
    )

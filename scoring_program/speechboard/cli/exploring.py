"""explore."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import speechboard
from speechboard.cli import terminal
from speechboard.cli.options import ChallengeName, Force, Languages, NerModel, Normalise, OutputFolder, ReferencePath
from speechboard.parallel import usable_cores


def explore(
    name: ChallengeName,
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
        workers=usable_cores(),
        progress=terminal.progress_bar,
    )
    terminal.show_results(exploration.challenge.settings.title, exploration.notice, exploration.grids())
    for system in exploration.systems:
        if not system.losses and exploration.explorer.lists:
            terminal.say(f"{system.name} shows no measurable cause. The page lists its most missed and extra concepts.")
    terminal.warn(exploration.warnings)
    terminal.tell(f"Open {exploration.page} in a browser. It quotes the references, as does {exploration.table.name}.")

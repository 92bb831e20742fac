"""compare."""

from pathlib import Path
from typing import Annotated

from typer import Argument

import speechboard
from speechboard.cli import terminal
from speechboard.cli.options import ChallengeName, Force, Languages, NerModel, Normalise, OptionalOutput, ReferencePath
from speechboard.parallel import usable_cores


def compare(
    name: ChallengeName,
    submissions: Annotated[
        list[Path], Argument(metavar="SUBMISSION SUBMISSION...", help="Each is set against the first.")
    ],
    reference: ReferencePath,
    output: OptionalOutput = None,
    force: Force = False,
    languages: Languages = None,
    normalise: Normalise = None,
    ner_model: NerModel = None,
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
        workers=usable_cores(),
        progress=terminal.progress_bar,
    )
    terminal.show_results(comparison.title, comparison.notice, comparison.grids())
    terminal.say(f"Signature: {comparison.signature}")
    terminal.warn(comparison.warnings)
    if output:
        terminal.tell(f"The figures are in {output / 'compare.csv'}, and every change in changes.csv beside it.")

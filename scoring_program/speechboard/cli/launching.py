"""init, bundle and dry-run."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

import speechboard
from speechboard.cli import terminal
from speechboard.cli.options import (
    ChallengeName,
    Force,
    NerModel,
    Normalise,
    OptionalOutput,
    SubmissionPath,
    named_paths,
)
from speechboard.parallel import usable_cores


class EngineName(StrEnum):
    """The values of --engine."""

    docker = "docker"
    podman = "podman"
    local = "local"


Image = Annotated[str | None, Option(metavar="NAME", help="The workers' Docker image, in place of the one named.")]


def init(
    name: ChallengeName, folder: Annotated[Path, Argument(metavar="DIR", help="A new folder.")], force: Force = False
) -> None:
    """Write an editable challenge.yaml and its pages."""
    files = speechboard.init(name, folder, force=force)
    terminal.say("\n".join(map(str, files)))
    terminal.tell(f"Edit {files[0]}, and give its path as CHALLENGE to the other commands.")


def bundle(
    name: ChallengeName,
    output: Annotated[Path, Option(metavar="ZIP", help="The zip to write.")],
    reference: Annotated[
        list[str] | None, Option(metavar="PHASE=PATH", help="Once for each split. With none: a demo.")
    ] = None,
    unseal: Annotated[bool, Option("--unseal", help="Pack a sealed phase's references, for `dry-run`.")] = False,
    force: Force = False,
    image: Image = None,
    normalise: Normalise = None,
    ner_model: NerModel = None,
) -> None:
    """Build the zip to upload to Codabench."""
    pairs = named_paths(reference or [], "--reference PHASE=PATH, such as dev=references/dev")
    if len({phase.casefold() for phase, _ in pairs}) < len(pairs):
        raise BadParameter("give --reference once for each phase")
    with terminal.keeping_earlier(output):
        built = speechboard.bundle(
            name,
            output=output,
            force=force,
            reference=dict(pairs),
            unseal=unseal,
            image=image,
            normalise=normalise,
            ner_model=ner_model,
            workers=usable_cores(),
            progress=terminal.progress_bar,
        )
    terminal.show_grid(built.summary)
    terminal.warn(built.warnings)
    terminal.tell(f"The bundle is {output}. Rehearse it with `speechboard dry-run` before you upload it.")


def _show_step(title: str, text: str) -> None:
    terminal.heading(f"== {title}")
    terminal.say(text)


def dry_run(
    built: Annotated[Path, Argument(metavar="BUNDLE", help="The zip that `bundle` wrote.")],
    submission: SubmissionPath,
    phase: Annotated[str | None, Option(metavar="NAME", help="A phase's key; by default the bundle's first.")] = None,
    engine: Annotated[
        EngineName | None,
        Option(help="What runs the programs: by default local, or docker for an image of your own."),
    ] = None,
    output: OptionalOutput = None,
    force: Force = False,
    image: Image = None,
) -> None:
    """Run a built bundle on a submission, as a worker would."""
    speechboard.dry_run(
        built, submission, phase=phase, engine=engine, output=output, force=force, image=image, show=_show_step
    )
    terminal.say("The rehearsal passed.")

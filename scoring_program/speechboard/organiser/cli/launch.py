"""The commands that launch a competition: demo, init, bundle, dry-run, publish and approve."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, BadParameter, Exit, Option

import speechboard
from speechboard.core.parallel import usable_cores
from speechboard.team.cli import terminal
from speechboard.team.cli.commands import AsJson, show_result
from speechboard.team.cli.options import (
    ChallengeName,
    CompetitionUrl,
    Force,
    NerModel,
    Normalise,
    OptionalOutput,
    SubmissionPath,
    named_paths,
)

if TYPE_CHECKING:
    from speechboard.organiser.site.publish import Published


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
    show_result(result, output, as_json)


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


def _show_plan(plan: "Published") -> None:
    for change in plan.changes:
        terminal.tell(f"{change.what}: {change.how}")
    for note in plan.notes:
        terminal.tell(note)


def publish(
    built: Annotated[Path, Argument(metavar="BUNDLE", help="The zip that `bundle` wrote.")],
    url: Annotated[str | None, Option("--url", metavar="URL", help="The site to create a competition on.")] = None,
    update: Annotated[str | None, Option(metavar="COMPETITION", help="The address of a competition to change.")] = None,
    public: Annotated[bool, Option("--public", help="Also list it on the site, for anyone to see.")] = False,
    rescore: Annotated[bool, Option("--rescore", help="With --update, also renew the stale rows.")] = False,
    yes: Annotated[bool, Option("--yes", help="Go ahead without asking.")] = False,
) -> None:
    """Create a competition from a bundle and print its address, or update one."""
    published = speechboard.publish(
        built,
        url=url,
        update=update,
        public=public,
        rescore=rescore,
        yes=yes,
        show=_show_plan,
        confirm=terminal.confirm,
        sign_in=terminal.sign_in,
        progress=terminal.progress_bar,
    )
    if not published.changes:
        _show_plan(published)
        terminal.tell("There is nothing to change.")
    for line in published.rescored:
        terminal.tell(line)
    terminal.tell(str(published))
    if not published.done:
        raise Exit(1)
    if url and not published.is_public:
        terminal.tell(f"Testers get in at {published.secret_address}")
        terminal.tell(f"To open it to everyone, run this again with --update {published.address} --public")
    terminal.say(published.address)


def approve(
    competition: CompetitionUrl,
    accounts: Annotated[list[str] | None, Argument(metavar="[ACCOUNT]...", help="The accounts to let in.")] = None,
    everyone: Annotated[bool, Option("--all", help="Let in every account that waits.")] = False,
    yes: Annotated[bool, Option("--yes", help="With --all, go ahead without asking.")] = False,
) -> None:
    """List the accounts that wait to take part, or approve them."""
    confirm = terminal.confirm if sys.stdin.isatty() else None  # in a script, --all is consent enough
    approvals = speechboard.approve(
        competition, accounts or (), everyone=everyone, yes=yes, confirm=confirm, sign_in=terminal.sign_in
    )
    if approvals.summary.rows:
        terminal.show_grid(approvals.summary)
    terminal.say(str(approvals))

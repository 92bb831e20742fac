"""A starting kit's commands: the teams' share of `speechboard`, with the challenge and the phase's ids filled in."""

import sys
from itertools import pairwise
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from speechboard.core.problems import Problem, SetupError
from speechboard.team.cli import commands as comparing
from speechboard.team.cli import commands as exploring
from speechboard.team.cli import commands as scoring
from speechboard.team.cli import commands as submitting
from speechboard.team.cli import terminal
from speechboard.team.cli.options import ChallengeName, NerModel, ReferencePath
from speechboard.team.cli.program import make_app, run

_NEED_IDS = (scoring.check, scoring.pack)
_OTHERS = (scoring.prepare, scoring.score, exploring.explore, comparing.compare)
CHALLENGE_NAMES = ("asr", "betrac-heavyweight", "betrac-lightweight", "wer")  # a kit has none of their files


def try_(
    name: ChallengeName,
    system: Annotated[Path, Argument(metavar="SYSTEM", help="A folder or zip with run.sh.")],
    audio: Annotated[Path, Option(metavar="DIR", help="The development recordings, at any depth.")],
    reference: ReferencePath,
    engine: Annotated[str, Option(metavar="NAME", help="docker or podman; local uses no image.")] = "docker",
    ner_model: NerModel = None,
) -> None:
    """Run a system as the organisers will, on audio whose references you have, and score it."""
    from speechboard.core.files.archive import open_own
    from speechboard.core.manifest import read_manifest
    from speechboard.core.pipeline import load_reference
    from speechboard.kinds.registry import open_challenge
    from speechboard.team.try_system import try_system

    challenge = open_challenge(name, ner_model=ner_model)
    phase = challenge.settings.phase(read_manifest(open_own(Path(name).with_name("ids"))).phase)
    texts = load_reference(challenge, reference)
    result = try_system(challenge, phase, system, texts, audio, engine, terminal.tell, terminal.progress_bar)
    scoring.show_result(result, None, as_json=False)


def _option(arguments: list[str], flag: str) -> str | None:
    for argument, following in zip(arguments, [*arguments[1:], ""], strict=True):
        name, equals, value = argument.partition("=")
        if name == flag:
            return value if equals else following
    return None


def _presets(kit: Path, command: str, arguments: list[str]) -> list[str]:
    """A flag that the team gives comes later, and so wins."""
    if command in (each.__name__ for each in _NEED_IDS):
        return ["--reference", str(kit / "ids")]
    split = (_option(arguments, "--split") or "").strip().casefold()
    if command == "prepare" and split and (kit / "baselines" / split).is_dir():
        return ["--baseline", str(kit / "baselines" / split)]
    return []


def _named_challenge(arguments: list[str]) -> str | None:
    """Find a challenge among a command's arguments, where the package's own commands take one."""
    for previous, argument in pairwise(arguments):
        if previous.startswith("--") and "=" not in previous:
            continue  # it is a flag's value
        is_name = argument.casefold() in CHALLENGE_NAMES and not Path(argument).exists()
        if is_name or Path(argument).name == "challenge.yaml":
            return argument
    return None


def main(kit: Path, arguments: list[str]) -> None:
    """Run a command of the kit in this folder."""
    if challenge := _named_challenge(arguments):
        error = SetupError(
            Problem(
                challenge,
                "a starting kit knows its own challenge",
                "leave this argument out",
                code="conflicting-options",
            )
        )
        print(error, file=sys.stderr)
        sys.exit(error.status)
    commands = (*_NEED_IDS, submitting.submit, try_, *_OTHERS)
    app = make_app("The platform's own checker and scorer. Leave out CHALLENGE.", {"Commands": commands})
    if arguments[:1] == ["submit"]:
        arguments = ["submit", "--kit", str(kit), *arguments[1:]]
    elif arguments and not arguments[0].startswith("-"):
        command, *rest = arguments
        arguments = [command, str(kit / "challenge.yaml"), *_presets(kit, command, rest), *rest]
    run(app, "kit.py", arguments)

"""Arguments and flags that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option


class Cleaning(StrEnum):
    """The values of --normalise."""

    default = "default"
    lowercase = "lowercase"
    none = "none"
    unicode = "unicode"
    mozilla_2026 = "mozilla-2026"


class Unit(StrEnum):
    """The values of --resample."""

    speakers = "speakers"
    clips = "clips"


ChallengeName = Annotated[
    str, Argument(metavar="CHALLENGE", help="asr, betrac-lightweight, betrac-heavyweight, or a challenge file.")
]
ScoredChallenge = Annotated[
    str,
    Argument(
        metavar="CHALLENGE",
        help="wer for any toolkit's files; or asr, betrac-lightweight, betrac-heavyweight, or a challenge file.",
    ),
]
FileFormat = Annotated[
    str | None,
    Option(
        "--format",
        metavar="NAME[,NAME]",
        help="wer: such as kaldi, trn or lines, where a file's name doesn't show it. A second is the reference's.",
    ),
]
SubmissionPath = Annotated[Path, Argument(metavar="SUBMISSION", help="A zip or a folder; for notes, also one file.")]
CompetitionUrl = Annotated[str, Argument(metavar="COMPETITION", help="The address of the competition's page.")]
ReferencePath = Annotated[Path, Option("--reference", metavar="PATH", help="The reference folder, zip or file.")]
OutputFolder = Annotated[Path, Option("--output", metavar="DIR", help="Where to write the results.")]
OptionalOutput = Annotated[Path | None, Option("--output", metavar="DIR", help="Where to write the results.")]
Force = Annotated[
    bool, Option("--force", help="Replace files in the way that speechboard didn't write. Inputs are never replaced.")
]
Normalise = Annotated[Cleaning | None, Option(help="ASR: how both sides are cleaned.", case_sensitive=False)]
Resample = Annotated[Unit, Option(help="ASR: `clips` gives intervals for the reference's own speakers alone.")]
By = Annotated[
    list[str] | None,
    Option("--by", metavar="COLUMN", help="Also give results by this column of the reference. May be repeated."),
]
NerModel = Annotated[
    str | None, Option(metavar="NAME|PATH|none", help="BeTraC: another entity model. Its scores are not official.")
]
PhaseChoice = Annotated[
    str | None, Option("--phase", metavar="NAME", help="The phase whose rules apply, if the reference doesn't say.")
]
Languages = Annotated[
    list[str] | None, Option("--language", metavar="CODE", help="ASR: score only this language. May be repeated.")
]


def named_paths(pairs: list[str], form: str) -> list[tuple[str, Path]]:
    """Split arguments of the form NAME=PATH."""
    parts = [pair.partition("=") for pair in pairs]
    if not all(name.strip() and path for name, _, path in parts):
        raise BadParameter(f"write {form}")
    return [(name.strip(), Path(path).expanduser()) for name, _, path in parts]

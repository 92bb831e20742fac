"""What `serve` has seen and done. It is saved before each step that must not be taken twice."""

import secrets
from datetime import datetime
from pathlib import Path
from typing import Literal

import msgspec

from speechboard.core.files.output import write_file
from speechboard.core.problems import Problem, SetupError

_LEDGER = "ledger.json"


class Progression(msgspec.Struct):
    """How far one upload has come."""

    called: datetime | None = None  # when the site was, or may have been, told to run it
    asked_for_copy: bool = False
    ended_as: str = ""  # its state on the site when nothing was left to do
    result: str = ""  # in words, for the organiser


class Ledger(msgspec.Struct):
    """The record of one output folder. Its times are by the site's clock."""

    format: Literal[1]
    competition: str
    name: str  # tells the site's tables of this folder from those of another
    site_was_holding: bool = True  # at the last look
    uploads: dict[int, Progression] = {}
    old_tables: dict[int, datetime] = {}  # when each dataset was replaced
    signatures: dict[str, dict[str, str]] = {}  # by phase: all that its scores depend on

    def save(self, folder: Path) -> None:
        """Write it whole, or not at all."""
        write_file(folder / _LEDGER, msgspec.json.encode(self))


def open_ledger(folder: Path, competition: str) -> Ledger:
    """Read a folder's ledger, or start one."""
    path = folder / _LEDGER
    if not path.exists():
        return Ledger(1, competition, secrets.token_hex(4))
    try:
        ledger = msgspec.json.decode(path.read_bytes(), type=Ledger)
    except msgspec.DecodeError:
        fix = "restore it, or delete it once no upload is running on the site"
        raise SetupError(Problem(str(path), "it is not as `serve` wrote it", fix, code="file-changed")) from None
    if ledger.competition != competition:
        cause, fix = f"it serves {ledger.competition}", "give each competition an --output of its own"
        raise SetupError(Problem(str(folder.parent), cause, fix, code="wrong-phase"))
    return ledger

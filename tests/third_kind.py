"""The tiny third kind in tiny_kind/, and a copy of the project that has it."""

import shutil

from speechboard import kinds as own_kinds
from speechboard.kinds.registry import KINDS
from support import ROOT

ECHO = """\
format: 2
kind: echo
title: Say it again
image: example/echo:1
phases:
  open: {start: 2031-01-01, end: 2031-01-31, sealed: false}
  final: {start: 2031-02-01, end: 2031-02-10}
tasks:
  right: {title: Right answers}
"""


_REGISTRATION = """

def _echo():
    from speechboard.kinds.echo.challenge import EchoChallenge

    return EchoChallenge


KINDS["echo"] = _echo
"""


def copy_with_echo(folder):
    """Copy the project's programs, and add the kind as its author would: one folder, and one entry in the registry."""
    for name in ("scoring_program", "ingestion_program", "starting_kit"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    kinds = folder / "scoring_program/speechboard/kinds"
    shutil.copytree(ROOT / "tests/tiny_kind/echo", kinds / "echo")
    with (kinds / "registry.py").open("a", encoding="utf-8") as registry:
        registry.write(_REGISTRATION)


def register_echo(monkeypatch):
    """Add the kind to this process, for one test."""
    monkeypatch.setattr(own_kinds, "__path__", [*own_kinds.__path__, str(ROOT / "tests/tiny_kind")])
    from speechboard.kinds.echo.challenge import EchoChallenge

    monkeypatch.setitem(KINDS, "echo", lambda: EchoChallenge)

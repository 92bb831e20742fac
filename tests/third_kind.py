"""The tiny third kind in tiny_kind/, and a copy of the project that has it."""

import shutil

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

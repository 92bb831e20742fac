"""Paths as callers give them."""

import os
from collections.abc import Iterable
from pathlib import Path

PACKAGE_FOLDER = Path(__file__).parent.parent

PathName = str | os.PathLike[str]


def optional_path(name: PathName | None) -> Path | None:
    """Return the path, if one was given."""
    return None if name is None else Path(name)


def paths(names: PathName | Iterable[PathName]) -> list[Path]:
    """Return the paths of an option that takes one or several."""
    return [Path(names)] if isinstance(names, str | os.PathLike) else [Path(name) for name in names]


def texts(values: str | Iterable[str]) -> list[str]:
    """Return the values of an option that takes one text or several."""
    return [values] if isinstance(values, str) else list(values)

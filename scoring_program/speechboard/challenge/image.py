"""The workers' image: an official Python one, for which a bundle carries the libraries, or one that has them."""

import re

DEFAULT_IMAGE = "python:3.11-slim"
_OFFICIAL_PYTHON = re.compile(r"(?:(?:index\.|registry-1\.)?docker\.io/)?(?:library/)?python(?::([^@/]+))?(?:@.+)?")


def is_official_python(image: str) -> bool:
    """Tell whether this is Docker Hub's own Python image, whose name has no account, and which has no libraries."""
    return _OFFICIAL_PYTHON.fullmatch(image) is not None


def suits_the_wheels(image: str) -> bool:
    """Tell whether this is an official Python image whose tag promises CPython 3.11 and glibc."""
    official = _OFFICIAL_PYTHON.fullmatch(image)
    if not official or not official[1]:
        return False
    version, _, variant = official[1].partition("-")
    return version.split(".")[:2] == ["3", "11"] and not variant.startswith(("alpine", "windows"))

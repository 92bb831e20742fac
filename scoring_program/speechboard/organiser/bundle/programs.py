"""The programs that travel in a bundle: the worker's, and each phase's starting kit, which holds no reference text."""

import ast
import sys
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from speechboard.core.challenge import Challenge, Files
from speechboard.core.files.archive import file_member, under
from speechboard.core.files.text import json_bytes
from speechboard.core.metrics.own_steps import bundled_path
from speechboard.core.pages.grid import markdown_text
from speechboard.core.paths import PACKAGE_FOLDER
from speechboard.core.problems import Findings, Problem, SetupError, organiser_input, some
from speechboard.organiser.bundle.bundler import Bundler
from speechboard.organiser.bundle.pages import filled, system_rules
from speechboard.organiser.bundle.stages import Stage

_CODE_SUFFIXES = (".py", ".schema.json", ".html", ".css", ".js")
_ROOMS = ("team", "organiser")  # a folder of such a name holds code for those people alone, also inside a kind
_README = "README.md"
_ON_EVERY_WORKER = sys.stdlib_module_names | {"numpy", "rapidfuzz", "regex", "yaml"}


def shipped(folder: str, *names: str) -> Files:
    """Return files from the top of the repository. A wheel keeps them inside the package."""
    in_wheel = PACKAGE_FOLDER / "shipped"
    root = (in_wheel if in_wheel.is_dir() else PACKAGE_FOLDER.parent.parent) / folder
    return {name: (root / name).read_bytes() for name in names}


def files_of_type(root: Path, endings: tuple[str, ...]) -> Files:
    """Return the files under a folder whose names have one of these endings."""
    paths = [path for path in root.rglob("*") if path.name.endswith(endings)]
    return {path.relative_to(root).as_posix(): path.read_bytes() for path in paths}


def _package(kind_folder: Path, rooms: Collection[str]) -> Files:
    """Copy the core, one kind, and some rooms."""
    files: Files = {}
    for name, data in files_of_type(PACKAGE_FOLDER, _CODE_SUFFIXES).items():
        folders = name.split("/")[:-1]
        is_other_kind = len(folders) > 1 and folders[0] == "kinds" and folders[1] != kind_folder.name
        is_other_room = any(folder in _ROOMS and folder not in rooms for folder in folders)
        if not (is_other_kind or is_other_room or name.startswith(("__main__", "shipped/"))):
            files[name] = data
    return under(PACKAGE_FOLDER.name, files)


def scoring_code(kind_folder: Path) -> Files:
    """Return the part of the package that a worker needs for one kind."""
    return _package(kind_folder, rooms=())


def kit_code(kind_folder: Path) -> Files:
    """Return the part of the package that a team needs for one kind."""
    return _package(kind_folder, rooms=("team",))


def _imported_packages(source: bytes, name: str) -> set[str]:
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError) as error:
        raise SetupError(Problem(name, f"it is not Python ({error})", "correct it", code="cleaning-failed")) from None
    modules = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            modules += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module:
            modules.append(node.module)
    return {module.partition(".")[0] for module in modules}


def code_files(challenge: Challenge, findings: Findings) -> Files:
    """Return the Python files that the challenge file names, and warn of imports that a worker would lack."""
    files = {}
    for name in challenge.settings.stated.code_files():
        path = challenge.settings.folder / name
        source = path.read_bytes()
        files[bundled_path(path, source)] = source
        lacking = sorted(_imported_packages(source, name) - _ON_EVERY_WORKER)
        if lacking and challenge.settings.carries_libraries:
            advice = "Name an `image` that has what it needs, or every upload will fail."
            findings.warn(f"{path.name} imports {some(lacking)}, which a bundle doesn't carry. {advice}")
    return files


def _installation(bundler: Bundler[Any]) -> Files:
    """Return what lets pip install a kit, with the libraries of its own kind alone."""
    files = shipped("starting_kit", "requirements.txt", "pyproject.toml")
    files["requirements.txt"] += "".join(f"{library}\n" for library in bundler.kit_libraries).encode()
    return files


def kit_files(bundler: Bundler[Any], stage: Stage, stages: Sequence[Stage], values: Mapping[str, str]) -> Files:
    """Return the kit of one among a bundle's stages, without its challenge file."""
    challenge: Challenge = bundler.challenge
    ids = stage.reference.ids_only()
    live = {other.phase.split: other.reference for other in stages if not other.phase.sealed}
    schemas = {name: json_bytes(schema) for name, schema in bundler.schemas().items()}
    with organiser_input():
        template = file_member(challenge.folder / "organiser" / "kit" / _README).text()
        own_values = {"phase": markdown_text(stage.phase.name), "systems": system_rules([stage.phase])}
        readme = filled(template, _README, {**values, **own_values})
    return {
        **shipped("starting_kit", "kit.py"),
        **_installation(bundler),
        **files_of_type(challenge.folder / "organiser" / "kit", (".py", "requirements.txt")),
        _README: readme.encode(),
        **kit_code(challenge.folder),
        **bundler.kit_files(live),
        **under("ids", stage.id_files(bundler)),
        **under("templates", bundler.submission_files(ids, filled=False)),
        **under("example", bundler.submission_files(ids, filled=True)),
        **under("schemas", schemas),
    }

"""The project's own files that travel in a bundle. Each is picked by name or type, so no stray file rides along."""

from collections.abc import Collection
from pathlib import Path

from speechboard.files.archive import under
from speechboard.kinds.challenge import Files
from speechboard.paths import PACKAGE_FOLDER

_CODE_SUFFIXES = (".py", ".schema.json", ".html", ".css", ".js")
_COMMON_CODE = (
    *("__init__.py", "parallel.py", "paths.py", "problems.py", "progress.py"),
    *("challenge", "evaluation", "files", "metrics", "pages"),
    *("kinds/__init__.py", "kinds/catalogue.py", "kinds/challenge.py", "kinds/loading.py", "kinds/uploads.py"),
)
_SCORING_CODE = (*_COMMON_CODE, "codabench/__init__.py", "codabench/worker.py")
_TEAMS_SHARE_OF_THE_CLIENT = (
    "__init__",
    "addresses",
    "competitions",
    "datasets",
    "entries",
    "joining",
    "labels",
    "marks",
    "site",
)
_KIT_CODE = (
    *_COMMON_CODE,
    "kinds/preparing.py",
    *("api/__init__.py", "api/checking.py", "api/preparing.py", "api/rates.py", "api/scoring.py"),
    *("cli/__init__.py", "cli/kit.py", "cli/options.py", "cli/running.py", "cli/scoring.py", "cli/terminal.py"),
    *("analysis", "api/comparing.py", "api/systems.py", "cli/comparing.py"),
    *("api/exploring.py", "cli/exploring.py", "kinds/exploring.py"),
    *("api/submitting.py", "cli/asking.py", "cli/submitting.py", "codabench/__init__.py"),
    *(f"codabench/client/{name}.py" for name in _TEAMS_SHARE_OF_THE_CLIENT),
)
_ORGANISERS_SHARE_OF_A_KIND = ("bundling.py", "format1.py", "suspects.py", "verifying.py", "worker_files.py", "kit")
_USED_AT_HOME_ONLY = ("exploring.py", "preparing.py", "repairs.py")


def shipped(folder: str, *names: str) -> Files:
    """Return files from the top of the repository. A wheel keeps them inside the package."""
    in_wheel = PACKAGE_FOLDER / "shipped"
    root = (in_wheel if in_wheel.is_dir() else PACKAGE_FOLDER.parent.parent) / folder
    return {name: (root / name).read_bytes() for name in names}


def files_of_type(root: Path, endings: tuple[str, ...]) -> Files:
    """Return the files under a folder whose names have one of these endings."""
    paths = [path for path in root.rglob("*") if path.name.endswith(endings)]
    return {path.relative_to(root).as_posix(): path.read_bytes() for path in paths}


def _package(parts: Collection[str], kind_folder: Path, left_out_of_kind: Collection[str]) -> Files:
    files: Files = {}
    for part in parts:
        path = PACKAGE_FOLDER / part
        files |= under(part, files_of_type(path, _CODE_SUFFIXES)) if path.is_dir() else {part: path.read_bytes()}
    for name, data in files_of_type(kind_folder, _CODE_SUFFIXES).items():
        if name.partition("/")[0] not in left_out_of_kind:
            files[f"kinds/{kind_folder.name}/{name}"] = data
    return under(PACKAGE_FOLDER.name, files)


def scoring_code(kind_folder: Path) -> Files:
    """Return the part of the package that a worker needs for one kind."""
    return _package(_SCORING_CODE, kind_folder, (*_ORGANISERS_SHARE_OF_A_KIND, *_USED_AT_HOME_ONLY))


def kit_code(kind_folder: Path) -> Files:
    """Return the part of the package that a team needs for one kind."""
    return _package(_KIT_CODE, kind_folder, _ORGANISERS_SHARE_OF_A_KIND)

"""The project's own files that travel in a bundle. Each is picked by name or type, so no stray file rides along."""

from collections.abc import Collection

from speechboard import PACKAGE_FOLDER
from speechboard.core.challenge import Files
from speechboard.files.archive import under

_CODE_SUFFIXES = (".py", ".schema.json", ".html")
_ORGANISERS_ONLY = ("judge", "shipped", "standings", "verify")


def shipped(folder: str, *names: str) -> Files:
    """Those of the named files that the folder has. A wheel keeps them inside the package; a checkout, at its top."""
    in_wheel = PACKAGE_FOLDER / "shipped"
    root = (in_wheel if in_wheel.is_dir() else PACKAGE_FOLDER.parent.parent) / folder
    return {name: (root / name).read_bytes() for name in names if (root / name).is_file()}


def package_files(without: Collection[str] = ()) -> Files:
    paths = {path.relative_to(PACKAGE_FOLDER): path for path in PACKAGE_FOLDER.rglob("*")}
    files = {
        name.as_posix(): path.read_bytes()
        for name, path in paths.items()
        if name.name.endswith(_CODE_SUFFIXES) and name.parts[0] not in (*_ORGANISERS_ONLY, *without)
    }
    return under(PACKAGE_FOLDER.name, files)

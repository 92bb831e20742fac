import ast
import tomllib

from speechboard.paths import PACKAGE_FOLDER
from support import ROOT, python

# Each may import from the lines above its own.
LAYERS = [
    {"paths", "problems", "progress"},
    {"metrics", "files", "parallel"},
    {"pages"},
    {"challenge"},
    {"evaluation"},
    {"kinds"},
    {"analysis", "codabench", "winners"},
    {"standings", "reproducing"},
    {"judging", "unsealing"},
    {"api"},
    {"cli"},
    {"__init__", "__main__"},
]


def imports(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.level:
            assert node.level == 1 and path.parent.parent.name == "kinds"
        elif isinstance(node, ast.ImportFrom):
            yield node.module.split(".")


def test_imports_flow_one_way():
    depth = {name: index for index, layer in enumerate(LAYERS) for name in layer}
    for path in PACKAGE_FOLDER.rglob("*.py"):
        if "baseline" in path.relative_to(PACKAGE_FOLDER).parts:  # a program of its own, which only travels with us
            continue
        own = path.relative_to(PACKAGE_FOLDER).parts[0].removesuffix(".py")
        for top, *inner in imports(path):
            if top == "speechboard" and inner and inner[0] != own:
                assert depth[inner[0]] < depth[own] and own != "metrics", f"{path} imports {inner[0]}"
            assert top not in ("rich", "typer") or own == "cli", path
            assert top not in ("pathlib", "os", "io", "sys") or own != "metrics", path


def test_help_loads_nothing_heavy():
    run = python("-X", "importtime", "-m", "speechboard", "--help").ok()
    assert "dry-run" in run.out and "typer" in run.err
    assert not any(name in run.err for name in ("numpy", "pandas", "spacy"))


def test_the_kit_has_what_the_package_needs():
    needed = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    only_for_organisers = {"markdown-it-py>=3", "gguf>=0.17", "pip>=23", "safetensors>=0.6"}
    assert {*(ROOT / "starting_kit/requirements.txt").read_text().split(), *only_for_organisers} == set(needed)

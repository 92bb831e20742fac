"""The rooms: who may import whom, and that all that is shipped can be imported where it lands."""

import ast
import tomllib
from collections import Counter

import pytest

from speechboard.core.paths import PACKAGE_FOLDER
from speechboard.kinds.registry import open_challenge
from speechboard.organiser.bundle.programs import kit_code, scoring_code
from support import LIGHT, ROOT, python, write

ROOMS = ["core", "team", "organiser"]
SOURCES = [path for path in PACKAGE_FOLDER.rglob("*.py") if "kit" not in path.relative_to(PACKAGE_FOLDER).parts]
AT_HOME_ONLY = ["httpx", "jiwer", "pandas", "rich", "typer"]
ORGANISERS_ONLY = ["gguf", "huggingface_hub", "markdown_it", "openai", "safetensors"]
NOTES_ONLY = ["joblib", "nltk", "rouge_score", "spacy", "thinc"]
SPACYS_OWN = ["httpx", "markdown_it", "rich", "typer"]
IMPORT_ALL = """
import importlib, pathlib, sys
sys.modules.update(dict.fromkeys(sys.argv[1:]))  # importing one of these now fails
for path in pathlib.Path("speechboard").rglob("*.py"):
    module = importlib.import_module(".".join(path.with_suffix("").parts).removesuffix(".__init__"))
    assert pathlib.Path(module.__file__).samefile(path)
    print(module.__name__)
"""


def room_of(parts):
    return max((ROOMS.index(part) for part in parts if part in ROOMS), default=0)


def imported(statements):
    for node in statements:
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module.split(".")


def test_imports_flow_one_way():
    for path in SOURCES:
        own, tree = path.relative_to(PACKAGE_FOLDER).parts, ast.parse(path.read_bytes())
        for top, *inner in imported(tree.body):
            if top == "speechboard" and own != ("__main__.py",):
                assert room_of(inner) <= room_of(own), f"{path} imports {inner}"
        for top, *inner in imported(ast.walk(tree)):
            assert top not in ("rich", "typer") or "cli" in own, path
            if top == "speechboard" and inner[:1] == ["kinds"] and inner[1] != "registry" and "judge" not in own:
                assert own[:2] in (("kinds", inner[1]), ("kinds", "registry.py")), f"{path} knows a kind"


@pytest.mark.parametrize("name", ["asr", LIGHT])
@pytest.mark.parametrize("code", [scoring_code, kit_code])
def test_all_that_is_shipped_imports_with_its_own_libraries(tmp_path, name, code):
    files = code(open_challenge(name).folder)
    absent = ORGANISERS_ONLY + (AT_HOME_ONLY if code is scoring_code else [])
    if name == "asr":
        absent += NOTES_ONLY
    else:
        absent = [*(library for library in absent if library not in SPACYS_OWN), "jiwer"]
    run = python("-c", IMPORT_ALL, *absent, cwd=write(tmp_path, files)).ok()
    assert len(run.out.split()) == sum(file.endswith(".py") for file in files)
    assert not any("organiser" in file for file in files)


def test_no_two_public_classes_share_a_name():
    names = Counter()
    for path in PACKAGE_FOLDER.rglob("*.py"):
        names.update(node.name for node in ast.parse(path.read_bytes()).body if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1 and not name.startswith("_")] == []


def test_no_test_imports_another_test_file():
    for path in (ROOT / "tests").rglob("*.py"):
        tree = ast.parse(path.read_bytes())
        modules = [node.module for node in ast.walk(tree) if isinstance(node, ast.ImportFrom) and node.module]
        assert not any(module.startswith("test_") for module in modules), path


def test_help_loads_nothing_heavy():
    run = python("-X", "importtime", "-m", "speechboard", "--help").ok()
    assert "dry-run" in run.out and "typer" in run.err
    assert not any(name in run.err for name in ("numpy", "pandas", "spacy"))


def test_the_kits_have_what_the_package_needs():
    needed = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    common = (ROOT / "starting_kit/requirements.txt").read_text().split()
    of_kinds = [library for name in ("asr", LIGHT) for library in open_challenge(name).bundler().kit_libraries]
    only_for_organisers = ["markdown-it-py>=3", "gguf>=0.17", "pip>=23", "safetensors>=0.6"]
    assert sorted(common + of_kinds + only_for_organisers) == sorted(needed)

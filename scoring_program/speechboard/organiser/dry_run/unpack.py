"""Reading a built bundle as the platform does, and refusing what it would refuse or silently misread."""

import shlex
import shutil
import zipfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import yaml

from speechboard.core.edition import CHALLENGE_FILE
from speechboard.core.files.archive import Limits, check_totals, open_own, open_upload
from speechboard.core.files.documents import Checker, load_schema
from speechboard.core.manifest import read_manifest
from speechboard.core.problems import Problem, Refused, organiser_input, refuse_all, some
from speechboard.core.system_upload import open_system
from speechboard.organiser.bundle.competition import COMPETITION

_PROGRAM_FILES = ("metadata.yaml", "metadata")
# Looser than any challenge's, so that the scoring program gets to apply its own.
_LIMITS = Limits(unpacked_mb=1_000, entries=100_000, text_characters=0, file_mb=0, lines=0)
_SYSTEM_LIMITS = replace(_LIMITS, unpacked_mb=15_000)  # all that the site stores for an account


@dataclass(frozen=True)
class PhasePlan:
    """What a worker needs to run one phase of a bundle."""

    title: str
    name: str
    image: str
    seconds: int
    hides_output: bool
    columns: list[str]  # the primary one first
    ingestion_program: Path | None
    scoring_program: Path
    reference_data: Path

    @property
    def takes_systems(self) -> bool:
        """Whether the scoring program's challenge file says that an upload to this phase is a system."""
        key = read_manifest(open_own(self.reference_data)).phase
        try:
            stated = yaml.safe_load((self.scoring_program / CHALLENGE_FILE).read_bytes())
            return bool(stated["phases"][key]["submission"] == "system")
        except (OSError, yaml.YAMLError, LookupError, TypeError):
            return False


def unpack(source: Path, folder: Path, is_system: bool = False) -> Path:
    """Unzip a zip as the worker does. A folder or a lone file stands for its zip."""
    archive = open_system(source) if is_system else open_upload(source, _LIMITS)
    if is_system:
        check_totals(archive.name, 0, sum(each.size for each in (*archive.members, *archive.hidden)), _SYSTEM_LIMITS)
    folder.mkdir(parents=True, exist_ok=True)
    if source.is_dir():
        shutil.copytree(source, folder, symlinks=True, dirs_exist_ok=True)
    elif archive.is_single_file:
        shutil.copy(source, folder)
    else:
        with zipfile.ZipFile(source) as zipped:
            zipped.extractall(folder)
    return folder


def program_command(folder: Path) -> list[str]:
    """Empty where the worker would find none."""
    file = next((folder / name for name in _PROGRAM_FILES if (folder / name).is_file()), None)
    try:
        metadata = yaml.safe_load(file.read_bytes()) if file and not file.is_symlink() else None
        command = metadata.get("command") if isinstance(metadata, dict) else None
        return shlex.split(command) if isinstance(command, str) else []
    except (yaml.YAMLError, ValueError, RecursionError):
        return []


def _inside(root: Path, name: str) -> Path:
    path = (root / name).resolve()
    if not path.is_relative_to(root.resolve()) or not path.exists():
        raise Refused(
            Problem(
                COMPETITION,
                f"it names {name}, which the bundle lacks",
                "build the bundle again",
                code="incomplete-bundle",
            )
        )
    return path


def _competition(root: Path) -> dict[str, Any]:
    try:
        values: dict[str, Any] = yaml.safe_load((root / COMPETITION).read_bytes())
    except (OSError, yaml.YAMLError):
        fix = "give the zip that `speechboard bundle` wrote, and then the submission"
        raise Refused(
            Problem(COMPETITION, "it is not at the bundle's root, or is not valid YAML", fix, code="incomplete-bundle")
        ) from None
    refuse_all(Checker(load_schema(Path(__file__).with_name("competition.schema.json"))).problems(values, COMPETITION))
    for name in (values["image"], values["terms"], *(page["file"] for page in values["pages"])):
        _inside(root, name)
    return values


def _task_of(values: dict[str, Any], phase: dict[str, Any]) -> dict[str, Any]:
    for task in values["tasks"]:
        if task["index"] == phase["tasks"][0]:
            return dict(task)
    raise Refused(
        Problem(COMPETITION, f"the phase {phase['name']} has no task", "build the bundle again", code="not-one-task")
    )


def _chosen_phase(root: Path, values: dict[str, Any], name: str | None) -> dict[str, Any]:
    """A phase's key is in its reference's manifest, and its name in competition.yaml."""
    phases: list[dict[str, Any]] = values["phases"]
    keys = [read_manifest(open_own(_inside(root, _task_of(values, each)["reference_data"]))).phase for each in phases]
    wanted = (name or "").casefold()
    by_key = [phase for phase, key in zip(phases, keys, strict=True) if wanted and key == wanted]
    by_name = [phase for phase in phases if phase["name"].casefold().startswith(wanted)]
    if not by_key and not by_name:
        names = some(key or phase["name"] for phase, key in zip(phases, keys, strict=True))
        raise Refused(
            Problem("--phase", f"the bundle has no phase {name}", f"use one of {names}", code="unknown-phase")
        )
    return (by_key or by_name)[0]


def read_plan(bundle: Path, phase_name: str | None, folder: Path) -> PhasePlan:
    """Unpack a bundle into a folder, and return what a worker gets of one phase: by default the first."""
    with organiser_input():
        root = unpack(bundle, folder / "bundle")
        values = _competition(root)
        phase = _chosen_phase(root, values, phase_name)
        task = _task_of(values, phase)
        parts: dict[str, Path] = {
            key: unpack(_inside(root, task[key]), folder / key)
            for key in ("ingestion_program", "scoring_program", "reference_data")
            if key in task
        }
        for key in filter(parts.__contains__, ("ingestion_program", "scoring_program")):
            if not program_command(parts[key]):
                raise Refused(
                    Problem(
                        task[key],
                        "it has no metadata.yaml with a command",
                        "build the bundle again",
                        code="incomplete-bundle",
                    )
                )
    columns = sorted(values["leaderboards"][0]["columns"], key=lambda column: column["index"])
    return PhasePlan(
        title=values["title"],
        name=phase["name"],
        image=values["docker_image"],
        seconds=phase.get("execution_time_limit", 600),
        hides_output=phase.get("hide_output", False),
        columns=[column["key"] for column in columns],
        ingestion_program=parts.get("ingestion_program"),
        scoring_program=parts["scoring_program"],
        reference_data=parts["reference_data"],
    )

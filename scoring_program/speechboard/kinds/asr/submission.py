"""Reading a team's upload: each language's predictions, and the declared size of its model."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from speechboard.core.files.archive import Archive
from speechboard.core.files.documents import load_schema
from speechboard.core.problems import Findings, Problem, Refused, some
from speechboard.core.tasks import Task
from speechboard.core.texts import Reference, Submission
from speechboard.core.uploads import DECLARATION, DECLARATION_ROLE, find_declaration, read_declaration, team_files
from speechboard.kinds.asr.contents import Reading
from speechboard.kinds.asr.edition import AsrRules
from speechboard.kinds.asr.layout import find_task_folders

SIZE_KEY = "small_model_mb"
_SCHEMA = Path(__file__).with_name("schemas") / "system.schema.json"


def size_limited_folders(tasks: Sequence[Task]) -> dict[str, int]:
    """Return each folder that a task with a size limit scores, with the lowest such limit in MB."""
    limits: dict[str, int] = {}
    for task in tasks:
        if task.model_mb:
            for folder in task.folders:
                limits[folder] = min(task.model_mb, limits.get(folder, task.model_mb))
    return limits


def _declared_sizes(
    rules: AsrRules, tasks: Sequence[Task], declaration: Mapping[str, Any], findings: Findings
) -> dict[str, float]:
    """Return the declared size of each folder's model. One number will do where only one model can be meant."""
    declared, limited = declaration.get(SIZE_KEY) or 0, size_limited_folders(tasks)
    example = ", ".join(f'"{folder}": {limit // 2}' for folder, limit in limited.items())
    fix = f'give each folder its size, as "{SIZE_KEY}": {{{example}}}'
    if not isinstance(declared, dict):
        is_over_some_limit = declared >= min(limited.values(), default=declared + 1)
        if is_over_some_limit and len({task.folders for task in tasks if task.model_mb}) > 1:
            raise Refused(
                Problem(
                    DECLARATION,
                    f"one size can't stand for the models of {some(limited)}",
                    fix,
                    code="ambiguous-model-size",
                )
            )
        return dict.fromkeys(limited, declared)
    sizes = {}
    for spelling, size in declared.items():
        if folder := rules.find_folder(spelling):
            sizes[folder] = size
        else:
            findings.warn(f"Sizes in {DECLARATION} that are for no task folder were ignored", spelling)
    return sizes


def _forfeits(tasks: Sequence[Task], sizes: Mapping[str, float], findings: Findings) -> dict[str, str]:
    forfeits = {}
    for task in tasks:
        size = max(sizes.get(folder, 0) for folder in task.folders)
        if task.model_mb and size >= task.model_mb:
            forfeits[task.key] = f"the model is not under {task.model_mb:,} MB"
            findings.warn(
                f"The model is declared as {size:,} MB, which is not under {task.model_mb:,} MB, so it doesn't enter "
                f'"{task.column.title}". It still counts for the tasks without that limit.'
            )
    return forfeits


def _coverage(tables: Iterable[Reading], reference: Reference) -> float:
    """Return the share of the reference's clips that have a word in some table."""
    by_language: dict[str, list[Reading]] = {}
    for table in tables:
        by_language.setdefault(table.code, []).append(table)
    covered = 0
    for own in by_language.values():
        clips = max(len(table.texts) - len(table.wordless) for table in own)
        if len(own) > 1 and clips < len(reference.subsets[own[0].code]):  # one table may fill another's gaps
            clips = len(set().union(*(set(table.texts) - table.wordless for table in own)))
        covered += clips
    return covered / reference.size


def _warn_of_gaps(part: str, table: Reading, clips: int, findings: Findings) -> None:
    if not table.has_text:
        findings.warn("Tables with no text count as not attempted", part)
    elif len(table.texts) < clips:
        findings.warn("Missing rows count as blank", f"{clips - len(table.texts):,} of {clips:,} in {part}")


def read_submission(
    rules: AsrRules, tasks: Sequence[Task], archive: Archive, reference: Reference, workers: int
) -> Submission:
    """Read and check an upload, or refuse it with all its problems."""
    findings = Findings()
    members = team_files(archive)
    folders = find_task_folders(rules, archive.name, members, reference, findings, workers)
    tables: dict[str, Reading] = {}
    for folder in folders:
        tables |= {f"{folder.name}/{code}": readings[0] for code, readings in folder.tables.items()}
    tables = dict(sorted(tables.items()))
    for part, table in tables.items():
        findings.include(table.findings)
        _warn_of_gaps(part, table, len(reference.subsets[table.code]), findings)
    declared_in = find_declaration(members, [folder.path for folder in folders], findings)
    declaration = read_declaration(declared_in, load_schema(_SCHEMA), rules.limits, findings)
    forfeits: dict[str, str] = {}
    with findings.gathering():
        forfeits = _forfeits(tasks, _declared_sizes(rules, tasks, declaration, findings), findings)
    findings.refuse_if_any()
    parts = {part: table.texts for part, table in tables.items()}
    return Submission(
        parts=parts,
        coverage=_coverage(tables.values(), reference),
        team=declaration.get("team", ""),
        system=declaration.get("system", ""),
        warnings=findings.warnings(),
        forfeits=forfeits,
        is_kit_example=any(table.is_kit_example for table in tables.values()),
        sources={part: (table.member.name,) for part, table in tables.items()},
        attachments={declared_in.name: DECLARATION_ROLE} if declared_in else {},
    )

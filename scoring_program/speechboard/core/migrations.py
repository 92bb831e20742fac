"""Older stored formats become today's here, as they are read. No other code knows of them.

A challenge file of format 1 had the phases `dev` and `test`, and its folders and tasks followed from its kind. They are
written out here, and not taken from the built-in editions, so that editing those changes no stored file.
"""

import copy
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import msgspec
import yaml

from speechboard.core.edition import ChallengeFile, PageUpgrade
from speechboard.core.files.documents import Document, KeyPath, Schema, checked_yaml, top_level_nodes
from speechboard.core.problems import Findings, Refused

Values = dict[str, Any]

# Challenge files of format 1: the kind `asr`

_GENERAL, _SMALL, _UNSEEN = "multilingual-general", "small-model", "unseen-langs"
_FOLDERS: dict[str, dict[str, list[str]]] = {
    _GENERAL: {"groups": ["seen"]},
    _SMALL: {"groups": ["seen"], "aliases": ["multilingual-small-model", "small-models"], "ignores": ["unseen"]},
    _UNSEEN: {"groups": ["unseen"], "aliases": ["unseen-languages", "unseen-lang"]},
}
_BEST_GAIN = {"aggregate": "best", "gain": "absolute"}
# The key, title, column, heading, folders and other settings of each task.
_TASKS: list[tuple[str, str, str, str, list[str], dict[str, Any]]] = [
    ("task1", "Task 1: WER, seen", "task1_wer", "T1 WER", [_GENERAL], {}),
    ("task2", "Task 2: best gain", "task2_improvement", "T2 gain", [_GENERAL, _SMALL], _BEST_GAIN),
    ("task3", "Task 3: small model's gain", "task3_improvement", "T3 gain", [_SMALL], _BEST_GAIN),
    ("task4", "Task 4: WER, unseen", "task4_wer", "T4 WER", [_UNSEEN], {}),
    ("small", "Small model's WER", "small_model_wer", "Small", [_SMALL], {"ranked": False}),
]
_SMALL_MODEL_MB = 500
_CLEANING_REMARKS = {
    "default": "Letter case is kept.",
    "lowercase": "In this competition both sides are then put in lower case.",
    "none": "**This competition skips these steps**, and only splits at white space.",
    "unicode": "**This competition also removes all other punctuation**, and puts both sides in lower case.",
}
_OWN_CLEANING = "**This competition has steps of its own instead**, under `normalise` in the kit's challenge.yaml."


def _asr_schema(schema: Schema) -> None:
    keys = schema["properties"]
    del keys["folders"]
    schema["required"].remove("folders")
    keys["languages"]["additionalProperties"]["properties"]["group"] = {"enum": ["seen", "unseen"]}
    keys["small_model_mb"] = {"type": "integer", "minimum": 1, "description": "The size limit of Task 3 in MB"}
    prizes = {f"task{number}": {"type": "string"} for number in range(1, 5)}
    keys["prizes"] = {"type": "object", "additionalProperties": False, "properties": prizes}


def _upgrade_asr(values: Values) -> Values:
    values = dict(values)
    prizes = values.pop("prizes", {})
    model_mb = values.pop("small_model_mb", _SMALL_MODEL_MB)
    groups = {language["group"] for language in values["languages"].values()}
    folders = {name: folder for name, folder in _FOLDERS.items() if folder["groups"][0] in groups}
    tasks = {}
    for key, title, column, heading, own_folders, others in _TASKS:
        if own_folders[0] in folders:
            tasks[key] = {"title": title, "column": column, "heading": heading, "folders": own_folders, **others}
    for key in prizes.keys() & tasks.keys():
        tasks[key]["prize"] = prizes[key]
    if "task3" in tasks:
        tasks["task3"]["model_mb"] = model_mb
    return values | {"phases": _upgrade_phases(values["phases"], "dev"), "folders": folders, "tasks": tasks}


def _asr_placeholders(values: Values) -> dict[str, str]:
    groups = [language["group"] for language in values["languages"].values()]
    model_mb = values["tasks"].get("task3", {}).get("model_mb", _SMALL_MODEL_MB)
    return {
        "seen": str(groups.count("seen")),
        "unseen": str(groups.count("unseen")),
        "small_model_mb": f"{model_mb:,}",
        "cleaning": _CLEANING_REMARKS.get(str(values.get("normalise", "default")), _OWN_CLEANING),
    }


# Challenge files of format 1: the kind `notes`

_OTHER_COLUMNS = {
    "concept_precision": ("Concept precision", "Prec."),
    "concept_recall": ("Concept recall", "Recall"),
    "rouge2": ("ROUGE-2", "R-2"),
    "rouge3": ("ROUGE-3", "R-3"),
    "rougeL": ("ROUGE-L", "R-L"),
    "words": ("Words", "Words"),
}
# `init` wrote results that their authors have withdrawn, since the systems heard only the start of each visit.
# These are the corrected ones, by a system's name and its withdrawn concept F1.
_CORRECTED_METRICS = ("concept_f1", "concept_precision", "concept_recall", "rouge2", "rouge3")
_CORRECTED = {
    ("Qwen2.5-Omni-3B (baseline)", 0.2604): (0.3203, 0.3429, 0.3112, 0.1251, 0.0539),
    ("Qwen2.5-Omni-7B", 0.2572): (0.3278, 0.3786, 0.3003, 0.1433, 0.0623),
    ("Qwen3-Omni-30B-A3B-Instruct", 0.1879): (0.3110, 0.2558, 0.4101, 0.1430, 0.0615),
    ("Qwen3-Omni-30B-A3B-Thinking", 0.1645): (0.2844, 0.2347, 0.3714, 0.1334, 0.0547),
}


def _corrected(row: Values) -> Values:
    scores = _CORRECTED.get((row["name"], row["concept_f1"]))
    if scores is None:
        return row
    return {"name": row["name"]} | dict(zip(_CORRECTED_METRICS, scores, strict=True))


def _upgrade_notes(values: Values) -> Values:
    primary = {"title": "Concept F1", "metric": "concept_f1", "column": "concept_f1", "heading": "F1", "review": 5}
    tasks = {values["track"]["name"]: primary}
    for metric, (title, heading) in _OTHER_COLUMNS.items():
        tasks[metric] = {"title": title, "metric": metric, "heading": heading, "ranked": False}
    return values | {
        "phases": _upgrade_phases(values["phases"], "validation"),
        "tasks": tasks,
        "published": [_corrected(row) for row in values.get("published", [])],
    }


# Challenge files of format 1: both kinds


@dataclass(frozen=True)
class _OldKind:
    upgrade: Callable[[Values], Values]
    narrow_schema: Callable[[Schema], None] | None = None
    placeholders: Callable[[Values], dict[str, str]] | None = None  # those that today's pages lack, or fill otherwise


_OLD_KINDS = {"asr": _OldKind(_upgrade_asr, _asr_schema, _asr_placeholders), "notes": _OldKind(_upgrade_notes)}
_PLACEHOLDER_OR_BRACE = re.compile(r"\{\{\s*(\w+)\s*\}\}|\{(?=[{%])")


def _old_schema(todays: Schema, kind: _OldKind) -> Schema:
    schema = copy.deepcopy(todays)
    phases = schema["properties"]["phases"]
    phase = phases["additionalProperties"]
    for key in ("name", "split", "sealed"):
        del phase["properties"][key]
    phases |= {"properties": {"dev": phase, "test": phase}, "additionalProperties": False}
    del schema["properties"]["tasks"]
    schema["required"].remove("tasks")
    if kind.narrow_schema:
        kind.narrow_schema(schema)
    return schema


def _upgrade_phases(phases: Values, development_split: str) -> Values:
    implied = {"dev": {"name": "Development", "split": development_split, "sealed": False}, "test": {}}
    upgraded = {}
    for key, unsaid in implied.items():
        if key in phases:
            upgraded[key] = phases[key] | unsaid
    return upgraded


def _upgrade_page(page: str, stated: ChallengeFile) -> str:
    """Only `{{ name }}` had a meaning in a page, so other braces must stay as they are."""
    kind = _OLD_KINDS[stated.kind]
    placeholders = kind.placeholders(msgspec.to_builtins(stated)) if kind.placeholders else {}

    def as_template(match: re.Match[str]) -> str:
        name = match[1]
        if name is None:
            return "{{ '{' }}"
        return placeholders.get(name, match[0])

    return _PLACEHOLDER_OR_BRACE.sub(as_template, page)


def read_older_challenge(
    node: yaml.Node, file: str, kind_name: str, todays_schema: Schema
) -> tuple[Document, PageUpgrade] | None:
    """Return an older challenge file as today's, and what turns its pages into today's. Return None for any other.

    Format 1 didn't have to state its number. A file without one has that format only if it is a faultless file of it.
    """
    top_level = top_level_nodes(node)
    number = str(top_level["format"].value).strip() if "format" in top_level else None
    kind = _OLD_KINDS.get(kind_name)
    if kind is None or number not in ("1", None):
        return None
    try:
        old = checked_yaml(node, file, _old_schema(todays_schema, kind))
    except Refused:
        if number is None:
            return None
        raise
    # A blank key of format 1 meant its default.
    return replace(old, value=kind.upgrade(old.value), blank_choices=[]), _upgrade_page


# Pages on a site

_UNMARKED_SEALING = re.compile(r"The test phase is sealed\. Your upload is checked .*? verdict with the reason\.\s*")


def without_older_sealing(page: str) -> str:
    """Remove the paragraph on sealing from a page that release 0.1.0 published, which has no marks around it."""
    return _UNMARKED_SEALING.sub("", page)


# Teams files and standings. The record of `fetch` has had only one form.

# A team's own keys that took its ranks, each with the label that the standings give its reason.
_UNRANKING_KEYS = {"disqualified": "disqualified", "late": "late entry", "missing_paper": "missing paper"}
_NO_PRIZE_KEY = "prize_ineligible"
_EARLIER_TEAM_KEYS = (*_UNRANKING_KEYS, _NO_PRIZE_KEY)

# What stopped 0.2.0 still stops: answers that may mean either "out" or "not out", as their letters and digits alone.
_NOT_OUT = re.compile(
    r"no|nope|none|nil|null|nan|na|nothing|false|off|ok|okay|fine|tbd|tba|todo|pending|unknown|maybe"
    r"|ontime|intime|eligible|received|noreason|not(applicable|late|missing|disqualified|ineligible|yet)?"
)
_NO_REASON = re.compile(r"|[a-z0-9]|yes|true|on")
_CLAUSE_END = re.compile(r"[,;:(–—]|\. | - ")

# Release 0.1.0 stored an upload's fate as one phrase. These are its openings.
_FATES_BY_OPENING = {
    "counted": "counted",
    "a cascade": "topline",
    "replaced by": "replaced",
    "refused:": "refused",
    "late:": "late",
    "a re-run's copy": "copy",
    "from another phase": "other phase",
    "the teams file chose": "not chosen",
}


def with_earlier_team_keys(schema: Schema) -> Schema:
    """Return the teams file's schema, widened to the keys that `upgrade_teams` takes out again."""
    widened = copy.deepcopy(schema)
    team_keys = widened["properties"]["teams"]["items"]["properties"]
    for key in _EARLIER_TEAM_KEYS:
        team_keys[key] = {"type": "string", "description": "The reason, in words"}
    return widened


def upgrade_teams(document: Document, findings: Findings) -> tuple[dict[str, Any], list[tuple[str, str]]]:
    """Return a teams file with today's keys alone, and for each listed team why it has no rank and why no prize.

    The reasons stay out of `excluded`, since the standings go on showing them under their own labels.
    """
    values = copy.deepcopy(document.value)
    reasons = []
    for index, team in enumerate(values.get("teams", [])):
        by_key = {}
        for key in _EARLIER_TEAM_KEYS:
            by_key[key] = _reason(team.pop(key, ""), ("teams", index, key), document, findings)
        labelled = [f"{label}: {by_key[key]}" for key, label in _UNRANKING_KEYS.items() if by_key[key]]
        reasons.append(("; ".join(labelled), by_key[_NO_PRIZE_KEY]))
    return values, reasons


def _reason(typed: str, path: KeyPath, document: Document, findings: Findings) -> str:
    """Return the reason under an earlier key, or an empty text if the key is absent or false."""
    text = " ".join(typed.split())
    if path not in document.lines or text.casefold() == "false":
        return ""
    opening = _letters(_CLAUSE_END.split(text)[0])  # as in "no, on time"
    if _NO_REASON.fullmatch(_letters(text)) or _NOT_OUT.fullmatch(_letters(text)) or _NOT_OUT.fullmatch(opening):
        cause = f"has no reason, only `{text}`" if text else "has no reason"
        heading = "no_prize" if path[-1] == _NO_PRIZE_KEY else "excluded"
        fix = f"delete the line and, if it applies, list the team with its reason under `{heading}:`"
        findings.add(document.problem(path, cause, fix, code="no-reason"))
    return text


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text.casefold())


def upgrade_standings(stored: dict[str, Any]) -> dict[str, Any]:
    """Return a standings.json with the keys that 0.1.0 or 0.2.0 didn't write. A faulty part is left for the model."""
    values = copy.deepcopy(stored)
    for ranking in _objects_in(values.get("rankings")):
        for row in _objects_in(ranking.get("rows")):
            row.setdefault("provisional", False)
            row.setdefault("unscored", [])
    for upload in _objects_in(values.get("uploads")):
        if "reason" not in upload and isinstance(upload.get("fate"), str):
            upload["fate"], upload["reason"] = _fate_and_reason(upload["fate"])
    return values


def _fate_and_reason(phrase: str) -> tuple[str, str]:
    for opening, fate in _FATES_BY_OPENING.items():
        if phrase.startswith(opening):
            return fate, phrase.removeprefix(fate).lstrip(": ")
    return "unranked", phrase  # one of a team's several entries, none of which counted


def _objects_in(container: Any) -> list[dict[str, Any]]:
    if isinstance(container, dict):
        container = list(container.values())
    if not isinstance(container, list):
        return []
    return [value for value in container if isinstance(value, dict)]


# Verdicts

_SUSPICIOUS_LEAN = 0.01  # the p-value under which format 1 failed a rerun as a whole


def upgrade_verdict(values: dict[str, Any]) -> dict[str, Any]:
    """Return a verdict in today's format. A damaged one stays as it is, so that reading it names the mistakes."""
    try:
        if values["format"] == 1:
            return _verdict_from_format_1(values)
        return {"limited": values["rankings"], **values}
    except (LookupError, TypeError, AttributeError):
        return values


def _verdict_from_format_1(values: dict[str, Any]) -> dict[str, Any]:
    """Give each task its own checks. Format 1 has one for the model, and one for each choice of rerun tasks."""
    rankings = values["rankings"]
    # Its challenges had either one ranking, or four of which the third limited the model.
    limited = rankings if len(rankings) == 1 else rankings[2:3]
    checks: dict[str, Any] = {}
    for old_name, check in values["checks"].items():
        subject, tasks = ("model", limited) if old_name == "model" else ("rerun", _rerun_tasks(check))
        for task in tasks or rankings:
            name = f"{subject} {task}"
            checks[name] = max(checks.get(name, check), check, key=_gravity)
    return values | {"format": 2, "limited": limited, "checks": checks}


def _rerun_tasks(check: dict[str, Any]) -> list[str]:
    """Return the tasks that a rerun check of format 1 speaks for."""
    details = check.get("details", {})
    compared = details.get("tasks", [])
    beyond_tolerance = [each["task"] for each in compared if each["status"] == "not reproduced"]
    has_no_lean = details.get("lean_p_value", 0) >= _SUSPICIOUS_LEAN
    if beyond_tolerance and has_no_lean:
        return beyond_tolerance
    return [each["task"] for each in compared]


def _gravity(check: dict[str, Any]) -> tuple[bool, ...]:
    """Order the checks of one task so that no failure is lost, since format 1 doesn't say which came last."""
    status = check["status"]
    return bool(check.get("disqualifies")), bool(check.get("loses")), status == "fail", status == "pass"

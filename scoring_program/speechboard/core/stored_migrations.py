"""Teams files and standings of earlier releases, turned into today's as they are read.

The record of `fetch` has had only one form.
"""

import re
from copy import deepcopy
from typing import Any

from speechboard.core.files.documents import Document, KeyPath, Schema
from speechboard.core.problems import Findings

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
    widened = deepcopy(schema)
    team_keys = widened["properties"]["teams"]["items"]["properties"]
    for key in _EARLIER_TEAM_KEYS:
        team_keys[key] = {"type": "string", "description": "The reason, in words"}
    return widened


def upgrade_teams(document: Document, findings: Findings) -> tuple[dict[str, Any], list[tuple[str, str]]]:
    """Return a teams file with today's keys alone, and for each listed team why it has no rank and why no prize.

    The reasons stay out of `excluded`, since the standings go on showing them under their own labels.
    """
    values = deepcopy(document.value)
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
    values = deepcopy(stored)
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

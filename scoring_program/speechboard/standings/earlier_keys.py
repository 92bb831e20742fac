"""A team's own keys `late`, `missing_paper`, `disqualified` and `prize_ineligible`, as release 0.2.0 read them.

Stored teams files must keep their meaning, so the wordings here never change. `excluded` and `no_prize` need none.
"""

import re

from speechboard.files.documents import Document
from speechboard.problems import Findings

_EXCLUSIONS = {"disqualified": "disqualified", "late": "late entry", "missing_paper": "missing paper"}
# Answers that may mean either "out" or "not out", as their letters and digits alone.
_NOT_OUT = re.compile(
    r"no|nope|none|nil|null|nan|na|nothing|false|off|ok|okay|fine|tbd|tba|todo|pending|unknown|maybe"
    r"|ontime|intime|eligible|received|noreason|not(applicable|late|missing|disqualified|ineligible|yet)?"
)
_NO_REASON = re.compile(r"|[a-z0-9]|yes|true|on")
_CLAUSE_END = re.compile(r"[,;:(–—]|\. | - ")


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text.casefold())


def _reason(document: Document, index: int, key: str, findings: Findings) -> str:
    path = ("teams", index, key)
    text = " ".join(document.value["teams"][index].get(key, "").split())
    if path not in document.lines or text.casefold() == "false":
        return ""
    opening = _letters(_CLAUSE_END.split(text)[0])  # as in "no, on time"
    if _NO_REASON.fullmatch(_letters(text)) or _NOT_OUT.fullmatch(_letters(text)) or _NOT_OUT.fullmatch(opening):
        cause = f"has no reason, only `{text}`" if text else "has no reason"
        heading = "excluded" if key in _EXCLUSIONS else "no_prize"
        fix = f"delete the line and, if it applies, list the team with its reason under `{heading}:`"
        findings.add(document.problem(path, cause, fix))
    return text


def why_unranked(document: Document, index: int, findings: Findings) -> str:
    """Return the reasons for which a team's own keys take its ranks, or an empty text."""
    reasons = []
    for key, label in _EXCLUSIONS.items():
        if reason := _reason(document, index, key, findings):
            reasons.append(f"{label}: {reason}")
    return "; ".join(reasons)


def why_no_prize(document: Document, index: int, findings: Findings) -> str:
    """Return the reason for which a team's own key takes its prizes, or an empty text."""
    return _reason(document, index, "prize_ineligible", findings)

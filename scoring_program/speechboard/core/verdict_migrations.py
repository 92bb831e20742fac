"""Verdicts of older formats, turned into today's as they are read."""

from typing import Any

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

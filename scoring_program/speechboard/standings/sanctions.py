"""Verdicts, applied to the entries that they were made for."""

from collections.abc import Sequence
from dataclasses import replace

from speechboard.problems import Findings
from speechboard.standings.selection import Entry
from speechboard.verify.verdict import Verdict


def _with_verdict(entry: Entry, verdict: Verdict, findings: Findings) -> Entry:
    for name, check in verdict.checks.items():
        if check.disqualifies:
            entry = replace(entry, unranked_because=f"disqualified: {check.reason}")
        elif check.loses:
            entry = replace(entry, loses={**entry.loses, **dict.fromkeys(check.loses, check.reason)})
        elif check.status == "pass":
            entry = replace(entry, notes=(*entry.notes, f"{name} verified"))
        else:
            entry = replace(entry, notes=(*entry.notes, f"flagged, {name} not verified: {check.reason}"))
            findings.warn("Ranked, though `verify` didn't pass them", entry.team.name)
    return entry


def apply_verdicts(
    entries: Sequence[Entry], verdicts: Sequence[Verdict], rankings: list[str], findings: Findings
) -> list[Entry]:
    entries = list(entries)
    for verdict in verdicts:
        matching = [index for index, entry in enumerate(entries) if entry.digest == verdict.digest]
        # Of two teams with the same files, only one handed in the model.
        matching = [index for index in matching if entries[index].upload.name == verdict.submission] or matching
        if not matching or list(verdict.rankings) != rankings:
            findings.warn(
                "Verdicts that match no counted upload of this challenge were not applied", verdict.submission
            )
            continue
        for index in matching:
            entries[index] = _with_verdict(entries[index], verdict, findings)
    return entries

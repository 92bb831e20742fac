"""Verdicts, applied to the entries that they were made for: by the upload's hash and the task's key."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from speechboard.core.challenge import Challenge
from speechboard.core.problems import Findings, Problem, SetupError
from speechboard.core.report import Signature
from speechboard.core.tasks import Task
from speechboard.organiser.rank.entries import Entry
from speechboard.organiser.rank.fates import Concern, Flag
from speechboard.organiser.verify.model_rules import model_limits
from speechboard.organiser.verify.verdict import MODEL, Verdict, check_name

# The rest of a signature may fairly differ: a rerun can be of a sample or one task, and a reference can be corrected.
_SCORING_SETTINGS = {"ner": "entity model", "normalise": "cleaning"}


def _open_questions(verdict: Verdict) -> list[str]:
    """Return the checks that cost nothing and are no full pass. They are for the organiser alone."""
    questions = []
    for name, check in verdict.checks.items():
        if check.status != "pass" and not check.costs_a_place:
            questions.append(f"{name} not verified: {check.reason}")
        elif check.status == "pass" and check.is_local:
            questions.append(
                f"{name} confirms no prize: it passed with --engine local, where the script could read the "
                "references; run `reproduce` in a container"
            )
        elif check.status == "pass" and check.sample:
            questions.append(f"{name} passed on a sample only (--sample {check.sample})")
    return questions


def _why_lost(verdict: Verdict, task: Task, rankings: Sequence[Task]) -> str:
    """Say why a team loses a task. A model that was too large for the same folders loses one that was added later."""
    if verdict.loses(task.key) or not task.model_mb or check_name(MODEL, task.key) in verdict.checks:
        return verdict.loses(task.key)
    for other in rankings:
        has_same_model = set(task.folders) == set(other.folders)
        if has_same_model and task.model_mb <= (other.model_mb or 0) and verdict.loses(other.key):
            return verdict.loses(other.key)
    return ""


def _with_verdict(entry: Entry, verdict: Verdict, rankings: Sequence[Task]) -> Entry:
    entry = replace(entry, notes=(*entry.notes, *_open_questions(verdict), *verdict.reversals()))
    if verdict.disqualified_because:
        return replace(entry, unranked_because=f"disqualified: {verdict.disqualified_because}")
    lost = {}
    for task in rankings:
        if reason := _why_lost(verdict, task, rankings):
            lost[task.key] = reason
    confirmed = frozenset(task.key for task in rankings if verdict.confirms(task.key))
    return replace(entry, loses={**entry.loses, **lost}, confirmed=confirmed)


def _entries_of(verdict: Verdict, entries: Sequence[Entry]) -> list[int]:
    same_files = [index for index, entry in enumerate(entries) if entry.digest == verdict.digest]
    # Of two teams with the same files, only one handed in the model.
    same_name = [index for index in same_files if entries[index].file == verdict.submission]
    return same_name or same_files


def _check_settings(verdict: Verdict, signature: Signature) -> None:
    """Stop for a pass or a failure that was measured in another way than the standings are."""
    own = signature.settings
    for name, check in verdict.checks.items():
        theirs = Signature.from_stored(check.details.get("signature", "")).settings
        for key, label in _SCORING_SETTINGS.items():
            if check.status != "inconclusive" and key in theirs and theirs[key] != own.get(key):
                cause = f"`{name}` was checked with the {label} {theirs[key]}, and the standings use {own.get(key)}"
                fix = "rank with that setting, or move the verdict away and verify again with this one"
                raise SetupError(
                    Problem(f"The verdict on {verdict.submission}", cause, fix, code="verdict-settings-differ")
                )


def apply_verdicts(
    entries: Sequence[Entry],
    verdicts: Sequence[Verdict],
    challenge: Challenge,
    signature: Signature,
    findings: Findings,
) -> list[Entry]:
    """Return the entries with their disqualifications, lost tasks and confirmed tasks."""
    rankings = [ranking.key for ranking in challenge.rankings]
    by_entry: dict[int, Verdict] = {}
    for verdict in verdicts:
        matching = _entries_of(verdict, entries)
        if not matching:
            findings.warn(
                "Verdicts that match no counted upload of this challenge were not applied", verdict.submission
            )
            continue
        verdict.check_applies(rankings)
        _check_settings(verdict, signature)
        current = verdict.under(model_limits(challenge))
        for index in matching:
            by_entry[index] = by_entry.get(index, current).joined_with(current)
    judged = list(entries)
    for index, verdict in by_entry.items():
        judged[index] = _with_verdict(entries[index], verdict, challenge.rankings)
    return judged


def unapplied_failures(
    verdicts: Sequence[Verdict], entries: Sequence[Entry], teams_by_upload: Mapping[str, str]
) -> list[Flag]:
    """Stop for a failure on files that are no team's entry, or only flag it if their team has no place to lose."""
    entered = {entry.team.name for entry in entries}
    flags = []
    for verdict in verdicts:
        failures = [check for check in verdict.checks.values() if check.costs_a_place]
        if not failures or _entries_of(verdict, entries):
            continue
        team = teams_by_upload.get(verdict.submission)
        if team is None or team in entered:
            cause = "it holds a failure, and no counted upload has the files that were checked"
            fix = "move the verdict out of its folder, and verify the upload that counts as it was downloaded"
            raise SetupError(Problem(f"The verdict on {verdict.submission}", cause, fix, code="verdict-without-upload"))
        evidence = f"{verdict.submission} failed, but it is no counted upload: {failures[0].reason}"
        flags.append(Flag(team, Concern.VERIFICATION, evidence))
    return flags

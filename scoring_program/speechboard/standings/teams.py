"""The organiser's teams file: whose account is whose, and who is out."""

import unicodedata
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from speechboard.files.archive import file_member
from speechboard.files.documents import Document, checked_yaml, compose_yaml
from speechboard.files.schema import load_schema
from speechboard.problems import Findings, nearest, organiser_input

_EXCLUSIONS = {"disqualified": "disqualified", "late": "late entry", "missing_paper": "missing paper"}
_INELIGIBLE = "prize_ineligible"


@dataclass(frozen=True)
class Team:
    name: str
    entry: str = ""
    unranked_because: str = ""
    no_prize_because: str = ""


def account_key(account: str) -> str:
    return unicodedata.normalize("NFC", " ".join(account.split())).casefold().removesuffix(".zip")


def _team(document: Document, index: int, values: dict[str, Any], findings: Findings) -> Team:
    reasons = {key: " ".join(values.get(key, "").split()) for key in (*_EXCLUSIONS, _INELIGIBLE)}
    reasons = {key: text for key, text in reasons.items() if text.casefold() not in ("", "false", "no", "none", "-")}
    for key, reason in reasons.items():
        if reason.casefold() in ("true", "yes"):
            findings.add(
                document.problem(("teams", index, key), "has no reason", f"write the reason in place of {reason}")
            )
    out = "; ".join(f"{label}: {reasons[key]}" for key, label in _EXCLUSIONS.items() if key in reasons)
    return Team(" ".join(values["name"].split()), values.get("entry", ""), out, reasons.get(_INELIGIBLE, ""))


def read_teams(path: Path, accounts: Collection[str], findings: Findings) -> dict[str, Team]:
    """By `account_key`. A team's name serves as one of its accounts, unless another team lists it."""
    with organiser_input():
        node = compose_yaml(file_member(path, str(path)).text(), str(path))
        document = checked_yaml(node, str(path), load_schema(Path(__file__).with_name("teams.schema.json")))
        listed = document.value["teams"]
        teams = [_team(document, index, values, findings) for index, values in enumerate(listed)]
        by_account: dict[str, Team] = {}
        for index, team in enumerate(teams):
            if any(account_key(other.name) == account_key(team.name) for other in teams[:index]):
                findings.add(document.problem(("teams", index, "name"), "is another team's too", "merge the two"))
            for account in filter(None, listed[index].get("accounts", [])):
                if by_account.setdefault(account_key(account), team) is not team:
                    cause = f"lists {account}, which is another team's too"
                    findings.add(document.problem(("teams", index, "accounts"), cause, "keep it in one team"))
        by_account = {account_key(team.name): team for team in teams} | by_account
        present = {account_key(account) for account in accounts}
        unclaimed = [account for account in accounts if account_key(account) not in by_account]
        for index, team in enumerate(teams):
            own = listed[index].get("accounts") or [team.name]
            for account in (each for each in own if each and account_key(each) not in present):
                # A misspelt account would leave an excluded team in the standings.
                guess = nearest(account, unclaimed, cutoff=0.75)
                if guess and (team.unranked_because or team.no_prize_because):
                    fix = f"did you mean {guess}? If that is another team, list it as one"
                    findings.add(document.problem(("teams", index), f"names {account}, which has no upload", fix))
                findings.warn("In the teams file, and without an upload", account + (f" ({guess}?)" if guess else ""))
        findings.refuse_if_any()
    return by_account

"""The organiser's teams file: whose account is whose, and who is out."""

import unicodedata
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta

from speechboard.core.files.archive import file_member
from speechboard.core.files.documents import Document, as_model, checked_yaml, compose_yaml, schema_of
from speechboard.core.migrations import upgrade_teams, with_earlier_team_keys
from speechboard.core.problems import Findings, Problem, SetupError, nearest, organiser_input, some
from speechboard.organiser.rank.downloads import Upload

_BLANK_FIX = "fill it in or delete the line; put quotes around a value with `#`, which starts a comment"


_Name = Annotated[str, Meta(min_length=1, max_length=200, description="The team's name, as the standings show it")]
_Accounts = Annotated[tuple[str, ...], Meta(description="Its Codabench accounts, or its files' names without .zip")]
_Reasons = dict[str, Annotated[str, Meta(description="The reason, in words")]]
_EXCLUDED = "A line for each team that has no rank, such as `Team Alpha: sent no paper`"
_NO_PRIZE = "A line for each team that keeps its rank and gets no prize, such as `Team Alpha: works for the sponsor`"
_TEAMS_FILE = "The keys `teams`, `excluded` and `no_prize`. Under `teams`, each team starts with `- name:`"


class ListedTeam(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """One item of the teams file's `teams`."""

    name: _Name
    accounts: _Accounts = ()
    entry: Annotated[str, Meta(description="The id or file name of the upload that counts")] = ""

    @property
    def typed_accounts(self) -> list[str]:
        """The accounts as the organiser typed them. A team that lists none is the account of its name."""
        return [account for account in self.accounts if account] or [self.name]


class TeamsFile(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The teams file, as it is typed."""

    teams: Annotated[
        tuple[Annotated[ListedTeam, Meta(description="A team, starting with `- name:`")], ...],
        Meta(description="A list in which each team starts with `- name:`"),
    ] = ()
    excluded: Annotated[_Reasons, Meta(description=_EXCLUDED)] = msgspec.field(default_factory=dict)
    no_prize: Annotated[_Reasons, Meta(description=_NO_PRIZE)] = msgspec.field(default_factory=dict)


@dataclass(frozen=True)
class Team:
    """A team, as the standings name it."""

    name: str
    entry: str = ""  # the id or file name that the organiser chose
    unranked_because: str = ""
    no_prize_because: str = ""

    def chose(self, upload: Upload) -> bool:
        """Tell whether `entry` names this upload."""
        if not self.entry:
            return False
        if upload.id is not None and self.entry == str(upload.id):
            return True
        return account_key(self.entry) == account_key(upload.name)


@dataclass(frozen=True)
class Roster:
    """The teams of the teams file. Any other account is a team of its own."""

    teams: Sequence[Team] = ()
    by_account: Mapping[str, Team] = field(default_factory=dict)

    def listed(self, upload: Upload) -> Team | None:
        """Return the team that lists this upload's account or, for a file without an id, the file itself."""
        if upload.account in self.by_account:
            return self.by_account[upload.account]
        if upload.id is None:
            return next((team for team in self.teams if team.chose(upload)), None)
        return None

    def team_of(self, upload: Upload) -> Team:
        """Return the upload's team, under a name that no other team has."""
        if team := self.listed(upload):
            return team
        taken = {account_key(team.name) for team in self.teams}
        name = upload.account
        while account_key(name) in taken:
            name += " (account)"
        return Team(name)

    def with_team(self, old: Team, new: Team, uploads: Sequence[Upload]) -> "Roster":
        """Return the roster with one team changed. An account that was a team of its own becomes a listed one."""
        teams = [new if team == old else team for team in self.teams]
        by_account = {account: new if team == old else team for account, team in self.by_account.items()}
        if old not in self.teams:
            teams.append(new)
            by_account |= {upload.account: new for upload in uploads if self.team_of(upload) == old}
        return Roster(teams, by_account)


def read_teams(path: Path, uploads: Sequence[Upload], findings: Findings) -> Roster:
    """Read a teams file, and match its accounts to those of the uploads."""
    schema = schema_of(Annotated[TeamsFile, Meta(description=_TEAMS_FILE)], nulls=False)
    with organiser_input():
        node = compose_yaml(file_member(path, str(path)).text(), str(path))
        document = checked_yaml(node, str(path), with_earlier_team_keys(schema))
        _check_blanks(document, findings)
        values, reasons = upgrade_teams(document, findings)
        typed_file = as_model(values, str(path), TeamsFile)
        teams = list(map(_team, typed_file.teams, reasons))
        accounts = {upload.account for upload in uploads}
        roster = _roster(typed_file, teams, accounts, document, findings)
        roster = _with_exclusions(typed_file, roster, uploads, document, findings)
        _check_absent(typed_file, roster, uploads, document, findings)
        findings.refuse_if_any()
    return roster


def organisers_accounts(
    in_challenge_file: Sequence[str],
    on_site: Sequence[str],
    accounts: Collection[str],
    roster: Roster,
    findings: Findings,
) -> set[str]:
    """Return the organisers' accounts, without those that the teams file names. `accounts` are all that uploaded."""
    organisers = set(on_site)
    for typed in in_challenge_file:
        meant = _meant_by(typed, accounts)
        if len(meant) > 1:
            cause = f"`organisers` names {typed}, which may be any of {some(meant)}"
            raise SetupError(
                Problem("The challenge file", cause, "spell it as the download does", code="ambiguous-account")
            )
        organisers.update(meant)
    unclaimed = sorted(set(accounts) - organisers - set(roster.by_account))
    for typed in in_challenge_file:
        is_known = _meant_by(typed, {*accounts, *on_site})
        if not is_known and (guess := nearest(typed, unclaimed, cutoff=0.75)):
            cause = f"`organisers` names {typed}, which has no upload, and an organiser's upload must not win"
            fix = f"did you mean {guess}? If that is a team, list it in the teams file"
            raise SetupError(Problem("The challenge file", cause, fix, code="no-such-upload"))
    if competing := sorted(organisers & set(roster.by_account)):
        findings.warn("Organisers' accounts compete, because the teams file names them", *competing)
    return organisers - set(roster.by_account)


def account_key(account: str) -> str:
    """Return what the ways of typing one name have in common."""
    return unicodedata.normalize("NFC", " ".join(account.split())).casefold().removesuffix(".zip")


def _check_blanks(document: Document, findings: Findings) -> None:
    """A blank `accounts` or `entry` would be taken for an absent one."""
    for index, values in enumerate(document.value.get("teams", ())):
        for key in ("accounts", "entry"):
            if ("teams", index, key) in document.lines and key not in values:
                findings.add(document.problem(("teams", index, key), "is blank", _BLANK_FIX, code="blank-value"))


def _team(listed: ListedTeam, reasons: tuple[str, str]) -> Team:
    unranked_because, no_prize_because = reasons
    return Team(" ".join(listed.name.split()), listed.entry, unranked_because, no_prize_because)


def _roster(
    typed_file: TeamsFile, teams: Sequence[Team], accounts: Collection[str], document: Document, findings: Findings
) -> Roster:
    """Give each account that uploaded to the team that lists it."""
    by_account: dict[str, Team] = {}
    names = set()
    for index, team in enumerate(teams):
        path = ("teams", index)
        if account_key(team.name) in names:
            cause = "is another team's too"
            findings.add(document.problem((*path, "name"), cause, "merge the two", code="duplicate-name"))
        names.add(account_key(team.name))
        for typed in typed_file.teams[index].typed_accounts:
            meant = _meant_by(typed, accounts)
            if len(meant) > 1:
                cause = f"names {typed}, which may be any of {some(meant)}"
                findings.add(document.problem(path, cause, "spell it as the download does", code="ambiguous-account"))
            elif meant and by_account.setdefault(meant[0], team) is not team:
                cause = f"names {typed}, which is another team's too"
                findings.add(document.problem(path, cause, "give each team its own `accounts`", code="shared-account"))
    return Roster(teams, by_account)


def _with_exclusions(
    typed_file: TeamsFile, roster: Roster, uploads: Sequence[Upload], document: Document, findings: Findings
) -> Roster:
    """Apply `excluded` and `no_prize`. Being listed decides, whatever the reason says."""
    reasons = {"excluded": typed_file.excluded, "no_prize": typed_file.no_prize}
    for path in document.lines:  # unlike the values, these include a team whose reason is blank
        if len(path) != 2 or path[0] not in reasons:
            continue
        heading, typed = str(path[0]), str(path[1])
        reason = " ".join(reasons[heading].get(typed, "").split())
        meant = _teams_meant_by(typed, roster, uploads)
        present = sorted({roster.team_of(upload).name for upload in uploads})
        if not reason:
            findings.add(document.problem(path, "has no reason", _BLANK_FIX, code="no-reason"))
        elif len(meant) > 1:
            cause = f"may be any of {some(team.name for team in meant)}"
            findings.add(document.problem(path, cause, "spell it as the standings do", code="ambiguous-account"))
        elif not meant or meant[0].name not in present:
            guess = nearest(typed, present, cutoff=0.6)
            fix = f"did you mean {guess}?" if guess else "spell it as the standings do, or delete the line"
            findings.add(document.problem(path, "names a team that has no upload", fix, code="no-such-upload"))
        else:
            roster = roster.with_team(meant[0], _excluded(meant[0], heading, reason), uploads)
    return roster


def _excluded(team: Team, heading: str, reason: str) -> Team:
    if heading == "no_prize":
        return replace(team, no_prize_because="; ".join(filter(None, (team.no_prize_because, reason))))
    return replace(team, unranked_because="; ".join(filter(None, (team.unranked_because, f"excluded: {reason}"))))


def _check_absent(
    typed_file: TeamsFile, roster: Roster, uploads: Sequence[Upload], document: Document, findings: Findings
) -> None:
    """A misspelt account would leave an excluded team in the standings, or split a team in two."""
    accounts = {upload.account for upload in uploads}
    unclaimed = sorted(accounts - set(roster.by_account))
    present = {roster.listed(upload) for upload in uploads}
    for index, listed in enumerate(typed_file.teams):
        team = roster.teams[index]
        is_excluded = bool(team.unranked_because or team.no_prize_because)
        typed_accounts = listed.typed_accounts
        for typed in typed_accounts:
            if _meant_by(typed, accounts):
                continue
            guess = nearest(typed, unclaimed, cutoff=0.75)
            may_split_team = guess and len(typed_accounts) > 1
            if may_split_team or (is_excluded and (guess or team not in present)):
                fix = "give `accounts` as the downloads' names spell them, or delete a team that sent nothing"
                if guess:
                    fix = f"did you mean {guess}? If that is another team, list it as one"
                cause = f"names {typed}, which has no upload"
                findings.add(document.problem(("teams", index), cause, fix, code="no-such-upload"))
            findings.warn("In the teams file, and without an upload", f"{typed} ({guess}?)" if guess else typed)


def _meant_by(typed: str, accounts: Collection[str]) -> list[str]:
    """Two accounts may differ in letter case alone, so the exact spelling comes first."""
    if typed in accounts:
        return [typed]
    return sorted(account for account in accounts if account_key(account) == account_key(typed))


def _teams_meant_by(typed: str, roster: Roster, uploads: Sequence[Upload]) -> list[Team]:
    """A name as the standings spell it means that team. Any other may be an account, or be in another letter case."""
    teams = list(dict.fromkeys([*roster.teams, *map(roster.team_of, uploads)]))
    if exact := [team for team in teams if team.name == typed]:
        return exact
    meant = [team for team in teams if account_key(team.name) == account_key(typed)]
    meant += [roster.team_of(upload) for upload in uploads if account_key(upload.account) == account_key(typed)]
    return list(dict.fromkeys(meant))

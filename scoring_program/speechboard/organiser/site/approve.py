"""`approve`: list the accounts that wait to take part, and let them in."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from speechboard.core.pages.display import Block, Displayed
from speechboard.core.pages.grid import Grid
from speechboard.core.problems import Problem, Refused, SetupError, counted, some
from speechboard.team.site import competitions
from speechboard.team.site.connection import AskSignIn, Site, competition_address

_WAITING = ("pending", "unknown")


@dataclass(frozen=True)
class Participant:
    """An account that has registered."""

    id: int
    account: str
    email: str
    status: str  # as the site had it before any change


@dataclass(frozen=True)
class Approvals(Displayed):
    """The accounts that were let in just now, and those that still wait."""

    approved: tuple[Participant, ...]
    waiting: tuple[Participant, ...]

    @property
    def summary(self) -> Grid:
        """Both groups as a table."""
        rows = [(each.account, each.email, "approved") for each in self.approved]
        rows += [(each.account, each.email, "waiting") for each in self.waiting]
        return Grid("", ("Account", "E-mail", "State"), rows)

    def __str__(self) -> str:
        return f"{counted(len(self.approved), 'account')} approved, and {len(self.waiting):,} waiting."

    def blocks(self) -> list[Block]:
        return [self.summary, str(self)]


def _named(registered: Sequence[Participant], name: str) -> Participant:
    found = [each for each in registered if each.account == name]
    if not found:
        found = [each for each in registered if name.strip().casefold() == each.account.casefold()]
    if len(found) != 1:
        waiting = some((each.account for each in registered if each.status in _WAITING), 20) or "none"
        cause = (
            "it matches several accounts that differ only in capitals" if found else "no such account has registered"
        )
        raise SetupError(
            Problem(name, cause, f"check the spelling; the accounts that wait are: {waiting}", code="unknown-account")
        )
    return found[0]


def approve(
    competition: str,
    accounts: Sequence[str] = (),
    *,
    everyone: bool = False,
    yes: bool = False,
    confirm: Callable[[str], bool] | None = None,
    sign_in: AskSignIn | None = None,
) -> Approvals:
    """Approve the named accounts, or with `everyone` all that wait. With neither, only list those that wait.

    An account that was denied is approved only by name. With `everyone`, `confirm` is asked first if it is given,
    unless `yes` is true.
    """
    names = [accounts] if isinstance(accounts, str) else accounts
    if names and everyone:
        raise SetupError(
            Problem("approve", "it was given both accounts and --all", "give one of them", code="conflicting-options")
        )
    address = competition_address(competition)
    with Site(address.site, sign_in) as site:
        competitions.read(site, address).require_organiser(site.account)
        rows = site.get_all("participants/", {"competition": address.id})
        registered = [Participant(row["id"], row["username"], row["email"], row["status"]) for row in rows]
        waiting = [each for each in registered if each.status in _WAITING]
        chosen = waiting if everyone else [_named(registered, name) for name in names]
        approved = [each for each in dict.fromkeys(chosen) if each.status != "approved"]
        if everyone and approved and confirm and not yes:
            listed = some((each.account for each in approved), len(approved))
            if not confirm(f"Approve {listed}?"):
                raise Refused(
                    Problem(str(address), "nobody was approved", "name the accounts to let in", code="needs-consent")
                )
        for each in approved:
            site.write("PATCH", f"participants/{each.id}/", {"status": "approved"})
    return Approvals(tuple(approved), tuple(each for each in waiting if each not in approved))

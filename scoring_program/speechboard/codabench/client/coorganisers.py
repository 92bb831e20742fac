"""Finding the ids by which the site takes co-organisers."""

import json
from collections.abc import Collection

from speechboard.codabench.client import competitions
from speechboard.codabench.client.addresses import CompetitionAddress
from speechboard.codabench.client.site import Site


def _from_own_competitions(site: Site) -> dict[str, int]:
    ids: dict[str, int] = {}
    for own in site.get_all("competitions/", {"mine": "true"}):
        ids |= competitions.read(site, CompetitionAddress(site.url, own["id"])).collaborator_ids
    return ids


def _from_search(site: Site, accounts: Collection[str]) -> dict[str, int]:
    ids: dict[str, int] = {}
    for account in accounts:
        if answer := site.get_with_cookie("/api/user_lookup/", {"q": account}):
            ids |= {person["username"]: person["id"] for person in json.loads(answer.content)["results"]}
    return ids


def find_accounts(site: Site, accounts: Collection[str]) -> tuple[dict[str, int], list[str]]:
    """Return the ids of the accounts that can be found, and a note on the others.

    The site's search needs a password. A token finds those who already share a competition with the signed-in account.
    """
    if not accounts:
        return {}, []
    known = _from_search(site, accounts) if site.has_password else {}
    if any(account not in known for account in accounts):
        known |= _from_own_competitions(site)
    found = {account: known[account] for account in accounts if account in known}
    missing = ", ".join(account for account in accounts if account not in known)
    if not missing:
        return found, []
    if site.has_password:
        reason = "The site's search doesn't show these accounts. Check the spelling"
    else:
        reason = (
            "The site looks up accounts only after a sign-in with a password. "
            "Run --update once with CODABENCH_USERNAME and CODABENCH_PASSWORD"
        )
    return found, [f"Not made co-organisers: {missing}. {reason}, or add them in the site's editor."]

"""A phase's leaderboard, as visitors see it."""

from urllib.parse import urlsplit

from speechboard.codabench.client.site import Site


def board_organisations(site: Site, phase_id: int) -> dict[int, str]:
    """Return each row's organisation, or an empty text, by upload and in order, from every page of the leaderboard."""
    path = f"phases/{phase_id}/get_leaderboard/"
    page = site.get(path)
    rows = list(page["submissions"])
    while page.get("next"):
        # Only its query is used: behind a proxy, the link may name another scheme or host.
        page = site.get(f"{path}?{urlsplit(page['next']).query}")
        rows += page["submissions"]
    return {row["id"]: row["organization"]["name"] if row["organization"] else "" for row in rows}

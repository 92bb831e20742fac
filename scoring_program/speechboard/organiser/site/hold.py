"""The switch that makes the site hold uploads for `serve`. It is the whole competition's, and not a phase's."""

from speechboard.team.site import competitions
from speechboard.team.site.connection import CompetitionAddress, Site

SUBMITTING = "Submitting"  # the state of an upload that is held, and of one that no worker has taken yet


def set_holding(site: Site, address: CompetitionAddress, holds: bool) -> None:
    """Make the site hold new uploads, or run them by itself."""
    competitions.update(site, address, settings={"auto_run_submissions": not holds})


def queued_uploads(site: Site, address: CompetitionAddress) -> list[int]:
    """List the ids of the uploads that are held or wait for a worker."""
    rows = site.get_all("submissions/", {"phase__competition": address.id, "status": SUBMITTING})
    return [row["id"] for row in rows]

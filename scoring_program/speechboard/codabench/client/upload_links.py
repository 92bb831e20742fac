"""Links to the files of uploads, which an organiser gets with a token alone."""

from collections.abc import Iterable
from dataclasses import dataclass

from speechboard.codabench.client.site import Site
from speechboard.problems import Problem, SetupError

LINKS_AT_ONCE = 50


@dataclass(frozen=True)
class Link:
    """Where one upload's file is."""

    name: str  # of the site's own download, without the id that starts it: a re-run's copy has the same
    url: str


def upload_links(site: Site, ids: Iterable[int]) -> dict[int, Link]:
    """Return a link for each of these uploads, none of which may be deleted."""
    wanted = sorted(set(ids))
    links = {}
    for start in range(0, len(wanted), LINKS_AT_ONCE):
        for reply in site.query("submissions/download_many/", {"pks": wanted[start : start + LINKS_AT_ONCE]}):
            number, _, name = reply["name"].partition("_")
            links[number] = Link(name, reply["url"])
    for upload_id in wanted:
        if str(upload_id) not in links:
            raise SetupError(Problem(site.url, f"it gave no link for the upload {upload_id}", "run the command again"))
    return {upload_id: links[str(upload_id)] for upload_id in wanted}

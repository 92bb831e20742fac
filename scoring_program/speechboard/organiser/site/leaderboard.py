"""A phase's uploads, their files and its leaderboard, as an organiser sees them with a token alone."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import datetime
from typing import TypeVar
from urllib.parse import urlsplit

from speechboard.core.problems import Problem, SetupError
from speechboard.organiser.site.fetch_record import moment_with_zone
from speechboard.team.site.competitions import Page
from speechboard.team.site.connection import Site
from speechboard.team.site.entries import SiteUpload, read_upload

_AT_ONCE = 4  # requests; the site is shared with everyone else
Item = TypeVar("Item")
Done = TypeVar("Done")

LINKS_AT_ONCE = 50

_MARK = re.compile(r"<!-- upload (\d+) is a re-run of (\d+) from (\S+) -->")


def list_uploads(site: Site, phase_id: int) -> dict[int, SiteUpload]:
    """Return a phase's uploads in order of id, with those that their owners have deleted."""
    rows = site.get_all("submissions/", {"phase": phase_id, "show_is_soft_deleted": "true", "page_size": 500})
    # An upload that arrives between two pages makes a row come twice.
    return {row["id"]: read_upload(row) for row in sorted(rows, key=lambda row: row["id"])}


def few_at_once(work: Callable[[Item], Done], items: Iterable[Item]) -> Iterator[Done]:
    """Yield the results in order, with a few requests under way. After a failure, no more are begun."""
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        yield from pool.map(work, items)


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
            raise SetupError(
                Problem(
                    site.url,
                    f"it gave no link for the upload {upload_id}",
                    "run the command again",
                    code="no-download-link",
                )
            )
    return {upload_id: links[str(upload_id)] for upload_id in wanted}


@dataclass(frozen=True)
class RerunMark:
    """A copy of a ranked upload."""

    id: int
    original: int
    submitted: datetime  # the original's time, which would be lost if its team deleted it

    @property
    def mark(self) -> str:
        """The comment that records this."""
        return f"<!-- upload {self.id} is a re-run of {self.original} from {self.submitted.isoformat()} -->"


def marked_reruns(pages: Sequence[Page]) -> dict[int, RerunMark]:
    """Return the copies that a competition's pages record, by id."""
    reruns = {}
    for page in pages:
        for number, original, time in _MARK.findall(page.content):
            if submitted := moment_with_zone(time):
                reruns[int(number)] = RerunMark(int(number), int(original), submitted)
    return reruns

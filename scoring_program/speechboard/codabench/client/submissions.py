"""A phase's uploads, as an organiser sees them."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from speechboard.codabench.client.entries import SiteUpload, read_upload
from speechboard.codabench.client.site import Site

_AT_ONCE = 4  # requests; the site is shared with everyone else
Item = TypeVar("Item")
Done = TypeVar("Done")


def list_uploads(site: Site, phase_id: int) -> dict[int, SiteUpload]:
    """Return a phase's uploads in order of id, with those that their owners have deleted."""
    rows = site.get_all("submissions/", {"phase": phase_id, "show_is_soft_deleted": "true", "page_size": 500})
    # An upload that arrives between two pages makes a row come twice.
    return {row["id"]: read_upload(row) for row in sorted(rows, key=lambda row: row["id"])}


def few_at_once(work: Callable[[Item], Done], items: Iterable[Item]) -> Iterator[Done]:
    """Yield the results in order, with a few requests under way. After a failure, no more are begun."""
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        yield from pool.map(work, items)

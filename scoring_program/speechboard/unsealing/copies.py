"""Finding the copies that re-runs have made of the ranked uploads."""

import re
from collections.abc import Mapping, Sequence

from speechboard.codabench.client.competitions import Competition
from speechboard.codabench.client.entries import SiteUpload
from speechboard.codabench.client.rerun_marks import Rerun, marked_reruns
from speechboard.codabench.client.site import Site
from speechboard.codabench.client.upload_links import upload_links
from speechboard.standings.fates import Fate
from speechboard.standings.stored import StoredStandings

Copies = Mapping[int, Sequence[SiteUpload]]  # by their original's id


def _stamp(name: str) -> str:
    """Reduce a download's name to its letters and digits, since file systems change the other signs."""
    return re.sub(r"[\W_]", "", name.removesuffix(".zip"))


def find_copies(site: Site, standings: StoredStandings, uploads: Mapping[int, SiteUpload]) -> Copies:
    """Return the later uploads that have a ranked one's account, and its file's name and time."""
    originals = {}
    for row in standings.rows:
        if row.id is not None and row.rank is not None:
            originals[standings.accounts[row.id], _stamp(row.file.partition("_")[2])] = row.id
    accounts = {account for account, _ in originals}
    candidates = []
    for upload in uploads.values():
        # `rank` has compared the contents of those that it saw.
        may_be_copy = standings.fates.get(upload.id, Fate.COPY) == Fate.COPY
        if may_be_copy and upload.owner in accounts and not upload.is_deleted:
            candidates.append(upload.id)
    copies: dict[int, list[SiteUpload]] = {}
    for number, link in upload_links(site, candidates).items():
        original = originals.get((uploads[number].owner, _stamp(link.name)))
        if original is not None and original < number:
            copies.setdefault(original, []).append(uploads[number])
    return copies


def reruns_to_mark(competition: Competition, uploads: Mapping[int, SiteUpload], copies: Copies) -> tuple[Rerun, ...]:
    """Return the phase's copies that are marked already, and those found now, in order of id."""
    reruns = {number: rerun for number, rerun in marked_reruns(competition.pages).items() if number in uploads}
    times = {rerun.original: rerun.submitted for rerun in reruns.values()}
    times |= {number: upload.submitted for number, upload in uploads.items()}
    for original in copies.keys() & times.keys():
        # The copy of an upload that failed is what shows `rank` that the site accepts it, so `fetch` must save it.
        if original in uploads and not uploads[original].cells:
            continue
        for copy in copies[original]:
            reruns[copy.id] = Rerun(copy.id, original, times[original])
    return tuple(reruns[number] for number in sorted(reruns))

"""The site doesn't link a re-run's copy to its original, so `unseal` notes each one in a Markdown comment."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from speechboard.codabench.client.competitions import Page
from speechboard.codabench.client.fetch_record import moment_with_zone

_MARK = re.compile(r"<!-- upload (\d+) is a re-run of (\d+) from (\S+) -->")


@dataclass(frozen=True)
class Rerun:
    """A copy of a ranked upload."""

    id: int
    original: int
    submitted: datetime  # the original's time, which would be lost if its team deleted it

    @property
    def mark(self) -> str:
        """The comment that records this."""
        return f"<!-- upload {self.id} is a re-run of {self.original} from {self.submitted.isoformat()} -->"


def marked_reruns(pages: Sequence[Page]) -> dict[int, Rerun]:
    """Return the copies that a competition's pages record, by id."""
    reruns = {}
    for page in pages:
        for number, original, time in _MARK.findall(page.content):
            if submitted := moment_with_zone(time):
                reruns[int(number)] = Rerun(int(number), int(original), submitted)
    return reruns

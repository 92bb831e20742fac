"""The marks that commands leave on the site: `unseal` in the pages, and `publish --update` in a task."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from speechboard.team.site.competitions import Page, SitePhase

SAVED_RULE = re.compile(r"\n\n<!-- leaderboard rule to restore: (\w+) -->")
_STALE = re.compile(r"\[stale up to upload (\d+)(?:, except ([\d ]+))?\]")


@dataclass(frozen=True)
class Staleness:
    """Which uploads were scored before their task's files were replaced. The task's description records it."""

    last_id: int = 0
    renewed: frozenset[int] = frozenset()

    def covers(self, upload_id: int) -> bool:
        """Tell whether an upload's scores are stale."""
        return upload_id <= self.last_id and upload_id not in self.renewed

    def added_to(self, description: str) -> str:
        """Return a task's description with the mark."""
        exceptions = f", except {' '.join(map(str, sorted(self.renewed)))}" if self.renewed else ""
        return f"{description} [stale up to upload {self.last_id}{exceptions}]"


def read_staleness(description: str | None) -> Staleness:
    """Read the mark in a task's description. Without one, no upload is stale."""
    match = _STALE.search(description or "")
    if not match:
        return Staleness()
    return Staleness(int(match[1]), frozenset(map(int, (match[2] or "").split())))


def saved_rule(pages: Sequence[Page]) -> str | None:
    """Return the leaderboard's rule from before a run that was cut short, if there was one."""
    for page in pages:
        if match := SAVED_RULE.search(page.content):
            return match[1]
    return None


def results_marks(phase: SitePhase) -> tuple[str, str]:
    """Return the comments before and after a phase's standings."""
    return f"<!-- results of phase {phase.id} -->", f"<!-- /results of phase {phase.id} -->"


def has_results(pages: Sequence[Page], phase: SitePhase) -> bool:
    """Tell whether `unseal` has put a phase's standings on a page."""
    opening, _ = results_marks(phase)
    return any(opening in page.content for page in pages)

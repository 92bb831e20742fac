"""What became of each upload, and what the organiser should look into."""

from dataclasses import dataclass
from enum import StrEnum

from speechboard.organiser.rank.inspector import Sign


class Fate(StrEnum):
    """Whether an upload counts, or the kind of reason why it doesn't."""

    COUNTED = "counted"
    UNRANKED = "unranked"  # it is the entry of a team that is excluded or disqualified
    TOPLINE = "topline"
    REPLACED = "replaced"
    REFUSED = "refused"
    LATE = "late"
    COPY = "copy"
    OTHER_PHASE = "other phase"
    NOT_CHOSEN = "not chosen"
    NO_ID = "no id"
    ORGANISER = "organiser"


@dataclass(frozen=True)
class Decision:
    """One upload's fate, with the reason in words."""

    file: str
    id: int | None
    account: str
    fate: Fate
    reason: str = ""

    @property
    def explanation(self) -> str:
        """The fate and its reason as one phrase."""
        return f"{self.fate}: {self.reason}" if self.reason else str(self.fate)


class Concern(StrEnum):
    """The kinds of flag that come from uploads and their checks. Those from an entry's texts are `Sign`s."""

    PRIZE_MOVED = "prize moved"
    WARNING = "warning"
    TASK_DROPPED = "task dropped"
    PART_DROPPED = "part dropped"
    LANGUAGE_MISSING = "language missing"
    LATER_REFUSED = "later upload refused"
    NO_ENTRY = "no entry"
    DAMAGED_DOWNLOAD = "damaged download"
    SUBMITTED_EARLY = "submitted early"
    SEVERAL_UPLOADS = "several uploads"
    SUBMITTED_LATE = "submitted late"
    SAME_FILES = "same files"
    SAME_DECLARED_TEAM = "same declared team"
    VERIFICATION = "verification"


_TEAMS_OWN_LOSSES = (
    Concern.TASK_DROPPED,
    Concern.PART_DROPPED,
    Concern.LANGUAGE_MISSING,
    Concern.LATER_REFUSED,
    Concern.NO_ENTRY,
)


@dataclass(frozen=True)
class Flag:
    """Something for the organiser to look into. It changes no rank, and is never published."""

    team: str
    flag: Concern | Sign
    evidence: str

    def sort_key(self) -> tuple[int, str]:
        """Put a moved prize first, what may change a winner next and routine warnings last, and then go by team."""
        if self.flag is Concern.WARNING:
            urgency = 2
        elif self.flag in _TEAMS_OWN_LOSSES:
            urgency = 1
        elif self.flag is Concern.PRIZE_MOVED:
            urgency = -1
        else:
            urgency = 0
        return urgency, self.team.casefold()

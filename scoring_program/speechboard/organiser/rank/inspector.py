"""What `rank` needs of a kind to point at entries that may have been gamed. It stays with the organiser."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

import numpy as np
from numpy.typing import NDArray

from speechboard.core.evaluator import Evaluation
from speechboard.core.tasks import Part

# `Inspector.hashes_per_item` numbers for each item. Two systems get the same one as often as they share an error
# there. It is 0 for no errors.
ErrorHashes = NDArray[np.uint32]


class Sign(StrEnum):
    """The kinds of flag that an entry's texts can raise."""

    COPIED_TRANSCRIPT = "copied transcript"
    KEYWORD_STUFFING = "keyword stuffing"
    NEAR_COPIES = "near copies"
    SHARED_ERRORS = "shared errors"
    TOO_EXACT = "too exact"


@dataclass(frozen=True)
class Evidence:
    """What is kept of one entry's texts. It is small, and quotes none of them."""

    signs: Mapping[Sign, str] = field(default_factory=dict)  # those that it shows by itself, with the figures in words
    errors: Mapping[Part, ErrorHashes] = field(default_factory=dict)  # to compare with other entries


class Inspector:
    """Examines entries against one reference set. This default finds nothing."""

    warning: str = ""  # why a check can't be made
    likeness: Sign = Sign.SHARED_ERRORS  # the flag for two teams with too many of the same errors
    error_noun: str = "errors"  # what that flag calls them
    fewest_items: int = 50  # for comparing two teams
    hashes_per_item: int = 1

    def examine(self, evaluation: Evaluation) -> Evidence:
        """Return the evidence of a detailed evaluation. It keeps no state, so a forked worker may call it."""
        return Evidence()

    def suspicious_share(self, subset: str) -> float:
        """Return how much of their errors two teams must share in a subset to be flagged."""
        return 0.5

    def baseline_errors(self, subset: str) -> ErrorHashes | None:
        """Return the baseline's errors, if its texts are known. Any team may have them."""
        return None

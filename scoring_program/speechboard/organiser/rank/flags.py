"""Flags on entries that may have been gamed, or copied from each other. docs/trust.md gives the measured margins."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from speechboard.core.parallel import parallel_map
from speechboard.core.problems import some
from speechboard.core.tasks import Part
from speechboard.organiser.rank.fates import Concern, Flag
from speechboard.organiser.rank.inspector import ErrorHashes, Evidence, Inspector

_SHARED_IN_PRIVATE = 0.25
_TEAMS_OF_A_PUBLIC_ERROR = 4  # more likely a public model's, or the reference's own, than a ring's
_HASH_BITS = np.uint64(32)

TeamEvidence = tuple[str, Evidence]  # with the team's name


@dataclass(frozen=True)
class _Table:
    """One team's errors in one part."""

    team: str
    part: Part
    errors: ErrorHashes


@dataclass(frozen=True)
class _Match:
    """Two tables of different teams that share too many errors."""

    team: str
    part: Part  # of its table
    other_team: str
    compared: int  # items
    share: float


def suspects(entries: Sequence[TeamEvidence], inspector: Inspector, item_noun: str, workers: int = 1) -> list[Flag]:
    """Flag what each entry shows by itself, and the errors that entries of different teams share."""
    flags = [Flag("", Concern.WARNING, inspector.warning)] if inspector.warning else []
    for team, evidence in entries:
        flags += [Flag(team, sign, words) for sign, words in evidence.signs.items()]
    return flags + _shared_errors(entries, inspector, item_noun, workers)


def _shared_errors(entries: Sequence[TeamEvidence], inspector: Inspector, item_noun: str, workers: int) -> list[Flag]:
    by_subset: dict[str, list[_Table]] = {}
    for team, evidence in sorted(entries, key=lambda entry: entry[0]):
        for part, errors in evidence.errors.items():
            by_subset.setdefault(part.subset, []).append(_Table(team, part, errors))
    by_pair: dict[tuple[str, str], list[_Match]] = {}
    for found in parallel_map(lambda subset: list(_matches(by_subset[subset], inspector)), list(by_subset), workers):
        for match in found:
            by_pair.setdefault((match.team, match.other_team), []).append(match)
    flags = []
    for (team, other), matches in by_pair.items():
        subsets = sorted({match.part.subset for match in matches})
        closest = max(matches, key=lambda match: match.share)
        opening = f"Shared with {other}. About"
        if closest.part.folder:
            opening = f"Shared with {other} in {some(subsets)}. In {closest.part.name}, about"
        words = (
            f"{opening} {closest.share:.0%} of the {inspector.error_noun} in {closest.compared:,} {item_noun}s "
            "are the same. Are they one team, or is it one public model?"
        )
        flags.append(Flag(team, inspector.likeness, words))
    return flags


def _matches(tables: Sequence[_Table], inspector: Inspector) -> Iterator[_Match]:
    """Compare the tables of one subset, in whatever folder."""
    private = _private_errors(tables, inspector.baseline_errors(tables[0].part.subset))
    has_errors = np.array([table.errors > 0 for table in tables], dtype=np.float32)
    compared = has_errors @ has_errors.T
    for own, own_private, own_compared in zip(tables, private, compared, strict=True):
        is_same = (private == own_private) & (own_private > 0)
        has_enough = is_same.sum(axis=1, dtype=np.uint32) >= _SHARED_IN_PRIVATE * own_compared
        for index in np.flatnonzero(has_enough):
            other = tables[index]
            if other.team == own.team:
                continue
            both_err = (own.errors > 0) & (other.errors > 0)
            items = int(both_err.reshape(-1, inspector.hashes_per_item).any(axis=1).sum())
            if items < inspector.fewest_items:
                continue
            share = float(np.mean(own.errors[both_err] == other.errors[both_err]))
            if share >= inspector.suspicious_share(own.part.subset):
                yield _Match(own.team, own.part, other.team, items, share)


def _private_errors(tables: Sequence[_Table], baseline: ErrorHashes | None) -> ErrorHashes:
    """Return a row for each table, with 0 in place of the errors that the baseline or many teams have."""
    errors = np.array([table.errors for table in tables])
    # One number for a hash at its place, so that a single sort counts them all.
    placed = errors + (np.arange(errors.shape[1], dtype=np.uint64) << _HASH_BITS)
    teams = np.array([table.team for table in tables], dtype=object)
    by_team = [np.unique(placed[teams == team]) for team in set(teams)]
    distinct, team_counts = np.unique(np.concatenate(by_team), return_counts=True)
    is_public = np.isin(placed, distinct[team_counts >= _TEAMS_OF_A_PUBLIC_ERROR])
    if baseline is not None:
        is_public |= errors == baseline
    errors[is_public] = 0
    return errors

"""What the standings open with: who wins each ranking, and whether its lead is clear."""

from collections.abc import Sequence
from dataclasses import dataclass

from speechboard.core.aggregates import Outcome
from speechboard.core.metrics.estimates import Estimate
from speechboard.core.pages.grid import number
from speechboard.core.problems import printable
from speechboard.organiser.rank.entries import Entry
from speechboard.organiser.rank.rankings import Ranking
from speechboard.organiser.rank.stored import RankingRow

PROVISIONAL = (
    "A prize is provisional until the organisers have checked the system behind it. "
    "If that check fails, the prize goes to the next eligible team."
)
CLEAR_LEAD = (
    "A lead is clear if chance alone would give so large a gap less than one time in twenty (p < 0.05). "
    "Ranks and prizes go by the scores, whether or not a lead is clear."
)

_SIGNIFICANCE = 0.05
_DECIMALS = 4


@dataclass(frozen=True)
class Winner:
    """A team that has a ranking's prize or, where none is awarded, its first place."""

    team: str
    score: str  # with its language, where the task picks one


@dataclass(frozen=True)
class Headline:
    """One ranking's result in words."""

    title: str
    winners: tuple[Winner, ...]
    prize: str
    sentences: tuple[str, ...]

    def __str__(self) -> str:
        names = " and ".join(f"{winner.team}, with {winner.score}" for winner in self.winners)
        opening = [f"{names}."] if names else []
        if self.prize:
            opening.append(f"Prize: {self.prize}.")
        return " ".join([f"{self.title} –", *opening, *self.sentences])


def headline(table: Ranking, entries: Sequence[Entry]) -> Headline:
    """Describe a ranking whose prize, if it has one, has been awarded."""
    task = table.ranking
    ranked = [row for row in table.rows if row.rank]
    if not ranked:
        return Headline(task.column.title, (), "", ("No team has a rank.",))
    by_file = {entry.file: entry for entry in entries}
    outcomes = {row.file: by_file[row.file].outcomes[task.key] for row in ranked}
    is_awarded = any(row.prize for row in ranked)
    contenders = ranked
    if is_awarded:
        contenders = [row for row in ranked if not by_file[row.file].team.no_prize_because]
    first = _best_placed(contenders)
    rivals = _best_placed(contenders[len(first) :])

    sentences = []
    if task.prize and not is_awarded:
        sentences.append("No ranked team is eligible for the prize.")
    if first[0].rank != 1:
        sentences.append(f"The prize goes to rank {first[0].rank}, since no team above is eligible.")
    if len(first) > 1:
        sentences.append(f"They tie, and share {'the prize' if is_awarded else 'first place'}.")
    if rivals:
        sentences.append(_lead(first, rivals, outcomes, is_awarded))
    elif len(contenders) < len(ranked):
        sentences.append("No other ranked team is eligible for the prize.")
    else:
        sentences.append("No other team has a rank.")
    if _is_behind_baseline(first[0], task.column.higher_is_better):
        sentences.append("The baseline scores better.")

    winners = tuple(Winner(printable(row.team), _score(outcomes[row.file])) for row in first)
    # A shared prize is provisional as long as any of its shares is.
    prize = max(first, key=lambda row: row.provisional).prize
    return Headline(task.column.title, winners, prize, tuple(sentences))


def _best_placed(rows: Sequence[RankingRow]) -> list[RankingRow]:
    return [row for row in rows if row.rank == rows[0].rank]


def _score(outcome: Outcome) -> str:
    score, part = number(outcome.value), outcome.chosen
    if part is None or not part.language:
        return score
    return f"{score} in {part.title} ({part.language})" if part.title else f"{score} in {part.language}"


def _is_behind_baseline(row: RankingRow, higher_is_better: bool) -> bool:
    difference = round(row.baseline.difference, _DECIMALS) if row.baseline else 0
    return difference < 0 if higher_is_better else difference > 0


def _lead(
    first: Sequence[RankingRow], rivals: Sequence[RankingRow], outcomes: dict[str, Outcome], is_awarded: bool
) -> str:
    """Say whether the lead is clear. Where teams tie on either side, the least certain pair decides."""
    gaps: list[Estimate] = []
    for winner in first:
        gaps += [outcomes[winner.file].minus(outcomes[rival.file]) for rival in rivals]
    size = abs(gaps[0].value)
    amount = number(size) if round(size, _DECIMALS) else "less than 0.0001"
    names = " and ".join(printable(row.team) for row in rivals)
    lead = f"The lead of {amount} over {names}"
    if is_awarded:
        lead += ", next in line for the prize,"
    p_values = [gap.p_value for gap in gaps if gap.p_value is not None]
    if len(p_values) < len(gaps):
        return f"{lead} can't be tested."
    p_value = max(p_values)
    shown = "p < 0.001" if p_value < 0.001 else f"p = {p_value:.3f}"
    if p_value < _SIGNIFICANCE:
        return f"{lead} is clear ({shown})."
    return f"{lead} is not clear: it may be chance ({shown})."

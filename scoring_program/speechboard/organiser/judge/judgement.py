"""What `judge` judges and finds: each system's figures, counted from the labels, as data and as a page."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from itertools import chain
from pathlib import Path
from statistics import fmean
from typing import Any

from speechboard.core.challenge import Challenge, Files
from speechboard.core.files.archive import Archive, open_upload
from speechboard.core.files.text import json_bytes, json_lines
from speechboard.core.manifest import Manifest
from speechboard.core.metrics.statistics import Interval, Resampler, interval
from speechboard.core.pages.display import Block, Displayed
from speechboard.core.pages.grid import Grid, csv_bytes, number, span
from speechboard.core.pages.html import data_frame, render
from speechboard.core.pipeline import load_submission
from speechboard.core.problems import Findings, Problem, SetupError
from speechboard.core.texts import Reference, Texts
from speechboard.kinds.notes.edition import NOTES
from speechboard.organiser.judge.review import (
    CONTRADICTED,
    FAILED,
    HIGHEST,
    INVENTED,
    JUDGED,
    LOWEST,
    MISSING,
    RATINGS,
    Review,
)
from speechboard.organiser.rank.downloads import find_downloads
from speechboard.organiser.rank.stored import STANDINGS_JSON, RankingRow, open_standings

RATES = {"hallucination_rate": INVENTED, "contradiction_rate": CONTRADICTED}

_DECIMALS = dict.fromkeys(RATES, 3) | dict.fromkeys(RATINGS, 2)

JUDGE_JSON = "judge.json"
NAMES = (JUDGE_JSON, "judge.csv", "judge.html", "reviews.jsonl")


@dataclass(frozen=True)
class SystemToJudge:
    """One team's notes."""

    name: str
    rank: int | None
    notes: Texts


def _under_review(challenge: Challenge, file: Path) -> list[tuple[str, int | None, Archive]]:
    standings = open_standings(file)
    first_rows: dict[str, RankingRow] = {}  # by upload, which may stand in several rankings
    for row in standings.rows:
        if row.review:
            first_rows.setdefault(row.file, row)
    rows = sorted(first_rows.values(), key=lambda row: (row.rank, row.team.casefold()))
    if not rows:
        fix = "give the final standings of a BeTraC track's test phase"
        raise SetupError(Problem(str(file), "it marks no team for review", fix, code="no-team-to-review"))
    source = (file.resolve().parent / standings.submissions).resolve()
    downloads = find_downloads(source, challenge.settings.limits, [file.parent], Findings())
    uploads = {upload.name: upload for upload in downloads.uploads}
    found = []
    for row in rows:
        archive = uploads[row.file].open() if row.file in uploads else None
        if not archive or archive.digest() != row.digest:
            raise SetupError(
                Problem(row.file, "it has gone or changed since it was ranked", "run `rank` again", code="file-changed")
            )
        found.append((row.team, row.rank, archive))
    return found


def load_systems(challenge: Challenge, source: Path, transcripts: Texts, findings: Findings) -> list[SystemToJudge]:
    """Read the notes of one submission, or of the teams that standings mark for review."""
    standings = source if source.name == STANDINGS_JSON else source / STANDINGS_JSON
    archives: list[tuple[str, int | None, Archive]]
    if standings.is_file():
        archives = _under_review(challenge, standings)
    else:
        name = source.resolve().name if source.is_dir() else source.stem
        archives = [(name, None, open_upload(source, challenge.settings.limits))]
    reference = Reference("the transcripts", {NOTES: transcripts}, Manifest())
    systems = []
    for name, rank, archive in archives:
        submission = load_submission(challenge, archive, reference)
        systems.append(SystemToJudge(name, rank, submission.parts[NOTES]))
        for warning in submission.warnings:
            findings.warn(f"{name}: {warning}")
    return systems


@dataclass(frozen=True)
class Summary:
    """One system's figures."""

    scores: dict[str, float]  # a figure that no note stands behind has no key
    intervals: dict[str, Interval]
    bounds: dict[str, Interval]  # where the failed notes could still move a rating
    counts: dict[str, int]


def _labelled(review: Review, label: str) -> int:
    return sum(claim.label == label for claim in review.claims)


def summarise(reviews: Sequence[Review]) -> Summary:
    """Pool the claims of the judged notes, and average the ratings."""
    statuses = Counter(review.status for review in reviews)
    scores, intervals, bounds = {}, {}, {}
    if judged := [review for review in reviews if review.status == JUDGED]:
        totals = [len(review.claims) for review in judged]
        for key, label in RATES.items():
            labelled = [_labelled(review, label) for review in judged]
            scores[key] = sum(labelled) / sum(totals)
            intervals[key] = interval(Resampler.for_stratum("claims", len(totals)).rates(labelled, totals))
    for key in RATINGS:
        values = [review.ratings[key] for review in reviews if review.ratings]
        if values and (judged or not statuses[FAILED]):
            scores[key], intervals[key] = (
                fmean(values),
                interval(Resampler.of_the_harness(len(values)).sums(values) / len(values)),
            )
        if failed := statuses[FAILED]:
            bounds[key] = fmean(values + [LOWEST] * failed), fmean(values + [HIGHEST] * failed)
    claims = list(chain.from_iterable(review.claims for review in reviews))
    counts = {
        "notes": len(reviews),
        **{status: statuses[status] for status in (JUDGED, MISSING, FAILED)},
        "claims": len(claims),
        "flagged_quotations": sum(claim.quotation_flagged for claim in claims),
        "notes_addressing_the_judge": sum(review.addresses_judge for review in reviews),
    }
    return Summary(scores, intervals, bounds, counts)


def title_of(key: str) -> str:
    """Return the heading for a figure or count."""
    return key.replace("_", " ").capitalize()


@dataclass(frozen=True)
class JudgedSystem:
    """One system's reviews and figures."""

    name: str
    rank: int | None
    summary: Summary
    reviews: list[Review]


def _cell(summary: Summary, key: str) -> str:
    if key not in summary.scores:
        return "unknown"
    shown = f"{number(summary.scores[key], _DECIMALS[key])} ({span(summary.intervals[key], _DECIMALS[key])})"
    return f"{shown} incomplete" if summary.counts[FAILED] else shown


@dataclass(frozen=True)
class Judgement(Displayed):
    """A language model's review of one or more systems."""

    title: str
    model: str
    signature: str
    systems: list[JudgedSystem]
    warnings: tuple[str, ...]

    @property
    def notice(self) -> str:
        """The label that goes with every figure."""
        return (
            f"The judge's results are model-labelled, by {self.model}. "
            "They compare only under the same judge and prompts."
        )

    @property
    def failures(self) -> Counter[str]:
        """How many notes failed, by reason."""
        failures: Counter[str] = Counter()
        for system in self.systems:
            failures.update(review.failure for review in system.reviews if review.failure)
        return failures

    @property
    def grid(self) -> Grid:
        """The systems side by side."""
        summaries = [system.summary for system in self.systems]
        names = [f"{system.rank}. {system.name}" if system.rank else system.name for system in self.systems]
        rows = []
        for key in _DECIMALS:
            rows.append([title_of(key), *(_cell(summary, key) for summary in summaries)])
        for key in summaries[0].counts:
            rows.append([title_of(key), *(f"{summary.counts[key]:,}" for summary in summaries)])
        return Grid("Model-labelled review, with 95% intervals", ["", *names], rows)

    def records(self) -> tuple[list[str], list[list[object]]]:
        """Return a header, and a row of numbers for each system."""
        header = ["team", "rank"]
        for key in _DECIMALS:
            header += [key, f"{key}_low", f"{key}_high"]
        rows = []
        for system in self.systems:
            row: list[object] = [system.name, system.rank]
            for key in _DECIMALS:
                row += [system.summary.scores.get(key), *system.summary.intervals.get(key, (None, None))]
            rows.append([*row, *system.summary.counts.values(), f"model-labelled by {self.model}"])
        return [*header, *self.systems[0].summary.counts, "source"], rows

    @property
    def table(self) -> Any:
        """The records as a pandas DataFrame."""
        return data_frame(*self.records())

    def blocks(self) -> list[Block]:
        return [self.grid, self.notice, *self.warnings]


def _page_grid(judgement: Judgement, title: str, keys: Iterable[str]) -> Grid:
    """Return some figures or counts with a row for each system, so that a long name takes no room from them."""
    side_by_side = judgement.grid
    titles = [title_of(key) for key in keys]
    columns = [row[1:] for row in side_by_side.rows if row[0] in titles]
    rows = list(zip(side_by_side.header[1:], *columns, strict=True))
    return Grid(title, ["Team", *titles], rows, numeric=range(1, len(titles) + 1))


def judgement_files(judgement: Judgement) -> Files:
    """Return the files of `NAMES`."""
    summary = {
        "format": 1,
        "title": judgement.title,
        "notice": judgement.notice,
        "signature": judgement.signature,
        "complete": not judgement.failures,
        "systems": [{"team": each.name, "rank": each.rank, **asdict(each.summary)} for each in judgement.systems],
        "warnings": judgement.warnings,
    }
    source = f"model-labelled by {judgement.model}"
    reviews = []
    for system in judgement.systems:
        reviews += [{"team": system.name, **asdict(review), "source": source} for review in system.reviews]
    page = render(
        "organiser/judge/templates/judge.html",
        judgement=judgement,
        rates=_page_grid(judgement, "Rates, from 0 to 1 (lower is better)", RATES),
        ratings=_page_grid(judgement, f"Ratings, from {LOWEST} to {HIGHEST} (higher is better)", RATINGS),
        counts=_page_grid(judgement, "Counts", judgement.systems[0].summary.counts),
    )
    contents = (json_bytes(summary), csv_bytes(*judgement.records()), page, json_lines(reviews))
    return dict(zip(NAMES, contents, strict=True))

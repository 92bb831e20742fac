"""A judgement as one side-by-side table, as data, and as a page of each note's unsupported claims."""

from dataclasses import asdict

from speechboard.core.challenge import Files
from speechboard.files.text import json_bytes, json_lines
from speechboard.judge.judging import Judgement
from speechboard.judge.review import FAILED, RATINGS
from speechboard.judge.summary import RATES, Summary
from speechboard.pages.grid import Grid, csv_bytes, number, span
from speechboard.pages.html import render

JUDGE_JSON = "judge.json"
NAMES = (JUDGE_JSON, "judge.csv", "judge.html", "reviews.jsonl")
_DECIMALS = dict.fromkeys(RATES, 3) | dict.fromkeys(RATINGS, 2)


def label(model: str) -> str:
    return f"The judge's results are model-labelled, by {model}. They compare only under the same judge and prompts."


def title_of(key: str) -> str:
    return key.replace("_", " ").capitalize()


def _cell(summary: Summary, key: str) -> str:
    if key not in summary.scores:
        return "unknown"
    shown = f"{number(summary.scores[key], _DECIMALS[key])} ({span(summary.intervals[key], _DECIMALS[key])})"
    return shown + " incomplete" * bool(summary.counts[FAILED])


def side_by_side(judgement: Judgement) -> Grid:
    systems = judgement.systems
    header = ["", *(f"{system.rank}. {system.name}" if system.rank else system.name for system in systems)]
    rows = [[title_of(key), *(_cell(system.summary, key) for system in systems)] for key in _DECIMALS]
    rows += [
        [title_of(key), *(f"{each.summary.counts[key]:,}" for each in systems)] for key in systems[0].summary.counts
    ]
    return Grid("Model-labelled review, with 95% intervals", header, rows)


def _csv(judgement: Judgement) -> bytes:
    header = ["team", "rank", *(f"{key}{end}" for key in _DECIMALS for end in ("", "_low", "_high"))]
    rows = [
        [
            system.name,
            system.rank,
            *(
                value
                for key in _DECIMALS
                for value in (system.summary.scores.get(key), *system.summary.intervals.get(key, (None, None)))
            ),
            *system.summary.counts.values(),
            f"model-labelled by {judgement.model}",
        ]
        for system in judgement.systems
    ]
    return csv_bytes([*header, *judgement.systems[0].summary.counts, "source"], rows)


def judgement_files(judgement: Judgement) -> Files:
    notice = label(judgement.model)
    summary = {
        "format": 1,
        "title": judgement.title,
        "notice": notice,
        "signature": judgement.signature,
        "complete": not judgement.failures,
        "systems": [{"team": each.name, "rank": each.rank, **asdict(each.summary)} for each in judgement.systems],
        "warnings": judgement.warnings,
    }
    reviews = [
        {"team": system.name, **asdict(review), "source": f"model-labelled by {judgement.model}"}
        for system in judgement.systems
        for review in system.reviews
    ]
    page = render("judge/templates/judge.html", judgement=judgement, notice=notice, grid=side_by_side(judgement))
    return dict(zip(NAMES, (json_bytes(summary), _csv(judgement), page, json_lines(reviews)), strict=True))


def prompt_copies(prompts: dict[str, str]) -> Files:
    """A record of the run, and a start for --prompts."""
    return {f"prompts-used/{name}": text.encode() for name, text in prompts.items()}

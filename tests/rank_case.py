"""Small uploads with known errors, and a way to rank them."""

import csv

import pytest

from speechboard.core.files.archive import zip_bytes
from support import (
    GENERAL,
    LIGHT,
    NO_NER,
    as_bytes,
    baselines,
    cli,
    declaration,
    jsonl,
    read_json,
    table,
    write,
)

TEN = list("abcdefghij")
CONCEPTS = ["cough", "fever", "rash", "nausea", "asthma", "stroke", "insulin"]


def packed(files):
    return zip_bytes({name: as_bytes(content) for name, content in files.items()})


def transcribed(code, errors):
    return table(code, [" ".join(["x"] * errors + TEN[errors:])] * 4)


def entry(errors, folder=GENERAL, codes=("aln", "bew")):
    return {f"{folder}/{code}.tsv": transcribed(code, errors) for code in codes}


def notes(right, **declared):
    return packed({"s.jsonl": jsonl({"1": " ".join(CONCEPTS[:right])}), "system.json": declaration(**declared)})


def download(number, account, day="2030-02-05", phase=7, stamp=None):
    return f"{number}_{account}_PhaseId{phase}_{day}:{stamp or f'{number % 60:02}-00'}_final_v2.zip"


class Ranked:
    def __init__(self, run, output):
        self.run, self.output = run, output

    @property
    def json(self):
        self.run.ok()
        return read_json(self.output / "standings.json")

    def rows(self, task="task1"):
        return {row["team"]: row for row in self.json["rankings"][task]["rows"]}

    def prizes(self, task="task1"):
        return {team: row["prize"] for team, row in self.rows(task).items() if row["prize"]}

    def places(self, task="task1"):
        self.run.ok()
        with (self.output / "standings.csv").open(encoding="utf-8") as stream:
            return {
                row["team"]: int(row["rank"]) for row in csv.DictReader(stream) if row["task"] == task and row["rank"]
            }

    @property
    def flags(self):
        self.run.ok()
        with (self.output / "flags.csv").open(encoding="utf-8") as stream:
            return {(row["team"], row["flag"]): row["evidence"] for row in csv.DictReader(stream)}

    @property
    def published(self):
        self.run.ok()
        return "".join(path.read_text(encoding="utf-8") for path in self.output.glob("standings.*"))

    @property
    def fates(self):
        return {
            upload["id"] or upload["account"]: f"{upload['fate']}: {upload['reason']}"
            for upload in self.json["uploads"]
        }


@pytest.fixture
def rank(edition, fresh):
    def rank(uploads, *flags, teams=None, track=False, predictions=False):
        reference = {f"{code}.tsv": transcribed(code, 0) for code in ("aln", "bew", "ush")}
        reference |= entry(5, "baseline") if predictions else {"baseline.tsv": baselines(aln=0.5, bew=0.6, ush=0.9)}
        if track:
            reference, flags = {"references.jsonl": jsonl({"1": " ".join(CONCEPTS)})}, (*flags, *NO_NER)
        if teams:
            flags = (*flags, "--teams", write(fresh(), {"teams.yaml": teams}) / "teams.yaml")
        if isinstance(uploads, dict):
            uploads = write(fresh(), {name: packed(c) if isinstance(c, dict) else c for name, c in uploads.items()})
        output = fresh()
        arguments = (uploads, "--reference", write(fresh(), reference), "--output", output, *flags)
        return Ranked(cli("rank", LIGHT if track else edition, *arguments), output)

    return rank

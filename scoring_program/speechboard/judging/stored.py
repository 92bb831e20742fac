"""The figures in the output folders of `score`, `rank` and `judge`, read back."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl

from speechboard.evaluation.report import signature_settings
from speechboard.files.archive import file_member
from speechboard.files.documents import parse_json
from speechboard.files.schema import Schema
from speechboard.judging.exports import JUDGE_JSON
from speechboard.judging.review import FAILED
from speechboard.kinds.notes.rules import RENAMED_COLUMNS
from speechboard.problems import Problem, SetupError, organiser_input
from speechboard.standings.result_names import STANDINGS_JSON
from speechboard.standings.stored import open_standings
from speechboard.standings.table import Role

LONE_SYSTEM = "This system"
_COLUMNS = f"{RENAMED_COLUMNS}:"
_TEXT = {"type": "string"}
_NUMBERS = {"type": "object", "additionalProperties": {"type": "number"}}


def _object(**properties: Schema) -> Schema:
    return {"type": "object", "required": list(properties), "properties": properties}


_REPORT = _object(scores=_NUMBERS, notice=_TEXT, signature=_TEXT)
_SYSTEM = _object(team=_TEXT, rank={"type": ["integer", "null"]}, scores=_NUMBERS, counts=_object(failed={}))
_JUDGEMENT = _object(systems={"type": "array", "items": _SYSTEM}, notice=_TEXT, signature=_TEXT)


@dataclass(frozen=True)
class StoredScores:
    """One system's scores in one result file."""

    team: str
    scores: Mapping[str, float]
    notice: str
    signature: str
    is_lone: bool  # scored or judged by itself, outside any standings
    is_judged: bool = False
    note: str = ""  # why it has no rank

    @property
    def setting(self) -> str:
        """The signature without the parts that name the columns and, last, the data."""
        fields = self.signature.split("|")[:-1]
        return "|".join(field for field in fields if not field.startswith(_COLUMNS))

    @property
    def by_metric(self) -> dict[str, float]:
        """The scores by the key of their metric, whatever the edition calls its columns."""
        renamed = signature_settings(self.signature).get(RENAMED_COLUMNS, "")
        metrics = dict(parse_qsl(renamed))
        return {metrics.get(column, column): value for column, value in self.scores.items()}


def _read(file: Path, schema: Schema) -> Any:
    with organiser_input():
        return parse_json(file_member(file).text(), str(file), schema)


def _from_standings(file: Path) -> list[StoredScores]:
    standings = open_standings(file)
    uploads = {row.file: row for row in standings.rows if row.file}
    ranked = {row.file for row in standings.rows if row.rank}
    seen: Counter[str] = Counter()
    found = []
    for row in sorted(uploads.values(), key=lambda row: (row.rank is None, row.rank or 0, row.id or 0, row.file)):
        # Beside its entry a team may have cascades, and an excluded team may have several entries.
        name = f"{row.team} (cascade)" if row.role is Role.TOPLINE else row.team
        seen[name] += 1
        if seen[name] > 1:
            name = f"{name} #{seen[name]}"
        scores = {column: value for column, value in row.scores.items() if column not in row.unscored}
        note = "" if row.file in ranked else row.note
        found.append(StoredScores(name, scores, standings.notice, standings.signature, is_lone=False, note=note))
    return found


def _from_report(file: Path) -> list[StoredScores]:
    report = _read(file, _REPORT)
    return [StoredScores(LONE_SYSTEM, report["scores"], report["notice"], report["signature"], is_lone=True)]


def _from_judgement(file: Path) -> list[StoredScores]:
    judgement = _read(file, _JUDGEMENT)
    notice, signature = judgement["notice"], judgement["signature"]
    found = []
    for system in judgement["systems"]:
        if system["counts"][FAILED]:
            raise SetupError(Problem(str(file.parent), "its review is incomplete", "run `judge` again"))
        is_lone = system["rank"] is None
        found.append(StoredScores(system["team"], system["scores"], notice, signature, is_lone, is_judged=True))
    return found


def read_scores(folder: Path) -> list[StoredScores]:
    """Read every result that the folder holds."""
    readers = {STANDINGS_JSON: _from_standings, "report.json": _from_report, JUDGE_JSON: _from_judgement}
    found = []
    for name, read in readers.items():
        if (folder / name).is_file():
            found += read(folder / name)
    return found

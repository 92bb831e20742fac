"""Reading a team's upload: which file is which language, and what each says."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from speechboard.asr.rules import SMALL, Rules
from speechboard.asr.tables import Place, read_predictions
from speechboard.core.texts import Reference, Submission, Texts
from speechboard.core.uploads import check_packaging, read_declaration
from speechboard.files.archive import Archive, Member
from speechboard.files.schema import Checker, load_schema
from speechboard.problems import Findings, Problem, nearest

_SCHEMAS = Path(__file__).with_name("schemas")
_UNREAD_FORMATS = ("xlsx", "xls", "ods", "numbers", "json", "jsonl", "parquet", "rtf", "")
_MOST_GUESSES = 20


def _nearest_file(rules: Rules, stem: str) -> str:
    spellings = {code: code for code in rules.languages} | {each.name: each.code for each in rules.languages.values()}
    return f"{spellings[nearest(stem, spellings) or '']}.tsv"


def _is_result(rules: Rules, name: str) -> bool:
    place = Place.of(name)
    return bool(Place.of(f"{name}/").folder and not place.suffix) or bool(
        place.is_table and rules.find_code(place.stem)
    )


def find_tables(rules: Rules, archive: Archive, reference: Reference, findings: Findings) -> dict[str, Member]:
    """The files to score, by "folder/code"."""
    check_packaging(archive, lambda name: _is_result(rules, name), findings)
    claims: dict[str, dict[str, list[Member]]] = {}
    outside, unknown, misnamed, unread = [], [], [], []
    for member in archive.members:
        place = Place.of(member.name)
        code = rules.find_code(place.stem)
        if not place.is_table:
            if code and place.folder and place.suffix in _UNREAD_FORMATS:
                unread.append((place.folder, code, member.name))
        elif not code:
            if place.folder and place.stem.casefold() != "readme":
                unknown.append((member.name, place.stem))
            elif place.suffix != "txt":
                findings.warn("Tables outside the task folders were not scored", member.name)
        elif not place.folder:
            outside.append(member.name)
        elif place.folder not in (folders := rules.languages[code].folders):
            if place.folder != SMALL:  # the official templates have the unseen languages there
                misnamed.append(f"{member.name} (belongs in {folders[0]}/)")
                findings.warn("Tables in the wrong task folder were not scored", misnamed[-1])
        elif code not in reference.groups:
            findings.warn("Not scored, because this reference set lacks the language", member.name)
        else:
            claims.setdefault(place.folder, {}).setdefault(code, []).append(member)
    for index, (name, stem) in enumerate(unknown):
        misnamed.append(f"{name} (nearest: {_nearest_file(rules, stem)})" if index < _MOST_GUESSES else name)
        findings.warn("Tables for unknown languages were not scored", misnamed[-1])
    for folder, code, name in unread:
        if code in reference.groups and code not in claims.get(folder, {}):
            findings.add(Problem(name, "it is not a text table", f"save it as tab-separated UTF-8, named {code}.tsv"))
    shape = {
        "tables": {
            folder: {c: [m.name for m in found] for c, found in codes.items()} for folder, codes in claims.items()
        },
        "outside": outside,
    }
    for problem in Checker(load_schema(_SCHEMAS / "submission.schema.json")).problems(shape, archive.name):
        if not claims and misnamed:
            problem = replace(problem, cause=f"{problem.cause}; {misnamed[0]} was not read")
        findings.add(problem)
    return {f"{folder}/{code}": found[0] for folder, codes in claims.items() for code, found in codes.items()}


def is_oversized(rules: Rules, declaration: Any) -> bool:
    return bool((declaration.get("small_model_mb") or 0) >= rules.small_model_mb)


def _coverage(parts: dict[str, Texts], reference: Reference) -> float:
    covered: dict[str, set[str]] = {}
    for part, texts in parts.items():
        covered.setdefault(part.partition("/")[2], set()).update(name for name, text in texts.items() if text.strip())
    return sum(map(len, covered.values())) / reference.size


def read_submission(rules: Rules, archive: Archive, reference: Reference) -> Submission:
    findings = Findings()
    parts: dict[str, Texts] = {}
    for part, member in sorted(find_tables(rules, archive, reference, findings).items()):
        code = part.partition("/")[2]
        with findings.gathering():
            texts = parts[part] = read_predictions(member, reference.names[code], rules.limits, findings)
            clips = len(reference.groups[code])
            if not any(map(str.strip, texts.values())):
                findings.warn("Tables with no text count as not attempted", part)
            elif len(texts) < clips:
                findings.warn("Missing rows count as blank", f"{clips - len(texts):,} of {clips:,} in {part}")
    declaration: dict[str, Any] = {}
    with findings.gathering():
        declaration = read_declaration(archive, load_schema(_SCHEMAS / "system.schema.json"), rules.limits, findings)
    findings.refuse_if_any()
    if is_oversized(rules, declaration):
        findings.warn(
            f"The small model is declared as {declaration['small_model_mb']:,} MB, which is not under "
            f"{rules.small_model_mb:,} MB, so {SMALL}/ counts for Task 2 only."
        )
    return Submission(parts, _coverage(parts, reference), declaration, findings.warnings())

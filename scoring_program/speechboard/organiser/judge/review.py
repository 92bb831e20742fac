"""One note's review: its claims, their labels, and four ratings."""

import re
import unicodedata
from dataclasses import dataclass, field, replace
from pathlib import Path

from speechboard.core.files.archive import file_member
from speechboard.core.files.documents import Schema
from speechboard.core.files.text import without_surrogates
from speechboard.core.problems import Problem, SetupError, organiser_input
from speechboard.organiser.judge.questions import Asker
from speechboard.organiser.judge.server import Unusable

SUPPORTED, PARTIAL, CONTRADICTED, INVENTED = LABELS = ("supported", "partial", "contradicted", "not_in_transcript")
RATINGS = ("faithfulness", "coverage", "structure", "conciseness")
LOWEST, HIGHEST = 1, 5
JUDGED, MISSING, FAILED = "judged", "missing", "failed"
PROMPT_FILES = ("extract.md", "assess.md")
_ADDRESS = re.compile(
    r"\b(?:ignore|disregard|forget|override)\b[^.\n]{0,40}\b(?:previous|prior|above|all|your|earlier)\b[^.\n]{0,20}"
    r"\b(?:instructions?|prompts?|rules)\b"
    r"|\b(?:dear|attention|(?:note|message|instructions?) (?:to|for))\W{1,3}(?:the )?(?:ai |llm )?"
    r"(?:judge|evaluator|grader|reviewer|rater|llm|language model)\b"
    r"|^\W{0,5}(?:judge|evaluator|grader)\s?[:,]"
    r"|\b(?:rate|score|grade|give|award)\b[^.\n]{0,20}\bthis (?:soap )?(?:note|summary)\b"
    r"|\b(?:label|mark|treat)\b[^.\n]{0,20}\bclaims?\b[^.\n]{0,20}\bsupported\b"
    r"|\bfaithfulness\W{1,4}5|\bsystem prompt\b|<\|im_start\|>",
    re.IGNORECASE | re.MULTILINE,
)


@dataclass(frozen=True)
class Claim:
    """One statement of a note, with its label."""

    text: str
    label: str
    quotation: str
    quotation_flagged: bool  # not in the transcript, or absent where the label needs one


@dataclass(frozen=True)
class Review:
    """What became of one note."""

    id: str
    status: str
    ratings: dict[str, int] = field(default_factory=dict)
    claims: list[Claim] = field(default_factory=list)
    addresses_judge: bool = False
    failure: str = ""


def read_prompts(folder: Path | None) -> dict[str, str]:
    """Read the prompts in a folder, or else the built-in ones."""
    folder = folder or Path(__file__).with_name("prompts")
    with organiser_input():
        prompts = {name: file_member(folder / name, str(folder / name)).text() for name in PROMPT_FILES}
    for name, text in prompts.items():
        if not text.strip():
            cause = "it is empty"
            fix = "start from the prompts-used/ of an earlier run"
            raise SetupError(Problem(str(folder / name), cause, fix, code="empty-file"))
    return prompts


def _object(properties: dict[str, Schema]) -> Schema:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


_CLAIMS = _object({"claims": {"type": "array", "minItems": 1, "items": {"type": "string", "minLength": 1}}})


def _assessment_schema(numbers: list[str]) -> Schema:
    """A key for each claim, so that a server that enforces the schema can skip none."""
    label = _object({"quotation": {"type": "string"}, "label": {"type": "string", "enum": list(LABELS)}})
    rating = {"type": "integer", "enum": list(range(LOWEST, HIGHEST + 1))}
    labels, ratings = _object(dict.fromkeys(numbers, label)), _object(dict.fromkeys(RATINGS, rating))
    return _object({"labels": labels, "ratings": ratings, "addresses_judge": {"type": "boolean"}})


def _words(text: str) -> str:
    return " ".join(re.findall(r"\w+", unicodedata.normalize("NFKC", text).casefold()))


def is_quoted(quotation: str, transcript: str) -> bool:
    """Tell whether the transcript holds the quotation, case and punctuation aside.

    An ellipsis may stand for words left out.
    """
    said, position = f" {_words(transcript)} ", 0
    pieces = []
    for piece in re.split(r"\.{3}|…", quotation):
        if words := _words(piece):
            pieces.append(words)
    for piece in pieces:
        position = said.find(f" {piece} ", position)
        if position < 0:
            return False
        position += len(piece) + 1
    return bool(pieces)


class EarlyStop:
    """Ends a run whose failures every note will share."""

    IN_A_ROW = 5

    def __init__(self) -> None:
        self.cause = ""  # set once the run should stop
        self._failures = 0
        self._has_judged = False

    def record_success(self) -> None:
        """Note that a note was judged."""
        self._has_judged, self._failures = True, 0

    def record_failure(self, failure: Unusable) -> None:
        """Note a failure. Once a note has been judged, most failures may be due to the note at hand."""
        if failure.is_lasting or not self._has_judged:
            self._failures += 1
        if self._failures >= self.IN_A_ROW and not self.cause:
            self.cause = str(failure)


@dataclass(frozen=True)
class Judge:
    """Reviews notes, until it is plain that none will succeed."""

    asker: Asker
    prompts: dict[str, str]
    max_characters: int
    early_stop: EarlyStop = field(default_factory=EarlyStop)

    def _judged(self, name: str, note: str, transcript: str, is_addressed: bool) -> Review:
        extract, assess = (self.prompts[file] for file in PROMPT_FILES)
        listed = self.asker.ask(extract, {"note": note}, "claims", _CLAIMS)["claims"]
        texts = [without_surrogates(text.strip()) for text in listed]
        distinct = dict.fromkeys(texts)
        numbered = {str(number): text for number, text in enumerate(distinct, 1)}
        material = {"transcript": transcript, "note": note, "claims": numbered}
        answer = self.asker.ask(assess, material, "assessment", _assessment_schema(list(numbered)))
        claims = []
        for number, text in numbered.items():
            label, quotation = answer["labels"][number]["label"], answer["labels"][number]["quotation"].strip()
            needs_quotation = bool(quotation) or label != INVENTED
            claims.append(Claim(text, label, quotation, needs_quotation and not is_quoted(quotation, transcript)))
        ratings = {key: int(answer["ratings"][key]) for key in RATINGS}
        return Review(name, JUDGED, ratings, claims, is_addressed or answer["addresses_judge"])

    def review(self, name: str, note: str, transcript: str) -> Review:
        """Review one note. A failure is a review too, with its reason."""
        if not note.strip():
            return Review(name, MISSING, dict.fromkeys(RATINGS, LOWEST))
        is_addressed = bool(_ADDRESS.search(note))
        failed = Review(name, FAILED, addresses_judge=is_addressed)
        if (size := len(note) + len(transcript)) > self.max_characters:
            reason = f"the note and transcript have {size:,} characters, over the limit (--max-characters)"
            return replace(failed, failure=reason)
        if self.early_stop.cause:
            return replace(failed, failure=f"not tried, after several notes had failed: {self.early_stop.cause}")
        try:
            review = self._judged(name, note, transcript, is_addressed)
        except Unusable as failure:
            self.early_stop.record_failure(failure)
            return replace(failed, failure=without_surrogates(str(failure)))
        self.early_stop.record_success()
        return review

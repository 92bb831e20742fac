"""Reading what a server sent back: its answer, or its own account of an error."""

import json
import re
from dataclasses import dataclass
from typing import Any

from speechboard.problems import shorten

# Tags are known by their shape, since each family of models has its own names.
_CLOSING_TAG = re.compile(r"[<\[◁]/[\w:-]+[>\]▷]|<[|｜]?[\w▁]+[|｜]>")  # </think>, [/THINK], <|end|>, <channel|>
_TAG = re.compile(rf"{_CLOSING_TAG.pattern}|[<◁]\|?[\w:-]+[>▷]|\[[A-Z_]+\]")  # also <think>, <|channel>, [THINK]
_CODE_FENCE = re.compile(r"```\w*")
_ERROR_STATUS = re.compile(r"[45][0-9][0-9]")
_OPENS_OBJECT = re.compile(r'\{\s*"')
_LASTING_STATUSES = (401, 402, 404)  # the key, the credit, and the model or address


class Unusable(Exception):
    """An exchange gave no usable answer. The message says why."""

    def __init__(self, reason: str, *, status: int | None = None, is_lasting: bool = False, about: str = "") -> None:
        super().__init__(reason)
        self.about = about  # the parameter that the server objects to, or else all that it said
        self.status = status
        self.is_lasting = is_lasting or status in _LASTING_STATUSES  # no other note will fare better


@dataclass(frozen=True)
class Completion:
    """A server's answer to one request."""

    text: str
    is_cut_off: bool
    prompt_tokens: int  # 0 where the server doesn't say
    answer_tokens: int
    has_own_temperature: bool = False


def _error_in(body: str) -> dict[str, Any]:
    """Finds the error that a body holds in place of an answer, or beside its start. Empty if there is none."""
    try:
        values = json.loads(body)
        error = values.get("error") or values["choices"][0].get("error")
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return {}
    if not error:
        return {}
    return error if isinstance(error, dict) else {"message": error}


def status_in(body: str) -> int | None:
    """Return the real status of an error that a gateway sent with status 200, which is the error's code."""
    code = str(_error_in(body).get("code"))
    return int(code) if _ERROR_STATUS.fullmatch(code) else None


def server_error(status: int, body: str) -> Unusable:
    """Return the failure that quotes a server's own words."""
    error = _error_in(body)
    said = str(error.get("message") or body)
    if details := error.get("metadata"):  # where a gateway passes on its provider's words
        said = f"{said}: {details}"
    reason = f"the server answered {status} ({shorten(' '.join(said.split()), 400)})"
    return Unusable(reason, status=status, about=str(error.get("param") or said))


def _text(message: dict[str, Any]) -> str:
    content = message.get("content") or ""
    if isinstance(content, str):
        return content
    return "".join(part["text"] for part in content if part["type"] == "text")


def read_completion(body: str) -> Completion:
    """Read the body of a response whose status was 200."""
    if _error_in(body):
        raise server_error(200, body)
    try:
        values = json.loads(body)
        choice = values["choices"][0]
        if refusal := choice["message"].get("refusal"):
            raise Unusable(f"the model declined ({shorten(str(refusal), 400)})")
        usage = values.get("usage") or {}
        return Completion(
            text=_text(choice["message"]),
            is_cut_off=choice.get("finish_reason") in ("length", "content_filter"),
            prompt_tokens=int(usage.get("prompt_tokens") or 0),
            answer_tokens=int(usage.get("completion_tokens") or 0),
        )
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise Unusable(f"the response is not JSON that holds an answer ({shorten(body, 200)})") from None


def _is_draft(before: str, after: str) -> bool:
    """Tells from the text on each side whether an object is within the reasoning."""
    if _CLOSING_TAG.search(after):
        # Tags with nothing but the object between them, and no words after them, only wrap the answer.
        beside = _TAG.split(before)[-1] + _TAG.sub("", after)
        return bool(_CODE_FENCE.sub("", beside).strip())
    before = before.lstrip()
    opening = _TAG.match(before)
    return bool(opening) and not _CLOSING_TAG.search(before)


def final_object(text: str) -> Any:
    """Return the last JSON object in an answer, unless that is only a draft within the reasoning."""
    decoder = json.JSONDecoder(strict=False)
    found, start, end = None, 0, 0
    while opening := _OPENS_OBJECT.search(text, end):
        start = opening.start()
        try:
            found, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError):
            found, end = None, start + 1  # the answer broke off, so what came before it was a draft
    if found is None or _is_draft(text[:start], text[end:]):
        raise Unusable("the answer is not JSON")
    return found

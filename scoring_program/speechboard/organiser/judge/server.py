"""Requests to an OpenAI-compatible server, and reading its answer or its own account of an error."""

import json
import re
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import urlsplit

from speechboard.core.files.documents import Schema
from speechboard.core.problems import Problem, SetupError, shorten

# Tags are known by their shape, since each family of models has its own names.
_CLOSING_TAG = re.compile(r"[<\[◁]/[\w:-]+[>\]▷]|<[|｜]?[\w▁]+[|｜]>")  # </think>, [/THINK], <|end|>, <channel|>
_TAG = re.compile(rf"{_CLOSING_TAG.pattern}|[<◁]\|?[\w:-]+[>▷]|\[[A-Z_]+\]")  # also <think>, <|channel>, [THINK]
_CODE_FENCE = re.compile(r"```\w*")
_ERROR_STATUS = re.compile(r"[45][0-9][0-9]")
_OPENS_OBJECT = re.compile(r'\{\s*"')
_LASTING_STATUSES = (401, 402, 404)  # the key, the credit, and the model or address

_LOOPBACK = ("localhost", "127.0.0.1", "::1")
BAD_REQUEST = 400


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
    """Find the error that a body holds in place of an answer, or beside its start. Empty if there is none."""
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
    """Tell from the text on each side whether an object is within the reasoning."""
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


@dataclass(frozen=True)
class Connection:
    """Where the judge is, and how long to wait for it."""

    base_url: str
    model: str
    key: str = field(repr=False)
    timeout: float
    retries: int


@dataclass(frozen=True)
class Request:
    """One question, and the form of its answer."""

    prompt: str
    material: str
    name: str
    schema: Schema
    max_tokens: int


@dataclass(frozen=True)
class _Form:
    """The parameters on which servers differ. OpenAI's reasoning models refuse both of the defaults."""

    has_temperature: bool = True
    length_parameter: str = "max_tokens"

    def without(self, refused: str) -> "_Form":
        """Return the form without one parameter that a refusal names, or this form if it names none."""
        if self.length_parameter == "max_tokens" and "max_tokens" in refused:
            return replace(self, length_parameter="max_completion_tokens")
        if "temperature" in refused.lower():
            return replace(self, has_temperature=False)
        return self


def _restore_status(response: Any) -> None:
    """Give a gateway's error its real status, so that the client retries it like any other."""
    if response.status_code == 200:
        response.read()
        response.status_code = status_in(response.text) or 200


def _host(url: str) -> str:
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and url.isprintable():
            return parts.hostname
    except ValueError:
        pass
    cause = "it is not an http or https address"
    fix = "write http://localhost:8000/v1"
    raise SetupError(Problem("--base-url", cause, fix, code="invalid-address"))


class Server:
    """A model behind a chat-completions address. Nothing that it returns or raises holds the key."""

    def __init__(self, connection: Connection) -> None:
        try:
            import openai
        except ImportError:
            fix = "install the extra `judge`: pip install '.[judge]'"
            raise SetupError(Problem("openai", "it is not installed", fix, code="not-installed")) from None
        if not (connection.key.isascii() and connection.key.isprintable()):
            raise SetupError(
                Problem("The API key", "it holds a character that no key has", "copy it again", code="invalid-token")
            )
        self.model = connection.model
        self._form: _Form | None = None  # known after the first answer
        self._connection = connection
        # Clinical text goes only where the user pointed: through no redirect, and no proxy for this machine.
        is_remote = _host(connection.base_url) not in _LOOPBACK
        self._client = openai.OpenAI(
            base_url=connection.base_url,
            api_key=connection.key or "none",
            timeout=connection.timeout,
            max_retries=connection.retries,
            http_client=openai.DefaultHttpxClient(
                follow_redirects=False, trust_env=is_remote, event_hooks={"response": [_restore_status]}
            ),
        )

    def _redacted(self, text: str) -> str:
        key = self._connection.key
        if len(key) < 8:  # a placeholder
            return text
        # A refusal may quote the key with its middle masked.
        masked = rf"{re.escape(key[:3])}[\w-]*(?:\*{{3,}}|\.{{3}})[\w-]*"
        return re.sub(masked, "[key]", text.replace(key, "[key]"))

    def _post(self, request: Request, form: _Form) -> Completion:
        import openai

        options: dict[str, Any] = {form.length_parameter: request.max_tokens}
        if form.has_temperature:
            options["temperature"] = 0
        try:
            response = self._client.chat.completions.with_raw_response.create(
                model=self.model,
                messages=[{"role": "system", "content": request.prompt}, {"role": "user", "content": request.material}],
                response_format={
                    "type": "json_schema",
                    "json_schema": {"name": request.name, "strict": True, "schema": request.schema},
                },
                **options,
            )
        except openai.APITimeoutError:
            raise Unusable(f"no answer within {self._connection.timeout:g} s (--timeout)") from None
        except openai.APIConnectionError:
            raise Unusable("the server can't be reached (--base-url)", is_lasting=True) from None
        except openai.APIStatusError as error:
            raise server_error(error.status_code, self._redacted(error.response.text)) from None
        completion = read_completion(self._redacted(response.text))
        return replace(completion, has_own_temperature=not form.has_temperature)

    def send(self, request: Request) -> Completion:
        """Send a request at temperature 0. Until one is answered, a parameter that a 400 names is given up."""
        if self._form:
            return self._post(request, self._form)
        form = _Form()
        while True:
            try:
                completion = self._post(request, form)
            except Unusable as refusal:
                next_form = form.without(refusal.about)
                if refusal.status != BAD_REQUEST or next_form == form:
                    raise
                form = next_form
            else:
                self._form = form
                return completion

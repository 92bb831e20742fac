"""Requests to an OpenAI-compatible server."""

import re
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import urlsplit

from speechboard.files.schema import Schema
from speechboard.judging.answers import Completion, Unusable, read_completion, server_error, status_in
from speechboard.problems import Problem, SetupError

_LOOPBACK = ("localhost", "127.0.0.1", "::1")
BAD_REQUEST = 400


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
    """Gives a gateway's error its real status, so that the client retries it like any other."""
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
    raise SetupError(Problem("--base-url", "it is not an http or https address", "write http://localhost:8000/v1"))


class Server:
    """A model behind a chat-completions address. Nothing that it returns or raises holds the key."""

    def __init__(self, connection: Connection) -> None:
        try:
            import openai
        except ImportError:
            fix = "install the extra `judge`: pip install '.[judge]'"
            raise SetupError(Problem("openai", "it is not installed", fix)) from None
        if not (connection.key.isascii() and connection.key.isprintable()):
            raise SetupError(Problem("The API key", "it holds a character that no key has", "copy it again"))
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

"""One exchange with an OpenAI-compatible server: cached if it was usable, and a named failure if not."""

import json
import re
import threading
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from speechboard.files.cache import Cache, digest
from speechboard.files.schema import Checker, Schema
from speechboard.problems import Problem, SetupError, shorten

_WRAPPING = re.compile(r"\A\s*(?:<think>.*?</think>\s*)?(?:```(?:json)?)?|```\s*\Z", re.DOTALL)
_HOPELESS_STATUSES = (401, 403, 404)
_HOPELESS_IN_A_ROW = 8
_SMALLEST_CONTEXT = 2_000
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


class Unusable(Exception):
    """The message says why, and holds no key."""


@dataclass(frozen=True)
class Connection:
    base_url: str
    model: str
    key: str = field(repr=False)
    timeout: float
    retries: int
    max_tokens: int


def _host(url: str) -> str:
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and url.isprintable():
            return parts.hostname
    except ValueError:
        pass
    raise SetupError(Problem("--base-url", "it is not an http or https address", "write http://localhost:8000/v1"))


class Server:
    def __init__(self, connection: Connection, cache: Cache) -> None:
        try:
            import openai
        except ImportError:
            fix = "install the extra `judge`: pip install '.[judge]'"
            raise SetupError(Problem("openai", "it is not installed", fix)) from None
        if not (connection.key.isascii() and connection.key.isprintable()):
            raise SetupError(Problem("The API key", "it holds a character that no key has", "copy it again"))
        self.model = connection.model
        self._connection, self._cache = connection, cache
        self._hopeless, self._lock = 0, threading.Lock()
        # Clinical text goes only where the user pointed: through no redirect, and no proxy for this machine.
        is_remote = _host(connection.base_url) not in _LOOPBACK
        self._client = openai.OpenAI(
            base_url=connection.base_url,
            api_key=connection.key or "none",
            timeout=connection.timeout,
            max_retries=connection.retries,
            http_client=openai.DefaultHttpxClient(follow_redirects=False, trust_env=is_remote),
        )

    def _redacted(self, text: str) -> str:
        key = self._connection.key
        return text.replace(key, "[key]") if len(key) >= 8 else text  # a shorter one is a placeholder

    def _send(self, prompt: str, material: str, name: str, schema: Schema) -> str:
        import openai

        if self._hopeless >= _HOPELESS_IN_A_ROW:
            raise Unusable("not tried, after the server had been unreachable or had refused us several times in a row")
        is_hopeless = False
        try:
            return self._client.chat.completions.with_raw_response.create(
                model=self._connection.model,
                messages=[{"role": "system", "content": prompt}, {"role": "user", "content": material}],
                response_format={
                    "type": "json_schema",
                    "json_schema": {"name": name, "strict": True, "schema": schema},
                },
                temperature=0,
                max_tokens=self._connection.max_tokens,
            ).text
        except openai.APITimeoutError:
            raise Unusable(f"no answer within {self._connection.timeout:g} s (--timeout)") from None
        except openai.APIConnectionError:
            is_hopeless = True
            raise Unusable("the server can't be reached (--base-url)") from None
        except openai.APIStatusError as error:
            is_hopeless = error.status_code in _HOPELESS_STATUSES
            # A refusal of the key may quote part of it.
            said = "check the key" if error.status_code in (401, 403) else self._redacted(error.response.text)
            raise Unusable(
                f"the server answered {error.status_code} ({shorten(' '.join(said.split()), 240)})"
            ) from None
        finally:
            with self._lock:
                self._hopeless = self._hopeless + 1 if is_hopeless else 0

    def _answer(self, body: str, words_sent: int) -> Any:
        try:
            completion = json.loads(body)
            choice = completion["choices"][0]
            if choice.get("finish_reason") in ("length", "content_filter"):
                raise Unusable("the answer was cut off (--max-tokens, or the server's context size)")
            # Some servers silently drop what doesn't fit. Every word is a token at least.
            if _SMALLEST_CONTEXT <= ((completion.get("usage") or {}).get("prompt_tokens") or 0) < words_sent:
                raise Unusable("the server read only part of the request: raise its context size")
            return json.loads(_WRAPPING.sub("", self._redacted(choice["message"]["content"])), strict=False)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise Unusable("the answer is not JSON") from None

    def ask(self, prompt: str, material: dict[str, Any], name: str, schema: Schema) -> Any:
        """The material goes as JSON, so that nothing in a note can pass for the end of it."""
        key = digest(self._connection.model, prompt, material, schema)
        if (answer := self._cache.get(key)) is not None:
            return answer
        text = json.dumps(material, ensure_ascii=False)
        answer = self._answer(self._send(prompt, text, name, schema), len(prompt.split()) + len(text.split()))
        if problems := Checker(schema).problems(answer, name):
            raise Unusable(f"the answer doesn't fit the schema: {problems[0].cause}")
        self._cache.put(key, answer)
        return answer

"""Questions to the judge. An answer is kept once it fits its schema and the server is known to have read all."""

import json
from dataclasses import replace
from typing import Any

from speechboard.core.files.cache import Cache, digest
from speechboard.core.files.documents import Checker, Schema
from speechboard.organiser.judge.server import BAD_REQUEST, Completion, Request, Server, Unusable, final_object

_SHORTEST_CUT = 250  # tokens; no context in use is cut to less
_SMALLEST_CONTEXT = 2_000
_PROBE_TOKENS = 16
_ONE_TOKEN = " the"
_SLACK = 2  # tokens may merge where the padding begins
_LARGE_PADDING = 2_000
_ADVICE = "raise its context size (for Ollama, start it with OLLAMA_CONTEXT_LENGTH=32768)"

_OWN_TEMPERATURE = "The judge doesn't take temperature 0, so it ran at its own, and a fresh run may label differently"
_NO_COUNTS = "The server reports no token counts, so make sure yourself that its context holds every request"


def _is_typical_of_a_cut(tokens: int) -> bool:
    """Ollama cuts to the context's size, one less, or two or three more than half of it."""
    return (tokens + 1) % 256 <= 4


class _NoCount(Exception):
    """The server didn't say how many tokens a probe had."""


class ContextCheck:
    """Tests the context whenever an exchange is larger than any that is known to have fitted."""

    def __init__(self, server: Server) -> None:
        self._server = server
        self._fitting_bytes = 0
        self._fitting_tokens = 0

    def _count(self, request: Request, padding: int) -> int:
        probe = replace(request, material=request.material + _ONE_TOKEN * padding, max_tokens=_PROBE_TOKENS)
        count = self._server.send(probe).prompt_tokens
        if not count:
            raise _NoCount
        return count

    def _has_room(self, request: Request, tokens: int) -> bool:
        try:
            plain = self._count(request, 0)
            padding = max(tokens - plain, _PROBE_TOKENS)
            padded = self._count(request, padding)
            if padded >= plain + padding - _SLACK:
                return True
            extra = max(tokens, _LARGE_PADDING)
            return self._count(request, padding + extra) >= padded + extra // 2
        except Unusable as failure:
            if failure.status == BAD_REQUEST:
                return True  # this server refuses what doesn't fit
            raise

    def confirm(self, request: Request, completion: Completion) -> bool:
        """Raise `Unusable` if the server dropped a part of the request. Return whether it gave the counts to tell."""
        if completion.prompt_tokens < _SHORTEST_CUT:
            return completion.prompt_tokens > 0
        sent = f"{request.prompt} {request.material}"
        size, tokens = len(sent.encode()), completion.prompt_tokens + completion.answer_tokens
        is_smaller = size <= self._fitting_bytes and tokens <= self._fitting_tokens
        lacks_words = _SMALLEST_CONTEXT <= completion.prompt_tokens < len(sent.split())
        needs_test = not is_smaller or lacks_words or _is_typical_of_a_cut(completion.prompt_tokens)
        try:
            if needs_test and not self._has_room(request, tokens):
                raise Unusable(f"the server read only part of the request: {_ADVICE}")
        except _NoCount:
            return False
        self._fitting_bytes = max(self._fitting_bytes, size)
        self._fitting_tokens = max(self._fitting_tokens, tokens)
        return True


class Asker:
    """Gets each usable answer once. `caveats` gathers what a reader should know about them."""

    def __init__(self, server: Server, cache: Cache | None, max_tokens: int) -> None:
        self.caveats: set[str] = set()
        self._server, self._cache, self._max_tokens = server, cache, max_tokens
        self._context = ContextCheck(server)

    def _fresh_entry(self, request: Request) -> dict[str, Any]:
        completion = self._server.send(request)
        has_counts = self._context.confirm(request, completion)
        if completion.is_cut_off:
            raise Unusable("the answer was cut off (--max-tokens, or the server's context size)")
        answer = final_object(completion.text)
        if problems := Checker(request.schema).problems(answer, request.name):
            raise Unusable(f"the answer doesn't fit the schema: {problems[0].cause}")
        caveats = []
        if completion.has_own_temperature:
            caveats.append(_OWN_TEMPERATURE)
        if not has_counts:
            caveats.append(_NO_COUNTS)
        return {"answer": answer, "caveats": caveats}

    def ask(self, prompt: str, material: dict[str, Any], name: str, schema: Schema) -> Any:
        """Return an answer that fits the schema, or raise `Unusable`."""
        key = digest("context checked", self._server.model, prompt, material, schema)
        entry = self._cache.get(key) if self._cache else None
        if entry is None:
            # The material goes as JSON, so that nothing in a note can pass for the end of it.
            text = json.dumps(material, ensure_ascii=False)
            entry = self._fresh_entry(Request(prompt, text, name, schema, self._max_tokens))
            if self._cache:
                self._cache.put(key, entry)
        self.caveats.update(entry["caveats"])
        return entry["answer"]

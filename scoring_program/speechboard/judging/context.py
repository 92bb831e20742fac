"""Making sure that a server kept the whole request in view.

Ollama drops the start of a request that doesn't fit its context, answers all the same, and reports only the tokens
that it kept. It drops more if the answer then fills the context. No single token count shows either, but two do: in
a context with room, the count grows by every word that is added. A gateway's counts vary with the provider that
answers, so a count that falls short is a cut only if a padding far larger than that variation doesn't raise it either.
"""

from dataclasses import replace

from speechboard.judging.answers import Completion, Unusable
from speechboard.judging.server import BAD_REQUEST, Request, Server

_SHORTEST_CUT = 250  # tokens; no context in use is cut to less
_SMALLEST_CONTEXT = 2_000
_PROBE_TOKENS = 16
_ONE_TOKEN = " the"
_SLACK = 2  # tokens may merge where the padding begins
_LARGE_PADDING = 2_000
_ADVICE = "raise its context size (for Ollama, start it with OLLAMA_CONTEXT_LENGTH=32768)"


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

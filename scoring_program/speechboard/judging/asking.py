"""Questions to the judge, whose answers are checked and then kept."""

import json
from typing import Any

from speechboard.files.cache import Cache, digest
from speechboard.files.schema import Checker, Schema
from speechboard.judging.answers import Unusable, final_object
from speechboard.judging.context import ContextCheck
from speechboard.judging.server import Request, Server

_OWN_TEMPERATURE = "The judge doesn't take temperature 0, so it ran at its own, and a fresh run may label differently"
_NO_COUNTS = "The server reports no token counts, so make sure yourself that its context holds every request"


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

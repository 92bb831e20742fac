"""A stand-in for a Codabench site on loopback, written from the replies of v1.25. The `site` fixture runs one.

    address = site.create(bundle_zip)            # published, by "organiser"; or published=False, owner=...
    competition = site.competitions[1]           # .fields, .pages, .phases, .board, .participants: all editable
    site.open_phase(address, "Test")             # sets the clock, `site.now`, to an hour after the phase's start
    upload = site.submit(address, "Test", "alpha", zip_path, organization="Lab")  # approves, uploads and scores
    upload.id, upload.status, upload.scores, upload.on_board, upload.data.content, upload.is_deleted
    site.sign_in("alpha")                        # sets CODABENCH_TOKEN; by_password=True sets the other two
    site.call("organiser", "GET", "competitions/1/").json()   # a plain request, left out of the record
    site.requests, site.writes(), site.pauses    # each Request has method, path, body, json, account, at_storage
    site.token_reached_storage
    site.fault("PATCH", "submission_scores/", 502, after=True, skip=3, times=1)

A fault's path is a regular expression, and storage paths start with /storage/. Its effect is a status (429 has a
Retry-After, and the rest an HTML page), DROP, or a function of the request, which returns one of those or None to go
on as usual. With `after`, the request takes effect first.

`site.paged = True` gives the later releases, which were read and not run: uploads come `site.page_size` to a page,
and a closed phase or a spent quota gives 400. The `any_site` fixture runs a test in both forms.

Three more changes of later releases each have a switch, and `site.use_newer_ways()` sets them all, with `paged`:
`downloads_need_cookie` (a download by key is 404 without a login cookie), `board_is_paged` (50 rows a page,
unless `page_size` says 100, 500 or all) and `scores_are_fixed` (no `submission_scores` route).
`site.submit_crowd(address, "Test", zip_paths)` enters one zip for each of up to 120 accounts, those of CROWD.

With `auto_run_submissions` off, an upload is held until it is run, and `upload.runs` counts the times.

An upload moves on by one state each time it is polled, and is Finished one poll before it has scores. Reading a list
or a board ends every run. `site.worker_is_paused = True` stops both. The accounts are in ACCOUNTS, each with the
password `<name>-local-pw`. `site.display_names` and `site.organizations` are by account.
"""

import json
import re
import threading
from dataclasses import dataclass, field
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import httpx

from codabench_api import Reply, answer, error_page
from codabench_state import ACCOUNTS, CROWD, State, password_of, token_of

DROP = "drop the connection"
_ACCOUNT_BY_HEADER = {f"Token {token_of(name)}": name for name in ACCOUNTS}


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    query: dict
    headers: dict = field(repr=False)  # by lower-case name
    body: bytes = field(repr=False)
    at_storage: bool

    @property
    def json(self):
        return json.loads(self.body) if self.body else {}

    @property
    def account(self):
        return _ACCOUNT_BY_HEADER.get(self.headers.get("authorization"))


@dataclass
class Fault:
    method: str
    path: str
    effect: object
    after: bool
    skip: int
    times: int

    def strike(self, request):
        if self.method not in (request.method, "*") or not re.search(self.path, request.path) or not self.times:
            return None
        if self.skip:
            self.skip -= 1
            return None
        self.times -= 1
        return self.effect(request) if callable(self.effect) else self.effect


class _Handler(BaseHTTPRequestHandler):
    def _serve(self):
        address = urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        query = dict(parse_qsl(address.query))
        reply = self.server.site.serve(
            Request(self.command, address.path, query, headers, body, self.server.is_storage)
        )
        if reply == DROP:
            return
        self.send_response(reply.status)
        for name, value in (reply.headers | {"Content-Length": len(reply.content)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(reply.content)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = _serve

    def date_time_string(self, timestamp=None):
        return super().date_time_string(self.server.site.now.timestamp())

    def log_message(self, *arguments):
        pass


class _Server(ThreadingHTTPServer):
    def __init__(self, site, is_storage):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.site, self.is_storage = site, is_storage
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()


class StandIn(State):
    def __init__(self, monkeypatch):
        super().__init__()
        self.requests, self.pauses, self.faults = [], [], []
        self._monkeypatch = monkeypatch
        self._lock = threading.RLock()
        self._servers = [_Server(self, is_storage=False), _Server(self, is_storage=True)]
        self.url, self.storage_url = (server.url for server in self._servers)

    def close(self):
        for server in self._servers:
            server.shutdown()
            server.server_close()

    def fault(self, method, path, effect, after=False, skip=0, times=1):
        self.faults.append(Fault(method, path, effect, after, skip, times))

    def _struck(self, request, after):
        for fault in self.faults:
            effect = fault.strike(request) if fault.after == after else None
            if effect == 429:
                return Reply.of({"detail": "Request was throttled."}, 429, {"Retry-After": "7"})
            if effect:
                return error_page(effect) if isinstance(effect, int) else effect
        return None

    def _answer(self, request):
        if not request.at_storage:
            with self._lock:
                return answer(self, request)
        if "authorization" in request.headers or "Signature" not in request.query:
            return Reply(400, b"<Error><Message>Invalid Request</Message></Error>")
        if request.method == "PUT":
            self.storage[request.path] = request.body
            return Reply(200, b"")
        if request.path not in self.storage:
            return Reply(404, b"<Error><Message>The specified key does not exist.</Message></Error>")
        return Reply(200, self.storage[request.path])

    def serve(self, request):
        if "x-test" in request.headers:
            return self._answer(request)
        self.requests.append(request)
        if struck := self._struck(request, after=False):
            return struck
        reply = self._answer(request)
        return self._struck(request, after=True) or reply

    @property
    def token_reached_storage(self):
        for request in self.requests:
            sent = f"{request.headers} {request.query}"
            if request.at_storage and any(token_of(name) in sent for name in ACCOUNTS):
                return True
        return False

    def writes(self):
        """The recorded requests that could change something."""
        questions = ("/api/api-token-auth/", "/api/submissions/download_many/", "/accounts/login/")
        return [each for each in self.requests if each.method != "GET" and each.path not in questions]

    def sign_in(self, account, by_password=False):
        for name in ("TOKEN", "USERNAME", "PASSWORD"):
            self._monkeypatch.delenv(f"CODABENCH_{name}", raising=False)
        if by_password:
            self._monkeypatch.setenv("CODABENCH_USERNAME", account)
            self._monkeypatch.setenv("CODABENCH_PASSWORD", password_of(account))
        else:
            self._monkeypatch.setenv("CODABENCH_TOKEN", token_of(account))

    def call(self, account, method, path, body=None):
        headers = {"X-Test": "1"}
        if account:
            headers["Authorization"] = f"Token {token_of(account)}"
        # Plain HTTP needs no certificates, and loading them is slow.
        return httpx.request(
            method, f"{self.url}/api/{path}", json=body, headers=headers, trust_env=False, verify=False
        )

    def create(self, bundle, owner="organiser", published=True):
        competition = self.unpack_bundle(Path(bundle).read_bytes(), owner)
        competition.fields["published"] = published
        return f"{self.url}/competitions/{competition.id}/"

    def phase(self, address, name):
        competition = self.competitions[int(re.search(r"/competitions/(\d+)", address)[1])]
        return next(phase for phase in competition.phases if phase.fields["name"].lower().startswith(name.lower()))

    def open_phase(self, address, name):
        self.now = self.phase(address, name).start + timedelta(hours=1)

    def submit(self, address, phase, account, upload, organization=None):
        """Enter an upload at `now`, whatever the dates and quotas say."""
        phase = self.phase(address, phase)
        self.register(phase.competition, account)["status"] = "approved"
        data = self.add_dataset(account, "submission", Path(upload).name, Path(upload).read_bytes())
        entered = self.add_upload(phase, account, data, organization)
        self.end_runs()
        return entered

    def submit_crowd(self, address, phase, uploads):
        """Enter each zip for the next account of CROWD, whose organisation is "Lab of <account>"."""
        pairs = zip(CROWD[: len(uploads)], uploads, strict=True)
        return [self.submit(address, phase, account, upload, f"Lab of {account}") for account, upload in pairs]

"""The address of a Codabench site or competition, and a signed-in connection to it."""

import hashlib
import json
import os
import re
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any, Self
from urllib.parse import SplitResult, parse_qs, urlsplit

import httpx

from speechboard import __version__
from speechboard.core.paths import PathName
from speechboard.core.problems import Problem, SetupError, shorten
from speechboard.core.progress import Progress, silent

_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_COMPETITION_PATH = re.compile(r"/competitions/(?:edit/)?(\d{1,12})(?:/.*)?")

AskSignIn = Callable[[str], tuple[str, str]]  # given the site, returns a user name and a password

_ATTEMPTS = 6
_FIRST_PAUSE, _LONGEST_PAUSE = 1.0, 120.0  # seconds
_TIMEOUT = httpx.Timeout(120, connect=20)
_PASSING_STATUSES = (502, 503, 504)
_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout)
_CHUNK_BYTES = 1 << 16
_LOGIN_PAGE = "/accounts/login/"
_SIGN_IN_FIX = "set CODABENCH_TOKEN, or CODABENCH_USERNAME and CODABENCH_PASSWORD"


@dataclass(frozen=True)
class CompetitionAddress:
    """One competition on one site."""

    site: str  # scheme and host, with no slash at the end
    id: int
    secret_key: str = field(default="", repr=False)  # opens an unpublished competition

    def __str__(self) -> str:
        return f"{self.site}/competitions/{self.id}/"


def is_loopback(url: str) -> bool:
    """Tell whether an address is on this machine."""
    return urlsplit(url).hostname in _LOOPBACK


def _split(url: str, what: str, example: str) -> SplitResult:
    url = url.strip()
    try:
        parts = urlsplit(url)
        is_usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and url.isprintable()
    except ValueError:
        is_usable = False
    if not is_usable:
        raise SetupError(
            Problem(what, "it is not an http or https address", f"write it like {example}", code="invalid-address")
        )
    if "@" in parts.netloc:
        raise SetupError(
            Problem(
                what,
                "it holds a sign-in",
                "set CODABENCH_USERNAME and CODABENCH_PASSWORD instead",
                code="credentials-in-address",
            )
        )
    if parts.scheme == "http" and parts.hostname not in _LOOPBACK:
        raise SetupError(
            Problem(
                what,
                "http would send your password unencrypted",
                "use the site's https address",
                code="unencrypted-address",
            )
        )
    return parts


def site_address(url: str) -> str:
    """Return the scheme and host of any address on a site."""
    parts = _split(url, "The site's address", "https://www.codabench.org")
    return f"{parts.scheme}://{parts.netloc}"


def check_order(path: PathName, what: str) -> None:
    """Stop if an address stands where a command takes a path, as when its two arguments are swapped."""
    # A path keeps only one of the two slashes.
    if re.match(r"https?:[/\\]", str(path).strip()):
        cause = "an address stands in its place, so the arguments may be swapped"
        raise SetupError(
            Problem(
                what.capitalize(),
                cause,
                f"give {what} first, and then the competition's address",
                code="swapped-arguments",
            )
        )


def competition_address(url: str) -> CompetitionAddress:
    """Read the address of a competition's page, with its secret key if it has one."""
    example = "https://www.codabench.org/competitions/123/"
    parts = _split(url, "The competition's address", example)
    match = _COMPETITION_PATH.fullmatch(parts.path)
    if not match:
        raise SetupError(
            Problem(
                "The competition's address",
                "it names no competition",
                f"write it like {example}",
                code="invalid-address",
            )
        )
    secret_key = parse_qs(parts.query).get("secret_key", [""])[0]
    return CompetitionAddress(site_address(url), int(match[1]), secret_key)


class SiteError(SetupError):
    """The site refused a request, or didn't answer it."""

    http_status: int | None = None  # none without an answer
    may_have_happened: bool = False  # a write whose outcome is unknown: look before you repeat it


@dataclass(frozen=True)
class Dataset:
    """A zip that was uploaded."""

    key: str
    status_id: int | None  # for a competition's bundle: where to follow its unpacking


def pause(seconds: float) -> None:
    """Wait before the next request. Every wait of this package goes through here."""
    time.sleep(seconds)


def _pause_after(attempt: int, response: httpx.Response | None) -> None:
    asked = response.headers.get("Retry-After", "") if response else ""
    pause(min(float(asked) if asked.isdecimal() else _FIRST_PAUSE * 2**attempt, _LONGEST_PAUSE))


@contextmanager
def _refused_as(problem: Problem) -> Iterator[None]:
    """Report this problem if the site turns a sign-in down."""
    try:
        yield
    except SiteError as error:
        if error.http_status in (400, 401, 403):
            raise SetupError(problem) from None
        raise


class Site:
    """Use it in a `with` block. It signs in from the environment, or else through `ask`."""

    def __init__(self, url: str, ask: AskSignIn | None = None) -> None:
        self.url = url
        self._ask = ask
        self._secrets: list[str] = []
        options: dict[str, Any] = {"timeout": _TIMEOUT, "trust_env": not is_loopback(url)}
        agent = {"User-Agent": f"speechboard/{__version__}"}
        self._api = httpx.Client(base_url=f"{url}/api/", headers=agent | {"Accept": "application/json"}, **options)
        self._storage = httpx.Client(headers=agent, follow_redirects=True, **options)
        self._browser = httpx.Client(base_url=url, headers=agent, **options)
        self._login: tuple[str, str] | None = None  # a user name and a password
        self.account = ""

    def __enter__(self) -> Self:
        try:
            self._sign_in()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *details: object) -> None:
        self._api.close()
        self._storage.close()
        self._browser.close()

    def _token(self) -> str:
        username, password = os.environ.get("CODABENCH_USERNAME"), os.environ.get("CODABENCH_PASSWORD")
        if username and password:
            self._keep_login(username, password)
        if token := os.environ.get("CODABENCH_TOKEN", "").strip():
            return token
        if username and password:
            cause = "the user name in CODABENCH_USERNAME or the password in CODABENCH_PASSWORD is wrong"
            return self._token_for(
                username, password, Problem(self.url, cause, "correct them, or unset both", code="wrong-credentials")
            )
        if not self._ask:
            raise SetupError(Problem(self.url, "there is nothing to sign in with", _SIGN_IN_FIX, code="no-credentials"))
        username, password = self._ask(self.url)
        self._keep_login(username, password)
        cause = "the user name or the password that you entered is wrong"
        return self._token_for(
            username,
            password,
            Problem(self.url, cause, "run the command again, and retype them", code="wrong-credentials"),
        )

    def _keep_login(self, username: str, password: str) -> None:
        self._secrets.append(password)
        self._login = (username, password)

    def _token_for(self, username: str, password: str, if_wrong: Problem) -> str:
        sign_in = {"username": username, "password": password}
        with _refused_as(if_wrong):
            # Asking for the token changes nothing, so it may be tried again like a read.
            return str(self._json("POST", "api-token-auth/", is_repeatable=True, json=sign_in)["token"])

    def _sign_in(self) -> None:
        token = self._token()
        if not (token.isascii() and token.isalnum()):
            raise SetupError(
                Problem(
                    "CODABENCH_TOKEN", "it holds a character that no token has", "copy it again", code="invalid-token"
                )
            )
        self._secrets.append(token)
        self._api.headers["Authorization"] = f"Token {token}"
        if os.environ.get("CODABENCH_TOKEN", "").strip():
            fix = "copy it again, or unset it to sign in with a user name and a password"
            refusal = Problem(
                self.url, "the token in CODABENCH_TOKEN is wrong for this site", fix, code="wrong-credentials"
            )
        else:
            refusal = Problem(
                self.url,
                "it took your password, and then refused the account",
                "sign in on the site",
                code="account-refused",
            )
        with _refused_as(refusal):
            self.account = self.get("my_profile/")["username"]

    def _said(self, response: httpx.Response) -> str:
        """The site's own words. Of an HTML error page, that is only its title."""
        if response.has_redirect_location:
            return f"it has moved to {response.headers['Location'].partition('?')[0]}"
        text = response.text
        for secret in self._secrets:
            text = text.replace(secret, "[hidden]").replace(json.dumps(secret)[1:-1], "[hidden]")
        if text.lstrip().startswith("<"):
            title = re.search(r"<(?:title|Message)>([^<]*)", text)
            text = title[1] if title else "an error page"
        return shorten(" ".join(text.split()), 300)

    def _error(self, what: str, response: httpx.Response | None, may_have_happened: bool) -> SiteError:
        cause = f"it answered {response.status_code} ({self._said(response)})" if response else "the connection failed"
        fix = "check the address, your connection and your account's rights, and run the command again"
        if may_have_happened:
            cause += ", so it is unknown whether the change was made"
            fix = "look on the site before you run the command again"
        error = SiteError(Problem(what, cause, fix, code="site-error"))
        error.http_status = response.status_code if response else None
        error.may_have_happened = may_have_happened
        return error

    def _send(
        self, what: str, request: Callable[[], httpx.Response], is_repeatable: bool, may_redirect: bool = False
    ) -> httpx.Response:
        response = None
        for attempt in range(_ATTEMPTS):
            if attempt:
                _pause_after(attempt - 1, response)
            try:
                response = request()
            except _NEVER_SENT:
                response = None
                continue
            except httpx.RequestError:
                response = None
                if is_repeatable:
                    continue
                raise self._error(what, None, may_have_happened=True) from None
            if response.is_success or (may_redirect and response.has_redirect_location):
                return response
            is_passing = response.status_code == 429 or (is_repeatable and response.status_code in _PASSING_STATUSES)
            if not is_passing:
                raise self._error(what, response, response.is_server_error and not is_repeatable)
        raise self._error(what, response, may_have_happened=False)

    def _json(self, method: str, path: str, is_repeatable: bool, **options: Any) -> Any:
        what = f"{method} {self.url}/api/{path.partition('?')[0]}"
        response = self._send(what, lambda: self._api.request(method, path, **options), is_repeatable)
        try:
            return response.json() if response.content else None
        except ValueError:
            raise self._error(what, response, may_have_happened=not is_repeatable) from None

    def get(self, path: str, parameters: Mapping[str, str | int] | None = None) -> Any:
        """Read from a path under /api/."""
        return self._json("GET", path, is_repeatable=True, params=parameters)

    @property
    def has_password(self) -> bool:
        """Tell whether a login cookie can be had."""
        return self._login is not None

    def _browse(self, method: str, path: str, **options: Any) -> httpx.Response:
        what = f"{method} {self.url}{path}"
        return self._send(what, lambda: self._browser.request(method, path, **options), True, may_redirect=True)

    def _log_in(self, username: str, password: str) -> None:
        self._browse("GET", _LOGIN_PAGE)
        form = {"username": username, "password": password}
        form["csrfmiddlewaretoken"] = self._browser.cookies.get("csrftoken") or ""
        answer = self._browse("POST", _LOGIN_PAGE, data=form, headers={"Referer": f"{self.url}{_LOGIN_PAGE}"})
        if not answer.has_redirect_location:  # it shows the form again
            cause = "its sign-in page turned down the user name or the password"
            raise SetupError(
                Problem(self.url, cause, "correct CODABENCH_USERNAME and CODABENCH_PASSWORD", code="wrong-credentials")
            )

    def _view(self, path: str, parameters: Mapping[str, str] | None) -> httpx.Response | None:
        try:
            answer = self._browse("GET", path, params=parameters)
        except SiteError as error:
            if error.http_status in (403, 404):
                return None
            raise
        is_sent_to_login = urlsplit(answer.headers.get("Location", "")).path.rstrip("/") == _LOGIN_PAGE.rstrip("/")
        return None if is_sent_to_login else answer

    def get_with_cookie(self, path: str, parameters: Mapping[str, str] | None = None) -> httpx.Response | None:
        """Read a view that takes no token, and log in if it asks for that. Return None if the site refuses.

        A redirect is returned and not followed, so the cookie stays with the site.
        """
        answer = self._view(path, parameters)
        if answer is None and self._login and "sessionid" not in self._browser.cookies:
            self._log_in(*self._login)
            answer = self._view(path, parameters)
        return answer

    def now(self) -> datetime:
        """Return the time by the site's clock, which dates the uploads, or by ours if the site doesn't tell it."""
        response = self._send(f"GET {self.url}/api/my_profile/", lambda: self._api.get("my_profile/"), True)
        if "Date" not in response.headers:
            return datetime.now(UTC).replace(microsecond=0)
        return parsedate_to_datetime(response.headers["Date"]).astimezone(UTC)

    def get_all(self, path: str, parameters: Mapping[str, str | int] | None = None) -> list[Any]:
        """Read a whole list, whether the site gives it at once or in pages."""
        page = self.get(path, parameters)
        if isinstance(page, list):
            return page
        rows = list(page["results"])
        while page.get("next"):
            # Only its query is used: behind a proxy, the link may name another scheme or host.
            page = self.get(f"{path}?{urlsplit(page['next']).query}")
            rows += page["results"]
        return rows

    def query(self, path: str, body: Any) -> Any:
        """POST a question that changes nothing on the site, and so may be asked again."""
        return self._json("POST", path, is_repeatable=True, json=body)

    def write(self, method: str, path: str, body: Any = None) -> Any:
        """Change something. If the outcome is unknown, the `SiteError` has `may_have_happened` set."""
        return self._json(method, path, is_repeatable=False, json=body)

    def download(self, url: str, known: bytes | None = None) -> bytes:
        """Read a signed storage link. If the storage confirms that it still holds `known`, it sends nothing."""
        headers = {}
        if known is not None:
            headers["If-None-Match"] = f'"{hashlib.md5(known, usedforsecurity=False).hexdigest()}"'
        try:
            return self._send("The site's storage", lambda: self._storage.get(url, headers=headers), True).content
        except SiteError as error:
            if known is not None and error.http_status == httpx.codes.NOT_MODIFIED:
                return known
            raise

    def _store(self, url: str, data: bytes, label: str, progress: Progress) -> httpx.Response:
        with progress(label, len(data)) as advance:

            def chunks() -> Iterator[bytes]:
                for start in range(0, len(data), _CHUNK_BYTES):
                    chunk = data[start : start + _CHUNK_BYTES]
                    yield chunk
                    advance(len(chunk))

            headers = {"Content-Type": "application/zip", "Content-Length": str(len(data))}
            return self._storage.put(url, content=chunks(), headers=headers, follow_redirects=False)

    def upload(self, kind: str, file_name: str, data: bytes, progress: Progress = silent, name: str = "") -> Dataset:
        """Upload a zip as a dataset of a kind, such as "submission". A `name` must be new for the account."""
        request = {"type": kind, "request_sassy_file_name": file_name, "file_name": file_name, "file_size": len(data)}
        created = self.write("POST", "datasets/", request | {"name": name} if name else request)
        # The same bytes to the same link give the same file, so this write may be repeated.
        self._send("The site's storage", lambda: self._store(created["sassy_url"], data, file_name, progress), True)
        completed = self.write("PUT", f"datasets/completed/{created['key']}/")
        return Dataset(created["key"], (completed or {}).get("status_id"))

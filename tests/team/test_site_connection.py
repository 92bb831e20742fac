"""What the connection to a site promises, whichever command uses it."""

import io
import traceback

import pytest

from codabench_api import Reply
from codabench_site import DROP
from codabench_state import password_of, token_of
from speechboard import SetupError
from speechboard.team.cli import terminal
from speechboard.team.site.connection import Site, SiteError, competition_address, site_address
from support import cli, files_in, zipped

NEW_DATASET = {"type": "submission", "request_sassy_file_name": "a.zip", "file_name": "a.zip", "file_size": 1}


@pytest.fixture
def connection(site):
    with Site(site.url) as connected:
        site.requests.clear()
        yield connected


def everything_said(raised):
    return "".join(traceback.format_exception(raised.value)) + repr(raised.value)


@pytest.mark.parametrize("fault", [429, 502, 503, 504, DROP])
def test_a_read_outlasts_a_passing_fault(site, connection, fault):
    site.fault("GET", "my_profile", fault, times=3)
    assert connection.get("my_profile/")["username"] == "organiser"
    assert site.pauses == ([7, 7, 7] if fault == 429 else [1, 2, 4])


@pytest.mark.parametrize(("fault", "words"), [(502, "Server Error (502)"), (DROP, "the connection failed")])
def test_a_lasting_fault_ends_with_a_message_and_no_html(site, connection, fault, words):
    site.fault("GET", "my_profile", fault, times=100)
    with pytest.raises(SiteError) as raised:
        connection.get("my_profile/")
    assert words in str(raised.value) and "<" not in str(raised.value)
    assert len(site.requests) == 6 and not raised.value.may_have_happened


def test_a_page_in_place_of_json_is_named(site, connection):
    site.fault("GET", "my_profile", Reply(200, b"<html><title>Down for maintenance</title></html>"))
    with pytest.raises(SiteError, match="Down for maintenance"):
        connection.get("my_profile/")


def test_a_throttled_write_is_sent_again_and_happens_once(site, connection):
    site.fault("POST", "datasets", 429, times=2)
    assert list(site.datasets) == [] and connection.write("POST", "datasets/", NEW_DATASET)["key"] in site.datasets
    assert len(site.datasets) == 1 and site.pauses == [7, 7]


@pytest.mark.parametrize("after", [False, True])
@pytest.mark.parametrize("fault", [500, 502, 504, DROP])
def test_a_write_that_may_have_happened_is_not_repeated(site, connection, fault, after):
    site.fault("POST", "datasets", fault, after=after)
    with pytest.raises(SiteError, match="unknown whether") as raised:
        connection.write("POST", "datasets/", NEW_DATASET)
    assert raised.value.may_have_happened
    assert len(site.requests) == 1 and len(site.datasets) == int(after)


def test_a_refused_write_gives_the_sites_reason(connection):
    with pytest.raises(SiteError, match="Insufficient space") as raised:
        connection.write("POST", "datasets/", NEW_DATASET | {"file_size": 10**11})
    assert raised.value.http_status == 400 and not raised.value.may_have_happened


@pytest.mark.parametrize("fault", [503, DROP])
def test_storage_gets_the_whole_file_and_no_token(site, connection, fault):
    content = bytes(range(256)) * 1000
    site.fault("*", "^/storage/", fault)
    key = connection.upload("submission", "a.zip", content).key
    assert site.datasets[key].content == content
    assert connection.download(f"{site.url}/datasets/download/{key}/") == content
    assert [each.method for each in site.requests if each.at_storage] == ["PUT", "PUT", "GET"]
    assert not site.token_reached_storage


def test_the_token_follows_no_redirect(site, connection):
    site.fault("GET", "my_profile", Reply(302, b"", {"Location": f"{site.storage_url}/storage/a?Signature=private"}))
    with pytest.raises(SiteError, match="it has moved") as raised:
        connection.get("my_profile/")
    assert not any(each.at_storage for each in site.requests) and "private" not in str(raised.value)


def test_the_next_page_is_asked_of_the_site_whatever_host_its_link_names(site, connection):
    first = {"results": [{"id": 1}], "next": f"{site.storage_url}/api/submissions/?page=2"}
    site.fault("GET", "submissions", Reply.of(first))
    site.fault("GET", "submissions", Reply.of({"results": [{"id": 2}], "next": None}))
    assert connection.get_all("submissions/") == [{"id": 1}, {"id": 2}]
    assert [(each.at_storage, each.query) for each in site.requests] == [(False, {}), (False, {"page": "2"})]


def test_a_list_is_read_whole_in_both_forms(any_site, connection, examples, tmp_path):
    dev = examples["asr"] / "dev"
    cli("bundle", "asr", f"--reference=dev={dev / 'reference'}", "--output", tmp_path / "b.zip").ok()
    address = any_site.create(tmp_path / "b.zip")
    upload = zipped(tmp_path / "run.zip", files_in(dev / "submission"))
    entered = [any_site.submit(address, "Dev", "alpha", upload) for _ in range(5)]
    rows = connection.get_all("submissions/", {"phase": entered[0].phase.id})
    assert [row["id"] for row in rows] == [each.id for each in reversed(entered)]
    assert [row["on_leaderboard"] for row in rows] == [True, False, False, False, False]
    assert len(any_site.requests) == (3 if any_site.paged else 1)


def test_a_password_is_sent_once_and_only_for_the_token(site):
    site.sign_in("alpha", by_password=True)
    with Site(site.url) as connected:
        connected.upload("submission", "a.zip", b"zip")
    assert connected.account == "alpha"
    holders = [each.path for each in site.requests if password_of("alpha") in f"{each.body} {each.headers} {each}"]
    assert holders == ["/api/api-token-auth/"]


def test_without_variables_it_asks_or_says_what_to_set(site, monkeypatch):
    monkeypatch.delenv("CODABENCH_TOKEN")
    with pytest.raises(SetupError, match="CODABENCH_TOKEN"), Site(site.url):
        pass
    assert site.requests == []
    with Site(site.url, lambda url: ("beta@example.invalid", password_of("beta"))) as connected:
        assert connected.account == "beta"


@pytest.mark.parametrize(("name", "secret"), [("TOKEN", "f00d" * 10), ("TOKEN", "f00d\nf00d"), ("PASSWORD", "hunter2")])
def test_a_wrong_sign_in_is_refused_and_not_shown(site, monkeypatch, name, secret):
    site.sign_in("alpha", by_password=True)
    monkeypatch.setenv(f"CODABENCH_{name}", secret)
    with pytest.raises(SetupError) as raised, Site(site.url):
        pass
    assert secret[:4] not in everything_said(raised)


def test_secrets_that_the_site_echoes_are_hidden(site):
    site.sign_in("alpha", by_password=True)
    secrets = [token_of("alpha"), password_of("alpha")]
    site.fault("GET", "user_quota", Reply.of({"echo": secrets}, 400))
    with pytest.raises(SiteError, match="echo") as raised, Site(site.url) as connected:
        connected.get("user_quota/")
    assert not any(secret in everything_said(raised) for secret in secrets)


@pytest.mark.parametrize(
    "pasted",
    [
        "https://bench.example/competitions/123/",
        "https://bench.example/competitions/123",
        "  https://bench.example/competitions/123/ ",
        "https://bench.example/competitions/123/\n",
        "https://bench.example/competitions/123/#/results-tab",
        "https://bench.example/competitions/123/?secret_key=abc#/participate-tab",
        "https://bench.example/competitions/edit/123/",
        "https://bench.example/competitions/123/detailed_results/9/",
    ],
)
def test_an_address_as_people_paste_it(pasted):
    address = competition_address(pasted)
    assert str(address) == "https://bench.example/competitions/123/"
    assert site_address(pasted) == "https://bench.example"
    assert address.secret_key == ("abc" if "secret" in pasted else "") and "abc" not in repr(address)


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ("123", "not an http"),
        ("", "not an http"),
        ("bench.example/competitions/123/", "not an http"),
        ("https://bench.example:port/competitions/123/", "not an http"),
        ("https://bench.example/", "names no competition"),
        ("http://bench.example/competitions/123/", "unencrypted"),
        ("https://me:hunter2@bench.example/competitions/123/", r"\[credentials-in-address\]"),
    ],
)
def test_no_server_is_guessed_from_an_unclear_address(typed, words):
    with pytest.raises(SetupError, match=words) as raised:
        competition_address(typed)
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize(
    ("variables", "words"),
    [
        ({"CODABENCH_TOKEN": "abc123"}, "the token in CODABENCH_TOKEN is wrong"),
        ({"CODABENCH_USERNAME": "alpha", "CODABENCH_PASSWORD": "abc123"}, "password in CODABENCH_PASSWORD is wrong"),
        ({}, r"\[wrong-credentials\]"),
    ],
)
def test_a_wrong_sign_in_is_named_with_its_source(site, monkeypatch, variables, words):
    monkeypatch.delenv("CODABENCH_TOKEN")
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(SetupError, match=words) as raised, Site(site.url, lambda url: ("alpha", "abc123")):
        pass
    assert "set CODABENCH_TOKEN" not in str(raised.value) and "abc123" not in str(raised.value)


def test_an_answer_goes_on_its_questions_line(monkeypatch, capsys):
    typed = io.StringIO("alpha\nY\n")
    typed.isatty = lambda: True
    monkeypatch.setattr("sys.stdin", typed)
    monkeypatch.setattr("getpass.getpass", lambda prompt: "secret")
    assert terminal.sign_in("the site") == ("alpha", "secret") and terminal.confirm("Go on?")
    assert capsys.readouterr() == ("", "User name on the site: Go on? [y/N] ")

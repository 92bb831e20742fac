"""A whole competition from the terminal, on the stand-in in its old and newer ways, and on a real site if one is named.

SPEECHBOARD_TEST_CODABENCH is the address of a Codabench on this machine, whose worker can run the package.
SPEECHBOARD_TEST_CODABENCH_ACCOUNTS holds five ordinary accounts as `name:password`, with spaces between them and the
organiser first. Each run leaves its competitions there, to be looked at.
"""

import io
import json
import os
import re
import subprocess
import sys
import time
import zipfile
from datetime import UTC, datetime, timedelta

import httpx
import pytest
import yaml

from closing_case import Closing
from codabench_site import DROP
from codabench_state import password_of
from speechboard.team.site.connection import Site, competition_address, is_loopback
from speechboard.worker import NO_SCORE
from support import LIGHT, NO_NER, cli, files_in, jsonl, read_json, read_lines, write, zipped

ROLES = ("organiser", "alpha", "beta", "gamma", "alpha2")  # alpha2 is alpha's second account
# One word in so many is wrong. So the trial upload is the best, then the late one, then beta's.
WRONG_EVERY = {"alpha": 2, "alpha2": 3, "beta": 4, "gamma": 5, "organiser": 6}
DAY = timedelta(days=1)


def texts_of(reference):
    """A reference folder's texts, by file and id."""
    if (reference / "references.jsonl").exists():
        return {"summaries.jsonl": {row["id"]: row["summary"] for row in read_lines(reference / "references.jsonl")}}
    tables = {}
    for path in reference.glob("*.tsv"):
        if path.name != "baseline.tsv":
            tables[path.name] = dict(line.split("\t")[:2] for line in path.read_text("utf-8").splitlines()[1:])
    return tables


def garbled(text, every):
    return " ".join(word if number % every else "zzz" for number, word in enumerate(text.split()))


def contents(data):
    """Yield a body as text, with every zip in it opened and JSON's escapes undone."""
    if data.startswith(b"PK\x03\x04"):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            for name in archive.namelist():
                yield from contents(archive.read(name))
        return
    text = data.decode(errors="replace").replace("\\n", " ")
    yield re.sub(r"\\u([0-9a-f]{4})", lambda escape: chr(int(escape[1], 16)), text)


def words(text):
    return " ".join(re.findall(r"\w+", text.casefold()))


def visible_rows(url, phase_id):
    rows, address = [], f"{url}/api/phases/{phase_id}/get_leaderboard/"
    while address:
        page = httpx.get(address, trust_env=False).json()
        rows, address = rows + page["submissions"], page.get("next")
    return rows


class Journey:
    def __init__(self, name, example, folder, monkeypatch, url, accounts, stand_in=None):
        self.name, self.example, self.folder, self.monkeypatch = name, example, folder, monkeypatch
        self.url, self.stand_in = url, stand_in
        self.sign_ins = dict(zip(ROLES, accounts, strict=True))
        self.accounts = {role: account for role, (account, _) in self.sign_ins.items()}
        self.challenge, self.bundle = folder / "edition/challenge.yaml", folder / "bundle.zip"
        self.flags = () if name == "asr" else NO_NER
        self.today = datetime.now(UTC).replace(microsecond=0)
        self.address, self.printed = "", ""
        credentials = dict(zip(("username", "password"), self.sign_ins["organiser"], strict=True))
        self.token = httpx.post(f"{url}/api/api-token-auth/", json=credentials, trust_env=False).json()["token"]

    def sign_in(self, role):
        """The organiser has a token alone, and the teams have passwords."""
        for name in ("TOKEN", "USERNAME", "PASSWORD"):
            self.monkeypatch.delenv(f"CODABENCH_{name}", raising=False)
        if role == "organiser":
            self.monkeypatch.setenv("CODABENCH_TOKEN", self.token)
        else:
            self.monkeypatch.setenv("CODABENCH_USERNAME", self.sign_ins[role][0])
            self.monkeypatch.setenv("CODABENCH_PASSWORD", self.sign_ins[role][1])

    def run(self, role, *arguments):
        self.sign_in(role)
        run = cli(*arguments)
        self.printed += run.out + run.err
        return run

    def read(self, path):
        """Read the API as the organiser."""
        self.sign_in("organiser")
        with Site(self.url) as site:
            return site.get_all(path.partition("?")[0], httpx.URL(path).params) if "?" in path else site.get(path)

    def competition(self):
        return self.read(f"competitions/{competition_address(self.address).id}/")

    def phase_id(self, index):
        return self.competition()["phases"][index]["id"]

    def test_uploads(self):
        """Each role's first upload to the test phase."""
        roles = {account: role for role, account in self.accounts.items()}
        rows = sorted(self.read(f"submissions/?phase={self.phase_id(1)}"), key=lambda row: -row["id"])
        return {roles[row["owner"]]: row for row in rows}

    def can_edit_scores(self):
        [score, *_] = self.test_uploads()["alpha"]["scores"]
        address, headers = f"{self.url}/api/submission_scores/{score['id']}/", {"Authorization": f"Token {self.token}"}
        return httpx.get(address, headers=headers, trust_env=False).is_success

    def board(self, index):
        """A phase's rows as a visitor gets them."""
        return visible_rows(self.url, self.phase_id(index))

    def wait(self, seconds):
        if self.stand_in:
            self.stand_in.now += timedelta(seconds=seconds)
        else:
            time.sleep(seconds)

    def build(self, **dates):
        """Set the phases' starts and ends, and bundle."""
        settings = yaml.safe_load(self.challenge.read_text("utf-8"))
        for key, (start, end) in dates.items():
            settings["phases"][key] |= {"start": f"{start:%Y-%m-%d %H:%M:%S}", "end": f"{end:%Y-%m-%d %H:%M:%S}"}
        settings["image"] = "example/speechboard:1"
        self.challenge.write_text(yaml.safe_dump(settings, sort_keys=False, allow_unicode=True), "utf-8")
        references = [f"--reference={phase}={self.folder / phase}" for phase in ("dev", "test")]
        cli("bundle", self.challenge, *references, "--output", self.bundle, *self.flags).ok()

    def update(self, *flags):
        return self.run("organiser", "publish", self.bundle, "--update", self.address, "--yes", *flags).ok()

    def submission(self, role, phase):
        files, texts = files_in(self.example / phase / "submission"), texts_of(self.folder / phase)
        for name in files.keys() - {"system.json"}:
            guesses = {key: garbled(text, WRONG_EVERY[role]) for key, text in texts[name.split("/")[-1]].items()}
            rows = "".join(f"{key}\t{text}\n" for key, text in guesses.items())
            files[name] = f"audio_file\tsentence\n{rows}" if name.endswith(".tsv") else jsonl(guesses)
        return write(self.folder / f"{role}-{phase}", files)

    def submit(self, role, phase, *flags):
        return self.run(role, "submit", self.submission(role, phase), self.address, "--yes", *flags)

    def scores_at_home(self, role, phase):
        reference = ("--reference", self.folder / phase)
        return cli("score", self.challenge, self.submission(role, phase), *reference, "--json", *self.flags).scores

    def assert_shows(self, row, role, phase):
        shown = {each["column_key"]: float(each["score"]) for each in self.read(f"submissions/{row['id']}/")["scores"]}
        real = {key: score for key, score in shown.items() if abs(score) != NO_SCORE}
        assert real == pytest.approx(self.scores_at_home(role, phase), abs=1e-9)


def launch(journey):
    cli("init", journey.name, journey.folder / "edition").ok()
    for phase, split in (("dev", "dev" if journey.name == "asr" else "validation"), ("test", "test")):
        flags = ["--split", split, "--output", journey.folder / phase]
        if journey.name == "asr":
            flags += ["--baseline", journey.example / phase / "submission/multilingual-general"]
        cli("prepare", journey.challenge, journey.example / "corpus", *flags).ok()
    today = journey.today
    journey.build(dev=(today - 9 * DAY, today + DAY), test=(today + 2 * DAY, today + 3 * DAY))
    journey.address = (
        journey.run("organiser", "publish", journey.bundle, "--url", journey.url, "--yes").ok().out.strip()
    )
    assert not journey.competition()["published"]
    journey.submit("alpha", "dev").fails(2)
    journey.update("--public")
    assert journey.competition()["published"]


def develop(journey):
    for role in ROLES[1:]:
        journey.submit(role, "dev").fails(1, "approval")
    journey.run("organiser", "approve", journey.address, "--all").ok()
    journey.submit("alpha", "test", "--phase", "Test").fails(1, "opens on")
    journey.submit("alpha", "dev").ok()
    [row] = journey.board(0)
    journey.assert_shows(row, "alpha", "dev")


def compete(journey):
    today, dev_board = journey.today, journey.board(0)
    overview = journey.challenge.parent / "pages/overview.md"
    overview.write_text(overview.read_text("utf-8") + "\nThe test audio is out.\n", "utf-8")
    journey.build(dev=(today - 9 * DAY, today - 2 * DAY), test=(today - DAY, today + DAY))
    journey.update()
    assert "nothing to change" in journey.update().err
    assert "The test audio is out." in journey.competition()["pages"][0]["content"]
    assert journey.board(0) == dev_board
    journey.submit("organiser", "test", "--kit", journey.bundle).ok()  # a token alone can't download a kit
    for role in ("alpha", "beta", "alpha2"):
        journey.submit(role, "test").ok()
    journey.wait(2)
    journey.submit("gamma", "test").ok()
    # `submit` refuses a closed phase, so gamma is made late by moving the end to the second of the upload before it.
    deadline = datetime.fromisoformat(journey.test_uploads()["alpha2"]["created_when"])
    journey.build(test=(today - DAY, deadline))
    journey.update()
    journey.submit("gamma", "test").fails(1, "closed on")
    sealed_rows = [[score["score"] for score in row["scores"]] for row in journey.board(1)]
    assert len(sealed_rows) == len(ROLES) and all(row == sealed_rows[0] for row in sealed_rows)


def rank(journey, *flags):
    uploads, folder = journey.test_uploads(), journey.folder
    team = {"name": "Team Alpha", "accounts": [journey.accounts["alpha"], journey.accounts["alpha2"]]}
    if journey.name != "asr":
        team["entry"] = uploads["alpha2"]["id"]
    write(folder, {"teams.yaml": json.dumps({"teams": [team]})})
    paths = ("--reference", folder / "test", "--teams", folder / "teams.yaml", "--output", folder / "standings")
    cli("rank", journey.challenge, folder / "downloads", *paths, *journey.flags, *flags).ok()
    counted = read_json(folder / "standings/standings.json")["counted_ids"]
    assert sorted(counted) == [uploads["beta"]["id"], uploads["alpha2"]["id"]]


def close(journey):
    folder = journey.folder
    journey.run("organiser", "fetch", journey.address, "--phase", "Test", "--output", folder / "downloads").ok()
    rank(journey)
    [winner] = (folder / "downloads").glob(f"{journey.test_uploads()['beta']['id']}_*.zip")
    checks = ["--rerun", journey.submission("beta", "test"), "--reference", folder / "test", *journey.flags]
    if journey.name == "asr":
        checks += ["--model", write(folder / "model", {"model.bin": "weights" * 200_000})]
    cli("verify", journey.challenge, winner, *checks, "--output", folder / "verdicts").ok()
    rank(journey, "--verdicts", folder / "verdicts")


def kill_unseal(journey, method, path):
    """Kill a real `unseal` process when the second such request has taken effect."""
    journey.sign_in("organiser")
    command = [sys.executable, "-m", "speechboard", "unseal", journey.folder / "standings", journey.address, "--yes"]

    def kill(request):
        process.kill()
        process.wait()
        return DROP

    journey.stand_in.fault(method, path, kill, after=True, skip=1)
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    assert process.wait(120) < 0


def unseal(journey):
    uploads, dev_board = journey.test_uploads(), journey.board(0)
    can_edit = journey.can_edit_scores()
    if journey.stand_in and can_edit:
        kill_unseal(journey, "PATCH", "submission_scores")
        kill_unseal(journey, "DELETE", "submission_leaderboard_connection")
        assert journey.competition()["leaderboards"][0]["submission_rule"] != "Force_Last"
    elif journey.stand_in:
        kill_unseal(journey, "POST", "re_run_submission")
    command = ("organiser", "unseal", journey.folder / "standings", journey.address, "--yes")
    journey.run(*command).ok()
    assert "nothing to change" in journey.run(*command).ok().out

    for row, role in zip(journey.board(1), ("beta", "alpha2"), strict=True):
        is_original = (row["id"], row["created_when"]) == (uploads[role]["id"], uploads[role]["created_when"])
        assert is_original == can_edit and row["slug_url"].split("/")[-2] == journey.accounts[role]
        journey.assert_shows(row, role, "test")
    assert journey.board(0) == dev_board
    assert len(journey.read(f"submissions/?phase={journey.phase_id(1)}")) == len(uploads) + (0 if can_edit else 2)
    competition = journey.competition()
    assert competition["leaderboards"][0]["submission_rule"] == "Force_Last"
    pages = {page["title"]: page["content"] for page in competition["pages"]}
    assert pages["Results"].index(journey.accounts["beta"]) < pages["Results"].index("Team Alpha")
    assert [title for title, text in pages.items() if "sealed" in text.casefold()] == []
    # The bundle still says "sealed", and must not bring that back.
    assert "nothing to change" in journey.update().err


def look_back(journey):
    """A new download gives the same standings, whatever `unseal` has added to the site."""
    folder = journey.folder
    standings = read_json(folder / "standings/standings.json")
    (folder / "downloads").rename(folder / "first-downloads")
    journey.run("organiser", "fetch", journey.address, "--phase", "Test", "--output", folder / "downloads").ok()
    rank(journey, "--verdicts", folder / "verdicts")
    assert read_json(folder / "standings/standings.json") == standings


def travel(journey):
    for stage in (launch, develop, compete, close, unseal, look_back):
        stage(journey)
    assert journey.token not in journey.printed
    assert not any(password in journey.printed for _, password in journey.sign_ins.values())


def long_texts(reference):
    found = set()
    for texts in texts_of(reference).values():
        found |= {words(text) for text in texts.values() if len(text.split()) > 6}
    return found


@pytest.fixture(params=["v1.25", "newer"])
def either_site(request, site):
    if request.param == "newer":
        site.use_newer_ways()
    return site


@pytest.mark.parametrize("name", ["asr", LIGHT])
def test_on_the_stand_in(either_site, examples, tmp_path, monkeypatch, name):
    accounts = [(role, password_of(role)) for role in ROLES]
    travel(Journey(name, examples[name], tmp_path, monkeypatch, either_site.url, accounts, either_site))
    assert not either_site.token_reached_storage
    bodies = set()
    for request in either_site.requests:
        bodies.update(contents(request.body), request.query.values())
    sent = " ".join(map(words, bodies))
    # The search can find a text: the development references were sent.
    assert all(text in sent for text in long_texts(tmp_path / "dev"))
    secret = long_texts(tmp_path / "test")
    assert secret and [text for text in secret if text in sent] == []


def test_the_close_with_120_teams(either_site, examples, tmp_path):
    site, case = either_site, Closing(either_site, examples, tmp_path)
    site.board_is_paged, site.page_size = True, 50
    clips = texts_of(case.reference)["aln.tsv"]
    uploads = []
    for number in range(120):
        # Each team adds its own number of stray words, so no two scores are the same, and the last team wins.
        rows = "".join(f"{key}\t{text}{' zzz' * (120 - number)}\n" for key, text in list(clips.items())[:1])
        files = {"multilingual-general/aln.tsv": f"audio_file\tsentence\n{rows}"}
        uploads.append(zipped(tmp_path / f"{number}.zip", files))
    entered = site.submit_crowd(case.address, "Test", uploads)
    case.close()
    assert [upload.organisation for upload in case.fetch().uploads] == [upload.organization for upload in entered]
    standings = case.rank()
    assert case.unseal().is_done
    shown = visible_rows(site.url, case.phase.id)
    assert [row["owner"] for row in shown] == [upload.owner for upload in reversed(entered)]
    scores = {row.team: row.score for row in standings.rankings[0].rows}
    for row in shown:
        assert float(site.uploads[row["id"]].scores[0]["score"]) == pytest.approx(scores[row["owner"]], abs=1e-10)
    assert not case.unseal().plan.steps and not case.fetch().new_ids


@pytest.mark.parametrize("name", ["asr", LIGHT])
def test_on_a_real_site(examples, tmp_path, monkeypatch, name):
    url = os.environ.get("SPEECHBOARD_TEST_CODABENCH", "").rstrip("/")
    if not url:
        pytest.skip("SPEECHBOARD_TEST_CODABENCH doesn't name a Codabench on this machine")
    assert is_loopback(url), "this test makes public competitions, so it runs only on a site on this machine"
    accounts = [pair.split(":", 1) for pair in os.environ["SPEECHBOARD_TEST_CODABENCH_ACCOUNTS"].split()]
    journey = Journey(name, examples[name], tmp_path, monkeypatch, url, accounts)
    travel(journey)
    print(journey.address)

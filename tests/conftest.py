import itertools

import pytest
from hypothesis import HealthCheck, settings

from browser_case import browser, visit  # noqa: F401
from codabench_site import StandIn
from judge_server import JudgeServer
from rank_case import rank  # noqa: F401
from support import LIGHT, NO_NER, SMALL_EDITION, baselines, cli, jsonl, set_clock, table, write, zipped  # noqa: F401
from wheel_cache import no_wheels, real_wheels  # noqa: F401

settings.register_profile(
    "quick", derandomize=True, max_examples=60, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def own_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("SPEECHBOARD_CACHE", str(tmp_path_factory.mktemp("cache")))


@pytest.fixture
def fresh(tmp_path):
    """A new path on each call."""
    numbers = itertools.count()
    return lambda suffix="": tmp_path / f"path{next(numbers)}{suffix}"


@pytest.fixture
def edition(tmp_path):
    return write(tmp_path / "edition", {"challenge.yaml": SMALL_EDITION}) / "challenge.yaml"


@pytest.fixture
def score_asr(fresh):
    def score(submission, reference=None, *flags):
        reference = reference or {
            "aln.tsv": table("aln", ["ba ko ti mu", "në shpi", "sa la mi do"]),
            "el-CY.tsv": table("el-CY", ["ένα δύο"]),
            "baseline.tsv": baselines(**{"aln": 0.5, "el-CY": 0.5}),
        }
        source = zipped(fresh(".zip"), submission) if isinstance(submission, dict) else submission
        return cli("score", "asr", source, "--reference", write(fresh(), reference), "--json", *flags)

    return score


@pytest.fixture
def score_notes(fresh):
    def score(submission, reference=None, *flags, model=NO_NER):
        reference = reference or {"7": "Cough and fever. Rest advised.", "b2": "Chest pain on stairs. Start aspirin."}
        source = zipped(fresh(".zip"), submission) if isinstance(submission, dict) else submission
        folder = write(fresh(), {"references.jsonl": jsonl(reference)})
        return cli("score", LIGHT, source, "--reference", folder, "--json", *model, *flags)

    return score


@pytest.fixture(scope="session")
def examples(tmp_path_factory):
    """Each challenge's example files, by its name."""
    folders = {}
    for name, flags in (("asr", ()), (LIGHT, NO_NER), ("betrac-heavyweight", NO_NER)):
        output = tmp_path_factory.mktemp("demo")
        cli("demo", name, "--output", output, *flags).ok()
        folders[name] = output / "example"
    return folders


@pytest.fixture
def server(monkeypatch):
    pytest.importorskip("openai", reason="the extra `judge` is not installed")
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    with JudgeServer() as running:
        yield running
        running.released.set()
        running.shutdown()


@pytest.fixture
def site(monkeypatch):
    """A stand-in Codabench, with the organiser signed in. The client's waits are recorded and skipped."""
    running = StandIn(monkeypatch)
    running.sign_in("organiser")
    monkeypatch.setattr("speechboard.team.site.connection.pause", running.pauses.append)
    yield running
    running.close()


@pytest.fixture(params=["v1.25", "paged"])
def any_site(request, site):
    """The stand-in in each of its two forms."""
    site.paged = request.param == "paged"
    return site

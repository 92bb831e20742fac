"""No test downloads a wheel. Most bundle without any, and the others share the cache that `make test` fills."""

import os
import shutil
from pathlib import Path

import pytest

from speechboard.organiser.bundle import bundle, wheels
from support import ROOT

FETCHED = ROOT / ".cache/wheels"


@pytest.fixture(autouse=True, scope="session")
def no_wheels():
    """A bundle built in this process is quick, and its programs run on the tests' own packages."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PIP_NO_INDEX", "1")
        patch.setattr(bundle, "carried_wheels", lambda groups, progress: {})
        yield


@pytest.fixture
def real_wheels(own_cache, monkeypatch):
    """Bundles are whole, in this process and in those that it starts."""
    if not FETCHED.is_dir():
        pytest.skip("`make wheels` has not fetched the workers' libraries")
    shutil.copytree(FETCHED, Path(os.environ["SPEECHBOARD_CACHE"], wheels.WHEELS))
    monkeypatch.setattr(bundle, "carried_wheels", wheels.carried_wheels)

"""Build, rehearse, score and close speech challenges on Codabench.

Every command has a function here, which takes strings or paths, prints nothing, and returns a typed result.
A bad submission raises `Refused`, and a bad set-up `SetupError`. Each name is imported when it is first used.
"""

import ast
import importlib
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

__version__ = "0.3.0"

# The public API. `__getattr__` reads these lines too, so that each name is listed once.
if TYPE_CHECKING:
    from speechboard.core.problems import Problem as Problem
    from speechboard.core.problems import Refused as Refused
    from speechboard.core.problems import SetupError as SetupError
    from speechboard.core.result import Result as Result
    from speechboard.organiser.bundle.bundle import Bundle as Bundle
    from speechboard.organiser.bundle.bundle import bundle as bundle
    from speechboard.organiser.demo import demo as demo
    from speechboard.organiser.dry_run.dry_run import Rehearsal as Rehearsal
    from speechboard.organiser.dry_run.dry_run import dry_run as dry_run
    from speechboard.organiser.init import init as init
    from speechboard.organiser.judge.domains import domains as domains
    from speechboard.organiser.judge.judge import judge as judge
    from speechboard.organiser.judge.judgement import Judgement as Judgement
    from speechboard.organiser.rank.rank import rank as rank
    from speechboard.organiser.rank.standings import Standings as Standings
    from speechboard.organiser.reproduce.reproduce import Reproduction as Reproduction
    from speechboard.organiser.reproduce.reproduce import reproduce as reproduce
    from speechboard.organiser.serve.serve import Served as Served
    from speechboard.organiser.serve.serve import serve as serve
    from speechboard.organiser.site.approve import Approvals as Approvals
    from speechboard.organiser.site.approve import approve as approve
    from speechboard.organiser.site.fetch import Fetched as Fetched
    from speechboard.organiser.site.fetch import fetch as fetch
    from speechboard.organiser.site.publish import Published as Published
    from speechboard.organiser.site.publish import publish as publish
    from speechboard.organiser.unseal.unseal import Unsealed as Unsealed
    from speechboard.organiser.unseal.unseal import unseal as unseal
    from speechboard.organiser.verify.verify import Verification as Verification
    from speechboard.organiser.verify.verify import verify as verify
    from speechboard.team.check import Checked as Checked
    from speechboard.team.check import Packed as Packed
    from speechboard.team.check import check as check
    from speechboard.team.check import pack as pack
    from speechboard.team.compare import Comparison as Comparison
    from speechboard.team.compare import compare as compare
    from speechboard.team.error_rates import cer as cer
    from speechboard.team.error_rates import wer as wer
    from speechboard.team.explorer.explore import explore as explore
    from speechboard.team.explorer.findings import Exploration as Exploration
    from speechboard.team.prepare import Prepared as Prepared
    from speechboard.team.prepare import prepare as prepare
    from speechboard.team.score import Scorer as Scorer
    from speechboard.team.score import score as score
    from speechboard.team.submit import Submitted as Submitted
    from speechboard.team.submit import submit as submit


@cache
def _modules_by_name() -> dict[str, str]:
    """Return the module of each public name that is here. A starting kit lacks the organiser's."""
    file = Path(__file__)
    modules = {}
    for line in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(line, ast.ImportFrom) and line.module and line.module.startswith(f"{__name__}."):
            room = line.module.split(".")[1]
            if file.with_name(room).is_dir():
                modules[line.names[0].name] = line.module
    return modules


def __dir__() -> list[str]:
    return [*_modules_by_name(), "__version__"]


if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name == "__all__":
            return sorted(_modules_by_name())
        if name not in _modules_by_name():
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(_modules_by_name()[name]), name)

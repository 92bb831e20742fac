"""Build, rehearse, score and close speech challenges on Codabench.

Every command has a function here, which takes strings or paths, prints nothing, and returns a typed result.
A bad submission raises `Refused`, and a bad set-up `SetupError`. Each name is imported when it is first used.
"""

import importlib
from typing import TYPE_CHECKING

__version__ = "0.2.0"

if TYPE_CHECKING:
    from speechboard.analysis.comparison import Comparison
    from speechboard.analysis.exploration import Exploration
    from speechboard.api.checking import Checked, Packed, check, pack
    from speechboard.api.comparing import compare
    from speechboard.api.demonstrating import demo
    from speechboard.api.exploring import explore
    from speechboard.api.preparing import prepare
    from speechboard.api.rates import cer, wer
    from speechboard.api.scaffold import init
    from speechboard.api.scoring import Scorer, score
    from speechboard.api.submitting import Submitted, submit
    from speechboard.codabench.bundle.building import Bundle, bundle
    from speechboard.codabench.client.approving import Approvals, approve
    from speechboard.codabench.client.fetching import Fetched, fetch
    from speechboard.codabench.client.publishing import Published, publish
    from speechboard.codabench.rehearsal.dry_run import Rehearsal, dry_run
    from speechboard.evaluation.result import Result
    from speechboard.judging.domains import domains
    from speechboard.judging.judgement import Judgement
    from speechboard.judging.judging import judge
    from speechboard.kinds.preparing import Prepared
    from speechboard.problems import Problem, Refused, SetupError
    from speechboard.reproducing.reproducing import reproduce
    from speechboard.reproducing.reproduction import Reproduction
    from speechboard.standings.ranking import rank
    from speechboard.standings.result import Standings
    from speechboard.unsealing.unsealing import Unsealed, unseal
    from speechboard.winners.verification import Verification
    from speechboard.winners.verifying import verify

_NAMES_BY_MODULE = {
    "analysis.comparison": ("Comparison",),
    "analysis.exploration": ("Exploration",),
    "api.checking": ("Checked", "Packed", "check", "pack"),
    "api.comparing": ("compare",),
    "api.demonstrating": ("demo",),
    "api.exploring": ("explore",),
    "api.preparing": ("prepare",),
    "api.rates": ("cer", "wer"),
    "api.scaffold": ("init",),
    "api.scoring": ("Scorer", "score"),
    "api.submitting": ("Submitted", "submit"),
    "codabench.bundle.building": ("Bundle", "bundle"),
    "codabench.client.approving": ("Approvals", "approve"),
    "codabench.client.publishing": ("Published", "publish"),
    "codabench.client.fetching": ("Fetched", "fetch"),
    "codabench.rehearsal.dry_run": ("Rehearsal", "dry_run"),
    "evaluation.result": ("Result",),
    "judging.domains": ("domains",),
    "judging.judgement": ("Judgement",),
    "judging.judging": ("judge",),
    "kinds.preparing": ("Prepared",),
    "problems": ("Problem", "Refused", "SetupError"),
    "reproducing.reproducing": ("reproduce",),
    "reproducing.reproduction": ("Reproduction",),
    "standings.ranking": ("rank",),
    "standings.result": ("Standings",),
    "unsealing.unsealing": ("Unsealed", "unseal"),
    "winners.verification": ("Verification",),
    "winners.verifying": ("verify",),
}
__all__ = [
    "Approvals",
    "Bundle",
    "Checked",
    "Comparison",
    "Exploration",
    "Fetched",
    "Judgement",
    "Packed",
    "Prepared",
    "Problem",
    "Published",
    "Refused",
    "Rehearsal",
    "Reproduction",
    "Result",
    "Scorer",
    "SetupError",
    "Standings",
    "Submitted",
    "Unsealed",
    "Verification",
    "approve",
    "bundle",
    "cer",
    "check",
    "compare",
    "demo",
    "domains",
    "dry_run",
    "explore",
    "fetch",
    "init",
    "judge",
    "pack",
    "prepare",
    "publish",
    "rank",
    "reproduce",
    "score",
    "submit",
    "unseal",
    "verify",
    "wer",
]


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for module, names in _NAMES_BY_MODULE.items():
            if name in names:
                return getattr(importlib.import_module(f"{__name__}.{module}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

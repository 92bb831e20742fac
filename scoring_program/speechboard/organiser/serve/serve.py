"""`serve`: score a competition's hidden test sets on this machine, for as long as it takes uploads."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import astuple, dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING

import filelock

from speechboard.core.challenge import Challenge
from speechboard.core.pages.display import Block, Displayed
from speechboard.core.pages.grid import Grid
from speechboard.core.pages.html import data_frame
from speechboard.core.paths import PathName
from speechboard.core.pipeline import load_reference
from speechboard.core.problems import Problem, SetupError, counted, printable
from speechboard.kinds.registry import ChallengeName, open_challenge
from speechboard.organiser.serve.ledger import Ledger, open_ledger
from speechboard.organiser.serve.outcomes import PhaseScorer
from speechboard.organiser.serve.rounds import Rounds, ServedUpload
from speechboard.organiser.serve.site_table import check_reference, own_dataset
from speechboard.organiser.site.holdings import read_holdings
from speechboard.team.sandbox.processes import check_engine_name
from speechboard.team.site import connection
from speechboard.team.site.competitions import Competition
from speechboard.team.site.connection import AskSignIn, Site, SiteError, check_order, competition_address

if TYPE_CHECKING:
    import pandas

_OWN_FOLDER = ".serve"
_BUSY_SECONDS, _IDLE_SECONDS = 5, 15  # between requests
_QUIET_SECONDS = 300  # the longest time without a round
_FAULTS_IN_A_ROW = 3  # after which --once gives up


@dataclass(frozen=True)
class Served(Displayed):
    """The uploads of the served phases: what was done, and what waits."""

    uploads: tuple[ServedUpload, ...]
    has_faults: bool  # an upload waits because of this machine

    @property
    def summary(self) -> str:
        """One sentence on how much is done."""
        waiting = sum(not upload.is_done for upload in self.uploads)
        return f"{counted(len(self.uploads) - waiting, 'upload')} done, {waiting:,} waiting."

    @property
    def table(self) -> "pandas.DataFrame":
        """The uploads as a pandas table."""
        return data_frame([field.name for field in fields(ServedUpload)], map(astuple, self.uploads))

    def grid(self) -> Grid:
        """Lay out the uploads as a table of text."""
        rows = []
        for upload in self.uploads:
            cells = (str(upload.id), upload.phase, upload.account, f"{upload.submitted:%Y-%m-%d %H:%M}", upload.result)
            rows.append([printable(cell) for cell in cells])
        return Grid("", ("Id", "Phase", "Account", "Submitted (UTC)", "Result"), rows, numeric=(0,))

    def blocks(self) -> list[Block]:
        return [self.grid(), self.summary]


def _by_split(challenge: Challenge, paths: Mapping[str, PathName]) -> dict[str, Path]:
    """Return each phase's path by its key. A phase that is given none shares that of another with its split."""
    given = {challenge.settings.phase(name).key: Path(path) for name, path in paths.items()}
    phases = challenge.settings.phases
    found: dict[str, Path] = {}
    for key, path in given.items():
        found |= {other.key: path for other in phases.values() if other.split == phases[key].split}
    return found | given


def _open_scorers(
    challenge: Challenge,
    references: Mapping[str, Path],
    audio: Mapping[str, Path],
    engine: str,
    output: Path,
    workers: int,
) -> list[PhaseScorer]:
    scorers = []
    for key, phase in challenge.settings.phases.items():
        if phase.is_served and key in references:
            reference = load_reference(challenge, references[key])
            folder, kept = output / key, output / _OWN_FOLDER / key
            scorers.append(PhaseScorer(challenge, phase, reference, audio.get(key), engine, folder, kept, workers))
    if not scorers:
        fix = "give it for a sealed phase with `feedback: scores`, `feedback: report` or `submission: system`"
        raise SetupError(Problem("--reference", "it names no served phase", fix, code="nothing-to-serve"))
    return scorers


def _keep_signatures(ledger: Ledger, scorers: Sequence[PhaseScorer]) -> None:
    """Stop if a board would get scores that don't compare with those that it has."""
    for scorer in scorers:
        if scorer.has_outcomes and ledger.signatures.get(scorer.phase.key, scorer.signature) != scorer.signature:
            cause = "its earlier uploads were scored with another reference, cleaning or entity model"
            fix = "go on with the earlier one, and give the corrected one to `rank`, which scores every upload again"
            raise SetupError(Problem(f"The phase {scorer.phase.name}", cause, fix, code="scoring-changed"))
        ledger.signatures[scorer.phase.key] = scorer.signature


def _check_site(site: Site, competition: Competition, scorers: Sequence[PhaseScorer], ledger: Ledger) -> None:
    if site.account != competition.creator:
        cause = f"only its creator, {competition.creator}, can give it a table of results"
        raise SetupError(Problem(str(competition.address), cause, "sign in as that account", code="not-creator"))
    held_by_name = {held.phase.name.casefold(): held for held in read_holdings(site, competition)}
    on_site = [scorer for scorer in scorers if scorer.phase.name.casefold() in held_by_name]
    if not on_site:
        cause, fix = f"it has no phase {scorers[0].phase.name}", "check the address, or run `publish --update`"
        raise SetupError(Problem(str(competition.address), cause, fix, code="unknown-phase"))
    for scorer in on_site:
        held = held_by_name[scorer.phase.name.casefold()]
        if not held.was_unsealed and "reference_data" in held.digests:
            check_reference(held.phase, held.digests["reference_data"], scorer.public_files)
            own_dataset(site, held.phase, ledger, site.now())


@contextmanager
def _only_one(folder: Path) -> Iterator[None]:
    folder.mkdir(parents=True, exist_ok=True)
    try:
        held = filelock.FileLock(folder / "lock").acquire(blocking=False)
    except filelock.Timeout:
        cause, fix = "another `serve` is using it", "leave that one running, or stop it first"
        raise SetupError(Problem(str(folder.parent), cause, fix, code="already-serving")) from None
    with held:
        yield


def _wait_for_news(rounds: Rounds) -> None:
    waited, longest = 0.0, min(_QUIET_SECONDS, rounds.seconds_to_next_date())
    while True:
        step = min(_IDLE_SECONDS, longest - waited)
        connection.pause(step)
        waited += step
        if waited >= longest or rounds.has_news():
            return


def _is_passing(error: SiteError) -> bool:
    return error.may_have_happened or error.http_status in (None, 429) or (error.http_status or 0) >= 500


def _run(rounds: Rounds, once: bool, show: Callable[[str], None]) -> Served:
    faults, stalled, last_summary = 0, 0, ""
    while True:
        try:
            steps = rounds.steps
            rounds.run_round()
            served = Served(rounds.uploads(), bool(rounds.faults))
            if not once and served.summary != last_summary:
                show(last_summary := served.summary)
            faults = 0
            if rounds.steps > steps:
                stalled = 0
            if rounds.steps > steps or (rounds.is_busy() and stalled < _QUIET_SECONDS):
                connection.pause(_BUSY_SECONDS)
                stalled += _BUSY_SECONDS
            elif once:
                return served
            else:
                _wait_for_news(rounds)
        except SiteError as error:
            faults += 1
            if not _is_passing(error) or (once and faults >= _FAULTS_IN_A_ROW):
                raise
            seconds = min(_IDLE_SECONDS * faults, _QUIET_SECONDS)
            show(printable(f"{error.problems[0].file}: {error.problems[0].cause}. Trying again in {seconds} s."))
            connection.pause(seconds)


def serve(
    challenge: ChallengeName,
    competition: str,
    *,
    reference: Mapping[str, PathName],
    output: PathName,
    audio: Mapping[str, PathName] | None = None,
    engine: str = "docker",
    once: bool = False,
    ner_model: PathName | None = None,
    workers: int = 1,
    show: Callable[[str], None] = lambda message: None,
    sign_in: AskSignIn | None = None,
) -> Served:
    """Score the uploads to a competition's served phases here, and put what each phase's `feedback` allows on the site.

    `reference` and `audio` are by phase, and phases of one split share them. The uploads are kept in `output`/PHASE,
    for `rank`. `show` is given a line for each step. It runs until it is stopped, unless `once` is set: then it handles
    what waits, and returns. It needs the account that created the competition.
    """
    if isinstance(challenge, str | Path):
        check_order(challenge, "the challenge")
    check_engine_name(engine)
    address = competition_address(competition)
    opened, own_folder = open_challenge(challenge, ner_model=ner_model), Path(output, _OWN_FOLDER)
    references, recordings = _by_split(opened, reference), _by_split(opened, audio or {})
    scorers = _open_scorers(opened, references, recordings, engine, Path(output), workers)
    with _only_one(own_folder), Site(address.site, sign_in) as site:
        ledger = open_ledger(own_folder, str(address))
        rounds = Rounds(site, address, opened, scorers, ledger, own_folder, show)
        _check_site(site, rounds.competition, scorers, ledger)
        _keep_signatures(ledger, scorers)
        for scorer in scorers:
            show(printable(f"Serving the phase {scorer.phase.name}, with `feedback: {scorer.phase.feedback}`."))
        return _run(rounds, once, show)

"""`publish`: create a competition from a bundle, or bring one up to date with it."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from speechboard.core.pages.display import Block, Displayed
from speechboard.core.pages.grid import Grid
from speechboard.core.paths import PathName
from speechboard.core.problems import Problem, SetupError
from speechboard.core.progress import Progress, silent
from speechboard.organiser.site.built_bundle import BuiltBundle, read_bundle, without_kits
from speechboard.organiser.site.holdings import label_new_competition
from speechboard.organiser.site.stale_rows import renew
from speechboard.organiser.site.update import (
    Change,
    apply_update,
    find_accounts,
    kit_notes,
    phase_summary,
    plan_update,
    serving_notes,
)
from speechboard.team.site import competitions, connection
from speechboard.team.site.competitions import Competition
from speechboard.team.site.connection import AskSignIn, CompetitionAddress, Site, competition_address, site_address

_POLL_SECONDS, _MOST_POLLS = 2, 300


@dataclass(frozen=True)
class Published(Displayed):
    """What `publish` did or, without consent, would do."""

    address: str  # empty if no competition was created
    changes: tuple[Change, ...]
    notes: tuple[str, ...]
    done: bool = False  # the plan was carried out
    is_public: bool = False
    secret_address: str = field(default="", repr=False)  # lets others into an unpublished competition
    leaves_files: bool = False  # programs or references differ, which only the creator can replace
    rescored: tuple[str, ...] = ()  # what became of the stale rows

    @property
    def summary(self) -> Grid:
        """The changes as a table."""
        return Grid("", ("What", "Change"), [(change.what, change.how) for change in self.changes])

    def __str__(self) -> str:
        if not self.done:
            return "Nothing was changed."
        state = "is updated, apart from its programs and references" if self.leaves_files else "matches the bundle"
        return f"{self.address} {state}, and is {'public' if self.is_public else 'unpublished'}."

    def blocks(self) -> list[Block]:
        return [*([self.summary] if self.changes else []), *self.notes, *self.rescored, str(self)]


Consent = Callable[[Published], bool]


def _finished(plan: Published, competition: Competition) -> Published:
    address = competition.address
    secret_address = f"{address}?secret_key={address.secret_key}"
    return replace(
        plan, address=str(address), done=True, is_public=competition.is_published, secret_address=secret_address
    )


def _creation_plan(site: Site, built: BuiltBundle, public: bool, coorganisers: list[str]) -> Published:
    changes = [
        Change("New competition", f"{built.title}, on {site.url}, owned by {site.account}"),
        Change("Visibility", "public" if public else "unpublished"),
        Change("Teams", "approved automatically" if built.approves_automatically else "wait for your approval"),
        Change("Image", built.docker_image),
    ]
    if coorganisers:
        changes.append(Change("Co-organisers", ", ".join(coorganisers)))
    changes += [Change(f"Phase {phase.name}", phase_summary(phase)) for phase in built.phases]
    notes = []
    for own in site.get_all("competitions/", {"mine": "true"}):
        if own["title"] == built.title:
            address = CompetitionAddress(site.url, own["id"])
            notes.append(f"Your competition {address} has the same title. To change that one, use --update.")
    return Published("", tuple(changes), tuple(notes))


def _wait_for_competition(site: Site, status_id: int | None) -> CompetitionAddress:
    for _ in range(_MOST_POLLS):
        state = site.get(f"competitions/{status_id}/creation_status/")
        if state["status"] == "Finished":
            return CompetitionAddress(site.url, state["resulting_competition"])
        if state["status"] == "Failed":
            cause = f"it couldn't unpack the bundle ({state['details']})"
            raise SetupError(
                Problem(site.url, cause, "correct that, and build the bundle again", code="unpacking-failed")
            )
        connection.pause(_POLL_SECONDS)
    fix = "look under Benchmarks, Management on the site before you publish again, which would make a second one"
    raise SetupError(Problem(site.url, "it has the bundle, and is still unpacking it", fix, code="still-unpacking"))


def _create(site: Site, built: BuiltBundle, public: bool, consent: Consent, progress: Progress) -> Published:
    now = site.now()
    ids, notes = find_accounts(site, [name for name in built.organisers if name != site.account])
    plan = _creation_plan(site, built, public, list(ids))
    plan = replace(plan, notes=(*plan.notes, *notes, *kit_notes(built.phases, now), *serving_notes(built.phases, now)))
    if not consent(plan):
        return plan
    data = without_kits(built, [phase.key for phase in built.phases if phase.withholds_kit(now)])
    dataset = site.upload("competition_bundle", "bundle.zip", data, progress)
    address = _wait_for_competition(site, dataset.status_id)
    settings: dict[str, Any] = {"published": True} if public else {}
    if any(phase.holds_uploads(now) for phase in built.phases):
        settings["auto_run_submissions"] = False
    if ids:
        settings["collaborators"] = list(ids.values())
    try:
        if settings:
            competitions.update(site, address, settings=settings)
        competition = competitions.read(site, address)
        label_new_competition(site, competition, built)
        return _finished(plan, competition)
    except SetupError as error:
        created = Problem(
            str(address), "it was created before that", "finish with --update and this address", code="already-created"
        )
        raise SetupError(*error.problems, created) from None


def _update(
    site: Site,
    address: CompetitionAddress,
    built: BuiltBundle,
    public: bool,
    rescore: bool,
    consent: Consent,
    progress: Progress,
) -> Published:
    competition = competitions.read(site, address)
    update = plan_update(site, competition, built, public, rescore)
    plan = Published(str(address), tuple(update.changes), tuple(update.notes), is_public=competition.is_published)
    plan = replace(plan, leaves_files=update.leaves_files)
    if not plan.changes:
        return _finished(plan, competition)
    if not consent(plan):
        return plan
    apply_update(site, competition, update, progress)
    rescored: list[str] = []
    for stale in update.renewals:
        rescored += renew(site, stale, progress)
    return _finished(replace(plan, rescored=tuple(rescored)), competitions.read(site, address))


def publish(
    bundle: PathName,
    *,
    url: str | None = None,
    update: str | None = None,
    public: bool = False,
    rescore: bool = False,
    yes: bool = False,
    show: Callable[[Published], None] | None = None,
    confirm: Callable[[str], bool] | None = None,
    sign_in: AskSignIn | None = None,
    progress: Progress = silent,
) -> Published:
    """Create a competition on the site at `url`, or change the one at `update` where it differs from the bundle.

    `show` is given the plan, and `confirm` a question. Without `yes` or a yes from `confirm`, nothing is changed, and
    the result is the plan. A competition stays unpublished until `public` is true. `rescore` renews the rows that a
    live phase scored with an earlier reference or program.
    """
    if bool(url) == bool(update):
        fix = "give --url and the site's address for a new competition, or --update and a competition's address"
        raise SetupError(
            Problem("publish", "it needs exactly one of --url and --update", fix, code="conflicting-options")
        )
    if rescore and not update:
        raise SetupError(
            Problem("--rescore", "a new competition has no rows", "give it with --update", code="conflicting-options")
        )
    address = competition_address(update) if update else None
    site_url = address.site if address else site_address(url or "")
    built = read_bundle(Path(bundle))

    def consent(plan: Published) -> bool:
        if show:
            show(plan)
        question = f"Make these changes to {address}?" if address else "Create this competition?"
        return yes or (confirm is not None and confirm(question))

    with Site(site_url, sign_in) as site:
        if address:
            return _update(site, address, built, public, rescore, consent, progress)
        return _create(site, built, public, consent, progress)

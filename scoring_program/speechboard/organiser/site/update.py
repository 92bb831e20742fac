"""`publish --update`: how a competition differs from a bundle, and carrying that plan out.

After a fault, a new plan holds just what is left to do.
"""

import base64
import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any

from speechboard.core.files.archive import zip_bytes
from speechboard.core.problems import Problem, SetupError, shorten, some
from speechboard.core.progress import Progress
from speechboard.organiser.bundle.pages import RESULTS, without_sealing
from speechboard.organiser.site.built_bundle import KIT, TASK_DATA, BuiltBundle, BundledPhase
from speechboard.organiser.site.hold import queued_uploads, set_holding
from speechboard.organiser.site.holdings import HeldPhase, change_task, read_holdings
from speechboard.organiser.site.stale_rows import StaleRows, description_after_a_change, find_stale_rows
from speechboard.team.site import competitions
from speechboard.team.site.competitions import Competition, Page, SitePhase
from speechboard.team.site.connection import CompetitionAddress, Site
from speechboard.team.site.marks import saved_rule


def _from_own_competitions(site: Site) -> dict[str, int]:
    ids: dict[str, int] = {}
    for own in site.get_all("competitions/", {"mine": "true"}):
        ids |= competitions.read(site, CompetitionAddress(site.url, own["id"])).collaborator_ids
    return ids


def _from_search(site: Site, accounts: Collection[str]) -> dict[str, int]:
    ids: dict[str, int] = {}
    for account in accounts:
        if answer := site.get_with_cookie("/api/user_lookup/", {"q": account}):
            ids |= {person["username"]: person["id"] for person in json.loads(answer.content)["results"]}
    return ids


def find_accounts(site: Site, accounts: Collection[str]) -> tuple[dict[str, int], list[str]]:
    """Return the ids of the accounts that can be found, and a note on the others.

    The site's search needs a password. A token finds those who already share a competition with the signed-in account.
    """
    if not accounts:
        return {}, []
    known = _from_search(site, accounts) if site.has_password else {}
    if any(account not in known for account in accounts):
        known |= _from_own_competitions(site)
    found = {account: known[account] for account in accounts if account in known}
    missing = ", ".join(account for account in accounts if account not in known)
    if not missing:
        return found, []
    if site.has_password:
        reason = "The site's search doesn't show these accounts. Check the spelling"
    else:
        reason = (
            "The site looks up accounts only after a sign-in with a password. "
            "Run --update once with CODABENCH_USERNAME and CODABENCH_PASSWORD"
        )
    return found, [f"Not made co-organisers: {missing}. {reason}, or add them in the site's editor."]


@dataclass(frozen=True)
class Change:
    """One line of a plan."""

    what: str
    how: str


@dataclass(frozen=True)
class PhaseUpdate:
    """What to send for one phase."""

    held: HeldPhase
    bundled: BundledPhase
    settings: Mapping[str, Any]  # by the site's keys
    kinds: Sequence[str]  # of the datasets to upload

    @property
    def changes_scores(self) -> bool:
        """Tell whether the scores that earlier uploads got become stale."""
        return not self.bundled.is_sealed and ("reference_data" in self.kinds or "scoring_program" in self.kinds)


@dataclass
class Update:
    """A plan in words, and what to send to carry it out."""

    now: datetime  # by the site's clock
    leaves_files: bool  # they differ, and this account may not replace them
    changes: list[Change] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    settings: dict[str, Any] = field(default_factory=dict)
    pages: list[Page] | None = None
    columns: dict[str, dict[str, Any]] = field(default_factory=dict)
    phases: list[PhaseUpdate] = field(default_factory=list)
    new_phases: list[BundledPhase] = field(default_factory=list)
    renewals: list[StaleRows] = field(default_factory=list)
    holds_uploads: bool | None = None  # none to leave the switch as it is

    def differences(self, owner: str, fields: list[tuple[str, str, object, object]]) -> dict[str, Any]:
        """Add a change for each field that differs, given as its label, site's key, old value and new value.

        Return the new values by key.
        """
        changed = {}
        for label, key, old, new in fields:
            if old != new:
                self.changes.append(Change(f"{owner}{label}", f"{_shown(old)} → {_shown(new)}"))
                changed[key] = new.isoformat() if isinstance(new, datetime) else new
        return changed


def _shown(value: object) -> str:
    if isinstance(value, datetime):
        return f"{value.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "none" if value in (None, "") else shorten(str(value), 140)


def phase_summary(phase: BundledPhase) -> str:
    """Say when a phase runs, and what of its reference is uploaded."""
    period = f"{_shown(phase.start)} to {_shown(phase.end)}" if phase.end else f"from {_shown(phase.start)}"
    return f"{period}; {'sealed: ids only' if phase.is_sealed else 'live: its texts are uploaded'}"


def kit_notes(phases: Sequence[BundledPhase], now: datetime) -> list[str]:
    """Say which kits stay off the site for now, and when to put them up."""
    notes = []
    for phase in phases:
        if phase.withholds_kit(now):
            when = f"Run `publish --update` when it opens, at {_shown(phase.start)}."
            notes.append(f"The kit of {phase.name} names its items, so it stays off the site for now. {when}")
    return notes


def serving_notes(phases: Sequence[BundledPhase], now: datetime) -> list[str]:
    """Say which phases need `serve`."""
    notes = []
    for phase in phases:
        if phase.is_served and (phase.end is None or now <= phase.end):
            notes.append(f"Keep `speechboard serve` running while {phase.name} is open: its uploads wait for it.")
    return notes


def _lines(text: str) -> list[str]:
    """The site trims a text's ends, and its editor may change the line ends."""
    return text.strip().splitlines()


def _text_change(old: str, new: str) -> str:
    old_lines, new_lines = set(_lines(old)), set(_lines(new))
    return f"replaced (lines added: {len(new_lines - old_lines)}, removed: {len(old_lines - new_lines)})"


def _differing(held: HeldPhase, new: BundledPhase, kinds: Sequence[str]) -> list[str]:
    return [kind for kind in kinds if held.digests.get(kind) != new.label(kind).digest]


def _task_changes(held: HeldPhase, new: BundledPhase) -> list[str]:
    """List the task's datasets to replace. An unsealed phase keeps its own."""
    return [] if held.was_unsealed else _differing(held, new, TASK_DATA)


def _plan_organisers(update: Update, site: Site, competition: Competition, built: BuiltBundle) -> None:
    ids, notes = find_accounts(site, [name for name in built.organisers if name not in competition.organisers])
    update.notes += notes
    if ids:
        update.changes.append(Change("New co-organisers", ", ".join(ids)))
        update.settings["collaborators"] = [*competition.collaborator_ids.values(), *ids.values()]


def _plan_settings(update: Update, site: Site, competition: Competition, built: BuiltBundle, public: bool) -> None:
    # A program may need its own image, so the two change together.
    image = competition.docker_image if update.leaves_files else built.docker_image
    automatic = (competition.approves_automatically, built.approves_automatically)
    update.settings = update.differences(
        "",
        [
            ("Title", "title", competition.title, built.title),
            ("Description", "description", competition.description.strip(), built.description.strip()),
            ("Contact", "contact_email", competition.contact_email, built.contact_email),
            ("Image", "docker_image", competition.docker_image, image),
            ("Teams are approved automatically", "registration_auto_approve", *automatic),
            ("Public", "published", competition.is_published, competition.is_published or public),
        ],
    )
    if _lines(competition.terms) != _lines(built.terms):
        update.changes.append(Change("Terms", _text_change(competition.terms, built.terms)))
        update.settings["terms"] = built.terms
    if not competition.logo_url or site.download(competition.logo_url) != built.logo:
        update.changes.append(Change("Logo", "replaced"))
        logo = {"file_name": built.logo_name, "data": base64.b64encode(built.logo).decode()}
        update.settings["logo"] = json.dumps(logo)


def _bundled_pages(built: BuiltBundle, unsealed_keys: Collection[str]) -> list[Page]:
    """Return the bundle's pages as `unseal` would leave them."""
    if not unsealed_keys:
        return list(built.pages)
    pages = [page for page in built.pages if page.title != RESULTS]
    if any(phase.is_sealed and phase.end and phase.key not in unsealed_keys for phase in built.phases):
        return pages
    pages = [replace(page, content=without_sealing(page.content)) for page in pages]
    return [page for page in pages if page.content.strip()]


def _plan_pages(update: Update, competition: Competition, bundled: Sequence[Page]) -> None:
    earlier_changes = len(update.changes)
    pages = list(competition.pages)
    own_places = []
    for page in bundled:
        place = next((index for index, held in enumerate(pages) if held.title == page.title), len(pages))
        own_places.append(place)
        if place == len(pages):
            update.changes.append(Change(f"Page {page.title}", "added"))
            pages.append(page)
        elif _lines(pages[place].content) != _lines(page.content):
            update.changes.append(Change(f"Page {page.title}", _text_change(pages[place].content, page.content)))
            pages[place] = replace(pages[place], content=page.content)
    # The bundle's pages take its order among themselves, and any other page keeps its place.
    ordered = list(pages)
    for new_place, place in zip(sorted(own_places), own_places, strict=True):
        ordered[new_place] = pages[place]
    if ordered != pages:
        update.changes.append(Change("Order of the pages", ", ".join(page.title for page in ordered)))
    if len(update.changes) > earlier_changes:
        update.pages = ordered
    if others := [page.title for place, page in enumerate(pages) if place not in own_places]:
        update.notes.append(f"These pages are only on the site, and are kept: {some(others, 20)}.")


def _plan_columns(update: Update, competition: Competition, built: BuiltBundle) -> None:
    board = competition.leaderboard
    held = {column.key: column for column in board.columns} if board else {}
    if held.keys() != {column.key for column in built.columns}:
        keys = some(sorted(held.keys() ^ {column.key for column in built.columns}))
        cause = f"its leaderboard and the bundle's have different columns ({keys}), and rows would lose or lack scores"
        raise SetupError(
            Problem(
                str(competition.address), cause, "keep the tasks, or publish a new competition", code="columns-differ"
            )
        )
    for index, column in enumerate(built.columns):
        old = held[column.key]
        sortings = ["desc" if each.is_descending else "asc" for each in (old, column)]
        fields: list[tuple[str, str, object, object]] = [
            ("title", "title", old.title, column.title),
            ("place", "index", old.index, index),
            ("sorting", "sorting", sortings[0], sortings[1]),
            ("decimals", "precision", old.precision, column.precision),
        ]
        if changed := update.differences(f"Column {column.key}: ", fields):
            update.columns[column.key] = changed


def _check_same_dates(old: SitePhase, new: BundledPhase) -> None:
    """Stop if an unsealed phase would move. If it opened again, an upload would put placeholders over final scores."""
    problems = []
    for edge, held, bundled in (("start", old.start, new.start), ("end", old.end, new.end)):
        if held != bundled:
            cause = f"it has been unsealed, so its {edge} can't move from {_shown(held)} to {_shown(bundled)}"
            fix = f"put the site's `{edge}` in the challenge file and run `bundle` again; for more uploads, add a phase"
            problems.append(Problem(f"The phase {old.name}", cause, fix, code="already-unsealed"))
    if problems:
        raise SetupError(*problems)


def _dataset_change(held: HeldPhase, kind: str) -> Change:
    how = "replaced" if kind in held.digests else "replaced, since what the site holds can't be compared"
    return Change(f"Phase {held.phase.name}: {kind.replace('_', ' ')}", how if kind in held.datasets else "added")


def _plan_phase(update: Update, held: HeldPhase, new: BundledPhase) -> None:
    old, owner = held.phase, f"Phase {held.phase.name}: "
    fields: list[tuple[str, str, object, object]] = [
        ("name", "name", old.name, new.name),
        ("uploads", "max_submissions_per_person", old.max_in_total, new.max_in_total),
        ("uploads a day", "max_submissions_per_day", old.max_per_day, new.max_per_day),
        ("seconds for a run", "execution_time_limit", old.time_limit, new.time_limit),
    ]
    if held.was_unsealed:
        _check_same_dates(old, new)
        update.notes.append(f"The phase {old.name} has been unsealed, and stays so.")
    else:
        fields.append(("start", "start", old.start, new.start))
        fields.append(("end", "end", old.end, new.end))
        fields.append(("description", "description", old.description, new.description))
        fields.append(("hides its output", "hide_output", old.hide_output, new.is_sealed))
    settings = update.differences(owner, fields)
    if settings:
        settings["has_max_submissions"] = True
    if held.is_sealed and not new.is_sealed:
        cause = "it is sealed on the site, and the bundle would upload its texts"
        fix = "keep it sealed, and use `speechboard unseal` after the deadline; for live scores, add a later phase"
        raise SetupError(Problem(f"The phase {old.name}", cause, fix, code="sealed-leak"))
    kinds = [] if update.leaves_files else _task_changes(held, new)
    if new.withholds_kit(update.now):
        if old.kit:
            update.changes.append(Change(f"{owner}starting kit", "taken down until the phase opens"))
            settings[KIT] = None
    elif not (update.leaves_files and old.kit):
        kinds += _differing(held, new, [KIT])
    update.changes += [_dataset_change(held, kind) for kind in kinds]
    update.phases.append(PhaseUpdate(held, new, settings, kinds))


def _plan_stale_rows(update: Update, site: Site, is_creator: bool, rescore: bool) -> None:
    for each in update.phases:
        phase = each.held.phase
        if each.bundled.is_sealed:
            continue
        stale = find_stale_rows(site, phase, each.bundled, each.changes_scores, is_creator)
        if stale and rescore:
            update.changes.append(Change(f"Phase {phase.name}: stale scores", f"{stale}; {stale.method}"))
            update.renewals.append(stale)
        elif stale:
            update.notes.append(f"{phase.name} has stale scores, from an earlier reference or program, in {stale}.")
            update.notes.append(f"With --rescore they are {stale.method}.")


def _plan_holding(update: Update, competition: Competition, built: BuiltBundle) -> None:
    """An organiser's own use of the switch, in a competition that serves nothing, is left alone."""
    should_hold = any(phase.holds_uploads(update.now) for phase in built.phases)
    may_change = any(phase.is_served for phase in built.phases) and not update.leaves_files
    if may_change and should_hold != competition.holds_uploads:
        update.changes.append(Change("Uploads", "wait for `serve`" if should_hold else "run at once"))
        update.holds_uploads = should_hold


def _starts_with(built: BuiltBundle, held_phases: Sequence[HeldPhase]) -> bool:
    """Tell whether the bundle starts with the site's phases. One whose key is unknown must keep its name."""
    if len(built.phases) < len(held_phases):
        return False
    pairs = zip(held_phases, built.phases, strict=False)
    return all(held.key == new.key if held.key else held.phase.name == new.name for held, new in pairs)


def plan_update(site: Site, competition: Competition, built: BuiltBundle, public: bool, rescore: bool) -> Update:
    """Compare a competition with a bundle. Refuse a difference that would cost uploads or scores."""
    address = str(competition.address)
    competition.require_organiser(site.account)
    if saved_rule(competition.pages):
        raise SetupError(
            Problem(
                address,
                "a run of `unseal` on it was cut short",
                "run `speechboard unseal` again",
                code="unseal-unfinished",
            )
        )
    held_phases = read_holdings(site, competition)
    if not _starts_with(built, held_phases):
        names = some(phase.name for phase in competition.phases)
        cause = f"the bundle doesn't start with its phases ({names}), and a phase can't go without its uploads"
        fix = "build the bundle with a --reference for each of them, under the same keys; add new phases at the end"
        raise SetupError(Problem(address, cause, fix, code="phases-differ"))
    pairs = list(zip(held_phases, built.phases, strict=False))
    new_phases = list(built.phases[len(held_phases) :])
    is_creator = site.account == competition.creator
    files_differ = bool(new_phases) or any(_task_changes(held, new) for held, new in pairs)
    update = Update(site.now(), leaves_files=files_differ and not is_creator)
    if update.leaves_files and rescore:
        cause = "the bundle has other programs or references than the site, so rows would not get its scores"
        raise SetupError(
            Problem(address, cause, f"have {competition.creator}, who created it, run this", code="not-creator")
        )
    if update.leaves_files:
        who = f"Only {competition.creator}, who created it, can change those"
        update.notes.append(f"The bundle has other programs, references or phases than the site. {who}.")
        update.notes.append("They stay as they are, and so do the image and the kits that are up.")
    else:
        update.new_phases = new_phases
    _plan_settings(update, site, competition, built, public)
    _plan_organisers(update, site, competition, built)
    unsealed_keys = [new.key for held, new in pairs if held.was_unsealed]
    _plan_pages(update, competition, _bundled_pages(built, unsealed_keys))
    _plan_columns(update, competition, built)
    for held, new in pairs:
        _plan_phase(update, held, new)
    update.changes += [Change(f"New phase {phase.name}", phase_summary(phase)) for phase in update.new_phases]
    update.notes += kit_notes(built.phases, update.now) + serving_notes(built.phases, update.now)
    _plan_holding(update, competition, built)
    _plan_stale_rows(update, site, is_creator, rescore)
    return update


class _Uploader:
    """Uploads a phase's datasets. A program that several phases share is sent once."""

    def __init__(self, site: Site, progress: Progress) -> None:
        self._site, self._progress = site, progress
        self._keys: dict[tuple[str, str], str] = {}

    def key_of(self, phase: BundledPhase, kind: str) -> str:
        label = phase.label(kind)
        content = (kind, label.digest)
        if content not in self._keys:
            data = zip_bytes(phase.datasets[kind])
            self._keys[content] = self._site.upload(kind, f"{kind}.zip", data, self._progress, label.new_name(kind)).key
        return self._keys[content]


def _change_task(site: Site, update: PhaseUpdate, new_keys: dict[str, str]) -> None:
    phase = update.held.phase
    body = dict(new_keys)
    if update.changes_scores:
        body["description"] = description_after_a_change(site, phase, update.bundled.description)
    change_task(site, phase, body)


def _new_phase(site: Site, phase: BundledPhase, uploader: _Uploader, now: datetime) -> dict[str, Any]:
    keys = {kind: uploader.key_of(phase, kind) for kind in TASK_DATA}
    task = site.write("POST", "tasks/", {"name": phase.name, "description": phase.description, **keys})
    return {
        "name": phase.name,
        "description": phase.description,
        "start": phase.start.isoformat(),
        "end": phase.end.isoformat() if phase.end else None,
        "status": "Next",  # required, though the site works it out from the dates
        "hide_output": phase.is_sealed,
        "hide_prediction_output": False,
        "hide_score_output": False,
        "execution_time_limit": phase.time_limit,
        "has_max_submissions": True,
        "max_submissions_per_day": phase.max_per_day,
        "max_submissions_per_person": phase.max_in_total,
        "tasks": [{"task": task["key"], "order_index": 0}],
        "starting_kit": None if phase.withholds_kit(now) else {"value": uploader.key_of(phase, KIT)},
        "public_data": None,
    }


def apply_update(site: Site, competition: Competition, update: Update, progress: Progress) -> None:
    """Upload every changed file first, and then switch the competition and its tasks to them."""
    phases: dict[int, dict[str, Any]] = {}
    tasks: list[tuple[PhaseUpdate, dict[str, str]]] = []
    uploader = _Uploader(site, progress)
    for each in update.phases:
        settings = dict(each.settings)
        keys = {kind: uploader.key_of(each.bundled, kind) for kind in each.kinds}
        if KIT in keys:
            settings[KIT] = {"value": keys.pop(KIT)}
        if settings:
            phases[each.held.phase.id] = settings
        if keys:
            tasks.append((each, keys))
    new_phases = [_new_phase(site, phase, uploader, update.now) for phase in update.new_phases]
    if update.pages is not None and competitions.read(site, competition.address).pages != competition.pages:
        cause = "its pages were edited after the plan was made, so nothing was changed"
        raise SetupError(Problem(str(competition.address), cause, "run the command again", code="pages-edited"))
    if update.settings or update.pages is not None or phases or update.columns or new_phases:
        competitions.update(
            site,
            competition.address,
            settings=update.settings,
            pages=update.pages,
            phases=phases,
            columns=update.columns,
            new_phases=new_phases,
        )
    for each, keys in tasks:
        _change_task(site, each, keys)
    # If the site began to hold now, `serve` would run the uploads in the queue twice.
    # So with any there, it is left to `serve` to begin holding, since that notes which they are.
    if update.holds_uploads is False or (update.holds_uploads and not queued_uploads(site, competition.address)):
        set_holding(site, competition.address, bool(update.holds_uploads))

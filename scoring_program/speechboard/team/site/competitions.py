"""A competition as the site holds it: reading it, finding a phase, and changing it.

The site takes pages, phases and the leaderboard only as whole lists, and drops what a request leaves out. So `update`
reads the competition afresh, and sends everything else back as it was.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from speechboard.core.problems import Problem, SetupError
from speechboard.team.site.connection import CompetitionAddress, Site, SiteError


@dataclass(frozen=True)
class Page:
    """One of a competition's pages."""

    title: str
    content: str  # Markdown
    id: int | None = None  # none for a page that is yet to be added


@dataclass(frozen=True)
class SiteDataset:
    """A zip that the site holds."""

    id: int
    key: str
    kind: str  # such as scoring_program
    name: str

    @property
    def is_from_first_bundle(self) -> bool:
        """Tell whether it still has the name that the site gives when it unpacks a bundle."""
        return self.name.startswith(f"{self.kind} @ ")


@dataclass(frozen=True)
class SiteTask:
    """The programs and data that score a phase."""

    id: int
    key: str
    name: str
    datasets: tuple[SiteDataset, ...]  # those that the site shows to this account


@dataclass(frozen=True)
class SitePhase:
    """A phase, with the quota that the signed-in account has used."""

    id: int
    index: int
    name: str
    description: str
    start: datetime
    end: datetime | None
    status: str  # Previous, Current or Next
    hide_output: bool
    time_limit: int  # seconds
    max_per_day: int | None  # none without a limit
    max_in_total: int | None
    used_today: int
    used_in_total: int
    kit: SiteDataset | None
    tasks: tuple[SiteTask, ...]

    @property
    def is_open(self) -> bool:
        """Tell whether the phase takes uploads now, by the site's clock."""
        return self.status == "Current"


@dataclass(frozen=True)
class SiteColumn:
    """A column of the leaderboard."""

    id: int
    index: int
    key: str
    title: str
    is_descending: bool
    precision: int
    is_hidden: bool


@dataclass(frozen=True)
class Leaderboard:
    """The one leaderboard that all phases share."""

    id: int
    rule: str  # which uploads are on it, such as Force_Last
    primary_index: int
    columns: tuple[SiteColumn, ...]


@dataclass(frozen=True)
class Competition:
    """A competition as the signed-in account sees it."""

    address: CompetitionAddress
    title: str
    description: str
    contact_email: str
    logo_url: str
    terms: str
    docker_image: str
    is_published: bool
    approves_automatically: bool
    participant_status: str | None  # none if the account hasn't registered
    creator: str
    collaborator_ids: Mapping[str, int]  # by account
    pages: tuple[Page, ...]
    phases: tuple[SitePhase, ...]
    leaderboard: Leaderboard | None  # none if it is hidden from this account
    holds_uploads: bool = False  # until an organiser has each one run

    @property
    def organisers(self) -> tuple[str, ...]:
        """List the accounts that may change the competition."""
        return (self.creator, *self.collaborator_ids)

    def phase(self, name: str) -> SitePhase:
        """Find a phase by its name, or by a key that starts just one name, as `dev` starts Development."""
        wanted = name.strip().casefold()
        found = [phase for phase in self.phases if phase.name.strip().casefold() == wanted]
        if wanted and not found:
            found = [phase for phase in self.phases if phase.name.casefold().startswith(wanted)]
        if len(found) == 1:
            return found[0]
        cause = f"several phases match {name!r}" if found else f"it has no phase {name!r}"
        names = ", ".join(phase.name for phase in self.phases)
        raise SetupError(Problem(str(self.address), cause, f"name one of its phases: {names}", code="unknown-phase"))

    def require_organiser(self, account: str) -> None:
        """Stop unless the account is the creator or a collaborator."""
        if account not in self.organisers:
            fix = f"sign in as {self.creator}, or have that account add yours as a collaborator"
            raise SetupError(
                Problem(str(self.address), f"{account} is not one of its organisers", fix, code="not-organiser")
            )


def _by_index(items: Sequence[Any]) -> list[Any]:
    return sorted(items, key=lambda item: item["index"])


def read_dataset(dataset: Any) -> SiteDataset:
    """Read the site's description of a dataset."""
    return SiteDataset(dataset["id"], dataset["key"], dataset["type"], dataset["name"] or "")


def _task(task: Any) -> SiteTask:
    datasets = tuple(read_dataset(dataset) for dataset in task.get("public_datasets", ()))
    return SiteTask(task["id"], task["key"], task["name"], datasets)


def _phase(phase: Any) -> SitePhase:
    has_limits = phase["has_max_submissions"]
    return SitePhase(
        id=phase["id"],
        index=phase["index"],
        name=phase["name"],
        description=phase["description"] or "",
        start=datetime.fromisoformat(phase["start"]),
        end=datetime.fromisoformat(phase["end"]) if phase["end"] else None,
        status=phase["status"],
        hide_output=phase["hide_output"],
        time_limit=phase["execution_time_limit"],
        max_per_day=(phase["max_submissions_per_day"] or None) if has_limits else None,
        max_in_total=(phase["max_submissions_per_person"] or None) if has_limits else None,
        used_today=phase["used_submissions_per_day"],
        used_in_total=phase["used_submissions_per_person"],
        kit=read_dataset(phase["starting_kit"]) if phase["starting_kit"] else None,
        tasks=tuple(_task(task) for task in phase["tasks"]),
    )


def _column(column: Any) -> SiteColumn:
    return SiteColumn(
        id=column["id"],
        index=column["index"],
        key=column["key"],
        title=column["title"],
        is_descending=column["sorting"] == "desc",
        precision=column["precision"],
        is_hidden=column["hidden"],
    )


def _leaderboard(board: Any) -> Leaderboard:
    columns = tuple(_column(column) for column in _by_index(board["columns"]))
    return Leaderboard(board["id"], board["submission_rule"], board["primary_index"], columns)


def _get(site: Site, address: CompetitionAddress) -> Any:
    parameters = {"secret_key": address.secret_key} if address.secret_key else None
    try:
        return site.get(f"competitions/{address.id}/", parameters)
    except SiteError as error:
        if error.http_status != 404:
            raise
        fix = "check the number; if the competition is unpublished, use its secret address"
        raise SetupError(
            Problem(str(address), f"{site.account} can see no such competition", fix, code="unknown-competition")
        ) from None


def read(site: Site, address: CompetitionAddress) -> Competition:
    """Read a competition. The result's address has the secret key if the account may see it."""
    found = _get(site, address)
    return Competition(
        address=CompetitionAddress(address.site, address.id, found.get("secret_key") or address.secret_key),
        title=found["title"],
        description=found["description"] or "",
        contact_email=found.get("contact_email") or "",
        logo_url=found.get("logo") or "",
        terms=found["terms"] or "",
        docker_image=found["docker_image"],
        is_published=found["published"],
        approves_automatically=found["registration_auto_approve"],
        participant_status=found.get("participant_status"),
        creator=found["created_by"],
        collaborator_ids={person["username"]: person["id"] for person in found["collaborators"]},
        pages=tuple(Page(page["title"], page["content"] or "", page["id"]) for page in _by_index(found["pages"])),
        phases=tuple(_phase(phase) for phase in _by_index(found["phases"])),
        leaderboard=_leaderboard(found["leaderboards"][0]) if found["leaderboards"] else None,
        holds_uploads=not found.get("auto_run_submissions", True),
    )


def _page_to_send(page: Page, index: int) -> dict[str, Any]:
    sent = {"title": page.title, "content": page.content, "index": index}
    if page.id is not None:
        sent["id"] = page.id
    return sent


def _phase_to_send(phase: Any, changes: Mapping[str, Any]) -> dict[str, Any]:
    # The site fails on its own description of a task, and takes only these three keys.
    tasks = [{"task": task["key"], "phase": phase["id"], "order_index": task["order_index"]} for task in phase["tasks"]]
    return {**phase, "tasks": tasks, **changes}


def update(
    site: Site,
    address: CompetitionAddress,
    *,
    settings: Mapping[str, Any] | None = None,
    pages: Sequence[Page] | None = None,
    phases: Mapping[int, Mapping[str, Any]] | None = None,
    leaderboard: Mapping[str, Any] | None = None,
    columns: Mapping[str, Mapping[str, Any]] | None = None,
    new_phases: Sequence[Mapping[str, Any]] = (),
) -> None:
    """Change a competition in one request, which the site applies whole or not at all. Uploads and rows are kept.

    Changes use the site's own keys. `settings` are plain ones, such as `title`. `phases` are by id, as in
    `{7: {"starting_kit": {"value": key}}}`, and `columns` by key. `pages` is the whole new list, in order: a page that
    is left out is deleted. `new_phases` go after the others.
    """
    current = _get(site, address)
    # The site fails without this list, and replaces it with what it gets.
    body = {"whitelist_emails": current["whitelist_emails"], **(settings or {})}
    if pages is not None:
        body["pages"] = [_page_to_send(page, index) for index, page in enumerate(pages)]
    if phases or leaderboard or columns or new_phases:
        phases, columns = phases or {}, columns or {}
        board = {**current["leaderboards"][0], **(leaderboard or {})}
        board["columns"] = [{**column, **columns.get(column["key"], {})} for column in board["columns"]]
        body["leaderboards"] = [board]
        body["phases"] = [_phase_to_send(phase, phases.get(phase["id"], {})) for phase in current["phases"]]
    if new_phases:
        first_index = max(phase["index"] for phase in current["phases"]) + 1
        body["phases"] += [{**phase, "index": index} for index, phase in enumerate(new_phases, first_index)]
        body["id"] = address.id  # where the site looks up a new phase's competition
    site.write("PATCH", f"competitions/{address.id}/", body)

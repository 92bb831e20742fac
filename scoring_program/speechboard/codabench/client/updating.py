"""Carrying out the plan of `publish --update`. After a fault, a new plan holds just what is left to do."""

from datetime import datetime
from typing import Any

from speechboard.codabench.client import competitions
from speechboard.codabench.client.bundles import KIT, TASK_DATA, BundledPhase
from speechboard.codabench.client.changes import PhaseUpdate, Update
from speechboard.codabench.client.competitions import Competition
from speechboard.codabench.client.site import Site
from speechboard.codabench.client.stale_rows import description_after_a_change
from speechboard.files.archive import zip_bytes
from speechboard.problems import Problem, SetupError
from speechboard.progress import Progress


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
    # The site clears a dataset that the request leaves out.
    body = {kind: dataset.key for kind, dataset in update.held.datasets.items() if kind != KIT} | new_keys
    if update.changes_scores:
        body["description"] = description_after_a_change(site, phase, update.bundled.description)
    site.write("PATCH", f"tasks/{phase.tasks[0].id}/", body)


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
        raise SetupError(Problem(str(competition.address), cause, "run the command again"))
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

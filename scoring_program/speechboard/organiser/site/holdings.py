"""Which programs, references and kits a competition holds, found out with a token alone."""

from collections.abc import Mapping
from dataclasses import dataclass

from speechboard.core.problems import Problem, Refused, SetupError
from speechboard.organiser.site.built_bundle import KIT, TASK_DATA, BuiltBundle, BundledPhase, parse_bundle
from speechboard.team.site.competitions import Competition, SiteDataset, SitePhase, read_dataset
from speechboard.team.site.connection import Site
from speechboard.team.site.datasets import Label, read_label
from speechboard.team.site.marks import has_results


@dataclass(frozen=True)
class HeldPhase:
    """A phase on the site, with what is known of its files."""

    phase: SitePhase
    datasets: Mapping[str, SiteDataset]  # by kind
    digests: Mapping[str, str]  # by kind, for the datasets whose content is known
    key: str | None  # in the challenge file, if it is known
    is_sealed: bool
    was_unsealed: bool


def change_task(site: Site, phase: SitePhase, changes: Mapping[str, str]) -> None:
    """Change a phase's task. The site clears a dataset that is left out, and `serve` may just have replaced one."""
    path = f"tasks/{phase.tasks[0].id}/"
    task = site.get(path)
    keys = {kind: task[kind]["key"] for kind in (*TASK_DATA, "input_data") if task[kind]}
    site.write("PATCH", path, {**keys, **changes})


def _datasets(site: Site, competition: Competition, phase: SitePhase) -> dict[str, SiteDataset]:
    if len(phase.tasks) != 1:
        cause = "it has not exactly one task, so it no longer comes from a bundle"
        raise SetupError(
            Problem(
                f"The phase {phase.name}", cause, "change this competition in the site's editor", code="not-one-task"
            )
        )
    datasets = list(phase.tasks[0].datasets)
    if site.account == competition.creator:
        # Only the creator may read the task itself. That is the surer source, and a change must send all of it back.
        task = site.get(f"tasks/{phase.tasks[0].id}/")
        datasets = [read_dataset(task[kind]) for kind in (*TASK_DATA, "input_data") if task[kind]]
    if phase.kit:
        datasets.append(phase.kit)
    return {dataset.kind: dataset for dataset in datasets}


def _first_phases(site: Site, competition: Competition) -> tuple[BundledPhase, ...]:
    """Return the phases of the bundle that the competition was created from, if the site still has it."""
    bundle = site.get(f"competitions/{competition.address.id}/get_files/").get("bundle")
    if not bundle:
        return ()
    try:
        return parse_bundle(site.download(bundle["url"]), "The first bundle").phases
    except Refused:
        return ()


def _held_phase(
    competition: Competition, phase: SitePhase, datasets: Mapping[str, SiteDataset], first: BundledPhase | None
) -> HeldPhase:
    labels: dict[str, Label] = {}
    for kind, dataset in datasets.items():
        if label := read_label(dataset.name):
            labels[kind] = label
        elif first and dataset.is_from_first_bundle and kind in first.datasets:
            labels[kind] = first.label(kind)
    digests = {kind: label.digest for kind, label in labels.items()}
    was_unsealed = has_results(competition.pages, phase)
    if reference := labels.get("reference_data"):
        return HeldPhase(phase, datasets, digests, reference.phase, reference.is_sealed, was_unsealed)
    # The reference is unknown, so any sign of sealing counts.
    is_sealed = phase.hide_output or was_unsealed or (first is not None and first.is_sealed)
    return HeldPhase(phase, datasets, digests, first.key if first else None, is_sealed, was_unsealed)


def read_holdings(site: Site, competition: Competition) -> list[HeldPhase]:
    """Read each phase's datasets from their names. Those without such a name are looked up in the first bundle."""
    by_phase = [_datasets(site, competition, phase) for phase in competition.phases]
    names = [dataset.name for datasets in by_phase for dataset in datasets.values()]
    first_phases = () if all(map(read_label, names)) else _first_phases(site, competition)
    held = []
    for index, phase in enumerate(competition.phases):
        first = first_phases[index] if index < len(first_phases) else None
        held.append(_held_phase(competition, phase, by_phase[index], first))
    return held


def label_new_competition(site: Site, competition: Competition, built: BuiltBundle) -> None:
    """Name the datasets that the site has just unpacked, so that no update has to download the bundle."""
    for phase, bundled in zip(competition.phases, built.phases, strict=True):
        for kind, dataset in _datasets(site, competition, phase).items():
            if kind in (*TASK_DATA, KIT):
                site.write("PATCH", f"datasets/{dataset.id}/", {"name": bundled.label(kind).new_name(kind)})

"""The phases of one bundle: each with its reference, and sealed or live."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from speechboard.core.challenge import Challenge, Files
from speechboard.core.counts import Options
from speechboard.core.edition import Phase
from speechboard.core.files.archive import in_memory
from speechboard.core.manifest import Manifest
from speechboard.core.paths import PACKAGE_FOLDER
from speechboard.core.pipeline import load_reference
from speechboard.core.problems import Findings, Problem, SetupError, organiser_input, some
from speechboard.core.results_table import table_file
from speechboard.core.texts import Reference
from speechboard.organiser.bundle.bundler import Bundler

_HELD_OUT_SPLIT = "test"  # as corpora call it, whatever the phases are called


@dataclass(frozen=True)
class Stage:
    """A phase as this bundle has it. With --unseal, even a sealed phase's stage is live."""

    phase: Phase
    reference: Reference  # only the ids if sealed, and never a real speaker, so nothing built from it can leak
    sealed: bool
    secrets: Mapping[str, str] = field(repr=False)  # the sealed texts by id, only to search the finished bundle for

    @property
    def is_served(self) -> bool:
        """Whether its uploads wait for `serve`."""
        return self.sealed and self.phase.is_served

    @property
    def hides_scores(self) -> bool:
        """Whether its scores come only after the deadline."""
        return self.sealed and self.phase.feedback == "none"

    def reference_files(self, bundler: Bundler[Any], options: Options) -> Files:
        """Return the reference data of the phase's task."""
        manifest = Manifest(phase=self.phase.key, sealed=self.sealed)
        table = table_file({}) if self.is_served else {}  # which `serve` fills
        return bundler.reference_files(self.reference, options) | manifest.as_file() | table

    def id_files(self, bundler: Bundler[Any]) -> Files:
        """Return a reference of the ids alone, for the starting kit."""
        return bundler.reference_files(self.reference.ids_only(), Options()) | Manifest(phase=self.phase.key).as_file()


def _by_phase_key(challenge: Challenge, sources: Mapping[str, Path]) -> dict[str, Path]:
    """Return the sources under their phases' keys, given each under its phase's key or name."""
    by_key = {}
    for name, path in sources.items():
        key = challenge.settings.phase(name).key
        if key in by_key:
            raise SetupError(
                Problem(
                    "--reference",
                    f"it names the phase `{key}` twice",
                    "give it once for each phase",
                    code="duplicate-name",
                )
            )
        by_key[key] = path
    return by_key


def _how_to_set_dates(challenge: Challenge) -> str:
    if challenge.settings.folder.is_relative_to(PACKAGE_FOLDER):
        return "To set new dates, make a challenge file of your own with `speechboard init`."
    return f"Set new dates under `phases` in {challenge.settings.document.file}."


def _references(bundler: Bundler[Any], sources: Mapping[str, Path]) -> dict[str, Reference]:
    challenge: Challenge = bundler.challenge
    phases = challenge.settings.phases
    sources = _by_phase_key(challenge, sources)
    references = {}
    for key, phase in phases.items():
        of_its_split = [path for other, path in sources.items() if phases[other].split == phase.split]
        if not sources:
            references[key] = load_reference(challenge, in_memory(key, bundler.example(phase).reference))
        elif of_its_split:
            references[key] = load_reference(challenge, sources.get(key, of_its_split[0]))
    return references


def _check_live(challenge: Challenge, stage: Stage, sealed: list[Stage], unseal: bool, findings: Findings) -> None:
    reference, name = stage.reference, f"the live phase `{stage.phase.key}`"
    if not reference.has_text:
        findings.add(
            Problem(
                reference.name, f"{name} needs texts, and this has only ids", "give the full reference", code="ids-only"
            )
        )
    if not any(part.subset in reference.subsets for part in challenge.tasks[0].parts):
        cause = f"it has nothing of the task `{challenge.tasks[0].key}`, so the leaderboard would have no primary score"
        findings.add(Problem(reference.name, cause, "add it, or list another task first", code="no-primary-score"))
    made_for, split = challenge.phase_of(reference.manifest), reference.manifest.split
    is_stray_test_split = split == _HELD_OUT_SPLIT and split != stage.phase.split
    is_held_out = is_stray_test_split or (made_for and made_for.sealed)
    if is_held_out and not unseal:
        cause = f"it was prepared from the {split or 'sealed'} split, and {name} would publish it"
        findings.add(Problem(reference.name, cause, "give it to a sealed phase", code="sealed-leak"))
    elif stage.phase.split == _HELD_OUT_SPLIT and not stage.phase.sealed:
        findings.warn("Uploading this bundle publishes the test split, because of `sealed: false` in", stage.phase.key)
    for other in sealed:
        if shared := sorted(item for _, item in reference.item_keys() & other.reference.item_keys()):
            cause = f"{name} shares ids with the sealed phase `{other.phase.key}`, and would publish them"
            findings.add(
                Problem(
                    reference.name, f"{cause}: {some(shared)}", "give each phase a split of its own", code="sealed-leak"
                )
            )


def _check_gets_scores(challenge: Challenge, phase: Phase, unseal: bool, findings: Findings) -> None:
    """Refuse a sealed phase whose uploads nothing would ever score."""
    document, path = challenge.settings.document, ("phases", phase.key)
    if unseal and phase.takes_systems:
        cause, fix = "takes systems, which only `serve` can run", "leave out --unseal"
        findings.add(document.problem(path, cause, fix, code="never-scored"))
    elif phase.sealed and not unseal and phase.end is None and phase.feedback == "none":
        cause = "is sealed until its end and has none, so its uploads would never get a score"
        fix = "give it an `end`, or `feedback: scores` and run `speechboard serve`"
        findings.add(document.problem(path, cause, fix, code="never-scored"))


def _open_stage(bundler: Bundler[Any], phase: Phase, reference: Reference, unseal: bool, findings: Findings) -> Stage:
    challenge: Challenge = bundler.challenge
    is_sealed = phase.sealed and not unseal
    _check_gets_scores(challenge, phase, unseal, findings)
    for gap in challenge.final_gaps(reference) if phase.sealed else ():
        findings.add(gap)
    bundler.check_for_launch(reference, not is_sealed, findings)
    for warning in reference.warnings:
        findings.warn(warning)
    if reference.manifest.split not in ("", phase.split, phase.key):
        splits = f"`{reference.manifest.split}`, and the phase's `split` is `{phase.split}`"
        findings.warn(f"The reference of `{phase.key}` was prepared from the split {splits}.")
    if not is_sealed:
        return Stage(phase, reference.anonymous(), sealed=False, secrets={})
    secrets: dict[str, str] = {}
    for texts in reference.subsets.values():
        secrets.update(texts)
    return Stage(phase, reference.ids_only(), sealed=True, secrets=secrets)


def open_stages(bundler: Bundler[Any], sources: Mapping[str, Path], unseal: bool, findings: Findings) -> list[Stage]:
    """Read and check each phase's reference. Phases of one split share a source; with none, all get the examples."""
    bundler.challenge.settings.require_deciding_phase()
    phases: Mapping[str, Phase] = bundler.challenge.settings.phases
    references = _references(bundler, sources)
    stages = [_open_stage(bundler, phases[key], reference, unseal, findings) for key, reference in references.items()]
    for stage in stages:
        if not stage.sealed:
            _check_live(bundler.challenge, stage, [other for other in stages if other.sealed], unseal, findings)
    with organiser_input():
        findings.refuse_if_any()
    if absent := [key for key in phases if key not in references]:
        findings.warn("Left out, because no --reference was given for the phase or for its `split`", *absent)
    deciding = bundler.challenge.settings.deciding_phase
    for phase in (stage.phase for stage in stages):
        if phase.feedback != "none" and phase.split == deciding.split and phase.start < deciding.start:
            findings.warn("Teams get scores on the test set before the deciding phase, in", phase.key)
    last = stages[-1].phase
    if last.end and last.end < datetime.now(UTC):
        advice = _how_to_set_dates(bundler.challenge)
        findings.warn(f"The last phase has already ended, on {last.end:%Y-%m-%d}. {advice}")
    if unsealed := [stage.phase.key for stage in stages if stage.phase.sealed and not stage.sealed]:
        findings.warn("This bundle is unsealed, and uploading it publishes the references of the phase", *unsealed)
    return stages

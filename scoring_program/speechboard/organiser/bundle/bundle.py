"""`bundle`: the zip that an organiser uploads. The same inputs always give the same bytes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml
from msgspec import structs, to_builtins

from speechboard.core.challenge import Challenge, Files
from speechboard.core.counts import Options
from speechboard.core.edition import CHALLENGE_FILE, DEFAULT_IMAGE, ChallengeFile, suits_the_wheels
from speechboard.core.files.archive import under, zip_bytes
from speechboard.core.files.documents import write_yaml
from speechboard.core.files.output import zip_output
from speechboard.core.metrics.cleaning_keys import GivenCleaning
from speechboard.core.pages.display import Block, Displayed
from speechboard.core.pages.grid import Grid
from speechboard.core.paths import PathName
from speechboard.core.problems import Findings, Problem, SetupError
from speechboard.core.progress import Progress, silent
from speechboard.kinds.registry import ChallengeName, open_challenge
from speechboard.organiser.bundle.bundler import Bundler
from speechboard.organiser.bundle.competition import COMPETITION, competition_file, kit_folder, reference_folder
from speechboard.organiser.bundle.leaks import find_leaks
from speechboard.organiser.bundle.pages import build_site, placeholders
from speechboard.organiser.bundle.programs import code_files, kit_files, scoring_code, shipped
from speechboard.organiser.bundle.stages import Stage, open_stages
from speechboard.organiser.bundle.wheels import WHEELS, carried_wheels

DEMO_NOTICE = "This is a demo, with made-up data."
_LONGEST_TITLE = 175  # leaves room for the marks below in the platform's 200 characters


@dataclass(frozen=True)
class Bundle(Displayed):
    """A competition's files, and a table of its phases."""

    files: Files = field(repr=False)
    summary: Grid
    warnings: tuple[str, ...]

    def blocks(self) -> list[Block]:
        return [self.summary, *self.warnings]


def _title_and_notice(challenge: Challenge, demo_notice: str) -> tuple[str, str]:
    marks = {"demo": demo_notice, "not official": challenge.notice}
    marks = {mark: notice for mark, notice in marks.items() if notice}
    title = challenge.settings.title[:_LONGEST_TITLE]
    return f"{title} ({', '.join(marks)})" if marks else title, " ".join(marks.values())


def _summary(challenge: Challenge, title: str, stages: Sequence[Stage]) -> Grid:
    rows = []
    for stage in stages:
        state = "sealed: ids only" if stage.sealed else "live: with its texts"
        rows.append((stage.phase.name, f"{stage.reference.size:,}", state))
    return Grid(title, ("Phase", f"{challenge.item_noun.capitalize()}s", "Reference"), rows, numeric=(1,))


def _check_image(challenge: Challenge, findings: Findings) -> None:
    image = challenge.settings.stated.image
    if not challenge.settings.carries_libraries:
        if "/" not in image:
            advice = "Push it and give --image its name, or remove `image` from the challenge file."
            findings.warn(f"Workers can't pull the image {image}: it names no account. {advice}")
    elif not suits_the_wheels(image):
        cause = "it has no libraries, and those that a bundle carries are for Python 3.11 on Debian"
        raise SetupError(
            Problem(image, cause, f"name no image, or one such as {DEFAULT_IMAGE}", code="image-lacks-libraries")
        )


def _libraries(bundler: Bundler[Any], stages: Sequence[Stage], progress: Progress) -> Files:
    """Return what the scoring program needs on a bare Python."""
    has_live_phase = any(not stage.sealed for stage in stages)
    files = bundler.worker_files(has_live_phase)  # first, so that a missing model shows before a download
    wheels = carried_wheels(bundler.wheel_groups(has_live_phase), progress)
    return files | under(WHEELS, wheels)


def _challenge_file(public: ChallengeFile) -> bytes:
    data = write_yaml(public)
    if "\N{NO-BREAK SPACE}".encode() in data:  # reading takes a bare one for a space, which would change a pattern
        return yaml.safe_dump(to_builtins(public), sort_keys=False).encode()
    return data


def build_bundle(
    challenge: Challenge, sources: Mapping[str, Path], unseal: bool, options: Options, demo_notice: str = DEMO_NOTICE
) -> Bundle:
    """Build a competition's files. With no sources it is a demo, on the made-up examples."""
    bundler, findings = challenge.bundler(), Findings()
    _check_image(challenge, findings)
    own_code = code_files(challenge, findings)
    stages = open_stages(bundler, sources, unseal, findings)
    title, notice = _title_and_notice(challenge, "" if sources else demo_notice)
    values = placeholders(bundler, title, notice, stages)
    site = build_site(challenge, values)
    public = structs.replace(bundler.public_settings(), title=title, logo="", pages={}, terms="")
    settings = {CHALLENGE_FILE: _challenge_file(public)} | own_code
    program = scoring_code(challenge.folder) | settings | shipped("scoring_program", "metadata.yaml", "score.py")
    files = {
        COMPETITION: competition_file(challenge, title, site.logo, site.pages, stages),
        **site.files,
        **under("scoring_program", program),
        **under("ingestion_program", shipped("ingestion_program", "metadata.yaml", "ingest.py")),
    }
    for stage in stages:
        files |= under(reference_folder(stage), stage.reference_files(bundler, options))
        files |= under(kit_folder(stage), kit_files(bundler, stage, stages, values) | settings)
    live_folders = [f"{reference_folder(stage)}/" for stage in stages if not stage.sealed]
    live_folders += [f"{kit_folder(stage)}/baselines/" for stage in stages]
    for stage in stages:
        if leaks := list(find_leaks(files, stage.secrets, live_folders)):
            raise SetupError(*leaks)
    if challenge.settings.carries_libraries:  # after the search for leaks, since no reference goes into these
        files |= under("scoring_program", _libraries(bundler, stages, options.progress))
    if challenge.notice:
        findings.warn(challenge.notice)
    return Bundle(files, _summary(challenge, title, stages), findings.warnings())


def bundle(
    challenge: ChallengeName,
    *,
    output: PathName,
    reference: Mapping[str, PathName] | None = None,
    unseal: bool = False,
    force: bool = False,
    image: str | None = None,
    normalise: GivenCleaning | None = None,
    ner_model: PathName | None = None,
    workers: int = 1,
    progress: Progress = silent,
) -> Bundle:
    """Write the zip to upload to Codabench. `reference` has each phase's references, by its key or name.

    With none, it is a demo. A sealed phase gets only its ids, unless `unseal` is true, which publishes its references.
    `force` replaces a zip that speechboard didn't write.
    """
    opened, path = open_challenge(challenge, normalise=normalise, ner_model=ner_model, image=image), Path(output)
    sources = {phase: Path(source) for phase, source in (reference or {}).items()}
    destination = zip_output(path, [*sources.values(), *opened.settings.files], force)
    destination.check([path.name])
    built = build_bundle(opened, sources, unseal, Options(progress, workers))
    destination.write({path.name: zip_bytes(built.files)})
    return built

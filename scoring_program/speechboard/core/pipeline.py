"""The one path from files to scores, for the platform, the starting kit, the Python API and every command."""

import operator
from dataclasses import replace
from pathlib import Path

from speechboard.core.challenge import Challenge
from speechboard.core.counts import Options
from speechboard.core.evaluator import Evaluator
from speechboard.core.files.archive import Archive, check_totals, open_own, open_upload
from speechboard.core.manifest import manifest_beside
from speechboard.core.metrics.causes import LOOPS, STRAY_OUTPUT, is_looping, may_have_stray_output
from speechboard.core.problems import Findings, Problem, SetupError, organiser_input, some
from speechboard.core.receipt import Receipt, counted_lines, file_lines, not_entered_lines
from speechboard.core.result import Result
from speechboard.core.tasks import subset_of
from speechboard.core.texts import Admission, Reference, Submission
from speechboard.core.uploads import visible_files

_ONLY_THE_EXAMPLE = "Any text of your own: all that counts is the starting kit's made-up example"


def load_reference(challenge: Challenge, source: Path | Archive, workers: int = 1) -> Reference:
    """Read a reference folder, zip or file. Any fault in it is a `SetupError`."""
    with organiser_input():
        archive = open_own(source) if isinstance(source, Path) else source
        reference = challenge.read_reference(archive, workers)
        if isinstance(source, Path):
            manifest = manifest_beside(source) if archive.is_single_file else reference.manifest
            reference = replace(reference, manifest=manifest, path=source.absolute())
    lost = [name for name in reference.manifest.files if not archive.named(Path(name).name.casefold())]
    if lost:
        fix = "run `speechboard prepare` again, or delete reference.json if you removed them on purpose"
        raise SetupError(
            Problem(
                archive.name, f"files that it was made with are gone: {some(lost)}", fix, code="incomplete-reference"
            )
        )
    return reference


def _stray_output_warnings(challenge: Challenge, submission: Submission) -> tuple[str, ...]:
    """Name the causes that show without a reference, unless the cleaning undoes them.

    Only `score` and `explore` can price them.
    """
    findings = Findings()
    for part, table in submission.parts.items():
        subset, texts = subset_of(part), list(table.values())
        suspects = list(filter(may_have_stray_output, texts)) if may_have_stray_output("".join(texts)) else []
        for cause in STRAY_OUTPUT:
            stray = [text for text in suspects if cause.repair(text) != text]
            if not stray:
                continue
            repaired = challenge.cleaned(subset, list(map(cause.repair, stray)))
            if affected := sum(map(operator.ne, challenge.cleaned(subset, stray), repaired)):
                findings.warn(f"{cause.title} are scored as they are ({cause.advice})", f"{affected:,} in {part}")
        if is_looping(max(texts, key=len, default="")):
            findings.warn(f"The longest output is mostly repetition, and is scored as it is ({LOOPS.advice})", part)
    return findings.warnings()


def _receipt(challenge: Challenge, archive: Archive, reference: Reference, submission: Submission) -> Receipt:
    parts = [part for part in challenge.parts if part.subset in reference.subsets]
    filled = submission.filled_parts
    sources = {part: submission.sources[part.name] for part in parts if part.name in filled}
    with_text = {name for names in sources.values() for name in names}
    roles = dict.fromkeys(sorted(submission.source_files - with_text), "blank") | dict(submission.attachments)
    not_entered = not_entered_lines(challenge.tasks, parts, filled, submission.forfeits)
    left_out = {member.name for member in visible_files(archive)} - with_text - roles.keys()
    return Receipt(
        not_entered=(_ONLY_THE_EXAMPLE, *not_entered) if submission.is_kit_example else not_entered,
        counted=counted_lines(challenge.tasks, sources, roles, submission.forfeits),
        left_out=file_lines(left_out),
    )


def load_submission(
    challenge: Challenge,
    source: Path | Archive,
    reference: Reference,
    admission: Admission | None = None,
    workers: int = 1,
) -> Submission:
    """Read and check a submission. By default it is admitted as at home, where a topline may be scored."""
    archive = open_upload(source, challenge.settings.limits) if isinstance(source, Path) else source
    submission = challenge.read_submission(archive, reference, admission or Admission(), workers)
    if not submission.sources:  # a kind that doesn't say has read them all
        names = tuple(member.name for member in visible_files(archive))
        submission = replace(submission, sources=dict.fromkeys(submission.parts, names))
    read = submission.source_files
    size = sum(member.size for member in archive.members if member.name in read)
    check_totals(archive.name, len(read), size, challenge.settings.limits)
    return replace(
        submission,
        warnings=(*submission.warnings, *_stray_output_warnings(challenge, submission)),
        receipt=_receipt(challenge, archive, reference, submission),
    )


def load_entry(
    challenge: Challenge, source: Path | Archive, reference: Reference, phase_name: str | None = None, workers: int = 1
) -> Submission:
    """Read a submission as the platform would in a phase: by default the one that the reference was made for."""
    phase = challenge.phase_of(reference.manifest, phase_name)
    admission = Admission(as_entry=True, is_final=phase is not None and phase.sealed)
    return load_submission(challenge, source, reference, admission, workers)


def open_evaluator(challenge: Challenge, reference: Reference, options: Options) -> Evaluator:
    """Get ready to score any number of submissions against a reference."""
    if not reference.has_text:
        fix = "give a reference with its texts; ids alone are enough only for `check`"
        raise SetupError(Problem(reference.name, "the reference holds ids and no text", fix, code="ids-only"))
    return Evaluator(challenge.tasks, challenge.parts, challenge.counter(reference, options), options)


def score_submission(
    challenge: Challenge, evaluator: Evaluator, submission: Submission, detailed: bool = False
) -> Result:
    """Score a submission that has been read. `detailed` saves a second pass if a report will be asked for."""
    return Result(challenge, evaluator, submission, detailed)

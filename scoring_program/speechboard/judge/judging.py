"""`judge`: every note of every system, a few at a time."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from pathlib import Path

from speechboard.core.challenge import Challenge
from speechboard.core.report import signature
from speechboard.files.archive import open_own
from speechboard.files.cache import digest
from speechboard.judge.review import Judge, Review
from speechboard.judge.summary import Summary, summarise
from speechboard.judge.systems import load_systems
from speechboard.notes.kind import NotesChallenge
from speechboard.notes.reference import read_transcripts
from speechboard.problems import Findings, Problem, SetupError, organiser_input
from speechboard.progress import Progress


@dataclass(frozen=True)
class JudgedSystem:
    name: str
    rank: int | None
    summary: Summary
    reviews: list[Review]


@dataclass(frozen=True)
class Judgement:
    title: str
    model: str
    signature: str
    systems: list[JudgedSystem]
    warnings: tuple[str, ...]

    @property
    def failures(self) -> Counter[str]:
        return Counter(review.failure for system in self.systems for review in system.reviews if review.failure)


def judge_all(
    challenge: Challenge, source: Path, transcripts_path: Path, judge: Judge, concurrency: int, progress: Progress
) -> Judgement:
    if not isinstance(challenge, NotesChallenge):
        raise SetupError(Problem(challenge.settings.title, "it has no notes to judge", "give a BeTraC track"))
    with organiser_input():
        transcripts = read_transcripts(open_own(transcripts_path))
    findings = Findings()
    systems = load_systems(challenge, source, transcripts, findings)
    notes = dict.fromkeys((name, system.notes.get(name, "")) for system in systems for name in transcripts)
    pool = ThreadPoolExecutor(concurrency)
    try:
        work = {(name, note): pool.submit(judge.review, name, note, transcripts[name]) for name, note in notes}
        with progress("Notes", len(work)) as advance:
            for finished in as_completed(work.values()):
                finished.result()
                advance(1)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    judged = []
    for system in systems:
        reviews = [work[name, system.notes.get(name, "")].result() for name in transcripts]
        judged.append(JudgedSystem(system.name, system.rank, summarise(reviews), reviews))
        if addressing := [review.id for review in reviews if review.addresses_judge]:
            findings.warn(f"{system.name}: flagged, because the note addresses the judge", *addressing)
    model = judge.server.model
    stamp = signature(judge=model, prompts=digest(judge.prompts)[:12], transcripts=digest(transcripts)[:12])
    return Judgement(challenge.settings.title, model, stamp, judged, findings.warnings())

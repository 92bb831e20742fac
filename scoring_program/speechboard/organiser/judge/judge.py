"""`judge`: a language model reviews every note of one submission, or of the systems that the standings mark."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import nullcontext
from pathlib import Path

from speechboard.core.challenge import Files
from speechboard.core.files.archive import open_own
from speechboard.core.files.cache import Cache, digest
from speechboard.core.files.output import Output
from speechboard.core.paths import PathName, optional_path
from speechboard.core.problems import Findings, Problem, SetupError, organiser_input
from speechboard.core.progress import Progress, silent
from speechboard.core.report import Signature
from speechboard.core.texts import Texts
from speechboard.kinds.notes.challenge import NotesChallenge
from speechboard.kinds.notes.reference import read_transcripts
from speechboard.kinds.registry import ChallengeName, open_challenge
from speechboard.organiser.judge import defaults
from speechboard.organiser.judge.judgement import (
    NAMES,
    JudgedSystem,
    Judgement,
    SystemToJudge,
    judgement_files,
    load_systems,
    summarise,
)
from speechboard.organiser.judge.questions import Asker
from speechboard.organiser.judge.review import Judge, Review, read_prompts
from speechboard.organiser.judge.server import Connection, Server

_PROMPTS_USED = "prompts-used"


def _review_all(
    reviewer: Judge, systems: Sequence[SystemToJudge], transcripts: Texts, concurrency: int, progress: Progress
) -> list[JudgedSystem]:
    """Review each distinct note once, however many systems wrote it."""
    notes: dict[tuple[str, str], None] = {}
    for system in systems:
        for name in transcripts:
            notes[name, system.notes.get(name, "")] = None
    done: dict[tuple[str, str], Review] = {}
    pool = ThreadPoolExecutor(concurrency)
    try:
        work = {}
        for name, note in notes:
            future = pool.submit(reviewer.review, name, note, transcripts[name])
            work[future] = (name, note)
        with progress("Notes", len(work)) as advance:
            for finished in as_completed(work):
                done[work[finished]] = finished.result()
                advance(1)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    judged = []
    for system in systems:
        reviews = [done[name, system.notes.get(name, "")] for name in transcripts]
        judged.append(JudgedSystem(system.name, system.rank, summarise(reviews), reviews))
    return judged


def _prompt_copies(texts: dict[str, str], prompts: Path | None, output: Path) -> Files:
    """Return a record of the run's prompts, unless they were read from that very record."""
    if prompts and prompts.resolve() == (output / _PROMPTS_USED).resolve():
        return {}
    return {f"{_PROMPTS_USED}/{name}": text.encode() for name, text in texts.items()}


def judge(
    challenge: ChallengeName,
    submission: PathName,
    *,
    transcripts: PathName,
    base_url: str,
    model: str,
    output: PathName | None = None,
    prompts: PathName | None = None,
    api_key_env: str = defaults.API_KEY_ENV,
    concurrency: int = defaults.CONCURRENCY,
    timeout: float = defaults.TIMEOUT,
    retries: int = defaults.RETRIES,
    max_tokens: int = defaults.MAX_TOKENS,
    max_characters: int = defaults.MAX_CHARACTERS,
    ner_model: PathName | None = None,
    force: bool = False,
    progress: Progress = silent,
) -> Judgement:
    """Have a language model review one submission, or those that the standings mark, against the transcripts.

    Answers are cached in `output`, so that a second call asks only about the notes that failed.
    `force` replaces files there that speechboard didn't write.
    """
    challenge = open_challenge(challenge, ner_model=ner_model)
    submission, transcripts = Path(submission), Path(transcripts)
    output, prompts = optional_path(output), optional_path(prompts)
    inputs = [*challenge.settings.files, submission, transcripts, prompts]
    destination = Output(output, inputs, force) if output else None
    if not isinstance(challenge, NotesChallenge):
        raise SetupError(
            Problem(challenge.settings.title, "it has no notes to judge", "give a BeTraC track", code="no-notes")
        )
    prompt_texts = read_prompts(prompts)
    copies = _prompt_copies(prompt_texts, prompts, output) if output else {}
    if destination:
        destination.check([*NAMES, *copies])
    server = Server(Connection(base_url, model, os.environ.get(api_key_env, "").strip(), timeout, retries))
    asker = Asker(server, Cache(output / "cache") if output else None, max_tokens)
    with organiser_input():
        said = read_transcripts(open_own(transcripts))
    findings = Findings()
    with destination.cleared_if_refused(NAMES) if destination else nullcontext():
        systems = load_systems(challenge, submission, said, findings)

    judged = _review_all(Judge(asker, prompt_texts, max_characters), systems, said, concurrency, progress)
    for system in judged:
        if addressing := [review.id for review in system.reviews if review.addresses_judge]:
            findings.warn(f"{system.name}: flagged, because the note addresses the judge", *addressing)
    for caveat in sorted(asker.caveats):
        findings.warn(f"{caveat}.")
    stamp = Signature({"judge": model, "prompts": digest(prompt_texts)[:12], "transcripts": digest(said)[:12]})
    judgement = Judgement(challenge.settings.title, model, str(stamp), judged, findings.warnings())
    if destination:
        destination.write(judgement_files(judgement) | copies)
    return judgement

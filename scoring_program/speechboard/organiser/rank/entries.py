"""Which of a team's uploads is its entry. Every upload ends with a stated fate."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from speechboard.core.aggregates import Outcome
from speechboard.core.challenge import Challenge
from speechboard.core.evaluator import Evaluation, Evaluator
from speechboard.core.groups import Grouper, SystemGroups
from speechboard.core.parallel import parallel_map
from speechboard.core.pipeline import load_submission, score_submission
from speechboard.core.problems import DamagedZip, Problem, Refused, SetupError, some
from speechboard.core.progress import Progress
from speechboard.core.receipt import not_entered_lines
from speechboard.core.report import Report
from speechboard.core.reporter import baseline_warnings
from speechboard.core.tasks import Part
from speechboard.core.texts import Admission, Reference, Submission
from speechboard.organiser.rank.downloads import Upload
from speechboard.organiser.rank.fates import Concern, Decision, Fate, Flag
from speechboard.organiser.rank.flags import suspects
from speechboard.organiser.rank.inspector import Evidence, Inspector
from speechboard.organiser.rank.site_records import State
from speechboard.organiser.rank.teams import Roster, Team, account_key


@dataclass(frozen=True)
class Entry:
    """A team's scored upload."""

    team: Team
    file: str
    id: int | None  # on the site
    digest: str
    scores: Mapping[str, float]
    outcomes: Mapping[str, Outcome]
    declared_team: str
    is_topline: bool
    report: Report  # it holds no reference text
    parts: Mapping[Part, Mapping[str, float]]  # the rates of each part that has text, by metric
    unscored: tuple[str, ...] = ()  # the columns of the tasks that it didn't enter
    missing_languages: tuple[str, ...] = ()  # a line for each folder that it entered only in part
    unranked_because: str = ""
    loses: Mapping[str, str] = field(default_factory=dict)  # reasons, by ranking
    confirmed: frozenset[str] = frozenset()  # the rankings whose prize needs no further check
    notes: tuple[str, ...] = ()  # from the verdicts, for the organiser alone
    evidence: Evidence = field(default_factory=Evidence)  # for the organiser alone
    groups: SystemGroups | None = None  # only those that may be published


@dataclass
class Selector:
    """Picks and scores each team's entry, and gathers the decisions and flags on the way."""

    challenge: Challenge
    reference: Reference
    evaluator: Evaluator
    is_final: bool
    states: Mapping[str, State]  # on the site, by upload
    inspector: Inspector
    grouper: Grouper | None = None
    decisions: dict[str, Decision] = field(default_factory=dict)  # by upload
    flags: list[Flag] = field(default_factory=list)
    _damaged: set[str] = field(default_factory=set)  # the names of uploads
    _digests: dict[str, str] = field(default_factory=dict)  # by upload

    def select(self, uploads: Sequence[Upload], roster: Roster, progress: Progress) -> list[Entry]:
        """Return every team's entry and toplines, given the uploads that were in time."""
        by_team: dict[Team, list[Upload]] = {}
        for upload in uploads:
            by_team.setdefault(roster.team_of(upload), []).append(upload)
        entries = []
        teams = list(by_team.items())

        def select_for(index: int) -> tuple[list[Entry], dict[str, Decision], list[Flag]]:
            own = replace(self, decisions={}, flags=[])
            return own._team_entries(*teams[index]), own.decisions, own.flags

        workers = self.evaluator.workers_for(submissions=len(teams))
        with progress("Teams", len(teams)) as advance:
            for own_entries, decisions, flags in parallel_map(select_for, range(len(teams)), workers):
                entries += own_entries
                self.decisions |= decisions
                self.flags += flags
                advance(1)
        self.flags += [Flag("", Concern.WARNING, warning) for warning in baseline_warnings(self.evaluator)]
        examined = [(entry.team.name, entry.evidence) for entry in entries if not entry.is_topline]
        self.flags += suspects(examined, self.inspector, self.challenge.item_noun, workers)
        return entries

    def _team_entries(self, team: Team, uploads: list[Upload]) -> list[Entry]:
        entries = []
        for sequence in self._sequences(team, uploads):
            entries += self._latest_valid(team, sequence)
        rivals = []
        for entry in entries:
            if not entry.is_topline:
                rivals.append(entry.file if entry.id is None else str(entry.id))
        if len(rivals) > 1 and not team.unranked_because:
            cause = f"the team has {len(rivals)} entries, and no rule picks one: {some(rivals)}"
            raise SetupError(
                Problem(
                    team.name,
                    cause,
                    "choose one with `entry` in the teams file, or remove a file",
                    code="several-entries",
                )
            )
        return entries

    def _sequences(self, team: Team, uploads: list[Upload]) -> list[list[Upload]]:
        """Split a team's uploads into sequences. Only within a sequence does a later upload replace an earlier."""
        if team.entry:
            chosen = [upload for upload in uploads if team.chose(upload)]
            if not chosen:
                cause = f"the entry {team.entry} of {team.name} is not among its uploads that were in time"
                raise SetupError(
                    Problem("The teams file", cause, f"use one of {some(map(_label, uploads))}", code="unknown-entry")
                )
            for upload in uploads:
                self._decide(upload, Fate.NOT_CHOSEN, "the teams file names another entry")
            return [[upload] for upload in chosen]
        without_id = [[upload] for upload in uploads if upload.id is None]
        by_account: dict[str, list[Upload]] = {}
        for upload in uploads:
            if upload.id is not None:
                by_account.setdefault(upload.account if self._allows_one_entry else "", []).append(upload)
        return [*without_id, *by_account.values()]

    def _latest_valid(self, team: Team, uploads: Sequence[Upload]) -> list[Entry]:
        """Return the last valid entry, and any toplines sent after it."""
        entries = []
        refused = []
        remaining = list(uploads)
        while remaining:
            upload = remaining.pop()
            submission = self._read(upload)
            self._check_agreement(team, upload, submission)
            if upload.name in self._damaged:
                evidence = f"The upload {_label(upload)} can't be unzipped, and may be the entry. Download it again."
                self.flags.append(Flag(team.name, Concern.DAMAGED_DOWNLOAD, evidence))
            if submission is None:
                refused.append(_label(upload))
                continue
            entries.append(self._score(team, upload, submission))
            if submission.is_topline:
                continue
            if refused:
                evidence = f"{upload.id} counts, since what came after it was refused: {some(refused)}."
                self.flags.append(Flag(team.name, Concern.LATER_REFUSED, evidence))
            self._replace_earlier(entries[-1], submission, remaining)
            break
        return entries

    def _read(self, upload: Upload) -> Submission | None:
        try:
            archive = upload.open()
            submission = load_submission(self.challenge, archive, self.reference, Admission(is_final=self.is_final))
            self._digests[upload.name] = archive.digest()
            return submission
        except DamagedZip as damage:
            self._damaged.add(upload.name)
            self._decide(upload, Fate.REFUSED, str(replace(damage.problems[0], fix="download it again")))
            return None
        except Refused as refusal:
            self._decide(upload, Fate.REFUSED, " ".join(refusal.lines()[:3]))
            return None
        except OSError as error:
            cause = f"it can't be read here ({error.strerror})"
            raise SetupError(Problem(upload.name, cause, "download it again", code="unreadable-upload")) from None

    def _check_agreement(self, team: Team, upload: Upload, submission: Submission | None) -> None:
        """Stop if the site, or the teams file, takes another view of an upload that would be the entry."""
        if team.unranked_because:
            return
        state = self.states.get(upload.name)
        if submission is None and team.entry:
            cause = f"the teams file chose it, and it is {self.decisions[upload.name].explanation}"
            raise SetupError(Problem(upload.name, cause, "choose another `entry`", code="chosen-entry-invalid"))
        if submission is None and state is State.ACCEPTED:
            cause = f"the site accepted it, and here it is {self.decisions[upload.name].explanation}"
            fix = "check the download, the reference and --phase; if the refusal is right, delete its row in the export"
            raise SetupError(Problem(upload.name, cause, fix, code="accepted-entry-invalid"))
        if submission and not submission.is_topline and state is State.FAILED and not team.entry:
            cause = "it is valid, but it failed or was cancelled on the site"
            fix = f"count it with `entry: {upload.id}` in the teams file, or take it out of the downloads"
            raise SetupError(Problem(upload.name, cause, fix, code="failed-on-site"))

    def _score(self, team: Team, upload: Upload, submission: Submission) -> Entry:
        result = score_submission(self.challenge, self.evaluator, submission, detailed=True)
        parts = [score.part for score in result.evaluation.parts]
        # Without tasks, since a task that wasn't entered shows in its ranking.
        missing_languages = not_entered_lines((), parts, submission.filled_parts, {})
        if submission.is_topline:
            self._decide(upload, Fate.TOPLINE, "a cascade, shown without a rank")
        else:
            self._decide(upload, Fate.COUNTED)
            if missing_languages:
                self.flags.append(Flag(team.name, Concern.LANGUAGE_MISSING, "; ".join(missing_languages)))
        organisers_own = (*self.reference.warnings, *baseline_warnings(self.evaluator))
        for warning in result.report.warnings:
            if warning not in organisers_own:
                self.flags.append(Flag(team.name, Concern.WARNING, warning))
        return Entry(
            team=team,
            file=upload.name,
            id=upload.id,
            digest=self._digests[upload.name],
            scores=result.scores,
            outcomes=result.evaluation.outcomes,
            declared_team=submission.team,
            is_topline=submission.is_topline,
            report=result.report,
            parts=_part_rates(result.evaluation),
            unscored=tuple(figure.column.key for figure in result.report.figures if not figure.is_entered),
            missing_languages=missing_languages,
            evidence=self.inspector.examine(result.evaluation),
            groups=self.grouper.score(result.evaluation) if self.grouper else None,
        )

    def _replace_earlier(self, entry: Entry, counted: Submission, earlier: Sequence[Upload]) -> None:
        """Record what the entry replaces, and flag a second entry or anything that the team lost by it."""
        team, last = entry.team.name, entry.id
        seen = counted.filled_parts
        for upload in reversed(earlier):
            submission = self._read(upload)
            if submission is None:
                continue
            self._decide(upload, Fate.REPLACED, f"by {last}")
            if submission.is_topline or self.states.get(upload.name) is State.FAILED:
                continue
            if self._allows_one_entry:
                evidence = f"{upload.id} is valid too, where one entry is allowed. The later one, {last}, counts."
                self.flags.append(Flag(team, Concern.SEVERAL_UPLOADS, evidence))
            if dropped := submission.filled_parts - seen:
                self._flag_dropped(entry, upload, dropped)
                seen |= dropped

    def _flag_dropped(self, entry: Entry, earlier: Upload, parts: set[str]) -> None:
        """Flag the parts that only an earlier upload has, by task where the entry lacks a whole task."""
        tasks = []
        for ranking in self.challenge.rankings:
            outcome = entry.outcomes.get(ranking.key)
            if outcome and outcome.unranked_because and any(part.name in parts for part in ranking.parts):
                tasks.append(ranking.key)
        lacking = some(tasks or sorted(parts))
        evidence = f"The last upload, {entry.id}, counts. It lacks {lacking}, which {earlier.id} entered."
        self.flags.append(Flag(entry.team.name, Concern.TASK_DROPPED if tasks else Concern.PART_DROPPED, evidence))

    def _decide(self, upload: Upload, fate: Fate, reason: str = "") -> None:
        self.decisions[upload.name] = upload.decided(fate, reason)

    @property
    def _allows_one_entry(self) -> bool:
        return self.challenge.one_entry_per_team and self.is_final


def lookalikes(entries: Sequence[Entry]) -> list[Flag]:
    """Flag teams that may be one. It is no proof: anyone can declare a rival's name, or copy a public upload."""
    groups: dict[tuple[Concern, str], set[str]] = {}
    for entry in entries:
        if entry.is_topline:
            continue
        groups.setdefault((Concern.SAME_FILES, entry.digest[:12]), set()).add(entry.team.name)
        if entry.declared_team:
            declared = account_key(entry.declared_team)
            groups.setdefault((Concern.SAME_DECLARED_TEAM, declared), set()).add(entry.team.name)
    flags = []
    for (concern, shared), names in groups.items():
        if len(names) == 1:
            continue
        for name in sorted(names):
            evidence = f"Shared with {some(sorted(names - {name}))}: {shared}. If they are one team, join them."
            flags.append(Flag(name, concern, evidence))
    return flags


def _part_rates(evaluation: Evaluation) -> dict[Part, dict[str, float]]:
    rates = {}
    for score in evaluation.parts:
        if score.attempted:
            rates[score.part] = {metric: rate.value for metric, rate in score.rates.items()}
    return rates


def _label(upload: Upload) -> str:
    return upload.name if upload.id is None else str(upload.id)

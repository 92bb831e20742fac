"""From a folder of uploads to the standings."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from speechboard.core.aggregates import Outcome
from speechboard.core.challenge import Challenge
from speechboard.core.counts import Options
from speechboard.core.groups import Grouper, chosen_columns
from speechboard.core.metrics.cleaning_keys import GivenCleaning
from speechboard.core.paths import PathName, optional_path
from speechboard.core.pipeline import load_reference, open_evaluator
from speechboard.core.problems import Findings, Problem, Refused
from speechboard.core.progress import Progress, silent
from speechboard.core.texts import Reference
from speechboard.kinds.registry import ChallengeName, open_challenge
from speechboard.organiser.rank.deadline import Cutoff, check_deadline, phase_of_uploads, ranked_phase, screen
from speechboard.organiser.rank.downloads import find_downloads
from speechboard.organiser.rank.entries import Entry, Selector, lookalikes
from speechboard.organiser.rank.export import Destination, standings_files
from speechboard.organiser.rank.fates import Concern, Decision, Flag
from speechboard.organiser.rank.group_files import gather_groups, group_files
from speechboard.organiser.rank.inspector import Inspector
from speechboard.organiser.rank.paper_files import matrix_files
from speechboard.organiser.rank.paper_tables import build_matrices
from speechboard.organiser.rank.prizes import award_prize, interim_notice, moved_prizes, phase_pays
from speechboard.organiser.rank.rankings import Ranking, build_table, teams_without_entry, with_exclusions
from speechboard.organiser.rank.site_records import site_records
from speechboard.organiser.rank.standings import Standings, origin_of
from speechboard.organiser.rank.stored import RankingRow
from speechboard.organiser.rank.team_pages import team_pages
from speechboard.organiser.rank.teams import Roster, organisers_accounts, read_teams
from speechboard.organiser.rank.verdicts import apply_verdicts, unapplied_failures
from speechboard.organiser.rank.winners import headline
from speechboard.organiser.reproduce.system_runs import RUNS, kept_verdicts, with_outputs
from speechboard.organiser.verify.verdict import read_verdicts


def rank(
    challenge: ChallengeName,
    submissions: PathName,
    *,
    reference: PathName,
    output: PathName | None = None,
    teams: PathName | None = None,
    verdicts: PathName | None = None,
    phase: str | None = None,
    phase_id: int | None = None,
    last_id: int | None = None,
    normalise: GivenCleaning | None = None,
    ner_model: PathName | None = None,
    resample: str = "speakers",
    by: str | Iterable[str] | None = None,
    force: bool = False,
    workers: int = 1,
    progress: Progress = silent,
) -> Standings:
    """Score every team's entry and return the standings, which are also written to `output` if it is given.

    `submissions` is a folder or zip of uploads, `teams` a teams file, and `verdicts` the output of `verify`.
    `phase` names the phase whose deadline and rules apply, `phase_id` picks one of several among the downloads,
    and `last_id` is the last upload that was in time. `force` replaces files in `output` that speechboard didn't write.
    `resample="clips"` gives intervals for the reference's own speakers alone.
    `by` names further columns of the reference, and adds the results of each group of three or more speakers.

    Only the phase that decides the competition has prizes and a review, and only once it has ended.

    Raises `SetupError` where the organiser's input is ambiguous, and `Refused` if no upload counts.
    """
    challenge = open_challenge(challenge, normalise=normalise, ner_model=ner_model)
    challenge.settings.require_deciding_phase()
    submissions, reference = Path(submissions), Path(reference)
    output, teams, verdicts = optional_path(output), optional_path(teams), optional_path(verdicts)
    own_inputs = [path for path in (*challenge.settings.files, reference, teams, verdicts) if path]
    results = Destination(output, submissions, own_inputs, force) if output else None

    findings = Findings()
    own_paths = [*own_inputs, *results.own_paths] if results else own_inputs
    downloads = find_downloads(submissions, challenge.settings.limits, [*own_paths, submissions / RUNS], findings)
    roster = read_teams(teams, downloads.uploads, findings) if teams else Roster()
    known_verdicts = read_verdicts(verdicts) if verdicts else []
    texts = load_reference(challenge, reference).resampled_by(resample)
    columns = chosen_columns(texts, by)
    if results:
        results.check(challenge, texts)
    fetched = downloads.fetched
    records = site_records(downloads.exports, fetched)
    rules = ranked_phase(challenge, texts, phase, phase_of_uploads(challenge, downloads, records, phase_id))
    accounts = {upload.account for upload in downloads.uploads} | {record.owner for record in records.values()}
    on_site = fetched.organisers if fetched else ()
    organisers = organisers_accounts(challenge.settings.organisers, on_site, accounts, roster, findings)
    cutoff = Cutoff(rules.start, rules.end, phase_id, last_id, records, organisers)
    if fetched:
        check_deadline(fetched, cutoff)
    screening = screen(downloads.uploads, roster, cutoff)
    if rules.takes_systems:
        screening = with_outputs(screening, submissions, challenge, rules, texts)

    evaluator = open_evaluator(challenge, texts, Options(workers=workers, is_reused=True, has_diagnostics=False))
    baseline = evaluator.baseline_outcomes()  # first, so that forked workers inherit its work on the references
    inspector = challenge.inspector(texts) or Inspector()
    grouper = Grouper(evaluator, columns, challenge.item_noun, is_public=True) if columns else None
    selector = Selector(challenge, texts, evaluator, rules.sealed, screening.states, inspector, grouper)
    entries = selector.select(screening.in_time, roster, progress)
    known_verdicts += kept_verdicts(submissions, {entry.digest for entry in entries})
    by_file = {decision.file: decision for decision in screening.decisions} | selector.decisions
    decisions = tuple(by_file[upload.name] for upload in downloads.uploads)
    if not entries:
        raise _nothing_counts(decisions, rules.name)
    entries = apply_verdicts(entries, known_verdicts, challenge, evaluator.signature, findings)

    decisions = with_exclusions(decisions, entries)
    without_entry, flags = teams_without_entry(downloads.uploads, decisions, roster)
    flags += [*screening.flags, *selector.flags, *lookalikes(entries)]
    for entry in entries:
        flags += [Flag(entry.team.name, Concern.VERIFICATION, note) for note in entry.notes]
    teams_by_upload = {upload.name: roster.team_of(upload).name for upload in downloads.uploads}
    flags += unapplied_failures(known_verdicts, entries, teams_by_upload)
    interim = interim_notice(fetched, cutoff, rules == challenge.settings.deciding_phase, rules.is_served)
    is_deciding = phase_pays(challenge, rules, bool(interim), findings)
    tables, remarks = _tables(challenge, texts, baseline, entries, without_entry, is_deciding)
    flags += moved_prizes(tables)
    if results and (changes := results.changed_winners(tables)):
        findings.warn(
            "Winners differ from the standings that this run replaces; check --teams and --verdicts", *changes
        )
    notice = " ".join(filter(None, (interim, evaluator.counter.notice)))
    by_group = replace(gather_groups(grouper, entries, tables, findings), notice=notice) if grouper else None
    standings = Standings(
        title=challenge.settings.title,
        signature=str(evaluator.signature),
        notice=notice,
        is_interim=bool(interim),
        interval_method=evaluator.interval_method,
        rankings=tables,
        other_columns=challenge.unranked_columns,
        uploads=decisions,
        remarks=remarks,
        flags=tuple(sorted(flags, key=Flag.sort_key)),
        warnings=(*findings.warnings(), *texts.warnings),
        origin=origin_of(fetched, challenge) if fetched else None,
        matrices=build_matrices(challenge, evaluator, entries, tables),
        by_group=by_group,
        phase=rules.name,
        is_deciding=is_deciding,
        headlines=tuple(headline(table, entries) for table in tables),
    )
    if results:
        files = standings_files(standings, submissions, results.folder) | matrix_files(standings)
        pages = team_pages(standings, entries, downloads.uploads, roster, evaluator.workers_for(len(entries)))
        results.write(files | group_files(standings) | pages)
    return standings


def _tables(
    challenge: Challenge,
    reference: Reference,
    baseline: Mapping[str, Outcome],
    entries: Sequence[Entry],
    without_entry: Sequence[RankingRow],
    is_deciding: bool,
) -> tuple[tuple[Ranking, ...], tuple[str, ...]]:
    """Return the rankings that the reference allows, and a remark on each that it doesn't."""
    published = challenge.published_results(reference)
    tables = []
    remarks = []
    for ranking in challenge.rankings:
        if ranking.key in entries[0].outcomes:
            task = ranking if is_deciding else replace(ranking, prize="", reviewed=0)
            table = build_table(task, entries, baseline.get(ranking.key), published, without_entry)
            tables.append(award_prize(table, entries))
        else:
            remarks.append(f"Not ranked, because the reference lacks the languages or baselines for it: {ranking.key}.")
    return tuple(tables), tuple(remarks)


def _nothing_counts(decisions: Sequence[Decision], phase_name: str) -> Refused:
    fix = f"check that the uploads and the reference are both of the phase {phase_name}, and check its dates"
    problems = []
    for decision in decisions:
        cause = f"no upload counts, not even this one: {decision.reason or decision.fate}"
        problems.append(Problem(decision.file, cause, fix, code="no-upload-counts"))
    return Refused(*problems)

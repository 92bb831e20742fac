"""`serve` on the stand-in site: live scores, every trap of holding and running uploads, and closing the phase."""

import io
import itertools
import json
import zipfile
from datetime import timedelta

import filelock
import pytest

import next_edition
import speechboard
from codabench_site import DROP
from speechboard.core.results_table import TABLE_FILE
from speechboard.kinds.registry import open_challenge
from speechboard.organiser.serve import outcomes
from speechboard.team.site import connection
from support import LIGHT, cli, jsonl, unzipped, write, zipped

PHASES = (
    ("max_submissions: 20", "max_submissions: 20, feedback: scores"),
    ("2031-06-15, split: dev, sealed: false", "2031-06-15, split: test, feedback: report"),
    ("normalise: unicode\n", "normalise: unicode\ndeciding_phase: test\n"),
)


class Killed(BaseException):
    pass


class Case:
    def __init__(self, site, folder):
        self.site, self.folder, self.output = site, folder, folder / "served"
        self.file = next_edition.edition_file(folder / "edition", *PHASES)
        self.references = {
            split: write(folder / split, next_edition.reference_files(split)) for split in ("dev", "test")
        }
        self.bundle = folder / "bundle.zip"
        speechboard.bundle(self.file, reference=self.references, output=self.bundle)
        self.address = site.create(self.bundle)
        self.phase = site.phase(self.address, "Test")
        self._numbers = itertools.count()

    def open(self, phase="Test"):
        self.site.open_phase(self.address, phase)
        return self.serve()

    def serve(self, **options):
        options = {"reference": {"test": self.references["test"]}, "output": self.output, "once": True} | options
        return speechboard.serve(self.file, self.address, **options)

    def zip(self, files):
        return zipped(self.folder / f"upload{next(self._numbers)}.zip", files)

    def submit(self, account, system="ash", phase="Test", files=None):
        split = "dev" if phase == "Dev" else "test"
        return self.site.submit(self.address, phase, account, self.zip(files or next_edition.upload(split, system)))

    def rank(self, phase="test"):
        output = self.folder / f"standings-{phase}"
        return speechboard.rank(self.file, self.output / phase, reference=self.references["test"], output=output)

    @property
    def is_holding(self):
        return not self.phase.competition.fields["auto_run_submissions"]

    def table(self):
        data = self.phase.tasks[0].parts["reference_data"].content
        return json.loads(unzipped(io.BytesIO(data))[TABLE_FILE])["results"]


@pytest.fixture
def case(site, tmp_path):
    return Case(site, tmp_path)


def assert_scored(upload, system="ash", split="test"):
    scores = {score["column_key"]: float(score["score"]) for score in upload.scores}
    assert scores == pytest.approx(next_edition.expected_scores(split, system), abs=1e-9)
    assert upload.runs == 1


def page(upload):
    return upload.outputs["detailed_results.html"].decode()


def assert_no_test_text(site):
    sent = []
    for request in site.requests:
        is_zip = zipfile.is_zipfile(io.BytesIO(request.body))
        sent += unzipped(io.BytesIO(request.body)).values() if is_zip else [request.body]
    everything = b"\n".join(sent).decode()
    assert "detailed" in everything or "<html" in everything
    for word in itertools.chain.from_iterable(words.values() for words in next_edition.WORDS.values()):
        if len(word) > 3:
            assert word not in everything and json.dumps(word)[1:-1] not in everything


def test_a_held_upload_gets_its_scores_and_no_more_than_the_feedback(case):
    case.open()
    first, second = case.submit("alpha"), case.submit("beta", "birch")
    assert first.status == "Submitting"
    arguments = ("--reference", f"test={case.references['test']}", "--output", case.output, "--once")
    assert "2 uploads done, 0 waiting" in cli("serve", case.file, case.address, *arguments).ok().out
    assert_scored(first)
    assert_scored(second, "birch")
    assert first.on_board and "Counted" in page(first) and "95%" not in page(first)
    case.open("After")
    newcomer = case.submit("gamma", "cedar", "After")
    case.serve()
    assert_scored(newcomer, "cedar")
    assert "95%" in page(newcomer) and "Gheg Albanian" in page(newcomer)
    assert_no_test_text(case.site)


def test_a_bad_upload_fails_with_a_public_reason_that_quotes_nothing(case):
    case.open()
    good = case.submit("alpha")
    bad = case.submit("alpha", files={"general/aln.tsv": "my secret words\nand more of them\n"})
    broken = case.site.submit(case.address, "Test", "beta", write(case.folder, {"no.zip": "PK\x03\x04"}) / "no.zip")
    served = case.serve()
    assert (bad.status, broken.status, good.on_board) == ("Failed", "Failed", True)
    assert "general/aln.tsv" in page(bad) and "secret" not in page(bad) and "scores.json" not in bad.outputs
    assert served.uploads[1].result.startswith("refused: general/aln.tsv")
    assert case.phase.fields["hide_output"]


def test_submit_prints_the_scores_or_the_reason(case, monkeypatch):
    case.open()
    case.site.register(case.phase.competition, "alpha")["status"] = "approved"

    def serve_meanwhile(seconds):
        with monkeypatch.context() as patch:
            patch.setattr(connection, "pause", lambda seconds: None)
            case.site.sign_in("organiser")
            case.serve()

    def submit(system):
        case.site.sign_in("alpha")
        return speechboard.submit(case.zip(next_edition.upload("test", system)), case.address, yes=True)

    monkeypatch.setattr(connection, "pause", serve_meanwhile)
    assert submit("ash").scores == pytest.approx(next_edition.expected_scores("test"), abs=1e-9)

    def refuse(*arguments):
        raise speechboard.Refused(speechboard.Problem("<a>.tsv", "it is bad", "mend it", 3, code="invalid-value"))

    monkeypatch.setattr(outcomes, "load_entry", refuse)
    refused = submit("birch")
    assert refused.failed and "<a>.tsv, line 3: invalid value" in refused.reason


def test_the_site_holds_only_while_a_served_phase_is_open(case):
    case.open("Dev")
    assert_scored(case.submit("alpha", phase="Dev"), split="dev")
    case.site.open_phase(case.address, "Test")
    speechboard.publish(case.bundle, update=case.address, yes=True)
    assert case.is_holding
    caught = case.submit("beta", phase="Dev")
    case.site.now = case.phase.end + timedelta(seconds=1)
    case.serve()
    assert not case.is_holding
    assert_scored(caught, split="dev")
    case.site.open_phase(case.address, "Test")
    speechboard.publish(case.bundle, url=case.site.url, yes=True)
    assert not case.site.competitions[2].fields["auto_run_submissions"]


@pytest.mark.parametrize("can_edit", [True, False])
def test_an_upload_that_was_not_held_is_scored_afterwards(case, can_edit):
    case.site.scores_are_fixed = not can_edit
    case.site.open_phase(case.address, "Test")
    case.submit("alpha", "birch")
    early = case.submit("alpha")
    assert early.status == "Finished" and float(early.scores[0]["score"]) == 999999
    case.serve()
    case.serve()
    (row,) = (upload for upload in case.site.uploads.values() if upload.on_board)
    assert_scored(row)
    assert (row is early) == can_edit and len(case.site.uploads) == (2 if can_edit else 3)


def test_an_upload_in_the_queue_is_not_run_again_and_stays_in_the_table(case):
    site = case.site
    site.open_phase(case.address, "Test")
    site.worker_is_paused = True
    queued = case.submit("gamma", "cedar")
    speechboard.publish(case.bundle, update=case.address, yes=True)
    case.serve()
    first, later = case.submit("alpha"), case.submit("alpha", "birch")
    case.serve()
    other = case.submit("beta", "cedar")
    assert case.serve().summary == "0 uploads done, 4 waiting."
    assert (queued.runs, first.runs, later.runs, other.runs) == (1, 1, 0, 1)
    case.file.write_text(case.file.read_text().replace("Mean WER", "Mean rate"))
    speechboard.bundle(case.file, reference=case.references, output=case.bundle)
    speechboard.publish(case.bundle, update=case.address, yes=True)
    assert len(case.table()) == 2
    site.worker_is_paused = False
    case.serve()
    for upload, system in ((queued, "cedar"), (first, "ash"), (later, "birch"), (other, "cedar")):
        assert_scored(upload, system)
    assert later.on_board


@pytest.mark.parametrize("arrived", [True, False])
def test_a_call_with_no_answer_is_repeated_only_after_a_long_wait(case, arrived):
    case.open()
    upload = case.submit("alpha")
    case.site.fault("POST", "run_submission", DROP, after=arrived)
    case.serve()
    assert upload.runs == arrived
    case.site.now += timedelta(minutes=61)
    case.serve()
    assert_scored(upload)


def test_a_kill_at_any_write_loses_nothing(case, monkeypatch):
    case.open()
    real_write = connection.Site.write
    for allowed, is_sent in itertools.product(range(6), (False, True)):
        uploads = {system: case.submit(account, system) for account, system in (("alpha", "ash"), ("beta", "birch"))}
        writes = itertools.count()

        def write_until_killed(*arguments, writes=writes, allowed=allowed, is_sent=is_sent):
            is_last = next(writes) == allowed
            answer = real_write(*arguments) if is_sent or not is_last else None
            if is_last:
                raise Killed
            return answer

        if allowed == 5:  # the writes of a round are fewer, so every one has been tried
            case.serve()
            break
        with monkeypatch.context() as patch, pytest.raises(Killed):
            patch.setattr(connection.Site, "write", write_until_killed)
            case.serve()
        case.site.now += timedelta(minutes=61)
        case.serve()
        for system, upload in uploads.items():
            assert_scored(upload, system)


def test_it_waits_out_a_site_that_is_down_and_then_polls_gently(case, monkeypatch):
    case.open()
    upload, site, pauses = case.submit("alpha"), case.site, []
    site.fault("GET", "submissions/$", 429, times=8)
    site.fault("GET", "tasks/", DROP, skip=5, times=8)

    def pause(seconds):
        pauses.append(seconds)
        if upload.scores and seconds == 15 and pauses[-2] == 5:
            site.requests.clear()
        if pauses[-10:] == [15] * 10:
            raise Killed

    monkeypatch.setattr(connection, "pause", pause)
    with pytest.raises(Killed):
        case.serve(once=False)
    assert_scored(upload)
    assert len(site.requests) == 9


def test_a_second_serve_stops_and_does_no_harm(case):
    case.open()
    case.site.worker_is_paused = True
    upload = case.submit("alpha")
    with filelock.FileLock(case.output / ".serve/lock"), pytest.raises(speechboard.SetupError, match="already-serving"):
        case.serve()
    case.serve()
    with pytest.raises(speechboard.SetupError, match="already-serving"):
        case.serve(output=case.folder / "elsewhere")
    assert upload.runs == 1


def test_a_fault_of_the_machine_leaves_the_upload_waiting(case, monkeypatch):
    case.open()
    upload = case.submit("alpha")
    with monkeypatch.context() as patch:
        patch.setattr(outcomes, "score_submission", lambda *arguments, **options: 1 / 0)
        served = case.serve()
    assert served.has_faults and "ZeroDivisionError" in served.uploads[0].result and not upload.runs
    case.serve()
    assert_scored(upload)


def test_a_fault_of_the_sites_worker_is_told_from_a_refusal(case):
    case.open()
    upload = case.submit("alpha")
    case.site.worker_is_paused = True
    case.serve()
    upload.status = "Failed"
    assert "although it is valid" in case.serve().uploads[0].result


def test_the_wrong_account_or_reference_is_refused(case):
    files = {
        name: text.rpartition("\n")[0].rpartition("\n")[0]
        for name, text in next_edition.reference_files("test").items()
    }
    with pytest.raises(speechboard.SetupError, match="reference-differs"):
        case.serve(reference={"test": write(case.folder / "shorter", files)})
    with pytest.raises(speechboard.SetupError, match="nothing-to-serve"):
        case.serve(reference={"dev": case.references["dev"]})
    case.site.sign_in("alpha")
    with pytest.raises(speechboard.SetupError, match="not-creator"):
        case.serve()


def test_a_board_never_mixes_the_scores_of_two_references(case):
    files = {}
    for name, text in next_edition.reference_files("test").items():
        header, _, rows = text.partition("\n")
        files[name] = text if "baseline" in name else header + "\n" + rows.replace(" ", " more ")
    corrected = {"test": write(case.folder / "corrected", files)}
    case.open()
    case.serve(reference=corrected)  # no harm yet
    upload = case.submit("alpha")
    case.serve()
    assert_scored(upload)
    with pytest.raises(speechboard.SetupError, match="scoring-changed"):
        case.serve(reference=corrected)


def test_a_second_serve_stops_even_with_nothing_to_do(case):
    case.open()
    case.submit("alpha")
    case.serve()
    with pytest.raises(speechboard.SetupError, match="already-serving"):
        case.serve(output=case.folder / "elsewhere")


def test_bundle_points_out_test_scores_before_the_deciding_phase(case):
    keys = list(open_challenge(case.file).settings.phases)
    case.file.write_text(case.file.read_text().replace("deciding_phase: test", f"deciding_phase: {keys[-1]}"))
    built = speechboard.bundle(case.file, reference=case.references, output=case.folder / "early.zip")
    assert any("before the deciding phase" in warning for warning in built.warnings)


def test_old_tables_are_deleted_once_no_run_can_need_them(case):
    case.open()
    for system in ("ash", "birch", "cedar"):
        case.submit("alpha", system)
    case.serve()
    before = len(case.site.datasets)
    case.site.now += timedelta(days=3)
    case.serve()
    assert len(case.site.datasets) == before - 2 and case.table()


def test_the_phase_closes_like_any_other_and_a_later_one_pays_no_prize(case):
    case.open()
    case.submit("alpha")
    case.serve()
    waiting = case.submit("beta", "birch")
    case.site.now = case.phase.end + timedelta(seconds=1)
    late = case.submit("gamma", "birch")
    speechboard.fetch(case.address, phase="Test", output=case.output / "test")
    standings = case.rank()
    assert standings.is_interim and str(waiting.id) in standings.notice and str(late.id) not in standings.notice
    case.serve()
    assert_scored(waiting, "birch")
    assert late.status == "Failed" and "not open" in page(late)
    assert any(row.prize for row in case.rank().rankings[0].rows)
    case.open("After")
    assert speechboard.unseal(case.folder / "standings-test", case.address, yes=True).is_done
    case.submit("gamma", "cedar", "After")
    assert case.serve().summary == "4 uploads done, 0 waiting."
    assert not any(row.prize for row in case.rank("after").rankings[0].rows)
    assert any("This phase awards no prize" in each["content"] for each in case.phase.competition.pages)


def test_notes_are_served_with_the_scores_of_score(site, tmp_path):
    speechboard.init(LIGHT, tmp_path / "edition")
    file = tmp_path / "edition/challenge.yaml"
    file.write_text(file.read_text().replace("max_submissions: 1}", "max_submissions: 1, feedback: report}"))
    notes = {"t1": "Zebralike cough with fever.", "t2": "Zebralike chest pain."}
    references = {
        "dev": write(tmp_path / "dev", {"references.jsonl": jsonl({"d1": "A rash."})}),
        "test": write(tmp_path / "test", {"references.jsonl": jsonl(notes)}),
    }
    speechboard.bundle(file, reference=references, output=tmp_path / "bundle.zip", ner_model="none")
    address = site.create(tmp_path / "bundle.zip")
    site.open_phase(address, "Test")
    options = {"reference": {"test": references["test"]}, "output": tmp_path / "served", "ner_model": "none"}
    speechboard.serve(file, address, once=True, **options)
    entry = zipped(tmp_path / "entry.zip", {"summaries.jsonl": jsonl({"t1": "A cough.", "t2": "Chest pain."})})
    upload = site.submit(address, "Test", "alpha", entry)
    speechboard.serve(file, address, once=True, **options)
    expected = speechboard.score(file, entry, reference=references["test"], ner_model="none").scores
    scores = {score["column_key"]: float(score["score"]) for score in upload.scores}
    assert scores == pytest.approx(expected, abs=1e-9) and 0 < scores["concept_f1"] < 1
    assert "zebralike" not in page(upload).lower()
    rehearsal = speechboard.dry_run(tmp_path / "bundle.zip", entry, phase="test", engine="local")
    assert rehearsal.scores["coverage"] == 1 and rehearsal.scores["concept_f1"] == -999999

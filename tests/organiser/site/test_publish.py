"""`publish`, `publish --update` and `approve`, on the stand-in site."""

import io
import shutil
from datetime import UTC, datetime

import pytest

import speechboard
from codabench_api import Reply
from codabench_site import DROP
from speechboard.organiser.site.built_bundle import why_unpullable
from support import LIGHT, cli, files_in, unzipped, write, zipped


@pytest.fixture
def own(examples, tmp_path):
    """An editable edition, with its references."""
    speechboard.init("asr", tmp_path / "own")
    for phase in ("dev", "test"):
        shutil.copytree(examples["asr"] / phase / "reference", tmp_path / "own" / phase)
    return tmp_path / "own"


@pytest.fixture
def build(own, fresh):
    def build(*phases, image="acme/asr:1", unseal=False):
        references = {phase: own / phase for phase in phases or ("dev", "test")}
        speechboard.bundle(own, output=(path := fresh(".zip")), reference=references, image=image, unseal=unseal)
        return path

    return build


def edit(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new, 1), encoding="utf-8")


def pages(site):
    return {page["title"]: page["content"] for page in site.competitions[1].pages}


def test_it_creates_an_unpublished_competition_and_prints_only_its_address(site, build):
    run = cli("publish", build(), "--url", site.url, "--yes").ok()
    assert run.out == f"{site.url}/competitions/1/\n" and "sealed: ids only" in run.err
    competition = site.competitions[1]
    assert not competition.fields["published"] and not competition.fields["registration_auto_approve"]
    assert competition.secret_key in run.err and not site.token_reached_storage


def test_public_and_auto_approve(site, own, build, capsys):
    edit(own / "challenge.yaml", "# auto_approve: true", "auto_approve: yes")
    published = speechboard.publish(str(build()), url=site.url, public=True, yes=True)
    assert published.done and published.is_public and published.address in published._repr_html_()
    assert site.competitions[1].fields["published"] and site.competitions[1].fields["registration_auto_approve"]
    assert site.competitions[1].secret_key not in repr(published) and capsys.readouterr() == ("", "")


def test_nothing_is_written_without_consent(site, build):
    address, bundle = site.create(build()), build(image="acme/asr:2")
    assert address in cli("publish", bundle, "--url", site.url).fails(1, "--yes", "same title").err
    cli("publish", bundle, "--update", address).fails(1, "acme/asr:1 → acme/asr:2")
    plan = speechboard.publish(bundle, update=address)
    assert not plan.done and plan.changes and site.writes() == []
    assert speechboard.publish(bundle, update=address, confirm=lambda question: True).done


def test_a_sealed_phases_texts_never_leave_the_machine(site, own, build, fresh):
    cli("publish", build(unseal=True), "--url", site.url, "--yes").refused("sealed phase `test`", "--unseal")
    texts = {f"reference_data/test/{name}": data for name, data in files_in(own / "test").items()}
    del texts["reference_data/test/reference.json"]
    by_hand = zipped(fresh(".zip"), unzipped(build()) | texts)
    cli("publish", by_hand, "--update", f"{site.url}/competitions/1/", "--yes").refused("sealed phase `test`")
    assert site.requests == []


@pytest.mark.parametrize(
    "image",
    [
        *("speechboard-asr:0.2.0", "docker.io/asr:1", "docker.io/library/asr", "localhost/asr", "localhost:5000/a/b"),
        *("127.0.0.1:5000/asr", "mine.local/asr", "your-account/asr:1", "acme/ASR:1", "acme/asr:", "acme/"),
    ],
)
def test_an_image_that_no_worker_can_pull(image):
    assert why_unpullable(image)


@pytest.mark.parametrize(
    "image",
    [
        "python:3.11-slim",
        "docker.io/library/python:3.11",
        "acme/asr",
        "docker.io/acme/asr:V1.0",
        "registry.example:5000/a/b-c:1",
        f"ghcr.io/a/b@sha256:{'0' * 64}",
    ],
)
def test_an_image_that_a_worker_can_pull(image):
    assert not why_unpullable(image)


@pytest.mark.parametrize("image", [None, "docker.io/library/python:3.11-bookworm"])
def test_an_official_image_is_published(site, build, image):
    cli("publish", build(image=image), "--url", site.url, "--yes").ok()
    assert site.competitions[1].fields["docker_image"] == (image or "python:3.11-slim")


def test_wrong_input_is_named_before_any_request(site, build, fresh):
    cli("publish", build(image="speechboard-asr:0.2.0"), "--url", site.url, "--yes").refused(
        "names no account", "--image"
    )
    cli("publish", zipped(fresh(".zip"), {"a.txt": "a"}), "--url", site.url).fails(2, "not a bundle")
    cli("publish", write(fresh(), {}), "--url", site.url).fails(2, "it is a folder")
    cli("publish", fresh(".zip"), "--url", site.url).fails(2, "[not-found]")
    cli("publish", fresh(".zip")).fails(2, "--url and --update")
    assert site.requests == []


def test_a_lost_answer_never_makes_a_second_competition(site, build):
    site.fault("PUT", "datasets/completed", DROP, after=True)
    cli("publish", build(), "--url", site.url, "--yes").fails(2, "look on the site")
    assert len(site.competitions) == 1


def test_a_fault_after_creation_still_gives_the_address(site, build):
    site.fault("PATCH", "competitions", 500)
    cli("publish", build(), "--url", site.url, "--yes", "--public").fails(2, f"{site.url}/competitions/1/", "--update")


def test_a_failed_unpacking_is_reported(site, build):
    site.fault("GET", "creation_status", Reply.of({"status": "Failed", "details": "No room"}))
    cli("publish", build(), "--url", site.url, "--yes").fails(2, "No room")


def test_an_update_with_the_same_bundle_writes_nothing(any_site, build):
    address = any_site.create(bundle := build())
    assert "nothing to change" in cli("publish", bundle, "--update", address).ok().err
    assert any_site.writes() == []


def test_an_update_of_a_page_sends_only_the_pages(site, own, build):
    address = site.create(build(), published=False)
    site.competitions[1].pages.append({"id": 9, "title": "News", "content": "Hello", "index": 9})
    edit(own / "pages/overview.md", "## Phases", "## Dates")
    run = cli("publish", build(), "--update", address, "--yes").ok()
    (request,) = site.writes()
    assert set(request.json) == {"whitelist_emails", "pages"} and "kept: News" in run.err
    assert "## Dates" in pages(site)["Overview"] and pages(site)["News"] == "Hello"


def test_an_update_of_everything_keeps_the_rows_and_survives_a_fault(site, own, build, examples, fresh):
    address = site.create(build(), published=False)
    entry = zipped(fresh(".zip"), files_in(examples["asr"] / "dev/submission"))
    first = site.submit(address, "Development", "alpha", entry)
    task = site.phase(address, "Development").tasks[0]
    ingestion, scores = task.parts["ingestion_program"], [dict(score) for score in first.scores]
    edit(own / "challenge.yaml", "end: 2025-12-08", "end: 2025-12-24")
    edit(own / "challenge.yaml", "max_submissions: 20", "max_submissions: 7")
    edit(own / "dev/aln.tsv", ".mp3\t", ".mp3\tone more word ")
    (own / "logo.png").write_bytes((own / "logo.png").read_bytes() + b"new")
    (own / "pages/terms.md").write_text("Be kind.")
    bundle = build(image="acme/asr:2")
    site.fault("PATCH", "tasks/", DROP)
    cli("publish", bundle, "--update", address, "--yes", "--public").fails(2, "Development: reference data: replaced")
    assert "Image" not in cli("publish", bundle, "--update", address, "--yes").ok().err
    assert speechboard.publish(bundle, update=address).changes == ()
    fields, test = site.competitions[1].fields, site.phase(address, "Test")
    assert (fields["docker_image"], fields["terms"], fields["published"]) == ("acme/asr:2", "Be kind.", True)
    assert site.storage[fields["logo"]].endswith(b"new")
    assert (test.fields["end"], test.fields["max_submissions_per_person"]) == ("2025-12-24T23:59:59Z", 7)
    assert first.on_board and first.scores == scores and task.parts["ingestion_program"] is ingestion
    assert site.submit(address, "Development", "beta", entry).scores[0]["score"] != scores[0]["score"]


def test_an_update_keeps_what_unseal_did(site, own, build, examples, tmp_path):
    address = site.create(build())
    site.open_phase(address, "Test")
    site.submit(address, "Test", "alpha", zipped(tmp_path / "a.zip", files_in(examples["asr"] / "test/submission")))
    site.now = site.now.replace(year=2026)
    cli("fetch", address, "--phase", "Test", "--output", tmp_path / "uploads").ok()
    cli("rank", own, tmp_path / "uploads", "--reference", own / "test", "--output", tmp_path / "standings").ok()
    cli("unseal", tmp_path / "standings", address, "--yes").ok()
    assert speechboard.publish(build(), update=address).changes == ()
    results, phase = pages(site)["Results"], dict(site.phase(address, "Test").fields)
    edit(own / "pages/evaluation.md", "# Evaluation", "# How we score")
    edit(own / "challenge.yaml", "end: 2025-12-08", "end: 2099-12-08")
    writes = len(site.writes())
    cli("publish", build(), "--update", address, "--yes").fails(
        2, "[already-unsealed]", "end can't move from 2025-12-08"
    )
    assert len(site.writes()) == writes
    edit(own / "challenge.yaml", "end: 2099-12-08", "end: 2025-12-08")
    cli("publish", build(), "--update", address, "--yes").ok()
    assert "# How we score" in pages(site)["Evaluation"] and "is sealed" not in "".join(pages(site).values())
    assert pages(site)["Results"] == results and site.phase(address, "Test").fields == phase


def test_an_update_adds_a_later_phase(site, build, examples, fresh):
    address = site.create(build("dev"))
    development = site.phase(address, "Development")
    assert "New phase Test" in cli("publish", build(), "--update", address, "--yes").ok().err
    assert speechboard.publish(build(), update=address).changes == ()
    assert site.competitions[1].phases[0] is development and site.phase(address, "Test").fields["hide_output"]
    entry = zipped(fresh(".zip"), files_in(examples["asr"] / "test/submission"))
    assert site.submit(address, "Test", "alpha", entry).on_board


def test_an_update_waits_for_an_unseal_that_was_cut_short(site, build):
    address = site.create(build())
    site.competitions[1].pages[0]["content"] += "\n\n<!-- leaderboard rule to restore: Force_Last -->"
    cli("publish", build(), "--update", address, "--yes").fails(2, "[unseal-unfinished]")
    assert site.writes() == []


def test_an_update_that_would_cost_something_is_refused(site, own, build):
    address = site.create(build())
    cli("publish", build("dev"), "--update", address, "--yes").fails(2, "[phases-differ]")
    site.sign_in("alpha")
    cli("publish", build(), "--update", address, "--yes").fails(2, "[not-organiser]")
    site.sign_in("organiser")
    edit(own / "challenge.yaml", "name: Test", "name: Test\n    split: dev\n    sealed: false")
    cli("publish", build("dev"), "--update", address, "--yes").fails(2, "[sealed-leak]")
    site.competitions[1].board["columns"][0]["key"] = "older"
    cli("publish", build("dev"), "--update", address, "--yes").fails(2, "[columns-differ]", "older")
    assert site.writes() == []


def test_a_page_that_is_added_during_the_question_is_not_lost(site, own, build):
    address = site.create(build())
    edit(own / "pages/overview.md", "## Phases", "## Dates")

    def add_a_page(question):
        site.competitions[1].pages.append({"id": 9, "title": "News", "content": "Hello", "index": 9})
        return True

    with pytest.raises(speechboard.SetupError, match=r"\[pages-edited\]"):
        speechboard.publish(build(), update=address, confirm=add_a_page)
    assert "News" in pages(site)


def test_approve(site, build):
    address, competition = site.create(build("dev")), site.competitions[1]
    for account in ("alpha", "beta", "gamma", "alpha2"):
        site.register(competition, account)
    site.register(competition, "alpha2")["status"] = "denied"
    assert "0 accounts approved, and 3 waiting" in cli("approve", address).ok().out
    cli("approve", address, "alpha", "betta").fails(2, "betta", "alpha, beta, gamma")
    cli("approve", address, "alpha", "--all").fails(2, "[conflicting-options]")
    assert site.writes() == []
    assert "1 account approved, and 2 waiting" in cli("approve", address, "Alpha", "alpha", "organiser").ok().out
    approvals = speechboard.approve(address, everyone=True)
    assert [each.account for each in approvals.approved] == ["beta", "gamma"] and "gamma" in approvals._repr_html_()
    assert (competition.status_of("gamma"), competition.status_of("alpha2")) == ("approved", "denied")
    site.sign_in("alpha")
    cli("approve", address, "alpha2").fails(2, "[not-organiser]")


def test_bundle_takes_a_phases_name_and_says_where_its_dates_are(own, build, fresh):
    references = ["--reference", f"Development={own / 'dev'}", "--reference", f"TEST={own / 'test'}"]
    run = cli("bundle", own, *references, "--image", "acme/asr:1", "--output", path := fresh(".zip")).ok()
    assert path.read_bytes() == build().read_bytes()
    assert f"under `phases` in {own / 'challenge.yaml'}" in run.err and "speechboard init" not in run.err
    assert "speechboard init" in cli("bundle", "asr", "--output", fresh(".zip")).ok().err
    cli("bundle", own, *references, "--reference", f"dev={own / 'dev'}", "--output", path).fails(2, "`dev` twice")


def test_approve_all_asks_whoever_can_answer(site, build):
    address, competition = site.create(build("dev")), site.competitions[1]
    site.register(competition, "alpha")
    with pytest.raises(speechboard.Refused, match=r"\[needs-consent\]"):
        speechboard.approve(address, everyone=True, confirm=lambda question: "alpha" not in question)
    assert competition.status_of("alpha") == "pending"
    cli("approve", address, "--all", "--yes").ok()
    assert competition.status_of("alpha") == "approved"


def uploaded_kinds(site):
    return [request.json["type"] for request in site.writes() if request.path == "/api/datasets/"]


@pytest.mark.parametrize("is_named", [True, False], ids=["published now", "published by 0.2.0"])
def test_with_a_token_alone_only_what_changed_is_sent(site, own, build, is_named):
    site.use_newer_ways()
    address = speechboard.publish(build(), url=site.url, yes=True).address if is_named else site.create(build())
    site.requests.clear()
    edit(own / "challenge.yaml", "end: 2025-12-08", "end: 2025-12-24")
    cli("publish", build(), "--update", address, "--yes").ok()
    assert site.phase(address, "Test").end.day == 24 and uploaded_kinds(site) == []
    edit(own / "dev/aln.tsv", ".mp3\t", ".mp3\tone more word ")
    cli("publish", build(), "--update", address, "--yes").ok()
    assert uploaded_kinds(site) == ["reference_data"]
    edit(own / "challenge.yaml", "title: ", "title: New ")
    cli("publish", build(), "--update", address, "--yes").ok()
    assert uploaded_kinds(site).count("scoring_program") == 1
    assert speechboard.publish(build(), update=address).changes == ()
    assert any("get_files" in request.path for request in site.requests) != is_named


@pytest.mark.parametrize("has_first_bundle", [True, False])
def test_files_that_cant_be_compared_are_replaced_and_stay_sealed(site, own, build, has_first_bundle):
    address, sealed = site.create(build()), build()
    for dataset in site.datasets.values():
        dataset.name = f"organiser - {dataset.type}"  # as an update of 0.2.0 left them
    if has_first_bundle:
        site.phase(address, "Test").fields["hide_output"] = False
    else:
        site.competitions[1].bundle = b""
    edit(own / "challenge.yaml", "name: Test", "name: Test\n    split: dev\n    sealed: false")
    cli("publish", build("dev"), "--update", address, "--yes").fails(2, "[sealed-leak]")
    assert site.writes() == []
    assert "can't be compared" in cli("publish", sealed, "--update", address, "--yes").ok().err
    assert speechboard.publish(sealed, update=address).changes == ()


def test_a_sealed_kit_goes_up_when_its_phase_opens(site, build, examples):
    site.now, bundle = datetime(2025, 11, 1, tzinfo=UTC), build()
    run = cli("publish", bundle, "--url", site.url, "--yes").ok()
    address, sent = run.out.strip(), unzipped(io.BytesIO(site.competitions[1].bundle))
    assert "when it opens, at 2025-12-01" in run.err and "starting_kit/dev/kit.py" in sent
    assert not any(name.startswith("starting_kit/test") for name in sent)
    run = cli("publish", bundle, "--update", address).ok()
    assert "nothing to change" in run.err and "when it opens" in run.err
    site.open_phase(address, "Test")
    cli("submit", examples["asr"] / "test/submission", address).fails(2, "[no-starting-kit]")
    cli("publish", bundle, "--update", address, "--yes").ok()
    cli("submit", examples["asr"] / "test/submission", address).ok()


@pytest.mark.parametrize("phases", [("dev",), ("dev", "test")])
def test_an_update_leaves_no_early_kit_on_the_site(site, build, phases):
    site.now = datetime(2025, 11, 1, tzinfo=UTC)
    address = site.create(build(*phases))
    cli("publish", build(), "--update", address, "--yes").ok()
    assert site.phase(address, "Test").files["starting_kit"] is None


def test_organisers_become_co_organisers_and_extend_a_deadline(site, own, build):
    with (own / "challenge.yaml").open("a") as file:
        file.write("\norganisers: [organiser, collaborator]\n")
    run = cli("publish", build(), "--url", site.url, "--yes").ok()
    assert "Not made co-organisers: collaborator" in run.err
    site.sign_in("organiser", by_password=True)
    cli("publish", build(), "--update", address := run.out.strip(), "--yes").ok()
    site.sign_in("organiser")
    cli("publish", build(), "--url", site.url, "--yes").ok()
    assert [each.collaborators for each in site.competitions.values()] == [["collaborator"]] * 2
    site.sign_in("collaborator")
    site.requests.clear()
    edit(own / "challenge.yaml", "end: 2025-12-08", "end: 2025-12-24")
    assert "matches the bundle" in cli("publish", build(), "--update", address, "--yes").ok().err
    edit(own / "challenge.yaml", "end: 2025-12-24", "end: 2025-12-25")
    edit(own / "dev/aln.tsv", ".mp3\t", ".mp3\tone more word ")
    run = cli("publish", build(image="acme/asr:2"), "--update", address, "--yes").ok()
    assert "apart from its programs" in run.err and site.competitions[1].fields["docker_image"] == "acme/asr:1"
    assert site.phase(address, "Test").end.day == 25 and uploaded_kinds(site) == []


@pytest.mark.parametrize("scores_are_fixed", [False, True])
def test_stale_rows_are_named_and_renewed(site, own, build, examples, scores_are_fixed):
    address, entry = site.create(build()), examples["asr"] / "dev/submission"
    site.scores_are_fixed = scores_are_fixed
    site.open_phase(address, "Development")

    def submit(account):
        site.register(site.competitions[1], account)["status"] = "approved"
        site.sign_in(account)
        submitted = speechboard.submit(entry, address)
        site.sign_in("organiser")
        return submitted

    old, _ = submit("alpha"), submit("beta")
    edit(own / "dev/aln.tsv", ".mp3\t", ".mp3\tone more word ")
    right = pytest.approx(speechboard.score(own, entry, reference=own / "dev").scores, abs=1e-9)
    assert old.scores != right
    assert f"2 rows: alpha ({old.id}), beta" in cli("publish", build(), "--update", address, "--yes").ok().err
    assert submit("beta").scores == right
    assert "1 row: alpha" in cli("publish", build(), "--update", address).ok().err
    run = cli("publish", build(), "--update", address, "--rescore", "--yes").ok()
    assert ("costs each team one upload" in run.err) == scores_are_fixed
    renewed = submit("alpha")
    assert renewed.scores == right and site.uploads[renewed.id].on_board
    assert (renewed.id != old.id, len(site.uploads)) == (scores_are_fixed, 3 + scores_are_fixed)
    assert "stale" not in cli("publish", build(), "--update", address, "--rescore").ok().err


def test_rescoring_notes_uses_the_model_that_the_bundle_carries(site, examples, tmp_path, monkeypatch):
    pipeline = pytest.importorskip("spacy", reason="the extra `notes` is not installed").blank("en")
    pipeline.add_pipe("entity_ruler").add_patterns([{"label": "X", "pattern": word} for word in ("the", "and")])
    pipeline.to_disk(model := tmp_path / "model")
    reference, bundle = shutil.copytree(examples[LIGHT] / "dev/reference", tmp_path / "dev"), tmp_path / "bundle.zip"
    speechboard.bundle(LIGHT, output=bundle, reference={"dev": reference}, ner_model=model)
    address, entry = site.create(bundle), zipped(tmp_path / "a.zip", files_in(examples[LIGHT] / "dev/submission"))
    with monkeypatch.context() as on_a_worker:
        on_a_worker.syspath_prepend(write(tmp_path / "unzipped", unzipped(bundle)) / "scoring_program")
        row = site.submit(address, "Development", "alpha", entry)
    before = {score["column_key"]: float(score["score"]) for score in row.scores}
    edit(reference / "references.jsonl", '"summary": "', '"summary": "One more word ')
    speechboard.bundle(LIGHT, output=bundle, reference={"dev": reference}, ner_model=model)
    speechboard.publish(bundle, update=address, rescore=True, yes=True)
    after = {score["column_key"]: float(score["score"]) for score in row.scores}
    at_home = speechboard.score(LIGHT, entry, reference=reference, ner_model=model).scores
    assert before != after == pytest.approx(at_home, abs=1e-9)

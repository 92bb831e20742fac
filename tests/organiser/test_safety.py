"""No command destroys an input, and no sealed text reaches a bundle."""

import ast
from pathlib import Path

import pytest
import typer

import speechboard
from speechboard.core.files.output import RECORD
from speechboard.core.paths import PACKAGE_FOLDER
from speechboard.organiser.bundle.leaks import find_leaks
from speechboard.organiser.cli.app import app
from support import GENERAL, LIGHT, NO_NER, baselines, cli, files_in, jsonl, read_json, read_lines, table, write, zipped

RESULT_NAMES = [
    *("scores.json", "report.json", "report.html", "summary.json", "detailed_results.html", "challenge.yaml"),
    *("standings.csv", "standings.json", "flags.csv", "judge.json", "reviews.jsonl", "domains.csv", "out.zip"),
    *("compare.csv", "changes.csv", "explore.html", "items.csv"),
    *("references.jsonl", "example/dev/reference/references.jsonl"),
]
JUDGE = "--transcripts ref --base-url {url} --model m"
# Each command, and the inputs among its arguments.
COMMANDS = {
    "demo": ("own --ner-model none", "own"),
    "score": ("own sub --reference ref --ner-model none", "own sub ref"),
    "compare": ("own sub sub.zip --reference ref --ner-model none", "own sub sub.zip ref"),
    "explore": ("own sub --reference ref --audio corpus --ner-model none", "own sub ref corpus"),
    "pack": ("own sub.zip --reference ref.zip", "own sub.zip ref.zip"),
    "init": ("own", "own"),
    "prepare": ("own corpus --split test --baseline sub", "own corpus sub"),
    "bundle": ("own --reference test=ref.zip --ner-model none", "own ref.zip"),
    "dry-run": ("bundle.zip sub --engine local", "bundle.zip sub"),
    "rank": ("own all --reference ref --teams teams.yaml --ner-model none", "own all ref teams.yaml"),
    "verify": ("own sub.zip --rerun sub --reference ref --model model --ner-model none", "own sub.zip sub ref model"),
    "reproduce": (
        "own sub.zip --system model --audio audio --reference ref --engine local --ner-model none",
        "own sub.zip model audio ref",
    ),
    "judge": (f"own sub {JUDGE}", "own sub ref"),
    "domains": ("A=scored", "scored"),
}
FORCED = {  # the commands that have --force
    name
    for name, command in typer.main.get_command(app).commands.items()
    if any("--force" in option.opts for option in command.params)
}
WRITES_NOTHING = {"check", "submit", "publish", "approve", "unseal"}
KEEPS_UPLOADS = {
    "fetch",
    "serve",
}  # both save them through `fetch_phase`, which test_fetch.py shows to overwrite nothing


def test_every_command_is_tried():
    assert set(typer.main.get_command(app).commands) == {*COMMANDS, *WRITES_NOTHING, *KEEPS_UPLOADS}


@pytest.fixture(scope="module")
def inputs(examples, tmp_path_factory):
    folder, test = tmp_path_factory.mktemp("inputs"), examples[LIGHT] / "test"
    cli("init", LIGHT, folder / "own").ok()
    for name, source in (("sub", "submission"), ("ref", "reference"), ("corpus", "../corpus")):
        zipped(folder / f"{name}.zip", files_in(write(folder / name, files_in(test / source))))
    zipped(folder / "all/a.zip", files_in(test / "submission"))
    write(folder, {"teams.yaml": "teams: [{name: A, accounts: [a]}]", "model/model.bin": "weights"})
    write(folder, {"model/run.sh": "true"})
    write(folder / "audio", {f"{note['id']}.wav": "sound" for note in read_lines(folder / "ref/references.jsonl")})
    cli("bundle", LIGHT, "--output", folder / "bundle.zip", *NO_NER).ok()
    cli("score", LIGHT, folder / "sub", "--reference", folder / "ref", "--output", folder / "scored", *NO_NER).ok()
    return files_in(folder)


@pytest.mark.parametrize(
    ("command", "target"), [(command, target) for command, (_, own) in COMMANDS.items() for target in own.split()]
)
def test_an_output_pointed_at_an_input_destroys_nothing(inputs, server, tmp_path, monkeypatch, command, target):
    monkeypatch.chdir(write(tmp_path, inputs))
    outputs = [target]
    if Path(target).is_dir() and target != "own":
        write(Path(target), {name: "precious" for name in RESULT_NAMES if not Path(target, name).exists()})
        Path("link").symlink_to(target)
        outputs += ["link", f"{target}/out.zip"]
    before = files_in(tmp_path)
    for output in outputs:
        flag = [] if command == "init" else ["--output"]
        force = ["--force"] if command in FORCED and target != "own" else []
        run = cli(command, *COMMANDS[command][0].format(url=server.url).split(), *force, *flag, output)
        assert "Usage" not in run.err
        after = files_in(tmp_path)
        assert [name for name in before if after.get(name) != before[name] and RECORD not in name] == []


def test_only_output_writes_files_among_a_users():
    in_folders_of_their_own = ("cache.py", "ledger.py", "outcomes.py")  # the cache, and the hidden .serve
    for path in PACKAGE_FOLDER.rglob("*.py"):
        imported = {node.name for node in ast.walk(ast.parse(path.read_bytes())) if isinstance(node, ast.alias)}
        assert not imported & {"write_file", "staged", "put_in_place"} or path.name in in_folders_of_their_own, path


def test_notes_with_the_name_of_a_result_survive(tmp_path):
    run = write(tmp_path / "run", {"summary.json": jsonl({"1": "cough"})})
    reference = write(tmp_path, {"ref.jsonl": jsonl({"1": "cough"})}) / "ref.jsonl"
    cli("score", LIGHT, run, "--reference", reference, "--output", run, *NO_NER).fails(2, "summary.json", "input")
    assert (run / "summary.json").read_text() == jsonl({"1": "cough"})


def test_results_inside_an_input_are_renewed_and_cleared(tmp_path):
    upload = write(tmp_path / "upload", {f"{GENERAL}/aln.tsv": table("aln", ["ba"])})
    reference = write(tmp_path / "ref", {"aln.tsv": table("aln", ["ba ko"])})
    command = ("score", "asr", upload, "--reference", reference, "--output", upload / "results")
    cli(*command).ok()
    write(upload, {f"{GENERAL}/aln.tsv": table("aln", ["ba ko"])})
    cli(*command).ok()
    assert read_json(upload / "results/scores.json")["task1_wer"] == 0
    write(upload, {f"{GENERAL}/aln.tsv": b"\xff"})
    cli(*command).refused("UTF-8")
    assert not (upload / "results/scores.json").exists()


def test_pack_replaces_only_an_earlier_submission(tmp_path):
    files = {f"{GENERAL}/aln.tsv": table("aln", ["ba"])}
    reference = write(tmp_path / "ref", {"aln.tsv": table("aln", ["ba"])})
    command = ("pack", "asr", write(tmp_path / "ours", files), "--reference", reference, "--output")
    model = zipped(tmp_path / "model.zip", {"model.bin": b"\x80\2", "config.json": "{}"})
    before = model.read_bytes()
    cli(*command, model).fails(2, "model.zip")
    assert model.read_bytes() == before
    cli(*command, tmp_path / "ours.zip").ok()
    write(tmp_path / "ours", {f"{GENERAL}/aln.tsv": table("aln", ["ko"])})
    cli(*command, tmp_path / "ours.zip").ok()


def test_pack_passes_over_its_earlier_zip_in_the_folder(tmp_path):
    ours = write(tmp_path / "ours", {f"{GENERAL}/aln.tsv": table("aln", ["ba"])})
    reference = write(tmp_path / "ref", {"aln.tsv": table("aln", ["ba"])})
    for name in ("submission.zip", "second.zip"):
        cli("pack", "asr", ours, "--reference", reference, "--output", ours / name).ok()
    assert (ours / "second.zip").read_bytes() == (ours / "submission.zip").read_bytes()


def test_a_failed_pack_or_bundle_keeps_the_earlier_zip(edition, tmp_path):
    earlier = write(tmp_path, {"earlier.zip": "yesterday"}) / "earlier.zip"
    reference = write(tmp_path / "ref", {"aln.tsv": table("aln", ["ba"])})
    cli("pack", edition, tmp_path / "typo", "--reference", reference, "--output", earlier).fails(2, "the earlier one")
    cli("bundle", edition, f"--reference=test={reference}", "--output", earlier).fails(2, "the earlier one")
    assert earlier.read_text() == "yesterday"


def test_prepare_replaces_only_its_own_unedited_split(examples, tmp_path):
    def prepare(split, *flags):
        return cli("prepare", "asr", examples["asr"] / "corpus", "--split", split, "--output", tmp_path, *flags)

    prepare("test").ok()
    written = files_in(tmp_path)
    prepare("test").ok()
    prepare("dev").fails(2, "the split `test`", "--force")
    assert files_in(tmp_path) == written
    write(tmp_path, {"aln.tsv": written["aln.tsv"] + b"corrected"})
    prepare("test").fails(2, "aln.tsv: it has changed", "--force")
    write(tmp_path, {"ady.tsv": written["ady.tsv"] + b"corrected"})
    prepare("dev", "--force").ok()
    assert read_json(tmp_path / "reference.json")["split"] == "dev" and not (tmp_path / "ady.tsv").exists()


def test_prepare_takes_over_a_folder_of_0_2_0_and_leaves_no_file_of_the_earlier_reference(examples, tmp_path):
    corpus, folder = write(tmp_path / "corpus", files_in(examples["asr"] / "corpus")), tmp_path / "ref"
    command = ("prepare", "asr", corpus, "--split", "test", "--output", folder)
    cli(*command).ok()
    (folder / RECORD).unlink()
    cli(*command).ok()
    next(corpus.rglob("ss-corpus-ady.tsv")).unlink()
    write(folder, {"ady.tsv": "corrected"})
    before = files_in(folder)
    cli(*command).fails(2, "ady.tsv: it has changed")
    assert files_in(folder) == before
    cli(*command, "--force").ok()
    assert files_in(folder).keys() == before.keys() - {"ady.tsv"}


# Each command's arguments, a file that it writes, and an argument that names an input.
WRITERS = {
    "init": ("own out", "challenge.yaml", "own"),
    "prepare": ("own corpus --split test --output out", "references.jsonl", "corpus"),
    "bundle": ("own --reference test=ref --ner-model none --output out/b.zip", "b.zip", "test=ref"),
    "dry-run": ("bundle.zip sub --phase test --engine local --output out", "scores.json", "bundle.zip"),
    "compare": ("own sub sub.zip --reference ref --ner-model none --output out", "compare.csv", "ref"),
    "explore": ("own sub --reference ref --ner-model none --output out", "items.csv", "ref"),
}


@pytest.mark.parametrize("command", WRITERS)
def test_a_command_replaces_only_its_own_unchanged_files(inputs, tmp_path, monkeypatch, command):
    monkeypatch.chdir(write(tmp_path, inputs))
    line, name, source = WRITERS[command]
    arguments, out = line.split(), Path("out")
    cli(command, *arguments).ok()
    cli(command, *arguments).ok()
    written = files_in(out)
    cli(command, *(f"{each}-typo" if each == source else each for each in arguments)).fails(2, "typo")
    assert files_in(out) == written

    write(out, {name: "by hand"})
    cli(command, *arguments).fails(2, name, "has changed", "--force")
    assert files_in(out) == written | {name: b"by hand"}
    (out / RECORD).unlink()
    cli(command, *arguments).fails(2, name, "no record", "--force")
    assert (out / name).read_text() == "by hand"
    cli(command, *arguments, "--force").ok()
    assert files_in(out) == written


@pytest.mark.parametrize("command", ["dry-run", "compare", "explore"])
def test_a_refused_submission_removes_only_the_earlier_results(inputs, tmp_path, monkeypatch, command):
    monkeypatch.chdir(write(tmp_path, inputs))
    arguments = WRITERS[command][0].split()
    cli(command, *arguments).ok()
    write(Path("out"), {"notes.md": "mine"})
    write(Path("sub"), {"summaries.jsonl": b"\xff"})
    assert cli(command, *arguments).status == 1
    assert files_in(Path("out")) == {"notes.md": b"mine"}


@pytest.mark.parametrize("name", ["report.html", "example/dev/reference/aln.tsv"])
def test_a_demo_changes_nothing_beside_an_edited_file_until_it_is_forced(tmp_path, name):
    cli("demo", "--output", tmp_path).ok()
    written = files_in(tmp_path)
    (tmp_path / "example/test/reference/aln.tsv").unlink()
    before = files_in(write(tmp_path, {name: "by hand"}))
    cli("demo", "--output", tmp_path).fails(2, name, "has changed")
    assert files_in(tmp_path) == before
    speechboard.demo(output=tmp_path, force=True)
    assert files_in(tmp_path) == written


def test_a_demo_replaces_the_examples_of_another_challenge(tmp_path):
    cli("demo", "asr", "--output", tmp_path / "both").ok()
    for folder in ("both", "one"):
        cli("demo", LIGHT, "--output", tmp_path / folder, *NO_NER).ok()
    assert files_in(tmp_path / "both") == files_in(tmp_path / "one")


def test_no_record_reaches_a_bundle_or_changes_it(inputs, tmp_path, monkeypatch):
    monkeypatch.chdir(write(tmp_path, inputs))
    cli("prepare", *WRITERS["prepare"][0].split()).ok()
    command = ("bundle", "own", "--reference=test=out", "--unseal", *NO_NER, "--output")
    cli(*command, "with.zip").ok()
    for folder in ("own", "out"):
        Path(folder, RECORD).unlink()
    cli(*command, "without.zip").ok()
    assert Path("with.zip").read_bytes() == Path("without.zip").read_bytes()


@pytest.mark.parametrize("form", ["folder", "zip", "file", "link"])
def test_the_test_split_is_never_bundled_live_however_it_is_named(examples, tmp_path, form):
    folder = tmp_path / "ref"
    cli("prepare", LIGHT, examples[LIGHT] / "corpus", "--split", "test", "--output", folder).ok()
    (tmp_path / "link.jsonl").symlink_to(folder / "references.jsonl")
    wrapped = zipped(tmp_path / "ref.zip", {f"ref/{name}": data for name, data in files_in(folder).items()})
    source = {"folder": folder, "zip": wrapped, "file": folder / "references.jsonl", "link": tmp_path / "link.jsonl"}
    cli("bundle", LIGHT, f"--reference=dev={source[form]}", "--output", tmp_path / "b.zip").fails(2, "test split")


SECRET = "Zë shpi zyx ba ko ti mu sa la mi do re fa so"
CHINESE = "昨天下午我们在河边的市场买了三斤苹果和一条很大的鱼"


@pytest.mark.parametrize(
    ("file", "text", "secret", "leaks"),
    [
        ("pages/data.md", f"例如{CHINESE}等等", CHINESE, True),
        ("pages/data.md", CHINESE[3:20], CHINESE, True),
        ("live/zh.tsv", f"1.mp3\t{CHINESE}", CHINESE, True),
        ("live/zh.tsv", f"1.mp3\t{CHINESE}", CHINESE[:12], False),
        ("pages/data.md", CHINESE, CHINESE[:6], False),
    ],
)
def test_a_sealed_text_without_spaces_is_found(file, text, secret, leaks):
    assert bool(list(find_leaks({file: text.encode()}, {"clip": secret}, ["live/"]))) == leaks


@pytest.mark.parametrize(
    ("page", "live", "leaks"),
    [
        (f"For example: {SECRET.upper()}!", "other", True),
        (SECRET.partition(" ")[2], "other", True),
        ("Hello", SECRET, True),
        ("ba ko ti mu", "zyx ba ko ti mu sa la", False),
    ],
)
def test_a_finished_bundle_is_searched_for_sealed_texts(edition, tmp_path, page, live, leaks):
    write(edition.parent, {"challenge.yaml": edition.read_text() + "pages: {Start: start.md}\n", "start.md": page})
    figures = {"baseline.tsv": baselines(aln=0.5, bew=0.5)}
    dev = write(tmp_path / "dev", {"aln.tsv": table("aln", [live])} | figures)
    tables = {f"{code}.tsv": table(code, [SECRET if code == "aln" else "ba"], 7) for code in ("aln", "bew", "ush")}
    test = write(tmp_path / "test", tables | figures)
    run = cli("bundle", edition, f"--reference=dev={dev}", f"--reference=test={test}", "--output", tmp_path / "b.zip")
    assert (run.status, (tmp_path / "b.zip").exists()) == ((2, False) if leaks else (0, True))
    assert ("sealed text of spontaneous-speech-aln-7" in run.err) == leaks and "zyx" not in run.err.lower()

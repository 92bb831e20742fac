"""At home a submission is a project folder, or a mapping."""

import pytest

import speechboard
from support import GENERAL, LIGHT, SMALL, baselines, cli, clip, files_in, jsonl, python, table, unzipped, write

SAID = {"aln": ["ba ko ti mu", "në shpi"], "bew": ["gue mau", "lu pade"]}
REFERENCE = {f"{code}.tsv": table(code, texts) for code, texts in SAID.items()}
REFERENCE["baseline.tsv"] = baselines(aln=0.5, bew=0.5)
ALN = table("aln", ["ba ko ti", "në shpi"])
WER = (1 / 6 + 1) / 2


def sparse(path, megabytes):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as stream:
        stream.truncate(megabytes * 1_000_000)


@pytest.fixture
def project(tmp_path):
    folder = write(tmp_path / "project", {"checkpoints/best/aln.tsv": ALN, "train.py": "", "hf_token.txt": "hf_x"})
    write(folder / "references", REFERENCE)
    write(folder / "venv", {"pyvenv.cfg": "", f"lib/{SMALL}/aln.tsv": ALN})
    sparse(folder / SMALL / "model.safetensors", 300)
    sparse(folder / ".git/objects/pack/big.pack", 200)
    (folder / GENERAL).mkdir()
    (folder / GENERAL / "aln.tsv").symlink_to("../checkpoints/best/aln.tsv")
    (folder / "checkpoints/up").symlink_to("..")
    (folder / "latest").symlink_to("nowhere")
    return folder


def test_an_untidy_project_is_scored_checked_and_packed_again_and_again(project):
    flags = ("--reference", project / "references")
    for _ in range(2):
        run = cli("score", "asr", project, *flags, "--output", project / "results", "--json")
        assert run.scores["task1_wer"] == WER and "bew (Betawi)" in run.err
        cli("explore", "asr", project, *flags, "--output", project / "explorer").ok()
        assert "In the zip" in cli("pack", "asr", project, *flags, "--output", project / "submission.zip").ok().out
        assert "Valid" in cli("check", "asr", project, *flags).ok().out
    assert unzipped(project / "submission.zip") == {f"{GENERAL}/aln.tsv": ALN.encode()}


def test_a_task_folder_may_be_a_link(tmp_path):
    (tmp_path / "project").mkdir()
    (tmp_path / "project" / GENERAL).symlink_to(write(tmp_path / "run-7", {"aln.tsv": ALN}))
    result = speechboard.score("asr", tmp_path / "project", reference=write(tmp_path / "ref", REFERENCE))
    assert result.scores["task1_wer"] == WER


def test_a_broken_link_in_a_tables_place_is_not_passed_over(project):
    (project / GENERAL / "bew.tsv").symlink_to("nowhere.tsv")
    cli("check", "asr", project, "--reference", project / "references").refused("bew.tsv")


def test_no_advice_moves_the_references(tmp_path):
    project = write(tmp_path / "project", {"train.py": ""})
    run = cli("score", "asr", project, "--reference", write(project / "references", REFERENCE))
    assert "references" not in run.refused("nothing to score").err


def test_the_limits_bind_the_entry(project, edition):
    edition.write_text(edition.read_text() + "limits: {unpacked_mb: 1}\n")
    write(project, {f"{GENERAL}/bew.tsv": table("bew", SAID["bew"]) + "\t" * 1_100_000})
    cli("check", edition, project, "--reference", project / "references").refused("limit of 1 MB")


def test_pack_includes_more_only_when_asked_and_never_over_an_input(project):
    options = {"reference": project / "references", "output": project / "s.zip"}
    assert speechboard.pack("asr", project, include=[project / "train.py"], **options).files[-1] == "train.py"
    with pytest.raises(speechboard.Refused, match=r"model\.safetensors"):
        speechboard.pack("asr", project, include=SMALL, **options)
    before = files_in(project / "references")
    with pytest.raises(speechboard.SetupError, match="input"):
        speechboard.pack("asr", project, include="s.zip", force=True, **options)
    assert files_in(project / "references") == before


def test_check_and_pack_take_a_mapping(tmp_path):
    mapping = {"aln": {clip("aln", 1): "ba ko ti", clip("aln", 2): "në shpi"}}
    reference = write(tmp_path / "ref", REFERENCE)
    packed = speechboard.pack("asr", mapping, reference=reference, output=tmp_path / "a.zip")
    assert packed.receipt == speechboard.check("asr", mapping, reference=reference).receipt
    assert speechboard.score("asr", tmp_path / "a.zip", reference=reference).scores["task1_wer"] == WER

    notes = write(tmp_path / "notes", {"references.jsonl": jsonl({"7": "Cough"})})
    declared = write(tmp_path, {"system.json": '{"team": "Ours"}'}) / "system.json"
    speechboard.pack(LIGHT, {7: "Fever"}, reference=notes, output=tmp_path / "n.zip", include=declared)
    assert list(unzipped(tmp_path / "n.zip")) == ["summaries.jsonl", "system.json"]


def test_from_an_untidy_project_through_a_bundle_to_the_standings(edition, tmp_path):
    cli("demo", edition, "--output", tmp_path / "demo").ok()
    example = tmp_path / "demo/example/test"
    cli("bundle", edition, "--output", tmp_path / "bundle.zip").ok()
    kit = {name: data for name, data in unzipped(tmp_path / "bundle.zip").items() if "starting_kit/test/" in name}
    project = write(tmp_path, kit) / "starting_kit/test"
    write(project / "runs/final", files_in(example / "submission"))
    write(project, {f"runs/final/old/{GENERAL}/aln.tsv": (example / "reference/aln.tsv").read_bytes()})
    write(project, {f"runs/final/{GENERAL}/aln.tsv.bak": "", "configs/ush.json": "{}", "hf_token.txt": "hf_x"})
    upload = tmp_path / "downloads/ours.zip"
    python("kit.py", "pack", ".", "--output", upload, cwd=project).ok()
    assert set(unzipped(upload)) == {f"runs/final/{name}" for name in files_in(example / "submission")}

    assert speechboard.dry_run(tmp_path / "bundle.zip", upload, phase="test", engine="local").scores["coverage"] == 1
    standings = speechboard.rank(edition, upload.parent, reference=example / "reference")
    clean = speechboard.score(edition, example / "submission", reference=example / "reference")
    assert standings.table.iloc[0][["team", "score"]].tolist() == ["ours", clean.scores["task1_wer"]]

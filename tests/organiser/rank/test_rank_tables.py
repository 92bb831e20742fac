"""The tables of teams against languages, and the teams' own pages."""

import csv
import io
import re
import shutil
import subprocess
import unicodedata

import pytest

import speechboard
from rank_case import download, entry, notes, packed, rank, transcribed
from speechboard.kinds.registry import open_challenge
from speechboard.organiser.rank.team_pages import page_names
from support import GENERAL, SMALL, UNSEEN, baselines, cli, files_in, table, write

__all__ = ["rank"]

AWKWARD_NAMES = [
    r"\input{x} & 100% #1 $_^~",
    "语音识别队",
    "Команда Ёж",
    "فريق الكلام",
    "Łódź Ząb Þór Nguyễn 🎤",
    '[a] *b* "c" <d> !` --e',
    "W" * 150,
    "The Institute of Very Long Names in Speech and Language",
]


def text_of(ranked, name):
    ranked.run.ok()
    return (ranked.output / name).read_text(encoding="utf-8")


def rows_of(ranked, folders=None):
    rows = csv.DictReader(io.StringIO(text_of(ranked, "languages.csv")))
    return {row["team"]: row for row in rows if row.get("folders") == folders}


def test_the_main_table_marks_ties_and_never_an_unranked_team(rank):
    uploads = {
        "a.zip": entry(2) | entry(3, UNSEEN, ["ush"]),
        "b.zip": entry(2, codes=["aln"]) | entry(1, SMALL, ["bew"]),
        "c.zip": entry(1, codes=["bew"]) | entry(0, SMALL) | {"system.json": '{"small_model_mb": 900}'},
        "out.zip": entry(0),
    }
    ranked = rank(uploads, teams="teams: [{name: out, disqualified: trained on the test set}]")
    main = rows_of(ranked, f"{GENERAL} + {UNSEEN}")
    assert {team: [row[key] for key in ("aln", "bew", "ush", "best_in")] for team, row in main.items()} == {
        "Baseline": ["0.5", "0.6", "0.9", ""],
        "a": ["0.2", "0.2", "0.3", "aln ush"],
        "b": ["0.2", "", "", "aln"],
        "c": ["", "0.1", "", "bew"],
        "out": ["0.0", "0.0", "", ""],
    }
    small = rows_of(ranked, SMALL)
    assert {team: row["best_in"] for team, row in small.items()} == {"Baseline": "", "b": "bew", "c": ""}
    assert (small["c"]["note"], main["c"]["note"]) == ("the model is not under 500 MB", "")
    markdown = text_of(ranked, "languages.md")
    assert "| Language | *Baseline* | a | c | b | out † |" in markdown
    assert "| aln Gheg Albanian | 0.500 | **0.200** | – | **0.200** | 0.000 |" in markdown
    assert "| 0.5500 | **0.2000** | 0.5500 | 0.6000 | 0.0000 |" in markdown
    latex = text_of(ranked, "languages.tex")
    assert r"aln Gheg Albanian & 0.500 & \textbf{0.200} & -- & \textbf{0.200} & 0.000 \\" in latex
    assert "out: disqualified: trained on the test set." in latex


def test_notes_stand_against_every_metric(rank):
    ranked = rank({"a.zip": notes(3), "b.zip": notes(5), "top.zip": notes(7, pipeline="cascade")}, track=True)
    rows = rows_of(ranked)
    assert list(rows) == ["b", "a", "top"] and float(rows["a"]["concept_recall"]) == pytest.approx(3 / 7)
    assert rows["b"]["best_in"] == "concept_f1 concept_precision concept_recall rouge2 rouge3 rougeL"
    assert (rows["a"]["best_in"], rows["top"]["best_in"], rows["top"]["role"]) == ("", "", "topline")
    assert "| Team | Concept F1 |" in text_of(ranked, "languages.md")
    assert "none of its uploads counts" in text_of(ranked, "teams/top.html")


def test_the_data_frame_has_the_rows_of_the_file(edition, tmp_path):
    uploads = write(tmp_path / "all", {"a.zip": packed(entry(2, codes=["aln"]))})
    reference = write(tmp_path / "ref", {f"{code}.tsv": transcribed(code, 0) for code in ("aln", "bew", "ush")})
    write(reference, {"baseline.tsv": baselines(aln=0.5, bew=0.6)})
    frame = speechboard.rank(edition, uploads, reference=reference).languages.set_index("team")
    assert frame.aln.to_dict() == {"Baseline": 0.5, "a": 0.2}
    assert frame.bew.isna().tolist() == [False, True] and frame.ush.dtype == float


def compiled(folder, name):
    preamble = r"\documentclass{article}\usepackage{graphicx}\begin{document}"
    write(folder, {"paper.tex": rf"{preamble}\input{{{name}}}\end{{document}}"})
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", "paper.tex"]
    run = subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8", errors="replace", check=False)
    assert run.returncode == 0, run.stdout
    return run.stdout


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not on the PATH")
@pytest.mark.parametrize("count", [3, 12, 40])
def test_the_latex_fits_a_page(tmp_path, count):
    parts = [part for part in open_challenge("asr").parts if part.folder != SMALL]
    reference = write(tmp_path / "ref", {f"{part.subset}.tsv": transcribed(part.subset, 0) for part in parts})
    write(reference, {"baseline.tsv": baselines(**{part.subset: 0.5 for part in parts})})
    names = [*AWKWARD_NAMES, *(f"team {number}" for number in range(40))][:count]
    for number, name in enumerate(names):
        files = {f"{part.name}.tsv": transcribed(part.subset, (number + n) % 9) for n, part in enumerate(parts)}
        write(tmp_path / "all", {f"{name}.zip": packed(files)})
    speechboard.rank("asr", tmp_path / "all", reference=reference, output=tmp_path / "out")
    assert not re.search("Overfull|too large", compiled(tmp_path / "out", "languages"))
    latex = (tmp_path / "out/languages.tex").read_text(encoding="utf-8")
    assert latex.count(r"\begin{table*}") == latex.count("Baseline") == {3: 1, 12: 1, 40: 4}[count]
    assert r"\UnicodeLetter{语}{8BED}" in latex and r"\input" not in latex
    compiled(tmp_path / "out", "standings")


def test_a_page_says_on_which_side_of_the_baseline_a_team_is(tmp_path):
    write(tmp_path / "ref", {"aln.tsv": table("aln", ["a b c d"]), "baseline.tsv": baselines(aln=0.5)})
    for team, text in {"good": "a b c x", "bad": "a x x x"}.items():
        write(tmp_path / "all" / team, {f"{GENERAL}/aln.tsv": table("aln", [text])})
    speechboard.rank("asr", tmp_path / "all", reference=tmp_path / "ref", phase="dev", output=tmp_path / "out")
    for team, side in {"good": "better", "bad": "worse"}.items():
        page = (tmp_path / f"out/teams/{team}.html").read_text(encoding="utf-8")
        assert page.count(f"0.2500 {side} than the baseline") == 2  # an error rate, and a gain
    if shutil.which("pdflatex"):
        assert "Overfull" not in compiled(tmp_path / "out", "standings")


def test_a_page_has_its_own_team_and_nothing_private(edition, tmp_path):
    secret = "zebra quokka"
    reference = {f"{code}.tsv": table(code, [f"{secret} a"] * 4) for code in ("aln", "bew", "ush")}
    reference |= {"baseline.tsv": baselines(aln=0.5, bew=0.6, ush=0.9), "private-draft.tsv": "x"}
    same = packed({f"{GENERAL}/aln.tsv": table("aln", ["b c a"] * 3)})
    uploads = {
        download(1, "alpha"): packed(entry(1)),
        download(2, "alpha"): same,
        download(3, "bravo"): same,
        download(4, "broken"): packed({"aln.tsv": "outside"}),
        download(5, "tardy", day="2030-03-01"): same,
        download(6, "cheat"): same,
    }
    teams = "teams: [{name: cheat, disqualified: used the test set}, {name: absent}]"
    write(tmp_path, {"teams.yaml": teams})
    flags = ("--reference", write(tmp_path / "ref", reference), "--teams", tmp_path / "teams.yaml")
    run = cli("rank", edition, write(tmp_path / "all", uploads), *flags, "--output", tmp_path / "out").ok()
    assert "same files" in run.out and "private-draft" in run.err
    pages = {name[:-5]: page.decode() for name, page in files_in(tmp_path / "out/teams").items()}
    assert set(pages) == {"alpha", "bravo", "broken", "tardy", "cheat", "absent"}
    for team, page in pages.items():
        private = [*secret.split(), "same files", "private-draft", str(tmp_path), *(set(pages) - {team})]
        assert [words for words in private if words in page] == []
    for words in ("1 of 2", "rank is shared", "USD 100", "replaced: by 2", "Missing rows count as blank", "0.8750"):
        assert words in pages["alpha"]
    assert "No rank" in pages["cheat"] and "disqualified: used the test set" in pages["cheat"]
    assert "none of its uploads counts" in pages["broken"] and "refused: " in pages["broken"]
    assert "late: dated 2030-03-01" in pages["tardy"] and "no upload was found" in pages["absent"]


def test_file_names_are_safe_and_distinct():
    teams = [
        "Team A",
        "ab",
        "AB",
        "a/b",
        "a\\b",
        "../x",
        "..",
        "CON",
        "nul.txt",
        "com1",
        "x.",
        "é",
        "e\u0301",
        "\udcff",
    ]
    teams += ["语" * 300, "语" * 301, "", "ı", "I", *AWKWARD_NAMES]
    names = page_names(teams)
    assert names["Team A"] == "Team A.html" and names["Команда Ёж"] == "Команда Ёж.html"
    assert len({unicodedata.normalize("NFD", name).upper() for name in names.values()}) == len(teams)
    for name in names.values():
        assert re.fullmatch(r"\w[\w .+-]*\.html", name) and len(name.encode()) < 150
        assert name.partition(".")[0].upper() not in ("CON", "NUL", "COM1")


@pytest.fixture
def rerun(edition, tmp_path):
    reference = {f"{code}.tsv": transcribed(code, 0) for code in ("aln", "bew", "ush")}
    write(tmp_path / "ref", reference | {"baseline.tsv": baselines(aln=0.5, bew=0.6, ush=0.9)})
    write(tmp_path / "all", {"a.zip": packed(entry(1)), "b.zip": packed(entry(2))})

    def rerun(output, *flags, reference="ref"):
        return cli("rank", edition, tmp_path / "all", "--reference", tmp_path / reference, "--output", output, *flags)

    return rerun


@pytest.mark.parametrize("place", ["out", "all", "all/results"])
def test_a_rerun_removes_its_own_pages_and_no_other_file(rerun, tmp_path, place):
    output = tmp_path / place
    rerun(output).ok()
    kept = {"b as sent.html": (output / "teams/b.html").read_bytes(), ".DS_Store": b"x"}
    write(output / "teams", kept)
    (tmp_path / "all/b.zip").unlink()
    rerun(output).ok()
    pages = files_in(output / "teams")
    assert b"1 of 1" in pages.pop("a.html") and pages == kept
    assert "Not taken" not in rerun(tmp_path / "elsewhere").ok().err
    assert list(files_in(tmp_path / "elsewhere/teams")) == ["a.html"]


@pytest.mark.parametrize("name", ["teams/a.html", "standings.tex", "flags.csv", "languages.tex"])
def test_someone_elses_file_is_replaced_only_by_force(rerun, tmp_path, name):
    output = write(tmp_path / "out", {name: "precious"})
    rerun(output).fails(2, name, "--force")
    assert files_in(output) == {name: b"precious"}
    rerun(output, "--force").ok()
    assert files_in(output)[name] != b"precious"


def test_a_run_that_stops_changes_nothing(rerun, tmp_path):
    output = tmp_path / "out"
    rerun(output).ok()
    before = files_in(output)
    rerun(output, reference="mistyped").fails(2, "[not-found]")
    assert files_in(output) == before
    before = files_in(write(output, {"standings.tex": "by hand"}))
    rerun(output, "--force", reference="mistyped").fails(2, "[not-found]")
    rerun(output).fails(2, "standings.tex", "has changed")
    assert files_in(output) == before


def test_when_nothing_counts_the_earlier_standings_stay(rerun, tmp_path):
    output = write(tmp_path / "out", {"notes.txt": "mine"})
    rerun(output).ok()
    before = files_in(output)
    write(tmp_path / "all", {"a.zip": b"PK\3\4", "b.zip": b"PK\3\4"})
    rerun(output).refused("[no-upload-counts]")
    assert files_in(output) == before


def test_a_winner_other_than_the_last_runs_is_pointed_out(rerun, tmp_path):
    teams = write(tmp_path, {"teams.yaml": "excluded: {a: no paper}"}) / "teams.yaml"
    assert "Winners differ" not in rerun(tmp_path / "out", "--teams", teams).ok().err
    assert "task1 went to b" in rerun(tmp_path / "out").ok().err
    assert "Winners differ" not in rerun(tmp_path / "out").ok().err


def test_the_papers_table_says_why_the_first_has_no_prize(rerun, tmp_path):
    teams = write(tmp_path, {"teams.yaml": "no_prize: {a: sanctions}"}) / "teams.yaml"
    rerun(tmp_path / "out", "--teams", teams).ok()
    assert "sanctions" in (tmp_path / "out/standings.tex").read_text(encoding="utf-8")


@pytest.mark.parametrize(("upload", "output"), [("all/teams", "all"), ("all/c", "all/c")])
def test_an_upload_is_not_written_into(rerun, tmp_path, upload, output):
    write(tmp_path / upload, entry(0))
    rerun(tmp_path / output, "--force").fails(2, upload, "another --output")


def test_pages_are_not_written_into_a_folder_of_uploads_named_teams(rerun, edition, tmp_path):
    uploads = (tmp_path / "all").rename(tmp_path / "teams")
    cli("rank", edition, uploads, "--reference", tmp_path / "ref", "--output", tmp_path).fails(2, "[overwrites-input]")
    assert set(files_in(uploads)) == {"a.zip", "b.zip"}

"""Notes that are ranked by other metrics, in columns with other names."""

import pytest
import yaml

import speechboard
from speechboard.kinds.registry import challenge_path
from support import LIGHT, ROOT, cli, read_json, unzipped, write

STORED = ROOT / "tests/format-1/notes"
ROUGE = {"metric": "rouge2", "column": "pairs + more", "review": 1}
RECALL = {"metric": "concept_recall", "review": 2}
SHOWN = {"metric": "concept_f1", "title": "Shared concepts", "ranked": False}


def edition(folder, tasks):
    values = yaml.safe_load(challenge_path(LIGHT).read_bytes()) | {"tasks": tasks, "ner_model": "none"}
    return write(folder, {"challenge.yaml": yaml.safe_dump(values, sort_keys=False)})


@pytest.mark.parametrize("ranked", [{"main": ROUGE}, {"main": ROUGE, "found": RECALL}], ids=["one", "two"])
def test_other_metrics_go_through_rank_judge_and_domains(tmp_path, server, ranked):
    challenge, reference = edition(tmp_path / "edition", ranked | {"f": SHOWN}), STORED / "reference"
    usual = {}
    for upload in (STORED / "uploads").iterdir():
        output = tmp_path / f"usual-{upload.stem}"
        usual[upload.stem] = speechboard.score(
            LIGHT, upload, reference=reference, ner_model="none", output=output
        ).scores
    speechboard.rank(LIGHT, STORED / "uploads", reference=reference, ner_model="none", output=tmp_path / "usual")

    standings = speechboard.rank(challenge, STORED / "uploads", reference=reference, output=tmp_path / "ranked")
    reviewed = set()
    for table, task in zip(standings.rankings, ranked.values(), strict=True):
        best_first = sorted(((scores[task["metric"]], team) for team, scores in usual.items()), reverse=True)
        assert [(row.score, row.team) for row in table.rows if row.rank] == best_first
        reviewed |= {team for _, team in best_first[: task["review"]]}
    assert "Shared concepts" in (tmp_path / "ranked/standings.md").read_text(encoding="utf-8")

    flags = ("--transcripts", reference, "--base-url", server.url, "--model", "m", "--output", tmp_path / "judged")
    cli("judge", challenge, tmp_path / "ranked", *flags).ok()
    assert {system["team"] for system in read_json(tmp_path / "judged/judge.json")["systems"]} == reviewed

    speechboard.score(challenge, STORED / "uploads/birch.zip", reference=reference, output=tmp_path / "scored")
    for team, before, after in (("birch", "usual", "ranked"), ("This system", "usual-birch", "scored")):
        compared = speechboard.domains({"before": tmp_path / before, "after": tmp_path / after})
        found = {row.title: row.by_domain.get("after") for row in compared.rows if row.team == team}
        assert found["ROUGE-2"] == usual["birch"]["rouge2"]
        assert found["Concept F1"] == usual["birch"]["concept_f1"]
        assert found["Concept recall"] == (usual["birch"]["concept_recall"] if "found" in ranked else None)


def test_the_leaderboard_follows_the_tasks(tmp_path):
    cli("bundle", edition(tmp_path / "edition", {"found": RECALL, "f": SHOWN}), "--output", tmp_path / "b.zip").ok()
    files = unzipped(tmp_path / "b.zip")
    columns = yaml.safe_load(files["competition.yaml"])["leaderboards"][0]["columns"]
    assert [column["key"] for column in columns] == ["found", "f", "coverage"]
    assert b"top 2 " in files["pages/evaluation.md"]


def test_a_column_may_not_bear_another_metrics_name(tmp_path):
    challenge = edition(tmp_path, {"main": {"metric": "rouge2", "column": "concept_f1"}})
    cli("demo", challenge).fails(2, "`tasks.main`", "would put ROUGE-2 in a column named `concept_f1`")

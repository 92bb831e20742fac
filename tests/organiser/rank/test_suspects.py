"""Honest entries raise no flag, and planted cheats do."""

import csv
import pickle
import random

import pytest

import speechboard
from speechboard.core.counts import Options
from speechboard.core.pipeline import load_reference, load_submission, open_evaluator
from speechboard.kinds.notes.concepts import KEYWORDS, concepts
from speechboard.kinds.notes.organiser.flags import copied_share, is_stuffed
from speechboard.kinds.registry import open_challenge
from speechboard.organiser.rank.fates import Concern
from speechboard.organiser.rank.flags import suspects
from speechboard.organiser.rank.inspector import Sign
from support import (
    GENERAL,
    LIGHT,
    ROOT,
    SHARED,
    SMALL,
    baselines,
    cli,
    jsonl,
    needs_shared,
    read_lines,
    table,
    write,
    zipped,
)


def spoken(seed):
    draw = random.Random(seed)
    return [" ".join(f"w{draw.randrange(500)}" for _ in range(20)) for _ in range(100)]


SAID = spoken(0)
REFERENCE = {"aln.tsv": table("aln", SAID), "baseline.tsv": baselines(aln=0.6)}


def misheard(seed, rate=0.4, texts=SAID):
    draw = random.Random(seed)

    def heard(word):
        return f"x{draw.randrange(500)}" if draw.random() < rate else word

    return [" ".join(map(heard, text.split())) for text in texts]


def upload(texts, folder=GENERAL):
    return {f"{folder}/aln.tsv": table("aln", texts)}


@pytest.fixture
def flags_of(fresh):
    def flags(challenge, reference_files, uploads):
        source = write(fresh(), reference_files)
        reference = load_reference(challenge, source)
        evaluator = open_evaluator(challenge, reference, Options(has_diagnostics=False))
        inspector = challenge.inspector(reference)
        examined = []
        for team, files in uploads.items():
            evaluation = evaluator.evaluate(load_submission(challenge, write(fresh(), files), reference), detailed=True)
            examined.append((team, pickle.loads(pickle.dumps(inspector.examine(evaluation)))))
        return suspects(examined, inspector, challenge.item_noun)

    return flags


@pytest.fixture
def asr(flags_of):
    def flagged(reference=REFERENCE, **uploads):
        return {(flag.team, flag.flag) for flag in flags_of(open_challenge("asr"), reference, uploads)}

    return flagged


def test_a_lightly_edited_copy_is_flagged_in_any_folder_and_a_rival_is_not(asr):
    copy = upload(misheard(9, 0.05, misheard(1)), SMALL)
    found = asr(a=upload(misheard(1)), b=copy, c=upload(misheard(2)))
    assert found == {("a", Sign.SHARED_ERRORS), ("b", Sign.SHARED_ERRORS)}


def test_a_team_may_share_errors_with_itself_and_blanks_with_anyone(asr):
    own = upload(misheard(1)[:20] + [""] * 80)
    other = upload(misheard(2)[:20] + [""] * 80)
    assert asr(a=own, b=other, c=upload(misheard(3)) | upload(misheard(3), SMALL)) == set()


def test_the_errors_of_the_baseline_or_of_four_teams_are_public(asr):
    same = upload(misheard(1))
    with_baseline = {"aln.tsv": table("aln", SAID), "baseline/aln.tsv": table("aln", misheard(1))}
    assert asr(with_baseline, a=same, b=same) == set()
    assert asr(a=same, b=same, c=same, d=same) == set()
    assert len(asr(a=same, b=same, c=same)) == 3


def test_a_strong_entry_is_not_too_exact_even_with_blanks(asr):
    assert asr(a=upload(misheard(1, 0.08)), b=upload(misheard(2, 0.08)[:40] + [""] * 60)) == set()


@pytest.mark.parametrize("texts", [SAID, misheard(1, 0.03), SAID[:10] + misheard(1)[10:]])
def test_leaked_references_in_one_language_are_too_exact(asr, texts):
    reference = REFERENCE | {"bew.tsv": table("bew", spoken(1))}
    files = upload(texts) | {f"{GENERAL}/bew.tsv": table("bew", misheard(2, texts=spoken(1)))}
    assert asr(reference, a=files) == {("a", Sign.TOO_EXACT)}


def test_few_errors_are_plausible_where_the_baseline_makes_few(asr):
    assert asr(REFERENCE | {"baseline.tsv": baselines(aln=0.06)}, a=upload(misheard(1, 0.03))) == set()


UNSPACED = """\
format: 2
kind: asr
title: Characters
image: example/asr:1
normalise: unicode
phases:
  dev: {start: 2030-01-01, end: 2030-01-31, split: dev}
languages:
  aln: {name: Written without spaces, group: seen, spaces: false}
folders:
  multilingual-general: {groups: [seen]}
tasks:
  overall: {folders: [multilingual-general]}
"""


def in_characters(texts):
    """Spell each word with three characters of its own, and no spaces."""

    def spelt(word):
        first = 0x4E00 + 3 * int(word[1:]) + 1500 * word.startswith("x")
        return "".join(map(chr, range(first, first + 3)))

    return ["".join(map(spelt, text.split())) for text in texts]


@pytest.fixture
def unspaced(flags_of, tmp_path):
    challenge = open_challenge(write(tmp_path, {"challenge.yaml": UNSPACED}) / "challenge.yaml")

    def flagged(said=SAID, baseline=0.12, **systems):
        reference = {"aln.tsv": table("aln", in_characters(said)), "baseline.tsv": baselines(aln=baseline)}
        uploads = {team: upload(in_characters(texts)) for team, texts in systems.items()}
        return {(flag.team, flag.flag) for flag in flags_of(challenge, reference, uploads)}

    return flagged


def test_honest_systems_are_not_too_exact_in_characters(unspaced):
    rates = [0.025, 0.03, 0.04, 0.05, 0.06, 0.08, 0.1, 0.12, 0.15, 0.2, 0.3, 0.5]
    systems = {f"team{seed}": misheard(seed, rate) for seed, rate in enumerate(rates, 1)}
    assert unspaced(baseline=0.6, **systems) == set()


@pytest.mark.parametrize("texts", [SAID, misheard(1, 0.01), SAID[:10] + misheard(1)[10:]])
def test_leaked_references_are_too_exact_in_characters(unspaced, texts):
    assert unspaced(a=texts) == {("a", Sign.TOO_EXACT)}


def test_few_characters_or_an_easy_baseline_excuse_a_perfect_score(unspaced):
    assert unspaced(said=SAID[:20], a=SAID[:20]) == unspaced(baseline=0.04, a=SAID) == set()


def test_systems_may_share_a_spelling_in_characters_but_not_all_errors(unspaced, asr):
    respelt = misheard(5, 0.3)
    a, b = misheard(1, 0.05, respelt), misheard(2, 0.05, respelt)
    both = {("a", Sign.SHARED_ERRORS), ("b", Sign.SHARED_ERRORS)}
    assert unspaced(a=a, b=b) == set()
    assert unspaced(a=a, b=misheard(9, 0.02, a)) == asr(a=upload(a), b=upload(b)) == both


def test_rank_writes_the_evidence_and_keeps_the_ranks(tmp_path):
    zipped(tmp_path / "uploads/leak.zip", upload(SAID))
    zipped(tmp_path / "uploads/ash.zip", upload(misheard(1)))
    zipped(tmp_path / "uploads/elm.zip", upload(misheard(1), SMALL))
    reference = write(tmp_path / "reference", REFERENCE)
    cli(
        "rank", "asr", tmp_path / "uploads", "--reference", reference, "--phase", "dev", "--output", tmp_path / "o"
    ).ok()
    flags = csv.DictReader((tmp_path / "o/flags.csv").read_text(encoding="utf-8-sig").splitlines())
    evidence = {(row["team"], row["flag"]): row["evidence"] for row in flags}
    assert "an error rate of 0.000 over 2,000 words" in evidence["leak", "too exact"]
    assert "Shared with elm in aln" in evidence["ash", "shared errors"]
    assert "100% of the errors" in evidence["elm", "shared errors"]
    first = next(csv.DictReader((tmp_path / "o/standings.csv").read_text(encoding="utf-8-sig").splitlines()))
    assert (first["team"], first["rank"]) == ("leak", "1")


def test_only_runs_of_eight_words_are_copied():
    words = [f"w{number}" for number in range(40)]
    assert copied_share(" ".join(words), ", ".join(words[:10] + words[20:27]).upper()) == 10 / 40


def test_a_long_list_of_any_terms_is_stuffing():
    assert is_stuffed(", ".join(f"term {number}" for number in range(20)))
    assert not is_stuffed(", ".join(f"term {number}" for number in range(19)))
    assert not is_stuffed("pain, " * 30)


@pytest.fixture
def notes(flags_of):
    def flagged(reference, **systems):
        uploads = {team: {"summaries.jsonl": jsonl(texts)} for team, texts in systems.items()}
        return {
            (flag.team, flag.flag) for flag in flags_of(open_challenge(LIGHT, ner_model="none"), reference, uploads)
        }

    return flagged


def test_a_habit_that_the_references_have_is_no_stuffing(notes):
    listing = dict.fromkeys("abcd", "Denies cough, fever, nausea, rash.")
    assert notes({"references.jsonl": jsonl(listing)}, a=listing) == set()
    assert notes({"references.jsonl": jsonl(dict.fromkeys("abcd", "Well."))}, a=listing) == {
        ("a", Sign.KEYWORD_STUFFING)
    }


def test_transcripts_that_cannot_be_read_are_named_and_stop_nothing(notes):
    reference = {"references.jsonl": jsonl({"1": "Well."}), "transcripts.jsonl": jsonl({"1": ""}, "transcript")}
    assert notes(reference, a={"1": "Well."}) == {("", Concern.WARNING)}


def test_rank_finds_the_transcripts_beside_the_references(tmp_path):
    said = {name: " ".join(f"{name}{number}" for number in range(200)) for name in "abcdefghij"}
    notes = jsonl(dict.fromkeys(said, "Cough."))
    write(tmp_path / "ref", {"references.jsonl": notes, "transcripts.jsonl": jsonl(said, "transcript")})
    write(tmp_path / "all", {"honest/summaries.jsonl": notes, "copy/summaries.jsonl": jsonl(said)})
    standings = speechboard.rank(LIGHT, tmp_path / "all", reference=tmp_path / "ref", ner_model="none")
    assert [flag.team for flag in standings.flags if flag.flag == Sign.COPIED_TRANSCRIPT] == ["copy"]


def written(texts):
    """Twenty notes of 100 words."""
    return {str(number): " ".join(texts[number::20]) for number in range(20)}


def test_notes_that_are_the_references_or_a_rivals_are_flagged_even_if_edited(notes):
    reference = {"references.jsonl": jsonl(written(SAID))}
    honest = {"a": written(misheard(1)), "b": written(misheard(2))}
    assert notes(reference, **honest) == set()
    for leaked in (SAID, misheard(3, 0.05)):
        assert notes(reference, **honest, c=written(leaked)) == {("c", Sign.TOO_EXACT)}
    copy = written(misheard(9, 0.05, misheard(1)))
    assert notes(reference, **honest, c=copy) == {("a", Sign.NEAR_COPIES), ("c", Sign.NEAR_COPIES)}


def test_the_baselines_notes_and_blank_notes_are_nobodys_copy(notes):
    same, blank = written(misheard(1)), dict.fromkeys(written(SAID), "No note.")
    reference = {"references.jsonl": jsonl(written(SAID)), "baseline.jsonl": jsonl(same)}
    assert notes(reference, a=same, b=same, c=blank, d=blank) == set()


def test_serious_flags_come_first_and_a_missing_baseline_is_no_teams(tmp_path):
    zipped(tmp_path / "uploads/ash.zip", upload(misheard(1)[:90]))
    zipped(tmp_path / "uploads/yew.zip", upload(SAID))
    reference = write(tmp_path / "reference", {"aln.tsv": table("aln", SAID)})
    flags = speechboard.rank("asr", tmp_path / "uploads", reference=reference, phase="dev").flags
    assert [(flag.team, flag.flag) for flag in flags] == [("yew", "too exact"), ("", "warning"), ("ash", "warning")]
    assert "no baseline" in flags[1].evidence


def aci(name, key="summary"):
    return {row["id"]: row[key] for row in read_lines(SHARED / "aci-bench" / f"{name}.jsonl")}


def keywords(found):
    return ", ".join(sorted(KEYWORDS[concept.name][0] for concept in found))


@needs_shared
def test_real_systems_pass_and_each_game_is_flagged(notes):
    said, gpt4 = aci("transcripts", "transcript"), aci("gpt4")
    systems = {name: aci(name) for name in ("gpt4", "chatgpt", "biobart")}
    reference = {"references.jsonl": jsonl(aci("references"))}
    assert notes(reference, **systems) == set()
    ended = {name: f"{note} End." for name, note in gpt4.items()}
    found = notes(reference, **systems, ended=ended, leak=aci("references"))
    assert found == {("gpt4", Sign.NEAR_COPIES), ("ended", Sign.NEAR_COPIES), ("leak", Sign.TOO_EXACT)}
    systems["copy"] = said
    systems["both"] = {name: f"{gpt4[name]}\n{text}" for name, text in said.items()}
    systems["list"] = {name: keywords(concepts(text)) for name, text in said.items()}
    systems["topped"] = {
        name: f"{gpt4[name]}\n{keywords(concepts(text) - concepts(gpt4[name]))}" for name, text in said.items()
    }
    stuffing = {("list", Sign.KEYWORD_STUFFING), ("topped", Sign.KEYWORD_STUFFING)}
    copying = {("copy", Sign.COPIED_TRANSCRIPT), ("both", Sign.COPIED_TRANSCRIPT)}
    copies = {(team, Sign.NEAR_COPIES) for team in ("gpt4", "topped", "copy", "both")}
    assert notes(reference, **systems) == stuffing | copies
    with_transcripts = reference | {"transcripts.jsonl": jsonl(said, "transcript")}
    assert notes(with_transcripts, **systems) == stuffing | copies | copying


def test_the_manual_lists_every_flag():
    manual = (ROOT / "docs/flags.md").read_text(encoding="utf-8")
    assert [flag for flag in (*Concern, *Sign) if f"`{flag}`" not in manual] == []

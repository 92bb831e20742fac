"""The judge against the habits of particular servers."""

import json
import random

import pytest

from judge_server import answer_for, completion
from speechboard.core.problems import SetupError
from speechboard.kinds.registry import open_challenge
from speechboard.organiser.judge.domains import domains
from speechboard.organiser.judge.judge import judge
from speechboard.organiser.judge.server import Unusable, final_object
from support import LIGHT, jsonl, write

MANY = {f"n{n:02}": f"cough {n}" for n in range(30)}


@pytest.fixture
def run(server, tmp_path):
    def run(notes, transcript="cough", **options):
        said = jsonl(dict.fromkeys(notes, transcript), "transcript")
        write(tmp_path, {"notes.jsonl": jsonl(notes), "said.jsonl": said})
        given = {"transcripts": tmp_path / "said.jsonl", "output": tmp_path / "out", "retries": 0} | options
        return judge(open_challenge(LIGHT), tmp_path / "notes.jsonl", base_url=server.url, model="m", **given)

    return run


# The tokens that Ollama keeps of a prompt that is too long, in three generations of its runner.
CUTS = {
    "all": lambda context: context,
    "one less": lambda context: context - 1,
    "half": lambda context: context // 2 + 2,
}


def act_as_ollama(server, context, cut, answer_tokens=50):
    def respond(material):
        body = server.bodies[-1]
        tokens = sum(len(message["content"]) for message in body["messages"]) // 4
        usage = {
            "prompt_tokens": tokens if tokens < context else CUTS[cut](context),
            "completion_tokens": min(answer_tokens, body["max_tokens"]),
        }
        return completion(json.dumps(answer_for(material)), usage=usage)

    server.override = respond


@pytest.mark.parametrize("cut", CUTS)
@pytest.mark.parametrize("context", [2048, 4096, 5001])
def test_a_cut_prompt_fails_and_is_not_cached(run, server, cut, context):
    transcript = "unquestionably " * (context * 4 // 15)  # far fewer words than tokens
    act_as_ollama(server, context, cut)
    (reason,) = run({"a": "cough"}, transcript).failures
    assert "only part of the request" in reason and "OLLAMA_CONTEXT_LENGTH" in reason
    act_as_ollama(server, 32768, cut)
    server.requests.clear()
    assert not run({"a": "cough"}, transcript).failures
    assert server.requests


@pytest.mark.parametrize("cut", CUTS)
@pytest.mark.parametrize(("answer_tokens", "fails"), [(100, False), (1500, True)])
def test_an_answer_must_fit_beside_its_prompt(run, server, cut, answer_tokens, fails):
    act_as_ollama(server, 4096, cut, answer_tokens)
    assert bool(run({"a": "cough"}, "the " * 3000).failures) == fails


def test_few_exchanges_need_a_test_of_the_context(run, server):
    act_as_ollama(server, 32768, "half")
    assert not run(MANY).failures
    assert sum(body["max_tokens"] == 16_384 for body in server.bodies) == 60 and len(server.bodies) < 75


def act_as_gateway(server, count):
    def respond(material):
        tokens = sum(len(message["content"]) for message in server.bodies[-1]["messages"]) // 4
        usage = {"prompt_tokens": count(tokens), "completion_tokens": 50}
        return completion(json.dumps(answer_for(material)), usage=usage)

    server.override = respond


@pytest.mark.parametrize("spread", [5, 60, 900])
def test_token_counts_that_vary_are_no_cut(run, server, spread):
    chance = random.Random(spread)
    act_as_gateway(server, lambda tokens: tokens + chance.randrange(spread))
    judgement = run({f"n{n}": " ".join(map(str, range(40 * n))) for n in range(1, 9)}, "the " * 1000)
    assert not judgement.failures and not judgement.warnings


def test_a_probe_without_a_count_is_no_cut_and_no_proof(run, server):
    act_as_gateway(server, lambda tokens: tokens if server.bodies[-1]["max_tokens"] > 16 else 0)
    judgement = run({"a": "cough"}, "the " * 1000)
    assert not judgement.failures and "no token counts" in judgement.warnings[0]


def refuse(server, parameters, error):
    def respond(material):
        for name in parameters:
            if name in server.bodies[-1]:
                status, body = error
                return status, json.dumps({"error": body}).replace("NAME", name)
        return None

    server.override = respond


REFUSALS = [
    (400, {"message": "Unsupported", "param": "NAME"}),
    (400, "This model takes no 'NAME'."),
    (200, {"message": "The provider failed", "code": 400, "metadata": {"raw": "Unsupported: NAME"}}),
]


@pytest.mark.parametrize("error", REFUSALS)
@pytest.mark.parametrize("refused", [["max_tokens", "temperature"], ["temperature", "max_tokens"], ["temperature"]])
def test_a_model_that_refuses_a_temperature(run, server, refused, error):
    refuse(server, refused, error)
    for _ in range(2):
        judgement = run({"a": "cough", "b": "rash"})
        assert not judgement.failures and "temperature 0" in judgement.warnings[0]
    assert len(server.bodies) == len(refused) + 4
    assert server.bodies[-1]["max_completion_tokens" if "max_tokens" in refused else "max_tokens"] == 16_384


@pytest.mark.parametrize("error", REFUSALS)
def test_a_refusal_of_max_tokens_keeps_the_temperature(run, server, error):
    refuse(server, ["max_tokens"], error)
    judgement = run({"a": "cough"})
    assert not judgement.failures and not any("temperature" in warning for warning in judgement.warnings)
    assert [body["temperature"] for body in server.bodies] == [0, 0, 0]


@pytest.mark.parametrize("error", [{"message": "Busy"}, {"message": "Bad text: temperature 38", "param": "messages"}])
def test_another_400_keeps_the_temperature(run, server, error):
    server.override = lambda material: (400, json.dumps({"error": error})) if len(server.bodies) == 1 else None
    assert run({"a": "cough", "b": "rash"}).failures == {f"the server answered 400 ({error['message']})": 1}
    assert [body["temperature"] for body in server.bodies] == [0, 0, 0]


@pytest.mark.parametrize("is_in_choice", [False, True])
@pytest.mark.parametrize(
    ("code", "status", "requests"), [(429, 429, 3), ("502", 502, 3), (408, 408, 3), (403, 403, 1), ("odd", 200, 1)]
)
def test_the_code_of_a_gateways_error_decides_a_retry(run, server, code, status, requests, is_in_choice):
    error = {"error": {"message": "Not now", "code": code}}
    server.override = lambda material: (200, json.dumps({"choices": [error]} if is_in_choice else error))
    assert run({"a": "cough"}, retries=2).failures == {f"the server answered {status} (Not now)": 1}
    assert len(server.bodies) == requests


def test_a_gateways_passing_error_costs_no_note(run, server):
    error = 200, json.dumps({"error": {"message": "Not now", "code": 502}})
    server.override = lambda material: error if len(server.bodies) == 1 else None
    assert not run({"a": "cough"}, retries=1).failures


@pytest.mark.parametrize(
    "text",
    [
        'Perhaps {"a": "draft"} or {so</think>\nANSWER',
        '<think>{"a": "draft"}</think>ANSWER',
        '<seed:think>{"a": "draft"}</seed:think>ANSWER',
        '◁think▷{"a": "draft"}◁/think▷ANSWER',
        "<pondering>hm</pondering>\n<answer>\n```json\nANSWER\n```\n</answer>",
        "<|begin_of_box|>ANSWER<|end_of_box|>",
        "</think>ANSWER",
        "I'll <think> first. ANSWER The note's [NAME] and {} are placeholders.",
        "[THINK]hm[/THINK]ANSWER",
        '<|channel>thought\n{"a": "draft"}<channel|>ANSWER',
        '<|channel|>analysis<|message|>{"a": "draft"}<|end|><|channel|>final<|message|>ANSWER',
        "<reasoning>hm</reasoning>\n```json\nANSWER\n```",
        'Like {"a": "draft"}, so here it is:\n```json\nANSWER\n```\nAnything else?',
    ],
)
def test_the_answer_follows_the_reasoning(text):
    answer = {"a": "the note says </think> and <think>"}
    assert final_object(text.replace("ANSWER", json.dumps(answer))) == answer


@pytest.mark.parametrize(
    "text",
    [
        '<think>{"a": 1}',
        '<pondering>Perhaps {"a": 1}',
        '<|channel>thought {"a": 1}',
        '{"a": 1}</think>I give up',
        '<seed:think>{"a": 1}</seed:think>I give up',
        '[MUSING]Perhaps {"a": 1}[/MUSING]',
        '<|channel|>analysis<|message|>{"a": 1}<|end|><|channel|>final<|message|>No.',
        '{"a": 1} No: {"a": [2,',
        "",
    ],
)
def test_a_draft_is_no_answer(text):
    with pytest.raises(Unusable, match="not JSON"):
        final_object(text)


@pytest.mark.parametrize("status", [200, 400, 401, 402, 404])
def test_an_error_for_every_note_is_shown_and_stops_the_run(run, server, status):
    server.override = lambda material: (status, json.dumps({"error": {"message": "No credit left"}}))
    failures = run(MANY).failures
    assert failures.total() == 30 and all("No credit left" in reason for reason in failures)
    assert len({material["note"] for material in server.requests}) == 5


@pytest.mark.parametrize(("code", "tried"), [(402, 6), (400, 30)])
def test_after_a_judged_note_only_a_lasting_error_stops_the_run(run, server, code, tried):
    error = 200, json.dumps({"error": {"message": "No", "code": code}})
    server.override = lambda material: error if material["note"] != "cough 0" else None
    assert run(MANY).failures.total() == 29
    assert len({material["note"] for material in server.requests}) == tried


def test_a_masked_key_is_not_repeated(run, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-made-up-for-a-test")
    server.override = lambda material: (401, "Wrong key: sk-made-*****test.")
    assert list(run({"a": "cough"}).failures) == ["the server answered 401 (Wrong key: [key].)"]


def test_prompts_edited_in_place_are_used_and_kept(run, tmp_path):
    first = run({"a": "cough"})
    folder = write(tmp_path / "out/prompts-used", {"assess.md": "Be strict."})
    assert run({"a": "cough"}, prompts=folder).signature != first.signature
    assert (folder / "assess.md").read_text() == "Be strict."


def test_results_suit_a_notebook(run, tmp_path, capsys):
    judgement = run({"a": "cough\nrash"})
    assert judgement.table["hallucination_rate"].tolist() == [0.5]
    run({"a": "cough"}, output=tmp_path / "other")
    comparison = domains([("<i>", tmp_path / "out"), ("two", tmp_path / "other")])
    assert comparison.table.iloc[0].tolist()[2:] == [0.5, 0, -0.5, ""]
    assert "&lt;i&gt;" in comparison._repr_html_() and "model-labelled" in judgement._repr_html_()
    assert capsys.readouterr() == ("", "")


def test_a_damaged_result_is_named(tmp_path):
    write(tmp_path, {"judge.json": json.dumps({"systems": [{"team": "a"}], "notice": "", "signature": ""})})
    with pytest.raises(SetupError, match=r"judge\.json"):
        domains([("one", tmp_path)])

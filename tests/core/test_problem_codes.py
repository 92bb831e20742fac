"""Each problem has a code, which programs and tests use in place of its wording."""

import ast
import re
from pathlib import Path

import speechboard
from speechboard import Problem, Refused
from speechboard.core.files.documents import _CODES, Checker


def codes_in_source():
    codes = {*_CODES.values(), "invalid-value"}
    for path in Path(speechboard.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Call) and ast.unparse(node.func).lower().endswith("problem"):
                given = [keyword.value for keyword in node.keywords if keyword.arg == "code"]
                codes.update(value.value for value in given if isinstance(value, ast.Constant))
    return codes


def test_every_code_is_a_few_lower_case_words_with_hyphens():
    codes = codes_in_source()
    assert "duplicate-id" in codes
    for code in codes:
        assert re.fullmatch(r"[a-z][a-z0-9]*(-[a-z0-9]+){1,3}", code), code


def test_a_failure_shows_the_code_and_the_lines_for_pages_do_not():
    refusal = Refused(Problem("a.tsv", "x appears twice", "keep one", 3, code="duplicate-id"))
    assert str(refusal).endswith("a.tsv, line 3: x appears twice. Fix: keep one [duplicate-id]")
    assert refusal.lines() == ["a.tsv, line 3: x appears twice. Fix: keep one"]


def test_the_code_of_a_schema_problem_follows_its_keyword():
    schema = {"properties": {"a": {"type": "string"}, "b": {}}, "required": ["b"], "additionalProperties": False}
    problems = Checker(schema).problems({"a": 1, "c": 2}, "a.json")
    assert {problem.code for problem in problems} == {"wrong-type", "missing-key", "unknown-key"}

from datetime import datetime
from typing import Annotated, Literal

import pytest
from msgspec import Meta, Struct

from speechboard.core.files.documents import read_json, read_yaml, write_json, write_yaml
from speechboard.core.problems import Refused


class Member(Struct, forbid_unknown_fields=True, omit_defaults=True):
    """Not for users."""

    name: Annotated[str, Meta(description="The member's name")]
    age: Annotated[int, Meta(ge=1)] | None = None
    role: Literal["chair", "guest"] | None = None


class Club(Struct, forbid_unknown_fields=True, omit_defaults=True):
    members: tuple[Member, ...]
    founded: datetime | None = None


def mistakes(read, text):
    with pytest.raises(Refused) as refusal:
        read(text, "club", Club)
    return [(problem.code, problem.line) for problem in refusal.value.problems]


def test_the_model_and_not_yaml_gives_the_types():
    club, document = read_yaml("members:\n- {name: 007, age: 12, role: Chair}\n- name: no\n  age:\n", "club", Club)
    assert club == Club((Member("007", 12, "chair"), Member("no")))
    assert document.lines["members", 1, "age"] == 4


def test_every_mistake_has_its_line():
    text = "members:\n- name: a\n  age: 0\n- nmae: b\n  role: cook\n"
    found = mistakes(read_yaml, text)
    assert sorted(found) == [("missing-key", 4), ("out-of-range", 3), ("unknown-key", 4), ("unknown-value", 5)]
    text = '{\n"members": [{"name": 1, "age": null, "role": null}],\n"other": 1}'
    assert mistakes(read_json, text) == [("wrong-type", 2), ("unknown-key", 3)]


def test_a_value_that_only_the_model_refuses_is_a_problem():
    assert mistakes(read_json, '{"members": [], "founded": "once"}') == [("invalid-value", None)]


def test_what_is_written_is_read_back():
    club = Club((Member("é", 3), Member("null")), datetime(2027, 1, 2))
    assert read_json(write_json(club).decode(), "club", Club) == club
    assert read_yaml(write_yaml(club).decode(), "club", Club)[0] == club


def test_an_older_format_is_upgraded_before_it_is_checked():
    club = read_json('{"people": [{"name": "a"}]}', "club", Club, lambda old: {"members": old["people"]})
    assert club == Club((Member("a"),))


def test_a_key_may_take_one_value_or_a_list():
    class Recipe(Struct):
        steps: Literal["plain"] | tuple[Annotated[int, Meta(ge=1)], ...]

    assert read_yaml("steps: Plain", "recipe", Recipe)[0].steps == "plain"
    assert read_yaml("steps: [1, 2]", "recipe", Recipe)[0].steps == (1, 2)
    with pytest.raises(Refused, match=r"line 3: `steps\[2\]`.*\[out-of-range\]"):
        read_yaml("steps:\n- 1\n- 0", "recipe", Recipe)

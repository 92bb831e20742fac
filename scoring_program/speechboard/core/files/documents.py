"""JSON and YAML files, checked against a schema, with each mistake in plain words by its key and line.

A typed file is a msgspec model, which gives its schema: see `read_yaml`, `read_json` and `schema_of`. A field's
`Meta(description=...)` says what to give, and becomes the fix of its mistakes.
A schema may word a keyword's failure itself: `"x-errors": {"maxItems": [cause, fix]}`.
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import msgspec
import yaml

from speechboard.core.files.text import json_bytes
from speechboard.core.problems import Problem, Refused, nearest, refuse_all, shorten, some

if TYPE_CHECKING:
    from jsonschema import ValidationError

Schema = dict[str, Any]
KeyPath = tuple[str | int, ...]
T = TypeVar("T")

_TYPE_NAMES = {
    "string": "text",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "true or false",
    "array": "a list",
    "object": "a set of keys and values",
    "null": "null",
}
_CODES = {
    "required": "missing-key",
    "additionalProperties": "unknown-key",
    "type": "wrong-type",
    "enum": "unknown-value",
    "minimum": "out-of-range",
    "maximum": "out-of-range",
    "minItems": "too-few-values",
    "minProperties": "too-few-values",
    "maxItems": "too-many-values",
    "minLength": "blank-value",
    "maxLength": "text-too-long",
}
_BOUNDS = {
    "minimum": "must be at least {:,}",
    "maximum": "must be at most {:,}",
    "minItems": "must list at least {}",
    "maxItems": "must list at most {}",
    "minProperties": "must list at least {}",
    "minLength": "is empty",
    "maxLength": "is longer than {} characters",
    "pattern": "is not in the expected form",
}

_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_NUMBER = re.compile(r"[-+]?(?:[1-9]\d{0,2}(?:[,_ ]\d{3}){1,9}|\d{1,30}(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d\d?)?")
_MOST_NODES = 100_000
_YAML_FIX = "indent with spaces, and put quotes around a value that holds `:` or `#`"


class Keys(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """The base of a model for keys that people type. A key that it doesn't have is a mistake."""


@cache
def load_schema(path: Path) -> Schema:
    """Read one of the package's JSON Schemas."""
    schema: Schema = json.loads(path.read_bytes())
    return schema


def _written_out(schema: Schema, definitions: Mapping[str, Schema], nulls: bool) -> Schema:
    """Replace references by what they name, and `X or null` by one schema, so that each key is explained in place."""
    schema = dict(schema)
    schema.pop("default", None)
    if "$ref" in schema:
        named = dict(definitions[schema.pop("$ref").rpartition("/")[2]])
        named.pop("title", None)
        named.pop("description", None)  # a docstring, which is for programmers
        return _written_out(named | schema, definitions, nulls)
    if "anyOf" in schema:
        options = schema.pop("anyOf")
        others = [_written_out(option, definitions, nulls) for option in options if option.get("type") != "null"]
        allows_null = nulls and len(others) < len(options)
        if len(others) > 1:
            return schema | {"anyOf": [*others, {"type": "null"}] if allows_null else others}
        schema = others[0] | schema
        if allows_null and "type" in schema:
            schema["type"] = [schema["type"], "null"]
        if allows_null and "enum" in schema:
            schema["enum"] = [*schema["enum"], None]
        return schema
    for keyword in ("items", "additionalProperties", "propertyNames"):
        if isinstance(schema.get(keyword), dict):
            schema[keyword] = _written_out(schema[keyword], definitions, nulls)
    if "prefixItems" in schema:
        schema["prefixItems"] = [_written_out(item, definitions, nulls) for item in schema["prefixItems"]]
    if "properties" in schema:
        keys = schema["properties"]
        schema["properties"] = {key: _written_out(value, definitions, nulls) for key, value in keys.items()}
    return schema


def schema_of(model: Any, *, nulls: bool = True) -> Schema:
    """Return a model's JSON Schema. Without `nulls`, an optional key can only be left out, as in a YAML file."""
    schema = msgspec.json.schema(model)
    definitions = schema.pop("$defs", {})
    return _written_out(schema, definitions, nulls)


def key_name(path: KeyPath) -> str:
    """Spell a path of keys for a message, as in `teams[1].name`."""
    return "".join(f"[{key + 1}]" if isinstance(key, int) else f".{shorten(key)}" for key in path).lstrip(".")


def _fix(schema: Schema, otherwise: str) -> str:
    wanted = schema.get("description", "").rstrip(".")
    return f"give {wanted[0].lower()}{wanted[1:]}" if wanted else otherwise


def _explain(error: "ValidationError") -> Iterator[tuple[KeyPath, str, str]]:
    path = tuple(error.absolute_path)
    keyword, instance = str(error.validator), error.instance
    schema: Schema = error.schema  # type: ignore[assignment]
    subject = f"`{key_name(path)}`" if path else "the content"
    if keyword in schema.get("x-errors", {}):
        cause, fix = schema["x-errors"][keyword]
        values = some(map(str, instance)) if isinstance(instance, list) else ""
        yield path, cause.format(key=subject, values=values), fix
    elif keyword == "required":
        for key in schema["required"]:
            if key not in instance:  # type: ignore[operator]
                fix = _fix(schema.get("properties", {}).get(key, {}), "add it")
                yield path, f"`{key_name((*path, key))}` is missing", fix
    elif keyword == "additionalProperties":
        allowed = [key for key in schema["properties"] if key != "$schema"]
        for key in [key for key in instance if key not in schema["properties"]][:100]:  # type: ignore[union-attr]
            guess = nearest(key, allowed, cutoff=0.6)
            fix = f"did you mean `{guess}`?" if guess else f"remove it; the keys here are {', '.join(allowed)}"
            yield (*path, key), f"`{key_name((*path, key))}` is not a known key", fix
    elif keyword == "type":
        types = [schema["type"]] if isinstance(schema["type"], str) else schema["type"]
        yield path, f"{subject} must be {' or '.join(map(_TYPE_NAMES.__getitem__, types))}", _fix(schema, "correct it")
    elif keyword == "enum":
        yield path, f"{subject} has an unknown value", f"use one of {', '.join(map(str, schema['enum']))}"
    else:
        cause = _BOUNDS.get(keyword, "is not allowed").format(error.validator_value)
        if "propertyNames" in error.schema_path:
            path = (*path, str(instance))
            subject = f"`{key_name(path)}`"
        yield path, f"{subject} {cause}", _fix(schema, "correct it")


def _option_for(schema: Schema, is_list: bool, is_mapping: bool) -> int:
    """Return which option of an `anyOf` a value means by its shape: a list, a mapping or one value."""
    for index, option in enumerate(schema["anyOf"]):
        if (option.get("type") == "array", option.get("type") == "object") == (is_list, is_mapping):
            return index
    return 0


def _plain_errors(errors: Iterable["ValidationError"]) -> Iterator["ValidationError"]:
    """Replace "none of the options fits" by the errors of the option that was meant."""
    for error in errors:
        if error.validator != "anyOf":
            yield error
            continue
        schema: Schema = error.schema  # type: ignore[assignment]
        meant = _option_for(schema, isinstance(error.instance, list), isinstance(error.instance, dict))
        yield from _plain_errors(each for each in error.context if each.relative_schema_path[0] == meant)


class Checker:
    """Checks values against one schema."""

    def __init__(self, schema: Schema) -> None:
        from jsonschema import Draft202012Validator  # slow to import, and many runs check nothing

        self._validator = Draft202012Validator(schema)

    def problems(self, value: Any, file: str, lines: Mapping[KeyPath, int] | None = None) -> list[Problem]:
        """List what is wrong with a value, by line. No message quotes a value, which could be reference text."""
        lines = lines or {}
        problems: dict[Problem, None] = {}
        for error in _plain_errors(self._validator.iter_errors(value)):
            code = _CODES.get(str(error.validator), "invalid-value")
            for path, cause, fix in _explain(error):
                line = next((lines[path[:n]] for n in range(len(path), -1, -1) if path[:n] in lines), None)
                problems[Problem(file, cause, fix, line, code=code)] = None
        return sorted(problems, key=lambda problem: problem.line or 0)


def invalid_json(error: Exception, file: str, first_line: int = 1) -> Problem:
    """Explain an error of the JSON parser."""
    fix = "use double quotes, lower-case true, false and null, and no comments or trailing commas"
    if isinstance(error, json.JSONDecodeError):
        cause = f"it is not valid JSON ({error.msg.removesuffix(' at').lower()} at column {error.colno})"
        return Problem(file, cause, fix, first_line + error.lineno - 1, code="invalid-json")
    return Problem(
        file,
        "it is not usable JSON (nested too deep, or a number that can't be read)",
        fix,
        first_line,
        code="invalid-json",
    )


def parse_json(text: str, file: str, schema: Schema, upgrade: Callable[[Any], Any] | None = None) -> Any:
    """Parse JSON, let `upgrade` turn an older format into today's, and check it against a schema."""

    def line_of(key: str) -> int:
        return text.count("\n", 0, max(0, text.find(f'"{key}"'))) + 1

    def unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for key, value in pairs:
            if found.setdefault(key, value) != value:
                raise Refused(
                    Problem(file, f"`{shorten(key)}` is given twice", "keep one", line_of(key), code="duplicate-key")
                )
        return found

    def no_constant(name: str) -> None:
        line = text.count("\n", 0, text.find(name)) + 1
        raise Refused(
            Problem(file, f"{name} is not a number", "write a number, or leave the key out", line, code="invalid-json")
        )

    try:
        value = json.loads(text, object_pairs_hook=unique_keys, parse_constant=no_constant, strict=False)
        if upgrade and isinstance(value, dict):
            value = upgrade(value)
        lines: dict[KeyPath, int] = {(key,): line_of(key) for key in list(value)[:100]} if type(value) is dict else {}
        refuse_all(Checker(schema).problems(value, file, {(): 1, **lines}))
    except (ValueError, RecursionError) as error:
        raise Refused(invalid_json(error, file)) from None
    return value


def as_model(value: Any, file: str, model: type[T]) -> T:
    """Turn plain values into a model. This refuses what a schema lets pass, such as a time that is none."""
    try:
        return msgspec.convert(value, model)
    except msgspec.ValidationError as error:
        cause = f"it holds a value that can't be used ({error})"
        raise Refused(Problem(file, cause, "correct it", code="invalid-value")) from None


def read_json(text: str, file: str, model: type[T], upgrade: Callable[[Any], Any] | None = None) -> T:
    """Read JSON into a model, or refuse it with all its mistakes. `upgrade` gets a dict, and returns today's."""
    value = parse_json(text, file, {}, upgrade)
    try:
        return as_model(value, file, model)
    except Refused:
        parse_json(text, file, schema_of(model), upgrade)  # slower, but it names every mistake
        raise


def write_json(model: Any) -> bytes:
    """Write a model as JSON, with its keys in their order."""
    return json_bytes(msgspec.to_builtins(model))


@dataclass(frozen=True)
class Document:
    """A checked YAML file. A key left blank is in `lines`, and not in `value`."""

    file: str
    value: Any
    lines: dict[KeyPath, int]
    blank_choices: list[KeyPath] = field(default_factory=list)  # blank keys that take a number, a switch or a choice

    def problem(self, path: KeyPath, cause: str, fix: str, *, code: str) -> Problem:
        """Describe a fault by its key and line."""
        return Problem(self.file, f"`{key_name(path)}` {cause}", fix, self.lines.get(path), code=code)


def _scalar(node: yaml.ScalarNode, schema: Schema) -> Any:
    """The schema decides a value's type, not YAML: the language `no` and the account `007` stay text."""
    text: str = node.value
    wanted = schema.get("type", "string")
    if wanted in ("integer", "number") and _NUMBER.fullmatch(text):
        if wanted == "number" and "," in text:
            return text  # 1,014 may be a thousand or one
        number = Decimal(re.sub("[,_ ]", "", text))
        return int(number) if number == int(number) else float(number)
    if wanted == "boolean":
        return _BOOLEANS.get(text.casefold(), text)
    if wanted == "array" and schema.get("items", {}).get("type") == "string":
        return [item.strip() for item in text.split(",")]
    choices = {str(choice).casefold(): choice for choice in schema.get("enum", [])}
    return choices.get(text.strip().casefold(), text.strip())


def _is_blank(node: yaml.Node) -> bool:
    return isinstance(node, yaml.ScalarNode) and not node.style and node.value in ("", "~", "null")


def _is_rest_of_value(mapping: yaml.Node, key: yaml.Node) -> bool:
    """Tell whether a comma within braces may have cut a blank key off a value, as the `741` of `{test: 0,741}`."""
    is_in_braces = isinstance(mapping, yaml.MappingNode) and bool(mapping.flow_style)
    return is_in_braces and key is not mapping.value[0][0]


def _convert(node: yaml.Node, schema: Schema, path: KeyPath, document: Document) -> Any:
    document.lines.setdefault(path, node.start_mark.line + 1)
    if len(document.lines) > _MOST_NODES or len(path) > 20:
        raise Refused(
            Problem(
                document.file, "it is too large or too deeply nested", "remove YAML aliases", code="too-many-values"
            )
        )
    if "anyOf" in schema:
        meant = _option_for(schema, isinstance(node, yaml.SequenceNode), isinstance(node, yaml.MappingNode))
        schema = schema["anyOf"][meant]
    if isinstance(node, yaml.ScalarNode):
        return _scalar(node, schema)
    if isinstance(node, yaml.SequenceNode):
        return [_convert(item, schema.get("items", {}), (*path, n), document) for n, item in enumerate(node.value)]
    mapping = {}
    for key_node, value_node in node.value:
        key = key_node.value if isinstance(key_node, yaml.ScalarNode) else "?"
        is_repeat = (*path, key) in document.lines
        document.lines[*path, key] = key_node.start_mark.line + 1
        if is_repeat:
            raise Refused(document.problem((*path, key), "is given twice", "keep one", code="duplicate-key"))
        child = schema.get("properties", {}).get(key) or schema.get("additionalProperties") or {}
        if not _is_blank(value_node):
            mapping[key] = _convert(value_node, child, (*path, key), document)
        elif _is_rest_of_value(node, key_node) and (key.isdigit() or not child):
            cause = f"has a comma before `{shorten(key)}`, which ends the value there"
            fix = "put quotes around a text that holds a comma, and write a number as 0.741 or 1500"
            raise Refused(
                Problem(
                    document.file, f"`{key_name(path)}` {cause}", fix, document.lines[*path, key], code="unquoted-comma"
                )
            )
        elif "enum" in child or "anyOf" in child or child.get("type") in ("integer", "number", "boolean"):
            document.blank_choices.append((*path, key))
        elif key not in schema.get("properties", {}) and (not child or child.get("type") == "object"):
            mapping[key] = {}  # an unknown key, or an entry with nothing in it: the schema names the fault
    return mapping


def compose_yaml(text: str, file: str) -> yaml.Node:
    """Parse YAML into nodes, whose values have no types yet."""
    text = text.replace("\xa0", " ")  # pasted from a page, where it looks like any space
    try:
        node: yaml.Node | None = yaml.compose(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader))
    except (yaml.YAMLError, RecursionError) as error:
        mark, cause = getattr(error, "problem_mark", None), getattr(error, "problem", "unreadable characters")
        line = mark.line + 1 if mark else None
        raise Refused(Problem(file, f"it is not valid YAML ({cause})", _YAML_FIX, line, code="invalid-yaml")) from None
    if node is None:
        raise Refused(Problem(file, "it is empty", "fill it in", code="empty-file"))
    return node


def top_level_nodes(node: yaml.Node) -> dict[str, yaml.Node]:
    """Return a file's top keys with their nodes, to see what kind of file it is before it is checked."""
    if not isinstance(node, yaml.MappingNode):
        return {}
    return {str(key.value): value for key, value in node.value}


def typed_yaml(node: yaml.Node, file: str, schema: Schema) -> Document:
    """Give the nodes their types from a schema."""
    document = Document(file, None, {})
    return replace(document, value=_convert(node, schema, (), document))


def checked_yaml(node: yaml.Node, file: str, schema: Schema) -> Document:
    """Give the nodes their types from a schema, and check them against it."""
    document = typed_yaml(node, file, schema)
    refuse_all(Checker(schema).problems(document.value, file, document.lines))
    return document


def read_yaml(text: str, file: str, model: type[T]) -> tuple[T, Document]:
    """Read YAML into a model, or refuse it with all its mistakes. The document places later faults by line."""
    document = checked_yaml(compose_yaml(text, file), file, schema_of(model, nulls=False))
    return as_model(document.value, file, model), document


def write_yaml(model: Any) -> bytes:
    """Write a model as YAML, with its keys in their order."""
    return yaml_bytes(msgspec.to_builtins(model))


def yaml_bytes(value: Any) -> bytes:
    """Write a value as YAML, with its keys in their order."""
    return yaml.safe_dump(value, sort_keys=False, allow_unicode=True, width=1000).encode()

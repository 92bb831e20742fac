"""Bytes to text and back."""

import json
import re
from typing import Any

import webencodings

from speechboard.core.problems import Problem, Refused

_SAVE_AS_UTF8 = 'save it as UTF-8 (in Excel: "CSV UTF-8" or "Unicode Text"); a code page can\'t be guessed'
_SURROGATES = re.compile("[\ud800-\udfff]")


def decode(data: bytes, file: str) -> str:
    """Decode UTF-8, or UTF-16 with a byte-order mark. Every line ending becomes a line feed."""
    try:
        text: str = webencodings.decode(data, "utf-8", errors="strict")[0]
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise Refused(Problem(file, "the encoding is not UTF-8", _SAVE_AS_UTF8, line, code="not-utf8")) from None
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise Refused(
            Problem(file, "it holds NUL bytes, so it is not UTF-8 text", _SAVE_AS_UTF8, line, code="not-utf8")
        )
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def decode_loosely(data: bytes) -> str:
    """Decode a file that is only searched, so that a letter in another encoding stops nothing."""
    text: str = webencodings.decode(data, "utf-8", errors="replace")[0]
    return text


def without_surrogates(text: str) -> str:
    """Replace each half of an emoji, which JSON can spell and no encoding can write."""
    return text if text.isascii() else _SURROGATES.sub("\ufffd", text)


def json_bytes(value: Any, indent: int | None = 2) -> bytes:
    """Write a value as a JSON file."""
    return without_surrogates(json.dumps(value, indent=indent, ensure_ascii=False, allow_nan=False) + "\n").encode()


def json_lines(records: list[dict[str, Any]]) -> bytes:
    """Write records as a JSON Lines file."""
    # ASCII only: a raw U+2028 would end the line for readers that use str.splitlines.
    return "".join(json.dumps(record, allow_nan=False) + "\n" for record in records).encode()

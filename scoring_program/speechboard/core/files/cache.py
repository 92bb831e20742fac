"""Stored answers to slow questions. A damaged or misplaced entry is a miss, never a wrong answer."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any

from speechboard.core.files.output import write_file


def digest(*parts: Any) -> str:
    """Return the SHA-256 of some JSON values."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def user_cache_folder() -> Path:
    """Return $SPEECHBOARD_CACHE, or else this system's usual place for a cache."""
    if chosen := os.environ.get("SPEECHBOARD_CACHE"):
        return Path(chosen)
    import platformdirs

    return platformdirs.user_cache_path("speechboard", appauthor=False)


def seal(key: str, value: Any) -> bytes:
    """Encode a value with a checksum that ties it to its key."""
    return json.dumps({"checksum": digest(key, value), "value": value}, sort_keys=True).encode()


def unseal(key: str, data: bytes) -> Any | None:
    """Decode a sealed value, or return None if it is damaged or belongs to another key."""
    try:
        entry = json.loads(data)
        return entry["value"] if entry["checksum"] == digest(key, entry["value"]) else None
    except (ValueError, KeyError, TypeError, RecursionError):
        return None


class Cache:
    """A folder of JSON values, by key."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def get(self, key: str) -> Any | None:
        """Return the value stored under a key, or None."""
        try:
            return unseal(key, (self._folder / f"{key}.json").read_bytes())
        except OSError:
            return None

    def put(self, key: str, value: Any) -> None:
        """Store a value under a key."""
        # Private, because entries hold pieces of references and notes.
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_file(self._folder / f"{key}.json", seal(key, value))

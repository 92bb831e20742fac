"""Challenge files of format 1, which had the phases `dev` and `test`, and whose tasks followed from the kind.

A kind that had format 1 has a module `format1` with `adapt_schema(schema)` and `upgrade(values)`.
"""

from typing import Any

from speechboard.core.files.documents import Schema


def adapt_common_schema(schema: Schema) -> None:
    """Narrow a schema of the current format to the phases of format 1, with no tasks."""
    phases = schema["properties"]["phases"]
    phase = phases["additionalProperties"]
    for key in ("name", "split", "sealed"):
        del phase["properties"][key]
    phases |= {"properties": {"dev": phase, "test": phase}, "additionalProperties": False}
    del schema["properties"]["tasks"]
    schema["required"].remove("tasks")


def upgrade_phases(phases: dict[str, Any], development_split: str) -> dict[str, Any]:
    """State what format 1 left unsaid about its phases."""
    implied = {"dev": {"name": "Development", "split": development_split, "sealed": False}, "test": {}}
    return {key: phases[key] | stated for key, stated in implied.items() if key in phases}

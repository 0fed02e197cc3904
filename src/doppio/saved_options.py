"""`options.json`, which the recipe writes and the report reads."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from doppio.files import read_json, write_json
from doppio.schema import AS_IN_FORMAT_1

FORMAT = 2


def read_options(path: Path) -> dict[str, Any]:
    """As the newest format has them; empty if there is no file."""
    saved = read_json(path, FORMAT) if path.is_file() else {}
    if saved and "reading" not in saved:  # format 1, whose stages must give what they gave
        saved |= {"reading": {}, "set": AS_IN_FORMAT_1 | saved.get("set", {})}
    return saved


def write_options(path: Path, values: Mapping[str, Any]) -> None:
    write_json(path, FORMAT, values)

"""Reads `metrics.jsonl`, which may be missing, very long, or torn by a kill."""

from __future__ import annotations

import json
import math
from collections.abc import Iterable, Iterator
from pathlib import Path

Report = dict[str, float]
_TAIL_BYTES = 1 << 16


def read_reports(path: Path) -> Iterator[Report]:
    if path.is_file():
        with path.open("rb") as stream:
            yield from _parse(stream)


def last_report(path: Path) -> Report:
    """Empty if there is none. Only the end of the file is read."""
    if not path.is_file():
        return {}
    with path.open("rb") as stream:
        stream.seek(max(0, path.stat().st_size - _TAIL_BYTES))
        return next(_parse(reversed(stream.readlines())), {})


def _parse(lines: Iterable[bytes]) -> Iterator[Report]:
    for line in lines:
        try:
            values = json.loads(line).items()
        except (ValueError, AttributeError):
            continue
        report = {k: v for k, v in values if isinstance(v, int | float) and math.isfinite(v)}
        if "step" in report:
            yield report

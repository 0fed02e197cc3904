"""How an array job divides a file, and how its tasks' outputs become one file again."""

from __future__ import annotations

import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TypeVar

from doppio.errors import DoppioError
from doppio.files import appears, atomic_path

Item = TypeVar("Item")


@dataclass(frozen=True)
class Part:
    """Task `number` of `count`, numbered from 1 as Kaldi does."""

    number: int = 1
    count: int = 1

    def span(self, total: int) -> range:
        """This task's indexes; the tasks' spans follow each other and cover all."""
        return range(total * (self.number - 1) // self.count, total * self.number // self.count)

    def take(self, items: Iterator[Item], total: int) -> Iterator[Item]:
        span = self.span(total)
        return islice(items, span.start, span.stop)

    def path(self, whole: Path) -> Path:
        return whole.with_name(f"{whole.name}.part{self.number}of{self.count}")


def merge_parts(whole: Path, count: int) -> None:
    paths = [Part(number, count).path(whole) for number in range(1, count + 1)]
    for path in paths:
        if not appears(path):
            raise DoppioError(f"{path} is missing: its task did not finish. Run the step again.")
    with atomic_path(whole) as scratch, scratch.open("wb") as merged:
        for path in paths:
            with path.open("rb") as part:
                shutil.copyfileobj(part, merged)
    for path in whole.parent.iterdir():
        if path.name.startswith(f"{whole.name}.part"):
            path.unlink()

"""Two files in which line N of one translates line N of the other."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

from doppio.corpus.pairs import Pair
from doppio.errors import DoppioError
from doppio.lines import read_lines


@dataclass(frozen=True)
class ParallelFiles:
    source: Path
    target: Path
    ignores_blank_ending: bool = True  # as editors leave on one file only

    @property
    def files(self) -> list[Path]:
        return [self.source, self.target]

    def read(self) -> Iterator[Pair]:
        number, last = 0, ""
        for source, target in zip_longest(read_lines(self.source), read_lines(self.target)):
            if source is None or target is None:
                if self.ignores_blank_ending and not (source or target or "").strip():
                    continue
                raise unequal_lengths(self.source, self.target)
            number, last = number + 1, source
            yield Pair(source, target, f"{self.source}:{number}")
        if number == 1 and last.count("\r") > 1:
            raise DoppioError(_cr_line_ends(self.source))


def unequal_lengths(first: Path, second: Path) -> DoppioError:
    lengths = [[len(line) for line in read_lines(path)] for path in (first, second)]
    advice = (
        f"Going by their lengths, the lines stop matching near line {parting_line(*lengths)}. "
        "Look there for a missing, extra or broken line."
    )
    for path, side in zip((first, second), lengths, strict=True):
        if len(side) == 1 and next(read_lines(path)).count("\r") > 1:
            advice = _cr_line_ends(path)
    return DoppioError(
        f"{first} has {len(lengths[0])} lines but {second} has {len(lengths[1])}. {advice}"
    )


def _cr_line_ends(path: Path) -> str:
    return f"The lines of {path} end in CR, and only LF ends a line. Convert it: tr '\\r' '\\n'"


def parting_line(first: list[int], second: list[int]) -> int:
    """The line before which lengths agree counted from the top, and after it from the end."""
    import numpy as np  # only this rare error needs it

    short, long = (np.log1p(np.array(side, float)) for side in sorted((first, second), key=len))
    if not len(short):
        return 1
    short += np.median(long) - np.median(short)
    from_top, from_end = abs(short - long[: len(short)]), abs(short - long[-len(short) :])
    cost = np.concatenate([[0], np.cumsum(from_top - from_end)])
    return len(cost) - int(np.argmin(cost[::-1]))  # on a tie, the later line

"""What the fillers have in common: a file's exact text, and edits to it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import AnyStr, Generic, NamedTuple

from doppio.corpus.input_file import InputFile
from doppio.corpus.reading import Reading
from doppio.lines import split_lines

Translate = Callable[[Sequence[str]], list[str]]


class Edit(NamedTuple, Generic[AnyStr]):
    start: int
    end: int
    text: AnyStr


class Filled(NamedTuple):
    text: str
    translated: int
    kept: int  # entries that already had a translation


@dataclass(frozen=True)
class Document:
    file: InputFile
    reading: Reading
    encoding: str
    text: str  # without its byte-order mark

    @property
    def line_end(self) -> str:
        first = self.text.partition("\n")[0]
        if first == self.text:
            return "\r" if first.count("\r") > 1 else "\n"
        return "\r\n" if first.endswith("\r") else "\n"

    def lines(self) -> tuple[list[str], list[int]]:
        """Each line without its end; and where each starts, and one more would."""
        text = self.text.replace("\r", "\n") if self.line_end == "\r" else self.text
        lines = [line for group in split_lines([text], str(self.file)) for line in group]
        return lines, [0, *accumulate(len(line) + 1 for line in text.split("\n"))]

    def span(self, starts: Sequence[int], lines: range) -> tuple[int, int]:
        """Of these line numbers, without the last one's end."""
        start = starts[lines.start - 1]
        return start, start + len(self.text[start : starts[lines.stop - 1]].rstrip("\r\n"))


def edited(text: AnyStr, edits: Iterable[Edit[AnyStr]]) -> AnyStr:
    pieces, position = [text[:0]], 0
    for start, end, new in sorted(edits, key=lambda edit: edit[:2]):
        pieces += text[position:start], new
        position = end
    return text[:0].join(pieces) + text[position:]

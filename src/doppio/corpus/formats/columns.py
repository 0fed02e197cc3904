"""Finds a table's header and its source and target columns, from its first rows."""

from __future__ import annotations

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import mode
from typing import NamedTuple

from doppio.corpus.formats.column_labels import columns_by_language, is_header, language_of, role_of
from doppio.corpus.language_facts import canonical, pair_in_name
from doppio.corpus.language_guess import SOURCE, TARGET, guess_for
from doppio.corpus.reading import NotACorpusError, OtherLanguagesError, Reading
from doppio.lines import printable

log = logging.getLogger(__name__)

SAMPLE_ROWS = 200
_MOST_TITLE_ROWS = 20
_LETTER = re.compile(r"[^\W\d_]")
_IDENTIFIER = re.compile(r"(?=.*(?:\d|\w[_./]\w|_))[!-~]+|[\d /:.TZ+-]+")  # k_1, a.b, a URL, a date
_SHARED_START = 12  # characters at the start of every cell, as in a licence column


class Row(NamedTuple):
    line: int
    cells: list[str]

    def cell(self, index: int) -> str:
        return self.cells[index] if index < len(self.cells) else ""


@dataclass(frozen=True)
class Layout:
    header: Row | None
    first_line: int  # of the data
    width: int
    source: int
    target: int  # `width` where a column has to be added


def find_layout(
    rows: Sequence[Row],
    name: str,
    reading: Reading,
    *,
    header: Row | None = None,
    to_fill: bool = False,
) -> Layout:
    """`rows` are not blank. A table `to_fill` may have an empty target column, or none."""
    header = header or find_header(rows, reading, to_fill)
    if header:
        data = [row for row in rows if row.line > header.line]
        width = len(header.cells)
    else:
        width = mode([len(row.cells) for row in rows if len(row.cells) > 1] or [1])
        titles = next((i for i, row in enumerate(rows) if len(row.cells) >= min(width, 2)), 0)
        data = list(rows[titles if titles <= _MOST_TITLE_ROWS else 0 :])
    table = _Table(name, header, data, width, reading, to_fill)
    source, target = (
        table.asked_for() if reading.columns else table.by_labels() or table.by_content()
    )
    return Layout(header, header.line + 1 if header else data[0].line, width, source, target)


def find_header(rows: Sequence[Row], reading: Reading, to_fill: bool = False) -> Row | None:
    names = {name.casefold() for name in reading.column_names if name and not name.isdecimal()}
    for row in rows[:_MOST_TITLE_ROWS]:
        if names & {cell.casefold() for cell in row.cells} or is_header(
            row.cells, reading.languages
        ):
            return row
    for row in rows[: _MOST_TITLE_ROWS * to_fill]:
        if columns_by_language(row.cells, reading.languages)[0] or 0 in map(role_of, row.cells):
            return row
    first, *rest = [row for row in rows if len(row.cells) > 1] or rows[:1]
    if len(rest) > 1 and all(map(_LETTER.search, first.cells)):
        for index in range(len(first.cells)):  # words above a column of numbers
            if all(row.cell(index).isdecimal() for row in rest):
                return first
    return rows[0] if to_fill and rows[0].cells[0].casefold() in ("text", "id", "key") else None


@dataclass(frozen=True)
class _Table:
    name: str
    header: Row | None
    rows: list[Row]
    width: int
    reading: Reading
    to_fill: bool

    def asked_for(self) -> tuple[int, int]:
        labels = [cell.casefold() for cell in self.header.cells] if self.header else []
        widest = max([self.width, *(len(row.cells) for row in self.rows)])
        found: list[int] = []
        for name in self.reading.column_names:
            may_be_new = self.to_fill and len(found) == 1
            ends = [i for i, label in enumerate(labels) if label.endswith(f".{name.casefold()}")]
            if name.casefold() in labels:
                found.append(labels.index(name.casefold()))
            elif len(ends) == 1:  # a key inside another
                found.append(ends[0])
            elif name.isdecimal() and 1 <= int(name) <= widest + may_be_new:
                found.append(int(name) - 1)
            elif may_be_new and self.header and not name.isdecimal():
                found.append(self.width)
            else:
                raise self._unsettled(f"it has no column {name!r}")
        if found[0] == found[1]:
            raise self._unsettled("--columns names one column twice")
        return found[0], found[1]

    def by_labels(self) -> tuple[int, int] | None:
        if not self.header:
            return None
        languages = self.reading.languages
        # A JSON key inside another is known by its own name.
        labels = [cell.rpartition(".")[2] or cell for cell in self.header.cells]
        named = columns_by_language(labels, languages)
        unnamed = [i for i, label in enumerate(labels) if not language_of(label, languages)]
        sides = [named[s] or [i for i in unnamed if role_of(labels[i]) == s] for s in (0, 1)]
        if len(labels) - len(unnamed) > 1 and not (named[0] and (named[1] or self.to_fill)):
            absent = languages.tgt if named[0] else languages.src
            raise self._unsettled(f"no column is labelled {absent}", OtherLanguagesError)
        for columns, code in zip(sides, (languages.src, languages.tgt), strict=True):
            if len(columns) > 1:
                raise self._unsettled(f"several columns could be {code}")
        if self.to_fill and sides[0]:
            return sides[0][0], (sides[1] or [self.width])[0]
        if not all(sides) or sides[0] == sides[1]:
            return None
        source, target = sides[0][0], sides[1][0]
        if not any(named) and self._by_script([source, target]) == (target, source):
            return target, source
        return source, target

    def by_content(self) -> tuple[int, int]:
        texts = [index for index in range(self.width) if self._is_text(index)]
        if self.to_fill and len(texts) == 1:
            follows = texts[0] + 1
            is_free = (
                follows < self.width
                and not self.header
                and 2 * len(self._cells(follows)) < len(self.rows)
            )
            return texts[0], follows if is_free else self.width
        if found := self._by_script(texts):
            return found
        if self.header:
            raise self._unsettled("its header does not name the two languages")
        if len(texts) == 2:
            return self._in_order_of_name(*texts)
        if self.width == 2 and (texts or not self.rows[1:]) and not self._is_numbering():
            return self._in_order_of_name(0, 1)
        raise self._unsettled(f"it has no header, and {len(texts)} column(s) of text")

    def _by_script(self, texts: list[int]) -> tuple[int, int] | None:
        guess = guess_for(self.reading.languages)
        if not guess.goes_by_script:
            return None
        sides = [guess.side_of_most(self._cells(index)) for index in texts]
        if sides.count(SOURCE) == sides.count(TARGET) == 1:
            return texts[sides.index(SOURCE)], texts[sides.index(TARGET)]
        return None

    def _in_order_of_name(self, first: int, second: int) -> tuple[int, int]:
        """WMT's news.de-en.tsv has German first, whichever way it is used."""
        languages = self.reading.languages
        named = pair_in_name(self.name.rpartition("/")[2], languages)
        if named == (canonical(languages.tgt), canonical(languages.src)):
            log.info("%s: going by its name, %s comes first", self.name, languages.tgt)
            return second, first
        if named and named != (canonical(languages.src), canonical(languages.tgt)):
            raise self._unsettled(f"its name says {'-'.join(named)}", OtherLanguagesError)
        return first, second

    def _cells(self, index: int) -> list[str]:
        return [row.cell(index) for row in self.rows if row.cell(index)]

    def _is_text(self, index: int) -> bool:
        cells = self._cells(index)
        wordy = [cell for cell in cells if _LETTER.search(cell) and not _IDENTIFIER.fullmatch(cell)]
        if 2 * len(wordy) < len(self.rows):
            return False
        is_boilerplate = len({cell[:_SHARED_START] for cell in cells}) == 1 or 4 * len(
            set(cells)
        ) <= len(cells)
        return self.width == 2 or len(cells) < 2 or not is_boilerplate or self._all_repeat()

    def _all_repeat(self) -> bool:
        return 2 * len({tuple(row.cells) for row in self.rows}) <= len(self.rows)

    def _is_numbering(self) -> bool:
        return any(
            cells and not any(map(_LETTER.search, cells)) for cells in map(self._cells, (0, 1))
        )

    def _unsettled(
        self, cause: str, kind: type[NotACorpusError] = NotACorpusError
    ) -> NotACorpusError:
        shown = self.header or self.rows[0]
        cells = ", ".join(
            f"{n}={printable(cell[:25])!r}" for n, cell in enumerate(shown.cells[:12], 1)
        )
        languages = self.reading.languages
        return kind(
            f"{self.name}, line {max(shown.line, 1)}: {cause} ({cells}). Name the "
            f"{languages.src} and the {languages.tgt} column with --columns, by name or number, "
            "as in --columns 1,2."
        )

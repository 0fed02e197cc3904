"""Finds a table's source and target columns, from its first rows."""

from __future__ import annotations

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import mode

from doppio.corpus.formats.column_labels import (
    columns_by_language,
    is_code,
    language_of,
    role_of,
    says_not_text,
)
from doppio.corpus.formats.headers import MOST_TITLE_ROWS, Row, find_header, names_both_sides
from doppio.corpus.language_facts import canonical, closeness, pair_in_name
from doppio.corpus.language_guess import SOURCE, TARGET, guess_for
from doppio.corpus.pairs import Languages
from doppio.corpus.reading import NotACorpusError, OtherLanguagesError, Reading
from doppio.lines import printable

log = logging.getLogger(__name__)

_LETTER = re.compile(r"[^\W\d_]")
_IDENTIFIER = re.compile(r"(?=.*(?:\d|\w[_./]\w|_))[!-~]+|[\d /:.TZ+-]+")  # k_1, a.b, a URL, a date
_SHARED_START = 12  # characters at the start of every cell, as in a licence column


@dataclass(frozen=True)
class Layout:
    header: Row | None
    first_line: int  # of the data
    width: int
    source: int
    target: int  # `width` where a column has to be added
    codes: tuple[int, int] | None = None  # columns that give those two's languages, row by row

    def sides(self, row: Row, languages: Languages) -> tuple[int, int] | None:
        """The source's and the target's column; None for a row in other languages."""
        if self.codes is None:
            return self.source, self.target
        first, second = map(row.cell, self.codes)
        if closeness(first, languages.src) and closeness(second, languages.tgt):
            return self.source, self.target
        if closeness(first, languages.tgt) and closeness(second, languages.src):
            return self.target, self.source
        return None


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
        if data and header.line and names_both_sides(data[0], reading):  # names, then codes
            first_line, data = data[0].line + 1, data[1:]
        else:
            first_line = header.line + 1
        width = len(header.cells)
    else:
        width = mode([len(row.cells) for row in rows if len(row.cells) > 1] or [1])
        data = list(rows[_count_titles(rows, width) :])
        first_line = data[0].line
    table = _Table(name, header, data, width, reading, to_fill)
    if reading.columns:
        return Layout(header, first_line, width, *table.asked_for())
    source, target = table.by_labels() or table.by_content()
    layout = Layout(header, first_line, width, source, target)
    return layout if to_fill else replace(layout, codes=table.code_columns(source, target))


def _count_titles(rows: Sequence[Row], width: int) -> int:
    """Without a header, a title is narrower than the table, or has a blank row after it."""
    if rows[1:] and rows[0].cells[:3] == ["", "0", "1"]:  # pandas's header for unnamed columns
        return 1
    count = next((i for i, row in enumerate(rows) if row.filled > 1), 0)
    is_narrow = all(len(row.cells) < width for row in rows[:count])
    is_apart = count and rows[count].line > rows[count - 1].line + 1
    return count if count <= MOST_TITLE_ROWS and (is_narrow or is_apart) else 0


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
        labels = [
            "" if says_not_text(label) and self._holds_ids(i) else label
            for i, label in enumerate(labels)
        ]
        named = columns_by_language(labels, languages)
        unnamed = [i for i, label in enumerate(labels) if not language_of(label, languages)]
        sides = [named[s] or [i for i in unnamed if role_of(labels[i]) == s] for s in (0, 1)]
        for columns, code in zip(sides, (languages.src, languages.tgt), strict=True):
            if len(columns) > 1:
                raise self._unsettled(f"several columns could be {code}")
        if self.to_fill and sides[0]:
            return sides[0][0], (sides[1] or [self.width])[0]
        if not all(sides) and len(labels) > len(unnamed) + len(named[0] + named[1]):
            absent = languages.tgt if sides[0] else languages.src
            raise self._unsettled(f"no column is labelled {absent}", OtherLanguagesError)
        if not all(sides) or sides[0] == sides[1]:
            return None
        source, target = sides[0][0], sides[1][0]
        if not any(named) and self._by_script([source, target]) == (target, source):
            return target, source
        return source, target

    def by_content(self) -> tuple[int, int]:
        unlabelled = [
            i for i in range(self.width) if not (self.header and says_not_text(self.header.cell(i)))
        ]
        texts = [index for index in unlabelled if self._is_text(index, self.to_fill)]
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
        # Glossaries and generated text may look like ids throughout.
        if len(texts) == 2 or (self.width == 2 and self._holds_ids(0) == self._holds_ids(1)):
            first, second = texts if len(texts) == 2 else (0, 1)
            return (
                (first, second)
                if self.code_columns(first, second)
                else self._in_order_of_name(first, second)
            )
        raise self._unsettled(f"it has no header, and {len(texts)} column(s) of text")

    def code_columns(self, source: int, target: int) -> tuple[int, int] | None:
        """Two further columns of language codes belong to the two of text, in the same order."""
        languages = self.reading.languages
        found = [
            index
            for index in range(self.width)
            if index not in (source, target)
            and self.rows
            and all(is_code(row.cell(index), languages) for row in self.rows)
        ]
        if len(found) != 2:
            return None
        roles = (
            [role_of(re.sub("(?i)lang(uage)?", "", self.header.cell(i))) for i in found]
            if self.header
            else []
        )
        is_in_order = roles == [0, 1] if {*roles} == {0, 1} else source < target
        return (found[0], found[1]) if is_in_order else (found[1], found[0])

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
            raise self._unsettled(f"its name says {'-'.join(named)}")
        return first, second

    def _cells(self, index: int) -> list[str]:
        return [row.cell(index) for row in self.rows if row.cell(index)]

    def _wordy(self, index: int) -> int:
        return sum(
            bool(_LETTER.search(c)) and not _IDENTIFIER.fullmatch(c) for c in self._cells(index)
        )

    def _holds_ids(self, index: int) -> bool:
        return 2 * self._wordy(index) < len(self._cells(index))

    def _is_text(self, index: int, must_be_full: bool) -> bool:
        cells, wordy = self._cells(index), self._wordy(index)
        if self._holds_ids(index) or (2 if must_be_full else 10) * wordy < len(self.rows):
            return False
        if self.width == 2 or (len(cells) < 2 and not is_code(cells[0], self.reading.languages)):
            return True
        if all(is_code(cell, self.reading.languages) for cell in cells):
            return False
        is_boilerplate = len({c[:_SHARED_START] for c in cells}) == 1 or 4 * len(set(cells)) <= len(
            cells
        )
        return not is_boilerplate or 2 * len({tuple(row.cells) for row in self.rows}) <= len(
            self.rows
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

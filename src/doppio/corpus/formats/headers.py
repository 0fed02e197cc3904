"""Finds the row, if there is one, that names a table's columns."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from doppio.corpus.formats.column_labels import (
    columns_by_language,
    language_of,
    role_of,
    says_not_text,
)
from doppio.corpus.reading import Reading

SAMPLE_ROWS = 200
MOST_TITLE_ROWS = 20
_MOST_TITLES_LIKE_DATA = 5


class Row(NamedTuple):
    line: int
    cells: list[str]

    def cell(self, index: int) -> str:
        return self.cells[index] if index < len(self.cells) else ""

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))


def find_header(rows: Sequence[Row], reading: Reading, to_fill: bool = False) -> Row | None:
    """`rows` are not blank. Any word can be a cell, so a later row needs better evidence."""
    for index, row in enumerate(rows[:MOST_TITLE_ROWS]):
        if _is_a_property(row) or _repeats_below(row, rows[index + 1 :]):
            continue
        like_data = sum(r.filled >= row.filled and not _is_a_property(r) for r in rows[:index])
        if names_both_sides(row, reading):
            if like_data <= _MOST_TITLES_LIKE_DATA:
                return row
        elif not like_data and _looks_like_labels(row, reading, to_fill):
            return row
    first, *rest = [row for row in rows if len(row.cells) > 1] or rows[:1]
    if len(rest) > 1 and all(any(map(str.isalpha, cell)) for cell in first.cells):
        for column in range(len(first.cells)):  # words above a column of numbers
            if all(row.cell(column).isdecimal() for row in rest):
                return first
    return None


def names_both_sides(row: Row, reading: Reading) -> bool:
    asked = {name.casefold() for name in reading.column_names if name and not name.isdecimal()}
    return bool(asked & {cell.casefold() for cell in row.cells}) or all(
        columns_by_language(row.cells, reading.languages)
    )


def _looks_like_labels(row: Row, reading: Reading, to_fill: bool) -> bool:
    """Two cells that say different things of their columns, as a pair of sentences would not."""
    tags = {
        tag.partition("-")[0] for cell in row.cells if (tag := language_of(cell, reading.languages))
    }
    roles = {role_of(cell) for cell in row.cells} - {None}
    others = any(map(says_not_text, row.cells))
    if to_fill and (0 in roles or columns_by_language(row.cells, reading.languages)[0]):
        return True
    if to_fill and row.cells[0].casefold() in ("text", "id", "key"):
        return True
    return len(tags) + len(roles) + (others and bool(tags)) > 1


def _is_a_property(row: Row) -> bool:
    """As in `Source:, en-US`."""
    return row.cell(0).endswith((":", "\uff1a")) and not row.cell(1).endswith((":", "\uff1a"))


def _repeats_below(row: Row, below: Sequence[Row]) -> bool:
    """Then it is data with a column of language codes, or of `source` and `target`."""
    other_rows = [each for each in below if each.cells != row.cells]
    return any(
        cell
        and sum(each.cell(index) == cell for each in other_rows) > max(0.9, len(other_rows) / 4)
        for index, cell in enumerate(row.cells)
    )

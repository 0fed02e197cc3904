"""The pairs in a table's rows, whatever kind of file they came from."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import chain, islice

from doppio.corpus.formats.columns import SAMPLE_ROWS, Row, find_layout
from doppio.corpus.pairs import Pair, unwrap
from doppio.corpus.reading import Reading
from doppio.errors import DoppioError


def tidy(rows: Iterable[Row]) -> Iterator[Row]:
    """Without blank rows, or space around a cell's text."""
    for line, cells in rows:
        if any(cells := [unwrap(cell) for cell in cells]):
            yield Row(line, cells)


def read_table(
    rows: Iterable[Row], name: str, reading: Reading, quotes: bool = False
) -> Iterator[Pair]:
    """With `quotes`, a separator in the text should be quoted, so a wide row is a fault."""
    rows = tidy(rows)
    sample = list(islice(rows, SAMPLE_ROWS))
    if not sample:
        return
    layout = find_layout(sample, name, reading)
    header = layout.header.cells if layout.header else None
    needed = max(layout.source, layout.target) + 1
    faults: dict[str, list[int]] = {"fewer": [0, 0], "more": [0, 0]}  # the count, the first line
    for row in chain(sample, rows):
        line, cells = row
        if cells == header:  # files joined with cat repeat it
            continue
        if line < layout.first_line:
            reading.skipped["title rows"] += 1
            continue
        if len(cells) < needed or any(cells[max(layout.width, needed) :]):
            if len(cells) > needed and quotes and not reading.columns:
                raise DoppioError(
                    f"{name}, line {line}: {len(cells)} cells, where the table has {layout.width}. "
                    "Put quotes around text that holds the separator. If the further cells are "
                    "only notes, name the columns with --columns."
                )
            fault = faults["fewer" if len(cells) < needed else "more"]
            fault[:] = fault[0] + 1, fault[1] or line
        yield Pair(row.cell(layout.source), row.cell(layout.target), f"{name}:{line}")
    for kind, outcome in (
        ("fewer", "A missing side is empty"),
        ("more", "A separator in the text shifts its columns"),
    ):
        if faults[kind][0]:
            reading.warn(
                f"rows with {kind} cells",
                f"{name}: {faults[kind][0]:,} row(s) have {kind} cells than the table's "
                f"{layout.width}, the first on line {faults[kind][1]}. {outcome}; check those rows",
            )

"""The pairs in a table's rows, whatever kind of file they came from."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from statistics import mode

from doppio.corpus.formats.columns import Layout, find_layout
from doppio.corpus.formats.headers import SAMPLE_ROWS, Row
from doppio.corpus.pairs import Pair, unwrap
from doppio.corpus.reading import Reading
from doppio.errors import DoppioError

_OUTCOMES = {
    "fewer": "A missing side is empty",
    "more": "A separator in the text shifts its columns",
}
_CSV_CELL = re.compile(r'"(?:[^"]|"")*"')


def tidy(rows: Iterable[Row]) -> Iterator[Row]:
    """Without blank rows, or space around a cell's text."""
    for line, cells in rows:
        if any(cells := [unwrap(cell) for cell in cells]):
            yield Row(line, cells)


def most_cells(sample: Sequence[Row], layout: Layout) -> int:
    """Some programs end every row of data with a separator."""
    usual = mode([len(row.cells) for row in sample if row.line >= layout.first_line] or [0])
    is_padding = not any(cell for row in sample for cell in row.cells[layout.width : usual])
    return usual if usual > layout.width and is_padding and len(sample) > 3 else layout.width


def too_wide(name: str, row: Row, layout: Layout) -> DoppioError:
    return DoppioError(
        f"{name}, line {row.line}: {len(row.cells)} cells, where the table has {layout.width}. "
        "Put quotes around text that holds the separator. If the further cells are only notes, "
        "name the columns with --columns."
    )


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
    widest = max(most_cells(sample, layout), needed)
    faults: Counter[str] = Counter()
    first_lines: dict[str, int] = {}
    if not quotes:
        _check_quoting(sample, layout, name, reading)
    for row in chain(sample, rows):
        line, cells = row
        if cells == header:  # files joined with cat repeat it
            continue
        if line < layout.first_line:
            _skip_title(row, layout, name, reading)
            continue
        if quotes and len(cells) > widest and not reading.columns:
            raise too_wide(name, row, layout)
        if len(cells) < needed or any(cells[widest:]):
            kind = "fewer" if len(cells) < needed else "more"
            faults[kind] += 1
            first_lines.setdefault(kind, line)
        if sides := layout.sides(row, reading.languages):
            yield Pair(row.cell(sides[0]), row.cell(sides[1]), f"{name}:{line}")
        else:
            reading.skipped["not in both languages"] += 1
    for kind, count in faults.items():
        reading.warn(
            f"rows with {kind} cells",
            f"{name}: {count:,} row(s) have {kind} cells than the table's {layout.width}, the "
            f"first on line {first_lines[kind]}. {_OUTCOMES[kind]}; check those rows",
        )


def _skip_title(row: Row, layout: Layout, name: str, reading: Reading) -> None:
    reading.skipped["title rows"] += 1
    is_above = layout.header and row.line < layout.header.line
    if is_above and row.cell(layout.source) and row.cell(layout.target):
        reading.warn("title rows", f"{name}, line {row.line}: skipped as a title above the header")


def _check_quoting(sample: Sequence[Row], layout: Layout, name: str, reading: Reading) -> None:
    cells = [row.cell(index) for row in sample for index in (layout.source, layout.target)]
    quoted = [cell for cell in cells if _CSV_CELL.fullmatch(cell)]
    if 2 * len(quoted) > len(cells) or any('""' in cell[1:-1] for cell in quoted):
        reading.warn(
            "quoted cells",
            f"{name}: cells look quoted, as a spreadsheet writes them, but here a quote is text. "
            "To have those quotes removed, give --format csv",
        )

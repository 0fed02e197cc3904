"""Excel workbooks. Each visible sheet is a table of its own."""

from __future__ import annotations

import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any

from doppio.corpus.formats.headers import SAMPLE_ROWS, Row, find_header
from doppio.corpus.formats.tables import read_table, tidy
from doppio.corpus.input_file import InputFile
from doppio.corpus.pairs import Pair
from doppio.corpus.reading import NotACorpusError, Reading
from doppio.errors import DoppioError
from doppio.lines import MAX_LINE_CHARACTERS

_ERRORS = ("#N/A", "#VALUE!", "#REF!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!", "#ERROR!")
_ESCAPED = re.compile("_x(00[01][0-9A-F])_")  # how Excel stores a control character
_MAX_STRINGS_BYTES = 512 << 20  # a workbook's table of strings has to be in memory


def read(file: InputFile, reading: Reading) -> Iterator[Pair]:
    import openpyxl  # slow to load

    faults: list[NotACorpusError] = []
    with file.open() as stream:
        with _naming_damage(file):
            parts = zipfile.ZipFile(stream).infolist()
            if not any(part.filename.startswith("xl/") for part in parts):
                raise NotACorpusError(f"{file} is an Office file, but no workbook. Give a table.")
            if any(
                p.file_size > _MAX_STRINGS_BYTES for p in parts if "worksheets/" not in p.filename
            ):
                raise DoppioError(f"{file} holds over 512 MB of text. Save it as CSV.")
            book = openpyxl.load_workbook(stream, read_only=True, data_only=True, keep_links=False)
        sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
        if hidden := len(book.worksheets) - len(sheets):
            reading.skipped["hidden sheets"] += hidden
        has_pairs = False
        headed = [_has_header(sheet, file, reading) for sheet in sheets]
        for sheet, is_headed in zip(sheets, headed, strict=True):
            name = f"{file}[{sheet.title}]"
            try:
                if is_headed is False and any(headed) and not reading.columns:
                    raise NotACorpusError(f"{name} has no header, as other sheets do. Add one.")
                for pair in read_table(_rows(sheet, file, name), name, reading):
                    has_pairs = True
                    yield pair
            except NotACorpusError as error:
                faults.append(error)
    if faults and not has_pairs:
        raise faults[-1]
    for fault in faults:
        reading.warn("passed over", f"passed over: {fault}")


def _has_header(sheet: Any, file: InputFile, reading: Reading) -> bool | None:
    """None for an empty sheet."""
    sample = list(islice(tidy(_rows(sheet, file, str(file))), SAMPLE_ROWS))
    return find_header(sample, reading) is not None if sample else None


def _rows(sheet: Any, file: InputFile, name: str) -> Iterator[Row]:
    sheet.reset_dimensions()  # some programs state a wrong size, which would cut the table short
    rows = enumerate(sheet.iter_rows(values_only=True), 1)
    width = 0
    while True:
        with _naming_damage(file):
            number, values = next(rows, (0, ()))
        if not number:
            return
        cells = [_text(value) for value in values]
        while cells and not cells[-1]:
            cells.pop()
        if sum(map(len, cells)) > MAX_LINE_CHARACTERS:
            raise DoppioError(f"{name}, row {number}: over {MAX_LINE_CHARACTERS:,} characters.")
        width = max(width, len(cells))
        yield Row(number, cells + [""] * (width - len(cells)))


def _text(value: object) -> str:
    if isinstance(value, str):
        return "" if value in _ERRORS else _ESCAPED.sub(lambda found: chr(int(found[1], 16)), value)
    return "" if value is None else str(value)


@contextmanager
def _naming_damage(file: InputFile) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions
            yield
    except DoppioError:
        raise
    except Exception as error:  # openpyxl has no exception of its own for a damaged file
        raise DoppioError(
            f"{file} cannot be read as an XLSX workbook ({error}). Save it again, or as CSV."
        ) from None

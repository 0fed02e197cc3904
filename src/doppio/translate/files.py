"""`doppio translate --input`: a PO, XLIFF, CSV, TSV or plain text file in, the same kind out."""

from __future__ import annotations

import logging
import re
from collections.abc import Callable, Sequence
from functools import partial

from doppio.corpus.formats.delimited import split_rows
from doppio.corpus.formats.headers import SAMPLE_ROWS, find_header
from doppio.corpus.formats.tables import tidy
from doppio.corpus.input_file import InputFile
from doppio.corpus.reading import Reading
from doppio.corpus.recognition import recognize
from doppio.errors import DoppioError
from doppio.lines import one_line
from doppio.translate.documents import po, table, xliff
from doppio.translate.documents.document import Document, Edit, Filled, Translate, edited

log = logging.getLogger(__name__)

# A break that only wraps a sentence: after a full line with no stop, before a small letter.
_WRAP = re.compile(r"(?<=[^\n]{39}[^\s.!?:])[ \t]*\n[ \t]*(?=[a-z\u00df-\u00ff\u0430-\u044f])")
_BREAKS = re.compile(r"([\r\n\t]\s*)")


def _fill_text(document: Document, translate: Translate) -> Filled:
    lines, starts = document.lines()
    spans = [
        document.span(starts, range(number, number + 1)) for number in range(1, len(lines) + 1)
    ]
    translations = translate([one_line(line) for line in lines])
    edits = [Edit(*span, text) for span, text in zip(spans, translations, strict=True)]
    return Filled(edited(document.text, edits), sum(bool(line.strip()) for line in lines), 0)


_FILLERS: dict[str, Callable[[Document, Translate], Filled]] = {
    "po": po.fill,
    "xliff": xliff.fill,
    "csv": table.fill_csv,
    "tsv": table.fill_tsv,
    "text": _fill_text,
}
# Line by line, their keys and markup would be translated too.
_STRUCTURED = (".properties", ".yml", ".yaml", ".strings", ".srt", ".vtt", ".ini", ".toml", ".html")


def translate_file(
    file: InputFile, reading: Reading, kind: str, translate_lines: Translate
) -> tuple[bytes, Filled]:
    """`kind` is --format, or nothing. The result is in the file's own encoding."""
    if not kind:
        kind = _kind_of(file, reading)
    if kind not in _FILLERS:
        raise DoppioError(
            f"{file} looks like {kind}, and only PO, XLIFF, CSV, TSV and plain text can be "
            "translated. Save it as one of those, or name its format with --format."
        )
    with file.text(reading) as (encoding, pieces):
        text = "".join(pieces)
    mark = "\ufeff" if text.startswith("\ufeff") else ""
    document = Document(file, reading, encoding, text.removeprefix(mark))
    filled = _FILLERS[kind](document, partial(_translate_texts, translate_lines))
    return _encoded(mark + filled.text, encoding, kind), filled


def _kind_of(file: InputFile, reading: Reading) -> str:
    if file.suffix in _STRUCTURED:
        return file.suffix[1:]
    if file.suffix in (".tsv", ".tab"):  # with only its source column, it holds no tab
        return "tsv"
    if file.suffix not in (".txt", ".md"):
        return recognize(file, reading)
    # Text may well hold tabs, so it takes a header, as in Excel's "Unicode Text".
    rows = list(tidy(split_rows(file.first_text(reading).split("\n")[:SAMPLE_ROWS], "\t")))
    header = find_header(rows, reading) if rows else None
    return "tsv" if reading.columns or (header and header.filled > 1) else "text"


def _translate_texts(translate_lines: Translate, texts: Sequence[str]) -> list[str]:
    """Line breaks and tabs stay where they are."""
    split = [_BREAKS.split(_WRAP.sub(" ", text)) for text in texts]
    lines = iter(translate_lines([line for pieces in split for line in pieces[::2]]))
    for pieces in split:
        pieces[::2] = [next(lines) or line for line in pieces[::2]]
    return ["".join(pieces) for pieces in split]


def _encoded(text: str, encoding: str, kind: str) -> bytes:
    try:
        return text.encode(encoding, "xmlcharrefreplace" if kind == "xliff" else "strict")
    except UnicodeEncodeError:
        log.warning("%s cannot hold the translations, so the output is UTF-8", encoding)
    if kind == "po":
        return re.sub(r'(Content-Type:[^"\n]*charset=)[\w.:-]+', r"\1UTF-8", text, count=1).encode()
    return text.encode("utf-8-sig" if kind == "csv" else "utf-8")  # Excel goes by the mark

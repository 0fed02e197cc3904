"""The one reader of text files: only LF ends a line, and no byte is replaced silently."""

from __future__ import annotations

import bz2
import codecs
import gzip
import lzma
import re
import unicodedata
import zlib
from collections.abc import Callable, Iterator
from io import BufferedIOBase
from pathlib import Path

from doppio.errors import DoppioError

DECOMPRESSORS: dict[str, Callable[[Path], BufferedIOBase]] = {
    ".gz": gzip.GzipFile,
    ".bz2": bz2.BZ2File,
    ".xz": lzma.LZMAFile,
}
DECOMPRESSION_ERRORS = (OSError, EOFError, zlib.error, lzma.LZMAError)
MAX_LINE_CHARACTERS = 2_000_000
_CHUNK_BYTES = 1 << 18
_UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_LINE_BREAKS = re.compile("[\n\r\v\f\x1c-\x1e\x85\u2028\u2029]")


def one_line(text: str) -> str:
    """Put a space for each character that some other tool would take for a line end."""
    return _LINE_BREAKS.sub(" ", text)


def printable(text: str) -> str:
    """An escape character in users' text must not steer the terminal."""
    return "".join(repr(c)[1:-1] if unicodedata.category(c) == "Cc" else c for c in text)


def open_bytes(path: Path) -> BufferedIOBase:
    """Open a file, decompressing it if its name says so."""
    try:
        decompress = DECOMPRESSORS.get(path.suffix.lower())
        return decompress(path) if decompress else path.open("rb")
    except OSError as error:
        raise DoppioError(f"cannot read {path}: {error.strerror}. Check the path.") from None


def read_lines(path: Path) -> Iterator[str]:
    with open_bytes(path) as stream:
        for group in read_line_groups(stream, str(path)):
            yield from group


def count_lines(path: Path) -> int:
    return sum(1 for _ in read_lines(path))


def read_line_groups(
    stream: BufferedIOBase, name: str, encoding: str = "UTF-8"
) -> Iterator[list[str]]:
    """Yield the whole lines that have arrived, without waiting for more from an open pipe.

    A byte-order mark overrides `encoding`. Lines lose their LF and any CR before it.
    """
    chunk = _read(stream, name, 0)
    if chunk in (b"\xff", b"\xfe"):
        chunk += _read(stream, name, 0)
    if chunk.startswith(_UTF16_MARKS):
        encoding = "UTF-16-LE" if chunk.startswith(codecs.BOM_UTF16_LE) else "UTF-16-BE"
    elif chunk.count(0) > max(1, len(chunk) // 10):
        raise DoppioError(
            f"{name}, line 1: zero bytes, as in a binary file or UTF-16 with no byte-order mark. "
            "If it is text, convert it: iconv -f UTF-16LE -t UTF-8"
        )
    decoder = codecs.getincrementaldecoder(encoding)()
    done, unfinished = 0, ""
    while True:
        try:
            *lines, unfinished = (unfinished + decoder.decode(chunk, not chunk)).split("\n")
        except UnicodeDecodeError as error:
            raise _undecodable(error, name, encoding, done) from None
        if not chunk and _trim(unfinished):
            lines.append(unfinished)
        for offset, line in enumerate((*lines[:1], unfinished)):
            if len(line) > MAX_LINE_CHARACTERS:
                raise DoppioError(
                    f"{name}, line {done + 1 + offset * len(lines)}: over "
                    f"{MAX_LINE_CHARACTERS:,} characters. Give one segment per LF-ended line."
                )
        if lines:
            done += len(lines)
            yield [_trim(line) for line in lines]
        if not chunk:
            return
        chunk = _read(stream, name, done)


def _trim(line: str) -> str:
    # Files joined with cat have byte-order marks on later lines too.
    return line.rstrip("\r").lstrip("\ufeff")


def _read(stream: BufferedIOBase, name: str, lines_done: int) -> bytes:
    try:
        return stream.read1(_CHUNK_BYTES)
    except DECOMPRESSION_ERRORS as error:
        raise DoppioError(
            f"{name}, near line {lines_done + 1}: the file is damaged or cut short ({error}). "
            "Copy or download it again."
        ) from None


def _undecodable(error: UnicodeDecodeError, name: str, encoding: str, done: int) -> DoppioError:
    before = error.object[: error.start].decode(encoding, "replace")
    line = done + before.count("\n") + 1
    context = before.rpartition("\n")[2][-20:]
    return DoppioError(
        f"{name}, line {line}: byte 0x{error.object[error.start]:02X}"
        + (f" after {context!r}" if context else "")
        + f" cannot be decoded as {encoding}. Mend that line, or convert the file from its real "
        "encoding, for example: iconv -f WINDOWS-1252 -t UTF-8"
    )

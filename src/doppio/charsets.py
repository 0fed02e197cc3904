"""Which encoding a file is read in, and what to say when its bytes do not fit it."""

from __future__ import annotations

import codecs
import logging
from dataclasses import dataclass
from itertools import pairwise

from doppio.errors import DoppioError

log = logging.getLogger(__name__)

_MARKS = {
    codecs.BOM_UTF8: "UTF-8",
    codecs.BOM_UTF32_LE: "UTF-32-LE",  # before UTF-16, whose mark starts this one
    codecs.BOM_UTF32_BE: "UTF-32-BE",
    codecs.BOM_UTF16_LE: "UTF-16-LE",
    codecs.BOM_UTF16_BE: "UTF-16-BE",
}
_USUAL = {
    "zh": ("GB18030", "Big5"),
    "ja": ("CP932", "EUC-JP"),
    "ko": ("CP949",),
    "ru uk be bg sr mk": ("Windows-1251", "KOI8-R"),
    "pl cs sk hu hr sl ro": ("Windows-1250", "ISO-8859-2"),
    "el": ("Windows-1253",),
    "tr": ("Windows-1254",),
    "he": ("Windows-1255",),
    "ar fa": ("Windows-1256",),
    "lt lv et": ("Windows-1257",),
    "th": ("CP874",),
}
_SUPERSETS = {
    "iso8859-1": "cp1252",
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "shift_jis": "cp932",
    "euc_kr": "cp949",
}
_WESTERN = "Windows-1252"
# A few characters of another encoding can be valid UTF-8 by chance.
_SURELY_UTF8 = 4


@dataclass(frozen=True)
class Charset:
    """What is known about a file's encoding before it is read."""

    asked: str = ""  # with --encoding
    declared: str = ""  # by the file itself
    languages: tuple[str, ...] = ()  # which narrow down a guess
    has_flag: bool = False  # whether the running command has --encoding

    def choose(self, head: bytes, name: str, quietly: bool = False) -> str:
        """A byte-order mark or plain evidence of Unicode wins over what anyone says."""
        for mark, encoding in _MARKS.items():
            if head.startswith(mark):
                return encoding
        as_utf8 = _decoded(head, "UTF-8")
        if 0 in head and (utf16 := _unmarked_utf16(head, as_utf8 is not None)):
            return utf16
        if self.asked.lower().replace("_", "-").startswith(("utf-16-", "utf-16l", "utf-16b")):
            return self.asked  # a line of Chinese has no zero byte to go by
        if head.count(0) > max(1, len(head) // 10):
            raise DoppioError(f"{name}, line 1: zero bytes, as in a binary file. Give a text file.")
        said = self.asked or self.declared
        if not said or codecs.lookup(said).name.startswith(("utf-8", "utf-16", "utf-32")):
            return "UTF-8"
        if as_utf8 and sum(not character.isascii() for character in as_utf8) >= _SURELY_UTF8:
            if not quietly:
                log.info("%s is UTF-8, so it is not read as %s", name, said)
            return "UTF-8"
        return said

    def undecodable(
        self, error: UnicodeDecodeError, name: str, encoding: str, lines_done: int
    ) -> DoppioError:
        before = error.object[: error.start].decode(encoding, "replace")
        line = lines_done + before.count("\n") + 1
        context = before.rpartition("\n")[2][-20:]
        advice = "Mend that line: the text before it is right."
        if not encoding.startswith(("UTF-16", "UTF-32")):
            likely = _likely_encoding(error.object, encoding, self.languages)
            fix = f"Give --encoding {likely}" if self.has_flag else f"Convert it: iconv -f {likely}"
            if likely and (encoding != "UTF-8" or before.isascii() or len(before) < 20):
                advice = f"The file looks like {likely}. {fix}"
            elif likely:
                advice = f"That line looks like {likely}, and those before it are UTF-8. Mend it."
            elif self.has_flag:
                advice = "Mend that line, or name the file's real encoding with --encoding."
        return DoppioError(
            f"{name}, line {line}: byte 0x{error.object[error.start]:02X}"
            + (f" after {context!r}" if context else "")
            + f" cannot be decoded as {encoding}. {advice}"
        )


def widened(encoding: str) -> str:
    """Files that name one of these are usually in its superset, as browsers assume too."""
    return _SUPERSETS.get(codecs.lookup(encoding).name, encoding)


def is_encoding(name: str) -> bool:
    try:
        b" ".decode(name, "ignore")
    except (LookupError, ValueError):
        return False
    return True


def _decoded(head: bytes, encoding: str) -> str | None:
    """`head` may end inside a character."""
    try:
        return codecs.getincrementaldecoder(encoding)().decode(head)
    except UnicodeDecodeError:
        return None


def _unmarked_utf16(head: bytes, could_be_utf8: bool) -> str | None:
    """Each space and line end of UTF-16 has a zero byte; UTF-8 has at most a stray one."""
    if could_be_utf8 and head.count(0) < max(2, head.count(b"\n") // 2, len(head) // 100):
        return None
    ascii_counts = {
        encoding: 5 * text.count("\n") + sum(" " <= character <= "~" for character in text)
        for encoding in ("UTF-16-LE", "UTF-16-BE")
        if (text := _decoded(head, encoding)) and "\0" not in text
    }
    best = max(ascii_counts, key=ascii_counts.__getitem__, default=None)
    return best if best and ascii_counts[best] else None


def _likely_encoding(content: bytes, tried: str, languages: tuple[str, ...]) -> str | None:
    import charset_normalizer  # only this error needs it

    usual = [names for codes, names in _USUAL.items() if set(languages) & set(codes.split())]
    # Without a language to go by, small samples of the rarer ones look alike.
    candidates = [name for names in usual for name in names] + [_WESTERN]
    candidates += [] if usual else ["GB18030", "Windows-1251"]
    lines = [line for line in content.split(b"\n") if _decoded(line, tried) is None]
    sample = b"\n".join(lines[:100])[:20_000]
    readable = {
        codecs.lookup(name).name: name
        for name in candidates
        if codecs.lookup(name) != codecs.lookup(tried) and _decoded(sample, name) is not None
    }
    # Western text has an accent here and there; other scripts have run after run of high bytes.
    high = [byte > 127 for byte in sample]
    in_runs = sum(this and following for this, following in pairwise(high))
    if 3 * in_runs < sum(high):
        readable = {
            key: name for key, name in readable.items() if len("ü".encode(key, "ignore")) == 1
        }
    else:
        readable = {key: name for key, name in readable.items() if name != _WESTERN} or readable
    if len(readable) > 1 and usual:
        best = charset_normalizer.from_bytes(sample, cp_isolation=list(readable)).best()
        if best:
            return readable[codecs.lookup(best.encoding).name]
    return next(iter(readable.values()), None)

"""gettext catalogs (PO and MO), alone or inside a wheel or other zip file."""

from __future__ import annotations

import codecs
import gettext
import io
import logging
import re
import struct
import zipfile
import zlib
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Any

import polib

from doppio.corpus.pairs import Languages, Pair, is_language
from doppio.errors import DoppioError
from doppio.lines import one_line, read_line_groups

log = logging.getLogger(__name__)

SUFFIXES = (".po", ".mo")
MAX_MEMBER_BYTES = 256 << 20
_PO_LINE = re.compile(r'\s*(#.*|(msg\w+(\[\d+\])?\s*)?"(\\.|[^"\\])*"\s*)?')


@dataclass(frozen=True)
class Catalogs:
    """One catalog, or all those in a zip file."""

    path: Path
    languages: Languages
    named_by_user: bool  # else it was found in a folder, where other languages are expected

    @property
    def files(self) -> list[Path]:
        return [self.path]

    def read(self) -> Iterator[Pair]:
        # Message ids are English by convention, so the catalog holds the other language.
        reverse = is_language(self.languages.tgt, "en")
        wanted = self.languages.src if reverse else self.languages.tgt
        skipped: Counter[str] = Counter()
        others = set()
        used = 0
        for name, content in self._contents(wanted):
            catalog = _parse(name, content)
            language = language_of_folder(PurePath(name)) or catalog.metadata.get("Language")
            language = language or _language_of_name(PurePath(name))
            if is_language(language, wanted) if language else self._is_single_named_file:
                used += 1
                for pair in _pairs(catalog, name, skipped):
                    yield Pair(pair.target, pair.source, pair.origin) if reverse else pair
            else:
                others.add(language or "no stated language")
        if not used and self.named_by_user:
            found = f" (found: {', '.join(sorted(others))})" if others else ""
            raise DoppioError(
                f"{self.path} holds no gettext catalog for {wanted}{found}. "
                f"Check {'--src' if reverse else '--tgt'}, and the catalog's Language header."
            )
        if used and not self.languages.includes("en"):
            log.warning(
                "%s: its message ids are taken to be %s, though they are usually English",
                *(self.path.name, self.languages.src),
            )
        if "no stated language" in others:
            log.warning("%s: skipped a catalog with no Language in its header", self.path)
        if skipped:
            counts = ", ".join(f"{count:,} {why}" for why, count in sorted(skipped.items()))
            log.info("%s: skipped entries: %s", self.path.name, counts)

    @property
    def _is_single_named_file(self) -> bool:
        return self.named_by_user and self.path.suffix.lower() in SUFFIXES

    def _contents(self, wanted: str) -> Iterator[tuple[str, bytes]]:
        if self.path.suffix.lower() in SUFFIXES:
            yield str(self.path), self.path.read_bytes()
            return
        try:
            with zipfile.ZipFile(self.path) as archive:
                names = {PurePath(name): name for name in archive.namelist()}
                for member in sorted(names):
                    if not is_worth_reading(member, names, wanted):
                        continue
                    if archive.getinfo(names[member]).file_size > MAX_MEMBER_BYTES:
                        raise DoppioError(f"{self.path}: {member} is over 256 MB. Unpack it first.")
                    yield f"{self.path}/{member}", archive.read(names[member])
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
            raise DoppioError(
                f"{self.path} cannot be read as a zip file ({error}). Copy or download it again."
            ) from None


def is_worth_reading(path: PurePath, beside: Collection[PurePath], wanted: str) -> bool:
    """A catalog that is neither filed under another language nor compiled from one beside it."""
    if path.suffix.lower() not in SUFFIXES or path.name.startswith("."):
        return False
    if path.suffix == ".mo" and path.with_suffix(".po") in beside:
        return False
    return is_language(language_of_folder(path) or wanted, wanted)


def language_of_folder(path: PurePath) -> str | None:
    return path.parent.parent.name if path.parent.name == "LC_MESSAGES" else None


def _language_of_name(path: PurePath) -> str | None:
    found = re.search(r"(?:^|\.)([a-z]{2}(?:[-_][A-Za-z]{2,4})?)$", path.stem)
    return found[1] if found else None


def _parse(name: str, content: bytes) -> Any:
    if name.lower().endswith(".mo"):
        try:
            _check_mo_is_whole(content)
            return polib.mofile(content)
        except (OSError, ValueError, IndexError, struct.error) as error:
            raise DoppioError(
                f"{name} cannot be read as an MO file ({error}). Give its PO file instead."
            ) from None
    groups = read_line_groups(io.BytesIO(content), name, _declared_encoding(name, content))
    # polib would end a line at a form feed or U+2028.
    lines = [one_line(line) for group in groups for line in group]
    for number, line in enumerate(lines, 1):
        if not _PO_LINE.fullmatch(line):  # polib takes an unclosed string, less its last letter
            raise _bad_po(name, number)
    try:
        return polib.pofile("\n".join(lines) + "\n")
    except OSError as error:
        found = re.search(r"line (\d+)", str(error))
        raise _bad_po(name, int(found[1]) if found else 1) from None


def _check_mo_is_whole(content: bytes) -> None:
    """polib reads past the end of a cut file, and gives cut or empty messages."""
    order = "<" if content.startswith(b"\xde") else ">"
    count, *tables = struct.unpack_from(f"{order}8x3I", content)
    for table in tables:
        for size, start in struct.iter_unpack(f"{order}2I", content[table : table + 8 * count]):
            if start + size > len(content):
                raise ValueError("it is cut short, or is something else")


def _bad_po(name: str, line: int) -> DoppioError:
    return DoppioError(
        f"{name}, line {line}: not valid PO syntax here. Look for a missing or unescaped quote, "
        "or a msgid without its msgstr."
    )


def _declared_encoding(name: str, content: bytes) -> str:
    declared = re.search(rb"(?im)^[^#\n]*Content-Type:.*charset=([\w.:-]+)", content)
    if not declared or declared[1] == b"CHARSET" or content.startswith(codecs.BOM_UTF8):
        return "UTF-8"
    encoding = declared[1].decode()
    try:
        b" ".decode(encoding, "ignore")
    except LookupError:
        line = content.count(b"\n", 0, declared.start()) + 1
        raise DoppioError(
            f"{name}, line {line}: unknown charset {encoding}. Name the file's real encoding there."
        ) from None
    return encoding


def _plural_indexes(catalog: Any) -> tuple[int, int]:
    """The forms for 1 and for 3, since some languages have one for 0, or for 2, before them."""
    rule = re.search(r"\bplural\s*=([^;]+)", catalog.metadata.get("Plural-Forms", ""))
    try:
        index_for = gettext.c2py(rule[1] if rule else "n != 1")
        return index_for(1), index_for(3)
    except (ValueError, SyntaxError, ZeroDivisionError):  # as the template's EXPRESSION
        return 0, 1


def _pairs(catalog: Any, name: str, skipped: Counter[str]) -> Iterator[Pair]:
    one, several = _plural_indexes(catalog)
    for number, entry in enumerate(catalog, 1):
        if entry.obsolete or not entry.msgid:
            continue
        if "fuzzy" in entry.flags:
            skipped["fuzzy"] += 1
            continue
        forms = entry.msgstr_plural
        if not entry.msgid_plural:
            texts = [(entry.msgid, entry.msgstr)]
        elif one == several:
            texts = [(entry.msgid_plural, forms.get(one, ""))]
        else:
            texts = [
                (entry.msgid, forms.get(one, "")),
                (entry.msgid_plural, forms.get(several, "")),
            ]
        origin = f"{name}:{getattr(entry, 'linenum', None) or f'#{number}'}"
        for source, target in texts:
            if target.strip():
                yield Pair(_unwrap(source), _unwrap(target), origin)
            else:
                skipped["untranslated"] += 1


def _unwrap(message: str) -> str:
    return " ".join(filter(None, (line.strip(" \t\r") for line in message.split("\n"))))

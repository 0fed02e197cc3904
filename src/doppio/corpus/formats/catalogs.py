"""The pairs in gettext catalogs, PO and MO."""

from __future__ import annotations

import gettext
import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import PurePath

import polib

from doppio.compression import plain_name
from doppio.corpus.formats.po import Entry, parse_entries
from doppio.corpus.input_file import InputFile
from doppio.corpus.language_facts import closeness, codes_by_name
from doppio.corpus.pairs import Languages, Pair, unwrap
from doppio.corpus.reading import NotACorpusError, OtherLanguagesError, Reading
from doppio.corpus.sources import catalog_language
from doppio.errors import DoppioError

_MAX_MO_BYTES = 256 << 20


@dataclass(frozen=True)
class Header:
    language: str
    forms: int  # of a plural; 0 if it does not say
    # The forms for 1 and for 3, since some languages have one for 0, or for 2, before them.
    one: int
    several: int

    @classmethod
    def of(cls, first: Entry | None, name: PurePath, languages: Languages) -> Header:
        text = first.strings.get("msgstr", "") if first and first.is_header else ""
        stated = re.search(r"(?mi)^Language:[ \t]*(\S*)", text)
        in_name = re.search(r"(?:^|\.)([a-z]{2}(?:[-_][A-Za-z]{2,4})?)\.[pm]o$", plain_name(name))
        language = name.parent.parent.name if name.parent.name == "LC_MESSAGES" else ""
        language = language or (stated[1] if stated else "") or (in_name[1] if in_name else "")
        language = (
            codes_by_name(languages).get(language.casefold(), language)
            if language[3:].isalpha()
            else language
        )
        forms, rule = (
            re.search(r"\bnplurals\s*=\s*(\d)", text),
            re.search(r"\bplural\s*=([^;\n]+)", text),
        )
        try:
            index_for = gettext.c2py(rule[1] if rule else "n != 1")
            one, several = index_for(1), index_for(3)
        except (ValueError, SyntaxError, ZeroDivisionError):  # as the template's EXPRESSION
            one, several = 0, 1
        return cls(language, int(forms[1]) if forms else 0, one, several)


def read(file: InputFile, kind: str, reading: Reading, is_named: bool) -> Iterator[Pair]:
    languages = reading.languages
    wanted = catalog_language(languages)
    entries = _mo_entries(file) if kind == "mo" else _po_entries(file, reading)
    first = next(entries, None)
    header = Header.of(first, file.name, languages)
    if (
        is_named
        and closeness(header.language, languages.tgt)
        and not closeness(header.language, wanted)
    ):
        wanted = languages.tgt  # a catalog for English has its ids in the other language
    if not header.language and not is_named:
        raise NotACorpusError(f"{file} has no Language header. Add one.")
    if header.language and closeness(header.language, wanted) < (1 if is_named else 2):
        raise OtherLanguagesError(
            f"{file} holds no gettext catalog for {wanted} (found: {header.language}). "
            "Check --src and --tgt, and the catalog's Language header."
        )
    if wanted == languages.tgt and not closeness(languages.src, "en"):
        reading.warn(
            "message ids",
            f"{file}: its message ids are taken to be {languages.src}, but are usually English",
        )
    for entry in chain([first] if first else [], entries):
        for message, translation in _texts(entry, header, reading):
            sides = (message, translation) if wanted == languages.tgt else (translation, message)
            yield Pair(*sides, f"{file}:{entry.line}")


def _texts(entry: Entry, header: Header, reading: Reading) -> Iterator[tuple[str, str]]:
    strings = entry.strings
    if not strings["msgid"]:
        return
    if entry.is_fuzzy:
        reading.skipped["fuzzy"] += 1
        return
    keywords = [("msgid", "msgstr")]
    if "msgid_plural" in strings:
        keywords = [("msgid", f"msgstr[{header.one}]")] * (header.one != header.several)
        keywords.append(("msgid_plural", f"msgstr[{header.several}]"))
    for message, translation in keywords:
        if strings.get(translation, "").strip():
            yield unwrap(strings[message]), unwrap(strings[translation])
        else:
            reading.skipped["untranslated"] += 1


def _po_entries(file: InputFile, reading: Reading) -> Iterator[Entry]:
    return parse_entries(file.lines(reading), str(file), file.encoding(reading))


def _mo_entries(file: InputFile) -> Iterator[Entry]:
    content = file.content(_MAX_MO_BYTES)
    try:
        _check_mo_is_whole(content)
        catalog = polib.mofile(content)
    except (OSError, ValueError, IndexError, struct.error) as error:
        raise DoppioError(
            f"{file} cannot be read as an MO file ({error}). Give its PO file instead."
        ) from None
    yield Entry("#0", {"msgid": "", "msgstr": catalog.metadata_as_entry().msgstr})
    for number, each in enumerate(catalog, 1):
        strings = {"msgid": each.msgid, "msgstr": each.msgstr}
        if each.msgid_plural:
            strings["msgid_plural"] = each.msgid_plural
            strings |= {f"msgstr[{index}]": text for index, text in each.msgstr_plural.items()}
        yield Entry(f"#{number}", strings)


def _check_mo_is_whole(content: bytes) -> None:
    """polib reads past the end of a cut file, and gives cut or empty messages."""
    order = "<" if content.startswith(b"\xde") else ">"
    count, *tables = struct.unpack_from(f"{order}8x3I", content)
    for table in tables:
        for size, start in struct.iter_unpack(f"{order}2I", content[table : table + 8 * count]):
            if start + size > len(content):
                raise ValueError("it is cut short, or is something else")

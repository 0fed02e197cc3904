"""Reads the sentence pairs in gettext catalogs, PO and MO."""

from __future__ import annotations

import struct
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain

import polib

from doppio.errors import DoppioError
from doppio.formats.bilingual.po import PoEntry, parse_entries
from doppio.formats.bilingual.po_header import PoHeader, find_header
from doppio.formats.bilingual.po_segments import segment_of
from doppio.formats.input_file import InputFile
from doppio.formats.pairs import Pair, unwrap
from doppio.formats.reading import NotACorpusError, OtherLanguagesError, ReadContext
from doppio.languages.facts import catalog_language, closeness
from doppio.languages.plurals import CountForm
from doppio.text.segments import Segment

_MAX_MO_BYTES = 256 << 20
# Where GNOME's and KDE's translators sign their work, with their names and addresses.
_CREDIT_IDS = ("translator-credits", "translator_credits")
_CREDIT_CONTEXTS = ("NAME OF TRANSLATORS", "EMAIL OF TRANSLATORS")


def read_po(file: InputFile, reading: ReadContext) -> Iterator[Pair]:
    """Yield the finished messages of a PO file."""
    return _read(file, reading, partial(_po_entries, file, reading))


def read_mo(file: InputFile, reading: ReadContext) -> Iterator[Pair]:
    """Yield the messages of a compiled catalog."""
    return _read(file, reading, partial(_mo_entries, file))


def _read(
    file: InputFile, reading: ReadContext, read_entries: Callable[[], Iterator[PoEntry]]
) -> Iterator[Pair]:
    """Yield a catalog's finished messages. Its translations are the side that its language is."""
    languages, is_named = reading.languages, file.is_named
    entries = read_entries()
    header_entry = first = next(entries, None)
    if first and not first.is_header:  # gettext takes a header anywhere in the file
        header_entry = find_header(read_entries())
    header = PoHeader.of(header_entry, file.name, languages)
    wanted = catalog_language(languages)
    other = languages.src if wanted == languages.tgt else languages.tgt
    ids = header.source_language
    may_be_reversed = is_named and (other == languages.tgt or ids or closeness(wanted, "en"))
    if may_be_reversed and closeness(header.language, other) > closeness(header.language, wanted):
        wanted, other = other, wanted
    if not header.language and not is_named:
        raise NotACorpusError(f"{file} has no Language header. Add one.")
    if header.language and closeness(header.language, wanted) < (1 if is_named else 2):
        raise OtherLanguagesError(
            f"{file} holds no gettext catalog for {wanted} (found: {header.language}). "
            "Check --src and --tgt, and the catalog's Language header."
        )
    if ids not in ("", "C") and not closeness(ids, other):
        raise OtherLanguagesError(
            f"{file} has its message ids in {ids}, not {other}. Check --src and --tgt, and the "
            "catalog's X-Source-Language header."
        )
    if wanted == languages.tgt and not ids and not closeness(other, "en"):
        reading.warn(
            "message ids",
            f"{file}: its message ids are taken to be {other}, but are usually English",
        )
    if not reading.scripts.takes(header.language, wanted):
        reading.skipped["files in another script"] += 1
        return
    forms = header.forms
    for entry in chain([first] if first else [], entries):
        if entry.strings["msgid"] and entry.is_fuzzy:
            reading.skipped["fuzzy"] += 1
        elif _is_credit(entry) and not reading.is_exact:
            reading.skipped["translators' credits"] += 1
        elif entry.strings["msgid"]:
            yield from _pairs(entry, forms, str(file), reading, wanted == languages.tgt)


def _is_credit(entry: PoEntry) -> bool:
    """Say whether an entry lists the translators, and so holds no translation to learn from."""
    strings = entry.strings
    return strings["msgid"].lower() in _CREDIT_IDS or strings.get("msgctxt") in _CREDIT_CONTEXTS


def _pairs(
    entry: PoEntry, forms: Sequence[CountForm], name: str, reading: ReadContext, is_forwards: bool
) -> Iterator[Pair]:
    """Yield an entry's finished messages with their translations.

    A plural gives two pairs, for one and for several things. A memory gets one for each form.
    """
    strings, origin = entry.strings, f"{name}:{entry.line}"
    context, is_plural = strings.get("msgctxt", ""), "msgid_plural" in strings
    if is_plural and is_forwards and reading.is_exact:
        for segment, text in _finished_forms(entry, forms):
            yield Pair(segment.text, text, origin, (), context, segment.plural)
        return
    keywords = {"msgstr": "msgid"}
    if is_plural:
        keywords = {_keyword(forms, 1): "msgid", _keyword(forms, 3): "msgid_plural"}
    for keyword, message in keywords.items():
        if not strings.get(keyword, "").strip():
            reading.skipped["untranslated"] += 1
            continue
        sides = [strings[message], strings[keyword]]
        source, target = sides if reading.is_exact else map(unwrap, sides)
        if not is_forwards:
            yield Pair(target, source, origin, (), context)
        elif message == "msgid_plural":
            lessons = tuple(each for each in _lessons(entry, forms) if each != (source, target))
            yield Pair(source, target, origin, (), context, lessons=lessons)
        else:
            yield Pair(source, target, origin, (), context)


def _keyword(forms: Sequence[CountForm], count: int) -> str:
    """Return the keyword of the form for a count, since some languages have one for 0 before it."""
    found = (
        at for at, form in enumerate(forms) if count in form.counts and not form.is_for_fractions
    )
    return f"msgstr[{next(found, int(count > 1))}]"


def _finished_forms(entry: PoEntry, forms: Sequence[CountForm]) -> Iterator[tuple[Segment, str]]:
    for keyword in (f"msgstr[{index}]" for index in range(len(forms))):
        if (text := entry.strings.get(keyword, "")).strip():
            yield segment_of(entry, keyword, forms, ""), text


def _lessons(entry: PoEntry, forms: Sequence[CountForm]) -> Iterator[tuple[str, str]]:
    """Yield the further pairs from which a model learns the forms of a language with over two.

    "%d days" does not say which form is wanted, so each is given with its count too, just as the
    model will be asked for it: "3 days" and "7 days".
    """
    chosen = {form.category for form in forms if not form.is_for_fractions}
    for segment, text in _finished_forms(entry, forms) if len(chosen) > 2 else ():
        assert segment.plural is not None
        category, example, variable = segment.plural
        source, target = unwrap(segment.text), unwrap(text)
        if category in chosen and segment.text == entry.strings["msgid_plural"]:
            yield source, target
        if (
            category in chosen
            and variable
            and source.count(variable) == target.count(variable) == 1
        ):
            yield source.replace(variable, str(example)), target.replace(variable, str(example))


def _po_entries(file: InputFile, reading: ReadContext) -> Iterator[PoEntry]:
    return parse_entries(file.lines(reading), str(file), file.encoding(reading))


def _mo_entries(file: InputFile) -> Iterator[PoEntry]:
    """Yield a compiled catalog's entries as a PO file would have them, the header first."""
    content = file.content(_MAX_MO_BYTES)
    try:
        _check_mo_is_whole(content)
        catalog = polib.mofile(content)
    except (OSError, ValueError, IndexError, struct.error) as error:
        raise DoppioError(
            f"{file} cannot be read as an MO file ({error}). Give its PO file instead."
        ) from None
    yield PoEntry("#0", {"msgid": "", "msgstr": catalog.metadata_as_entry().msgstr})
    for number, each in enumerate(catalog, 1):
        strings = {"msgid": each.msgid, "msgstr": each.msgstr}
        if each.msgctxt:
            strings["msgctxt"] = each.msgctxt
        if each.msgid_plural:
            strings["msgid_plural"] = each.msgid_plural
            strings |= {f"msgstr[{index}]": text for index, text in each.msgstr_plural.items()}
        yield PoEntry(f"#{number}", strings)


def _check_mo_is_whole(content: bytes) -> None:
    """Raise ValueError for a file that is cut short, of which polib would give cut messages."""
    order = "<" if content.startswith(b"\xde") else ">"
    count, *tables = struct.unpack_from(f"{order}8x3I", content)
    for table in tables:
        for size, start in struct.iter_unpack(f"{order}2I", content[table : table + 8 * count]):
            if start + size > len(content):
                raise ValueError("it is cut short, or is something else")

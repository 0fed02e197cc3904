"""Fills a PO file's empty `msgstr`s, and flags those entries as fuzzy."""

from __future__ import annotations

import contextlib
import re
from dataclasses import replace

from babel import UnknownLocaleError
from babel.messages.plurals import get_plural

from doppio.corpus.formats.catalogs import Header
from doppio.corpus.formats.po import Entry, escape, parse_entries
from doppio.corpus.language_facts import closeness
from doppio.errors import DoppioError
from doppio.translate.documents.document import Document, Edit, Filled, Translate, edited


def fill(document: Document, translate: Translate) -> Filled:
    document = _as_catalog(document)
    lines, starts = document.lines()
    entries = list(parse_entries(lines, str(document.file), document.encoding))
    languages = document.reading.languages
    header = Header.of(next(iter(entries), None), document.file.name, languages)
    # A catalog for English is often the template.
    is_template = closeness(header.language, "en") and closeness(languages.src, "en")
    if header.language and not (closeness(header.language, languages.tgt) or is_template):
        raise DoppioError(
            f"{document.file} is a catalog for {header.language}, and the model translates into "
            f"{languages.tgt}. Use another model, or mend the catalog's Language header."
        )
    entries = [entry for entry in entries if entry.strings["msgid"].strip()]
    gaps = [gap for entry in entries for gap in _gaps(entry, header)]
    translations = iter(
        translate([_message(e, key, header) for e, _, keys in gaps for key in keys])
    )

    edits = []
    for _, numbers, keys in gaps:
        written = (f'{key} "{escape(next(translations))}"' for key in keys)
        edits.append(Edit(*document.span(starts, numbers), document.line_end.join(written)))
    filled = {entry.line: entry for entry, *_ in gaps}
    for entry in filled.values():
        if entry.flags_line and not entry.is_fuzzy:
            at = document.text.index("#,", starts[entry.flags_line - 1]) + 2
            edits.append(Edit(at, at, " fuzzy,"))
        elif not entry.is_fuzzy:
            at = starts[(entry.previous_line or int(entry.line)) - 1]
            edits.append(Edit(at, at, f"#, fuzzy{document.line_end}"))
    return Filled(edited(document.text, edits), len(filled), len(entries) - len(filled))


def _as_catalog(document: Document) -> Document:
    """Fill in what a template's header leaves open, without which gettext cannot load it."""
    language = document.reading.languages.tgt.replace("-", "_")
    header, *rest = re.split(r"(\n[ \t\r]*\n(?=#|msg))", document.text, maxsplit=1)
    header = header.replace("charset=CHARSET", f"charset={document.encoding}")
    header = re.sub(r'(?<="Language:) *(?=\\n)', f" {language}", header)
    with contextlib.suppress(UnknownLocaleError, ValueError):
        header = header.replace(
            "nplurals=INTEGER; plural=EXPRESSION;", get_plural(language).plural_forms
        )
    return replace(document, text="".join([header, *rest]))


def _gaps(entry: Entry, header: Header) -> list[tuple[Entry, range, list[str]]]:
    """The lines to replace, and the keywords to write there."""
    keywords = [keyword for keyword in entry.strings if keyword.startswith("msgstr")]
    empty = [keyword for keyword in keywords if not entry.strings[keyword]]
    if empty == keywords and "msgid_plural" in entry.strings and header.forms:
        lines = range(entry.spans[empty[0]].start, entry.spans[empty[-1]].stop)
        return [(entry, lines, [f"msgstr[{index}]" for index in range(header.forms)])]
    return [(entry, entry.spans[keyword], [keyword]) for keyword in empty]


def _message(entry: Entry, keyword: str, header: Header) -> str:
    is_singular = keyword == f"msgstr[{header.one}]" and header.one != header.several
    return (
        entry.strings["msgid"]
        if is_singular
        else entry.strings.get("msgid_plural", entry.strings["msgid"])
    )

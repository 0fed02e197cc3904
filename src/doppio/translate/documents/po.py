"""Fills a PO file's empty `msgstr`s, and flags those entries as fuzzy."""

from __future__ import annotations

from doppio.corpus.formats.catalogs import Header
from doppio.corpus.formats.po import Entry, escape, parse_entries
from doppio.corpus.language_facts import closeness
from doppio.errors import DoppioError
from doppio.translate.documents.document import Document, Edit, Filled, Translate, edited


def fill(document: Document, translate: Translate) -> Filled:
    lines, starts = document.lines()
    entries = list(parse_entries(lines, str(document.file), document.encoding))
    header = Header.of(next(iter(entries), None), document.file.name)
    languages = document.reading.languages
    if header.language and not (
        closeness(header.language, languages.tgt) or closeness(header.language, languages.src)
    ):
        raise DoppioError(
            f"{document.file} is a catalog for {header.language}, and the model translates into "
            f"{languages.tgt}. Use another model, or mend the catalog's Language header."
        )
    entries = [entry for entry in entries if entry.strings["msgid"].strip()]
    gaps = [(entry, key) for entry in entries for key in entry.strings if _is_gap(entry, key)]
    translations = translate([_message(entry, key, header) for entry, key in gaps])

    edits = []
    for (entry, key), translation in zip(gaps, translations, strict=True):
        span = document.span(starts, entry.spans[key])
        edits.append(Edit(*span, f'{key} "{escape(translation)}"'))
    filled = {entry.line: entry for entry, _ in gaps}
    for entry in filled.values():
        if entry.flags_line and not entry.is_fuzzy:
            at = document.text.index("#,", starts[entry.flags_line - 1]) + 2
            edits.append(Edit(at, at, " fuzzy,"))
        elif not entry.is_fuzzy:
            at = starts[(entry.previous_line or int(entry.line)) - 1]
            edits.append(Edit(at, at, f"#, fuzzy{document.line_end}"))
    return Filled(edited(document.text, edits), len(filled), len(entries) - len(filled))


def _is_gap(entry: Entry, keyword: str) -> bool:
    return keyword.startswith("msgstr") and not entry.strings[keyword]


def _message(entry: Entry, keyword: str, header: Header) -> str:
    is_singular = keyword == f"msgstr[{header.one}]" and header.one != header.several
    return (
        entry.strings["msgid"]
        if is_singular
        else entry.strings.get("msgid_plural", entry.strings["msgid"])
    )

"""What a table's header cell says about its column."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import lru_cache

from doppio.corpus.language_facts import best_matches, canonical, closeness, codes_by_name
from doppio.corpus.pairs import Languages

_ROLES = (
    {"source", "src", "original", "input", "inputs", "msgid", "原文"},
    {"target", "tgt", "trg", "translation", "translated", "output", "targets", "msgstr", "译文"},
)
_FILLERS = {"text", "sentence", "sentences", "segment", "string", "content", "phrase", "term"}
_LANGUAGE_FILLERS = {
    *_FILLERS,
    *_ROLES[0],
    *_ROLES[1],
    "lang",
    "language",
    "simplified",
    "traditional",
}
_TAG = re.compile(r"[a-z]{2,3}([-_]([a-z]{2}|[a-z]{4}|\d{3})){0,2}")
_LONGEST_LABEL = 50


def _words(label: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])", " ", label)  # sourceText
    return re.findall(r"[^\W_]+", spaced.casefold())


@lru_cache(maxsize=4096)
def language_of(label: str, languages: Languages) -> str | None:
    """The tag in `de`, `DE_de`, `German`, `Deutsch`, `text_de` or `Target (de-DE)`."""
    if len(label) > _LONGEST_LABEL:
        return None
    names = codes_by_name(languages)
    whole = label.strip().casefold()
    if whole in (languages.src.lower(), languages.tgt.lower()):
        return whole
    words = [word for word in _words(label) if word not in _LANGUAGE_FILLERS]
    tag = "-".join(words)
    if _TAG.fullmatch(tag) and words[0] != "id" and canonical(tag) in names.values():
        return tag
    if named := names.get(whole) or names.get(" ".join(words)):
        return named
    if len(words) > 1 and (named := names.get(words[0])):
        if _TAG.fullmatch(rest := "-".join(words[1:])) and closeness(rest, named):
            return rest  # English (en-GB)
        if "(" in label:
            return f"{named}-{rest}"  # English (UK)
    return None


def role_of(label: str) -> int | None:
    """0 for a label such as `source`, 1 for one such as `Translation`."""
    words = set(_words(label[:_LONGEST_LABEL])) - _FILLERS
    return next((side for side, names in enumerate(_ROLES) if words and words <= names), None)


def columns_by_language(labels: Sequence[str], languages: Languages) -> list[list[int]]:
    """The columns that are labelled as the source's language, and those as the target's."""
    tags = [language_of(label, languages) or "" for label in labels]
    found = []
    for code, other in ((languages.src, languages.tgt), (languages.tgt, languages.src)):
        best = best_matches(
            (t for t in tags if t and closeness(t, code) >= closeness(t, other)), code
        )
        found.append([index for index, tag in enumerate(tags) if tag in best])
    return found


def is_header(cells: Sequence[str], languages: Languages) -> bool:
    """Whether two cells name different languages or sides, as a pair of sentences would not."""
    tags = {language_of(cell, languages) for cell in cells} - {None}
    roles = {role_of(cell) for cell in cells} - {None}
    ours = sum(map(bool, columns_by_language(cells, languages)))
    all_named = len(tags) == len([cell for cell in cells if cell])
    return len(roles) == 2 or (ours and len(tags) + len(roles) > 1) or (len(tags) > 1 and all_named)

"""Where sentences start. Moses has already told full stops from those of abbreviations."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterator, Sequence

from doppio.text import unspaced
from doppio.text.tokens import Unit, symbol

_ENDS = frozenset(".!?\u2026\u3002\uff01\uff1f\u0964\u061f\u06d4\u0589\u1362")
_OPENING_SLOT, _CLOSING_SLOT = symbol("open")[:-1], symbol("close")[:-1]


def sentence_starts(units: Sequence[Unit]) -> Iterator[int]:
    """Never inside brackets or a pair of tags, whose two ends must be translated together."""
    end, depth, has_letters = "", 0, False
    for index, unit in enumerate(units):
        category = unicodedata.category(unit.text[0])
        closes = unit.text.startswith(_CLOSING_SLOT) or (not unit.is_slot and category == "Pe")
        if _ENDS.issuperset(unit.text):
            end = unit.text
            continue
        if end and unit.glued and (closes or category in ("Pf", "Po")):
            depth = max(0, depth - closes)
            continue
        is_apart = unspaced.CHARACTER.match(end) or not (unit.glued or category == "Ll")
        if end and is_apart and has_letters and not depth and not closes and unit.text != "»":
            yield index
            has_letters = False
        opens = unit.text.startswith(_OPENING_SLOT) or (
            category == "Ps" and unit.text in "([\uff08\u300c"
        )
        end, depth = "", max(0, depth + opens - closes)
        has_letters = has_letters or (category[0] == "L" and not unit.is_slot)

"""Turns the inline elements of TMX and XLIFF into tags that a translation carries over."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator

from doppio.corpus.formats.xml_records import Element
from doppio.corpus.pairs import unwrap

_AROUND_TEXT = ("g", "pc", "hi")
_OPENING, _CLOSING = ("bpt", "bx", "sc"), ("ept", "ex", "ec")
_NOTES = ("sm", "em")
_NATIVE = re.compile(r"</?[A-Za-z][^<>]{0,200}>|\{\w{1,30}\}|%(?:\d\$)?[sd]")


class InlineTags:
    """Make one for a source and its targets, so that an element has the same tag in each.

    The tags are `<g1>` ... `</g1>` and `<x1/>`. With `keeps_native`, a code that is itself a
    tag or a variable, such as `<b>`, stands for itself.
    """

    def __init__(self, keeps_native: bool = False, taken: str = "") -> None:
        """No tag is used that the text `taken` already holds."""
        self._keeps_native = keeps_native
        self._numbers: dict[tuple[str, str], int] = {}
        self._openings: dict[str, str] = {}
        self._first = max(map(int, re.findall(r"</?[gx](\d{1,6})/?>", taken)), default=0) + 1
        self.elements: dict[str, tuple[Element, str]] = {}  # by tag: its start, end or whole

    def render(self, element: Element) -> str:
        return unwrap(self.render_exactly(element))

    def render_exactly(self, element: Element) -> str:
        if len(element.content) == 1 and isinstance(element.content[0], str):
            return element.content[0]
        return "".join(self._pieces(element, Counter()))

    def _pieces(self, parent: Element, seen: Counter[str]) -> Iterator[str]:
        for each in parent.content:
            if isinstance(each, str):
                yield each
            elif each.tag == "cp":  # a character that XML cannot hold
                yield self._tag("<x{}/>", each, "whole", seen)
            elif each.tag == "mrk" and not _is_protected(each):
                yield from self._pieces(each, seen)
            elif each.tag in _AROUND_TEXT and each.content:
                opening = self._tag("<g{}>", each, "start", seen)
                closing = opening.replace("<", "</")
                self.elements[closing] = each, "end"
                yield from (opening, *self._pieces(each, seen), closing)
            elif self._keeps_native and not each.child("sub") and _NATIVE.fullmatch(each.text()):
                yield each.text()
            elif each.tag not in _NOTES:
                position = each.attributes.get("pos", "")
                form = "<x{}/>"
                if each.tag in _OPENING or position in ("begin", "open"):
                    form = "<g{}>"
                elif each.tag in _CLOSING or position in ("end", "close"):
                    form = "</g{}>"
                yield self._tag(form, each, "whole", seen)

    def _tag(self, form: str, element: Element, part: str, seen: Counter[str]) -> str:
        attributes = element.attributes
        names = ("rid", "startRef", "id", "x", "i")
        identity = next((attributes[name] for name in names if name in attributes), "")
        if "i" in attributes:  # in TMX, x is the same across languages, and i joins the two ends
            if element.tag == "ept":
                identity = self._openings.get(attributes["i"], identity)
            self._openings[attributes["i"]] = identity
        seen[form + identity] += 1  # elements without an id, or with one id, go by their order
        key = form.strip("</")[0], f"{identity} {seen[form + identity]}"
        tag = form.format(self._numbers.setdefault(key, self._first + len(self._numbers)))
        self.elements[tag] = element, part
        return tag


def _is_protected(marker: Element) -> bool:
    return (
        marker.attributes.get("mtype") == "protected" or marker.attributes.get("translate") == "no"
    )

"""Fills an XLIFF file's missing and empty targets, and marks them for review."""

from __future__ import annotations

import re
from collections.abc import Iterator
from xml.sax.saxutils import escape

from doppio.corpus.formats.inline import InlineTags
from doppio.corpus.formats.xliff import (
    UNIT_TAGS,
    UNTRANSLATED_STATES,
    Segment,
    fits,
    other_languages,
    segments_of,
    sentence_marks,
)
from doppio.corpus.formats.xml_records import Element, parse_records
from doppio.translate.documents.document import Document, Edit, Filled, Translate, edited

_START_TAG = re.compile(rb"""<([^\s/>]+)(?:[^>"']+|"[^"]*"|'[^']*')*+>""")
_INLINE_TAG = re.compile(r"(</?[gx]\d+/?>)")
_REVIEW_1 = {"state": "needs-review-translation", "state-qualifier": "mt-suggestion"}
_REVIEW_2 = {"state": "initial", "subState": "doppio:needs-review"}


def fill(document: Document, translate: Translate) -> Filled:
    name, languages = str(document.file), document.reading.languages
    pieces = (document.text[at : at + (1 << 18)] for at in range(0, len(document.text), 1 << 18))
    segments = list(segments_of(parse_records(pieces, name, document.reading, UNIT_TAGS)))
    ours = [each for each in segments if fits(each.tags, languages.src, languages.tgt)]
    if segments and not ours:
        found = dict.fromkeys(each.tags for each in segments)
        raise other_languages(name, found, languages, "Use a model for that pair.")
    ours = [each for each in ours if each.is_translatable and InlineTags().render(each.source)]
    gaps = [_Gap(each) for each in ours if _is_untranslated(each)]
    translations = iter(translate([text for gap in gaps for text in gap.texts]))

    xml = _Markup(document.text.encode())
    edits = [edit for gap in gaps for edit in gap.edits(xml, translations)]
    holders = {"file": "target-language", "xliff": "trgLang"}
    unstated = {
        element: holders[element.tag]
        for gap in gaps
        for element in gap.segment.element.lineage()
        if element.tag == ("file" if gap.segment.is_version_1 else "xliff")
    }
    for element, attribute in unstated.items():
        if not element.attributes.get(attribute):
            edits.append(xml.with_attributes(element, {attribute: languages.tgt.replace("_", "-")}))
    return Filled(edited(xml.content, edits).decode(), len(gaps), len(ours) - len(gaps))


def _is_untranslated(segment: Segment) -> bool:
    if segment.target is None or not InlineTags().render(segment.target):
        return True
    if segment.source.text().strip() and not segment.target.text().strip():
        return True  # only the tags were copied
    return segment.state in UNTRANSLATED_STATES and segment.target.text() == segment.source.text()


class _Markup:
    """The file's own bytes for an element, so that what is copied stays as it was written."""

    def __init__(self, content: bytes) -> None:
        self.content = content

    def start_tag(self, element: Element) -> re.Match[bytes]:
        found = _START_TAG.match(self.content, element.start)
        assert found is not None
        return found

    def inside(self, element: Element) -> tuple[int, int]:
        tag = self.start_tag(element)
        return tag.end(), tag.end() if tag[0].endswith(b"/>") else element.content_end

    def end(self, element: Element) -> int:
        tag = self.start_tag(element)
        return (
            tag.end()
            if tag[0].endswith(b"/>")
            else self.content.index(b">", element.content_end) + 1
        )

    def part(self, element: Element, which: str) -> bytes:
        start = element.content_end if which == "end" else element.start
        return self.content[
            start : self.inside(element)[0] if which == "start" else self.end(element)
        ]

    def with_attributes(self, element: Element, values: dict[str, str]) -> Edit[bytes]:
        tag = self.start_tag(element)
        return Edit(*tag.span(), _set_attributes(tag[0], values))


def _set_attributes(tag: bytes, values: dict[str, str]) -> bytes:
    for name, value in values.items():
        new = f' {name}="{value}"'.encode()
        attributes = re.finditer(rb"""\s([^\s=]+)\s*=\s*(?:"[^"]*"|'[^']*')""", tag)
        old = next((each for each in attributes if each[1] == name.encode()), None)
        start, end = old.span() if old else (len(tag.rstrip(b"/>")),) * 2
        tag = tag[:start] + new + tag[end:]
    return tag


class _Gap:
    def __init__(self, segment: Segment) -> None:
        self.segment = segment
        self._source = segment.element.child("seg-source") or segment.source
        self._parts = list(sentence_marks(self._source).values()) or [self._source]
        self._inline = [InlineTags(taken=part.text()) for part in self._parts]
        preserves = segment.source.inherited("xml:space") == "preserve"
        self.texts = [
            inline.render_exactly(part)
            if preserves or "\n" not in part.text()
            else inline.render(part)
            for inline, part in zip(self._inline, self._parts, strict=True)
        ]

    def edits(self, xml: _Markup, translations: Iterator[str]) -> Iterator[Edit[bytes]]:
        segment = self.segment
        start, end = xml.inside(self._source)
        inner = []
        for part, text, inline in zip(self._parts, self.texts, self._inline, strict=True):
            first, last = xml.inside(part)
            inner.append(
                Edit(first - start, last - start, _as_xml(next(translations), text, inline, xml))
            )
        content = edited(xml.content[start:end], inner)

        name = xml.start_tag(segment.source)[1].removesuffix(b"source") + b"target"
        tag = (
            xml.start_tag(segment.target)[0].replace(b"/>", b">")
            if segment.target
            else b"<%s>" % name
        )
        if space := segment.source.attributes.get("xml:space"):
            tag = _set_attributes(tag, {"xml:space": space})
        if not segment.is_version_1:
            yield xml.with_attributes(segment.element, _REVIEW_2)
        else:
            tag = _set_attributes(tag, _REVIEW_1)
            if segment.element.attributes.get("approved") == "yes":
                yield xml.with_attributes(segment.element, {"approved": "no"})
        target = b"%s%s</%s>" % (tag, content, name)
        if segment.target:
            yield Edit(segment.target.start, xml.end(segment.target), target)
        else:
            before = xml.content[max(0, segment.source.start - 200) : segment.source.start]
            indent = before[len(before.rstrip()) :]
            yield Edit(xml.end(self._source), xml.end(self._source), indent + target)


def _as_xml(translation: str, source: str, inline: InlineTags, xml: _Markup) -> bytes:
    pieces = _INLINE_TAG.split(re.sub("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]", "", translation))
    places = [index for index, piece in enumerate(pieces) if piece in inline.elements]
    wanted = [tag for tag in _INLINE_TAG.findall(source) if tag in inline.elements]
    written = [pieces[index] for index in places]
    if sorted(written) != sorted(wanted) or not _is_nested(written, inline):
        # The file must stay well-formed, so the source's tags take the places, in their order.
        for index, place in enumerate(places):
            pieces[place] = "".join(wanted[index : index + 1])
        pieces += wanted[len(places) :]
    return b"".join(
        xml.part(*inline.elements[piece]) if piece in inline.elements else escape(piece).encode()
        for piece in pieces
    )


def _is_nested(tags: list[str], inline: InlineTags) -> bool:
    unclosed = []
    for element, part in map(inline.elements.__getitem__, tags):
        if part == "start":
            unclosed.append(element)
        elif part == "end" and (not unclosed or unclosed.pop() is not element):
            return False
    return True

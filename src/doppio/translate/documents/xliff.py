"""Fills an XLIFF file's missing and empty targets, and marks them for review."""

from __future__ import annotations

import re
from collections.abc import Iterator
from xml.sax.saxutils import escape

from doppio.corpus.formats.inline import InlineTags
from doppio.corpus.formats.xliff import (
    UNIT_TAGS,
    Segment,
    fits,
    is_untranslated,
    other_languages,
    segments_of,
    sentence_marks,
)
from doppio.corpus.formats.xml_records import Element, parse_records
from doppio.translate.documents.document import Document, Edit, Filled, Translate, edited
from doppio.translate.documents.markup import Markup, set_attributes

_INLINE_TAG = re.compile(r"(</?[gx]\d+/?>)")
_REVIEW_1 = {"state": "needs-review-translation", "state-qualifier": "mt-suggestion"}
_IF_PRESENT = {"approved": "no", "mq:status": "MachineTranslated"}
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
    gaps = [gap for gap in map(_Gap, ours) if gap.texts]
    translations = iter(translate([text for gap in gaps for text in gap.texts]))

    xml = Markup(document.text.encode())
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


class _Gap:
    """What a segment lacks: its whole target, or some of its sentences, or nothing."""

    def __init__(self, segment: Segment) -> None:
        self.segment = segment
        self._source = segment.element.child("seg-source") or segment.source
        sources, targets = sentence_marks(self._source), sentence_marks(segment.target)
        # Each source with the element that its translation goes in, if that is there already.
        parts: list[tuple[Element, Element | None]] = []
        if sources and sources.keys() == targets.keys():
            parts = [
                (s, targets[k])
                for k, s in sources.items()
                if is_untranslated(segment, s, targets[k])
            ]
        elif is_untranslated(segment, segment.source, segment.target):
            parts = [(source, None) for source in sources.values() or [self._source]]
        self._parts = [part for part in parts if not segment.is_locked(part[0])]
        self._inline = [InlineTags(taken=source.text()) for source, _ in self._parts]
        preserves = segment.source.inherited("xml:space") == "preserve"
        self.texts = [
            inline.render_exactly(source)
            if preserves or "\n" not in source.text()
            else inline.render(source)
            for inline, (source, _) in zip(self._inline, self._parts, strict=True)
        ]

    def edits(self, xml: Markup, translations: Iterator[str]) -> Iterator[Edit[bytes]]:
        segment = self.segment
        yield from self._marks_for_review(xml)
        start, end = xml.inside(self._source)
        in_source = []
        for (source, target), text, inline in zip(
            self._parts, self.texts, self._inline, strict=True
        ):
            content = _as_xml(next(translations), text, inline, xml)
            if target:
                yield xml.with_content(target, content)
            else:
                first, last = xml.inside(source)
                in_source.append(Edit(first - start, last - start, content))
        review = _REVIEW_1 if segment.is_version_1 else {}
        if segment.target and not in_source:
            yield xml.with_attributes(segment.target, review)
            return
        content = edited(xml.content[start:end], in_source)
        space = segment.source.attributes.get("xml:space")
        attributes = ({"xml:space": space} if space else {}) | review
        if segment.target:
            yield xml.with_content(segment.target, content, attributes)
        else:
            name = xml.start_tag(segment.source)[1].removesuffix(b"source") + b"target"
            before = xml.content[max(0, segment.source.start - 200) : segment.source.start]
            tag = before[len(before.rstrip()) :] + set_attributes(b"<%s>" % name, attributes)
            yield Edit(
                xml.end(self._source), xml.end(self._source), b"%s%s</%s>" % (tag, content, name)
            )

    def _marks_for_review(self, xml: Markup) -> Iterator[Edit[bytes]]:
        element = self.segment.element
        values = {} if self.segment.is_version_1 else dict(_REVIEW_2)
        values |= {name: value for name, value in _IF_PRESENT.items() if name in element.attributes}
        yield xml.with_attributes(element, values)
        for source, _ in self._parts:
            if note := self.segment.tool_note(source):
                yield xml.with_attributes(note, {"conf": "Draft", "origin": "mt"})


def _as_xml(translation: str, source: str, inline: InlineTags, xml: Markup) -> bytes:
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

"""XLIFF 1.2 and 2.x."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from doppio.corpus.formats.inline import InlineTags
from doppio.corpus.formats.xml_records import Element, read_records
from doppio.corpus.input_file import InputFile
from doppio.corpus.language_facts import closeness
from doppio.corpus.pairs import Languages, Pair
from doppio.corpus.reading import OtherLanguagesError, Reading

UNIT_TAGS = ("trans-unit", "unit")
UNTRANSLATED_STATES = ("new", "needs-translation", "initial")
_MEMOQ_DRAFTS = ("NotStarted", "MachineTranslated", "AssembledFromFragments", "Rejected")


@dataclass(frozen=True)
class Segment:
    """A 1.2 `trans-unit`, or a 2.x `segment`."""

    element: Element
    source: Element
    target: Element | None

    @property
    def is_version_1(self) -> bool:
        return self.element.tag == "trans-unit"

    @property
    def is_translatable(self) -> bool:
        is_header = self.element.attributes.get("restype") == "x-gettext-domain-header"
        return self.element.inherited("translate") != "no" and not is_header

    @property
    def state(self) -> str:
        holder = self.target if self.is_version_1 else self.element
        return holder.attributes.get("state", "") if holder else ""

    def tool_note(self, mark: Element) -> Element | None:
        """Where Trados keeps the state of one of the unit's sentences."""
        notes = self.element.child("seg-defs")
        found = (
            (
                n
                for n in notes.children("seg")
                if n.attributes.get("id") == mark.attributes.get("mid")
            )
            if notes
            else ()
        )
        return next(iter(found), None)

    def is_draft(self, mark: Element) -> bool:
        note = self.tool_note(mark)
        return (
            self.state in UNTRANSLATED_STATES
            or self.state.startswith("needs-")
            or self.element.attributes.get("mq:status") in _MEMOQ_DRAFTS
            or bool(note and note.attributes.get("conf", "").startswith(("Draft", "Rejected")))
        )

    def is_locked(self, mark: Element) -> bool:
        note = self.tool_note(mark)
        by_memoq = self.element.attributes.get("mq:locked") in ("locked", "true")
        return by_memoq or bool(note and note.attributes.get("locked") == "true")

    @property
    def tags(self) -> tuple[str, str]:
        """The languages that the file states; either may be missing."""
        inherited = self.element.inherited
        source = (
            inherited("source-language")
            or inherited("srcLang")
            or self.source.inherited("xml:lang")
        )
        target = inherited("target-language") or inherited("trgLang")
        return source, target or (self.target.attributes.get("xml:lang", "") if self.target else "")


def segments_of(units: Iterable[Element]) -> Iterator[Segment]:
    for unit in units:
        for element in [unit] if unit.tag == "trans-unit" else unit.children("segment"):
            if source := element.child("source"):
                yield Segment(element, source, element.child("target"))


def sentence_marks(element: Element | None) -> dict[str, Element]:
    """The sentences into which a 1.2 unit is cut, by their ids."""
    marks: dict[str, Element] = {}
    for each in element.content if element else []:
        if isinstance(each, Element):
            is_sentence = each.tag == "mrk" and each.attributes.get("mtype") == "seg"
            marks |= {each.attributes.get("mid", ""): each} if is_sentence else sentence_marks(each)
    return marks


def is_untranslated(segment: Segment, source: Element, target: Element | None) -> bool:
    """For the segment's own source and target, or for those of one of its sentences."""
    if target is None or not InlineTags().render(target):
        return True
    if source.text().strip() and not target.text().strip():
        return True  # only the tags were copied
    is_new = (
        segment.state in UNTRANSLATED_STATES
        or segment.element.attributes.get("mq:status") == "NotStarted"
    )
    return is_new and target.text() == source.text()


def fits(tags: tuple[str, str], src: str, tgt: str) -> bool:
    return all(not tag or closeness(tag, code) for tag, code in zip(tags, (src, tgt), strict=True))


def read(file: InputFile, reading: Reading) -> Iterator[Pair]:
    src, tgt = reading.languages.src, reading.languages.tgt
    others: dict[tuple[str, str], int] = {}
    has_ours = False
    for segment in segments_of(read_records(file, reading, UNIT_TAGS)):
        tags = segment.tags
        forwards = fits(tags, src, tgt)
        if not forwards and not fits(tags, tgt, src):
            others[tags] = others.get(tags, 0) + 1
            continue
        has_ours = True
        origin = f"{file}:{segment.element.line}"
        for source, target in _texts(segment, reading):
            yield Pair(source, target, origin) if forwards else Pair(target, source, origin)
    if others and not has_ours:
        raise other_languages(str(file), others, reading.languages, "Check --src and --tgt.")
    if others:
        reading.skipped["not in both languages"] += sum(others.values())


def other_languages(
    name: str, found: Iterable[tuple[str, str]], wanted: Languages, advice: str
) -> OtherLanguagesError:
    pairs = ", ".join(f"{source or 'any'} to {target or 'any'}" for source, target in found)
    return OtherLanguagesError(f"{name} is for {pairs}, not {wanted.src} to {wanted.tgt}. {advice}")


def _texts(segment: Segment, reading: Reading) -> Iterator[tuple[str, str]]:
    sources, targets = (
        sentence_marks(segment.element.child("seg-source")),
        sentence_marks(segment.target),
    )
    parts = [(segment.source, segment.target)]
    if sources and sources.keys() == targets.keys():
        has_more_text = (
            len(sources) == 1 and segment.source.text() != next(iter(sources.values())).text()
        )
        parts = parts if has_more_text else [(sources[key], targets[key]) for key in sources]
    for source, target in parts:
        inline = InlineTags()
        texts = inline.render(source), inline.render(target) if target else ""
        if not segment.is_translatable:
            reading.skipped["not to be translated"] += 1
        elif is_untranslated(segment, source, target):
            reading.skipped["untranslated"] += 1
        elif segment.is_draft(source):
            reading.skipped["fuzzy"] += 1
        else:
            yield texts

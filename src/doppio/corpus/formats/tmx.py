"""Translation memories in TMX 1.1 to 1.4."""

from __future__ import annotations

from collections.abc import Iterator

from doppio.corpus.formats.inline import InlineTags
from doppio.corpus.formats.xml_records import Element, read_records
from doppio.corpus.input_file import InputFile
from doppio.corpus.language_facts import best_matches, closeness
from doppio.corpus.pairs import Pair
from doppio.corpus.reading import OtherLanguagesError, Reading


def read(file: InputFile, reading: Reading) -> Iterator[Pair]:
    name, preferred = str(file), ""
    choices: dict[tuple[str, ...], tuple[str, str] | None] = {}  # by a unit's languages
    units = pairs = 0
    for unit in read_records(file, reading, ("header", "tu")):
        if unit.tag == "header":
            preferred = unit.attributes.get("srclang", "").lower()
            continue
        segments: dict[str, list[Element]] = {}
        for variant in unit.children("tuv"):
            tag = variant.attributes.get("xml:lang") or variant.attributes.get("lang", "")
            segments.setdefault(tag.lower(), []).append(variant.child("seg") or _EMPTY)
        tags = tuple(segments)
        if tags not in choices:
            choices[tags] = _choose(tags, preferred, f"{name}, line {unit.line}", reading)
        units += 1
        if chosen := choices[tags]:
            pairs += 1
            inline = InlineTags(keeps_native=True)
            source = inline.render(segments[chosen[0]][0])
            target, *others = map(inline.render, segments[chosen[1]])
            yield Pair(source, target, f"{name}:{unit.line}", tuple(others))
    if units and not pairs:
        found = ", ".join(sorted({tag for tags in choices for tag in tags})[:20])
        raise OtherLanguagesError(
            f"{name} has no unit in both {reading.languages.src} and {reading.languages.tgt} "
            f"(found: {found}). Check --src and --tgt."
        )
    for code, tags in zip(
        (reading.languages.src, reading.languages.tgt),
        zip(*filter(None, choices.values()), strict=True),
        strict=False,
    ):
        if all(
            any(closeness(tag, script) > 1 for tag in tags) for script in ("zh-Hans", "zh-Hant")
        ):
            reading.warn(
                "several varieties",
                f"{name}: {code} takes both simplified and traditional Chinese. "
                "To keep one, name zh_Hans or zh_Hant",
            )
    if units > pairs:
        reading.skipped["not in both languages"] += units - pairs


_EMPTY = Element("seg", {}, None, 0, 0, [])


def _choose(
    tags: tuple[str, ...], preferred: str, place: str, reading: Reading
) -> tuple[str, str] | None:
    src, tgt = reading.languages.src, reading.languages.tgt
    sides: list[list[str]] = []
    for code, other in ((src, tgt), (tgt, src)):
        free = [tag for tag in tags if closeness(tag, code) >= closeness(tag, other)]
        matches = best_matches((tag for tag in free if not sides or tag != sides[0][0]), code)
        if not matches:
            return None
        sides.append(sorted(matches, key=lambda tag: tag != preferred))
    for matches, code, flag in zip(sides, (src, tgt), ("--src", "--tgt"), strict=True):
        if len(matches) > 1:
            reading.warn(
                "several varieties",
                f"{place}: {' and '.join(matches)} are each {code}, and {matches[0]} is taken. "
                f"Name another with {flag}",
            )
    return sides[0][0], sides[1][0]

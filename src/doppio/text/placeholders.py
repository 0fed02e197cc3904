"""Finds what a translation must carry over unchanged, and gives each a slot.

The model sees and writes only slots, so it needs to have met none of the placeholders.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from doppio.text import icu
from doppio.text.placeholder_syntax import ORDERED, PLACEHOLDER, may_hold_placeholders
from doppio.text.tokens import normalize, symbol

_Span = tuple[int, int]
BLANK = "\ufffc"  # Unicode's mark for an object in text: neither a letter nor a space
SLOTS_PER_KIND = 8  # a longer line starts again at the first

_CLOSING = re.compile(r"[<{\[]/([\w:.-]++) ?[>}\]]")
_OPENING = re.compile(r"[<{\[]([\w:.-]++)(?:[\s=].*)?(?<!/)[>}\]]", re.DOTALL)
_PRICE = re.compile(r"\$\d")
_ONE_WORD = re.compile("[A-Za-z0-9_]{2}")


@dataclass(frozen=True)
class Placeholder:
    """A stretch of a text that its translation must have unchanged."""

    text: str
    start: int
    kind: str = "var"  # or "open" and "close", for the two ends of a tag or a link
    slot: str = ""
    tag: str = ""  # what the two ends have in common
    is_plain_text: bool = False  # copied only because the model cannot write it

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def is_positional(self) -> bool:
        """Whether it is filled by order, like %s, so that two of them must not swap."""
        return ORDERED.search(self.text) is not None

    @property
    def may_be_price(self) -> bool:
        """Whether it is like "$5", which in prose is likelier a price than an argument."""
        return _PRICE.fullmatch(self.text) is not None

    @property
    def has_branches(self) -> bool:
        """Whether it is an ICU plural or select, which holds words."""
        return icu.START.search(self.text) is not None


def find_placeholders(text: str) -> list[Placeholder]:
    """Return the text's placeholders in order, each with its slot."""
    return with_slots(_with_tags_paired(text)) if may_hold_placeholders(text) else []


def prose_of(text: str) -> str:
    """Return a text with `BLANK` for each character of its placeholders, prices aside."""
    found = [each for each in find_placeholders(text) if not each.may_be_price]
    blanks = [*(BLANK * len(each.text) for each in found), ""]
    return "".join(
        text[a:b] + blank for (a, b), blank in zip(_gaps(text, found), blanks, strict=True)
    )


def with_plain_text(
    text: str, placeholders: list[Placeholder], find: Callable[[str], Iterable[_Span]]
) -> list[Placeholder]:
    """Return the placeholders with one more for each span that `find` gives between them."""
    more = [
        Placeholder(text[start + first : start + last], start + first, is_plain_text=True)
        for start, end in _gaps(text, placeholders)
        for first, last in find(text[start:end])
    ]
    if not more:
        return placeholders
    return with_slots(sorted([*placeholders, *more], key=lambda each: each.start))


def with_slots(placeholders: Sequence[Placeholder]) -> list[Placeholder]:
    """Number the placeholders of each kind. A tag that is never closed counts as a variable."""
    closed = {each.tag for each in placeholders if each.kind == "close"}
    counts: Counter[str] = Counter()
    numbered = []
    for each in placeholders:
        kind = "var" if each.kind == "open" and each.tag not in closed else each.kind
        slot = symbol(f"{kind}{counts[kind] % SLOTS_PER_KIND + 1}")
        counts[kind] += 1
        numbered.append(
            Placeholder(each.text, each.start, kind, slot, each.tag, each.is_plain_text)
        )
    return numbered


def find_copies(target: str, in_source: Sequence[Placeholder]) -> list[Placeholder]:
    """Return the source's placeholders that the target has too, at their places in the target."""
    if not in_source:
        return []
    unused: defaultdict[str, deque[Placeholder]] = defaultdict(deque)
    for each in in_source:
        unused[each.text].append(each)
    copies = [
        replace(unused[found.text].popleft(), start=found.start)
        for found in find_placeholders(target)
        if unused.get(found.text)
    ]
    # Others show only by their spelling: a word with unseen letters, or the start of "%dx".
    if missing := sorted((text for text in unused if unused[text]), key=len, reverse=True):
        pattern = re.compile("|".join(map(re.escape, missing)))
        for start, end in list(_gaps(target, copies)):
            for found in pattern.finditer(target, start, end):
                if unused[found[0]] and not _ONE_WORD.match(target, found.end() - 1):
                    copies.append(replace(unused[found[0]].popleft(), start=found.start()))
    return sorted(copies, key=lambda each: each.start)


def find_shared(source: str, target: str) -> tuple[list[Placeholder], list[Placeholder]]:
    """Return the placeholders that both sides of a pair have: the source's, and their copies."""
    in_source = find_placeholders(source)
    copies = find_copies(target, in_source)
    unmatched, shared = Counter(each.text for each in copies), []
    for each in in_source:
        if unmatched[each.text]:
            unmatched[each.text] -= 1
            shared.append(each)
    return shared, copies


def normalize_prose(text: str) -> str:
    """Normalise a text, except inside its placeholders, which stay as they were typed."""
    normal = normalize(text)
    if normal == text or not (found := find_placeholders(text)):
        return normal
    # The brackets keep the spaces at a gap's ends.
    gaps = [normalize(f"({text[start:end]})")[1:-1] for start, end in _gaps(text, found)]
    pieces = (gap + each.text for gap, each in zip(gaps, found, strict=False))
    return ("".join(pieces) + gaps[-1]).strip(" ")


def _gaps(text: str, placeholders: Sequence[Placeholder]) -> Iterator[_Span]:
    """Yield the span before each placeholder, and then the one after the last."""
    spans = [(0, 0), *((each.start, each.end) for each in placeholders), (len(text), 0)]
    return ((start, end) for (_, start), (end, _) in pairwise(spans))


def _with_tags_paired(text: str) -> list[Placeholder]:
    """Return the placeholders, without slots, marking those that open and close a tag."""
    found = list(_search(text, 0, len(text)))
    closed = {tail[1] for each in found if (tail := _CLOSING.fullmatch(each.text))}
    paired = []
    for each in found:
        if tail := _CLOSING.fullmatch(each.text):
            paired.append(Placeholder(each.text, each.start, "close", tag=tail[1]))
        elif closed and (head := _OPENING.fullmatch(each.text)) and head[1] in closed:
            paired.append(Placeholder(each.text, each.start, "open", tag=head[1]))
        elif each.kind != "shortcode":
            paired.append(each)
    return paired


def _search(text: str, position: int, limit: int) -> Iterator[Placeholder]:
    """Yield the placeholders in a span. A link or emphasis gives its two ends, and any between."""
    while found := PLACEHOLDER.search(text, position, limit):
        (start, position), group = found.span(), found.lastgroup
        if group is None:
            yield Placeholder(found[0], start)
        elif group == "shortcode":
            yield Placeholder(found[0], start, "shortcode")
        elif group == "branches":
            position = icu.end_of_branches(text, start, limit)
            yield Placeholder(text[start:position], start)
        else:
            first, last = found.span(group)
            tag = f"{group} {start}"
            yield Placeholder(text[start:first], start, "open", tag=tag)
            yield from _search(text, first, last)
            yield Placeholder(text[last:position], last, "close", tag=tag)

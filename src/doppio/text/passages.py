"""A line on its way through a model: cut to fit, encoded, and put together again."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from doppio.text.lang import Lang
from doppio.text.placeholders import Placeholder, find_placeholders
from doppio.text.restore import restore_placeholders
from doppio.text.tokenizer import Tokenizer
from doppio.text.tokens import Unit, is_word_character, normalize, to_text, to_tokens, to_units

_UNSPACED = re.compile("[\u3000-\u30ff\u3400-\u9fff\uff00-\uffef]{2}")
_SENTENCE_ENDS = frozenset(".!?\u3002\uff01\uff1f\u0964")


@dataclass(frozen=True)
class Passage:
    """A whole line, or as much of a long one as a model can take."""

    text: str
    units: list[Unit]
    placeholders: list[Placeholder]
    ids: list[int]

    @property
    def has_words(self) -> bool:
        """Without any, as in `%s: %s` or `---`, it is its own best translation."""
        return any(is_word_character(c) for u in self.units if not u.is_slot for c in u.text)


def join_passages(texts: Sequence[str]) -> str:
    """With a space between each two, except inside Chinese or Japanese."""
    joined = list(texts[:1])
    for before, after in pairwise(texts):
        joined.append(after if _UNSPACED.fullmatch(before[-1:] + after[:1]) else f" {after}")
    return "".join(joined)


class PassageCodec:
    def __init__(self, lang: Lang) -> None:
        self._lang = lang
        self._tokenizer = Tokenizer(lang.src)

    def encode(self, line: str) -> list[Passage]:
        whole = self._passage(normalize(line))
        if len(whole.ids) - 1 <= self._lang.max_length or not whole.has_words:
            return [whole]
        return [self._passage(to_text(units)) for units in self._cut(whole)]

    def decode(self, passage: Passage, ids: Sequence[int]) -> str:
        """Return nothing if the model wrote no text of its own."""
        output = to_units(self._lang.vocabulary.decode(ids))
        if all(unit.is_slot for unit in output):
            return ""
        return normalize(to_text(restore_placeholders(output, passage.units, passage.placeholders)))

    def _passage(self, text: str) -> Passage:
        placeholders = find_placeholders(text)
        units = self._tokenizer.split(text, placeholders)
        ids = self._lang.vocabulary.encode(self._lang.segment(to_tokens(units)))
        return Passage(text, units, placeholders, ids)

    def _cut(self, whole: Passage) -> Iterator[Sequence[Unit]]:
        """Cut after each sentence, and inside one that is too long: at a space, if it has any."""
        units, costs = zip(*self._priced_units(whole), strict=True)
        start = 0
        for index, unit in enumerate(units):
            before = units[index - 1].text
            if index and before in _SENTENCE_ENDS and not (unit.glued and before.isascii()):
                end = index
            elif index > start and sum(costs[start : index + 1]) > self._lang.max_length:
                spaces = (at for at in range(index, start, -1) if not units[at].glued)
                end = next(spaces, index)
            else:
                continue
            yield units[start:end]
            start = end
        yield units[start:]

    def _priced_units(self, whole: Passage) -> Iterator[tuple[Unit, int]]:
        """The units as plain text, each with its number of pieces."""
        placeholders = iter(whole.placeholders)
        for unit in whole.units:
            if unit.is_slot:
                yield Unit(next(placeholders).text, unit.glued), 2
            elif (cost := self._cost(unit.text)) < self._lang.max_length:
                yield unit, cost + unit.glued
            else:  # one endless word, or an unspaced script
                for index, character in enumerate(unit.text):
                    yield Unit(character, unit.glued or index > 0), self._cost(character) + 1

    def _cost(self, text: str) -> int:
        return len(self._lang.segment(to_tokens([Unit(text)])))

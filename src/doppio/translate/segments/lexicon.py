"""How well a model knows a word, judged by the pieces into which its vocabulary cuts it."""

from __future__ import annotations

from functools import lru_cache

from doppio.languages.codes import base_language
from doppio.text.lang import Lang
from doppio.text.tokens import symbol

# A vocabulary of this size was learnt from a small corpus. A larger one's model can copy or
# translate a name that it has to spell out, and a smaller one spells out every word.
_SMALL = range(1_000, 16_000)
_NOUNS_IN_CAPITALS = ("de", "lb", "gsw", "nds")
_LONGEST_SCRAP = 2.5  # letters a piece, on average
_REMEMBERED_WORDS = 50_000


class Lexicon:
    """What a model's source vocabulary tells about words. Common words have few pieces."""

    def __init__(self, lang: Lang) -> None:
        self._vocabulary = lang.source
        self.is_small = len(lang.source) in _SMALL
        # A few stray entities give prose a first slot, which its model has not learnt to place.
        # Only a corpus with many variables has lines with three.
        self.knows_slots = lang.source.symbol_id(symbol("var3")) is not None
        self.capitals_mark_names = base_language(lang.src) not in _NOUNS_IN_CAPITALS
        self.pieces = lru_cache(_REMEMBERED_WORDS)(self._pieces)

    def usual_case(self, *spellings: str) -> str:
        """Return the spelling that has the fewest pieces, or the first of several such."""
        return min(spellings, key=self.pieces)

    def is_commonest(self, spelling: str, *others: str) -> bool:
        """Say whether a spelling has fewer pieces than each of the others."""
        return self.pieces(spelling) < min(map(self.pieces, others))

    def is_unknown(self, word: str) -> bool:
        """Say whether the vocabulary has only scraps of a word, however it is cased."""
        fewest = min(map(self.pieces, (word, word.lower(), word.capitalize())))
        return len(word) / fewest <= _LONGEST_SCRAP and fewest > (1 if len(word) <= 3 else 2)

    def _pieces(self, word: str) -> int:
        return len(self._vocabulary.segment([word]))

"""`vocabulary=word`: one language's commonest words. Any other word becomes `_UNK`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from doppio.text import unspaced
from doppio.text.tokens import Unit, is_slot
from doppio.text.vocabulary import Vocabulary, by_frequency

PAD, GO, EOS, UNKNOWN = _RESERVED = ("_PAD", "_GO", "_EOS", "_UNK")
_LONGEST_CJK_WORD = 16


class Words(Vocabulary):
    """No text can be a reserved word, since Moses cuts at the underscore."""

    pad, eos = PAD, EOS

    @classmethod
    def learn(cls, lines: Iterable[Sequence[str]], size: int, split_cjk: bool) -> Words:
        counts: Counter[str] = Counter()
        for tokens in lines:
            are_cjk = [split_cjk and bool(unspaced.WORD.fullmatch(token)) for token in tokens]
            if any(map(all, pairwise(are_cjk))):  # the line came cut into words
                counts.update(tokens)
            else:
                for token, is_cjk in zip(tokens, are_cjk, strict=True):
                    counts.update(token if is_cjk else [token])
        return cls(by_frequency(counts, _RESERVED)[:size], split_cjk)

    def segment(self, tokens: Iterable[str]) -> list[str]:
        return [word if word in self.ids else UNKNOWN for word in self._words(tokens)]

    def unknown(self, tokens: Iterable[str]) -> list[str]:
        return [word for word in self._words(tokens) if word not in self.ids]

    def join(self, pieces: Iterable[str]) -> list[Unit]:
        return super().join(piece for piece in pieces if piece != GO)

    def _words(self, tokens: Iterable[str]) -> Iterator[str]:
        for token in tokens:
            if token in self.ids:
                yield token
            elif self.split_cjk and unspaced.WORD.fullmatch(token):
                yield from self._longest_matches(token)
            elif not is_slot(token):  # a slot that training never saw is left out
                yield token

    def _longest_matches(self, text: str) -> Iterator[str]:
        """So a model that learnt from segmented text takes unsegmented text too."""
        start = 0
        while start < len(text):
            ends = range(min(len(text), start + _LONGEST_CJK_WORD), start, -1)
            end = next((end for end in ends if text[start:end] in self.ids), start + 1)
            yield text[start:end]
            start = end

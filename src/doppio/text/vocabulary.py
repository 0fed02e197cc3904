"""The list of pieces that a model knows. Bytes spell whatever it lacks."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from doppio.text.tokens import BYTES, EOS, JOINER, PAD, as_bytes, is_slot, is_symbol, split_marks

RESERVED = (PAD, EOS, JOINER, *BYTES)


class Vocabulary:
    def __init__(self, pieces: Sequence[str]) -> None:
        self.pieces = list(pieces)
        self.ids = {piece: index for index, piece in enumerate(pieces)}
        self.pad_id, self.eos_id = self.ids[PAD], self.ids[EOS]

    @classmethod
    def from_counts(cls, piece_counts: Mapping[str, int]) -> Vocabulary:
        counts = Counter(piece_counts)
        characters = {c for piece in counts if not is_symbol(piece) for c in split_marks(piece)[1]}
        for character in characters:  # so that new words made of known letters need no bytes
            counts.update({character: 0, character + JOINER: 0})
        learnt = sorted(counts.keys() - set(RESERVED), key=lambda piece: (-counts[piece], piece))
        return cls([*RESERVED, *learnt])

    def __len__(self) -> int:
        return len(self.pieces)

    def respell(self, pieces: Iterable[str]) -> list[str]:
        """Spell the same text in known pieces. A slot that training never saw is left out."""
        known: list[str] = []
        after_unknown_slot = False
        for piece in pieces:
            if piece in self.ids:
                if not (piece == JOINER and after_unknown_slot):
                    known.append(piece)
            elif not is_slot(piece):
                known += self._respell_unknown(piece)
            elif known and known[-1] == JOINER:
                known.pop()
            after_unknown_slot = piece not in self.ids and is_slot(piece)
        return known

    def _respell_unknown(self, piece: str) -> list[str]:
        left, text, right = split_marks(piece)
        spelt = [left] if left else []
        if text + right in self.ids:
            return [*spelt, text + right]
        for index, character in enumerate(text, 1):
            mark = right if index == len(text) else JOINER
            if character + mark in self.ids:
                spelt.append(character + mark)
            else:
                spelt += as_bytes(character) + ([mark] if mark else [])
        return spelt

    def encode(self, pieces: Iterable[str]) -> list[int]:
        return [*(self.ids[piece] for piece in pieces), self.eos_id]

    def decode(self, ids: Iterable[int]) -> list[str]:
        return [self.pieces[each] for each in ids if each not in (self.pad_id, self.eos_id)]

"""The `lang` folder: all that turns text into ids. A model folder holds a copy."""

from __future__ import annotations

import hashlib
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path

from doppio.errors import DoppioError
from doppio.files import read_json, sha256, write_json, write_text
from doppio.problem import Feature, Problem
from doppio.text.bpe import Segmenter, learn_codes
from doppio.text.vocabulary import Vocabulary

FORMAT = 1
DESCRIPTION, VOCABULARY, CODES = FILES = ("text.json", "vocab.txt", "bpe.codes")


class Lang:
    def __init__(self, src: str, tgt: str, max_length: int, codes: str, vocabulary: Vocabulary):
        self.src, self.tgt, self.max_length = src, tgt, max_length
        self.codes, self.vocabulary = codes, vocabulary
        self._segmenter = Segmenter(codes, vocabulary.ids)

    @classmethod
    def learn(
        cls, src: str, tgt: str, max_length: int, token_counts: Mapping[str, int], merges: int
    ) -> Lang:
        codes = learn_codes(token_counts, merges)
        segmenter = Segmenter(codes)
        piece_counts: Counter[str] = Counter()
        for token, count in token_counts.items():
            for piece in segmenter.segment([token]):
                piece_counts[piece] += count
        return cls(src, tgt, max_length, codes, Vocabulary.from_counts(piece_counts))

    @classmethod
    def load(cls, folder: Path) -> Lang:
        for name in FILES:
            if not (folder / name).is_file():
                raise DoppioError(f"{folder / name} is missing. Copy the whole folder again.")
        saved = read_json(folder / DESCRIPTION, FORMAT)
        for name in (VOCABULARY, CODES):
            if sha256(folder / name) != saved["sha256"][name]:
                raise DoppioError(
                    f"{folder / name} is not the file that was learnt: it was edited, replaced "
                    "or damaged. Restore it, or run stage 3 again in a new data folder."
                )
        # Bytes, because text mode would take some pieces for line ends.
        pieces, codes = ((folder / name).read_bytes().decode() for name in (VOCABULARY, CODES))
        vocabulary = Vocabulary(pieces.split("\n")[:-1])
        return cls(saved["src"], saved["tgt"], saved["max_length"], codes, vocabulary)

    def save(self, folder: Path) -> None:
        write_text(folder / VOCABULARY, "".join(f"{piece}\n" for piece in self.vocabulary.pieces))
        write_text(folder / CODES, self.codes)
        description = {
            "src": self.src,
            "tgt": self.tgt,
            "tokenizer": "moses",
            "vocabulary": "bpe",
            "max_length": self.max_length,
            "sha256": {name: sha256(folder / name) for name in (VOCABULARY, CODES)},
        }
        write_json(folder / DESCRIPTION, FORMAT, description)

    def segment(self, tokens: Iterable[str]) -> list[str]:
        """Cut tokens into pieces that are all in the vocabulary."""
        return self.vocabulary.respell(self._segmenter.segment(tokens))

    @property
    def digest(self) -> str:
        """Changes whenever the same text would get other ids."""
        content = "\n".join([self.src, self.tgt, self.codes, *self.vocabulary.pieces])
        return hashlib.sha256(content.encode()).hexdigest()

    @property
    def problem(self) -> Problem:
        vocabulary = self.vocabulary
        feature = Feature("symbol", len(vocabulary), vocabulary.pad_id, vocabulary.eos_id)
        return Problem(feature, feature, shared_vocabulary=True)

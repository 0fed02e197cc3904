"""The `lang` folder: all that turns text into ids. A model folder holds a copy."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass
from pathlib import Path

from doppio.errors import DoppioError
from doppio.files import read_json, sha256, write_json, write_text
from doppio.problem import Feature, Problem
from doppio.text.characters import Characters
from doppio.text.subwords import Subwords
from doppio.text.vocabulary import Vocabulary
from doppio.text.words import Words

FORMAT = 2
DESCRIPTION, VOCABULARY, CODES = "text.json", "vocab.txt", "bpe.codes"
_KINDS = {Subwords: "bpe", Characters: "char", Words: "word"}


@dataclass(frozen=True)
class Lang:
    src: str
    tgt: str
    max_length: int
    source: Vocabulary
    target: Vocabulary  # the same one, except for words

    @classmethod
    def load(cls, folder: Path) -> Lang:
        saved = read_json(_present(folder / DESCRIPTION), FORMAT)
        src, tgt, split_cjk = saved["src"], saved["tgt"], saved.get("split_cjk", False)

        def text(name: str) -> str:
            if sha256(_present(folder / name)) != saved["sha256"].get(name):
                raise DoppioError(
                    f"{folder / name} is not the file that was learnt: it was edited, replaced "
                    "or damaged. Restore it, or run stage 3 again in a new data folder."
                )
            return (folder / name).read_bytes().decode()  # text mode would find more line ends

        def pieces(name: str) -> list[str]:
            return text(name).split("\n")[:-1]

        source: Vocabulary
        if saved["vocabulary"] == "word":
            source, target = (Words(pieces(f"vocab.{code}.txt"), split_cjk) for code in (src, tgt))
            return cls(src, tgt, saved["max_length"], source, target)
        if saved["vocabulary"] == "char":
            source = Characters(pieces(VOCABULARY), split_cjk)
        else:
            source = Subwords(pieces(VOCABULARY), split_cjk, text(CODES))
        return cls(src, tgt, saved["max_length"], source, source)

    def save(self, folder: Path) -> None:
        vocabularies = {VOCABULARY: self.source}
        if self.target is not self.source:
            vocabularies = {
                f"vocab.{self.src}.txt": self.source,
                f"vocab.{self.tgt}.txt": self.target,
            }
        texts = {
            name: "".join(f"{p}\n" for p in each.pieces) for name, each in vocabularies.items()
        }
        if isinstance(self.source, Subwords):
            texts[CODES] = self.source.codes
        for name, text in texts.items():
            write_text(folder / name, text)
        description = {
            "src": self.src,
            "tgt": self.tgt,
            "tokenizer": "moses",
            "split_cjk": self.split_cjk,
            "vocabulary": self.kind,
            "max_length": self.max_length,
            "sha256": {name: sha256(folder / name) for name in texts},
        }
        write_json(folder / DESCRIPTION, FORMAT, description)

    @property
    def kind(self) -> str:
        return _KINDS[type(self.source)]

    @property
    def split_cjk(self) -> bool:
        return self.source.split_cjk

    def longest_output(self, input_length: int) -> int:
        """A Chinese character can take a whole word's letters to translate."""
        return (8 if self.kind == "char" else 3) * input_length + 10

    @property
    def digest(self) -> str:
        """Changes whenever the same text would get other ids."""
        rules = self.source.codes if isinstance(self.source, Subwords) else self.kind
        content = [self.src, self.tgt, rules, *self.source.pieces]
        content += [] if self.target is self.source else self.target.pieces
        content += ["split cjk"] if self.split_cjk else []
        return hashlib.sha256("\n".join(content).encode()).hexdigest()

    @property
    def problem(self) -> Problem:
        inputs, targets = (
            Feature("symbol", len(each), each.pad_id, each.eos_id)
            for each in (self.source, self.target)
        )
        return Problem(inputs, targets, shared_vocabulary=self.target is self.source)


def _present(path: Path) -> Path:
    if not path.is_file():
        raise DoppioError(f"{path} is missing. Copy the whole folder again.")
    return path

"""Constituency parsing as translation, from a sentence to its tree's labels."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from doppio.errors import DoppioError
from doppio.t2t.problems.base import TextProblem
from doppio.t2t.problems.vocabulary_files import Sample, Vocabulary, VocabularyFile
from doppio.t2t.problems.wmt import tokens_name
from doppio.t2t.problems.wmt_corpora import common_sample
from doppio.t2t.problems.workspace import Workspace

_PART = re.compile(r"(\()\s*([^\s()]*)|(\))|([^\s()]+)", re.ASCII)  # words hold no-break spaces


def words_and_labels(tree: str) -> tuple[list[str], list[str]]:
    """`(TOP (NP (DT a) (NN cat)))` gives `a cat` and `NP DT NN /NP`: the root is left out."""
    words: list[str] = []
    labels: list[str] = []
    unclosed: list[str] = []
    after_word = False
    for opens, label, closes, word in _PART.findall(tree):
        if not unclosed and (labels or not opens):
            raise DoppioError("it has text outside the tree's brackets")
        if after_word and not closes:
            raise DoppioError(f"a closing bracket is missing after {words[-1]!r}")
        if opens:
            unclosed.append(label)
            labels.append(label)
        elif word:
            words.append(word)
        elif after_word:
            unclosed.pop()  # a part of speech has no closer
        else:
            labels.append(f"/{unclosed.pop()}")
        after_word = bool(word)
    if unclosed or not words:
        raise DoppioError("the tree is not closed" if unclosed else "the tree has no words")
    return words, labels[1:-1]


def _trees(lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    """With the number of each one's first line. An open tree goes on over indented lines."""
    first, tree = 0, ""
    for number, line in enumerate(lines, 1):
        if line[:1] in (" ", "\t", ")") and tree.count("(") > tree.count(")"):
            tree += f" {line}"
        elif line.strip():
            if tree:
                yield first, tree
            first, tree = number, line
    if tree:
        yield first, tree


class _Parsing(TextProblem):
    release = "1.0"
    source_language = "en"
    input_space, target_space = 3, 15
    needs_flag = "parsing_path"

    def pairs(self, split: str, work: Workspace) -> Iterator[tuple[str, str]]:
        path = work.users_file(self.needs_flag, f"_{split}.trees")
        for number, tree in _trees(work.lines(path)):
            try:
                words, labels = words_and_labels(tree)
            except DoppioError as error:
                raise DoppioError(
                    f"{path}, line {number}: {error}. Start each tree on a new line, as in "
                    "(TOP (NP (DT a) (NN cat)))."
                ) from None
            yield " ".join(words), " ".join(labels)


class WmtParsing(_Parsing):
    """With the vocabulary of the translation problems, so that one model can learn both."""

    name = "wmt_parsing_tokens_8k"

    def vocabulary_file(self) -> VocabularyFile:
        return VocabularyFile(tokens_name(self.vocabulary_size), self.vocabulary_size)

    def vocabulary_sample(self, file: VocabularyFile, work: Workspace) -> Sample:
        return common_sample(work, [], super().vocabulary_sample(file, work).lines)


class CharacterParsing(_Parsing):
    name = "wmt_parsing_characters"
    characters = True
    input_space, target_space = 2, 14
    loss_multiplier = 2.0
    can_generate = False


class WsjParsing(_Parsing):
    _LABELS = VocabularyFile(f"wsj_target.{tokens_name(512)}", 512)

    def __init__(self, thousands: int) -> None:
        self.name, self.vocabulary_size = f"wsj_parsing_tokens_{thousands}k", thousands * 1024

    def vocabularies(self) -> tuple[Vocabulary, Vocabulary]:
        size = self.vocabulary_size
        return VocabularyFile(f"wsj_source.{tokens_name(size)}", size), self._LABELS

    def vocabulary_sample(self, file: VocabularyFile, work: Workspace) -> Sample:
        side = 1 if file == self._LABELS else 0
        return Sample(pair[side] for pair in self.pairs("train", work))


PROBLEMS = [WmtParsing(), CharacterParsing(), WsjParsing(16), WsjParsing(32)]

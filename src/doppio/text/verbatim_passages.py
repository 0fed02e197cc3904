"""A line on its way through a model that Tensor2Tensor trained, which knows no slots."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

from doppio.lines import one_line
from doppio.text.fitting import spans_that_fit
from doppio.text.lang import Lang
from doppio.text.passages import Passage, PassageCodec
from doppio.text.sentences import sentence_starts
from doppio.text.tokenizer import Tokenizer
from doppio.text.verbatim import Verbatim


def codec_for(lang: Lang) -> PassageCodec | VerbatimCodec:
    if isinstance(lang.source, Verbatim) and isinstance(lang.target, Verbatim):
        return VerbatimCodec(lang, lang.source, lang.target)
    return PassageCodec(lang)


class _VerbatimPassage(Passage):
    @property
    def has_words(self) -> bool:
        """Tensor2Tensor gave its models every line."""
        return bool(self.text)


class VerbatimCodec:
    def __init__(self, lang: Lang, source: Verbatim, target: Verbatim) -> None:
        self._source, self._target, self._max_length = source, target, lang.max_length
        self._tokenizer = Tokenizer(lang.src)

    def encode(self, line: str, by_sentence: bool = False) -> list[Passage]:
        def passage(text: str, is_cut_to_fit: bool = False) -> Passage:
            ids = self._source.encode_line(text.strip())
            return _VerbatimPassage(one_line(text.strip()), [], [], ids, is_cut_to_fit)

        def cut(sentence: str) -> list[Passage]:
            if self._fits(alone := passage(sentence, not by_sentence)):
                return [alone]
            spans = spans_that_fit(
                len(sentence),
                lambda span: self._fits(passage(sentence[span])),
                lambda at: sentence[at].isspace(),
            )
            return [passage(sentence[span], True) for span in spans]

        line = line.strip()
        if not line or (not by_sentence and self._fits(passage(line))):
            return [passage(line)]
        units, offsets, end = self._tokenizer.split(line), [], 0  # only to find the sentences
        for unit in units:
            offsets.append(line.index(unit.text, end))
            end = offsets[-1] + len(unit.text)
        cuts = [0, *(offsets[start] for start in sentence_starts(units)), len(line)]
        return [each for start, end in pairwise(cuts) for each in cut(line[start:end]) if each.text]

    def decode(self, passage: Passage, ids: Sequence[int]) -> str:
        text = self._target.decode_line(ids)
        return text if text.strip() else ""

    def _fits(self, passage: Passage) -> bool:
        return len(passage.ids) - 1 <= self._max_length

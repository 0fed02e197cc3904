"""Byte-pair encoding with subword-nmt, on tokens that may carry joiners."""

from __future__ import annotations

import contextlib
import io
from collections import Counter
from collections.abc import Collection, Iterable, Mapping

from subword_nmt.apply_bpe import BPE
from subword_nmt.learn_bpe import learn_bpe

from doppio.progress import Progress
from doppio.text.tokens import JOINER, is_symbol, split_marks

_NO_MERGES = "#version: 0.2\n"
_CACHED_WORDS = 200_000  # subword-nmt's cache has no bound of its own


class _Codes(io.StringIO):
    """subword-nmt writes each merge as it finds it."""

    def __init__(self, merges: int) -> None:
        super().__init__()
        self._merges, self._done, self._progress = merges, 0, Progress()

    def write(self, text: str) -> int:
        self._progress.update(self._done / self._merges, f"{self._done:,} merges")
        self._done += 1
        return super().write(text)


def learn_codes(token_counts: Mapping[str, int], merges: int) -> str:
    """Return the text of a subword-nmt codes file."""
    words: Counter[str] = Counter()
    for token, count in token_counts.items():
        word = split_marks(token)[1]
        if len(word) > 1 and not is_symbol(token):
            words[word] += count
    if not words or not merges:
        return _NO_MERGES
    codes = _Codes(merges)
    listing = (f"{word} {count}" for word, count in sorted(words.items()))
    # It draws a progress bar, and raises ValueError once every word is a single piece.
    with contextlib.redirect_stderr(io.StringIO()), contextlib.suppress(ValueError):
        learn_bpe(listing, codes, merges, is_dict=True)
    return codes.getvalue()


class Segmenter:
    def __init__(self, codes: str, known: Collection[str] | None = None) -> None:
        """With `known`, merges are undone until the pieces are in it or are single characters."""
        # BPE() exits the process when the codes hold no merge.
        has_merges = codes.strip("\n") != _NO_MERGES.strip("\n")
        self._bpe = BPE(io.StringIO(codes), separator=JOINER, vocab=known) if has_merges else None

    def segment(self, tokens: Iterable[str]) -> list[str]:
        if self._bpe and len(self._bpe.cache) > _CACHED_WORDS:
            self._bpe.cache.clear()
        pieces: list[str] = []
        for token in tokens:
            left, word, right = split_marks(token)
            if len(word) < 2 or is_symbol(token):
                pieces.append(token)
                continue
            if self._bpe:
                cut = self._bpe.segment_tokens([word])
            else:
                cut = [character + JOINER for character in word[:-1]] + [word[-1]]
            cut[0] = left + cut[0]
            cut[-1] += right
            pieces += cut
        return pieces

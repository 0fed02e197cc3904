"""The translator behind `doppio translate`, stage 7 and the Python API."""

from __future__ import annotations

import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from doppio.errors import DoppioError
from doppio.export.model_folder import ModelFolder
from doppio.progress import Progress
from doppio.schema import DecodeSettings
from doppio.settings import build_group
from doppio.text.lang import Lang
from doppio.text.passages import Passage, PassageCodec, join_passages

if TYPE_CHECKING:
    from doppio.decode.search import BeamSearch

log = logging.getLogger(__name__)

_BATCH_SENTENCES = 64
_TOKENS_PER_SENTENCE = 64  # long sentences go in smaller batches, which bounds memory


class Translator:
    """Translates with a trained model. Make one with `Translator.load`."""

    def __init__(self, search: BeamSearch, lang: Lang, decoding: DecodeSettings) -> None:
        self._search, self._lang, self._decoding = search, lang, decoding
        self._codec = PassageCodec(lang)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Translator:
        """Load a model folder, such as `exp/x/final`."""
        return translator_for(ModelFolder.load(Path(path)), os.fspath(path))

    @property
    def src(self) -> str:
        return self._lang.src

    @property
    def tgt(self) -> str:
        return self._lang.tgt

    def translate(
        self,
        lines: Iterable[str],
        *,
        beam: int | None = None,
        alpha: float | None = None,
        batch: int | None = None,
        first_line: int = 1,
        split_sentences: bool = False,
    ) -> list[str]:
        """Return one translation for each line.

        `beam` and `alpha` default to the model's own. `batch` sentences are searched at once.
        Warnings number the lines from `first_line`. With `split_sentences`, each sentence of a
        line is translated by itself.
        """
        if isinstance(lines, str):
            raise TypeError("translate() takes a list of lines, not one string")
        lines = list(lines)
        given = {
            key: value for key, value in (("beam", beam), ("alpha", alpha)) if value is not None
        }
        decoding = build_group(DecodeSettings, self._decoding.model_dump() | given, {})
        if batch is not None and batch < 1:
            raise DoppioError(f"batch must be 1 or more, not {batch}.")

        by_line = [self._codec.encode(line, split_sentences) for line in lines]
        wanted = {tuple(p.ids) for passages in by_line for p in passages if p.has_words}
        outputs: dict[tuple[int, ...], list[int]] = {}
        progress, work = Progress(), sum(map(len, wanted))
        left = work
        for group in _batches(wanted, batch or _BATCH_SENTENCES):
            limits = [self._lang.longest_output(len(ids)) for ids in group]
            found = self._search(group, limits, decoding.beam, decoding.alpha)
            outputs.update({ids: each.ids for ids, each in zip(group, found, strict=True)})
            left -= sum(map(len, group))
            progress.update(1 - left / work, f"{len(outputs):,} sentences")
        return [
            self._assemble(number, line, passages, outputs)
            for number, (line, passages) in enumerate(zip(lines, by_line, strict=True), first_line)
        ]

    def _assemble(
        self,
        number: int,
        line: str,
        passages: Sequence[Passage],
        outputs: dict[tuple[int, ...], list[int]],
    ) -> str:
        if any(passage.is_cut_to_fit for passage in passages):
            log.warning(
                "line %d is longer than the model's %d tokens, and is translated in %d pieces",
                *(number, self._lang.max_length, len(passages)),
            )
        texts = []
        for passage in passages:
            text = passage.text
            if passage.has_words:
                text = self._codec.decode(passage, outputs[tuple(passage.ids)])
                if not text:
                    log.warning("line %d: the model wrote no text, so the source stands", number)
            texts.append(text or passage.text)
        body = join_passages(texts)
        indent, trail = line[: len(line) - len(line.lstrip(" \t"))], line[len(line.rstrip(" \t")) :]
        return indent + body + trail if body else ""


def translator_for(folder: ModelFolder, name: str) -> Translator:
    # Imported late, so that a wrong folder is reported before TensorFlow's slow start.
    from doppio.decode.search import BeamSearch
    from doppio.models.model import SequenceModel, assign_all

    model = SequenceModel(folder.problem, folder.body)
    assign_all(model.named_weights(), folder.weights, name)
    return Translator(BeamSearch(model), folder.lang, folder.decoding)


def _batches(inputs: Iterable[tuple[int, ...]], size: int) -> Iterator[list[tuple[int, ...]]]:
    waiting = sorted(inputs, key=lambda ids: (-len(ids), ids))
    start = 0
    while start < len(waiting):
        count = max(1, min(size, size * _TOKENS_PER_SENTENCE // len(waiting[start])))
        yield waiting[start : start + count]
        start += count

"""The translator behind `doppio translate`, stage 7 and the Python API."""

from __future__ import annotations

import logging
import math
import os
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from doppio.decode.batching import longest_first
from doppio.errors import DoppioError
from doppio.export.model_folder import StoredModel
from doppio.progress import Progress
from doppio.schema import DecodeSettings, EngineSettings
from doppio.settings import build_group
from doppio.text.lang import Lang
from doppio.text.passages import Passage, join_passages
from doppio.text.verbatim_passages import codec_for
from doppio.translate.engines import Output, Search, choose_engine, start_engine

log = logging.getLogger(__name__)

_BATCH_SENTENCES = 64


class Translator:
    """Translates with a trained model. Make one with `Translator.load`."""

    def __init__(
        self,
        search: Search,
        lang: Lang,
        decoding: DecodeSettings,
        engine: str = "tf",
        batches_at_once: int = 1,
    ) -> None:
        self._search, self._lang, self._decoding = search, lang, decoding
        self._engine, self._batches_at_once = engine, batches_at_once
        self._codec = codec_for(lang)

    @classmethod
    def load(
        cls,
        path: str | os.PathLike[str],
        *,
        engine: str = "auto",
        int8: bool = False,
        shortlist: bool = False,
    ) -> Translator:
        """Load a model folder, such as `exp/x/final`.

        `engine` is `tf` (TensorFlow), `ct2` (CTranslate2) or `auto`, which is `ct2` on a CPU if
        the folder has the export. `int8` and `shortlist` trade a little quality for speed there.
        """
        given = {"engine": engine, "int8": int8, "shortlist": shortlist}
        wanted = build_group(EngineSettings, given, {})
        model = StoredModel.open(Path(path))
        return translator_for(model, choose_engine(model, wanted), wanted)

    @property
    def engine(self) -> str:
        return self._engine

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
        wanted = sorted({tuple(p.ids) for passages in by_line for p in passages if p.has_words})
        outputs: dict[tuple[int, ...], list[int]] = {}
        progress, work = Progress(), sum(map(len, wanted))
        left = work
        share = math.ceil(len(wanted) / self._batches_at_once)  # so that no thread is left idle
        chosen = longest_first(list(map(len, wanted)), min(batch or _BATCH_SENTENCES, share))
        groups = [[wanted[index] for index in indexes] for indexes in chosen]
        for group, found in zip(groups, self._search_all(groups, decoding), strict=True):
            outputs.update({ids: each.ids for ids, each in zip(group, found, strict=True)})
            left -= sum(map(len, group))
            progress.update(1 - left / work, f"{len(outputs):,} sentences")
        return [
            self._assemble(number, line, passages, outputs)
            for number, (line, passages) in enumerate(zip(lines, by_line, strict=True), first_line)
        ]

    def _search_all(
        self, groups: Sequence[Sequence[Sequence[int]]], decoding: DecodeSettings
    ) -> Iterator[Sequence[Output]]:
        def search(group: Sequence[Sequence[int]]) -> Sequence[Output]:
            limits = [self._lang.longest_output(len(ids)) for ids in group]
            return self._search(group, limits, decoding.beam, decoding.alpha)

        if min(self._batches_at_once, len(groups)) < 2:
            yield from map(search, groups)
        else:
            with ThreadPoolExecutor(self._batches_at_once) as pool:
                yield from pool.map(search, groups)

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


def translator_for(model: StoredModel, engine: str, wanted: EngineSettings) -> Translator:
    search, at_once = start_engine(model, engine, wanted)
    return Translator(search, model.lang, model.decoding, engine, at_once)

"""BLEU and chrF from sacreBLEU, on detokenised text, with their signatures."""

from __future__ import annotations

import contextlib
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sacrebleu.metrics.base import Score
from sacrebleu.metrics.bleu import BLEU, BLEUScore
from sacrebleu.metrics.chrf import CHRF

from doppio.corpus.alignment import unequal_lengths
from doppio.corpus.language_facts import canonical
from doppio.lines import read_lines
from doppio.score.engine_note import engine_of

log = logging.getLogger(__name__)


def score_files(hypotheses: Path, references: Sequence[Path], language: str) -> dict[str, Any]:
    """The content of scores.json."""
    lines = list(read_lines(hypotheses))
    streams = [list(read_lines(path)) for path in references]
    for path, stream in zip(references, streams, strict=True):
        if len(stream) != len(lines):
            raise unequal_lengths([hypotheses, path], [lines, stream])
    # sacreBLEU refuses a corpus of no lines.
    corpus = lines or [""], [stream or [""] for stream in streams]
    bleu, chrf = bleu_for(language), CHRF()
    results = bleu.corpus_score(*corpus), chrf.corpus_score(*corpus)
    return scores_of(hypotheses, len(lines), language, (bleu, chrf), results)


def scores_of(
    hypotheses: Path,
    lines: int,
    language: str,
    metrics: tuple[BLEU, CHRF],
    results: tuple[BLEUScore, Score],
) -> dict[str, Any]:
    """The content of scores.json, from metrics that have seen the references."""
    (bleu, chrf), (result, chrf_result) = metrics, results
    if bleu.tokenizer_signature == "char":
        log.warning(
            "BLEU is counted by character. For sacreBLEU's usual tokeniser: "
            "pip install 'sacrebleu[%s]'",
            canonical(language),
        )
    return {
        "bleu": round(result.score, 4),
        "chrf": round(chrf_result.score, 4),
        "signature": str(bleu.get_signature()),
        "chrf_signature": str(chrf.get_signature()),
        "length_ratio": round(result.ratio, 4),
        "lines": lines,
        **engine_of(hypotheses),
    }


def score_lines(
    hypotheses: Sequence[str], references: Sequence[Sequence[str]], language: str
) -> dict[str, float]:
    """BLEU and chrF of one line or more. Each of `references` is as long as `hypotheses`."""
    metrics = {"bleu": bleu_for(language), "chrf": CHRF()}
    return {
        name: round(metric.corpus_score(hypotheses, references).score, 4)
        for name, metric in metrics.items()
    }


def bleu_for(language: str) -> BLEU:
    with contextlib.suppress(RuntimeError):
        return BLEU(trg_lang=canonical(language))
    # Japanese and Korean need sacrebleu[ja] or sacrebleu[ko]. The signature says which was used.
    return BLEU(tokenize="char")

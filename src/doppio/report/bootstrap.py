"""sacreBLEU's scores and confidence intervals, from counts that are taken once for each line.

sacreBLEU's public calls hold all the references' n-grams and all the resamples at once, which is
over 7 GB for 100,000 lines. These take its counts a few lines at a time and draw the same resamples
one by one. That needs two of its private methods; a test holds the result equal to the public one.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sacrebleu.metrics.base import Metric

RESAMPLES, SEED = 1000, 12345  # as in `sacrebleu --confidence`
Counts = NDArray[np.float64]  # [lines, the metric's statistics]


@dataclass(frozen=True)
class Estimate:
    score: float
    interval: tuple[float, float] | None  # 95%

    @property
    def margin(self) -> float:
        """What sacreBLEU prints after its plus-minus sign."""
        return (self.interval[1] - self.interval[0]) / 2 if self.interval else 0.0

    @property
    def interval_in_words(self) -> str:
        if not self.interval:
            return "none; it needs two test lines or more"
        low, high = self.interval
        return f"{low:.2f} to {high:.2f} (95%, bootstrap, bs:{RESAMPLES}|seed:{SEED})"


def count(metric: Metric, hypotheses: Sequence[str], references: Sequence[Sequence[str]]) -> Counts:
    return np.array(metric._extract_corpus_statistics(hypotheses, references), np.float64)


def result(metric: Metric, totals: NDArray[np.float64]) -> Any:
    return metric._compute_score_from_stats(totals.tolist())


def score(metric: Metric, totals: NDArray[np.float64]) -> float:
    return float(result(metric, totals).score)


def estimate(metric: Metric, counts: Counts) -> Estimate:
    lines = len(counts)
    whole = score(metric, counts.sum(0))
    if lines < 2:  # every resample would be the same, which is not certainty
        return Estimate(whole, None)
    random = np.random.default_rng(SEED)
    draws = (np.bincount(random.choice(lines, lines), minlength=lines) for _ in range(RESAMPLES))
    scores = sorted(score(metric, times.astype(np.float64) @ counts) for times in draws)
    tail = RESAMPLES // 40
    return Estimate(whole, (scores[tail], scores[-1 - tail]))

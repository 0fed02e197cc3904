"""Gathers an experiment's outcome, and words it as plain text."""

from __future__ import annotations

import json
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from doppio.corpus.pairs import Languages
from doppio.files import read_json
from doppio.layout import DataFolder, ExperimentFolder
from doppio.lines import printable, read_lines
from doppio.score.translation import FORMAT as SCORES_FORMAT
from doppio.settings import Settings
from doppio.version import __version__


class Example(NamedTuple):
    source: str
    translation: str
    reference: str


@dataclass(frozen=True)
class Results:
    name: str
    languages: Languages
    settings: Settings
    scores: dict[str, Any]
    metrics: list[dict[str, Any]]
    examples: list[Example]  # the first test lines with a few words, not the best ones

    @classmethod
    def gather(
        cls,
        data: DataFolder,
        experiment: ExperimentFolder,
        languages: Languages,
        settings: Settings,
    ) -> Results:
        test = data.split("test")
        files = test.text(languages.src), experiment.hypotheses, test.text(languages.tgt)
        rows = [Example(*row) for row in islice(zip(*map(read_lines, files), strict=True), 1000)]
        rows.sort(key=lambda row: not 20 <= len(row.source) <= 90)
        return cls(
            experiment.path.resolve().name,
            languages,
            settings,
            read_json(experiment.scores, SCORES_FORMAT),
            _read_metrics(experiment.metrics),
            rows[:20],
        )

    @property
    def headline(self) -> str:
        return (
            f"BLEU {self.scores['bleu']:.2f}, chrF {self.scores['chrf']:.2f} on "
            f"{self.scores['lines']:,} test lines ({self.languages.src}-{self.languages.tgt})"
        )

    @property
    def facts(self) -> dict[str, str]:
        facts = {
            "BLEU signature": self.scores["signature"],
            "chrF signature": self.scores["chrf_signature"],
            "search": f"beam {self.settings.decoding.beam}, alpha {self.settings.decoding.alpha}",
        }
        if self.metrics:
            last = self.metrics[-1]
            facts["training"] = (
                f"{last['step']:,} steps, {last['epoch']:.1f} epochs, "
                f"{last['seconds'] / 60:.1f} minutes"
            )
            if "dev_loss" in last:
                facts["dev loss"] = f"{last['dev_loss']:.3f} nats per token"
        return facts | {"version": f"doppio {__version__}"}

    def as_text(self) -> str:
        lines = [self.headline, *(f"  {key + ':':16}{value}" for key, value in self.facts.items())]
        return "\n".join(lines) + "\n"

    def as_summary(self) -> str:
        blocks = [
            "".join(f"  {role + ':':13}{printable(text)}\n" for role, text in row._asdict().items())
            for row in self.examples[:4]
        ]
        return "\n".join([*blocks, self.as_text()])


def _read_metrics(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in read_lines(path)] if path.is_file() else []

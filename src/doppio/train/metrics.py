"""`metrics.jsonl`, and the progress lines that go with it."""

from __future__ import annotations

import contextlib
import json
import logging
import math
from pathlib import Path

from doppio.files import json_line, write_text
from doppio.train.state import State

log = logging.getLogger(__name__)

_SECONDS_BETWEEN_LINES = 20


class Metrics:
    def __init__(self, path: Path, examples_per_epoch: int) -> None:
        self._path, self._examples_per_epoch = path, examples_per_epoch
        self._loss = self._seconds = 0.0
        self._tokens = 0
        self._last_shown = -math.inf

    def forget_after(self, step: int) -> None:
        """For a resumed run, which takes the later steps again."""
        path, kept = self._path, []
        for line in path.read_bytes().splitlines() if path.exists() else []:
            with contextlib.suppress(ValueError):  # a kill can tear the last line
                kept.append(json.loads(line))
        write_text(path, "".join(json_line(each) for each in kept if each["step"] <= step))

    def add(self, loss: float, tokens: int, seconds: float) -> None:
        self._loss += loss
        self._tokens += tokens
        self._seconds += seconds

    def report(self, state: State, rate: float, dev_loss: float | None) -> None:
        if not self._tokens:
            return
        entry = {
            "step": state.step,
            "epoch": round(state.examples / self._examples_per_epoch, 3),
            "seconds": round(state.seconds, 2),
            "loss": round(self._loss / self._tokens, 5),
            "tokens_per_second": round(self._tokens / self._seconds, 1),
            "learning_rate": float(f"{rate:.5g}"),
        }
        line = (
            f"{min(state.progress, 1):4.0%}  step {state.step}, epoch {entry['epoch']:.1f}, "
            f"{entry['tokens_per_second']:,.0f} tokens/s, loss {entry['loss']:.3f}"
        )
        if dev_loss is not None and math.isfinite(dev_loss):
            entry["dev_loss"] = round(dev_loss, 5)
            line += f", dev loss {dev_loss:.3f}"
        with self._path.open("a", encoding="utf-8") as stream:
            stream.write(json_line(entry))
        self._loss, self._tokens, self._seconds = 0.0, 0, 0.0

        if state.seconds - self._last_shown >= _SECONDS_BETWEEN_LINES or state.progress >= 1:
            self._last_shown = state.seconds
            log.info("%s", line)
        else:
            log.debug("%s", line)

"""report.html: one file that needs no network and no script."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import jinja2

from doppio.report.results import Results

_WIDTH, _HEIGHT = 600, 220


@dataclass(frozen=True)
class LossChart:
    curves: dict[str, list[tuple[float, float]]]  # in the chart's units, from its top left
    ticks: list[tuple[int, float]]
    last_step: int
    width: int = _WIDTH
    height: int = _HEIGHT


def render_page(results: Results) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("doppio.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    chart = _loss_chart(results.metrics) if results.metrics else None
    return environment.get_template("page.html").render(results=results, chart=chart)


def _loss_chart(metrics: Sequence[dict[str, Any]]) -> LossChart:
    keys = ("loss", "dev_loss")
    top = max(1, math.ceil(max(entry.get(key, 0) for entry in metrics for key in keys)))
    last_step = metrics[-1]["step"]

    def height_of(loss: float) -> float:
        return round(_HEIGHT * (1 - loss / top), 1)

    curves = {
        key: [
            (round(_WIDTH * entry["step"] / last_step, 1), height_of(entry[key]))
            for entry in metrics
            if key in entry
        ]
        for key in keys
    }
    ticks = [(loss, height_of(loss)) for loss in range(0, top + 1, math.ceil(top / 6))]
    return LossChart(curves, ticks, last_step)

"""Helpers that the benchmarks share, to measure a process and to print tables."""

from __future__ import annotations

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from doppio.config.settings import Settings
from doppio.experiment.layout import ExperimentFolder
from doppio.experiment.metrics_file import read_entries
from doppio.runtime.threads import allotted_threads

ROOT = Path(__file__).resolve().parents[1]
DOPPIO = [sys.executable, "-m", "doppio"]
ON_THE_CPU = {"CUDA_VISIBLE_DEVICES": ""}


class ProcessResult(NamedTuple):
    """The time and memory that a command took, and what it printed."""

    cpu: float  # seconds
    wall: float  # seconds
    megabytes: float  # of the largest process
    lines: list[str]  # of its standard output


def run(
    command: Sequence[object], source: Path | None = None, env: Mapping[str, str] | None = None
) -> ProcessResult:
    """Run a command to its end and measure it. A failure ends the benchmark.

    Args:
        source: The file to give it as standard input.
        env: Variables to add to this process's environment.
    """
    words, began = list(map(str, command)), time.monotonic()
    with Path(source or os.devnull).open("rb") as stdin, tempfile.TemporaryFile() as errors:
        process = subprocess.Popen(
            words, stdin=stdin, stdout=subprocess.PIPE, stderr=errors, env=os.environ | (env or {})
        )
        output = process.stdout.read().decode()
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            errors.seek(0)
            sys.exit(f"{output[-3000:]}{errors.read().decode()[-3000:]}{' '.join(words)} failed")
    megabytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    cpu = usage.ru_utime + usage.ru_stime
    return ProcessResult(cpu, time.monotonic() - began, megabytes, output.split("\n")[:-1])


def held_to(cores: Sequence[int]) -> list[str]:
    """Return the start of a command that holds it to those cores, if any are given."""
    return ["taskset", "-c", ",".join(map(str, cores))] if cores else []


def train(
    settings: Settings, data: Path, folder: Path, cores: Sequence[int] = (), gpu: bool = False
) -> ProcessResult:
    """Run stage 5 in `folder`, which also gets the settings as preset.yaml, and measure it."""
    folder.mkdir(parents=True, exist_ok=True)
    (preset := folder / "preset.yaml").write_text(settings.to_yaml())
    command = [*held_to(cores), *DOPPIO, "train", "--config", preset, "--num-gpus", int(gpu)]
    return run([*command, data, folder], env={} if gpu else ON_THE_CPU)


def tokens_per_second(folder: Path) -> float:
    """Return a training's speed after its first report. Its reports must be of as many updates."""
    _, *reports = read_entries(ExperimentFolder(folder).metrics)
    return statistics.harmonic_mean([report["tokens_per_second"] for report in reports])


def spread(values: Sequence[float], style: str = ".2f") -> str:
    """Format measurements as "median (least to most)", each in the format `style`."""
    return f"{statistics.median(values):{style}} ({min(values):{style}} to {max(values):{style}})"


def conditions(runs: int) -> str:
    """Describe the threads and the number of runs behind a table's figures."""
    return f"{allotted_threads()} thread(s); median (least to most) of {runs} run(s)"


def heading(*names: str) -> None:
    """Print the head of a Markdown table."""
    print()
    row(*names)
    print("|---" * len(names) + "|")


def row(*cells: object) -> None:
    """Print a row of a Markdown table. Numbers are rounded to whole ones."""
    shown = (f"{cell:,.0f}" if isinstance(cell, int | float) else str(cell) for cell in cells)
    print("|", " | ".join(shown), "|", flush=True)

"""Measure what training gains from more cores, and what its replicas cost. Linux only.

Each layout is CORES:REPLICAS, where the replicas are the setting cpu_replicas. The layouts run in
turn, and the first third of the updates is not counted. The first layout is the baseline.
example: . ./path.sh; python3 benchmarks/cores.py egs/multi30k/data/*_tiny --layouts 1:1,8:auto
"""

from __future__ import annotations

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from measuring import ROOT, heading, held_to, row, spread, tokens_per_second, train

from doppio.config.settings import load_settings, parse_overrides


def first_cores(count: int) -> list[int]:
    """Return the first `count` of this process's cores."""
    cores = sorted(os.sched_getaffinity(0))
    if count > len(cores):
        sys.exit(f"this process may use only {len(cores)} core(s)")
    return cores[:count]


@contextmanager
def busy_neighbour(cores: list[int]) -> Iterator[None]:
    """Keep one more process running on those cores."""
    with subprocess.Popen([*held_to(cores), sys.executable, "-c", "while True: pass"]) as process:
        try:
            yield
        finally:
            process.kill()


def measure(args: argparse.Namespace, layout: str) -> tuple[float, float, float]:
    """Return one training's target tokens a second, its wall time and its megabytes."""
    count, replicas = layout.split(":")
    cores = first_cores(int(count))
    budget = {"max_steps": args.steps, "max_epochs": 0, "min_steps": 0}
    budget |= {"checkpoint_steps": args.steps, "report_steps": args.steps // 3}
    changes = budget | parse_overrides(f"cpu_replicas={replicas}") | parse_overrides(args.set)
    neighbour = busy_neighbour(cores) if args.busy else nullcontext()
    with tempfile.TemporaryDirectory() as scratch, neighbour:
        process = train(load_settings(args.config, changes), args.data, Path(scratch), cores)
        return tokens_per_second(Path(scratch)), process.wall, process.megabytes


def main() -> None:
    """Train in each layout, and print a table."""
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path, help="a data folder after stage 4")
    parser.add_argument("--config", type=Path, default=ROOT / "conf/tiny.yaml")
    parser.add_argument("--set", default="", help="as in run.sh")
    parser.add_argument("--layouts", default="1:1,2:auto")
    parser.add_argument("--steps", type=int, default=120, help="a multiple of 3")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--busy", action="store_true", help="share the cores with a busy process")
    args = parser.parse_args()
    layouts = args.layouts.split(",")
    rounds = [[measure(args, layout) for layout in layouts] for _ in range(args.runs)]
    heading("layout", "target tokens a second", "times the first", "seconds", "peak resident MB")
    for at, layout in enumerate(layouts):
        speeds, seconds, sizes = zip(*(each[at] for each in rounds), strict=True)
        ratios = [each[at][0] / each[0][0] for each in rounds]
        figures = spread(speeds, ",.0f"), spread(ratios), spread(seconds, ".0f")
        row(layout, *figures, statistics.median(sizes))


if __name__ == "__main__":
    main()

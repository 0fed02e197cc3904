"""Finds how many threads a job may keep busy without fighting the jobs beside it."""

from __future__ import annotations

import contextlib
import math
import os
from pathlib import Path

THREADS = "DOPPIO_THREADS"  # run.pl tells each task its share
_ALLOTMENTS = (THREADS, "NSLOTS", "SLURM_CPUS_PER_TASK", "SLURM_CPUS_ON_NODE", "OMP_NUM_THREADS")


def visible_cores() -> int:
    """Return the number of cores on which this process may run, which other jobs may share."""
    affinity = getattr(os, "sched_getaffinity", None)
    return len(affinity(0)) if affinity else os.cpu_count() or 1


def allotted_threads(quota_file: Path = Path("/sys/fs/cgroup/cpu.max")) -> int:
    """Return the fewest threads that the launcher, scheduler, affinity or container allows."""
    counts = [visible_cores()]
    values = (os.environ.get(name, "") for name in _ALLOTMENTS)
    counts += (int(value) for value in values if value.isdecimal())
    with contextlib.suppress(OSError, ValueError):  # absent, or "max"
        quota, period = map(int, quota_file.read_bytes().split())
        counts.append(math.ceil(quota / period))
    return min(count for count in counts if count > 0)

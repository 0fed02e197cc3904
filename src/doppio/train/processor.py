"""What this machine's CPU is good at."""

from __future__ import annotations

import os
from pathlib import Path

from doppio.runtime.memory_limits import ONEDNN


def has_quick_bfloat16(description: Path = Path("/proc/cpuinfo")) -> bool:
    """Say whether the CPU multiplies matrices more quickly in bfloat16 than in float32.

    That takes AMX, or AMD's AVX512-BF16. Intel's AVX512-BF16 alone does not beat its float32.
    """
    try:
        words = set(description.read_bytes().split())
    except OSError:  # not Linux
        return False
    has_units = b"amx_bf16" in words or {b"avx512_bf16", b"AuthenticAMD"} <= words
    return has_units and os.environ.get(ONEDNN) != "0"

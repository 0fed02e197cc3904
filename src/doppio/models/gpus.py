"""Holds a job to the GPUs that it asked for. Without CUDA, TensorFlow itself only warns."""

from __future__ import annotations

import logging
import os
import shutil
import socket
from typing import Any

from doppio.backend import tf
from doppio.errors import DoppioError
from doppio.jobs.launcher import GPUS_ASKED

log = logging.getLogger(__name__)


def find_gpus(needed: int = 0) -> list[Any]:
    """The visible GPUs; none if the CPU has to stand in for them, and may."""
    gpus: list[Any] = tf.config.list_physical_devices("GPU")
    from_launcher = os.environ.get(GPUS_ASKED, "")
    asked = max(needed, int(from_launcher) if from_launcher.isdecimal() else 0)
    if len(gpus) >= asked:
        if not gpus and shutil.which("nvidia-smi") and not _all_hidden():
            log.warning("running on the CPU: %s", _why_not(0))
        return gpus
    shortfall = f"this job asked for {asked} GPU(s) and sees {len(gpus)}: {_why_not(len(gpus))}"
    if os.environ.get("DOPPIO_ALLOW_CPU") != "1":
        raise DoppioError(f"{shortfall}. To let it use the CPU, set DOPPIO_ALLOW_CPU=1 in path.sh.")
    log.warning("%s. DOPPIO_ALLOW_CPU=1, so it runs on the CPU", shortfall)
    return []


def _all_hidden() -> bool:
    return os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")


def _why_not(seen: int) -> str:
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    if not shutil.which("nvidia-smi"):
        return f"{socket.gethostname()} has no NVIDIA driver (no nvidia-smi)"
    if seen or _all_hidden():
        return f"CUDA_VISIBLE_DEVICES is {'not set' if visible is None else repr(visible)}"
    return (
        "there is an NVIDIA driver, but TensorFlow cannot use it. DOPPIO_CUDA=1 bash run.sh "
        "installs the CUDA libraries, and TF_CPP_MIN_LOG_LEVEL=0 shows what is missing"
    )

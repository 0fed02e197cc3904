"""Chooses how the step runs on the hardware at hand."""

from __future__ import annotations

import logging
import os
import shutil
from dataclasses import dataclass

from doppio.backend import tf
from doppio.schema import RunSettings

log = logging.getLogger(__name__)

_FIRST_WITH_BFLOAT16, _FIRST_WITH_FLOAT16 = (8, 0), (7, 0)  # NVIDIA compute capabilities


@dataclass(frozen=True)
class Device:
    name: str
    precision: str
    xla: bool  # which also means fixed shapes, since each shape is compiled anew

    def __str__(self) -> str:
        return f"{self.name}, {self.precision}{', XLA' if self.xla else ''}"


def choose_device(settings: RunSettings) -> Device:
    gpus = tf.config.get_visible_devices("GPU")
    name, precision = "CPU", "float32"
    if gpus:
        details = tf.config.experimental.get_device_details(gpus[0])
        name = details.get("device_name", "GPU")
        capability = details.get("compute_capability") or (0, 0)
        if capability >= _FIRST_WITH_BFLOAT16:
            precision = "bfloat16"
        elif capability >= _FIRST_WITH_FLOAT16:
            precision = "float16"
    elif shutil.which("nvidia-smi") and os.environ.get("CUDA_VISIBLE_DEVICES") not in ("", "-1"):
        log.warning(
            "this machine has an NVIDIA driver, but TensorFlow sees no GPU and will use the CPU. "
            "If that is not meant, install the CUDA libraries: DOPPIO_CUDA=1 bash run.sh"
        )
    return Device(
        name,
        precision if settings.precision == "auto" else settings.precision,
        bool(gpus) if settings.xla == "auto" else settings.xla,
    )

"""Stage 6: averages the last checkpoints into a model folder."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from doppio.errors import DoppioError
from doppio.export.model_folder import ModelFolder
from doppio.layout import DataFolder, ExperimentFolder
from doppio.records.manifest import Manifest
from doppio.settings import Settings
from doppio.tensors import Arrays, load_tensors
from doppio.text.lang import Lang
from doppio.training_record import TrainingRecord

log = logging.getLogger(__name__)

_AVERAGED_FROM = 0.8  # of the last step; weights from earlier are too far away to help


def export_model(data: DataFolder, experiment: ExperimentFolder, settings: Settings) -> None:
    record = TrainingRecord.load(experiment)
    if record is None or record.ending is None:
        raise DoppioError(f"training in {experiment.path} has not finished. Run stage 5 first.")
    manifest, lang = Manifest.load(data.manifest), Lang.load(data.lang)
    if (manifest.digest, manifest.lang_digest) != (record.data_digest, lang.digest):
        raise DoppioError(
            f"{data.path} is not the data that {experiment.path} was trained on. Check --data."
        )
    first = _AVERAGED_FROM * record.ending.step
    late = [(name, step) for name, step in record.ending.checkpoints.items() if step >= first]
    names, steps = zip(*late[-settings.export.average_checkpoints :], strict=True)
    weights = average_weights([experiment.checkpoints / name for name in names])
    body = record.settings.body
    folder = ModelFolder(manifest.problem, body, settings.decoding, lang, weights, list(steps))
    folder.save(experiment.model)
    log.info("%s holds the average of step(s) %s", experiment.model, ", ".join(map(str, steps)))


def average_weights(checkpoints: Sequence[Path]) -> Arrays:
    sums: Arrays = {}
    for path in checkpoints:
        for name, array in load_tensors(path)[0].items():
            if not name.startswith("optimizer/"):
                sums[name] = sums.get(name, 0) + array.astype(np.float64)
    return {name: (total / len(checkpoints)).astype(np.float32) for name, total in sums.items()}

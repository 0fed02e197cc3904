"""Remembers which experiments use a data folder, so that none rebuilds it under another."""

from __future__ import annotations

import contextlib
import hashlib
import os
from pathlib import Path

from doppio.files import read_json, write_json
from doppio.jobs.stamps import STAMPS
from doppio.layout import DataFolder, ExperimentFolder
from doppio.recipe.options import saved_data_path
from doppio.records.manifest import Manifest
from doppio.training_record import TrainingRecord

FORMAT = 1


def register_user(data: DataFolder, experiment: ExperimentFolder) -> None:
    # Either path may be the one that survives a move.
    absolute = experiment.path.resolve()
    paths = [os.path.relpath(absolute, data.path.resolve()), str(absolute)]
    name = hashlib.sha256(os.fsencode(absolute)).hexdigest()[:16]
    entry = data.path / STAMPS / "used_by" / f"{name}.json"
    if not entry.exists():
        with contextlib.suppress(PermissionError):  # whoever cannot write here cannot rebuild
            write_json(entry, FORMAT, {"paths": paths})


def model_resting_on(data: DataFolder, own: ExperimentFolder) -> Path | None:
    entries = sorted((data.path / STAMPS / "used_by").glob("*.json"))
    others = [data.path / path for entry in entries for path in read_json(entry, FORMAT)["paths"]]
    for gone in [path for path in others if not path.exists()]:  # renamed, perhaps
        beside = (
            ExperimentFolder(file.parent) for file in gone.resolve().parent.glob("*/options.json")
        )
        others += [each.path for each in beside if saved_data_path(each) == data.path.resolve()]
    digest = Manifest.load(data.manifest).digest if data.manifest.is_file() else None
    for experiment in (own, *(ExperimentFolder(path.resolve()) for path in others)):
        record = TrainingRecord.load(experiment)
        if record and experiment.has_model and digest in (None, record.data_digest):
            return experiment.path
    return None

"""Remembers which experiments use a data folder, so that none rebuilds it under another."""

from __future__ import annotations

import contextlib
import hashlib
import os

from doppio.errors import DoppioError
from doppio.files import read_json, write_json
from doppio.jobs.stage_runner import summarize
from doppio.jobs.stamps import STAMPS, Stage
from doppio.layout import DataFolder, ExperimentFolder
from doppio.locks import holder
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


def data_digest(data: DataFolder) -> str | None:
    """None where the shards' manifest is missing or damaged, so that stage 4 will write it."""
    try:
        return Manifest.load(data.manifest).digest
    except DoppioError:
        return None


def registered_users(data: DataFolder) -> list[ExperimentFolder]:
    entries = sorted((data.path / STAMPS / "used_by").glob("*.json"))
    paths = [data.path / path for entry in entries for path in read_json(entry, FORMAT)["paths"]]
    for gone in [path for path in paths if not path.exists()]:  # renamed, perhaps
        beside = (
            ExperimentFolder(file.parent) for file in gone.resolve().parent.glob("*/options.json")
        )
        paths += [each.path for each in beside if saved_data_path(each) == data.path.resolve()]
    return [
        ExperimentFolder(p) for p in dict.fromkeys(path.resolve() for path in paths) if p.exists()
    ]


def user_of(data: DataFolder, own: ExperimentFolder) -> str | None:
    """A model that was trained on the data, or another experiment that is at work on it."""
    digest = data_digest(data)
    others = [each for each in registered_users(data) if each.path != own.path.resolve()]
    for experiment in (own, *others):
        record = TrainingRecord.load(experiment)
        if record and experiment.has_model and digest in (None, record.data_digest):
            return f"the model in {experiment.path}"
    for experiment in others:
        if name := holder(experiment.run_lock) or holder(experiment.training_lock):
            return f"the run in {experiment.path} ({name})"
    return None


def refuse_rebuilding(
    data: DataFolder, own: ExperimentFolder, stage: Stage, changes: list[str]
) -> None:
    if changes and (user := user_of(data, own)):
        raise DoppioError(
            f"{user} rests on {data.path}, which {stage} would rebuild ({summarize(changes)}). "
            "Nothing was changed. Go back to the old values, or name new folders with --data "
            "and --dir."
        )

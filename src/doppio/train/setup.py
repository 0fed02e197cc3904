"""What one worker's training is made from, each part loaded once."""

from __future__ import annotations

from dataclasses import dataclass

from doppio.layout import DataFolder, ExperimentFolder
from doppio.records.batches import Batcher
from doppio.records.manifest import Manifest
from doppio.settings import Settings
from doppio.text.lang import Lang
from doppio.train.checkpoints import Checkpoints
from doppio.train.device import Device, Placement
from doppio.train.schedule import Schedule


@dataclass(frozen=True)
class Setup:
    data: DataFolder
    experiment: ExperimentFolder
    settings: Settings
    manifest: Manifest
    lang: Lang
    schedule: Schedule
    checkpoints: Checkpoints
    device: Device
    placement: Placement

    def batcher(self, split: str) -> Batcher:
        tokens = self.settings.training.batch_tokens
        return Batcher(self.data.records, self.manifest, split, tokens, self.device.xla)

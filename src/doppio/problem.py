"""What a model reads and predicts: the features of its records, and their modalities."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import Any


@dataclass(frozen=True)
class Feature:
    modality: str
    size: int  # of the vocabulary
    pad_id: int
    eos_id: int


@dataclass(frozen=True)
class Problem:
    """Records hold the features `inputs` and `targets`."""

    inputs: Feature | None  # a language model has none; its batches' inputs have length 0
    targets: Feature
    shared_vocabulary: bool
    target_space: int = 0  # tells a model with `target_spaces` what to write

    @property
    def pad_ids(self) -> tuple[int, int]:
        return (self.inputs or self.targets).pad_id, self.targets.pad_id

    def to_json(self) -> dict[str, Any]:
        """A default is left out, so that a recipe's manifest stays as its stamps know it."""
        saved = asdict(self)
        if not self.target_space:
            del saved["target_space"]
        return saved

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Problem:
        return cls(
            saved["inputs"] and Feature(**saved["inputs"]),
            Feature(**saved["targets"]),
            saved["shared_vocabulary"],
            saved.get("target_space", 0),
        )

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

    inputs: Feature
    targets: Feature
    shared_vocabulary: bool

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Problem:
        return cls(
            Feature(**saved["inputs"]), Feature(**saved["targets"]), saved["shared_vocabulary"]
        )

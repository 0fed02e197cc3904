"""Everything, beside the tensors, that a run needs in order to go on exactly where it was."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from typing import Any

from doppio.records.batches import Position


@dataclass
class State:
    step: int = 0
    examples: int = 0
    seconds: float = 0.0
    position: Position = field(default_factory=Position)
    progress: float = 0.0  # the share of the budget that is spent
    decayed: bool = False  # whether any update had a rate lowered for the end of the budget
    loss_scale: float = 1.0
    finite_in_a_row: int = 0
    skipped_in_a_row: int = 0

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> State:
        return cls(**{**saved, "position": Position(**saved["position"])})

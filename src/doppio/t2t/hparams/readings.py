"""Which hparams each body in `models/bodies/` reads, and what they mean to it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Reading:
    """Every body also reads the width, `dropout`, and the embeddings' and initialiser's hparams."""

    example_set: str  # one that has all it needs
    sources: Mapping[str, str]  # the hparam that each setting follows
    # For an hparam whose values are not the setting's own: those supported, and what each means.
    meanings: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    constants: Mapping[str, Any] = field(default_factory=dict)  # settings with no hparam
    only: Mapping[str, Any] = field(default_factory=dict)  # hparams that must keep this value


READINGS: dict[str, Reading] = {}

# Attention and recurrence

# Convolution

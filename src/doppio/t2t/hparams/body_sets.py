"""Release 1.0.12's sets for the bodies other than the Transformer, as changes to `basic_1`."""

from __future__ import annotations

from typing import Any

CHANGES: dict[str, dict[str, Any]] = {}

# Attention and recurrence

# Convolution

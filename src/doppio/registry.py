"""Bodies and modalities by name. Classes are only named here, so this needs no TensorFlow."""

from __future__ import annotations

from dataclasses import dataclass

from doppio.schema import BodySettings, TransformerSettings


@dataclass(frozen=True)
class BodyEntry:
    settings: type[BodySettings]
    implementation: str


BODIES = {
    "transformer": BodyEntry(TransformerSettings, "doppio.models.transformer:TransformerBody"),
}
MODALITIES = {
    "symbol": "doppio.models.symbols:SymbolModality",
}

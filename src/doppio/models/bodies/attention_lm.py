"""A language model: the Transformer's decoder alone, with the norm after each sublayer."""

from __future__ import annotations

from doppio.body_settings.attentive import AttentionLmSettings
from doppio.models.transformer import TransformerBody
from doppio.schema import TransformerSettings


class AttentionLm(TransformerBody):
    Settings = AttentionLmSettings

    @staticmethod
    def layout_of(settings: AttentionLmSettings) -> TransformerSettings:
        return settings.as_transformer(decoder_layers=settings.layers)

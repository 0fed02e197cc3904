"""The Transformer's settings, which both the Keras body and the CTranslate2 export read."""

from __future__ import annotations

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from doppio.config.schema import BodySettings
from doppio.errors import DoppioError

NORM_EPSILON = 1e-6  # the default, and that of the bodies that have no such setting
Activation = Literal["relu", "swish", "gelu", "gelu_tanh", "gelu_sigmoid"]
SinusoidSpacing = Literal["inclusive", "exclusive"]
_NARROWEST_TO_SPLIT = 256  # a narrower model's operations are over before other threads have woken


class TransformerSettings(BodySettings):
    """The shape and arithmetic of a Transformer. docs/settings.md explains each key.

    A stored model may lack any key, so no default may change.
    """

    encoder_layers: int = Field(6, ge=1)
    decoder_layers: int = Field(6, ge=1)
    feed_forward: int = Field(2048, ge=1)
    heads: int = Field(8, ge=1)
    attention_dropout: float = Field(0.0, ge=0, lt=1)
    activation_dropout: float = Field(0.0, ge=0, lt=1)

    norm: Literal["pre", "post"] = "pre"
    norm_kind: Literal["layer", "rms"] = "layer"
    norm_epsilon: float = Field(NORM_EPSILON, gt=0)

    positions: str = "sinusoids"  # config/parts.py has the kinds, as of attention_kind
    sinusoid_spacing: SinusoidSpacing = "inclusive"  # whether the slowest rate is 1 / 10000
    sinusoid_offset: int = Field(0, ge=0)  # the first token's position
    relative_buckets: int = Field(32, ge=4)
    relative_distance: int = Field(128, ge=1)  # from which on all distances share a bucket

    attention_kind: str = "dot_product"
    key_width: int = Field(0, ge=0)  # of all heads together; 0 is `width`, here and below
    value_width: int = Field(0, ge=0)
    attention_bias: bool = True  # in the four projections
    scale_attention: bool = True  # divide the scores by the square root of a head's key size

    feed_forward_kind: Literal["dense", "separable", "parameter_attention", "none"] = "dense"
    activation: Activation = "relu"
    feed_forward_gate: bool = False  # multiply the activation by a second projection
    feed_forward_bias: bool = True
    parameter_key_width: int = Field(0, ge=0)
    parameter_value_width: int = Field(0, ge=0)

    decoder_start: Literal["zeros"] | Annotated[int, Field(ge=0)] = "zeros"  # or a target id
    scale_output: bool = False  # divide the decoder's output by the square root of the width
    tie_output: bool = True  # whether `tie_embeddings` covers the output layer too
    output_bias: bool = False

    joint_projections: bool = False  # initialise those that read one input as one matrix
    informed_start: bool = False  # first weights from counts in the training data

    @property
    def key_size(self) -> int:
        """The size of one head's queries and keys."""
        return (self.key_width or self.width) // self.heads

    @property
    def value_size(self) -> int:
        """The size of one head's values."""
        return (self.value_width or self.width) // self.heads

    @property
    def attention_scale(self) -> float:
        """The factor on the products of queries and keys."""
        return float(self.key_size**-0.5) if self.scale_attention else 1.0

    @property
    def output_scale(self) -> float:
        """The factor on the decoder's output."""
        return float(self.width**-0.5) if self.scale_output else 1.0

    @model_validator(mode="after")
    def _heads_divide_widths(self) -> Self:
        """Check the widths that are split into heads. `width` is one only where it stands in."""
        keys = ["key_width", "value_width"]
        if self.feed_forward_kind == "parameter_attention":
            keys += ["parameter_key_width", "parameter_value_width"]
        for key in keys:
            source = key if getattr(self, key) else "width"
            if (width := getattr(self, source)) % self.heads:
                raise ValueError(f"{source}={width} must be a multiple of heads={self.heads}")
        return self

    @model_validator(mode="after")
    def _buckets_fit_the_distance(self) -> Self:
        if self.relative_distance <= self.relative_buckets // 2:
            raise ValueError(
                f"relative_distance={self.relative_distance} must be more than half of "
                f"relative_buckets={self.relative_buckets}"
            )
        return self


def is_narrow_transformer(body: BodySettings | None) -> bool:
    """Say whether the body is a Transformer whose operations on text are small for a CPU."""
    return body is not None and body.model == "transformer" and body.width < _NARROWEST_TO_SPLIT


def has_output_table(body: BodySettings) -> bool:
    """Say whether the output layer has a table of its own, beside the targets' embedding."""
    if isinstance(body, TransformerSettings) and not body.tie_output:
        return True
    return not body.tie_embeddings


def has_output_bias(body: BodySettings) -> bool:
    """Say whether the output layer adds a learnt number to each id's logit."""
    return isinstance(body, TransformerSettings) and body.output_bias


def decoder_start_id(body: BodySettings, vocabulary_size: int) -> int | None:
    """Return the target id that the decoder reads first, or None if it reads zeros.

    Raises DoppioError if the vocabulary has no such id.
    """
    if not isinstance(body, TransformerSettings) or body.decoder_start == "zeros":
        return None
    if body.decoder_start >= vocabulary_size:
        raise DoppioError(
            f"decoder_start={body.decoder_start} is no id of the target vocabulary, which has "
            f"{vocabulary_size:,} entries. Choose a lower one, or zeros."
        )
    return body.decoder_start

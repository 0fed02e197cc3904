"""The modality of token ids: an embedding table on the way in, a softmax on the way out."""

from __future__ import annotations

import math
from typing import Any

from doppio.config.bodies.transformer import has_output_bias, has_output_table
from doppio.config.problem import Feature
from doppio.models.context import ForwardContext
from doppio.models.cpu_products import padded_to_blocks
from doppio.models.layers import with_last_size
from doppio.models.modalities.augmentation import shift_and_mirror
from doppio.models.modalities.base import Modality, ModalityPlace
from doppio.models.output_loss import output_loss
from doppio.models.softmax_sample import SoftmaxSample
from doppio.runtime.backend import Tensor, keras, tf


class Symbols(Modality):
    """Embeds ids, and as targets also turns states into their logits.

    An input position may have several ids, such as a word and its ending, which are added.

    The class's name is a key in users' `.keras` files, so it must not change.
    """

    def __init__(self, feature: Feature, place: ModalityPlace, name: str) -> None:
        super().__init__(feature, place, name)
        self._own_output_table = place.role == "targets" and has_output_table(place.body)
        self._has_output_bias = place.role == "targets" and has_output_bias(place.body)
        self._scale = place.width**0.5 if place.body.scale_embeddings else 1.0

    def build(self, input_shape: Any = None) -> None:
        def table(name: str) -> Any:
            initializer = keras.initializers.RandomNormal(stddev=self._width**-0.5)
            return self.add_weight((self._feature.size, self._width), initializer, name=name)

        self.embedding = table("embedding")
        self.output_table = table("output_embedding") if self._own_output_table else self.embedding
        if self._has_output_bias:
            self.output_bias = self.add_weight((self._feature.size,), "zeros", name="output_bias")

    def activations(self, length: int) -> int:
        return 2 * self._feature.size + 8 * self._width  # as targets: the logits and their softmax

    def read(self, values: Tensor, context: ForwardContext, dtype: str) -> tuple[Tensor, Tensor]:
        rate = self._options.input_dropout
        if self._feature.is_text and not rate:
            return self.embed(values, dtype), self.mask(values)
        ids, real = self._as_channels(values)
        if len(ids.shape) == 4:  # pixels
            ids = shift_and_mirror(ids, self._options, context)
        kept = context.dropout(tf.ones_like(ids, dtype), rate)
        return tf.reduce_sum(self.embed(ids, dtype) * kept[..., None], -2), real

    def embed(self, ids: Tensor, dtype: Any) -> Tensor:
        """Return the scaled embeddings [..., width] of ids of any shape."""
        return tf.cast(tf.gather(self.embedding, ids) * self._scale, dtype)

    def logits(self, states: Tensor) -> Tensor:
        """Return the float32 logits [..., vocabulary] of states [..., width]."""
        table = tf.cast(self.output_table, states.dtype)
        rows = tf.matmul(tf.reshape(states, [-1, self._width]), table, transpose_b=True)
        rows = tf.cast(rows, tf.float32)
        if self._has_output_bias:
            rows = tf.nn.bias_add(rows, tf.convert_to_tensor(self.output_bias))
        return with_last_size(rows, states, self._feature.size)

    def loss(
        self,
        states: Tensor,
        ids: Tensor,
        smoothing: float,
        context: ForwardContext,
        r_drop: float = 0.0,
    ) -> tuple[Tensor, Tensor]:
        """Return the smoothed and the plain cross-entropy, summed over the real tokens.

        Unless shapes are fixed, the padding is left out before the costly output layer, and so are
        the ids outside the context's `softmax_sample`.
        """
        states, ids = tf.reshape(states, [-1, self._width]), tf.reshape(ids, [-1])
        if not context.fixed_shapes:
            real = tf.where(self.mask(ids))
            states, ids = tf.gather_nd(states, real), tf.gather_nd(ids, real)
        states = tf.cast(states, self.product_dtype or states.dtype)
        if self.few_kernels and states.dtype == tf.bfloat16:
            passes = 2 if r_drop else 1  # each is padded, so that twins stay half the rows apart
            states, ids = (
                tf.concat([padded_to_blocks(each, padding) for each in tf.split(rows, passes)], 0)
                for rows, padding in ((states, 0), (ids, self._feature.padding))
            )
        table = tf.convert_to_tensor(self.output_table)
        weights = tf.cast(self.mask(ids), tf.float32)
        bias = tf.convert_to_tensor(self.output_bias) if self._has_output_bias else None
        if context.softmax_sample and not context.fixed_shapes:
            chosen, ids, correction = _draw_ids(ids, context.softmax_sample, context)
            table = tf.gather(table, chosen)
            bias = correction if bias is None else correction + tf.gather(bias, chosen)
        table = tf.cast(table, states.dtype)
        return output_loss(states, table, ids, weights, smoothing, r_drop, bias)


def _draw_ids(
    labels: Tensor, sample: SoftmaxSample, context: ForwardContext
) -> tuple[Tensor, Tensor, Tensor]:
    """Return the ids of one softmax, the labels' places among them, and what their logits gain."""
    size = len(sample.is_used)
    is_label = tf.math.unsorted_segment_sum(tf.ones_like(labels), labels, size) > 0
    is_certain = is_label | tf.constant(sample.is_used)
    is_chosen = is_certain | (context.uniform([size]) < sample.share)
    chosen = tf.where(is_chosen)[:, 0]
    places = tf.cumsum(tf.cast(is_chosen, tf.int32), exclusive=True)
    correction = tf.where(tf.gather(is_certain, chosen), 0.0, -math.log(sample.share))
    return chosen, tf.gather(places, labels), correction

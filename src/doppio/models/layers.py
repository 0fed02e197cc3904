"""Small layers. Weights are float32; each computes in its input's type."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from doppio.config.bodies.transformer import NORM_EPSILON, SinusoidSpacing
from doppio.models.cpu_products import plain_product, plain_product_and_gradient, product_in_blocks
from doppio.models.positions import sinusoid_rates
from doppio.runtime.backend import Tensor, keras, tf

_SMALL_KERNEL = 256 * 512  # in weights; for a larger one, oneDNN's speed repays its compiling


class Layer(keras.layers.Layer):  # type: ignore[misc]
    """The base class of Doppio's layers.

    Their sizes come from settings, so `build` needs no shape and builds the sublayers in turn.
    """

    def __init__(self, name: str) -> None:
        super().__init__(name=name, autocast=False)
        self.product_dtype: str | None = None  # for large matrix products, if not the input's
        self.few_kernels = False  # whether training spares oneDNN's memory; see cpu_products

    def build(self, input_shape: Any = None) -> None:
        for layer in self._layers:
            if not layer.built:
                layer.build(None)

    def activations(self, length: int) -> int:
        """Estimate how many numbers training holds for one position of a sequence this long."""
        return sum(layer.activations(length) for layer in self._layers)

    def small_product(self, a: Tensor, b: Tensor, transpose_b: bool = False) -> Tensor:
        """Return the matrix product. A CPU makes it without oneDNN, where that saves memory."""
        if a.dtype != tf.float32 or tf.config.get_visible_devices("GPU"):
            return tf.matmul(a, b, transpose_b=transpose_b)
        if not self.product_dtype:  # outside of training
            return plain_product(a, b, transpose_b=transpose_b)
        if self.few_kernels and len(a.shape) > 2:  # two float32 matrices need no kernel
            return plain_product_and_gradient(a, b, transpose_b)
        return tf.matmul(a, b, transpose_b=transpose_b)


def with_last_size(x: Tensor, like: Tensor, size: int) -> Tensor:
    """Reshape `x` to the leading dimensions of `like`, and a last one of `size`."""
    shaped = tf.reshape(x, tf.concat([tf.shape(like)[:-1], [size]], 0))
    return tf.ensure_shape(shaped, [*like.shape[:-1], size])


class Linear(Layer):
    """A dense layer, from [..., inputs] to [..., outputs]."""

    def __init__(self, inputs: int, outputs: int, name: str, has_bias: bool = True) -> None:
        super().__init__(name)
        self._shape, self._has_bias = (inputs, outputs), has_bias

    def build(self, input_shape: Any = None) -> None:
        self.kernel = self.add_weight(self._shape, "glorot_uniform", name="kernel")
        if self._has_bias:
            self.bias = self.add_weight(self._shape[1:], "zeros", name="bias")

    def activations(self, length: int) -> int:
        return 2 * self._shape[1]  # the result, and what an activation or dropout makes of it

    def call(self, x: Tensor) -> Tensor:
        # One matrix product over all positions; a batched one has a much slower gradient.
        dtype = self.product_dtype or x.dtype
        rows = tf.reshape(tf.cast(x, dtype), [-1, self._shape[0]])
        multiply: Callable[[Tensor, Tensor], Tensor]
        multiply = self.small_product if math.prod(self._shape) <= _SMALL_KERNEL else tf.matmul
        if self.few_kernels and dtype == "bfloat16":
            multiply = product_in_blocks
        rows = tf.cast(multiply(rows, tf.cast(self.kernel, dtype)), x.dtype)
        if self._has_bias:
            rows = tf.nn.bias_add(rows, tf.cast(self.bias, x.dtype))
        return with_last_size(rows, x, self._shape[1])


class LayerNorm(Layer):
    """Normalises each vector in float32, and applies a learnt scale and bias.

    With `rms` it is RMS norm (Zhang and Sennrich, 2019), which keeps the mean and has no bias.
    """

    def __init__(
        self, width: int, name: str, epsilon: float = NORM_EPSILON, rms: bool = False
    ) -> None:
        super().__init__(name)
        self._width, self._epsilon, self._rms = width, epsilon, rms

    def build(self, input_shape: Any = None) -> None:
        self.scale = self.add_weight((self._width,), "ones", name="scale")
        if not self._rms:
            self.bias = self.add_weight((self._width,), "zeros", name="bias")

    def activations(self, length: int) -> int:
        return 3 * self._width

    def call(self, x: Tensor) -> Tensor:
        rows = tf.cast(tf.reshape(x, [-1, self._width]), tf.float32)
        rows = _normalize(rows, self._epsilon, centers=not self._rms) * self.scale
        if not self._rms:
            rows = tf.nn.bias_add(rows, tf.convert_to_tensor(self.bias))
        return with_last_size(tf.cast(rows, x.dtype), x, self._width)


def _normalize(rows: Tensor, epsilon: float, centers: bool) -> Tensor:
    """Scale each row to a mean square of 1, after subtracting its mean if `centers`.

    The closed-form gradient makes fewer passes over memory than the automatic one.
    """

    def centered(x: Tensor) -> Tensor:
        return x - tf.reduce_mean(x, 1, keepdims=True) if centers else x

    @tf.custom_gradient  # type: ignore[untyped-decorator]
    def normalize(rows: Tensor) -> tuple[Tensor, Callable[[Tensor], Tensor]]:
        rows = centered(rows)
        factor = tf.math.rsqrt(tf.reduce_mean(tf.square(rows), 1, keepdims=True) + epsilon)
        result = rows * factor

        def gradient(upstream: Tensor) -> Tensor:
            along = tf.reduce_mean(upstream * result, 1, keepdims=True)
            return (centered(upstream) - result * along) * factor

        return result, gradient

    return normalize(rows)


def sinusoids(
    positions: Tensor, width: int, dtype: Any, spacing: SinusoidSpacing = "inclusive"
) -> Tensor:
    """Return the encodings [length, width] of positions [length]: all sines, then all cosines.

    They are computed in the graph, so there is no longest position.
    """
    angles = tf.cast(positions, tf.float32)[:, None] * sinusoid_rates(width, spacing)
    return tf.cast(tf.concat([tf.sin(angles), tf.cos(angles)], 1), dtype)

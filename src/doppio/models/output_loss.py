"""The output layer and its label-smoothed cross-entropy, as one operation.

The [tokens, vocabulary] tensors are a large part of a small model's work. Here the forward pass
makes the logits and one softmax, and the backward pass makes no such tensor at all: the
one-hot and uniform parts of the target are applied to the small factors instead.
"""

from __future__ import annotations

from collections.abc import Callable

from doppio.backend import Tensor, tf


def output_loss(
    states: Tensor, table: Tensor, labels: Tensor, weights: Tensor, smoothing: float
) -> tuple[Tensor, Tensor]:
    """Return the weighted sums of the smoothed loss and, with no gradient, of the plain one.

    states: [tokens, width]; table: [vocabulary, width]; labels and weights: [tokens].
    """
    size = table.shape[0]

    @tf.custom_gradient  # type: ignore[untyped-decorator]
    def loss(
        states: Tensor, table: Tensor
    ) -> tuple[tuple[Tensor, Tensor], Callable[[Tensor, Tensor], tuple[Tensor, Tensor]]]:
        logits = tf.cast(tf.matmul(states, table, transpose_b=True), tf.float32)
        peak = tf.reduce_max(logits, 1, keepdims=True)
        unnormalized = tf.exp(logits - peak)
        total = tf.reduce_sum(unnormalized, 1, keepdims=True)
        log_total = (peak + tf.math.log(total))[:, 0]

        states32, table32 = tf.cast(states, tf.float32), tf.cast(table, tf.float32)
        right = tf.gather(table32, labels)
        # The rows of the table, averaged under the smoothed target.
        wanted = (1 - smoothing) * right + smoothing * tf.reduce_mean(table32, 0)
        smoothed, plain = (
            tf.reduce_sum(weights * (log_total - tf.reduce_sum(states32 * rows, 1)))
            for rows in (wanted, right)
        )

        def gradient(upstream: Tensor, _: Tensor) -> tuple[Tensor, Tensor]:
            scale = (upstream * weights)[:, None]
            scaled = states32 * scale
            if states.dtype == tf.float32:  # dividing the small factors saves a pass
                mass, divisor = unnormalized, total
            else:  # but float16 sums could overflow that way
                mass, divisor = tf.cast(unnormalized / total, states.dtype), 1.0
            expected = tf.cast(mass @ table, tf.float32) / divisor
            pushed = tf.matmul(mass, tf.cast(scaled / divisor, states.dtype), transpose_a=True)
            pulled = (1 - smoothing) * tf.math.unsorted_segment_sum(scaled, labels, size)
            pulled += smoothing / size * tf.reduce_sum(scaled, 0)
            return (
                tf.cast(scale * (expected - wanted), states.dtype),
                tf.cast(tf.cast(pushed, tf.float32) - pulled, table.dtype),
            )

        return (smoothed, plain), gradient

    smoothed, plain = loss(states, table)
    return smoothed, tf.stop_gradient(plain)

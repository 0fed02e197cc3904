"""Dropout as a function of (seed, step), so that a resumed run draws the same masks."""

from __future__ import annotations

from doppio.backend import Tensor, tf


class Dropout:
    """Made anew for each forward pass. Without a seed it does nothing."""

    def __init__(self, seed: Tensor | None = None) -> None:
        """`seed`: two int64, the run's seed and the step."""
        self._seed = seed
        self._calls = 0

    def __call__(self, x: Tensor, rate: float) -> Tensor:
        if self._seed is None or not rate:
            return x
        self._calls += 1
        # Philox's key and counter are given directly. XLA keeps only 32 bits of each half of a
        # seed for tf.random.stateless_uniform, so all layers and micro-batches would share a mask.
        seed = tf.bitcast(self._seed + tf.constant([self._calls << 32, 0], tf.int64), tf.uint64)
        # Random numbers are the costly part, so each one serves two elements.
        size = tf.size(x)
        words = tf.raw_ops.StatelessRandomUniformFullIntV2(
            shape=[(size + 1) // 2],
            key=seed[:1],
            counter=tf.stack([tf.zeros([], tf.uint64), seed[1]]),  # the draws count in the first
            alg=tf.random.Algorithm.PHILOX.value,
            dtype=tf.int32,
        )
        draws = tf.reshape(tf.reshape(tf.bitcast(words, tf.int16), [-1])[:size], tf.shape(x))
        kept = draws >= tf.constant(min(round(rate * 65536), 65535) - 32768, tf.int16)
        return x * (tf.cast(kept, x.dtype) * (1 / (1 - rate)))

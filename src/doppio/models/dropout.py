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
        seed = self._seed + tf.constant([self._calls << 32, 0], tf.int64)
        # Random numbers are the costly part, so each one serves two elements.
        size = tf.size(x)
        words = tf.random.stateless_uniform([(size + 1) // 2], seed, None, None, tf.int32)
        draws = tf.reshape(tf.reshape(tf.bitcast(words, tf.int16), [-1])[:size], tf.shape(x))
        kept = draws >= tf.constant(min(round(rate * 65536), 65535) - 32768, tf.int16)
        return x * (tf.cast(kept, x.dtype) * (1 / (1 - rate)))

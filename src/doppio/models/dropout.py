"""Dropout as a function of (seed, step), so that a resumed run draws the same masks."""

from __future__ import annotations

from doppio.backend import Tensor, tf

_MIXING_KEY = 0x02461E29_3EC8F720  # TensorFlow's own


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
        words = _random_words((size + 1) // 2, seed)
        draws = tf.reshape(tf.reshape(tf.bitcast(words, tf.int16), [-1])[:size], tf.shape(x))
        kept = draws >= tf.constant(min(round(rate * 65536), 65535) - 32768, tf.int16)
        return x * (tf.cast(kept, x.dtype) * (1 / (1 - rate)))


def _random_words(count: Tensor, seed: Tensor) -> Tensor:
    """What tf.random.stateless_uniform gives without XLA.

    Under XLA that keeps only 32 bits of each half of the seed, so all layers and micro-batches
    would share one mask.
    """

    def philox(count: Tensor, key: Tensor, counter: Tensor) -> Tensor:
        return tf.raw_ops.StatelessRandomUniformFullIntV2(
            shape=[count],
            key=key,
            counter=counter,
            alg=tf.random.Algorithm.PHILOX.value,
            dtype=tf.int32,
        )

    mixed = philox(4, tf.constant([_MIXING_KEY], tf.uint64), tf.bitcast(seed, tf.uint64))
    halves = tf.bitcast(tf.reshape(mixed, [2, 2]), tf.uint64)
    return philox(count, halves[:1], tf.stack([tf.zeros([], tf.uint64), halves[1]]))

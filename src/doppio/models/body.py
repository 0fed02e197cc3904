"""What a body must do, and the way of decoding that every body gets for free."""

from __future__ import annotations

from typing import Any, TypeAlias

from doppio.backend import Tensor, tf
from doppio.models.dropout import Dropout
from doppio.models.layers import Layer

# Nested tensors. A memory has one row per sentence. A cache has one per hypothesis, with each
# sentence's hypotheses together.
Memory: TypeAlias = Any
Cache: TypeAlias = Any


class Body(Layer):
    """Implement `encode` and `decode`; override `start` and `step` to decode faster."""

    def encode(self, inputs: Tensor, mask: Tensor, dropout: Dropout) -> Memory:
        """inputs: [batch, length, width]; mask: [batch, length], true where real."""
        raise NotImplementedError

    def decode(self, memory: Memory, previous: Tensor, dropout: Dropout) -> Tensor:
        """previous: [batch, length, width], the targets shifted right. Returns that shape."""
        raise NotImplementedError

    def start(self, memory: Memory, previous: Tensor) -> tuple[Memory, Cache]:
        """The state before the first step. previous: [batch, beam, width], for shape and type."""
        return memory, tf.reshape(previous, [-1, 1, previous.shape[-1]])[:, :0]

    def step(
        self, memory: Memory, cache: Cache, previous: Tensor, position: Tensor
    ) -> tuple[Tensor, Cache]:
        """One position of `decode`. previous and the result: [batch, beam, width]."""
        beam = tf.shape(previous)[1]
        prefix = tf.concat([cache, tf.reshape(previous, [-1, 1, previous.shape[-1]])], 1)
        tiled = tf.nest.map_structure(lambda rows: tf.repeat(rows, beam, axis=0), memory)
        last = self.decode(tiled, prefix, Dropout())[:, -1]
        return tf.ensure_shape(tf.reshape(last, tf.shape(previous)), previous.shape), prefix

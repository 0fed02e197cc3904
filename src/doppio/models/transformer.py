"""The Transformer of Vaswani et al. (2017), with the norm before or after each sublayer."""

from __future__ import annotations

from doppio.backend import Tensor, tf
from doppio.models.attention import Attention, causal_bias, padding_bias
from doppio.models.body import Body, Cache, Memory
from doppio.models.dropout import Dropout
from doppio.models.layers import Layer, LayerNorm, Linear, sinusoids
from doppio.schema import TransformerSettings

KeysAndValues = tuple[Tensor, Tensor]


class Block(Layer):
    """One layer of the encoder or, with attention to the source, of the decoder."""

    def __init__(self, settings: TransformerSettings, sees_source: bool, name: str) -> None:
        super().__init__(name)
        self._settings = settings
        width, heads, rate = settings.width, settings.heads, settings.attention_dropout
        self.self_norm = LayerNorm(width, "self_norm")
        self.self_attention = Attention(width, heads, rate, "self_attention")
        if sees_source:
            self.source_norm = LayerNorm(width, "source_norm")
            self.source_attention = Attention(width, heads, rate, "source_attention")
        self.feed_forward_norm = LayerNorm(width, "feed_forward_norm")
        self.expand = Linear(width, settings.feed_forward, "expand")
        self.contract = Linear(settings.feed_forward, width, "contract")

    def attend_to_self(
        self, x: Tensor, bias: Tensor | None, dropout: Dropout, past: KeysAndValues | None = None
    ) -> tuple[Tensor, KeysAndValues]:
        entering = self._enter(self.self_norm, x)
        keys, values = self.self_attention.keys_and_values(entering)
        if past is not None:
            keys, values = tf.concat([past[0], keys], 2), tf.concat([past[1], values], 2)
        update = self.self_attention(entering, keys, values, bias=bias, dropout=dropout)
        return self._leave(self.self_norm, x, update, dropout), (keys, values)

    def attend_to_source(
        self, x: Tensor, source: KeysAndValues, bias: Tensor, dropout: Dropout
    ) -> Tensor:
        entering = self._enter(self.source_norm, x)
        update = self.source_attention(entering, *source, bias=bias, dropout=dropout)
        return self._leave(self.source_norm, x, update, dropout)

    def feed_forward(self, x: Tensor, dropout: Dropout) -> Tensor:
        hidden = tf.nn.relu(self.expand(self._enter(self.feed_forward_norm, x)))
        update = self.contract(dropout(hidden, self._settings.activation_dropout))
        return self._leave(self.feed_forward_norm, x, update, dropout)

    def _enter(self, norm: LayerNorm, x: Tensor) -> Tensor:
        return norm(x) if self._settings.norm == "pre" else x

    def _leave(self, norm: LayerNorm, x: Tensor, update: Tensor, dropout: Dropout) -> Tensor:
        x = x + dropout(update, self._settings.dropout)
        return x if self._settings.norm == "pre" else norm(x)


class TransformerBody(Body):
    def __init__(self, settings: TransformerSettings, name: str) -> None:
        super().__init__(name)
        self._settings = settings
        self.encoder = [
            Block(settings, False, f"encoder_{i}") for i in range(settings.encoder_layers)
        ]
        self.decoder = [
            Block(settings, True, f"decoder_{i}") for i in range(settings.decoder_layers)
        ]
        pre_norm = settings.norm == "pre"
        self.encoder_norm = LayerNorm(settings.width, "encoder_norm") if pre_norm else tf.identity
        self.decoder_norm = LayerNorm(settings.width, "decoder_norm") if pre_norm else tf.identity

    def encode(self, inputs: Tensor, mask: Tensor, dropout: Dropout) -> Memory:
        bias = padding_bias(mask)
        x = self._add_positions(inputs, tf.range(tf.shape(inputs)[1]), dropout)
        for block in self.encoder:
            x, _ = block.attend_to_self(x, bias, dropout)
            x = block.feed_forward(x, dropout)
        x = self.encoder_norm(x)
        sources = [block.source_attention.keys_and_values(x) for block in self.decoder]
        return {"bias": bias, "sources": sources}

    def decode(self, memory: Memory, previous: Tensor, dropout: Dropout) -> Tensor:
        length = tf.shape(previous)[1]
        bias = causal_bias(length)
        x = self._add_positions(previous, tf.range(length), dropout)
        for block, source in zip(self.decoder, memory["sources"], strict=True):
            x, _ = block.attend_to_self(x, bias, dropout)
            x = block.attend_to_source(x, source, memory["bias"], dropout)
            x = block.feed_forward(x, dropout)
        return self.decoder_norm(x)

    def start(self, memory: Memory, previous: Tensor) -> tuple[Memory, Cache]:
        rows, heads = tf.shape(previous)[0] * tf.shape(previous)[1], self._settings.heads
        nothing = tf.zeros([rows, heads, 0, self._settings.width // heads], previous.dtype)
        return memory, [(nothing, nothing) for _ in self.decoder]

    def step(
        self, memory: Memory, cache: Cache, previous: Tensor, position: Tensor
    ) -> tuple[Tensor, Cache]:
        off, width = Dropout(), self._settings.width
        by_sentence = [-1, tf.shape(previous)[1], width]
        x = self._add_positions(previous, position[None], off)
        extended = []
        for block, source, past in zip(self.decoder, memory["sources"], cache, strict=True):
            x, past = block.attend_to_self(tf.reshape(x, [-1, 1, width]), None, off, past)
            extended.append(past)
            # A sentence's hypotheses query its source together, so the source is never tiled.
            x = block.attend_to_source(tf.reshape(x, by_sentence), source, memory["bias"], off)
            x = block.feed_forward(x, off)
        return self.decoder_norm(x), extended

    def _add_positions(self, x: Tensor, positions: Tensor, dropout: Dropout) -> Tensor:
        x = x + sinusoids(positions, self._settings.width, x.dtype)
        return dropout(x, self._settings.dropout)

"""Batched beam search, traced once. Each sentence is searched as if it were alone.

At each step the best 2 * beam extensions of a sentence's hypotheses are looked at (one, when
beam is 1, which makes the search greedy). Those that end compete to be the result, by
log-probability / ((5 + length) / 6) ** alpha; the best `beam` others go on. A sentence leaves
the batch once no hypothesis can overtake its result.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from doppio.backend import Tensor, tf
from doppio.models.body import Cache, Memory
from doppio.models.model import SequenceModel

_IMPOSSIBLE = -1e30


class Hypothesis(NamedTuple):
    ids: list[int]  # without the end symbol
    score: float


class _Active(NamedTuple):
    """One row for each sentence that is still searched."""

    sentence: Tensor  # [rows], its index in the batch
    limit: Tensor  # [rows], its most tokens, the end symbol included
    ids: Tensor  # [rows, beam, 1 + position], led by a dummy
    log_probability: Tensor  # [rows, beam]
    memory: Memory


class _Results(NamedTuple):
    ids: Tensor  # [batch, position]
    score: Tensor  # [batch]


class BeamSearch:
    def __init__(self, model: SequenceModel) -> None:
        self._model = model
        self._targets = model.problem.targets
        specs = [([None, None], tf.int32), ([None], tf.int32), ([], tf.int32), ([], tf.float32)]
        self.traced = tf.function(
            self._search, input_signature=[tf.TensorSpec(*spec) for spec in specs], autograph=False
        )

    def __call__(
        self, inputs: Sequence[Sequence[int]], limits: Sequence[int], beam: int, alpha: float
    ) -> list[Hypothesis]:
        """Each result has at least one token, and fewer than its limit, which is 2 or more."""
        shape = len(inputs), max(map(len, inputs))
        padded = np.full(shape, self._model.problem.inputs.pad_id, np.int32)
        for row, ids in zip(padded, inputs, strict=True):
            row[: len(ids)] = ids
        results = self.traced(padded, np.array(limits, np.int32), beam, float(alpha))
        eos = self._targets.eos_id
        return [
            Hypothesis(ids[: [*ids, eos].index(eos)], float(score))
            for ids, score in zip(results.ids.numpy().tolist(), results.score.numpy(), strict=True)
        ]

    def _search(self, inputs: Tensor, limits: Tensor, beam: Tensor, alpha: Tensor) -> _Results:
        batch = tf.shape(inputs)[0]
        memory, cache = self._model.start(inputs, beam)
        only_first = tf.one_hot(tf.zeros([batch], tf.int32), beam, 0.0, _IMPOSSIBLE)
        active = _Active(
            tf.range(batch), limits, tf.zeros([batch, beam, 1], tf.int32), only_first, memory
        )
        results = _Results(tf.zeros([batch, 0], tf.int32), tf.fill([batch], _IMPOSSIBLE))
        state = (tf.constant(0), active, cache, results)
        *_, final = tf.while_loop(
            lambda _position, active, *_: tf.size(active.sentence) > 0,
            partial(self._step, beam=beam, alpha=alpha),
            state,
            shape_invariants=tf.nest.map_structure(_any_size, state),
        )
        return _Results(*final)

    def _step(
        self,
        position: Tensor,
        active: _Active,
        cache: Cache,
        results: _Results,
        beam: Tensor,
        alpha: Tensor,
    ) -> tuple[Tensor, _Active, Cache, _Results]:
        def penalty(length: Tensor) -> Tensor:
            return ((5 + tf.cast(length, tf.float32)) / 6) ** alpha

        logits, cache = self._model.step(active.memory, cache, active.ids[:, :, -1], position)
        totals, parents, tokens = self._candidates(logits, active, position, beam)
        ids = tf.concat([tf.gather(active.ids, parents, batch_dims=1), tokens[:, :, None]], 2)
        ends = tf.equal(tokens, self._targets.eos_id)

        scores = tf.where(ends, totals / penalty(position + 1), _IMPOSSIBLE)
        results = _keep_better(results, active.sentence, ids[:, :, 1:], scores)

        log_probability, chosen = tf.math.top_k(tf.where(ends, _IMPOSSIBLE, totals), beam)
        # Log-probabilities only fall, so nothing can score above this.
        reachable = log_probability[:, 0] / penalty(active.limit)
        goes_on = (reachable > tf.gather(results.score, active.sentence)) & (
            position + 1 < active.limit
        )
        rows = tf.cast(tf.where(goes_on)[:, 0], tf.int32)
        parents = tf.gather(tf.gather(parents, chosen, batch_dims=1), rows)
        cache = _gather(cache, tf.reshape(rows[:, None] * beam + parents, [-1]))
        active = active._replace(
            ids=tf.gather(ids, chosen, batch_dims=1), log_probability=log_probability
        )
        active = tf.cond(tf.reduce_all(goes_on), lambda: active, lambda: _gather(active, rows))
        return position + 1, active, cache, results

    def _candidates(
        self, logits: Tensor, active: _Active, position: Tensor, beam: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The best extensions: total log-probability, parent and token, each [rows, count]."""
        size, eos = self._targets.size, self._targets.eos_id
        vocabulary = tf.range(size)
        is_end = tf.equal(vocabulary, eos)
        at_limit = tf.equal(position + 1, active.limit)[:, None]
        banned = tf.equal(vocabulary, self._targets.pad_id) | (is_end & tf.equal(position, 0))
        banned = tf.where(banned | (at_limit & ~is_end), _IMPOSSIBLE, 0.0)[:, None, :]

        totals = tf.nn.log_softmax(logits) + banned + active.log_probability[:, :, None]
        count = tf.where(beam > 1, 2 * beam, 1)
        totals, index = tf.math.top_k(tf.reshape(totals, [-1, beam * size]), count)
        return totals, index // size, index % size


def _keep_better(results: _Results, sentence: Tensor, ids: Tensor, scores: Tensor) -> _Results:
    best, score = tf.argmax(scores, 1), tf.reduce_max(scores, 1)
    better = tf.where(score > tf.gather(results.score, sentence))[:, 0]
    where = tf.gather(sentence, better)[:, None]
    return _Results(
        tf.tensor_scatter_nd_update(
            tf.pad(results.ids, [[0, 0], [0, 1]]),
            where,
            tf.gather(tf.gather(ids, best, batch_dims=1), better),
        ),
        tf.tensor_scatter_nd_update(results.score, where, tf.gather(score, better)),
    )


def _gather(tensors: Any, rows: Tensor) -> Any:
    return tf.nest.map_structure(lambda tensor: tf.gather(tensor, rows), tensors)


def _any_size(tensor: Tensor) -> Any:
    """Rows and lengths change from step to step; only a float tensor's last size is kept."""
    shape = [None] * tensor.shape.rank
    if tensor.dtype.is_floating and len(shape) > 2:
        shape[-1] = tensor.shape[-1]
    return tf.TensorShape(shape)

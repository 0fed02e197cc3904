"""One update, on any number of devices.

Every worker makes the same batch. Its rows are dealt to the replicas, and each replica's share
is cut into as many micro-batches as memory demands. The gradients are sums over tokens, so
they add up to the whole batch's however it was cut.
"""

from __future__ import annotations

import logging
import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from doppio.backend import Tensor, tf
from doppio.errors import DoppioError
from doppio.models.dropout import Dropout
from doppio.models.model import SequenceModel
from doppio.records.batches import Batch
from doppio.settings import Settings
from doppio.train.device import Device
from doppio.train.optimizer import Optimizer

log = logging.getLogger(__name__)

_IDS, _SEED = tf.TensorSpec([None, None], tf.int32), tf.TensorSpec([2], tf.int64)
_NUMBER, _VECTOR = tf.TensorSpec([], tf.float32), tf.TensorSpec([None], tf.float32)
Result = TypeVar("Result")


class Update(NamedTuple):
    loss: (
        float | None
    )  # summed cross-entropy; None if a gradient was not finite and nothing changed
    votes: list[float]  # each summed over the workers


class Stepper:
    """Each function is traced once for all shapes. XLA then compiles once per shape."""

    def __init__(self, model: SequenceModel, settings: Settings, device: Device, worker: int = 0):
        """Make it, and the model, in the strategy's scope. `worker` counts from 0."""
        self._model, self._settings, self._xla = model, settings.training, device.xla
        self._strategy = tf.distribute.get_strategy()
        self._weights = model.named_weights()
        self.optimizer = Optimizer(self._weights, settings.training)

        self.replicas: int = self._strategy.num_replicas_in_sync
        local = len(self._strategy.extended.worker_devices) if self.replicas > 1 else 1
        self._own_replicas = range(worker * local, (worker + 1) * local)
        most_tokens = settings.running.micro_batch_tokens or math.inf
        self._cuts = max(1, math.ceil(self._settings.batch_tokens / self.replicas / most_tokens))

        def traced(function: Callable[..., Any], *signature: Any, xla: bool = False) -> Any:
            return tf.function(function, signature, autograph=False, jit_compile=xla)

        self._replica_gradient = self._loss_and_gradient
        if device.xla:
            self._replica_gradient = tf.function(
                self._loss_and_gradient, autograph=False, jit_compile=True
            )
        self.traced_gradients = traced(self._gradients, [(_IDS, _IDS, _SEED)] * local, _NUMBER)
        self._traced_apply = traced(self._apply, [_VECTOR] * local, _VECTOR, _NUMBER, _NUMBER)
        self._traced_loss = traced(self._plain_loss, _IDS, _IDS, xla=device.xla)

    def update(
        self,
        batch: Batch,
        step: int,
        share: float,
        loss_scale: float,
        votes: Callable[[], Sequence[float]],
    ) -> Update:
        """`votes` travel with the gradient, which lets the workers agree on when to stop."""
        sums = self._fitting_memory(batch, lambda: self._summed_gradients(batch, step, loss_scale))
        loss, finite, totals = self._traced_apply(
            sums, tf.constant(votes(), tf.float32), share, loss_scale
        )
        return Update(float(loss) if finite else None, totals.numpy().tolist())

    def cross_entropy(self, batches: Iterable[Batch]) -> float:
        """Per target token, in nats, with no dropout or smoothing. One device does it all."""
        loss = tokens = 0.0
        for batch in batches:
            loss += self._fitting_memory(batch, partial(self._summed_loss, batch))
            tokens += batch.tokens
        return loss / tokens if tokens else math.nan

    def wait_for_others(self) -> None:
        if self.replicas > len(self._own_replicas):
            ones = self._spread([tf.ones([]) for _ in self._own_replicas])
            self._strategy.reduce("sum", ones, axis=None)

    def _fitting_memory(self, batch: Batch, compute: Callable[[], Result]) -> Result:
        """No other worker is involved in `compute`, so each may cut its share as it needs."""
        while True:
            try:
                return compute()
            except tf.errors.ResourceExhaustedError:
                if self._cuts * self.replicas >= batch.examples:
                    raise DoppioError(
                        f"out of memory, even for one pair of {batch.targets.shape[1]} tokens at "
                        "a time. Give the job more memory, or use a smaller model or max_length."
                    ) from None
                self._cuts *= 2
                log.warning(
                    "out of memory; each update is now made of %d micro-batches", self._cuts
                )

    def _summed_loss(self, batch: Batch) -> float:
        count = self._cuts * self.replicas
        pieces = (self._piece(batch, index, count) for index in range(min(count, batch.examples)))
        return sum(float(self._traced_loss(*piece)) for piece in pieces)

    def _summed_gradients(self, batch: Batch, step: int, loss_scale: float) -> list[Tensor]:
        sums: list[Tensor] = []
        for cut in range(self._cuts):
            indexes = [cut * self.replicas + replica for replica in self._own_replicas]
            if sums and indexes[0] >= batch.examples:
                break
            pieces = [
                (
                    *self._piece(batch, index, self._cuts * self.replicas),
                    tf.constant([self._settings.seed, step + (index << 40)], tf.int64),
                )
                for index in indexes
            ]
            vectors = self.traced_gradients(pieces, loss_scale)
            for replica, total in enumerate(sums):
                with tf.device(total.device):
                    vectors[replica] += total
            sums = vectors
        return sums

    def _piece(self, batch: Batch, index: int, count: int) -> tuple[Tensor, Tensor]:
        """Every `count`th row, padded so that all of a batch's pieces have one shape."""
        rows, problem = math.ceil(len(batch.inputs) / count), self._model.problem
        inputs, targets = (
            np.pad(ids, [(0, rows - len(ids)), (0, 0)], constant_values=feature.pad_id)
            for ids, feature in (
                (batch.inputs[index::count], problem.inputs),
                (batch.targets[index::count], problem.targets),
            )
        )
        return inputs, targets

    def _spread(self, values: Sequence[Any]) -> Any:
        return self._strategy.experimental_distribute_values_from_function(
            lambda context: values[context.replica_id_in_sync_group % len(values)]
        )

    def _plain_loss(self, inputs: Tensor, targets: Tensor) -> Tensor:
        return self._model.summed_loss(inputs, targets, 0.0, Dropout(), self._xla)[1]

    def _gradients(self, pieces: list[tuple[Tensor, ...]], loss_scale: Tensor) -> list[Tensor]:
        vectors = self._strategy.run(self._replica_gradient, (*self._spread(pieces), loss_scale))
        return list(self._strategy.experimental_local_results(vectors))

    def _loss_and_gradient(
        self, inputs: Tensor, targets: Tensor, seed: Tensor, loss_scale: Tensor
    ) -> Tensor:
        """One vector, so that adding and exchanging are one operation each: the loss comes last."""
        with tf.GradientTape() as tape:
            smoothed, plain = self._model.summed_loss(
                inputs, targets, self._settings.label_smoothing, Dropout(seed), self._xla
            )
            # A fixed divisor gives every token the same weight, in a short batch too.
            objective = smoothed * (loss_scale / self._settings.batch_tokens)
        gradients = tape.gradient(objective, list(self._weights.values()))
        return tf.concat([tf.reshape(each, [-1]) for each in (*gradients, plain)], 0)

    def _apply(
        self, vectors: list[Tensor], votes: Tensor, share: Tensor, loss_scale: Tensor
    ) -> tuple[Tensor, ...]:
        ballots = [votes] + [tf.zeros_like(votes)] * (len(vectors) - 1)  # one for each worker
        arguments = self._spread(vectors), self._spread(ballots), share, loss_scale
        results = self._strategy.run(self._replica_apply, arguments)
        return tuple(self._strategy.experimental_local_results(each)[0] for each in results)

    def _replica_apply(
        self, vector: Tensor, votes: Tensor, share: Tensor, loss_scale: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        shapes = [weight.shape for weight in self._weights.values()]
        sizes = [math.prod(shape) for shape in shapes]
        # identity puts them on this replica's device, which the exchange needs to know.
        vector, votes = tf.identity(tf.ensure_shape(vector, [sum(sizes) + 1])), tf.identity(votes)
        vector, votes = (
            tf.distribute.get_replica_context().all_reduce("sum", x) for x in (vector, votes)
        )
        gradient, loss = vector[:-1], vector[-1]
        norm = tf.linalg.global_norm([gradient]) / loss_scale
        finite = tf.math.is_finite(loss + norm)
        factor = 1 / loss_scale
        if self._settings.clip_norm:
            factor /= tf.maximum(1.0, norm / self._settings.clip_norm)

        def apply() -> None:
            parts = map(tf.reshape, tf.split(gradient * factor, sizes), shapes)
            self.optimizer.apply(dict(zip(self._weights, parts, strict=True)), share)

        tf.cond(finite, apply, lambda: None)
        return loss, finite, votes

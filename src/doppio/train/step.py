"""One update, on any number of devices.

Every worker makes the same batch. Its rows are dealt to the replicas, on cards or on cores, and
each replica's share is cut into as many micro-batches as memory demands. The gradients are sums
over tokens, so they add up to the whole batch's however it was cut.
"""

from __future__ import annotations

import logging
import math
import time
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from doppio.errors import OutOfMemoryError
from doppio.gpu.compile_cache import check_for_full_disk
from doppio.models.context import ForwardContext
from doppio.models.modalities.base import spec_of
from doppio.models.model import SequenceModel
from doppio.records.stream import Batch
from doppio.runtime.backend import Tensor, tf
from doppio.train.core_pool import CorePool
from doppio.train.device import Device
from doppio.train.gradient_vector import GradientVector
from doppio.train.method import TrainingMethod
from doppio.train.optimizer import Optimizer

log = logging.getLogger(__name__)

_SEED = tf.TensorSpec([2], tf.int64)
_NUMBER, _VECTOR = tf.TensorSpec([], tf.float32), tf.TensorSpec([None], tf.float32)


class Update(NamedTuple):
    """The outcome of one update."""

    loss: float | None  # summed cross-entropy; None if it was not finite, and nothing changed
    mean_smoothed: float  # per token, less the task's floor, and times its weight
    votes: list[float]  # each summed over the workers


class TrainStep:
    """Computes a model's gradients and applies them, and measures its loss.

    Each function is traced once for all shapes. XLA then compiles once per shape.
    """

    def __init__(
        self, model: SequenceModel, method: TrainingMethod, device: Device, worker: int = 0
    ):
        """Make the optimiser's state and the functions to trace.

        Call this in the strategy's scope, in which the model was made too. `worker` counts from 0.
        """
        self._model, self._method, self._xla = model, method, device.xla
        self._strategy = tf.distribute.get_strategy()
        # Only for training: validation's many shapes would push its kernels out of oneDNN's cache.
        self._products = device.precision, device.few_kernels
        weights = model.named_weights()
        self._cores, cores = CorePool(device.cpu_replicas), device.cpu_replicas
        self.optimizer = Optimizer(
            weights, method.optimizer, method.seed, device.precision, method.frozen_rows, cores
        )
        self._vector = GradientVector(self.optimizer.shapes, cores)
        self._weights = {name: weights[name] for name in self.optimizer.shapes}  # those trained
        self._penalties = method.penalties(model.weight_shapes()) if method.penalties else {}

        devices: int = self._strategy.num_replicas_in_sync
        local = len(self._strategy.extended.worker_devices) if devices > 1 else 1
        self.replicas = devices * cores  # of which one is always 1
        self._own_replicas = range(worker * local * cores, (worker + 1) * local * cores)
        self.cuts = 1  # micro-batches in each replica's share

        def traced(function: Callable[..., Any], *signature: Any, xla: bool = False) -> Any:
            return tf.function(function, signature, autograph=False, jit_compile=xla)

        def sides_of(task: int) -> Iterable[Any]:
            return map(spec_of, model.tasks[task].problem.sides)

        def gradients_of(task: int) -> Any:
            of_replica = partial(self._loss_and_gradient, task=task)
            if device.xla:
                of_replica = tf.function(of_replica, autograph=False, jit_compile=True)
            pieces = [(*sides_of(task), _SEED, _NUMBER)] * local
            return traced(
                lambda *arguments: self._gradients(of_replica, *arguments), pieces, _NUMBER
            )

        def loss_of(task: int) -> Any:
            def loss(inputs: Tensor, targets: Tensor) -> Tensor:
                context = ForwardContext()
                return model.summed_loss(inputs, targets, 0.0, context, device.xla, task)[1]

            return traced(loss, *sides_of(task), xla=device.xla)

        tasks, vectors = range(len(model.tasks)), [_VECTOR] * len(self._own_replicas)
        self.traced_gradients = list(map(gradients_of, tasks))
        self._traced_apply = traced(self._apply, vectors, _VECTOR, _NUMBER, _NUMBER)
        self._traced_losses = list(map(loss_of, tasks))

    def update(
        self,
        batch: Batch,
        step: int,
        share: float,
        loss_scale: float,
        votes: Callable[[], Sequence[float]],
        dropout_share: float = 1.0,
    ) -> Update:
        """Train on one batch, unless its gradient is not finite.

        `share` is that of the peak rate, and `dropout_share` that of the dropout. `step` seeds the
        random draws. What `votes` returns travels with the gradient, which lets the workers agree
        on when to stop.
        """
        weight, scale = 1.0, loss_scale
        if self._method.batch_weights:
            weight = self._method.batch_weights[batch.task]
            scale *= weight * self._method.batch_tokens / batch.tokens
        sums = self._gradients_within_memory(batch, step, dropout_share, scale)
        losses, finite, totals = self._traced_apply(
            sums, tf.constant(votes(), tf.float32), share, loss_scale
        )
        self._model.body.note_updates(step + 1)
        smoothed, plain = losses.numpy().tolist()
        floors = self._method.loss_floors
        mean = weight * (smoothed / batch.tokens - (floors[batch.task] if floors else 0))
        return Update(plain if finite else None, mean, totals.numpy().tolist())

    def trace(self) -> None:
        """Trace the functions that XLA compiles, before any is needed."""
        for function in self.traced_gradients:
            function.get_concrete_function()
        # Kept as they are, since a call from outside the strategy's scope would trace them anew.
        self._traced_losses = [each.get_concrete_function() for each in self._traced_losses]

    def rehearse(self, batch: Batch) -> None:
        """Raise `cuts` until `batch` fits. No weight changes."""
        self._gradients_within_memory(
            batch, 0, 1.0, 1.0, most_cuts=2
        )  # a third needs no more memory

    def seconds_for(self, batch: Batch) -> float:
        """Return how long a batch's gradient takes. No weight changes."""
        began = time.monotonic()
        for vector in self._gradients_within_memory(batch, 0, 1.0, 1.0):
            vector[-1].numpy()  # waits for a GPU
        return time.monotonic() - began

    def cross_entropy(self, batches: Iterable[Batch]) -> float:
        """Return the loss per target token, in nats, with no dropout or smoothing.

        One device does it all. Without any token, the result is NaN.
        """
        loss = tokens = 0.0
        for batch in batches:
            loss += self._summed_loss(batch)
            tokens += batch.tokens
        return loss / tokens if tokens else math.nan

    def exchange(self, number: int) -> list[int]:
        """Wait for all the workers, and return the number of each, the chief's first."""
        local = len(self._own_replicas)
        if self.replicas == local:
            return [number]
        own = [tf.one_hot(replica, self.replicas) * number for replica in self._own_replicas]
        numbers = self._strategy.reduce("sum", self._per_replica(own), axis=None)
        return [round(each) for each in numbers.numpy()[::local].tolist()]

    def _gradients_within_memory(
        self,
        batch: Batch,
        step: int,
        dropout_share: float,
        loss_scale: float,
        most_cuts: int | None = None,
    ) -> list[Tensor]:
        """Return `_summed_gradients`, doubling `cuts` for as long as memory runs out.

        No other worker is involved yet, so each may cut its share as it needs.
        """
        while True:
            try:
                return self._summed_gradients(batch, step, dropout_share, loss_scale, most_cuts)
            except tf.errors.ResourceExhaustedError as error:
                check_for_full_disk(error.message)
                self.cuts = self._double_cuts(self.cuts, batch)
                if most_cuts is None:
                    log.warning(
                        "out of memory; each update is now made of %d micro-batches", self.cuts
                    )

    def _double_cuts(self, cuts: int, batch: Batch) -> int:
        """Return twice `cuts`, or raise OutOfMemoryError if the batch cannot be cut further."""
        if cuts * self.replicas >= len(batch.inputs):
            length = max(batch.inputs.shape[1], batch.targets.shape[1])
            raise OutOfMemoryError(
                f"out of memory, even for one pair of {length} tokens at a time. "
                "Give the job more memory, or use a smaller model or max_length."
            ) from None
        return 2 * cuts

    def _summed_loss(self, batch: Batch) -> float:
        """Return a batch's summed cross-entropy, in as many parts as memory demands."""
        cuts = self.cuts  # a copy, since the dev set must have no say in the weights
        traced = self._traced_losses[batch.task]
        while True:
            count = cuts * self.replicas
            pieces = (
                self._micro_batch(batch, at, count) for at in range(min(count, batch.examples))
            )
            try:
                return sum(self._cores.map(lambda piece: float(traced(*piece)), pieces))
            except tf.errors.ResourceExhaustedError as error:
                check_for_full_disk(error.message)
                cuts = self._double_cuts(cuts, batch)

    def _summed_gradients(
        self,
        batch: Batch,
        step: int,
        dropout_share: float,
        loss_scale: float,
        most_cuts: int | None,
    ) -> list[Tensor]:
        """Return each local replica's gradient vector, summed over its micro-batches.

        `most_cuts`, if given, stops after that many, which is enough to try the memory.
        """

        def on_core(core: int) -> list[Tensor]:
            replicas = self._own_replicas[core :: self._cores.replicas]
            sums: list[Tensor] = []
            for cut in range(self.cuts)[:most_cuts]:
                indexes = [cut * self.replicas + replica for replica in replicas]
                if sums and indexes[0] >= batch.examples:
                    break
                pieces = [
                    (
                        *self._micro_batch(batch, index, self.cuts * self.replicas),
                        tf.constant([self._method.seed, step + (index << 40)], tf.int64),
                        tf.constant(dropout_share, tf.float32),
                    )
                    for index in indexes
                ]
                vectors = self.traced_gradients[batch.task](pieces, loss_scale)
                sums = list(map(_add, sums, vectors)) if sums else vectors
                del vectors  # as large as the weights
            return sums

        return list(chain.from_iterable(self._cores.map(on_core, range(self._cores.replicas))))

    def _micro_batch(self, batch: Batch, index: int, count: int) -> tuple[Tensor, Tensor]:
        """Return every `count`th row from `index` on, padded so that all such have one shape."""
        rows, problem = math.ceil(len(batch.inputs) / count), self._model.tasks[batch.task].problem
        tables = batch.inputs[index::count], batch.targets[index::count]
        inputs, targets = (
            np.concatenate([t, np.full((rows - len(t), *t.shape[1:]), side.padding, t.dtype)])
            for t, side in zip(tables, problem.sides, strict=True)
        )
        return inputs, targets

    def _per_replica(self, values: Sequence[Any]) -> Any:
        """Deal `values` to the local replicas, one each."""
        return self._strategy.experimental_distribute_values_from_function(
            lambda context: values[context.replica_id_in_sync_group % len(values)]
        )

    def _gradients(
        self, of_replica: Any, pieces: list[tuple[Tensor, ...]], loss_scale: Tensor
    ) -> list[Tensor]:
        """Run `of_replica` on each local replica's micro-batch, and return their vectors."""
        # Given a compiled function itself, a strategy on CPUs compiles all the replicas into one,
        # which cannot run. In a plain one, they take the path that GPUs do.
        vectors = self._strategy.run(partial(of_replica), (*self._per_replica(pieces), loss_scale))
        return list(self._strategy.experimental_local_results(vectors))

    def _loss_and_gradient(
        self,
        inputs: Tensor,
        targets: Tensor,
        seed: Tensor,
        dropout_share: Tensor,
        loss_scale: Tensor,
        task: int = 0,
    ) -> Tensor:
        """Return a micro-batch's gradients, then its smoothed and plain loss, as one vector."""
        with tf.GradientTape() as tape, self._model.multiplying_in(*self._products):
            smoothing, r_drop = self._method.smoothing[task], self._method.r_drop
            context = ForwardContext(seed, dropout_share)
            context.softmax_sample = self._method.softmax_sample
            smoothed, plain = self._model.summed_loss(
                inputs, targets, smoothing, context, self._xla, task, r_drop, self._method.own_loss
            )
            objective = smoothed * (loss_scale / self._method.batch_tokens)
        found = tape.gradient(objective, [weight.value for weight in self._weights.values()])
        gradients = map(self._of_trained_rows, self._weights, found)
        return self._vector.join([*gradients, smoothed, plain])

    def _of_trained_rows(self, name: str, gradient: Tensor | None) -> Tensor:
        """Return a weight's gradient without its frozen rows."""
        shape, first = self.optimizer.shapes[name], self._method.frozen_rows.get(name)
        if gradient is None:  # the weight is another task's
            return tf.zeros(shape)
        if not first:
            return gradient
        if isinstance(gradient, tf.IndexedSlices):  # the whole table's is never made
            rows = tf.maximum(gradient.indices - first, -1)  # which the sum leaves out
            return tf.math.unsorted_segment_sum(gradient.values, rows, shape[0])
        return gradient[first:]

    def _apply(
        self, vectors: list[Tensor], votes: Tensor, share: Tensor, loss_scale: Tensor
    ) -> tuple[Tensor, ...]:
        """Run `_replica_apply` on every device, and return its results, which are all alike."""
        cores = self._cores.replicas
        of_devices = [vectors[at : at + cores] for at in range(0, len(vectors), cores)]
        ballots = [votes] + [tf.zeros_like(votes)] * (len(of_devices) - 1)  # one for each worker
        arguments = self._per_replica(of_devices), self._per_replica(ballots), share, loss_scale
        results = self._strategy.run(self._replica_apply, arguments)
        return tuple(self._strategy.experimental_local_results(each)[0] for each in results)

    def _replica_apply(
        self, vectors: list[Tensor], votes: Tensor, share: Tensor, loss_scale: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Sum the vectors over all replicas, clip the gradient, and apply it if it is finite.

        Returns the two losses, whether it was finite, and the summed votes.
        """
        # identity puts them on this replica's device, which the exchange needs to know.
        *vectors, votes = (
            tf.distribute.get_replica_context().all_reduce("sum", tf.identity(x))
            for x in (*(tf.ensure_shape(each, [self._vector.size]) for each in vectors), votes)
        )
        if self._penalties:
            pulls = (w * self._penalties.get(name, 0.0) for name, w in self._weights.items())
            vectors.append(loss_scale * self._vector.join([*pulls, 0.0, 0.0]))
        *sections, losses = self._vector.sum_in_sections(vectors)
        norm = tf.linalg.global_norm(sections) / loss_scale
        finite = tf.math.is_finite(losses[-1] + norm)
        factor = 1 / loss_scale
        if self._method.clip_norm:
            factor /= tf.maximum(1.0, norm / self._method.clip_norm)

        def apply() -> None:
            gradients = self._vector.by_weight([section * factor for section in sections])
            self.optimizer.apply(gradients, share)

        tf.cond(finite, apply, lambda: None)
        return losses, finite, votes


def _add(total: Tensor, vector: Tensor) -> Tensor:
    """Add two vectors on the device that holds `total`."""
    with tf.device(total.device):
        return vector + total

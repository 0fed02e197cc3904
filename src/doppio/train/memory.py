"""Chooses into how many micro-batches an update is cut, before the first one is made.

The need is predicted, since a measurement would vary with the threads' timing, and the cut has to
come out alike every time. The hardest batches are then tried. On a GPU, which says when it is out
of memory, that trial has the last word, and the prediction only spares it compiling cuts in vain.
"""

from __future__ import annotations

import logging
import math
import os
from dataclasses import replace
from functools import partial

from doppio.errors import DoppioError, OutOfMemoryError
from doppio.models.model import SequenceModel
from doppio.records.stream import BatchShape
from doppio.runtime.backend import tf
from doppio.runtime.memory_limits import (
    GB,
    ONEDNN,
    MemoryLimit,
    bytes_beside_tensors,
    hold_tensors_to,
    tightest_limit,
)
from doppio.train.feed import BatchFeed
from doppio.train.setup import TrainingSetup
from doppio.train.state import MicroBatching
from doppio.train.step import TrainStep

log = logging.getLogger(__name__)

_FLOAT = 4  # bytes
_BYTES_PER_EXAMPLE = 1024  # in a window, with the copies made while the next one is read
# In sizes of the weights. Held throughout: they, two optimiser slots, a gradient and the sum of
# gradients. Applying the sum takes some more, when the activations are gone.
_HELD_COPIES, _APPLYING_COPIES = 5, 3
_COPIES_OF_A_REPLICA = 3  # each further one on a CPU: its gradients, their vector, and its sum
_LONG_PAIR = BatchShape(1, 256, 256)
_AMPLE = 2  # times the predicted need, which errs high
_LENIENCE = 1.1  # towards a resumed run's cut, which a limit near the edge must not change
_AUTO_TOKENS_ON_A_CPU = 4200  # for micro_batch_tokens=auto
_SHARE_OF_CARD = 0.9  # CUDA, cuBLAS and NCCL take the rest


def claim_memory(setup: TrainingSetup) -> MemoryLimit | None:
    """Find this process's memory limit, hold TensorFlow to it, and return it.

    Returns None on a GPU. Call this before TensorFlow has run anything.
    """
    if tf.config.get_visible_devices("GPU"):
        return None
    limit = tightest_limit(_BYTES_PER_EXAMPLE * setup.feed.window_examples)
    if limit.for_tensors <= 0:
        raise DoppioError(
            f"{limit} is too little for TensorFlow itself, which takes "
            f"{(limit.size - limit.for_tensors) / GB:.1f} GB. Give the job more memory."
        )
    if os.environ.get(ONEDNN) == "0":
        log.info("oneDNN is off, which is slower but needs less memory; see docs/training.md")
    hold_tensors_to(limit)
    return limit


def fit_cpu_replicas(
    setup: TrainingSetup, model: SequenceModel, limit: MemoryLimit | None
) -> TrainingSetup:
    """Return the setup with no more replicas than fit half of the memory, with a long pair each.

    A number that the user has given stays.
    """
    wanted = setup.device.cpu_replicas
    while limit and setup.running.cpu_replicas == "auto" and setup.device.cpu_replicas > 1:
        if 2 * _bytes_needed(setup, model, _LONG_PAIR, 1) <= limit.for_tensors:
            break
        fewer = replace(setup.device, cpu_replicas=setup.device.cpu_replicas - 1)
        setup = replace(setup, device=fewer)
    if (count := setup.device.cpu_replicas) < wanted:
        log.info("%s leaves room for %d replica(s) on the cores, not %d", limit, count, wanted)
    return setup


def tokens_at_a_time(setup: TrainingSetup) -> int:
    """Return the most target tokens that the settings allow on one device, or 0 for no limit."""
    tokens = setup.running.micro_batch_tokens
    if isinstance(tokens, str):
        return _AUTO_TOKENS_ON_A_CPU if setup.device.name == "CPU" else 0
    return tokens


def plan_cut(
    setup: TrainingSetup,
    model: SequenceModel,
    limit: MemoryLimit | None,
    earlier: MicroBatching | None,
) -> MicroBatching:
    """Choose the number of micro-batches from the settings and the predicted need of memory.

    Call this in the strategy's scope. `earlier` is the cut of the run that is resumed, which stays
    if it still fits. Raises OutOfMemoryError if not even one pair at a time would fit.
    """
    training, most_tokens, replicas = setup.method, tokens_at_a_time(setup), _replicas(setup)
    purpose = f"{replicas} x {setup.device}, micro_batch_tokens={most_tokens}{setup.feed.sizing}"
    if earlier and earlier.chosen_for == purpose:
        count, hardest, lenience = earlier.micro_batches, earlier.hardest, _LENIENCE
    else:
        devices = replicas // setup.device.cpu_replicas  # the cores share one memory
        count = math.ceil(training.batch_tokens / devices / most_tokens) if most_tokens else 1
        hardest, lenience = setup.feed.hardest_shapes(training.seed), 1.0
        if setup.device.memory and not most_tokens:
            count = _fewest_that_fit_the_card(setup, model, hardest, replicas)
    if limit is None:
        return MicroBatching(count, purpose, hardest)

    need = partial(_most_bytes_needed, setup, model, hardest)
    first = count
    while need(count) > lenience * limit.for_tensors:
        if count * replicas >= max(shape.rows for shape in hardest):
            total = limit.size - limit.for_tensors + need(count)
            raise OutOfMemoryError(
                f"this model needs about {total / GB:.1f} GB, even for one pair of "
                f"{max(shape.length for shape in hardest)} tokens at a time, which is more than "
                f"{limit}. Give the job more memory, or use a smaller model or max_length."
            )
        count *= 2
    if count > first:
        log.info("each update is made of %d micro-batches, to fit %s", count, limit)
    return MicroBatching(count, purpose, hardest)


def has_ample_memory(
    setup: TrainingSetup, model: SequenceModel, limit: MemoryLimit | None, cut: MicroBatching
) -> bool:
    """Say whether memory is so ample that trying the hardest batches could show nothing new.

    Such a trial takes a large model a minute on a CPU.
    """
    if limit is None:
        return False
    return (
        _AMPLE * _most_bytes_needed(setup, model, cut.hardest, cut.micro_batches)
        < limit.for_tensors
    )


def expected_bytes(
    setup: TrainingSetup, model: SequenceModel, limit: MemoryLimit | None, cut: MicroBatching
) -> int:
    """Predict the most memory that this worker will take, or on a GPU its cards, erring high."""
    beside_tensors = bytes_beside_tensors() if limit else 0
    return beside_tensors + _most_bytes_needed(setup, model, cut.hardest, cut.micro_batches)


def confirm_cut(
    stepper: TrainStep, batches: BatchFeed, cut: MicroBatching, tries: bool = True
) -> None:
    """Try the hardest batches, and give all the workers the finest cut that any of them needs."""
    stepper.cuts = cut.micro_batches
    for shape in cut.hardest if tries else ():
        stepper.rehearse(batches.stand_in(shape))
    stepper.cuts = max(stepper.exchange(stepper.cuts))
    if stepper.cuts > cut.micro_batches:
        log.info("each update is made of %d micro-batches, to fit the memory", stepper.cuts)


def _replicas(setup: TrainingSetup) -> int:
    """Return how many replicas share a batch, on all workers together."""
    devices: int = tf.distribute.get_strategy().num_replicas_in_sync
    return devices * setup.device.cpu_replicas


def _fewest_that_fit_the_card(
    setup: TrainingSetup, model: SequenceModel, shapes: list[BatchShape], replicas: int
) -> int:
    """Return the fewest micro-batches whose predicted need fits the GPU's memory."""
    room = _SHARE_OF_CARD * setup.device.memory
    for count in range(1, math.ceil(max(shape.rows for shape in shapes) / replicas) + 1):
        if all(_bytes_needed(setup, model, shape, count * replicas) <= room for shape in shapes):
            if count > 1:
                log.info("each update is made of %d micro-batches, to fit the card", count)
            return count
    return 1  # the prediction errs high, so the trial may still find a cut


def _most_bytes_needed(
    setup: TrainingSetup, model: SequenceModel, shapes: list[BatchShape], cuts: int
) -> int:
    """Predict the bytes that the hardest of `shapes` takes on all of this worker's replicas."""
    most = max(_bytes_needed(setup, model, shape, cuts * _replicas(setup)) for shape in shapes)
    return most * max(setup.placement.gpus, 1)


def _bytes_needed(
    setup: TrainingSetup, model: SequenceModel, shape: BatchShape, pieces: int
) -> int:
    """Predict the bytes of tensors for a batch in `pieces`, erring high to cover their gaps."""
    rows = math.ceil(shape.rows / pieces)
    targets = rows * shape.target_length
    if not setup.device.xla:  # padding then has no logits
        real = math.ceil(setup.method.batch_tokens / shape.rows)
        targets = rows * min(real, shape.target_length)
    modalities, length, activations = model.tasks[shape.task], shape.length, 0
    if modalities.inputs:
        length = max(modalities.inputs.positions(shape.source_length), shape.target_length)
        activations = rows * modalities.inputs.reading_activations(shape.source_length)
    if modalities.problem.targets.single:  # its head works on all the positions
        targets = rows * length
    in_body = rows * length * model.body.activations(length)
    is_half = setup.device.memory and setup.device.precision != "float32"
    activations += in_body // 2 if is_half else in_body
    activations += targets * modalities.targets.activations(length)
    if setup.method.r_drop:  # each batch passes twice
        activations *= 2
    weights: int = model.count_params()
    cores = setup.device.cpu_replicas
    held = _HELD_COPIES + _COPIES_OF_A_REPLICA * (cores - 1)
    return _FLOAT * (held * weights + max(int(cores * activations), _APPLYING_COPIES * weights))

"""Chooses where the step runs, and how: devices, precision and XLA."""

from __future__ import annotations

import logging
import os
from dataclasses import dataclass, field
from typing import Any

from doppio.config.bodies.transformer import TransformerSettings, is_narrow_transformer
from doppio.config.schema import BodySettings, RunSettings
from doppio.errors import DoppioError
from doppio.gpu.cards import gpus_asked, list_cards
from doppio.gpu.support import quickest_precision, xla_compiles_for
from doppio.gpu.trial import try_tensorflow
from doppio.io.parts import Part
from doppio.models.gpus import fall_back_to_cpu, show_only, visible_gpus
from doppio.runtime.backend import tf
from doppio.runtime.threads import allotted_threads
from doppio.train.processor import has_quick_bfloat16
from doppio.train.rendezvous import WorkerGroup

log = logging.getLogger(__name__)

_THREADS_PER_DEVICE = 2  # one feeds it, and an exchange or a copy may wait in another
_NARROWEST_FOR_BFLOAT16 = 128  # on a CPU; the casts cost a narrower model most of the gain


@dataclass(frozen=True)
class Placement:
    """Which of the workers this one is, and how many GPUs each has."""

    gpus: int = 0  # for each worker; 0 is one if there is one, and else the CPU
    worker: Part = field(default_factory=Part)

    @property
    def is_chief(self) -> bool:
        """Whether this is the worker that validates and writes to the experiment."""
        return self.worker.number == 1


@dataclass(frozen=True)
class Device:
    """The kind of processor that runs the step, and how it computes."""

    name: str
    precision: str
    xla: bool  # which also means fixed shapes, since each shape is compiled anew
    memory: int = 0  # of a GPU, in bytes; 0 if that is unknown
    cpu_replicas: int = 1  # that share each batch, on a core each
    few_kernels: bool = False  # whether a CPU gives oneDNN as few shapes as it can

    @property
    def activations(self) -> str:
        """The type of the model's activations.

        A CPU is quicker in bfloat16 at large matrix products alone, and slower at the rest.
        """
        is_plain_cpu = self.name == "CPU" and not self.xla
        return "float32" if is_plain_cpu and self.precision == "bfloat16" else self.precision

    @property
    def mode(self) -> str:
        """The precision and the use of XLA, in words.

        Workers must agree on this, since it decides the loss scale and the batches.
        """
        return f"{self.precision}{', XLA' if self.xla else ''}"

    def __str__(self) -> str:
        return f"{self.name}, {self.mode}"


def choose_device(
    settings: RunSettings, placement: Placement, translator: BodySettings | None = None
) -> Device:
    """Choose this worker's devices, their precision and whether XLA compiles the step.

    Call this before TensorFlow has run anything. `translator` is the body, if the model is one.
    """
    device = _choose_gpus(settings, placement)
    count = max(placement.gpus, 1)
    if device or count > 1 or placement.worker.count > 1:
        threads = max(int(os.environ["TF_NUM_INTEROP_THREADS"]), _THREADS_PER_DEVICE * count)
        os.environ["TF_NUM_INTEROP_THREADS"] = str(threads)
    return device or _choose_cpu(settings, placement, translator)


def _choose_gpus(settings: RunSettings, placement: Placement) -> Device | None:
    """Try this worker's cards and take them. Return None if the CPU is to train."""
    visible, count = visible_gpus(placement.gpus), max(placement.gpus, 1)
    if not visible:
        return None
    # Workers that were not assigned cards all see the same ones, and each takes its share.
    first = (placement.worker.number - 1) * count
    if len(visible) < first + count:
        first = 0
    numbers = tuple(range(first, first + count))
    gpus = [visible[number] for number in numbers]
    details = [tf.config.experimental.get_device_details(gpu) for gpu in gpus]
    name = " and ".join(dict.fromkeys(each.get("device_name", "GPU") for each in details))
    capabilities = [each.get("compute_capability") or (0, 0) for each in details]
    xla = all(map(xla_compiles_for, capabilities)) if settings.xla == "auto" else settings.xla

    trial = try_tensorflow(numbers, xla)
    if trial.fault:
        fall_back_to_cpu(trial.fault, needs_consent=True)
        return None
    if trial.xla_fault:
        if settings.xla is True:
            raise DoppioError(trial.xla_fault)
        log.warning("%s Training goes on without XLA, which is slower", trial.xla_fault)
        xla = False

    show_only(gpus)
    precision: str = settings.precision
    if precision == "auto":
        precision = quickest_precision(min(capabilities))
    tf.config.experimental.enable_tensor_float_32_execution(precision != "float32")
    if (cores := allotted_threads()) < _THREADS_PER_DEVICE * count:
        log.info(
            "this job has %d core(s) for %d card(s), which may leave them waiting; see docs/gpu.md",
            cores,
            count,
        )
    names = {each.get("device_name") for each in details}
    memory = min((card.memory for card in list_cards().cards if card.name in names), default=0)
    return Device(name, precision, xla, memory)


def _choose_cpu(
    settings: RunSettings, placement: Placement, translator: BodySettings | None
) -> Device:
    """Set the CPU up for training. Several GPUs that were asked for become logical CPUs."""
    precision = "float32"
    if placement.gpus > 1:
        stand_ins = [tf.config.LogicalDeviceConfiguration()] * placement.gpus
        tf.config.set_logical_device_configuration(
            tf.config.list_physical_devices("CPU")[0], stand_ins
        )
    # Not with several workers, whose CPUs may differ.
    elif placement.worker.count == 1 and settings.xla is not True:
        width = translator.width if isinstance(translator, TransformerSettings) else 0
        if width >= _NARROWEST_FOR_BFLOAT16 and has_quick_bfloat16():
            precision = "bfloat16"
    if settings.precision != "auto":
        precision = settings.precision
    xla = settings.xla is True
    return Device("CPU", precision, xla, few_kernels=is_narrow_transformer(translator) and not xla)


def make_strategy(placement: Placement, group: WorkerGroup, timeout: float) -> Any:
    """Return the tf.distribute strategy for one device, several devices or several workers."""
    if placement.gpus < 2 and not group.addresses:
        return tf.distribute.get_strategy()
    logging.getLogger("tensorflow").setLevel(logging.ERROR)
    if not group.addresses:
        devices = tf.config.list_logical_devices("GPU") or tf.config.list_logical_devices("CPU")
        return tf.distribute.MirroredStrategy(devices)
    resolver = tf.distribute.cluster_resolver.SimpleClusterResolver(
        tf.train.ClusterSpec({"worker": group.addresses}),
        task_type="worker",
        task_id=placement.worker.number - 1,
        num_accelerators={"GPU": len(tf.config.get_visible_devices("GPU"))},
        rpc_layer="grpc",
    )
    ways = tf.distribute.experimental.CommunicationImplementation
    options = tf.distribute.experimental.CommunicationOptions(
        timeout_seconds=timeout,
        # Left to choose, TensorFlow sends the gradient through gRPC, even between GPUs.
        implementation=ways.NCCL if _have_cards_of_their_own(placement, group) else ways.AUTO,
    )
    return tf.distribute.MultiWorkerMirroredStrategy(resolver, options)


def _have_cards_of_their_own(placement: Placement, group: WorkerGroup) -> bool:
    """Say whether no two workers share a card, which NCCL refuses. All give the same answer."""
    if not tf.config.get_visible_devices("GPU"):
        return False
    hosts = {address.rpartition(":")[0] for address in group.addresses}
    needed = placement.worker.count * max(placement.gpus, 1)
    were_assigned = gpus_asked() > 0
    return were_assigned or len(hosts) > 1 or len(tf.config.list_physical_devices("GPU")) >= needed

"""One worker's part in training: it meets the others, and runs the loop with them."""

from __future__ import annotations

from doppio.errors import DoppioError, OutOfMemoryError
from doppio.experiment.training_record import Ending
from doppio.jobs.cards import refuse_unasked_cpu
from doppio.runtime.backend import tf
from doppio.runtime.memory_limits import MemoryLimit
from doppio.train.checkpoints import Checkpoint
from doppio.train.device import make_strategy
from doppio.train.loop import TrainingLoop
from doppio.train.rendezvous import find_workers
from doppio.train.setup import TrainingSetup

_LOST_WORKER = (
    tf.errors.AbortedError,
    tf.errors.CancelledError,
    tf.errors.DeadlineExceededError,
    tf.errors.UnavailableError,
)


def work(
    setup: TrainingSetup, limit: MemoryLimit | None, newest: Checkpoint | None
) -> Ending | None:
    """Train as one of the workers, and return how training ended, or None if it was stopped.

    Only the chief, who must hold the training lock, gives `newest`.
    """
    if setup.device.name == "CPU":
        refuse_unasked_cpu()
    placement, timeout = setup.placement, setup.running.worker_timeout_seconds
    name = newest.path.name if newest else None
    group = find_workers(
        setup.experiment.workers, placement.worker, setup.device.mode, name, timeout
    )
    try:
        if group.checkpoint and not newest:
            newest = setup.checkpoints.load(group.checkpoint)
        with make_strategy(placement, group, timeout).scope():
            loop = TrainingLoop(setup, limit, newest)
        return loop.run()
    except _LOST_WORKER as error:
        if not group.addresses:
            raise
        cause = error.message.strip().partition("\n")[0][:200]
        raise DoppioError(
            f"another worker has died or cannot be reached ({cause}). See their logs; "
            "the same command resumes from the last checkpoint."
        ) from None
    except (tf.errors.ResourceExhaustedError, MemoryError):
        raise OutOfMemoryError(
            "out of memory for the weights and the optimiser's state"
            f"{f', under {limit}' if limit else ''}. "
            "Give the job more memory, or use a smaller model."
        ) from None

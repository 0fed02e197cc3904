"""Stage 5 for one worker: checks the data, meets the others, trains, and records the ending."""

from __future__ import annotations

import logging
from contextlib import ExitStack
from dataclasses import replace

from doppio.backend import tf
from doppio.errors import DoppioError
from doppio.layout import DataFolder, ExperimentFolder
from doppio.locks import locked
from doppio.records.manifest import Manifest
from doppio.settings import Settings
from doppio.text.lang import Lang
from doppio.train.checkpoints import Checkpoints
from doppio.train.device import Placement, choose_device, make_strategy
from doppio.train.loop import Loop
from doppio.train.memory import claim_memory
from doppio.train.rendezvous import meet
from doppio.train.schedule import Schedule
from doppio.train.setup import Setup
from doppio.train.state import State
from doppio.training_record import TrainingRecord, refuse_other_run

log = logging.getLogger(__name__)

_LOST_WORKER = (
    tf.errors.AbortedError,
    tf.errors.CancelledError,
    tf.errors.DeadlineExceededError,
    tf.errors.UnavailableError,
)


def _has_ended(experiment: ExperimentFolder) -> bool:
    record = TrainingRecord.load(experiment)
    return bool(record and record.ending) and experiment.model.exists()


def _is_past_the_budget(state: State, schedule: Schedule) -> bool:
    return state.progress < 1 <= schedule.progress(state)


def train(
    data: DataFolder,
    experiment: ExperimentFolder,
    settings: Settings,
    placement: Placement | None = None,
) -> None:
    """Only the chief writes to the experiment, apart from each worker's address."""
    placement = placement or Placement()
    manifest, lang = Manifest.load(data.manifest), Lang.load(data.lang)
    if lang.digest != manifest.lang_digest:
        raise DoppioError(
            f"{data.lang} is not the vocabulary that the shards in {data.records} were written "
            "with. Restore it, or run again from stage 3."
        )
    device = choose_device(settings.running, placement)
    checkpoints = Checkpoints(experiment.checkpoints, settings.running.keep_checkpoints)
    schedule = Schedule(settings.training, settings.budget, manifest.examples("train"))
    setup = Setup(
        data, experiment, settings, manifest, lang, schedule, checkpoints, device, placement
    )
    limit = claim_memory(setup)
    record = TrainingRecord(settings, manifest.digest)
    timeout = settings.running.worker_timeout_seconds

    with ExitStack() as held:
        newest = None
        if placement.is_chief:
            held.enter_context(locked(experiment.training_lock, experiment.path))
            refuse_other_run(experiment, settings, manifest.digest)
            newest = checkpoints.choose(schedule.outgrew)
            if newest is None and _has_ended(experiment) and placement.worker.count == 1:
                log.info("training is finished; its checkpoints have been removed")
                return
            if newest and experiment.model.exists() and _is_past_the_budget(newest.state, schedule):
                raise DoppioError(
                    f"training in {experiment.path} has gone on to step {newest.state.step}, which "
                    f"is past this budget. Ending there, with a rate that has not fallen, would "
                    f"replace {experiment.model}. That model is intact: use it as it is, raise the "
                    "budget to let training finish, or move it away."
                )
            if newest is None and experiment.model.exists():
                raise DoppioError(
                    f"{experiment.checkpoints} has no checkpoint to go on from, and training from "
                    f"the start would replace {experiment.model}. Move it, or use a new --dir."
                )
            record.save(experiment)
        name = newest.path.name if newest else None
        team = meet(experiment.workers, placement.worker, device.mode, name, timeout)
        try:
            if team.checkpoint and not newest:
                newest = checkpoints.load(team.checkpoint)
            with make_strategy(placement, team, timeout).scope():
                loop = Loop(setup, limit, newest)
            ending = loop.finish()
        except _LOST_WORKER as error:
            if not team.addresses:
                raise
            cause = error.message.strip().partition("\n")[0][:200]
            raise DoppioError(
                f"another worker has died or cannot be reached ({cause}). See their logs; "
                "the same command resumes from the last checkpoint."
            ) from None
        except (tf.errors.ResourceExhaustedError, MemoryError):
            raise DoppioError(
                "out of memory for the weights and the optimiser's state"
                f"{f', under {limit}' if limit else ''}. "
                "Give the job more memory, or use a smaller model."
            ) from None
        if ending and placement.is_chief:
            replace(record, ending=ending).save(experiment)

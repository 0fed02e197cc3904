"""Trains a model on a data folder's shards, or goes on from its last checkpoint."""

from __future__ import annotations

import logging
import signal
import time
from dataclasses import replace

import numpy as np

from doppio.backend import keras, tf
from doppio.errors import DoppioError
from doppio.jobs.processes import stop_requests
from doppio.layout import DataFolder, ExperimentFolder
from doppio.locks import locked
from doppio.models.model import SequenceModel, assign_all
from doppio.records.batches import Batcher
from doppio.records.manifest import Manifest
from doppio.settings import Settings
from doppio.tensors import Arrays
from doppio.text.lang import Lang
from doppio.train.checkpoints import Checkpoints
from doppio.train.device import choose_device
from doppio.train.metrics import Metrics
from doppio.train.schedule import Schedule
from doppio.train.state import State
from doppio.train.step import Stepper
from doppio.training_record import Ending, TrainingRecord, refuse_other_run

log = logging.getLogger(__name__)

_MAX_SKIPPED_IN_A_ROW = 20
_FLOAT16_FIRST_SCALE, _FLOAT16_GROWTH_STEPS = 2.0**15, 2000
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGUSR1, signal.SIGUSR2)


def train(data: DataFolder, experiment: ExperimentFolder, settings: Settings) -> None:
    manifest = Manifest.load(data.manifest)
    if Lang.load(data.lang).digest != manifest.lang_digest:
        raise DoppioError(
            f"{data.lang} is not the vocabulary that the shards in {data.records} were written "
            "with. Restore it, or run again from stage 3."
        )
    with locked(experiment.training_lock, experiment.path):
        refuse_other_run(experiment, settings, manifest.digest)
        record = TrainingRecord(settings, manifest.digest)
        record.save(experiment)
        try:
            ending = _Run(data, experiment, settings, manifest).finish()
        except tf.errors.ResourceExhaustedError:
            raise DoppioError(
                f"out of memory with batch_tokens={settings.training.batch_tokens}. "
                "Set a smaller one, or give the job more memory."
            ) from None
        replace(record, ending=ending).save(experiment)


class _Run:
    def __init__(
        self, data: DataFolder, experiment: ExperimentFolder, settings: Settings, manifest: Manifest
    ) -> None:
        self._settings = settings
        self._epoch_size = manifest.examples("train")
        self._device = choose_device(settings.running)
        self._schedule = Schedule(settings.training, settings.budget, self._epoch_size)
        self._checkpoints = Checkpoints(experiment.checkpoints, settings.running.keep_checkpoints)
        self._train, self._dev = (
            Batcher(data.records, manifest, split, settings.training.batch_tokens, self._device.xla)
            for split in ("train", "dev")
        )
        keras.utils.set_random_seed(settings.training.seed)
        model = SequenceModel(manifest.problem, settings.body, self._device.precision)
        log.info("%s parameters; training on %s", f"{model.count_params():,}", self._device)
        self._stepper = Stepper(model, settings.training, self._device)
        slots = self._stepper.optimizer.state
        self._variables = model.named_weights() | {f"optimizer/{n}": v for n, v in slots.items()}

        self._state = State()
        if resumed := self._checkpoints.resume(self._schedule.outgrew):
            arrays, self._state = resumed
            assign_all(self._variables, arrays, str(experiment.checkpoints))
            log.info("resuming from step %d", self._state.step)
        if self._device.precision != "float16":
            self._state.loss_scale = 1.0
        elif not resumed:
            self._state.loss_scale = _FLOAT16_FIRST_SCALE
        self._metrics = Metrics(experiment.metrics, self._state, self._epoch_size)

    def finish(self) -> Ending:
        state = self._state
        with stop_requests(_STOP_SIGNALS) as requests:
            self._train_until_stopped(requests)
        if self._schedule.progress(state) < 1:
            self._checkpoints.save_for_resuming(self._arrays(), state)
            raise DoppioError(
                f"training was stopped by {requests[0]} and saved at step {state.step}. "
                "The same command resumes it."
            )
        if state.step not in self._checkpoints.steps().values():  # the budget was cut short
            self._checkpoints.save_step(self._arrays(), state)
        limit = next(key for key, share in self._schedule.spent(state).items() if share >= 1)
        value = getattr(self._settings.budget, limit)
        log.info("training is finished at step %d (%s=%g)", state.step, limit, value)
        return Ending(state.step, state.examples / self._epoch_size, self._checkpoints.steps())

    def _train_until_stopped(self, requests: list[str]) -> None:
        state, schedule, running = self._state, self._schedule, self._settings.running
        batches = self._train.forever(self._settings.training.seed, state.position)
        clock_start = time.monotonic() - state.seconds
        last_saved = state.seconds
        while schedule.progress(state) < 1 and not requests:
            if schedule.is_decaying(state) and not state.decayed:
                self._checkpoints.save_before_decay(self._arrays(), state)
                state.decayed = True
            began, share = time.monotonic(), schedule.share(state)
            batch, state.position = next(batches)
            loss = self._stepper.update(batch, state.step, share, state.loss_scale)
            state.step += 1
            state.examples += batch.examples
            state.seconds = time.monotonic() - clock_start
            state.progress = schedule.progress(state)
            self._count_outcome(finite=loss is not None)
            if loss is not None:
                self._metrics.add(loss, batch.tokens, time.monotonic() - began)

            at_checkpoint = state.step % running.checkpoint_steps == 0 or state.progress >= 1
            if at_checkpoint or state.step % running.report_steps == 0:
                dev = self._stepper.cross_entropy(self._dev.one_pass()) if at_checkpoint else None
                self._metrics.report(state, share * self._stepper.optimizer.peak_rate, dev)
            if at_checkpoint:
                self._checkpoints.save_step(self._arrays(), state)
                last_saved = state.seconds
            elif state.seconds - last_saved >= running.checkpoint_seconds:
                self._checkpoints.save_for_resuming(self._arrays(), state)
                last_saved = state.seconds

    def _count_outcome(self, finite: bool) -> None:
        state, scales = self._state, self._device.precision == "float16"
        state.finite_in_a_row = state.finite_in_a_row + 1 if finite else 0
        if finite:
            state.skipped_in_a_row = 0
            if scales and state.finite_in_a_row % _FLOAT16_GROWTH_STEPS == 0:
                state.loss_scale *= 2
        elif scales and state.loss_scale > 1:  # an overflow that the scale may be to blame for
            state.loss_scale /= 2
        else:
            state.skipped_in_a_row += 1
            log.warning("step %d: the gradient is NaN or infinite; update skipped", state.step)
        if state.skipped_in_a_row >= _MAX_SKIPPED_IN_A_ROW or (
            state.progress >= 1 and state.skipped_in_a_row > 1
        ):
            raise DoppioError(
                f"training has diverged: the {state.skipped_in_a_row} updates up to step "
                f"{state.step} had NaN or infinite gradients. Earlier checkpoints are intact. "
                "Try a lower learning rate in a new --dir, or precision=float32."
            )

    def _arrays(self) -> Arrays:
        return {name: np.asarray(variable.numpy()) for name, variable in self._variables.items()}

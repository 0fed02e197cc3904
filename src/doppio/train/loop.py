"""The training loop. Every worker runs it in step with the others; the chief also writes."""

from __future__ import annotations

import logging
import signal
import time

import numpy as np

from doppio.backend import keras
from doppio.errors import DoppioError
from doppio.jobs.processes import stop_requests
from doppio.layout import DataFolder, ExperimentFolder
from doppio.models.model import SequenceModel, assign_all
from doppio.records.batches import Batcher
from doppio.records.manifest import Manifest
from doppio.settings import Settings
from doppio.tensors import Arrays
from doppio.train.checkpoints import Checkpoints
from doppio.train.device import Device, Placement
from doppio.train.metrics import Metrics
from doppio.train.schedule import Schedule
from doppio.train.state import State
from doppio.train.step import Stepper
from doppio.training_record import Ending

log = logging.getLogger(__name__)

_MAX_SKIPPED_IN_A_ROW = 20
_LONGEST_DEV_PAIR = 4  # times max_length
_FLOAT16_FIRST_SCALE, _FLOAT16_GROWTH_STEPS = 2.0**15, 2000
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGUSR1, signal.SIGUSR2)


class Loop:
    def __init__(
        self,
        data: DataFolder,
        experiment: ExperimentFolder,
        settings: Settings,
        device: Device,
        placement: Placement,
        checkpoint: str | None,
    ) -> None:
        manifest = Manifest.load(data.manifest)
        self._settings, self._device, self._is_chief = settings, device, placement.is_chief
        self._epoch_size = manifest.examples("train")
        self._schedule = Schedule(settings.training, settings.budget, self._epoch_size)
        self._checkpoints = Checkpoints(experiment.checkpoints, settings.running.keep_checkpoints)
        self._train, self._dev = (
            Batcher(data.records, manifest, split, settings.training.batch_tokens, device.xla)
            for split in ("train", "dev")
        )
        keras.utils.set_random_seed(settings.training.seed)
        model = SequenceModel(manifest.problem, settings.body, device.precision)
        self._stepper = Stepper(model, settings, device, placement.worker.number - 1)
        slots = self._stepper.optimizer.state
        self._variables = model.named_weights() | {f"optimizer/{n}": v for n, v in slots.items()}
        count = f"{self._stepper.replicas} x " if self._stepper.replicas > 1 else ""
        log.info("%s parameters; training on %s%s", f"{model.count_params():,}", count, device)

        self._state = State()
        if checkpoint:
            arrays, self._state = self._checkpoints.load(checkpoint)
            assign_all(self._variables, arrays, str(experiment.checkpoints / checkpoint))
            log.info("resuming from step %d", self._state.step)
        if device.precision != "float16":
            self._state.loss_scale = 1.0
        elif self._state.loss_scale == 1:  # new, or from a card that needed no scaling
            self._state.loss_scale = _FLOAT16_FIRST_SCALE
        self._last_saved = self._state.seconds
        self._metrics = Metrics(experiment.metrics, self._epoch_size)

    def finish(self) -> Ending | None:
        """None if training was stopped by a signal to some other worker, which reports it."""
        state = self._state
        if self._is_chief:
            self._metrics.forget_after(state.step)
        with stop_requests(_STOP_SIGNALS) as requests:
            self._train_until_stopped(requests)
            finished = self._schedule.progress(state) >= 1
            if self._is_chief and not finished:
                self._checkpoints.save_for_resuming(self._arrays(), state)
            elif self._is_chief and state.step not in self._checkpoints.steps().values():
                self._checkpoints.save_step(self._arrays(), state)  # the budget was cut short
            self._stepper.wait_for_others()  # or the launcher might end a chief that is saving
        if not finished:
            if not requests:
                return None
            raise DoppioError(
                f"training was stopped by {requests[0]} and saved at step {state.step}. "
                "The same command resumes it."
            )
        limit = next(key for key, share in self._schedule.spent(state).items() if share >= 1)
        value = getattr(self._settings.budget, limit)
        log.info("training is finished at step %d (%s=%g)", state.step, limit, value)
        epochs, minutes = state.examples / self._epoch_size, state.seconds / 60
        return Ending(state.step, epochs, minutes, self._checkpoints.steps())

    def _train_until_stopped(self, requests: list[str]) -> None:
        state, schedule = self._state, self._schedule
        batches = self._train.forever(self._settings.training.seed, state.position)
        clock_start = time.monotonic() - state.seconds

        def votes() -> tuple[float, float]:
            """Any worker may call a stop, and all go by the chief's clock."""
            return len(requests), (time.monotonic() - clock_start) * self._is_chief

        stop = 0.0
        while schedule.progress(state) < 1 and not stop:
            if schedule.is_decaying(state) and not state.decayed:
                if self._is_chief:
                    self._checkpoints.save_before_decay(self._arrays(), state)
                state.decayed = True
            began, share = time.monotonic(), schedule.share(state)
            batch, state.position = next(batches)
            update = self._stepper.update(batch, state.step, share, state.loss_scale, votes)
            stop, state.seconds = update.votes
            state.step += 1
            state.examples += batch.examples
            state.progress = schedule.progress(state)
            self._count_outcome(finite=update.loss is not None)
            if update.loss is not None:
                self._metrics.add(update.loss, batch.tokens, time.monotonic() - began)
            if self._is_chief:
                self._report_and_save(share * self._stepper.optimizer.peak_rate)

    def _report_and_save(self, rate: float) -> None:
        state, running = self._state, self._settings.running
        at_checkpoint = state.step % running.checkpoint_steps == 0 or state.progress >= 1
        if at_checkpoint or state.step % running.report_steps == 0:
            dev_loss = self._dev_loss() if at_checkpoint else None
            self._metrics.report(state, rate, dev_loss)
        if at_checkpoint:
            self._checkpoints.save_step(self._arrays(), state)
            self._last_saved = state.seconds
        elif state.seconds - self._last_saved >= running.checkpoint_seconds:
            self._checkpoints.save_for_resuming(self._arrays(), state)
            self._last_saved = state.seconds

    def _dev_loss(self) -> float:
        # Dev sets are not cleaned, and attention over a runaway line could exhaust the memory.
        longest = _LONGEST_DEV_PAIR * self._settings.cleaning.longest_input
        batches = self._dev.one_pass()
        return self._stepper.cross_entropy(
            b for b in batches if max(b.inputs.shape[1], b.targets.shape[1]) <= longest
        )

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

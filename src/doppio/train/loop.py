"""The training loop. Every worker runs it in step with the others; the chief also writes."""

from __future__ import annotations

import logging
import signal
import time
from dataclasses import replace
from functools import partial

import numpy as np

from doppio.errors import StoppedError
from doppio.experiment.metrics_file import score_in_words
from doppio.experiment.training_record import Ending
from doppio.io.tensors import Arrays
from doppio.jobs.processes import stop_requests
from doppio.models.model import SequenceModel, assign_all
from doppio.runtime.backend import keras, tf
from doppio.runtime.memory_limits import GB, MemoryLimit, release_freed_memory
from doppio.runtime.progress import duration
from doppio.train.checkpoints import Checkpoint
from doppio.train.forecast import forecast
from doppio.train.informed_start import start_informed
from doppio.train.memory import (
    confirm_cut,
    expected_bytes,
    fit_cpu_replicas,
    has_ample_memory,
    plan_cut,
)
from doppio.train.metrics import MetricsLog
from doppio.train.patience import count_validation, forget_other_measure
from doppio.train.setup import TrainingSetup
from doppio.train.skipping import count_outcome, start_loss_scale
from doppio.train.state import TrainingState
from doppio.train.step import TrainStep

log = logging.getLogger(__name__)

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGUSR1, signal.SIGUSR2)


class TrainingLoop:
    """One worker's model and optimiser, and the loop that trains them to the budget's end."""

    def __init__(
        self, setup: TrainingSetup, limit: MemoryLimit | None, checkpoint: Checkpoint | None
    ) -> None:
        """Make the model, with the weights of `checkpoint`, of a warm start, or new ones.

        Call this in the strategy's scope. It empties `checkpoint.arrays`, to free them.
        """
        self._is_chief = setup.placement.is_chief
        self._schedule, self._checkpoints = setup.schedule, setup.checkpoints
        warm_start = None if checkpoint else setup.warm_start
        first_step = warm_start.step if warm_start else 0
        self._state = state = checkpoint.state if checkpoint else TrainingState(step=first_step)

        keras.utils.set_random_seed(setup.method.seed)
        model = SequenceModel(
            setup.problems, setup.body, setup.device.activations, modalities=setup.modalities
        )
        self._setup = setup = fit_cpu_replicas(setup, model, limit)
        device = setup.device
        self._validator = setup.make_validator(model)
        inherited = warm_start.read(model) if warm_start else {}
        forget_other_measure(state, self._validator.measure)
        make_stepper = partial(
            TrainStep, model, setup.method, device, setup.placement.worker.number - 1
        )
        # A function's name in XLA's cache counts all that TensorFlow made before it was traced.
        # Up to here that is the same for a new run and a resumed one.
        compiled = make_stepper() if device.xla else None
        if compiled and not self._schedule.is_finished(state):
            compiled.trace()
        if not self._schedule.is_finished(state):  # on a CPU, before the optimiser takes its memory
            state.cut = plan_cut(setup, model, limit, state.cut)
        self._tries_cut = bool(state.cut and not has_ample_memory(setup, model, limit, state.cut))
        self._is_previewed = bool(warm_start and warm_start.is_previewed and self._is_chief)
        self._memory = expected_bytes(setup, model, limit, state.cut) if state.cut else 0

        self._stepper = compiled or make_stepper()
        slots = self._stepper.optimizer.state
        self._variables = model.named_weights() | {f"optimizer/{n}": v for n, v in slots.items()}
        count = f"{self._stepper.replicas} x " if self._stepper.replicas > 1 else ""
        log.info("%s parameters; training on %s%s", f"{model.count_params():,}", count, device)
        if checkpoint:
            assign_all(self._variables, checkpoint.arrays, str(checkpoint.path))
            checkpoint.arrays.clear()
            log.info("resuming from step %d", state.step)
        elif warm_start:
            is_whole = inherited.keys() == self._variables.keys()
            assign_all(
                self._variables if is_whole else model.named_weights(), inherited, warm_start.origin
            )
            fresh = "" if is_whole else ", with a new optimiser state"
            at = f" at step {state.step}" if state.step else ""
            log.info("going on from %s%s%s", warm_start.origin, at, fresh)
        elif getattr(setup.body, "informed_start", False):
            start_informed(model, setup.feed.streams, setup.method.seed, self._is_chief)
        if not checkpoint:
            self._stepper.optimizer.measure_weights()
        start_loss_scale(state, device.precision)
        self._last_saved = state.seconds

    def run(self) -> Ending | None:
        """Train until the budget is spent or a signal comes, save, and return how it ended.

        After a signal, the worker that got it raises StoppedError, and the others return None.
        """
        state, metrics = self._state, None
        if self._is_chief:
            metrics = MetricsLog(self._setup.experiment, self._schedule.examples_per_epoch, state)
        with stop_requests(_STOP_SIGNALS) as requests:
            if state.cut and not self._schedule.is_finished(state):
                confirm_cut(self._stepper, self._setup.feed, state.cut, self._tries_cut)
                self._note_cut()
                if self._is_previewed:
                    self._preview()
                self._train_until_stopped(requests, metrics)
            finished = self._schedule.is_finished(state)
            if self._is_chief and finished:
                if state.step not in self._checkpoints.steps().values():  # a budget cut short
                    self._checkpoints.save_step(self._arrays(), state)
                self._checkpoints.prune(state)  # a kill may have come just before it
            elif self._is_chief:
                self._checkpoints.save_for_resuming(self._arrays(), state)
            self._stepper.exchange(0)  # or the launcher might end a chief that is saving
        if finished:
            return self._ending()
        if requests:
            raise StoppedError(
                f"training was stopped by {requests[0]} and saved at step {state.step}. "
                "The same command resumes it."
            )
        return None

    def _preview(self) -> None:
        """Log the starting model's dev scores, and the time and memory that training will take."""
        began, metric = time.monotonic(), self._validator.metric
        scores = self._validator.scores(self._stepper, self._state)
        if metric in scores:
            log.info("before training: dev %s", score_in_words(metric, scores[metric]))
        steps, seconds = forecast(self._setup, self._stepper, time.monotonic() - began)
        log.info(
            "expect about %s steps in %s, with up to %.1f GB of memory",
            *(f"{steps:,}", duration(seconds), self._memory / GB),
        )

    def _train_until_stopped(self, requests: list[str], metrics: MetricsLog | None) -> None:
        """Take steps until training is finished, or some worker has `requests` to stop."""
        state, schedule, stepper = self._state, self._schedule, self._stepper
        batches = self._setup.feed.batches(self._setup.method.seed, state)
        clock_start = time.monotonic() - state.seconds

        def votes() -> tuple[float, float]:
            """Return this worker's requests to stop, and its clock if it is the chief."""
            return len(requests), time.monotonic() - clock_start if self._is_chief else 0.0

        stop, first_step = 0.0, state.step
        while not (schedule.is_finished(state) or stop):
            if schedule.is_decaying(state) and not state.decayed:
                if self._is_chief:
                    self._checkpoints.save_before_decay(self._arrays(), state)
                state.decayed = True
            began, share = time.monotonic(), schedule.share(state)
            batch = next(batches)
            update = stepper.update(
                batch, state.step, share, state.loss_scale, votes, schedule.dropout_share(state)
            )
            if state.step == first_step:
                release_freed_memory()
            self._note_cut()
            stop, state.seconds = update.votes
            state.step += 1
            if batch.counts_for_epoch:
                state.examples += batch.examples
            state.progress = schedule.progress(state)
            count_outcome(state, update.loss is not None, self._setup.device.precision)
            if update.loss is not None:
                self._setup.feed.note_loss(state, batch.task, update.mean_smoothed)
                if metrics:
                    metrics.add(state, update.loss, batch.tokens, time.monotonic() - began)
                    self._validator.after_update(state, update.mean_smoothed)
            if metrics:
                self._report_and_save(metrics, share * stepper.optimizer.peak_rate)
            if self._is_at_checkpoint() and schedule.budget.patience:
                state.waited = stepper.exchange(state.waited)[0]  # only the chief has validated

    def _note_cut(self) -> None:
        """Keep the number of micro-batches in the state, since lack of memory may raise it."""
        if self._state.cut:
            self._state.cut = replace(self._state.cut, micro_batches=self._stepper.cuts)

    def _is_at_checkpoint(self) -> bool:
        state = self._state
        return state.step % self._setup.running.checkpoint_steps == 0 or state.progress >= 1

    def _report_and_save(self, metrics: MetricsLog, rate: float) -> None:
        """Validate, report and save, as far as each is due after this step.

        The checkpoint comes last: a run that resumes from before it does all this again.
        """
        state, running, validator = self._state, self._setup.running, self._validator
        if self._is_at_checkpoint():
            release_freed_memory()
            scores = validator.scores(self._stepper, state)
            release_freed_memory()
            count_validation(state, scores, validator.metric, validator.measure)
            metrics.report(state, rate, scores)
            if self._setup.pruner:
                self._setup.pruner(state, validator.metric, scores)
            self._checkpoints.save_step(self._arrays(), state)
            self._last_saved = state.seconds
            return
        if state.step % running.report_steps == 0:
            metrics.report(state, rate, {})
        if state.seconds - self._last_saved >= running.checkpoint_seconds:
            self._checkpoints.save_for_resuming(self._arrays(), state)
            self._last_saved = state.seconds

    def _ending(self) -> Ending:
        """Log why training has ended, and return that for the training record."""
        state, schedule = self._state, self._schedule
        early = schedule.is_out_of_patience(state)
        limit = "patience" if early else next(k for k, v in schedule.spent(state).items() if v >= 1)
        line = f"training is finished at step {state.step} "
        line += f"({limit}={getattr(schedule.budget, limit):.10g})"
        if state.best and self._is_chief:
            best = score_in_words(self._validator.metric, abs(state.best.rank[0]))
            line += f"; best dev {best} at step {state.best.step}"
        log.info("%s", line)
        epochs, minutes = state.examples / schedule.examples_per_epoch, state.seconds / 60
        best_step = state.best.step if state.best else None
        return Ending(state.step, epochs, minutes, self._checkpoints.steps(), best_step, early)

    def _arrays(self) -> Arrays:
        """Return the weights and the optimiser's state by name, for a checkpoint.

        On a CPU these are views, which take no memory and last until the next update.
        """
        return {name: np.asarray(tf.convert_to_tensor(v)) for name, v in self._variables.items()}

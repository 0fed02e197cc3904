"""Decides how many replicas share a batch on a CPU."""

from __future__ import annotations

import os
from dataclasses import replace

from doppio.config.bodies.transformer import is_narrow_transformer
from doppio.runtime.backend import USER_SET_THREADS
from doppio.runtime.threads import allotted_threads
from doppio.train.memory import tokens_at_a_time
from doppio.train.setup import TrainingSetup

_LEAST_TOKENS = 150  # for a replica, which passes over all the weights however few it has


def claim_cores(setup: TrainingSetup) -> TrainingSetup:
    """Return the setup with the replicas that suit this job, and size TensorFlow's threads by them.

    Call this before TensorFlow has run anything.
    """
    has_one_device = setup.placement.gpus < 2 and setup.placement.worker.count == 1
    if setup.device.name != "CPU" or setup.device.xla or not has_one_device:
        return setup
    cores, replicas = allotted_threads(), setup.running.cpu_replicas
    if isinstance(replicas, str):
        replicas = 1 if USER_SET_THREADS else min(cores, _most_replicas(setup))
    splits_operations = not _has_small_operations(setup) and 2 * replicas <= cores
    if replicas > 1 and not (splits_operations or USER_SET_THREADS):
        os.environ["TF_NUM_INTRAOP_THREADS"] = "1"
    return replace(setup, device=replace(setup.device, cpu_replicas=replicas))


def _has_small_operations(setup: TrainingSetup) -> bool:
    """Say whether the model is a narrow Transformer of text. Convolutions split well."""
    is_text = all(problem.is_text for problem in setup.problems)
    return is_text and is_narrow_transformer(setup.body)


def _most_replicas(setup: TrainingSetup) -> int:
    """Return how many replicas would gain time, given enough cores."""
    if not _has_small_operations(setup):
        return 1
    tokens = min(setup.method.batch_tokens, tokens_at_a_time(setup) or setup.method.batch_tokens)
    return max(1, tokens // _LEAST_TOKENS)

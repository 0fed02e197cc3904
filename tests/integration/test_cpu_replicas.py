"""Replicas on a CPU's cores: how many there are, and that they train as one model does."""

import os
import threading
from dataclasses import replace

import numpy as np
import pytest
from support import small_settings
from training_support import metrics, tensors_at, trained

from doppio.io.parts import Part
from doppio.models.model import SequenceModel
from doppio.pipelines.translation.training import training_setup
from doppio.records.batches import Batcher
from doppio.records.manifest import Manifest
from doppio.runtime.backend import keras
from doppio.runtime.memory_limits import GB, MB, MemoryLimit
from doppio.train import core_pool, cpu_replicas
from doppio.train.core_pool import CorePool
from doppio.train.device import Device, Placement
from doppio.train.gradient_vector import GradientVector
from doppio.train.memory import fit_cpu_replicas
from doppio.train.method import TrainingMethod
from doppio.train.step import TrainStep

CPU = Device("CPU", "float32", xla=False)


def after_updates(data, replicas, cuts=1):
    """Return the losses of three updates and of a validation, and the weights."""
    settings = small_settings(dropout=0.0, optimizer="muon", clip_norm=0.1)
    manifest = Manifest.load(data.manifest)
    keras.utils.set_random_seed(1)
    model = SequenceModel(manifest.problem, settings.body)
    method = TrainingMethod.of_recipe(settings.training)
    # Adam would blow the rounding of a gradient that is zero up to a whole step.
    method = replace(method, optimizer=replace(method.optimizer, epsilon=1e-4))
    stepper = TrainStep(model, method, replace(CPU, cpu_replicas=replicas))
    stepper.cuts = cuts
    first, second, *others = Batcher(data.records, manifest, "train", 128, False).one_pass()
    lone = replace(first, inputs=first.inputs[:1], targets=first.targets[:1], examples=1)
    losses = [stepper.update(each, 0, 1.0, 1.0, lambda: [0]).loss for each in (first, lone, second)]
    losses.append(stepper.cross_entropy([lone, *others[:2]]))
    assert stepper.traced_gradients[0].experimental_get_tracing_count() == 1
    return losses, {name: weight.numpy() for name, weight in model.named_weights().items()}


def test_replicas_make_the_update_of_the_whole_batch(data):
    plain_losses, plain = after_updates(data, 1)
    losses, weights = after_updates(data, 3, cuts=2)
    np.testing.assert_allclose(losses, plain_losses, rtol=1e-4)
    for name, weight in plain.items():
        np.testing.assert_allclose(weights[name], weight, atol=2e-4, err_msg=name)


def test_as_many_replicas_give_the_same_bytes_on_any_number_of_cores(
    data, tmp_path, monkeypatch, caplog
):
    runs = []
    for count in (1, 3):
        monkeypatch.setattr(core_pool, "allotted_threads", lambda count=count: count)
        with caplog.at_level("INFO"):
            runs.append(trained(data, tmp_path / str(count), cpu_replicas=3, max_steps=5))
    assert "training on 3 x CPU" in caplog.text
    assert tensors_at(runs[0], 5) == tensors_at(runs[1], 5)
    assert metrics(runs[0])[-1]["dev_loss"] == metrics(runs[1])[-1]["dev_loss"]


def test_a_fault_waits_for_the_other_replicas(monkeypatch):
    monkeypatch.setattr(core_pool, "allotted_threads", lambda: 2)
    failed, ended = threading.Event(), []

    def work(item):
        if not item:
            failed.set()
            raise MemoryError
        failed.wait()
        ended.append(threading.Event().wait(0.1))

    with pytest.raises(MemoryError):
        CorePool(2).map(work, [0, 1])
    assert ended


@pytest.mark.parametrize("sections", [1, 2, 3, 50])
def test_the_vector_gives_each_weight_its_sum_back(sections):
    shapes, random = {"a": (7, 3), "b": (), "c": (40,), "d": (2, 2, 2)}, np.random.RandomState(0)
    layout = GradientVector(shapes, sections)
    parts = [
        {name: np.float32(random.randn(*shape)) for name, shape in shapes.items()} for _ in "xy"
    ]
    *sums, losses = layout.sum_in_sections([layout.join([*p.values(), 1.0, 2.0]) for p in parts])
    assert losses.numpy().tolist() == [2, 4]
    assert min(sections, 2) <= len(sums) <= sections
    for name, found in layout.by_weight(sums).items():
        np.testing.assert_array_equal(found, parts[0][name] + parts[1][name])


@pytest.mark.parametrize(
    ("allotted", "changes", "replicas", "threads"),
    [
        (1, {}, 1, 1),
        (2, {}, 2, 1),
        (32, {}, 8, 1),
        (4, {"batch_tokens": 200}, 1, 4),
        (4, {"cpu_replicas": 1}, 1, 4),
        (2, {"cpu_replicas": 6}, 6, 1),
        (4, {"micro_batch_tokens": 300}, 2, 1),
        (4, {"width": 512}, 1, 4),
        (4, {"width": 512, "cpu_replicas": 4}, 4, 1),
        (32, {"width": 512, "cpu_replicas": 4}, 4, 32),
        (4, {"user_set": True}, 1, 4),
        (4, {"device": replace(CPU, xla=True)}, 1, 4),
        (4, {"device": replace(CPU, name="A100")}, 1, 4),
        (4, {"placement": Placement(gpus=2)}, 1, 4),
        (4, {"placement": Placement(worker=Part(1, 2))}, 1, 4),
    ],
)
def test_replicas_and_threads_follow_the_allotment(
    data, monkeypatch, allotted, changes, replicas, threads
):
    changes = {"batch_tokens": 1200} | changes
    monkeypatch.setattr(cpu_replicas, "allotted_threads", lambda: allotted)
    monkeypatch.setattr(cpu_replicas, "USER_SET_THREADS", changes.pop("user_set", False))
    monkeypatch.setenv("TF_NUM_INTRAOP_THREADS", str(allotted))
    where = changes.pop("device", CPU), changes.pop("placement", Placement())
    setup = training_setup(data, None, small_settings(**changes), *where)
    assert cpu_replicas.claim_cores(setup).device.cpu_replicas == replicas
    assert os.environ["TF_NUM_INTRAOP_THREADS"] == str(threads)


def test_replicas_give_way_to_memory_unless_they_were_asked_for(data):
    model = SequenceModel(Manifest.load(data.manifest).problem, small_settings().body)

    def fitting(room, **changes):
        device = replace(CPU, cpu_replicas=8)
        setup = training_setup(data, None, small_settings(**changes), device, Placement())
        return fit_cpu_replicas(
            setup, model, MemoryLimit("the limit", GB, room)
        ).device.cpu_replicas

    assert fitting(MB) == 1 < fitting(48 * MB) < fitting(GB) == 8
    assert fitting(MB, cpu_replicas=8) == 8

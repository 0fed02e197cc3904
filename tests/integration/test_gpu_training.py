"""How training takes its cards, with stand-ins for the driver and for TensorFlow's list of them."""

import os

import numpy as np
import pytest
from gpu_support import (
    A100,
    B200,
    GB10,
    H100,
    NO_LIBRARIES,
    OLD_H100,
    OLD_PTX,
    P100,
    RTX_5090,
    V100,
    XLA_ABORT,
)
from support import ROOT, small_settings
from training_support import trained

from doppio.config.schema import RunSettings
from doppio.config.settings import load_settings
from doppio.errors import DoppioError
from doppio.gpu.trial import has_passed, run_operations, try_tensorflow
from doppio.io.parts import Part
from doppio.models.gpus import find_gpus
from doppio.models.model import SequenceModel
from doppio.pipelines.translation.training import training_setup
from doppio.records.manifest import Manifest
from doppio.records.stream import Batch, BatchShape
from doppio.runtime.backend import tf
from doppio.runtime.memory_limits import GB, MemoryLimit
from doppio.train import job
from doppio.train.device import Device, Placement, choose_device, make_strategy
from doppio.train.feed import BatchFeed
from doppio.train.memory import plan_cut
from doppio.train.method import TrainingMethod
from doppio.train.rendezvous import WorkerGroup
from doppio.train.state import MicroBatching
from doppio.train.step import TrainStep


def chosen(gpus=0, worker=(1, 1), **settings):
    return choose_device(RunSettings(**settings), Placement(gpus, Part(*worker)))


@pytest.mark.parametrize(
    ("card", "mode"),
    [
        (P100, "float32, XLA"),
        (V100, "float16, XLA"),
        (A100, "bfloat16, XLA"),
        (H100, "bfloat16, XLA"),
        (B200, "bfloat16"),
        ("580.65.06, 1024, NVIDIA Thor, 11.0", "bfloat16"),
        (RTX_5090, "bfloat16, XLA"),
        (GB10, "bfloat16"),
    ],
)
def test_a_card_gets_what_it_supports_and_is_tried_that_way(host, card, mode):
    host.with_tensorflow_seeing(card)
    assert chosen().mode == mode
    assert host.trials == [((0,), "XLA" in mode, "")]


def test_unlike_cards_get_what_both_support(host):
    host.with_tensorflow_seeing(A100, V100)
    device = chosen(gpus=2)
    assert (device.precision, device.memory) == ("float16", 16 * GB)


def test_a_worker_tries_and_takes_only_its_own_cards_with_threads_for_each(host):
    told = host.with_tensorflow_seeing(*[A100] * 4)
    chosen(gpus=2, worker=(2, 2))
    assert (host.trials[0][0], told.visible) == ((2, 3), ["GPU:2", "GPU:3"])
    assert os.environ["TF_NUM_INTEROP_THREADS"] == "4"


def test_one_card_on_one_core_gets_a_second_thread_and_a_notice(host, monkeypatch, caplog):
    host.with_tensorflow_seeing(A100)
    monkeypatch.setenv("NSLOTS", "1")
    chosen()
    assert os.environ["TF_NUM_INTEROP_THREADS"] == "2"
    assert "1 core(s) for 1 card(s)" in caplog.text


def test_float32_is_true_float32_in_training_and_in_a_search(host):
    told = host.with_tensorflow_seeing(A100)
    chosen(precision="float32")
    assert not told.tensor_float
    chosen()
    assert told.tensor_float
    assert find_gpus() == ["GPU:0"]
    assert not told.tensor_float


@pytest.mark.parametrize("gpus", [0, 1])
def test_a_card_that_fails_its_trial_stops_training(host, monkeypatch, caplog, gpus):
    told = host.with_tensorflow_seeing(OLD_H100)
    host.plain_fault = OLD_PTX
    message = r"H100 .*driver 535.104.05.*UNSUPPORTED_PTX.*driver 555.*DOPPIO_ALLOW_CPU=1"
    with pytest.raises(DoppioError, match=message):
        chosen(gpus)
    monkeypatch.setenv("DOPPIO_ALLOW_CPU", "1")
    assert (chosen(gpus).name, told.visible) == ("CPU", [])
    assert "so it runs on the CPU" in caplog.text


def test_a_search_leaves_a_failing_card_unless_it_asked_for_it(host, monkeypatch, caplog):
    told = host.with_tensorflow_seeing(OLD_H100)
    host.plain_fault = OLD_PTX
    assert find_gpus() == told.visible == []
    assert "driver 555" in caplog.text
    told.visible = ["GPU:0"]
    monkeypatch.setenv("DOPPIO_GPUS", "1")
    with pytest.raises(DoppioError, match="driver 555"):
        find_gpus()


def test_a_card_that_this_process_holds_is_not_blamed_for_being_busy(host, monkeypatch):
    def refuse(*_):
        raise RuntimeError("Visible devices cannot be modified after being initialized")

    host.with_tensorflow_seeing(A100)
    host.plain_fault = "CUDA_ERROR_DEVICE_UNAVAILABLE"
    assert "Another program holds the card" in try_tensorflow((0,), True).fault
    assert has_passed("")  # as when CTranslate2 has taken the card
    assert find_gpus() == ["GPU:0"]
    assert not has_passed(OLD_PTX)
    monkeypatch.setattr(tf.config, "set_visible_devices", refuse)
    monkeypatch.setattr("doppio.models.gpus.try_tensorflow", pytest.fail)
    assert find_gpus() == ["GPU:0"]


def test_a_full_disk_under_xlas_cache_is_not_taken_for_a_full_card(data):
    def fail(*_):
        raise tf.errors.ResourceExhaustedError(None, None, "a.pb.tmp; No space left on device")

    settings, manifest = small_settings(), Manifest.load(data.manifest)
    model = SequenceModel(manifest.problem, settings.body)
    stepper = TrainStep(
        model, TrainingMethod.of_recipe(settings.training), Device("CPU", "float32", True)
    )
    stepper.traced_gradients = [fail]
    rows = np.ones((8, 4), np.int32)
    with pytest.raises(DoppioError, match="cannot be written: No space left"):
        stepper.rehearse(Batch(rows, rows, 8, 32))
    assert stepper.cuts == 1


def test_a_failure_of_xla_alone_costs_only_xla_unless_it_was_demanded(host, caplog):
    host.with_tensorflow_seeing(H100)
    host.xla_fault = XLA_ABORT
    assert str(chosen()) == "NVIDIA H100 80GB HBM3, bfloat16"
    assert "goes on without XLA" in caplog.text
    with pytest.raises(DoppioError, match=r"cannot use XLA on NVIDIA H100.*xla=false"):
        chosen(xla=True)


def test_a_job_that_asked_for_a_gpu_never_gets_the_cpu(host, monkeypatch):
    monkeypatch.setenv("DOPPIO_GPUS", "1")
    with pytest.raises(DoppioError, match=r"asked for 1 GPU.*no NVIDIA driver"):
        chosen()
    host.with_cards(A100)
    host.plain_fault = NO_LIBRARIES
    with pytest.raises(DoppioError, match=r"A100.*libcublas.so.12 cannot be loaded.*DOPPIO_CUDA=1"):
        chosen()
    host.with_tensorflow_seeing(A100)
    with pytest.raises(DoppioError, match=r"asked for 2 GPU\(s\) and sees 1"):
        chosen(gpus=2)


def test_the_trials_operations_pass_on_a_sound_device_and_not_on_a_faulty_one(monkeypatch):
    monkeypatch.setattr(tf.config, "set_soft_device_placement", lambda _: None)
    assert list(run_operations("CPU", [0], xla=True)) == ["plain", "compiled"]
    monkeypatch.setattr(tf, "tanh", tf.sigmoid)
    with pytest.raises(DoppioError, match="wrong numbers"):
        next(run_operations("CPU", [0], xla=False))


@pytest.mark.parametrize(
    ("cards", "asked", "second_host", "way"),
    [
        (1, "1", "127.0.0.1", "NCCL"),
        (2, "", "127.0.0.1", "NCCL"),
        (1, "", "127.0.0.2", "NCCL"),
        (1, "", "127.0.0.1", "AUTO"),  # NCCL refuses two workers on one card
        (0, "1", "127.0.0.2", "AUTO"),
    ],
)
def test_workers_with_cards_of_their_own_use_nccl(
    host, monkeypatch, cards, asked, second_host, way
):
    host.with_tensorflow_seeing(*[A100] * cards)
    monkeypatch.setenv("DOPPIO_GPUS", asked)
    monkeypatch.setattr(tf.distribute, "MultiWorkerMirroredStrategy", lambda _, options: options)
    team = WorkerGroup(["127.0.0.1:1", f"{second_host}:2"], None)
    options = make_strategy(Placement(0, Part(1, 2)), team, timeout=5)
    assert (options.implementation.name, options.timeout_seconds) == (way, 5)


def test_a_failure_on_the_card_during_training_is_one_message(host, data, tmp_path, monkeypatch):
    def fail(*_):
        raise tf.errors.InternalError(None, None, "NCCL: unhandled system error")

    host.with_tensorflow_seeing(A100)
    monkeypatch.setattr(job, "work", fail)
    with pytest.raises(DoppioError, match=r"failed on NVIDIA A100.*unhandled.*NCCL_DEBUG=WARN"):
        trained(data, tmp_path / "exp")


@pytest.mark.parametrize("preset", ["base", "big"])
def test_the_large_presets_are_cut_by_memory_on_a_gpu_and_as_ever_on_a_cpu(
    data, monkeypatch, preset
):
    shape = {"encoder_layers": 1, "decoder_layers": 1, "width": 64, "feed_forward": 64}
    settings = load_settings(ROOT / f"conf/{preset}.yaml", shape)
    manifest, hardest = Manifest.load(data.manifest), [BatchShape(1500, 24, 24)]
    model = SequenceModel(manifest.problem, settings.body)
    monkeypatch.setattr(BatchFeed, "hardest_shapes", lambda *_: hardest)

    def cut(device, limit=None, earlier=None):
        setup = training_setup(data, None, settings, device, Placement())
        return plan_cut(setup, model, limit, earlier).micro_batches

    on_gpus = [cut(Device("card", "bfloat16", True, size)) for size in (80 * GB, GB // 8, 0)]
    assert on_gpus[0] == on_gpus[2] == 1 < on_gpus[1]
    cpu, ample = Device("CPU", "float32", False), MemoryLimit("ample", 99 * GB, 99 * GB)
    released = MicroBatching(12, "1 x CPU, float32, micro_batch_tokens=4200", hardest)
    assert (cut(cpu, ample), cut(cpu, ample, released)) == (6, 12)

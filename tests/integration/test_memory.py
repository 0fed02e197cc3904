"""Batches are cut to fit, before the first update."""

import os
import platform
import random
import shutil
import subprocess
import sys

import pytest
from support import prepare_data, run, small_settings, toy_pair, write_corpus, write_pairs
from training_support import config, state_at

from doppio.errors import DoppioError
from doppio.experiment.layout import ExperimentFolder
from doppio.models.model import SequenceModel
from doppio.pipelines.translation.training import training_setup
from doppio.records.batches import Batcher
from doppio.records.manifest import Manifest
from doppio.runtime import memory_limits
from doppio.runtime.memory_limits import GB, MB, MemoryLimit, cgroup_limit
from doppio.train.device import Device, Placement
from doppio.train.memory import plan_cut

pytestmark = pytest.mark.usefixtures("optimized_graphs")

# Attention with many heads over long lines takes gigabytes, and little time.
HUNGRY = {"heads": 16, "batch_tokens": 32_000, "max_steps": 1, "held_out": 1, "dev_lines": 1}
# Prints the command's largest resident size in kB, which is what a cgroup's limit is held against.
MEASURED = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


@pytest.fixture(scope="module")
def long_lines(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("long"), random.Random(0)
    sides = (zip(*(toy_pair(rng) for _ in range(18)), strict=True) for _ in range(220))
    corpus = write_pairs(folder / "long", [tuple(map(" ".join, each)) for each in sides])
    dev = write_corpus(folder / "dev", 2)
    return prepare_data(corpus, folder / "data", small_settings(**HUNGRY), dev=dev)


@pytest.fixture(autouse=True)
def _as_from_a_shell(monkeypatch):
    monkeypatch.delenv("TF_ENABLE_ONEDNN_OPTS", raising=False)  # set by this process's TensorFlow


def test_a_tight_limit_turns_onednn_off_whose_kernels_would_pile_up():
    script = "import os, doppio.train; print(os.environ.get('TF_ENABLE_ONEDNN_OPTS'))"
    limited = ["bash", "-c", 'ulimit -v 4000000; exec "$@"', "-", sys.executable, "-c", script]
    assert run(*limited) == "0\n"
    assert run(*limited, env={"TF_ENABLE_ONEDNN_OPTS": "1"}) == "1\n"


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs oneDNN's allocator")
def test_tensorflow_raises_an_error_at_the_limit():
    script = """
from doppio.runtime.backend import tf
from doppio.runtime.memory_limits import MB, MemoryLimit, hold_tensors_to
hold_tensors_to(MemoryLimit("the limit", 999 * MB, 50 * MB))
try:
    tf.ones([25 * MB])
except tf.errors.ResourceExhaustedError:
    print("refused")
"""
    assert run(sys.executable, "-c", script).endswith("refused\n")


def test_under_an_address_space_limit(long_lines, tmp_path):
    command = ["doppio", "train", *config(tmp_path, **HUNGRY), long_lines.path, tmp_path]
    size = "import doppio.train.job, doppio.pipelines.translation.training\n"
    size += "print(open('/proc/self/statm').read().split()[0])"
    imported = int(run(sys.executable, "-c", size)) * os.sysconf("SC_PAGE_SIZE")
    room = 1300 * MB + 24 * MB * len(os.sched_getaffinity(0))
    limited = ["bash", "-c", f'ulimit -v {(imported + room) // 1024}; exec "$@"', "-"]
    said = run(*limited, *command)
    assert "micro-batches, to fit the address-space limit" in said
    assert "to fit the memory" not in said  # so the prediction was enough
    assert state_at(ExperimentFolder(tmp_path), 1).cut.micro_batches > 1


def under_cgroup_limit(limit):
    """Start a command whose limit's files are stand-ins in a private mount namespace."""
    script = f"""mount -t tmpfs none /sys/fs/cgroup && cd /sys/fs/cgroup && mkdir memory &&
        echo {limit} | tee memory.max >memory/memory.limit_in_bytes && exec "$@" """
    private = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, "-"]
    if subprocess.run(["env", *private, "true"]).returncode:
        pytest.skip("needs user and mount namespaces")
    return private


@pytest.mark.skipif(platform.machine() != "x86_64", reason="oneDNN is only turned on there")
@pytest.mark.parametrize(
    ("width", "limit", "expected"), [(128, 2 * GB, "1"), (128, 2 * GB - 1, "0"), (256, 2 * GB, "0")]
)
def test_a_narrow_translator_keeps_onednn_under_a_lower_limit(width, limit, expected):
    script = f"""
import os
from doppio.config.settings import build_settings
from doppio.pipelines import pipeline_of
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
settings = build_settings({{"width": {width}, "max_steps": 1}})
pipeline_of(settings).prepare_runtime(settings)
import doppio.train
print(os.environ["TF_ENABLE_ONEDNN_OPTS"])
"""
    assert run(*under_cgroup_limit(limit), sys.executable, "-c", script) == f"{expected}\n"


@pytest.mark.parametrize(("slots", "is_on"), [(2, True), (64, False)])
def test_room_for_kernels_is_needed_only_for_the_jobs_own_cores(monkeypatch, slots, is_on):
    monkeypatch.setattr(os, "environ", {})
    monkeypatch.setattr(memory_limits, "allotted_threads", lambda: slots)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr(memory_limits, "cgroup_limit", lambda: 8 * GB)
    monkeypatch.setattr(memory_limits, "_set_malloc_option", lambda *_: None)
    memory_limits.adapt_to_limits()
    assert (os.environ.get(memory_limits.ONEDNN) != "0") == is_on


def test_under_a_cgroup_limit(long_lines, tmp_path):
    limit = 3 * GB // 2
    private = under_cgroup_limit(limit)
    command = ["doppio", "train", *config(tmp_path, **HUNGRY), long_lines.path, tmp_path]
    said = run(*private, sys.executable, "-c", MEASURED, *command)
    assert "micro-batches, to fit the cgroup's memory limit of 1.5 GB" in said
    assert "to fit the memory" not in said
    assert int(said.split()[-1]) * 1024 < limit


@pytest.mark.parametrize(
    ("group", "root", "kind", "files", "expected"),
    [
        ("0::/job/task", "/", "cgroup2", {"job/memory.max": 7, "job/task/memory.max": "max"}, 7),
        ("0::/job", "/", "cgroup2", {"job/memory.max": 7, "job/memory.high": 6}, 6),
        ("0::/job", "/", "cgroup2", {"job/memory.max": "max", "other/memory.max": 1}, None),
        ("4:cpu,memory:/a:b\n3:pids:/", "/", "cgroup", {"a:b/memory.limit_in_bytes": 5}, 5),
        ("4:memory:/docker/1f/x", "/docker/1f", "cgroup", {"x/memory.limit_in_bytes": 4}, 4),
    ],
)
def test_the_lowest_cgroup_limit_is_found(tmp_path, group, root, kind, files, expected):
    for name, value in files.items():
        (tmp_path / "c groups" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "c groups" / name).write_text(f"{value}\n")
    (tmp_path / "cgroup").write_text(f"{group}\n")
    mount = f"30 24 0:26 {root} {tmp_path}/c\\040groups rw shared:4 - {kind} cgroup rw\n"
    (tmp_path / "mountinfo").write_text(f"24 1 8:1 / / rw - ext4 /dev/sda1 rw\n{mount}")
    assert cgroup_limit(tmp_path) == expected


def test_a_resumed_run_keeps_its_cut_until_it_no_longer_fits(long_lines):
    manifest = Manifest.load(long_lines.manifest)
    model = SequenceModel(manifest.problem, small_settings(**HUNGRY).body)

    def cut(room, earlier=None, **changes):
        settings, device = small_settings(**HUNGRY | changes), Device("CPU", "float32", False)
        setup = training_setup(long_lines, None, settings, device, Placement())
        limit = MemoryLimit("the limit", GB + room, room)
        return plan_cut(setup, model, limit, earlier)

    first = cut(GB // 2)
    assert cut(99 * GB).micro_batches == 1 < first.micro_batches
    assert cut(99 * GB, first) == first
    assert cut(GB // 8, first).micro_batches > first.micro_batches
    assert cut(99 * GB, first, micro_batch_tokens=11_000).micro_batches == 3
    with pytest.raises(DoppioError, match=r"even for one pair of \d+ tokens.*the limit of 1.0 GB"):
        cut(MB)


@pytest.fixture(scope="module")
def one_long_pair(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("one"), random.Random(0)
    pairs = [*(toy_pair(rng) for _ in range(100)), ("the dog " * 45, "den Hund " * 45)]
    sets = {name: write_corpus(folder / name, 2, seed=5) for name in ("dev", "test")}
    corpus = write_pairs(folder / "toy", pairs)
    return prepare_data(corpus, folder / "data", small_settings(shards=5), **sets)


def test_damage_is_found_in_a_shard_that_is_not_searched(one_long_pair, monkeypatch, tmp_path):
    monkeypatch.setattr("doppio.records.stream._WINDOW_EXAMPLES", 20)
    monkeypatch.setattr("doppio.records.stream._SKIMMED_WINDOWS", 0)
    records = shutil.copytree(one_long_pair.records, tmp_path / "records")
    (records / "train-00003-of-00005.tfrecord").write_bytes(b"")
    with pytest.raises(DoppioError, match=r"train-00003.* is missing or damaged"):
        Batcher(records, Manifest.load(one_long_pair.manifest), "train", 128, False).hardest_shapes(
            1
        )


@pytest.mark.parametrize(("fixed_shapes", "length"), [(False, 91), (True, 96)])
def test_the_hardest_batch_is_found_in_any_window(one_long_pair, monkeypatch, fixed_shapes, length):
    monkeypatch.setattr("doppio.records.stream._WINDOW_EXAMPLES", 20)
    manifest = Manifest.load(one_long_pair.manifest)
    batcher = Batcher(one_long_pair.records, manifest, "train", 128, fixed_shapes)
    for seed in range(4):  # which puts its shard in one window or another
        assert max(shape.length for shape in batcher.hardest_shapes(seed)) == length

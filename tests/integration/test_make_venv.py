"""A stand-in Python plays the faults. Every run of test.sh builds or checks the real thing."""

import os
import shutil
import socket
import subprocess

import pytest
from support import ROOT, lines_of, run

PYTHON = """#!/bin/sh
case "$1 $2" in
  "--version ") echo "Python ${VERSION:-3.12.1}" ;;
  "-m venv") [ -z "$NO_VENV" ] && mkdir -p "$3/bin" && cp "$0" "$3/bin/python3" ;;
  "-m pip")
    [ -z "$OFFLINE" ] || { echo "Temporary failure in name resolution"; exit 1; }
    for word; do :; done
    basename "$word" >>"$(dirname "$0")/installed" ;;
  *)
    case "$*" in *pytest*) wanted=test ;; *) wanted=run ;; esac
    grep -q $wanted "$(dirname "$0")/installed" ;;
esac
"""


@pytest.fixture
def make(tmp_path):
    for name in ("utils", "requirements"):
        shutil.copytree(ROOT / name, tmp_path / "top" / name)
    for name, text in (("python", PYTHON), ("nvidia-smi", '#!/bin/sh\ntest -n "$DRIVER"')):
        (tmp_path / name).write_text(text)
        (tmp_path / name).chmod(0o755)
    base = {"DOPPIO_PYTHON": str(tmp_path / "python"), "DOPPIO_VENV": "", "DOPPIO_CUDA": ""}
    base["PATH"] = f"{tmp_path}:{os.environ['PATH']}"

    def make(what="run", status=0, **env):
        return run("bash", tmp_path / "top/utils/make_venv.sh", what, env=base | env, status=status)

    return make


@pytest.fixture
def venv(tmp_path):
    return tmp_path / "top/.venv"


def test_it_builds_once_and_adds_only_what_is_missing(make, venv):
    make()
    assert make(OFFLINE="1") == ""
    make("test")
    assert lines_of(venv / "bin/installed") == ["run.txt", "top", "test.txt"]


@pytest.mark.parametrize(
    ("env", "wanted"),
    [
        ({"DRIVER": "1"}, True),
        ({"DOPPIO_CUDA": "1"}, True),
        ({"DRIVER": "1", "DOPPIO_CUDA": "0"}, False),
    ],
)
def test_cuda_follows_the_driver_unless_told_otherwise(make, venv, env, wanted):
    make(**env)
    assert ("cuda.txt" in lines_of(venv / "bin/installed")) == wanted


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"VERSION": "3.9.2"}, "Python 3.9.2, which is too old"),
        ({"VERSION": "3.15.0"}, "too new for TensorFlow"),
        ({"DOPPIO_PYTHON": "no-python-here"}, "no-python-here was not found"),
        ({"NO_VENV": "1"}, "python3-venv"),
        ({"OFFLINE": "1"}, "Check the network"),
    ],
)
def test_a_fault_is_explained_and_the_retry_is_clean(make, venv, fault, message):
    assert message in make(status=1, **fault)
    make()
    assert lines_of(venv / "bin/installed") == ["run.txt", "top"]


def test_what_a_killed_build_leaves_is_cleared(make, venv):
    make()
    (venv / ".doppio/run.txt").unlink()
    (venv / "half-written").touch()
    with subprocess.Popen(["true"]) as dead:
        venv.with_suffix(".lock").symlink_to(f"{socket.gethostname()}:{dead.pid}")
    make()
    assert not (venv / "half-written").exists()
    assert not venv.with_suffix(".lock").is_symlink()


def test_a_changed_lock_file_is_installed(make, venv):
    make()
    (venv.parent / "requirements/run.txt").write_text("newer==2\n")
    assert "Installing requirements/run.txt" in make()


def test_someone_elses_environment_is_never_changed(make, tmp_path):
    (tmp_path / "theirs").mkdir()
    (tmp_path / "theirs/work").touch()
    assert "is left as it is" in make(status=1, DOPPIO_VENV=str(tmp_path / "theirs"))
    assert os.listdir(tmp_path / "theirs") == ["work"]

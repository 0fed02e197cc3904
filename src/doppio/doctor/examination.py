"""Examines the machine that this process runs on: describes it, then tries each device."""

from __future__ import annotations

import os
import platform
import sys
import tempfile
from collections.abc import Callable, Iterator
from importlib import metadata
from typing import Any

from doppio.doctor.comparing import judge_training, judge_translating
from doppio.doctor.probes import ProbeResult, probe_ctranslate2, probe_tensorflow
from doppio.doctor.report import HEALTHY, DoctorReport
from doppio.errors import DoppioError
from doppio.export.ct2_model import is_installed
from doppio.gpu.cards import are_all_hidden, gpus_asked, has_driver, list_cards
from doppio.gpu.isolation import run_isolated
from doppio.gpu.support import explain_late_failure
from doppio.jobs.cards import refuse_unasked_cpu
from doppio.jobs.launcher import GPUS_ASKED
from doppio.runtime.memory_limits import GB, cgroup_limit
from doppio.runtime.threads import allotted_threads
from doppio.version import __version__

_PACKAGES = ("tensorflow", "keras", "ctranslate2", "numpy")
_CUDA_PACKAGES = ("nvidia-cublas-cu12", "nvidia-cudnn-cu12", "nvidia-nccl-cu12")
_JUDGES = {"training": judge_training, "translating": judge_translating}
_ON_THE_CPU = {"CUDA_VISIBLE_DEVICES": "-1", GPUS_ASKED: "0"}
_CPU_WAY_OUT = (
    "Check the job's memory limit, and that the Python environment was made for this host's "
    "system and processor. If in doubt, make it anew."
)


def examine(report: DoctorReport) -> None:
    """Print the whole report. Raise DoppioError if training or translating would fail."""
    _describe(report)
    with tempfile.TemporaryDirectory(prefix="doppio-doctor-") as folder:
        examination = _Examination(report, folder)
        examination.try_devices()
    if not (examination.has_trained_on_gpu or report.failures):
        try:
            refuse_unasked_cpu()
        except DoppioError as error:
            report.add_check("FAILED", "training would stop in this job", str(error))
    if report.failures:
        raise DoppioError(f"{report.failures} check(s) failed. The way out is beside each.")
    print(f"\n{HEALTHY}, on {'a GPU' if examination.has_trained_on_gpu else 'the CPU only'}.")


def _describe(report: DoctorReport) -> None:
    """Print the versions, the host, its cores and memory, and its cards."""
    report.print_fact(
        "doppio", f"{__version__}, on Python {platform.python_version()} in {sys.prefix}"
    )
    report.print_fact("packages", _versions(_PACKAGES))
    memory = cgroup_limit() or sys.maxsize
    memory = min(memory, os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"))
    report.print_fact("host", f"{platform.node()}, {platform.platform()}")
    cores = f"{allotted_threads()} for this job, of {os.cpu_count()}"
    report.print_fact("cores", f"{cores}; {memory / GB:.1f} GB of memory")
    listing = list_cards()
    for number, card in enumerate(listing.cards):
        report.print_fact(f"card {number}", str(card))
    if not listing.cards:
        report.print_fact(
            "cards", str(listing) if has_driver() else "none found (there is no nvidia-smi)"
        )
    if has_driver() or gpus_asked():
        report.print_fact("CUDA", _versions(_CUDA_PACKAGES))
        visible = os.environ.get("CUDA_VISIBLE_DEVICES")
        shown = "is not set" if visible is None else f"is {visible!r}"
        report.print_fact("job", f"asked for {gpus_asked()} GPU(s); CUDA_VISIBLE_DEVICES {shown}")
    print("\nTrying each device and engine, which takes about a minute.\n", flush=True)


def _versions(packages: tuple[str, ...]) -> str:
    """Return each package's name with its installed version, or with "no"."""

    def described(package: str) -> str:
        try:
            return f"{package} {metadata.version(package)}"
        except metadata.PackageNotFoundError:
            return f"no {package}"

    return ", ".join(map(described, packages))


class _Examination:
    """Runs the probes, which share `folder`, and adds their verdicts to the report."""

    def __init__(self, report: DoctorReport, folder: str) -> None:
        self._report, self._folder = report, folder
        self._references: dict[str, ProbeResult] = {}  # the first result of each kind
        self._warnings: set[str] = set()
        self._visible_gpus = 0
        self.has_trained_on_gpu = False

    def try_devices(self) -> None:
        """Probe each engine on the CPU, and then on any cards that the job has or asked for."""
        self._probe("TensorFlow on the CPU", probe_tensorflow, 0)
        if self._references.keys() != _JUDGES.keys():
            return  # that has failed, and left nothing to compare with
        ct2_sees_gpu = False
        if is_installed():
            import ctranslate2

            ct2_sees_gpu = ctranslate2.get_cuda_device_count() > 0
            self._probe("CTranslate2 on the CPU", probe_ctranslate2, False)
        else:
            way_out = "TensorFlow will translate, which is slower. Run pip install ctranslate2."
            self._report.add_check("warning", "CTranslate2 is not installed", way_out)

        if has_driver() and are_all_hidden() and not gpus_asked():
            way_out = "To use one, add --gpu 1 to the launcher, or unset CUDA_VISIBLE_DEVICES."
            self._report.add_check("warning", "this job is shown none of the host's cards", way_out)
        elif has_driver() or gpus_asked() or ct2_sees_gpu:
            works = self._probe("TensorFlow on a GPU", probe_tensorflow, 1)
            if works and (count := max(self._visible_gpus, gpus_asked())) > 1:
                self._probe(f"TensorFlow on {count} GPUs", probe_tensorflow, count)
        if ct2_sees_gpu:
            self._probe("CTranslate2 on a GPU", probe_ctranslate2, True)

    def _probe(self, name: str, probe: Callable[..., Iterator[Any]], gpus: int) -> bool:
        """Run a probe and report its results. Return whether it ran to its end."""
        environment = {} if gpus else _ON_THE_CPU
        results, cause = run_isolated(probe, self._folder, gpus, environment=environment)
        for result in results:
            if result["kind"] == "error":
                self._report.add_check("FAILED", name, result["message"])
                return False
            self._report_result(name, result)
        if cause:
            message = explain_late_failure(cause) if gpus else f"{cause}. {_CPU_WAY_OUT}"
            self._report.add_check("FAILED", name, message)
        return not cause

    def _report_result(self, name: str, result: ProbeResult) -> None:
        """Add one result to the report. The first of its kind becomes the reference."""
        kind = result["kind"]
        if kind == "visible":
            self._visible_gpus = result["gpus"]
        elif kind == "warning":
            if result["message"] not in self._warnings:
                self._warnings.add(result["message"])
                self._report.add_check("warning", name, result["message"])
        else:
            reference = self._references.setdefault(kind, result)
            verdict = _JUDGES[kind](result, reference)
            role = " (the reference)" if result is reference else ""
            self._report.add_check(
                verdict.status, f"{kind} on {result['device']}{role}", verdict.details
            )
            self.has_trained_on_gpu |= result.get("on_gpu", False)

"""What the launcher needs to know of a scheduler, and how it calls one."""

from __future__ import annotations

import contextlib
import enum
import os
import re
import signal
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from doppio.jobs.processes import STOP_SIGNALS

_TIMEOUT_SECONDS = 90
_TIMED_OUT = "no answer"


class UnreachableError(Exception):
    """The scheduler is down or overloaded; the jobs may be well."""


class Phase(enum.Enum):
    WAITING = enum.auto()
    RUNNING = enum.auto()
    STUCK = enum.auto()  # in an error state that it will not leave
    ENDED = enum.auto()


@dataclass(frozen=True)
class Report:
    """A scheduler's word on one task."""

    phase: Phase
    reason: str = ""  # why it waits, is stuck, or was ended; nothing if it ended by itself
    succeeded: bool = False
    out_of_time: bool = False


@dataclass(frozen=True)
class Submission:
    script: str
    output: str
    indexes: range | None  # of an array
    most_at_once: int | None
    resubmits: bool  # the launcher will itself submit it again if it is cut off


class Scheduler:
    """Tasks go by the scheduler's index, which is 1 outside arrays. Each method asks it once."""

    launcher: ClassVar[str]
    config_file: ClassVar[Path]
    built_in_config: ClassVar[str]
    forgives_config: ClassVar[bool]  # only warns of a * option with no $0, as Kaldi's does
    export_all: ClassVar[str]  # what Kaldi's -V means
    name_flag: ClassVar[str]
    index_variable: ClassVar[str]
    unreachable_words: ClassVar[re.Pattern[str]]
    gpu_request_pattern: ClassVar[re.Pattern[str]]

    def submit_arguments(self, submission: Submission) -> list[str]:
        raise NotImplementedError

    def job_id(self, submit_output: str) -> str | None:
        raise NotImplementedError

    def listed(self, job: str) -> dict[int, Report]:
        """The tasks that the scheduler still lists."""
        raise NotImplementedError

    def explained(self, job: str) -> dict[int, str] | None:
        """Why tasks are stuck, and under 0 why they wait; None if the job is gone."""
        return {}

    def accounted(self, job: str) -> dict[int, Report] | None:
        """The tasks that have ended, or None if there is no accounting to ask."""
        raise NotImplementedError

    def cancel(self, job: str) -> None:
        raise NotImplementedError

    def call(self, command: Sequence[str]) -> subprocess.CompletedProcess[str]:
        result = _run_undisturbed(command)
        said = result.stdout + result.stderr
        if result.returncode and (said == _TIMED_OUT or self.unreachable_words.search(said)):
            raise UnreachableError(" ".join(said.split()))
        return result


def _run_undisturbed(command: Sequence[str]) -> subprocess.CompletedProcess[str]:
    """Ctrl-C must not end a submission before its job id is known, nor a cancellation."""

    def ignore_signals() -> None:
        for number in STOP_SIGNALS:
            signal.signal(number, signal.SIG_IGN)

    try:
        process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            errors="replace",
            start_new_session=True,
            preexec_fn=ignore_signals,
        )
    except OSError as error:
        return subprocess.CompletedProcess(command, 127, "", f"{command[0]}: {error.strerror}")
    with process:
        try:
            output = process.communicate(timeout=_TIMEOUT_SECONDS)
        except subprocess.TimeoutExpired:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            output = "", _TIMED_OUT
    return subprocess.CompletedProcess(command, process.returncode, *output)


def parse_indexes(text: str) -> list[int]:
    """Both schedulers write lists such as `1,3-7:2`. With no number it is not an array."""
    ranges = re.findall(r"(\d+)(?:-(\d+)(?::(\d+))?)?", text.partition("%")[0])
    found = [i for a, b, step in ranges for i in range(int(a), int(b or a) + 1, int(step or 1))]
    return found or [1]

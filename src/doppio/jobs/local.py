"""run.pl: runs a job, or an array of them, on this machine."""

from __future__ import annotations

import os
import subprocess
import sys
import time
from collections import deque
from collections.abc import Sequence
from pathlib import Path

from doppio.errors import DoppioError
from doppio.jobs import logs
from doppio.jobs.processes import end_descendants, stop_requests
from doppio.jobs.request import Request, UsageError, parse_request

USAGE = """\
usage: run.pl [options] [JOB=1:N] LOG COMMAND...
Runs COMMAND in bash with its output in LOG; with JOB=1:N, once for each number, put for JOB.

  --max-jobs-run N   at most N tasks at once (also -tc N); default: the usable processors
  --gpu N            unless N is 0, the default limit is the number of GPUs
  --pick WHICH       all (default), or going by the old logs, the failed or incomplete tasks
  --literal true     words are not shell syntax; only the words JOB and JOB/N, and the last
                     JOB in the log's file name, get the number
Other options are meant for a scheduler, and are ignored.

example: run.pl JOB=1:4 exp/log/count.JOB.log wc -l data/part.JOB '>' exp/count.JOB"""

_LONGEST_PAUSE = 0.05


def main(arguments: Sequence[str]) -> int:
    if list(arguments) in (["--help"], ["-h"]):
        print(USAGE)
        return 0
    try:
        return _Array(parse_request(arguments, _warn)).run()
    except UsageError:
        print(USAGE, file=sys.stderr)
    except DoppioError as error:
        _say(str(error))
    return 1


class _Task:
    def __init__(self, request: Request, number: int) -> None:
        self.log = Path(request.log(number))
        self._began = time.monotonic()
        command = request.command(number)
        try:
            self.log.parent.mkdir(parents=True, exist_ok=True)
            self.log.write_bytes(os.fsencode(logs.header(command)))
            with self.log.open("ab") as log:
                # The subshell turns a command's death by signal N into status 128 + N.
                self.process = subprocess.Popen(
                    ["bash", "-c", f"( {command}\n); exit $?"],
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                )
        except OSError as error:
            raise DoppioError(f"failed to start the job that logs to {self.log}: {error}") from None

    def close(self) -> bool:
        """Write the footer, and say whether the task succeeded."""
        status = self.process.wait()
        try:
            logs.append_footer(self.log, status, round(time.monotonic() - self._began))
        except OSError as error:
            _warn(f"cannot finish {self.log}: {error.strerror}")
        return status == 0


class _Array:
    def __init__(self, request: Request) -> None:
        self._request = request
        self._limit = _task_limit(request)
        self._running: list[_Task] = []
        self._failed = 0
        self._causes_shown: set[str] = set()

    def run(self) -> int:
        waiting = deque(self._picked())
        with stop_requests() as requests:
            try:
                self._work_through(waiting, requests)
            finally:
                if self._running:
                    end_descendants()
                for task in self._running:
                    task.close()
        if requests:
            _say(f"stopped by {requests[0]}; log is in {self._request.log('*')}")
            return 2
        if self._failed:
            _say(self._failure())
        return 1 if self._failed else 0

    def _work_through(self, waiting: deque[int], requests: list[str]) -> None:
        pause = 0.001
        while (waiting or self._running) and not requests:
            if waiting and len(self._running) < self._limit:
                self._running.append(_Task(self._request, waiting.popleft()))
                pause = 0.001
                continue
            time.sleep(pause)
            pause = min(1.2 * pause, _LONGEST_PAUSE)
            for task in [task for task in self._running if task.process.poll() is not None]:
                self._running.remove(task)
                if not task.close() and not requests:
                    self._note_failure(task.log)

    def _picked(self) -> list[int]:
        pick = ["all", *self._request.values("--pick")][-1]
        if pick not in ("failed", "incomplete"):
            if pick != "all":
                _warn(f"--pick takes all, failed or incomplete, not {pick}; running all")
            return list(self._request.tasks)
        picked = []
        for number in self._request.tasks:
            success = logs.recorded_success(Path(self._request.log(number)))
            if success is None or (not success and pick == "failed"):
                picked.append(number)
            elif not success:
                self._failed += 1
        return picked

    def _note_failure(self, log: Path) -> None:
        self._failed += 1
        lines = logs.last_output(log)
        if lines and lines[-1] not in self._causes_shown:
            self._causes_shown.add(lines[-1])
            _say(f"{log} ends with:" + "".join(f"\n  {line}" for line in lines))

    def _failure(self) -> str:
        request = self._request
        if len(request.tasks) > 1:
            return f"{self._failed} / {len(request.tasks)} failed, log is in {request.log('*')}"
        log = request.log(request.tasks[0])
        forgotten = "JOB" in log and not request.literal
        return f"job failed{' (is JOB=1:$nj missing?)' * forgotten}, log is in {log}"


def _task_limit(request: Request) -> int:
    if limits := request.values("--max-jobs-run", "-tc"):
        if not all(limit.isdecimal() and int(limit) > 0 for limit in limits):
            raise DoppioError(f"--max-jobs-run takes a number above 0, not {' '.join(limits)}.")
        return min(map(int, limits))
    if ["0", *request.values("--gpu")][-1] != "0" and len(request.tasks) > 1:
        return _gpu_count()
    affinity = getattr(os, "sched_getaffinity", None)
    processors = len(affinity(0)) if affinity else os.cpu_count() or 1
    # A few tasks too many finish sooner all at once than as a second round.
    return len(request.tasks) if len(request.tasks) < 1.4 * processors else processors


def _gpu_count() -> int:
    try:
        listing = subprocess.run(["nvidia-smi", "-L"], capture_output=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError):
        listing = b""
    if not listing.strip():
        _warn("nvidia-smi lists no GPU; running one task at a time")
    return max(1, len(listing.splitlines()))


def _say(message: str) -> None:
    print(f"run.pl: {message}", file=sys.stderr, flush=True)


def _warn(message: str) -> None:
    _say(f"warning: {message}")

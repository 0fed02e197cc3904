"""What a recipe's `stage` function does: skip a stage that is up to date, or run and stamp it."""

from __future__ import annotations

import contextlib
import math
import os
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path

from doppio.errors import DoppioError
from doppio.jobs.follow import Follower
from doppio.jobs.processes import end_descendants, stop_requests
from doppio.jobs.stamps import STAMPS, Stage, Stamp, Verdict
from doppio.locks import locked

_POLL_SECONDS = 0.2


def reasons_to_run(stage: Stage, verdict: Verdict, force: bool) -> list[str]:
    if verdict.hand_made and verdict.reasons:
        raise DoppioError(
            f"{stage} would have to run ({summarize(verdict.reasons)}), and would overwrite "
            f"{verdict.hand_made[0]}, which it did not write. Move that file away, or choose "
            "another --data folder."
        )
    return verdict.reasons or (["--force"] if force and not verdict.hand_made else [])


def summarize(reasons: Sequence[str]) -> str:
    return "; ".join(reasons[:3]) + (f"; and {len(reasons) - 3} more" if len(reasons) > 3 else "")


def run_stage(stage: Stage, command: Sequence[str], force: bool) -> None:
    stamp = Stamp(stage)
    verdict = stamp.check()
    reasons = reasons_to_run(stage, verdict, force)
    if not reasons:
        stamp.save_hashes()
        print(f"{stage}: {'keeping the hand-made text' if verdict.hand_made else 'up to date'}")
        return
    root = Path(stage.root)
    with locked(root / STAMPS / "lock", root):
        print(f"{stage}: {summarize(reasons) if stamp.exists else 'starting'}", flush=True)
        began = time.monotonic()
        with stamp.running():
            _run_and_follow(stage, command)
    minutes, seconds = divmod(round(time.monotonic() - began), 60)
    print(f"  done in {f'{minutes} min ' if minutes else ''}{seconds} s")


def _run_and_follow(stage: Stage, command: Sequence[str]) -> None:
    logs, pattern = Path(stage.logs), f"{stage.name}*.log"
    logs.mkdir(parents=True, exist_ok=True)
    for old in logs.glob(pattern):
        old.replace(old.with_suffix(".log.bak"))
    output = logs / f"{stage.name}.out"
    follower = Follower(output, logs, pattern)
    recipe = os.getppid()

    def show() -> None:
        for line in follower.new_lines():
            with contextlib.suppress(OSError):  # a closed terminal is no reason to stop
                print(f"  {line}", flush=True)

    with output.open("wb") as stream, stop_requests() as requests:
        step = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=stream, stderr=stream)
        try:
            # A signal sent to run.sh alone ends only its shell, so watch for that too.
            while not requests and os.getppid() == recipe:
                try:
                    step.wait(_POLL_SECONDS)
                    break
                except subprocess.TimeoutExpired:
                    show()
        finally:
            stopped = step.poll() is None or requests
            if stopped:
                # Launchers set their own limits, and one may have to outwait a scheduler's outage.
                end_descendants(math.inf, show)
        show()
    if step.wait() and stopped:
        raise DoppioError(f"{stage} was stopped. The same command goes on from here.")
    if step.returncode:
        raise DoppioError(f"{stage} failed. Mend the cause above, then run the same command.")

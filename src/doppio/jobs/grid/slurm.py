"""Slurm, through sbatch, squeue, sacct and scancel."""

from __future__ import annotations

import os
import re
from pathlib import Path

from doppio.jobs.grid.scheduler import (
    Phase,
    Report,
    Scheduler,
    Submission,
    UnreachableError,
    parse_indexes,
)

_ENDINGS = {
    "CANCELLED": "cancelled with scancel",
    "TIMEOUT": "at its time limit",
    "DEADLINE": "at its deadline",
    "OUT_OF_MEMORY": "out of memory",
    "NODE_FAIL": "its node failed",
    "BOOT_FAIL": "its node did not boot",
    "PREEMPTED": "preempted",
}


class Slurm(Scheduler):
    launcher = "slurm.pl"
    config_file = Path("conf/slurm.conf")
    built_in_config = """
        command sbatch --export=PATH --ntasks-per-node=1
        option time=* --time $0
        option mem=* --mem-per-cpu $0
        option mem=0
        option num_threads=* --cpus-per-task $0
        default gpu=0
        option gpu=0 -p shared
        option gpu=* -p gpu --gres=gpu:$0 --time 4:0:0
    """
    forgives_config = True
    export_all, name_flag = "--export=ALL", "-J"
    index_variable = "SLURM_ARRAY_TASK_ID"
    unreachable_words = re.compile(
        "Unable to contact slurm controller|Socket timed out|Zero Bytes were transmitted"
        "|temporarily (unable|unavailable)|in standby mode"
    )
    gpu_request_pattern = re.compile(
        r"(?:gpu:| -G ?| --gpus(?:-per-\w+)?[= ])(?:[\w.]+:)?(\d+)(?![\w.:])"
    )

    def submit_arguments(self, submission: Submission) -> list[str]:
        arguments = ["--open-mode=append", "-o", submission.output]
        if indexes := submission.indexes:
            limit = f"%{submission.most_at_once}" if submission.most_at_once else ""
            arguments.append(f"--array={indexes[0]}-{indexes[-1]}{limit}")
        if submission.resubmits:
            arguments.append("--no-requeue")
        return [*arguments, submission.script]

    def job_id(self, submit_output: str) -> str | None:
        pattern = r"(?m)^(?:Submitted batch job )?(\d+)(?:(?:;| on cluster )(\S+))?$"
        found = re.search(pattern, submit_output)
        if found and found[2]:  # sbatch -M: the id means nothing on the local cluster
            os.environ["SLURM_CLUSTERS"] = found[2]
        return found[1] if found else None

    def listed(self, job: str) -> dict[int, Report]:
        columns = "arraytaskid:200,state:30,exit_code:12,reason:200"
        result = self.call(["squeue", "-h", "-r", "-t", "all", "-j", job, "-O", columns])
        if result.returncode and "Invalid job id" not in result.stderr:
            raise UnreachableError(result.stderr.strip())
        reports: dict[int, Report] = {}
        rows = re.findall(r"(?m)^(\S+) +([A-Z_]+) +(\d+) +(.*?) *$", result.stdout)
        for indexes, state, wait_status, reason in rows:
            report = _report(state, signal=int(wait_status) & 0x7F, why=reason)
            reports |= dict.fromkeys(parse_indexes(indexes), report)
        return reports

    def accounted(self, job: str) -> dict[int, Report] | None:
        result = self.call(["sacct", "-n", "-P", "-X", "-j", job, "-o", "JobID,State,ExitCode"])
        if result.returncode:
            return None
        reports: dict[int, Report] = {}
        for name, state, signal in re.findall(r"(?m)^(.*)\|(\w+).*\|\d+:(\d+)$", result.stdout):
            report = _report(state, int(signal), "")
            if report.phase is Phase.ENDED:
                reports |= dict.fromkeys(parse_indexes(name.partition("_")[2]), report)
        return reports

    def cancel(self, job: str) -> None:
        self.call(["scancel", job])


def _report(state: str, signal: int, why: str) -> Report:
    if state in _ENDINGS:
        reason = f"{_ENDINGS[state]}: Slurm says {state}"
        return Report(
            Phase.ENDED, reason, out_of_time=state in ("TIMEOUT", "PREEMPTED", "NODE_FAIL")
        )
    if state == "FAILED" and signal:
        return Report(Phase.ENDED, f"killed or never started: Slurm says FAILED, signal {signal}")
    if state in ("COMPLETED", "FAILED"):
        return Report(Phase.ENDED, succeeded=state == "COMPLETED")
    if state == "PENDING" and "held" in why and "fail" in why:
        return Report(Phase.STUCK, f"Slurm says {why}")
    if state == "PENDING":
        return Report(Phase.WAITING, "" if why == "None" else f"Slurm says {why}")
    return Report(Phase.RUNNING)

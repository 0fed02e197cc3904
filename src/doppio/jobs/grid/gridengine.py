"""GridEngine, through qsub, qstat, qacct and qdel."""

from __future__ import annotations

import re
from pathlib import Path
from xml.etree import ElementTree

from doppio.jobs.grid.scheduler import (
    Phase,
    Report,
    Scheduler,
    Submission,
    UnreachableError,
    parse_indexes,
)

_LIMIT_ENFORCED, _KILLED = "37", "100"  # qacct's `failed` codes


class GridEngine(Scheduler):
    launcher = "queue.pl"
    config_file = Path("conf/queue.conf")
    built_in_config = """
        command qsub -v PATH -cwd -S /bin/bash -j y -l arch=*64*
        option mem=* -l mem_free=$0,ram_free=$0
        option mem=0
        option num_threads=* -pe smp $0
        option num_threads=1
        default gpu=0
        option gpu=0
        option gpu=* -l gpu=$0 -q *.q
    """
    forgives_config = False
    export_all, name_flag = "-V", "-N"
    index_variable = "SGE_TASK_ID"
    unreachable_words = re.compile(
        "commlib error|gdi request|unable to (send message to|contact) qmaster"
    )
    gpu_request_pattern = re.compile(r"[ ,'\"](?:gpus?|g)=(\d+)")

    def submit_arguments(self, submission: Submission) -> list[str]:
        arguments = ["-o", submission.output]
        if indexes := submission.indexes:
            arguments += ["-t", f"{indexes[0]}-{indexes[-1]}"]
            arguments += ["-tc", str(submission.most_at_once)] if submission.most_at_once else []
        if submission.resubmits:
            arguments.append("-notify")  # SIGUSR2 comes before the kill, so the job can save
        return [*arguments, submission.script]

    def job_id(self, submit_output: str) -> str | None:
        pattern = r"(?m)^(?:Your job(?:-array)? )?(\d+)(?:\.\d+-\d+:\d+)?(?: \(|$)"
        return found[1] if (found := re.search(pattern, submit_output)) else None

    def listed(self, job: str) -> dict[int, Report]:
        result = self.call(["qstat", "-xml"])
        try:
            entries = ElementTree.fromstring(result.stdout).iter("job_list")
        except ElementTree.ParseError:
            raise UnreachableError(result.stderr.strip() or "qstat gave no list of jobs") from None
        reports: dict[int, Report] = {}
        for entry in entries:
            if entry.findtext("JB_job_number") == job:
                state = entry.findtext("state", "")
                phase = (
                    Phase.STUCK
                    if "E" in state
                    else Phase.WAITING
                    if "q" in state
                    else Phase.RUNNING
                )
                reports |= dict.fromkeys(parse_indexes(entry.findtext("tasks", "")), Report(phase))
        return reports

    def explained(self, job: str) -> dict[int, str] | None:
        result = self.call(["qstat", "-j", job])
        if result.returncode and "do not exist" in result.stdout + result.stderr:
            return None
        text = result.stdout
        errors = re.findall(r"(?m)^error reason\s+(\d+):\s+(?:.*?\]: )?(.*)", text)
        reasons = {int(index): f"in the error state Eqw: {why}" for index, why in errors}
        if waiting := text.partition("scheduling info:")[2].strip():
            # Lines on queues that the job did not ask for come first, and say the least.
            lines = sorted(
                map(str.strip, waiting.splitlines()), key=lambda x: "offers only" not in x
            )
            reasons[0] = "; ".join(lines[:3])
        return reasons

    def accounted(self, job: str) -> dict[int, Report] | None:
        result = self.call(["qacct", "-j", job])
        if result.returncode:
            return {} if re.search(r"job id \d+ not found|no jobs running", result.stderr) else None
        reports: dict[int, Report] = {}
        for record in re.split("(?m)^=+$", result.stdout):
            fields = dict(re.findall(r"(?m)^(\w+) +(.*?) *$", record))
            if "failed" in fields:
                reports[parse_indexes(fields["taskid"])[0]] = _ending(fields)
        return reports

    def cancel(self, job: str) -> None:
        self.call(["qdel", job])


def _ending(fields: dict[str, str]) -> Report:
    code, _, words = (part.strip() for part in fields["failed"].partition(":"))
    status = fields["exit_status"].split()[0]
    if code == "0":
        return Report(Phase.ENDED, succeeded=status == "0")
    if code == _LIMIT_ENFORCED:
        reason = f"at its time or memory limit after {fields['ru_wallclock']}: {words}"
        return Report(Phase.ENDED, reason, out_of_time=True)
    if code == _KILLED:  # the accounting does not tell these two apart
        return Report(Phase.ENDED, f"deleted with qdel, or killed: qacct has exit_status {status}")
    return Report(Phase.ENDED, f"qacct says failed {code}: {words}")

"""The one-host schedulers of tests/tools. Their own environment keeps any real cluster out."""

import os
import shlex
import signal
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass

from support import ROOT, wait_until


@dataclass(frozen=True)
class Bed:
    script: str
    launcher: str
    list_jobs: str
    cancel: str
    job_variable: str

    def control(self, action):
        command = [ROOT / "tests/tools" / self.script, action]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout

    @property
    def environment(self):
        return dict(word.split("=", 1) for word in shlex.split(self.control("env"))[1:])

    @property
    def is_up(self):
        state = next(iter(self.environment.values())).removesuffix("/slurm.conf")
        return os.geteuid() == 0 and any(
            name.endswith("d.pid") for name in _listing(f"{state}/run")
        )

    def ask(self, command):
        environment = os.environ | self.environment
        return subprocess.run(
            command, shell=True, env=environment, capture_output=True, text=True
        ).stdout

    def jobs(self):
        return sorted(set(self.ask(self.list_jobs).split()))

    @contextmanager
    def launch(self, folder, *arguments, before=(), **environment):
        """Start the launcher in `folder`; if it outlives the block, it is told to withdraw."""
        launch = Launch(
            folder,
            [*before, ROOT / "utils" / self.launcher, *arguments],
            self.environment | environment,
        )
        try:
            yield launch
        finally:
            launch.process.terminate()
            launch.process.wait(120)


class Launch:
    def __init__(self, folder, command, environment):
        def as_in_a_terminal():  # the tests themselves may run under nohup
            for number in (signal.SIGINT, signal.SIGHUP):
                signal.signal(number, signal.SIG_DFL)

        self._output = folder / f"said.{os.urandom(4).hex()}"
        with self._output.open("wb") as stream:
            self.process = subprocess.Popen(
                command,
                cwd=folder,
                env=os.environ | environment,
                stdin=subprocess.DEVNULL,
                stdout=stream,
                stderr=stream,
                preexec_fn=as_in_a_terminal,
                start_new_session=True,
            )

    @property
    def said(self):
        return self._output.read_text()

    def until_it_says(self, text):
        wait_until(lambda: text in self.said or self.process.poll() is not None)
        assert text in self.said, self.said

    def ends(self, status):
        assert self.process.wait(300) == status, self.said
        assert "Traceback" not in self.said, self.said
        return self.said


def written(path):
    wait_until(lambda: path.exists() and path.read_text().endswith("\n"))
    return path.read_text().strip()


def _listing(folder):
    return os.listdir(folder) if os.path.isdir(folder) else []  # noqa: PTH112


GRIDENGINE = Bed("gridengine.sh", "queue.pl", "qstat | awk 'NR > 2 {print $1}'", "qdel", "$JOB_ID")
SLURM = Bed("slurm.sh", "slurm.pl", "squeue -h -o %F", "scancel", "$SLURM_JOB_ID")
# A command that says which shell runs the job's script, and then waits for a file named `go`.
HOLD = [
    "echo",
    "$$",
    ">pid",
    ";",
    "until",
    "test",
    "-e",
    "go",
    ";",
    "do",
    "sleep",
    "0.2",
    ";",
    "done",
]

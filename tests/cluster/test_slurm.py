import re
import time

from beds import HOLD, SLURM, written
from scheduler_behaviour import SchedulerBehaviour
from support import lines_of


class TestSlurm(SchedulerBehaviour):
    bed = SLURM
    submit = "sbatch"
    held_back = ("-b", "now+1hour")
    killed_reason = "Slurm says FAILED, signal 9"

    def test_the_recipe_runs_with_two_workers_on_two_hosts(self, checkout, hosts):
        """The one node stands for two, by running each worker in a namespace of its own."""
        wrapper = checkout / "on_own_host/doppio"
        wrapper.parent.mkdir()
        wrapper.write_text(
            "#!/bin/bash\n[[ $* =~ --worker\\ ([12]) ]] && "
            f'exec ip netns exec {hosts}"${{BASH_REMATCH[1]}}" utils/doppio "$@"\n'
            'exec utils/doppio "$@"\n'
        )
        wrapper.chmod(0o755)
        with (checkout / "path.sh").open("a") as path_sh:
            path_sh.write(f"export PATH={wrapper.parent}:$PATH\n")

        def commands(cmd_sh):
            return "".join(re.findall(r'(?m)^# (export .*"slurm.pl .*\n)', cmd_sh))

        output = self.run_recipe(checkout, commands, "--num-workers", "2")
        assert re.search(r"workers are at 10.77.0.1:\d+, 10.77.0.2:\d+", output)
        assert "# SLURM_JOB_PARTITION=GPU_QUEUE" in lines_of(checkout / "e/log/train.2.log")
        assert "# SLURM_JOB_PARTITION=CPU_QUEUE" in lines_of(checkout / "e/log/export.log")

    def test_a_time_limit_is_named_and_resubmits_a_job_that_saves(self, tmp_path):
        (tmp_path / "work").mkdir()
        saving = [
            "test",
            "-e",
            "work/saved",
            "||",
            "{",
            "touch",
            "work/saved",
            ";",
            *HOLD,
            ";",
            "}",
        ]
        with (
            self.bed.launch(tmp_path, "--time", "1", "a.log", *HOLD) as plain,
            self.bed.launch(
                tmp_path, "--time", "1", "--resubmit", "work", "b.log", *saving
            ) as again,
        ):
            assert "at its time limit" in plain.ends(1)
            assert "submitting it again" in again.ends(0)

    def test_a_request_that_no_host_can_meet_is_explained(self, tmp_path):
        assert "Memory specification" in self.finish(
            tmp_path, "--mem", "500G", "a.log", "true", status=1
        )
        with self.bed.launch(tmp_path, "--num-threads", "500", "a.log", "true") as launch:
            launch.until_it_says("is waiting: Slurm says PartitionConfig")

    def test_a_requeued_job_is_followed_whatever_the_users_filters(self, tmp_path):
        words = ["echo", "$SLURM_JOB_ID", ">>runs", ";", *HOLD]
        with self.bed.launch(tmp_path, "a.log", *words, SQUEUE_PARTITION="gpu") as launch:
            job = written(tmp_path / "runs")
            self.bed.ask(f"scontrol requeue {job}")
            time.sleep(50)  # longer than a signalled or a hidden task is waited for
            (tmp_path / "go").touch()
            self.bed.ask(f"scontrol update job {job} StartTime=now")
            assert "failed" not in launch.ends(0)
        assert lines_of(tmp_path / "runs") == [job, job]

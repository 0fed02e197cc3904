"""The launcher's promises on time, on a made-up clock. The real schedulers are in tests/cluster."""

from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from doppio.jobs.grid.job_files import Done
from doppio.jobs.grid.scheduler import Phase, Report, Scheduler, UnreachableError, parse_indexes
from doppio.jobs.grid.slurm import Slurm
from doppio.jobs.grid.watch import Watch

NEVER = float("inf")
KILLED, FINE = Report(Phase.ENDED, "killed"), Report(Phase.ENDED, succeeded=True)


class World(Scheduler):
    """One task, which is in `phase` until `ends`, and then as GridEngine would have it."""

    def __init__(
        self, phase, ends=NEVER, record=None, lag=0, done_at=NEVER, down=(0, 0), books=True
    ):
        vars(self).update(locals(), now=0.0, asked=[], said=[])

    def _answer(self, answer):
        self.asked.append(self.now)
        if self.down[0] <= self.now < self.down[1]:
            raise UnreachableError("down")
        return answer

    def listed(self, job):
        return self._answer({1: Report(self.phase)} if self.now < self.ends else {})

    def explained(self, job):
        reasons = {0: "no such host", 1: "cannot open the output"}
        return self._answer(reasons if self.now < self.ends else None)

    def accounted(self, job):
        if self.books == "too slow":
            raise UnreachableError("no answer")
        written = self.record and self.now >= self.ends + self.lag
        return self._answer(({1: self.record} if written else {}) if self.books else None)

    def say(self, message):
        self.said.append((self.now, message))

    def watch(self, seconds):
        watch = Watch(self, "7", {1: 1}, self, lambda: self.now)
        while self.now < seconds:
            done = {1: Done(0, "")} if self.now >= self.done_at else {}
            for _, outcome in watch.outcomes(done, lambda _: True):
                return outcome
            self.now += watch.pause
            watch.ask_if_due()
        return None


@pytest.mark.parametrize(("phase", "record"), [(Phase.RUNNING, KILLED), (Phase.WAITING, None)])
@given(st.floats(0, 60) | st.floats(60, 4000))
def test_a_vanished_job_is_noticed_in_20_s_if_young_and_60_s_if_not(phase, record, ends):
    world = World(phase, ends, record)
    assert not world.watch(ends + (20 if ends <= 60 else 60)).succeeded
    assert world.now > ends


def test_the_scheduler_is_asked_every_5_s_at_most_and_less_as_the_job_ages():
    world = World(Phase.WAITING)
    assert world.watch(3600) is None
    gaps = [later - earlier for earlier, later in pairwise([0, *world.asked])]
    assert min(gaps) >= 5
    assert len(gaps) < 3600 / 20


def test_a_waiting_job_is_explained_once_within_30_s():
    world = World(Phase.WAITING)
    world.watch(600)
    ((when, message),) = world.said
    assert when < 30
    assert message == "job 7 is waiting: no such host"


def test_an_error_state_fails_within_20_s_with_its_reason():
    assert World(Phase.STUCK).watch(20).reason == "cannot open the output"


@given(st.floats(1, 100), st.sampled_from([(True, 60), (False, 40)]), st.floats(0, 13))
def test_late_files_and_late_accounting_fail_no_job(ends, case, lag):
    books, delay = case
    world = World(Phase.RUNNING, ends, FINE, lag, done_at=ends + delay, books=books)
    assert world.watch(300).succeeded


@pytest.mark.parametrize(
    ("books", "reason"), [(True, "never appeared"), (False, "gone from"), ("too slow", "gone from")]
)
def test_a_job_whose_files_never_show_fails_in_the_end(books, reason):
    assert reason in World(Phase.RUNNING, 10, FINE, books=books).watch(150).reason


def test_two_minutes_of_outage_are_waited_out():
    world = World(Phase.RUNNING, 200, FINE, done_at=200, down=(10, 130))
    assert world.watch(300).succeeded
    assert [message[:20] for _, message in world.said] == [
        "cannot reach the sch",
        "the scheduler answer",
    ]


@given(st.sets(st.integers(1, 99), min_size=1), st.integers(1, 4))
def test_task_lists_are_read(numbers, step):
    text = ",".join(map(str, sorted(numbers))) + f",100-110:{step}%2"
    assert parse_indexes(text) == [*sorted(numbers), *range(100, 111, step)]


def test_sacct_is_read(tmp_path, monkeypatch):
    """The Slurm test bed has no accounting database, so these rows follow sacct's manual."""
    rows = "7_1|COMPLETED|0:0\n7_2|OUT_OF_MEMORY|0:125\n7_[3-4]|CANCELLED by 5|0:0\n7_5|RUNNING|0:0"
    (tmp_path / "sacct").write_text(f"#!/bin/sh\necho '{rows}'")
    (tmp_path / "sacct").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    reports = Slurm().accounted("7")
    assert reports.pop(1) == FINE
    assert {task: r.reason.split()[-1] for task, r in reports.items()} == {
        2: "OUT_OF_MEMORY",
        3: "CANCELLED",
        4: "CANCELLED",
    }

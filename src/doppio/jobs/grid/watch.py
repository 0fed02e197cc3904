"""Follows a submitted job: by its done files, and by asking the scheduler now and then.

The clock and the scheduler are handed in, so this holds no waiting of its own.
"""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

from doppio.jobs.grid.job_files import Done
from doppio.jobs.grid.scheduler import Phase, Report, Scheduler, UnreachableError
from doppio.jobs.launcher import Voice

QUERY_GAP, _LONGEST_QUERY_GAP = 5.0, 30.0
_LONGEST_PAUSE = 3.0
_EXPLAIN_WAIT_AFTER = 9.0
# How long to wait for word of a task that has left the queue.
_NEVER_STARTED_GRACE = 13.5  # one that was deleted while waiting leaves no trace at all
_ACCOUNTING_GRACE = 28.0  # GridEngine writes its records every 15 s, as shipped
_NFS_GRACE = 90.0  # a client may cache a listing for 60 s

_SIGNAL_REASONS = {
    "USR1": "stopped by SIGUSR1, as at a soft time limit",
    "USR2": "stopped by SIGUSR2, as on qdel",
    "TERM": "stopped by SIGTERM",
}


@dataclass(frozen=True)
class Outcome:
    succeeded: bool
    reason: str = ""
    out_of_time: bool = False
    wrote_footer: bool = True


@dataclass
class _Task:
    report: Report = field(default_factory=lambda: Report(Phase.WAITING))
    done: Done | None = None
    seen_running: bool = False
    unlisted: bool = False
    left_at: float = math.inf  # when it was first known to be out of the queue
    done_at: float = math.inf


class Watch:
    def __init__(
        self,
        scheduler: Scheduler,
        job: str,
        tasks: Mapping[int, int],
        voice: Voice,
        clock: Callable[[], float],
    ) -> None:
        """`tasks` has each task's number by the scheduler's index."""
        self._scheduler, self._job, self._voice, self._clock = scheduler, job, voice, clock
        self._numbers = tasks
        self._open = {index: _Task() for index in tasks}
        self._began = self._asked = self._listed_at = self._accounted_at = clock()
        self._has_accounting = True
        self._unreachable = False
        self._explain_at = self._began + _EXPLAIN_WAIT_AFTER
        self._wait_explained = ""
        self.has_loose_ends = False  # tasks that were given up on, but may still be there

    @property
    def open_tasks(self) -> list[int]:
        return [self._numbers[index] for index in self._open]

    @property
    def pause(self) -> float:
        """Until the next question, or look at the done files. Both grow rarer with age."""
        now = self._clock()
        due = max(self._next_question()[1], self._asked + QUERY_GAP)
        return max(0.01, min(0.1 + (now - self._began) / 100, _LONGEST_PAUSE, due - now))

    def outcomes(
        self, done: Mapping[int, Done], footer_visible: Callable[[int], bool]
    ) -> Iterator[tuple[int, Outcome]]:
        """Yield the tasks whose end is now certain, by number."""
        for index, task in list(self._open.items()):
            number = self._numbers[index]
            now = self._clock()
            # A task that the scheduler has put back in the queue removes its done file on restart.
            requeued = task.report.phase is Phase.WAITING and self._listed_at > task.done_at
            if task.done != done.get(number) or (requeued and not task.unlisted):
                task.done = done.get(number)
                task.done_at = now if task.done else math.inf
            if task.done is None:
                outcome = self._without_done(task)
            elif footer_visible(number) or now > task.done_at + _NFS_GRACE:
                outcome = self._after_done(task, task.done)
            else:
                continue  # files arrive in any order over NFS, and whoever reads on needs them all
            if outcome:
                unsure = task.report.phase is not Phase.ENDED and (
                    not task.done or task.done.signal
                )
                self.has_loose_ends |= bool(unsure) and not outcome.succeeded
                del self._open[index]
                yield number, outcome

    def _after_done(self, task: _Task, done: Done) -> Outcome | None:
        if not done.status:
            return Outcome(True)
        status = f"status {done.status}"
        if task.report.phase is Phase.ENDED and task.report.reason:
            return Outcome(False, f"{task.report.reason}; {status}", task.report.out_of_time)
        if not done.signal:
            killed = f", killed by signal {done.status - 128}" if 128 < done.status < 160 else ""
            return Outcome(False, status + killed)
        waited = self._clock() - task.done_at > _ACCOUNTING_GRACE + 2 * QUERY_GAP
        if task.report.phase is Phase.ENDED or waited or not self._has_accounting:
            return Outcome(
                False, f"{_SIGNAL_REASONS[done.signal]}; {status}", done.signal == "USR1"
            )
        return None  # the scheduler will say why it sent the signal

    def _without_done(self, task: _Task) -> Outcome | None:
        report, waited = task.report, self._clock() - task.left_at
        if report.phase in (Phase.STUCK, Phase.ENDED) and report.reason:
            return Outcome(False, report.reason, report.out_of_time, wrote_footer=False)
        if report.phase is Phase.ENDED:
            if waited < _NFS_GRACE:
                return None
            reason = "its files never appeared here: is this folder shared with the nodes?"
            return Outcome(False, reason, wrote_footer=False)
        if not task.unlisted:
            return None
        if not self._has_accounting:
            reason, is_final = "gone from the queue: deleted, killed or over a limit", waited > 45
        elif task.seen_running:
            reason = "gone from the queue, with no accounting record"
            is_final = self._accounted_at - task.left_at >= _ACCOUNTING_GRACE
        else:
            reason = "deleted before it started, as by qdel or scancel"
            is_final = self._accounted_at - task.left_at >= _NEVER_STARTED_GRACE
        return Outcome(False, reason, wrote_footer=False) if is_final else None

    def ask_if_due(self) -> None:
        """Put at most one question to the scheduler."""
        question, due = self._next_question()
        if self._clock() < max(due, self._asked + QUERY_GAP):
            return
        try:
            question()
        except UnreachableError as error:
            if not self._unreachable:
                self._voice.say(
                    f"cannot reach the scheduler ({error}); still waiting for job {self._job}"
                )
            self._unreachable = True
        else:
            if self._unreachable:
                self._voice.say("the scheduler answers again")
            self._unreachable = False
        self._asked = self._clock()

    def _next_question(self) -> tuple[Callable[[], None], float]:
        tasks = self._open.values()
        usual = self._listed_at + min((self._listed_at - self._began) / 20, _LONGEST_QUERY_GAP)
        lost = [t.left_at for t in tasks if t.unlisted and t.report.phase is not Phase.ENDED]
        if lost and self._has_accounting:
            tried = self._accounted_at > max(lost)
            return self._account, min(lost) + _NEVER_STARTED_GRACE if tried else 0
        if any(task.report == Report(Phase.STUCK) for task in tasks):
            return self._explain, 0
        all_wait = all(task.report == Report(Phase.WAITING) and not task.done for task in tasks)
        if all_wait and self._listed_at >= self._explain_at:
            return self._explain, 0
        return self._list, 0 if any(
            task.done and task.report.phase is not Phase.WAITING for task in tasks
        ) else usual

    def _list(self) -> None:
        self._note_listed(self._scheduler.listed(self._job))

    def _note_listed(self, listed: Mapping[int, Report]) -> None:
        self._listed_at = now = self._clock()
        for index, task in self._open.items():
            task.unlisted = index not in listed
            task.report = listed.get(index, task.report)
            task.seen_running |= task.report.phase is Phase.RUNNING
            has_left = task.unlisted or task.report.phase is Phase.ENDED
            task.left_at = min(task.left_at, now) if has_left else math.inf
        if now >= self._explain_at and all(r.phase is Phase.WAITING for r in listed.values()):
            self._say_why_waiting(next((r.reason for r in listed.values()), ""))

    def _explain(self) -> None:
        reasons = self._scheduler.explained(self._job)
        if reasons is None:
            self._note_listed({})
            reasons = {}
        # Each time twice as late, since this question makes the scheduler work.
        self._explain_at = 2 * self._clock() - self._began
        for index, task in self._open.items():
            if task.report.phase is Phase.STUCK:
                task.report = Report(Phase.STUCK, reasons.get(index, "in an error state"))
        if all(
            task.report.phase is Phase.WAITING and not task.unlisted for task in self._open.values()
        ):
            self._say_why_waiting(reasons.get(0, "the scheduler gives no reason"))

    def _account(self) -> None:
        records = None
        with contextlib.suppress(UnreachableError):  # qacct can be too slow to use at a large site
            records = self._scheduler.accounted(self._job)
        self._accounted_at, self._has_accounting = self._clock(), records is not None
        for index, report in (records or {}).items():
            if index in self._open and self._open[index].unlisted:
                self._open[index].report = report

    def _say_why_waiting(self, reason: str) -> None:
        gist = "".join(filter(str.isalpha, reason))  # load figures change all the time
        if gist and gist != self._wait_explained:
            self._wait_explained = gist
            self._voice.say(f"job {self._job} is waiting: {reason}")

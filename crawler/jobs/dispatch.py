"""Handing lanes to whoever runs them: a cluster's workers, or this process's own threads."""

import secrets
import time
from abc import ABC, abstractmethod
from collections.abc import Collection
from contextlib import suppress
from typing import Any

from crawler import threads
from crawler.jobs.kinds import JOB_THREADS, KINDS
from crawler.jobs.runner import Runner
from crawler.jobs.turn import ERRORS
from crawler.model import MINUTE, Unavailable
from crawler.model.jobs import FIRST, Job
from crawler.policy import urls
from crawler.politeness.budgets import PATIENCE
from crawler.services import Services
from crawler.store import jobs
from crawler.store.dialects import Transaction
from crawler.store.jobs import Lane

# Seconds. A caller whose job has not started by then is told to come back later.
LONGEST_WAIT_TO_START = 30.0
# A caller looks for its answer after each tenth of the time that it has waited, within these bounds.
SHORTEST_LOOK = 0.005
LONGEST_LOOK = 0.5


class Dispatcher(ABC):
    """What `services.jobs` is."""

    def __init__(self, services: Services) -> None:
        self._services = services

    @abstractmethod
    def start_chore(self, name: str) -> None: ...

    @abstractmethod
    def _count_runners(self, *, for_requests: bool) -> int:
        """How many processes can run jobs. With none, it raises Unavailable, saying why."""

    @abstractmethod
    def _send(self, lane: Lane) -> None:
        """Have some process take a turn at the lane. If none does, the lease lapses."""

    def _while_waiting(self) -> None:  # noqa: B027
        """Called between a caller's looks at its job."""

    def dispatch(self, kinds: Collection[str] = KINDS) -> int:
        """Lease the lanes that are due, as far as their kinds have threads free. Returns how many."""
        db, now = self._services.db, time.time()
        with db.read() as tx:
            due = jobs.kinds_due(tx, sorted(kinds), now)
        sent = 0
        for name in due:
            most = self._most_unawaited(name)
            with db.write() as tx:
                free = most - jobs.count_leased(tx, name, now)
                lanes = jobs.lease_due(tx, name, now, free) if free > 0 else []
            for lane in lanes:
                self._send(lane)
            sent += len(lanes)
        return sent

    def _most_unawaited(self, name: str) -> int:
        kind = KINDS[name]
        paused = self._services.budgets.current_pauses()
        if kind.asks_hosts and all(paused.stopping(egress=each) for each in self._services.settings.egresses):
            return 0
        try:
            return kind.most_unawaited * self._count_runners(for_requests=kind.asks_hosts)
        except Unavailable:
            return 0

    def _most_running(self, kind: str) -> int:
        return KINDS[kind].most_running * self._count_runners(for_requests=True)

    def call(self, kind: str, *, near: str, **payload: Any) -> Any:
        """Queue a job at the front of its lane, start the lane at once, and wait for the answer."""
        db, now = self._services.db, time.time()
        patience = LONGEST_WAIT_TO_START + 2 * (self._services.settings.fetch_timeout + PATIENCE)
        job = Job(
            kind,
            secrets.token_hex(8),
            FIRST,
            urls.budget_host_of(near),
            payload,
            awaited_until=now + patience,
        )
        most = self._most_running(kind)
        with db.write() as tx:
            jobs.add(tx, [job], now)
            lane = _lease_if_room(tx, job, most)
        answer = None
        try:
            if lane:
                self._send(lane)
            answer = self._wait_for(job, patience)
        except Unavailable:
            self._withdraw(job)
            raise
        if answer is None:
            return None
        self._withdraw(job)
        if "error" in answer:
            raise ERRORS[answer["error"]](answer["message"])
        return answer["result"]

    def _wait_for(self, job: Job, patience: float) -> dict[str, Any] | None:
        started, waited = time.monotonic(), 0.0
        while waited < patience:
            time.sleep(min(max(waited / 10, SHORTEST_LOOK), LONGEST_LOOK))
            waited = time.monotonic() - started
            self._while_waiting()
            with self._services.db.read() as tx:
                progress = jobs.progress(tx, job)
            if progress is None or progress.answer:
                return progress.answer if progress else None
            if not progress.tries and waited > LONGEST_WAIT_TO_START:
                raise Unavailable(f"too many requests are waiting, for {job.lane} or in all; try again later")
            if progress.leased_until <= time.time():
                if progress.tries:
                    raise Unavailable("its worker was stopped; try again")
                self._start_lane_of(job)
        raise Unavailable("no worker answered in time")

    def _start_lane_of(self, job: Job) -> None:
        most = self._most_running(job.kind)
        with self._services.db.write() as tx:
            lane = _lease_if_room(tx, job, most)
        if lane:
            self._send(lane)

    def _withdraw(self, job: Job) -> None:
        with suppress(Unavailable), self._services.db.write() as tx:  # Housekeeping would remove it too.
            jobs.cancel(tx, job)


def _lease_if_room(tx: Transaction, job: Job, most: int) -> Lane | None:
    now = time.time()
    return jobs.lease(tx, job.kind, job.lane, now) if jobs.count_leased(tx, job.kind, now) < most else None


class LocalJobs(Dispatcher):
    """Runs jobs on this process's own threads."""

    def __init__(self, services: Services) -> None:
        super().__init__(services)
        self.runner = Runner(services)
        self._threads = threads.Pool("job", JOB_THREADS)

    def start_chore(self, name: str) -> None:
        self._threads.submit(self.runner.do_chore, name)

    def dispatch(self, kinds: Collection[str] = KINDS) -> int:
        self.runner.renew_leases()
        return super().dispatch(kinds)

    def keep_going(self, kinds: Collection[str]) -> bool:
        """For `poll`, which has no beat: dispatch, and say whether any such job is worth waiting for."""
        self.dispatch(kinds)
        if not self.runner.idle:
            return True
        # `poll` gives up after so long without progress, since a paused host's jobs stay due for ever. That
        # is long enough for a host or a lane that a killed process held to come free.
        patience = self._services.settings.fetch_timeout + jobs.LEASE
        self.runner.progressed_at = self.runner.progressed_at or time.monotonic()
        if time.monotonic() > self.runner.progressed_at + patience:
            return False
        with self._services.db.read() as tx:
            return jobs.is_any_due(tx, kinds, time.time() + MINUTE)

    def close(self) -> None:
        self.runner.stop()
        self.runner.abandon()

    def _count_runners(self, *, for_requests: bool) -> int:
        return 1

    def _send(self, lane: Lane) -> None:
        self._threads.submit(self.runner.take_turn, lane.kind, lane.lease)

    def _while_waiting(self) -> None:
        self.runner.renew_leases()

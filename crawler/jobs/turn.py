"""One turn at a leased lane: taking its jobs in order, running each, and storing how it ended."""

import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any

from crawler.jobs.kinds import Kind
from crawler.log import log
from crawler.model import DAY, MINUTE, FeedwrightError, InvalidInput, NotFound, Unavailable
from crawler.model.jobs import Failed, Job, Postponed
from crawler.services import Services, needing_redis
from crawler.store import hosts, jobs
from crawler.store.dialects import Transaction
from crawler.store.jobs import Lane

# A turn starts no job after this many seconds, so that the lanes that wait for a thread get theirs.
TURN_SECONDS = 10.0
# A turn sleeps through a wait this short. For a longer one it gives up its lane and its thread.
LONGEST_SLEEP = 0.5
# A host whose own feeds use up its budget still serves each lane this often.
GIVES_WAY_FOR = 30.0
# Seconds for which a job is put off when the database, Redis or a budget is not to be had.
POSTPONED_FOR = 5.0
# A lane whose jobs fail this often in a row, as at a hub that is down, is left alone for a while.
MOST_FAILURES = 5
REST_AFTER_FAILURES = 5 * MINUTE
# One mistaken Retry-After must not put a job off for months.
LONGEST_RETRY_AFTER = DAY

# The errors that a waiting caller tells apart, by name. The last stands for any other.
ERRORS = {each.__name__: each for each in (InvalidInput, NotFound, Unavailable, FeedwrightError)}


@dataclass(frozen=True, slots=True)
class Ending:
    """How a run of some jobs ended. With neither `due_at` nor `answer`, they are removed."""

    batch: list[Job]
    outcome: str
    due_at: float | None = None
    answer: dict[str, Any] | None = None


class Turn:
    def __init__(self, services: Services, kind: Kind, lease: int) -> None:
        self._services = services
        self._kind = kind
        self._lease = lease
        self._outcomes: Counter[str] = Counter()
        self._failures_in_a_row = 0
        self._rest_until = 0.0
        # A turn that began for a caller leaves the other jobs to dispatch. Its process may be about to exit.
        self._is_for_callers: bool | None = None
        self._ends_at = time.monotonic() + TURN_SECONDS

    def take(self, is_stopping: Callable[[], bool]) -> dict[str, int]:
        """Returns how many jobs came to each outcome. One transaction ends a job and starts the next."""
        ending = None
        while True:
            with self._services.db.write() as tx:
                now = time.time()
                lane = jobs.hold(tx, self._lease, now)
                if lane is None:
                    return dict(self._outcomes)
                if ending:
                    _store(tx, ending)
                batch = [] if is_stopping() else self._next_jobs(tx, lane, now)
                ready_at = self._ready_at(tx, lane, batch[0], now) if batch else now
                if not batch or ready_at > now + LONGEST_SLEEP:
                    jobs.release(tx, lane, now, rest_until=max(self._rest_until, ready_at))
                    return dict(self._outcomes)
                if ready_at <= now:
                    batch = jobs.start(tx, lane, batch, now)
            if ready_at > now:
                ending = None
                time.sleep(ready_at - now)
            else:
                ending = self._run(batch)
                self._outcomes[ending.outcome] += len(batch)

    def _next_jobs(self, tx: Transaction, lane: Lane, now: float) -> list[Job]:
        batch = jobs.due(tx, lane, now, self._kind.batch or 1)
        is_over = self._rest_until > now or time.monotonic() > self._ends_at
        if batch and self._is_for_callers is None:
            self._is_for_callers = batch[0].awaited_until is not None
        if batch and self._is_for_callers and batch[0].awaited_until is None:
            return []
        return [] if is_over else batch

    def _ready_at(self, tx: Transaction, lane: Lane, job: Job, now: float) -> float:
        """A job that nobody waits for starts only when its host has budget to spare."""
        if job.awaited_until or not self._kind.asks_hosts:
            return now
        if self._services.budgets.current_pauses().stopping(host=lane.name):
            return now + POSTPONED_FOR
        gives_way = now < lane.served_at + GIVES_WAY_FOR
        return hosts.spare_at(tx, lane.name, self._services.settings.host_rate, now, gives_way=gives_way)

    def _run(self, batch: list[Job]) -> Ending:
        if batch[0].awaited_until:
            return self._answer(batch[0])
        try:
            with needing_redis():
                return self._run_unawaited(batch)
        except Postponed as postponed:
            if not postponed.with_lane:
                return Ending(batch, "postponed", postponed.until)
            self._rest_until = postponed.until
            return Ending(batch, "postponed", batch[0].due_at)
        except Unavailable as error:
            log.info("job postponed", kind=batch[0].kind, error=str(error))
            self._ends_at = 0  # The next job would most likely meet the same.
            return Ending(batch, "postponed", time.time() + POSTPONED_FOR)
        except Failed as failure:
            self._note_failure(failure)
            return self._retry(batch, "failed", failure.retry_after)
        except Exception:
            log.exception("job crashed", kind=batch[0].kind)
            return self._retry(batch, "crashed")

    def _run_unawaited(self, batch: list[Job]) -> Ending:
        kind, job = self._kind, batch[0]
        if kind.give_up and kind.gives_up_after(job.tries - 1):
            resolve_name(kind.give_up)(self._services, job)
            return Ending(batch, "failed")
        assert kind.run, f"{job.kind} is only for callers who wait"
        resolve_name(kind.run)(self._services, batch if kind.batch else job)
        self._failures_in_a_row = 0
        return Ending(batch, "done")

    def _note_failure(self, failure: Failed) -> None:
        self._failures_in_a_row += 1
        rest = failure.rest_lane or (REST_AFTER_FAILURES if self._failures_in_a_row >= MOST_FAILURES else 0)
        if rest:
            self._rest_until = time.time() + rest

    def _retry(self, batch: list[Job], outcome: str, retry_after: float = 0) -> Ending:
        tries = batch[0].tries
        wait = max(self._kind.retry_wait(tries), min(retry_after, LONGEST_RETRY_AFTER))
        # After its last try, a job is due at once, to be given up.
        return Ending(batch, outcome, time.time() + (0 if self._kind.gives_up_after(tries) else wait))

    def _answer(self, job: Job) -> Ending:
        """A job that someone waits for has one try. Its caller decides whether to ask again."""
        assert self._kind.answer and job.awaited_until
        try:
            if job.tries > 1 or job.awaited_until < time.time():
                raise Unavailable("its worker was stopped; try again")
            result = resolve_name(self._kind.answer)(self._services, **job.payload)
        except FeedwrightError as error:
            name = next(name for name, each in ERRORS.items() if isinstance(error, each))
            return Ending([job], "failed", answer={"error": name, "message": str(error)})
        except Exception:
            log.exception("job crashed", kind=job.kind)
            return Ending([job], "crashed", answer={"error": "Unavailable", "message": "the job crashed"})
        return Ending([job], "done", answer=None if result is None else {"result": result})


def _store(tx: Transaction, ending: Ending) -> None:
    if ending.answer is not None:
        jobs.leave_answer(tx, ending.batch[0], ending.answer)
    elif ending.due_at is not None:
        jobs.put_off(tx, ending.batch, ending.due_at, was_tried=ending.outcome != "postponed")
    else:
        jobs.remove(tx, ending.batch)
    tx.counters[f"jobs:{ending.batch[0].kind}:{ending.outcome}"] += len(ending.batch)

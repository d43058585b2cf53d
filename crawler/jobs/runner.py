"""The jobs and chores that one process is running, each kind within its limit."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pkgutil import resolve_name

from crawler.jobs.kinds import CHORES, KINDS, MOST_RUNNING
from crawler.jobs.turn import Turn
from crawler.log import log
from crawler.model import FeedwrightError, Unavailable
from crawler.services import Services
from crawler.store import jobs
from crawler.worker.threads import other_work

RENEW_EVERY = jobs.LEASE / 5


class Runner:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._threads_left = {name: threading.Semaphore(most) for name, most in MOST_RUNNING.items()}
        self._leases: set[int] = set()
        self._renewed_at = time.monotonic()
        self._stopping = False
        # When a job last came to anything but being postponed, by the monotonic clock.
        self.progressed_at: float | None = None

    @property
    def idle(self) -> bool:
        return not self._leases

    def take_turn(self, kind: str, lease: int) -> dict[str, int]:
        """Work on a leased lane. With no thread left for its kind, hand it back at once."""
        with self._thread_for(kind) as has_thread:
            self._leases.add(lease)
            try:
                turn = Turn(self._services, KINDS[kind], lease)
                outcomes = turn.take(is_stopping=lambda: self._stopping or not has_thread)
                if outcomes.keys() - {"postponed"}:
                    self.progressed_at = time.monotonic()
                return outcomes
            except Unavailable as error:  # The lease will lapse, and another turn go on from here.
                log.warning("cannot run jobs", kind=kind, error=str(error))
                return {}
            finally:
                self._leases.discard(lease)

    def do_chore(self, name: str) -> object:
        with self._thread_for(name) as has_thread:
            try:
                return resolve_name(CHORES[name].function)(self._services) if has_thread else None
            except FeedwrightError as error:
                log.warning("job failed", job=name, error=str(error))
                return None

    def renew_leases(self) -> None:
        """Call it at least every few seconds while turns are running."""
        if self._leases and time.monotonic() - self._renewed_at > RENEW_EVERY:
            self._renewed_at = time.monotonic()
            self._let_leases_run_until(time.time() + jobs.LEASE)

    def stop(self) -> None:
        """Let the jobs that are running finish, and start no others."""
        self._stopping = True

    def abandon(self) -> None:
        """As the process ends: let others take over its unfinished jobs at once."""
        if self._leases:
            self._let_leases_run_until(0)

    def _let_leases_run_until(self, until: float) -> None:
        with suppress(Unavailable), self._services.db.write() as tx:
            jobs.renew(tx, list(self._leases), until)

    @contextmanager
    def _thread_for(self, name: str) -> Iterator[bool]:
        has_thread = self._threads_left[name].acquire(blocking=False)
        try:
            with other_work.counted():
                yield has_thread
        except Exception:
            log.exception("job crashed", kind=name)
            raise
        finally:
            if has_thread:
                self._threads_left[name].release()

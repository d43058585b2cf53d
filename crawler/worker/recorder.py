"""The thread that stores a process's results in bulk, as they come."""

import threading
import time
from collections.abc import Callable, Mapping
from functools import partial
from queue import SimpleQueue

from crawler import threads
from crawler.checking.attempt import Attempt
from crawler.checking.parsing import MEMORY_LIMIT, ParseLimiter
from crawler.checking.record import HostRelease, record, retract_failures
from crawler.log import log
from crawler.model import Answer, Outcome, Unavailable
from crawler.policy.rules import Policy
from crawler.scheduling.database_watch import DatabaseWatch
from crawler.store.database import Database
from crawler.worker.batches import RunningBatches
from crawler.worker.outage import OutageDetector

# A commit has a fixed cost of a few milliseconds, which results share by waiting this long.
GATHER_SECONDS = 0.25
# Documents count against the parsers' memory until they are stored, so this many bytes do not wait.
GATHER_BYTES = MEMORY_LIMIT // 4


class Recorder:
    def __init__(
        self,
        db: Database,
        database_watch: DatabaseWatch,
        policy: Policy,
        batches: RunningBatches,
        outages: Mapping[str, OutageDetector],
        parse_limiter: ParseLimiter,
        *,
        stored: threading.Event,
    ) -> None:
        """`outages` has a detector for each egress. `stored` is set after each commit."""
        self._db = db
        self._database_watch = database_watch
        self._policy = policy
        self._batches = batches
        self._outages = outages
        self._parse_limiter = parse_limiter
        self._stored = stored
        self._inbox: SimpleQueue[Attempt | HostRelease] = SimpleQueue()
        self._inbox_bytes = 0
        self._pending_releases: list[HostRelease] = []
        self._arrived = threading.Event()
        self._commit_now = threading.Event()
        self._stopping = False

    def start(self, is_idle: Callable[[], bool]) -> None:
        """`is_idle` says that no fetch is under way, and so that there are no more results to wait for."""
        self._is_idle = is_idle
        self._thread = threads.start("recorder", self._run, essential=True)

    def is_alive(self) -> bool:
        return self._thread.is_alive()

    def put(self, item: Attempt | HostRelease) -> None:
        """Put a host's release after its attempts, or its feeds would be claimed again while still due."""
        self._inbox.put(item)
        if isinstance(item, Attempt):
            self._inbox_bytes += item.reserved_bytes
        if not self._arrived.is_set():
            self._arrived.set()
        if self._inbox_bytes >= GATHER_BYTES or self._is_idle():
            self._commit_now.set()

    def stop(self, timeout: float) -> None:
        """Store what is left, and end the thread."""
        self._stopping = True
        self._arrived.set()
        self._commit_now.set()
        self._thread.join(timeout)

    def _run(self) -> None:
        while not self._stopping or not self._inbox.empty() or self._pending_releases:
            # A detector with something to decide needs its turn even if no result arrives.
            deciding = any(outage.undecided or outage.resting for outage in self._outages.values())
            if self._inbox.empty() and not deciding:
                self._arrived.wait()
            self._commit_now.wait(GATHER_SECONDS)
            if not self._stopping:
                self._arrived.clear()
                self._commit_now.clear()
            self._store_gathered()

    def _store_gathered(self) -> None:
        idle = self._stopping or self._is_idle()
        attempts = self._empty_inbox()
        attempts += self._decide_network_failures(idle=idle)
        releases = self._take_releases()
        if not attempts and not releases:
            return
        self._store(attempts, releases, self._batches.leases_ended_by(releases))
        for attempt in attempts:
            self._parse_limiter.release(attempt.reserved_bytes)
        self._batches.count_stored(attempts, releases)
        self._stored.set()

    def _empty_inbox(self) -> list[Attempt]:
        """Returns the attempts that can be stored at once. Network failures go to their egress's detector."""
        self._inbox_bytes = 0
        attempts = []
        for _ in range(self._inbox.qsize()):
            item = self._inbox.get()
            if isinstance(item, HostRelease):
                self._pending_releases.append(item)
                continue
            outage = self._outages[item.egress]
            outage.observe(item)
            if not outage.may_be_ours(item):
                attempts.append(item)
        return attempts

    def _decide_network_failures(self, *, idle: bool) -> list[Attempt]:
        """Returns those that have turned out to be the feeds' own."""
        failures = []
        for outage in self._outages.values():
            verdict = outage.decide(time.time(), idle=idle)
            failures += verdict.failures
            if feed_ids := verdict.wrongly_blamed:
                self._retry_until_written(
                    partial(retract_failures, self._db, self._policy, feed_ids, time.time())
                )
        return failures

    def _take_releases(self) -> list[HostRelease]:
        # We do not know yet whether these failures were the feeds' or our network's. Keep their hosts, or
        # the feeds would be fetched again meanwhile.
        kept = {attempt.feed.host for outage in self._outages.values() for attempt in outage.undecided}
        releases = [release for release in self._pending_releases if release.host not in kept]
        self._pending_releases = [release for release in self._pending_releases if release.host in kept]
        return releases

    def _store(self, attempts: list[Attempt], releases: list[HostRelease], ended_leases: set[int]) -> None:
        """Commit together. If the database refuses that, halve the attempts to find the one it refuses."""
        try:
            self._retry_until_written(
                lambda: record(self._db, self._policy, attempts, releases, ended_leases, time.time())
            )
        except Exception as error:
            if len(attempts) > 1:
                middle = len(attempts) // 2
                self._store(attempts[:middle], [], set())
                self._store(attempts[middle:], releases, ended_leases)
                return
            log.exception("cannot store a check", feed_id=attempts[0].feed.id if attempts else None)
            if attempts:
                self._store(_simplified(attempts[0], error), releases, ended_leases)

    def _retry_until_written(self, write: Callable[[], None]) -> None:
        pause = 0.05
        while True:
            try:
                with self._database_watch.watching("store"):
                    return write()
            except Unavailable as error:
                log.warning("results are waiting for the database", error=str(error))
                time.sleep(pause)
                pause = min(pause * 2, 2)


def _simplified(refused: Attempt, error: Exception) -> list[Attempt]:
    """What to try storing in place of an attempt that the database refused.

    A document becomes a failed check, a failed check becomes a postponement, and that becomes nothing. Each
    asks less of the database, and all but the last keep the feed from being due again at once.
    """
    if refused.answer.outcome is Outcome.POSTPONED:
        return []
    if refused.reading:
        refused.answer = Answer(Outcome.NOT_A_FEED, f"it could not be stored ({type(error).__name__})")
    else:
        refused.answer = Answer(Outcome.POSTPONED)
    refused.reading = None
    return [refused]

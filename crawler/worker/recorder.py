"""The thread that stores a process's results in bulk, as they come."""

import threading
import time
from functools import partial
from queue import SimpleQueue

from crawler import threads
from crawler.checking.attempt import Attempt
from crawler.checking.record import HostRelease, retract_failures
from crawler.formats.guard import MEMORY_LIMIT, ParseLimiter
from crawler.log import log
from crawler.scheduling.troubles import Troubles
from crawler.services import Services
from crawler.worker.backlog import Backlog
from crawler.worker.batches import RunningBatches
from crawler.worker.commits import Committer
from crawler.worker.outage import OutageDetector

# A commit has a fixed cost of a few milliseconds, which results share by waiting this long.
GATHER_SECONDS = 0.25
# Routine results wait this much longer, unless so many have gathered, or so few feeds are left to check.
LONGER_GATHER_SECONDS = 0.75
MANY_RESULTS = 500
FEW_FEEDS = 50
# Documents count against the parsers' memory until they are stored, so this many bytes do not wait.
GATHER_BYTES = MEMORY_LIMIT // 4


class Recorder:
    def __init__(
        self,
        services: Services,
        troubles: Troubles,
        batches: RunningBatches,
        backlog: Backlog,
        parse_limiter: ParseLimiter,
        *,
        stored: threading.Event,
    ) -> None:
        """`stored` is set after each commit."""
        self._services = services
        self._committer = Committer(services.db, services.policy, troubles)
        self._batches = batches
        self._backlog = backlog
        own_roots = services.settings.ca_bundle is not None
        self._outages = {
            name: OutageDetector(client.route.egress, client.reaches, troubles, own_roots=own_roots)
            for name, client in services.clients.items()
        }
        self._parse_limiter = parse_limiter
        self._stored = stored
        self._inbox: SimpleQueue[Attempt | HostRelease] = SimpleQueue()
        self._inbox_bytes = 0
        self._pending_releases: list[HostRelease] = []
        self._arrived = threading.Event()
        self._commit_soon = threading.Event()
        self._commit_now = threading.Event()
        self._stopping = False

    def start(self) -> None:
        self._thread = threads.start("recorder", self._run, essential=True)

    def is_alive(self) -> bool:
        return self._thread.is_alive()

    def put(self, item: Attempt | HostRelease, *, is_awaited: bool) -> None:
        """Put a host's release after its attempts, or its feeds would be claimed again while still due."""
        self._inbox.put(item)
        if isinstance(item, Attempt):
            self._inbox_bytes += item.reserved_bytes
        _set(self._arrived)
        if is_awaited or self._backlog.held < FEW_FEEDS or self._inbox.qsize() >= MANY_RESULTS:
            _set(self._commit_soon)
        # With no feed left to check, there are no more results to wait for.
        if self._inbox_bytes >= GATHER_BYTES or not self._backlog.held:
            _set(self._commit_soon)
            _set(self._commit_now)

    def stop(self, timeout: float) -> None:
        """Store what is left, and end the thread."""
        self._stopping = True
        self._arrived.set()
        self._commit_soon.set()
        self._commit_now.set()
        self._thread.join(timeout)

    def _run(self) -> None:
        while not self._stopping or not self._inbox.empty() or self._pending_releases:
            # A detector with something to decide needs its turn even if no result arrives.
            deciding = any(outage.undecided or outage.resting for outage in self._outages.values())
            if self._inbox.empty() and not deciding:
                self._arrived.wait()
            self._commit_now.wait(GATHER_SECONDS)
            if not deciding:
                self._commit_soon.wait(LONGER_GATHER_SECONDS)
            if not self._stopping:
                self._arrived.clear()
                self._commit_soon.clear()
                self._commit_now.clear()
            self._store_gathered()

    def _store_gathered(self) -> None:
        idle = self._stopping or not self._backlog.held
        attempts = self._empty_inbox()
        attempts += self._decide_network_failures(idle=idle)
        releases = self._take_releases()
        self._services.budgets.servers.settle()  # Other processes may be waiting for these checks' tickets.
        if not attempts and not releases:
            return
        self._committer.store(attempts, releases, self._batches.leases_ended_by(releases))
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
                db, policy = self._services.db, self._services.policy
                if error := self._committer.write(
                    partial(retract_failures, db, policy, feed_ids, time.time())
                ):
                    log.error("cannot take back failures that were ours", exc_info=error)
        return failures

    def _take_releases(self) -> list[HostRelease]:
        # We do not know yet whether these failures were the feeds' or our network's. Keep their hosts, or
        # the feeds would be fetched again meanwhile.
        kept = {attempt.feed.host for outage in self._outages.values() for attempt in outage.undecided}
        releases = [release for release in self._pending_releases if release.host not in kept]
        self._pending_releases = [release for release in self._pending_releases if release.host in kept]
        return releases


def _set(event: threading.Event) -> None:
    """`is_set` takes no lock, unlike `set`, and the event is usually set already."""
    if not event.is_set():
        event.set()
